/*
 * engine/api/tables.c - opening a table, and learning its columns.
 *
 * Opening reads only the head of the first file. For CSV that gives the columns. JSON, Parquet, and
 * files that are united by name, may have further columns anywhere. Those are found by a survey:
 * an ordinary action whose rows are the names that the readers meet (formats/table/survey.h).
 * So a survey runs in parallel, keeps to the budget and resumes, and it runs only on demand.
 *
 * Invariant: the columns stand in the order in which they first occur in the input, whichever
 * way the input was divided into tasks.
 */
#include "engine/api/table_source.h"
#include "engine/api/table_state.h"
#include "formats/table/survey.h"

#include <assert.h>

static void free_table(void *handle)
{
	spw_table *table = handle;

	spw_table_request_release(env_of(table), &table->options);
	spw_layout_release(env_of(table), &table->layout);
	spw_name_list_release(env_of(table), &table->folders);
	spw_buffer_release(env_of(table), &table->properties);
	spw_buffer_release(env_of(table), &table->scanned_request);
	spw_buffer_release(env_of(table), &table->inferred);
	spw_arena_release(&table->arena);
	spw_delete(env_of(table), table);
}

static bool is_json(const spw_table *table)
{
	return table->layout.dialect.format == SPW_JSON_LINES;
}

/* Surveys */

static const struct spw_closure by_names_alone = { .promises = SPW_IGNORES_ROW_POSITIONS };

/* The key is a list of names. The value is a byte, which tells whether they are JSON's. */
static int emit_names(spw_call *call, const struct spw_row *rows, size_t count)
{
	bool from_json = rows->literals != 0;

	assert(count == 1);
	return spw_emit(call, rows->text, spw_bytes(&from_json, sizeof(from_json)));
}

static int emit_each_name(spw_call *call, const struct spw_row *rows, size_t count)
{
	const char *end = (const char *)rows->text.data + rows->text.size;
	int rc = SPW_OK;

	assert(count == 1);
	for (const char *name = rows->text.data; name < end && rc == SPW_OK;
	     name += strlen(name) + 1)
		rc = spw_emit(call, spw_string(name), spw_string(""));
	return rc;
}

/* The lists of names that the readers meet. Only SPW_SEEK_ONE_FIELD has a `sought` name. */
static spw_dataset *names_met(spw_table *table, enum spw_request_purpose purpose,
			      const char *sought)
{
	struct spw_env *env = env_of(table);
	struct spw_table_request request = { .flags = table->options.flags };
	static const enum spw_request_list kept[] = { SPW_LIST_REQUIRED, SPW_LIST_NULLS,
						      SPW_LIST_FOLDER_TESTS };
	spw_rows_fn *emit = purpose == SPW_STREAM_FIELDS ? emit_each_name : emit_names;
	spw_dataset *names = NULL;
	int rc = SPW_OK;

	request.flags.purpose = (uint8_t)purpose;
	for (size_t i = 0; i < SPW_COUNT(kept) && rc == SPW_OK; i++)
		rc = spw_name_list_add_all(env, &request.lists[kept[i]],
					   spw_request_list(&table->options, kept[i]));
	if (rc == SPW_OK && sought != NULL)
		rc = spw_name_list_add(env, &request.lists[SPW_LIST_CELLS], spw_string(sought));
	if (rc == SPW_OK)
		names = spw_table_source_read(table->source, &request, (spw_code *)emit,
					      &by_names_alone);
	spw_table_request_release(env, &request);
	return names;
}

static int add_columns(spw_table *table, struct spw_record names)
{
	const struct spw_name_list *columns = &table->layout.columns;
	const char *end = (const char *)names.key.data + names.key.size;
	bool from_json = *(const bool *)names.value.data;
	int rc = SPW_OK;

	if (is_parquet(table))
		return spw_table_unite(table, names.key.data);
	for (const char *name = names.key.data;
	     name < end && rc == SPW_OK && !spw_survey_is_full(columns); name += strlen(name) + 1) {
		if (spw_name_list_index(columns, spw_string(name)) >= 0)
			continue;
		/* Headers may differ in case and still name one column. Fields of JSON may not. */
		if (from_json || spw_table_find(table, name) < 0)
			rc = spw_layout_add_column(env_of(table), &table->layout, name);
	}
	return rc;
}

