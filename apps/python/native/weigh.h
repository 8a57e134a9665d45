/*
 * apps/python/native/weigh.h - how much memory an object takes, with all that it holds.
 *
 * Every part is visited, since a sample can miss the one field that holds the weight. An
 * object that is reached twice counts once. Classes, functions and modules belong to the
 * program, and count nothing.
 */
#ifndef SPILLWAY_PYTHON_WEIGH_H
#define SPILLWAY_PYTHON_WEIGH_H

#include "apps/python/native/native.h"

struct weight {
	size_t bytes;
	size_t effort; /* what the weighing cost, in visits to simple objects */
	bool opaque;   /* some part may hold memory that it does not show */
};

/* Scratch space, which is kept from one weighing to the next. All zero is ready. */
struct scale {
	struct bytes pending; /* references to the containers that have yet to be opened */
	PyObject *shared;     /* a set of the addresses of those that have several owners */
	struct weight weight;
	size_t limit;
};

/* A float, or an int that takes about as much room. Every update of a count asks this twice. */
static inline bool is_small_number(PyObject *object)
{
	if (!PyLong_CheckExact(object))
		return PyFloat_CheckExact(object);
#if PY_VERSION_HEX < 0x030c0000
	return Py_ABS(Py_SIZE(object)) <= 3;
#else
	int overflow = 0;

	if (!PyUnstable_Long_IsCompact((PyLongObject *)object))
		(void)PyLong_AsLongLongAndOverflow(object, &overflow);
	return overflow == 0;
#endif
}

/* Stops early once the bytes exceed `limit`. */
int weigh(struct scale *scale, PyObject *object, size_t limit, struct weight *weight);

/* The same, but an opaque object weighs at least as much as its pickle. */
int weigh_thoroughly(struct scale *scale, PyObject *object, size_t limit, struct weight *weight);

void scale_release(struct scale *scale);

#endif
