#include "engine/task/task.h"

#include "engine/task/call.h"
#include "engine/task/groups.h"
#include "engine/task/partitioner.h"
#include "engine/task/readers.h"
#include "formats/files/copies.h"
#include "formats/table/reader.h"
#include "spill/sorter.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The most work that a crash loses, where a task can stop. */
#define SECONDS_PER_TASK 2.0

void spw_worker_env_init(struct spw_env *env, const struct spw_plan *plan)
{
	const spw_job *job = plan->node->job;

	spw_env_init(env, plan->shares.each);
	env->largest_record = plan->shares.largest_record;
	env->directory = job->env.directory;
	env->codec.setting = job->settings.compress;
	env->budget.meter = job->env.budget.meter;
	env->io.fault = job->env.io.fault;
	env->io.fault_argument = job->env.io.fault_argument;
}

struct spw_segment_path spw_slot_path(const struct spw_env *env, uint64_t slot)
{
	struct spw_segment_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/body-%" PRIu64 SPW_SCRATCH_SUFFIX,
		       env->directory, slot);
	return path;
}

void spw_attempt_remove(struct spw_env *env, uint64_t first_segment)
{
	while (unlink(spw_segment_path(env, first_segment).text) == 0)
		first_segment++;
}

void spw_task_blame(struct spw_task *task, const void *where, struct spw_error *error)
{
	struct spw_reader *reader = task->reader;
	char place[sizeof(error->message) / 2];

	if (where == NULL || reader == NULL || reader->ops->locate == NULL ||
	    !reader->ops->locate(reader, where, place, sizeof(place)))
		spw_plan_describe(task->plan, task->assignment.start, task->assignment.end, place,
				  sizeof(place));
	spw_error_prefix(error, "%s", place);
}

/* The cuts around a task over sorted runs. */
static struct spw_key_range key_range(const struct spw_task *task)
{
	const struct spw_leg *leg = task->leg;
	const struct spw_cut *cuts = SPW_ITEMS(task->plan->cuts, struct spw_cut);
	uint64_t first = spw_span_offset(task->span, task->assignment.start) / leg->unit;
	uint64_t end = spw_span_offset(task->span, task->assignment.end) / leg->unit;

	return (struct spw_key_range){
		.lower = first > 0 ? &cuts[leg->first_cut + first - 1] : NULL,
		.upper = end <= leg->cut_count ? &cuts[leg->first_cut + end - 1] : NULL,
	};
}

static struct spw_reader *open_reader(struct spw_task *task)
{
	const spw_dataset *source = task->leg->source;
	uint64_t from = spw_span_offset(task->span, task->assignment.start);
	uint64_t to = spw_span_offset(task->span, task->assignment.end);
	struct spw_env *env = task->env;

	if (spw_copies_catch_up(env, &task->leg->source->files) < 0)
		return NULL;
	switch (source->kind) {
	case SPW_NODE_TEXT:
		if (source->table != NULL)
			return spw_table_reader_new(env, &source->files, from, to);
		return spw_text_reader_new(env, &source->files, source->numbers[0], from, to);
	case SPW_NODE_BINARY:
		return spw_saved_reader_new(env, &source->files, from, to);
	case SPW_NODE_RECORDS:
	case SPW_NODE_RANGE:
		return spw_memory_reader_new(env, source, from, to);
	case SPW_NODE_STORE:
		return spw_stored_reader_new(env, spw_stage_runs(source), from, to);
	default:
		return spw_sorted_reader_new(
			env, task->leg->runs[0], key_range(task),
			task->plan->merges ? 0 : spw_prefix_size(source->partitions));
	}
}

/* A scrap that is left over would cost a task and a run of its own. */
static bool should_pause(const struct spw_task *task, uint64_t consumed, double started)
{
	const struct spw_assignment *assignment = &task->assignment;
	uint64_t size = assignment->end - assignment->start;

	if (task->sorter != NULL && spw_sorter_nearly_full(task->sorter))
		return true;
	if (consumed >= assignment->quota && consumed + assignment->quota / 4 < size)
		return true;
	return spw_now() - started > SECONDS_PER_TASK;
}

