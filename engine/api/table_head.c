/*
 * engine/api/table_head.c - what a table's first file, its paths and its user say of its columns.
 *
 * A column that a file has itself counts before a folder of the same name. Whether it has one shows
 * only in its header, yet a condition on a folder decides which file is read for that. So named
 * folders are first taken for columns, and the choice is made again whenever a header proves that
 * wrong.
 */
#include "engine/api/table_state.h"
#include "formats/columns/guess.h"
#include "formats/parquet/file.h"
#include "formats/table/folders.h"
#include "formats/typed/parquet_reader.h"

static struct spw_name_list *list_of(spw_table *table, enum spw_request_list list)
{
	return &table->options.lists[list];
}

static bool has(const struct spw_name_list *list, const char *name)
{
	return spw_name_list_index(list, spw_string(name)) >= 0;
}

/* Types */

static int set_stored(spw_table *table, const struct spw_type *columns)
{
	int rc = SPW_OK;

	if (columns == NULL)
		return last_failure(table);
	table->stored = columns;
	for (size_t i = spw_name_list_count(&table->layout.columns);
	     i < columns->child_count && rc == SPW_OK; i++)
		rc = spw_layout_add_column(env_of(table), &table->layout,
					   columns->children[i]->name);
	return rc;
}

int spw_table_unite(spw_table *table, const char *notation)
{
	struct spw_arena own = { .env = env_of(table) };
	const struct spw_type *columns = spw_type_parse(&own, notation);
	const struct spw_type *united =
		columns != NULL ? spw_type_unite(&own, table->stored, columns) : NULL;
	bool is_new = united != NULL && !spw_type_same(united, table->stored);

	/* Most files bring nothing new, and must leave nothing in the table's arena. */
	if (is_new)
		united = spw_type_copy(&table->arena, united);
	spw_arena_release(&own);
	if (united == NULL)
		return last_failure(table);
	return is_new ? set_stored(table, united) : SPW_OK;
}

/* A struct with this field in place of the one at `index`, or added if that is past the last. */
static const struct spw_type *with_field(spw_table *table, const struct spw_type *type,
					 size_t index, const struct spw_type *field)
{
	size_t count = type != NULL ? type->child_count : 0;
	const struct spw_type **fields = spw_new(env_of(table), (count + 1) * sizeof(void *));

	if (fields == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++)
		fields[i] = type->children[i];
	fields[spw_min(index, count)] = field;
	type = spw_type_nest(&table->arena, SPW_KIND_STRUCT, fields, count + (index >= count));
	spw_delete(env_of(table), (void *)fields);
	return type;
}

const struct spw_type *spw_table_type(const spw_table *table, const char *name)
{
	int column = spw_table_find(table, name);

	if (column >= 0)
		name = spw_table_columns(table).items[column];
	if (is_parquet(table))
		return spw_type_at(table->stored, name);
	column =
		table->declared != NULL ? spw_type_field(table->declared, spw_string(name), 0) : -1;
	return column >= 0 ? table->declared->children[column] : NULL;
}

static int declare(spw_table *table, const char *name, const char *notation)
{
	int column = spw_table_find(table, name);
	const struct spw_type *type;

	if (column >= 0)
		name = spw_table_columns(table).items[column];
	name = spw_arena_string(&table->arena, spw_string(name));
	type = spw_type_named(&table->arena, spw_type_parse(&table->arena, notation), name);
	if (type == NULL)
		return last_failure(table);
	if (is_parquet(table) && column < 0)
		return spw_job_fail(table->job, SPW_EINVAL,
				    "'%s' is a nested field; declare the type of its column", name);
	if (is_parquet(table))
		return set_stored(table, with_field(table, table->stored, (size_t)column, type));
	if (spw_table_type(table, name) != NULL)
		return spw_job_fail(table->job, SPW_EINVAL, "the type of '%s' is declared twice",
				    name);
	table->declared = with_field(table, table->declared, SIZE_MAX, type);
	return table->declared != NULL ? SPW_OK : last_failure(table);
}

int spw_table_declare(spw_table *table, const char *column, const char *type)
{
	bool found = false;
	int rc = spw_table_has(table, column, &found);

	if (rc < 0 || found)
		return rc < 0 ? rc : declare(table, column, type);
	return spw_names_refuse(env_of(table), "the table", spw_table_columns(table), column);
}

/* Columns from paths */

