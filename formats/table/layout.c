/*
 * formats/table/layout.c - finding a file's header.
 *
 * Each line in turn is read as a row under each possible dialect, until one holds the
 * required columns. Titles above it need not be well formed. But a line above it that is as
 * full as it is would be the true header, and the match a row of data: that is an error.
 * Every task that reads the file searches again, and the file alone decides what it finds.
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
	/* Of the rejected rows, the one most like a header: its score. Its fault is in env->error.
	 */
	size_t best_score;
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
	static const char *const archives[] = { ".gz", ".zst", ".bz2", ".xz", ".lz4", ".deflate" };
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

/* Lists the likeliest dialect first. That one wins if the required names fit several. */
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

/* Makes the row the layout's header, and its cells the columns. */
static int name_columns(struct search *search, struct spw_slice row, bool irregular)
{
	struct spw_layout *layout = search->layout;
	struct spw_slice cell;
	int rc = spw_buffer_reserve(search->env, &layout->scratch, row.size + 32);

	if (rc == SPW_OK)
		rc = spw_buffer_assign(search->env, &layout->header, row);
	if (rc < 0)
		return rc;
	if (irregular)
		layout->header.size =
			spw_csv_regularize(row, layout->syntax, layout->header.data).size;
	row = spw_csv_unmark(irregular ? spw_buffer_slice(&layout->header) : row, layout->syntax);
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

/* Walks the row at the start of `text`, and takes spaces around quotes for padding if that works.
 */
static size_t walk_header(struct spw_csv_walk *walk, struct spw_csv_syntax *syntax,
			  const uint8_t *text, size_t size)
{
	size_t padded_end;
	size_t end;
	struct spw_csv_walk padded = { .state = SPW_CSV_ROW_START };

	*walk = padded;
	syntax->padded = true;
	padded_end = spw_csv_walk_row(&padded, *syntax, text, size);
	syntax->padded = false;
	end = spw_csv_walk_row(walk, *syntax, text, size);
	if (!padded.irregular || padded.misquoted || spw_csv_in_quotes(&padded))
		return end;
	syntax->padded = true;
	*walk = padded;
	return padded_end;
}

enum verdict { NOT_HEADER, ONE_COLUMN, HEADER, CUT_SHORT };

/* Reads the row at `start` in a dialect, into the layout. Returns a verdict or a failure. */
static int try_row(struct search *search, size_t start, struct spw_dialect dialect)
{
	struct spw_layout *layout = search->layout;
	const uint8_t *text = layout->head.data + start;
	size_t size = layout->head.size - start;
	struct spw_csv_walk walk;
	size_t end;
	int rc;

	layout->dialect = dialect;
	layout->syntax.separator = (uint8_t)dialect.separator;
	layout->syntax.quoted = dialect.quoted;
	end = walk_header(&walk, &layout->syntax, text, size);
	/* A title's stray quote is not worth following to the end of the file. */
	if (walk.misquoted ||
	    (end == size && walk.multiline && size >= FIRST_HEAD && search->required.count > 0))
		return NOT_HEADER;
	if (end == size && !layout->head_is_all)
		return CUT_SHORT;
	if (spw_csv_in_quotes(&walk))
		return NOT_HEADER;
	rc = name_columns(search, spw_without_cr(text, end), walk.irregular);
	if (rc < 0 || !holds_required(search))
		return rc < 0 ? rc : NOT_HEADER;
	layout->first_row = start + spw_min(end + 1, size);
	return spw_name_list_count(&layout->columns) > 1 ? HEADER : ONE_COLUMN;
}

/* Tries each dialect on a row. If no separator divides it, the table has one column, and is CSV
 * unless it is called TSV. */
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

/* The "sep=;" with which Excel is told the separator. */
static bool is_separator_hint(struct spw_slice line)
{
	return line.size == 5 && memcmp(line.data, "sep=", 4) == 0;
}

/* Whether a line is that hint, a comment, or an empty row in some dialect. */
static bool says_nothing(struct spw_slice line, struct spw_csv_syntax syntax)
{
	const char *text = line.data;
	size_t blanks = 0;

	while (blanks < line.size && text[blanks] != '\0' &&
	       strchr(" \t\r,;|", text[blanks]) != NULL)
		blanks++;
	return blanks == line.size || is_separator_hint(line) || spw_csv_is_comment(line, syntax);
}

/* Returns the line of the head at `*offset`, which it advances to the next. */
static struct spw_slice take_line(const struct spw_layout *layout, size_t *offset)
{
	const uint8_t *line = layout->head.data + *offset;
	size_t left = layout->head.size - *offset;
	const uint8_t *end = memchr(line, layout->syntax.newline, left);
	size_t size = end != NULL ? (size_t)(end - line) : left;

	*offset += spw_min(size + 1, left);
	return spw_without_cr(line, size);
}

/* How much of a row is filled. */
struct outline {
	size_t width;
	size_t span;   /* up to the last cell that is not empty */
	size_t filled; /* the first cell always counts, since pandas and R leave it unnamed */
};

static struct outline outline_of(struct spw_slice row, struct spw_csv_syntax syntax)
{
	struct outline outline = { 0 };
	struct spw_slice cell;

	while (spw_csv_take_cell(&row, syntax, &cell)) {
		bool is_empty = spw_csv_is_blank(cell, syntax) ||
				spw_compare(cell, spw_string(SPW_EMPTY_ROW_MARK)) == 0;

		if (++outline.width == 1 || !is_empty) {
			outline.span = outline.width;
			outline.filled++;
		}
	}
	return outline;
}

/* Whether a row could be the header of a table in which `match` is a row of data. */
static bool could_head(const struct search *search, struct outline row, struct outline match)
{
	return row.filled >= match.filled && (row.width == match.width || row.span == match.span ||
					      match.width == 1 || search->flags->pad_rows);
}

/* Fails unless all the lines from `start` up to the header that was found are titles. */
static int check_titles(struct search *search, size_t start, size_t header, size_t lines_above)
{
	struct spw_layout *layout = search->layout;
	struct spw_csv_syntax syntax = layout->syntax;
	struct outline match = outline_of(spw_buffer_slice(&layout->header), syntax);

	while (start < header) {
		struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };
		const uint8_t *text = layout->head.data + start;
		size_t size = spw_csv_walk_row(&walk, syntax, text, header - start);
		struct spw_slice line = take_line(layout, &start);
		/* A header may have line breaks in its quotes, and a title a stray quote. */
		struct spw_slice row = walk.misquoted || spw_csv_in_quotes(&walk)
					       ? line
					       : spw_without_cr(text, size);
		int rc;

		if (says_nothing(line, syntax) ||
		    !could_head(search, outline_of(row, syntax), match))
			continue;
		search->best_score = 0;
		rc = name_columns(search, row, false);
		if (rc < 0 || holds_required(search))
			return rc;
		spw_error_advise(
			&search->env->error, "if line %zu is the header, give --skip-lines %zu%s",
			lines_above + 1, lines_above, *text == '#' ? " or --comment '#'" : "");
		return SPW_EDATA;
	}
	return SPW_OK;
}

