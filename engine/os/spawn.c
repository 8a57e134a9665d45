#include "engine/os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Wider pipes than the usual 64 KiB let each side work longer between context switches. */
#define PIPE_SIZE (256 * 1024)

static const char *const guard_arguments[] = { "/bin/sh", "-c", "read line; kill -s KILL 0", NULL };
static const char *const no_variables[] = { NULL };

/* Workers ignore and block signals that a command expects to get. Group 0 is a new one. */
static int set_attributes(posix_spawnattr_t *attributes, pid_t group)
{
	sigset_t all;
	sigset_t none;

	(void)sigfillset(&all);
	(void)sigemptyset(&none);
	(void)posix_spawnattr_setsigdefault(attributes, &all);
	(void)posix_spawnattr_setsigmask(attributes, &none);
	(void)posix_spawnattr_setpgroup(attributes, group);
	return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
							    POSIX_SPAWN_SETPGROUP);
}

static int launch(pid_t *process, const struct spw_command *command, pid_t group,
		  const int *streams, int stream_count)
{
	char *const *variables =
		command->environment != NULL ? (char *const *)command->environment : environ;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t started = 0;
	int cause = posix_spawnattr_init(&attributes);

	if (cause != 0)
		return cause;
	cause = posix_spawn_file_actions_init(&actions);
	if (cause != 0)
		goto out;
	for (int i = 0; i < stream_count && cause == 0; i++)
		cause = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	if (cause == 0 && command->directory != NULL)
		cause = posix_spawn_file_actions_addchdir_np(&actions, command->directory);
	if (cause == 0)
		cause = set_attributes(&attributes, group);
	if (cause == 0)
		cause = posix_spawnp(&started, command->arguments[0], &actions, &attributes,
				     (char *const *)command->arguments, variables);
	*process = cause == 0 ? started : 0;
	(void)posix_spawn_file_actions_destroy(&actions);
out:
	(void)posix_spawnattr_destroy(&attributes);
	return cause;
}

static int open_pipe(struct spw_spawn *spawn, int number, int *far_end)
{
	bool writes = number == STDIN_FILENO || number == SPW_LIFELINE;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	spawn->ends[number] = ends[writes];
	*far_end = ends[!writes];
	/* A user's pipes have a quota, past which they keep the usual size. */
	if (number <= STDOUT_FILENO)
		(void)fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	return fcntl(spawn->ends[number], F_SETFL, O_NONBLOCK) == 0 ? 0 : errno;
}

int spw_spawn_start(struct spw_spawn *spawn, const struct spw_command *command)
{
	const struct spw_command guard = { .arguments = guard_arguments,
					   .environment = no_variables };
	int far_ends[SPW_SPAWN_PIPES] = { -1, -1, -1, -1 };
	int cause = 0;

	*spawn = (struct spw_spawn){ .ends = { -1, -1, -1, -1 } };
	for (int i = 0; i < SPW_SPAWN_PIPES && cause == 0; i++)
		cause = open_pipe(spawn, i, &far_ends[i]);
	if (cause == 0)
		cause = launch(&spawn->guard, &guard, 0, &far_ends[SPW_LIFELINE], 1);
	if (cause == 0)
		cause = launch(&spawn->command, command, spawn->guard, far_ends,
			       SPW_STANDARD_STREAMS);
	for (int i = 0; i < SPW_SPAWN_PIPES; i++) {
		if (far_ends[i] >= 0)
			(void)close(far_ends[i]);
	}
	return cause;
}

ssize_t spw_spawn_write(const struct spw_spawn *spawn, struct spw_slice bytes)
{
	const struct timespec at_once = { 0 };
	sigset_t broken;
	sigset_t before;
	ssize_t written;
	int cause;

	(void)sigemptyset(&broken);
	(void)sigaddset(&broken, SIGPIPE);
	(void)pthread_sigmask(SIG_BLOCK, &broken, &before);
	written = write(spawn->ends[STDIN_FILENO], bytes.data, bytes.size);
	cause = errno;
	/* A write that was cut short may have raised the signal too. */
	if (written < (ssize_t)bytes.size)
		(void)sigtimedwait(&broken, NULL, &at_once);
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return written;
}

void spw_spawn_close(struct spw_spawn *spawn, int pipe)
{
	if (spawn->ends[pipe] >= 0)
		(void)close(spawn->ends[pipe]);
	spawn->ends[pipe] = -1;
}

static void reap(pid_t *process)
{
	if (*process == 0)
		return;
	/* It may have left the group. */
	(void)kill(*process, SIGKILL);
	while (waitpid(*process, NULL, 0) < 0 && errno == EINTR)
		continue;
	*process = 0;
}

void spw_spawn_release(struct spw_spawn *spawn)
{
	/* Until the guard is reaped, no other group can have its number. */
	if (spawn->guard > 0)
		(void)kill(-spawn->guard, SIGKILL);
	reap(&spawn->command);
	reap(&spawn->guard);
	for (int i = 0; i < SPW_SPAWN_PIPES; i++)
		spw_spawn_close(spawn, i);
}
