/* What passes between a program and the engine besides records: counters, messages and settings. */
#include "tests/engine/support/jobs.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <spillway/host.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TALLY "tally"

enum { NUMBERS = 600, PARTITIONS = 6 };

static spw_job *job_in_work(const char *workers)
{
	spw_job *job = new_job("64M", workers);

	assert_ok(job, spw_job_set(job, "work-dir", "work"));
	return job;
}

/* Counters */

static int count_by_name(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	tally_add(TALLY);
	return spw_counter_add(call, spw_config(call), 1);
}

static void a_counter_means_nothing_to_the_engine(void **state)
{
	const char *name = *state;
	const struct spw_closure closure = { .config = name, .config_size = strlen(name) + 1 };

	for (int start = 0; start < 2; start++) {
		spw_job *job = job_in_work("2");
		struct spw_figure other;

		assert_ok(job, spw_foreach(spw_range(job, 0, NUMBERS), count_by_name, &closure));
		assert_int_equal(tally_take(TALLY), start == 0 ? NUMBERS : 0);
		assert_int_equal(spw_job_counter(job, name), NUMBERS);
		assert_int_equal(spw_job_counter_at(job, 1, &other), SPW_DONE);
		spw_job_free(job);
	}
}

/* Messages */

static unsigned received[NUMBERS];

static void receive(void *unused, const char *message)
{
	received[parse_number(spw_string(message))]++;
}

static int send_number(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	char text[32];

	(void)snprintf(text, sizeof(text), "%" PRId64, spw_value_int(value));
	return spw_send(call, text) < 0 ? SPW_EDATA
					: spw_emit(call, spw_string(text), spw_string(""));
}

/* Its keys differ in every run, so a repair makes whatever read them start over. */
static int salt(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	pid_t process = getpid();

	return spw_emit(call, spw_bytes(&process, sizeof(process)), value);
}

/* Runs are named in the order in which they were made, and the cache's came first. */
static void remove_last_partition(void)
{
	glob_t found;

	assert_int_equal(glob("work/*/*.run", 0, NULL, &found), 0);
	assert_return_code(unlink(found.gl_pathv[PARTITIONS - 1]), errno);
	globfree(&found);
}

static void a_save_that_starts_over_sends_each_message_once(void **state)
{
	const struct spw_closure whole = { .whole_partitions = true };
	spw_job *job = job_in_work("1");
	spw_dataset *cache = spw_cache(
		spw_flat_map(spw_split(spw_range(job, 0, NUMBERS), PARTITIONS), salt, &whole));
	uint64_t count;

	spw_job_on_message(job, receive, NULL);
	assert_ok(job, spw_count(cache, &count));
	remove_last_partition();
	assert_ok(job, spw_save_text(spw_flat_map(cache, send_number, &whole), OUTPUT, NULL));
	assert_true(was_noticed("rebuilding"));
	for (size_t i = 0; i < NUMBERS; i++)
		assert_int_equal(received[i], 1);
	finish_job(job);
}

/* Settings and the work directory */

static void a_refused_setting_is_told_unless_it_is_made_good(void **state)
{
	spw_job *job = job_in_work("0");
	uint64_t count;

	assert_int_equal(spw_job_set(job, "memory", "12Q"), SPW_EINVAL);
	assert_int_equal(spw_job_set(job, "compress", "fast"), SPW_EINVAL);
	assert_ok(job, spw_job_set(job, "compress", "off"));
	assert_ok(job, spw_count(spw_range(job, 0, 3), &count));
	assert_true(was_noticed("memory cannot be \"12Q\""));
	assert_false(was_noticed("compress"));
	assert_int_equal(spw_job_set(job, "workers", "2"), SPW_EINVAL);
	assert_true(was_noticed("\"workers\", which came too late"));
	finish_job(job);
}

static void counting_the_partitions_of_a_pipe_works_beside_the_expected_output(void **state)
{
	spw_job *job = new_job("32M", "0");
	char path[32];
	uint32_t count;
	int ends[2];

	assert_return_code(pipe(ends), errno);
	assert_int_equal(write(ends[1], "a\n", 2), 2);
	assert_return_code(close(ends[1]), errno);
	(void)snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
	assert_ok(job, spw_expect_output(job, OUTPUT, NULL));
	assert_ok(job, spw_partition_count(read_lines(job, path), &count));
	assert_true(file_exists(OUTPUT ".spillway"));
	finish_job(job);
	assert_return_code(close(ends[0]), errno);
}