/* Where the first line break is that lies outside quotes, or else the first of all. */
static size_t find_first_break(struct spw_slice head)
{
	const char *text = head.data;
	size_t first = head.size;
	bool in_quotes = false;

	for (size_t at = 0; at < head.size; at++) {
		in_quotes ^= text[at] == '"';
		if (text[at] != '\r' && text[at] != '\n')
			continue;
		if (!in_quotes)
			return at;
		first = spw_min(first, at);
	}
	return first;
}

static uint8_t find_newline(struct spw_slice head)
{
	const char *text = head.data;
	size_t at = find_first_break(head);

	while (at < head.size && text[at] == '\r')
		at++;
	return at < head.size && text[at] != '\n' ? '\r' : '\n';
}

/* With no header, the first row only gave the width. The reader judges the lines above it too. */
static void start_at_top(struct spw_layout *layout, size_t top)
{
	size_t second = top;

	layout->header.size = 0;
	layout->first_row = is_separator_hint(take_line(layout, &second)) ? second : top;
}

/* The next two functions return SPW_DONE if the head is too short to tell. */

static int find_header(struct search *search, size_t top)
{
	struct spw_layout *layout = search->layout;
	size_t lines = search->flags->skip_lines;
	size_t tried = 0;

	search->best_score = 0;
	for (size_t next = top;
	     next < layout->head.size && tried < (search->required.count > 0 ? MOST_LINES : 1);
	     lines++) {
		size_t start = next;
		int verdict = NOT_HEADER;

		if (!says_nothing(take_line(layout, &next), layout->syntax)) {
			verdict = try_line(search, start);
			layout->title_lines = tried++;
		}
		if (verdict < 0)
			return verdict;
		if (verdict == HEADER || verdict == ONE_COLUMN) {
			int rc = check_titles(search, top, start, lines);

			if (search->flags->no_header)
				start_at_top(layout, top);
			return rc;
		}
		if (!layout->head_is_all && (verdict == CUT_SHORT || next == layout->head.size) &&
		    search->best_score == 0)
			return SPW_DONE;
	}
	layout->empty = tried == 0;
	if (layout->empty)
		return SPW_OK;
	if (search->best_score > 0)
		return SPW_EDATA;
	return spw_error_set(
		&search->env->error, SPW_EDATA,
		"%s: the quotes in its first row do not pair up; --escape '\\' reads \\\" as a quote, and --skip-lines passes over a title",
		search->name);
}

