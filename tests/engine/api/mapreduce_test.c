/* tests/engine/api/mapreduce_test.c - MapReduce jobs give the answers of plain models. */
#include <stdlib.h>

#include "tests/engine/support/jobs.h"

/* Worked examples */

static int emit_factors(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int64_t number = (int64_t)parse_number(value);
	int result = SPW_OK;

	for (int64_t factor = 2; factor <= number && result == SPW_OK; factor++) {
		if (number % factor == 0)
			result = spw_emit_int(call, key, factor);
	}
	return result;
}

static void the_factors_of_ten_sum_to_seventeen(void **state)
{
	const struct spw_mapreduce_options options = { .map = emit_factors, .reduce = sum_values };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_ok(job, save_ints(spw_mapreduce(read_pairs(job, "WR 10\n"), &options), OUTPUT));
	assert_int_equal(spw_job_stat(job, "shuffles"), 1);
	finish_job(job);
	assert_file_text(OUTPUT, "WR\t17\n");
	assert_false(file_exists(OUTPUT ".spillway"));
}

static spw_dataset *count_words(spw_job *job, const char *text)
{
	const struct spw_mapreduce_options options = {
		.map = emit_one,
		.combine = spw_sum_int,
		.reduce = sum_values,
	};

	write_text(INPUT, text);
	return spw_mapreduce(read_units(job, INPUT, SPW_WORDS), &options);
}

static void words_are_counted(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_ok(job, save_ints(count_words(job, "to be or\nnot to be\n"), OUTPUT));
	finish_job(job);
	assert_file_text(OUTPUT, "be\t2\nnot\t1\nor\t1\nto\t2\n");
}

static void empty_input_gives_empty_output(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_text(OUTPUT, "old\n");
	finish_with_text(job, count_words(job, ""), "");
}

static void mapreduce_without_functions_is_a_stable_sort(void **state)
{
	const struct spw_mapreduce_options options = { .mappers = 3 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "78 a\n7 z\n\xff b\n770 c\n7 y\n77 d\n7 zz\n");

	(void)state;
	finish_with_text(job, spw_mapreduce(pairs, &options),
			 "7\tz\n7\ty\n7\tzz\n77\td\n770\tc\n78\ta\n\xff\tb\n");
}

/* Chains: how many words occur once, twice... */

#define CHAIN_TEXT "a b c a b a d e\n"
#define CHAIN_ANSWER "00000001\t3\n00000002\t1\n00000003\t1\n"

static int key_by_count(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)key;
	return emit_numbered(call, (uint64_t)spw_value_int(value), spw_string(""));
}

static int key_by_saved_count(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	const char *start = line.data;
	const char *tab = memchr(start, '\t', line.size);
	size_t digits;

	if (!tab)
		return spw_fail(call, "a line has no count");
	digits = line.size - (size_t)(tab + 1 - start);
	return emit_numbered(call, parse_number(spw_bytes(tab + 1, digits)), empty);
}

static void jobs_chain_in_one_plan(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *counts = spw_flat_map(count_words(job, CHAIN_TEXT), key_by_count, NULL);

	(void)state;
	assert_ok(job, save_ints(spw_count_by_key(counts, NULL), OUTPUT));
	assert_int_equal(spw_job_stat(job, "shuffles"), 2);
	finish_job(job);
	assert_file_text(OUTPUT, CHAIN_ANSWER);
}

static void jobs_chain_through_a_file(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *counts;

	(void)state;
	assert_ok(job, save_ints(count_words(job, CHAIN_TEXT), "counts.tsv"));
	counts = spw_flat_map(read_lines(job, "counts.tsv"), key_by_saved_count, NULL);
	assert_ok(job, save_ints(spw_count_by_key(counts, NULL), OUTPUT));
	finish_job(job);
	assert_file_text(OUTPUT, CHAIN_ANSWER);
	/* The input and the two outputs. */
	assert_int_equal(count_entries("."), 3);
}

/* The sample job, which spills */

static int digest_twice(spw_call *call, struct spw_slice key, spw_values *values)
{
	uint64_t digests[2];

	/* So the first rewind comes from the middle, and the second from the end. */
	(void)sample_digest_values(values, 3);
	for (size_t pass = 0; pass < COUNT_OF(digests); pass++) {
		int result = spw_values_rewind(values);

		if (result < 0)
			return result;
		digests[pass] = sample_digest_values(values, 0);
	}
	if (digests[0] != digests[1])
		return spw_fail(call, "two passes saw different values");
	return spw_emit_int(call, key, (int64_t)digests[0]);
}