static int pause_reading(struct spw_task *task)
{
	uint64_t offset;
	int rc = task->reader->ops->stop(task->reader, &offset);

	if (rc == SPW_OK)
		task->report.end = spw_min(task->span->start + (offset - task->span->from),
					   task->assignment.end);
	return rc;
}

/* Estimates the positions that a batch took from the reader. */
static uint64_t batch_extent(const struct spw_task *task, const struct spw_record *records,
			     size_t count)
{
	enum spw_node_kind kind = task->leg->source->kind;
	const struct spw_record *last = &records[count - 1];

	if (kind == SPW_NODE_RECORDS || kind == SPW_NODE_RANGE)
		return count;
	return count * (spw_record_weight(records) + spw_record_weight(last)) / 2;
}

static int pump(struct spw_task *task, struct spw_sink *chain)
{
	struct spw_reader *reader = task->reader;
	bool may_pause = task->leg->input_count == 0 && task->leg->slicing == SPW_SLICE_ANYWHERE;
	double started = spw_now();
	uint64_t consumed = 0;
	struct spw_record *records;
	size_t count;
	int rc;

	while ((rc = reader->ops->next(reader, &records, &count)) == SPW_OK) {
		consumed += batch_extent(task, records, count);
		rc = spw_sink_push(chain, records, count);
		if (rc == SPW_OK)
			rc = spw_job_check_cancel(task->plan->node->job, task->env);
		if (rc == SPW_DONE && reader->ops->stop != NULL)
			return reader->ops->stop(reader, &consumed);
		if (rc != SPW_OK)
			break;
		if (may_pause && should_pause(task, consumed, started))
			return pause_reading(task);
	}
	return rc;
}

static int execute(struct spw_task *task)
{
	struct spw_groups *groups = NULL;
	struct spw_sink *chain = NULL;
	int rc = SPW_OK;

	/* The input takes its memory first: the chain ends in sinks that take what is left. */
	if (task->leg->source->kind == SPW_NODE_GROUP)
		groups = spw_groups_new(task, key_range(task));
	else
		task->reader = open_reader(task);
	if (groups != NULL || task->reader != NULL)
		chain = spw_chain_new(task);
	if (chain == NULL)
		rc = (int)task->env->error.code;
	else
		rc = groups != NULL ? spw_groups_run(groups, (spw_call *)chain) : pump(task, chain);
	if (rc >= 0)
		rc = spw_sink_flush(chain);
	if (rc == SPW_OK && task->segments.size > 0)
		rc = spw_directory_sync(task->env, task->env->directory);
	task->report.memory = spw_process_memory();
	task->report.error = task->env->error;
	task->report.error.code = rc;

	spw_sink_free(chain);
	while (task->helpers != NULL) {
		spw_call *helper = task->helpers;

		task->helpers = helper->older;
		spw_sink_free(&helper->sink);
	}
	spw_groups_free(groups);
	spw_reader_free(task->reader);
	spw_file_release(task->env, &task->slot);
	return rc;
}

void spw_task_run(struct spw_task *task, const struct spw_plan *plan, struct spw_env *env,
		  const struct spw_assignment *assignment)
{
	*task = (struct spw_task){ .plan = plan, .env = env, .assignment = *assignment };
	task->span = spw_plan_span(plan, assignment->start);
	task->leg = spw_plan_leg(plan, task->span->leg);
	task->report.end = assignment->end;
	env->next_segment = assignment->first_segment;
	env->error = (struct spw_error){ .code = SPW_OK };
	if (execute(task) < 0)
		task->segments.size = 0;
	task->report.segments_size = task->segments.size;
	task->report.counters_size = task->counters.size;
	task->report.notes_size = task->notes.size;
}

void spw_task_release(struct spw_task *task)
{
	spw_buffer_release(task->env, &task->segments);
	spw_buffer_release(task->env, &task->counters);
	spw_buffer_release(task->env, &task->notes);
}
