#include "apps/python/native/task.h"

#include "apps/python/native/keys.h"
#include "apps/python/native/values.h"

/* Small enough that a batch stays in the processor's cache. */
#define BATCH_OBJECTS 512
#define BATCH_BYTES ((size_t)64 << 10)

static PyObject *call_package(const char *function, PyObject *arguments)
{
	PyObject *module = arguments != NULL ? PyImport_ImportModule("spillway._task") : NULL;
	PyObject *callable = module != NULL ? PyObject_GetAttrString(module, function) : NULL;
	PyObject *result = callable != NULL ? PyObject_CallObject(callable, arguments) : NULL;

	Py_XDECREF(callable);
	Py_XDECREF(module);
	Py_XDECREF(arguments);
	return result;
}

/* Turns the exception in flight into the task's failure. */
static int fail(struct task *task)
{
	const struct task_config *config = task->config;
	PyObject *type;
	PyObject *exception;
	PyObject *traceback;
	PyObject *summary;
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
	summary =
		call_package("record_failure", Py_BuildValue("y#O", config->program,
							     (Py_ssize_t)config->size, exception));
	text = summary != NULL ? PyUnicode_AsUTF8(summary) : NULL;
	rc = spw_fail(task->call, "%s", text != NULL ? text : Py_TYPE(exception)->tp_name);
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

static int feed(struct task *task)
{
	PyObject *wants_more;

	if (PyList_GET_SIZE(task->batch) == 0 || task->done)
		return 0;
	wants_more = PyObject_CallMethod(task->runner, "feed", "(O)", task->batch);
	if (wants_more == NULL)
		return -1;
	task->done = wants_more == Py_False;
	Py_DECREF(wants_more);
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
	if (PyList_GET_SIZE(task->batch) < BATCH_OBJECTS && task->batch_bytes < BATCH_BYTES)
		return 0;
	return feed(task);
}

static int start(struct task *task)
{
	const struct task_config *config = task->config;
	unsigned partition = config->whole_partitions ? spw_partition(task->call) : 0;

	task->batch = PyList_New(0);
	task->output = task->batch != NULL ? output_new(task->call) : NULL;
	if (task->output == NULL)
		return -1;
	task->runner = call_package("Task",
				    Py_BuildValue("y#OI", config->program, (Py_ssize_t)config->size,
						  task->output, partition));
	task->merge = task->runner != NULL ? PyObject_GetAttrString(task->runner, "merge") : NULL;
	return task->merge != NULL ? 0 : -1;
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
	Py_CLEAR(task->merge);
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

	while (at < end && rc == 0 && !task->done) {
		const char *stop = has_returns ? at : memchr(at, '\n', (size_t)(end - at));

		if (stop == NULL)
			stop = end;
		while (stop < end && *stop != '\r' && *stop != '\n')
			stop++;
		rc = task_add(task, PyUnicode_DecodeUTF8(at, stop - at, "replace"),
			      (size_t)(stop - at));
		if (end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n')
			stop++;
		at = stop < end ? stop + 1 : end;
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

	for (size_t i = 0; i < count && rc == 0 && !task->done; i++) {
		if (reading == READ_LINES)
			rc = add_lines(task, records[i].key);
		else
			rc = task_add(task, decode(reading, &records[i]),
				      records[i].key.size + records[i].value.size);
	}
	/* The engine ends a task by the time that its batches take, so none may be put off. */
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
