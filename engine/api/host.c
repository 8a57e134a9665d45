/* engine/api/host.c - what an interpreter needs in order to run its functions in tasks. */
#include "engine/executor/cluster/remote.h"
#include "engine/schedule/action.h"

void spw_job_on_fork(spw_job *job, spw_fork_fn *hook, void *argument)
{
	job->callbacks.on_fork = hook;
	job->callbacks.fork_argument = argument;
}

void spw_job_on_message(spw_job *job, spw_notice_fn *receive, void *argument)
{
	job->callbacks.messages = (struct spw_listener){ receive, argument };
}

int spw_job_open_movable(spw_job *job, const char *name, const char *movable_name,
			 const char *folder, const char **directory)
{
	struct spw_job_name names = { .exact = spw_hash(name, strlen(name), 0),
				      .movable = spw_hash(movable_name, strlen(movable_name), 0),
				      .folder = folder };
	int rc = spw_fix_settings(job);

	/* A host passes files to its tasks through the directory, which nodes would not see. */
	if (rc == SPW_OK && spw_settings_use_cluster(&job->settings) &&
	    !spw_path_is_local(job->settings.work_dir))
		rc = spw_error_set(&job->env.error, SPW_EINVAL,
				   "on a cluster, this program needs a work-dir on a shared file "
				   "system, and not a URL");
	if (rc == SPW_OK)
		rc = spw_open_directory(job, &names);
	*directory = rc == SPW_OK ? job->workdir.path : NULL;
	return rc;
}

int spw_job_open(spw_job *job, const char *name, const char **directory)
{
	return spw_job_open_movable(job, name, name, "/", directory);
}

int spw_job_use_fork_server(spw_job *job, const char *command)
{
	/* The server may be this very program, which must not start another. */
	spw_job_serve(job);
	if (command == NULL || command[0] == '\0')
		return spw_error_set(&job->env.error, SPW_EINVAL, "a fork server needs a command");
	if (job->start.settings_fixed)
		return spw_error_set(
			&job->env.error, SPW_EINVAL,
			"a fork server must be chosen once, before the first look at the input");
	job->start.settings_fixed = true;
	if (spw_settings_use_cluster(&job->settings) || job->settings.workers == 0)
		return SPW_OK;
	job->backend = spw_fork_server_backend_new(job, command);
	return job->backend != NULL ? SPW_OK : (int)job->env.error.code;
}
