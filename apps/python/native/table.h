/* apps/python/native/table.h - combining live objects by key, within a bound on their size. */
#ifndef SPILLWAY_PYTHON_TABLE_H
#define SPILLWAY_PYTHON_TABLE_H

#include "apps/python/native/native.h"

/* All zero but the limit is empty. */
struct table {
	struct entry *entries;
	size_t capacity; /* a power of two */
	size_t count;
	size_t weight; /* an estimate of the bytes that the keys and totals take */
	size_t limit;
};

enum { TABLE_FULL = 1 };

/* Each starts to fetch what a later table_add() will look at: the entry, and then its objects. */
void table_prefetch_entry(const struct table *table, Py_hash_t hash);
void table_prefetch_objects(const struct table *table, Py_hash_t hash);

/* Folds `value` into the key's total. Returns TABLE_FULL if the table must now be drained. */
int table_add(struct table *table, Py_hash_t hash, PyObject *key, PyObject *value, PyObject *create,
	      PyObject *merge);

typedef int table_visitor(void *argument, PyObject *key, PyObject *total);

/* Passes on and removes every entry. */
int table_drain(struct table *table, table_visitor *visit, void *argument);

void table_clear(struct table *table);

#endif
