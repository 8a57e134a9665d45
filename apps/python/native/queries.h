/* apps/python/native/queries.h - the types and functions that only DataFrames use. */
#ifndef SPILLWAY_PYTHON_QUERIES_H
#define SPILLWAY_PYTHON_QUERIES_H

#include "apps/python/native/job.h"

/* queries.c */

PyObject *sql_functions(PyObject *module, PyObject *unused);

/* tables.c */

struct table {
	PyObject ob_base;
	struct job *job;
	spw_table *handle;
};

extern PyTypeObject table_type;

/* A tuple of the name, the kind, the precision, the scale, `zoned`, `required` and the children. */
PyObject *type_described(const struct spw_type *type);

/* batches.c */

extern PyTypeObject batches_type;

PyObject *dataset_batches(PyObject *self, PyObject *arguments);

#endif
