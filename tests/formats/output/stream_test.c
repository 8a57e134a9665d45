/* Outputs that are written in place. SIGPIPE keeps its default, so one that is delivered kills. */
#include "tests/formats/files.h"

#include "formats/output/output.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

enum channel { PIPE, NON_BLOCKING_PIPE, FOREIGN_PIPE, SOCKET, CHANNELS };

static uint8_t plenty[3 * SPW_MIB]; /* more than any channel holds */
static struct spw_env *cancellable;

static struct spw_output *start(struct spw_env *env, const char *path)
{
	static struct spw_destination destination;
	struct spw_output *output;
	bool is_stream;

	destination.path = path;
	assert_ok(spw_destination_check(env, &destination, &is_stream));
	assert_true(is_stream);
	assert_ok(spw_output_open(&output, env, &destination, 1, 64 * SPW_KIB));
	assert_ok(spw_output_seek(output, 0, 0));
	return output;
}

static struct spw_output *start_on(struct spw_env *env, int fd)
{
	static char path[32];

	(void)snprintf(path, sizeof(path), "/dev/fd/%d", fd);
	return start(env, path);
}

static struct spw_output *start_channel(struct spw_env *env, enum channel channel, int ends[2])
{
	struct fault no_reopening = { .step = SPW_IO_OPEN, .error = EACCES };
	struct spw_output *output;

	assert_ok(channel == SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));
	if (channel == NON_BLOCKING_PIPE)
		assert_ok(fcntl(ends[1], F_SETFL, O_NONBLOCK));
	if (channel == NON_BLOCKING_PIPE || channel == FOREIGN_PIPE)
		inject(env, &no_reopening);
	output = start_on(env, ends[1]);
	inject(env, NULL);
	assert_int_equal((fcntl(ends[1], F_GETFL) & O_NONBLOCK) != 0, channel == NON_BLOCKING_PIPE);
	return output;
}

static void complete(struct spw_output *output)
{
	struct spw_output_identity identity;

	assert_ok(spw_output_sync(output));
	assert_ok(spw_output_finish(output, &identity));
	assert_ok(spw_output_publish(output));
	spw_output_free(output);
}

/* A process that succeeds if it reads `plenty`: from `fd`, or else from "fifo". */
static pid_t start_reader(int fd)
{
	uint8_t chunk[5000];
	pid_t child = fork();

	if (child != 0)
		return child;
	fd = fd >= 0 ? fd : open("fifo", O_RDONLY);
	for (size_t done = 0; done < sizeof(plenty);) {
		ssize_t got = read(fd, chunk, spw_min(sizeof(chunk), sizeof(plenty) - done));

		if (got <= 0 || memcmp(chunk, plenty + done, (size_t)got) != 0)
			_exit(1);
		done += (size_t)got;
	}
	_exit(0);
}

static void assert_delivers(struct spw_output *output, pid_t reader)
{
	int status;

	assert_ok(spw_output_append(output, spw_bytes(plenty, sizeof(plenty))));
	assert_int_equal(spw_output_size(output), sizeof(plenty));
	complete(output);
	assert_int_equal(waitpid(reader, &status, 0), reader);
	assert_int_equal(status, 0);
}

static void every_channel_delivers_every_byte(void **state)
{
	pid_t reader;
	int ends[2];

	random_fill(plenty, sizeof(plenty));
	for (enum channel channel = 0; channel < CHANNELS; channel++) {
		struct spw_output *output = start_channel(*state, channel, ends);

		reader = start_reader(ends[0]);
		assert_ok(close(ends[0]));
		assert_delivers(output, reader);
		assert_ok(close(ends[1]));
	}
	assert_ok(mkfifo("fifo", 0600));
	reader = start_reader(-1);
	assert_delivers(start(*state, "fifo"), reader);
}

static void a_closed_reader_raises_no_signal(void **state)
{
	for (enum channel channel = 0; channel < CHANNELS; channel++) {
		int ends[2];
		struct spw_output *output = start_channel(*state, channel, ends);
		struct sigaction action;
		sigset_t mask;

		assert_ok(close(ends[0]));
		assert_int_equal(spw_output_append(output, spw_string("lost")), SPW_EPIPE);
		spw_output_free(output);
		assert_ok(close(ends[1]));
		assert_ok(sigprocmask(SIG_BLOCK, NULL, &mask));
		assert_false(sigismember(&mask, SIGPIPE));
		assert_ok(sigaction(SIGPIPE, NULL, &action));
		assert_true(action.sa_handler == SIG_DFL);
	}
}

