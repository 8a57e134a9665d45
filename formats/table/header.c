/*
 * formats/table/header.c - finding the header in the head of a file of separated text.
 *
 * Each line in turn is read as a row under each possible dialect, until one holds the required
 * columns. The lines above it are titles, and need not be well formed. But if one of them is as
 * full as the match, that line is the true header and the match is a row of data. The user has
 * then named a column that does not exist, which is an error.
 */
#include "formats/table/layout.h"

#include <stdio.h>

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
	/* How near the best row so far came to being the header. env->error tells what it lacks. */
	size_t best_score;
};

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
	size_t longest_name = search->flags->no_header ? 0 : row.size;
	int rc = spw_buffer_reserve(search->env, &layout->scratch, longest_name + 32);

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

/* Walks the first row. Spaces around quotes count as padding if that makes it well formed. */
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
	    (end == size && walk.multiline && size >= SPW_FIRST_HEAD && search->required.count > 0))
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

/* Tries each dialect. A row that none divides has one column, and is CSV unless named TSV. */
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

/* Like "# exported today, by hand". With no space, as in "#id,name", it may well be a header. */
static bool is_remark(struct spw_slice line)
{
	return line.size >= 2 && memcmp(line.data, "# ", 2) == 0;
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
		struct spw_slice line = spw_layout_take_line(layout, &start);
		/* A header may have line breaks in its quotes, and a title a stray quote. */
		struct spw_slice row = walk.misquoted || spw_csv_in_quotes(&walk)
					       ? line
					       : spw_without_cr(text, size);
		int rc;

		if (says_nothing(line, syntax) || is_remark(line) ||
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

/* With no header, the first row only gave the width. The reader judges the lines above it too. */
static void start_at_top(struct spw_env *env, struct spw_layout *layout, size_t top)
{
	size_t second = top;

	spw_buffer_release(env, &layout->header);
	layout->first_row = is_separator_hint(spw_layout_take_line(layout, &second)) ? second : top;
}

/* Returns SPW_DONE if the head is too short to tell. */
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

		if (!says_nothing(spw_layout_take_line(layout, &next), layout->syntax)) {
			verdict = try_line(search, start);
			layout->title_lines = tried++;
		}
		if (verdict < 0)
			return verdict;
		if (verdict == HEADER || verdict == ONE_COLUMN) {
			int rc = check_titles(search, top, start, lines);

			if (search->flags->no_header)
				start_at_top(search->env, layout, top);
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
		"%s: the quotes in its first row do not pair up; --escape '\\' reads \\\" as a "
		"quote, and --skip-lines passes over a title",
		search->name);
}

int spw_layout_find_header(struct spw_env *env, struct spw_layout *layout,
			   const struct spw_table_request *request,
			   const struct spw_header_place *place)
{
	const struct spw_request_flags *flags = &request->flags;
	struct search search = {
		.env = env, .layout = layout, .flags = flags, .name = place->file
	};
	int rc;

	if (!flags->no_header)
		search.required = spw_request_list(request, SPW_LIST_REQUIRED);
	list_dialects(&search, place->format);
	rc = find_header(&search, place->top);
	/* Such a file may lack some of the names. Its header is then simply its first row. */
	if (rc == SPW_EDATA && flags->union_by_name) {
		search.required.count = 0;
		list_dialects(&search, place->format);
		return find_header(&search, place->top);
	}
	if (rc == SPW_EDATA && search.best_score > 0 && place->has_other_files)
		spw_error_advise(&env->error, SPW_UNION_ADVICE);
	return rc;
}
