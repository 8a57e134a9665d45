/* tests/engine/mapreduce_test.c - jobs give the answers of plain models, inside their budget. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/engine/support.h"

#define INPUT "input.txt"
#define OUTPUT "output"
#define EXPECTED "expected.txt"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Padded, so that byte order is numeric order. */
#define NUMBER_FORMAT "%08" PRIu64

enum { SEED = 11 };

static const struct spw_save_options as_parts = { .parts = true };

static int emit_numbered(spw_call *call, uint64_t number, struct spw_slice value)
{
	char key[24];

	if (snprintf(key, sizeof(key), NUMBER_FORMAT, number) < 0)
		return spw_fail(call, "formatting a key");
	return spw_emit(call, spw_string(key), value);
}

/* Emits a key with an empty value, which is saved as a line of just that text. */
static SPW_PRINTF(2, 3) int emit_line(spw_call *call, const char *format, ...)
{
	char line[128];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(line))
		return spw_fail(call, "formatting a line");
	return spw_emit(call, spw_string(line), spw_string(""));
}

static int emit_one(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	return spw_emit_int(call, key, 1);
}

static int sum_values(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int64_t sum = 0;

	while (spw_values_next(values, &value))
		sum += spw_value_int(value);
	return spw_emit_int(call, key, sum);
}

/* Makes a record of the line "key value", or "key". */
static int split_pair(spw_call *call, struct spw_slice line, struct spw_slice empty)
{
	const char *start = line.data;
	const char *space = memchr(start, ' ', line.size);
	size_t key_size;

	if (!space)
		return spw_emit(call, line, empty);
	key_size = (size_t)(space - start);
	return spw_emit(call, spw_bytes(start, key_size),
			spw_bytes(space + 1, line.size - key_size - 1));
}

static spw_dataset *read_pairs(spw_job *job, const char *text)
{
	write_text(INPUT, text);
	return spw_flat_map(read_lines(job, INPUT), split_pair, NULL);
}

/* Saves the dataset as text, finishes the job and checks the output. */
static void finish_with_text(spw_job *job, spw_dataset *dataset, const char *expected)
{
	assert_ok(job, spw_save_text(dataset, OUTPUT, NULL));
	finish_job(job);
	assert_file_text(OUTPUT, expected);
}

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

/* Reading and saving text */

static const char awkward_text[] = BYTE_ORDER_MARK "a  b\r\n\nc\0d\te";

static const struct unit_case {
	const char *name;
	enum spw_text_unit unit;
	struct spw_slice expected;
} unit_cases[] = {
	{ "reading lines", SPW_LINES, LITERAL("a  b\t|\n\t|\nc\0d\te\t|\n") },
	{ "reading raw lines", SPW_RAW_LINES,
	  LITERAL(BYTE_ORDER_MARK "a  b\r\t|\n\t|\nc\0d\te\t|\n") },
	{ "reading NUL-terminated lines", SPW_NUL_LINES,
	  LITERAL(BYTE_ORDER_MARK "a  b\r\n\nc\t|\nd\te\t|\n") },
	{ "reading words", SPW_WORDS, LITERAL("a\t|\nb\t|\nc\0d\t|\ne\t|\n") },
};

/* Tells the end of a unit from a line feed inside it. */
static int mark_end(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	if (value.size != 0)
		return spw_fail(call, "a unit has a value");
	return spw_emit(call, key, spw_string("|"));
}

static void units_are_as_documented(void **state)
{
	const struct unit_case *row = *state;
	spw_job *job = new_job("32M", "2");
	spw_dataset *units;

	write_bytes(INPUT, spw_bytes(awkward_text, sizeof(awkward_text) - 1));
	units = spw_flat_map(read_units(job, INPUT, row->unit), mark_end, NULL);
	assert_ok(job, spw_save_text(units, OUTPUT, NULL));
	finish_job(job);
	assert_file_bytes(OUTPUT, row->expected);
}

/* Saving puts the last line feed back. */
static int trim_block(spw_call *call, struct spw_slice block, struct spw_slice empty)
{
	const char *bytes = block.data;
	int result;

	if (block.size == 0 || bytes[block.size - 1] != '\n')
		return spw_fail(call, "a block ends inside a line");
	result = spw_counter_add(call, "blocks", 1);
	if (result < 0)
		return result;
	return spw_emit(call, spw_bytes(bytes, block.size - 1), empty);
}

