/* tests/formats/files/input_test.c - which files a path stands for, and pipes as files. */
#include "tests/formats/reading.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>

/* Makes each of the paths, which end with NULL. One that ends with "/" is a directory. */
static void make_tree(const char *const *paths)
{
	for (; *paths != NULL; paths++) {
		if ((*paths)[strlen(*paths) - 1] == '/')
			assert_system(mkdir(*paths, 0777));
		else
			put_text(*paths, *paths);
	}
}

#define TREE(...) make_tree((const char *const[]){ __VA_ARGS__, NULL })

static void assert_lists(struct spw_env *env, const char *path, const char *names)
{
	struct spw_input input = listed(env, path);

	assert_keys(env, &input, SPW_FILE_NAMES, input.size, names);
	spw_input_release(env, &input);
}

static void assert_refused(struct spw_env *env, const char *path, const char *message)
{
	struct spw_input input = { 0 };

	assert_failure(env, spw_input_add(env, &input, path), SPW_EIO, message);
	assert_int_equal(spw_input_count(&input), 0);
	spw_input_release(env, &input);
}

static void directories_are_in_byte_order_of_the_whole_path(void **state)
{
	struct spw_env *env = *state;

	TREE("d/", "d/a/", "d/a/z", "d/a.b", "d/a0", "d/B", "d/\xff", "d/empty/");
	assert_lists(env, "d", "d/B|d/a.b|d/a/z|d/a0|d/\xff|");
	assert_lists(env, "d/a*", "d/a.b|d/a/z|d/a0|");
	assert_lists(env, "d/a/", "d/a/z|");
	assert_lists(env, "d/empty", "");
}

static void hidden_names_count_only_when_spelled_out(void **state)
{
	struct spw_env *env = *state;

	TREE("d/", "d/x", "d/_x", "d/.x", "_d/", "_d/x", "_d/_x", ".d/", ".d/x");
	assert_lists(env, ".", "./d/x|");
	assert_lists(env, "*/*", "d/x|");
	assert_lists(env, "*/x", "d/x|");
	assert_lists(env, "*/_x", "d/_x|");
	assert_lists(env, "_d", "_d/x|");
	assert_lists(env, "_d/*", "_d/x|");
	assert_lists(env, "d/.x", "d/.x|");
	assert_refused(env, ".*", "matching .*");
}

static void a_path_wins_over_its_reading_as_a_glob(void **state)
{
	struct spw_env *env = *state;

	TREE("a1", "a2", "a[1]");
	assert_lists(env, "a[1]", "a[1]|");
	assert_lists(env, "a[2]", "a2|");
	assert_lists(env, "a{2,1}", "a1|a2|");
	assert_refused(env, "b*", "matching b*: No such file");
	assert_refused(env, "b", "reading b: No such file");
}

/* The C library is the judge. None of these names is hidden, as there the two differ. */
static void patterns_match_what_glob_matches(void **state)
{
	static const char *const patterns[] = {
		"*",          "d/*",
		"*/x",        "*/*/y",
		"?/[xz]",     "d/[!x]*",
		"{d,e}/x",    "{d/{x,z},e/*}",
		"d/x{,1}",    "{absent,d}/x",
		"d/\\**",     "d/a{*",
		"d/a\\{b,*",  "d//x*",
		"./d/../e/?", "d/[*",
		"d/*/",       "d/[[:digit:]x]",
	};
	struct spw_env *env = *state;

	TREE("d/", "d/x", "d/x1", "d/z", "d/*s", "d/a{b,c", "d/[", "d/7", "d/sub/", "d/sub/y", "e/",
	     "e/x", "file");
	for (size_t i = 0; i < SPW_COUNT(patterns); i++) {
		struct spw_input expected = { 0 };
		struct spw_input input = listed(env, patterns[i]);
		glob_t found;

		assert_ok(glob(patterns[i], GLOB_BRACE, NULL, &found));
		for (size_t j = 0; j < found.gl_pathc; j++)
			assert_ok(spw_input_add(env, &expected, found.gl_pathv[j]));
		assert_int_equal(spw_input_count(&input), spw_input_count(&expected));
		for (size_t j = 0; j < spw_input_count(&input); j++)
			assert_true(spw_same_file(spw_input_file(&input, j)->id,
						  spw_input_file(&expected, j)->id));
		globfree(&found);
		spw_input_release(env, &expected);
		spw_input_release(env, &input);
	}
}

