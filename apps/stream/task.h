/* apps/stream/task.h - what the programs of one map or reduce task share. */
#ifndef SPILLWAY_STREAM_TASK_H
#define SPILLWAY_STREAM_TASK_H

#include "apps/stream/streaming.h"

#include <time.h>

/* A function that runs a program has this first in its state, so spw_state() finds it. */
struct task {
	bool maps;
	bool muted;            /* the counters that its programs report are thrown away */
	const char *directory; /* holds the shipped files; NULL if there are none */
	struct list environment;
	time_t status_shown; /* when a status report was last printed */
};

/* Builds the environment and the directory. */
int task_begin(spw_call *call, bool maps);
void task_release(spw_call *call);

#endif
