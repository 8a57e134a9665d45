#include "apps/cli/syntax.h"

#include "apps/cli/console.h"

#include <assert.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

enum { MOST_OPTIONS = 96, HELP_COLUMN = 33 };

/* The tables, in the forms that getopt_long() takes. */
struct syntax {
	const struct command_option *options[MOST_OPTIONS];
	struct option names[MOST_OPTIONS + 1];
	char letters[2 * MOST_OPTIONS + 2];
	int count;
};

static int argument_kind(const struct command_option *option)
{
	if (!option->value_name)
		return no_argument;
	return *option->value_name == '[' ? optional_argument : required_argument;
}

static void syntax_add(struct syntax *syntax, const struct command_option *option)
{
	char *end = strchr(syntax->letters, '\0');

	assert(syntax->count < MOST_OPTIONS);
	syntax->options[syntax->count] = option;
	syntax->names[syntax->count] = (struct option){
		.name = option->name,
		.has_arg = argument_kind(option),
		.val = option->letter ? option->letter : UCHAR_MAX + 1 + syntax->count,
	};
	syntax->count++;
	if (option->letter) {
		end[0] = option->letter;
		end[1] = argument_kind(option) == required_argument ? ':' : '\0';
	}
}

static const struct command_option *syntax_find(const struct syntax *syntax, int code)
{
	for (int i = 0; i < syntax->count; i++) {
		if (syntax->names[i].val == code)
			return syntax->options[i];
	}
	return NULL;
}

/* Explains why getopt_long() has just refused `argument`. */
static void report_refusal(const struct syntax *syntax, const char *command, const char *argument)
{
	const struct command_option *option = syntax_find(syntax, optopt);

	if (option && option->value_name)
		console_say("--%s needs a value: %s", option->name, option->value_name);
	else if (option)
		console_say("--%s takes no value", option->name);
	else if (optopt)
		console_say("unknown option -%c; see 'spillway %s --help'", optopt, command);
	else
		console_say("unknown or ambiguous option %s; see 'spillway %s --help'", argument,
			    command);
}

static int syntax_next(const struct syntax *syntax, bool one_dash, int argc, char **argv)
{
	return one_dash ? getopt_long_only(argc, argv, syntax->letters, syntax->names, NULL)
			: getopt_long(argc, argv, syntax->letters, syntax->names, NULL);
}

static bool takes_many(const struct command_option *option)
{
	return option->value_name && strstr(option->value_name, "...");
}

static bool apply(struct invocation *invocation, const struct command_option *option,
		  const char *value)
{
	const char *dashes = invocation->command->hadoop_syntax ? "-" : "--";
	const char *problem = option->parse(invocation->job, option->target, value);

	if (!problem)
		return true;
	/* The library's message has the name and the value already. */
	if (option->parse == parse_setting || !value)
		console_say("%s", problem);
	else
		console_say("%s%s '%s': %s", dashes, option->name, value, problem);
	return false;
}

bool options_parse(struct invocation *invocation, const struct command_option *const *tables,
		   size_t table_count, int argc, char **argv)
{
	/* The leading colon keeps getopt_long() from printing. */
	struct syntax syntax = { .letters = ":" };
	bool hadoop = invocation->command->hadoop_syntax;
	int code;

	if (invocation->command->options_come_first)
		memcpy(syntax.letters, "+:", sizeof("+:"));
	for (size_t i = 0; i < table_count; i++) {
		for (size_t row = 0; tables[i] && tables[i][row].name; row++)
			syntax_add(&syntax, &tables[i][row]);
	}
	while ((code = syntax_next(&syntax, hadoop, argc, argv)) != -1) {
		const struct command_option *option = syntax_find(&syntax, code);

		if (!option) {
			report_refusal(&syntax, invocation->command->name, argv[optind - 1]);
			return false;
		}
		if (!apply(invocation, option, optarg))
			return false;
		while (hadoop && takes_many(option) && optind < argc && argv[optind][0] != '-') {
			if (!apply(invocation, option, argv[optind++]))
				return false;
		}
	}
	invocation->operands = (const char *const *)argv + optind;
	invocation->operand_count = (size_t)(argc - optind);
	return true;
}

void options_print(const struct command_option *table, const char *dashes)
{
	for (const struct command_option *option = table; option->name; option++) {
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

		width += printf("%s%s", dashes, option->name);
		if (argument_kind(option) == optional_argument)
			width += printf("[=%s", option->value_name + 1);
		else if (option->value_name)
			width += printf(" %s", option->value_name);
		printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
	}
}
