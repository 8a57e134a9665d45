/*
 * apps/python/native/cells.c - a type comes as a `Shape` of the package, which is a tuple.
 *
 * *Plain* values, such as int, str and list, are converted here. For any other, the shape's `store`
 * gives a plain value to be packed in its place, and its `load` is the reverse.
 */
#include "apps/python/native/cells.h"

/* The members of a Shape, and its codes. */
enum { CODE, WIDTH, CHILDREN, LOAD, STORE };
enum code { VOID, BOOLEAN, INTEGER, REAL, STRING, BYTES, ARRAY, STRUCT };

static inline long number_in(PyObject *shape, int member)
{
	return PyLong_AsLong(PyTuple_GET_ITEM(shape, member));
}

/* Unpacking */

static PyObject *take_cell(PyObject *shape, struct spw_slice *cells);

static PyObject *refuse_row(void)
{
	PyErr_SetString(PyExc_ValueError, "a row does not fit its schema");
	return NULL;
}

static PyObject *load_number(enum code code, struct spw_slice value)
{
	int unused_bits = 64 - 8 * (int)value.size;
	uint64_t bits = 0;
	double wide;
	float narrow;

	assert(value.size > 0 && value.size <= sizeof(bits));
	memcpy(&bits, value.data, value.size);
	if (code == BOOLEAN)
		return PyBool_FromLong(bits != 0);
	if (code == INTEGER)
		return PyLong_FromLongLong((int64_t)(bits << unused_bits) >> unused_bits);
	memcpy(&wide, &bits, sizeof(wide));
	memcpy(&narrow, &bits, sizeof(narrow));
	return PyFloat_FromDouble(value.size == sizeof(wide) ? wide : narrow);
}

static PyObject *load_array(PyObject *item, struct spw_slice cells)
{
	PyObject *list = PyList_New(0);

	while (list != NULL && cells.size > 0) {
		if (list_add(list, take_cell(item, &cells)) < 0)
			Py_CLEAR(list);
	}
	return list;
}

static PyObject *load_struct(PyObject *fields, struct spw_slice cells)
{
	PyObject *tuple = PyTuple_New(PyTuple_GET_SIZE(fields));

	for (Py_ssize_t i = 0; tuple != NULL && i < PyTuple_GET_SIZE(fields); i++) {
		PyObject *field = take_cell(PyTuple_GET_ITEM(fields, i), &cells);

		if (field == NULL)
			Py_CLEAR(tuple);
		else
			PyTuple_SET_ITEM(tuple, i, field);
	}
	return tuple;
}

static PyObject *load_plain(PyObject *shape, struct spw_slice value)
{
	enum code code = (enum code)number_in(shape, CODE);
	PyObject *children = PyTuple_GET_ITEM(shape, CHILDREN);

	switch (code) {
	case STRING:
		return PyUnicode_DecodeUTF8(value.data, (Py_ssize_t)value.size, "replace");
	case BYTES:
		return PyBytes_FromStringAndSize(value.data, (Py_ssize_t)value.size);
	case ARRAY:
		return load_array(PyTuple_GET_ITEM(children, 0), value);
	case STRUCT:
		return load_struct(children, value);
	default:
		if (code == VOID || value.size != (size_t)number_in(shape, WIDTH))
			return refuse_row();
		return load_number(code, value);
	}
}

static PyObject *load_value(PyObject *shape, struct spw_slice value)
{
	PyObject *load = PyTuple_GET_ITEM(shape, LOAD);
	PyObject *plain = load_plain(shape, value);

	if (plain != NULL && load != Py_None)
		Py_SETREF(plain, PyObject_CallOneArg(load, plain));
	return plain;
}

static PyObject *take_cell(PyObject *shape, struct spw_slice *cells)
{
	struct spw_slice value;

	if (!spw_packed_take(cells, &value))
		return refuse_row();
	return value.data != NULL ? load_value(shape, value) : Py_NewRef(Py_None);
}

static PyObject *unpack_row(PyObject *module, PyObject *arguments)
{
	PyObject *shape;
	const char *data;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(arguments, "O!y#", &PyTuple_Type, &shape, &data, &size))
		return NULL;
	return load_value(shape, spw_bytes(data, (size_t)size));
}

static PyObject *skip_cells(PyObject *module, PyObject *arguments)
{
	struct spw_slice row, unused;
	const char *data;
	Py_ssize_t count, size;

	if (!PyArg_ParseTuple(arguments, "ny#", &count, &data, &size))
		return NULL;
	for (row = spw_bytes(data, (size_t)size); count > 0; count--) {
		if (!spw_packed_take(&row, &unused))
			return refuse_row();
	}
	return PyBytes_FromStringAndSize(row.data, (Py_ssize_t)row.size);
}

/* Packing */

static int put_cell(struct bytes *out, PyObject *shape, PyObject *value);

static bool fits_width(PyObject *integer, long width)
{
	int overflow;
	long long number = PyLong_AsLongLongAndOverflow(integer, &overflow);
	long long above = number >> (8 * width - 1);

	return overflow == 0 && (above == 0 || above == -1);
}

