#include "formats/typed/projection.h"

#include "formats/columns/print.h"
#include "formats/table/folders.h"

/* As spw_type_at(). If the path is a column's name, `*hint` moves to that column. */
static const struct spw_type *find(const struct spw_type *columns, const char *path, size_t *hint)
{
	int index = spw_type_field(columns, spw_string(path), *hint);

	if (index < 0)
		return spw_type_at(columns, path);
	*hint = (size_t)index;
	return columns->children[index];
}

static size_t include(struct spw_projection *projection, struct spw_projected column,
		      size_t searched)
{
	for (size_t i = 0; i < searched; i++) {
		if (projection->columns[i].type == column.type)
			return i;
	}
	projection->columns[projection->count] = column;
	return projection->count++;
}

int spw_projection_init(struct spw_env *env, struct spw_projection *projection,
			const struct spw_table_request *request)
{
	struct spw_names cells = spw_request_list(request, SPW_LIST_CELLS);
	struct spw_names written = spw_request_list(request, SPW_LIST_WRITTEN);
	struct spw_arena *arena = &projection->arena;
	size_t count = cells.count + written.count;
	const struct spw_type *table;
	size_t cell_columns = 0;
	size_t next = 0;

	arena->env = projection->parser.env = env;
	table = spw_type_parse(arena, spw_request_list(request, SPW_LIST_SCHEMA).items[0]);
	projection->columns = spw_arena_take(arena, count * sizeof(*projection->columns));
	projection->vectors = spw_arena_take(arena, count * sizeof(*projection->vectors));
	projection->picks = spw_arena_take(arena, count * sizeof(*projection->picks));
	if (table == NULL || projection->columns == NULL || projection->vectors == NULL ||
	    projection->picks == NULL)
		return (int)env->error.code;
	for (size_t i = 0; i < count; i++) {
		bool is_cell = i < cells.count;
		struct spw_projected column = { is_cell ? cells.items[i]
							: written.items[i - cells.count],
						.hint = is_cell ? 0 : next };

		column.type = find(table, column.name, &column.hint);
		if (column.type == NULL)
			return spw_error_set(&env->error, SPW_EDATA, "the table has no column '%s'",
					     column.name);
		projection->picks[i] = include(projection, column, cell_columns);
		if (is_cell)
			cell_columns = projection->count;
		else
			next = column.hint + 1;
	}
	return SPW_OK;
}

void spw_projection_release(struct spw_projection *projection)
{
	struct spw_env *env = projection->arena.env;

	if (env == NULL)
		return;
	for (size_t i = 0; i < projection->count; i++) {
		spw_builder_release(env, &projection->columns[i].builder);
		spw_buffer_release(env, &projection->columns[i].constant);
	}
	spw_buffer_release(env, &projection->parser.room);
	spw_buffer_release(env, &projection->text);
	spw_arena_release(&projection->arena);
}

static int bind_column(struct spw_env *env, struct spw_projected *column,
		       const struct spw_table_request *request, const char *file)
{
	int rc = SPW_OK;

	spw_builder_release(env, &column->builder);
	column->constant.size = 0;
	if (column->stored == SPW_NOT_STORED &&
	    spw_name_list_index(&request->lists[SPW_LIST_FROM_PATH], spw_string(column->name)) >= 0)
		rc = spw_folders_value(env, file, column->name, &column->constant);
	if (rc < 0 || (column->stored != SPW_NOT_STORED && !column->is_converted))
		return rc;
	return spw_builder_init(env, &column->builder, column->type);
}

int spw_projection_bind(struct spw_projection *projection, const struct spw_table_request *request,
			struct spw_parquet_scan *scan)
{
	struct spw_env *env = projection->arena.env;
	const struct spw_type **types =
		spw_arena_take(&scan->file.arena, projection->count * sizeof(void *));
	const char **names = spw_arena_take(&scan->file.arena, projection->count * sizeof(void *));
	size_t count = 0;
	int rc = types != NULL && names != NULL ? SPW_OK : SPW_EMEMORY;

	for (size_t i = 0; i < projection->count && rc >= 0; i++) {
		struct spw_projected *column = &projection->columns[i];
		const struct spw_type *type =
			find(scan->file.schema.columns, column->name, &(size_t){ column->hint });

		column->stored = type != NULL ? count : SPW_NOT_STORED;
		column->is_converted = type != NULL && !spw_type_equal(type, column->type);
		if (type != NULL) {
			types[count] = type;
			names[count++] = column->name;
		}
		rc = bind_column(env, column, request, scan->file.window.name);
	}
	return rc < 0 ? rc : spw_parquet_select(env, scan, types, names, count);
}

static int cell_of_value(struct spw_projection *projection, const struct spw_vector *vector,
			 size_t row, struct spw_cell *cell)
{
	int rc;

	*cell = (struct spw_cell){ .form = SPW_CELL_NULL };
	if (spw_vector_is_null(vector, row))
		return SPW_OK;
	projection->text.size = 0;
	rc = spw_value_print(projection->arena.env, &projection->text, vector, row);
	cell->text = spw_buffer_slice(&projection->text);
	cell->form = spw_value_is_literal(vector, row) ? SPW_CELL_JSON : SPW_CELL_STRING;
	return rc;
}

int spw_projection_run(struct spw_projection *projection, const struct spw_parquet_scan *scan,
		       size_t rows, spw_misfit_fn *misfit, void *argument)
{
	struct spw_env *env = projection->arena.env;
	int rc = SPW_OK;

	for (size_t i = 0; i < projection->count && rc == SPW_OK; i++) {
		struct spw_projected *column = &projection->columns[i];
		struct spw_builder *builder = &column->builder;
		struct spw_cell cell = { spw_buffer_slice(&column->constant),
					 column->constant.size > 0 ? SPW_CELL_TEXT
								   : SPW_CELL_NULL };
		bool is_stale;

		if (builder->type == NULL) {
			projection->vectors[i] = scan->vectors[column->stored];
			projection->vectors[i].type = column->type;
			continue;
		}
		/* A constant's rows stay from batch to batch, unless some did not fit. */
		is_stale = column->is_converted || (cell.text.size > 0 && builder->null_count > 0);
		spw_builder_truncate(builder, is_stale ? 0 : spw_min(builder->length, rows));
		for (size_t row = builder->length; row < rows && rc == SPW_OK; row++) {
			if (column->is_converted)
				rc = cell_of_value(projection, &scan->vectors[column->stored], row,
						   &cell);
			if (rc == SPW_OK)
				rc = spw_cell_parse(&projection->parser, builder, cell);
			if (rc != SPW_DONE)
				continue;
			rc = spw_cell_refuse(env, column->type, cell);
			if (rc == SPW_EDATA)
				rc = misfit(argument, row);
			if (rc == SPW_OK)
				rc = spw_builder_add_null(env, builder);
		}
		projection->vectors[i] = spw_builder_vector(builder);
	}
	return rc;
}
