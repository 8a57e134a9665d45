/*
 * engine/os/process.h - starting a program, waiting for a child, and saying how it ended.
 *
 * A *status* is what waitpid() gives, or SPW_STATUS_UNKNOWN. A child's id may be used until a
 * call here has returned its status, and never afterwards.
 */
#ifndef SPW_ENGINE_OS_PROCESS_H
#define SPW_ENGINE_OS_PROCESS_H

#include "spill/error.h"

#include <sys/types.h>

/* Something else reaped the child. The kernel does so if SIGCHLD is ignored: see sigchld.h. */
#define SPW_STATUS_UNKNOWN (-1)

#define SPW_SAME_GROUP 0
#define SPW_NEW_GROUP (-1)

#define SPW_MOST_PASSED_DESCRIPTORS 8

struct spw_passed_descriptor {
	int ours;
	int theirs; /* the number that it has in the child */
};

/* Only `arguments` is required. Each list of strings ends with NULL. */
struct spw_program {
	const char *const *arguments;       /* the first is sought in this process's PATH */
	const char *const *environment;     /* "NAME=VALUE"; NULL is this process's */
	const char *const *extra_variables; /* added to the environment, replacing namesakes */
	const char *directory;              /* NULL is the current one */
	const struct spw_passed_descriptor *descriptors; /* in any order; the numbers may overlap */
	size_t descriptor_count;
	pid_t group; /* SPW_SAME_GROUP, SPW_NEW_GROUP, or the id of a process group to join */
	/* Otherwise a signal that this process ignores stays ignored, as `nohup` expects. */
	bool default_signals;
};

/*
 * Starts the program without copying this process. It starts with no signal blocked, and with
 * SIGCHLD at its default. Returns 0, or an errno and 0 in `process`.
 */
int spw_process_start(const struct spw_program *program, pid_t *process);

/* Waits for a child to end, and returns its status. */
int spw_process_wait(pid_t process);

/* Never blocks. Gives the status only if the child has ended. */
bool spw_process_has_ended(pid_t process, int *status);

/* Sends SIGKILL and waits. A child that had already ended keeps its own status. */
int spw_process_kill(pid_t process);

/* Writes a phrase such as "exited with status 3" or "died of signal 9 (Killed)". */
void spw_process_describe(int status, char *text, size_t capacity);

/*
 * For an error from starting a process or a thread. If its cause is EAGAIN, adds advice that
 * names the limits in force: `ulimit -u` and the cgroup's pids.max.
 */
void spw_process_advise_on_limit(struct spw_error *error);

#endif
