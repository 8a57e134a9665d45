#include "engine/task/task.h"

#include <assert.h>

int spw_task_check_cancel(struct spw_task *task)
{
	if (!*task->workplace->cancelled)
		return SPW_OK;
	return spw_error_set(&task->env->error, SPW_ECANCELLED, "the job was cancelled");
}

bool spw_task_reads_files(const struct spw_task *task)
{
	const struct spw_span *span = spw_plan_span(task->plan, task->assignment.allotment.start);
	const struct spw_source *source = spw_plan_leg(task->plan, span->leg)->source;

	return source != NULL && source->format->reads_files;
}

void spw_task_blame(struct spw_task *task, const void *where, struct spw_error *error)
{
	const struct spw_allotment *allotment = &task->assignment.allotment;
	struct spw_reader *reader = task->reader;
	char place[sizeof(error->message) / 2];

	if (where == NULL || reader == NULL || reader->ops->locate == NULL ||
	    !reader->ops->locate(reader, where, place, sizeof(place)))
		spw_plan_describe(task->plan, allotment->start, allotment->end, place,
				  sizeof(place));
	spw_error_prefix(error, "%s", place);
}

void spw_task_end_at(struct spw_task *task, uint64_t offset)
{
	/* The last record may reach beyond the interval in which it starts. */
	task->result.end = spw_min(task->span->start + (offset - task->span->from),
				   task->assignment.allotment.end);
	assert(task->result.end > task->assignment.allotment.start);
}
