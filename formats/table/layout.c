/*
 * formats/table/layout.c - finding a file's header.
 *
 * Each line in turn is read as a row under each possible dialect, until one holds the
 * required columns. Lines above it need not be well formed. Every task that reads the
 * file does this again, and the file alone decides what it finds.
 */
#include "formats/table/layout.h"

#include "formats/files/copies.h"
#include "formats/files/decoder.h"
#include "formats/table/json.h"

#include <stdio.h>
#include <strings.h>

#define BOM "\xef\xbb\xbf"
#define FIRST_HEAD (64 * SPW_KIB)
#define MOST_LINES 1000 /* above a header */
#define MOST_DIALECTS 5

struct search {
	struct spw_env *env;
	struct spw_layout *layout;
	const struct spw_request_flags *flags;
	struct spw_names required; /* of a header */
	const char *name;
	enum spw_table_format format; /* as given, or by the name */
	struct spw_dialect dialects[MOST_DIALECTS];
	size_t dialect_count;
	size_t best_score; /* of the rows that failed, the likeliest has its fault in env->error */
};

static bool take_extension(const char *name, size_t *size, const char *extension)
{
	size_t length = strlen(extension);
	bool found = *size >= length && strncasecmp(name + *size - length, extension, length) == 0;

	*size -= found ? length : 0;
	return found;
}

enum spw_table_format spw_format_of_name(const char *name)
{
	static const char *const archives[] = { ".gz", ".zst", ".bz2", ".xz" };
	static const struct {
		const char *extension;
		enum spw_table_format format;
	} known[] = {
		{ ".csv", SPW_CSV },           { ".tsv", SPW_TSV },
		{ ".tab", SPW_TSV },           { ".jsonl", SPW_JSON_LINES },
		{ ".ndjson", SPW_JSON_LINES }, { ".json", SPW_JSON_LINES },
	};
	size_t size = strlen(name);

	for (size_t i = 0; i < SPW_COUNT(archives); i++)
		take_extension(name, &size, archives[i]);
	for (size_t i = 0; i < SPW_COUNT(known); i++) {
		if (take_extension(name, &size, known[i].extension))
			return known[i].format;
	}
	return SPW_ANY_FORMAT;
}

static void add_dialect(struct search *search, enum spw_table_format format, char separator)
{
	bool is_tsv = format == SPW_TSV || (format == SPW_ANY_FORMAT && separator == '\t');

	search->dialects[search->dialect_count++] =
		(struct spw_dialect){ is_tsv ? SPW_TSV : SPW_CSV, separator,
				      !is_tsv || search->flags->input.quoted };
}

/* The likeliest first, which matters when no names can tell them apart. */
static void list_dialects(struct search *search, enum spw_table_format format)
{
	const struct spw_dialect *given = &search->flags->input;
	const char *others = search->flags->decimal_comma ? ";|," : ",;|";

	search->format = format;
	search->dialect_count = 0;
	if (given->separator != '\0') {
		add_dialect(search, format, given->separator);
		return;
	}
	if (format != SPW_CSV)
		add_dialect(search, SPW_TSV, '\t');
	if (format == SPW_TSV && search->required.count == 0)
		return;
	for (; *others != '\0'; others++)
		add_dialect(search, SPW_CSV, *others);
	if (format == SPW_CSV)
		add_dialect(search, SPW_CSV, '\t');
}

static int name_columns(struct search *search, struct spw_slice row)
{
	struct spw_layout *layout = search->layout;
	struct spw_slice cell;
	int rc = spw_buffer_reserve(search->env, &layout->scratch, row.size + 32);

	spw_name_list_clear(&layout->columns);
	for (size_t n = 1; rc == SPW_OK && spw_csv_take_cell(&row, layout->syntax, &cell); n++) {
		char *room = (char *)layout->scratch.data;

		if (search->flags->no_header)
			cell = spw_bytes(room, (size_t)sprintf(room, "%zu", n));
		else if (layout->syntax.quoted && cell.size > 0 && *(const char *)cell.data == '"')
			cell = spw_csv_unquote(cell, &room);
		rc = spw_name_list_add(search->env, &layout->columns, cell);
	}
	return rc;
}

