#include "formats/table/shaper.h"

#include "formats/table/json.h"

#define FIELDS_PER_BATCH 4096

static struct spw_names list(const struct spw_shaper *shaper, enum spw_request_list which)
{
	return spw_request_list(&shaper->request, which);
}

static bool reads_json(const struct spw_shaper *shaper)
{
	return shaper->layout->dialect.format == SPW_JSON_LINES;
}

int spw_shaper_init(struct spw_shaper *shaper, struct spw_env *env, const void *packed_request,
		    struct spw_complaints complaints)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	int rc = spw_table_request_unpack(env, &shaper->request, packed_request);
	struct spw_names values = list(shaper, SPW_LIST_VALUES);

	shaper->env = env;
	shaper->complaints = complaints;
	shaper->condition_count = values.count;
	shaper->cell_count = list(shaper, SPW_LIST_CELLS).count - values.count;
	for (size_t i = 0; i < values.count; i++) {
		struct spw_slice value = spw_string(values.items[i]);

		shaper->numeric[i] =
			!flags->as_text[i] &&
			(spw_decimal_parse(value, flags->decimal_comma, &shaper->bounds[i]) ||
			 spw_decimal_parse(value, false, &shaper->bounds[i]));
	}
	return rc;
}

void spw_shaper_release(struct spw_shaper *shaper)
{
	spw_table_request_release(shaper->env, &shaper->request);
	spw_buffer_release(shaper->env, &shaper->picks);
	spw_buffer_release(shaper->env, &shaper->field_room);
	spw_buffer_release(shaper->env, &shaper->arena);
	spw_buffer_release(shaper->env, &shaper->scratch);
}

/* Binding to a file */

/* Searches onwards from `from` and round, so that columns that share a name keep their order. */
static int find_next(struct spw_names columns, const char *name, size_t from)
{
	for (size_t i = 0; i < columns.count; i++) {
		size_t at = (from + i) % columns.count;

		if (strcmp(columns.items[at], name) == 0)
			return (int)at;
	}
	return spw_names_find(columns, name);
}

static int pick(struct spw_shaper *shaper, struct spw_names names, bool may_repeat,
		const char *file)
{
	struct spw_names columns = spw_name_list_view(&shaper->layout->columns);
	int column = -1;
	int rc = SPW_OK;

	for (size_t i = 0; i < names.count && rc == SPW_OK; i++) {
		column = may_repeat ? find_next(columns, names.items[i], (size_t)column + 1)
				    : spw_names_find(columns, names.items[i]);
		rc = column < 0
			     ? spw_names_refuse(shaper->env, file, columns, names.items[i])
			     : spw_buffer_append(shaper->env, &shaper->picks,
						 &(uint32_t){ (uint32_t)column }, sizeof(uint32_t));
	}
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
	size_t width = spw_name_list_view(&shaper->layout->columns).count;
	size_t usual_width = list(shaper, SPW_LIST_COLUMNS).count;
	int rc = pick(shaper, list(shaper, SPW_LIST_CELLS), false, file);

	if (rc == SPW_OK)
		rc = pick(shaper, list(shaper, SPW_LIST_WRITTEN), flags->all_columns, file);
	if (rc == SPW_OK && flags->all_columns && width != usual_width)
		rc = spw_error_set(&shaper->env->error, SPW_EDATA,
				   "%s has %zu columns and the first file %zu; "
				   "name those to keep with --select",
				   file, width, usual_width);
	if (rc == SPW_OK && shaper->method == SPW_TEXT_FIELDS &&
	    shaper->layout->syntax.newline == '\n' &&
	    spw_same_dialect(shaper->layout->dialect, flags->output))
		find_span(shaper);
	return rc;
}

