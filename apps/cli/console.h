/* apps/cli/console.h - standard error, which messages share with the progress bar. */
#ifndef SPILLWAY_CLI_CONSOLE_H
#define SPILLWAY_CLI_CONSOLE_H

#include <spillway.h>
#include <stdio.h>

#define MESSAGE_PREFIX "spillway: "

/* Prints the prefix and exactly one line, whatever the arguments hold. */
void console_say(const char *format, ...) SPW_PRINTF(1, 2);

/* On a terminal, shows `line` in place of the last one, until it is erased. */
void console_draw(const char *line);
void console_erase(void);

/* Writes control characters as \xNN, so that a name can neither break a line nor a terminal. */
void print_escaped(FILE *stream, const char *text);

#endif
