/*
 * engine/schedule/ledger.h - which of a phase's positions are committed, and committing more.
 *
 * Opening the ledger is how a stage resumes: it reads the pieces that the checkpoint has, and puts
 * the positions between them into the backlog. If those pieces were made from other input, it
 * carries over the ones that it can (engine/reuse/carry_over.h), and discards the rest.
 *
 * This is how a task commits. The ledger enters one *piece*, which names the task's segments, and
 * commits it in one database transaction with those of all other tasks that have ended by then.
 * The segments are synced before that: large ones on a local disk by the commit itself, and others
 * by their worker. A crash before that leaves files that no piece names, and the next start deletes
 * them. A task of a save has a body instead of segments, and its piece is written once the appender
 * has synced that body into the output.
 */
#ifndef SPW_ENGINE_SCHEDULE_LEDGER_H
#define SPW_ENGINE_SCHEDULE_LEDGER_H

#include "engine/plan/planner.h"
#include "engine/schedule/appender.h"
#include "engine/task/attempt.h"

struct spw_ledger {
	struct spw_planner *planner;
	spw_dataset *dataset;
	struct spw_backlog backlog;
	struct spw_appender *appender;    /* NULL unless the stage is a save */
	uint64_t records, runs;           /* in all pieces */
	struct spw_piece_header furthest; /* the piece that ends last, or zero */
	bool has_entries;                 /* that wait for a commit */
	bool must_sync;                   /* before that commit, which is therefore slow */
};

/* Lays out the plan, which must have its shares. Release the ledger even after a failure. */
int spw_ledger_open(struct spw_ledger *ledger, struct spw_planner *planner);
void spw_ledger_release(struct spw_ledger *ledger);

/* How many more records the stage may skip. */
uint64_t spw_ledger_bad_allowed(const struct spw_ledger *ledger);

/* Enters a task that succeeded or, for a save, queues its body for the appender to commit. The
 * rest of its allotment goes back to the backlog. */
int spw_ledger_enter(struct spw_ledger *ledger, const struct spw_assignment *assignment,
		     const struct spw_task_result *result);

/* Commits what has been entered. It must follow, even after a failure. */
int spw_ledger_commit(struct spw_ledger *ledger);

#endif
