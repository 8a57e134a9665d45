/* engine/api/table_queries.c - from a query to the rows or the typed columns of a table. */
#include "engine/api/inference.h"
#include "engine/api/table_source.h"
#include "engine/api/table_state.h"
#include "formats/table/query.h"

#define CELL_SHOWN 40

static int check_query(spw_table *table, const struct spw_query *query)
{
	struct spw_error *error = &env_of(table)->error;
	unsigned format = query != NULL ? query->dialect.format : SPW_ANY_FORMAT;

	if (query == NULL)
		return spw_error_set(error, SPW_EINVAL,
				     "reading a table needs a query and a function");
	if (query->cells.count > SPW_MOST_CELLS || query->condition_count > SPW_MOST_CELLS)
		return spw_error_set(error, SPW_EINVAL,
				     "a query takes at most %d columns, and as many conditions",
				     SPW_MOST_CELLS);
	if (format > SPW_PARQUET)
		return spw_error_set(error, SPW_EINVAL, "no such format of table");
	if (table->knowledge == KNOWS_SOME && query->select.count == 0 &&
	    format != SPW_ANY_FORMAT && format != SPW_JSON_LINES)
		return spw_job_fail(
			table->job, SPW_EDATA,
			"the table is past the limit of %d columns, or of 1 MiB in their "
			"names; write JSON Lines, or name the columns to keep with --select",
			SPW_COLUMN_LIMIT);
	return SPW_REFUSE_RESERVED(table->job, query) ? SPW_EINVAL : SPW_OK;
}

/* `type` may be NULL. */
static int add_notation(spw_table *table, struct spw_name_list *list, const struct spw_type *type)
{
	struct spw_buffer text = { 0 };
	int rc = type != NULL ? spw_type_print(env_of(table), &text, type) : SPW_OK;

	if (rc == SPW_OK)
		rc = spw_name_list_add(env_of(table), list,
				       type != NULL ? spw_buffer_slice(&text) : spw_string(""));
	spw_buffer_release(env_of(table), &text);
	return rc;
}

/* A declared type is lost on a nested field, unless the query takes that out of its object. */
static int check_declarations(spw_table *table, const struct spw_table_request *request)
{
	for (size_t i = 0; table->declared != NULL && i < table->declared->child_count; i++) {
		const char *name = table->declared->children[i]->name;

		if (request->flags.all_columns && spw_table_find(table, name) < 0)
			return spw_job_fail(
				table->job, SPW_EINVAL,
				"'%s' is a nested field; declare the type of its column, or name it with --select",
				name);
	}
	return SPW_OK;
}

/* The reader of text checks the types of written columns. A query without text writes its cells. */
static int ask_for_checks(spw_table *table, struct spw_table_request *request)
{
	struct spw_names cells = spw_request_list(request, SPW_LIST_CELLS);
	struct spw_names written;
	int rc = check_declarations(table, request);

	for (size_t i = 0;
	     request->flags.output.format == SPW_ANY_FORMAT && i < cells.count && rc == SPW_OK;
	     i++) {
		if (spw_table_type(table, cells.items[i]) != NULL)
			rc = spw_name_list_include(env_of(table), &request->lists[SPW_LIST_WRITTEN],
						   spw_string(cells.items[i]));
	}
	written = spw_request_list(request, SPW_LIST_WRITTEN);
	for (size_t i = 0; i < written.count && rc == SPW_OK; i++) {
		const struct spw_type *type = spw_table_type(table, written.items[i]);

		rc = add_notation(table, &request->lists[SPW_LIST_TYPES], type);
		if (rc == SPW_OK && type != NULL)
			rc = spw_name_list_add(env_of(table), &request->lists[SPW_LIST_DECLARED],
					       spw_string(written.items[i]));
	}
	return rc;
}

/* A query may name a column that only the paths give. */
static int show_named(spw_table *table, const char *name)
{
	bool found;

	if (spw_name_list_index(&table->folders, spw_string(name)) < 0)
		return SPW_OK;
	return spw_table_has(table, name, &found);
}

static int show_all_named(spw_table *table, const struct spw_query *query)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < query->cells.count && rc == SPW_OK; i++)
		rc = show_named(table, query->cells.items[i]);
	for (size_t i = 0; i < query->select.count && rc == SPW_OK; i++)
		rc = show_named(table, query->select.items[i]);
	for (size_t i = 0; i < query->condition_count && rc == SPW_OK; i++)
		rc = show_named(table, query->conditions[i].column);
	return rc;
}

/* `request` is all zero, and is to be released even after a failure. */
static int draft_rows(spw_table *table, const struct spw_query *query,
		      struct spw_table_request *request)
{
	unsigned format;
	int rc = check_query(table, query);

