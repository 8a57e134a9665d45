/* apps/python/native/batches.c - the Batches type: a query's rows as Arrow's buffers. */
#include "apps/python/native/queries.h"

struct batches {
	PyObject ob_base;
	struct job *job;
	spw_batches *handle;
};

PyObject *dataset_batches(PyObject *self, PyObject *arguments)
{
	struct job *job = dataset_job(self);
	struct batches *batches;
	PyThreadState *thread;
	const char *columns;
	int rc;

	if (job == NULL || !PyArg_ParseTuple(arguments, "s", &columns) ||
	    bytes_room(&job->readers, sizeof(void *)) == NULL)
		return NULL;
	batches = (struct batches *)PyType_GenericAlloc(&batches_type, 0);
	if (batches == NULL)
		return NULL;
	batches->job = (struct job *)Py_NewRef(job);
	thread = job_begin_action(job);
	rc = spw_collect_batches(spw_retain(dataset_handle(self)), columns, &batches->handle);
	PyEval_RestoreThread(thread);
	if (rc == SPW_OK)
		(void)bytes_add(&job->readers, (const void *)&batches->handle, sizeof(void *));
	if (job_settle(job, rc) < 0)
		Py_CLEAR(batches);
	return (PyObject *)batches;
}

static void batches_dealloc(struct batches *batches)
{
	job_drop(batches->job, (struct dropped){ .batches = batches->handle });
	Py_DECREF(batches->job);
	Py_TYPE(batches)->tp_free(batches);
}

static size_t size_of_values(const struct spw_vector *vector)
{
	if (vector->type->kind == SPW_KIND_BOOLEAN)
		return (vector->length + 7) / 8;
	if (vector->type->kind >= SPW_KIND_BINARY && vector->type->kind <= SPW_KIND_JSON)
		return (size_t)vector->offsets[vector->length];
	return vector->length * vector->type->width;
}

/* A tuple of the length, the validity, the offsets, the values and the children. */
static PyObject *vector_copied(const struct spw_vector *vector)
{
	PyObject *children = PyList_New(0);
	size_t size = size_of_values(vector);

	for (size_t i = 0; i < vector->type->child_count && children != NULL; i++) {
		if (list_add(children, vector_copied(&vector->children[i])) < 0)
			Py_CLEAR(children);
	}
	if (children == NULL)
		return NULL;
	return Py_BuildValue("ny#y#y#N", (Py_ssize_t)vector->length, vector->validity,
			     (Py_ssize_t)(vector->length + 7) / 8, vector->offsets,
			     (Py_ssize_t)((vector->length + 1) * sizeof(int32_t)),
			     size > 0 ? vector->values : "", (Py_ssize_t)size, children);
}

static PyObject *batches_read(PyObject *self, PyObject *unused)
{
	struct batches *batches = (struct batches *)self;
	struct spw_vector rows;
	int rc;

	if (job_check_open(batches->job) < 0)
		return NULL;
	rc = spw_batches_next(batches->handle, &rows);
	if (job_settle(batches->job, rc) < 0)
		return NULL;
	return rc == SPW_OK ? vector_copied(&rows) : Py_NewRef(Py_None);
}

static PyMethodDef batches_methods[] = {
	{ "read", batches_read, METH_NOARGS },
	{ NULL },
};

PyTypeObject batches_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Batches",
	.tp_basicsize = sizeof(struct batches),
	.tp_dealloc = (destructor)batches_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = batches_methods,
};
