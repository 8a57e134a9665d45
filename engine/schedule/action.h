/*
 * engine/schedule/action.h - what an action does before and after its stages.
 *
 * An action calls spw_action_begin(), then spw_run() (driver.h), then spw_action_end(). Beginning
 * takes each dataset of the lineage through three passes, once in its life: its files are listed,
 * it is stamped with their versions, and the work of earlier starts is looked up.
 */
#ifndef SPW_ENGINE_SCHEDULE_ACTION_H
#define SPW_ENGINE_SCHEDULE_ACTION_H

#include "engine/graph/stage.h"

/* Whether a caller needs the work directory, even if no pipe has to be spooled into it. */
enum spw_directory_need { SPW_DIRECTORY_IF_STREAMED, SPW_DIRECTORY_ALWAYS };

/* The first two passes. A work directory that this opens lies beside `output`, if one is given. */
int spw_prepare(spw_dataset *dataset, const char *output, enum spw_directory_need need);

/* All three. Call spw_action_end() even if it fails. */
int spw_action_begin(spw_dataset *dataset, const char *output);

/* Drops the hold on the dataset, and adds its counters to the job's. Returns `rc` or a failure. */
int spw_action_end(spw_dataset *dataset, int rc);

#endif
