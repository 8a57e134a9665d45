/* apps/python/native/module.c - spillway._native, which spillway/_native.pyi describes. */
#include "apps/python/native/job.h"
#include "apps/python/native/keys.h"
#include "apps/python/native/output.h"
#include "apps/python/native/values.h"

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

static PyObject *partition_of(PyObject *module, PyObject *arguments)
{
	struct bytes out = { 0 };
	PyObject *partition = NULL;
	PyObject *key;
	unsigned count;

	if (!PyArg_ParseTuple(arguments, "OI", &key, &count))
		return NULL;
	if (count == 0)
		PyErr_SetString(PyExc_ValueError, "there are no partitions");
	else if (key_put(&out, key, false) >= 0)
		partition = PyLong_FromUnsignedLong(
			key_partition(NULL, spw_bytes(out.data, out.size), count));
	PyMem_Free(out.data);
	return partition;
}

static PyMethodDef functions[] = {
	{ "encode", encode, METH_O },
	{ "decode_all", decode_all, METH_O },
	{ "partition_of", partition_of, METH_VARARGS },
	{ NULL },
};

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "spillway._native",
	.m_size = -1,
	.m_methods = functions,
};

static int load_helpers(void)
{
	const struct {
		const char *name;
		PyObject **helper;
	} wanted[] = {
		{ "dumps", &helpers.dumps },
		{ "loads", &helpers.loads },
		{ "stand_in", &helpers.stand_in },
		{ "getsizeof", &helpers.size_of },
		{ "ResultIterable", &helpers.group_type },
	};
	PyObject *module = PyImport_ImportModule("spillway._objects");
	int rc = module != NULL ? 0 : -1;

	for (size_t i = 0; i < sizeof(wanted) / sizeof(*wanted) && rc == 0; i++) {
		*wanted[i].helper = PyObject_GetAttrString(module, wanted[i].name);
		rc = *wanted[i].helper != NULL ? 0 : -1;
	}
	Py_XDECREF(module);
	return rc;
}

/* NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name. */
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = load_helpers() == 0 ? PyModule_Create(&definition) : NULL;

	if (module == NULL)
		return NULL;
	if (PyModule_AddType(module, &job_type) < 0 ||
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
