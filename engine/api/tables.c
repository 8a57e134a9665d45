/* engine/api/tables.c - opening a table, and turning a query into what its reader is told. */
#include "engine/api/tables.h"

#include "engine/api/table_source.h"
#include "formats/table/reader.h"

#define CELL_SHOWN 40

struct spw_table {
	spw_job *job;
	spw_dataset *source;
	const struct spw_input *input;
	struct spw_table_request options; /* a request that asks for nothing yet */
	struct spw_layout layout;         /* of the first file that is not empty */
};

static struct spw_env *env_of(const spw_table *table)
{
	return &table->job->env;
}

void spw_table_free(spw_table *table)
{
	if (table == NULL)
		return;
	spw_table_request_release(env_of(table), &table->options);
	spw_layout_release(env_of(table), &table->layout);
	spw_delete(env_of(table), table);
}

/* Opening */

static struct spw_dialect usual_dialect(enum spw_table_format format)
{
	return (struct spw_dialect){ format, format == SPW_TSV ? '\t' : ',', format == SPW_CSV };
}

static int survey_fields(spw_table *table, const char *file)
{
	struct spw_names required = spw_request_list(&table->options, SPW_LIST_REQUIRED);
	const char *absent;
	bool certain;
	int rc = spw_layout_survey_json(env_of(table), &table->layout, required, &absent, &certain);

	if (rc < 0 || absent == NULL)
		return rc;
	if (certain && spw_input_count(table->input) == 1)
		return spw_names_refuse(env_of(table), file, spw_table_columns(table), absent);
	spw_job_notice(table->job, "the first rows of %s have no field '%s'", file, absent);
	return SPW_OK;
}

/* A table without rows has whatever columns are asked of it. */
static int imagine_layout(spw_table *table, const char *file)
{
	struct spw_dialect given = table->options.flags.input;
	enum spw_table_format format = given.format ? given.format : spw_format_of_name(file);
	struct spw_layout *layout = &table->layout;
	struct spw_names required = spw_request_list(&table->options, SPW_LIST_REQUIRED);
	int rc = SPW_OK;

	layout->dialect = usual_dialect(format != SPW_ANY_FORMAT ? format : SPW_CSV);
	if (given.separator != '\0' && format != SPW_JSON_LINES)
		layout->dialect.separator = given.separator;
	layout->header = spw_string("");
	spw_name_list_clear(&layout->columns);
	for (size_t i = 0; i < required.count && rc == SPW_OK; i++) {
		if (spw_table_find(table, required.items[i]) == SPW_NO_COLUMN)
			rc = spw_name_list_add(env_of(table), &layout->columns,
					       spw_string(required.items[i]));
	}
	return rc;
}

static int read_first_header(spw_table *table)
{
	const struct spw_input *input = table->input;
	struct spw_layout *layout = &table->layout;
	const char *name = "";

	for (size_t i = 0; i < spw_input_count(input); i++) {
		const struct spw_input_file *file = &spw_input_files(input)[i];
		int rc = spw_layout_read(env_of(table), layout, &table->options, input, file);

		name = spw_input_text(input, file->name);
		if (rc < 0)
			return rc;
		if (!layout->empty)
			return layout->dialect.format == SPW_JSON_LINES ? survey_fields(table, name)
									: SPW_OK;
	}
	return imagine_layout(table, name);
}

spw_table *spw_table_open(spw_job *job, const char *const *paths, size_t count,
			  const struct spw_table_options *options)
{
	static const struct spw_table_options defaults;
	struct spw_table_request *request;
	spw_table *table;
	int rc;

	if (options == NULL)
		options = &defaults;
	if (job == NULL || SPW_REFUSE_RESERVED(job, options))
		return NULL;
	if (options->dialect.format > SPW_JSON_LINES) {
		spw_refuse(job, "no such format of table");
		return NULL;
	}
	table = spw_new(&job->env, sizeof(*table));
	if (table == NULL)
		return NULL;
	table->job = job;
	table->source = spw_table_source_new(job, paths, count, table);
	if (table->source == NULL) {
		spw_table_free(table);
		return NULL;
	}
	request = &table->options;
	request->flags.input = options->dialect;
	request->flags.no_header = options->no_header;
	request->flags.decimal_comma = options->decimal_comma;
	rc = spw_name_list_add_all(&job->env, &request->lists[SPW_LIST_NULLS], options->nulls);
	if (rc == SPW_OK)
		rc = spw_name_list_add_all(&job->env, &request->lists[SPW_LIST_REQUIRED],
					   options->required);
	if (rc == SPW_OK)
		rc = spw_table_source_list(table->source, &table->input, &table->layout.copy_id);
	return rc == SPW_OK && read_first_header(table) == SPW_OK ? table : NULL;
}

struct spw_names spw_table_columns(const spw_table *table)
{
	return spw_name_list_view(&table->layout.columns);
}

int spw_table_find(const spw_table *table, const char *name)
{
	return spw_names_find(spw_table_columns(table), name);
}

struct spw_slice spw_table_header(const spw_table *table)
{
	return table->layout.header;
}

