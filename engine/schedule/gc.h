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

#endif
