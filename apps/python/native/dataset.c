/*
 * apps/python/native/dataset.c - the Dataset type, and the Results that it collects.
 *
 * A Dataset has one hold on its handle for as long as Python has a reference to it. So what
 * a script can no longer name leaves the disk.
 */
#include "apps/python/native/job.h"
#include "apps/python/native/keys.h"
#include "apps/python/native/queries.h"
#include "apps/python/native/task.h"
#include "apps/python/native/values.h"

#define RESULT_BATCH_BYTES ((size_t)64 << 10)

struct dataset {
	PyObject ob_base;
	struct job *job;
	spw_dataset *handle;
};

struct results {
	PyObject ob_base;
	struct job *job;
	spw_iterator *iterator;
	struct bytes pieces; /* of a result that is not whole yet */
	size_t records;
};

PyObject *dataset_new(struct job *job, spw_dataset *handle)
{
	struct dataset *dataset;

	if (job_settle(job, handle != NULL ? SPW_OK : SPW_EINVAL) < 0)
		return NULL;
	dataset = (struct dataset *)PyType_GenericAlloc(&dataset_type, 0);
	if (dataset == NULL) {
		spw_release(handle);
		return NULL;
	}
	dataset->job = (struct job *)Py_NewRef(job);
	dataset->handle = handle;
	return (PyObject *)dataset;
}

static void dataset_dealloc(struct dataset *dataset)
{
	job_drop(dataset->job, (struct dropped){ .dataset = dataset->handle });
	Py_DECREF(dataset->job);
	Py_TYPE(dataset)->tp_free(dataset);
}

struct job *dataset_job(PyObject *dataset)
{
	struct job *job = ((struct dataset *)dataset)->job;

	return job_check_open(job) == 0 ? job : NULL;
}

spw_dataset *dataset_handle(PyObject *object)
{
	if (!Py_IS_TYPE(object, &dataset_type)) {
		PyErr_SetString(PyExc_TypeError, "expected a dataset");
		return NULL;
	}
	return dataset_job(object) != NULL ? ((struct dataset *)object)->handle : NULL;
}

/* The handle, with a hold for a transformation or an action to take over. */
static spw_dataset *held(PyObject *dataset)
{
	return spw_retain(((struct dataset *)dataset)->handle);
}

static struct spw_shuffle_options shuffle_options(uint32_t partitions)
{
	return (struct spw_shuffle_options){ .partitions = partitions, .partition = key_partition };
}

static spw_dataset *apply(PyObject *self, PyObject *other, const struct spw_closure *closure,
			  uint32_t partitions)
{
	const struct task_config *config = closure->config;
	struct spw_shuffle_options options = shuffle_options(partitions);

	if (config->reading < READ_ZIPPED)
		return spw_map_batches(held(self), read_records, closure);
	if (config->reading == READ_CROSSED)
		return spw_cross(held(self), held(other), read_paired, closure);
	if (config->reading == READ_ZIPPED)
		return spw_zip(held(self), held(other), read_paired, closure);
	if (config->reading < READ_COGROUPS)
		return spw_group_by_key(held(self), read_group, closure, &options);
	return spw_cogroup(held(self), held(other), read_groups, closure, &options);
}

static PyObject *dataset_apply(PyObject *self, PyObject *arguments)
{
	struct spw_closure closure = task_closure;
	struct job *job = dataset_job(self);
	struct task_config *config;
	unsigned reading;
	unsigned partitions;
	PyObject *other;
	const char *program;
	const char *identity;
	Py_ssize_t size;
	Py_ssize_t identity_size;
	int whole;
	int in_turn;
	int keeps_keys;
	int sees_partition;
	spw_dataset *applied;

	if (job == NULL ||
	    !PyArg_ParseTuple(arguments, "O!IIy#y#pppp", &dataset_type, &other, &reading,
			      &partitions, &program, &size, &identity, &identity_size, &whole,
			      &in_turn, &keeps_keys, &sees_partition) ||
	    dataset_job(other) == NULL)
		return NULL;
	closure.config_size = sizeof(*config) + (size_t)size;
	config = PyMem_Malloc(closure.config_size);
	if (config == NULL)
		return PyErr_NoMemory();
	*config = (struct task_config){ reading, (uint32_t)whole, (uint64_t)size };
	memcpy(config->program, program, (size_t)size);
	closure.config = config;
	closure.identity = spw_bytes(identity, (size_t)identity_size);
	closure.whole_partitions = whole;
	closure.partitions_in_turn = (size_t)in_turn;
	closure.keeps_keys = keeps_keys;
	closure.promises =
		SPW_IGNORES_EXTENT_SIZE | (sees_partition ? 0 : SPW_IGNORES_PARTITION_NUMBER);
	applied = apply(self, other, &closure, partitions);
	PyMem_Free(config);
	return dataset_new(job, applied);
}

