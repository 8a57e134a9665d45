/*
 * A dict would hash and probe twice for each update, and could not say how large it is.
 *
 * Python has no cheap measure of an object and all that it holds. So a container is
 * weighed by a few of its items, and a total that keeps changing only now and then.
 */
#include "apps/python/native/table.h"

enum { FIRST_CAPACITY = 256, SAMPLED_ITEMS = 4, SAMPLED_DEPTH = 4, UPDATES_PER_WEIGHING = 8 };
enum { NUMBER_WEIGHT = 32, TEXT_WEIGHT = 64, TUPLE_WEIGHT = 48 };

/* One total has to fit a record, which may take a larger share of the limit than this. */
#define TOTALS_PER_LIMIT 8

struct entry {
	Py_hash_t hash;
	PyObject *key; /* NULL if the entry is vacant */
	PyObject *total;
	uint32_t updates;
	uint32_t weight; /* of the total */
};

struct sample {
	PyObject *items[SAMPLED_ITEMS];
	size_t count;
};

static int take_sample(PyObject *item, void *argument)
{
	struct sample *sample = argument;

	/* These belong to the program. */
	if (!PyType_Check(item) && !PyModule_Check(item) && !PyFunction_Check(item))
		sample->items[sample->count++] = Py_NewRef(item);
	return sample->count == SAMPLED_ITEMS;
}

/* Neither this nor the weighing fails: an object that will not tell counts as small. */
static size_t own_size(PyObject *object)
{
	PyObject *answer = PyObject_CallOneArg(helpers.size_of, object);
	Py_ssize_t size = answer != NULL ? PyLong_AsSsize_t(answer) : -1;

	Py_XDECREF(answer);
	if (size >= 0)
		return (size_t)size;
	PyErr_Clear();
	return TUPLE_WEIGHT;
}

static size_t weigh(PyObject *object, int depth);

static size_t weigh_contents(PyObject *object, int depth)
{
	struct sample sample = { .count = 0 };
	Py_ssize_t length;
	size_t weight = 0;

	if (depth == SAMPLED_DEPTH || !PyObject_IS_GC(object) || PyType_Check(object))
		return 0;
	Py_TYPE(object)->tp_traverse(object, take_sample, &sample);
	for (size_t i = 0; i < sample.count; i++) {
		weight += weigh(sample.items[i], depth + 1);
		Py_DECREF(sample.items[i]);
	}
	if (sample.count < SAMPLED_ITEMS && !PyDict_Check(object))
		return weight;
	length = PyObject_LengthHint(object, (Py_ssize_t)2 * SAMPLED_ITEMS);
	if (length < 0)
		PyErr_Clear();
	if (length <= 0 || sample.count == 0)
		return weight;
	weight /= sample.count;
	/* A dict shows only its values if its keys are strings. */
	return (size_t)length * (PyDict_Check(object) ? 2 * weight + TEXT_WEIGHT : weight);
}

static size_t weigh(PyObject *object, int depth)
{
	int overflow = 0;

	if (PyUnicode_CheckExact(object))
		return TEXT_WEIGHT + (size_t)PyUnicode_GET_LENGTH(object) * PyUnicode_KIND(object);
	if (PyLong_CheckExact(object))
		PyLong_AsLongLongAndOverflow(object, &overflow);
	if ((PyLong_CheckExact(object) && overflow == 0) || PyFloat_CheckExact(object))
		return NUMBER_WEIGHT;
	if (object == Py_None)
		return 0;
	if (PyTuple_CheckExact(object))
		return TUPLE_WEIGHT + (size_t)PyTuple_GET_SIZE(object) * sizeof(PyObject *) +
		       weigh_contents(object, depth);
	return own_size(object) + weigh_contents(object, depth);
}

static void weigh_total(struct table *table, struct entry *entry)
{
	size_t weight = weigh(entry->total, 0);

	table->weight -= entry->weight;
	entry->weight = weight < UINT32_MAX ? (uint32_t)weight : UINT32_MAX;
	table->weight += entry->weight;
}

/* An int is its own hash, so neighbours must be scattered. */
static size_t home(const struct table *table, Py_hash_t hash)
{
	return (size_t)(((uint64_t)hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32) &
	       (table->capacity - 1);
}

static int grow(struct table *table)
{
	struct entry *old = table->entries;
	size_t old_capacity = table->capacity;
	size_t capacity = old_capacity > 0 ? 2 * old_capacity : FIRST_CAPACITY;
	struct entry *entries = PyMem_Calloc(capacity, sizeof(*entries));

	if (entries == NULL) {
		PyErr_NoMemory();
		return -1;
	}
	table->entries = entries;
	table->capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++) {
		size_t at = home(table, old[i].hash);

		if (old[i].key == NULL)
			continue;
		while (entries[at].key != NULL)
			at = (at + 1) & (capacity - 1);
		entries[at] = old[i];
	}
	PyMem_Free(old);
	return 0;
}

