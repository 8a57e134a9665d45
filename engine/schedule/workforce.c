#include "engine/schedule/workforce.h"

#include "engine/executor/cluster/remote.h"
#include "engine/executor/in_process.h"
#include "engine/executor/pool.h"

static struct spw_backend *new_backend(spw_job *job)
{
	if (spw_settings_use_cluster(&job->settings))
		return spw_cluster_backend_new(job);
	if (job->settings.workers == 0)
		return spw_in_process_backend_new(job);
	return spw_pool_backend_new(job, -1);
}

int spw_workforce_engage(spw_job *job)
{
	spw_sigchld_hold(&job->sigchld);
	if (job->backend == NULL)
		job->backend = new_backend(job);
	return job->backend != NULL ? SPW_OK : (int)job->env.error.code;
}

void spw_workforce_dismiss(spw_job *job)
{
	if (job->backend != NULL && job->backend->ops->await_workers != NULL)
		job->backend->ops->await_workers(job->backend);
	spw_sigchld_release(&job->sigchld);
}

int spw_workforce_divide(spw_job *job, unsigned most_per_node, struct spw_shares *shares)
{
	struct spw_backend *backend = job->backend;
	int rc = spw_shares_divide(job, most_per_node, shares);

	if (rc < 0 || backend->ops->count_workers == NULL)
		return rc;
	return backend->ops->count_workers(backend, shares->local, &shares->workers);
}
