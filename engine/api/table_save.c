/*
 * engine/api/table_save.c - the actions that write Parquet, or a tree of folders.
 *
 * An output's bytes may not depend on the tasks, and so neither may its row groups. Rows are
 * therefore stored first, and cut into spans by their sizes. Each span is one task, which makes a
 * row group, or a file in each of its folders. Stored rows can also be read once more, to infer
 * exact types from them.
 *
 * Large files of text need none of that, as their own bytes tell where to cut. They are parsed
 * straight into vectors, with types from a sample.
 */
#include "engine/api/inference.h"
#include "engine/api/table_operators.h"
#include "engine/api/table_state.h"
#include "formats/columns/parse.h"
#include "formats/files/copies.h"
#include "formats/output/tree.h"
#include "formats/parquet/writer.h"
#include "formats/typed/table_writer.h"

#define ROW_GROUP_WEIGHT (64 * SPW_MIB)
#define TREE_SPAN_WEIGHT (2 * ROW_GROUP_WEIGHT)
/* No row group spans two files of text, so they must be so large on average. */
#define LEAST_FILE (8 * SPW_MIB)

/* One save on its way to a plan. */
struct saving {
	spw_job *job;
	const struct spw_table_output *output;
	struct spw_arena arena;
	struct spw_save save;
	const struct spw_type *
		*types; /* of the output's columns; a string where one is to be inferred */
	bool *is_untyped;
	uint32_t *levels; /* see formats/typed/filing.h */
	size_t count;
	struct spw_buffer text;
};

static bool is_tree(const struct spw_table_output *output)
{
	return output->partition_by.count > 0;
}

static int failure_of(const struct saving *saving)
{
	return (int)saving->job->env.error.code;
}

static int describe(spw_job *job, const char *path, const struct spw_table_output *output,
		    struct spw_save *save)
{
	static const char *const extensions[] = { "", ".csv", ".tsv", ".jsonl", ".parquet" };
	const char *suffix;

	if (output == NULL || output->dialect.format > SPW_PARQUET ||
	    output->parts > SPW_PARTITION_LIMIT || (is_tree(output) && output->parts > 0))
		return spw_job_fail(
			job, SPW_EINVAL,
			"a table's output needs a format, and has either parts or folders");
	if (SPW_REFUSE_RESERVED(job, output))
		return SPW_EINVAL;
	suffix = output->suffix != NULL ? output->suffix : extensions[output->dialect.format];
	*save = (struct spw_save){
		.destination = { path, is_tree(output) || output->parts > 0, suffix,
				 is_tree(output) },
		.style.format = is_tree(output) ? &spw_tree_output : &spw_parquet_output,
	};
	if (output->dialect.format == SPW_PARQUET || !is_tree(output))
		return SPW_OK;
	return spw_format_of_name(suffix) == SPW_PARQUET
		       ? SPW_OK
		       : spw_check_output_name(&job->env.error, path, suffix);
}

int spw_expect_table(spw_job *job, const char *path, const struct spw_table_output *output)
{
	struct spw_save save = { .destination.path = path };
	int rc = describe(job, path, output, &save);

	return rc < 0 ? rc : spw_expect_save(job, save);
}

static int begin(struct saving *saving, spw_job *job, const char *path,
		 const struct spw_table_output *output)
{
	int rc;

	*saving = (struct saving){ .job = job, .output = output, .arena.env = &job->env };
	rc = describe(job, path, output, &saving->save);
	if (rc == SPW_OK && output->dialect.format != SPW_PARQUET &&
	    (!is_tree(output) || output->dialect.format == SPW_ANY_FORMAT))
		return spw_job_fail(job, SPW_EINVAL,
				    "a table's output is Parquet, or else text in folders");
	/* An action may come before the save, and its work belongs beside the output too. */
	return rc < 0 ? rc : spw_expect_save(job, saving->save);
}

static int end(struct saving *saving, int rc)
{
	spw_buffer_release(&saving->job->env, &saving->text);
	spw_arena_release(&saving->arena);
	return rc;
}

/* Types */

