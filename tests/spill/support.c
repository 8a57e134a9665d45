#include "tests/spill/support.h"

#include "spill/index.h"
#include "spill/merge.h"
#include "spill/run_writer.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct fixture {
	struct spw_env env;
	char directory[PATH_MAX];
};

static uint64_t random_state;

int env_set_up(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));
	const char *parent = getenv("TMPDIR");

	assert_non_null(fixture);
	(void)snprintf(fixture->directory, sizeof(fixture->directory), "%s/spill-test-XXXXXX",
		       parent != NULL ? parent : "/tmp");
	assert_non_null(mkdtemp(fixture->directory));
	spw_env_init(&fixture->env, 64 * SPW_MIB);
	fixture->env.directory = fixture->directory;
	random_state = 1;
	*state = &fixture->env;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void remove_directory(const char *path)
{
	assert_ok(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

int env_tear_down(void **state)
{
	struct spw_env *env = *state;

	remove_directory(env->directory);
	assert_int_equal(env->io.in_flight, 0);
	spw_env_release(env);
	assert_int_equal(env->budget.used, 0);
	assert_int_equal(env->budget.spare_bytes, 0);
	assert_true(env->budget.reclaim == NULL);
	free(env);
	return 0;
}

static int fire(void *argument, enum spw_io_step step, const char *path)
{
	struct fault *fault = argument;

	(void)path;
	if (step != fault->step)
		return 0;
	if (fault->grace > 0) {
		fault->grace--;
		return 0;
	}
	fault->fired++;
	return fault->error;
}

void inject(struct spw_env *env, struct fault *fault)
{
	env->io.fault = fault != NULL ? fire : NULL;
	env->io.fault_argument = fault;
}

/* Knuth's linear congruential generator, of which only the high bits are used. */
uint64_t random_below(uint64_t bound)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (uint64_t)((__uint128_t)random_state * bound >> 64);
}

void random_fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random_below(256);
}

void records_add(struct records *records, struct spw_slice key, struct spw_slice value)
{
	uint8_t *bytes = malloc(key.size + value.size + SPW_PADDING);

	assert_non_null(bytes);
	if (records->count == records->capacity) {
		struct spw_record *items;

		records->capacity = 2 * records->capacity + 16;
		items = realloc(records->items, records->capacity * sizeof(*items));
		assert_non_null(items);
		records->items = items;
	}
	memcpy(bytes, key.data, key.size);
	memcpy(bytes + key.size, value.data, value.size);
	/* Padding that varies, since nothing may depend on it. */
	memset(bytes + key.size + value.size, (int)(records->count % 256), SPW_PADDING);
	records->items[records->count++] =
		(struct spw_record){ { bytes, key.size }, { bytes + key.size, value.size } };
}

void records_add_all(struct records *records, const struct spw_record *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		records_add(records, items[i].key, items[i].value);
}

void records_add_noise(struct records *records, struct spw_slice key, size_t value_size)
{
	uint8_t *value = malloc(value_size + 1);

	assert_non_null(value);
	random_fill(value, value_size);
	records_add(records, key, spw_bytes(value, value_size));
	free(value);
}

struct ranked {
	struct spw_record record;
	size_t rank;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left;
	const struct ranked *b = right;
	int order = spw_compare(a->record.key, b->record.key);

