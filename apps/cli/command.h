/*
 * apps/cli/command.h - all that a command needs.
 *
 * A command is a table of options and a function that builds a plan and saves it.
 * To add one, write it beside its family and name it in apps/main.c and Makefile.am.
 */
#ifndef SPILLWAY_CLI_COMMAND_H
#define SPILLWAY_CLI_COMMAND_H

#include "apps/cli/options.h"

#include <spillway.h>

enum { EXIT_USAGE = 2 };

/* One start of a command, with its options already applied. */
struct invocation {
	const struct command *command;
	spw_job *job;
	const char *const *operands; /* for a job that names none, just "-" */
	size_t operand_count;
	const char *output; /* NULL for standard output */
	uint32_t parts;     /* 0 for one file */
	bool quiet;         /* no notices are wanted */
	struct spw_save_options save;
	char *failure_detail; /* lines to print below the message of a failure. It is freed. */
	int exit_status;      /* a job that succeeds may still set it, as `sort -c` does */
};

struct command {
	const char *name;
	const char *operands; /* for the usage line */
	const char *summary;
	const char *details; /* a paragraph for --help and the man page, in lines of 79 columns */
	const struct command_option *options; /* ended by one without a name; may be NULL */
	bool reads_tables;                    /* it also takes the options in tables.h */
	bool writes_tables;                   /* and those for a table as its output */
	bool refuses_filters;                 /* so its help leaves out --where and --select */
	/*
	 * Names may have one dash, an option whose value's name ends in "..." takes all the
	 * words that follow it, and standard input is no default.
	 */
	bool hadoop_syntax;
	bool options_come_first; /* all that follows the first operand is an operand too */
	int failure_status;      /* if not 1 */

	/* Optional. Returns what is wrong with the operands or the mix of options, or NULL. */
	const char *(*check)(const struct invocation *invocation);

	/*
	 * A job has `plan`, which returns a result of the library. It also gets the options
	 * of every job, progress, signals and error reports. Any other command has `run`,
	 * which returns the exit status.
	 */
	int (*plan)(struct invocation *invocation);
	int (*run)(struct invocation *invocation);
};

/* Reads the operands as text. */
spw_dataset *read_inputs(const struct invocation *invocation, enum spw_text_unit unit);

/* Reads the operands as lines that keep every byte. The output gets the same line end. */
spw_dataset *read_exact_lines(struct invocation *invocation, bool nul_terminated);

/* For a plan with actions before its save: puts their checkpoints beside the output. */
int expect_output(const struct invocation *invocation);

/* Writes `result` where the command line asks, and as invocation->save says. */
int save_output(const struct invocation *invocation, spw_dataset *result,
		enum spw_value_format format);

#endif