static int save_line(spw_job *job, const char *line)
{
	const struct spw_record record = { spw_string(line), spw_string("") };

	return spw_save_text(spw_from_records(job, &record, 1), OUTPUT, NULL);
}

static spw_job *job_that_keeps_outputs(void)
{
	spw_job *job = new_job("32M", "0");

	assert_ok(job, spw_job_set(job, "overwrite", "no"));
	return job;
}

static void only_an_unfinished_job_may_replace_its_own_output(void **state)
{
	spw_job *job = job_that_keeps_outputs();

	assert_ok(job, save_line(job, "first"));
	assert_fails(job, save_line(job, "again"), SPW_EINVAL, "already exists");
	spw_job_free(job);

	job = job_that_keeps_outputs();
	assert_ok(job, save_line(job, "first"));
	assert_fails(job, save_line(job, "again"), SPW_EINVAL, "already exists");
	spw_job_free(job);

	job = job_that_keeps_outputs();
	assert_ok(job, save_line(job, "edited"));
	finish_job(job);
	assert_file_text(OUTPUT, "edited\n");

	job = job_that_keeps_outputs();
	assert_fails(job, save_line(job, "edited"), SPW_EINVAL, "already exists");
	spw_job_free(job);
}

/* The fork server, which is this program again */

static char server_command[64];
static int64_t set_by_the_test;

/* Emits what it can see of the test's memory, and the broadcast's size. */
static int tell_state(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	struct spw_slice bytes;
	int rc = spw_side_bytes(call, 0, &bytes);

	if (rc == SPW_OK && first_time("crashed"))
		(void)kill(getppid(), SIGKILL);
	return rc < 0 ? rc : spw_emit_int(call, key, set_by_the_test + (int64_t)bytes.size);
}

static void workers_of_a_fork_server_inherit_nothing(void **state)
{
	static char large[100000];
	const struct spw_record record = { spw_string(""), { large, sizeof(large) } };
	spw_job *job = job_in_work("2");
	spw_dataset *side = spw_broadcast(spw_from_records(job, &record, 1));
	const struct spw_closure closure = { .sides = &side, .side_count = 1 };
	spw_dataset *both;

	set_by_the_test = 7;
	assert_ok(job, spw_job_use_fork_server(job, server_command));
	assert_int_equal(spw_job_set(job, "workers", "1"), SPW_EINVAL);
	/* The server has started elsewhere, and must follow. */
	assert_return_code(mkdir("inner", S_IRWXU), errno);
	assert_return_code(chdir("inner"), errno);
	assert_return_code(mkdir("work", S_IRWXU), errno);
	write_text(INPUT, "b\na\n");
	both = spw_flat_map(spw_union(read_lines(job, INPUT), read_lines(job, INPUT)), tell_state,
			    &closure);
	assert_ok(job, save_ints(spw_reduce_by_key(both, spw_sum_int, NULL), OUTPUT));
	assert_file_text(OUTPUT, "a\t200000\nb\t200000\n");
	assert_stat_at_least(job, "tasks_retried", 1);
	finish_job(job);
}

static void a_fork_server_that_does_not_start_is_named(void **state)
{
	spw_job *job = job_in_work("2");
	uint64_t count;

	assert_ok(job, spw_job_use_fork_server(job, "exit 3"));
	assert_fails(job, spw_count(spw_range(job, 0, 3), &count), SPW_ECRASHED,
		     "exited with status 3");
	spw_job_free(job);
}

int main(void)
{
	const CMUnitTestFunction counter = a_counter_means_nothing_to_the_engine;
	const struct CMUnitTest tests[] = {
		folder_case("a counter named bad_records", counter, "bad_records"),
		folder_case("a counter named unreusable", counter, "unreusable"),
		folder_case("a counter with the engine's mark", counter, "\1rejected"),
		FOLDER_TEST(a_save_that_starts_over_sends_each_message_once),
		FOLDER_TEST(a_refused_setting_is_told_unless_it_is_made_good),
		FOLDER_TEST(counting_the_partitions_of_a_pipe_works_beside_the_expected_output),
		FOLDER_TEST(only_an_unfinished_job_may_replace_its_own_output),
		FOLDER_TEST(workers_of_a_fork_server_inherit_nothing),
		FOLDER_TEST(a_fork_server_that_does_not_start_is_named),
	};
	spw_job *job = spw_job_new();

	if (job == NULL)
		return EXIT_FAILURE;
	spw_job_serve(job);
	spw_job_free(job);
	(void)snprintf(server_command, sizeof(server_command), "exec /proc/%d/exe", (int)getpid());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
