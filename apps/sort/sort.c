/* apps/sort/sort.c - what `LC_ALL=C sort` writes. */
#include "apps/cli/command.h"
#include "apps/cli/console.h"
#include "apps/sort/check.h"
#include "apps/sort/columns.h"
#include "apps/sort/file_list.h"
#include "apps/sort/merge.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
	EXIT_DISORDER = 1,
	EXIT_TROUBLE = 2,
	LEAST_MEMORY_KIB = 32 * 1024,
};

static struct {
	struct line_order order;
	struct column_order columns;
	uint32_t flags; /* the letters outside any key */
	struct file_list files;
	bool check;
	bool check_quietly;
	bool merge;
	bool nul_terminated;
} given;

/* The target is the option's letter, as a string. */
static const char *parse_letter(spw_job *job, void *target, const char *value)
{
	given.flags |=
		key_flag_of(*(const char *)target, KEY_SKIP_START_BLANKS | KEY_SKIP_END_BLANKS);
	return NULL;
}

static bool abbreviates(const char *text, const char *word)
{
	return *text && strncmp(text, word, strlen(text)) == 0;
}

static const char *parse_sort_word(spw_job *job, void *target, const char *value)
{
	static const struct {
		const char *word;
		enum key_flag flag;
	} orders[] = {
		{ "general-numeric", KEY_GENERAL },
		{ "human-numeric", KEY_HUMAN },
		{ "month", KEY_MONTH },
		{ "numeric", KEY_NUMERIC },
		{ "version", KEY_VERSION },
	};

	for (size_t i = 0; i < sizeof(orders) / sizeof(orders[0]); i++) {
		if (abbreviates(value, orders[i].word)) {
			given.flags |= orders[i].flag;
			return NULL;
		}
	}
	return "expected general-numeric, human-numeric, month, numeric or version";
}

static const char *parse_key(spw_job *job, void *target, const char *value)
{
	if (given.order.key_count == MOST_SORT_KEYS)
		return "there may be at most 64 keys";
	return key_spec_parse(value, &given.order.keys[given.order.key_count++]);
}

static const char *parse_field_separator(spw_job *job, void *target, const char *value)
{
	bool nul = strcmp(value, "\\0") == 0;
	uint8_t separator = nul ? '\0' : (uint8_t)*value;

	if (!nul && strlen(value) != 1)
		return "expected one byte, or \\0; in bash, a tab is $'\\t'";
	if (given.order.has_separator && given.order.separator != separator)
		return "another separator was given before";
	given.order.separator = separator;
	given.order.has_separator = true;
	return NULL;
}

static const char *parse_check(spw_job *job, void *target, const char *value)
{
	if (!value || abbreviates(value, "diagnose-first"))
		given.check = true;
	else if (abbreviates(value, "quiet") || abbreviates(value, "silent"))
		given.check_quietly = true;
	else
		return "expected diagnose-first, quiet or silent";
	return NULL;
}

static const char *parse_file_list(spw_job *job, void *target, const char *value)
{
	return file_list_read(target, value);
}

static const char *parse_parallel(spw_job *job, void *target, const char *value)
{
	int64_t workers;
	const char *problem = parse_positive(job, &workers, value);

	return problem ? problem : parse_setting(job, target, value);
}

/* GNU's sizes are in KiB unless a letter says otherwise, and too small a size is raised. */
static const char *parse_buffer_size(spw_job *job, void *target, const char *value)
{
	static const char units[] = "BKMGTPE";
	char *suffix;
	uint64_t amount = strtoull(value, &suffix, 10);
	const char *unit = strchr(units, *suffix ? toupper((unsigned char)*suffix) : 'K');
	char setting[32];
	uint64_t kib;
	int shift;

	if (strcmp(suffix, "%") == 0)
		return parse_setting(job, target, value);
	if (!isdigit((unsigned char)*value) || !unit || strlen(suffix) > 1)
		return "expected a size such as 512M, 2G or 50%";
	shift = 10 * (int)(unit - units);
	if (amount > (uint64_t)INT64_MAX >> shift)
		return "the size is too large";
	kib = (amount << shift) / 1024;
	if (kib < LEAST_MEMORY_KIB)
		kib = LEAST_MEMORY_KIB;
	snprintf(setting, sizeof(setting), "%" PRIu64 "K", kib);
	return parse_setting(job, target, setting);
}