int spw_shaper_bind(struct spw_shaper *shaper, const struct spw_layout *layout, const char *file)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	size_t named = list(shaper, SPW_LIST_CELLS).count;
	int rc;

	shaper->layout = layout;
	shaper->method = flags->output.format != SPW_ANY_FORMAT ? SPW_TEXT_FIELDS : SPW_TEXT_NONE;
	shaper->pick_count = named + list(shaper, SPW_LIST_WRITTEN).count;
	shaper->picks.size = 0;
	rc = spw_buffer_reserve(shaper->env, &shaper->picks, 0);
	if (rc == SPW_OK && !reads_json(shaper)) {
		rc = bind_separated(shaper, file);
	} else if (flags->all_columns && flags->output.format == SPW_JSON_LINES) {
		shaper->method = list(shaper, SPW_LIST_OLD_NAMES).count > 0 ? SPW_TEXT_MEMBERS
									    : SPW_TEXT_LINE;
		shaper->pick_count = named;
	}
	shaper->stride = spw_max(shaper->pick_count, 1);
	shaper->most_rows = spw_clamp(FIELDS_PER_BATCH / shaper->stride, 1, SPW_BATCH);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(shaper->env, &shaper->field_room,
					shaper->most_rows * shaper->stride *
						sizeof(struct spw_slice));
	shaper->fields = SPW_ITEMS(shaper->field_room, struct spw_slice);
	return rc;
}

/* JSON Lines */

