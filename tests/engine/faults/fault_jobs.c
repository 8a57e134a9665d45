#include "tests/engine/faults/fault_jobs.h"

#include "engine/task/call.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#define INPUT "./numbers"
#define ARCHIVES "./archives"
#define DAYS "./days"
#define LARGE_ARCHIVE "./both.gz"
#define FAULT_OUTPUT DISK "/out"
#define PACKED_OUTPUT DISK "/out.gz"
#define PARQUET_OUTPUT DISK "/out.parquet"
#define KEY_FORMAT "%04" PRIu64

enum {
	KEYS = 1200,
	RECORDS_PER_SPILL = 300,
	PARTITIONS = 3,
	ROUNDS = 2,
	/* Makes the large archive long enough for several tasks and a restart point. */
	LONG_LINE = 3000,
	PACKED_WIDTH = 700,  /* of a key: each task then has two blocks of text and a bit */
	COPIED_WIDTH = 1400, /* and here over a mebibyte, which is worth a writer */
	BULKY_VALUE = 4000,  /* makes each run too large for the page cache */
	/* Both prime to KEYS, so multiplying by them permutes the keys. */
	LEFT_STRIDE = 7919,
	RIGHT_STRIDE = 1009,
};

static const int64_t left_stride = LEFT_STRIDE;
static const int64_t right_stride = RIGHT_STRIDE;

static void write_archive(const char *path, int start, int end, int width)
{
	gzFile archive = gzopen(path, "w1");

	assert_non_null(archive);
	for (int number = start; number < end; number++)
		assert_true(gzprintf(archive, "%-*d\n", width, number) > 0);
	assert_int_equal(gzclose(archive), Z_OK);
}

void write_fault_inputs(void)
{
	write_numbers(INPUT, KEYS);
	assert_int_equal(mkdir(ARCHIVES, 0700), 0);
	write_archive(ARCHIVES "/first.gz", 0, KEYS / 2, 0);
	write_archive(ARCHIVES "/second.gz", KEYS / 2, KEYS, 0);
	assert_int_equal(mkdir(DAYS, 0700), 0);
	write_archive(DAYS "/0.gz", 0, KEYS / 8, 0);
	write_archive(DAYS "/1.gz", KEYS / 8, 2 * KEYS - KEYS / 8, 0);
	write_archive(DAYS "/2.gz", 2 * KEYS - KEYS / 8, 2 * KEYS, 0);
	write_archive(LARGE_ARCHIVE, 0, 2 * KEYS, LONG_LINE);
}

/* Small enough that no sum overflows. */
static int64_t value_of(int64_t stride, uint64_t key)
{
	return (int64_t)(random_at((uint64_t)stride, key) >> 32);
}

static void print_line(FILE *answer, uint64_t key, int64_t value)
{
	print_to(answer, KEY_FORMAT "\t%" PRId64 "\n", key, value);
}

static int emit(spw_call *call, uint64_t key, int64_t value)
{
	char text[24];

	(void)snprintf(text, sizeof(text), KEY_FORMAT, key);
	return spw_emit_int(call, spw_string(text), value);
}

/* Makes the sort buffer spill, as a large allocation would, without megabytes to fill it. */
static int squeeze(spw_call *call)
{
	const struct spw_budget *budget = &call->sink.env->budget;

	return budget->reclaim != NULL ? budget->reclaim(budget->elastic) : SPW_OK;
}

static int scatter_number(spw_call *call, uint64_t number, int64_t stride)
{
	uint64_t key = number * (uint64_t)stride % KEYS;
	int result = number % RECORDS_PER_SPILL == 0 ? squeeze(call) : SPW_OK;

	return result < 0 ? result : emit(call, key, value_of(stride, key));
}

static int scatter(spw_call *call, struct spw_slice line, struct spw_slice unused)
{
	return scatter_number(call, parse_number(line), *(const int64_t *)spw_config(call));
}

static spw_dataset *map_with(spw_dataset *input, spw_map_fn *map, const int64_t *number)
{
	const struct spw_closure closure = { .config = number, .config_size = sizeof(*number) };

	return spw_flat_map(input, map, &closure);
}

