/* formats/table/csv.c - one row at a time, whatever is in it. */
#include "formats/table/csv.h"

static size_t find_byte(const uint8_t *text, size_t size, uint8_t byte)
{
	const uint8_t *found = memchr(text, byte, size);

	return found != NULL ? (size_t)(found - text) : size;
}

/* Returns how many bytes it took: through the next quote, if there is one. */
static size_t walk_quoted(struct spw_csv_walk *walk, uint8_t newline, const uint8_t *text,
			  size_t size)
{
	size_t quote = find_byte(text, size, '"');

	walk->multiline = walk->multiline || find_byte(text, quote, newline) < quote;
	walk->quoted_size += spw_min(quote + 1, size);
	if (walk->multiline && walk->quoted_size > SPW_MULTILINE_LIMIT)
		walk->state = SPW_CSV_LOST;
	else if (quote < size)
		walk->state = SPW_CSV_AFTER_QUOTE;
	return spw_min(quote + 1, size);
}

/* For a byte outside quotes that does not end the row. */
static enum spw_csv_state step(struct spw_csv_walk *walk, uint8_t separator, uint8_t byte)
{
	enum spw_csv_state next = byte == separator ? SPW_CSV_CELL_START : SPW_CSV_PLAIN;

	if (walk->state == SPW_CSV_CELL_START && byte == '"') {
		walk->multiline = false;
		walk->quoted_size = 0;
		return SPW_CSV_QUOTED;
	}
	if (walk->state <= SPW_CSV_PLAIN)
		return next;
	if (walk->state == SPW_CSV_AFTER_QUOTE) {
		if (byte == separator)
			return next;
		if (byte == '"')
			return SPW_CSV_QUOTED;
		if (byte == '\r')
			return SPW_CSV_AFTER_QUOTE_CR;
	}
	walk->misquoted = true;
	return walk->multiline ? SPW_CSV_LOST : next;
}

size_t spw_csv_walk_row(struct spw_csv_walk *walk, struct spw_csv_syntax syntax,
			const uint8_t *text, size_t size)
{
	size_t at = 0;

	if (!syntax.quoted)
		return find_byte(text, size, syntax.newline);
	while (at < size && walk->state != SPW_CSV_LOST) {
		if (walk->state == SPW_CSV_QUOTED)
			at += walk_quoted(walk, syntax.newline, text + at, size - at);
		else if (text[at] == syntax.newline)
			return at;
		else
			walk->state = step(walk, syntax.separator, text[at++]);
	}
	return size;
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
