/* apps/python/native/output.h - the Output type: a task's way to emit objects as records. */
#ifndef SPILLWAY_PYTHON_OUTPUT_H
#define SPILLWAY_PYTHON_OUTPUT_H

#include "apps/python/native/combiner.h"

enum { MOST_WAITING = 16 };

struct output {
	PyObject ob_base;
	spw_call *call; /* NULL once the task has ended */
	int failure;    /* the engine's error code, if that caused the exception in flight */
	bool satisfied; /* no more records are wanted */
	bool unstable;  /* has written a key that is KEY_UNSTABLE */
	struct bytes record;

	PyObject *place; /* from a key to its partition, or None */
	bool descending;
	PyObject *create; /* a total from a value, or None if the value is one */
	struct merger merger;
	struct combiner combiner;

	/* Pairs on their way to the combiner, whose cache misses overlap meanwhile. */
	struct {
		PyObject *pair;
		Py_hash_t hash;
	} waiting[MOST_WAITING];
	size_t waiting_count;
};

extern PyTypeObject output_type;

struct output *output_new(spw_call *call);

#endif
