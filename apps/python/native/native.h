/*
 * apps/python/native/native.h - what the parts of the extension share.
 *
 * The extension moves objects in and out of the engine's records, and the package does the
 * rest. Unless it says otherwise, a function here fails as Python's do: with -1 or NULL,
 * and an exception set.
 */
#ifndef SPILLWAY_PYTHON_NATIVE_H
#define SPILLWAY_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <assert.h>
#include <spillway.h>

/* What the extension leaves to the package, which hands these over with _native.bind(). */
struct helpers {
	PyObject *dumps;
	PyObject *loads;
	PyObject *own_size;
	PyObject *pickled_size;
	PyObject *stand_in;
	PyObject *group_type;
	PyObject *task_type; /* only in a process that runs tasks */
};

extern struct helpers helpers;

/* Growable bytes; all zero is empty. */
struct bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

int bytes_grow(struct bytes *bytes, size_t extra);

/* Where `extra` more bytes can be written. The caller adds to the size. */
static inline uint8_t *bytes_room(struct bytes *bytes, size_t extra)
{
	if (bytes->capacity - bytes->size <= extra && bytes_grow(bytes, extra) < 0)
		return NULL;
	return bytes->data + bytes->size;
}

static inline int bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	uint8_t *room = bytes_room(bytes, size);

	if (room == NULL)
		return -1;
	memcpy(room, data, size);
	bytes->size += size;
	return 0;
}

static inline int bytes_add_one(struct bytes *bytes, uint8_t byte)
{
	return bytes_add(bytes, &byte, 1);
}

/* Takes over both references, of which either may be NULL after a failure. */
static inline PyObject *pair_of(PyObject *first, PyObject *second)
{
	PyObject *pair = first != NULL && second != NULL ? PyTuple_New(2) : NULL;

	if (pair == NULL) {
		Py_XDECREF(first);
		Py_XDECREF(second);
		return NULL;
	}
	PyTuple_SET_ITEM(pair, 0, first);
	PyTuple_SET_ITEM(pair, 1, second);
	return pair;
}

/* Takes over the reference to `item`, which may be NULL after a failure. */
static inline int list_add(PyObject *list, PyObject *item)
{
	int rc = item != NULL ? PyList_Append(list, item) : -1;

	Py_XDECREF(item);
	return rc;
}

/* For a call whose result only tells whether it failed. */
static inline int discard(PyObject *result)
{
	Py_XDECREF(result);
	return result != NULL ? 0 : -1;
}

#endif
