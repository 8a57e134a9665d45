/*
 * apps/python/native/job.c - the Job type, and the callbacks through which the engine reaches
 * its listener.
 *
 * Actions run without the interpreter's lock, so that a notebook's threads go on. The
 * package sees to it that only one thread at a time uses a job.
 */
#include "apps/python/native/job.h"

int job_check_open(const struct job *job)
{
	if (job->handle != NULL)
		return 0;
	PyErr_SetString(PyExc_RuntimeError, "the SparkContext has been stopped");
	return -1;
}

static void raise_instance(PyObject *exception)
{
	if (exception != NULL)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	Py_XDECREF(exception);
}

int job_settle(struct job *job, int rc)
{
	PyObject *interruption = job->interruption;
	uint64_t nothing;

	if (interruption != NULL) {
		job->interruption = NULL;
		/* A cancellation that came too late would stop the next action, so run an empty
		 * one. */
		if (rc != SPW_ECANCELLED)
			(void)spw_count(spw_range(job->handle, 0, 0), &nothing);
		raise_instance(interruption);
		return -1;
	}
	if (rc >= 0)
		return 0;
	raise_instance(
		PyObject_CallMethod(job->listener, "failure", "y", spw_job_error(job->handle)));
	return -1;
}

void job_drop(struct job *job, struct dropped dropped)
{
	PyObject *type;
	PyObject *exception;
	PyObject *traceback;

	if (job->handle == NULL)
		return;
	PyErr_Fetch(&type, &exception, &traceback);
	/* If there is no memory to list them, the handles are freed with the job. */
	(void)bytes_add(&job->dropped, &dropped, sizeof(dropped));
	PyErr_Restore(type, exception, traceback);
}

static void free_reader(struct job *job, spw_batches *reader)
{
	spw_batches **readers = (spw_batches **)(void *)job->readers.data;
	size_t count = job->readers.size / sizeof(void *);

	for (size_t i = 0; i < count; i++) {
		if (readers[i] != reader)
			continue;
		spw_batches_free(reader);
		readers[i] = readers[count - 1];
		job->readers.size -= sizeof(void *);
		return;
	}
}

/* These must go before the job is finished. */
static void free_queries(struct job *job)
{
	while (job->readers.size > 0)
		free_reader(job, *(spw_batches **)(void *)job->readers.data);
	spw_sql_free(job->sql);
	job->sql = NULL;
}

PyThreadState *job_begin_action(struct job *job)
{
	for (size_t at = 0; at < job->dropped.size; at += sizeof(struct dropped)) {
		struct dropped dropped;

		memcpy(&dropped, job->dropped.data + at, sizeof(dropped));
		spw_iterator_free(dropped.iterator);
		free_reader(job, dropped.batches);
		spw_release(dropped.dataset);
	}
	job->dropped.size = 0;
	return PyEval_SaveThread();
}

/* Keeps the exception in flight, if there is one, for the end of the action. */
static void interrupt_if_raised(struct job *job)
{
	PyObject *type;
	PyObject *exception;
	PyObject *traceback;

	if (!PyErr_Occurred())
		return;
	PyErr_Fetch(&type, &exception, &traceback);
	PyErr_NormalizeException(&type, &exception, &traceback);
	Py_XSETREF(job->interruption, exception);
	Py_XDECREF(type);
	Py_XDECREF(traceback);
	spw_job_cancel(job->handle);
}

/* This is also when Ctrl-C is noticed. */
static void on_progress(void *argument, const struct spw_progress *progress)
{
	struct job *job = argument;
	PyGILState_STATE lock = PyGILState_Ensure();

	if (PyErr_CheckSignals() == 0)
		discard(PyObject_CallMethod(job->listener, "progress", "sIIdd", progress->activity,
					    progress->stage, progress->stages, progress->fraction,
					    progress->seconds_left));
	interrupt_if_raised(job);
	PyGILState_Release(lock);
}

static void tell(struct job *job, const char *method, const char *text)
{
	PyGILState_STATE lock = PyGILState_Ensure();

	discard(PyObject_CallMethod(job->listener, method, "y", text));
	interrupt_if_raised(job);
	PyGILState_Release(lock);
}

static void on_notice(void *job, const char *text)
{
	tell(job, "notice", text);
}

static void on_message(void *job, const char *text)
{
	tell(job, "message", text);
}