static int concatenate(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		       struct spw_slice value)
{
	size_t size = total->size + value.size;
	char *joined = malloc(size);
	int result;

	(void)key;
	if (!joined)
		return spw_fail(call, "out of memory");
	memcpy(joined, total->data, total->size);
	memcpy(joined + total->size, value.data, value.size);
	result = spw_accumulator_set(call, total, spw_bytes(joined, size));
	free(joined);
	return result;
}

/* With one key, its group is larger than the budget. */
static const struct sample_case {
	const char *name;
	const char *workers;
	const char *compress;
	uint64_t keys;
	uint64_t values_read;
	spw_reduce_fn *reduce;
} sample_cases[] = {
	{ "values arrive in input order", "2", "auto", SAMPLE_KEYS, 0, sample_reduce },
	{ "no workers", "0", "auto", SAMPLE_KEYS, 0, sample_reduce },
	{ "more workers than fit", "64", "3", SAMPLE_KEYS, 0, sample_reduce },
	{ "uncompressed runs", "1", "off", SAMPLE_KEYS, 0, sample_reduce },
	{ "rewinding small groups", "2", "auto", SAMPLE_KEYS, 0, digest_twice },
	{ "rewinding a group larger than memory", "2", "auto", 1, 0, digest_twice },
	{ "reading the start of small groups", "2", "auto", SAMPLE_KEYS, 2, sample_reduce },
	{ "reading the start of large groups", "2", "auto", 3, 2, sample_reduce },
};

static void sample_matches_model(void **state)
{
	const struct sample_case *row = *state;
	const struct sample sample = { SEED, row->keys, row->values_read };
	const struct spw_mapreduce_options options = {
		.map = sample_map,
		.reduce = row->reduce,
		.mappers = 3,
		.config = &sample,
		.config_size = sizeof(sample),
	};
	spw_job *job = new_job("32M", row->workers);

	write_numbers(INPUT, SAMPLE_RECORDS);
	assert_ok(job, spw_job_set(job, "compress", row->compress));
	assert_ok(job, save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT));
	assert_spilled(job);
	assert_int_equal(spw_job_counter(job, "mapped"), SAMPLE_RECORDS);
	assert_int_equal(spw_job_stat(job, "tasks_reused"), 0);
	assert_int_equal(spw_job_stat(job, "tasks_retried"), 0);
	finish_job(job);
	write_sample_answer(EXPECTED, INPUT, &sample);
	assert_files_equal(OUTPUT, EXPECTED);
}

/* Combiners */

static int emit_digest(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_emit_int(call, key, (int64_t)sample_digest(0, value));
}

static void a_growing_combiner_sees_values_in_order(void **state)
{
	const struct spw_closure closure = {
		.config = &default_sample,
		.config_size = sizeof(default_sample),
	};
	const struct spw_shuffle_options options = { .combine = concatenate };
	spw_job *job = new_job("32M", "2");
	spw_dataset *records;

	(void)state;
	write_numbers(INPUT, SAMPLE_RECORDS);
	records = spw_flat_map(spw_split(read_lines(job, INPUT), 3), sample_map, &closure);
	records = spw_flat_map(spw_sort_by_key(records, &options), emit_digest, NULL);
	assert_ok(job, save_ints(records, OUTPUT));
	assert_spilled(job);
	finish_job(job);
	write_sample_answer(EXPECTED, INPUT, &default_sample);
	assert_files_equal(OUTPUT, EXPECTED);
}

static int keep_last_bytes(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			   struct spw_slice value)
{
	const size_t *kept = spw_config(call);
	int result = concatenate(call, key, total, value);
	const char *end;

	if (result < 0 || total->size <= *kept)
		return result;
	end = (const char *)total->data + total->size;
	return spw_accumulator_set(call, total, spw_bytes(end - *kept, *kept));
}

static void a_total_can_become_part_of_itself(void **state)
{
	const size_t kept = 4;
	const struct spw_closure closure = { .config = &kept, .config_size = sizeof(kept) };
	const struct spw_shuffle_options options = {
		.combine = keep_last_bytes,
		.closure = &closure,
	};
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "x abc\ny 1\nx de\nx fghijklmnopq\ny 2\nx r\n");

	(void)state;
	finish_with_text(job, spw_sort_by_key(pairs, &options), "x\topqr\ny\t12\n");
}

/* More keys than a combiner's table holds, so totals also meet in the merge. */
enum { FOLD_LINES = 2000, FOLD_RECORDS_PER_LINE = 1000, FOLD_KEYS = 1000000 };

struct fold_record {
	uint64_t key;
	int64_t value;
};

static struct fold_record fold_record(uint64_t serial)
{
	uint64_t random = random_at(SEED, serial);
	/* Half go to a few hot keys, so that combining stays worthwhile. */
	uint64_t keys = serial % 2 ? FOLD_KEYS : 100;
	struct fold_record record;

