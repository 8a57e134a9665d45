/*
 * apps/python/native/queries.c - from the package's nested tuples to a tree of the engine.
 *
 * A part is a tuple of a form, a text, a number and the parts below it. Any other object is given
 * to the package's `expand`, which returns a part for it. A tree lasts for one call.
 */
#include "apps/python/native/queries.h"

struct building {
	struct job *job;
	spw_sql_tree *tree;
	PyObject *expand;
	PyObject *kept; /* what `expand` returned, which the tree may point into */
	PyObject *
		functions; /* the part made for each, so that two calls of one function are equal */
	const spw_sql_part *root;
	PyThreadState *thread; /* while the engine runs */
};

/* An exception stays in the thread's state until the engine has returned. */
static spw_dataset *apply_function(void *argument, spw_dataset *rows,
				   const struct spw_type *arguments)
{
	PyGILState_STATE lock = PyGILState_Ensure();
	PyObject *job = PyTuple_GET_ITEM((PyObject *)argument, 0);
	PyObject *apply = PyTuple_GET_ITEM((PyObject *)argument, 1);
	PyObject *results = PyObject_CallFunction(apply, "NN", dataset_new((struct job *)job, rows),
						  type_described(arguments));
	spw_dataset *handle = results != NULL ? spw_retain(dataset_handle(results)) : NULL;

	Py_XDECREF(results);
	PyGILState_Release(lock);
	return handle;
}

static const spw_sql_part *make_function(struct building *building, PyObject *subject,
					 const spw_sql_part *type)
{
	PyObject *known = PyDict_GetItem(building->functions, subject);
	const spw_sql_part *part;
	PyObject *apply, *closure;
	const char *name;
	int rc;

	if (known != NULL)
		return PyLong_AsVoidPtr(known);
	if (!PyArg_ParseTuple(subject, "sO", &name, &apply))
		return NULL;
	closure = PyTuple_Pack(2, building->job, apply);
	if (list_add(building->kept, closure) < 0)
		return NULL;
	part = spw_sql_of_function(building->tree, name, type, apply_function, closure);
	known = PyLong_FromVoidPtr((void *)part);
	rc = known != NULL ? PyDict_SetItem(building->functions, subject, known) : -1;
	Py_XDECREF(known);
	return rc == 0 ? part : NULL;
}

/* Three forms have an object as their `subject`, and all others a text. */
static const spw_sql_part *make_part(struct building *building, const char *form, PyObject *subject,
				     long long number, const spw_sql_part **parts, size_t count)
{
	const char *text;
	PyObject *table;
	Py_ssize_t size;

	/*
	 * Its first parts are functions. Building them was enough to let the last part call them.
	 */
	if (strcmp(form, "with") == 0)
		return parts[count - 1];
	if (strcmp(form, "function") == 0)
		return make_function(building, subject, parts[0]);
	if (strcmp(form, "table") == 0) {
		if (!PyArg_ParseTuple(subject, "O!s", &table_type, &table, &text))
			return NULL;
		return spw_sql_of_table(building->tree, ((struct table *)table)->handle, text);
	}
	if (strcmp(form, "rows") == 0) {
		spw_dataset *rows = subject != Py_None ? dataset_handle(subject) : NULL;

		if (PyErr_Occurred())
			return NULL;
		return spw_sql_of_rows(building->tree, rows, parts[0], (uint64_t)number);
	}
	if (!PyArg_Parse(subject, "s#", &text, &size))
		return NULL;
	return spw_sql_form(building->tree, form, spw_bytes(text, (size_t)size), number, parts,
			    count);
}

static const spw_sql_part *build(struct building *building, PyObject *object);

static const spw_sql_part *build_tuple(struct building *building, PyObject *tuple)
{
	const spw_sql_part *part = NULL;
	const spw_sql_part **parts;
	PyObject *subject, *below;
	const char *form;
	long long number;
	Py_ssize_t built = 0;

	if (!PyArg_ParseTuple(tuple, "sOLO!", &form, &subject, &number, &PyTuple_Type, &below))
		return NULL;
	parts = PyMem_Calloc((size_t)PyTuple_GET_SIZE(below) + 1, sizeof(void *));
	if (parts == NULL) {
		PyErr_NoMemory();
		return NULL;
	}
	while (built < PyTuple_GET_SIZE(below) &&
	       (parts[built] = build(building, PyTuple_GET_ITEM(below, built))) != NULL)
		built++;
	if (built == PyTuple_GET_SIZE(below))
		part = make_part(building, form, subject, number, parts, (size_t)built);
	PyMem_Free((void *)parts);
	return part;
}

