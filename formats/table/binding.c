/* formats/table/binding.c - which fields of one file a query needs, and how its text is made. */
#include "formats/columns/guess.h"
#include "formats/columns/print.h"
#include "formats/table/folders.h"
#include "formats/table/shaper.h"

#include <assert.h>

#define FIELDS_PER_BATCH 4096
/* Typed columns are handled one by one, so their batches must not get too short. */
#define TYPED_FIELDS_PER_BATCH 16384

static int append_number(struct spw_env *env, struct spw_buffer *numbers, size_t number)
{
	return spw_buffer_append(env, numbers, &(uint32_t){ (uint32_t)number }, sizeof(uint32_t));
}

static bool is_from_path(const struct spw_shaper *shaper, const char *name)
{
	return spw_name_list_index(&shaper->request.lists[SPW_LIST_FROM_PATH], spw_string(name)) >=
	       0;
}

/* Appends a value as a field of the file would have it. In JSON an integer needs no quotes. */
static int append_field(struct spw_shaper *shaper, struct spw_buffer *text, struct spw_slice value,
			const char *file)
{
	static const struct spw_type integer = { .kind = SPW_KIND_INT64 };
	struct spw_dialect dialect = shaper->layout->dialect;
	int rc = spw_buffer_grow(shaper->env, text, spw_cell_bound(dialect, value.size));
	char *end = (char *)text->data + text->size;

	if (rc < 0 || value.size == 0)
		return rc;
	if (spw_shaper_reads_json(shaper) &&
	    spw_guess_admits(&integer, (struct spw_cell){ value, SPW_CELL_TEXT }))
		end = mempcpy(end, value.data, value.size);
	else if (!spw_cell_put(&end, dialect, value))
		return spw_error_set(&shaper->env->error, SPW_EDATA,
				     "%s: its path is not UTF-8, so JSON cannot hold it", file);
	text->size = (size_t)(end - (char *)text->data);
	return SPW_OK;
}

static int append_path_value(struct spw_shaper *shaper, struct spw_buffer *text, const char *name,
			     const char *file)
{
	int rc = spw_folders_value(shaper->env, file, name, &shaper->scratch);

	return rc < 0 ? rc : append_field(shaper, text, spw_buffer_slice(&shaper->scratch), file);
}

static int add_constant(struct spw_shaper *shaper, size_t pick, const char *name, const char *file)
{
	struct spw_constant constant = { pick, shaper->constant_text.size };
	int rc = is_from_path(shaper, name)
			 ? append_path_value(shaper, &shaper->constant_text, name, file)
			 : spw_buffer_grow(shaper->env, &shaper->constant_text, 0);

	constant.size = shaper->constant_text.size - constant.start;
	return rc < 0 ? rc
		      : spw_buffer_append(shaper->env, &shaper->constants, &constant,
					  sizeof(constant));
}

/* `column` is what a search for `name` gave. */
static int add_pick(struct spw_shaper *shaper, int column, const char *name, const char *file)
{
	struct spw_env *env = shaper->env;
	int rc = SPW_OK;

	if (column == SPW_NO_COLUMN &&
	    (shaper->request.flags.union_by_name || is_from_path(shaper, name))) {
		/* The reader cuts out the first cell in its place, and the shaper replaces that. */
		rc = add_constant(shaper, SPW_LENGTH(shaper->picks, uint32_t), name, file);
		column = 0;
	} else if (column < 0) {
		rc = spw_names_refuse(env, file, spw_name_list_view(&shaper->layout->columns),
				      name);
		if (column == SPW_NO_COLUMN && shaper->request.flags.all_columns)
			spw_error_advise(&env->error, SPW_UNION_ADVICE);
	}
	return rc < 0 ? rc : append_number(env, &shaper->picks, (size_t)column);
}

static int pick_named(struct spw_shaper *shaper, struct spw_names names, const char *file)
{
	struct spw_names columns = spw_name_list_view(&shaper->layout->columns);
	int rc = SPW_OK;

	for (size_t i = 0; i < names.count && rc == SPW_OK; i++)
		rc = add_pick(shaper, spw_names_find(columns, names.items[i]), names.items[i],
			      file);
	return rc;
}

/* The file's column for one of the table's. Columns that share a name are taken in their order. */
static int find_untaken(const struct spw_shaper *shaper, const char *name, const bool *taken)
{
	const struct spw_name_list *own = &shaper->layout->columns;
	struct spw_names columns = spw_name_list_view(own);
	int column = spw_name_list_index(own, spw_string(name));

	if (column >= 0) {
		for (size_t i = (size_t)column; i < columns.count; i++) {
			if (!taken[i] && strcmp(columns.items[i], name) == 0)
				return (int)i;
		}
		return SPW_NO_COLUMN;
	}
	column = spw_names_find(columns, name);
	/* A column of a similar name will do, unless the table has that name too. */
	if (column >= 0 &&
	    (taken[column] || spw_name_list_index(&shaper->request.lists[SPW_LIST_COLUMNS],
						  spw_string(columns.items[column])) >= 0))
		return SPW_NO_COLUMN;
	return column;
}

