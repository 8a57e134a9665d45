/*
 * engine/schedule/driver.h - completing a stage, and first all the stages that it lacks.
 *
 * Stages run one at a time, parents first. For each the driver makes a plan, has surplus runs
 * merged (merge_pass.h), runs the plan as a phase (phase.h) and commits the stage as complete.
 *
 * Invariant: each retry removes its own cause, so retries come to an end.
 * A damaged piece has been dropped, an archive will be decoded first, or there are fewer workers.
 */
#ifndef SPW_ENGINE_SCHEDULE_DRIVER_H
#define SPW_ENGINE_SCHEDULE_DRIVER_H

#include "engine/graph/stage.h"

/* Rebuilds whatever turns out to be damaged on the way. A save is left for its caller to publish.
 */
int spw_run(spw_dataset *dataset);

/* The same for a stage whose reader has met the damaged segment that the job's error names. */
int spw_run_after_damage(spw_dataset *dataset);

#endif
