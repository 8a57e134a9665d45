/* apps/python/native/tables.c - the Table type: files of CSV, JSON or Parquet, opened. */
#include "apps/python/native/queries.h"

PyObject *type_described(const struct spw_type *type)
{
	PyObject *children = PyList_New(0);
	const char *name = type->name != NULL ? type->name : "";

	for (size_t i = 0; i < type->child_count && children != NULL; i++) {
		if (list_add(children, type_described(type->children[i])) < 0)
			Py_CLEAR(children);
	}
	if (children == NULL)
		return NULL;
	return Py_BuildValue(
		"NiiiiiN", PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "replace"),
		type->kind, type->precision, type->scale, type->zoned, type->required, children);
}

static PyObject *open_table(struct job *job, struct spw_names paths,
			    const struct spw_table_options *options)
{
	PyThreadState *thread = job_begin_action(job);
	spw_table *handle = spw_table_open(job->handle, paths.items, paths.count, options);
	struct table *table;

	PyEval_RestoreThread(thread);
	if (job_settle(job, handle != NULL ? SPW_OK : SPW_EINVAL) < 0)
		return NULL;
	table = (struct table *)PyType_GenericAlloc(&table_type, 0);
	if (table != NULL) {
		table->job = (struct job *)Py_NewRef(job);
		table->handle = handle;
	}
	return (PyObject *)table;
}

PyObject *job_table(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	static char *names[] = { "paths",   "format", "separator",      "header",        "escape",
				 "comment", "nulls",  "folder_columns", "skipped_lines", NULL };
	struct spw_table_options options = { .union_by_name = true };
	struct spw_names paths = { NULL };
	PyObject *path_list, *null_list;
	PyObject *table = NULL;
	int has_header, has_folders;

	if (job_check_open((struct job *)self) < 0 ||
	    !PyArg_ParseTupleAndKeywords(arguments, keywords, "O!bcpccO!pH", names, &PyList_Type,
					 &path_list, &options.dialect.format,
					 &options.dialect.separator, &has_header, &options.escape,
					 &options.comment, &PyList_Type, &null_list, &has_folders,
					 &options.skip_lines))
		return NULL;
	options.no_header = !has_header;
	options.flags = has_folders ? SPW_FOLDER_COLUMNS : 0;
	if (options.dialect.format == SPW_CSV) {
		options.dialect.quoted = options.pad_rows = options.keep_empty_rows = true;
		options.union_by_name = false;
	}
	if (names_of(path_list, &paths) == 0 && names_of(null_list, &options.nulls) == 0)
		table = open_table((struct job *)self, paths, &options);
	PyMem_Free((void *)paths.items);
	PyMem_Free((void *)options.nulls.items);
	return table;
}

static void table_dealloc(struct table *table)
{
	Py_DECREF(table->job);
	Py_TYPE(table)->tp_free(table);
}

/* Fails if the job has been closed. */
static struct table *table_of(PyObject *self)
{
	return job_check_open(((struct table *)self)->job) == 0 ? (struct table *)self : NULL;
}

static PyObject *table_names(PyObject *self, PyObject *unused)
{
	struct table *table = table_of(self);
	PyObject *list = table != NULL ? PyList_New(0) : NULL;
	struct spw_names names =
		list != NULL ? spw_table_columns(table->handle) : (struct spw_names){ 0 };

	for (size_t i = 0; i < names.count && list != NULL; i++) {
		if (list_add(list, PyUnicode_FromString(names.items[i])) < 0)
			Py_CLEAR(list);
	}
	return list;
}

static PyObject *table_file(PyObject *self, PyObject *arguments)
{
	struct table *table = table_of(self);
	const char *name;
	Py_ssize_t index;

	if (table == NULL || !PyArg_ParseTuple(arguments, "n", &index))
		return NULL;
	name = spw_table_file(table->handle, (size_t)index);
	return name != NULL ? PyUnicode_DecodeFSDefault(name) : Py_NewRef(Py_None);
}

static PyObject *table_infer(PyObject *self, PyObject *unused)
{
	struct table *table = table_of(self);
	const struct spw_type *columns;
	PyThreadState *thread;

	if (table == NULL)
		return NULL;
	thread = job_begin_action(table->job);
	spw_table_widen(table->handle);
	columns = spw_table_schema(table->handle, &(struct spw_query){ .flags = 0 });
	PyEval_RestoreThread(thread);
	if (job_settle(table->job, columns != NULL ? SPW_OK : SPW_EINVAL) < 0)
		return NULL;
	assert(columns != NULL);
	return type_described(columns);
}

static PyObject *table_declare(PyObject *self, PyObject *arguments)
{
	struct table *table = table_of(self);
	const char *name, *type;
	PyThreadState *thread;
	bool is_found = false;
	int rc;

	if (table == NULL || !PyArg_ParseTuple(arguments, "ss", &name, &type))
		return NULL;
	thread = job_begin_action(table->job);
	rc = spw_table_has(table->handle, name, &is_found);
	if (is_found)
		rc = spw_table_declare(table->handle, name, type);
	PyEval_RestoreThread(thread);
	return job_settle(table->job, rc) < 0 ? NULL : PyBool_FromLong(is_found);
}

static PyMethodDef table_methods[] = {
	{ "names", table_names, METH_NOARGS },
	{ "file", table_file, METH_VARARGS },
	{ "infer", table_infer, METH_NOARGS },
	{ "declare", table_declare, METH_VARARGS },
	{ NULL },
};

PyTypeObject table_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Table",
	.tp_basicsize = sizeof(struct table),
	.tp_dealloc = (destructor)table_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = table_methods,
};
