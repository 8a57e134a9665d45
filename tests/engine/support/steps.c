/* tests/engine/support/steps.c - the engine's side of tests/engine/support/steps.h. */
#include "tests/engine/support/steps.h"

#include <inttypes.h>
#include <stdlib.h>

struct state {
	struct scratch scratch;
	uint64_t digest;
};

static struct spw_record make(spw_call *call, uint64_t digest)
{
	return record_from(spw_config(call), digest, &((struct state *)spw_state(call))->scratch);
}

static int emit_made(spw_call *call, uint64_t digest)
{
	struct spw_record record = make(call, digest);

	return spw_emit(call, record.key, record.value);
}

static int change(spw_call *call, struct spw_record *record)
{
	*record = make(call, digest_of(0, record));
	return SPW_OK;
}

static int keep_most(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const struct recipe *recipe = spw_config(call);

	return digest_of(recipe->seed, &(struct spw_record){ key, value }) % 4 != 0;
}

static int multiply(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const struct state *state = spw_state(call);
	uint64_t digest = digest_of(state->digest, &(struct spw_record){ key, value });
	int result = SPW_OK;

	for (uint64_t i = 0; i < digest % 3 && result == SPW_OK; i++)
		result = emit_made(call, digest + i);
	return result;
}

static int multiply_batch(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = multiply(call, records[i].key, records[i].value);
	return result;
}

static int mark_partition(spw_call *call)
{
	struct state *state = spw_state(call);

	state->digest += spw_partition(call);
	return emit_made(call, state->digest);
}

static int chain(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct state *state = spw_state(call);

	state->digest = digest_of(state->digest, &(struct spw_record){ key, value });
	return emit_made(call, state->digest);
}

static int digest_side(spw_call *call)
{
	struct state *state = spw_state(call);
	struct spw_record record;
	spw_iterator *iterator;
	int result = spw_side_open(call, 0, SPW_ALL_PARTITIONS, &iterator);

	while (result == SPW_OK && (result = spw_iterator_next(iterator, &record)) == SPW_OK)
		state->digest = digest_of(state->digest, &record);
	return result < 0 ? result : SPW_OK;
}

static int digest_broadcast(spw_call *call)
{
	struct state *state = spw_state(call);
	struct spw_slice bytes;
	int result = spw_side_bytes(call, 0, &bytes);

	for (size_t i = 0; result == SPW_OK && i < bytes.size; i++)
		state->digest = state->digest * 31 + ((const uint8_t *)bytes.data)[i];
	return result;
}

static int pair(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	return emit_made(call, digest_of(digest_of(0, left), right));
}

static uint64_t digest_values(uint64_t digest, struct spw_slice key, spw_values *values)
{
	struct spw_record record = { .key = key };

	while (spw_values_next(values, &record.value))
		digest = digest_of(digest, &record);
	return digest;
}

static int digest_cogroup(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	uint64_t digest = digest_values(digest_values(0, key, left) + 1, key, right);

	return spw_emit(call, key, make(call, digest).value);
}

/* Reads the values twice. */
static int digest_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	uint64_t digest = digest_values(0, key, values) + 1;
	int result = spw_values_rewind(values);

	if (result < 0)
		return result;
	return spw_emit(call, key, make(call, digest_values(digest, key, values)).value);
}

int combine_by_composing(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			 struct spw_slice value)
{
	uint64_t map[2];

	(void)key;
	return spw_accumulator_set(call, total,
				   compose(spw_bytes(total->data, total->size), value, map));
}

struct step_path step_path(const struct step *step)
{
	struct step_path path;

	(void)snprintf(path.text, sizeof(path.text), "%016" PRIx64 ".data", step->recipe.seed);
	return path;
}

static spw_dataset *from_records(const struct step *step, spw_job *job)
{
	struct scratch *scratch = calloc(step->number + 1, sizeof(*scratch));
	struct spw_record *records = calloc(step->number + 1, sizeof(*records));
	spw_dataset *dataset;

	if (!scratch || !records)
		abort();
	for (uint64_t i = 0; i < step->number; i++)
		records[i] = record_from(&step->recipe, i, &scratch[i]);
	dataset = spw_from_records(job, records, step->number);
	free(records);
	free(scratch);
	return dataset;
}