/* A worker never releases the interpreter's lock here, so its functions take it at no cost. */
static void on_fork(void *argument, enum spw_fork_moment moment)
{
	struct job *job = argument;

	if (moment == SPW_BEFORE_FORK) {
		job->fork_lock = PyGILState_Ensure();
		discard(PyObject_CallMethod(job->listener, "before_fork", NULL));
		interrupt_if_raised(job);
		PyOS_BeforeFork();
	} else if (moment == SPW_AFTER_FORK) {
		PyOS_AfterFork_Parent();
		PyGILState_Release(job->fork_lock);
	} else {
		PyOS_AfterFork_Child();
		if (discard(PyObject_CallMethod(job->listener, "in_worker", NULL)) < 0)
			PyErr_WriteUnraisable(job->listener);
	}
}

static PyObject *job_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	PyObject *listener;
	struct job *job;

	if (!PyArg_ParseTuple(arguments, "O", &listener))
		return NULL;
	job = (struct job *)PyType_GenericAlloc(type, 0);
	if (job == NULL)
		return NULL;
	job->listener = Py_NewRef(listener);
	job->handle = spw_job_new();
	if (job->handle == NULL) {
		Py_DECREF(job);
		return PyErr_NoMemory();
	}
	spw_job_on_progress(job->handle, on_progress, job);
	spw_job_on_notice(job->handle, on_notice, job);
	spw_job_on_message(job->handle, on_message, job);
	return (PyObject *)job;
}

static void job_dealloc(struct job *job)
{
	free_queries(job);
	spw_job_free(job->handle);
	PyMem_Free(job->readers.data);
	PyMem_Free(job->dropped.data);
	Py_XDECREF(job->listener);
	Py_XDECREF(job->interruption);
	Py_TYPE(job)->tp_free(job);
}

static PyObject *job_report_to(PyObject *self, PyObject *listener)
{
	Py_SETREF(((struct job *)self)->listener, Py_NewRef(listener));
	Py_RETURN_NONE;
}

