/*
 * formats/table/shaper.c - decodes, filters and rewrites the rows of a batch.
 *
 * A row's fields are its cells, then the cells of its conditions, and then what its text is made
 * from. They point into the reader's window or into the arena, and last until the next batch.
 */
#include "formats/table/shaper.h"

static int ignore_row(spw_call *call, const void *where, const char *format, ...)
{
	return SPW_OK;
}

static int ignore_number(spw_call *call, const void *where, const char *column,
			 struct spw_slice cell)
{
	return SPW_OK;
}

struct spw_complaints spw_no_complaints(void)
{
	return (struct spw_complaints){ NULL, ignore_row, ignore_number };
}

int spw_shaper_init(struct spw_shaper *shaper, struct spw_env *env, const void *packed_request,
		    struct spw_complaints complaints)
{
	const struct spw_request_flags *flags = &shaper->request.flags;
	int rc = spw_table_request_unpack(env, &shaper->request, packed_request);
	struct spw_names values = spw_shaper_list(shaper, SPW_LIST_VALUES);

	shaper->env = env;
	shaper->complaints = flags->tentative ? spw_no_complaints() : complaints;
	shaper->condition_count = values.count;
	shaper->cell_count = spw_shaper_list(shaper, SPW_LIST_CELLS).count - values.count;
	for (size_t i = 0; i < values.count; i++)
		shaper->tests[i] = spw_test_of(values.items[i], flags->accepted[i],
					       flags->as_text[i], flags->decimal_comma);
	return rc < 0 ? rc : spw_typing_init(env, &shaper->typing, &shaper->request);
}

void spw_shaper_release(struct spw_shaper *shaper)
{
	spw_table_request_release(shaper->env, &shaper->request);
	spw_buffer_release(shaper->env, &shaper->picks);
	spw_buffer_release(shaper->env, &shaper->constants);
	spw_buffer_release(shaper->env, &shaper->constant_text);
	spw_buffer_release(shaper->env, &shaper->path_members);
	spw_typing_release(shaper->env, &shaper->typing);
	spw_json_paths_release(shaper->env, &shaper->paths);
	spw_json_picker_release(shaper->env, &shaper->picker);
	spw_buffer_release(shaper->env, &shaper->marked);
	spw_buffer_release(shaper->env, &shaper->field_room);
	spw_buffer_release(shaper->env, &shaper->arena);
	spw_buffer_release(shaper->env, &shaper->scratch);
}

int spw_shaper_count(const struct spw_shaper *shaper, const char *counter, size_t amount)
{
	if (amount == 0 || !shaper->request.flags.counts)
		return SPW_OK;
	return spw_counter_add(shaper->complaints.call, counter, (int64_t)amount);
}

/* JSON Lines */

/* Gives the name of a member that has no column, or leaves `*written_name` empty. */
static int find_unknown_member(struct spw_shaper *shaper, struct spw_slice object,
			       struct spw_slice *written_name)
{
	struct spw_json_scanner scanner = spw_json_scan(object);
	struct spw_json_member member;

	while (written_name->size == 0 && spw_json_next(&scanner, &member)) {
		struct spw_slice name;
		int rc = spw_json_name(shaper->env, &member, &shaper->scratch, &name);

		if (rc < 0)
			return rc;
		if (spw_name_list_index(&shaper->request.lists[SPW_LIST_COLUMNS], name) < 0)
			*written_name = member.name;
	}
	return SPW_OK;
}

static const char *advise_on_json(struct spw_slice line)
{
	struct spw_slice text = spw_json_trim(line);
	int first = text.size > 0 ? *(const char *)text.data : '\0';

	if (first == '[')
		return "; an array is read only if it is the whole file, and its items are objects";
	if (first == '{' && text.size == 1)
		return "; jq -c . puts each object on one line";
	return first == '#' ? "; --comment '#' passes over such lines" : "";
}

