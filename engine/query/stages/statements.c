/* engine/query/stages/statements.c - spw_sql_run(), and what each kind of statement does. */
#include "engine/api/build.h"
#include "engine/api/table_state.h"
#include "engine/query/functions/unicode.h"
#include "engine/query/stages/session.h"
#include "engine/schedule/action.h"

#include <stdlib.h>
#include <strings.h>

struct opened {
	char *path;
	spw_table *table;
};

/* One statement, which is tried again if the type of a column changes. */
struct running {
	spw_sql *sql;
	const char *script;
	size_t offset;
	struct sql_delivery delivery;
	struct spw_buffer opened;

	struct sql_context context;
	struct sql_compiler compiler;
	bool is_bound; /* from here on, a failure is not blamed on a place in the text */
	int result;
};

static spw_table *open_table(void *owner, struct sql_context *context,
			     const struct sql_relation *relation)
{
	struct running *running = owner;
	spw_sql *sql = running->sql;
	const char *path = sql_session_path(sql, relation);
	struct opened opened;

	if (path == NULL)
		return NULL;
	for (size_t i = 0; i < SPW_LENGTH(running->opened, struct opened); i++) {
		if (strcmp(SPW_ITEMS(running->opened, struct opened)[i].path, path) == 0)
			return SPW_ITEMS(running->opened, struct opened)[i].table;
	}
	opened.table = sql_session_open(sql, context, path);
	sql_check(context, spw_buffer_grow(context->env, &running->opened, sizeof(opened)));
	opened.path = sql_need(context, spw_format(context->env, "%s", path));
	sql_check(context,
		  spw_buffer_append(context->env, &running->opened, &opened, sizeof(opened)));
	running->delivery.may_restart |= !is_parquet(opened.table);
	return opened.table;
}

static struct sql_query bind_query(struct running *running, const struct sql_relation *relation)
{
	struct sql_catalog catalog = running->sql->catalog;
	struct sql_query query;

	catalog.owner = running;
	catalog.open = open_table;
	query = sql_bind(&running->context, &catalog, relation);
	running->is_bound = true;
	return query;
}

/* A result made of these strings, row by row. */
static void deliver_strings(struct running *running, struct sql_list names, struct sql_list strings)
{
	struct sql_context *context = &running->context;
	struct sql_query query = { sql_plan_new(context, PLAN_EXPAND, sql_plan_range(context, 0, 1),
						NULL),
				   .names = names };

	SQL_EACH (const char, name, names)
		sql_add(context, &query.columns, sql_column(context, &sql_string, name));
	SQL_EACH (const char, string, strings)
		sql_add(context, &query.plan->values, sql_literal(context, spw_string(string)));
	query.plan->columns = query.columns;
	running->compiler.plan_numbers = NULL;
	sql_deliver(&running->compiler, query, &running->delivery);
}

static void describe(struct running *running, struct sql_query query)
{
	struct sql_context *context = &running->context;
	struct sql_list strings = { 0 };

	for (size_t i = 0; i < query.columns.count; i++)
		sql_add_all(context, &strings,
			    SQL_LIST(context, query.names.items[i],
				     sql_type_name(context, sql_expr_at(query.columns, i)->type)));
	deliver_strings(running, SQL_LIST(context, "column", "type"), strings);
}

/* A view has no path. */
static void show_tables(struct running *running)
{
	struct sql_context *context = &running->context;
	const spw_sql *sql = running->sql;
	struct sql_list strings = { 0 };

	for (size_t i = 0; i < sql->paths.count; i++)
		sql_add_all(
			context, &strings,
			SQL_LIST(context, sql->catalog.table_names.items[i], sql->paths.items[i]));
	SQL_EACH (const struct sql_relation, view, sql->catalog.views)
		sql_add_all(context, &strings, SQL_LIST(context, view->alias, ""));
	running->result = SPW_SQL_ROWS;
	deliver_strings(running, SQL_LIST(context, "table", "path"), strings);
}

static void explain(struct running *running, struct sql_query query, bool analyzes)
{
	struct sql_context *context = &running->context;
	struct sql_compiler *compiler = &running->compiler;
	struct sql_plan *plan =
		analyzes ? sql_prepare(compiler, query.plan, query.columns)
			 : sql_optimize(context, query.plan, query.columns, compiler->methods);

	if (analyzes) {
		struct sql_stream stream;
		uint64_t count;

		compiler->plan_numbers = &running->sql->plan_numbers;
		stream = sql_compile(compiler, plan);
		sql_check(context,
			  spw_count(sql_stream_rows(&stream, plan, query.columns, SQL_EMPTY),
				    &count));
	}
	running->delivery.is_plain = true;
	deliver_strings(running, SQL_LIST(context, "plan"), sql_explain(compiler, plan));
}

