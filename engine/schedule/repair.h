/*
 * engine/schedule/repair.h - making a damaged stage again, without mixing two versions of it.
 *
 * A stage that comes out of a repair with other records, or cannot show that it did not,
 * gets a new generation. Every stage records the generations of all its ancestors, as its
 * ancestry. So the one commit that completes the repair outdates all that was derived
 * from the old records, even stages that the program has not built yet in this start.
 */
#ifndef SPW_ENGINE_SCHEDULE_REPAIR_H
#define SPW_ENGINE_SCHEDULE_REPAIR_H

#include "engine/graph/stage.h"

/* Drops the piece with the segment that the job's error names, so that it is made again. */
int spw_repair_begin(spw_job *job);

/*
 * Commits a stage whose pieces are all there as complete. SPW_DONE if that ended a repair
 * and outdated other stages.
 */
int spw_stage_finish(spw_dataset *node);

/* Sets node->ancestry, once its parents are loaded. */
void spw_trace_ancestry(spw_dataset *node);

#endif
