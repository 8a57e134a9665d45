/* apps/python/native/job.h - the Job and Dataset types: the engine's handles as objects. */
#ifndef SPILLWAY_PYTHON_JOB_H
#define SPILLWAY_PYTHON_JOB_H

#include "apps/python/native/native.h"

struct job {
	PyObject ob_base;
	spw_job *handle; /* NULL once closed, and then so are its datasets and iterators */
	PyObject *listener;
	PyObject *interruption; /* what a listener or a signal handler raised in an action */
	PyGILState_STATE fork_lock;
	spw_sql *sql;         /* made by the first query */
	struct bytes readers; /* an array of the spw_batches that are still to be freed */
	struct bytes dropped; /* an array of struct dropped */
};

/* What an object held until Python deleted it. Any may be NULL. */
struct dropped {
	spw_dataset *dataset;
	spw_iterator *iterator;
	spw_batches *batches;
};

extern PyTypeObject job_type;
extern PyTypeObject dataset_type;
extern PyTypeObject results_type;

int job_check_open(const struct job *job);

/* Takes a result of the engine, and raises the interruption or the failure, if any. */
int job_settle(struct job *job, int rc);

/*
 * Any thread may delete an object, even while another is inside the engine. So its
 * handles wait for the next action. This does not fail, and keeps an exception in flight.
 */
void job_drop(struct job *job, struct dropped dropped);

/* Releases what was dropped, and then the interpreter's lock. */
PyThreadState *job_begin_action(struct job *job);

/* Takes over the caller's hold on `handle`, which may be NULL after the job's failure. */
PyObject *dataset_new(struct job *job, spw_dataset *handle);

/* Both fail if the job has been closed, and the second also for an object of another type. */
struct job *dataset_job(PyObject *dataset);
spw_dataset *dataset_handle(PyObject *object);

/* The strings of a list of bytes, which must outlive them. PyMem_Free() frees the items. */
int names_of(PyObject *list, struct spw_names *names);

/* Methods of a Job, in queries.c and tables.c. */
PyObject *job_columns(PyObject *self, PyObject *arguments);
PyObject *job_plan(PyObject *self, PyObject *arguments);
PyObject *job_rows(PyObject *self, PyObject *arguments);
PyObject *job_write(PyObject *self, PyObject *arguments);
PyObject *job_table(PyObject *self, PyObject *arguments, PyObject *keywords);

#endif
