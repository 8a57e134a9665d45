/* apps/python/native/values.h - any picklable object as bytes that tell their own length. */
#ifndef SPILLWAY_PYTHON_VALUES_H
#define SPILLWAY_PYTHON_VALUES_H

#include "apps/python/native/native.h"

/* No value starts with a byte from this one up. */
#define VALUE_TAG_LIMIT 0x80

int value_put(struct bytes *out, PyObject *value);

/* Takes a value off the front of `input`. */
PyObject *value_take(struct spw_slice *input);

static inline PyObject *value_of(struct spw_slice input)
{
	return value_take(&input);
}

#endif