static void cancel(int number)
{
	(void)number;
	atomic_store(&cancellable->cancelled, true);
}

static void cancel_soon(struct spw_env *env)
{
	const struct sigaction action = { .sa_handler = cancel, .sa_flags = SA_RESTART };
	const struct itimerval soon = { .it_value.tv_usec = 30000 };

	cancellable = env;
	atomic_store(&env->cancelled, false);
	assert_ok(sigaction(SIGALRM, &action, NULL));
	assert_ok(setitimer(ITIMER_REAL, &soon, NULL));
}

static void waiting_for_a_reader_can_be_cancelled(void **state)
{
	const struct spw_destination fifo = { .path = "fifo" };
	struct spw_output *output;
	int ends[2];

	for (enum channel channel = 0; channel < CHANNELS; channel++) {
		int rc;

		output = start_channel(*state, channel, ends);
		cancel_soon(*state);
		do
			rc = spw_output_append(output, spw_bytes(plenty, sizeof(plenty)));
		while (rc == SPW_OK);
		assert_int_equal(rc, SPW_ECANCELLED);
		spw_output_free(output);
		assert_ok(close(ends[0]) | close(ends[1]));
	}
	assert_ok(mkfifo("fifo", 0600));
	cancel_soon(*state);
	assert_int_equal(spw_output_open(&output, *state, &fifo, 1, SPW_PAGE), SPW_ECANCELLED);
}

static void standard_output_that_is_a_file_is_written_in_place(void **state)
{
	const char *paths[] = { NULL, "/dev/stdout" };
	int saved = dup(STDOUT_FILENO);
	int fd = open("file", O_WRONLY | O_CREAT, 0666);

	assert_ok(fflush(stdout));
	assert_int_equal(dup2(fd, STDOUT_FILENO), STDOUT_FILENO);
	for (size_t i = 0; i < SPW_COUNT(paths); i++) {
		struct spw_output *output = start(*state, paths[i]);

		assert_ok(spw_output_append(output, spw_string("ab")));
		complete(output);
		assert_int_equal(write(STDOUT_FILENO, "|", 1), 1);
	}
	assert_int_equal(dup2(saved, STDOUT_FILENO), STDOUT_FILENO);
	assert_ok(close(saved) | close(fd));
	assert_contents(*state, "file", spw_string("ab|ab|"));
}

static void the_null_device_is_a_stream(void **state)
{
	struct spw_output *output = start(*state, "/dev/null");

	assert_ok(spw_output_append(output, spw_bytes(plenty, sizeof(plenty))));
	assert_int_equal(spw_output_seek(output, 0, 1), SPW_DONE);
	assert_int_equal(spw_output_next_part(output), SPW_EINVAL);
	complete(output);
}

static int start_over(struct spw_output *output, const char *text)
{
	assert_ok(spw_output_seek(output, 0, 0));
	return spw_output_append(output, spw_string(text));
}

static void starting_over_sends_nothing_twice(void **state)
{
	int fd = open("file", O_WRONLY | O_CREAT, 0666);
	struct spw_output *output = start_on(*state, fd);
	struct spw_output_identity identity;

	assert_ok(start_over(output, "abcd"));
	assert_ok(start_over(output, "ab"));
	assert_int_equal(spw_output_finish(output, &identity), SPW_EDATA);
	assert_int_equal(start_over(output, "aXcdef"), SPW_EDATA);
	assert_ok(start_over(output, "abcdef"));
	assert_ok(start_over(output, "abc"));
	assert_ok(spw_output_append(output, spw_string("defg")));
	complete(output);
	assert_ok(close(fd));
	assert_contents(*state, "file", spw_string("abcdefg"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(every_channel_delivers_every_byte),
		file_test(a_closed_reader_raises_no_signal),
		file_test(waiting_for_a_reader_can_be_cancelled),
		file_test(standard_output_that_is_a_file_is_written_in_place),
		file_test(the_null_device_is_a_stream),
		file_test(starting_over_sends_nothing_twice),
	};

	(void)signal(SIGPIPE, SIG_DFL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
