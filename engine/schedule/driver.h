/*
 * engine/schedule/driver.h - actions: from a stage back to what it lacks, and forward again.
 *
 * An action calls spw_action_begin(), then spw_recover(), then spw_action_end().
 */
#ifndef SPW_ENGINE_SCHEDULE_DRIVER_H
#define SPW_ENGINE_SCHEDULE_DRIVER_H

#include "engine/graph/stage.h"

/* Lists the inputs and stamps the nodes. `output` names the work directory, or is NULL. */
int spw_prepare(spw_dataset *node, const char *output, bool needs_directory);

/* The same, and finds what earlier starts have done. */
int spw_action_begin(spw_dataset *node, const char *output);

/*
 * Completes the stage, rebuilding whatever turns out damaged. With `rc` at SPW_ECORRUPT
 * it starts by repairing the segment that the job's error names.
 */
int spw_recover(spw_dataset *node, int rc);

/* Drops the hold on the node, and adds its counters to the job's. Returns `rc` or a failure. */
int spw_action_end(spw_dataset *node, int rc);

#endif