enum change {
	ADD_NULLS = 1,
	FILL_VOIDS = 2, /* few programs read a column of the null type, so one that is only empty is
			   a string */
};

/* Passes a NULL on. */
static const struct spw_type *changed(struct spw_arena *arena, const struct spw_type *type,
				      unsigned changes)
{
	struct spw_type *copy = type != NULL ? spw_type_new(arena, *type) : NULL;
	const struct spw_type **children =
		copy != NULL ? spw_arena_take(arena, type->child_count * sizeof(void *)) : NULL;

	for (size_t i = 0; children != NULL && i < type->child_count; i++) {
		children[i] = changed(arena, type->children[i], changes);
		if (children[i] == NULL)
			return NULL;
	}
	if (children == NULL)
		return NULL;
	copy->children = children;
	copy->required &= !(changes & ADD_NULLS);
	if (copy->kind == SPW_KIND_NULL && (changes & FILL_VOIDS))
		copy->kind = SPW_KIND_STRING;
	return copy;
}

static int check_names(struct spw_env *env, const struct spw_type *type)
{
	struct spw_buffer padded = { 0 };
	int rc = SPW_OK;

	for (size_t i = 0; i < type->child_count && rc == SPW_OK; i++) {
		const char *name = type->children[i]->name;

		padded.size = 0;
		rc = spw_buffer_append(env, &padded, name, strlen(name) + 1);
		if (rc == SPW_OK && !spw_is_utf8(spw_buffer_slice(&padded)))
			rc = spw_error_set(
				&env->error, SPW_EDATA,
				"the name of a column is not UTF-8; name the input's --encoding");
		if (rc == SPW_OK)
			rc = check_names(env, type->children[i]);
	}
	spw_buffer_release(env, &padded);
	return rc;
}

static int take_column(struct saving *saving, size_t index, const char *name)
{
	const struct spw_output_column *column = &saving->output->columns[index];
	struct spw_arena *arena = &saving->arena;
	const struct spw_type *type = column->type;

	saving->is_untyped[index] = type == NULL && column->type_name == NULL;
	if (type == NULL)
		type = spw_type_parse(arena,
				      column->type_name != NULL ? column->type_name : "string");
	type = changed(arena, type, saving->output->adds_nulls ? ADD_NULLS : 0);
	saving->types[index] =
		spw_type_named(arena, type, spw_arena_string(arena, spw_string(name)));
	return saving->types[index] != NULL ? SPW_OK : failure_of(saving);
}

static int find_levels(struct saving *saving, struct spw_names names)
{
	struct spw_names folders = saving->output->partition_by;

	for (size_t i = 0; i < folders.count; i++) {
		int column = spw_names_find(names, folders.items[i]);

		if (column < 0)
			return spw_names_refuse(&saving->job->env, "the output", names,
						folders.items[i]);
		if (saving->levels[column] > 0 || names.items[column][0] == '\0')
			return spw_job_fail(saving->job, SPW_EINVAL,
					    "'%s' cannot name folders twice, or without a name",
					    folders.items[i]);
		saving->levels[column] = (uint32_t)i + 1;
	}
	if (folders.count > 0 && folders.count == names.count)
		return spw_job_fail(saving->job, SPW_EINVAL,
				    "--partition-by leaves no column for the files");
	return SPW_OK;
}

