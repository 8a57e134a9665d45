#include "apps/cli/syntax.h"

#include "apps/cli/console.h"

#include <assert.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

enum { MOST_OPTIONS = 96, MOST_ALIASES = 32, LONGEST_ALIAS = 15, HELP_COLUMN = 33 };

/*
 * Any prefix that fits only one option names it, and scripts may rely on that. So an option that is
 * added after a release goes on this list, and leaves such prefixes to the options that had them.
 */
static const char *const later_options[] = {
	"as-text",       "comment",         "compression",
	"deploy-mode",   "driver-cores",    "driver-java-options",
	"escape",        "executor-cores",  "executor-memory",
	"jars",          "keep-empty-rows", "num-executors",
	"packages",      "pad-rows",        "properties-file",
	"queue",         "skip-lines",      "total-executor-cores",
	"union-by-name", "work-group",      "incremental",
};

/* The tables, in the forms that getopt_long() takes. */
struct syntax {
	const struct command_option *options[MOST_OPTIONS];
	struct option names[MOST_OPTIONS + MOST_ALIASES + 1]; /* the options, then the aliases */
	char aliases[MOST_ALIASES][LONGEST_ALIAS + 1];
	char letters[2 * MOST_OPTIONS + 2];
	int count, alias_count;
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

static bool came_later(const char *name)
{
	for (size_t i = 0; i < sizeof(later_options) / sizeof(*later_options); i++) {
		if (strcmp(later_options[i], name) == 0)
			return true;
	}
	return false;
}

/* Whether the first `size` bytes of an older option's name fit a later option, and no other older
 * one. */
static bool needs_alias(const struct syntax *syntax, int older, size_t size)
{
	bool contested = false;

	for (int i = 0; i < syntax->count; i++) {
		const char *name = syntax->names[i].name;

		if (i == older || strncmp(name, syntax->names[older].name, size) != 0)
			continue;
		if (!came_later(name) || name[size] == '\0')
			return false;
		contested = true;
	}
	return contested;
}

/* getopt_long() prefers a whole name to a prefix, so each contested prefix becomes a name. */
static void syntax_add_aliases(struct syntax *syntax, int older)
{
	const char *name = syntax->names[older].name;

	for (size_t size = 1; size < strlen(name); size++) {
		struct option *alias = &syntax->names[syntax->count + syntax->alias_count];

		if (!needs_alias(syntax, older, size))
			continue;
		assert(syntax->alias_count < MOST_ALIASES && size <= LONGEST_ALIAS);
		*alias = syntax->names[older];
		alias->name = memcpy(syntax->aliases[syntax->alias_count++], name, size);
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
	for (int i = 0; i < syntax.count; i++) {
		if (!came_later(syntax.names[i].name))
			syntax_add_aliases(&syntax, i);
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
		printf("%*s%s\n", width + 2 < HELP_COLUMN ? HELP_COLUMN - width : 2, "",
		       option->help);
	}
}