struct spw_dialect spw_table_dialect(const spw_table *table, const char *output)
{
	enum spw_table_format format = output != NULL ? spw_format_of_name(output) : SPW_ANY_FORMAT;
	struct spw_dialect dialect = usual_dialect(format);

	if (format == SPW_ANY_FORMAT || format == table->layout.dialect.format)
		return table->layout.dialect;
	dialect.quoted |= format == SPW_TSV && table->options.flags.input.quoted;
	return dialect;
}

/* From a query to a request */

/* Keeps the first failure, so that its steps need no checks. */
struct draft {
	const spw_table *table;
	struct spw_table_request request;
	int rc;
};

static void add(struct draft *draft, enum spw_request_list list, const char *name)
{
	if (draft->rc == SPW_OK)
		draft->rc = spw_name_list_add_all(env_of(draft->table), &draft->request.lists[list],
						  (struct spw_names){ &name, 1 });
}

static const char *as_in_header(const spw_table *table, const char *name)
{
	int column = name != NULL ? spw_table_find(table, name) : SPW_NO_COLUMN;

	return column >= 0 ? spw_table_columns(table).items[column] : name;
}

/* Each header is searched for the name as it was given. JSON has none, so its rows decide. */
static const char *as_sought(const spw_table *table, const char *name)
{
	return table->layout.dialect.format == SPW_JSON_LINES ? as_in_header(table, name) : name;
}

static void add_written(struct draft *draft, const struct spw_query *query, const char *name)
{
	const char *label = query->select.count > 0 ? as_in_header(draft->table, name) : name;

	for (size_t i = 0; i < query->rename_count && label != NULL; i++) {
		if (strcmp(query->renames[i].from, label) == 0) {
			label = query->renames[i].to;
			break;
		}
	}
	if (label != NULL) {
		add(draft, SPW_LIST_WRITTEN, as_sought(draft->table, name));
		add(draft, SPW_LIST_LABELS, label);
	}
}

static void draft_text(struct draft *draft, const struct spw_query *query)
{
	struct spw_request_flags *flags = &draft->request.flags;
	struct spw_names columns = spw_table_columns(draft->table);
	struct spw_names written = query->select.count > 0 ? query->select : columns;

	flags->output = query->dialect;
	if (flags->output.format == SPW_JSON_LINES || flags->output.separator == '\0')
		flags->output = usual_dialect(flags->output.format);
	flags->all_columns = query->select.count == 0;
	for (size_t i = 0; i < columns.count; i++)
		add(draft, SPW_LIST_COLUMNS, columns.items[i]);
	for (size_t i = 0; i < written.count; i++)
		add_written(draft, query, written.items[i]);
	for (size_t i = 0; i < query->rename_count; i++) {
		add(draft, SPW_LIST_OLD_NAMES, query->renames[i].from);
		add(draft, SPW_LIST_NEW_NAMES, query->renames[i].to ? query->renames[i].to : "");
	}
}

static int pack_query(const spw_table *table, const struct spw_query *query,
		      struct spw_buffer *packed)
{
	struct draft draft = { .table = table, .request.flags = table->options.flags };

	for (size_t list = 0; list < SPW_LIST_COUNT && draft.rc == SPW_OK; list++)
		draft.rc = spw_name_list_add_all(env_of(table), &draft.request.lists[list],
						 spw_request_list(&table->options, list));
	for (size_t i = 0; i < query->cells.count; i++)
		add(&draft, SPW_LIST_CELLS, as_sought(table, query->cells.items[i]));
	for (size_t i = 0; i < query->condition_count; i++) {
		const struct spw_condition *condition = &query->conditions[i];

		add(&draft, SPW_LIST_CELLS, as_sought(table, condition->column));
		add(&draft, SPW_LIST_VALUES, condition->value);
		draft.request.flags.accepted[i] = (uint8_t)condition->accepted;
		draft.request.flags.as_text[i] = condition->as_text;
	}
	if (query->dialect.format != SPW_ANY_FORMAT)
		draft_text(&draft, query);
	if (draft.rc == SPW_OK)
		draft.rc = spw_table_request_pack(env_of(table), &draft.request, packed);
	spw_table_request_release(env_of(table), &draft.request);
	return draft.rc;
}

spw_dataset *spw_table_map(spw_table *table, const struct spw_query *query, spw_rows_fn *map,
			   const struct spw_closure *closure)
{
	struct spw_buffer packed = { 0 };
	spw_dataset *rows = NULL;
	spw_job *job;

	if (table == NULL)
		return NULL;
	job = table->job;
	if (query == NULL || map == NULL)
		return spw_refuse(job, "reading a table needs a query and a function");
	if (query->cells.count > SPW_MOST_CELLS || query->condition_count > SPW_MOST_CELLS)
		return spw_refuse(job, "a query takes at most %d columns, and as many conditions",
				  SPW_MOST_CELLS);
	if (query->dialect.format > SPW_JSON_LINES)
		return spw_refuse(job, "no such format of table");
	if (!SPW_REFUSE_RESERVED(job, query) && pack_query(table, query, &packed) == SPW_OK)
		rows = spw_table_source_rows(table->source, spw_buffer_slice(&packed), map,
					     closure);
	spw_buffer_release(&job->env, &packed);
	return rows;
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