	record.key = random_next(&random) % keys;
	record.value = random_int(&random);
	return record;
}

static int emit_fold_records(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	const bool *full_width = spw_config(call);
	uint64_t first = parse_number(line) * FOLD_RECORDS_PER_LINE;
	int result = SPW_OK;

	(void)empty;
	for (uint64_t i = 0; i < FOLD_RECORDS_PER_LINE && result == SPW_OK; i++) {
		struct fold_record record = fold_record(first + i);
		struct spw_slice value = spw_int_value(&record.value);

		if (*full_width)
			value.size = sizeof(record.value);
		result = emit_numbered(call, record.key, value);
	}
	return result;
}

static int add_in_place(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			struct spw_slice value)
{
	uint64_t *sum = total->data;

	(void)key;
	if (total->size != sizeof(*sum) || (uintptr_t)total->data % 8 != 0)
		return spw_fail(call, "a total of %zu bytes at %p", total->size, total->data);
	*sum += (uint64_t)spw_value_int(value);
	return SPW_OK;
}

enum fold_model { FOLD_SUM, FOLD_FIRST, FOLD_COUNT };

static const struct fold_case {
	const char *name;
	spw_dataset *(*shuffle)(spw_dataset *input, const struct spw_shuffle_options *options);
	spw_combine_fn *combine;
	enum fold_model model;
	bool full_width;
} fold_cases[] = {
	{ "the built-in sum wraps", spw_sort_by_key, spw_sum_int, FOLD_SUM, false },
	{ "keeping the first value", spw_sort_by_key, spw_keep_first, FOLD_FIRST, false },
	{ "a combiner that works in place", spw_sort_by_key, add_in_place, FOLD_SUM, true },
	{ "counting by key", spw_count_by_key, NULL, FOLD_COUNT, false },
};

static void write_fold_answer(enum fold_model model)
{
	struct fold_total {
		uint64_t count;
		uint64_t value;
	} *totals = calloc(FOLD_KEYS, sizeof(*totals));
	FILE *answer = create_file(EXPECTED);

	assert_non_null(totals);
	for (uint64_t serial = 0; serial < (uint64_t)FOLD_LINES * FOLD_RECORDS_PER_LINE; serial++) {
		struct fold_record record = fold_record(serial);
		struct fold_total *total = &totals[record.key];

		if (model == FOLD_COUNT)
			total->value++;
		else if (model == FOLD_SUM || total->count == 0)
			total->value += (uint64_t)record.value;
		total->count++;
	}
	for (uint64_t key = 0; key < FOLD_KEYS; key++) {
		int64_t value = (int64_t)totals[key].value;

		if (totals[key].count > 0)
			print_to(answer, NUMBER_FORMAT "\t%" PRId64 "\n", key, value);
	}
	close_file(answer);
	free(totals);
}

static void fold_matches_model(void **state)
{
	const struct fold_case *row = *state;
	const struct spw_closure closure = {
		.config = &row->full_width,
		.config_size = sizeof(row->full_width),
	};
	const struct spw_shuffle_options options = { .combine = row->combine };
	spw_job *job = new_job("32M", "2");
	spw_dataset *records;

	write_numbers(INPUT, FOLD_LINES);
	records = spw_flat_map(spw_split(read_lines(job, INPUT), 2), emit_fold_records, &closure);
	assert_ok(job, save_ints(row->shuffle(records, &options), OUTPUT));
	assert_spilled(job);
	finish_job(job);
	write_fold_answer(row->model);
	assert_files_equal(OUTPUT, EXPECTED);
}

/* Secondary sort: each station's readings, warmest first */

enum { READINGS = 200000, STATIONS = 120, READING_WORDS = 25 };

/* Unpadded, so that some names are prefixes of others. */
#define STATION_FORMAT "s%" PRIu64

struct reading {
	char station[8];
	int64_t temperature;
	int64_t serial;
};

static struct reading make_reading(uint64_t serial)
{
	uint64_t random = random_at(SEED, serial);
	uint64_t station = random_next(&random) % STATIONS;
	struct reading reading = { .serial = (int64_t)serial };

	if (snprintf(reading.station, sizeof(reading.station), STATION_FORMAT, station) < 0)
		abort();
	reading.temperature = (int64_t)(random_next(&random) % 600) - 300;
	return reading;
}

