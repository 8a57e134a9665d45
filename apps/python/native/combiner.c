/*
 * A dict would hash and probe twice for each update, and could not say how large it is.
 *
 * Weighing a large total at every update would take quadratic time. So a total is taken to
 * grow by the weight of each value, and is weighed again once its values have cost as much
 * effort as that takes. A function may also add weight of its own making, so a total is weighed
 * whenever its updates have doubled, too.
 */
#include "apps/python/native/combiner.h"

enum { FIRST_CAPACITY = 256 };
/* What an update costs besides the weighing, and a total that is always worth weighing. */
enum { EFFORT_OF_AN_UPDATE = 1, SMALL_EFFORT = 24 };

/* A total has to fit a record when it is drained, so it may take only this part of the limit. */
#define TOTALS_PER_LIMIT 8

/* A full combiner keeps its hot keys with small totals, up to this part of its size. */
#define KEPT_FRACTION 4
#define GREATEST_KEPT_TOTAL 1024

struct entry {
	Py_hash_t hash;
	PyObject *key; /* NULL if the entry is vacant */
	PyObject *total;
	uint32_t weight;       /* of the total */
	uint16_t updates : 15; /* wraps around */
	uint16_t is_hot : 1;   /* it has been found since the combiner was last full */
	uint16_t credit;       /* the effort that may pass before the total is weighed again */
};

static int weigh_part(struct combiner *combiner, PyObject *object, struct weight *weight)
{
	return weigh_thoroughly(&combiner->scale, object, combiner->limit / TOTALS_PER_LIMIT,
				weight);
}

static void set_weight(struct combiner *combiner, struct entry *entry, size_t bytes)
{
	assert(combiner->weight >= entry->weight);
	combiner->weight -= entry->weight;
	entry->weight = bytes < UINT32_MAX ? (uint32_t)bytes : UINT32_MAX;
	combiner->weight += entry->weight;
}

static int weigh_total(struct combiner *combiner, struct entry *entry)
{
	struct weight weight;

	if (weigh_part(combiner, entry->total, &weight) < 0)
		return -1;
	set_weight(combiner, entry, weight.bytes);
	entry->credit = weight.effort < UINT16_MAX ? (uint16_t)weight.effort : UINT16_MAX;
	return 0;
}

/* Brings the entry's weight up to date, now that `value` has been folded into it. */
static int account_for(struct combiner *combiner, struct entry *entry, PyObject *value)
{
	struct weight added;
	bool has_doubled;

	entry->updates++;
	has_doubled = (entry->updates & (entry->updates - 1)) == 0;
	if (entry->credit <= SMALL_EFFORT || has_doubled)
		return weigh_total(combiner, entry);
	if (weigh_part(combiner, value, &added) < 0)
		return -1;
	added.effort += EFFORT_OF_AN_UPDATE;
	if (added.effort + SMALL_EFFORT >= entry->credit)
		return weigh_total(combiner, entry);
	entry->credit -= (uint16_t)added.effort;
	set_weight(combiner, entry, entry->weight + added.bytes);
	return 0;
}

/* An int is its own hash, so neighbours must be scattered. */
static size_t home(const struct combiner *combiner, Py_hash_t hash)
{
	return (size_t)(((uint64_t)hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32) &
	       (combiner->capacity - 1);
}

static int grow(struct combiner *combiner)
{
	struct entry *old = combiner->entries;
	size_t old_capacity = combiner->capacity;
	size_t capacity = old_capacity > 0 ? 2 * old_capacity : FIRST_CAPACITY;
	struct entry *entries = PyMem_Calloc(capacity, sizeof(*entries));

	if (entries == NULL) {
		PyErr_NoMemory();
		return -1;
	}
	combiner->entries = entries;
	combiner->capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++) {
		size_t at = home(combiner, old[i].hash);

		if (old[i].key == NULL)
			continue;
		while (entries[at].key != NULL)
			at = (at + 1) & (capacity - 1);
		entries[at] = old[i];
	}
	PyMem_Free(old);
	return 0;
}

void combiner_prefetch_entry(const struct combiner *combiner, Py_hash_t hash)
{
	if (combiner->capacity > 0)
		__builtin_prefetch(&combiner->entries[home(combiner, hash)]);
}

/* This and prefetch_ahead() must be inlined: GCC drops a call to a function that only prefetches.
 */
__attribute__((always_inline)) static inline void prefetch_objects(const struct entry *entry)
{
	__builtin_prefetch(entry->key);
	/* The text of a short string. */
	__builtin_prefetch((const char *)entry->key + sizeof(PyASCIIObject) + 8);
	__builtin_prefetch(entry->total);
}

