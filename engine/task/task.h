/* engine/task/task.h - the state of a running task, which its reader, pump and calls share. */
#ifndef SPW_ENGINE_TASK_TASK_H
#define SPW_ENGINE_TASK_TASK_H

#include "engine/task/attempt.h"
#include "engine/task/pacer.h"

/* What the tasks of one worker share. */
struct spw_workplace {
	const struct spw_plan *plan;
	struct spw_env env;
	const atomic_bool
		*cancelled;    /* the job's flag, which matters in the caller's own process */
	uint64_t last_attempt; /* at a task, or 0 */
	uint64_t copies;       /* errands that a writer has run */
};

struct spw_task {
	struct spw_workplace *workplace;
	const struct spw_plan *plan;
	struct spw_env *env;
	struct spw_assignment assignment;
	const struct spw_span *span;
	const struct spw_leg *leg;

	struct spw_reader *reader; /* NULL for groups */
	struct spw_sink *chain;
	struct spw_sink *sorter; /* NULL unless its filling up should end the task */
	spw_call *helpers;       /* a list of the calls of combiners and partition functions */
	struct spw_file body;
	struct spw_pacer pacer;
	uint64_t paused_at; /* the offset in the leg that spw_pause() accepted, or 0 */
	uint64_t rejected;  /* records */
	unsigned scratch_directories;

	struct spw_task_result result;
	struct spw_buffer sections[SPW_RESULT_SECTIONS];
};

/* The offsets in its leg at which the task's interval starts and ends. */
static inline uint64_t spw_task_from(const struct spw_task *task)
{
	return spw_span_offset(task->span, task->assignment.allotment.start);
}

static inline uint64_t spw_task_to(const struct spw_task *task)
{
	return spw_span_offset(task->span, task->assignment.allotment.end);
}

/* Notes that a function has been shown this, unless it has promised to ignore it. */
static inline void spw_task_show(struct spw_task *task, const struct spw_function *function,
				 enum spw_sight sight)
{
	task->result.seen |= sight & ~function->promises;
}

/* Says that the task has handled only the records before this offset in its leg. */
void spw_task_end_at(struct spw_task *task, uint64_t offset);

/* SPW_ECANCELLED, with the task's error set, if the job was cancelled. */
int spw_task_check_cancel(struct spw_task *task);

/* Puts the place of `where`, or else the task's whole input, in front of an error. */
void spw_task_blame(struct spw_task *task, const void *where, struct spw_error *error);

/* Whether the places that it blames lie in the user's files. */
bool spw_task_reads_files(const struct spw_task *task);

#endif
