/*
 * apps/text/neighbours.c - keeps a heap of the best matches for each member of a block.
 *
 * A long vector spans several records, and each is a member with only a part of every score. Such a
 * member keeps no heap: all its matches are emitted, and a shuffle adds up the parts.
 */
#include "apps/text/neighbours.h"

#include <assert.h>

/* If more neighbours than this are wanted, no member keeps a heap. */
enum { LARGEST_HEAP = 1024 };

struct search {
	struct block block;
	size_t heap_size;
	struct scratch heaps;  /* each has its worst neighbour first */
	struct scratch floors; /* for each member, the least score that is still of use */
	struct scratch names;  /* of the neighbours, each at the offset that is its order */
};

static bool is_worse(struct neighbour a, struct neighbour b)
{
	uint64_t first = rounded_cosine(a.score);
	uint64_t second = rounded_cosine(b.score);

	return first != second ? first < second : a.order > b.order;
}

static void replace_worst(struct neighbour *heap, size_t size, struct neighbour neighbour)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < size; at = child) {
		if (child + 1 < size && is_worse(heap[child + 1], heap[child]))
			child++;
		if (!is_worse(heap[child], neighbour))
			break;
		heap[at] = heap[child];
	}
	heap[at] = neighbour;
}

void neighbour_offer(struct neighbour *heap, size_t size, struct neighbour neighbour)
{
	if (is_worse(heap[0], neighbour))
		replace_worst(heap, size, neighbour);
}

int emit_pair(spw_call *call, struct spw_slice name, struct spw_slice other, uint64_t score)
{
	void *room;
	int result = spw_emit_reserve(call, name.size + other.size + sizeof(score), &room);

	if (result < 0)
		return result;
	room = mempcpy(mempcpy(room, name.data, name.size), other.data, other.size);
	memcpy(room, &score, sizeof(score));
	spw_emit_commit(call, name.size + other.size, sizeof(score));
	return SPW_OK;
}

/* Emits the neighbours so far and frees their names. The floors stay, so the search can go on. */
static int empty_heaps(spw_call *call, struct search *search)
{
	struct neighbour *neighbours = search->heaps.data;
	const char *names = search->names.data;
	int result = SPW_OK;

	for (size_t i = 0; i < search->block.count * search->heap_size && result == SPW_OK; i++) {
		struct spw_slice name = block_member(&search->block, i / search->heap_size).key;
		struct neighbour other = neighbours[i];

		if (other.score > 0)
			result = emit_pair(call, name,
					   spw_bytes(names + other.order, other.name_size),
					   other.score);
		neighbours[i] = (struct neighbour){ 0 };
	}
	search->names.size = 0;
	return result;
}

static void admit(struct search *search, uint32_t member, struct neighbour neighbour)
{
	struct neighbour *heap =
		(struct neighbour *)search->heaps.data + member * search->heap_size;
	uint64_t *floor = (uint64_t *)search->floors.data + member;
	uint64_t needed;

	assert(search->heap_size > 0 && neighbour.score >= *floor);
	replace_worst(heap, search->heap_size, neighbour);
	needed = (rounded_cosine(heap[0].score) + 1) * SCORE_STEP - SCORE_STEP / 2;
	if (needed > *floor)
		*floor = needed;
}

static int consider(spw_call *call, const struct matches *matches)
{
	struct search *search = spw_state(call);
	const uint64_t *floors = search->floors.data;
	struct spw_slice other = matches->key;
	size_t names_limit = spw_allowance(call) / 16;
	bool admitted = false;
	int result = SPW_OK;

	if (search->names.size > names_limit || search->names.size > INT32_MAX)
		result = empty_heaps(call, search);
	for (size_t i = 0; i < matches->count && result == SPW_OK; i++) {
		uint32_t member = matches->members[i];
		uint64_t score = matches->scores[member];
		const struct vector *vector;
		struct spw_record own;

		if (score < floors[member])
			continue;
		own = block_member(&search->block, member);
		vector = own.value.data;
		if (own.key.size == other.size && memcmp(own.key.data, other.data, other.size) == 0)
			continue;
		if (search->heap_size == 0 || !vector->starts || !vector->ends) {
			result = emit_pair(call, own.key, other, score);
			continue;
		}
		admit(search, member,
		      (struct neighbour){ score, (uint32_t)search->names.size,
					  (uint32_t)other.size });
		admitted = true;
	}
	return result == SPW_OK && admitted ? scratch_append(call, &search->names, other) : result;
}

static int search_block(spw_call *call)
{
	struct search *search = spw_state(call);
	size_t count = search->block.count;
	int result = scratch_zero(call, &search->floors, count * sizeof(uint64_t));

	if (result == SPW_OK)
		result = scratch_zero(call, &search->heaps,
				      count * search->heap_size * sizeof(struct neighbour));
	if (result == SPW_OK)
		result = block_match(call, &search->block, consider);
	if (result == SPW_OK)
		result = empty_heaps(call, search);
	block_clear(&search->block);
	return result;
}

static int add_member(spw_call *call, struct spw_slice name, struct spw_slice vector)
{
	const uint64_t *top = spw_config(call);
	struct search *search = spw_state(call);
	int result = block_add(call, &search->block, name, vector);

	search->heap_size = *top <= LARGEST_HEAP ? *top : 0;
	if (result == SPW_OK &&
	    block_is_full(call, &search->block,
			  sizeof(uint64_t) + search->heap_size * sizeof(struct neighbour)))
		return search_block(call);
	return result;
}

spw_dataset *near_pairs(spw_dataset *vectors, uint64_t top, uint32_t tasks)
{
	spw_dataset *stored = spw_cache(vectors);
	spw_dataset *side = spw_retain(stored);
	struct spw_closure closure = {
		.config = &top,
		.config_size = sizeof(top),
		.state_size = sizeof(struct search),
		.end = search_block,
		.sides = &side,
		.side_count = 1,
	};
	spw_dataset *parts = spw_map_partitions(spw_split(stored, tasks), add_member, &closure);

	spw_release(stored);
	return spw_reduce_by_key(parts, spw_sum_int, NULL);
}
