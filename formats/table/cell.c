/* formats/table/cell.c - a cell written so that it stays one cell. */
#include "formats/json/json.h"

#include <spillway/table.h>

static bool put_json(char **out, struct spw_slice cell)
{
	char *end = spw_json_quote(*out, cell);

	if (end != NULL)
		*out = end;
	return end != NULL;
}

static char *put_quoted(char *out, const char *text, size_t size)
{
	*out++ = '"';
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '"')
			*out++ = '"';
		*out++ = text[i];
	}
	*out++ = '"';
	return out;
}

static char *put_escaped(char *out, const char *text, size_t size, char separator)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n')
			out = mempcpy(out, "\\n", 2);
		else if (text[i] == '\r')
			out = mempcpy(out, "\\r", 2);
		else if (text[i] == separator)
			out = mempcpy(out, "\\t", 2);
		else
			*out++ = text[i];
	}
	return out;
}

bool spw_cell_put(char **out, struct spw_dialect dialect, struct spw_slice cell)
{
	static const bool needs_quotes[256] = { ['"'] = true, ['\n'] = true, ['\r'] = true };
	const char *text = cell.data;
	char *copy = *out;
	bool special = false;

	if (dialect.format == SPW_JSON_LINES)
		return put_json(out, cell);
	if (dialect.format == SPW_PARQUET) {
		spw_cell_pack(out, SPW_CELL_TEXT, cell);
		return true;
	}
	for (size_t i = 0; i < cell.size; i++) {
		char byte = text[i];

		copy[i] = byte;
		special |= (byte == dialect.separator) | needs_quotes[(uint8_t)byte];
	}
	if (SPW_LIKELY(!special))
		*out = copy + cell.size;
	else if (dialect.quoted)
		*out = put_quoted(copy, text, cell.size);
	else
		*out = put_escaped(copy, text, cell.size, dialect.separator);
	return true;
}
