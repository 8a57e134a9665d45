#include "engine/os/process.h"

#include "engine/os/machine.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_strings(const char *const *list)
{
	size_t count = 0;

	while (list != NULL && list[count] != NULL)
		count++;
	return count;
}

static bool has_namesake(const char *const *variables, size_t count, const char *variable)
{
	size_t through_equals = strcspn(variable, "=") + 1;

	for (size_t i = 0; i < count; i++) {
		if (strncmp(variables[i], variable, through_equals) == 0)
			return true;
	}
	return false;
}

/* Returns a list for free(), which borrows its strings, or NULL. */
static const char **build_environment(const struct spw_program *program)
{
	const char *const *base =
		program->environment != NULL ? program->environment : (const char *const *)environ;
	size_t base_count = count_strings(base);
	size_t extra_count = count_strings(program->extra_variables);
	const char **variables = calloc(base_count + extra_count + 1, sizeof(*variables));
	size_t count = 0;

	if (variables == NULL)
		return NULL;
	for (size_t i = 0; i < base_count; i++) {
		if (!has_namesake(program->extra_variables, extra_count, base[i]))
			variables[count++] = base[i];
	}
	for (size_t i = 0; i < extra_count; i++)
		variables[count++] = program->extra_variables[i];
	return variables;
}

static int set_attributes(posix_spawnattr_t *attributes, const struct spw_program *program)
{
	short flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
	sigset_t defaults;
	sigset_t none;

	(void)sigemptyset(&none);
	defaults = none;
	if (program->default_signals)
		(void)sigfillset(&defaults);
	(void)sigaddset(&defaults, SIGCHLD);
	(void)posix_spawnattr_setsigdefault(attributes, &defaults);
	(void)posix_spawnattr_setsigmask(attributes, &none);
	if (program->group != SPW_SAME_GROUP)
		flags |= POSIX_SPAWN_SETPGROUP;
	/* Unless it is set, the group in the attributes is 0, which means a new one. */
	if (program->group > 0)
		(void)posix_spawnattr_setpgroup(attributes, program->group);
	return posix_spawnattr_setflags(attributes, flags);
}

/*
 * The child moves its descriptors one by one, so a move could overwrite the source of a later
 * one. A source at risk is therefore first copied above every target. The caller closes `copies`.
 */
static int pass_descriptors(posix_spawn_file_actions_t *actions, const struct spw_program *program,
			    int *copies, size_t *copy_count)
{
	int highest = -1;
	int cause = 0;

	for (size_t i = 0; i < program->descriptor_count; i++) {
		if (program->descriptors[i].theirs > highest)
			highest = program->descriptors[i].theirs;
	}
	for (size_t i = 0; i < program->descriptor_count && cause == 0; i++) {
		int source = program->descriptors[i].ours;

		if (source <= highest) {
			source = fcntl(source, F_DUPFD_CLOEXEC, highest + 1);
			if (source < 0)
				return errno;
			copies[(*copy_count)++] = source;
		}
		cause = posix_spawn_file_actions_adddup2(actions, source,
							 program->descriptors[i].theirs);
	}
	return cause;
}

static int spawn(const struct spw_program *program, const posix_spawnattr_t *attributes,
		 const char *const *variables, pid_t *process)
{
	posix_spawn_file_actions_t actions;
	int copies[SPW_MOST_PASSED_DESCRIPTORS];
	size_t copy_count = 0;
	int cause = posix_spawn_file_actions_init(&actions);

	if (cause != 0)
		return cause;
	cause = pass_descriptors(&actions, program, copies, &copy_count);
	if (cause == 0 && program->directory != NULL)
		cause = posix_spawn_file_actions_addchdir_np(&actions, program->directory);
	if (cause == 0)
		cause = posix_spawnp(process, program->arguments[0], &actions, attributes,
				     (char *const *)program->arguments, (char *const *)variables);
	while (copy_count > 0)
		(void)close(copies[--copy_count]);
	(void)posix_spawn_file_actions_destroy(&actions);
	return cause;
}

int spw_process_start(const struct spw_program *program, pid_t *process)
{
	posix_spawnattr_t attributes;
	const char **variables;
	pid_t started = 0;
	int cause;

	assert(program->arguments != NULL && program->arguments[0] != NULL);
	assert(program->descriptor_count <= SPW_MOST_PASSED_DESCRIPTORS);
	*process = 0;
	cause = posix_spawnattr_init(&attributes);
	if (cause != 0)
		return cause;
	variables = build_environment(program);
	cause = variables != NULL ? set_attributes(&attributes, program) : ENOMEM;
	if (cause == 0)
		cause = spawn(program, &attributes, variables, &started);
	if (cause == 0)
		*process = started;
	free(variables);
	(void)posix_spawnattr_destroy(&attributes);
	return cause;
}

static bool reap(pid_t process, int options, int *status)
{
	pid_t ended;

	/* An id of 0 or less would mean any child, including the caller's own. */
	assert(process > 0);
	do
		ended = waitpid(process, status, options);
	while (ended < 0 && errno == EINTR);
	if (ended < 0)
		*status = SPW_STATUS_UNKNOWN;
	return ended != 0;
}

int spw_process_wait(pid_t process)
{
	int status = SPW_STATUS_UNKNOWN;

	(void)reap(process, 0, &status);
	return status;
}

bool spw_process_has_ended(pid_t process, int *status)
{
	return reap(process, WNOHANG, status);
}

int spw_process_kill(pid_t process)
{
	/* An id of 0 or less would mean a whole process group. */
	assert(process > 0);
	(void)kill(process, SIGKILL);
	return spw_process_wait(process);
}

void spw_process_describe(int status, char *text, size_t capacity)
{
	if (status == SPW_STATUS_UNKNOWN)
		(void)snprintf(text, capacity, "ended with an unknown status");
	else if (WIFSIGNALED(status))
		(void)snprintf(text, capacity, "died of signal %d (%s)", WTERMSIG(status),
			       strsignal(WTERMSIG(status)));
	else
		(void)snprintf(text, capacity, "exited with status %d", WEXITSTATUS(status));
}

void spw_process_advise_on_limit(struct spw_error *error)
{
	struct rlimit of_user;
	uint64_t of_cgroup;

	if (error->system_error != EAGAIN)
		return;
	spw_error_advise(error, "a limit on processes and threads is reached: raise it, or use "
				"fewer workers");
	if (getrlimit(RLIMIT_NPROC, &of_user) == 0 && of_user.rlim_cur != RLIM_INFINITY)
		spw_error_advise(error, "ulimit -u is %" PRIu64, (uint64_t)of_user.rlim_cur);
	of_cgroup = spw_machine_measure("").processes;
	if (of_cgroup != UINT64_MAX)
		spw_error_advise(error, "the cgroup's pids.max is %" PRIu64, of_cgroup);
}
