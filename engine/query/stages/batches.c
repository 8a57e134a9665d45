/* engine/query/stages/batches.c - a dataset of packed rows, read as vectors in Arrow's layout. */
#include "engine/api/build.h"
#include "formats/columns/cell.h"

#include <spillway/sql_tree.h>

#define BATCH_ROWS 65536
#define BATCH_BYTES SPW_MIB

struct spw_batches {
	struct spw_env *env;
	struct spw_arena arena;
	struct spw_builder builder;
	spw_iterator *rows;
};

static int open_batches(spw_batches *batches, const char *columns)
{
	const struct spw_type *type = spw_type_parse(&batches->arena, columns);

	if (type == NULL)
		return (int)batches->env->error.code;
	if (type->kind != SPW_KIND_STRUCT)
		return spw_error_set(&batches->env->error, SPW_EINVAL,
				     "the columns of rows must be a struct");
	return spw_builder_init(batches->env, &batches->builder, type);
}

int spw_collect_batches(spw_dataset *rows, const char *columns, spw_batches **batches)
{
	struct spw_env *env = rows != NULL ? &rows->job->env : NULL;
	spw_batches *made = env != NULL ? spw_new(env, sizeof(*made)) : NULL;
	int rc;

	*batches = NULL;
	if (made == NULL)
		return env != NULL ? SPW_EMEMORY : SPW_EINVAL;
	*made = (spw_batches){ env, .arena.env = env };
	rc = open_batches(made, columns);
	if (rc == SPW_OK)
		rc = spw_collect(rows, &made->rows);
	if (rc < 0)
		spw_batches_free(made);
	else
		*batches = made;
	return rc;
}

static int add_row(spw_batches *batches, struct spw_slice row)
{
	int rc = spw_builder_reserve(batches->env, &batches->builder, 1);

	if (rc == SPW_OK)
		rc = spw_value_unpack(batches->env, &batches->builder, row);
	if (rc == SPW_DONE)
		return spw_error_set(&batches->env->error, SPW_EDATA,
				     "a packed row does not fit its columns");
	return rc;
}

int spw_batches_next(spw_batches *batches, struct spw_vector *rows)
{
	struct spw_record record;
	size_t bytes = 0;
	int rc = SPW_OK;

	spw_builder_truncate(&batches->builder, 0);
	while (rc == SPW_OK && batches->builder.length < BATCH_ROWS && bytes < BATCH_BYTES) {
		rc = spw_iterator_next(batches->rows, &record);
		if (rc != SPW_OK)
			break;
		bytes += record.key.size;
		rc = add_row(batches, record.key);
	}
	if (rc < 0 || batches->builder.length == 0)
		return rc;
	*rows = spw_builder_vector(&batches->builder);
	return SPW_OK;
}

void spw_batches_free(spw_batches *batches)
{
	if (batches == NULL)
		return;
	spw_iterator_free(batches->rows);
	spw_builder_release(batches->env, &batches->builder);
	spw_arena_release(&batches->arena);
	spw_delete(batches->env, batches);
}