static PyObject *dataset_shuffle(PyObject *self, PyObject *count)
{
	struct job *job = dataset_job(self);
	struct spw_shuffle_options options = shuffle_options(0);

	if (job == NULL || !PyArg_Parse(count, "I", &options.partitions))
		return NULL;
	return dataset_new(job, spw_sort_by_key(held(self), &options));
}

static PyObject *dataset_split(PyObject *self, PyObject *count)
{
	struct job *job = dataset_job(self);
	unsigned partitions;

	if (job == NULL || !PyArg_Parse(count, "I", &partitions))
		return NULL;
	return dataset_new(job, spw_split(held(self), partitions));
}

static PyObject *dataset_split_files(PyObject *self, PyObject *arguments)
{
	struct job *job = dataset_job(self);
	unsigned long long count;
	unsigned long long least;
	unsigned long long most;
	int whole = 0;
	struct spw_file_split split;

	if (job == NULL || !PyArg_ParseTuple(arguments, "KKK|p", &count, &least, &most, &whole))
		return NULL;
	split = (struct spw_file_split){ .count = count,
					 .least = least,
					 .most = most,
					 .whole_beside_archives = (uint64_t)whole };
	return dataset_new(job, spw_split_files(held(self), &split));
}

static PyObject *dataset_take(PyObject *self, PyObject *count)
{
	struct job *job = dataset_job(self);
	unsigned long long records;

	if (job == NULL || !PyArg_Parse(count, "K", &records))
		return NULL;
	return dataset_new(job, spw_take(held(self), records));
}

static PyObject *dataset_union(PyObject *self, PyObject *arguments)
{
	struct job *job = dataset_job(self);
	PyObject *other;

	if (job == NULL || !PyArg_ParseTuple(arguments, "O!", &dataset_type, &other) ||
	    dataset_job(other) == NULL)
		return NULL;
	return dataset_new(job, spw_union(held(self), held(other)));
}

static PyObject *dataset_cache(PyObject *self, PyObject *unused)
{
	struct job *job = dataset_job(self);

	return job != NULL ? dataset_new(job, spw_cache(held(self))) : NULL;
}

static PyObject *dataset_divide(PyObject *self, PyObject *unused)
{
	struct job *job = dataset_job(self);

	return job != NULL ? dataset_new(job, spw_divide(held(self))) : NULL;
}

static PyObject *dataset_partitions(PyObject *self, PyObject *unused)
{
	struct job *job = dataset_job(self);
	uint32_t count;

	if (job == NULL ||
	    job_settle(job, spw_partition_count(((struct dataset *)self)->handle, &count)) < 0)
		return NULL;
	return PyLong_FromUnsignedLong(count);
}

static PyObject *dataset_collect(PyObject *self, PyObject *unused)
{
	struct job *job = dataset_job(self);
	struct results *results;
	PyThreadState *thread;
	int rc;

	results = job != NULL ? (struct results *)PyType_GenericAlloc(&results_type, 0) : NULL;
	if (results == NULL)
		return NULL;
	results->job = (struct job *)Py_NewRef(job);
	thread = job_begin_action(job);
	rc = spw_collect(held(self), &results->iterator);
	PyEval_RestoreThread(thread);
	if (job_settle(job, rc) < 0)
		Py_CLEAR(results);
	return (PyObject *)results;
}

static PyObject *dataset_count(PyObject *self, PyObject *unused)
{
	struct job *job = dataset_job(self);
	PyThreadState *thread;
	uint64_t count;
	int rc;

	if (job == NULL)
		return NULL;
	thread = job_begin_action(job);
	rc = spw_count(held(self), &count);
	PyEval_RestoreThread(thread);
	return job_settle(job, rc) < 0 ? NULL : PyLong_FromUnsignedLongLong(count);
}

