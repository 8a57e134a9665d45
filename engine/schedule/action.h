/*
 * engine/schedule/action.h - what an action does before and after its stages.
 *
 * An action calls spw_action_begin(), then spw_run() (driver.h), then spw_action_end(). Beginning
 * takes each dataset of the lineage through three passes, once in its life: its files are listed,
 * it is sized, and it is stamped, so that the work of earlier starts can be looked up.
 */
#ifndef SPW_ENGINE_SCHEDULE_ACTION_H
#define SPW_ENGINE_SCHEDULE_ACTION_H

#include "engine/graph/stage.h"

/* Whether a caller needs the work directory, even if no pipe or long list has to go there. */
enum spw_directory_need { SPW_DIRECTORY_ON_DEMAND, SPW_DIRECTORY_ALWAYS };

/* The first two passes. A work directory that this opens lies beside `output`, if one is given. */
int spw_prepare(spw_dataset *dataset, const char *output, enum spw_directory_need need);

/* Comes before anything that uses the settings. Fails if the job is finished. */
int spw_fix_settings(spw_job *job);

/* Opens the work directory under this name, unless it is open. */
int spw_open_directory(spw_job *job, const struct spw_job_name *name);

/* All three. Call spw_action_end() even if it fails. */
int spw_action_begin(spw_dataset *dataset, const char *output);

/* Drops the hold on the dataset, and adds its counters to the job's. Returns `rc` or a failure. */
int spw_action_end(spw_dataset *dataset, int rc);

#endif