/* True if the columns will do. If not, keeps the reason unless a likelier row has failed. */
static bool holds_required(struct search *search)
{
	struct spw_names columns = spw_name_list_view(&search->layout->columns);
	const char *missing = NULL;
	size_t score = 1 + (columns.count > 1);

	for (size_t i = search->required.count; i-- > 0;) {
		if (spw_names_find(columns, search->required.items[i]) == SPW_NO_COLUMN)
			missing = search->required.items[i];
		else
			score += 2;
	}
	if (missing != NULL && score > search->best_score) {
		search->best_score = score;
		spw_names_refuse(search->env, search->name, columns, missing);
		if (!search->layout->syntax.quoted && columns.items[0][0] == '"')
			spw_error_advise(&search->env->error, "--quote reads quoted cells");
	}
	return missing == NULL;
}

enum verdict { NOT_HEADER, ONE_COLUMN, HEADER, CUT_SHORT };

/* Reads the row at `start` in a dialect, into the layout. Returns a verdict or a failure. */
static int try_row(struct search *search, size_t start, struct spw_dialect dialect)
{
	struct spw_layout *layout = search->layout;
	const uint8_t *text = layout->head.data + start;
	size_t size = layout->head.size - start;
	struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
	struct spw_slice row;
	size_t end;
	int rc;

	layout->dialect = dialect;
	layout->syntax.separator = (uint8_t)dialect.separator;
	layout->syntax.quoted = dialect.quoted;
	end = spw_csv_walk_row(&walk, layout->syntax, text, size);
	/* A title's stray quote is not worth following to the end of the file. */
	if (walk.misquoted ||
	    (end == size && walk.multiline && size >= FIRST_HEAD && search->required.count > 0))
		return NOT_HEADER;
	if (end == size && !layout->head_is_all)
		return CUT_SHORT;
	if (walk.state == SPW_CSV_QUOTED)
		return NOT_HEADER;
	row = spw_without_cr(text, end);
	rc = name_columns(search, row);
	if (rc < 0 || !holds_required(search))
		return rc < 0 ? rc : NOT_HEADER;
	layout->header = search->flags->no_header ? spw_bytes(text, 0) : row;
	layout->first_row = search->flags->no_header ? start : start + spw_min(end + 1, size);
	return spw_name_list_view(&layout->columns).count > 1 ? HEADER : ONE_COLUMN;
}

/* A row is taken for one column only if no separator divides it, and then for CSV if in doubt. */
static int try_line(struct search *search, size_t start)
{
	const struct spw_dialect *single = NULL;

	for (size_t i = 0; i < search->dialect_count; i++) {
		int verdict = try_row(search, start, search->dialects[i]);

		if (verdict == ONE_COLUMN &&
		    (single == NULL || (single->format == SPW_TSV && search->format != SPW_TSV)))
			single = &search->dialects[i];
		else if (verdict != ONE_COLUMN && verdict != NOT_HEADER)
			return verdict;
	}
	return single != NULL ? try_row(search, start, *single) : NOT_HEADER;
}

/* An empty row in any dialect, or the "sep=;" with which Excel is told the separator. */
static bool says_nothing(const char *line, size_t size)
{
	size_t blanks = 0;

	while (blanks < size && line[blanks] != '\0' && strchr(" \t\r,;|", line[blanks]) != NULL)
		blanks++;
	return blanks == size || (size == 5 && memcmp(line, "sep=", 4) == 0);
}

static uint8_t find_newline(struct spw_slice head)
{
	const char *text = head.data;
	const char *cr = memchr(text, '\r', head.size);

	if (cr == NULL || memchr(text, '\n', (size_t)(cr - text)) != NULL)
		return '\n';
	while (cr < text + head.size && *cr == '\r')
		cr++;
	return cr < text + head.size && *cr != '\n' ? '\r' : '\n';
}

/* These two return SPW_DONE if they need more of the file. */

