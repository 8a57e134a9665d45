/* tests/engine/task/hot_key_test.c - one key with more values than fit in memory, in every
 * operator. */
#include <stdlib.h>

#include "tests/engine/support/jobs.h"

/* Values count up, so that their order can be checked. Zeros pad them, which spares the disk. */
enum { HOT_VALUES = 100000, VALUE_WORDS = 50, COLD_VALUES = 2 };

#define HOT_SUM ((int64_t)HOT_VALUES * (HOT_VALUES - 1) / 2)

static int emit_hot(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const int64_t words[VALUE_WORDS] = { spw_value_int(value) };

	(void)key;
	return spw_emit(call, spw_string("hot"), spw_bytes(words, sizeof(words)));
}

static spw_dataset *one_key(spw_job *job, int64_t values)
{
	return spw_flat_map(spw_range(job, 0, values), emit_hot, NULL);
}

static int pass_values(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int result = SPW_OK;

	while (result == SPW_OK && spw_values_next(values, &value))
		result = spw_emit(call, key, value);
	return result;
}

static int pass_both(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	int result = pass_values(call, key, left);

	if (result == SPW_OK)
		result = spw_values_rewind(left);
	if (result == SPW_OK)
		result = pass_values(call, key, right);
	return result == SPW_OK ? pass_values(call, key, left) : result;
}

static int pass_left(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	const struct spw_record *record = left ? left : right;

	return spw_emit(call, record->key, record->value);
}

static int pass_right(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	return pass_left(call, right, left);
}

static const struct spw_shuffle_options three = { .partitions = 3 };

static spw_dataset *sorted(spw_job *job, spw_dataset *hot)
{
	(void)job;
	return spw_cache(spw_sort_by_key(hot, &three));
}

static spw_dataset *grouped(spw_job *job, spw_dataset *hot)
{
	(void)job;
	return spw_group_by_key(hot, pass_values, NULL, &three);
}

static spw_dataset *distinct(spw_job *job, spw_dataset *hot)
{
	(void)job;
	return spw_distinct(spw_union(hot, hot), 0);
}

static spw_dataset *top(spw_job *job, spw_dataset *hot)
{
	return spw_top(spw_union(hot, one_key(job, 5)), HOT_VALUES, SPW_DESCENDING);
}

static spw_dataset *cogrouped(spw_job *job, spw_dataset *hot)
{
	return spw_cogroup(hot, one_key(job, HOT_VALUES), pass_both, NULL, NULL);
}

static spw_dataset *joined_on_the_left(spw_job *job, spw_dataset *hot)
{
	return spw_join(hot, one_key(job, 1), SPW_INNER_JOIN, pass_left, NULL, &three);
}

static spw_dataset *joined_on_the_right(spw_job *job, spw_dataset *hot)
{
	return spw_join(one_key(job, COLD_VALUES), hot, SPW_LEFT_JOIN, pass_right, NULL, NULL);
}

static spw_dataset *unmatched_on_the_left(spw_job *job, spw_dataset *hot)
{
	return spw_join(hot, spw_range(job, 0, 9), SPW_LEFT_JOIN, pass_left, NULL, NULL);
}

static spw_dataset *unmatched_on_the_right(spw_job *job, spw_dataset *hot)
{
	return spw_join(one_key(job, 0), hot, SPW_FULL_JOIN, pass_right, NULL, &three);
}

static spw_dataset *crossed(spw_job *job, spw_dataset *hot)
{
	return spw_cross(one_key(job, COLD_VALUES), hot, pass_right, NULL);
}

static spw_dataset *zipped(spw_job *job, spw_dataset *hot)
{
	return spw_zip(one_key(job, HOT_VALUES), hot, pass_right, NULL);
}

static const struct hot_case {
	const char *name;
	spw_dataset *(*build)(spw_job *job, spw_dataset *hot);
	int64_t rounds; /* how often the result has all the values */
	bool reorders;
} cases[] = {
	{ "sort", sorted, 1 },
	{ "group", grouped, 1 },
	{ "distinct", distinct, 1, true },
	{ "top", top, 1 },
	{ "cogroup", cogrouped, 3 },
	{ "left of a join", joined_on_the_left, 1 },
	{ "right of a join", joined_on_the_right, COLD_VALUES },
	{ "unmatched left of a join", unmatched_on_the_left, 1 },
	{ "unmatched right of a join", unmatched_on_the_right, 1 },
	{ "cross", crossed, COLD_VALUES },
	{ "zip", zipped, 1 },
};

static void finish_within_budget(spw_job *job)
{
	assert_within_budget(spw_job_stat(job, "peak_memory_bytes"), MEBIBYTES(32));
	finish_job(job);
}

static void all_values_pass_through(void **state)
{
	const struct hot_case *row = *state;
	spw_job *job = new_job("32M", "2");
	struct spw_record record;
	spw_iterator *iterator;
	int64_t count = 0;
	int64_t sum = 0;

	assert_ok(job, spw_collect(row->build(job, one_key(job, HOT_VALUES)), &iterator));
	for (; spw_iterator_next(iterator, &record) == SPW_OK; count++) {
		sum += spw_value_int(record.value);
		if (!row->reorders)
			assert_int_equal(spw_value_int(record.value), count % HOT_VALUES);
	}
	assert_int_equal(count, row->rounds * HOT_VALUES);
	assert_int_equal(sum, row->rounds * HOT_SUM);
	finish_within_budget(job);
}

/* The sorted dataset has yet to be combined, and tasks must not divide its key. */
static void all_values_are_combined(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *hot = spw_cache(spw_sort_by_key(one_key(job, HOT_VALUES), NULL));
	struct spw_record record;

	(void)state;
	assert_ok(job, spw_first(spw_count_by_key(hot, NULL), &record));
	assert_int_equal(spw_value_int(record.value), HOT_VALUES);
	assert_ok(job, spw_first(spw_reduce_by_key(hot, spw_sum_int, NULL), &record));
	assert_int_equal(spw_value_int(record.value), HOT_SUM);
	assert_ok(job, spw_reduce(hot, spw_sum_int, NULL, &record.value));
	assert_int_equal(spw_value_int(record.value), HOT_SUM);
	finish_within_budget(job);
}

int main(void)
{
	struct CMUnitTest tests[COUNT_OF(cases) + 1] = { FOLDER_TEST(all_values_are_combined) };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		tests[i + 1] = folder_case(cases[i].name, all_values_pass_through, &cases[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
