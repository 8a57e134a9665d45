/* engine/api/actions.c - the actions that return records: each materializes them, then reads them.
 */
#include "engine/api/build.h"
#include "engine/plan/planner.h"
#include "engine/report/monitor.h"
#include "engine/schedule/action.h"
#include "engine/schedule/driver.h"
#include "engine/task/call.h"
#include "engine/task/iterator.h"

static int run_action(spw_dataset *result)
{
	int rc = spw_action_begin(result, spw_job_expected_output(result->job));

	result->stage->result = true;
	if (rc == SPW_OK)
		rc = spw_run(result);
	return spw_action_end(result, rc);
}

void spw_action_tidy(spw_dataset *before, spw_dataset *last)
{
	spw_monitor_keep_stages(before, last);
	spw_graph_remove(before, last);
}

/* The job's newest dataset, before an action adds its own. NULL for a NULL dataset. */
static spw_dataset *newest_beside(const spw_dataset *dataset)
{
	return dataset != NULL ? dataset->job->graph.newest : NULL;
}

/* The code to return when a dataset could not be made from `input`. */
static int failure_of(const spw_dataset *input)
{
	return input != NULL ? (int)input->job->env.error.code : SPW_EINVAL;
}

/* The records borrow from the stage, which is left open. */
static int find_records(spw_dataset *result, struct spw_stored *stored)
{
	struct spw_side side;
	int rc = spw_stage_open(result);

	if (rc < 0)
		return rc;
	side = spw_side_of(result);
	*stored = spw_side_partition(&side, SPW_ALL_PARTITIONS);
	stored->fingerprint = result->stage->header.history.fingerprint;
	return SPW_OK;
}

static int rebuild(void *result, struct spw_stored *stored)
{
	int rc = spw_run_after_damage(result);

	return rc < 0 ? rc : find_records(result, stored);
}

static int collect(const spw_dataset *input, spw_dataset *result, spw_iterator **iterator)
{
	struct spw_iterator_owner owner = { .rebuild = rebuild, .argument = result };
	struct spw_stored stored;
	int rc;

	*iterator = NULL;
	if (result == NULL)
		return failure_of(input);
	owner.env = &result->job->env;
	owner.list = &result->job->iterators;
	rc = run_action(result);
	if (rc == SPW_OK)
		rc = find_records(result, &stored);
	if (rc == SPW_OK)
		rc = spw_iterator_open(iterator, &owner, &stored);
	spw_stage_close(result);
	return rc;
}

int spw_collect(spw_dataset *dataset, spw_iterator **iterator)
{
	if (dataset != NULL && dataset->kind == SPW_DATASET_MATERIALIZED)
		return collect(dataset, dataset, iterator);
	return collect(dataset, spw_materialize_flat(dataset), iterator);
}

/* Ends an action that read its own result. Returns `rc`. */
static int conclude(spw_dataset *before, spw_dataset *result, spw_iterator *iterator, int rc)
{
	spw_iterator_free(iterator);
	if (rc >= 0)
		spw_action_tidy(before, result);
	return rc;
}

/* Points the record at a copy of its bytes that lasts until the next action. */
static int keep_record(spw_job *job, struct spw_record *record)
{
	/* The value comes first, where it is aligned. */
	int rc = spw_buffer_assign(&job->env, &job->result, record->value);

	if (rc == SPW_OK)
		rc = spw_buffer_append(&job->env, &job->result, record->key.data, record->key.size);
	record->value.data = job->result.data;
	record->key.data = job->result.data + record->value.size;
	return rc;
}

static int lend_first(spw_dataset *before, spw_dataset *dataset, struct spw_record *record)
{
	spw_dataset *result = spw_materialize_flat(dataset);
	spw_iterator *iterator;
	int rc = collect(before, result, &iterator);

	if (rc == SPW_OK)
		rc = spw_iterator_next(iterator, record);
	if (rc == SPW_OK)
		rc = keep_record(result->job, record);
	return conclude(before, result, iterator, rc);
}

int spw_first(spw_dataset *dataset, struct spw_record *record)
{
	spw_dataset *before = newest_beside(dataset);

	return lend_first(before, spw_take(dataset, 1), record);
}

static int count_push(spw_call *call, struct spw_record *records, size_t count)
{
	(void)records;
	*(uint64_t *)call->operator_state += count;
	return SPW_OK;
}

static int count_end(spw_call *call)
{
	return spw_emit_int(call, spw_string(""), *(const int64_t *)call->operator_state);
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
	static const struct spw_operator counting = { .name = "count",
						      .push = count_push,
						      .end = count_end,
						      .only_counts = true,
						      .state_size = sizeof(uint64_t) };
	spw_dataset *before = newest_beside(dataset);
	spw_dataset *result =
		spw_materialize_flat(spw_apply_builtin(dataset, &counting, SPW_CHANGES_KEYS));
	spw_iterator *iterator;
	int rc = collect(before, result, &iterator);

	*count = 0;
	if (rc < 0)
		return rc;
	rc = add_up(iterator, count);
	/* After a repair on the way, the tasks' counts may divide the same total differently. */
	if (rc == SPW_ECORRUPT)
		rc = add_up(iterator, count);
	return conclude(before, result, iterator, rc);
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
	spw_dataset *totals = spw_apply_builtin(dataset, &values, SPW_CHANGES_KEYS);
	struct spw_record record = { 0 };
	int rc;

	totals = spw_fold_neighbours(totals, combine, closure, SPW_SLICE_ANYWHERE);
	totals = spw_fold_neighbours(spw_materialize_flat(totals), combine, closure,
				     SPW_SLICE_NEVER);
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
	spw_dataset *result = spw_materialize_flat(spw_apply_builtin(
		spw_flat_map(dataset, visit, closure), &discard, SPW_CHANGES_KEYS));

	if (result == NULL)
		return failure_of(before);
	return conclude(before, result, NULL, run_action(result));
}

int spw_partition_count(spw_dataset *dataset, uint32_t *count)
{
	int rc = dataset != NULL ? spw_prepare(dataset, spw_job_expected_output(dataset->job),
					       SPW_DIRECTORY_ON_DEMAND)
				 : SPW_EINVAL;

	*count = rc == SPW_OK ? dataset->partitions : 0;
	return rc;
}
