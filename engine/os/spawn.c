#include "engine/os/spawn.h"

#include "engine/os/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Wider pipes than the usual 64 KiB let each side work longer between context switches. */
#define PIPE_SIZE (256 * 1024)

static const char *const guard_arguments[] = { "/bin/sh", "-c", "read line; kill -s KILL 0", NULL };
static const char *const no_variables[] = { NULL };

/* Workers ignore signals that a command expects to get, so both programs start with defaults. */
static int start_guard(struct spw_spawn *spawn, int lifeline)
{
	const struct spw_passed_descriptor input = { lifeline, STDIN_FILENO };
	const struct spw_program guard = { .arguments = guard_arguments,
					   .environment = no_variables,
					   .descriptors = &input,
					   .descriptor_count = 1,
					   .group = SPW_NEW_GROUP,
					   .default_signals = true };

	return spw_process_start(&guard, &spawn->guard);
}

static int start_command(struct spw_spawn *spawn, const struct spw_command *command,
			 const int *far_ends)
{
	struct spw_passed_descriptor streams[SPW_STANDARD_STREAMS];
	const struct spw_program program = { .arguments = command->arguments,
					     .environment = command->environment,
					     .directory = command->directory,
					     .descriptors = streams,
					     .descriptor_count = SPW_STANDARD_STREAMS,
					     .group = spawn->guard,
					     .default_signals = true };

	assert(spawn->guard > 0);
	for (int i = 0; i < SPW_STANDARD_STREAMS; i++)
		streams[i] = (struct spw_passed_descriptor){ far_ends[i], i };
	return spw_process_start(&program, &spawn->command);
}

static int open_pipe(struct spw_spawn *spawn, int number, int *far_end)
{
	bool writes = number == STDIN_FILENO || number == SPW_LIFELINE;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	spawn->ends[number] = ends[writes];
	*far_end = ends[!writes];
	/* This fails once the user's quota of pipe memory is spent, which only costs speed. */
	if (number <= STDOUT_FILENO)
		(void)fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	return fcntl(spawn->ends[number], F_SETFL, O_NONBLOCK) == 0 ? 0 : errno;
}

int spw_spawn_start(struct spw_spawn *spawn, const struct spw_command *command)
{
	int far_ends[SPW_SPAWN_PIPES] = { -1, -1, -1, -1 };
	int cause = 0;

	*spawn = (struct spw_spawn){ .ends = { -1, -1, -1, -1 } };
	spw_sigchld_hold(&spawn->hold);
	for (int i = 0; i < SPW_SPAWN_PIPES && cause == 0; i++)
		cause = open_pipe(spawn, i, &far_ends[i]);
	if (cause == 0)
		cause = start_guard(spawn, far_ends[SPW_LIFELINE]);
	if (cause == 0)
		cause = start_command(spawn, command, far_ends);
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

void spw_spawn_release(struct spw_spawn *spawn)
{
	/* Until the guard is reaped, no other group can have its number. */
	if (spawn->guard > 0)
		(void)kill(-spawn->guard, SIGKILL);
	/* The command gets a signal of its own, because it may have left the group. */
	if (spawn->command > 0)
		(void)spw_process_kill(spawn->command);
	if (spawn->guard > 0)
		(void)spw_process_wait(spawn->guard);
	spawn->command = 0;
	spawn->guard = 0;
	spw_sigchld_release(&spawn->hold);
	for (int i = 0; i < SPW_SPAWN_PIPES; i++)
		spw_spawn_close(spawn, i);
}
