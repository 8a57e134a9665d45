/*
 * engine/os/spawn.h - a command in a process group that cannot outlive this process.
 *
 * A worker may die of SIGKILL, and PR_SET_PDEATHSIG would not reach what the command
 * starts in turn. So the group's leader is a guard, which waits on a pipe that only this
 * process holds and kills the group when that closes. Nothing is forked: a copy of a
 * worker would be large, and unsafe while direct I/O is in flight.
 */
#ifndef SPW_ENGINE_OS_SPAWN_H
#define SPW_ENGINE_OS_SPAWN_H

#include "engine/os/sigchld.h"

#include <spillway/pipe.h>
#include <sys/types.h>

/* Pipes 0 to 2 are the command's standard streams. The lifeline is the pipe to the guard. */
enum { SPW_STANDARD_STREAMS = 3, SPW_LIFELINE = 3, SPW_SPAWN_PIPES };

struct spw_spawn {
	pid_t guard;               /* 0 if there is none */
	pid_t command;             /* 0 once it has been waited for */
	int ends[SPW_SPAWN_PIPES]; /* this side of each pipe, which never blocks; -1 if closed */
	struct spw_sigchld_hold hold;
};

/* Returns 0 or an errno. Either way the spawn must be released. */
int spw_spawn_start(struct spw_spawn *spawn, const struct spw_command *command);

/* Like write() to the command's standard input, but without SIGPIPE. */
ssize_t spw_spawn_write(const struct spw_spawn *spawn, struct spw_slice bytes);

void spw_spawn_close(struct spw_spawn *spawn, int pipe);

/* Kills the group, waits for the command and the guard, and closes the pipes. */
void spw_spawn_release(struct spw_spawn *spawn);

#endif
