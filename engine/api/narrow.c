/* engine/api/narrow.c - the transformations that take a record at a time. */
#include "engine/api/build.h"
#include "engine/task/call.h"

spw_dataset *spw_apply(spw_dataset *input, struct spw_function function,
		       const struct spw_closure *closure, enum spw_key_effect effect)
{
	spw_dataset model = { .kind = SPW_DATASET_APPLY,
			      .inputs = { input },
			      .function = function };

	if (input == NULL)
		return NULL;
	if (effect == SPW_KEEPS_KEYS || (closure != NULL && closure->keeps_keys))
		model.order = input->order;
	return spw_dataset_new(input->job, &model, closure);
}

spw_dataset *spw_apply_code(spw_dataset *input, const struct spw_operator *operation,
			    spw_code *code, const struct spw_closure *closure,
			    enum spw_key_effect effect)
{
	if (code == NULL)
		return spw_refuse(spw_job_of(input), "%s needs a function", operation->name);
	return spw_apply(input, (struct spw_function){ .operation = operation, .code = code },
			 closure, effect);
}

spw_dataset *spw_apply_builtin(spw_dataset *input, const struct spw_operator *operation,
			       enum spw_key_effect effect)
{
	return spw_apply(input, (struct spw_function){ .operation = operation }, NULL, effect);
}

static int flat_map_push(spw_call *call, struct spw_record *records, size_t count)
{
	spw_map_fn *map = (spw_map_fn *)call->function.code;
	int rc = SPW_OK;

	for (size_t i = 0; i < count && (rc | call->failure) == SPW_OK; i++) {
		call->where = records[i].key.data;
		rc = map(call, records[i].key, records[i].value);
	}
	return rc;
}

spw_dataset *spw_flat_map(spw_dataset *input, spw_map_fn *map, const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "flat_map", .push = flat_map_push };

	return spw_apply_code(input, &operation, (spw_code *)map, closure, SPW_CHANGES_KEYS);
}

spw_dataset *spw_map_partitions(spw_dataset *input, spw_map_fn *map,
				const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "map_partitions",
						       .push = flat_map_push };
	struct spw_closure whole = spw_closure_of(closure);

	whole.whole_partitions = true;
	return spw_apply_code(input, &operation, (spw_code *)map, &whole, SPW_CHANGES_KEYS);
}

static int batches_push(spw_call *call, struct spw_record *records, size_t count)
{
	/* A long line comes alone, and should be named if what is made of it is refused. */
	call->where = count == 1 ? records->key.data : NULL;
	return ((spw_batch_fn *)call->function.code)(call, records, count);
}

spw_dataset *spw_map_batches(spw_dataset *input, spw_batch_fn *map,
			     const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "map_batches",
						       .push = batches_push };

	return spw_apply_code(input, &operation, (spw_code *)map, closure, SPW_CHANGES_KEYS);
}

SPW_INLINE int change_each(spw_call *call, const struct spw_record *records, size_t count,
			   bool keys_too)
{
	spw_change_fn *change = (spw_change_fn *)call->function.code;
	int rc = SPW_OK;

	for (size_t i = 0; i < count && (rc | call->failure) == SPW_OK; i++) {
		struct spw_record record = records[i];

		call->where = record.key.data;
		rc = change(call, &record);
		if (rc == SPW_OK)
			rc = spw_emit(call, keys_too ? record.key : records[i].key, record.value);
	}
	return rc;
}

static int map_push(spw_call *call, struct spw_record *records, size_t count)
{
	return change_each(call, records, count, true);
}

spw_dataset *spw_map(spw_dataset *input, spw_change_fn *change, const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "map", .push = map_push };

	return spw_apply_code(input, &operation, (spw_code *)change, closure, SPW_CHANGES_KEYS);
}

static int map_values_push(spw_call *call, struct spw_record *records, size_t count)
{
	return change_each(call, records, count, false);
}

spw_dataset *spw_map_values(spw_dataset *input, spw_change_fn *change,
			    const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "map_values",
						       .push = map_values_push };

	return spw_apply_code(input, &operation, (spw_code *)change, closure, SPW_KEEPS_KEYS);
}

static int filter_push(spw_call *call, struct spw_record *records, size_t count)
{
	spw_filter_fn *keep = (spw_filter_fn *)call->function.code;
	size_t kept = 0;

	for (size_t i = 0; i < count && call->failure == SPW_OK; i++) {
		int verdict;

		call->where = records[i].key.data;
		verdict = keep(call, records[i].key, records[i].value);
		if (verdict < 0)
			return verdict;
		records[kept] = records[i];
		kept += verdict > 0;
	}
	return spw_call_forward(call, records, kept);
}

spw_dataset *spw_filter(spw_dataset *input, spw_filter_fn *keep, const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "filter", .push = filter_push };

	return spw_apply_code(input, &operation, (spw_code *)keep, closure, SPW_KEEPS_KEYS);
}

struct sampling {
	double fraction;
	uint64_t seed;
};

/* Each choice is a hash of the seed and the record's place. */
static int sample_push(spw_call *call, struct spw_record *records, size_t count)
{
	const struct sampling *sampling = spw_config(call);
	uint64_t *seen = call->operator_state;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t place[] = { spw_partition(call), (*seen)++ };
		uint64_t draw = spw_hash(place, sizeof(place), sampling->seed);

		records[kept] = records[i];
		kept += (double)(draw >> 11) * 0x1p-53 < sampling->fraction;
	}
	return spw_call_forward(call, records, kept);
}

spw_dataset *spw_sample(spw_dataset *input, double fraction, uint64_t seed)
{
	static const struct spw_operator operation = { .name = "sample",
						       .push = sample_push,
						       .state_size = sizeof(uint64_t) };
	struct sampling sampling = { fraction, seed };
	struct spw_closure closure = { .config = &sampling,
				       .config_size = sizeof(sampling),
				       .whole_partitions = true };

	if (!(fraction >= 0 && fraction <= 1))
		return spw_refuse(spw_job_of(input), "a sample's fraction must be from 0 to 1");
	return spw_apply(input, (struct spw_function){ .operation = &operation }, &closure,
			 SPW_KEEPS_KEYS);
}

spw_dataset *spw_union(spw_dataset *first, spw_dataset *second)
{
	spw_dataset model = { .kind = SPW_DATASET_UNION, .inputs = { first, second } };

	return spw_dataset_new(spw_job_of_both(first, second), &model, NULL);
}
