/* tests/engine/schedule/failure_test.c - mistakes give clear errors, and lost workers cost a retry.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/engine/support/support.h"

#define INPUT "input.txt"
#define OUTPUT "output.txt"
#define EXPECTED "expected.txt"
#define ATTEMPT_TALLY "attempts.tally"
#define FAULT_HAPPENED "fault-happened"

enum { FEW_LINES = 100, BAD_LINE = 42 };

/* Settings and plans */

static void bad_settings_are_refused_by_name(void **state)
{
	static const struct {
		const char *name;
		const char *value;
	} settings[] = {
		{ "colour", "blue" },
		{ "memory", "" },
		{ "memory", "plenty" },
		{ "memory", "31M" },
		{ "memory", "-64M" },
		{ "memory", "64Q" },
		{ "memory", "99999999999999999999G" },
		{ "workers", "" },
		{ "workers", "-1" },
		{ "workers", "2x" },
		{ "compress", "tightly" },
		{ "compress", "1000" },
		{ "restart", "perhaps" },
		{ "heartbeat", "-1" },
		{ "heartbeat", "soon" },
	};
	spw_job *job = new_job("32M", "2");

	(void)state;
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		int result = spw_job_set(job, settings[i].name, settings[i].value);

		if (!result_is(job, result, SPW_EINVAL, settings[i].name))
			fail_msg("setting %s to \"%s\"", settings[i].name, settings[i].value);
	}
	spw_job_free(job);
}

static void documented_settings_are_accepted_without_touching_the_disk(void **state)
{
	spw_job *job = new_job("256M", "0");

	(void)state;
	assert_ok(job, spw_job_set(job, "memory", "4GiB"));
	assert_ok(job, spw_job_set(job, "memory", "50%"));
	assert_ok(job, spw_job_set(job, "compress", "auto"));
	assert_ok(job, spw_job_set(job, "work-dir", "."));
	assert_null(spw_job_checkpoint(job));
	assert_int_equal(count_entries("."), 0);
	spw_job_free(job);
}

static void a_setting_that_would_come_too_late_is_refused(void **state)
{
	spw_job *job = new_job("32M", "2");
	uint32_t partitions;

	(void)state;
	write_text(INPUT, "a\n");
	assert_ok(job, spw_partition_count(read_lines(job, INPUT), &partitions));
	assert_fails(job, spw_job_set(job, "encoding", "UTF-16"), SPW_EINVAL, "cannot change");
	spw_job_free(job);
}

static void calls_out_of_order_are_refused(void **state)
{
	spw_job *job = new_job("32M", "2");
	spw_dataset *lines;

	(void)state;
	write_text(INPUT, "a\n");
	lines = read_lines(job, INPUT);
	assert_fails(job, spw_expect_output(job, "out.xz", NULL), SPW_EINVAL, "not written");
	assert_ok(job, spw_save_text(spw_retain(lines), OUTPUT, NULL));
	assert_fails(job, spw_job_set(job, "memory", "64M"), SPW_EINVAL, NULL);
	assert_ok(job, spw_job_finish(job));
	assert_fails(job, spw_save_text(lines, "late.txt", NULL), SPW_EINVAL, NULL);
	assert_false(file_exists("late.txt"));
	spw_job_free(job);
}

static int drop_batch(spw_call *call, const struct spw_record *records, size_t count)
{
	(void)call;
	(void)records;
	(void)count;
	return SPW_OK;
}

static void null_passes_through_a_plan_and_keeps_its_cause(void **state)
{
	const struct spw_mapreduce_options identity = { .map = NULL };
	const struct spw_text_options misused = { .reserved = { state } };
	const char *path = INPUT;
	spw_job *job = new_job("32M", "2");

	write_text(INPUT, "a\n");
	assert_null(spw_read_text(job, &path, 1, &misused));
	assert_null(spw_flat_map(NULL, sample_map, NULL));
	assert_null(spw_map_batches(NULL, drop_batch, NULL));
	assert_null(spw_split(NULL, 2));
	assert_null(spw_sort_by_key(NULL, NULL));
	assert_null(spw_count_by_key(NULL, NULL));
	assert_null(spw_group_by_key(NULL, sample_reduce, NULL, NULL));
	assert_null(spw_mapreduce(NULL, &identity));
	assert_null(spw_retain(NULL));
	spw_release(NULL);
	assert_fails(job, spw_save_text(NULL, OUTPUT, NULL), SPW_EINVAL, "reserved");
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
	spw_job_free(NULL);
}

