/*
 * apps/python/native/output.c - each way of writing encodes an element as the next stage
 * will read it: as a value, a piece of a result, a line, a key, a pair, or a value under a sort
 * key.
 */
#include "apps/python/native/output.h"

#include "apps/python/native/keys.h"
#include "apps/python/native/values.h"

/* A result may be of any size, so it goes in pieces. All but the last have this key. */
#define RESULT_PIECE ((size_t)64 << 10)
#define CONTINUED "+"

struct output *output_new(spw_call *call)
{
	struct output *output = (struct output *)PyType_GenericAlloc(&output_type, 0);

	if (output != NULL) {
		output->call = call;
		output->place = Py_NewRef(Py_None);
	}
	return output;
}

static void output_dealloc(struct output *output)
{
	while (output->waiting_count > 0)
		Py_DECREF(output->waiting[--output->waiting_count].pair);
	combiner_clear(&output->combiner);
	Py_XDECREF(output->place);
	Py_XDECREF(output->create);
	Py_XDECREF(output->merger.function);
	PyMem_Free(output->record.data);
	Py_TYPE(output)->tp_free(output);
}

static int check_open(const struct output *output)
{
	if (output->call != NULL)
		return 0;
	PyErr_SetString(PyExc_RuntimeError, "the task has ended");
	return -1;
}

/* Turns a result of the engine into Python's: 0, or -1 with an exception. */
static inline int settle(struct output *output, int rc)
{
	output->satisfied |= rc == SPW_DONE;
	if (rc >= 0)
		return 0;
	output->failure = rc;
	PyErr_SetString(PyExc_RuntimeError, "the task has failed");
	return -1;
}

static inline int emit_record(struct output *output, size_t key_size)
{
	const struct bytes *record = &output->record;

	return settle(output,
		      spw_emit(output->call, spw_bytes(record->data, key_size),
			       spw_bytes(record->data + key_size, record->size - key_size)));
}

static int write_value(struct output *output, PyObject *item)
{
	output->record.size = 0;
	return value_put(&output->record, item) < 0 ? -1 : emit_record(output, 0);
}

static int write_result(struct output *output, PyObject *item)
{
	struct bytes *record = &output->record;
	int rc;

	record->size = 0;
	rc = value_put(record, item);
	for (size_t at = 0; at < record->size && rc == 0; at += RESULT_PIECE) {
		size_t left = record->size - at;
		bool last = left <= RESULT_PIECE;

		rc = settle(output,
			    spw_emit(output->call, spw_string(last ? "" : CONTINUED),
				     spw_bytes(record->data + at, last ? left : RESULT_PIECE)));
	}
	return rc;
}

static int write_line(struct output *output, PyObject *item)
{
	PyObject *line = PyBytes_Check(item) ? PyUnicode_FromEncodedObject(item, "utf-8", "replace")
					     : PyObject_Str(item);
	Py_ssize_t size;
	const char *text = line != NULL ? PyUnicode_AsUTF8AndSize(line, &size) : NULL;
	int rc = -1;

	if (text != NULL)
		rc = settle(output,
			    spw_emit(output->call, spw_bytes(text, (size_t)size), spw_string("")));
	Py_XDECREF(line);
	return rc;
}

static int write_key(struct output *output, PyObject *item)
{
	Py_ssize_t size;
	char *key;

	if (PyBytes_AsStringAndSize(item, &key, &size) < 0)
		return -1;
	return settle(output, spw_emit(output->call, spw_bytes(key, (size_t)size), spw_string("")));
}

/* Starts a record with the partition that the user's function chooses, if there is one. */
static int start_record(struct output *output, PyObject *key)
{
	PyObject *chosen;
	long partition;

	output->record.size = 0;
	if (output->place == Py_None)
		return 0;
	chosen = PyObject_CallOneArg(output->place, key);
	if (chosen == NULL)
		return -1;
	partition = PyLong_AsLong(chosen);
	Py_DECREF(chosen);
	return partition < 0 ? -1 : key_put_place(&output->record, (uint32_t)partition);
}