static const struct spw_type *guess_from_paths(spw_table *table, const char *name)
{
	struct spw_env *env = env_of(table);
	struct spw_guess guess = { .facts.signs = 0 };
	struct spw_buffer value = { 0 };
	struct spw_type *type = NULL;
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(table->input) && rc >= 0; i++) {
		rc = spw_folders_value(env, spw_input_name(table->input, i), name, &value);
		if (rc == SPW_OK && value.size > 0)
			rc = spw_guess_add(
				env, &guess,
				(struct spw_cell){ spw_buffer_slice(&value), SPW_CELL_TEXT }, NULL);
	}
	if (rc >= 0)
		type = spw_guess_settle(&table->arena, &guess);
	if (type != NULL && (type->kind == SPW_KIND_NULL || strcmp(name, SPW_FILE_COLUMN) == 0))
		type = spw_type_new(&table->arena, (struct spw_type){ .kind = SPW_KIND_STRING });
	spw_buffer_release(env, &value);
	return spw_type_named(&table->arena, type,
			      spw_arena_string(&table->arena, spw_string(name)));
}

int spw_table_add_path_column(spw_table *table, const char *name)
{
	int rc = spw_name_list_include(env_of(table), list_of(table, SPW_LIST_FROM_PATH),
				       spw_string(name));

	table->options.flags.reads_paths = true;
	if (rc < 0 || has(&table->layout.columns, name))
		return rc;
	if (is_parquet(table))
		return set_stored(table, with_field(table, table->stored, SIZE_MAX,
						    guess_from_paths(table, name)));
	return spw_layout_add_column(env_of(table), &table->layout, name);
}

int spw_table_show_path_columns(spw_table *table)
{
	struct spw_names folders = spw_name_list_view(&table->folders);
	int rc = SPW_OK;

	for (size_t i = 0; i < folders.count && rc == SPW_OK; i++) {
		if (has(list_of(table, SPW_LIST_FROM_PATH), folders.items[i]))
			rc = spw_table_add_path_column(table, folders.items[i]);
	}
	return rc;
}

static bool is_named(const struct spw_table_options *options, const char *name)
{
	bool named = (options->flags & SPW_FOLDER_COLUMNS) && strcmp(name, SPW_FILE_COLUMN) != 0;

	for (size_t i = 0; i < options->required.count; i++)
		named |= strcmp(options->required.items[i], name) == 0;
	for (size_t i = 0; i < options->condition_count; i++)
		named |= strcmp(options->conditions[i].column, name) == 0;
	return named;
}

/* Takes the named folders for columns, but for those in `own`. */
static int choose_path_columns(spw_table *table, const struct spw_table_options *options,
			       const struct spw_name_list *own)
{
	struct spw_names folders = spw_name_list_view(&table->folders);
	int rc = SPW_OK;

	spw_name_list_clear(list_of(table, SPW_LIST_FROM_PATH));
	spw_name_list_clear(list_of(table, SPW_LIST_FOLDER_TESTS));
	for (size_t i = 0; i < folders.count && rc == SPW_OK; i++) {
		if (is_named(options, folders.items[i]) && !has(own, folders.items[i]))
			rc = spw_name_list_add(env_of(table), list_of(table, SPW_LIST_FROM_PATH),
					       spw_string(folders.items[i]));
	}
	for (size_t i = 0; i < options->condition_count && rc == SPW_OK; i++)
		rc = spw_folders_add_test(env_of(table), &table->options, &options->conditions[i]);
	table->options.flags.reads_paths =
		spw_name_list_count(list_of(table, SPW_LIST_FROM_PATH)) > 0;
	return rc;
}

static int require(spw_table *table, struct spw_names names, bool with_path_columns)
{
	int rc = SPW_OK;

	spw_name_list_clear(list_of(table, SPW_LIST_REQUIRED));
	for (size_t i = 0; i < names.count && rc == SPW_OK; i++) {
		if (with_path_columns || !has(list_of(table, SPW_LIST_FROM_PATH), names.items[i]))
			rc = spw_name_list_add(env_of(table), list_of(table, SPW_LIST_REQUIRED),
					       spw_string(names.items[i]));
	}
	return rc;
}

/* The head of one file */

static int holds_parquet(spw_table *table, const struct spw_input_file *file, bool *holds)
{
	unsigned format = table->options.flags.input.format;
	struct spw_window window = { .is_open = false };
	uint8_t start[SPW_PADDING];
	size_t size = 0;
	int rc;

	*holds = format == SPW_PARQUET;
	if (format != SPW_ANY_FORMAT || file->decoding != SPW_AS_STORED)
		return SPW_OK;
	rc = spw_window_open(env_of(table), &window, table->input, file, 0, 0);
	if (rc == SPW_OK)
		rc = spw_window_peek_some(env_of(table), &window, start, sizeof(start), 0, &size);
	*holds = spw_is_parquet_start(spw_bytes(start, size)) ||
		 (spw_is_parquet_name(window.name) && !table->input->compression.given);
	spw_window_release(env_of(table), &window);
	return rc;
}

