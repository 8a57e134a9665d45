/* apps/jobs/clean.c - give up interrupted jobs and free their disk space. */
#include "apps/jobs/places.h"

#include <stdio.h>

static const struct command_option options[] = { PLACE_OPTION, { 0 } };

static int remove_jobs_at(spw_job *job, const char *path)
{
	int removed = spw_job_clean(job, path);

	if (removed > 0)
		printf("removed %d interrupted job%s\n", removed, removed > 1 ? "s" : "");
	return removed;
}

static int run_clean(struct invocation *invocation)
{
	return visit_places(invocation, remove_jobs_at);
}

const struct command clean_command = {
	.name = "clean",
	.operands = "[PATH...]",
	.summary = "Remove interrupted jobs, by output or work directory",
	.options = options,
	.run = run_clean,
};
