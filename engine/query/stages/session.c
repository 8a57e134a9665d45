/* engine/query/stages/session.c - an spw_sql, and the tables that it knows by name. */
#include "engine/query/stages/session.h"

#include "engine/api/build.h"
#include "engine/query/functions/function.h"

#include <strings.h>

spw_sql *spw_sql_new(spw_job *job, const struct spw_sql_options *options)
{
	spw_sql *sql = job == NULL || (options != NULL && SPW_REFUSE_RESERVED(job, options))
			       ? NULL
			       : spw_new(&job->env, sizeof(*sql));

	if (sql == NULL)
		return NULL;
	*sql = (spw_sql){ job, sql_context_of(&job->env), .catalog.methods = SQL_ALL_METHODS };
	if (options != NULL)
		sql->options = *options;
	if (sql->options.tables != NULL)
		sql->reading = *sql->options.tables;
	sql->reading.flags |= SPW_FOLDER_COLUMNS;
	return sql;
}

void spw_sql_free(spw_sql *sql)
{
	if (sql == NULL)
		return;
	sql_context_release(&sql->context);
	spw_delete(&sql->job->env, sql);
}

struct naming {
	spw_sql *sql;
	const char *name, *path;
};

static const char *path_of(const spw_sql *sql, const char *name)
{
	for (size_t i = 0; i < sql->paths.count; i++) {
		if (strcasecmp(sql->catalog.table_names.items[i], name) == 0)
			return sql->paths.items[i];
	}
	return NULL;
}

static void name_table(void *argument)
{
	const struct naming *naming = argument;
	spw_sql *sql = naming->sql;
	struct sql_context *context = &sql->context;

	if (path_of(sql, naming->name) != NULL)
		sql_refuse(context, "%s and %s would both be the table %s",
			   path_of(sql, naming->name), naming->path, naming->name);
	sql->catalog.table_names.count = sql->paths.count;
	sql_add(context, &sql->catalog.table_names,
		sql_copy(context, spw_string(naming->name)).data);
	sql_add(context, &sql->paths, sql_copy(context, spw_string(naming->path)).data);
}

int spw_sql_table(spw_sql *sql, const char *name, const char *path)
{
	return sql != NULL ? sql_try(&sql->context, name_table, &(struct naming){ sql, name, path })
			   : SPW_EINVAL;
}

const char *sql_session_path(const spw_sql *sql, const struct sql_relation *table)
{
	return table->kind == RELATION_PATH ? table->name : path_of(sql, table->name);
}

spw_table *sql_session_open(spw_sql *sql, struct sql_context *context, const char *path)
{
	spw_table *table = sql_need(context, spw_table_open(sql->job, &path, 1, &sql->reading));

	if (sql->options.prepare != NULL)
		sql_check(context, sql->options.prepare(sql->options.argument, table));
	return table;
}

struct sql_compiler sql_session_compiler(spw_sql *sql, struct sql_context *context)
{
	return (struct sql_compiler){ context, sql->job, sql->catalog.methods,
				      sql_room_for(sql->job->settings.memory),
				      .lasting = &sql->context.arena };
}

void spw_sql_functions(spw_sql_function_fn *show, void *argument)
{
	const struct sql_family *family;

	for (size_t i = 0; (family = sql_family_at(i)) != NULL; i++) {
		for (const struct sql_function *function = family->functions;
		     function->names != NULL; function++) {
			if (function->summary != NULL)
				show(argument, &(struct spw_sql_function){
						       family->title, function->names,
						       function->signature, function->summary });
		}
	}
}
