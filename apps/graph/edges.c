#include "apps/graph/edges.h"

#include "apps/cli/console.h"

#include <inttypes.h>

#define WIDE_LINES "lines_with_further_columns"
#define COMMA_LINES "sources_ending_in_a_comma"
#define QUOTED_LINES "lines_with_quoted_names"
#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

enum {
	BOM_SIZE = 3,
	MOST_DIGITS = 10,
	/* Two numbers of a word each, a separator and a CRLF. */
	LONGEST_SHORT_LINE = 2 * sizeof(uint64_t) + 3,
};

struct text {
	const char *start, *end;
};

static size_t size_of(struct text text)
{
	return (size_t)(text.end - text.start);
}

static bool holds(struct text text, char wanted)
{
	return memchr(text.start, wanted, size_of(text)) != NULL;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at++;
	return at;
}

/* Filler is a blank line, a comment, a spreadsheet's row of bare commas, or its "sep=,". */
static bool is_filler(struct text row)
{
	const char *at = row.start;

	if (skip_blanks(at, row.end) == row.end)
		return true;
	/* In a file whose lines end with CR alone, this "comment" is the whole file. */
	if (*at == '#' || *at == '%')
		return !holds(row, '\r');
	while (at < row.end && *at == ',')
		at++;
	return at == row.end || (size_of(row) == 5 && memcmp(row.start, "sep=", 4) == 0);
}

/* Yields the next line that is not filler, without its line end. */
static bool take_row(const char **at, const char *end, struct text *row)
{
	while (*at < end) {
		const char *newline = memchr(*at, '\n', (size_t)(end - *at));

		*row = (struct text){ *at, newline ? newline : end };
		*at = newline ? newline + 1 : end;
		/* On Windows, writing CRLF in text mode gives CR CR LF. */
		while (row->end > row->start && row->end[-1] == '\r')
			row->end--;
		if (!is_filler(*row))
			return true;
	}
	return false;
}

static char separator_of(struct text row)
{
	if (holds(row, '\t'))
		return '\t';
	if (*row.start == '"' && memmem(row.start, size_of(row), "\",", 2))
		return ',';
	row.start = skip_blanks(row.start, row.end);
	while (is_blank(row.end[-1]))
		row.end--;
	return holds(row, ' ') || !holds(row, ',') ? ' ' : ',';
}

/*
 * Notes the header if this block starts with it. `header` points into the file's head, which lacks
 * any byte order mark, so its offset in the file may be that much greater.
 */
static void find_header(struct edge_reader *reader, const struct spw_origin *origin,
			struct text header)
{
	uint64_t latest = (uint64_t)(header.start - (const char *)origin->head.data) + BOM_SIZE;
	const char *at = reader->at;
	struct text row;

	if (origin->offset <= latest && take_row(&at, reader->end, &row) &&
	    size_of(row) == size_of(header) && memcmp(row.start, header.start, size_of(row)) == 0)
		reader->header = row.start;
}

int edge_reader_open(struct edge_reader *reader, spw_call *call, struct edge_format format,
		     struct spw_slice block)
{
	struct spw_origin origin;
	struct text head;
	struct text row;
	int result = spw_origin(call, block.data, &origin);

	*reader = (struct edge_reader){ .call = call, .format = format, .at = block.data };
	reader->end = reader->at + block.size;
	if (result < 0)
		return result;
	head = (struct text){ origin.head.data, (const char *)origin.head.data + origin.head.size };
	if (format.header && take_row(&head.start, head.end, &row))
		find_header(reader, &origin, row);
	else if (format.header && origin.offset + block.size > origin.head.size + BOM_SIZE)
		return spw_fail(call, "the first 64 KiB hold no header; shorten the comments");
	/* A row that the end of the head cuts short may not show its separator. */
	if (take_row(&head.start, head.end, &row) && row.end < head.end)
		reader->separator = separator_of(row);
	return SPW_OK;
}

/* A quote that is unbalanced or doubled yields an empty field, which split_row() refuses. */
static struct text take_quoted_field(struct text *rest)
{
	struct text field = { rest->start + 1, rest->end };
	const char *quote = memchr(field.start, '"', size_of(field));
	bool ends_field = quote && (quote + 1 == rest->end || quote[1] == ',');

	field.end = ends_field ? quote : field.start;
	rest->start = ends_field && quote + 1 < rest->end ? quote + 2 : rest->end;
	return field;
}

static struct text take_field(struct text *rest, char separator)
{
	struct text field = *rest;

	if (separator == ',' && rest->start < rest->end && *rest->start == '"')
		return take_quoted_field(rest);
	if (separator == ' ') {
		field.start = skip_blanks(rest->start, rest->end);
		field.end = field.start;
		while (field.end < rest->end && !is_blank(*field.end))
			field.end++;
	} else {
		const char *found = memchr(rest->start, separator, size_of(*rest));

		field.end = found ? found : rest->end;
	}
	rest->start = field.end + (field.end < rest->end);
	return field;
}

/* Blanks may cut a quoted name in two, so there its first quote is enough. */
static bool keeps_quotes(struct text name, char separator)
{
	return *name.start == '"' &&
	       (separator == ' ' || (size_of(name) > 1 && name.end[-1] == '"'));
}

