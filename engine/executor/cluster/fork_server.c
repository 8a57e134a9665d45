#include "engine/executor/cluster/fork_server.h"

#include "engine/executor/cluster/frame.h"
#include "engine/os/process.h"

/*
 * The server stays in the caller's process group, so that a terminal suspends and resumes them
 * together. A Ctrl-C then reaches it too, but is the coordinator's to handle.
 */
static const char script[] = "trap '' INT; exec /bin/sh -c \"$1\" </dev/null";

int spw_fork_server_launch(struct spw_env *env, const char *command, int socket, pid_t *process)
{
	const char *const arguments[] = { "/bin/sh", "-c", script, "spillway", command, NULL };
	const char *const variables[] = { SPW_NODE_VARIABLE "=" SPW_LOCAL_NODE, NULL };
	const struct spw_passed_descriptor ends[] = { { socket, SPW_NODE_INPUT },
						      { socket, SPW_NODE_OUTPUT } };
	const struct spw_program server = { .arguments = arguments,
					    .extra_variables = variables,
					    .descriptors = ends,
					    .descriptor_count = SPW_COUNT(ends),
					    .group = SPW_SAME_GROUP };
	int cause = spw_process_start(&server, process);

	if (cause == 0)
		return SPW_OK;
	spw_error_format_system(&env->error, cause, "starting the process that forks the workers");
	spw_process_advise_on_limit(&env->error);
	return SPW_EIO;
}
