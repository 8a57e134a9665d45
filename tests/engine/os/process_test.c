/* tests/engine/os/process_test.c - starting programs, and their statuses when SIGCHLD is ignored.
 */
#include "tests/engine/support/support.h"

#include "engine/os/process.h"
#include "engine/os/sigchld.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_script(const char *script, struct spw_program program)
{
	const char *const arguments[] = { "/bin/sh", "-c", script, NULL };
	pid_t process;

	program.arguments = arguments;
	assert_int_equal(spw_process_start(&program, &process), 0);
	return process;
}

static int run_script(const char *script)
{
	return spw_process_wait(start_script(script, (struct spw_program){ 0 }));
}

static void assert_described(int status, const char *expected)
{
	char text[80];

	spw_process_describe(status, text, sizeof(text));
	assert_string_equal(text, expected);
}

static void statuses_are_described(void **state)
{
	pid_t sleeper = start_script("exec sleep 600", (struct spw_program){ 0 });
	int status;

	assert_false(spw_process_has_ended(sleeper, &status));
	assert_described(spw_process_kill(sleeper), "died of signal 9 (Killed)");
	assert_described(run_script("exit 3"), "exited with status 3");
}

static void extra_variables_replace_only_their_namesakes(void **state)
{
	const struct spw_program program = {
		.environment = (const char *const[]){ "A=old", "AB=kept", NULL },
		.extra_variables = (const char *const[]){ "A=new", "C=added", NULL },
	};
	pid_t process = start_script("tr '\\0' ' ' </proc/$$/environ >variables", program);

	assert_int_equal(spw_process_wait(process), 0);
	assert_file_text("variables", "AB=kept A=new C=added ");
}

static void descriptors_may_swap_numbers(void **state)
{
	int first = open("first", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int second = open("second", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	const struct spw_passed_descriptor swap[] = { { first, second }, { second, first } };
	const struct spw_program program = { .descriptors = swap, .descriptor_count = 2 };
	char script[80];

	assert_true(first >= 0 && second >= 0);
	(void)snprintf(script, sizeof(script), "echo a >/dev/fd/%d; echo b >/dev/fd/%d", first,
		       second);
	assert_int_equal(spw_process_wait(start_script(script, program)), 0);
	assert_file_text("first", "b\n");
	assert_file_text("second", "a\n");
	assert_int_equal(close(first), 0);
	assert_int_equal(close(second), 0);
}

static void only_a_refused_process_gets_advice_on_limits(void **state)
{
	struct spw_error error = { 0 };
	struct rlimit before;
	struct rlimit low;

	spw_error_format_system(&error, ENOENT, "starting a worker");
	spw_process_advise_on_limit(&error);
	assert_null(strstr(error.message, "limit"));

	assert_int_equal(getrlimit(RLIMIT_NPROC, &before), 0);
	low = (struct rlimit){ 4, before.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NPROC, &low), 0);
	spw_error_format_system(&error, EAGAIN, "starting a worker");
	spw_process_advise_on_limit(&error);
	assert_int_equal(setrlimit(RLIMIT_NPROC, &before), 0);
	assert_non_null(strstr(error.message, "ulimit -u is 4"));
}

static struct sigaction disposition(void)
{
	struct sigaction action;

	assert_int_equal(sigaction(SIGCHLD, NULL, &action), 0);
	return action;
}

static int restore_sigchld(void **state)
{
	return sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
}

static void statuses_survive_until_the_last_hold_is_released(void **state)
{
	const struct sigaction discarding[] = {
		{ .sa_handler = SIG_IGN },
		{ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT },
	};

	for (size_t i = 0; i < COUNT_OF(discarding); i++) {
		struct spw_sigchld_hold first = { 0 };
		struct spw_sigchld_hold second = { 0 };

		assert_int_equal(sigaction(SIGCHLD, &discarding[i], NULL), 0);
		spw_sigchld_hold(&first);
		spw_sigchld_hold(&second);
		spw_sigchld_release(&first);
		assert_described(run_script("exit 3"), "exited with status 3");
		spw_sigchld_release(&second);
		assert_true(disposition().sa_handler == discarding[i].sa_handler);
		assert_described(run_script("exit 3"), "ended with an unknown status");
	}
}

static void a_hold_leaves_no_zombie_behind(void **state)
{
	struct spw_sigchld_hold hold = { 0 };
	siginfo_t ending;
	pid_t process;

	assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
	spw_sigchld_hold(&hold);
	process = start_script("exit", (struct spw_program){ 0 });
	assert_int_equal(waitid(P_PID, (id_t)process, &ending, WEXITED | WNOWAIT), 0);
	spw_sigchld_release(&hold);
	assert_int_equal(waitpid(process, NULL, WNOHANG), -1);
}

static void a_hold_changes_nothing_by_default(void **state)
{
	struct spw_sigchld_hold hold = { 0 };

	spw_sigchld_hold(&hold);
	assert_true(disposition().sa_handler == SIG_DFL);
	spw_sigchld_release(&hold);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(statuses_are_described),
		FOLDER_TEST(extra_variables_replace_only_their_namesakes),
		FOLDER_TEST(descriptors_may_swap_numbers),
		cmocka_unit_test(only_a_refused_process_gets_advice_on_limits),
		cmocka_unit_test_teardown(statuses_survive_until_the_last_hold_is_released,
					  restore_sigchld),
		cmocka_unit_test_teardown(a_hold_leaves_no_zombie_behind, restore_sigchld),
		cmocka_unit_test(a_hold_changes_nothing_by_default),
	};

	return cmocka_run_group_tests(tests, restore_sigchld, NULL);
}