/* Every key once, out of order. */
static spw_dataset *scattered(spw_job *job, const int64_t *stride)
{
	return map_with(read_lines(job, INPUT), scatter, stride);
}

static spw_dataset *both_scattered(spw_job *job)
{
	spw_dataset *left = scattered(job, &left_stride);

	return spw_union(left, scattered(job, &right_stride));
}

static uint32_t by_range(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	return (uint32_t)(parse_number(key) * partitions / KEYS);
}

/* A task for each range, so that an output is committed in several pieces. */
static const struct spw_shuffle_options ranges = { .partitions = PARTITIONS,
						   .partition = by_range };

static int save(spw_dataset *dataset, bool parts)
{
	const struct spw_save_options options = { .format = SPW_VALUE_INT, .parts = parts };

	return spw_save_text(dataset, FAULT_OUTPUT, &options);
}

static int run_sort(spw_job *job)
{
	return save(spw_sort_by_key(both_scattered(job), &ranges), false);
}

/* The same from archives. The tasks decode one half, and a thread copies the other. */
static int run_unpack(spw_job *job)
{
	const struct spw_closure whole = { .config = &right_stride,
					   .config_size = sizeof(right_stride),
					   .whole_partitions = true };
	spw_dataset *left = map_with(read_lines(job, ARCHIVES "/*.gz"), scatter, &left_stride);
	spw_dataset *right = spw_flat_map(read_lines(job, ARCHIVES "/*z"), scatter, &whole);

	return save(spw_sort_by_key(spw_union(left, right), &ranges), false);
}

static int scatter_both(spw_call *call, struct spw_slice line, struct spw_slice unused)
{
	uint64_t number = parse_number(line);

	return scatter_number(call, number % KEYS, number < KEYS ? LEFT_STRIDE : RIGHT_STRIDE);
}

/* The same from one archive, which the coordinator feeds to the workers. */
static int run_feed(spw_job *job)
{
	spw_dataset *both = spw_flat_map(read_lines(job, LARGE_ARCHIVE), scatter_both, NULL);

	return save(spw_sort_by_key(both, &ranges), false);
}

static void model_sort(FILE *answer)
{
	for (uint64_t key = 0; key < KEYS; key++) {
		print_line(answer, key, value_of(LEFT_STRIDE, key));
		print_line(answer, key, value_of(RIGHT_STRIDE, key));
	}
}

/* The sort again, as an incremental job. Of yesterday's files one is gone, and one is new. */
static int sort_days(spw_job *job, const char *first, const char *second, const char *third)
{
	const char *const paths[] = { first, second, third };
	int result = spw_job_set(job, "incremental", "yes");
	spw_dataset *lines = spw_read_text(job, paths, COUNT_OF(paths), NULL);

	if (result < 0)
		return result;
	return save(spw_sort_by_key(spw_flat_map(lines, scatter_both, NULL), &ranges), false);
}

static int run_yesterday(spw_job *job)
{
	return sort_days(job, INPUT, DAYS "/0.gz", DAYS "/2.gz");
}

static int run_today(spw_job *job)
{
	return sort_days(job, DAYS "/0.gz", DAYS "/1.gz", DAYS "/2.gz");
}

static int widen(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int64_t width = *(const int64_t *)spw_config(call);
	char text[COPIED_WIDTH + 1];

	(void)snprintf(text, sizeof(text), "%*" PRIu64, (int)width, parse_number(key));
	return spw_emit(call, spw_string(text), value);
}

/* The sort, with its keys padded so that the output is worth errands. */
static int save_widened(spw_job *job, const int64_t *width, const char *path)
{
	const struct spw_save_options options = { .format = SPW_VALUE_INT };
	spw_dataset *sorted = spw_sort_by_key(both_scattered(job), &ranges);

	return spw_save_text(map_with(sorted, widen, width), path, &options);
}

static void model_widened(FILE *answer, int width)
{
	for (uint64_t key = 0; key < KEYS; key++) {
		print_to(answer, "%*" PRIu64 "\t%" PRId64 "\n", width, key,
			 value_of(LEFT_STRIDE, key));
		print_to(answer, "%*" PRIu64 "\t%" PRId64 "\n", width, key,
			 value_of(RIGHT_STRIDE, key));
	}
}

