/* apps/stream/reports.h - what a program writes to standard error: counters, status and logs. */
#ifndef SPILLWAY_STREAM_REPORTS_H
#define SPILLWAY_STREAM_REPORTS_H

#include <spillway.h>

/*
 * The `on_error_line` of every program. It acts on Hadoop's "reporter:" lines. There are no task
 * logs, so any other line goes to the job's own standard error.
 */
int take_error_line(spw_call *call, struct spw_slice text);

#endif