static int find_header(struct search *search, size_t start)
{
	struct spw_layout *layout = search->layout;
	const struct spw_buffer *head = &layout->head;
	size_t tried = 0;

	layout->syntax.newline = find_newline(spw_buffer_slice(head));
	search->best_score = 0;
	while (start < head->size && tried < (search->required.count > 0 ? MOST_LINES : 1)) {
		const uint8_t *line = head->data + start;
		const uint8_t *end = memchr(line, layout->syntax.newline, head->size - start);
		size_t size = end != NULL ? (size_t)(end - line) : head->size - start;
		int verdict = NOT_HEADER;

		if (!says_nothing((const char *)line, spw_without_cr(line, size).size)) {
			verdict = try_line(search, start);
			tried++;
		}
		if (verdict < 0 || verdict == HEADER || verdict == ONE_COLUMN)
			return verdict < 0 ? verdict : SPW_OK;
		start += size + 1;
		if (!layout->head_is_all && (verdict == CUT_SHORT || start >= head->size) &&
		    search->best_score == 0)
			return SPW_DONE;
	}
	layout->empty = tried == 0;
	if (layout->empty)
		return SPW_OK;
	if (search->best_score > 0)
		return SPW_EDATA;
	return spw_error_set(&search->env->error, SPW_EDATA,
			     "%s: the quotes in its first row do not pair up", search->name);
}

