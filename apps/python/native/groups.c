/*
 * apps/python/native/groups.c - from the engine's groups to totals, iterables and joined pairs.
 *
 * The engine groups by bytes. Where unequal keys may share those, the group is read once
 * to find its keys, and once more for each of them.
 */
#include "apps/python/native/keys.h"
#include "apps/python/native/task.h"
#include "apps/python/native/values.h"

/* Objects take about ten times their stored size, and a task may hold a few groups. */
#define GROUPS_PER_ALLOWANCE 64
#define SPILLED_PIECE ((size_t)64 << 10)

struct group {
	struct task *task;
	PyObject *key;
	/* This key as it was stored, if the engine's group may hold other keys too; else empty. */
	struct spw_slice original;
	size_t bytes; /* of the values read since an object was last added to the batch */
};

/* Whether a stored key is the group's. Equal bytes suffice, as an object need not equal its copy.
 */
static int is_key(const struct group *group, struct spw_slice original)
{
	PyObject *other;
	int equal;

	if (original.size == group->original.size &&
	    memcmp(original.data, group->original.data, original.size) == 0)
		return 1;
	other = value_of(original);
	equal = other != NULL ? PyObject_RichCompareBool(group->key, other, Py_EQ) : -1;
	Py_XDECREF(other);
	return equal;
}

/* Returns 1 with the key's next value, 0 at the end, or -1. */
static inline int next_value(struct group *group, spw_values *values, struct spw_slice *value)
{
	while (spw_values_next(values, value)) {
		struct stored_value stored = pair_split(*value);
		int found = group->original.size > 0 ? is_key(group, stored.original) : 1;

		*value = stored.value;
		if (found != 0) {
			group->bytes += value->size;
			return found;
		}
	}
	return 0;
}

/* The result can be ignored: after a failure there are no values to read, and the task fails. */
static void rewind_values(spw_values *values)
{
	if (values != NULL)
		(void)spw_values_rewind(values);
}

static int add(struct group *group, PyObject *value)
{
	size_t bytes = group->bytes;

	group->bytes = 0;
	return task_add(group->task, pair_of(Py_NewRef(group->key), value), bytes);
}

static int write_piece(PyObject *spilled, struct bytes *piece, size_t *count)
{
	PyObject *result = PyObject_CallMethod(spilled, "append", "y#n", piece->data,
					       (Py_ssize_t)piece->size, (Py_ssize_t)*count);

	piece->size = 0;
	*count = 0;
	return discard(result);
}

/* Copies the values to a file, since the user may keep them after the engine has moved on. */
static PyObject *spill(struct group *group, spw_values *values)
{
	PyObject *spilled = PyObject_CallMethod(group->task->runner, "spill", NULL);
	struct bytes piece = { 0 };
	struct spw_slice value;
	size_t count = 0;
	int rc = spilled != NULL ? 0 : -1;

	rewind_values(values);
	while (rc == 0 && (rc = next_value(group, values, &value)) > 0) {
		rc = bytes_add(&piece, value.data, value.size);
		count++;
		if (rc == 0 && piece.size >= SPILLED_PIECE)
			rc = write_piece(spilled, &piece, &count);
	}
	if (rc == 0 && count > 0)
		rc = write_piece(spilled, &piece, &count);
	PyMem_Free(piece.data);
	if (rc < 0)
		Py_CLEAR(spilled);
	return spilled;
}

/* The values as a list, or in a file if they are many. */
static PyObject *gather(struct group *group, spw_values *values)
{
	size_t limit = group->bytes + spw_allowance(group->task->call) / GROUPS_PER_ALLOWANCE;
	PyObject *list = PyList_New(0);
	struct spw_slice value;
	int rc = list != NULL ? 0 : -1;

	while (rc == 0 && (rc = next_value(group, values, &value)) > 0 && group->bytes <= limit)
		rc = list_add(list, value_of(value));
	if (rc == 0)
		return list;
	Py_XDECREF(list);
	return rc > 0 ? spill(group, values) : NULL;
}

static PyObject *gather_iterable(struct group *group, spw_values *values)
{
	PyObject *gathered = gather(group, values);

	if (gathered != NULL)
		Py_SETREF(gathered, PyObject_CallOneArg(helpers.group_type, gathered));
	return gathered;
}

/* Folds the remaining values into `total`, whose reference it takes over. */
static PyObject *fold(struct group *group, spw_values *values, PyObject *total)
{
	struct spw_slice value;
	int found;

	while (total != NULL && (found = next_value(group, values, &value)) != 0) {
		PyObject *next = found > 0 ? value_of(value) : NULL;

		Py_SETREF(total,
			  next != NULL ? merge_totals(group->task->merger, total, next) : NULL);
		Py_XDECREF(next);
	}
	return total;
}

static int combine(struct group *group, spw_values *values)
{
	struct spw_slice first;
	int found = next_value(group, values, &first);

	return found <= 0 ? found : add(group, fold(group, values, value_of(first)));
}

static int cogroup(struct group *group, spw_values *left, spw_values *right)
{
	PyObject *first = gather_iterable(group, left);

	return add(group, pair_of(first, first != NULL ? gather_iterable(group, right) : NULL));
}

