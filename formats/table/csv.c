/* formats/table/csv.c - one row at a time, whatever is in it. */
#include "formats/table/csv.h"

static size_t find_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	const uint8_t *found = memchr(text, byte, size);

	return found != NULL ? (size_t)(found - text) : size;
}

/* Returns how many bytes it took: through the next quote or escape, if there is one. */
static size_t walk_quoted(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
			  const uint8_t *text, size_t size)
{
	bool escaped = walk->state == SPW_CSV_ESCAPED;
	size_t stop = escaped ? 0 : find_byte(text, size, '"');
	size_t taken;

	if (syntax.escape != 0)
		stop = find_byte(text, stop, syntax.escape);
	taken = spw_min(stop + 1, size);
	walk->multiline = walk->multiline || find_byte(text, taken, syntax.newline) < taken;
	walk->quoted_size += taken;
	walk->irregular |= escaped;
	if (walk->multiline && walk->quoted_size > SPW_MULTILINE_LIMIT)
		walk->state = SPW_CSV_LOST;
	else if (escaped)
		walk->state = SPW_CSV_QUOTED;
	else if (stop < size)
		walk->state = text[stop] == '"' ? SPW_CSV_AFTER_QUOTE : SPW_CSV_ESCAPED;
	return taken;
}

static enum spw_csv_state step_into_cell(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
					 uint8_t byte)
{
	if (walk->state == SPW_CSV_ROW_START && syntax.comment != 0 && byte == syntax.comment)
		return SPW_CSV_COMMENT;
	if (byte == syntax.separator)
		return SPW_CSV_CELL_START;
	if (byte != '"')
		return syntax.padded && byte == ' ' ? SPW_CSV_LEADING_SPACE : SPW_CSV_PLAIN;
	walk->irregular |= walk->state == SPW_CSV_LEADING_SPACE;
	walk->multiline = false;
	walk->quoted_size = 0;
	return SPW_CSV_QUOTED;
}

static enum spw_csv_state step_past_quote(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
					  uint8_t byte)
{
	if (byte == '"' && walk->state == SPW_CSV_AFTER_QUOTE)
		return SPW_CSV_QUOTED;
	if (byte == '\r')
		return SPW_CSV_AFTER_QUOTE_CR;
	if (walk->state != SPW_CSV_AFTER_QUOTE_CR) {
		if (byte == syntax.separator)
			return SPW_CSV_CELL_START;
		if (byte == ' ' && syntax.padded) {
			walk->irregular = true;
			return SPW_CSV_TRAILING_SPACE;
		}
	}
	walk->misquoted = true;
	if (walk->multiline)
		return SPW_CSV_LOST;
	return byte == syntax.separator ? SPW_CSV_CELL_START : SPW_CSV_PLAIN;
}

/* For a byte outside quotes that does not end the row. */
static enum spw_csv_state step(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
			       uint8_t byte)
{
	if (walk->state == SPW_CSV_PLAIN)
		return byte == syntax.separator ? SPW_CSV_CELL_START : SPW_CSV_PLAIN;
	if (walk->state == SPW_CSV_COMMENT)
		return SPW_CSV_COMMENT;
	return walk->state < SPW_CSV_PLAIN ? step_into_cell(walk, syntax, byte)
					   : step_past_quote(walk, syntax, byte);
}

size_t spw_csv_walk_row(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
			const uint8_t *text, size_t size)
{
	uint8_t other_newline = syntax.mixed_ends ? spw_other_newline(syntax) : syntax.newline;
	size_t at = 0;

	if (!syntax.quoted && !syntax.mixed_ends)
		return find_byte(text, size, syntax.newline);
	while (at < size && walk->state != SPW_CSV_LOST) {
		if (spw_csv_in_quotes(walk))
			at += walk_quoted(walk, syntax, text + at, size - at);
		else if (text[at] == syntax.newline || text[at] == other_newline)
			return at;
		else if (syntax.quoted)
			walk->state = step(walk, syntax, text[at++]);
		else
			at++;
	}
	return size;
}

/* An escape before an ordinary byte is text, as in "C:\dir". */
static uint8_t *put_escaped_byte(uint8_t *out, uint8_t escape, uint8_t byte)
{
	if (byte == '"')
		*out++ = '"';
	else if (byte != escape && byte != '\n' && byte != '\r')
		*out++ = escape;
	*out++ = byte;
	return out;
}

struct spw_slice spw_csv_regularize(struct spw_slice row, struct spw_csv_syntax syntax,
				    uint8_t *out)
{
	struct spw_csv_walk walk = { .state = SPW_CSV_ROW_START };
	const uint8_t *text = row.data;
	uint8_t *cell = out;
	uint8_t *end = out;

	for (size_t at = 0; at < row.size; at++) {
		enum spw_csv_state before = walk.state;

		spw_csv_walk_row(&walk, syntax, text + at, 1);
		if (before == SPW_CSV_LEADING_SPACE && walk.state == SPW_CSV_QUOTED)
			end = cell;
		if (before == SPW_CSV_ESCAPED)
			end = put_escaped_byte(end, syntax.escape, text[at]);
		else if (walk.state != SPW_CSV_ESCAPED && walk.state != SPW_CSV_TRAILING_SPACE)
			*end++ = text[at];
		if (walk.state == SPW_CSV_CELL_START)
			cell = end;
	}
	return spw_bytes(out, (size_t)(end - out));
}

struct spw_slice spw_csv_unmark(struct spw_slice row, struct spw_csv_syntax syntax)
{
	struct spw_dialect dialect = { SPW_TSV, (char)syntax.separator, false };
	const char *text = row.data;

	if (syntax.quoted || row.size == 0 || text[0] != '"' || !spw_row_needs_mark(dialect, row))
		return row;
	return spw_bytes(text + SPW_EMPTY_ROW_MARK_SIZE, row.size - SPW_EMPTY_ROW_MARK_SIZE);
}

bool spw_csv_take_cell(struct spw_slice *row, struct spw_csv_syntax syntax, struct spw_slice *cell)
{
	const uint8_t *text = row->data;
	size_t end = 0;

	if (text == NULL)
		return false;
	/* A doubled quote closes the cell and opens it again. */
	while (syntax.quoted && end < row->size && text[end] == '"') {
		end++;
		end = spw_min(end + find_byte(text + end, row->size - end, '"') + 1, row->size);
	}
	end += find_byte(text + end, row->size - end, syntax.separator);
	*cell = spw_bytes(text, end);
	*row = end < row->size ? spw_bytes(text + end + 1, row->size - end - 1)
			       : spw_bytes(NULL, 0);
	return true;
}

struct spw_slice spw_csv_unquote(struct spw_slice cell, char **room)
{
	const uint8_t *text = (const uint8_t *)cell.data + 1;
	size_t size = cell.size - spw_min(cell.size, 2);
	size_t piece = find_byte(text, size, '"');
	char *start = *room;

	if (piece == size)
		return spw_bytes(text, size);
	for (size_t at = 0; at < size; at += piece + 1) {
		piece = spw_min(find_byte(text + at, size - at, '"') + 1, size - at);
		*room = mempcpy(*room, text + at, piece);
	}
	return spw_bytes(start, (size_t)(*room - start));
}

bool spw_csv_is_blank(struct spw_slice row, struct spw_csv_syntax syntax)
{
	const uint8_t *text = row.data;

	for (size_t i = 0; i < row.size; i++) {
		if (text[i] != syntax.separator && text[i] != ' ' && text[i] != '\t' &&
		    text[i] != '\r')
			return false;
	}
	return true;
}