static bool is_plain(PyObject *shape, PyObject *value)
{
	switch ((enum code)number_in(shape, CODE)) {
	case BOOLEAN:
		return PyBool_Check(value);
	case INTEGER:
		return PyLong_CheckExact(value) && fits_width(value, number_in(shape, WIDTH));
	case REAL:
		return PyFloat_Check(value);
	case STRING:
		return PyUnicode_Check(value);
	case BYTES:
		return PyBytes_Check(value);
	case ARRAY:
		return PyList_CheckExact(value);
	case STRUCT:
		return PyTuple_CheckExact(value) &&
		       PyTuple_GET_SIZE(value) ==
			       PyTuple_GET_SIZE(PyTuple_GET_ITEM(shape, CHILDREN));
	default:
		return false;
	}
}

/*
 * The value as put_cell() can pack it: itself if it is plain, or else what `store` makes of it.
 * Unless it is a struct, a type with a `load`, such as a date, must not take a plain number as it
 * is.
 */
static PyObject *plain_form(PyObject *shape, PyObject *value)
{
	bool may_be_plain =
		PyTuple_GET_ITEM(shape, LOAD) == Py_None || number_in(shape, CODE) == STRUCT;
	PyObject *plain;

	if (value == Py_None || (may_be_plain && is_plain(shape, value)))
		return Py_NewRef(value);
	plain = PyObject_CallOneArg(PyTuple_GET_ITEM(shape, STORE), value);
	if (plain != NULL && plain != Py_None && !is_plain(shape, plain)) {
		PyErr_Format(PyExc_ValueError, "%.100R is out of the range of its type", value);
		Py_CLEAR(plain);
	}
	return plain;
}

static int put_bytes(struct bytes *out, const void *data, Py_ssize_t size)
{
	uint8_t *head = data != NULL ? bytes_room(out, SPW_PACKED_HEAD) : NULL;

	if (head == NULL)
		return -1;
	out->size += spw_packed_head(head, (size_t)size, false);
	return bytes_add(out, data, (size_t)size);
}

static int put_scalar(struct bytes *out, PyObject *shape, PyObject *plain)
{
	enum code code = (enum code)number_in(shape, CODE);
	Py_ssize_t size = number_in(shape, WIDTH);
	const char *text;
	long long integer;
	double wide;
	float narrow;

	if (code == BYTES)
		return put_bytes(out, PyBytes_AS_STRING(plain), PyBytes_GET_SIZE(plain));
	if (code == STRING) {
		text = PyUnicode_AsUTF8AndSize(plain, &size);
		return put_bytes(out, text, size);
	}
	if (code != REAL) {
		integer = PyLong_AsLongLong(plain);
		return put_bytes(out, &integer, size);
	}
	wide = PyFloat_AS_DOUBLE(plain);
	narrow = (float)wide;
	return put_bytes(out, size == sizeof(wide) ? (const void *)&wide : &narrow, size);
}

static int put_parts(struct bytes *out, PyObject *shape, PyObject *parts)
{
	PyObject *children = PyTuple_GET_ITEM(shape, CHILDREN);
	bool is_array = number_in(shape, CODE) == ARRAY;
	int rc = 0;

	for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(parts) && rc == 0; i++)
		rc = put_cell(out, PyTuple_GET_ITEM(children, is_array ? 0 : i),
			      PySequence_Fast_GET_ITEM(parts, i));
	return rc;
}

static int put_nested(struct bytes *out, PyObject *shape, PyObject *parts)
{
	static const uint8_t head[SPW_PACKED_HEAD];
	size_t start = out->size;

	if (bytes_add(out, head, sizeof(head)) < 0 || put_parts(out, shape, parts) < 0)
		return -1;
	spw_packed_head(out->data + start, out->size - start - sizeof(head), true);
	return 0;
}

static int put_cell(struct bytes *out, PyObject *shape, PyObject *value)
{
	PyObject *plain = plain_form(shape, value);
	int rc;

	if (plain == NULL)
		return -1;
	if (plain == Py_None)
		rc = bytes_add_one(out, 0);
	else if (number_in(shape, CODE) >= ARRAY)
		rc = put_nested(out, shape, plain);
	else
		rc = put_scalar(out, shape, plain);
	Py_DECREF(plain);
	return rc;
}

static PyObject *pack_row(PyObject *module, PyObject *arguments)
{
	struct bytes out = { 0 };
	PyObject *packed = NULL;
	PyObject *shape, *row;

	if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &shape, &row))
		return NULL;
	row = plain_form(shape, row);
	if (row == Py_None)
		PyErr_SetString(PyExc_TypeError, "a row cannot be None");
	else if (row != NULL && put_parts(&out, shape, row) == 0)
		packed = PyBytes_FromStringAndSize((const char *)out.data, (Py_ssize_t)out.size);
	Py_XDECREF(row);
	PyMem_Free(out.data);
	return packed;
}

PyMethodDef cell_functions[] = {
	{ "pack_row", pack_row, METH_VARARGS },
	{ "unpack_row", unpack_row, METH_VARARGS },
	{ "skip_cells", skip_cells, METH_VARARGS },
	{ NULL },
};
