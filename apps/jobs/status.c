/* apps/jobs/status.c - show jobs that are running or were interrupted. */
#include "apps/cli/console.h"
#include "apps/cli/json_text.h"
#include "apps/cli/progress.h"
#include "apps/jobs/facts.h"
#include "apps/jobs/places.h"

#include <inttypes.h>
#include <time.h>

static bool as_json;

static const struct command_option status_options[] = {
	PLACE_OPTION,
	{ "json", 0, NULL, "write a line of JSON for each job", parse_switch, &as_json },
	{ 0 },
};

static bool is_kept(const struct spw_status *status)
{
	return !status->running && strcmp(status->progress->activity, "kept") == 0;
}

static void print_text(const struct spw_status *status, const json_t *facts)
{
	const struct spw_progress *progress = status->progress;
	double age = difftime(time(NULL), (time_t)status->updated);

	print_escaped(stdout, status->directory);
	if (status->running)
		printf("\n  running as process %" PRId64 "\n", status->process);
	else if (is_kept(status))
		printf("\n  finished %s ago, and kept for the next --incremental run\n",
		       describe_duration(age > 0 ? age : 0).text);
	else
		printf("\n  interrupted %s ago\n", describe_duration(age > 0 ? age : 0).text);
	if (progress->stage > 0)
		printf("  %s%s\n", describe_position(progress).text,
		       status->running ? describe_pace(progress).text : "");
	printf("  %s on disk\n", describe_size((double)status->disk_bytes).text);
	facts_print(facts);
}

static bool print_json(const struct spw_status *status, json_t *facts)
{
	json_t *job = json_pack("{so sb sb sI sI}", "directory", text_as_json(status->directory),
				"running", status->running, "kept", is_kept(status), "process",
				(json_int_t)status->process, "disk_bytes",
				(json_int_t)status->disk_bytes);
	bool printed = json_object_update(job, facts) == 0 &&
		       json_dumpf(job, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF;

	json_decref(job);
	return printed;
}

static void print_status(void *argument, const struct spw_status *status)
{
	json_t *facts = facts_load(status);
	bool *failed = argument;

	if (as_json)
		*failed |= !print_json(status, facts);
	else
		print_text(status, facts);
	json_decref(facts);
}

static int show_jobs_at(spw_job *job, const char *path)
{
	bool failed = false;
	int found = spw_job_status(job, path, print_status, &failed);

	return failed ? spw_job_fail(job, SPW_EIO, "the status could not be written") : found;
}

static int run_status(struct invocation *invocation)
{
	return visit_places(invocation, show_jobs_at);
}

const struct command status_command = {
	.name = "status",
	.operands = "[PATH...]",
	.summary = "Show running, interrupted and kept jobs, by output or directory",
	.details = "Shows a job's stages, tasks, memory, spills, counters, errors and advice: the\n"
		   "facts on the page that --report writes, whether or not it was given.",
	.options = status_options,
	.run = run_status,
};