static spw_dataset *reload(const struct step *step, spw_job *job, spw_dataset *input)
{
	struct step_path path = step_path(step);
	const char *paths[] = { path.text };

	return spw_save(input, path.text) == SPW_OK ? spw_load(job, paths, 1) : NULL;
}

/* Through an operator, so that the slices are those of a store, whatever the input was. */
static spw_dataset *split(const struct step *step, spw_dataset *input,
			  const struct spw_closure *closure)
{
	return spw_split(spw_filter(input, keep_most, closure), step->order.partitions + 1);
}

static spw_dataset *with_side(spw_dataset *input, spw_dataset *side, spw_hook_fn *begin,
			      struct spw_closure closure)
{
	closure.sides = &side;
	closure.side_count = 1;
	closure.begin = begin;
	return spw_flat_map(input, multiply, &closure);
}

spw_dataset *step_build(const struct step *step, spw_job *job, spw_dataset *left,
			spw_dataset *right)
{
	struct spw_closure closure = { .config = &step->recipe,
				       .config_size = sizeof(step->recipe),
				       .state_size = sizeof(struct state) };
	struct spw_closure keeping = closure;
	const struct spw_shuffle_options asked = {
		.partitions = step->order.partitions,
		.partition = step->order.by_sum ? partition_by_sum : NULL,
	};
	const struct spw_shuffle_options *options = asked.partitions > 0 ? &asked : NULL;

	keeping.keeps_keys = step->variant % 2;
	switch (step->kind) {
	case STEP_RANGE:
		return spw_map(spw_range(job, -5, (int64_t)step->number - 5), change, &closure);
	case STEP_RECORDS:
		return from_records(step, job);
	case STEP_TEXT:
		return spw_map(read_lines(job, step_path(step).text), change, &closure);
	case STEP_MAP:
		return spw_map(left, change, &closure);
	case STEP_MAP_VALUES:
		return spw_map_values(left, change, &closure);
	case STEP_FILTER:
		return spw_filter(left, keep_most, &closure);
	case STEP_FLAT_MAP:
		return spw_flat_map(left, multiply, &closure);
	case STEP_MAP_BATCHES:
		return spw_map_batches(left, multiply_batch, &closure);
	case STEP_MAP_PARTITIONS:
		closure.begin = closure.end = mark_partition;
		return spw_map_partitions(left, chain, &closure);
	case STEP_SAMPLE:
		return spw_sample(left, 0.75, step->recipe.seed);
	case STEP_SPLIT:
		return split(step, left, &closure);
	case STEP_CACHE:
		return spw_cache(left);
	case STEP_RELOAD:
		return reload(step, job, left);
	case STEP_TAKE:
		return spw_take(left, step->number);
	case STEP_TOP:
		return spw_top(left, step->number, (enum spw_order)(step->variant % 2));
	case STEP_SORT:
		return spw_partition_by(left, asked.partitions, asked.partition);
	case STEP_REDUCE:
		return spw_reduce_by_key(left, combine_by_composing, options);
	case STEP_COUNT_BY_KEY:
		return spw_count_by_key(left, options);
	case STEP_DISTINCT:
		return spw_distinct(left, asked.partitions);
	case STEP_GROUP_BY_KEY:
		return spw_group_by_key(left, digest_group, &keeping, options);
	case STEP_GROUP_BY:
		return spw_group_by(left, change, digest_group, &keeping, options);
	case STEP_ZIP:
		right = spw_map(spw_retain(left), change, &closure);
		return spw_zip(left, right, pair, &closure);
	case STEP_UNION:
		return spw_union(left, right);
	case STEP_CROSS:
		return spw_cross(left, right, pair, &closure);
	case STEP_HASH_JOIN:
		return spw_hash_join(left, spw_take(right, 1000),
				     step->variant % 2 == 1 ? SPW_LEFT_JOIN : SPW_INNER_JOIN, pair,
				     &closure);
	case STEP_SIDE:
		return with_side(left, right, digest_side, closure);
	case STEP_BROADCAST:
		return with_side(left, spw_broadcast(spw_take(right, 1000)), digest_broadcast,
				 closure);
	case STEP_COGROUP:
		return spw_cogroup(left, right, digest_cogroup, &keeping, options);
	default:
		return spw_join(left, right, (enum spw_join_kind)step->variant, pair, &closure,
				options);
	}
}