static int emit_pair(void *argument, PyObject *key, PyObject *value)
{
	struct output *output = argument;
	struct bytes *record = &output->record;
	int fidelity = start_record(output, key) < 0 ? -1 : key_put(record, key, false);
	size_t key_size = record->size;

	if (fidelity == KEY_UNSTABLE && !output->unstable) {
		output->unstable = true;
		if (settle(output, spw_forbid_reuse(output->call)) < 0)
			return -1;
	}
	if (fidelity < 0 || pair_put_original(record, key, fidelity) < 0 ||
	    value_put(record, value) < 0)
		return -1;
	return emit_record(output, key_size);
}

/* Any two items serve as a pair. Returns them as a tuple. */
static inline PyObject *as_pair(PyObject *item)
{
	PyObject *pair = PyTuple_Check(item) ? Py_NewRef(item) : PySequence_Tuple(item);

	if (pair != NULL && PyTuple_GET_SIZE(pair) == 2)
		return pair;
	if (pair != NULL || PyErr_ExceptionMatches(PyExc_TypeError)) {
		PyErr_Clear();
		PyErr_Format(pair != NULL ? PyExc_ValueError : PyExc_TypeError,
			     "expected a (key, value) pair, but got %.100R", item);
	}
	Py_XDECREF(pair);
	return NULL;
}

static int write_pair(struct output *output, PyObject *item)
{
	PyObject *pair = as_pair(item);
	int rc = -1;

	if (pair != NULL)
		rc = emit_pair(output, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1));
	Py_XDECREF(pair);
	return rc;
}

static int combine_waiting(struct output *output)
{
	size_t count = output->waiting_count;
	int rc = 0;

	output->waiting_count = 0;
	for (size_t i = 0; i < count; i++)
		combiner_prefetch_objects(&output->combiner, output->waiting[i].hash);
	for (size_t i = 0; i < count; i++) {
		PyObject *pair = output->waiting[i].pair;

		if (rc == 0)
			rc = combiner_add(&output->combiner, output->waiting[i].hash,
					  PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1),
					  output->create, output->merger);
		if (rc == COMBINER_FULL)
			rc = combiner_make_room(&output->combiner, emit_pair, output);
		Py_DECREF(pair);
	}
	return rc;
}

/* Only numbers may wait. Another value could be large, or be changed before it is combined. */
static bool can_wait(PyObject *value)
{
	return PyLong_CheckExact(value) || PyFloat_CheckExact(value) || value == Py_None;
}

static int write_combined(struct output *output, PyObject *item)
{
	PyObject *pair = as_pair(item);
	Py_hash_t hash = pair != NULL ? PyObject_Hash(PyTuple_GET_ITEM(pair, 0)) : -1;

	if (hash == -1) {
		Py_XDECREF(pair);
		return -1;
	}
	combiner_prefetch_entry(&output->combiner, hash);
	assert(output->waiting_count < MOST_WAITING);
	output->waiting[output->waiting_count].pair = pair;
	output->waiting[output->waiting_count].hash = hash;
	if (++output->waiting_count < MOST_WAITING && can_wait(PyTuple_GET_ITEM(pair, 1)))
		return 0;
	return combine_waiting(output);
}

/* The item is a pair: the key to sort by, and the element. */
static int write_sorted(struct output *output, PyObject *item)
{
	struct bytes *record = &output->record;
	PyObject *pair = as_pair(item);
	int rc = pair != NULL ? start_record(output, PyTuple_GET_ITEM(pair, 1)) : -1;
	size_t start = record->size;
	size_t key_size;

	if (rc == 0)
		rc = key_put(record, PyTuple_GET_ITEM(pair, 0), true);
	key_size = record->size;
	for (size_t i = start; output->descending && i < key_size; i++)
		record->data[i] ^= 0xff;
	if (rc >= 0)
		rc = value_put(record, PyTuple_GET_ITEM(pair, 1));
	Py_XDECREF(pair);
	return rc < 0 ? -1 : emit_record(output, key_size);
}

/* The item is a pair: the number of a partition, and the element to go there. */
static int write_placed(struct output *output, PyObject *item)
{
	struct bytes *record = &output->record;
	unsigned partition;
	PyObject *element;
	size_t key_size;

	record->size = 0;
	if (!PyArg_ParseTuple(item, "IO", &partition, &element) ||
	    key_put_place(record, partition) < 0)
		return -1;
	key_size = record->size;
	return value_put(record, element) < 0 ? -1 : emit_record(output, key_size);
}

