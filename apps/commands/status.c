/* apps/commands/status.c - show jobs that are running or were interrupted. */
#include "apps/cli/console.h"
#include "apps/cli/places.h"
#include "apps/cli/progress.h"

#include <inttypes.h>
#include <time.h>

static void print_status(void *argument, const struct spw_status *status)
{
	const struct spw_progress *progress = &status->progress;
	double age = difftime(time(NULL), (time_t)status->updated);

	print_escaped(stdout, status->directory);
	if (status->running)
		printf("\n  running as process %" PRId64 "\n", status->process);
	else
		printf("\n  interrupted %s ago\n", describe_duration(age > 0 ? age : 0).text);
	if (progress->stage > 0)
		printf("  %s%s\n", describe_position(progress).text,
		       status->running ? describe_pace(progress).text : "");
	printf("  %s on disk\n", describe_size((double)status->disk_bytes).text);
}

static int show_jobs_at(spw_job *job, const char *path)
{
	return spw_job_status(job, path, print_status, NULL);
}

static int run_status(struct invocation *invocation)
{
	return visit_places(invocation, show_jobs_at);
}

const struct command status_command = {
	.name = "status",
	.operands = "[PATH...]",
	.summary = "Show running and interrupted jobs, by output or work directory",
	.options = place_options,
	.run = run_status,
};
