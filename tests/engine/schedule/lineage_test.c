/* tests/engine/schedule/lineage_test.c - lost work is rebuilt, and loops resume and stay small on
 * disk. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/report/notes.h"
#include "tests/engine/support/jobs.h"

#define RUNS "work/*/*.run"
#define TALLY "tally"
#define SALT "salt"

enum { NUMBERS = 60000, PARTITIONS = 6 };

static spw_job *job_in_work(const char *workers)
{
	spw_job *job = new_job("32M", workers);

	assert_ok(job, spw_job_set(job, "work-dir", "work"));
	return job;
}

struct runs {
	int64_t bytes;
	char largest[256];
};

static struct runs survey_runs(void)
{
	struct runs runs = { .bytes = 0 };
	off_t most = 0;
	glob_t found;

	assert_int_equal(glob(RUNS, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat status;

		assert_return_code(stat(found.gl_pathv[i], &status), errno);
		runs.bytes += status.st_size;
		if (status.st_size > most)
			(void)snprintf(runs.largest, sizeof(runs.largest), "%s", found.gl_pathv[i]);
		most = status.st_size > most ? status.st_size : most;
	}
	globfree(&found);
	return runs;
}

static int64_t sum_of(spw_job *job, spw_dataset *dataset)
{
	struct spw_slice sum;

	assert_ok(job, spw_reduce(dataset, spw_sum_int, NULL, &sum));
	return spw_value_int(sum);
}

/* A cache of numbers, which come out differently once the file SALT exists */

static int begin_partition(spw_call *call)
{
	*(bool *)spw_state(call) = access(SALT, F_OK) == 0;
	tally_add(TALLY);
	return SPW_OK;
}

static int64_t scrambled(int64_t number, bool salted)
{
	return (int64_t)(random_at(SEED + salted, (uint64_t)number) >> 16);
}

static int scramble(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_emit_int(call, key, scrambled(spw_value_int(value), *(bool *)spw_state(call)));
}

static spw_dataset *cached_numbers(spw_job *job)
{
	const struct spw_closure closure = { .state_size = sizeof(bool), .begin = begin_partition };
	spw_dataset *numbers = spw_split(spw_range(job, 0, NUMBERS), PARTITIONS);

	return spw_cache(spw_map_partitions(numbers, scramble, &closure));
}

static int64_t expected_sum(void)
{
	int64_t sum = 0;

	for (int64_t number = 0; number < NUMBERS; number++)
		sum += scrambled(number, false);
	return sum;
}

static void only_a_lost_partition_is_computed_again(void **state)
{
	spw_job *job = job_in_work("2");
	spw_dataset *numbers = cached_numbers(job);

	(void)state;
	assert_int_equal(sum_of(job, numbers), expected_sum());
	assert_int_equal(tally_take(TALLY), PARTITIONS);
	assert_return_code(unlink(survey_runs().largest), errno);
	assert_int_equal(sum_of(job, numbers), expected_sum());
	assert_int_equal(tally_take(TALLY), 1);
	assert_true(was_noticed("rebuilding"));
	finish_job(job);
}

static void an_iterator_reads_on_after_a_repair(void **state)
{
	spw_job *job = job_in_work("2");
	struct spw_record record;
	spw_iterator *iterator;

	(void)state;
	assert_ok(job, spw_collect(cached_numbers(job), &iterator));
	for (int64_t number = 0; number < NUMBERS; number++) {
		assert_ok(job, spw_iterator_next(iterator, &record));
		assert_int_equal(spw_value_int(record.value), scrambled(number, false));
		for (int lost = 0; number == 0 && lost < PARTITIONS; lost++)
			assert_return_code(unlink(survey_runs().largest), errno);
	}
	assert_int_equal(spw_iterator_next(iterator, &record), SPW_DONE);
	assert_true(was_noticed("rebuilding"));
	finish_job(job);
}

/* Tallies the first number. */
static int copy_record(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	if (spw_value_int(value) == scrambled(0, true) ||
	    spw_value_int(value) == scrambled(0, false))
		tally_add("copies");
	return spw_emit(call, key, value);
}

static int differ(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	return spw_emit_int(call, left->key,
			    spw_value_int(left->value) != spw_value_int(right->value));
}

/* Loses a part of a cache from which another was made, and then compares the two. */
static size_t copies_after_a_repair(bool salted, bool restarts)
{
	spw_job *job = job_in_work("2");
	spw_dataset *numbers = cached_numbers(job);
	spw_dataset *copy = spw_cache(spw_flat_map(numbers, copy_record, NULL));
	struct runs runs;

	sum_of(job, numbers);
	runs = survey_runs();
	sum_of(job, copy);
	assert_int_equal(tally_take("copies"), 1);
	assert_return_code(unlink(runs.largest), errno);
	if (salted)
		write_text(SALT, "");
	if (restarts) {
		spw_job_free(job);
		job = job_in_work("0");
		numbers = cached_numbers(job);
		copy = spw_cache(spw_flat_map(numbers, copy_record, NULL));
		sum_of(job, numbers);
		sum_of(job, copy);
	}
	assert_int_equal(sum_of(job, spw_join(copy, numbers, SPW_INNER_JOIN, differ, NULL, NULL)),
			 0);
	assert_true(was_noticed("rebuilding"));
	finish_job(job);
	return tally_take("copies");
}

static void derived_work_stays_if_the_records_come_out_the_same(void **state)
{
	(void)state;
	assert_int_equal(copies_after_a_repair(false, false), 0);
	assert_int_equal(copies_after_a_repair(false, true), 0);
}

static void derived_work_goes_if_the_records_come_out_differently(void **state)
{
	(void)state;
	assert_int_equal(copies_after_a_repair(true, false), 1);
	assert_return_code(unlink(SALT), errno);
	assert_int_equal(copies_after_a_repair(true, true), 1);
}

static void a_deleted_ancestor_that_comes_out_differently_outdates_its_other_children(void **state)
{
	spw_job *job = job_in_work("0");
	spw_dataset *numbers = cached_numbers(job);
	spw_dataset *left = spw_cache(spw_flat_map(numbers, copy_record, NULL));
	spw_dataset *right = spw_cache(spw_flat_map(numbers, copy_record, NULL));
	glob_t runs;

	/* Once both copies are complete the numbers are deleted, and the oldest run is the left's.
	 */
	sum_of(job, left);
	spw_release(numbers);
	sum_of(job, right);
	assert_int_equal(glob(RUNS, 0, NULL, &runs), 0);
	assert_return_code(unlink(runs.gl_pathv[0]), errno);
	globfree(&runs);
	write_text(SALT, "");
	assert_int_equal(sum_of(job, spw_join(left, right, SPW_INNER_JOIN, differ, NULL, NULL)), 0);
	assert_true(was_noticed("rebuilding"));
	finish_job(job);
}

/* Loops: in each iteration every number moves to the next key, and is scrambled */

enum { ITERATIONS = 12, FATAL_ITERATION = 7 };

static int move_on(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	const uint64_t *iteration = spw_config(call);
	uint8_t next[SPW_KEY_NUMBER_BOUND];
	int64_t number = 0;

	if (!spw_key_get_int(&key, &number))
		return spw_fail(call, "a key is no number");
	if (number == NUMBERS / 2) {
		tally_add(TALLY);
		kill_point("iteration", *iteration);
	}
	key = spw_bytes(next, spw_key_put_int(next, (number + 1) % NUMBERS, SPW_ASCENDING));
	return spw_emit_int(call, key, scrambled(spw_value_int(value), false));
}

static spw_dataset *iterate(spw_dataset *numbers, uint64_t iteration)
{
	const struct spw_closure closure = { .config = &iteration,
					     .config_size = sizeof(iteration) };

	return spw_reduce_by_key(spw_flat_map(numbers, move_on, &closure), spw_sum_int, NULL);
}

struct loop {
	bool acts;        /* in every iteration, as a test for convergence would */
	int64_t *sum;     /* at the end */
	int64_t *on_disk; /* after each iteration that acts */
};

static int run_loop(spw_job *job, const void *argument)
{
	const struct loop *loop = argument;
	spw_dataset *numbers = spw_range(job, 0, NUMBERS);
	struct spw_slice sum = { NULL, 0 };
	int result = spw_job_set(job, "work-dir", "work");

	for (uint64_t i = 0; i < ITERATIONS && result == SPW_OK; i++) {
		numbers = iterate(numbers, i);
		if (loop->acts || i == ITERATIONS - 1)
			result = spw_reduce(spw_retain(numbers), spw_sum_int, NULL, &sum);
		if (loop->on_disk && loop->acts)
			loop->on_disk[i] = survey_runs().bytes;
	}
	*loop->sum = spw_value_int(sum);
	return result;
}

static int64_t expected_loop_sum(void)
{
	int64_t sum = 0;

	for (int64_t start = 0; start < NUMBERS; start++) {
		int64_t number = start;

		for (int i = 0; i < ITERATIONS; i++)
			number = scrambled(number, false);
		sum += number;
	}
	return sum;
}

static void assert_loop_resumes(bool acts)
{
	int64_t sum = 0;
	const struct loop loop = { .acts = acts, .sum = &sum };
	const struct child_job child = { run_loop, &loop, "32M", "1" };
	spw_job *job;

	run_until_killed(&child, "iteration", FATAL_ITERATION);
	assert_int_equal(tally_take(TALLY), FATAL_ITERATION + 1);
	/* A number and its key take about nine bytes: this is room for two iterations. */
	assert_in_range(survey_runs().bytes, 1, 2 * NUMBERS * 12);
	job = new_job("32M", "2");
	assert_ok(job, run_loop(job, &loop));
	assert_in_range(tally_take(TALLY), ITERATIONS - FATAL_ITERATION - 1,
			ITERATIONS - FATAL_ITERATION);
	assert_int_equal(sum, expected_loop_sum());
	finish_job(job);
}

static void a_lazy_loop_resumes_in_its_iteration(void **state)
{
	(void)state;
	assert_loop_resumes(false);
}

static void a_loop_of_actions_resumes_in_its_iteration(void **state)
{
	(void)state;
	assert_loop_resumes(true);
}

static void disk_use_does_not_grow_with_the_iterations(void **state)
{
	int64_t on_disk[ITERATIONS] = { 0 };
	int64_t sum = 0;
	const struct loop loop = { .acts = true, .sum = &sum, .on_disk = on_disk };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_ok(job, run_loop(job, &loop));
	assert_int_equal(tally_take(TALLY), ITERATIONS);
	/* Only the actions' results add up, by a few blocks each. On a busy machine, the iteration
	 * before may still be there. */
	assert_in_range(on_disk[ITERATIONS - 1], 1, on_disk[1] * 9 / 4);
	assert_int_equal(sum, expected_loop_sum());
	finish_job(job);
}

/* A full disk at the commit that forgets outdated work */

static int fail_one_commit(void *process, enum spw_io_step step, const char *path)
{
	(void)path;
	if (step != SPW_IO_COMMIT || *(pid_t *)process != getpid())
		return 0;
	*(pid_t *)process = 0;
	return ENOSPC;
}

static void work_that_could_not_be_discarded_is_not_reused(void **state)
{
	spw_job *job = job_in_work("0");
	pid_t process = getpid();
	struct spw_record first;
	spw_dataset *lines;

	(void)state;
	write_text(INPUT, "older\n");
	assert_ok(job, spw_first(spw_cache(read_lines(job, INPUT)), &first));
	spw_job_free(job);

	write_text(INPUT, "new\n");
	job = job_in_work("0");
	job->env.io.fault = fail_one_commit;
	job->env.io.fault_argument = &process;
	lines = spw_cache(read_lines(job, INPUT));
	assert_fails(job, spw_first(lines, &first), SPW_EIO, "No space");
	finish_with_text(job, lines, "new\n");
}

/* Long lineages */

enum { DEEP = 150000 };

static void a_lineage_may_be_deeper_than_the_stack(void **state)
{
	spw_job *job = new_job("1G", "0");
	spw_dataset *dataset = spw_range(job, 0, 1);
	uint32_t partitions;

	(void)state;
	for (int i = 0; i < DEEP; i++)
		dataset = spw_cache(spw_flat_map(dataset, emit_one, NULL));
	assert_ok(job, spw_partition_count(dataset, &partitions));
	assert_int_equal(partitions, 1);
	assert_non_null(strstr(spw_explain(dataset), "stage 150000: stage 149999 -> flat_map"));
	finish_job(job);
}

static void unions_may_nest_deeper_than_the_stack(void **state)
{
	spw_job *job = new_job("1G", "0");
	spw_dataset *one = spw_range(job, 0, 1);
	spw_dataset *all = one;
	uint32_t partitions;

	(void)state;
	for (int i = 1; i < DEEP; i++)
		all = spw_union(all, spw_retain(one));
	assert_ok(job, spw_partition_count(all, &partitions));
	assert_int_equal(partitions, DEEP);
	assert_non_null(strstr(spw_explain(all), "union -> store"));
	finish_job(job);
}

enum { ACTIONS = 3 * SPW_STAGES_SHOWN };

/* Without the buffers of the journal, which come and go with time. */
static size_t memory_in_use(spw_job *job)
{
	assert_ok(job, spw_db_commit_and_settle(job->db));
	return job->env.budget.used;
}

static void run_actions(spw_job *job)
{
	spw_dataset *numbers = spw_cache(spw_range(job, 0, 4));
	size_t used = 0;

	for (int i = 0; i < ACTIONS; i++) {
		assert_int_equal(sum_of(job, numbers), 6);
		if (i == SPW_STAGES_SHOWN)
			used = memory_in_use(job);
	}
	/* Only the shapes of their two stages stay. */
	assert_in_range(memory_in_use(job), 1, used + (size_t)ACTIONS * 128);
}

static void actions_leave_little_in_memory_and_are_still_replayed(void **state)
{
	spw_job *job = job_in_work("0");
	uint64_t count;

	(void)state;
	run_actions(job);
	spw_job_free(job);

	job = job_in_work("0");
	run_actions(job);
	assert_int_equal(spw_job_stat(job, "tasks_run"), 0);
	assert_ok(job, spw_count(spw_range(job, 0, 3), &count));
	assert_false(was_noticed("changed"));
	finish_job(job);
}

static void a_released_cache_leaves_the_disk_and_can_come_back(void **state)
{
	spw_job *job = job_in_work("0");
	spw_dataset *numbers = cached_numbers(job);
	int64_t cached;

	(void)state;
	assert_int_equal(sum_of(job, numbers), expected_sum());
	cached = survey_runs().bytes;
	spw_release(numbers);
	assert_int_equal(sum_of(job, spw_range(job, 0, 4)), 6);
	assert_in_range(survey_runs().bytes, 1, cached / 8);
	assert_int_equal(sum_of(job, numbers), expected_sum());
	assert_int_equal(tally_take(TALLY), 2 * PARTITIONS);
	assert_in_range(survey_runs().bytes, 1, cached / 8);
	finish_job(job);
}

/* Leftovers of a save */

static void note_staged_path(void *path, const struct spw_progress *progress)
{
	glob_t found;

	(void)progress;
	if (glob("work/*/*.staged", 0, NULL, &found) != 0)
		return;
	(void)snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
}

/* As if a start had died between publishing its parts and removing the older ones. */
static void a_published_output_leaves_nothing_staged(void **state)
{
	char staged[PATH_MAX] = "";
	spw_job *job = job_in_work("2");

	(void)state;
	spw_job_on_progress(job, note_staged_path, staged);
	assert_ok(job, spw_save_text(spw_range(job, 0, 9), OUTPUT, &as_parts));
	spw_job_free(job);
	assert_return_code(mkdir(staged, 0700), errno);

	job = job_in_work("2");
	assert_ok(job, spw_save_text(spw_range(job, 0, 9), OUTPUT, &as_parts));
	assert_int_equal(spw_job_stat(job, "tasks_run"), 0);
	assert_false(file_exists(staged));
	finish_job(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(only_a_lost_partition_is_computed_again),
		FOLDER_TEST(an_iterator_reads_on_after_a_repair),
		FOLDER_TEST(derived_work_stays_if_the_records_come_out_the_same),
		FOLDER_TEST(derived_work_goes_if_the_records_come_out_differently),
		FOLDER_TEST(
			a_deleted_ancestor_that_comes_out_differently_outdates_its_other_children),
		FOLDER_TEST(a_lazy_loop_resumes_in_its_iteration),
		FOLDER_TEST(a_loop_of_actions_resumes_in_its_iteration),
		FOLDER_TEST(disk_use_does_not_grow_with_the_iterations),
		FOLDER_TEST(work_that_could_not_be_discarded_is_not_reused),
		FOLDER_TEST(a_lineage_may_be_deeper_than_the_stack),
		FOLDER_TEST(unions_may_nest_deeper_than_the_stack),
		FOLDER_TEST(actions_leave_little_in_memory_and_are_still_replayed),
		FOLDER_TEST(a_released_cache_leaves_the_disk_and_can_come_back),
		FOLDER_TEST(a_published_output_leaves_nothing_staged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
