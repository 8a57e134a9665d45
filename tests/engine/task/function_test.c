/* tests/engine/task/function_test.c - what functions see of partitions, and what they may call. */
#include <stdlib.h>

#include "tests/engine/support/jobs.h"

/* Partitions */

static int emit_each_key_twice(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	const uint64_t *keys = spw_config(call);
	const int64_t one = 1;

	(void)empty;
	return emit_numbered(call, parse_number(line) % *keys, spw_int_value(&one));
}

/* Checks that a part holds ascending keys, each with the count 2, and tallies them. */
static void tally_keys_of_part(unsigned partition, unsigned *tallies, uint64_t keys)
{
	const size_t line_size = strlen("00000000\t2\n");
	char *part = read_part(OUTPUT, partition);
	size_t size = strlen(part);
	uint64_t least = 0;

	assert_true(size > 0 && size % line_size == 0);
	for (const char *line = part; *line; line += line_size) {
		uint64_t key = parse_number(spw_bytes(line, line_size));

		assert_in_range(key, least, keys - 1);
		assert_memory_equal(line + line_size - 3, "\t2\n", 3);
		tallies[key]++;
		least = key + 1;
	}
	free(part);
}

static void mappers_and_reducers_are_as_many_as_asked(void **state)
{
	enum { MAPPERS = 9, REDUCERS = 4, KEYS = 500 };
	const uint64_t keys = KEYS;
	const struct spw_mapreduce_options options = {
		.map = emit_each_key_twice,
		.reduce = sum_values,
		.mappers = MAPPERS,
		.reducers = REDUCERS,
		.config = &keys,
		.config_size = sizeof(keys),
	};
	const struct spw_save_options int_parts = { .format = SPW_VALUE_INT, .parts = true };
	spw_job *job = new_job("32M", "2");
	unsigned tallies[KEYS] = { 0 };
	spw_dataset *counts;

	(void)state;
	write_numbers(INPUT, 2 * keys);
	counts = spw_mapreduce(read_lines(job, INPUT), &options);
	assert_ok(job, spw_save_text(counts, OUTPUT, &int_parts));
	assert_stat_at_least(job, "tasks_run", MAPPERS + REDUCERS);
	finish_job(job);
	assert_file_text(OUTPUT "/_SUCCESS", "");
	assert_int_equal(count_entries(OUTPUT), REDUCERS + 1);
	for (unsigned partition = 0; partition < REDUCERS; partition++)
		tally_keys_of_part(partition, tallies, keys);
	for (size_t key = 0; key < KEYS; key++)
		assert_int_equal(tallies[key], 1);
}

static uint32_t partition_by_number(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	(void)call;
	return (uint32_t)(parse_number(key) % partitions);
}

static void empty_partitions_get_empty_parts(void **state)
{
	const struct spw_mapreduce_options options = {
		.partition = partition_by_number,
		.reducers = 5,
	};
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "8 a\n6 b\n3 c\n1 d\n8 e\n");

	(void)state;
	assert_ok(job, spw_save_text(spw_mapreduce(pairs, &options), OUTPUT, &as_parts));
	finish_job(job);
	assert_file_text(OUTPUT "/part-00000", "");
	assert_file_text(OUTPUT "/part-00001", "1\td\n6\tb\n");
	assert_file_text(OUTPUT "/part-00002", "");
	assert_file_text(OUTPUT "/part-00003", "3\tc\n8\ta\n8\te\n");
	assert_file_text(OUTPUT "/part-00004", "");
}

static int announce_partition(spw_call *call)
{
	return emit_line(call, "begin %" PRIu32, spw_partition(call));
}

static int count_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	unsigned *groups = spw_state(call);

	(void)values;
	(*groups)++;
	return spw_emit(call, key, spw_string(""));
}

static int report_groups(spw_call *call)
{
	const unsigned *groups = spw_state(call);

	return emit_line(call, "end after %u", *groups);
}

