/* apps/sql/sql.c - the sql command: its options, its tables and its script. */
#include "apps/cli/console.h"
#include "apps/cli/tables.h"
#include "apps/sql/script.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_SCRIPT = 4 << 20 };

static struct {
	const char *file;
	struct name_list tables, folders;
	bool lists_functions;
	bool is_declared[MOST_NAMES]; /* for each item of --types */
} given;

static const struct command_option options[] = {
	{ "file", 'f', "FILE", "read the statements from FILE", parse_text, &given.file },
	{ "table", 0, "NAME=PATH", "name a file, folder or pattern; may be repeated", parse_name,
	  &given.tables },
	{ "tables", 0, "DIR", "each file or folder in DIR is a table", parse_name, &given.folders },
	{ "functions", 0, NULL, "list the functions", parse_switch, &given.lists_functions },
	{ 0 },
};

static bool has_text(const struct invocation *invocation)
{
	return strcmp(invocation->operands[0], "-") != 0;
}

static bool is_script_name(const char *text)
{
	const char *extension = strrchr(text, '.');

	return extension && strcmp(extension, ".sql") == 0 && !strpbrk(text, " \t\n");
}

static const char *check(const struct invocation *invocation)
{
	if (invocation->operand_count > 1 ||
	    (invocation->operand_count > 0 && has_text(invocation) && given.file))
		return "give the statements as one argument in quotes, or with --file";
	if (is_script_name(invocation->operands[0]))
		return "name a file of statements with --file";
	if (table_settings.condition_count > 0 || table_settings.select.count > 0)
		return "write WHERE and SELECT in the query, not --where and --select";
	for (size_t i = 0; i < given.tables.count; i++) {
		if (!strchr(given.tables.items[i], '='))
			return "--table takes NAME=PATH";
	}
	return NULL;
}

/* As a page of the manual. */
static void show_function(void *argument, const struct spw_sql_function *function)
{
	const char **family = argument;
	const char *arrow = strstr(function->signature, "-> ");
	int size = (int)strcspn(function->names, " ");

	if (*family == NULL || strcmp(*family, function->family) != 0)
		printf("\n## %s\n\n| Function | Gives | Meaning |\n|---|---|---|\n",
		       function->family);
	*family = function->family;
	printf("| `%.*s(%.*s)` | %s | %s", size, function->names,
	       (int)(arrow - function->signature) - (arrow > function->signature),
	       function->signature, arrow + 3, function->summary);
	for (const char *name = function->names + size; *name; name += 1 + strcspn(name + 1, " "))
		printf("%s`%.*s`%s", name == function->names + size ? " Also " : ", ",
		       (int)strcspn(name + 1, " "), name + 1, strchr(name + 1, ' ') ? "" : ".");
	puts(" |");
}

static int name_table(spw_job *job, spw_sql *sql, const char *name, size_t size, const char *path)
{
	char *copy = strndup(name, size);
	int result = copy ? spw_sql_table(sql, copy, path)
			  : spw_job_fail(job, SPW_EMEMORY, "out of memory");

	free(copy);
	return result;
}

struct folder {
	spw_job *job;
	spw_sql *sql;
	const char *path;
};

/* It passes over the work directories of jobs. */
static int name_entry(void *argument, const char *name)
{
	const struct folder *folder = argument;
	size_t length = strlen(folder->path);
	char path[PATH_MAX + NAME_MAX + 2];

	if (strstr(name, ".spillway"))
		return SPW_OK;
	(void)snprintf(path, sizeof(path), "%.*s/%s",
		       (int)(length - (length > 0 && folder->path[length - 1] == '/')),
		       folder->path, name);
	return name_table(folder->job, folder->sql, name, strcspn(name, "."), path);
}

static int name_folder(spw_job *job, spw_sql *sql, const char *path)
{
	int result = spw_job_list(job, path, name_entry, &(struct folder){ job, sql, path });

	return result == SPW_DONE ? spw_job_fail(job, SPW_EIO, "%s: %s", path, strerror(ENOENT))
				  : result;
}

