/* apps/stream/problem.h - the messages by which functions say what is wrong with a job. */
#ifndef SPILLWAY_STREAM_PROBLEM_H
#define SPILLWAY_STREAM_PROBLEM_H

#include <spillway.h>

#define OUT_OF_MEMORY "out of memory"

/* Formats a message, which is valid until the next call. */
const char *problem(const char *format, ...) SPW_PRINTF(1, 2);

#endif
