/* apps/python/native/combiner.h - a hash table that combines live objects by key, up to a size. */
#ifndef SPILLWAY_PYTHON_COMBINER_H
#define SPILLWAY_PYTHON_COMBINER_H

#include "apps/python/native/weigh.h"

/* A function that merges two totals. */
struct merger {
	PyObject *function;
	bool adds; /* it returns the sum of its arguments, and does nothing else */
};

static inline bool is_plain_number(PyObject *object)
{
	return PyLong_CheckExact(object) || PyFloat_CheckExact(object);
}

/* Calling a function that only adds numbers would cost several times as much as the sum. */
static inline PyObject *merge_totals(struct merger merger, PyObject *total, PyObject *value)
{
	PyObject *arguments[] = { total, value };

	if (merger.adds && is_plain_number(total) && Py_IS_TYPE(value, Py_TYPE(total)))
		return Py_TYPE(total)->tp_as_number->nb_add(total, value);
	return PyObject_Vectorcall(merger.function, arguments, 2, NULL);
}

/* All zero but the limit is empty. */
struct combiner {
	struct entry *entries;
	size_t capacity; /* a power of two */
	size_t count;
	size_t weight; /* an estimate of the bytes that the keys and totals take */
	size_t limit;
	struct scale scale;
};

enum { COMBINER_FULL = 1 };

/* Each starts to fetch what a later combiner_add() will look at: the entry, and then its objects.
 */
void combiner_prefetch_entry(const struct combiner *combiner, Py_hash_t hash);
void combiner_prefetch_objects(const struct combiner *combiner, Py_hash_t hash);

/* Folds `value` into the key's total. Returns COMBINER_FULL if the combiner must now make room. */
int combiner_add(struct combiner *combiner, Py_hash_t hash, PyObject *key, PyObject *value,
		 PyObject *create, struct merger merger);

typedef int combiner_visitor(void *argument, PyObject *key, PyObject *total);

/* Passes on and removes most entries. Keys that keep coming stay. */
int combiner_make_room(struct combiner *combiner, combiner_visitor *visit, void *argument);

/* Passes on and removes every entry. */
int combiner_drain(struct combiner *combiner, combiner_visitor *visit, void *argument);

void combiner_clear(struct combiner *combiner);

#endif
