#include "apps/cli/job.h"

#include "apps/cli/console.h"
#include "apps/cli/progress.h"
#include "apps/cli/signals.h"
#include "apps/cli/stats.h"
#include "apps/cli/tables.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Parts are numbered with five digits, so that their names sort in their order. */
enum { MOST_PARTS = 100000 };

static struct {
	const char *output;
	int64_t parts;
	const char *suffix;
	const char *stats;
	bool incremental;
	bool quiet;
	bool progress;
} given;

static const char *parse_and_note_setting(spw_job *job, void *name, const char *value)
{
	given.incremental |= strcmp(name, "incremental") == 0;
	return parse_setting(job, name, value);
}

bool job_is_incremental(void)
{
	return given.incremental;
}

const struct command_option job_options[] = {
	{ "output", 'o', "FILE", "replace FILE atomically (standard output)", parse_text,
	  &given.output },
	{ "parts", 0, "N", "make the output a directory of N parts", parse_positive, &given.parts },
	{ "suffix", 0, "TEXT", "end the name of each part with TEXT", parse_text, &given.suffix },
	{ "encoding", 0, "NAME", "convert the input from this encoding to UTF-8", parse_setting,
	  "encoding" },
	{ "compression", 0, "NAME", "of the input: gzip, zstd, none... (by name)", parse_setting,
	  "compression" },
	SETTING_OPTIONS(parse_and_note_setting),
	{ "work-dir", 0, "DIR", "for runs and checkpoints (beside the output)", parse_setting,
	  "work-dir" },
	{ "stats", 0, "FILE", "write the job's figures as JSON", parse_text, &given.stats },
	{ "quiet", 0, NULL, "show no progress and no notices", parse_switch, &given.quiet },
	{ "progress", 0, NULL, "show progress even without a terminal", parse_switch,
	  &given.progress },
	{ 0 },
};

const char *job_prepare(struct invocation *invocation)
{
	static const char *const standard_input[] = { "-" };

	if (given.output && strcmp(given.output, "-") == 0)
		given.output = NULL;
	if (given.parts > MOST_PARTS)
		return "--parts may be at most 100000";
	if (given.parts > 0 && !given.output)
		return "--parts needs -o DIRECTORY";
	if (given.suffix && given.parts == 0 && table_settings.partition_by.count == 0 &&
	    !invocation->command->hadoop_syntax)
		return "--suffix needs --parts";
	if (given.suffix && strchr(given.suffix, '/'))
		return "--suffix may not hold a slash";

	invocation->output = given.output;
	invocation->quiet = given.quiet;
	invocation->parts = (uint32_t)given.parts;
	invocation->save.suffix = given.suffix;
	if (invocation->operand_count == 0 && !invocation->command->hadoop_syntax) {
		invocation->operands = standard_input;
		invocation->operand_count = 1;
	}
	return check_table_output(invocation);
}

static void print_notice(void *argument, const char *message)
{
	console_say("%s", message);
}

static void report_failure(const spw_job *job)
{
	const char *checkpoint = spw_job_checkpoint(job);

	if (checkpoint)
		console_say("%s (finished work is kept in %s)", spw_job_error(job), checkpoint);
	else
		console_say("%s", spw_job_error(job));
}

static void report_stop(const spw_job *job)
{
	const char *checkpoint = spw_job_checkpoint(job);

	if (checkpoint)
		console_say("stopped; " RESUME_ADVICE ", or 'spillway clean %s' to give up",
			    checkpoint);
	else
		console_say("stopped, with no finished work to resume from");
}

/* Frees the job first, which removes a work directory that holds nothing of use. */
static _Noreturn void end_by_signal(spw_job *job, int number)
{
	spw_job_free(job);
	die_by_signal(number);
}

int job_run(struct invocation *invocation)
{
	const struct command *command = invocation->command;
	int failure_status = command->failure_status ? command->failure_status : EXIT_FAILURE;
	spw_job *job = invocation->job;
	/* A bar would be drawn over the results. */
	bool prints_to_terminal = !given.output && isatty(STDOUT_FILENO);
	int stopped_by;
	int result;

	spw_job_serve(job);
	if (given.stats && !stats_check_path(given.stats))
		return failure_status;
	if (!given.quiet)
		spw_job_on_notice(job, print_notice, NULL);
	if (given.progress || !(given.quiet || prints_to_terminal))
		progress_show(job, given.progress);

	signals_watch(job);
	result = command->plan(invocation);
	stopped_by = signals_unwatch();
	console_erase();

	if (stopped_by) {
		report_stop(job);
		end_by_signal(job, stopped_by);
	}
	/* A reader that leaves has all that it wants, so there is nothing to resume. */
	if ((result < 0 && result != SPW_EPIPE) || spw_job_finish(job) < 0) {
		report_failure(job);
		if (invocation->failure_detail)
			(void)fprintf(stderr, "%s\n", invocation->failure_detail);
		free(invocation->failure_detail);
		return failure_status;
	}
	if (result == SPW_EPIPE)
		end_by_signal(job, SIGPIPE);
	if (command->reads_tables && !given.quiet)
		report_table_counters(job);
	if (given.stats && !stats_write(job, given.stats))
		return failure_status;
	return invocation->exit_status;
}
