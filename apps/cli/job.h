/* apps/cli/job.h - what all jobs share: their options, and how they run and end. */
#ifndef SPILLWAY_CLI_JOB_H
#define SPILLWAY_CLI_JOB_H

#include "apps/cli/command.h"

/* Rows for the library's settings that Python scripts take too. Each target is its name. */
/* clang-format off */
#define SETTING_OPTIONS(parser) \
	{ "memory", 0, "SIZE", "for all processes: 256M, 4GiB, 50% (25%)", parser, "memory" }, \
	{ "workers", 0, "N", "worker processes (one per processor)", parser, "workers" }, \
	{ "compress", 0, "LEVEL", "zstd level for runs, off or auto (auto)", parser, "compress" }, \
	{ "restart", 0, NULL, "discard the checkpoints of an earlier start", parser, "restart" }, \
	{ "incremental", 0, NULL, "keep the work, and next time map only what changed", parser, "incremental" }, \
	{ "cluster", 0, "WHERE", "run the tasks on slurm or spark://HOST:PORT", parser, "cluster" }, \
	{ "work-group", 0, "GROUP", "share the work directory with GROUP", parser, "work-group" }, \
	{ "report", 0, "FILE", "keep an HTML page about the job up to date", parser, "report" }
/* clang-format on */

extern const struct command_option job_options[];

bool job_is_incremental(void);

/* Completes the invocation from those options. Returns what is wrong with them, or NULL. */
const char *job_prepare(struct invocation *invocation);

/* Runs the command's plan and returns the exit status, unless a signal ends the process. */
int job_run(struct invocation *invocation);

#endif
