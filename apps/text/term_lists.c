#include "apps/text/term_lists.h"

#include <endian.h>

enum { LEAST_SLOTS = 4096 };

/* Vectors are numbered in the order of their names. In a key, a number is big-endian. */
struct __attribute__((packed)) posting {
	uint32_t number, weight;
};

/* Numbering */

struct __attribute__((packed)) tally {
	uint32_t partition, vectors;
};

static int count_vector(spw_call *call, struct spw_slice name, struct spw_slice value)
{
	const struct vector *vector = value.data;
	uint32_t *count = spw_state(call);

	*count += vector->starts;
	return SPW_OK;
}

static int emit_tally(spw_call *call)
{
	struct tally tally = { spw_partition(call), *(const uint32_t *)spw_state(call) };

	return spw_emit(call, spw_string(""), spw_bytes(&tally, sizeof(tally)));
}

static int count_earlier_vectors(spw_call *call)
{
	uint32_t *count = spw_state(call);
	struct spw_slice bytes = { 0 };
	int result = spw_side_bytes(call, 0, &bytes);
	const struct tally *tallies = bytes.data;

	for (size_t i = 0; i < bytes.size / sizeof(*tallies); i++) {
		if (tallies[i].partition < spw_partition(call))
			*count += tallies[i].vectors;
	}
	return result;
}

static uint32_t number_of(spw_call *call, const struct vector *vector)
{
	uint32_t *count = spw_state(call);

	*count += vector->starts;
	return *count;
}

static int emit_name(spw_call *call, struct spw_slice name, struct spw_slice value)
{
	const struct vector *vector = value.data;
	uint32_t key = htobe32(number_of(call, vector));

	return vector->starts ? spw_emit(call, spw_bytes(&key, sizeof(key)), name) : SPW_OK;
}

static int emit_postings(spw_call *call, struct spw_slice name, struct spw_slice value)
{
	const struct vector *vector = value.data;
	struct posting posting = { .number = number_of(call, vector) };
	int result = SPW_OK;

	for (size_t i = 0; i < component_count(value) && result == SPW_OK; i++) {
		uint64_t term = vector->components[i].term;

		posting.weight = vector->components[i].weight;
		result = spw_emit(call, spw_bytes(&term, sizeof(term)),
				  spw_bytes(&posting, sizeof(posting)));
	}
	return result;
}

/* Sending the lists */

/* Each vector gets the list with its own posting in front. */
static int send_to_members(spw_call *call, const struct scratch *list)
{
	struct posting *postings = list->data;
	size_t count = list->size / sizeof(*postings);
	int result = SPW_OK;

	for (size_t i = 0; i < count && count > 1 && result == SPW_OK; i++) {
		struct posting own = postings[i];
		uint32_t key = htobe32(own.number);

		postings[i] = postings[0];
		postings[0] = own;
		result = spw_emit(call, spw_bytes(&key, sizeof(key)), scratch_bytes(list));
	}
	return result;
}

static int send_list(spw_call *call, struct spw_slice term, spw_values *postings)
{
	struct scratch *list = spw_state(call);
	struct spw_slice posting;
	int result = SPW_OK;

	list->size = 0;
	while (result == SPW_OK && spw_values_next(postings, &posting))
		result = scratch_append(call, list, posting);
	return result == SPW_OK ? send_to_members(call, list) : result;
}

/* Adding up one vector's scores */

struct scoring {
	struct scratch name;
	struct scratch sums;  /* of struct neighbour, with the other vector's number as its order */
	struct scratch slots; /* a hash table of indexes into those, plus one */
	struct scratch heap;
	struct scratch value;
	bool is_partial; /* some sums have been emitted before they were complete */
};

static size_t sum_count(const struct scoring *scoring)
{
	return scoring->sums.size / sizeof(struct neighbour);
}

static size_t slot_count(const struct scoring *scoring)
{
	return scoring->slots.size / sizeof(uint32_t);
}