/* NULL either with an exception, or after a failure of the engine. */
static const spw_sql_part *build(struct building *building, PyObject *object)
{
	const spw_sql_part *part = NULL;

	if (Py_EnterRecursiveCall(" in a query") != 0)
		return NULL;
	if (PyTuple_Check(object)) {
		part = build_tuple(building, object);
	} else {
		object = PyObject_CallOneArg(building->expand, object);
		if (list_add(building->kept, object) == 0)
			part = build(building, object);
	}
	Py_LeaveRecursiveCall();
	return part;
}

/* Builds the tree, and then gives up the interpreter's lock. end() must follow even a failure. */
static int begin(struct building *building, PyObject *self, PyObject *root, PyObject *expand)
{
	struct job *job = (struct job *)self;

	*building = (struct building){ job, .expand = expand };
	if (job_check_open(job) < 0)
		return -1;
	if (job->sql == NULL)
		job->sql = spw_sql_new(job->handle, NULL);
	building->tree = spw_sql_tree_new(job->sql);
	building->kept = PyList_New(0);
	building->functions = PyDict_New();
	if (building->tree != NULL && building->kept != NULL && building->functions != NULL)
		building->root = build(building, root);
	if (PyErr_Occurred() || job_settle(job, building->root != NULL ? SPW_OK : SPW_EINVAL) < 0)
		return -1;
	building->thread = job_begin_action(job);
	return 0;
}

/* The same for a method whose only arguments are the root and `expand`. */
static int begin_with(struct building *building, PyObject *self, PyObject *arguments)
{
	PyObject *root, *expand;

	*building = (struct building){ .job = NULL };
	if (!PyArg_ParseTuple(arguments, "OO", &root, &expand))
		return -1;
	return begin(building, self, root, expand);
}

/* Takes the interpreter's lock back after a call of the engine. */
static int settle(struct building *building, bool succeeded)
{
	PyEval_RestoreThread(building->thread);
	if (PyErr_Occurred())
		return -1;
	return job_settle(building->job, succeeded ? SPW_OK : SPW_EINVAL);
}

static PyObject *end(struct building *building, PyObject *result)
{
	spw_sql_tree_free(building->tree);
	Py_XDECREF(building->kept);
	Py_XDECREF(building->functions);
	return result;
}

PyObject *job_columns(PyObject *self, PyObject *arguments)
{
	const struct spw_type *columns;
	struct building building;

	if (begin_with(&building, self, arguments) < 0)
		return end(&building, NULL);
	columns = spw_sql_columns(building.tree, building.root);
	if (settle(&building, columns != NULL) < 0)
		return end(&building, NULL);
	return end(&building, type_described(columns));
}

PyObject *job_plan(PyObject *self, PyObject *arguments)
{
	struct building building;
	const char *plan;

	if (begin_with(&building, self, arguments) < 0)
		return end(&building, NULL);
	plan = spw_sql_plan(building.tree, building.root);
	if (settle(&building, plan != NULL) < 0)
		return end(&building, NULL);
	return end(&building, PyUnicode_DecodeFSDefault(plan));
}

PyObject *job_rows(PyObject *self, PyObject *arguments)
{
	struct building building;
	spw_dataset *rows;

	if (begin_with(&building, self, arguments) < 0)
		return end(&building, NULL);
	rows = spw_sql_rows(building.tree, building.root);
	if (settle(&building, rows != NULL) == 0)
		return end(&building, dataset_new(building.job, rows));
	spw_release(rows);
	return end(&building, NULL);
}

PyObject *job_write(PyObject *self, PyObject *arguments)
{
	struct spw_dialect dialect = { 0 };
	struct spw_sql_output output = { .dialect = &dialect };
	PyObject *root, *expand, *folders;
	struct building building;
	int has_header, overwrites, rc;

	if (!PyArg_ParseTuple(arguments, "OOybcyIO!pp", &root, &expand, &output.path,
			      &dialect.format, &dialect.separator, &output.suffix, &output.parts,
			      &PyList_Type, &folders, &has_header, &overwrites) ||
	    names_of(folders, &output.partition_by) < 0)
		return NULL;
	dialect.quoted = dialect.format == SPW_CSV;
	output.flags = (has_header ? 0 : SPW_SQL_NO_HEADER) | (overwrites ? SPW_SQL_OVERWRITES : 0);
	rc = begin(&building, self, root, expand);
	if (rc == 0) {
		rc = spw_sql_write(building.tree, building.root, &output);
		rc = settle(&building, rc >= 0);
	}
	PyMem_Free((void *)output.partition_by.items);
	return end(&building, rc == 0 ? Py_NewRef(Py_None) : NULL);
}

static void list_function(void *list, const struct spw_sql_function *function)
{
	if (!PyErr_Occurred())
		(void)list_add(list, Py_BuildValue("sss", function->names, function->signature,
						   function->summary));
}

PyObject *sql_functions(PyObject *module, PyObject *unused)
{
	PyObject *list = PyList_New(0);

	if (list != NULL)
		spw_sql_functions(list_function, list);
	if (PyErr_Occurred())
		Py_CLEAR(list);
	return list;
}