static bool is_left_out(const struct spw_shaper *shaper, const char *column)
{
	int rename = spw_names_find(spw_shaper_list(shaper, SPW_LIST_OLD_NAMES), column);

	return rename >= 0 && spw_shaper_list(shaper, SPW_LIST_NEW_NAMES).items[rename][0] == '\0';
}

/* Picks all the table's columns, and fails if the file has another, which would be lost. */
static int pick_all(struct spw_shaper *shaper, const char *file)
{
	struct spw_names columns = spw_name_list_view(&shaper->layout->columns);
	struct spw_names written = spw_shaper_list(shaper, SPW_LIST_WRITTEN);
	bool *taken = spw_new(shaper->env, columns.count);
	int rc = taken != NULL ? SPW_OK : SPW_EMEMORY;

	for (size_t i = 0; i < written.count && rc == SPW_OK; i++) {
		int column = find_untaken(shaper, written.items[i], taken);

		if (column >= 0)
			taken[column] = true;
		rc = add_pick(shaper, column, written.items[i], file);
	}
	for (size_t i = 0; i < columns.count && rc == SPW_OK; i++) {
		if (!taken[i] && !is_left_out(shaper, columns.items[i]))
			rc = spw_error_set(&shaper->env->error, SPW_EDATA,
					   "%s has a column '%s' that the first file lacks; "
					   "name the columns to keep with --select%s",
					   file, columns.items[i],
					   shaper->request.flags.union_by_name
						   ? ""
						   : ", or " SPW_UNION_ADVICE);
	}
	spw_delete(shaper->env, taken);
	return rc;
}

/* Neighbouring columns that keep their dialect need no copy. */
static void find_span(struct spw_shaper *shaper)
{
	size_t first = shaper->cell_count + shaper->condition_count;
	uint32_t *written = SPW_ITEMS(shaper->picks, uint32_t) + first;
	size_t count = shaper->pick_count - first;

	for (size_t i = 1; i < count; i++) {
		if (written[i] != written[0] + i)
			return;
	}
	if (count == spw_name_list_view(&shaper->layout->columns).count) {
		shaper->method = SPW_TEXT_LINE;
		shaper->pick_count = first;
	} else if (count > 0) {
		shaper->method = SPW_TEXT_SPAN;
		shaper->pick_count = first + spw_min(count, 2);
		written[count > 1] = written[count - 1];
	}
}

static int bind_separated(struct spw_shaper *shaper, const char *file)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	const struct spw_layout *layout = shaper->layout;
	int rc = pick_named(shaper, spw_shaper_list(shaper, SPW_LIST_CELLS), file);

	if (rc == SPW_OK)
		rc = flags->all_columns
			     ? pick_all(shaper, file)
			     : pick_named(shaper, spw_shaper_list(shaper, SPW_LIST_WRITTEN), file);
	if (rc < 0)
		return rc;
	assert(SPW_LENGTH(shaper->picks, uint32_t) == shaper->pick_count);
	if (shaper->method == SPW_TEXT_FIELDS && shaper->constants.size == 0 &&
	    !shaper->quotes_commas && layout->syntax.newline == '\n' &&
	    spw_same_dialect(layout->dialect, flags->output))
		find_span(shaper);
	return SPW_OK;
}

static int prepare_picker(struct spw_shaper *shaper)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	bool has_written = shaper->pick_count > spw_shaper_list(shaper, SPW_LIST_CELLS).count;
	struct spw_names cells = spw_shaper_list(shaper, SPW_LIST_CELLS);
	struct spw_name_list paths = { 0 };
	int rc = spw_name_list_add_all(shaper->env, &paths, cells);

	if (rc == SPW_OK && has_written)
		rc = spw_name_list_add_all(shaper->env, &paths,
					   spw_shaper_list(shaper, SPW_LIST_WRITTEN));
	if (rc == SPW_OK)
		rc = spw_json_picker_init(shaper->env, &shaper->picker, spw_name_list_view(&paths),
					  flags->all_columns ? cells.count : shaper->pick_count);
	shaper->picker.wants_all = has_written && flags->all_columns && !flags->surveyed;
	spw_name_list_release(shaper->env, &paths);
	return rc;
}