int spw_shaper_pick_json(struct spw_shaper *shaper, size_t *count, struct spw_slice line)
{
	enum { NAME_SHOWN = 80 };
	const struct spw_complaints *complaints = &shaper->complaints;
	struct spw_json_scanner scanner = spw_json_scan(line);
	struct spw_slice unknown = { .size = 0 };
	int rc = spw_json_paths_find(shaper->env, &shaper->paths, &scanner,
				     shaper->fields + *count * shaper->stride);

	if (rc == SPW_OK && scanner.fault != NULL)
		return complaints->reject(complaints->call, line.data,
					  "expected a JSON object on each line; at byte %zu, %s%s",
					  (size_t)(scanner.at - scanner.start) + 1, scanner.fault,
					  advise_on_json(line));
	if (rc == SPW_OK && shaper->picker.wants_all)
		rc = find_unknown_member(shaper, line, &unknown);
	if (rc < 0)
		return rc;
	if (unknown.size > 0)
		return complaints->reject(
			complaints->call, line.data,
			"the output has no column for %.*s; name the columns with "
			"--select, or " SPW_UNION_ADVICE,
			(int)spw_min(unknown.size, NAME_SHOWN), (const char *)unknown.data);
	shaper->lines[(*count)++] = spw_json_trim(line);
	return SPW_OK;
}

/* A batch */

/* Returns the row's `literals`. */
static uint64_t decode_cells(const struct spw_shaper *shaper, struct spw_slice *fields, char **room)
{
	const struct spw_name_list *nulls = &shaper->request.lists[SPW_LIST_NULLS];
	size_t count = shaper->cell_count + shaper->condition_count;
	size_t json_cells = spw_shaper_reads_json(shaper) ? shaper->cell_count : 0;
	uint64_t literals = 0;

	for (size_t i = 0; i < count; i++) {
		const void *written = fields[i].data;

		fields[i] = spw_field_decode(shaper, fields[i], room);
		/* Only a string starts elsewhere once it is decoded. */
		if (i < json_cells)
			literals |= (uint64_t)(fields[i].data == written) << i;
	}
	for (size_t i = 0; spw_name_list_count(nulls) > 0 && i < count; i++) {
		if (spw_name_list_index(nulls, fields[i]) >= 0)
			fields[i].size = 0;
	}
	return literals;
}

static int test_condition(const struct spw_shaper *shaper, size_t index,
			  const struct spw_slice *fields, bool *met)
{
	const struct spw_complaints *complaints = &shaper->complaints;
	bool decimal_comma = shaper->request.flags.decimal_comma && !spw_shaper_reads_json(shaper);
	size_t place = shaper->cell_count + index;
	enum spw_verdict verdict =
		spw_test_text(&shaper->tests[index], fields[place], decimal_comma);

	*met = verdict == SPW_MET;
	if (verdict != SPW_NO_NUMBER)
		return SPW_OK;
	return complaints->reject_number(complaints->call, fields,
					 spw_shaper_list(shaper, SPW_LIST_CELLS).items[place],
					 fields[place]);
}

static bool writes_text(const struct spw_shaper *shaper)
{
	return shaper->method >= SPW_TEXT_FIELDS;
}

/* The arena may not move while rows point into it, so it grows once for the whole batch. */
static int reserve_arena(struct spw_shaper *shaper, size_t count)
{
	size_t size = 0;
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		const struct spw_slice *fields = shaper->fields + i * shaper->stride;

		for (size_t j = 0; j < shaper->cell_count + shaper->condition_count; j++)
			size += fields[j].size;
		if (writes_text(shaper))
			rc = spw_row_text_bound(shaper, shaper->lines[i], fields, &size);
	}
	return rc < 0 ? rc : spw_buffer_grow(shaper->env, &shaper->arena, size);
}