static void write_crlf_lines(const char *path, const char *prefix, unsigned lines)
{
	FILE *file = create_file(path);

	print_to(file, "%s", prefix);
	for (unsigned line = 0; line < lines; line++)
		print_to(file, "line %u\r\n", line);
	close_file(file);
}

static void blocks_hold_many_whole_lines(void **state)
{
	enum { LINES = 400000 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *blocks;

	(void)state;
	write_crlf_lines(INPUT, BYTE_ORDER_MARK, LINES);
	write_crlf_lines(EXPECTED, "", LINES);
	blocks = spw_flat_map(read_units(job, INPUT, SPW_LINE_BLOCKS), trim_block, NULL);
	assert_ok(job, spw_save_text(blocks, OUTPUT, NULL));
	assert_in_range(spw_job_counter(job, "blocks"), 2, LINES / 10);
	finish_job(job);
	assert_files_equal(OUTPUT, EXPECTED);
}

static void paths_may_be_files_directories_and_globs(void **state)
{
	const char *const paths[] = { "tree", "*.log", "last.txt" };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_return_code(mkdir("tree", 0700), errno);
	assert_return_code(mkdir("tree/b", 0700), errno);
	write_text("tree/c", "3\n");
	write_text("tree/b/inner", BYTE_ORDER_MARK "2");
	write_text("tree/a", "1");
	write_text("tree/_SUCCESS", "skipped\n");
	write_text("tree/.hidden", "skipped\n");
	write_text("y.log", "5\n");
	write_text("x.log", "4\n");
	write_text("last.txt", "6\n");
	finish_with_text(job, spw_read_text(job, paths, COUNT_OF(paths), NULL),
			 "1\n2\n3\n4\n5\n6\n");
}

/* As integers, "A" is 65, "\xff" is -1 and the empty value is 0. */
static const struct format_case {
	const char *name;
	enum spw_value_format format;
	bool nul_terminated;
	struct spw_slice expected;
} format_cases[] = {
	{ "saving text", SPW_VALUE_TEXT, false, LITERAL("x\tA\ny\nz\t\xff\n") },
	{ "saving integers", SPW_VALUE_INT, false, LITERAL("x\t65\ny\t0\nz\t-1\n") },
	{ "saving values", SPW_VALUE_ONLY, false, LITERAL("A\n\n\xff\n") },
	{ "saving keys", SPW_VALUE_OMITTED, false, LITERAL("x\ny\nz\n") },
	{ "saving with NUL ends", SPW_VALUE_TEXT, true, LITERAL("x\tA\0y\0z\t\xff\0") },
};

static void formats_are_as_documented(void **state)
{
	const struct format_case *row = *state;
	const struct spw_save_options options = {
		.format = row->format,
		.nul_terminated = row->nul_terminated,
	};
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "x A\ny\nz \xff\n");

	/* After a sort the engine can know the output's size, and may write it another way. */
	assert_ok(job, spw_save_text(spw_retain(pairs), "streamed", &options));
	assert_ok(job, spw_save_text(spw_sort_by_key(pairs, NULL), "sorted", &options));
	finish_job(job);
	assert_file_bytes("streamed", row->expected);
	assert_file_bytes("sorted", row->expected);
}

/* Shapes of data that tempt an engine to outgrow its budget */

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

static int run_tables(void)
{
	enum {
		CASES = COUNT_OF(unit_cases) + COUNT_OF(format_cases) + COUNT_OF(sample_cases) +
			COUNT_OF(fold_cases)
	};
	struct CMUnitTest tests[CASES];
	struct CMUnitTest *next = tests;

	for (size_t i = 0; i < COUNT_OF(unit_cases); i++)
		*next++ = folder_case(unit_cases[i].name, units_are_as_documented, &unit_cases[i]);
	for (size_t i = 0; i < COUNT_OF(format_cases); i++)
		*next++ = folder_case(format_cases[i].name, formats_are_as_documented,
				      &format_cases[i]);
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
		FOLDER_TEST(blocks_hold_many_whole_lines),
		FOLDER_TEST(paths_may_be_files_directories_and_globs),
		FOLDER_TEST(one_key_with_twenty_million_values_fits_32m),
		FOLDER_TEST(a_thousand_runs_merge_with_32_descriptors),
		FOLDER_TEST(the_maxima_of_wide_values_fit_64m),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	failures += run_tables();
	return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
