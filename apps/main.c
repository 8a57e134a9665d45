/* apps/main.c - the spillway command: a table of commands. */
#include "apps/cli/console.h"
#include "apps/cli/dispatch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

extern const struct command clean_command;
extern const struct command dedup_command;
extern const struct command groupby_command;
extern const struct command index_command;
extern const struct command join_command;
extern const struct command convert_command;
extern const struct command kmeans_command;
extern const struct command logstats_command;
extern const struct command pagerank_command;
extern const struct command reverse_links_command;
extern const struct command shell_command;
extern const struct command shuffle_command;
extern const struct command similar_command;
extern const struct command sort_command;
extern const struct command status_command;
extern const struct command sql_command;
extern const struct command stream_command;
extern const struct command submit_command;
extern const struct command tfidf_command;
extern const struct command wordcount_command;

/* In the order of --help. */
static const struct command *const commands[] = {
	&sql_command,      &wordcount_command,     &sort_command,     &dedup_command,
	&shuffle_command,  &groupby_command,       &join_command,     &convert_command,
	&index_command,    &tfidf_command,         &similar_command,  &kmeans_command,
	&pagerank_command, &reverse_links_command, &logstats_command, &stream_command,
	&submit_command,   &shell_command,         &status_command,   &clean_command,
};

#define COMMAND_COUNT (sizeof(commands) / sizeof(commands[0]))

static void print_overview(FILE *stream)
{
	fputs("Usage: spillway COMMAND [OPTION...] [INPUT...] [-o OUTPUT]\n"
	      "Run jobs on data larger than memory. To resume one, run it again.\n"
	      "\nCommands:\n",
	      stream);
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		fprintf(stream, "  %-14s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'spillway COMMAND --help' lists a command's options,"
	      " and 'spillway --version' the version.\n",
	      stream);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		if (strcmp(argv[0], commands[i]->name) == 0)
			return command_main(commands[i], argc, argv);
	}
	console_say("unknown command '%s'; see 'spillway --help'", argv[0]);
	return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    (strcmp(argv[1], "help") == 0 && argc == 2)) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--version") == 0) {
		print_version();
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "help") == 0)
		return run_command(2, (char *[]){ argv[2], (char[]){ "--help" }, NULL });
	return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	int status;

	/* One write for each message keeps it whole in a log that others share. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	/* An ignored SIGCHLD is inherited, and would discard the exit statuses of children. */
	signal(SIGCHLD, SIG_DFL);
	status = dispatch(argc, argv);
	if (fflush(stdout) != 0 && status == EXIT_SUCCESS) {
		console_say("writing standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