static int examine_separated(struct search *search, size_t top)
{
	const struct spw_request_flags *flags = search->flags;
	struct spw_layout *layout = search->layout;
	int rc = find_header(search, top);

	/* A file may lack some of the names. Then nothing but its place tells the header. */
	if (rc == SPW_EDATA && flags->union_by_name) {
		search->required.count = 0;
		rc = find_header(search, top);
	}
	if (rc != SPW_OK || layout->empty)
		return rc;
	if (flags->escape != '\0' && !layout->syntax.quoted)
		return spw_error_set(&search->env->error, SPW_EDATA,
				     "%s is TSV, and --escape applies inside quotes; add --quote",
				     search->name);
	spw_layout_learn_habits(layout);
	return SPW_OK;
}

static int examine_head(struct search *search)
{
	const struct spw_request_flags *flags = search->flags;
	struct spw_layout *layout = search->layout;
	const uint8_t *head = layout->head.data;
	size_t size = layout->head.size;
	size_t top = size >= strlen(BOM) && memcmp(head, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
	enum spw_table_format format = flags->input.format != SPW_ANY_FORMAT
					       ? flags->input.format
					       : spw_format_of_name(search->name);
	struct spw_slice text;

	if (spw_window_refuse_utf16(search->env, search->name, spw_bytes(head, size)) < 0)
		return SPW_EDATA;
	if (size >= 2 && (head[0] == '\0') != (head[1] == '\0'))
		return spw_error_set(&search->env->error, SPW_EDATA,
				     "%s looks like UTF-16; read it with --encoding UTF-16%s",
				     search->name, head[0] == '\0' ? "BE" : "LE");
	layout->syntax = (struct spw_csv_syntax){ .separator = ' ',
						  .newline = find_newline(spw_bytes(head, size)),
						  .escape = (uint8_t)flags->escape,
						  .comment = (uint8_t)flags->comment };
	for (size_t i = 0; i < flags->skip_lines; i++)
		take_line(layout, &top);
	if (top == size && !layout->head_is_all)
		return SPW_DONE;
	text = spw_json_trim(spw_bytes(head + top, size - top));
	if (format == SPW_ANY_FORMAT && flags->input.separator == '\0' && text.size > 0 &&
	    *(const char *)text.data == '{')
		format = SPW_JSON_LINES;
	if (format != SPW_JSON_LINES) {
		list_dialects(search, format);
		return examine_separated(search, top);
	}
	layout->dialect = spw_usual_dialect(SPW_JSON_LINES);
	layout->syntax.newline = find_newline(text);
	layout->first_row = top;
	layout->empty = text.size == 0 && layout->head_is_all;
	if (layout->head_is_all || memchr(text.data, layout->syntax.newline, text.size) != NULL)
		return SPW_OK;
	return SPW_DONE;
}

static void forget_file(struct spw_layout *layout)
{
	layout->empty = false;
	layout->header.size = 0;
	layout->title_lines = 0;
	layout->trailing_separators = false;
	layout->seems_quoted = false;
	spw_name_list_clear(&layout->columns);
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
		forget_file(layout);
		rc = file->copy.state == SPW_COPY_WANTED
			     ? decode_head(env, layout, input, file, size)
			     : read_head(env, layout, input, file, size);
		if (rc == SPW_OK)
			rc = examine_head(&search);
	}
	if (rc == SPW_EDATA && search.best_score > 0 && spw_input_count(input) > 1)
		spw_error_advise(&env->error, SPW_UNION_ADVICE);
	if (rc == SPW_EMEMORY)
		spw_error_prefix(&env->error, "%s: reading its first row", search.name);
	return rc;
}

int spw_layout_add_column(struct spw_env *env, struct spw_layout *layout, const char *name)
{
	struct spw_buffer *header = &layout->header;
	int rc = spw_name_list_add(env, &layout->columns, spw_string(name));
	char *end;

	if (rc < 0 || header->size == 0)
		return rc;
	rc = spw_buffer_grow(env, header, 1 + spw_cell_bound(layout->dialect, strlen(name)));
	if (rc < 0)
		return rc;
	end = (char *)header->data + header->size;
	*end++ = layout->dialect.separator;
	spw_cell_put(&end, layout->dialect, spw_string(name));
	header->size = (size_t)(end - (char *)header->data);
	return SPW_OK;
}

void spw_layout_release(struct spw_env *env, struct spw_layout *layout)
{
	spw_name_list_release(env, &layout->columns);
	spw_buffer_release(env, &layout->header);
	spw_buffer_release(env, &layout->head);
	spw_buffer_release(env, &layout->scratch);
}