static bool has_no_work_but_surveys(const spw_job *job)
{
	return !job->start.has_work || job->start.has_only_surveys;
}

/* Learns all the columns, or as many as the limit allows. */
static int survey(spw_table *table)
{
	bool is_first_work = has_no_work_but_surveys(table->job);
	spw_iterator *iterator;
	struct spw_record record;
	spw_dataset *names;
	int rc;

	if (table->knowledge != KNOWS_HEAD)
		return SPW_OK;
	names = names_met(table, SPW_LIST_ALL_FIELDS, NULL);
	if (names == NULL)
		return last_failure(table);
	rc = spw_collect(names, &iterator);
	while (rc == SPW_OK && (rc = spw_iterator_next(iterator, &record)) == SPW_OK)
		rc = add_columns(table, record);
	spw_iterator_free(iterator);
	if (rc < 0)
		return rc;
	table->job->start.has_only_surveys = is_first_work;
	table->knowledge = !is_parquet(table) && spw_survey_is_full(&table->layout.columns)
				   ? KNOWS_SOME
				   : KNOWS_ALL;
	table->options.flags.surveyed = table->knowledge == KNOWS_ALL;
	return SPW_OK;
}

int spw_table_survey(spw_table *table)
{
	int rc = table != NULL ? survey(table) : SPW_EINVAL;

	return rc == SPW_OK && table->knowledge == KNOWS_SOME ? SPW_DONE : rc;
}

spw_dataset *spw_table_fields(spw_table *table)
{
	return table != NULL ? names_met(table, SPW_STREAM_FIELDS, NULL) : NULL;
}

/* Reads the table up to the first row that has this field, or to its end. */
static int seek_field(spw_table *table, const char *name, bool *found)
{
	bool is_first_work = has_no_work_but_surveys(table->job);
	spw_dataset *names = names_met(table, SPW_SEEK_ONE_FIELD, name);
	struct spw_record first;
	int rc = names != NULL ? spw_first(names, &first) : last_failure(table);

	table->job->start.has_only_surveys = is_first_work && rc >= 0;
	*found = rc == SPW_OK;
	return rc < 0 ? rc : SPW_OK;
}