/* Takes a path, and the suffix of parts of text, or None for the engine's own format. */
static PyObject *dataset_save(PyObject *self, PyObject *arguments)
{
	struct spw_save_options options = { .format = SPW_VALUE_OMITTED, .parts = true };
	struct job *job = dataset_job(self);
	PyThreadState *thread;
	const char *path;
	int rc;

	if (job == NULL || !PyArg_ParseTuple(arguments, "yz", &path, &options.suffix))
		return NULL;
	thread = job_begin_action(job);
	rc = options.suffix != NULL ? spw_save_text(held(self), path, &options)
				    : spw_save(held(self), path);
	PyEval_RestoreThread(thread);
	return job_settle(job, rc) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef dataset_methods[] = {
	{ "apply", dataset_apply, METH_VARARGS },
	{ "shuffle", dataset_shuffle, METH_O },
	{ "divide", dataset_divide, METH_NOARGS },
	{ "split", dataset_split, METH_O },
	{ "split_files", dataset_split_files, METH_VARARGS },
	{ "take", dataset_take, METH_O },
	{ "union", dataset_union, METH_VARARGS },
	{ "cache", dataset_cache, METH_NOARGS },
	{ "partitions", dataset_partitions, METH_NOARGS },
	{ "collect", dataset_collect, METH_NOARGS },
	{ "count", dataset_count, METH_NOARGS },
	{ "batches", dataset_batches, METH_VARARGS },
	{ "save", dataset_save, METH_VARARGS },
	{ NULL },
};

PyTypeObject dataset_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Dataset",
	.tp_basicsize = sizeof(struct dataset),
	.tp_dealloc = (destructor)dataset_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = dataset_methods,
};

static void results_dealloc(struct results *results)
{
	job_drop(results->job, (struct dropped){ .iterator = results->iterator });
	PyMem_Free(results->pieces.data);
	Py_DECREF(results->job);
	Py_TYPE(results)->tp_free(results);
}

/* A record with a key is continued by the next. */
static int add_result(struct results *results, PyObject *batch, struct spw_record record)
{
	struct bytes *pieces = &results->pieces;

	if (record.key.size > 0 || pieces->size > 0) {
		if (bytes_add(pieces, record.value.data, record.value.size) < 0)
			return -1;
		if (record.key.size > 0)
			return 0;
		record.value = spw_bytes(pieces->data, pieces->size);
		pieces->size = 0;
	}
	return list_add(batch, value_of(record.value));
}

static int add_key(struct results *results, PyObject *batch, struct spw_record record)
{
	return list_add(batch,
			PyBytes_FromStringAndSize(record.key.data, (Py_ssize_t)record.key.size));
}

/* Returns a list of the next results, or of the records' keys. It is empty at the end. */
static PyObject *results_read(PyObject *self, PyObject *as_keys)
{
	struct results *results = (struct results *)self;
	int (*add)(struct results *, PyObject *, struct spw_record) =
		as_keys == Py_True ? add_key : add_result;
	PyObject *batch = job_check_open(results->job) == 0 ? PyList_New(0) : NULL;
	size_t bytes = 0;

	while (batch != NULL && (bytes < RESULT_BATCH_BYTES || PyList_GET_SIZE(batch) == 0)) {
		struct spw_record record;
		int rc = spw_iterator_next(results->iterator, &record);

		if (rc == SPW_DONE)
			break;
		if (job_settle(results->job, rc) < 0 || add(results, batch, record) < 0)
			Py_CLEAR(batch);
		bytes += rc == SPW_OK ? record.key.size + record.value.size : 0;
		results->records++;
	}
	return batch;
}

static PyObject *results_records(PyObject *self, PyObject *unused)
{
	return PyLong_FromSize_t(((struct results *)self)->records);
}

static PyMethodDef results_methods[] = {
	{ "records", results_records, METH_NOARGS },
	{ "read", results_read, METH_O },
	{ NULL },
};

PyTypeObject results_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "spillway._native.Results",
	.tp_basicsize = sizeof(struct results),
	.tp_dealloc = (destructor)results_dealloc,
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_methods = results_methods,
};
