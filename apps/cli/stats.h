/* apps/cli/stats.h - a job's figures and counters, as JSON. */
#ifndef SPILLWAY_CLI_STATS_H
#define SPILLWAY_CLI_STATS_H

#include <spillway.h>

/* Both say what went wrong, if they return false. */
bool stats_check_path(const char *path);
bool stats_write(const spw_job *job, const char *path);

#endif