static int take_columns(struct saving *saving)
{
	static const struct spw_name_list none;
	struct spw_env *env = &saving->job->env;
	struct spw_name_list names = { 0 };
	size_t count = saving->output->column_count;
	int rc = SPW_OK;

	saving->count = count;
	saving->types = spw_arena_take(&saving->arena, count * sizeof(void *));
	saving->is_untyped = spw_arena_take(&saving->arena, count);
	saving->levels = spw_arena_take(&saving->arena, count * sizeof(*saving->levels));
	if (saving->types == NULL || saving->is_untyped == NULL || saving->levels == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_name_list_add(env, &names, spw_string(saving->output->columns[i].name));
	if (rc == SPW_OK)
		rc = spw_name_list_number_repeats(env, &names, &none);
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = take_column(saving, i, spw_name_list_view(&names).items[i]);
	if (rc == SPW_OK)
		rc = find_levels(saving, spw_name_list_view(&names));
	spw_name_list_release(env, &names);
	return rc;
}

static const struct spw_type *columns_of(struct saving *saving)
{
	return spw_type_nest(&saving->arena, SPW_KIND_STRUCT, saving->types, saving->count);
}

/* Appends the notation with its NUL. Passes a NULL on. */
static int add_notation(struct saving *saving, const struct spw_type *columns)
{
	int rc = columns != NULL ? spw_type_print(&saving->job->env, &saving->text, columns)
				 : failure_of(saving);

	saving->text.size += rc == SPW_OK;
	return rc;
}

static int infer_types(struct saving *saving, spw_dataset *stored)
{
	struct spw_inference inference = { .env = &saving->job->env };
	struct spw_arena *arena = &saving->arena;
	int rc;

	if (saving->output->dialect.format != SPW_PARQUET ||
	    memchr(saving->is_untyped, true, saving->count) == NULL)
		return SPW_OK;
	rc = spw_inference_init(&inference, saving->is_untyped, saving->count);
	if (rc == SPW_OK)
		rc = spw_infer(saving->job, spw_retain(stored), &inference);
	for (size_t i = 0; i < saving->count && rc == SPW_OK; i++) {
		if (saving->is_untyped[i])
			saving->types[i] = spw_type_named(
				arena,
				changed(arena, spw_guess_settle(arena, &inference.guesses[i]),
					FILL_VOIDS),
				saving->types[i]->name);
	}
	spw_inference_release(&inference);
	return rc;
}

/* Plans */

/* Makes `text` the settings of the writers, and gives the footer its part of them. */
static int settle(struct saving *saving, const struct spw_type *columns)
{
	const struct spw_table_output *output = saving->output;
	const spw_table *origin = output->origin;
	const char *suffix = saving->save.destination.suffix;
	struct spw_writer_settings settings = { output->dialect, is_tree(output) };
	struct spw_env *env = &saving->job->env;
	struct spw_slice rest = output->header;
	size_t start = sizeof(settings) + strlen(suffix) + 1;
	int rc = spw_buffer_assign(env, &saving->text, spw_bytes(&settings, sizeof(settings)));

	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &saving->text, suffix, strlen(suffix) + 1);
	if (rc == SPW_OK)
		rc = add_notation(saving, columns);
	if (rc == SPW_OK && output->dialect.format == SPW_PARQUET) {
		bool is_unchanged = origin != NULL && origin->first != NULL &&
				    spw_type_same(origin->first, columns);

		rest = is_unchanged ? spw_buffer_slice(&origin->properties) : spw_string("");
		rc = check_names(env, columns);
	}
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &saving->text, rest.data, rest.size);
	if (rc == SPW_OK && !is_tree(output))
		saving->save.style.header =
			spw_bytes(saving->text.data + start, saving->text.size - start);
	return rc;
}

/* The folders' columns leave the rows, and so the lists. */
static spw_dataset *sort_into_folders(struct saving *saving, spw_dataset *rows)
{
	size_t kept = 0;

	if (add_notation(saving, columns_of(saving)) < 0)
		return NULL;
	rows = spw_rows_by_folder(
		rows, spw_bytes(saving->levels, saving->count * sizeof(*saving->levels)),
		spw_buffer_slice(&saving->text));
	for (size_t i = 0; i < saving->count; i++) {
		saving->types[kept] = saving->types[i];
		saving->is_untyped[kept] = saving->is_untyped[i];
		kept += saving->levels[i] == 0;
	}
	saving->count = kept;
	return spw_sort_by_key(rows, NULL);
}

static int save_rows(struct saving *saving, spw_dataset *rows)
{
	const struct spw_table_output *output = saving->output;
	int rc = take_columns(saving);

	if (rc < 0)
		return rc;
	rows = spw_rows_as_values(rows, output->rows_are_keys);
	rows = spw_materialize_flat(is_tree(output) ? sort_into_folders(saving, rows) : rows);
	rc = rows != NULL ? infer_types(saving, rows) : failure_of(saving);
	if (rc == SPW_OK)
		rc = settle(saving, columns_of(saving));
	if (rc < 0)
		return rc;
	rows = spw_split_in_spans(rows, spw_max(output->parts, 1),
				  is_tree(output) ? TREE_SPAN_WEIGHT : ROW_GROUP_WEIGHT);
	rows = spw_write_rows(rows, spw_buffer_slice(&saving->text));
	return rows != NULL ? spw_run_save(rows, &saving->save) : failure_of(saving);
}

