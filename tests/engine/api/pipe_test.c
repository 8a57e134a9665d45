/* tests/engine/api/pipe_test.c - records through other programs. */
#include "tests/engine/support/support.h"

#define INPUT "input.txt"
#define OUTPUT "output.txt"

enum { MANY_LINES = 200000 };

/* The script is passed to sh. */
static const struct pipe_case {
	const char *name;
	const char *script;
	struct spw_command command;
	int result;
	const char *expected; /* the output, or part of the error */
} cases[] = {
	{ "a last line needs no end", "wc -l; printf 'a\\r\\n\\nb'",
	  .expected = "200000\na\r\n\nb\n" },
	{ "it may stop reading", "head -n 2", .expected = "0\n1\n" },
	{ "it may fill standard error", "seq 100000 >&2; tail -n 1", .expected = "199999\n" },
	{ "what it leaves running is not awaited", "sleep 600 >/dev/null & echo a",
	  .expected = "a\n" },
	{ "it runs where it is told", "pwd", { .directory = "/" }, .expected = "/\n" },
	{ "it gets only the given variables",
	  "echo $ONE$HOME",
	  { .environment = (const char *const[]){ "ONE=1", NULL } },
	  .expected = "1\n" },
	{ "a status may be ignored",
	  "echo a; exit 3",
	  { .ignore_status = true },
	  .expected = "a\n" },
	{ "a failure shows status and complaint", "echo no >&2; printf good >&2; exit 3",
	  .result = SPW_ECRASHED, .expected = "exited with status 3, after saying: no | good" },
	{ "a signal is a failure", "kill -INT $$", .result = SPW_ECRASHED, .expected = "signal 2" },
	{ "silence times out", "sleep 600", { .timeout = 0.1 }, SPW_ECRASHED, "timed out" },
	{ "an endless line is refused", "cat /dev/zero", .result = SPW_EMEMORY,
	  .expected = "a line from" },
};

static int save_piped(spw_job *job, const char *script, struct spw_command command)
{
	const char *const arguments[] = { "sh", "-c", script, NULL };

	command.arguments = arguments;
	return spw_save_text(spw_pipe(read_lines(job, INPUT), &command), OUTPUT, NULL);
}

static void run_case(void **state)
{
	const struct pipe_case *test = *state;
	spw_job *job = new_job("32M", "2");
	int result;

	write_numbers(INPUT, MANY_LINES);
	result = save_piped(job, test->script, test->command);
	if (test->result == SPW_OK) {
		assert_ok(job, result);
		assert_file_text(OUTPUT, test->expected);
	} else {
		assert_fails(job, result, test->result, test->expected);
	}
	spw_job_free(job);
}

static void writing_much_before_reading_does_not_deadlock(void **state)
{
	spw_job *job = new_job("32M", "0");

	(void)state;
	write_numbers(INPUT, MANY_LINES);
	assert_ok(job, save_piped(job, "cat " INPUT "; cat >copy", (struct spw_command){ 0 }));
	assert_files_equal(OUTPUT, INPUT);
	assert_files_equal("copy", INPUT);
	finish_job(job);
}

static int count_error_line(spw_call *call, struct spw_slice line)
{
	return spw_counter_add(call, "error bytes", (int64_t)line.size);
}

static void each_partition_has_its_own_process(void **state)
{
	const char *const arguments[] = { "sh", "-c", "echo 12345 >&2; wc -l", NULL };
	struct spw_command command = { .arguments = arguments, .on_error_line = count_error_line };
	spw_job *job = new_job("32M", "2");
	spw_dataset *lines;

	(void)state;
	write_text(INPUT, "a\nb\nc\nd\ne\nf\n");
	lines = spw_pipe(spw_split(read_lines(job, INPUT), 3), &command);
	assert_ok(job, spw_save_text(lines, OUTPUT, NULL));
	assert_file_text(OUTPUT, "2\n2\n2\n");
	assert_int_equal(spw_job_counter(job, "error bytes"), 15);
	finish_job(job);
}

/* The first attempt leaves a grandchild with a lock, which the second waits for. */
static void descendants_die_with_their_worker(void **state)
{
	const char *script =
		"exec 9>lock; flock -w 20 9 || exit 1; "
		"if mkdir first; then sleep 60 & kill -KILL $PPID; wait; fi; echo free";
	spw_job *job = new_job("32M", "1");

	(void)state;
	write_numbers(INPUT, 1);
	assert_ok(job, save_piped(job, script, (struct spw_command){ 0 }));
	assert_file_text(OUTPUT, "free\n");
	assert_int_equal(spw_job_stat(job, "tasks_retried"), 1);
	finish_job(job);
}

static void a_missing_program_is_named(void **state)
{
	struct spw_command command = { .arguments = (const char *const[]){ "./absent", NULL } };
	spw_job *job = new_job("32M", "2");
	uint64_t count;

	(void)state;
	assert_fails(job, spw_count(spw_pipe(spw_range(job, 0, 1), &command), &count), SPW_EIO,
		     "starting './absent'");
	spw_job_free(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(writing_much_before_reading_does_not_deadlock),
		FOLDER_TEST(each_partition_has_its_own_process),
		FOLDER_TEST(descendants_die_with_their_worker),
		FOLDER_TEST(a_missing_program_is_named),
	};
	struct CMUnitTest table[COUNT_OF(cases)];

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		table[i] = folder_case(cases[i].name, run_case, &cases[i]);
	return cmocka_run_group_tests(tests, NULL, NULL) +
	       cmocka_run_group_tests(table, NULL, NULL);
}
