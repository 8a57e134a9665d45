#include "apps/cli/dispatch.h"

#include "apps/cli/console.h"
#include "apps/cli/job.h"
#include "apps/cli/syntax.h"
#include "apps/cli/tables.h"

#include <stdio.h>
#include <stdlib.h>

static bool wants_help;
static bool wants_version;

static const struct command_option help_options[] = {
	{ "help", 0, NULL, "show this help", parse_switch, &wants_help },
	{ "version", 0, NULL, "show the version", parse_switch, &wants_version },
	{ 0 },
};

void print_version(void)
{
	printf("spillway %s\n", spw_version());
}

static void print_help(const struct command *command)
{
	printf("Usage: spillway %s [OPTION...] %s\n", command->name, command->operands);
	printf("%s.\n", command->summary);
	if (command->details)
		printf("\n%s\n", command->details);
	if (command->options) {
		printf("\nOptions:\n");
		options_print(command->options, command->hadoop_syntax ? "-" : "--");
	}
	if (command->reads_tables) {
		printf("\nOptions for tables:\n");
		options_print(table_options, "--");
		if (!command->refuses_filters)
			options_print(table_filter_options, "--");
		if (command->writes_tables)
			options_print(table_output_options, "--");
	}
	if (command->plan) {
		printf("\nOptions of every job:\n");
		options_print(job_options, "--");
	}
	options_print(help_options, "--");
}

static int parse_and_run(struct invocation *invocation, int argc, char **argv)
{
	const struct command *command = invocation->command;
	const struct command_option *tables[] = {
		command->options,
		command->reads_tables ? table_options : NULL,
		command->reads_tables ? table_filter_options : NULL,
		command->writes_tables ? table_output_options : NULL,
		command->plan ? job_options : NULL,
		help_options,
	};
	const char *problem = NULL;

	if (!options_parse(invocation, tables, sizeof(tables) / sizeof(tables[0]), argc, argv))
		return EXIT_USAGE;
	if (wants_help) {
		print_help(command);
		return EXIT_SUCCESS;
	}
	if (wants_version) {
		print_version();
		return EXIT_SUCCESS;
	}
	if (command->plan)
		problem = job_prepare(invocation);
	if (!problem && command->check)
		problem = command->check(invocation);
	if (problem) {
		console_say("%s; see 'spillway %s --help'", problem, command->name);
		return EXIT_USAGE;
	}
	return command->plan ? job_run(invocation) : command->run(invocation);
}

int command_main(const struct command *command, int argc, char **argv)
{
	struct invocation invocation = { .command = command, .job = spw_job_new() };
	int status = EXIT_FAILURE;

	if (invocation.job)
		status = parse_and_run(&invocation, argc, argv);
	else
		console_say("out of memory");
	spw_job_free(invocation.job);
	return status;
}
