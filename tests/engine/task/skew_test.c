/* tests/engine/task/skew_test.c - shapes of data that tempt an engine to outgrow its budget. */
#include "tests/engine/support/jobs.h"

enum { HOT_LINES = 2000, HOT_VALUES_PER_LINE = 10000 };

static int emit_hot_values(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	int64_t first = (int64_t)parse_number(line) * HOT_VALUES_PER_LINE;
	int result = SPW_OK;

	(void)empty;
	for (int64_t i = 0; i < HOT_VALUES_PER_LINE && result == SPW_OK; i++)
		result = spw_emit_int(call, spw_string("hot"), first + i);
	return result;
}

static int count_consecutive_values(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int64_t count = 0;

	for (; spw_values_next(values, &value); count++) {
		if (spw_value_int(value) != count)
			return spw_fail(call, "value %" PRId64 " is out of place", count);
	}
	return spw_emit_int(call, key, count);
}

static void one_key_with_twenty_million_values_fits_32m(void **state)
{
	const struct spw_mapreduce_options options = {
		.map = emit_hot_values,
		.reduce = count_consecutive_values,
		.mappers = 4,
	};
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_numbers(INPUT, HOT_LINES);
	assert_ok(job, save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT));
	assert_spilled(job);
	assert_within_budget(spw_job_stat(job, "peak_memory_bytes"), MEBIBYTES(32));
	finish_job(job);
	assert_file_text(OUTPUT, "hot\t20000000\n");
}

enum { MANY_RUNS = 1000 };

static int run_many_mappers(spw_job *job, const void *sample)
{
	const struct spw_mapreduce_options options = {
		.map = sample_map,
		.reduce = sample_reduce,
		.mappers = MANY_RUNS,
		.config = sample,
		.config_size = sizeof(struct sample),
	};

	return save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT);
}

static void a_thousand_runs_merge_with_32_descriptors(void **state)
{
	const struct child_job child = {
		.program = run_many_mappers,
		.argument = &default_sample,
		.memory = "32M",
		.workers = "2",
		.open_file_limit = 32,
	};
	struct child_figures figures;

	(void)state;
	write_numbers(INPUT, SAMPLE_RECORDS);
	figures = run_in_child(&child);
	assert_in_range(figures.runs_written, MANY_RUNS, 2 * MANY_RUNS);
	assert_in_range(figures.merge_passes, 1, 5);
	assert_within_budget(figures.peak_memory_bytes, MEBIBYTES(32));
	write_sample_answer(EXPECTED, INPUT, &default_sample);
	assert_files_equal(OUTPUT, EXPECTED);
}

/* A wide value repeats its score, which keeps a gigabyte of them off the disk. */
enum { WIDE_KEYS = 200000, WIDE_RECORDS = 300000, WIDE_VALUE_WORDS = 640 };

static int64_t wide_score(uint64_t serial)
{
	return (int64_t)(random_at(SEED, serial) >> 1);
}

static int emit_wide_value(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	uint64_t serial = parse_number(line);
	int64_t score = wide_score(serial);
	int64_t words[WIDE_VALUE_WORDS];

	(void)empty;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = score;
	return emit_numbered(call, serial % WIDE_KEYS, spw_bytes(words, sizeof(words)));
}

static int keep_maximum(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			struct spw_slice value)
{
	(void)key;
	if (spw_value_int(value) <= spw_value_int(spw_bytes(total->data, total->size)))
		return SPW_OK;
	return spw_accumulator_set(call, total, value);
}

static int emit_score(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const size_t word = sizeof(int64_t);
	const char *bytes = value.data;

	if (value.size != WIDE_VALUE_WORDS * word)
		return spw_fail(call, "a value has %zu bytes", value.size);
	if (memcmp(bytes, bytes + word, value.size - word) != 0)
		return spw_fail(call, "a value does not repeat its score");
	return spw_emit_int(call, key, spw_value_int(value));
}

static void write_wide_maxima(void)
{
	FILE *answer = create_file(EXPECTED);

	for (uint64_t key = 0; key < WIDE_KEYS; key++) {
		int64_t maximum = 0;

		for (uint64_t serial = key; serial < WIDE_RECORDS; serial += WIDE_KEYS) {
			if (wide_score(serial) > maximum)
				maximum = wide_score(serial);
		}
		print_to(answer, NUMBER_FORMAT "\t%" PRId64 "\n", key, maximum);
	}
	close_file(answer);
}

static void the_maxima_of_wide_values_fit_64m(void **state)
{
	const struct spw_shuffle_options options = { .combine = keep_maximum };
	spw_job *job = new_job("64M", "2");
	spw_dataset *records;

	(void)state;
	write_numbers(INPUT, WIDE_RECORDS);
	records = spw_flat_map(spw_split(read_lines(job, INPUT), 4), emit_wide_value, NULL);
	records = spw_flat_map(spw_sort_by_key(records, &options), emit_score, NULL);
	assert_ok(job, save_ints(records, OUTPUT));
	assert_spilled(job);
	assert_within_budget(spw_job_stat(job, "peak_memory_bytes"), MEBIBYTES(64));
	finish_job(job);
	write_wide_maxima();
	assert_files_equal(OUTPUT, EXPECTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(one_key_with_twenty_million_values_fits_32m),
		FOLDER_TEST(a_thousand_runs_merge_with_32_descriptors),
		FOLDER_TEST(the_maxima_of_wide_values_fit_64m),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
