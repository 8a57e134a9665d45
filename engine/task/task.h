/*
 * engine/task/task.h - one attempt at an interval of a plan.
 *
 * What a worker is told and what it answers are plain bytes. It makes its files
 * durable, but only the coordinator's commit makes them count.
 */
#ifndef SPW_ENGINE_TASK_TASK_H
#define SPW_ENGINE_TASK_TASK_H

#include "engine/plan/plan.h"
#include "formats/files/reader.h"

struct spw_assignment {
	uint64_t start, end;
	uint64_t quota; /* if it can, it stops after this many positions */
	uint64_t first_segment;
	uint64_t bad_allowed;  /* records that it may skip */
	uint64_t slot;         /* the scratch file for a body of output */
	uint64_t fingerprints; /* true or false */
};

/* Followed by the segments, the counters and the notes, which are strings. */
struct spw_task_result {
	uint64_t segments_size, counters_size, notes_size;
	uint64_t end; /* how far it got */
	uint64_t body_size;
	uint64_t memory;
	struct spw_fingerprint fingerprint;
	struct spw_error error;
};

/* Starts a note that spw_send() made. Any other tells of a skipped record. */
#define SPW_MESSAGE_MARK '\1'

struct spw_task {
	const struct spw_plan *plan;
	struct spw_env *env;
	struct spw_assignment assignment;
	const struct spw_span *span;
	const struct spw_leg *leg;

	struct spw_reader *reader; /* NULL for groups */
	struct spw_sink *sorter;   /* if its filling up should end the task */
	spw_call *helpers;         /* for combiners and partitioners, which are no sinks */
	struct spw_file slot;

	struct spw_task_result report;
	struct spw_buffer segments;
	struct spw_buffer counters;
	struct spw_buffer notes;
	uint64_t rejected;
};

/* Prepares an env for a worker of this plan. */
void spw_worker_env_init(struct spw_env *env, const struct spw_plan *plan);

/* Runs the task. Success or failure, its report is ready until the release. */
void spw_task_run(struct spw_task *task, const struct spw_plan *plan, struct spw_env *env,
		  const struct spw_assignment *assignment);
void spw_task_release(struct spw_task *task);

/* Puts the place of `where`, or else the task's whole input, in front of an error. */
void spw_task_blame(struct spw_task *task, const void *where, struct spw_error *error);

/* Builds the sinks from the stage's end back to the leg's first operator. */
struct spw_sink *spw_chain_new(struct spw_task *task);

struct spw_segment_path spw_slot_path(const struct spw_env *env, uint64_t slot);

/* Deletes what an attempt wrote, as far as it can: a later start does the rest. */
void spw_attempt_remove(struct spw_env *env, uint64_t first_segment);

#endif
