/* tests/engine/task/large_record_test.c - records near the limit, and long chains of operators. */
#include <stdlib.h>

#include "tests/engine/support/jobs.h"

/* An eighth of a worker's share of 32M is 1408 KiB. */
enum { RECORDS = 8, LARGE = 1400 * 1024 };

/* Either the key or the value is large. Both end in the record's number. */
static int emit_large(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	size_t key_size = *(const bool *)spw_config(call) ? LARGE - 1 : 1;
	uint8_t *bytes;
	int result = spw_emit_reserve(call, LARGE, (void **)&bytes);

	(void)key;
	if (result < 0)
		return result;
	memset(bytes, 'x', LARGE);
	bytes[key_size - 1] = bytes[LARGE - 1] = (uint8_t)(spw_value_int(value) * 7 % RECORDS);
	spw_emit_commit(call, key_size, LARGE - key_size);
	return SPW_OK;
}

static int unchanged(spw_call *call, struct spw_record *record)
{
	(void)call;
	(void)record;
	return SPW_OK;
}

static int keep_last(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		     struct spw_slice value)
{
	(void)key;
	return spw_accumulator_set(call, total, value);
}

static int pass_right(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	(void)left;
	return spw_emit(call, right->key, right->value);
}

static const struct spw_shuffle_options three = { .partitions = 3 };

static spw_dataset *mapped(spw_dataset *large)
{
	return spw_sort_by_key(spw_map(large, unchanged, NULL), &three);
}

static spw_dataset *reduced(spw_dataset *large)
{
	return spw_cache(spw_reduce_by_key(spw_union(large, large), keep_last, &three));
}

static spw_dataset *reduced_twice(spw_dataset *large)
{
	return spw_reduce_by_key(spw_reduce_by_key(large, keep_last, &three), keep_last,
				 &(struct spw_shuffle_options){ .partitions = 2 });
}

static spw_dataset *distinct(spw_dataset *large)
{
	return spw_distinct(spw_union(large, large), 3);
}

static spw_dataset *top(spw_dataset *large)
{
	return spw_top(large, RECORDS, SPW_DESCENDING);
}

static spw_dataset *joined(spw_dataset *large)
{
	return spw_join(large, large, SPW_FULL_JOIN, pass_right, NULL, &three);
}

static spw_dataset *joined_and_sorted(spw_dataset *large)
{
	return spw_sort_by_key(joined(large), NULL);
}

static spw_dataset *zipped(spw_dataset *large)
{
	return spw_sort_by_key(spw_zip(large, large, pass_right, NULL), NULL);
}

static spw_dataset *crossed(spw_dataset *large)
{
	return spw_cross(spw_take(large, 1), large, pass_right, NULL);
}

static const struct large_case {
	const char *name;
	spw_dataset *(*build)(spw_dataset *large);
} cases[] = {
	{ "map and sort", mapped },
	{ "reduce", reduced },
	{ "reduce twice", reduced_twice },
	{ "distinct", distinct },
	{ "top", top },
	{ "join", joined },
	{ "join and sort", joined_and_sorted },
	{ "zip and sort", zipped },
	{ "cross", crossed },
};

static uint8_t last_byte(struct spw_slice bytes)
{
	return ((const uint8_t *)bytes.data)[bytes.size - 1];
}

static void assert_all_arrive(const struct large_case *row, bool large_keys)
{
	const struct spw_closure closure = { .config = &large_keys, .config_size = sizeof(bool) };
	spw_job *job = new_job("32M", "2");
	spw_dataset *large = spw_flat_map(spw_range(job, 0, RECORDS), emit_large, &closure);
	struct spw_record record;
	spw_iterator *iterator;
	uint64_t seen = 0;

	assert_ok(job, spw_collect(row->build(large), &iterator));
	while (spw_iterator_next(iterator, &record) == SPW_OK) {
		assert_int_equal(record.key.size + record.value.size, LARGE);
		assert_int_equal(last_byte(record.key), last_byte(record.value));
		seen += UINT64_C(1) << last_byte(record.key);
	}
	assert_int_equal(seen, (UINT64_C(1) << RECORDS) - 1);
	assert_within_budget(spw_job_stat(job, "peak_memory_bytes"), MEBIBYTES(32));
	finish_job(job);
}

static void large_records_pass_through(void **state)
{
	assert_all_arrive(*state, false);
	assert_all_arrive(*state, true);
}

static int add_one(spw_call *call, struct spw_record *record)
{
	int64_t *number = spw_state(call);

	*number = spw_value_int(record->value) + 1;
	record->value = spw_int_value(number);
	return SPW_OK;
}

static void five_hundred_maps_fit_32m_and_keep_their_order(void **state)
{
	const struct spw_closure closure = { .state_size = sizeof(int64_t) };
	spw_job *job = new_job("32M", "2");
	spw_dataset *numbers = spw_sort_by_key(spw_range(job, 0, 10), &three);
	struct spw_slice sum;

	(void)state;
	for (int i = 0; i < 500; i++)
		numbers = spw_map_values(numbers, add_one, &closure);
	assert_ok(job, spw_reduce(spw_reduce_by_key(numbers, spw_sum_int, &three), spw_sum_int,
				  NULL, &sum));
	assert_int_equal(spw_value_int(sum), 45 + 10 * 500);
	assert_int_equal(spw_job_stat(job, "shuffles"), 1);
	finish_job(job);
}

int main(void)
{
	struct CMUnitTest tests[COUNT_OF(cases) + 1] = {
		FOLDER_TEST(five_hundred_maps_fit_32m_and_keep_their_order),
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		tests[i + 1] = folder_case(cases[i].name, large_records_pass_through, &cases[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
