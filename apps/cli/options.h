/* apps/cli/options.h - tables of options, from which both parsing and --help follow. */
#ifndef SPILLWAY_CLI_OPTIONS_H
#define SPILLWAY_CLI_OPTIONS_H

#include <spillway.h>

struct invocation;

/* Applies an option's value, which is NULL for a switch. Returns what is wrong, or NULL. */
typedef const char *option_parser(spw_job *job, void *target, const char *value);

struct command_option {
	const char *name;
	char letter;            /* 0 for none */
	const char *value_name; /* NULL for a switch; in brackets if only --name=VALUE gives one */
	const char *help;
	option_parser *parse;
	void *target; /* holds the default until the option is given */
};

/* Each with the type of its target. */
option_parser parse_switch;   /* bool */
option_parser parse_text;     /* const char * */
option_parser parse_count;    /* int64_t, from 0 */
option_parser parse_positive; /* int64_t, from 1 */
option_parser parse_setting;  /* a name for spw_job_set(); a switch sets it to "yes" */

/* Applies the options and notes the operands, or says what is wrong. A table may be NULL. */
bool options_parse(struct invocation *invocation, const struct command_option *const *tables,
		   size_t table_count, int argc, char **argv);

void options_print(const struct command_option *table, const char *dashes);

#endif