static void hooks_run_for_every_partition_with_fresh_state(void **state)
{
	const struct spw_closure closure = {
		.state_size = sizeof(unsigned),
		.begin = announce_partition,
		.end = report_groups,
		.whole_partitions = true,
	};
	const struct spw_shuffle_options options = {
		.partitions = 4,
		.partition = partition_by_number,
	};
	spw_job *job = new_job("32M", "1");
	spw_dataset *pairs = read_pairs(job, "5\n2\n1\n5\n");

	(void)state;
	finish_with_text(job, spw_group_by_key(pairs, count_group, &closure, &options),
			 "begin 0\nend after 0\n"
			 "begin 1\n1\n5\nend after 2\n"
			 "begin 2\n2\nend after 1\n"
			 "begin 3\nend after 0\n");
}

static void splitting_keeps_order_in_slices_of_about_equal_size(void **state)
{
	enum { PARTITIONS = 7, LINES = 70000 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *slices;
	size_t offset = 0;
	size_t input_size;
	size_t share;
	char *input;

	(void)state;
	write_numbers(INPUT, LINES);
	slices = spw_split(read_lines(job, INPUT), PARTITIONS);
	assert_ok(job, spw_save_text(slices, OUTPUT, &as_parts));
	finish_job(job);
	assert_int_equal(count_entries(OUTPUT), PARTITIONS + 1);
	input = read_file(INPUT, &input_size);
	share = input_size / PARTITIONS;
	for (unsigned partition = 0; partition < PARTITIONS; partition++) {
		char *part = read_part(OUTPUT, partition);
		size_t size = strlen(part);

		assert_in_range(size, share * 3 / 4, share * 5 / 4);
		assert_in_range(offset + size, 0, input_size);
		assert_memory_equal(part, input + offset, size);
		offset += size;
		free(part);
	}
	assert_int_equal(offset, input_size);
	free(input);
}

static void no_split_breaks_a_line(void **state)
{
	(void)state;
	write_text(INPUT, "aa\r\nbb\r\ncc");
	for (uint32_t partitions = 1; partitions <= 12; partitions++) {
		spw_job *job = new_job("32M", "2");

		finish_with_text(job, spw_split(read_lines(job, INPUT), partitions),
				 "aa\nbb\ncc\n");
	}
}

static int take_two(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	unsigned *taken = spw_state(call);
	int result = spw_emit(call, key, value);

	(*taken)++;
	return result == SPW_OK && *taken == 2 ? SPW_DONE : result;
}

static void done_skips_the_rest_of_a_partition(void **state)
{
	const struct spw_closure closure = {
		.state_size = sizeof(unsigned),
		.whole_partitions = true,
	};
	const struct spw_shuffle_options by_parity = {
		.partitions = 2,
		.partition = partition_by_number,
	};
	spw_job *job = new_job("32M", "2");
	spw_dataset *sorted;

	(void)state;
	write_numbers(INPUT, 100000);
	sorted = spw_sort_by_key(read_lines(job, INPUT), &by_parity);
	finish_with_text(job, spw_flat_map(sorted, take_two, &closure), "0\n10\n1\n10001\n");
}

/* What functions may call */

static unsigned calls_in_this_process;

static int count_call(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	calls_in_this_process++;
	return spw_emit(call, key, value);
}

static unsigned calls_seen_by_caller(const char *workers)
{
	spw_job *job = new_job("32M", workers);

	calls_in_this_process = 0;
	finish_with_text(job, spw_flat_map(read_pairs(job, "a\nb\n"), count_call, NULL), "a\nb\n");
	return calls_in_this_process;
}

static void functions_run_in_the_caller_only_without_workers(void **state)
{
	(void)state;
	assert_int_equal(calls_seen_by_caller("0"), 2);
	assert_int_equal(calls_seen_by_caller("1"), 0);
}

static int allocate_and_soil(spw_call *call)
{
	const size_t size = MEBIBYTES(1);
	void *memory;
	int result = spw_allocate(call, size, &memory);

	if (result < 0)
		return result;
	for (size_t i = 0; i < size; i++) {
		if (((const char *)memory)[i] != 0)
			return spw_fail(call, "byte %zu is not zero", i);
	}
	memset(memory, 0xff, size);
	return spw_counter_add(call, "allocations", 1);
}

static void allocations_are_zeroed_and_end_with_their_task(void **state)
{
	/* Together they take twice the budget. */
	enum { TASKS = 64 };
	const struct spw_closure closure = { .begin = allocate_and_soil, .whole_partitions = true };
	spw_job *job = new_job("32M", "1");
	spw_dataset *slices;

	(void)state;
	write_numbers(INPUT, 1000);
	slices = spw_split(read_lines(job, INPUT), TASKS);
	assert_ok(job, spw_save_text(spw_flat_map(slices, split_pair, &closure), OUTPUT, NULL));
	assert_int_equal(spw_job_counter(job, "allocations"), TASKS);
	finish_job(job);
	assert_files_equal(OUTPUT, INPUT);
}

static int swap_in_place(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const size_t unused_room = 100;
	void *room;
	int result = spw_emit_reserve(call, key.size + value.size + unused_room, &room);

	if (result < 0)
		return result;
	memcpy(room, value.data, value.size);
	memcpy((char *)room + value.size, key.data, key.size);
	spw_emit_commit(call, value.size, key.size);
	return SPW_OK;
}

static void records_can_be_built_in_place(void **state)
{
	const struct spw_mapreduce_options options = { .map = swap_in_place };
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "one z\nthree yy\n2 xxx\n");

	(void)state;
	finish_with_text(job, spw_mapreduce(pairs, &options), "xxx\t2\nyy\tthree\nz\tone\n");
}