static void links_are_followed_but_not_in_circles(void **state)
{
	struct spw_env *env = *state;

	TREE("d/", "d/e/", "d/e/x", "other/", "other/y");
	assert_system(symlink("..", "d/e/up"));
	assert_system(symlink("../other", "d/link"));
	assert_system(mkfifo("d/pipe", 0666));
	assert_lists(env, "d", "d/e/x|d/link/y|");
	assert_system(symlink("self", "d/self"));
	assert_refused(env, "d", "reading d/self");
	assert_system(symlink("absent", "other/dangling"));
	assert_refused(env, "other", "reading other/dangling: No such file");
}

static void work_directories_are_never_listed(void **state)
{
	struct spw_env *env = *state;

	TREE("a.spillway/", "a.spillway/lock", "b.spillway/", "b.spillway/checkpoint.mdb",
	     "c.spillway/", "c.spillway/x", "d/", "d/lock");
	assert_lists(env, ".", "./c.spillway/x|./d/lock|");
	assert_lists(env, "*", "c.spillway/x|d/lock|");
	assert_lists(env, "*/*", "c.spillway/x|d/lock|");
	assert_lists(env, "a.spillway/", "");
}

/* Gives each file its size as its content id. */
static struct spw_input identified(struct spw_env *env)
{
	struct spw_input input = listed(env, "d");

	for (size_t i = 0; i < spw_input_count(&input); i++)
		spw_input_file(&input, i)->content = spw_input_file(&input, i)->stored_size;
	return input;
}

static bool stamps_differ(struct spw_env *env, const struct spw_input *old, const char *except)
{
	struct spw_input input = identified(env);
	struct spw_digest stamps[2] = { 0 };
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };

	if (except != NULL)
		assert_ok(spw_path_examine(env, except, SPW_FOLLOW_LINKS, &status));
	assert_ok(spw_input_stamp(env, old, &status, &stamps[0]));
	assert_ok(spw_input_stamp(env, &input, &status, &stamps[1]));
	spw_input_release(env, &input);
	return !spw_digest_equal(stamps[0], stamps[1]);
}

static void stamps_cover_all_but_the_exception(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input;

	TREE("d/", "d/x", "d/out/", "d/out/part");
	input = identified(env);
	assert_false(stamps_differ(env, &input, NULL));
	put_text("d/out/part", "of another size");
	assert_true(stamps_differ(env, &input, NULL));
	assert_true(stamps_differ(env, &input, "d/x"));
	assert_true(stamps_differ(env, &input, "d"));
	assert_false(stamps_differ(env, &input, "d/out"));
	assert_false(stamps_differ(env, &input, "d/out/part"));
	spw_input_release(env, &input);
}

static void ranges_are_described(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input;
	char text[64];

	TREE("first", "second");
	input = listed(env, "*");
	assert_int_equal(input.size, 13);
	spw_input_describe(&input, 1, 6, text, sizeof(text));
	assert_string_equal(text, "first, offsets 1 to 5");
	spw_input_describe(&input, 2, 9, text, sizeof(text));
	assert_string_equal(text, "first, offset 2, to second, offset 3");
	spw_input_release(env, &input);
}

static void become_standard_input(int fd)
{
	assert_system(fd);
	assert_system(dup2(fd, STDIN_FILENO));
	assert_system(close(fd));
}

/* Returns its reading end. */
static int pipe_with(const char *text)
{
	int ends[2];

	assert_system(pipe2(ends, O_CLOEXEC));
	assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
	assert_system(close(ends[1]));
	return ends[0];
}

static void assert_succeeds(pid_t child)
{
	int status;

	assert_system(child);
	assert_system(waitpid(child, &status, 0));
	assert_int_equal(status, 0);
}