static int read_parquet_head(spw_table *table, const struct spw_input_file *file)
{
	const struct spw_request_flags *flags = &table->options.flags;
	struct spw_parquet_file parquet = { .rows = 0 };
	int rc = spw_parquet_open(env_of(table), &parquet, table->input, file);

	table->source->source.data.format = &spw_parquet_source;
	table->layout.dialect = spw_usual_dialect(SPW_PARQUET);
	table->layout.empty = false;
	table->properties.size = 0;
	spw_name_list_clear(&table->layout.columns);
	if (rc == SPW_OK && (flags->no_header || flags->skip_lines > 0 || flags->comment != '\0'))
		rc = spw_job_fail(
			table->job, SPW_EINVAL,
			"%s is Parquet, and --no-header, --skip-lines and --comment are for text",
			parquet.window.name);
	if (rc == SPW_OK)
		rc = set_stored(table, spw_type_copy(&table->arena, parquet.schema.columns));
	if (rc == SPW_OK)
		rc = spw_parquet_type_properties(&parquet, &table->properties);
	table->first = table->stored;
	spw_parquet_close(env_of(table), &parquet);
	return rc;
}

static int read_text_head(spw_table *table, const struct spw_input_file *file,
			  struct spw_names required)
{
	struct spw_layout *layout = &table->layout;
	int rc = require(table, required, true);

	if (rc == SPW_OK)
		rc = spw_layout_read(env_of(table), layout, &table->options, table->input, file);
	if (rc == SPW_EDATA && table->options.flags.reads_paths &&
	    (rc = require(table, required, false)) == SPW_OK)
		rc = spw_layout_read(env_of(table), layout, &table->options, table->input, file);
	/* No task runs here that could go on with the decoder. */
	spw_env_drop_kept(env_of(table));
	table->source->source.data.files.needs_start = layout->is_array;
	if (rc < 0 || layout->empty || layout->dialect.format != SPW_JSON_LINES)
		return rc;
	return spw_survey_head(env_of(table), layout);
}

/* If the folders rule out every file, the first still tells the columns. */
static int read_first_head(spw_table *table, struct spw_names required, const char **name)
{
	const struct spw_input *input = table->input;
	uint64_t position = 0;
	int rc = spw_folders_skip(env_of(table), &table->options, input, &position, input->size);

	table->layout.empty = true;
	*name = "";
	for (size_t i = rc == SPW_OK ? spw_input_find(input, position) : 0;
	     rc >= 0 && i < spw_input_count(input) && table->layout.empty; i++) {
		const struct spw_input_file *file = spw_input_file(input, i);
		bool is_in_parquet;

		*name = spw_input_name(input, i);
		rc = holds_parquet(table, file, &is_in_parquet);
		if (rc == SPW_OK)
			rc = is_in_parquet ? read_parquet_head(table, file)
					   : read_text_head(table, file, required);
	}
	return rc < 0 ? rc : SPW_OK;
}

/* Adds those of the path columns that the head has itself. */
static int find_own_columns(spw_table *table, struct spw_name_list *own)
{
	struct spw_names names = spw_request_list(&table->options, SPW_LIST_FROM_PATH);
	int rc = SPW_OK;

	for (size_t i = 0; i < names.count && rc == SPW_OK && !table->layout.empty; i++) {
		if (spw_table_find(table, names.items[i]) != SPW_NO_COLUMN)
			rc = spw_name_list_add(env_of(table), own, spw_string(names.items[i]));
	}
	return rc;
}

int spw_table_read_head(spw_table *table, const struct spw_table_options *options,
			const char **file)
{
	struct spw_name_list own = { 0 };
	size_t known;
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_input_count(table->input) && rc == SPW_OK; i++)
		rc = spw_folders_list(env_of(table), spw_input_name(table->input, i),
				      &table->folders);
	if (rc == SPW_OK)
		rc = spw_name_list_include(env_of(table), &table->folders,
					   spw_string(SPW_FILE_COLUMN));
	do {
		known = spw_name_list_count(&own);
		if (rc == SPW_OK)
			rc = choose_path_columns(table, options, &own);
		if (rc == SPW_OK)
			rc = read_first_head(table, options->required, file);
		if (rc == SPW_OK)
			rc = find_own_columns(table, &own);
	} while (rc == SPW_OK && spw_name_list_count(&own) > known);
	spw_name_list_release(env_of(table), &own);
	if (rc == SPW_OK)
		rc = spw_folders_rule_out(env_of(table), &table->options,
					  &table->source->source.data.files);
	return rc < 0 ? rc : require(table, options->required, false);
}