static const struct command_option options[] = {
	{ "key", 'k', "KEY", "sort by this part of the line; may be repeated", parse_key, NULL },
	{ "field-separator", 't', "BYTE", "what ends a field (the start of blanks)",
	  parse_field_separator, NULL },
	{ "by", 0, "COL[:n][r],...", "sort a table by these columns", parse_columns,
	  &given.columns },
	{ "ignore-leading-blanks", 'b', NULL, "start each key after its blanks", parse_letter,
	  "b" },
	{ "dictionary-order", 'd', NULL, "compare only blanks, letters and digits", parse_letter,
	  "d" },
	{ "ignore-case", 'f', NULL, "compare a-z as A-Z", parse_letter, "f" },
	{ "ignore-nonprinting", 'i', NULL, "compare only printable ASCII", parse_letter, "i" },
	{ "numeric-sort", 'n', NULL, "compare decimal numbers, as in -1.5", parse_letter, "n" },
	{ "general-numeric-sort", 'g', NULL, "compare floating-point numbers, as in 1e3",
	  parse_letter, "g" },
	{ "human-numeric-sort", 'h', NULL, "compare sizes, as in 2K and 1G", parse_letter, "h" },
	{ "month-sort", 'M', NULL, "compare months, from JAN to DEC", parse_letter, "M" },
	{ "version-sort", 'V', NULL, "compare versions, as in 1.9 and 1.10", parse_letter, "V" },
	{ "sort", 0, "WORD", "one of those five by name, as in 'month'", parse_sort_word, NULL },
	{ "reverse", 'r', NULL, "sort in descending order", parse_letter, "r" },
	{ "stable", 's', NULL, "keep lines with equal keys in input order", parse_switch,
	  &given.order.stable },
	{ "unique", 'u', NULL, "write only the first line with each key", parse_switch,
	  &given.order.unique },
	{ "count", 0, NULL, "as if piped to 'uniq -c'", parse_switch, &given.order.count },
	{ "check", 'c', "[HOW]", "only report the first line that is out of order", parse_check,
	  NULL },
	{ "check-quietly", 'C', NULL, "the same by exit status alone; --check=quiet", parse_switch,
	  &given.check_quietly },
	{ "merge", 'm', NULL, "merge inputs that are sorted already", parse_switch, &given.merge },
	{ "zero-terminated", 'z', NULL, "lines end with NUL", parse_switch, &given.nul_terminated },
	{ "files0-from", 0, "FILE", "read the inputs' names, each ended by NUL", parse_file_list,
	  &given.files },
	{ "buffer-size", 'S', "SIZE", "--memory, in GNU sort's notation", parse_buffer_size,
	  "memory" },
	{ "temporary-directory", 'T', "DIR", "the same as --work-dir", parse_setting, "work-dir" },
	{ "parallel", 0, "N", "the same as --workers", parse_parallel, "workers" },
	{ 0 },
};

static bool only_checks(void)
{
	return given.check || given.check_quietly;
}

static const char *check_table_usage(void)
{
	if (given.order.key_count > 0 || given.order.has_separator)
		return "--by takes the place of -k, and --separator that of -t";
	if (only_checks() || given.merge || given.nul_terminated || given.order.count)
		return "-c, -C, -m, -z and --count are for lines, and not for --by";
	return column_order_settle(&given.columns, given.flags);
}

static const char *check_usage(const struct invocation *invocation)
{
	bool has_operands =
		invocation->operand_count > 1 || strcmp(*invocation->operands, "-") != 0;

	if (given.files.count > 0 && has_operands)
		return "--files0-from leaves no room for other inputs";
	if (given.columns.names.count > 0)
		return check_table_usage();
	if (table_options_given())
		return "the options for tables need --by";
	if (given.check && given.check_quietly)
		return "-c and -C are incompatible";
	if (only_checks() && (invocation->output || given.order.count))
		return "a check writes nothing, so it takes neither -o nor --count";
	if (only_checks() && (invocation->operand_count > 1 || given.files.count > 1))
		return "a check takes one input";
	return line_order_settle(&given.order, given.flags);
}

/* The library takes the secrets out of any URL in a message. */
static const char *shown_name(const struct invocation *invocation)
{
	if (!strstr(*invocation->operands, "://"))
		return *invocation->operands;
	(void)spw_job_fail(invocation->job, SPW_OK, "%s", *invocation->operands);
	return spw_job_error(invocation->job);
}

static int check_lines(struct invocation *invocation, spw_dataset *lines)
{
	struct disorder disorder;
	int result = find_disorder(lines, &given.order, &disorder);

	if (result != SPW_OK)
		return result;
	invocation->exit_status = EXIT_DISORDER;
	if (given.check)
		console_say("%s:%" PRIu64 ": disorder: %.*s", shown_name(invocation),
			    disorder.number, (int)disorder.line.size,
			    (const char *)disorder.line.data);
	return SPW_OK;
}

static int sort_table(struct invocation *invocation)
{
	struct spw_shuffle_options shuffle = { .combine =
						       given.order.unique ? spw_keep_first : NULL };
	spw_dataset *rows = column_order_read(invocation, &given.columns);

	return save_table(invocation, spw_sort_by_key(rows, &shuffle), SPW_VALUE_ONLY, false);
}

static int plan_sort(struct invocation *invocation)
{
	enum spw_value_format format;
	spw_dataset *lines;

	if (given.files.count > 0) {
		invocation->operands = (const char *const *)given.files.names;
		invocation->operand_count = given.files.count;
	}
	if (given.columns.names.count > 0)
		return sort_table(invocation);
	lines = read_exact_lines(invocation, given.nul_terminated);
	if (only_checks())
		return check_lines(invocation, lines);
	if (given.merge)
		return save_output(invocation, merge_files(lines, &given.order), SPW_VALUE_OMITTED);
	lines = line_order_sort(lines, &given.order, &format);
	return save_output(invocation, lines, format);
}

const struct command sort_command = {
	.name = "sort",
	.operands = "[INPUT...]",
	.summary = "Sort lines in byte order, as 'LC_ALL=C sort' does",
	.details = "A KEY is F[.C][LETTERS][,F[.C][LETTERS]]: from field F and its byte C, to the\n"
		   "second place or else the end of the line. LETTERS, of bdfghiMnrV, replace the\n"
		   "options of the same names for that key. Lines whose keys all tie are compared\n"
		   "whole, unless -s or -u is given. The exit status is 1 if a check finds\n"
		   "disorder, and 2 for any failure.\n"
		   "With --by the input is a table, and keeps its header. After a column, :n\n"
		   "compares numbers, :r descends and :nr does both. Ties keep their input order.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.failure_status = EXIT_TROUBLE,
	.check = check_usage,
	.plan = plan_sort,
};
