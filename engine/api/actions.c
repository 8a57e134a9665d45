/* engine/api/actions.c - the actions that return records: each stores its result, then reads it. */
#include "engine/graph/scaffold.h"
#include "engine/schedule/driver.h"
#include "engine/task/call.h"
#include "engine/task/iterator.h"

static int store_result(spw_dataset *store)
{
	const char *output = store->job->expected_output;
	int rc = spw_action_begin(store, *output != '\0' ? output : NULL);

	store->stage->result = true;
	if (rc == SPW_OK)
		rc = spw_recover(store, SPW_OK);
	return spw_action_end(store, rc);
}

/* Where an action's own nodes begin. NULL for a NULL dataset. */
static spw_dataset *newest_beside(const spw_dataset *dataset)
{
	return dataset != NULL ? dataset->job->newest : NULL;
}

/* For a dataset that could not be made. */
static int failure_of(const spw_dataset *before)
{
	return before != NULL ? (int)before->job->env.error.code : SPW_EINVAL;
}

static int collect(const spw_dataset *before, spw_dataset *store, spw_iterator **iterator)
{
	int rc;

	*iterator = NULL;
	if (store == NULL)
		return failure_of(before);
	rc = store_result(store);
	if (rc == SPW_OK)
		rc = spw_stage_open(store);
	if (rc == SPW_OK)
		rc = spw_iterator_open(iterator, store, SPW_ALL_PARTITIONS, NULL);
	spw_stage_close(store);
	return rc;
}

int spw_collect(spw_dataset *dataset, spw_iterator **iterator)
{
	bool is_store = dataset != NULL && dataset->kind == SPW_NODE_STORE;

	return collect(dataset, is_store ? dataset : spw_flat_store(dataset), iterator);
}

/* The end of an action whose iterator was its own. Returns `rc`. */
static int conclude(spw_dataset *before, spw_dataset *store, spw_iterator *iterator, int rc)
{
	spw_iterator_free(iterator);
	if (rc >= 0)
		spw_scaffold_retire(before, store);
	return rc;
}

static int lend_first(spw_dataset *before, spw_dataset *dataset, struct spw_record *record)
{
	spw_dataset *store = spw_flat_store(dataset);
	spw_iterator *iterator;
	int rc = collect(before, store, &iterator);

	if (rc == SPW_OK)
		rc = spw_iterator_next(iterator, record);
	if (rc == SPW_OK) {
		struct spw_env *env = &store->job->env;
		struct spw_buffer *result = &store->job->result;

		/* The value comes first, where it is aligned. */
		rc = spw_buffer_assign(env, result, record->value);
		if (rc == SPW_OK)
			rc = spw_buffer_append(env, result, record->key.data, record->key.size);
		record->value.data = result->data;
		record->key.data = result->data + record->value.size;
	}
	return conclude(before, store, iterator, rc);
}

int spw_first(spw_dataset *dataset, struct spw_record *record)
{
	spw_dataset *before = newest_beside(dataset);

	return lend_first(before, spw_take(dataset, 1), record);
}

static int count_push(spw_call *call, struct spw_record *records, size_t count)
{
	(void)records;
	*(uint64_t *)call->own += count;
	return SPW_OK;
}

static int count_end(spw_call *call)
{
	return spw_emit_int(call, spw_string(""), *(const int64_t *)call->own);
}

static int add_up(spw_iterator *iterator, uint64_t *sum)
{
	struct spw_record record;
	int rc;

	spw_iterator_rewind(iterator);
	*sum = 0;
	while ((rc = spw_iterator_next(iterator, &record)) == SPW_OK)
		*sum += (uint64_t)spw_value_int(record.value);
	return rc < 0 ? rc : SPW_OK;
}

int spw_count(spw_dataset *dataset, uint64_t *count)
{
	static const struct spw_operator counting = {
		.name = "count", .push = count_push, .end = count_end, .own_size = sizeof(uint64_t)
	};
	spw_dataset *before = newest_beside(dataset);
	spw_dataset *store = spw_flat_store(spw_builtin(dataset, &counting, false));
	spw_iterator *iterator;
	int rc = collect(before, store, &iterator);

	*count = 0;
	if (rc < 0)
		return rc;
	rc = add_up(iterator, count);
	/* After a repair on the way, the tasks' counts may divide the same total differently. */
	if (rc == SPW_ECORRUPT)
		rc = add_up(iterator, count);
	return conclude(before, store, iterator, rc);
}

static int drop_keys(spw_call *call, struct spw_record *records, size_t count)
{
	for (size_t i = 0; i < count; i++)
		records[i].key.size = 0;
	return spw_call_forward(call, records, count);
}

static int reduce(spw_dataset *before, spw_dataset *dataset, spw_combine_fn *combine,
		  const struct spw_closure *closure, struct spw_slice *result)
{
	static const struct spw_operator values = { .name = "values", .push = drop_keys };
	spw_dataset *totals = spw_builtin(dataset, &values, false);
	struct spw_record record = { 0 };
	int rc;

	totals = spw_fold_neighbours(totals, combine, closure, SPW_SLICE_ANYWHERE);
	totals = spw_fold_neighbours(spw_flat_store(totals), combine, closure, SPW_SLICE_NEVER);
	rc = lend_first(before, totals, &record);
	*result = record.value;
	return rc;
}

int spw_reduce(spw_dataset *dataset, spw_combine_fn *combine, const struct spw_closure *closure,
	       struct spw_slice *result)
{
	return reduce(newest_beside(dataset), dataset, combine, closure, result);
}

int spw_fold(spw_dataset *dataset, struct spw_slice initial, spw_combine_fn *combine,
	     const struct spw_closure *closure, struct spw_slice *result)
{
	struct spw_record first = { spw_string(""), initial };
	spw_dataset *before = newest_beside(dataset);
	spw_dataset *all = spw_union(spw_from_records(spw_job_of(dataset), &first, 1), dataset);

	return reduce(before, all, combine, closure, result);
}

static int drop_all(spw_call *call, struct spw_record *records, size_t count)
{
	(void)call;
	(void)records;
	(void)count;
	return SPW_OK;
}

int spw_foreach(spw_dataset *dataset, spw_map_fn *visit, const struct spw_closure *closure)
{
	static const struct spw_operator discard = { .name = "discard", .push = drop_all };
	spw_dataset *before = newest_beside(dataset);
	spw_dataset *store =
		spw_flat_store(spw_builtin(spw_flat_map(dataset, visit, closure), &discard, false));

	if (store == NULL)
		return failure_of(before);
	return conclude(before, store, NULL, store_result(store));
}

int spw_partition_count(spw_dataset *dataset, uint32_t *count)
{
	int rc = dataset != NULL ? spw_prepare(dataset, NULL, false) : SPW_EINVAL;

	*count = rc == SPW_OK ? dataset->partitions : 0;
	return rc;
}
