/*
 * apps/python/native/values.c - the encoding of values.
 *
 * A value is a tag and what the tag calls for. A value that is made of the common types
 * alone is written here, without running any Python code. Any other is pickled whole,
 * which also keeps its cycles.
 */
#include "apps/python/native/values.h"

/* These are in saved files: add to the end. */
enum tag {
	TAG_NONE,
	TAG_FALSE,
	TAG_TRUE,
	TAG_INT,
	TAG_FLOAT,
	TAG_STR,
	TAG_BYTES,
	TAG_TUPLE,
	TAG_LIST,
	TAG_DICT,
	TAG_GROUP,
	TAG_PICKLE,
};

enum { NEEDS_PICKLE = 1, DEEPEST = 24, HEAD_BOUND = 11 };

int bytes_grow(struct bytes *bytes, size_t extra)
{
	size_t capacity = bytes->size + extra + bytes->capacity / 2 + 256;
	uint8_t *data = PyMem_Realloc(bytes->data, capacity);

	if (data == NULL) {
		PyErr_NoMemory();
		return -1;
	}
	bytes->data = data;
	bytes->capacity = capacity;
	return 0;
}

/* The tag, then the number in groups of seven bits. */
static inline int put_head(struct bytes *out, enum tag tag, uint64_t number)
{
	uint8_t *to = bytes_room(out, HEAD_BOUND);

	if (to == NULL)
		return -1;
	*to++ = (uint8_t)tag;
	for (; number >= 0x80; number >>= 7)
		*to++ = (uint8_t)(number | 0x80);
	*to++ = (uint8_t)number;
	out->size = (size_t)(to - out->data);
	return 0;
}

static int put_sized(struct bytes *out, enum tag tag, const char *data, Py_ssize_t size)
{
	return put_head(out, tag, (uint64_t)size) < 0 ? -1 : bytes_add(out, data, (size_t)size);
}

static int put_int(struct bytes *out, PyObject *value)
{
	int overflow;
	int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);

	if (overflow != 0)
		return NEEDS_PICKLE;
	return put_head(out, TAG_INT,
			number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

static int put_float(struct bytes *out, PyObject *value)
{
	double number = PyFloat_AS_DOUBLE(value);

	return put_head(out, TAG_FLOAT, 0) < 0 ? -1 : bytes_add(out, &number, sizeof(number));
}

static int put_str(struct bytes *out, PyObject *value)
{
	Py_ssize_t size;
	const char *text = PyUnicode_AsUTF8AndSize(value, &size);

	if (text != NULL)
		return put_sized(out, TAG_STR, text, size);
	/* It holds a lone surrogate. */
	PyErr_Clear();
	return NEEDS_PICKLE;
}

static int put(struct bytes *out, PyObject *value, int depth);

static int put_items(struct bytes *out, enum tag tag, PyObject *sequence, int depth)
{
	Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence);
	int rc = put_head(out, tag, (uint64_t)count);

	for (Py_ssize_t i = 0; i < count && rc == 0; i++)
		rc = put(out, PySequence_Fast_GET_ITEM(sequence, i), depth + 1);
	return rc;
}

static int put_dict(struct bytes *out, PyObject *dict, int depth)
{
	Py_ssize_t position = 0;
	PyObject *key;
	PyObject *value;
	int rc = put_head(out, TAG_DICT, (uint64_t)PyDict_GET_SIZE(dict));

	while (rc == 0 && PyDict_Next(dict, &position, &key, &value)) {
		rc = put(out, key, depth + 1);
		if (rc == 0)
			rc = put(out, value, depth + 1);
	}
	return rc;
}

static int put_group(struct bytes *out, PyObject *group, int depth)
{
	PyObject *data = PyObject_GetAttrString(group, "data");
	int rc;

	if (data == NULL)
		return -1;
	rc = PyList_CheckExact(data) ? put_items(out, TAG_GROUP, data, depth) : NEEDS_PICKLE;
	Py_DECREF(data);
	return rc;
}

