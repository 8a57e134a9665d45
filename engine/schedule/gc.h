/* engine/schedule/gc.h - deleting the work that is of no more use. */
#ifndef SPW_ENGINE_SCHEDULE_GC_H
#define SPW_ENGINE_SCHEDULE_GC_H

#include "engine/graph/stage.h"

/* At a start: the files that no commit speaks of. */
int spw_tidy_directory(spw_job *job);

/* Before a start's first task: the stages of an earlier version of the program. */
int spw_tidy_orphans(spw_job *job);

/* What the save with this shape has staged. */
int spw_tidy_staged(spw_job *job, struct spw_digest shape);

/* Says, once, that an earlier start's work cannot be used. */
void spw_tell_of_change(spw_job *job, bool streamed);

/* The stages and decoded archives that are no longer needed, as engine/graph/liveness.h tells. */
int spw_tidy_unneeded(spw_job *job);

#endif