/* Decodes the cells of each row, drops the rows that fail a condition, and writes the text. */
static int refine(struct spw_shaper *shaper, size_t count)
{
	bool replaces_surrogates =
		shaper->request.flags.whole_characters && spw_shaper_reads_json(shaper);
	int rc = reserve_arena(shaper, count);
	char *room = (char *)shaper->arena.data;

	shaper->row_count = 0;
	for (size_t i = 0; i < count && rc >= 0; i++) {
		char *decoded = room;
		struct spw_slice *fields = shaper->fields + i * shaper->stride;
		struct spw_row row = shaper->rows[i];
		bool kept = true;

		row.literals = decode_cells(shaper, fields, &room);
		for (size_t j = 0; j < shaper->condition_count && kept; j++)
			rc = test_condition(shaper, j, fields, &kept);
		if (replaces_surrogates)
			spw_replace_surrogates(decoded, (size_t)(room - decoded));
		if (kept && writes_text(shaper))
			rc = spw_row_text_write(shaper, fields, &room, &row.text, &kept);
		if (kept)
			shaper->rows[shaper->row_count++] = row;
	}
	if (rc >= 0)
		rc = spw_shaper_count(shaper, SPW_ESCAPED_CELLS, shaper->escaped_cells);
	shaper->escaped_cells = 0;
	return rc;
}

static void place_constants(struct spw_shaper *shaper, size_t count)
{
	for (size_t i = 0; i < SPW_LENGTH(shaper->constants, struct spw_constant); i++) {
		struct spw_constant constant = SPW_ITEMS(shaper->constants, struct spw_constant)[i];
		struct spw_slice field =
			spw_bytes(shaper->constant_text.data + constant.start, constant.size);

		for (size_t row = 0; row < count; row++)
			shaper->fields[row * shaper->stride + constant.pick] = field;
	}
}

/* The lines of a plain batch lie one after the other, so one quick search covers them all. */
static bool may_have_quotes(const struct spw_shaper *shaper, size_t count, enum spw_batch_kind kind)
{
	const char *start = shaper->lines[0].data;
	struct spw_slice last;

	if (count == 0 || kind != SPW_BATCH_PLAIN)
		return count > 0;
	last = shaper->lines[count - 1];
	return memchr(start, '"', (size_t)((const char *)last.data - start) + last.size) != NULL;
}

/* A key or a condition that meets such a cell would not match, so the user is told of them. */
static int count_late_quotes(const struct spw_shaper *shaper, size_t count,
			     enum spw_batch_kind kind)
{
	const struct spw_layout *layout = shaper->layout;
	size_t quoted = 0;

	if (layout->syntax.quoted || layout->seems_quoted || spw_shaper_reads_json(shaper) ||
	    !may_have_quotes(shaper, count, kind))
		return SPW_OK;
	for (size_t i = 0; i < shaper->cell_count + shaper->condition_count; i++) {
		for (size_t row = 0; row < count; row++)
			quoted += spw_csv_is_in_quotes(shaper->fields[row * shaper->stride + i]);
	}
	return spw_shaper_count(shaper, SPW_LATE_QUOTES, quoted);
}

/* An ordinary line that is copied whole has some text, or has SPW_EMPTY_ROW_MARK already. */
static bool may_need_marks(const struct spw_shaper *shaper, enum spw_batch_kind kind)
{
	const struct spw_request_flags *flags = &shaper->request.flags;

	return shaper->method != SPW_TEXT_NONE && flags->output.format < SPW_JSON_LINES &&
	       !flags->partial && (shaper->method != SPW_TEXT_LINE || kind == SPW_BATCH_UNUSUAL);
}

int spw_shaper_run(struct spw_shaper *shaper, size_t count, uint64_t origin,
		   enum spw_batch_kind kind)
{
	size_t first_written = shaper->cell_count + shaper->condition_count;
	enum spw_text_method method = shaper->method;
	size_t stride = shaper->stride;
	int rc;

	place_constants(shaper, count);
	rc = count_late_quotes(shaper, count, kind);
	if (rc < 0)
		return rc;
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
	if (kind != SPW_BATCH_PLAIN || writes_text(shaper) || shaper->condition_count > 0 ||
	    spw_shaper_list(shaper, SPW_LIST_NULLS).count > 0)
		rc = refine(shaper, count);
	return rc == SPW_OK && may_need_marks(shaper, kind) ? spw_row_text_mark(shaper) : rc;
}