static int name_tables(spw_job *job, spw_sql *sql)
{
	int result = SPW_OK;

	for (size_t i = 0; i < given.tables.count && result == SPW_OK; i++) {
		const char *item = given.tables.items[i];

		result = name_table(job, sql, item, strcspn(item, "="), strchr(item, '=') + 1);
	}
	for (size_t i = 0; i < given.folders.count && result == SPW_OK; i++)
		result = name_folder(job, sql, given.folders.items[i]);
	return result;
}

/* --types holds for every table that has the column. */
static int declare_types(void *argument, spw_table *table)
{
	int result = SPW_OK;

	for (size_t i = 0; i < table_settings.typed.count && result == SPW_OK; i++) {
		bool has = false;

		result = spw_table_has(table, table_settings.typed.items[i], &has);
		if (result == SPW_OK && has)
			result = spw_table_declare(table, table_settings.typed.items[i],
						   table_settings.types[i]);
		given.is_declared[i] |= has;
	}
	return result;
}

static int read_script(spw_job *job, const char *path, char **script)
{
	FILE *file = path ? fopen(path, "re") : stdin;
	const char *name = path ? path : "standard input";
	size_t size = 0;
	bool has_failed;

	*script = file ? calloc(LARGEST_SCRIPT + 2, 1) : NULL;
	if (*script)
		size = fread(*script, 1, LARGEST_SCRIPT + 1, file);
	has_failed = !*script || ferror(file);
	if (has_failed)
		spw_job_fail(job, SPW_EIO, "%s: %s", name, strerror(errno));
	if (file && path)
		(void)fclose(file);
	if (has_failed)
		return SPW_EIO;
	if (size > LARGEST_SCRIPT)
		return spw_job_fail(job, SPW_EINVAL, "%s: a script may be 4 MiB long", name);
	return strlen(*script) == size
		       ? SPW_OK
		       : spw_job_fail(job, SPW_EDATA, "%s has NUL bytes; save it as UTF-8", name);
}

static int run_statements(struct invocation *invocation, spw_sql *sql)
{
	char *script = NULL;
	int result;

	if (has_text(invocation))
		return run_script(invocation, sql, invocation->operands[0], NULL);
	if (!given.file && !invocation->output && isatty(STDIN_FILENO))
		return run_prompt(invocation, sql);
	result = read_script(invocation->job, given.file, &script);
	if (result == SPW_OK)
		result = run_script(invocation, sql, script, NULL);
	free(script);
	return result;
}

static int plan_sql(struct invocation *invocation)
{
	struct spw_table_options reading = table_settings.options;
	const char *family = NULL;
	spw_sql *sql;
	int result;

	if (given.lists_functions) {
		spw_sql_functions(show_function, (void *)&family);
		return SPW_OK;
	}
	reading.nulls = names_of(&table_settings.nulls);
	result = invocation->output ? expect_table(invocation) : SPW_OK;
	sql = result == SPW_OK ? spw_sql_new(invocation->job,
					     &(struct spw_sql_options){ &reading, declare_types })
			       : NULL;
	result = sql ? name_tables(invocation->job, sql) : SPW_EINVAL;
	if (result == SPW_OK)
		result = run_statements(invocation, sql);
	spw_sql_free(sql);
	for (size_t i = 0; i < table_settings.typed.count && result == SPW_OK; i++) {
		if (!given.is_declared[i])
			console_say("--types names '%s', which no table had",
				    table_settings.typed.items[i]);
	}
	return result;
}

const struct command sql_command = {
	.name = "sql",
	.operands = "[STATEMENTS]",
	.summary = "Run SQL on tables in files",
	.details =
		"The dialect is Spark's. FROM 'sales/*.csv.gz' reads files: CSV, TSV, JSON or\n"
		"Parquet. The last statement's rows go to the output, in the format that its name\n"
		"says. Without statements it reads standard input, on a terminal with a prompt.\n"
		"DESCRIBE 'path' lists a table's columns and their types.",
	.options = options,
	.reads_tables = true,
	.writes_tables = true,
	.refuses_filters = true,
	.check = check,
	.plan = plan_sql,
};