/* A script that starts with COPY keeps its work beside that output. */
static int expect(spw_job *job, const char *path, const struct spw_table_output *table)
{
	if (table->partition_by.count > 0 || table->dialect.format == SPW_PARQUET)
		return spw_expect_table(job, path, table);
	return spw_expect_output(job, path, NULL);
}

static void copy(struct running *running, const struct sql_statement *statement)
{
	struct sql_context *context = &running->context;
	struct spw_sql_output *output = &running->delivery.output;
	const char *suffix =
		statement->value != NULL ? sql_format(context, ".%s", statement->value) : NULL;
	struct spw_table_output table;

	*output = (struct spw_sql_output){ statement->name,
					   { (const char *const *)statement->partition_by.items,
					     statement->partition_by.count } };
	output->suffix = output->partition_by.count > 0 ? suffix : NULL;
	table = sql_table_output(output);
	context->place = statement->place;
	if (suffix != NULL && spw_table_dialect(NULL, suffix).format != table.dialect.format)
		sql_refuse(
			context,
			"FORMAT is csv, tsv, jsonl or parquet, and a file's name must end in it");
	context->place = NULL;
	if (running->sql->catalog.statement == 1 &&
	    spw_job_expected_output(running->sql->job) == NULL)
		sql_check(context, expect(running->sql->job, output->path, &table));
	sql_deliver(&running->compiler, bind_query(running, statement->query), &running->delivery);
}

static void set(struct running *running, const struct sql_statement *statement)
{
	/* In the order of the bits of enum sql_method. */
	static const char *const names[] = { "pull_up",   "push_down", "join_order",
					     "hash_join", "sieves",    "early_groups" };
	unsigned *methods = &running->sql->catalog.methods;
	bool is_on = strcasecmp(statement->value, "on") == 0 ||
		     strcasecmp(statement->value, "true") == 0;
	bool is_off = strcasecmp(statement->value, "off") == 0 ||
		      strcasecmp(statement->value, "false") == 0;

	for (size_t i = 0; i < SPW_COUNT(names) && (is_on || is_off); i++) {
		if (strcasecmp(statement->name, names[i]) == 0) {
			*methods = (*methods & ~(1U << i)) | (unsigned)is_on << i;
			return;
		}
	}
	running->context.place = statement->place;
	sql_refuse(
		&running->context,
		"SET turns pull_up, push_down, join_order, hash_join, sieves or early_groups on or off");
}

struct keeping {
	spw_sql *sql;
	struct spw_slice text;
};

static void keep_view(void *argument)
{
	const struct keeping *keeping = argument;
	struct sql_context *context = &keeping->sql->context;

	sql_add(context, &keeping->sql->catalog.views,
		sql_parse(context, sql_copy(context, keeping->text).data)->query);
}

static void change_view(struct running *running, const struct sql_statement *statement)
{
	struct sql_list *views = &running->sql->catalog.views;
	struct keeping keeping = {
		running->sql, { statement->place, (size_t)(statement->end - statement->place) }
	};
	bool creates = statement->kind == STATEMENT_CREATE_VIEW;
	size_t index = 0;

	while (index < views->count &&
	       strcasecmp(((struct sql_relation *)views->items[index])->alias, statement->name) !=
		       0)
		index++;
	if (creates)
		bind_query(running, statement->query);
	running->is_bound = false;
	running->context.place = statement->place;
	if ((index < views->count) == creates && !statement->is_forgiving)
		sql_refuse(&running->context,
			   creates ? "there is a view %s already; write CREATE OR REPLACE VIEW"
				   : "there is no view %s",
			   statement->name);
	if (index < views->count)
		views->items[index] = views->items[--views->count];
	if (creates)
		sql_check(&running->context, sql_try(&running->sql->context, keep_view, &keeping));
}

