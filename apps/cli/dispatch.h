/* apps/cli/dispatch.h - from a command line to an exit status: parse it, check it, run it. */
#ifndef SPILLWAY_CLI_DISPATCH_H
#define SPILLWAY_CLI_DISPATCH_H

#include "apps/cli/command.h"

/* Parses the arguments, of which argv[0] is the command's name, and returns the exit status. */
int command_main(const struct command *command, int argc, char **argv);

void print_version(void);

#endif
