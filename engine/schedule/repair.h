/*
 * engine/schedule/repair.h - making a damaged stage again, without mixing two versions of it.
 *
 * A function need not give the same records twice. So a stage that comes out of a repair with
 * other records, or has no fingerprint to show that it did not, gets a new *generation*. Every
 * stage stores a hash of the generations of all its ancestors, its *ancestry*, and is outdated once
 * that no longer agrees. Thus the one commit that completes a repair outdates everything derived
 * from the old records, even stages that the program has not yet made in this start.
 */
#ifndef SPW_ENGINE_SCHEDULE_REPAIR_H
#define SPW_ENGINE_SCHEDULE_REPAIR_H

#include "engine/graph/stage.h"

/* Drops the piece with the segment that the job's error names, so that it is made again. */
int spw_repair_begin(spw_job *job);

/* Commits a stage whose pieces are all there as complete. That may end a repair, and outdate
 * others. */
int spw_stage_finish(spw_dataset *dataset, bool *outdated_others);

/* Sets dataset->identity.ancestry, once its parents are loaded. */
void spw_trace_ancestry(spw_dataset *dataset);

#endif