/* Whether the part of a path before one of its dots is a column of JSON. */
static bool may_be_nested(const spw_table *table, const char *path)
{
	for (const char *dot = strchr(path, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
		struct spw_slice outer = spw_bytes(path, (size_t)(dot - path));

		if (spw_name_list_index(&table->layout.columns, outer) >= 0)
			return is_json(table);
	}
	return false;
}

static int find_in_head(spw_table *table, const char *name, bool *found)
{
	*found = spw_name_list_index(&table->layout.columns, spw_string(name)) >= 0;
	if (is_parquet(table))
		*found = spw_table_type(table, name) != NULL;
	if (*found || !may_be_nested(table, name))
		return SPW_OK;
	return spw_survey_head_has(env_of(table), &table->layout, name, found);
}

static bool head_is_whole_table(const spw_table *table)
{
	return table->layout.head_is_all && spw_input_count(table->input) == 1;
}

/* For a name that the head does not have in this very spelling. */
static int find_past_head(spw_table *table, const char *name, bool *found)
{
	int rc = SPW_OK;

	/* A name in another case will do only if no row has the exact one. A survey tells. */
	if (!is_json(table) || spw_table_find(table, name) != SPW_NO_COLUMN)
		rc = survey(table);
	*found = spw_table_find(table, name) != SPW_NO_COLUMN;
	if (rc < 0 || *found || head_is_whole_table(table) ||
	    (table->knowledge == KNOWS_ALL && !may_be_nested(table, name)))
		return rc;
	return seek_field(table, name, found);
}

int spw_table_has(spw_table *table, const char *name, bool *found)
{
	int rc = table != NULL ? find_in_head(table, name, found) : SPW_EINVAL;

	if (rc == SPW_OK && !*found &&
	    spw_name_list_index(&table->folders, spw_string(name)) >= 0) {
		*found = true;
		rc = spw_table_add_path_column(table, name);
	}
	if (rc < 0 || *found)
		return rc;
	/* A survey reads the table once for all names. A search would read it once for each. */
	rc = survey(table);
	return rc < 0 ? rc : find_past_head(table, name, found);
}

/* Opening */

static int mark_batch(spw_call *call, const struct spw_row *rows, size_t count)
{
	return spw_emit(call, spw_string(""), spw_string(""));
}

/* Reads the first rows, only to report a malformed one with its line. */
static int check_first_rows(spw_table *table)
{
	static const struct spw_query no_cells;
	spw_dataset *batches = spw_table_map(table, &no_cells, mark_batch, NULL);
	struct spw_record first;

	return batches != NULL ? spw_first(batches, &first) : last_failure(table);
}

/* A mistyped field would be empty in every row, so some row must have it. */
static int require_column(spw_table *table, const char *file, const char *name)
{
	bool found;
	int rc = find_in_head(table, name, &found);

	if (rc == SPW_OK && !found)
		rc = find_past_head(table, name, &found);
	if (rc < 0 || (found && spw_table_find(table, name) != SPW_SEVERAL_COLUMNS))
		return rc;
	/* The field may be in a line that is no JSON, and that is then the fault to report. */
	if (table->layout.has_bad_line)
		rc = check_first_rows(table);
	if (rc < 0)
		return rc;
	return spw_names_refuse(env_of(table),
				spw_input_count(table->input) > 1 ? "the input" : file,
				spw_table_columns(table), name);
}

static int learn_columns(spw_table *table, const char *file,
			 const struct spw_table_options *options)
{
	bool unites =
		(is_parquet(table) || options->union_by_name) && spw_input_count(table->input) > 1;
	struct spw_names required;
	int rc = SPW_OK;

	if (is_json(table) ? !head_is_whole_table(table) : unites)
		table->knowledge = KNOWS_HEAD;
	if (is_parquet(table))
		rc = survey(table);
	if (rc == SPW_OK)
		rc = spw_table_show_path_columns(table);
	required = spw_request_list(&table->options, SPW_LIST_REQUIRED);
	/* In a plain table of CSV, the search for the header has found these columns. */
	if (table->layout.dialect.format < SPW_JSON_LINES && !options->union_by_name)
		required.count = 0;
	for (size_t i = 0; i < required.count && rc == SPW_OK; i++)
		rc = require_column(table, file, required.items[i]);
	return rc;
}

/* A spreadsheet pads a title with separators. One empty name is common, above an index. */
static bool has_title_for_header(const spw_table *table)
{
	struct spw_names columns = spw_table_columns(table);
	size_t unnamed = 0;

	for (size_t i = 0; i < columns.count; i++)
		unnamed += columns.items[i][0] == '\0';
	return unnamed > 1 && 2 * unnamed >= columns.count &&
	       spw_request_list(&table->options, SPW_LIST_REQUIRED).count == 0;
}

static void tell_oddities(const spw_table *table, const char *file)
{
	size_t titles = table->layout.title_lines;

	if (titles > 0)
		spw_job_notice(table->job, "passed over %zu line%s above the header of %s", titles,
			       titles == 1 ? "" : "s", file);
	if (has_title_for_header(table))
		spw_job_notice(table->job,
			       "the header of %s leaves most columns unnamed; if it is a title, "
			       "--skip-lines passes over it",
			       file);
	if (table->layout.seems_spaced)
		spw_job_notice(table->job,
			       "%s has a space after its separators, which stays part of "
			       "each unquoted cell",
			       file);
	if (table->layout.seems_quoted)
		spw_job_notice(table->job,
			       "%s has cells in quotes, and TSV takes those for text; --quote "
			       "reads quoted cells",
			       file);
}

/* A table without rows has whatever columns are asked of it. */
static int imagine_layout(spw_table *table, const char *file, struct spw_names required)
{
	struct spw_dialect given = table->options.flags.input;
	enum spw_table_format format = given.format ? given.format : spw_format_of_name(file);
	struct spw_layout *layout = &table->layout;
	int rc = SPW_OK;

	layout->dialect = spw_usual_dialect(
		format != SPW_ANY_FORMAT && format != SPW_PARQUET ? format : SPW_CSV);
	if (given.separator != '\0' && format != SPW_JSON_LINES)
		layout->dialect.separator = given.separator;
	layout->header.size = 0;
	spw_name_list_clear(&layout->columns);
	for (size_t i = 0; i < required.count && rc == SPW_OK; i++) {
		if (spw_table_find(table, required.items[i]) == SPW_NO_COLUMN)
			rc = spw_name_list_add(env_of(table), &layout->columns,
					       spw_string(required.items[i]));
	}
	return rc;
}

static int read_first_header(spw_table *table, const struct spw_table_options *options)
{
	const char *file;
	int rc = spw_table_read_head(table, options, &file);

	if (rc < 0)
		return rc;
	if (table->layout.empty)
		return imagine_layout(table, file, options->required);
	tell_oddities(table, file);
	return learn_columns(table, file, options);
}

static int keep_options(spw_table *table, const struct spw_table_options *options)
{
	struct spw_table_request *request = &table->options;

	request->flags = (struct spw_request_flags){
		.skip_lines = options->skip_lines,
		.input = options->dialect,
		.escape = options->escape,
		.comment = options->comment,
		.no_header = options->no_header,
		.decimal_comma = options->decimal_comma,
		.pad_rows = options->pad_rows,
		.union_by_name = options->union_by_name,
		.keep_empty_rows = options->keep_empty_rows,
	};
	/* Some programs call the doubling of a quote its escape. That needs no option. */
	if (options->escape == '"')
		request->flags.escape = '\0';
	return spw_name_list_add_all(env_of(table), &request->lists[SPW_LIST_NULLS],
				     options->nulls);
}

spw_table *spw_table_open(spw_job *job, const char *const *paths, size_t count,
			  const struct spw_table_options *options)
{
	static const struct spw_table_options defaults;
	spw_table *table;
	int rc;

	if (options == NULL)
		options = &defaults;
	if (job == NULL || SPW_REFUSE_RESERVED(job, options))
		return NULL;
	if (options->dialect.format > SPW_PARQUET || options->flags > SPW_FOLDER_COLUMNS) {
		spw_refuse(job, "no such format or flag of a table");
		return NULL;
	}
	table = spw_new(&job->env, sizeof(*table));
	if (table == NULL)
		return NULL;
	table->job = job;
	table->arena.env = &job->env;
	table->knowledge = KNOWS_ALL;
	table->source =
		spw_table_source_new(job, paths, count, options->dialect.format, table, free_table);
	if (table->source == NULL) {
		free_table(table);
		return NULL;
	}
	rc = keep_options(table, options);
	if (rc == SPW_OK)
		rc = spw_table_source_list(table->source, &table->input);
	return rc == SPW_OK && read_first_header(table, options) == SPW_OK ? table : NULL;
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
	const struct spw_buffer *header = &table->layout.header;

	return header->size > 0 ? spw_buffer_slice(header) : spw_string("");
}

struct spw_dialect spw_table_dialect(const spw_table *table, const char *output)
{
	enum spw_table_format format = output != NULL ? spw_format_of_name(output) : SPW_ANY_FORMAT;
	struct spw_dialect dialect = spw_usual_dialect(format);

	if (table == NULL)
		return dialect;
	if (format == SPW_ANY_FORMAT && output != NULL && is_parquet(table))
		dialect = spw_usual_dialect(SPW_CSV);
	else if (format == SPW_ANY_FORMAT || format == table->layout.dialect.format)
		return table->layout.dialect;
	/* Parquet has no separator, so one that is given can only be meant for the output. */
	if (is_parquet(table) && dialect.format < SPW_JSON_LINES &&
	    table->options.flags.input.separator != '\0')
		dialect.separator = table->options.flags.input.separator;
	dialect.quoted |= format == SPW_TSV && table->options.flags.input.quoted;
	return dialect;
}
