#include "engine/query/stages/output.h"

#include "engine/api/build.h"
#include "engine/query/functions/function.h"
#include "formats/keys/names.h"
#include "formats/typed/line.h"
#include "spill/fs/directory.h"

struct spw_table_output sql_table_output(const struct spw_sql_output *output)
{
	bool is_folder = output->parts > 0 || output->partition_by.count > 0;
	const char *name = is_folder && output->suffix != NULL ? output->suffix : output->path;
	struct spw_table_output table = { spw_table_dialect(NULL, name),
					  .partition_by = output->partition_by,
					  .parts = output->parts, .suffix = output->suffix };

	if (output->dialect != NULL)
		table.dialect = *output->dialect;
	if (table.dialect.format == SPW_ANY_FORMAT)
		table.dialect = (struct spw_dialect){ SPW_CSV, ',', true };
	return table;
}

static void release_names(struct spw_env *env, void *names)
{
	spw_name_list_release(env, names);
}

/* For formats in which two columns cannot have one name. */
static struct sql_list distinct_names(struct sql_context *context, struct sql_list names)
{
	static const struct spw_name_list taken;
	struct spw_name_list *list = SQL_NEW(context, struct spw_name_list);
	struct spw_names view;

	sql_defer(context, release_names, list);
	sql_check(context,
		  spw_name_list_add_all(
			  context->env, list,
			  (struct spw_names){ (const char *const *)names.items, names.count }));
	sql_check(context, spw_name_list_number_repeats(context->env, list, &taken));
	view = spw_name_list_view(list);
	return sql_list_of(context, (const void *const *)view.items, view.count);
}

/* The header line of a text output. It lacks the columns that become folders. */
static struct spw_slice header_of(struct sql_context *context, struct sql_list names,
				  const struct spw_table_output *table)
{
	struct spw_line line = { context->env, table->dialect, &context->text };

	if (table->dialect.format >= SPW_JSON_LINES)
		return sql_no_bytes();
	context->text.size = 0;
	spw_line_begin(&line);
	SQL_EACH (const char, name, names) {
		if (spw_names_find(table->partition_by, name) < 0)
			sql_check(context,
				  spw_line_put(&line, name, sql_copy(context, spw_string(name)),
					       false));
	}
	sql_check(context, spw_line_end(&line, false));
	sql_check(context, spw_buffer_append(context->env, &context->text, "\n", 1));
	return sql_copy(context, spw_buffer_slice(&context->text));
}

/* Files have no type for a column that is always null. */
static void fill_voids(struct sql_context *context, struct sql_query *query)
{
	for (size_t i = 0; i < query->columns.count; i++) {
		if (sql_expr_at(query->columns, i)->type->kind == SPW_KIND_NULL)
			query->columns.items[i] = sql_plan_compute(context, &query->plan,
								   sql_null(context, &sql_string));
	}
}

static spw_dataset *rows_of(struct sql_compiler *compiler, struct sql_query query,
			    struct spw_dialect dialect)
{
	struct sql_context *context = compiler->context;
	struct sql_plan *plan = sql_prepare(compiler, query.plan, query.columns);
	struct sql_stream stream = sql_compile(compiler, plan);
	struct sql_step *sink = sql_stream_add(
		&stream, dialect.format == SPW_PARQUET ? STEP_WRITE_PACKED : STEP_WRITE_TEXT, plan,
		true);
	struct sql_list names =
		dialect.format == SPW_PARQUET ? SQL_EMPTY : distinct_names(context, query.names);

	sink->carried = query.columns;
	sink->numbers.dialect = dialect;
	SQL_EACH (const char, name, names)
		sql_add(context, &sink->keys, sql_literal(context, spw_string(name)));
	return sql_stream_seal(&stream);
}

spw_dataset *sql_packed_rows(struct sql_compiler *compiler, struct sql_query query)
{
	return rows_of(compiler, query, (struct spw_dialect){ SPW_PARQUET });
}

static void release_iterator(struct spw_env *env, void *iterator)
{
	spw_iterator_free(*(spw_iterator **)iterator);
}

