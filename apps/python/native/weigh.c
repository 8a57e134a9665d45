/*
 * The walk keeps its own stack, so that a long chain of objects cannot overflow C's. No Python
 * code runs while a container is being traversed, since that code could change the container.
 */
#include "apps/python/native/weigh.h"

/* CPython's sizes on a 64-bit machine, rounded up. */
enum {
	NUMBER_BYTES = 32,
	TEXT_BYTES = 64,
	SEQUENCE_BYTES = 64,
	DICT_BYTES = 192,
	DICT_ENTRY_BYTES = 40,
	SET_BYTES = 224,
};

enum { EFFORT_OF_A_CALL = 16, EFFORT_OF_A_PICKLE = 128, BYTES_PICKLED_PER_VISIT = 32 };

/* What a visitor returns to end a traversal, besides -1 for a failure. */
enum { OVER_THE_LIMIT = 1 };

static bool belongs_to_program(PyObject *object)
{
	return PyType_Check(object) || PyModule_Check(object) || PyFunction_Check(object);
}

/* Returns false unless the object is one of the common ones that hold no others. */
static inline bool weigh_simple(PyObject *object, size_t *bytes)
{
	if (PyUnicode_CheckExact(object))
		*bytes +=
			TEXT_BYTES + (size_t)PyUnicode_GET_LENGTH(object) * PyUnicode_KIND(object);
	else if (PyBytes_CheckExact(object))
		*bytes += TEXT_BYTES + (size_t)PyBytes_GET_SIZE(object);
	else if (is_small_number(object))
		*bytes += NUMBER_BYTES;
	else
		return object == Py_None || PyBool_Check(object);
	return true;
}

static int visit(PyObject *object, void *argument)
{
	struct scale *scale = argument;

	scale->weight.effort++;
	if (!weigh_simple(object, &scale->weight.bytes) && !belongs_to_program(object)) {
		if (bytes_add(&scale->pending, (const void *)&object, sizeof(PyObject *)) < 0)
			return -1;
		Py_INCREF(object);
	}
	return scale->weight.bytes > scale->limit ? OVER_THE_LIMIT : 0;
}

static PyObject *take_pending(struct scale *scale)
{
	PyObject *object;

	scale->pending.size -= sizeof(PyObject *);
	memcpy((void *)&object, scale->pending.data + scale->pending.size, sizeof(PyObject *));
	return object;
}

/* Returns 1 if this weighing has opened the object before, or -1. */
static int was_opened(struct scale *scale, PyObject *object)
{
	PyObject *address;
	int found = -1;

	/* One reference is the stack's, and one is that of the owner which led here. */
	if (Py_REFCNT(object) <= 2)
		return 0;
	if (scale->shared == NULL && (scale->shared = PySet_New(NULL)) == NULL)
		return -1;
	address = PyLong_FromVoidPtr(object);
	if (address != NULL)
		found = PySet_Contains(scale->shared, address);
	if (found == 0)
		found = PySet_Add(scale->shared, address);
	Py_XDECREF(address);
	return found;
}

static int ask_own_size(struct scale *scale, PyObject *object)
{
	PyObject *answer = PyObject_CallOneArg(helpers.own_size, object);
	Py_ssize_t size;
	int is_complete;
	bool parsed = answer != NULL && PyArg_ParseTuple(answer, "np", &size, &is_complete);

	Py_XDECREF(answer);
	if (!parsed)
		return -1;
	scale->weight.bytes += (size_t)size;
	scale->weight.effort += EFFORT_OF_A_CALL;
	scale->weight.opaque |= !is_complete && !PyObject_IS_GC(object);
	return 0;
}

static int add_own_size(struct scale *scale, PyObject *object)
{
	size_t *bytes = &scale->weight.bytes;

	if (PyTuple_CheckExact(object))
		*bytes += SEQUENCE_BYTES + (size_t)PyTuple_GET_SIZE(object) * sizeof(PyObject *);
	else if (PyList_CheckExact(object))
		*bytes += SEQUENCE_BYTES +
			  (size_t)((PyListObject *)object)->allocated * sizeof(PyObject *);
	else if (PyDict_CheckExact(object))
		*bytes += DICT_BYTES + (size_t)PyDict_GET_SIZE(object) * DICT_ENTRY_BYTES;
	else if (PyAnySet_CheckExact(object))
		*bytes += SET_BYTES + (size_t)((PySetObject *)object)->mask * sizeof(setentry);
	else
		return ask_own_size(scale, object);
	return 0;
}

/* A dict does not show the collector its keys if they are all strings. */
static void add_text_keys(struct scale *scale, PyObject *dict)
{
	Py_ssize_t position = 0;
	PyObject *key;

	while (PyDict_Next(dict, &position, &key, NULL) && PyUnicode_CheckExact(key))
		(void)weigh_simple(key, &scale->weight.bytes);
}

static int open_container(struct scale *scale, PyObject *object)
{
	if (add_own_size(scale, object) < 0)
		return -1;
	if (PyDict_Check(object))
		add_text_keys(scale, object);
	if (scale->weight.bytes > scale->limit)
		return OVER_THE_LIMIT;
	return PyObject_IS_GC(object) ? Py_TYPE(object)->tp_traverse(object, visit, scale) : 0;
}

int weigh(struct scale *scale, PyObject *object, size_t limit, struct weight *weight)
{
	int rc;

	assert(scale->pending.size == 0 && scale->shared == NULL);
	*weight = (struct weight){ .effort = 1 };
	if (weigh_simple(object, &weight->bytes) || belongs_to_program(object))
		return 0;
	scale->weight = *weight;
	scale->limit = limit;
	rc = open_container(scale, object);
	while (scale->pending.size > 0) {
		PyObject *next = take_pending(scale);
		int seen = rc == 0 ? was_opened(scale, next) : 1;

		if (seen <= 0)
			rc = seen < 0 ? -1 : open_container(scale, next);
		Py_DECREF(next);
	}
	Py_CLEAR(scale->shared);
	*weight = scale->weight;
	return rc < 0 ? -1 : 0;
}

int weigh_thoroughly(struct scale *scale, PyObject *object, size_t limit, struct weight *weight)
{
	PyObject *answer;
	size_t size;

	if (weigh(scale, object, limit, weight) < 0)
		return -1;
	if (!weight->opaque || weight->bytes > limit)
		return 0;
	answer = PyObject_CallOneArg(helpers.pickled_size, object);
	if (answer == NULL)
		return -1;
	size = PyLong_AsSize_t(answer);
	Py_DECREF(answer);
	if (size > weight->bytes)
		weight->bytes = size;
	weight->effort += EFFORT_OF_A_PICKLE + size / BYTES_PICKLED_PER_VISIT;
	return 0;
}

void scale_release(struct scale *scale)
{
	assert(scale->pending.size == 0);
	PyMem_Free(scale->pending.data);
	*scale = (struct scale){ .shared = NULL };
}
