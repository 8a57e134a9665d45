/* tests/engine/os/ignored_sigchld_test.c - jobs in a program that ignores SIGCHLD. */
#include "tests/engine/support/support.h"

#include <signal.h>

static int count_piped(spw_job *job, const char *script, uint64_t *count)
{
	const char *const arguments[] = { "sh", "-c", script, NULL };
	struct spw_command command = { .arguments = arguments };

	return spw_count(spw_pipe(spw_range(job, 0, 1), &command), count);
}

static void a_command_keeps_its_status(void **state)
{
	spw_job *job = new_job("32M", *state);
	uint64_t count;

	assert_ok(job, count_piped(job, "echo a; echo b", &count));
	assert_int_equal(count, 2);
	assert_fails(job, count_piped(job, "exit 3", &count), SPW_ECRASHED, "status 3");
	spw_job_free(job);
	assert_true(signal(SIGCHLD, SIG_IGN) == SIG_IGN);
}

static int die(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return raise(SIGKILL);
}

static void a_worker_keeps_its_cause_of_death(void **state)
{
	spw_job *job = new_job("32M", "1");

	assert_fails(job, spw_foreach(spw_range(job, 0, 1), die, NULL), SPW_ECRASHED, "signal 9");
	spw_job_free(job);
	assert_true(signal(SIGCHLD, SIG_IGN) == SIG_IGN);
}

static int ignore_sigchld(void **state)
{
	return signal(SIGCHLD, SIG_IGN) == SIG_ERR;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_case("a command without workers", a_command_keeps_its_status, "0"),
		folder_case("a command in a worker", a_command_keeps_its_status, "2"),
		FOLDER_TEST(a_worker_keeps_its_cause_of_death),
	};

	return cmocka_run_group_tests(tests, ignore_sigchld, NULL);
}