static int add_paths(struct spw_shaper *shaper)
{
	struct spw_names cells = spw_shaper_list(shaper, SPW_LIST_CELLS);
	int rc = prepare_picker(shaper);

	shaper->has_paths = true;
	if (rc == SPW_OK)
		rc = spw_json_paths_add(shaper->env, &shaper->paths, cells, true);
	if (rc == SPW_OK && shaper->pick_count > cells.count)
		rc = spw_json_paths_add(shaper->env, &shaper->paths,
					spw_shaper_list(shaper, SPW_LIST_WRITTEN),
					!shaper->request.flags.all_columns);
	return rc;
}

/* For an object that keeps its members, and gains this one. */
static int add_path_member(struct spw_shaper *shaper, const char *name, const char *label,
			   const char *file)
{
	struct spw_buffer *members = &shaper->path_members;
	int rc = spw_buffer_append(shaper->env, members, ",", 1);
	size_t start;

	if (rc == SPW_OK)
		rc = spw_string_print(shaper->env, members, spw_string(label));
	if (rc == SPW_OK)
		rc = spw_buffer_append(shaper->env, members, ":", 1);
	start = members->size;
	if (rc == SPW_OK)
		rc = append_path_value(shaper, members, name, file);
	if (rc == SPW_OK && members->size == start)
		rc = spw_buffer_append(shaper->env, members, "null", strlen("null"));
	shaper->method = SPW_TEXT_MEMBERS;
	return rc;
}

static int bind_json(struct spw_shaper *shaper, const char *file)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	struct spw_names cells = spw_shaper_list(shaper, SPW_LIST_CELLS);
	struct spw_names written = spw_shaper_list(shaper, SPW_LIST_WRITTEN);
	int rc = SPW_OK;

	if (flags->all_columns && flags->output.format == SPW_JSON_LINES) {
		shaper->method = spw_shaper_list(shaper, SPW_LIST_OLD_NAMES).count > 0
					 ? SPW_TEXT_MEMBERS
					 : SPW_TEXT_LINE;
		shaper->pick_count = cells.count;
	}
	for (size_t i = 0; i < cells.count + written.count && rc == SPW_OK; i++) {
		const char *name =
			i < cells.count ? cells.items[i] : written.items[i - cells.count];

		if (!is_from_path(shaper, name))
			continue;
		if (i < shaper->pick_count)
			rc = add_constant(shaper, i, name, file);
		else
			rc = add_path_member(
				shaper, name,
				spw_shaper_list(shaper, SPW_LIST_LABELS).items[i - cells.count],
				file);
	}
	/* An earlier file has left the same paths. */
	return rc < 0 || shaper->has_paths ? rc : add_paths(shaper);
}

/*
 * Text of one column shows no separator, so it will be read as if that were the comma. This does
 * not hold for a user who names the separator, or implies it by decimal commas.
 */
static bool hides_its_separator(const struct spw_shaper *shaper)
{
	const struct spw_request_flags *flags = &shaper->request.flags;

	return spw_shaper_list(shaper, SPW_LIST_WRITTEN).count == 1 && !flags->partial &&
	       flags->output.format == SPW_CSV && flags->output.separator != ',' &&
	       flags->input.separator == '\0' && !flags->decimal_comma;
}

int spw_shaper_bind(struct spw_shaper *shaper, const struct spw_layout *layout, const char *file)
{
	bool has_text = shaper->request.flags.output.format != SPW_ANY_FORMAT;
	size_t fields = shaper->typing.count > 0 ? TYPED_FIELDS_PER_BATCH : FIELDS_PER_BATCH;
	int rc;

	shaper->layout = layout;
	shaper->method = has_text ? SPW_TEXT_FIELDS : SPW_TEXT_NONE;
	shaper->pick_count = spw_shaper_list(shaper, SPW_LIST_CELLS).count +
			     spw_shaper_list(shaper, SPW_LIST_WRITTEN).count;
	shaper->quotes_commas = hides_its_separator(shaper);
	shaper->picks.size = 0;
	shaper->constants.size = shaper->constant_text.size = shaper->path_members.size = 0;
	rc = spw_buffer_reserve(shaper->env, &shaper->picks, 0);
	if (rc == SPW_OK)
		rc = spw_shaper_reads_json(shaper) ? bind_json(shaper, file)
						   : bind_separated(shaper, file);
	shaper->stride = spw_max(shaper->pick_count, 1);
	shaper->most_rows = spw_clamp(fields / shaper->stride, 1, SPW_BATCH);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(shaper->env, &shaper->field_room,
					shaper->most_rows * shaper->stride *
						sizeof(struct spw_slice));
	shaper->fields = SPW_ITEMS(shaper->field_room, struct spw_slice);
	return rc;
}