	return order != 0 ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

void records_sort(struct records *records)
{
	struct ranked *ranked = calloc(records->count + 1, sizeof(*ranked));

	assert_non_null(ranked);
	for (size_t i = 0; i < records->count; i++)
		ranked[i] = (struct ranked){ records->items[i], i };
	qsort(ranked, records->count, sizeof(*ranked), compare_ranked);
	for (size_t i = 0; i < records->count; i++)
		records->items[i] = ranked[i].record;
	free(ranked);
}

void records_release(struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		free((void *)records->items[i].key.data);
	free(records->items);
	*records = (struct records){ 0 };
}

struct records records_part(struct records records, size_t start, size_t end)
{
	assert_in_range(end, start, records.count);
	return (struct records){ .items = records.items + start, .count = end - start };
}

void assert_records_equal(struct records actual, struct records expected)
{
	for (size_t i = 0; i < spw_min(actual.count, expected.count); i++) {
		if (spw_compare(actual.items[i].key, expected.items[i].key) != 0)
			fail_msg("record %zu of %zu has the wrong key", i, expected.count);
		if (spw_compare(actual.items[i].value, expected.items[i].value) != 0)
			fail_msg("record %zu of %zu has the wrong value", i, expected.count);
	}
	assert_int_equal(actual.count, expected.count);
}

/* `shared` fixed bytes, then up to `most` from an alphabet of three. */
static size_t spell(char *key, size_t shared, const char alphabet[3], size_t most)
{
	size_t size = shared + random_below(most + 1);

	memset(key, 's', shared);
	for (size_t i = shared; i < size; i++)
		key[i] = alphabet[random_below(3)];
	return size;
}

static size_t spell_path(char *key)
{
	static const size_t stretches[] = { 3, 10, 11, 12, 30 };
	size_t size = 0;

	for (size_t parts = random_below(8); parts > 0; parts--)
		size += spell(key + size, stretches[random_below(SPW_COUNT(stretches))], "///", 1);
	return size;
}

static size_t make_key(char *key, enum key_shape shape, uint64_t number)
{
	uint64_t ordered = __builtin_bswap64(shape == KEYS_ASCENDING ? number : ~number);
	size_t size;

	switch (shape) {
	case KEYS_RANDOM:
		size = random_below(24);
		random_fill(key, size);
		return size;
	case KEYS_ASCENDING:
	case KEYS_DESCENDING:
		memcpy(key, &ordered, sizeof(ordered));
		return sizeof(ordered);
	case KEYS_EQUAL:
		return spell(key, 20, "---", 0);
	case KEYS_NESTED:
		return spell(key, 0, "078", 4);
	case KEYS_NESTED_DEEP:
		return spell(key, 40, "078", 4);
	case KEYS_EXTREME:
		return spell(key, 0, "\0\0\xff", 26);
	case KEYS_PATHS:
		return spell_path(key);
	default:
		return spell(key, SPW_CUT_KEY_LIMIT - 2, "abc", 6);
	}
}

void records_generate(struct records *records, enum key_shape shape, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char key[2 * SPW_CUT_KEY_LIMIT];
		char value[200];
		size_t key_size = make_key(key, shape, i);
		int width = (int)random_below(i % 16 == 0 ? 180 : 40);
		int value_size = snprintf(value, sizeof(value), "%*" PRIx64, width,
					  random_below(UINT64_MAX));

		records_add(records, spw_bytes(key, key_size),
			    spw_bytes(value, (size_t)value_size));
	}
}

int push_all(struct spw_sink *sink, struct records records)
{
	int rc = SPW_OK;

	assert_non_null(sink);
	for (size_t done = 0; done < records.count && rc == SPW_OK;) {
		struct spw_record batch[SPW_BATCH];
		size_t wanted = spw_min(1 + random_below(SPW_BATCH + 64), SPW_BATCH);
		size_t count = spw_min(wanted, records.count - done);

		memcpy(batch, records.items + done, count * sizeof(*batch));
		rc = spw_sink_push(sink, batch, count);
		done += count;
	}
	return rc;
}

struct collector {
	struct spw_sink sink;
	struct records *records;
};

static int collect(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	assert_in_range(count, 1, SPW_BATCH);
	records_add_all(((struct collector *)sink)->records, records, count);
	memset(records, 0, count * sizeof(*records)); /* as any sink may */
	return SPW_OK;
}

struct spw_sink *collector_new(struct spw_env *env, struct records *records)
{
	static const struct spw_sink_ops ops = { .push = collect };
	struct collector *collector = spw_sink_new_last(env, &ops, sizeof(*collector));

	assert_non_null(collector);
	collector->records = records;
	return &collector->sink;
}

void write_run(struct spw_env *env, struct spw_buffer *segments, struct records records)
{
	struct spw_sink *writer = spw_run_writer_new(env, segments);

	assert_ok(push_all(writer, records));
	assert_ok(spw_sink_flush(writer));
	spw_sink_free(writer);
}

struct spw_run list_of(struct spw_buffer segments)
{
	return (struct spw_run){ SPW_ITEMS(segments, struct spw_segment),
				 SPW_LENGTH(segments, struct spw_segment) };
}

int drain(struct spw_merge *merge, struct records *records)
{
	struct spw_record *batch;
	size_t count;
	int rc;

	while ((rc = spw_merge_next(merge, &batch, &count)) == SPW_OK) {
		assert_in_range(count, 1, SPW_BATCH);
		records_add_all(records, batch, count);
	}
	return rc;
}

int merge_all(struct spw_env *env, struct spw_run list, struct records *records)
{
	struct spw_merge *merge;
	int rc;

	assert_ok(spw_merge_open(&merge, env, list, 0));
	rc = spw_merge_seek(merge, NULL, NULL);
	if (rc == SPW_OK)
		rc = drain(merge, records);
	spw_merge_free(merge);
	return rc;
}

void assert_merges_to(struct spw_env *env, struct spw_run list, struct records expected)
{
	struct records merged = { 0 };

	assert_int_equal(merge_all(env, list, &merged), SPW_DONE);
	assert_records_equal(merged, expected);
	records_release(&merged);
}
