/* apps/cli/options.h - how a command declares an option, and parsers for the usual values. */
#ifndef SPILLWAY_CLI_OPTIONS_H
#define SPILLWAY_CLI_OPTIONS_H

#include <spillway.h>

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

/* The comment beside each parser gives the type of its target. */
option_parser parse_switch;   /* bool */
option_parser parse_text;     /* const char * */
option_parser parse_count;    /* int64_t, from 0 */
option_parser parse_positive; /* int64_t, from 1 */
option_parser parse_setting;  /* a name for spw_job_set(); a switch sets it to "yes" */

#endif