static void run_statement(void *argument)
{
	struct running *running = argument;
	const struct sql_statement *statement =
		sql_parse(&running->context, running->script + running->offset);

	running->result = statement->kind == STATEMENT_NONE ? SPW_SQL_END : SPW_OK;
	running->context.place = NULL;
	if (statement->kind == STATEMENT_COPY) {
		copy(running, statement);
	} else if (statement->kind == STATEMENT_SET) {
		set(running, statement);
	} else if (statement->kind == STATEMENT_SHOW_TABLES) {
		show_tables(running);
	} else if (statement->kind == STATEMENT_CREATE_VIEW ||
		   statement->kind == STATEMENT_DROP_VIEW) {
		change_view(running, statement);
	} else if (statement->kind != STATEMENT_NONE) {
		struct sql_query query = bind_query(running, statement->query);

		running->result = SPW_SQL_ROWS;
		if (statement->kind == STATEMENT_QUERY)
			sql_deliver(&running->compiler, query, &running->delivery);
		else if (statement->kind == STATEMENT_DESCRIBE)
			describe(running, query);
		else
			explain(running, query, statement->kind == STATEMENT_ANALYZE);
	}
	running->offset = (size_t)(statement->end - running->script);
}

/*
 * Adds the line's number to the error, and keeps the line with a caret under the place. A place in
 * a view's text, or in a function's definition, lies outside the script and gets neither.
 */
static void blame_line(spw_sql *sql, const char *script, const char *place)
{
	const char *start = script;
	size_t number = 1;
	size_t column = 0;
	char *out = sql->error_line;
	char *line;

	if ((uintptr_t)place - (uintptr_t)script > strlen(script))
		return;
	for (const char *at = script; at < place; at++) {
		number += *at == '\n';
		start = *at == '\n' ? at + 1 : start;
	}
	spw_error_prefix(&sql->job->env.error, "line %zu", number);
	line = strndup(start, (size_t)(place - start) + strcspn(place, "\n"));
	if (line == NULL)
		return;
	spw_cover_secrets(line);
	place = line + (place - start);
	start = line;
	while (place - start > SQL_LINE_SHOWN / 2 || !sql_starts_character((uint8_t)*start))
		start++;
	for (const char *at = start; at < start + SQL_LINE_SHOWN && strchr("\r\n", *at) == NULL;
	     at++) {
		column += at < place && sql_starts_character((uint8_t)*at);
		*out++ = (uint8_t)*at < ' ' || *at == 0x7f ? ' ' : *at;
	}
	*out++ = '\n';
	memset(out, ' ', column);
	memcpy(out + column, "^", sizeof("^"));
	free(line);
}

static int try_statement(struct running *running)
{
	spw_sql *sql = running->sql;
	int rc;

	running->is_bound = false;
	running->context = sql_context_of(&sql->job->env);
	running->compiler = sql_session_compiler(sql, &running->context);
	rc = sql_try(&running->context, run_statement, running);
	if (rc < 0 && !running->is_bound && running->context.place != NULL)
		blame_line(sql, running->script, running->context.place);
	SQL_EACH (spw_dataset, dataset, running->compiler.held)
		spw_release(dataset);
	sql_context_release(&running->context);
	return rc;
}

int spw_sql_run(spw_sql *sql, const char *script, size_t *offset,
		const struct spw_sql_output *output)
{
	struct running running = { sql, script, *offset };
	int rc;

	if (sql == NULL || (output != NULL && SPW_REFUSE_RESERVED(sql->job, output)))
		return SPW_EINVAL;
	if (output != NULL)
		running.delivery.output = *output;
	sql->error_line[0] = '\0';
	sql->catalog.statement++;
	rc = try_statement(&running);
	if (rc == SPW_ETYPE) {
		spw_job_notice(sql->job,
			       "%s, as a sample had suggested; inferring the types from all rows",
			       spw_job_error(sql->job));
		for (size_t i = 0; i < SPW_LENGTH(running.opened, struct opened); i++)
			spw_table_widen(SPW_ITEMS(running.opened, struct opened)[i].table);
		rc = try_statement(&running);
	}
	for (size_t i = 0; i < SPW_LENGTH(running.opened, struct opened); i++)
		spw_delete(&sql->job->env, SPW_ITEMS(running.opened, struct opened)[i].path);
	spw_buffer_release(&sql->job->env, &running.opened);
	*offset = running.offset;
	return rc < 0 ? rc : running.result;
}

const char *spw_sql_error_line(const spw_sql *sql)
{
	return sql != NULL && sql->error_line[0] != '\0' ? sql->error_line : NULL;
}