static int run_pack(spw_job *job)
{
	static const int64_t width = PACKED_WIDTH;

	return save_widened(job, &width, PACKED_OUTPUT);
}

static void model_pack(FILE *answer)
{
	model_widened(answer, PACKED_WIDTH);
}

static int run_copy(spw_job *job)
{
	static const int64_t width = COPIED_WIDTH;
	int result = spw_job_set(job, "memory", "128M"); /* the least that has room for writers */

	return result < 0 ? result : save_widened(job, &width, FAULT_OUTPUT);
}

static void model_copy(FILE *answer)
{
	model_widened(answer, COPIED_WIDTH);
}

/* An integer value ends at its eighth byte, so the rest is mere weight. */
static int scatter_bulky(spw_call *call, struct spw_slice line, struct spw_slice unused)
{
	int64_t stride = *(const int64_t *)spw_config(call);
	uint64_t number = parse_number(line);
	uint64_t key = number * (uint64_t)stride % KEYS;
	int64_t value[BULKY_VALUE / sizeof(int64_t)] = { value_of(stride, key) };
	int result = number % RECORDS_PER_SPILL == 0 ? squeeze(call) : SPW_OK;
	char text[24];

	(void)snprintf(text, sizeof(text), KEY_FORMAT, key);
	return result < 0 ? result
			  : spw_emit(call, spw_string(text), spw_bytes(value, sizeof(value)));
}

/* The sort with large runs, which the coordinator syncs. */
static int run_bulk(spw_job *job)
{
	int result = spw_job_set(job, "compress", "off");
	spw_dataset *left = map_with(read_lines(job, INPUT), scatter_bulky, &left_stride);
	spw_dataset *right = map_with(read_lines(job, INPUT), scatter_bulky, &right_stride);

	return result < 0 ? result : save(spw_sort_by_key(spw_union(left, right), &ranges), false);
}

static int subtract(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	return spw_emit_int(call, left->key,
			    spw_value_int(left->value) - spw_value_int(right->value));
}

static int run_join(spw_job *job)
{
	spw_dataset *left = scattered(job, &left_stride);
	spw_dataset *right = scattered(job, &right_stride);

	return save(spw_join(left, right, SPW_INNER_JOIN, subtract, NULL, &ranges), true);
}

static void model_join(FILE *answer)
{
	for (uint64_t key = 0; key < KEYS; key++)
		print_line(answer, key, value_of(LEFT_STRIDE, key) - value_of(RIGHT_STRIDE, key));
}

/* Keeps the value, and sends it to another key along with a little of the last total. */
static int spread(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int64_t total = *(const int64_t *)spw_config(call);
	int result = spw_emit(call, key, value);

	if (result < 0)
		return result;
	return emit(call, parse_number(key) / 2, spw_value_int(value) + total % 1000);
}

/* Each round's plan depends on the result of an action, as in PageRank or k-means. */
static int run_loop(spw_job *job)
{
	spw_dataset *values = spw_sort_by_key(both_scattered(job), NULL);
	int result = values != NULL ? spw_expect_output(job, FAULT_OUTPUT, NULL) : SPW_EINVAL;

	for (int round = 0; round < ROUNDS && result == SPW_OK; round++) {
		struct spw_slice sum;
		int64_t total;

		result = spw_reduce(spw_retain(values), spw_sum_int, NULL, &sum);
		if (result != SPW_OK)
			break;
		total = spw_value_int(sum);
		values = spw_reduce_by_key(map_with(values, spread, &total), spw_sum_int, NULL);
	}
	return result != SPW_OK ? result : save(values, false);
}

static void model_loop(FILE *answer)
{
	int64_t values[KEYS];

	for (uint64_t key = 0; key < KEYS; key++)
		values[key] = value_of(LEFT_STRIDE, key) + value_of(RIGHT_STRIDE, key);
	for (int round = 0; round < ROUNDS; round++) {
		int64_t records_per_key = round == 0 ? 2 : 1;
		int64_t total = 0;

		for (uint64_t key = 0; key < KEYS; key++)
			total += values[key];
		/* Upwards, so that each value is sent before it is added to. */
		for (uint64_t key = 0; key < KEYS; key++)
			values[key / 2] += values[key] + records_per_key * (total % 1000);
	}
	for (uint64_t key = 0; key < KEYS; key++)
		print_line(answer, key, values[key]);
}

