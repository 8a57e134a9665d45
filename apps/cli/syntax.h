/* apps/cli/syntax.h - parsing a command line, and printing --help, from the same options. */
#ifndef SPILLWAY_CLI_SYNTAX_H
#define SPILLWAY_CLI_SYNTAX_H

#include "apps/cli/command.h"

/*
 * Applies the options and notes the operands. If the command line is wrong, says why and returns
 * false. Any of the `tables` may be NULL.
 */
bool options_parse(struct invocation *invocation, const struct command_option *const *tables,
		   size_t table_count, int argc, char **argv);

void options_print(const struct command_option *table, const char *dashes);

#endif