static PyObject *job_set(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	const char *name;
	const char *value;

	if (job_check_open(job) < 0 || !PyArg_ParseTuple(arguments, "yy", &name, &value) ||
	    job_settle(job, spw_job_set(job->handle, name, value)) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *job_open(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	const char *name;
	const char *movable_name;
	const char *folder;
	const char *directory;

	if (job_check_open(job) < 0 ||
	    !PyArg_ParseTuple(arguments, "yyy", &name, &movable_name, &folder) ||
	    job_settle(job, spw_job_open_movable(job->handle, name, movable_name, folder,
						 &directory)) < 0)
		return NULL;
	return PyUnicode_DecodeFSDefault(directory);
}

static PyObject *job_use_fork_server(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	const char *command;

	if (job_check_open(job) < 0 || !PyArg_ParseTuple(arguments, "y", &command) ||
	    job_settle(job, spw_job_use_fork_server(job->handle, command)) < 0)
		return NULL;
	Py_RETURN_NONE;
}

/* In a process that the engine started to fork workers, this does not return. */
static PyObject *job_serve(PyObject *self, PyObject *unused)
{
	struct job *job = (struct job *)self;

	if (job_check_open(job) < 0)
		return NULL;
	spw_job_on_fork(job->handle, on_fork, job);
	spw_job_serve(job->handle);
	Py_RETURN_NONE;
}

int names_of(PyObject *list, struct spw_names *names)
{
	size_t count = (size_t)PyList_GET_SIZE(list);
	const char **items = PyMem_Calloc(count + 1, sizeof(*items));

	if (items == NULL) {
		PyErr_NoMemory();
		return -1;
	}
	for (size_t i = 0; i < count; i++) {
		if (!PyArg_Parse(PyList_GET_ITEM(list, i), "y", &items[i])) {
			PyMem_Free((void *)items);
			return -1;
		}
	}
	*names = (struct spw_names){ items, count };
	return 0;
}

/* Takes a list of bytes, and a unit of text or -1 for what Dataset.save() wrote. */
static PyObject *job_read(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	spw_dataset *dataset;
	struct spw_names paths;
	PyObject *list;
	int unit;

	if (job_check_open(job) < 0 ||
	    !PyArg_ParseTuple(arguments, "O!i", &PyList_Type, &list, &unit) ||
	    names_of(list, &paths) < 0)
		return NULL;
	dataset = unit < 0 ? spw_load(job->handle, paths.items, paths.count)
			   : spw_read_text(job->handle, paths.items, paths.count,
					   &(struct spw_text_options){ .unit = unit });
	PyMem_Free((void *)paths.items);
	return dataset_new(job, dataset);
}

/* Takes a list of bytes, which become the keys of a dataset. */
static PyObject *job_keys(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	struct spw_record *records;
	spw_dataset *dataset = NULL;
	PyObject *list;
	size_t count;

	if (job_check_open(job) < 0 || !PyArg_ParseTuple(arguments, "O!", &PyList_Type, &list))
		return NULL;
	count = (size_t)PyList_GET_SIZE(list);
	records = PyMem_Calloc(count + 1, sizeof(*records));
	if (records == NULL)
		return PyErr_NoMemory();
	for (size_t i = 0; i < count && !PyErr_Occurred(); i++) {
		const char *key;
		Py_ssize_t size;

		if (PyArg_Parse(PyList_GET_ITEM(list, i), "y#", &key, &size))
			records[i] =
				(struct spw_record){ spw_bytes(key, (size_t)size), spw_string("") };
	}
	if (!PyErr_Occurred())
		dataset = spw_from_records(job->handle, records, count);
	PyMem_Free(records);
	return PyErr_Occurred() ? NULL : dataset_new(job, dataset);
}

static PyObject *job_range(PyObject *self, PyObject *arguments)
{
	struct job *job = (struct job *)self;
	long long start;
	long long end;

	if (job_check_open(job) < 0 || !PyArg_ParseTuple(arguments, "LL", &start, &end))
		return NULL;
	return dataset_new(job, spw_range(job->handle, start, end));
}

typedef int figure_source(const spw_job *job, size_t index, struct spw_figure *figure);

static PyObject *list_figures(const struct job *job, figure_source *figure_at)
{
	PyObject *figures = job_check_open(job) == 0 ? PyList_New(0) : NULL;
	struct spw_figure figure;

	for (size_t i = 0; figures != NULL && figure_at(job->handle, i, &figure) == SPW_OK; i++) {
		if (list_add(figures, Py_BuildValue("sL", figure.name, (long long)figure.value)) <
		    0)
			Py_CLEAR(figures);
	}
	return figures;
}

static PyObject *job_stats(PyObject *self, PyObject *unused)
{
	return list_figures((struct job *)self, spw_job_stat_at);
}

static PyObject *job_counters(PyObject *self, PyObject *unused)
{
	return list_figures((struct job *)self, spw_job_counter_at);
}

static PyObject *job_checkpoint(PyObject *self, PyObject *unused)
{
	struct job *job = (struct job *)self;
	const char *path = job->handle != NULL ? spw_job_checkpoint(job->handle) : NULL;

	return path != NULL ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

static PyObject *job_close(PyObject *self, PyObject *succeeded)
{
	struct job *job = (struct job *)self;
	int rc = 0;

	free_queries(job);
	if (job->handle != NULL && succeeded == Py_True)
		rc = job_settle(job, spw_job_finish(job->handle));
	spw_job_free(job->handle);
	job->handle = NULL;
	return rc < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef job_methods[] = {
	{ "report_to", job_report_to, METH_O },
	{ "set", job_set, METH_VARARGS },
	{ "open", job_open, METH_VARARGS },
	{ "use_fork_server", job_use_fork_server, METH_VARARGS },
	{ "serve", job_serve, METH_NOARGS },
	{ "read", job_read, METH_VARARGS },
	{ "range", job_range, METH_VARARGS },
	{ "keys", job_keys, METH_VARARGS },
	{ "table", (PyCFunction)(void (*)(void))job_table, METH_VARARGS | METH_KEYWORDS },
	{ "columns", job_columns, METH_VARARGS },
	{ "plan", job_plan, METH_VARARGS },
	{ "rows", job_rows, METH_VARARGS },
	{ "write", job_write, METH_VARARGS },
	{ "stats", job_stats, METH_NOARGS },
	{ "counters", job_counters, METH_NOARGS },
	{ "checkpoint", job_checkpoint, METH_NOARGS },
	{ "close", job_close, METH_O },
	{ NULL },
};

PyTypeObject job_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Job",
	.tp_basicsize = sizeof(struct job),
	.tp_new = job_new,
	.tp_dealloc = (destructor)job_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = job_methods,
};
