/* apps/cli/stats.h - a job's figures and counters, as JSON. */
#ifndef SPILLWAY_CLI_STATS_H
#define SPILLWAY_CLI_STATS_H

#include <spillway.h>

/* Refuses a file that holds something other than earlier figures. Says why if it returns false. */
bool stats_check_path(const char *path);

/* Says what went wrong if it returns false. */
bool stats_write(const spw_job *job, const char *path);

#endif
