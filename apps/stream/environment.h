/* apps/stream/environment.h - the variables that Hadoop gives to a task's programs. */
#ifndef SPILLWAY_STREAM_ENVIRONMENT_H
#define SPILLWAY_STREAM_ENVIRONMENT_H

#include "apps/stream/list.h"

/*
 * Fills an empty list with this process's variables, the job's properties, the task's, and those
 * of -cmdenv. Of two with the same name, the later wins. Returns false when out of memory.
 */
bool environment_build(spw_call *call, bool maps, struct list *environment);

#endif
