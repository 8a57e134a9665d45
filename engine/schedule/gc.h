/* engine/schedule/gc.h - the garbage collector: deleting work that is of no more use. */
#ifndef SPW_ENGINE_SCHEDULE_GC_H
#define SPW_ENGINE_SCHEDULE_GC_H

#include "engine/graph/stage.h"

/* When the work directory is opened: deletes the files that no commit names. */
int spw_gc_directory(spw_job *job);

/* Before a start's first task: deletes the stages that only an earlier version of the program had.
 */
int spw_gc_orphans(spw_job *job);

/* Deletes what the save with this shape has staged. */
int spw_gc_staged(spw_job *job, struct spw_digest shape);

/* Deletes the stages and decoded archives that engine/graph/liveness.h lists as unneeded. */
int spw_gc_unneeded(spw_job *job);

/*
 * When an incremental job has succeeded: deletes all but its lasting stages, the results of its
 * actions and the records of its outputs. So what it keeps does not grow from run to run.
 */
int spw_gc_for_next_run(spw_job *job);

#endif