/* SPW_DONE, with the reason in env->error, if the text would lose one of its fields. */
static int check_fields(struct spw_shaper *shaper, struct spw_slice object)
{
	struct spw_env *env = shaper->env;
	struct spw_json_member member;
	int rc;

	while ((rc = spw_json_take_member(env, &object, &shaper->scratch, &member)) == SPW_OK) {
		if (spw_names_index(list(shaper, SPW_LIST_COLUMNS), member.name) >= 0)
			continue;
		spw_error_format(&env->error, SPW_EDATA,
				 "the output has no column for %.*s, which the first rows lack; "
				 "name the columns with --select",
				 (int)spw_min(member.written_name.size, 80),
				 (const char *)member.written_name.data);
		return SPW_DONE;
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_shaper_pick_json(struct spw_shaper *shaper, size_t index, struct spw_slice line)
{
	struct spw_names cells = list(shaper, SPW_LIST_CELLS);
	struct spw_names written = list(shaper, SPW_LIST_WRITTEN);
	struct spw_slice *fields = shaper->fields + index * shaper->stride;
	int rc = spw_json_check(shaper->env, line);

	if (rc == SPW_OK && shaper->method == SPW_TEXT_FIELDS && shaper->request.flags.all_columns)
		rc = check_fields(shaper, line);
	if (rc == SPW_DONE) {
		rc = shaper->complaints.reject(shaper->complaints.call, line.data, "%s",
					       shaper->env->error.message);
		return rc < 0 ? rc : SPW_DONE;
	}
	shaper->lines[index] = spw_json_trim(line);
	for (size_t i = 0; i < shaper->pick_count && rc == SPW_OK; i++) {
		const char *path =
			i < cells.count ? cells.items[i] : written.items[i - cells.count];

		rc = spw_json_find(shaper->env, line, spw_string(path), &shaper->scratch,
				   &fields[i]);
	}
	return rc;
}

/* A batch */

int spw_field_decode(const struct spw_shaper *shaper, struct spw_slice *field, char **room)
{
	int first = field->size > 0 ? *(const char *)field->data : '\0';

	if (first == '"' && reads_json(shaper))
		return spw_json_unquote(shaper->env, field, room);
	if (first == '"' && shaper->layout->syntax.quoted)
		*field = spw_csv_unquote(*field, room);
	else if (first == 'n' && reads_json(shaper))
		field->size = 0;
	return SPW_OK;
}

static int decode_cells(const struct spw_shaper *shaper, struct spw_slice *fields, char **room,
			uint64_t *literals)
{
	struct spw_names nulls = list(shaper, SPW_LIST_NULLS);
	int rc = SPW_OK;

	for (size_t i = 0; i < shaper->cell_count + shaper->condition_count && rc == SPW_OK; i++) {
		const void *written = fields[i].data;

		rc = spw_field_decode(shaper, &fields[i], room);
		if (nulls.count > 0 && spw_names_index(nulls, fields[i]) >= 0)
			fields[i].size = 0;
		if (reads_json(shaper) && i < shaper->cell_count && fields[i].size > 0 &&
		    fields[i].data == written)
			*literals |= UINT64_C(1) << i;
	}
	return rc;
}

/* SPW_DONE if the cell fails the condition. */
static int test(const struct spw_shaper *shaper, size_t index, const struct spw_slice *fields)
{
	const struct spw_complaints *complaints = &shaper->complaints;
	unsigned accepted = shaper->request.flags.accepted[index];
	bool tests_order = !(accepted & SPW_LESS) != !(accepted & SPW_GREATER);
	bool decimal_comma = shaper->request.flags.decimal_comma && !reads_json(shaper);
	size_t place = shaper->cell_count + index;
	struct spw_decimal number;
	int order;

	if (tests_order && fields[place].size == 0)
		return SPW_DONE;
	if (shaper->numeric[index] && spw_decimal_parse(fields[place], decimal_comma, &number)) {
		order = spw_decimal_compare(&number, &shaper->bounds[index]);
	} else if (shaper->numeric[index] && tests_order) {
		int rc = complaints->reject_number(complaints->call, fields,
						   list(shaper, SPW_LIST_CELLS).items[place],
						   fields[place]);

		return rc < 0 ? rc : SPW_DONE;
	} else {
		order = spw_compare(fields[place],
				    spw_string(list(shaper, SPW_LIST_VALUES).items[index]));
	}
	if (order == 0)
		return accepted & SPW_EQUAL ? SPW_OK : SPW_DONE;
	return accepted & (order < 0 ? SPW_LESS : SPW_GREATER) ? SPW_OK : SPW_DONE;
}

static bool writes_text(const struct spw_shaper *shaper)
{
	return shaper->method >= SPW_TEXT_FIELDS;
}

/* Once for a batch, since rows point into it. */
static int reserve_arena(struct spw_shaper *shaper, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		const struct spw_slice *fields = shaper->fields + i * shaper->stride;

		for (size_t j = 0; j < shaper->cell_count + shaper->condition_count; j++)
			size += fields[j].size;
		if (writes_text(shaper))
			size += spw_row_text_bound(shaper, shaper->lines[i], fields);
	}
	return spw_buffer_grow(shaper->env, &shaper->arena, size);
}

/* Decodes, filters and writes the rows, of which each is at first a line. */
static int refine(struct spw_shaper *shaper, size_t count)
{
	int rc = reserve_arena(shaper, count);
	char *room = (char *)shaper->arena.data;

	shaper->row_count = 0;
	for (size_t i = 0; i < count && rc >= 0; i++) {
		struct spw_slice *fields = shaper->fields + i * shaper->stride;
		struct spw_row row = shaper->rows[i];

		rc = decode_cells(shaper, fields, &room, &row.literals);
		for (size_t j = 0; j < shaper->condition_count && rc == SPW_OK; j++)
			rc = test(shaper, j, fields);
		if (rc == SPW_OK && writes_text(shaper))
			rc = spw_row_text_write(shaper, shaper->lines[i], fields, &room, &row.text);
		if (rc == SPW_OK)
			shaper->rows[shaper->row_count++] = row;
	}
	return rc < 0 ? rc : SPW_OK;
}

int spw_shaper_run(struct spw_shaper *shaper, size_t count, uint64_t origin, bool encoded)
{
	size_t first_written = shaper->cell_count + shaper->condition_count;
	enum spw_text_method method = shaper->method;
	size_t stride = shaper->stride;

	for (size_t i = 0; i < count; i++) {
		const struct spw_slice *fields = shaper->fields + i * stride;
		struct spw_slice text = shaper->lines[i];
		uint64_t position = origin + (uintptr_t)text.data;

		if (method == SPW_TEXT_SPAN) {
			const char *start = fields[first_written].data;
			struct spw_slice last = fields[stride - 1];

			text = spw_bytes(start,
					 (size_t)((const char *)last.data - start) + last.size);
		} else if (method == SPW_TEXT_NONE) {
			text.size = 0;
		}
		shaper->rows[i] = (struct spw_row){ fields, text, position, 0 };
	}
	shaper->row_count = count;
	if (encoded || writes_text(shaper) || shaper->condition_count > 0 ||
	    list(shaper, SPW_LIST_NULLS).count > 0)
		return refine(shaper, count);
	return SPW_OK;
}