void combiner_prefetch_objects(const struct combiner *combiner, Py_hash_t hash)
{
	if (combiner->capacity == 0)
		return;
	for (size_t at = home(combiner, hash); combiner->entries[at].key != NULL;
	     at = (at + 1) & (combiner->capacity - 1)) {
		const struct entry *entry = &combiner->entries[at];

		if (entry->hash != hash)
			continue;
		prefetch_objects(entry);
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
static struct entry *find(const struct combiner *combiner, PyObject *key, Py_hash_t hash)
{
	for (size_t at = home(combiner, hash);; at = (at + 1) & (combiner->capacity - 1)) {
		struct entry *entry = &combiner->entries[at];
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

static bool is_crowded(const struct combiner *combiner)
{
	return combiner->count >= combiner->capacity / 8 * 5;
}

static int check_limit(const struct combiner *combiner, const struct entry *changed)
{
	/* While it grows, the combiner has the old entries and twice as many new ones. */
	size_t entries = combiner->capacity * sizeof(struct entry) * (is_crowded(combiner) ? 3 : 1);

	if (changed->weight > combiner->limit / TOTALS_PER_LIMIT)
		return COMBINER_FULL;
	return combiner->weight + entries > combiner->limit ? COMBINER_FULL : 0;
}

/* Of a number or a short tuple that holds nothing else. Returns 0 for any other object. */
static inline size_t count_small_numbers(PyObject *object)
{
	if (!PyTuple_CheckExact(object))
		return is_small_number(object) ? 1 : 0;
	if (PyTuple_GET_SIZE(object) > SMALL_EFFORT)
		return 0;
	for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(object); i++) {
		if (!is_small_number(PyTuple_GET_ITEM(object, i)))
			return 0;
	}
	return (size_t)PyTuple_GET_SIZE(object);
}

static int update(struct combiner *combiner, struct entry *entry, PyObject *value,
		  struct merger merger)
{
	size_t numbers = count_small_numbers(entry->total);
	PyObject *total = merge_totals(merger, entry->total, value);

	if (total == NULL)
		return -1;
	Py_SETREF(entry->total, total);
	entry->is_hot = true;
	/* Counts, sums and tuples of them, which are the usual case, keep their weight. */
	if (numbers > 0 && count_small_numbers(total) == numbers)
		return 0;
	return account_for(combiner, entry, value) < 0 ? -1 : check_limit(combiner, entry);
}

int combiner_add(struct combiner *combiner, Py_hash_t hash, PyObject *key, PyObject *value,
		 PyObject *create, struct merger merger)
{
	struct weight key_weight;
	struct entry *entry;
	PyObject *total;

	if (is_crowded(combiner) && grow(combiner) < 0)
		return -1;
	entry = find(combiner, key, hash);
	if (entry == NULL)
		return -1;
	if (entry->key != NULL)
		return update(combiner, entry, value, merger);
	total = create == Py_None ? Py_NewRef(value) : PyObject_CallOneArg(create, value);
	if (total == NULL)
		return -1;
	*entry = (struct entry){ .hash = hash, .key = Py_NewRef(key), .total = total };
	combiner->count++;
	assert(combiner->count < combiner->capacity);
	if (weigh_part(combiner, key, &key_weight) < 0 || weigh_total(combiner, entry) < 0)
		return -1;
	combiner->weight += key_weight.bytes;
	return check_limit(combiner, entry);
}

__attribute__((always_inline)) static inline void prefetch_ahead(const struct combiner *combiner,
								 size_t at)
{
	enum { AHEAD = 24 };
	const struct entry *coming = &combiner->entries[(at + AHEAD) & (combiner->capacity - 1)];

	if (coming->key != NULL)
		prefetch_objects(coming);
}

/* Passes on an entry that has left the table, unless something has failed already. */
static int pass_on(struct entry entry, int rc, combiner_visitor *visit, void *argument)
{
	if (visit != NULL && rc == 0)
		rc = visit(argument, entry.key, entry.total);
	Py_DECREF(entry.key);
	Py_DECREF(entry.total);
	return rc;
}

/* False if it is not worth its room, or has none. */
static bool keep(struct combiner *combiner, struct entry entry, int *rc)
{
	struct weight key_weight;
	size_t at = home(combiner, entry.hash);

	if (!entry.is_hot || entry.weight > GREATEST_KEPT_TOTAL ||
	    combiner->weight > combiner->limit / KEPT_FRACTION ||
	    combiner->count >= combiner->capacity / KEPT_FRACTION)
		return false;
	*rc = weigh_part(combiner, entry.key, &key_weight);
	if (*rc < 0)
		return false;
	while (combiner->entries[at].key != NULL)
		at = (at + 1) & (combiner->capacity - 1);
	entry.is_hot = false;
	combiner->entries[at] = entry;
	combiner->count++;
	combiner->weight += key_weight.bytes + entry.weight;
	return true;
}

/*
 * The sweep starts behind a vacant entry, so it meets each key after that key's home. A key that is
 * put back therefore lands where the sweep has been.
 */
static int sweep(struct combiner *combiner, bool keeps_hot, combiner_visitor *visit, void *argument)
{
	size_t vacant = 0;
	int rc = 0;

	while (vacant < combiner->capacity && combiner->entries[vacant].key != NULL)
		vacant++;
	combiner->count = 0;
	combiner->weight = 0;
	for (size_t step = 1; step < combiner->capacity; step++) {
		size_t at = (vacant + step) & (combiner->capacity - 1);
		struct entry entry = combiner->entries[at];

		prefetch_ahead(combiner, at);
		if (entry.key == NULL)
			continue;
		combiner->entries[at] = (struct entry){ .key = NULL };
		if (!keeps_hot || rc < 0 || !keep(combiner, entry, &rc))
			rc = pass_on(entry, rc, visit, argument);
	}
	return rc;
}

int combiner_make_room(struct combiner *combiner, combiner_visitor *visit, void *argument)
{
	return sweep(combiner, true, visit, argument);
}

int combiner_drain(struct combiner *combiner, combiner_visitor *visit, void *argument)
{
	return sweep(combiner, false, visit, argument);
}

void combiner_clear(struct combiner *combiner)
{
	combiner_drain(combiner, NULL, NULL);
	scale_release(&combiner->scale);
	PyMem_Free(combiner->entries);
	combiner->entries = NULL;
	combiner->capacity = 0;
}