/* For each number, the running sum of how many others have it as their half, times its parity. */
#define QUERY                                                                                      \
	"WITH t(n) AS (FROM '" INPUT "') "                                                         \
	"SELECT n, sum(coalesce(halves, 0) * parity) OVER (ORDER BY n) AS total FROM t "           \
	"LEFT JOIN (SELECT n div 2 AS n, count(*) AS halves FROM t GROUP BY 1) USING (n) "         \
	"JOIN range(2) p(parity) ON parity = n % 2 WHERE n <= (SELECT max(n) FROM t) ORDER BY n"

static int run_script(spw_job *job, const char *script, const char *path)
{
	static const struct spw_table_options no_header = { .no_header = true };
	const struct spw_sql_output output = { path };
	spw_sql *sql = spw_sql_new(job, &(struct spw_sql_options){ &no_header });
	int result = sql != NULL ? SPW_OK : SPW_EMEMORY;

	for (size_t offset = 0; result == SPW_OK;)
		result = spw_sql_run(sql, script, &offset, &output);
	spw_sql_free(sql);
	return result < 0 ? result : SPW_OK;
}

static int run_query(spw_job *job)
{
	return run_script(job, QUERY, FAULT_OUTPUT);
}

static int run_merging_query(spw_job *job)
{
	return run_script(job, "SET hash_join = off; " QUERY, FAULT_OUTPUT);
}

/* Each side of the union is a task, and so a row group and a piece of its own. */
static int run_parquet(spw_job *job)
{
	return run_script(
		job, "WITH q AS (" QUERY ") FROM q WHERE n < 600 UNION ALL FROM q WHERE n >= 600",
		PARQUET_OUTPUT);
}

static bool render_parquet(const char *text)
{
	const struct spw_sql_output output = { text };
	spw_job *job = spw_job_new();
	spw_sql *sql = job != NULL && spw_job_set(job, "workers", "0") == SPW_OK
			       ? spw_sql_new(job, NULL)
			       : NULL;
	bool is_read = sql != NULL &&
		       spw_sql_run(sql, "SELECT n, total FROM '" PARQUET_OUTPUT "' ORDER BY n",
				   &(size_t){ 0 }, &output) >= 0;

	spw_sql_free(sql);
	is_read = is_read && spw_job_finish(job) == SPW_OK;
	spw_job_free(job);
	return is_read;
}

static void model_query(FILE *answer)
{
	int total = 0;

	print_to(answer, "n,total\n");
	for (int number = 0; number < KEYS; number++) {
		total += number < KEYS / 2 ? 2 * (number % 2) : 0;
		print_to(answer, "%d,%d\n", number, total);
	}
}

const struct fault_job query_job = { "query", run_query, model_query, FAULT_OUTPUT, 0 };
const struct fault_job merging_query_job = { "merging query", run_merging_query, model_query,
					     FAULT_OUTPUT, 0 };
const struct fault_job parquet_job = { "parquet", run_parquet, model_query, PARQUET_OUTPUT,
				       .render = render_parquet };
const struct fault_job sort_job = { "sort", run_sort, model_sort, FAULT_OUTPUT, 0 };
const struct fault_job join_job = { "join", run_join, model_join, FAULT_OUTPUT, PARTITIONS };
const struct fault_job loop_job = { "loop", run_loop, model_loop, FAULT_OUTPUT, 0 };
const struct fault_job unpack_job = { "unpack", run_unpack, model_sort, FAULT_OUTPUT, 0 };
const struct fault_job pack_job = { "pack", run_pack, model_pack, PACKED_OUTPUT, 0 };
const struct fault_job feed_job = { "feed", run_feed, model_sort, FAULT_OUTPUT, 0 };
const struct fault_job copy_job = { "copy", run_copy, model_copy, FAULT_OUTPUT, 0 };
const struct fault_job bulk_job = { "bulk", run_bulk, model_sort, FAULT_OUTPUT, 0 };
static const struct fault_job yesterday = { "yesterday", run_yesterday };
const struct fault_job daily_job = { "daily", run_today, model_sort, FAULT_OUTPUT, 0, &yesterday };