void table_prefetch_entry(const struct table *table, Py_hash_t hash)
{
	if (table->capacity > 0)
		__builtin_prefetch(&table->entries[home(table, hash)]);
}

void table_prefetch_objects(const struct table *table, Py_hash_t hash)
{
	if (table->capacity == 0)
		return;
	for (size_t at = home(table, hash); table->entries[at].key != NULL;
	     at = (at + 1) & (table->capacity - 1)) {
		const struct entry *entry = &table->entries[at];

		if (entry->hash != hash)
			continue;
		__builtin_prefetch(entry->key);
		/* The text of a short string. */
		__builtin_prefetch((const char *)entry->key + sizeof(PyASCIIObject));
		__builtin_prefetch(entry->total);
		return;
	}
}

static inline int are_equal(PyObject *first, PyObject *second)
{
	if (!PyUnicode_CheckExact(first) || !PyUnicode_CheckExact(second) ||
	    !PyUnicode_IS_COMPACT_ASCII(first) || !PyUnicode_IS_COMPACT_ASCII(second))
		return PyObject_RichCompareBool(first, second, Py_EQ);
	return PyUnicode_GET_LENGTH(first) == PyUnicode_GET_LENGTH(second) &&
	       memcmp(PyUnicode_DATA(first), PyUnicode_DATA(second),
		      (size_t)PyUnicode_GET_LENGTH(first)) == 0;
}

/* The key's entry, or the vacant one where it belongs. */
static struct entry *find(const struct table *table, PyObject *key, Py_hash_t hash)
{
	for (size_t at = home(table, hash);; at = (at + 1) & (table->capacity - 1)) {
		struct entry *entry = &table->entries[at];
		int equal;

		if (entry->key == NULL)
			return entry;
		if (entry->hash != hash)
			continue;
		equal = are_equal(entry->key, key);
		if (equal != 0)
			return equal > 0 ? entry : NULL;
	}
}

static bool is_crowded(const struct table *table)
{
	return table->count >= table->capacity / 8 * 5;
}

static int check_limit(const struct table *table, const struct entry *changed)
{
	/* While it grows, the table has the old entries and twice as many new ones. */
	size_t entries = table->capacity * sizeof(struct entry) * (is_crowded(table) ? 3 : 1);

	if (changed->weight > table->limit / TOTALS_PER_LIMIT)
		return TABLE_FULL;
	return table->weight + entries > table->limit ? TABLE_FULL : 0;
}

static int update(struct table *table, struct entry *entry, PyObject *value, PyObject *merge)
{
	PyObject *arguments[] = { entry->total, value };
	PyObject *total = PyObject_Vectorcall(merge, arguments, 2, NULL);

	if (total == NULL)
		return -1;
	Py_SETREF(entry->total, total);
	entry->updates++;
	/* Text may grow by much at once, and is quick to weigh. */
	if (entry->updates % UPDATES_PER_WEIGHING != 0 && entry->updates > 2 &&
	    !PyUnicode_CheckExact(total))
		return 0;
	weigh_total(table, entry);
	return check_limit(table, entry);
}

int table_add(struct table *table, Py_hash_t hash, PyObject *key, PyObject *value, PyObject *create,
	      PyObject *merge)
{
	struct entry *entry;
	PyObject *total;

	if (is_crowded(table) && grow(table) < 0)
		return -1;
	entry = find(table, key, hash);
	if (entry == NULL)
		return -1;
	if (entry->key != NULL)
		return update(table, entry, value, merge);
	total = create == Py_None ? Py_NewRef(value) : PyObject_CallOneArg(create, value);
	if (total == NULL)
		return -1;
	*entry = (struct entry){ .hash = hash, .key = Py_NewRef(key), .total = total };
	table->count++;
	table->weight += weigh(key, 0);
	weigh_total(table, entry);
	return check_limit(table, entry);
}

int table_drain(struct table *table, table_visitor *visit, void *argument)
{
	enum { AHEAD = 16 };
	int rc = 0;

	for (size_t i = 0; i < table->capacity; i++) {
		struct entry *entry = &table->entries[i];

		if (i + AHEAD < table->capacity && entry[AHEAD].key != NULL)
			__builtin_prefetch(entry[AHEAD].key);
		if (entry->key != NULL && visit != NULL && rc == 0)
			rc = visit(argument, entry->key, entry->total);
		Py_CLEAR(entry->key);
		Py_CLEAR(entry->total);
	}
	table->count = 0;
	table->weight = 0;
	return rc;
}

void table_clear(struct table *table)
{
	table_drain(table, NULL, NULL);
	PyMem_Free(table->entries);
	table->entries = NULL;
	table->capacity = 0;
}