int spw_save_table(spw_dataset *rows, const char *path, const struct spw_table_output *output)
{
	struct saving saving;
	int rc;

	if (rows == NULL)
		return SPW_EINVAL;
	rc = begin(&saving, rows->job, path, output);
	return end(&saving, rc < 0 ? rc : save_rows(&saving, rows));
}

/* A table as it is */

static int save_packed(struct saving *saving, spw_table *table, const struct spw_query *query,
		       struct spw_table_request *request)
{
	struct spw_table_output output = *saving->output;
	struct spw_output_column *columns;
	struct spw_names labels;
	spw_dataset *rows;
	size_t next = 0;
	int rc = spw_table_draft_packed(table, query, request);

	labels = spw_request_list(request, SPW_LIST_LABELS);
	columns = rc == SPW_OK ? spw_arena_take(&saving->arena, labels.count * sizeof(*columns))
			       : NULL;
	rows = columns != NULL ? spw_table_packed_rows(table, request) : NULL;
	if (rows == NULL)
		return failure_of(saving);
	for (size_t i = 0; i < labels.count; i++)
		columns[i] = (struct spw_output_column){
			labels.items[i], spw_table_written_type(table, request, i, &next)
		};
	output.columns = columns;
	output.column_count = labels.count;
	output.rows_are_keys = false;
	output.origin = table;
	saving->output = &output;
	rc = save_rows(saving, rows);
	saving->output = NULL;
	return rc;
}

static bool is_cut_by_its_bytes(const spw_table *table, const struct spw_query *query,
				const struct spw_save *save)
{
	size_t files = spw_input_count(table->input);

	return !is_parquet(table) && query != NULL && query->condition_count == 0 &&
	       !save->destination.parts &&
	       (files == 1 ||
		(files > 1 && spw_copies_guess_size(table->input) / files >= LEAST_FILE));
}

static int save_vectors(struct saving *saving, spw_table *table, const struct spw_query *query,
			struct spw_table_request *request)
{
	static const struct spw_file_split split = { 1, ROW_GROUP_WEIGHT, ROW_GROUP_WEIGHT,
						     ROW_GROUP_WEIGHT };
	const struct spw_type *columns = spw_table_draft_vectors(table, query, request);
	spw_dataset *bytes;
	int rc = settle(saving, changed(&saving->arena, columns, FILL_VOIDS));

	if (rc < 0)
		return rc;
	bytes = spw_write_batches(spw_split_files(spw_retain(table->source), &split), request,
				  spw_buffer_slice(&saving->text));
	return bytes != NULL ? spw_run_save(bytes, &saving->save) : failure_of(saving);
}

static int save_once(spw_table *table, const struct spw_query *query, const char *path,
		     const struct spw_table_output *output)
{
	struct spw_table_request request = { .flags.skip_lines = 0 };
	struct saving saving;
	int rc = begin(&saving, table->job, path, output);

	if (rc == SPW_OK)
		rc = is_cut_by_its_bytes(table, query, &saving.save)
			     ? save_vectors(&saving, table, query, &request)
			     : save_packed(&saving, table, query, &request);
	spw_table_request_release(env_of(table), &request);
	return end(&saving, rc);
}

int spw_table_save(spw_table *table, const struct spw_query *query, const char *path,
		   const struct spw_table_output *output)
{
	int rc = table != NULL ? save_once(table, query, path, output) : SPW_EINVAL;

	if (rc != SPW_ETYPE)
		return rc;
	spw_job_notice(table->job,
		       "%s, as a sample had suggested; inferring the types from all rows",
		       spw_job_error(table->job));
	spw_table_widen(table);
	return save_once(table, query, path, output);
}