static int emit_reading(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	uint64_t serial = parse_number(line);
	struct reading reading = make_reading(serial);
	char key[SPW_KEY_STRING_BOUND(sizeof(reading.station)) + SPW_KEY_NUMBER_BOUND];
	uint64_t words[READING_WORDS] = { serial };
	size_t size;

	(void)empty;
	/* Ballast, so that the shuffle spills. */
	for (size_t i = 1; i < COUNT_OF(words); i++)
		words[i] = random_at(serial, i);
	size = spw_key_put_string(key, spw_string(reading.station), SPW_ASCENDING);
	size += spw_key_put_int(key + size, reading.temperature, SPW_DESCENDING);
	return spw_emit(call, spw_bytes(key, size), spw_bytes(words, sizeof(words)));
}

static int rank_readings(spw_call *call, struct spw_slice key, spw_values *values)
{
	char station[32] = "";
	struct spw_slice value;
	size_t size;
	int result = spw_counter_add(call, "groups", 1);

	if (key.size >= sizeof(station) || !spw_key_get_string(&key, station, &size))
		return spw_fail(call, "a group has no station");
	station[size] = '\0';
	for (size_t rank = 0; result == SPW_OK && spw_values_next(values, &value); rank++) {
		struct spw_slice whole_key = spw_values_key(values);
		int64_t temperature;

		if (!spw_key_skip(&whole_key) || !spw_key_get_int(&whole_key, &temperature))
			return spw_fail(call, "a reading has no temperature");
		result = emit_line(call, "%s %zu %" PRId64 " %" PRId64, station, rank, temperature,
				   spw_value_int(value));
	}
	return result;
}

static int compare_readings(const void *left_pointer, const void *right_pointer)
{
	const struct reading *left = left_pointer;
	const struct reading *right = right_pointer;
	int by_station = strcmp(left->station, right->station);

	if (by_station != 0)
		return by_station;
	if (left->temperature != right->temperature)
		return (int)(right->temperature - left->temperature);
	return (int)(left->serial - right->serial);
}

static void write_ranked_readings(void)
{
	struct reading *readings = calloc(READINGS, sizeof(*readings));
	FILE *answer = create_file(EXPECTED);
	size_t group_start = 0;

	assert_non_null(readings);
	for (size_t i = 0; i < READINGS; i++)
		readings[i] = make_reading(i);
	qsort(readings, READINGS, sizeof(*readings), compare_readings);
	for (size_t i = 0; i < READINGS; i++) {
		if (strcmp(readings[i].station, readings[group_start].station) != 0)
			group_start = i;
		print_to(answer, "%s %zu %" PRId64 " %" PRId64 "\n", readings[i].station,
			 i - group_start, readings[i].temperature, readings[i].serial);
	}
	close_file(answer);
	free(readings);
}

static void rank_all_readings(uint32_t reducers)
{
	const struct spw_mapreduce_options options = {
		.map = emit_reading,
		.reduce = rank_readings,
		.reducers = reducers,
		.group_fields = 1,
	};
	spw_job *job = new_job("32M", "2");

	write_numbers(INPUT, READINGS);
	assert_ok(job,
		  spw_save_text(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT, NULL));
	assert_spilled(job);
	assert_int_equal(spw_job_counter(job, "groups"), STATIONS);
	finish_job(job);
}

static void secondary_sort_orders_each_group(void **state)
{
	(void)state;
	rank_all_readings(0);
	write_ranked_readings();
	assert_files_equal(OUTPUT, EXPECTED);
}

static void secondary_sort_keeps_a_group_in_one_partition(void **state)
{
	(void)state;
	rank_all_readings(5);
}

static int run_tables(void)
{
	struct CMUnitTest tests[COUNT_OF(sample_cases) + COUNT_OF(fold_cases)];
	struct CMUnitTest *next = tests;

	for (size_t i = 0; i < COUNT_OF(sample_cases); i++)
		*next++ = folder_case(sample_cases[i].name, sample_matches_model, &sample_cases[i]);
	for (size_t i = 0; i < COUNT_OF(fold_cases); i++)
		*next++ = folder_case(fold_cases[i].name, fold_matches_model, &fold_cases[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(the_factors_of_ten_sum_to_seventeen),
		FOLDER_TEST(words_are_counted),
		FOLDER_TEST(empty_input_gives_empty_output),
		FOLDER_TEST(mapreduce_without_functions_is_a_stable_sort),
		FOLDER_TEST(jobs_chain_in_one_plan),
		FOLDER_TEST(jobs_chain_through_a_file),
		FOLDER_TEST(a_growing_combiner_sees_values_in_order),
		FOLDER_TEST(a_total_can_become_part_of_itself),
		FOLDER_TEST(secondary_sort_orders_each_group),
		FOLDER_TEST(secondary_sort_keeps_a_group_in_one_partition),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	failures += run_tables();
	return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