static void a_missing_input_is_named(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	/* The code depends on whether the source or the action is first to look. */
	assert_true(spw_save_text(read_lines(job, "absent.txt"), OUTPUT, NULL) < 0);
	assert_non_null(strstr(spw_job_error(job), "absent.txt"));
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
}

static void a_missing_output_directory_is_named(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_text(INPUT, "a\n");
	assert_fails(job, spw_save_text(read_lines(job, INPUT), "absent/" OUTPUT, NULL), SPW_EIO,
		     "absent");
	spw_job_free(job);
}

/* Functions that fail */

static int run_on_few_lines(spw_job *job, const struct spw_mapreduce_options *options)
{
	write_numbers(INPUT, FEW_LINES);
	return spw_save_text(spw_mapreduce(read_lines(job, INPUT), options), OUTPUT, NULL);
}

static int reject_bad_line(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	if (parse_number(key) != BAD_LINE)
		return spw_emit(call, key, value);
	tally_add(ATTEMPT_TALLY);
	return spw_fail(call, "cannot abide %d", BAD_LINE);
}

static void assert_mapper_stops_the_job(const char *workers)
{
	const struct spw_mapreduce_options options = { .map = reject_bad_line };
	spw_job *job = new_job("32M", workers);

	write_text(OUTPUT, "old\n");
	assert_fails(job, run_on_few_lines(job, &options), SPW_EDATA, "cannot abide 42");
	assert_non_null(strstr(spw_job_error(job), INPUT));
	assert_int_equal(tally_take(ATTEMPT_TALLY), 1);
	assert_file_text(OUTPUT, "old\n");
	spw_job_free(job);
}

static void a_failing_mapper_stops_the_job_without_a_retry(void **state)
{
	(void)state;
	assert_mapper_stops_the_job("2");
}

static void a_failing_mapper_stops_a_job_without_workers(void **state)
{
	(void)state;
	assert_mapper_stops_the_job("0");
}

static int reject_bad_key(spw_call *call, struct spw_slice key, spw_values *values)
{
	(void)values;
	return reject_bad_line(call, key, spw_string(""));
}

static void a_failing_reducer_leaves_no_partial_output(void **state)
{
	const struct spw_mapreduce_options options = { .reduce = reject_bad_key };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_fails(job, run_on_few_lines(job, &options), SPW_EDATA, "cannot abide 42");
	assert_int_equal(tally_take(ATTEMPT_TALLY), 1);
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
}

static int emit_under_one_key(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	return spw_emit(call, spw_string("all"), key);
}

static int refuse_to_combine(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
			     struct spw_slice value)
{
	(void)key;
	(void)total;
	(void)value;
	return spw_fail(call, "these do not mix");
}

static void a_failing_combiner_stops_the_job(void **state)
{
	const struct spw_mapreduce_options options = {
		.map = emit_under_one_key,
		.combine = refuse_to_combine,
	};
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_fails(job, run_on_few_lines(job, &options), SPW_EDATA, "these do not mix");
	spw_job_free(job);
}

static uint32_t partition_past_the_end(spw_call *call, struct spw_slice key, uint32_t partitions)
{
	(void)call;
	return parse_number(key) == BAD_LINE ? partitions : 0;
}

static void a_partition_out_of_range_is_refused(void **state)
{
	const struct spw_mapreduce_options options = {
		.partition = partition_past_the_end,
		.reducers = 3,
	};
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_fails(job, run_on_few_lines(job, &options), SPW_EINVAL, "partition");
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
}

/* Limits on memory */

static int emit_large_value(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const size_t *size = spw_config(call);
	void *zeros;
	int result;

	(void)value;
	if (parse_number(key) != BAD_LINE)
		return SPW_OK;
	zeros = calloc(*size, 1);
	if (!zeros)
		return spw_fail(call, "out of memory");
	result = spw_emit(call, key, spw_bytes(zeros, *size));
	free(zeros);
	return result;
}

static int emit_total_size(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	size_t size = 0;

	while (spw_values_next(values, &value))
		size += value.size;
	return spw_emit_int(call, key, (int64_t)size);
}