static uint32_t *find_slot(const struct scoring *scoring, uint32_t number)
{
	const struct neighbour *sums = scoring->sums.data;
	uint32_t *slots = scoring->slots.data;
	size_t mask = slot_count(scoring) - 1;
	size_t at = (number * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & mask;

	while (slots[at] != 0 && sums[slots[at] - 1].order != number)
		at = (at + 1) & mask;
	return &slots[at];
}

/* The key is the other vector's number. The value is the score, and then this vector's name. */
static int emit_scores(spw_call *call, struct scoring *scoring, const struct scratch *scores)
{
	const struct neighbour *neighbours = scores->data;
	int result = scratch_zero(call, &scoring->value, sizeof(uint64_t));

	if (result == SPW_OK)
		result = scratch_append(call, &scoring->value, scratch_bytes(&scoring->name));
	for (size_t i = 0; i < scores->size / sizeof(*neighbours) && result == SPW_OK; i++) {
		uint32_t key = htobe32(neighbours[i].order);

		memcpy(scoring->value.data, &neighbours[i].score, sizeof(uint64_t));
		if (neighbours[i].score > 0)
			result = spw_emit(call, spw_bytes(&key, sizeof(key)),
					  scratch_bytes(&scoring->value));
	}
	return result;
}

/* Keeps the table at most half full. When memory is short, a shuffle adds up the parts instead. */
static int make_room(spw_call *call, struct scoring *scoring, size_t more)
{
	size_t slots = LEAST_SLOTS;
	int result = SPW_OK;

	if (2 * (sum_count(scoring) + more) <= slot_count(scoring))
		return SPW_OK;
	if (scoring->sums.size > spw_allowance(call) / 16) {
		result = emit_scores(call, scoring, &scoring->sums);
		scoring->sums.size = 0;
		scoring->is_partial = true;
	}
	while (slots < 2 * (sum_count(scoring) + more))
		slots *= 2;
	if (result == SPW_OK)
		result = scratch_zero(call, &scoring->slots, slots * sizeof(uint32_t));
	if (result == SPW_OK)
		result = scratch_reserve(call, &scoring->sums,
					 slots / 2 * sizeof(struct neighbour) - scoring->sums.size);
	for (size_t i = 0; i < sum_count(scoring) && result == SPW_OK; i++)
		*find_slot(scoring, ((struct neighbour *)scoring->sums.data)[i].order) = i + 1;
	return result;
}

static int add_list(spw_call *call, struct scoring *scoring, struct spw_slice list)
{
	const struct posting *postings = list.data;
	size_t count = list.size / sizeof(*postings);
	int result = make_room(call, scoring, count);
	struct neighbour *sums = scoring->sums.data;

	for (size_t i = 1; i < count && result == SPW_OK; i++) {
		uint32_t *slot = find_slot(scoring, postings[i].number);

		if (*slot == 0) {
			sums[sum_count(scoring)] =
				(struct neighbour){ .order = postings[i].number };
			scoring->sums.size += sizeof(*sums);
			*slot = sum_count(scoring);
		}
		sums[*slot - 1].score += (uint64_t)postings[0].weight * postings[i].weight;
	}
	return result;
}

static int emit_best(spw_call *call, struct scoring *scoring)
{
	const uint64_t *top = spw_config(call);
	const struct neighbour *sums = scoring->sums.data;
	int result;

	if (scoring->is_partial || *top >= sum_count(scoring))
		return emit_scores(call, scoring, &scoring->sums);
	result = scratch_zero(call, &scoring->heap, *top * sizeof(*sums));
	if (result < 0)
		return result;
	for (size_t i = 0; i < sum_count(scoring); i++)
		neighbour_offer(scoring->heap.data, *top, sums[i]);
	return emit_scores(call, scoring, &scoring->heap);
}

static int score_vector(spw_call *call, struct spw_slice number, spw_values *names,
			spw_values *lists)
{
	struct scoring *scoring = spw_state(call);
	struct spw_slice value;
	int result;

	if (!spw_values_next(names, &value))
		return spw_fail(call, "a vector has lost its name");
	result = scratch_assign(call, &scoring->name, value);
	scoring->sums.size = 0;
	scoring->slots.size = 0;
	scoring->is_partial = false;
	while (result == SPW_OK && spw_values_next(lists, &value))
		result = add_list(call, scoring, value);
	return result == SPW_OK ? emit_best(call, scoring) : result;
}

static int name_pair(spw_call *call, const struct spw_record *scored,
		     const struct spw_record *other)
{
	const char *value = scored->value.data;
	uint64_t score;

	memcpy(&score, value, sizeof(score));
	return emit_pair(call, spw_bytes(value + sizeof(score), scored->value.size - sizeof(score)),
			 other->value, score);
}

spw_dataset *near_pairs_by_terms(spw_dataset *vectors, uint64_t top, uint32_t tasks)
{
	spw_dataset *stored = spw_cache(vectors);
	spw_dataset *parts = spw_split(stored, tasks);
	struct spw_closure counting = { .state_size = sizeof(uint32_t), .end = emit_tally };
	spw_dataset *tallies =
		spw_broadcast(spw_map_partitions(spw_retain(parts), count_vector, &counting));
	struct spw_closure numbering = { .state_size = sizeof(uint32_t),
					 .begin = count_earlier_vectors,
					 .sides = &tallies,
					 .side_count = 1 };
	struct spw_closure listing = { .state_size = sizeof(struct scratch) };
	struct spw_closure scoring = { .config = &top,
				       .config_size = sizeof(top),
				       .state_size = sizeof(struct scoring) };
	spw_dataset *names;
	spw_dataset *lists;
	spw_dataset *scores;

	spw_retain(tallies);
	names = spw_sort_by_key(spw_map_partitions(spw_retain(parts), emit_name, &numbering), NULL);
	lists = spw_group_by_key(spw_map_partitions(parts, emit_postings, &numbering), send_list,
				 &listing, NULL);
	scores = spw_cogroup(spw_retain(names), lists, score_vector, &scoring, NULL);
	spw_release(stored);
	return spw_reduce_by_key(spw_join(scores, names, SPW_INNER_JOIN, name_pair, NULL, NULL),
				 spw_sum_int, NULL);
}