static void a_redirected_file_is_read_in_place(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input;
	pid_t child;

	put_text("file", "header\na\nb\n");
	become_standard_input(open("file", O_RDONLY | O_CLOEXEC));
	assert_int_equal(lseek(STDIN_FILENO, 7, SEEK_SET), 7);
	input = listed(env, "-");
	assert_ok(spw_input_add(env, &input, "-"));
	assert_false(spw_input_has_stream(&input));
	assert_system(unlink("file"));
	assert_keys(env, &input, SPW_LINES, 1, "a|b|");
	assert_keys(env, &input, SPW_FILE_NAMES, 1, "standard input|standard input|");

	child = fork();
	if (child == 0) {
		struct spw_reader *reader =
			spw_text_reader_new(env, &input, SPW_LINES, 0, input.size);
		struct spw_record *batch;
		size_t count = 0;

		(void)close(STDIN_FILENO);
		_exit(reader == NULL || reader->ops->next(reader, &batch, &count) != SPW_OK ||
		      count != 2);
	}
	assert_succeeds(child);
	spw_input_release(env, &input);
}

static void pipes_and_devices_are_spooled(void **state)
{
	struct spw_env *env = *state;
	int fd = pipe_with("c\n");
	struct spw_input input = { 0 };
	struct spw_input other = listed(env, "/proc/self/comm");
	char path[32];
	const char *const paths[] = { "-", "b", path, "/dev/null", "-", "named", "e" };
	pid_t writer;

	(void)snprintf(path, sizeof(path), "/dev/fd/%d", fd);
	become_standard_input(pipe_with("a"));
	TREE("b", "e");
	assert_system(mkfifo("named", 0666));
	for (size_t i = 0; i < SPW_COUNT(paths); i++)
		assert_ok(spw_input_add(env, &input, paths[i]));
	assert_true(spw_input_has_stream(&input));

	writer = fork();
	if (writer == 0)
		_exit(write(open("named", O_WRONLY | O_CLOEXEC), "d", 1) != 1);
	assert_ok(spw_input_spool(env, &input));
	assert_succeeds(writer);
	assert_ok(spw_input_spool(env, &other));
	assert_true(spw_input_has_stream(&input));
	assert_keys(env, &input, SPW_LINES, 1, "a|b|c|d|e|");
	assert_keys(env, &other, SPW_FILE_NAMES, 1, "/proc/self/comm|");
	assert_true(spw_input_file(&other, 0)->size > 0);
	assert_system(close(fd));
	spw_input_release(env, &input);
	spw_input_release(env, &other);
}

static void a_full_disk_fails_the_spooling(void **state)
{
	struct spw_env *env = *state;
	struct fault fault = { .step = SPW_IO_WRITE, .error = ENOSPC };
	struct spw_input input;

	become_standard_input(pipe_with("a"));
	input = listed(env, "-");
	inject(env, &fault);
	assert_failure(env, spw_input_spool(env, &input), SPW_EIO, SPW_SCRATCH_SUFFIX ": No space");
	/* Another try would get only the rest of the pipe. */
	assert_failure(env, spw_input_spool(env, &input), SPW_EIO, "cannot be read again");
	spw_input_release(env, &input);
}

static atomic_bool *cancelled;

static void cancel(int number)
{
	(void)number;
	atomic_store(cancelled, true);
}

static void cancelling_ends_the_wait_for_a_pipe(void **state)
{
	const struct itimerval soon = { .it_value.tv_usec = 20000 };
	struct spw_env *env = *state;
	struct spw_input input;

	assert_system(mkfifo("silent", 0666));
	input = listed(env, "silent");
	cancelled = &env->cancelled;
	assert_true(signal(SIGALRM, cancel) != SIG_ERR);
	assert_system(setitimer(ITIMER_REAL, &soon, NULL));
	assert_failure(env, spw_input_spool(env, &input), SPW_ECANCELLED, "silent");
	spw_input_release(env, &input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(directories_are_in_byte_order_of_the_whole_path),
		file_test(hidden_names_count_only_when_spelled_out),
		file_test(a_path_wins_over_its_reading_as_a_glob),
		file_test(patterns_match_what_glob_matches),
		file_test(links_are_followed_but_not_in_circles),
		file_test(work_directories_are_never_listed),
		file_test(stamps_cover_all_but_the_exception),
		file_test(ranges_are_described),
		file_test(a_redirected_file_is_read_in_place),
		file_test(pipes_and_devices_are_spooled),
		file_test(a_full_disk_fails_the_spooling),
		file_test(cancelling_ends_the_wait_for_a_pipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