static int shuffle_large_value(spw_job *job, size_t size)
{
	const struct spw_mapreduce_options options = {
		.map = emit_large_value,
		.reduce = emit_total_size,
		.config = &size,
		.config_size = sizeof(size),
	};

	return save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT);
}

static void a_record_under_the_limit_passes(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_numbers(INPUT, FEW_LINES);
	assert_ok(job, shuffle_large_value(job, 1000000));
	finish_job(job);
	assert_file_text(OUTPUT, "42\t1000000\n");
}

static void a_record_over_the_limit_needs_a_larger_budget(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_numbers(INPUT, FEW_LINES);
	assert_fails(job, shuffle_large_value(job, 4500000), SPW_EMEMORY, "memory");
	assert_non_null(strstr(spw_job_error(job), INPUT));
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);

	job = new_job("256M", "2");
	assert_ok(job, shuffle_large_value(job, 4500000));
	finish_job(job);
	assert_file_text(OUTPUT, "42\t4500000\n");
}

static int allocate_too_much(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	void *memory;

	(void)key;
	(void)value;
	return spw_allocate(call, MEBIBYTES(33), &memory);
}

static int reserve_too_much(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	void *room;

	(void)key;
	(void)value;
	return spw_emit_reserve(call, MEBIBYTES(33), &room);
}

static void assert_exceeds_budget(spw_map_fn *map)
{
	const struct spw_mapreduce_options options = { .map = map };
	spw_job *job = new_job("32M", "2");

	assert_fails(job, run_on_few_lines(job, &options), SPW_EMEMORY, NULL);
	spw_job_free(job);
}

static void an_allocation_beyond_the_budget_is_refused(void **state)
{
	(void)state;
	assert_exceeds_budget(allocate_too_much);
}

static void a_reservation_beyond_the_budget_is_refused(void **state)
{
	(void)state;
	assert_exceeds_budget(reserve_too_much);
}

/* Signals, sent once from the midst of a task that has already emitted and counted */

/* Workers inherit it. */
static struct {
	bool in_reducer;
	int signal;
	pid_t target; /* 0 is the worker itself */
} fault;

static int strike_once(spw_call *call)
{
	pid_t target = fault.target ? fault.target : getpid();

	if (first_time(FAULT_HAPPENED) && kill(target, fault.signal) != 0)
		return spw_fail(call, "kill: %s", strerror(errno));
	return SPW_OK;
}

static int map_with_fault(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int result = sample_map(call, key, value);

	if (result == SPW_OK && !fault.in_reducer && parse_number(key) == SAMPLE_RECORDS * 9 / 10)
		return strike_once(call);
	return result;
}

static int reduce_with_fault(spw_call *call, struct spw_slice key, spw_values *values)
{
	int result = sample_reduce(call, key, values);

	if (result == SPW_OK && fault.in_reducer && parse_number(key) == SAMPLE_KEYS * 9 / 10)
		return strike_once(call);
	return result;
}

static void plan_fault(bool in_reducer, int signal_number, pid_t target)
{
	fault.in_reducer = in_reducer;
	fault.signal = signal_number;
	fault.target = target;
	write_numbers(INPUT, SAMPLE_RECORDS);
}

static int run_with_fault(spw_job *job)
{
	const struct spw_mapreduce_options options = {
		.map = map_with_fault,
		.reduce = reduce_with_fault,
		.mappers = 8,
		.config = &default_sample,
		.config_size = sizeof(default_sample),
	};

	return save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT);
}

static void finish_with_exact_answer(spw_job *job)
{
	assert_true(file_exists(FAULT_HAPPENED));
	assert_int_equal(spw_job_counter(job, "mapped"), SAMPLE_RECORDS);
	assert_int_equal(spw_job_counter(job, "reduced"), SAMPLE_KEYS);
	finish_job(job);
	write_sample_answer(EXPECTED, INPUT, &default_sample);
	assert_files_equal(OUTPUT, EXPECTED);
}

static void assert_costs_one_retry(spw_job *job)
{
	assert_ok(job, run_with_fault(job));
	assert_int_equal(spw_job_stat(job, "tasks_retried"), 1);
	assert_spilled(job);
	assert_true(was_noticed("worker"));
	finish_with_exact_answer(job);
}

static void a_crash_in_a_mapper_costs_one_retry(void **state)
{
	(void)state;
	plan_fault(false, SIGSEGV, 0);
	assert_costs_one_retry(new_job("32M", "2"));
}

