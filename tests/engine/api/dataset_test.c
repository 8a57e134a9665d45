/* tests/engine/api/dataset_test.c - worked examples, and what a plan does and does not do. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/engine/support/jobs.h"

static void assert_saved_as(spw_job *job, spw_dataset *dataset, enum spw_value_format format,
			    const char *expected)
{
	const struct spw_save_options options = { .format = format };

	assert_ok(job, spw_save_text(dataset, OUTPUT, &options));
	assert_file_text(OUTPUT, expected);
}

static uint64_t count_of(spw_job *job, spw_dataset *dataset)
{
	uint64_t count;

	assert_ok(job, spw_count(dataset, &count));
	return count;
}

/* Worked examples */

static int square(spw_call *call, struct spw_record *record)
{
	int64_t *number = spw_state(call);

	*number = spw_value_int(record->value) * spw_value_int(record->value);
	*record = (struct spw_record){ spw_string(""), spw_int_value(number) };
	return SPW_OK;
}

static int is_even(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)call;
	(void)key;
	return spw_value_int(value) % 2 == 0;
}

static int print_value(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)key;
	return emit_line(call, "%" PRId64, spw_value_int(value));
}

static void assert_numbers(spw_job *job, spw_dataset *dataset, const char *expected)
{
	assert_saved_as(job, spw_flat_map(dataset, print_value, NULL), SPW_VALUE_TEXT, expected);
}

static void one_two_three(void **state)
{
	const struct spw_closure closure = { .state_size = sizeof(int64_t) };
	spw_job *job = new_job("32M", "2");
	spw_dataset *numbers = spw_range(job, 1, 4);
	spw_dataset *squares = spw_map(numbers, square, &closure);
	struct spw_slice sum;

	(void)state;
	assert_numbers(job, squares, "1\n4\n9\n");
	assert_numbers(job, spw_filter(squares, is_even, NULL), "4\n");
	assert_numbers(job, spw_take(numbers, 2), "1\n2\n");
	assert_int_equal(count_of(job, numbers), 3);
	assert_ok(job, spw_reduce(numbers, spw_sum_int, NULL, &sum));
	assert_int_equal(spw_value_int(sum), 6);
	finish_job(job);
}

static int list_ints(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	char digits[8];
	size_t count = 0;

	while (count < sizeof(digits) && spw_values_next(values, &value))
		digits[count++] = (char)('0' + spw_value_int(value));
	return spw_emit(call, key, spw_bytes(digits, count));
}

static void cats_and_dogs(void **state)
{
	static const struct spw_record records[] = { { LITERAL("cat"), LITERAL("\1") },
						     { LITERAL("dog"), LITERAL("\1") },
						     { LITERAL("cat"), LITERAL("\2") } };
	spw_job *job = new_job("32M", "2");
	spw_dataset *pets = spw_from_records(job, records, COUNT_OF(records));

	(void)state;
	assert_saved_as(job, spw_reduce_by_key(pets, spw_sum_int, NULL), SPW_VALUE_INT,
			"cat\t3\ndog\t1\n");
	assert_saved_as(job, spw_group_by_key(pets, list_ints, NULL, NULL), SPW_VALUE_TEXT,
			"cat\t12\ndog\t1\n");
	assert_saved_as(job, spw_sort_by_key(pets, NULL), SPW_VALUE_INT,
			"cat\t1\ncat\t2\ndog\t1\n");
	finish_job(job);
}

#define SLICE_ARGUMENTS(slice) (int)(slice).size, (const char *)(slice).data

static int print_pair(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	return emit_line(call, "%.*s %.*s %.*s", SLICE_ARGUMENTS(left->key),
			 SLICE_ARGUMENTS(left->value), SLICE_ARGUMENTS(right->value));
}

static int print_cogroup(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	struct spw_slice value;
	int result = emit_line(call, "%.*s:", SLICE_ARGUMENTS(key));

	while (result == SPW_OK && spw_values_next(left, &value))
		result = emit_line(call, "< %.*s", SLICE_ARGUMENTS(value));
	while (result == SPW_OK && spw_values_next(right, &value))
		result = emit_line(call, "> %.*s", SLICE_ARGUMENTS(value));
	return result;
}

