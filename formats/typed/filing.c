#include "formats/typed/filing.h"

#include "formats/columns/print.h"
#include "formats/table/folders.h"
#include "formats/typed/inference.h"

struct spw_filed_column {
	struct spw_builder builder;
	struct spw_cell cell;
};

int spw_filing_init(struct spw_filing *filing, const char *columns)
{
	struct spw_env *env = filing->arena.env;
	size_t depth = 0;
	int rc = SPW_OK;

	filing->columns = spw_type_parse(&filing->arena, columns);
	if (filing->columns == NULL)
		return (int)env->error.code;
	for (size_t i = 0; i < filing->columns->child_count; i++)
		depth = spw_max(depth, filing->levels[i]);
	filing->filed = spw_arena_take(&filing->arena, depth * sizeof(*filing->filed));
	if (filing->filed == NULL)
		return SPW_EMEMORY;
	filing->depth = depth;
	for (size_t i = 0; i < filing->columns->child_count && rc == SPW_OK; i++) {
		if (filing->levels[i] > 0)
			rc = spw_builder_init(env, &filing->filed[filing->levels[i] - 1].builder,
					      filing->columns->children[i]);
	}
	return rc;
}

void spw_filing_release(struct spw_filing *filing)
{
	struct spw_env *env = filing->arena.env;

	for (size_t i = 0; i < filing->depth; i++)
		spw_builder_release(env, &filing->filed[i].builder);
	spw_buffer_release(env, &filing->path);
	spw_buffer_release(env, &filing->rest);
	spw_buffer_release(env, &filing->text);
	spw_arena_release(&filing->arena);
}

static int add_folder(struct spw_filing *filing, struct spw_filed_column *column)
{
	struct spw_env *env = filing->arena.env;
	struct spw_slice text = column->cell.text;
	struct spw_vector vector;
	int rc = SPW_OK;

	if (column->cell.form == SPW_CELL_VALUE) {
		spw_builder_truncate(&column->builder, 0);
		filing->text.size = 0;
		rc = spw_value_unpack(env, &column->builder, text);
		vector = spw_builder_vector(&column->builder);
		if (rc == SPW_OK)
			rc = spw_value_print(env, &filing->text, &vector, 0);
		text = spw_buffer_slice(&filing->text);
	}
	if (rc == SPW_DONE)
		return spw_refuse_packed_row(env, filing->columns->child_count);
	return rc < 0 ? rc
		      : spw_folders_append(env, &filing->path, column->builder.type->name, text);
}

int spw_filing_divide(struct spw_filing *filing, struct spw_slice row, struct spw_record *record)
{
	struct spw_env *env = filing->arena.env;
	int rc = spw_buffer_reserve(env, &filing->rest, row.size);

	filing->path.size = filing->rest.size = 0;
	for (size_t i = 0; i < filing->columns->child_count && rc == SPW_OK; i++) {
		struct spw_slice before = row;
		struct spw_cell cell;

		if (!spw_cell_take(&row, &cell))
			return spw_refuse_packed_row(env, filing->columns->child_count);
		if (filing->levels[i] > 0)
			filing->filed[filing->levels[i] - 1].cell = cell;
		else
			rc = spw_buffer_append(env, &filing->rest, before.data,
					       before.size - row.size);
	}
	for (size_t i = 0; i < filing->depth && rc == SPW_OK; i++)
		rc = add_folder(filing, &filing->filed[i]);
	*record = (struct spw_record){ spw_buffer_slice(&filing->path),
				       spw_buffer_slice(&filing->rest) };
	return rc;
}