static void a_crash_in_the_only_reducer_costs_one_retry(void **state)
{
	(void)state;
	plan_fault(true, SIGABRT, 0);
	assert_costs_one_retry(new_job("32M", "1"));
}

static void a_stopped_worker_costs_one_retry(void **state)
{
	spw_job *job = new_job("32M", "2");

	(void)state;
	plan_fault(false, SIGSTOP, 0);
	assert_ok(job, spw_job_set(job, "heartbeat", "1"));
	assert_costs_one_retry(job);
}

static int crash_on_bad_line(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	if (parse_number(key) != BAD_LINE)
		return spw_emit(call, key, value);
	tally_add(ATTEMPT_TALLY);
	return raise(SIGSEGV);
}

static void a_task_that_always_crashes_fails_after_four_attempts(void **state)
{
	const struct spw_mapreduce_options options = { .map = crash_on_bad_line };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_fails(job, run_on_few_lines(job, &options), SPW_ECRASHED, INPUT);
	assert_int_equal(tally_take(ATTEMPT_TALLY), 4);
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
}

/* Cancelling */

static void cancelling_beforehand_stops_the_next_action(void **state)
{
	const struct spw_mapreduce_options identity = { .map = NULL };
	spw_job *job = new_job("32M", "2");

	(void)state;
	spw_job_cancel(job);
	assert_fails(job, run_on_few_lines(job, &identity), SPW_ECANCELLED, NULL);
	assert_false(file_exists(OUTPUT));
	spw_job_free(job);
}

static spw_job *job_to_cancel;

static void cancel_job(int signal_number)
{
	(void)signal_number;
	spw_job_cancel(job_to_cancel);
}

static void a_job_cancelled_by_a_signal_handler_resumes(void **state)
{
	const struct sigaction cancel = { .sa_handler = cancel_job };
	struct sigaction previous;
	spw_job *job = new_job("32M", "1");
	int result;

	(void)state;
	plan_fault(false, SIGUSR1, getpid());
	job_to_cancel = job;
	assert_return_code(sigaction(SIGUSR1, &cancel, &previous), errno);
	result = run_with_fault(job);
	assert_return_code(sigaction(SIGUSR1, &previous, NULL), errno);
	assert_fails(job, result, SPW_ECANCELLED, NULL);
	assert_false(file_exists(OUTPUT));
	assert_non_null(spw_job_checkpoint(job));
	spw_job_free(job);

	job = new_job("32M", "2");
	assert_ok(job, run_with_fault(job));
	assert_stat_at_least(job, "tasks_reused", 1);
	finish_with_exact_answer(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(bad_settings_are_refused_by_name),
		FOLDER_TEST(documented_settings_are_accepted_without_touching_the_disk),
		FOLDER_TEST(a_setting_that_would_come_too_late_is_refused),
		FOLDER_TEST(calls_out_of_order_are_refused),
		FOLDER_TEST(null_passes_through_a_plan_and_keeps_its_cause),
		FOLDER_TEST(a_missing_input_is_named),
		FOLDER_TEST(a_missing_output_directory_is_named),
		FOLDER_TEST(a_failing_mapper_stops_the_job_without_a_retry),
		FOLDER_TEST(a_failing_mapper_stops_a_job_without_workers),
		FOLDER_TEST(a_failing_reducer_leaves_no_partial_output),
		FOLDER_TEST(a_failing_combiner_stops_the_job),
		FOLDER_TEST(a_partition_out_of_range_is_refused),
		FOLDER_TEST(a_record_under_the_limit_passes),
		FOLDER_TEST(a_record_over_the_limit_needs_a_larger_budget),
		FOLDER_TEST(an_allocation_beyond_the_budget_is_refused),
		FOLDER_TEST(a_reservation_beyond_the_budget_is_refused),
		FOLDER_TEST(a_crash_in_a_mapper_costs_one_retry),
		FOLDER_TEST(a_crash_in_the_only_reducer_costs_one_retry),
		FOLDER_TEST(a_stopped_worker_costs_one_retry),
		FOLDER_TEST(a_task_that_always_crashes_fails_after_four_attempts),
		FOLDER_TEST(cancelling_beforehand_stops_the_next_action),
		FOLDER_TEST(a_job_cancelled_by_a_signal_handler_resumes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
