#include "apps/text/centroids.h"

enum { USUAL_TASKS = 16, MOST_TASKS = 1 << 20 };
enum { LEAST_POSTINGS_PER_TASK = 1 << 18, MOST_POSTINGS_PER_TASK = 1 << 22 };

struct choice {
	uint64_t score; /* 0 while no centroid shares a term */
	int64_t cluster;
};

struct assignment {
	struct block block;
	struct scratch choices;
};

enum outcome { SUMS, LABELS };

struct sum sum_read(struct spw_slice key, struct spw_slice value)
{
	struct sum sum = { .weight = spw_value_int(value) };

	if (spw_key_get_int(&key, &sum.cluster))
		memcpy(&sum.term, key.data, sizeof(sum.term));
	return sum;
}

int sum_emit(spw_call *call, struct sum sum)
{
	unsigned char key[SPW_KEY_NUMBER_BOUND + sizeof(sum.term)];
	size_t size = spw_key_put_int(key, sum.cluster, SPW_ASCENDING);

	memcpy(key + size, &sum.term, sizeof(sum.term));
	return spw_emit_int(call, spw_bytes(key, size + sizeof(sum.term)), sum.weight);
}

/* The centroids come in order, so the lower number wins a tie. */
static int choose(spw_call *call, const struct matches *matches)
{
	struct assignment *assignment = spw_state(call);
	struct choice *choices = assignment->choices.data;
	struct spw_slice key = matches->key;
	int64_t cluster;

	if (!spw_key_get_int(&key, &cluster))
		return spw_fail(call, "a centroid has lost its number");
	for (size_t i = 0; i < matches->count; i++) {
		uint32_t member = matches->members[i];

		if (matches->scores[member] > choices[member].score)
			choices[member] = (struct choice){ matches->scores[member], cluster };
	}
	return SPW_OK;
}

static int emit_components(spw_call *call, int64_t cluster, struct spw_slice value)
{
	const struct component *components = ((const struct vector *)value.data)->components;
	int result = SPW_OK;

	for (size_t i = 0; i < component_count(value) && result == SPW_OK; i++)
		result = sum_emit(
			call, (struct sum){ cluster, components[i].term, components[i].weight });
	return result;
}

static int assign_block(spw_call *call)
{
	const enum outcome *outcome = spw_config(call);
	struct assignment *assignment = spw_state(call);
	struct block *block = &assignment->block;
	int result = scratch_zero(call, &assignment->choices, block->count * sizeof(struct choice));

	if (result == SPW_OK)
		result = block_match(call, block, choose);
	for (size_t i = 0; i < block->count && result == SPW_OK; i++) {
		struct choice choice = ((struct choice *)assignment->choices.data)[i];
		struct spw_record member = block_member(block, i);

		if (*outcome == LABELS)
			result = spw_emit_int(call, member.key, choice.cluster);
		else if (choice.score > 0)
			result = emit_components(call, choice.cluster, member.value);
	}
	block_clear(block);
	return result;
}

static int add_document(spw_call *call, struct spw_slice name, struct spw_slice vector)
{
	struct block *block = &((struct assignment *)spw_state(call))->block;
	int result = block_add(call, block, name, vector);

	if (result < 0 || !block_is_full(call, block, sizeof(struct choice)))
		return result;
	return assign_block(call);
}

static spw_dataset *assign(spw_dataset *vectors, spw_dataset *centroids, enum outcome outcome)
{
	struct spw_closure closure = {
		.config = &outcome,
		.config_size = sizeof(outcome),
		.state_size = sizeof(struct assignment),
		.end = assign_block,
		.sides = &centroids,
		.side_count = 1,
	};

	return spw_map_partitions(vectors, add_document, &closure);
}

spw_dataset *divide_vectors(spw_dataset *vectors, uint64_t postings)
{
	uint64_t tasks = postings / LEAST_POSTINGS_PER_TASK + 1;

	tasks = (tasks < USUAL_TASKS ? tasks : USUAL_TASKS) + postings / MOST_POSTINGS_PER_TASK;
	return spw_split(vectors, tasks < MOST_TASKS ? (uint32_t)tasks : MOST_TASKS);
}

spw_dataset *cluster_sums(spw_dataset *vectors, spw_dataset *centroids)
{
	return spw_reduce_by_key(assign(vectors, centroids, SUMS), spw_sum_int, NULL);
}

spw_dataset *cluster_labels(spw_dataset *vectors, spw_dataset *centroids)
{
	return assign(vectors, centroids, LABELS);
}

static int scale_sums(spw_call *call, struct spw_slice cluster, spw_values *sums)
{
	struct vector_writer *writer = spw_state(call);
	struct spw_slice value;
	double squares = 0;
	int result;

	while (spw_values_next(sums, &value)) {
		double weight = (double)spw_value_int(value);

		squares += weight * weight;
	}
	writer->key = cluster;
	writer->length = sqrt(squares);
	result = spw_values_rewind(sums);
	if (result == SPW_OK)
		result = vector_begin(call, writer);
	while (result == SPW_OK && spw_values_next(sums, &value)) {
		struct sum sum = sum_read(spw_values_key(sums), value);

		result = vector_add(call, writer, sum.term, (double)sum.weight);
	}
	return result != SPW_OK ? result : vector_end(call, writer);
}

spw_dataset *centroids_of(spw_dataset *sums)
{
	struct spw_closure closure = { .state_size = sizeof(struct vector_writer) };
	struct spw_shuffle_options by_cluster = { .group_fields = 1 };

	return spw_group_by_key(sums, scale_sums, &closure, &by_cluster);
}