	if (rc == SPW_OK)
		rc = show_all_named(table, query);
	if (rc == SPW_OK)
		rc = spw_query_draft(env_of(table), &table->options, &table->layout, query,
				     request);
	if (rc < 0 || is_parquet(table))
		return rc < 0 ? rc
			      : add_notation(table, &request->lists[SPW_LIST_SCHEMA],
					     table->stored);
	format = request->flags.output.format;
	if (table->declared != NULL && (format == SPW_ANY_FORMAT || format == SPW_PARQUET))
		return ask_for_checks(table, request);
	return SPW_OK;
}

spw_dataset *spw_table_map(spw_table *table, const struct spw_query *query, spw_rows_fn *map,
			   const struct spw_closure *closure)
{
	struct spw_table_request request = { .flags.skip_lines = 0 };
	spw_dataset *rows = NULL;

	if (table == NULL)
		return NULL;
	if (draft_rows(table, map != NULL ? query : NULL, &request) == SPW_OK)
		rows = spw_table_source_read(table->source, &request, (spw_code *)map, closure);
	spw_table_request_release(env_of(table), &request);
	return rows;
}

/* Typed columns */

static int emit_packed(spw_call *call, const struct spw_row *rows, size_t count)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_emit(call, spw_string(""), rows[i].text);
	return rc;
}

spw_dataset *spw_table_packed_rows(spw_table *table, const struct spw_table_request *request)
{
	static const struct spw_closure closure = { .promises = SPW_IGNORES_ROW_POSITIONS };

	return spw_table_source_read(table->source, request, (spw_code *)emit_packed, &closure);
}

int spw_table_draft_packed(spw_table *table, const struct spw_query *query,
			   struct spw_table_request *request)
{
	struct spw_query packed;
	int rc = SPW_OK;

	if (query == NULL || query->cells.count > 0 || query->dialect.format != SPW_ANY_FORMAT)
		return spw_job_fail(
			table->job, SPW_EINVAL,
			"reading typed columns needs a query without cells or a dialect");
	packed = *query;
	packed.dialect.format = SPW_PARQUET;
	if (query->select.count == 0)
		rc = spw_table_survey(table);
	return rc < 0 ? rc : draft_rows(table, &packed, request);
}

const struct spw_type *spw_table_written_type(const spw_table *table,
					      const struct spw_table_request *request, size_t index,
					      size_t *next)
{
	const char *name = spw_request_list(request, SPW_LIST_WRITTEN).items[index];
	int column =
		is_parquet(table) ? spw_type_field(table->stored, spw_string(name), *next) : -1;

	if (column < 0)
		return spw_table_type(table, name);
	*next = (size_t)column + 1;
	return table->stored->children[column];
}

/* Bad rows are the business of the action that reads the columns. */
static int infer(spw_table *table, struct spw_table_request *request,
		 struct spw_inference *inference)
{
	struct spw_request_flags flags = request->flags;
	struct spw_buffer packed = { 0 };
	int rc;

	request->flags.tentative = true;
	request->flags.counts = false;
	rc = spw_table_request_pack(env_of(table), request, &packed);
	if (rc == SPW_OK && table->is_widened)
		rc = spw_infer(table->job, spw_table_packed_rows(table, request), inference);
	else if (rc == SPW_OK)
		rc = spw_inference_sample(inference, table->input, packed.data);
	request->flags = flags;
	spw_buffer_release(env_of(table), &packed);
	return rc;
}

/* A column keeps the type that it was first given, whatever later queries select. */
static const struct spw_type *inferred_type(const spw_table *table, const char *name)
{
	const struct spw_type *type = NULL;

	for (size_t i = 0; i < SPW_LENGTH(table->inferred, void *) && type == NULL; i++)
		type = spw_type_at(SPW_ITEMS(table->inferred, const struct spw_type *)[i], name);
	return type;
}

static bool asks_about_all_rows(const struct spw_table_request *request)
{
	struct spw_names labels = spw_request_list(request, SPW_LIST_LABELS);
	bool does = spw_request_list(request, SPW_LIST_VALUES).count == 0 &&
		    spw_request_list(request, SPW_LIST_FOLDER_TESTS).count == 0;

	for (size_t i = 0; i < labels.count && does; i++)
		does = strcmp(labels.items[i],
			      spw_request_list(request, SPW_LIST_WRITTEN).items[i]) == 0;
	return does;
}