/* Returns what is wrong with the row, or NULL. */
static const char *split_row(struct edge_reader *reader, struct text row, struct edge *edge)
{
	char separator = reader->separator ? reader->separator : separator_of(row);
	struct text rest = row;
	struct text source = take_field(&rest, separator);
	struct text target = take_field(&rest, separator);

	if (holds(row, '\r'))
		return "a carriage return lies inside the line; end lines with LF or CRLF";
	if (size_of(source) == 0 || size_of(target) == 0) {
		if (separator == '\t')
			return "expected a source, a tab and a target";
		if (separator == ' ' && holds(row, ';'))
			return "a semicolon separates no names; use a tab, a blank or a comma";
		if (separator == ' ')
			return "expected a source, a blank and a target";
		return holds(row, '"') ? "a quoted name is empty or holds a quote or a line break"
				       : "expected a source, a comma and a target";
	}
	if (separator == ',' && holds((struct text){ source.start, target.end }, '\t'))
		return "a name holds a tab, which would break its row of the output";
	reader->wide_lines += skip_blanks(rest.start, rest.end) < rest.end;
	reader->comma_lines += separator == ' ' && source.end[-1] == ',';
	reader->quoted_lines += keeps_quotes(source, separator) || keeps_quotes(target, separator);
	edge->source = spw_bytes(source.start, size_of(source));
	edge->target = spw_bytes(target.start, size_of(target));
	return NULL;
}

int edge_reader_next(struct edge_reader *reader, struct edge *edge)
{
	struct text row;
	int result = SPW_OK;

	while (result == SPW_OK && take_row(&reader->at, reader->end, &row)) {
		const char *problem;

		if (row.start == reader->header) {
			reader->header = NULL;
			if (!holds(row, '\r'))
				continue;
		}
		problem = split_row(reader, row, edge);
		if (!problem)
			return SPW_OK;
		if (!reader->format.reread)
			result = spw_reject(reader->call, row.start, "%s", problem);
	}
	if (result == SPW_OK && reader->wide_lines > 0 && !reader->format.reread)
		result = spw_counter_add(reader->call, WIDE_LINES, reader->wide_lines);
	if (result == SPW_OK && reader->comma_lines > 0 && !reader->format.reread)
		result = spw_counter_add(reader->call, COMMA_LINES, reader->comma_lines);
	if (result == SPW_OK && reader->quoted_lines > 0 && !reader->format.reread)
		result = spw_counter_add(reader->call, QUOTED_LINES, reader->quoted_lines);
	return result < 0 ? result : SPW_DONE;
}

/*
 * Reads up to eight digits as one little-endian word, with no branch on how many there
 * are. Returns where they end, or NULL for none or for a leading zero.
 */
static inline const char *take_digits(const char *at, uint32_t *number)
{
	uint64_t word;
	uint64_t others;
	unsigned digits;

	memcpy(&word, at, sizeof(word));
	word ^= EVERY_BYTE('0');
	others = ((word + EVERY_BYTE(0x80 - 10)) | word) & EVERY_BYTE(0x80);
	digits = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
	if (digits == 0 || (*at == '0' && digits > 1))
		return NULL;
	/* Neighbouring digits become pairs, then fours, then the number. */
	word <<= 64 - 8 * digits;
	word = (word * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
	*number = (uint32_t)(word * (UINT64_C(10000) << 32 | 1) >> 32);
	return at + digits;
}

size_t edge_reader_take_numbers(struct edge_reader *reader, struct numbered_edge *edges,
				size_t room)
{
	const char *line = reader->at;
	const char *end = reader->end;
	char separator = reader->separator;
	size_t count = 0;

	if (reader->header || !separator)
		return 0;
	while (count < room && end - line >= LONGEST_SHORT_LINE) {
		const char *at = take_digits(line, &edges[count].source);

		if (!at || *at != separator)
			break;
		at = take_digits(at + 1, &edges[count].target);
		if (at && *at == '\n')
			line = at + 1;
		else if (at && *at == '\r' && at[1] == '\n')
			line = at + 2;
		else
			break;
		count++;
	}
	reader->at = line;
	return count;
}

bool name_as_number(struct spw_slice name, uint32_t *number)
{
	const char *digits = name.data;
	uint64_t value = 0;

	if (name.size > MOST_DIGITS || (name.size > 1 && digits[0] == '0'))
		return false;
	for (size_t i = 0; i < name.size; i++) {
		if (digits[i] < '0' || digits[i] > '9')
			return false;
		value = value * 10 + (uint64_t)(digits[i] - '0');
	}
	*number = (uint32_t)value;
	return value <= UINT32_MAX;
}

static void tell_of(const struct invocation *invocation, const char *counter, const char *message)
{
	int64_t count = spw_job_counter(invocation->job, counter);

	if (count > 0 && !invocation->quiet)
		console_say("on %" PRId64 " %s, %s", count, count == 1 ? "line" : "lines", message);
}

void tell_of_odd_lines(const struct invocation *invocation)
{
	tell_of(invocation, WIDE_LINES, "the columns after the second were ignored");
	tell_of(invocation, QUOTED_LINES,
		"quotes were taken as part of a name; they enclose one only between commas");
	tell_of(invocation, COMMA_LINES,
		"a comma was taken as the end of the source's name, since blanks separate the names");
}