static int copy_batch(spw_call *call, const struct spw_record *records, size_t count)
{
	int result = spw_counter_add(call, "records", (int64_t)count);

	for (size_t i = 0; i < count && result == SPW_OK; i++)
		result = spw_emit(call, records[i].key, records[i].value);
	return result;
}

static void batches_hold_every_record_and_counters_are_listed(void **state)
{
	enum { LINES = 10000 };
	spw_job *job = new_job("32M", "2");
	struct spw_figure figure;
	spw_dataset *copy;

	(void)state;
	write_numbers(INPUT, LINES);
	copy = spw_map_batches(read_lines(job, INPUT), copy_batch, NULL);
	assert_ok(job, spw_save_text(copy, OUTPUT, NULL));
	assert_ok(job, spw_job_finish(job));
	assert_files_equal(OUTPUT, INPUT);
	assert_int_equal(spw_job_stat(job, "shuffles"), 0);
	assert_int_equal(spw_job_counter_at(job, 0, &figure), SPW_OK);
	assert_string_equal(figure.name, "records");
	assert_int_equal(figure.value, LINES);
	assert_int_equal(spw_job_counter_at(job, 1, &figure), SPW_DONE);
	assert_int_equal(spw_job_counter(job, "absent"), 0);
	spw_job_free(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(mappers_and_reducers_are_as_many_as_asked),
		FOLDER_TEST(empty_partitions_get_empty_parts),
		FOLDER_TEST(hooks_run_for_every_partition_with_fresh_state),
		FOLDER_TEST(splitting_keeps_order_in_slices_of_about_equal_size),
		FOLDER_TEST(no_split_breaks_a_line),
		FOLDER_TEST(done_skips_the_rest_of_a_partition),
		FOLDER_TEST(functions_run_in_the_caller_only_without_workers),
		FOLDER_TEST(allocations_are_zeroed_and_end_with_their_task),
		FOLDER_TEST(records_can_be_built_in_place),
		FOLDER_TEST(batches_hold_every_record_and_counters_are_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