static int examine_head(struct search *search)
{
	struct spw_layout *layout = search->layout;
	const struct spw_dialect *given = &search->flags->input;
	const uint8_t *head = layout->head.data;
	size_t size = layout->head.size;
	size_t start = size >= strlen(BOM) && memcmp(head, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
	struct spw_slice text = spw_json_trim(spw_bytes(head + start, size - start));
	enum spw_table_format format =
		given->format != SPW_ANY_FORMAT ? given->format : spw_format_of_name(search->name);

	if (spw_window_refuse_utf16(search->env, search->name, spw_bytes(head, size)) < 0)
		return SPW_EDATA;
	if (size >= 2 && (head[0] == '\0') != (head[1] == '\0'))
		return spw_error_set(&search->env->error, SPW_EDATA,
				     "%s looks like UTF-16; read it with --encoding UTF-16%s",
				     search->name, head[0] == '\0' ? "BE" : "LE");
	if (format == SPW_ANY_FORMAT && given->separator == '\0' && text.size > 0 &&
	    *(const char *)text.data == '{')
		format = SPW_JSON_LINES;
	if (format != SPW_JSON_LINES) {
		list_dialects(search, format);
		return find_header(search, start);
	}
	layout->dialect = (struct spw_dialect){ SPW_JSON_LINES, ',', false };
	layout->syntax = (struct spw_csv_syntax){ ' ', find_newline(text), false };
	layout->first_row = start;
	layout->header = spw_bytes(head, 0);
	layout->empty = text.size == 0 && layout->head_is_all;
	spw_name_list_clear(&layout->columns);
	if (layout->head_is_all || memchr(text.data, layout->syntax.newline, text.size) != NULL)
		return SPW_OK;
	return SPW_DONE;
}

static int read_head(struct spw_env *env, struct spw_layout *layout, const struct spw_input *input,
		     const struct spw_input_file *file, size_t size)
{
	struct spw_window window = { .buffer = layout->head };
	int rc = spw_window_open(env, &window, input, file, 0, size);

	while (rc == SPW_OK && spw_window_size(&window) <= size)
		rc = spw_window_fill(env, &window);
	spw_window_close(env, &window);
	layout->head = window.buffer;
	layout->head.size = spw_min(layout->head.size, size);
	layout->head_is_all = rc == SPW_DONE;
	return rc < 0 ? rc : SPW_OK;
}

static int decode_head(struct spw_env *env, struct spw_layout *layout,
		       const struct spw_input *input, const struct spw_input_file *file,
		       size_t size)
{
	struct spw_input_file decoded = *file;
	struct spw_decoder decoder;
	int rc = spw_decoder_open(&decoder, env, input, layout->copy_id);

	if (rc == SPW_OK)
		rc = spw_decoder_begin(&decoder, file);
	while (rc == SPW_OK && spw_decoder_size(&decoder) <= size)
		rc = spw_decoder_step(&decoder);
	spw_decoder_note(&decoder, &decoded, SPW_COPY_MADE);
	spw_decoder_release(&decoder);
	if (rc >= 0)
		rc = read_head(env, layout, input, &decoded, size);
	spw_copy_drop(env, &decoded);
	return rc;
}

int spw_layout_read(struct spw_env *env, struct spw_layout *layout,
		    const struct spw_table_request *request, const struct spw_input *input,
		    const struct spw_input_file *file)
{
	struct search search = { .env = env,
				 .layout = layout,
				 .flags = &request->flags,
				 .name = spw_input_text(input, file->name) };
	int rc = SPW_DONE;

	if (!request->flags.no_header)
		search.required = spw_request_list(request, SPW_LIST_REQUIRED);
	for (size_t size = FIRST_HEAD; rc == SPW_DONE; size *= 2) {
		layout->empty = false;
		rc = file->copy.state == SPW_COPY_WANTED
			     ? decode_head(env, layout, input, file, size)
			     : read_head(env, layout, input, file, size);
		if (rc == SPW_OK)
			rc = examine_head(&search);
	}
	if (rc == SPW_EMEMORY)
		spw_error_prefix(&env->error, "%s: reading its first row", search.name);
	return rc;
}

static int survey_object(struct spw_env *env, struct spw_layout *layout, struct spw_slice object)
{
	struct spw_json_member member;
	int rc;

	while ((rc = spw_json_take_member(env, &object, &layout->scratch, &member)) == SPW_OK) {
		if (spw_names_index(spw_name_list_view(&layout->columns), member.name) < 0)
			rc = spw_name_list_add(env, &layout->columns, member.name);
		if (rc < 0)
			break;
	}
	return rc < 0 ? rc : SPW_OK;
}

/* Takes the next line of the head that is an object, or returns SPW_DONE. */
static int take_object(struct spw_env *env, const struct spw_layout *layout, size_t *offset,
		       struct spw_slice *object)
{
	int rc = SPW_DONE;

	while (rc == SPW_DONE && *offset < layout->head.size) {
		const uint8_t *line = layout->head.data + *offset;
		size_t left = layout->head.size - *offset;
		const uint8_t *end = memchr(line, layout->syntax.newline, left);

		*object = spw_bytes(line, end != NULL ? (size_t)(end - line) : left);
		*offset += object->size + 1;
		rc = spw_json_check(env, *object);
	}
	return rc;
}

/* SPW_DONE if no row of the head has it. */
static int find_field(struct spw_env *env, struct spw_layout *layout, const char *path)
{
	struct spw_slice value = { .size = 0 };
	struct spw_slice object;
	size_t offset = layout->first_row;
	int rc = SPW_OK;

	if (spw_names_find(spw_name_list_view(&layout->columns), path) >= 0)
		return SPW_OK;
	while (rc == SPW_OK && value.size == 0 &&
	       (rc = take_object(env, layout, &offset, &object)) == SPW_OK)
		rc = spw_json_find(env, object, spw_string(path), &layout->scratch, &value);
	return rc;
}

int spw_layout_survey_json(struct spw_env *env, struct spw_layout *layout,
			   struct spw_names required, const char **absent, bool *certain)
{
	struct spw_slice object;
	size_t offset = layout->first_row;
	int rc = SPW_OK;

	while (rc == SPW_OK && (rc = take_object(env, layout, &offset, &object)) == SPW_OK)
		rc = survey_object(env, layout, object);
	*absent = NULL;
	*certain = layout->head_is_all;
	/* If no line is an object, the reader has more to say than that a field is missing. */
	for (size_t i = required.count; i-- > 0 && rc >= 0 && layout->columns.items.size > 0;) {
		rc = find_field(env, layout, required.items[i]);
		if (rc == SPW_DONE)
			*absent = required.items[i];
	}
	return rc < 0 ? rc : SPW_OK;
}

void spw_layout_release(struct spw_env *env, struct spw_layout *layout)
{
	spw_name_list_release(env, &layout->columns);
	spw_buffer_release(env, &layout->head);
	spw_buffer_release(env, &layout->scratch);
}