static void visits_and_page_names(void **state)
{
	static const struct spw_record pages[] = { { LITERAL("index.html"), LITERAL("Home") },
						   { LITERAL("about.html"), LITERAL("About") } };
	spw_job *job = new_job("32M", "2");
	spw_dataset *visits =
		read_pairs(job, "index.html 1.2.3.4\nabout.html 3.4.5.6\nindex.html 1.3.3.1\n");
	spw_dataset *names = spw_from_records(job, pages, COUNT_OF(pages));

	(void)state;
	assert_saved_as(
		job, spw_join(visits, names, SPW_INNER_JOIN, print_pair, NULL, NULL),
		SPW_VALUE_TEXT,
		"about.html 3.4.5.6 About\nindex.html 1.2.3.4 Home\nindex.html 1.3.3.1 Home\n");
	assert_saved_as(
		job, spw_cogroup(visits, names, print_cogroup, NULL, NULL), SPW_VALUE_TEXT,
		"about.html:\n< 3.4.5.6\n> About\nindex.html:\n< 1.2.3.4\n< 1.3.3.1\n> Home\n");
	finish_job(job);
}

static void a_hash_join_keeps_the_left_order_and_shuffles_nothing(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *visits = read_pairs(job, "b 1\nc 2\na 3\nb 4\n");
	struct spw_record names[] = { { LITERAL("b"), LITERAL("y") },
				      { LITERAL("a"), LITERAL("z") },
				      { LITERAL("b"), LITERAL("x") } };
	spw_dataset *right = spw_from_records(job, names, COUNT_OF(names));
	uint64_t count;

	(void)state;
	assert_saved_as(job, spw_hash_join(visits, right, SPW_INNER_JOIN, print_pair, NULL),
			SPW_VALUE_TEXT, "b 1 y\nb 1 x\na 3 z\nb 4 y\nb 4 x\n");
	assert_int_equal(spw_job_stat(job, "shuffles"), 0);
	assert_null(spw_hash_join(visits, right, SPW_FULL_JOIN, print_pair, NULL));
	right = spw_range(job, 0, 2000000);
	assert_int_equal(
		spw_count(spw_hash_join(visits, right, SPW_INNER_JOIN, print_pair, NULL), &count),
		SPW_EMEMORY);
	assert_non_null(strstr(spw_job_error(job), "broadcast"));
	finish_job(job);
}

/* Makes the line "name digit" a tuple, with the digit as its value too. */
static int key_by_name_and_digit(spw_call *call, struct spw_slice name, struct spw_slice digit)
{
	uint8_t key[32];
	size_t size = spw_key_put_string(key, name, SPW_ASCENDING);

	size += spw_key_put_int(key + size, (int64_t)parse_number(digit), SPW_DESCENDING);
	return spw_emit(call, spw_bytes(key, size), digit);
}

static int print_values(spw_call *call, const struct spw_record *left,
			const struct spw_record *right)
{
	struct spw_slice first = left ? left->value : spw_string("-");
	struct spw_slice second = right ? right->value : spw_string("-");

	return emit_line(call, "%.*s%.*s", SLICE_ARGUMENTS(first), SLICE_ARGUMENTS(second));
}