static int put(struct bytes *out, PyObject *value, int depth)
{
	const PyTypeObject *type = Py_TYPE(value);

	if (type == &PyLong_Type)
		return put_int(out, value);
	if (type == &PyUnicode_Type)
		return put_str(out, value);
	if (type == &PyFloat_Type)
		return put_float(out, value);
	if (value == Py_None)
		return put_head(out, TAG_NONE, 0);
	if (type == &PyBool_Type)
		return put_head(out, value == Py_True ? TAG_TRUE : TAG_FALSE, 0);
	if (type == &PyBytes_Type)
		return put_sized(out, TAG_BYTES, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
	if (depth == DEEPEST)
		return NEEDS_PICKLE;
	if (type == &PyTuple_Type || type == &PyList_Type)
		return put_items(out, type == &PyTuple_Type ? TAG_TUPLE : TAG_LIST, value, depth);
	if (type == &PyDict_Type)
		return put_dict(out, value, depth);
	if (type == (PyTypeObject *)helpers.group_type)
		return put_group(out, value, depth);
	return NEEDS_PICKLE;
}

int value_put(struct bytes *out, PyObject *value)
{
	size_t start = out->size;
	int rc = put(out, value, 0);
	PyObject *pickled;

	if (rc != NEEDS_PICKLE)
		return rc;
	out->size = start;
	pickled = PyObject_CallOneArg(helpers.dumps, value);
	if (pickled == NULL)
		return -1;
	rc = put_sized(out, TAG_PICKLE, PyBytes_AS_STRING(pickled), PyBytes_GET_SIZE(pickled));
	Py_DECREF(pickled);
	return rc;
}

static PyObject *refuse(void)
{
	PyErr_SetString(PyExc_ValueError, "a record does not hold a Python object");
	return NULL;
}

/* Takes `size` bytes off the front of `input`. */
static inline const uint8_t *slice_take(struct spw_slice *input, size_t size)
{
	const uint8_t *taken = input->data;

	if (size > input->size) {
		refuse();
		return NULL;
	}
	*input = spw_bytes(taken + size, input->size - size);
	return taken;
}

static inline int take_number(struct spw_slice *input, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0;; shift += 7) {
		const uint8_t *byte = slice_take(input, 1);

		if (byte == NULL)
			return -1;
		*number |= (uint64_t)(*byte & 0x7f) << (shift & 63);
		if (*byte < 0x80)
			return 0;
	}
}

static PyObject *take_float(struct spw_slice *input)
{
	const uint8_t *bits = slice_take(input, sizeof(double));
	double number;

	if (bits == NULL)
		return NULL;
	memcpy(&number, bits, sizeof(number));
	return PyFloat_FromDouble(number);
}

static PyObject *take_sized(struct spw_slice *input, enum tag tag, Py_ssize_t size)
{
	const char *data = (const char *)slice_take(input, (size_t)size);

	if (data == NULL)
		return NULL;
	if (tag == TAG_STR)
		return PyUnicode_DecodeUTF8(data, size, NULL);
	if (tag == TAG_BYTES)
		return PyBytes_FromStringAndSize(data, size);
	return PyObject_CallFunction(helpers.loads, "y#", data, size);
}

static PyObject *take(struct spw_slice *input, int depth);

static PyObject *take_items(struct spw_slice *input, enum tag tag, Py_ssize_t count, int depth)
{
	PyObject *sequence = tag == TAG_TUPLE ? PyTuple_New(count) : PyList_New(count);

	for (Py_ssize_t i = 0; i < count && sequence != NULL; i++) {
		PyObject *item = take(input, depth + 1);

		if (item == NULL)
			Py_CLEAR(sequence);
		else
			PySequence_Fast_ITEMS(sequence)[i] = item;
	}
	if (sequence != NULL && tag == TAG_GROUP)
		Py_SETREF(sequence, PyObject_CallOneArg(helpers.group_type, sequence));
	return sequence;
}

static PyObject *take_dict(struct spw_slice *input, Py_ssize_t count, int depth)
{
	PyObject *dict = PyDict_New();

	for (Py_ssize_t i = 0; i < count && dict != NULL; i++) {
		PyObject *key = take(input, depth + 1);
		PyObject *value = key != NULL ? take(input, depth + 1) : NULL;

		if (value == NULL || PyDict_SetItem(dict, key, value) < 0)
			Py_CLEAR(dict);
		Py_XDECREF(key);
		Py_XDECREF(value);
	}
	return dict;
}

static PyObject *take(struct spw_slice *input, int depth)
{
	const uint8_t *tag = slice_take(input, 1);
	uint64_t number;

	if (tag == NULL || take_number(input, &number) < 0)
		return NULL;
	if (*tag == TAG_INT)
		return PyLong_FromLongLong((int64_t)(number & 1 ? ~(number >> 1) : number >> 1));
	/* Every other number counts bytes, or items of at least one byte. */
	if (number > input->size || depth > DEEPEST)
		return refuse();
	switch (*tag) {
	case TAG_NONE:
		Py_RETURN_NONE;
	case TAG_FALSE:
	case TAG_TRUE:
		return PyBool_FromLong(*tag == TAG_TRUE);
	case TAG_FLOAT:
		return take_float(input);
	case TAG_STR:
	case TAG_BYTES:
	case TAG_PICKLE:
		return take_sized(input, *tag, (Py_ssize_t)number);
	case TAG_TUPLE:
	case TAG_LIST:
	case TAG_GROUP:
		return take_items(input, *tag, (Py_ssize_t)number, depth);
	case TAG_DICT:
		return take_dict(input, (Py_ssize_t)number, depth);
	default:
		return refuse();
	}
}

PyObject *value_take(struct spw_slice *input)
{
	return take(input, 0);
}