/* Returns whether more are wanted. */
static inline PyObject *write_each(struct output *output, PyObject *items,
				   int (*write)(struct output *output, PyObject *item))
{
	PyObject *iterator = check_open(output) == 0 ? PyObject_GetIter(items) : NULL;
	PyObject *item;
	int rc = 0;

	if (iterator == NULL)
		return NULL;
	while (rc == 0 && !output->satisfied && (item = PyIter_Next(iterator)) != NULL) {
		rc = write(output, item);
		Py_DECREF(item);
	}
	Py_DECREF(iterator);
	return PyErr_Occurred() ? NULL : PyBool_FromLong(!output->satisfied);
}

static PyObject *output_values(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_value);
}

static PyObject *output_results(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_result);
}

static PyObject *output_lines(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_line);
}

static PyObject *output_sorted(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_sorted);
}

static PyObject *output_placed(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_placed);
}

static PyObject *output_keys(PyObject *self, PyObject *items)
{
	return write_each((struct output *)self, items, write_key);
}

static PyObject *output_pairs(PyObject *self, PyObject *items)
{
	struct output *output = (struct output *)self;

	return output->merger.function != NULL ? write_each(output, items, write_combined)
					       : write_each(output, items, write_pair);
}

static PyObject *output_arrange(PyObject *self, PyObject *arguments)
{
	struct output *output = (struct output *)self;
	PyObject *place;
	int descending;

	if (!PyArg_ParseTuple(arguments, "Op", &place, &descending))
		return NULL;
	Py_SETREF(output->place, Py_NewRef(place));
	output->descending = descending;
	Py_RETURN_NONE;
}

static PyObject *output_combine(PyObject *self, PyObject *arguments)
{
	struct output *output = (struct output *)self;
	PyObject *create;
	PyObject *merge;
	int adds;

	if (check_open(output) < 0 || !PyArg_ParseTuple(arguments, "OOp", &create, &merge, &adds))
		return NULL;
	Py_XSETREF(output->create, Py_NewRef(create));
	Py_XSETREF(output->merger.function, Py_NewRef(merge));
	output->merger.adds = adds;
	/* The other half is for the batches and groups that this task reads. */
	output->combiner.limit = spw_allowance(output->call) / 2;
	if (settle(output, spw_reserve(output->call, output->combiner.limit)) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *output_flush(PyObject *self, PyObject *unused)
{
	struct output *output = (struct output *)self;

	if (check_open(output) < 0 || combine_waiting(output) < 0 ||
	    combiner_drain(&output->combiner, emit_pair, output) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *output_has_unstable_keys(PyObject *self, PyObject *unused)
{
	return PyBool_FromLong(((struct output *)self)->unstable);
}

static PyObject *output_count(PyObject *self, PyObject *arguments)
{
	struct output *output = (struct output *)self;
	const char *name;
	long long amount;

	if (check_open(output) < 0 || !PyArg_ParseTuple(arguments, "sL", &name, &amount) ||
	    settle(output, spw_counter_add(output->call, name, amount)) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *output_send(PyObject *self, PyObject *text)
{
	struct output *output = (struct output *)self;
	const char *message = check_open(output) == 0 ? PyUnicode_AsUTF8(text) : NULL;

	if (message == NULL || settle(output, spw_send(output->call, message)) < 0)
		return NULL;
	Py_RETURN_NONE;
}

static PyMethodDef output_methods[] = {
	{ "values", output_values, METH_O },
	{ "results", output_results, METH_O },
	{ "lines", output_lines, METH_O },
	{ "keys", output_keys, METH_O },
	{ "pairs", output_pairs, METH_O },
	{ "placed", output_placed, METH_O },
	{ "sorted", output_sorted, METH_O },
	{ "arrange", output_arrange, METH_VARARGS },
	{ "combine", output_combine, METH_VARARGS },
	{ "flush", output_flush, METH_NOARGS },
	{ "has_unstable_keys", output_has_unstable_keys, METH_NOARGS },
	{ "count", output_count, METH_VARARGS },
	{ "send", output_send, METH_O },
	{ NULL },
};

PyTypeObject output_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Output",
	.tp_basicsize = sizeof(struct output),
	.tp_dealloc = (destructor)output_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = output_methods,
};