static void a_join_can_order_the_values_of_each_key(void **state)
{
	static const struct spw_record records[] = { { LITERAL("b"), LITERAL("5") },
						     { LITERAL("c"), LITERAL("7") },
						     { LITERAL("b"), LITERAL("6") } };
	const struct spw_shuffle_options by_name = { .group_fields = 1 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *left = read_pairs(job, "b 1\na 3\nb 2\n");
	spw_dataset *right = spw_from_records(job, records, COUNT_OF(records));

	(void)state;
	left = spw_flat_map(left, key_by_name_and_digit, NULL);
	right = spw_flat_map(right, key_by_name_and_digit, NULL);
	finish_with_text(job, spw_join(left, right, SPW_FULL_JOIN, print_values, NULL, &by_name),
			 "3-\n26\n25\n16\n15\n-7\n");
}

/* Shuffles that are spared */

enum { NUMBERS = 1000 };

static int unchanged(spw_call *call, struct spw_record *record)
{
	(void)call;
	(void)record;
	return SPW_OK;
}

static int keep_left(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	(void)right;
	return spw_emit(call, left->key, left->value);
}

static uint32_t by_last_byte(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	(void)call;
	return ((const uint8_t *)key.data)[key.size - 1] % partitions;
}

static spw_dataset *partitioned(spw_job *job, uint32_t partitions, spw_partition_fn *partition)
{
	return spw_partition_by(spw_range(job, 0, NUMBERS), partitions, partition);
}

static spw_dataset *join(spw_dataset *left, spw_dataset *right,
			 const struct spw_shuffle_options *options)
{
	static const struct spw_closure keeping = { .keeps_keys = true };

	return spw_join(left, right, SPW_INNER_JOIN, keep_left, &keeping, options);
}

/* Counts those that the dataset's plan adds to the job's. */
static int64_t shuffles_for(spw_job *job, spw_dataset *dataset, uint64_t records)
{
	int64_t before = spw_job_stat(job, "shuffles");

	assert_int_equal(count_of(job, dataset), records);
	return spw_job_stat(job, "shuffles") - before;
}

static void datasets_partitioned_alike_are_not_shuffled_again(void **state)
{
	const struct spw_shuffle_options four = { .partitions = 4 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *left = spw_cache(partitioned(job, 4, NULL));
	spw_dataset *right = spw_cache(partitioned(job, 4, NULL));
	spw_dataset *evens = spw_filter(spw_map_values(right, unchanged, NULL), is_even, NULL);

	(void)state;
	assert_int_equal(shuffles_for(job, join(left, right, NULL), NUMBERS), 2);
	assert_int_equal(shuffles_for(job, join(left, right, &four), NUMBERS), 0);
	assert_int_equal(shuffles_for(job, join(left, evens, NULL), NUMBERS / 2), 0);
	assert_int_equal(shuffles_for(job, join(join(left, right, NULL), left, NULL), NUMBERS), 0);
	assert_int_equal(
		shuffles_for(job, spw_cogroup(left, right, print_cogroup, NULL, NULL), 3 * NUMBERS),
		0);
	assert_int_equal(shuffles_for(job, spw_group_by_key(left, sum_values, NULL, NULL), NUMBERS),
			 0);
	assert_int_equal(shuffles_for(job, spw_reduce_by_key(left, spw_sum_int, &four), NUMBERS),
			 0);
	assert_int_equal(shuffles_for(job, spw_count_by_key(left, NULL), NUMBERS), 0);
	finish_job(job);
}

static void only_the_side_that_is_partitioned_otherwise_is_shuffled(void **state)
{
	const struct spw_shuffle_options five = { .partitions = 5 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *left = spw_cache(partitioned(job, 4, by_last_byte));
	spw_dataset *plain = spw_range(job, 0, NUMBERS);

	(void)state;
	assert_int_equal(shuffles_for(job, left, NUMBERS), 1);
	assert_int_equal(shuffles_for(job, join(plain, left, NULL), NUMBERS), 1);
	assert_int_equal(
		shuffles_for(job, join(left, spw_map(left, unchanged, NULL), NULL), NUMBERS), 1);
	assert_int_equal(shuffles_for(job, join(left, partitioned(job, 4, NULL), NULL), NUMBERS),
			 2);
	assert_int_equal(shuffles_for(job, join(left, left, &five), NUMBERS), 2);
	finish_job(job);
}

/* Laziness */

static int count_record(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int result = spw_counter_add(call, "seen", 1);

	return result < 0 ? result : spw_emit(call, key, value);
}

static void nothing_runs_before_an_action(void **state)
{
	spw_job *job = new_job("32M", "0");
	spw_dataset *lines = spw_flat_map(read_lines(job, INPUT), count_record, NULL);
	spw_dataset *plan = spw_cache(spw_distinct(lines, 3));

	(void)state;
	assert_non_null(spw_explain(plan));
	assert_int_equal(count_entries("."), 0);
	write_text(INPUT, "a\nb\na\n");
	assert_int_equal(count_of(job, plan), 2);
	assert_int_equal(count_of(job, plan), 2);
	assert_int_equal(spw_job_counter(job, "seen"), 3);
	finish_job(job);
}

static void take_reads_little(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *endless = spw_flat_map(spw_range(job, 0, INT64_MAX / 2), count_record, NULL);
	spw_dataset *lines = spw_flat_map(read_lines(job, INPUT), count_record, NULL);
	struct spw_record first;

	(void)state;
	write_numbers(INPUT, 500000);
	assert_numbers(job, spw_take(spw_filter(endless, is_even, NULL), 3), "0\n2\n4\n");
	assert_ok(job, spw_first(spw_union(spw_range(job, 0, 0), endless), &first));
	assert_int_equal(spw_value_int(first.value), 0);
	assert_saved_as(job, spw_take(lines, 2), SPW_VALUE_TEXT, "0\n1\n");
	assert_saved_as(job, spw_take(spw_sample(lines, 1, 0), 1), SPW_VALUE_TEXT, "0\n");
	assert_in_range(spw_job_counter(job, "seen"), 1, 5000);
	finish_job(job);
}

static void a_plan_is_explained_by_its_stages(void **state)
{
	const struct spw_shuffle_options four = { .partitions = 4 };
	spw_job *job = new_job("32M", "0");
	spw_dataset *lines = spw_filter(read_pairs(job, "a\n"), is_even, NULL);
	spw_dataset *counts = spw_cache(spw_count_by_key(lines, &four));
	spw_dataset *joined = join(counts, spw_range(job, 0, 9), NULL);

	(void)state;
	assert_string_equal(
		spw_explain(joined),
		"stage 1: text input.txt -> flat_map -> filter -> ones -> combine -> shuffle(4)\n"
		"stage 2: stage 1 -> combine -> store\n"
		"stage 3: 9 numbers -> shuffle(4)\n"
		"stage 4: (stage 2, stage 3) -> join\n");
	assert_int_equal(count_of(job, counts), 1);
	assert_string_equal(spw_explain(joined), "stage 1: on disk\n"
						 "stage 2: 9 numbers -> shuffle(4)\n"
						 "stage 3: (stage 1, stage 2) -> join\n");
	finish_job(job);
}

/* Standard input */

static void assert_standard_input_is_shared(int descriptor)
{
	static const char *const paths[] = { "-", INPUT };
	spw_job *job = new_job("32M", "2");
	spw_dataset *first = spw_read_text(job, paths, COUNT_OF(paths), NULL);
	int saved = dup(STDIN_FILENO);
	uint64_t count;

	assert_return_code(dup2(descriptor, STDIN_FILENO), errno);
	assert_return_code(close(descriptor), errno);
	assert_fails(job, spw_count(first, &count), SPW_EIO, INPUT);
	write_text(INPUT, "c\n");
	assert_saved_as(job, spw_union(first, read_units(job, "-", SPW_WORDS)), SPW_VALUE_TEXT,
			"a b\nc\na\nb\n");
	finish_job(job);
	assert_return_code(dup2(saved, STDIN_FILENO), errno);
	assert_return_code(close(saved), errno);
}

static void two_datasets_read_a_redirected_file(void **state)
{
	(void)state;
	write_text("redirected", "a b\n");
	assert_standard_input_is_shared(open("redirected", O_RDONLY | O_CLOEXEC));
}

static void two_datasets_read_a_pipe(void **state)
{
	int ends[2];

	(void)state;
	assert_return_code(pipe2(ends, O_CLOEXEC), errno);
	assert_int_equal(write(ends[1], "a b\n", 4), 4);
	assert_return_code(close(ends[1]), errno);
	assert_standard_input_is_shared(ends[0]);
}

/* Mistakes */

static void assert_refused(spw_job *job, spw_dataset *dataset, int code, const char *text)
{
	assert_fails(job, spw_save(dataset, OUTPUT), code, text);
	assert_false(file_exists(OUTPUT));
}

static int swap(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_emit(call, value, key);
}

static void mistakes_are_named(void **state)
{
	const struct spw_closure lying = { .keeps_keys = true };
	spw_job *job = new_job("32M", "2");
	spw_dataset *two = spw_range(job, 0, 2);
	spw_dataset *three = spw_range(job, 0, 3);

	(void)state;
	assert_refused(job, spw_cache(spw_map(two, NULL, NULL)), SPW_EINVAL, NULL);
	assert_string_equal(spw_job_error(job), "map needs a function");
	assert_refused(job, spw_zip(two, three, keep_left, NULL), SPW_EDATA,
		       "left dataset has fewer");
	assert_refused(job, spw_zip(three, two, keep_left, NULL), SPW_EDATA,
		       "right dataset has fewer");
	assert_refused(job, spw_zip(two, spw_split(two, 2), keep_left, NULL), SPW_EDATA,
		       "1 and 2 partitions");
	assert_refused(job, spw_cache(spw_flat_map(partitioned(job, 1, NULL), swap, &lying)),
		       SPW_EINVAL, "keeps_keys");
	assert_int_equal(count_of(job, spw_zip(two, two, keep_left, NULL)), 2);
	finish_job(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(one_two_three),
		FOLDER_TEST(cats_and_dogs),
		FOLDER_TEST(visits_and_page_names),
		FOLDER_TEST(a_hash_join_keeps_the_left_order_and_shuffles_nothing),
		FOLDER_TEST(a_join_can_order_the_values_of_each_key),
		FOLDER_TEST(datasets_partitioned_alike_are_not_shuffled_again),
		FOLDER_TEST(only_the_side_that_is_partitioned_otherwise_is_shuffled),
		FOLDER_TEST(nothing_runs_before_an_action),
		FOLDER_TEST(take_reads_little),
		FOLDER_TEST(a_plan_is_explained_by_its_stages),
		FOLDER_TEST(two_datasets_read_a_redirected_file),
		FOLDER_TEST(two_datasets_read_a_pipe),
		FOLDER_TEST(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
