/*
 * apps/python/native/task.c - a task's life, and the readings that take plain records.
 *
 * The engine may stop a task after any call, and then commits what the task has written. So a
 * call for records leaves none of them waiting in the batch.
 */
#include "apps/python/native/task.h"

#include "apps/python/native/keys.h"
#include "apps/python/native/values.h"

#include <time.h>

/* A task can stop only between batches, so they shrink when one takes longer than this. */
#define SECONDS_PER_BATCH 0.1

static double now(void)
{
	struct timespec time;

	(void)clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int report_failure(struct task *task, const char *text)
{
	int rc = task->culprit != NULL ? spw_reject(task->call, task->culprit, "%s", text) : SPW_OK;

	/* The skip-bad setting cannot excuse an exception, which has lost the rest of its batch. */
	return rc < 0 ? rc : spw_fail(task->call, "%s", text);
}

/* Turns the exception in flight into the task's failure. */
static int fail(struct task *task)
{
	PyObject *type;
	PyObject *exception;
	PyObject *traceback;
	PyObject *summary = NULL;
	const char *text;
	int rc;

	if (task->output != NULL && task->output->failure < 0) {
		PyErr_Clear();
		return task->output->failure;
	}
	PyErr_Fetch(&type, &exception, &traceback);
	PyErr_NormalizeException(&type, &exception, &traceback);
	if (traceback != NULL)
		PyException_SetTraceback(exception, traceback);
	if (task->runner != NULL)
		summary = PyObject_CallMethod(task->runner, "record_failure", "(O)", exception);
	text = summary != NULL ? PyUnicode_AsUTF8(summary) : NULL;
	rc = report_failure(task, text != NULL ? text : Py_TYPE(exception)->tp_name);
	PyErr_Clear();
	Py_XDECREF(summary);
	Py_XDECREF(type);
	Py_XDECREF(exception);
	Py_XDECREF(traceback);
	return rc;
}

int task_leave(struct task *task, int rc, PyGILState_STATE lock)
{
	if (rc < 0)
		rc = fail(task);
	else if (task->done && (task->config->whole_partitions || task->output->satisfied))
		rc = SPW_DONE;
	PyGILState_Release(lock);
	return rc;
}

/* Steps take one element at a time, so the last that left the batch is the one that failed. */
static void find_culprit(struct task *task, PyObject *elements)
{
	PyObject *type;
	PyObject *exception;
	PyObject *traceback;
	Py_ssize_t left;

	PyErr_Fetch(&type, &exception, &traceback);
	left = PyObject_LengthHint(elements, 0);
	if (left >= 0 && left < PyList_GET_SIZE(task->batch))
		task->culprit = task->line_starts[PyList_GET_SIZE(task->batch) - left - 1];
	PyErr_Restore(type, exception, traceback);
}

static void adjust_batch_limit(struct task *task, double seconds)
{
	double fitting = (double)PyList_GET_SIZE(task->batch) * SECONDS_PER_BATCH;

	if (seconds > SECONDS_PER_BATCH)
		task->batch_limit = (size_t)(fitting / seconds) + 1;
	else if (seconds < SECONDS_PER_BATCH / 2)
		task->batch_limit *= 2;
	if (task->batch_limit > BATCH_OBJECTS)
		task->batch_limit = BATCH_OBJECTS;
}

static int feed(struct task *task)
{
	PyObject *elements;
	PyObject *wants_more;
	double started;

	if (PyList_GET_SIZE(task->batch) == 0 || task->done)
		return 0;
	elements = PyObject_GetIter(task->batch);
	if (elements == NULL)
		return -1;
	started = now();
	wants_more = PyObject_CallMethod(task->runner, "feed", "(O)", elements);
	if (wants_more == NULL && task->config->reading == READ_LINES)
		find_culprit(task, elements);
	Py_DECREF(elements);
	if (wants_more == NULL)
		return -1;
	task->done = wants_more == Py_False;
	Py_DECREF(wants_more);
	adjust_batch_limit(task, now() - started);
	task->batch_bytes = 0;
	Py_SETREF(task->batch, PyList_New(0));
	return task->batch != NULL ? 0 : -1;
}

int task_add(struct task *task, PyObject *object, size_t size)
{
	if (task->done)
		return discard(object);
	if (list_add(task->batch, object) < 0)
		return -1;
	task->batch_bytes += size;
	if ((size_t)PyList_GET_SIZE(task->batch) < task->batch_limit &&
	    task->batch_bytes < BATCH_BYTES)
		return 0;
	return feed(task);
}

static int start(struct task *task)
{
	const struct task_config *config = task->config;
	PyObject *merger;
	PyObject *function;
	int adds;

	assert(helpers.task_type != NULL);
	task->batch_limit = 1;
	task->batch = PyList_New(0);
	task->output = task->batch != NULL ? output_new(task->call) : NULL;
	if (task->output == NULL)
		return -1;
	task->runner = PyObject_CallFunction(helpers.task_type, "y#O", config->program,
					     (Py_ssize_t)config->size, task->output);
	if (task->runner == NULL)
		return -1;
	if (config->whole_partitions)
		merger = PyObject_CallMethod(task->runner, "start", "I", spw_partition(task->call));
	else
		merger = PyObject_CallMethod(task->runner, "start", "(O)", Py_None);
	if (merger != NULL && PyArg_ParseTuple(merger, "Op", &function, &adds))
		task->merger = (struct merger){ Py_NewRef(function), adds };
	Py_XDECREF(merger);
	return task->merger.function != NULL ? 0 : -1;
}

static int begin(spw_call *call)
{
	struct task *task = spw_state(call);
	PyGILState_STATE lock = PyGILState_Ensure();

	task->call = call;
	task->config = spw_config(call);
	return task_leave(task, start(task), lock);
}

static int end(spw_call *call)
{
	struct task *task = spw_state(call);
	PyGILState_STATE lock = PyGILState_Ensure();
	int rc = feed(task);

	if (rc == 0)
		rc = discard(PyObject_CallMethod(task->runner, "finish", NULL));
	task->done = false;
	return task_leave(task, rc, lock);
}

static void release(spw_call *call)
{
	struct task *task = spw_state(call);
	PyGILState_STATE lock = PyGILState_Ensure();

	if (task->output != NULL)
		task->output->call = NULL;
	if (task->runner != NULL && discard(PyObject_CallMethod(task->runner, "close", NULL)) < 0)
		PyErr_WriteUnraisable(task->runner);
	Py_CLEAR(task->runner);
	Py_CLEAR(task->merger.function);
	Py_CLEAR(task->output);
	Py_CLEAR(task->batch);
	PyGILState_Release(lock);
}

const struct spw_closure task_closure = {
	.state_size = sizeof(struct task),
	.begin = begin,
	.end = end,
	.release = release,
};

/* As in Hadoop, a lone CR ends a line too, and invalid UTF-8 is replaced. */
static int add_lines(struct task *task, struct spw_slice block)
{
	const char *at = block.data;
	const char *end = at + block.size;
	bool has_returns = memchr(at, '\r', block.size) != NULL;
	int rc = 0;

	while (at < end && rc == 0 && !task->done && !task->paused) {
		const char *stop = has_returns ? at : memchr(at, '\n', (size_t)(end - at));

		if (stop == NULL)
			stop = end;
		while (stop < end && *stop != '\r' && *stop != '\n')
			stop++;
		assert(PyList_GET_SIZE(task->batch) < BATCH_OBJECTS);
		task->line_starts[PyList_GET_SIZE(task->batch)] = at;
		rc = task_add(task, PyUnicode_DecodeUTF8(at, stop - at, "replace"),
			      (size_t)(stop - at));
		if (end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n')
			stop++;
		at = stop < end ? stop + 1 : end;
		/* Only when no line is waiting in a batch, and only where the engine sees a line
		 * end. */
		if (rc == 0 && at < end && PyList_GET_SIZE(task->batch) == 0 && at[-1] == '\n')
			task->paused = spw_pause(task->call, at);
	}
	return rc;
}

static PyObject *decode_pair(const struct spw_record *record)
{
	struct stored_value stored = pair_split(record->value);
	PyObject *key = pair_key(record->key, &stored);

	return pair_of(key, key != NULL ? value_of(stored.value) : NULL);
}

static PyObject *decode(enum reading reading, const struct spw_record *record)
{
	switch (reading) {
	case READ_PAIRS:
		return decode_pair(record);
	case READ_NUMBERS:
		return PyLong_FromLongLong(spw_value_int(record->value));
	case READ_KEYS:
		return PyBytes_FromStringAndSize(record->key.data, (Py_ssize_t)record->key.size);
	case READ_FILES:
		return Py_BuildValue("y#y#", record->key.data, (Py_ssize_t)record->key.size,
				     record->value.size > 0 ? record->value.data : "",
				     (Py_ssize_t)record->value.size);
	default:
		return value_of(record->value);
	}
}

int read_records(spw_call *call, const struct spw_record *records, size_t count)
{
	struct task *task = spw_state(call);
	enum reading reading = task->config->reading;
	PyGILState_STATE lock = PyGILState_Ensure();
	int rc = 0;

	for (size_t i = 0; i < count && rc == 0 && !task->done && !task->paused; i++) {
		if (reading == READ_LINES)
			rc = add_lines(task, records[i].key);
		else
			rc = task_add(task, decode(reading, &records[i]),
				      records[i].key.size + records[i].value.size);
	}
	/* The engine times this call to decide when the task ends, so no work may be put off. */
	return task_leave(task, rc == 0 ? feed(task) : rc, lock);
}

int read_paired(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	struct task *task = spw_state(call);
	PyGILState_STATE lock = PyGILState_Ensure();
	PyObject *first = value_of(left->value);
	PyObject *pair = pair_of(first, first != NULL ? value_of(right->value) : NULL);

	return task_leave(task, task_add(task, pair, left->value.size + right->value.size), lock);
}
