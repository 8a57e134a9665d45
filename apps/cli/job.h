/* apps/cli/job.h - what all jobs share: their options, and how they run and end. */
#ifndef SPILLWAY_CLI_JOB_H
#define SPILLWAY_CLI_JOB_H

#include "apps/cli/command.h"

extern const struct command_option job_options[];

/* Completes the invocation from those options. Returns what is wrong with them, or NULL. */
const char *job_prepare(struct invocation *invocation);

/* Runs the command's plan and returns the exit status, unless a signal ends the process. */
int job_run(struct invocation *invocation);

#endif
