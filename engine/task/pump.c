#include "engine/task/pump.h"

#include "engine/task/call.h"
#include "engine/task/key_range.h"
#include "spill/sorter.h"

/* What a reader has lent and the chain has not yet seen. */
struct pending {
	struct spw_record *records;
	size_t count;
};

static void skip(struct pending *pending, size_t count)
{
	pending->records += count;
	pending->count -= count;
}

static int push(struct spw_task *task, struct pending *pending, size_t count)
{
	int rc = spw_sink_push(task->chain, pending->records, count);

	skip(pending, count);
	return rc == SPW_OK ? spw_task_check_cancel(task) : rc;
}

/* Sources and materialized datasets, whose readers know their positions */

/* Estimates how many positions a batch covers. */
static uint64_t extent_of(const struct spw_task *task, const struct pending *batch)
{
	uint64_t first = spw_record_weight(&batch->records[0]);
	uint64_t last = spw_record_weight(&batch->records[batch->count - 1]);

	if (task->reader->extent > 0)
		return task->reader->extent;
	return spw_leg_counts_records(task->leg) ? batch->count : batch->count * (first + last) / 2;
}

static bool has_done_enough(const struct spw_task *task, uint64_t consumed)
{
	const struct spw_allotment *allotment = &task->assignment.allotment;

	if (task->sorter != NULL && spw_sorter_nearly_full(task->sorter))
		return true;
	/* A small remainder would cost a task and a run of its own, so this task takes it too. */
	return consumed >= allotment->quota &&
	       consumed + allotment->quota / 4 < allotment->end - allotment->start;
}

static int stop_before(struct spw_task *task, const struct pending *pending)
{
	struct spw_reader *reader = task->reader;
	uint64_t offset;
	int rc = reader->ops->stop(reader, &offset);

	if (rc < 0)
		return rc;
	if (task->paused_at > 0)
		offset = task->paused_at;
	else if (pending->count > 0)
		offset = reader->ops->tell(reader, pending->records, pending->count);
	spw_task_end_at(task, offset);
	return SPW_OK;
}

static int end_slice(struct spw_task *task)
{
	return stop_before(task, &(struct pending){ NULL, 0 });
}

static int pump_positions(struct spw_task *task)
{
	struct spw_reader *reader = task->reader;
	bool may_stop = task->leg->slicing == SPW_SLICE_ANYWHERE;
	bool in_portions = may_stop && reader->ops->tell != NULL;
	struct pending pending = { NULL, 0 };
	uint64_t consumed = 0;

	for (;;) {
		int rc;

		if (pending.count == 0) {
			rc = reader->ops->next(reader, &pending.records, &pending.count);
			if (rc == SPW_DONE && spw_leg_slice_end(task->leg, spw_task_from(task)) > 0)
				return end_slice(task);
			if (rc != SPW_OK)
				return rc;
			consumed += extent_of(task, &pending);
		}
		rc = push(task, &pending,
			  in_portions ? spw_min(pending.count, task->pacer.portion)
				      : pending.count);
		/* The chain wants no more. Stopping the reader still checks that no file changed.
		 */
		if (rc == SPW_DONE)
			return reader->ops->stop(reader, &consumed);
		if (rc < 0)
			return rc;
		if (!may_stop || reader->stopping == SPW_CANNOT_STOP)
			continue;
		if (spw_pacer_step(&task->pacer) || task->paused_at > 0 ||
		    reader->stopping == SPW_SHOULD_STOP ||
		    (pending.count == 0 && has_done_enough(task, consumed)))
			return stop_before(task, &pending);
	}
}

bool spw_pause(spw_call *call, const void *where)
{
	struct spw_task *task = call->task;
	struct spw_reader *reader = task->reader;

	/* A function earlier in the chain has seen the whole record, and would see its rest twice.
	 */
	if (&call->sink != task->chain || task->leg->slicing != SPW_SLICE_ANYWHERE)
		return false;
	if (reader == NULL || reader->ops->divide == NULL || task->paused_at > 0)
		return false;
	return spw_pacer_is_due(&task->pacer, spw_now()) &&
	       reader->ops->divide(reader, where, &task->paused_at);
}

/* Sorted input, where a task can say how far it got only by counting records */

static int read_sorted(struct spw_task *task, struct pending *pending)
{
	double before = spw_now();
	int rc = task->reader->ops->next(task->reader, &pending->records, &pending->count);

	task->pacer.rereading += spw_now() - before;
	return rc;
}

/* The most records, up to `wanted`, after which the task could stop. 0 if there is no such place.
 */
static size_t records_before_stop(const struct spw_task *task, const struct pending *pending,
				  size_t wanted)
{
	const struct spw_record *records = pending->records;
	size_t count = spw_min(wanted, pending->count - 1);

	if (task->leg->slicing == SPW_SLICE_ANYWHERE)
		return spw_min(wanted, pending->count);
	while (count > 0 && spw_equal(records[count - 1].key, records[count].key))
		count--;
	return count;
}

static int pump_sorted(struct spw_task *task)
{
	struct spw_key_range range = spw_task_key_range(task);
	bool may_stop = task->leg->slicing != SPW_SLICE_NEVER;
	struct pending pending = { NULL, 0 };
	bool is_due = false;
	uint64_t seen = 0;

	while (seen < range.end) {
		int rc = pending.count == 0 ? read_sorted(task, &pending) : SPW_OK;
		size_t count = spw_min(pending.count, range.end - seen);
		size_t before_stop;

		if (rc != SPW_OK)
			return rc;
		if (seen < range.first) {
			count = spw_min(count, range.first - seen);
			skip(&pending, count);
			seen += count;
			continue;
		}
		if (may_stop)
			count = spw_min(count, task->pacer.portion);
		before_stop = is_due ? records_before_stop(task, &pending, count) : 0;
		if (before_stop > 0)
			count = before_stop;
		rc = push(task, &pending, count);
		seen += count;
		if (rc != SPW_OK || (before_stop > 0 && spw_task_end_in_range(task, seen)))
			return rc;
		is_due = may_stop && spw_pacer_step(&task->pacer);
	}
	return SPW_OK;
}

int spw_pump(struct spw_task *task)
{
	return task->leg->kind == SPW_LEG_SORTED ? pump_sorted(task) : pump_positions(task);
}