static void call_for_rows(struct sql_compiler *compiler, struct sql_query query,
			  const struct spw_sql_output *output)
{
	struct sql_context *context = compiler->context;
	spw_iterator **iterator = SQL_NEW(context, spw_iterator *);
	struct spw_slice *cells = sql_new(context, query.columns.count * sizeof(*cells));
	struct sql_list fields = { 0 };
	const struct spw_type *columns;
	struct spw_record record;
	int rc;

	for (size_t i = 0; i < query.columns.count; i++)
		sql_add(context, &fields,
			sql_named(context, sql_expr_at(query.columns, i)->type,
				  query.names.items[i]));
	columns = sql_struct_of(context, fields);
	sql_defer(context, release_iterator, iterator);
	sql_check(context, spw_collect(sql_packed_rows(compiler, query), iterator));
	rc = output->on_row(output->argument, columns, NULL);
	while (rc == SPW_OK && (rc = spw_iterator_next(*iterator, &record)) == SPW_OK) {
		struct sql_mark mark = sql_stack_mark(&context->scratch);

		for (size_t i = 0; i < columns->child_count; i++) {
			struct sql_item item = sql_item_take(columns->children[i], &record.key);
			struct sql_text text = { context };
			bool is_literal;

			if (!item.is_null)
				sql_text_add(&text, sql_value_text(context, columns->children[i],
								   item.value, &is_literal));
			cells[i] = item.is_null ? spw_bytes(NULL, 0) : sql_text_slice(&text);
		}
		rc = output->on_row(output->argument, columns, cells);
		sql_rewind(context, mark);
	}
	sql_check(context, rc);
}

static void save_table(struct sql_compiler *compiler, struct sql_query query,
		       const struct spw_sql_output *output, struct spw_table_output table)
{
	struct sql_context *context = compiler->context;
	struct spw_output_column *columns =
		sql_new(context, query.columns.count * sizeof(*columns));

	fill_voids(context, &query);
	for (size_t i = 0; i < query.columns.count; i++)
		columns[i] = (struct spw_output_column){ query.names.items[i],
							 sql_expr_at(query.columns, i)->type };
	table.columns = columns;
	table.column_count = query.columns.count;
	table.rows_are_keys = table.adds_nulls = true;
	if (!(output->flags & SPW_SQL_NO_HEADER))
		table.header = header_of(context, query.names, &table);
	sql_check(context, spw_save_table(sql_packed_rows(compiler, query), output->path, &table));
}

static bool is_stream(struct spw_env *env, const char *path)
{
	struct spw_path_status status;

	return path == NULL || (spw_try_examine(env, path, SPW_FOLLOW_LINKS, &status) == 0 &&
				status.kind != SPW_PATH_FILE && status.kind != SPW_PATH_DIRECTORY);
}

static void save_text(struct sql_compiler *compiler, struct sql_query query,
		      const struct sql_delivery *delivery, struct spw_table_output table)
{
	struct sql_context *context = compiler->context;
	struct spw_save_options options = { SPW_VALUE_OMITTED, .parts = table.parts > 0,
					    .suffix = table.suffix };
	spw_dataset *lines = rows_of(compiler, query, table.dialect);
	uint64_t count;

	if (!delivery->is_plain && !(delivery->output.flags & SPW_SQL_NO_HEADER))
		options.header = header_of(context, query.names, &table);
	if (delivery->may_restart && is_stream(context->env, delivery->output.path)) {
		lines = spw_materialize_flat(lines);
		sql_check(context, spw_count(spw_retain(lines), &count));
	}
	sql_check(context, spw_save_text(table.parts > 0 ? spw_split(lines, table.parts) : lines,
					 delivery->output.path, &options));
}

struct delivering {
	struct sql_compiler *compiler;
	struct sql_query query;
	const struct sql_delivery *delivery;
};

static void deliver(void *argument)
{
	const struct delivering *delivering = argument;
	struct sql_compiler *compiler = delivering->compiler;
	struct sql_query query = delivering->query;
	const struct sql_delivery *delivery = delivering->delivery;
	struct spw_table_output table = sql_table_output(&delivery->output);

	if (delivery->is_plain && table.dialect.format == SPW_CSV)
		table.dialect = (struct spw_dialect){ SPW_TSV, '\t', false };
	if (delivery->output.on_row != NULL)
		call_for_rows(compiler, query, &delivery->output);
	else if (table.dialect.format == SPW_PARQUET || table.partition_by.count > 0)
		save_table(compiler, query, &delivery->output, table);
	else
		save_text(compiler, query, delivery, table);
}

void sql_deliver(struct sql_compiler *compiler, struct sql_query query,
		 const struct sql_delivery *delivery)
{
	bool *overwrites = &compiler->job->settings.overwrite;
	bool setting = *overwrites;
	int rc;

	*overwrites |= (delivery->output.flags & SPW_SQL_OVERWRITES) != 0;
	rc = sql_try(compiler->context, deliver, &(struct delivering){ compiler, query, delivery });
	*overwrites = setting;
	sql_check(compiler->context, rc);
}
