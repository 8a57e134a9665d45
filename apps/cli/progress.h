/* apps/cli/progress.h - a job's progress in words, and as a bar. */
#ifndef SPILLWAY_CLI_PROGRESS_H
#define SPILLWAY_CLI_PROGRESS_H

#include <spillway.h>

/* Returned by value, so that callers need no buffers. */
struct phrase {
	char text[128];
};

struct phrase describe_size(double bytes);                            /* "1.5 GiB" */
struct phrase describe_duration(double seconds);                      /* "2m05s" */
struct phrase describe_position(const struct spw_progress *progress); /* "stage 1/2, map 40%" */
struct phrase describe_pace(const struct spw_progress *progress);     /* ", 9.0 MiB/s, 4s left" */

/* Shows a bar on a terminal once the job proves long; if `always`, at once and anywhere. */
void progress_show(spw_job *job, bool always);

#endif
