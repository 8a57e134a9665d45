/* apps/python/native/module.c - spillway._native, which spillway/_native.pyi describes. */
#include "apps/python/native/cells.h"
#include "apps/python/native/keys.h"
#include "apps/python/native/output.h"
#include "apps/python/native/queries.h"
#include "apps/python/native/values.h"
#include "apps/python/native/weigh.h"

struct helpers helpers;

static PyObject *encode(PyObject *module, PyObject *value)
{
	struct bytes out = { 0 };
	PyObject *encoded = NULL;

	if (value_put(&out, value) == 0)
		encoded = PyBytes_FromStringAndSize((const char *)out.data, (Py_ssize_t)out.size);
	PyMem_Free(out.data);
	return encoded;
}

static PyObject *decode_all(PyObject *module, PyObject *encoded)
{
	const char *data;
	Py_ssize_t size;
	struct spw_slice input;
	PyObject *values;

	if (!PyArg_Parse(encoded, "y#", &data, &size))
		return NULL;
	input = spw_bytes(data, (size_t)size);
	values = PyList_New(0);
	while (values != NULL && input.size > 0) {
		if (list_add(values, value_take(&input)) < 0)
			Py_CLEAR(values);
	}
	return values;
}

static PyObject *hash_of(PyObject *module, PyObject *key)
{
	struct bytes out = { 0 };
	PyObject *hash = NULL;

	if (key_put(&out, key, false) >= 0)
		hash = PyLong_FromLongLong(key_hash(spw_bytes(out.data, out.size)));
	PyMem_Free(out.data);
	return hash;
}

static PyObject *gather(PyObject *module, PyObject *arguments)
{
	struct scale scale = { .shared = NULL };
	PyObject *elements;
	PyObject *element;
	PyObject *batch;
	Py_ssize_t most;
	Py_ssize_t room;

	if (!PyArg_ParseTuple(arguments, "Onn", &elements, &most, &room))
		return NULL;
	assert(PyIter_Check(elements));
	batch = PyList_New(0);
	while (batch != NULL && PyList_GET_SIZE(batch) < most && room > 0 &&
	       (element = PyIter_Next(elements)) != NULL) {
		struct weight weight;

		if (list_add(batch, element) < 0 ||
		    weigh(&scale, element, (size_t)room, &weight) < 0)
			break;
		room -= (Py_ssize_t)weight.bytes;
	}
	scale_release(&scale);
	if (PyErr_Occurred())
		Py_CLEAR(batch);
	return batch;
}

static PyObject *bind(PyObject *module, PyObject *arguments, PyObject *keywords)
{
	const struct {
		const char *name;
		PyObject **helper;
	} known[] = {
		{ "dumps", &helpers.dumps },         { "loads", &helpers.loads },
		{ "own_size", &helpers.own_size },   { "pickled_size", &helpers.pickled_size },
		{ "stand_in", &helpers.stand_in },   { "group_type", &helpers.group_type },
		{ "task_type", &helpers.task_type },
	};

	for (size_t i = 0; i < sizeof(known) / sizeof(*known) && keywords != NULL; i++) {
		PyObject *given = PyDict_GetItemString(keywords, known[i].name);

		if (given != NULL)
			Py_XSETREF(*known[i].helper, Py_NewRef(given));
	}
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "bind", (PyCFunction)(void (*)(void))bind, METH_VARARGS | METH_KEYWORDS },
	{ "gather", gather, METH_VARARGS },
	{ "encode", encode, METH_O },
	{ "decode_all", decode_all, METH_O },
	{ "hash_of", hash_of, METH_O },
	{ "sql_functions", sql_functions, METH_NOARGS },
	{ NULL },
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "spillway._native",
	.m_size = -1,
	.m_methods = functions,
};

/* NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name. */
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module == NULL)
		return NULL;
	if (PyModule_AddFunctions(module, cell_functions) < 0 ||
	    PyModule_AddType(module, &job_type) < 0 || PyModule_AddType(module, &table_type) < 0 ||
	    PyModule_AddType(module, &batches_type) < 0 ||
	    PyModule_AddType(module, &dataset_type) < 0 ||
	    PyModule_AddType(module, &results_type) < 0 ||
	    PyModule_AddType(module, &output_type) < 0 ||
	    PyModule_AddStringConstant(module, "VERSION", spw_version()) < 0 ||
	    PyModule_AddIntMacro(module, SPW_LINE_BLOCKS) < 0 ||
	    PyModule_AddIntMacro(module, SPW_WHOLE_FILES) < 0 ||
	    PyModule_AddIntMacro(module, SPW_FILE_NAMES) < 0)
		Py_CLEAR(module);
	return module;
}