static const struct spw_type *find_types(spw_table *table, struct spw_table_request *request)
{
	struct spw_names labels = spw_request_list(request, SPW_LIST_LABELS);
	struct spw_arena *arena = &table->arena;
	const struct spw_type **types = spw_arena_take(arena, labels.count * sizeof(void *));
	bool *is_wanted = spw_arena_take(arena, labels.count);
	struct spw_inference inference = { .env = env_of(table) };
	const struct spw_type *columns;
	bool needs_inference = false;
	size_t next = 0;
	int rc = types != NULL && is_wanted != NULL
			 ? spw_inference_init(&inference, is_wanted, labels.count)
			 : SPW_EMEMORY;

	for (size_t i = 0; i < labels.count && rc == SPW_OK; i++) {
		types[i] = spw_table_written_type(table, request, i, &next);
		if (types[i] == NULL)
			types[i] = inferred_type(
				table, spw_request_list(request, SPW_LIST_WRITTEN).items[i]);
		is_wanted[i] = types[i] == NULL;
		needs_inference |= is_wanted[i];
		if (is_wanted[i] && is_parquet(table))
			rc = spw_names_refuse(env_of(table), "the table", spw_table_columns(table),
					      spw_request_list(request, SPW_LIST_WRITTEN).items[i]);
	}
	if (rc == SPW_OK && needs_inference)
		rc = infer(table, request, &inference);
	for (size_t i = 0; i < labels.count && rc == SPW_OK; i++)
		types[i] = spw_type_named(
			arena,
			is_wanted[i] ? spw_guess_settle(arena, &inference.guesses[i]) : types[i],
			spw_arena_string(arena, spw_string(labels.items[i])));
	spw_inference_release(&inference);
	columns = rc == SPW_OK ? spw_type_nest(arena, SPW_KIND_STRUCT, types, labels.count) : NULL;
	if (columns != NULL && needs_inference && asks_about_all_rows(request))
		rc = spw_buffer_append(env_of(table), &table->inferred, (const void *)&columns,
				       sizeof(void *));
	return rc == SPW_OK ? columns : NULL;
}

/* A caller asks for the schema and then for the scan, so the latest answer is kept. */
static const struct spw_type *types_for(spw_table *table, struct spw_table_request *request)
{
	struct spw_buffer packed = { 0 };

	if (spw_table_request_pack(env_of(table), request, &packed) < 0)
		table->scanned = NULL;
	else if (table->scanned == NULL ||
		 spw_compare(spw_buffer_slice(&packed),
			     spw_buffer_slice(&table->scanned_request)) != 0)
		table->scanned = find_types(table, request);
	spw_buffer_release(env_of(table), &table->scanned_request);
	table->scanned_request = packed;
	return table->scanned;
}

const struct spw_type *spw_table_draft_vectors(spw_table *table, const struct spw_query *query,
					       struct spw_table_request *request)
{
	struct spw_name_list *types = &request->lists[SPW_LIST_TYPES];
	const struct spw_type *columns = spw_table_draft_packed(table, query, request) == SPW_OK
						 ? types_for(table, request)
						 : NULL;

	request->flags.output = (struct spw_dialect){ .format = SPW_ANY_FORMAT };
	request->flags.purpose = SPW_READ_VECTORS;
	spw_name_list_clear(types);
	for (size_t i = 0; columns != NULL && !is_parquet(table) && i < columns->child_count; i++) {
		if (add_notation(table, types, columns->children[i]) < 0)
			return NULL;
	}
	return columns;
}

const struct spw_type *spw_table_schema(spw_table *table, const struct spw_query *query)
{
	struct spw_table_request request = { .flags.skip_lines = 0 };
	const struct spw_type *columns;

	if (table == NULL)
		return NULL;
	columns = spw_table_draft_vectors(table, query, &request);
	spw_table_request_release(env_of(table), &request);
	return columns;
}

spw_dataset *spw_table_scan(spw_table *table, const struct spw_query *query, spw_columns_fn *map,
			    const struct spw_closure *closure)
{
	struct spw_table_request request = { .flags.skip_lines = 0 };
	spw_dataset *batches = NULL;

	if (table == NULL)
		return NULL;
	if (map == NULL)
		return spw_refuse(table->job, "reading a table needs a query and a function");
	if (spw_table_draft_vectors(table, query, &request) != NULL)
		batches = spw_table_source_read(table->source, &request, (spw_code *)map, closure);
	spw_table_request_release(env_of(table), &request);
	return batches;
}

void spw_table_widen(spw_table *table)
{
	if (table == NULL)
		return;
	table->is_widened = true;
	table->inferred.size = 0;
	table->scanned = NULL;
}

int spw_reject_number(spw_call *call, const void *where, const char *column, struct spw_slice cell)
{
	const char *advice = "--null names cells that count as empty";
	struct spw_decimal number;

	if (spw_decimal_parse(cell, true, &number))
		advice = "if the comma marks decimals, give --decimal-comma";
	else if (spw_decimal_parse(cell, false, &number))
		advice = "with --decimal-comma, numbers have no point";
	else if (cell.size > 0 && (unsigned)(*((const char *)cell.data + cell.size - 1) - '0') < 10)
		advice = "a number has at most 38 digits, and no units or marks between thousands";
	return spw_reject(call, where, "'%.*s%s' in column '%s' is no number; %s",
			  (int)spw_min(cell.size, CELL_SHOWN), (const char *)cell.data,
			  cell.size > CELL_SHOWN ? "..." : "", column, advice);
}