/* Pairs `one` with each of `others`, which weigh `bytes` apiece. */
static int pair_with_each(struct group *group, PyObject *one, PyObject *others, size_t bytes)
{
	PyObject *iterator = one != NULL ? PyObject_GetIter(others) : NULL;
	PyObject *other;
	int rc = 0;

	if (iterator == NULL)
		return -1;
	while (rc == 0 && !group->task->done && (other = PyIter_Next(iterator)) != NULL) {
		group->bytes += bytes;
		rc = add(group, pair_of(Py_NewRef(one), other));
	}
	Py_DECREF(iterator);
	return PyErr_Occurred() ? -1 : 0;
}

/* Gathers the values of the right side, and streams those of the left past them. */
static int join_matched(struct group *group, spw_values *left, spw_values *right)
{
	PyObject *others = gather(group, right);
	Py_ssize_t count = others != NULL ? PyObject_Size(others) : -1;
	size_t bytes = count > 0 ? group->bytes / (size_t)count : 0;
	struct spw_slice value;
	int rc = count < 0 ? -1 : 0;

	group->bytes = 0;
	while (rc == 0 && !group->task->done && (rc = next_value(group, left, &value)) > 0) {
		PyObject *one = value_of(value);

		rc = pair_with_each(group, one, others, bytes);
		Py_XDECREF(one);
	}
	Py_XDECREF(others);
	return rc;
}

static int join_unmatched(struct group *group, spw_values *values, bool on_left)
{
	struct spw_slice value;
	int rc = 0;

	while (rc == 0 && (rc = next_value(group, values, &value)) > 0) {
		PyObject *one = value_of(value);

		if (group->task->config->reading != READ_UNMATCHED)
			one = on_left ? pair_of(one, Py_NewRef(Py_None))
				      : pair_of(Py_NewRef(Py_None), one);
		rc = add(group, one);
	}
	return rc;
}

static int has_values(struct group *group, spw_values *values)
{
	struct spw_slice value;
	int found = next_value(group, values, &value);

	rewind_values(values);
	return found;
}

static int join(struct group *group, spw_values *left, spw_values *right)
{
	enum reading kind = group->task->config->reading;
	int on_left = has_values(group, left);
	int on_right = on_left < 0 ? -1 : has_values(group, right);

	if (on_right < 0)
		return -1;
	if (on_left && on_right)
		return kind != READ_UNMATCHED ? join_matched(group, left, right) : 0;
	if (on_left && kind != READ_INNER_JOIN && kind != READ_RIGHT_JOIN)
		return join_unmatched(group, left, true);
	if (on_right && (kind == READ_RIGHT_JOIN || kind == READ_FULL_JOIN))
		return join_unmatched(group, right, false);
	return 0;
}

static int read_key(struct group *group, spw_values *left, spw_values *right)
{
	rewind_values(left);
	rewind_values(right);
	switch (group->task->config->reading) {
	case READ_COMBINED:
		return combine(group, left);
	case READ_GROUPS:
		return add(group, gather_iterable(group, left));
	case READ_COGROUPS:
		return cogroup(group, left, right);
	default:
		assert(right != NULL);
		return join(group, left, right);
	}
}

/* The entries of `keys` are a key and its stored bytes. */
static struct group listed_key(struct task *task, PyObject *keys, Py_ssize_t index)
{
	PyObject *entry = PyList_GET_ITEM(keys, index);
	PyObject *stored = PyTuple_GET_ITEM(entry, 1);

	return (struct group){
		.task = task,
		.key = PyTuple_GET_ITEM(entry, 0),
		.original = spw_bytes(PyBytes_AS_STRING(stored), (size_t)PyBytes_GET_SIZE(stored)),
	};
}

static int list_keys(struct task *task, spw_values *values, PyObject *keys)
{
	struct spw_slice value;
	int rc = 0;

	rewind_values(values);
	while (rc >= 0 && values != NULL && spw_values_next(values, &value)) {
		struct spw_slice original = pair_split(value).original;

		rc = 0;
		for (Py_ssize_t i = 0; i < PyList_GET_SIZE(keys) && rc == 0; i++) {
			struct group known = listed_key(task, keys, i);

			rc = is_key(&known, original);
		}
		if (rc == 0)
			rc = list_add(keys, Py_BuildValue("Ny#", value_of(original), original.data,
							  (Py_ssize_t)original.size));
	}
	return rc < 0 ? -1 : 0;
}

static int read_shared(struct task *task, spw_values *left, spw_values *right)
{
	PyObject *keys = PyList_New(0);
	int rc = keys != NULL ? list_keys(task, left, keys) : -1;

	if (rc == 0)
		rc = list_keys(task, right, keys);
	for (Py_ssize_t i = 0; rc == 0 && i < PyList_GET_SIZE(keys); i++) {
		struct group group = listed_key(task, keys, i);

		rc = read_key(&group, left, right);
	}
	Py_XDECREF(keys);
	return rc;
}

static int read_any(struct task *task, struct spw_slice key, spw_values *left, spw_values *right)
{
	struct group group = { .task = task, .bytes = key.size };
	struct stored_value first;
	struct spw_slice value;
	int rc;

	if (!spw_values_next(left, &value) && (right == NULL || !spw_values_next(right, &value)))
		return 0;
	first = pair_split(value);
	if (first.shares_key)
		return read_shared(task, left, right);
	group.key = pair_key(key, &first);
	if (group.key == NULL)
		return -1;
	rc = read_key(&group, left, right);
	Py_DECREF(group.key);
	return rc;
}

int read_groups(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	struct task *task = spw_state(call);
	PyGILState_STATE lock = PyGILState_Ensure();

	return task_leave(task, task->done ? 0 : read_any(task, key, left, right), lock);
}

int read_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	return read_groups(call, key, values, NULL);
}
