#include "apps/tables/extremes.h"

#include "apps/cli/console.h"

#include <ctype.h>
#include <strings.h>

#define SAMPLE_CELLS 1000
#define DIGITS "0123456789"
#define DATE_SEPARATORS "/.-, "

enum cell_kind { CELL_NUMBER, CELL_TEXT, CELL_YEAR_LAST_DATE, CELL_PLACEHOLDER, CELL_KINDS };

static struct spw_slice without_spaces(struct spw_slice cell)
{
	const char *text = cell.data;

	while (cell.size > 0 && text[cell.size - 1] == ' ')
		cell.size--;
	for (; cell.size > 0 && *text == ' '; text++)
		cell.size--;
	return spw_bytes(text, cell.size);
}

/* What programs write in place of a number. It does not make a column one of text. */
static bool is_placeholder(struct spw_slice cell)
{
	static const char *const words[] = { "NA",   "N/A",  "#N/A",     "NaN",      "null",
					     "none", "nil",  "\\N",      "-",        "?",
					     "inf",  "-inf", "Infinity", "-Infinity" };

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
		if (cell.size == strlen(words[i]) &&
		    strncasecmp(cell.data, words[i], cell.size) == 0)
			return true;
	}
	return false;
}

/* Drops a sign of currency or per cent from either end. */
static struct spw_slice without_unit(struct spw_slice cell)
{
	static const char *const units[] = { "$", "%", "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5" };

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		const char *text = cell.data;
		size_t size = strlen(units[i]);

		if (cell.size > size && memcmp(text, units[i], size) == 0)
			return spw_bytes(text + size, cell.size - size);
		if (cell.size > size && memcmp(text + cell.size - size, units[i], size) == 0)
			return spw_bytes(text, cell.size - size);
	}
	return cell;
}

/*
 * Also true of "1,5", "$5", "1,000.25" and "1e999". Their bytes would put them in a wrong order,
 * so they count as numbers here, and the error that they then cause names the cure.
 */
static bool is_meant_as_number(struct spw_slice cell)
{
	size_t digits = 0;
	size_t points = 0;
	size_t exponents = 0;
	const char *text;

	cell = without_spaces(without_unit(cell));
	text = cell.data;
	for (size_t i = 0; i < cell.size; i++) {
		bool may_be_sign = i == 0 || tolower((unsigned char)text[i - 1]) == 'e';

		if (isdigit((unsigned char)text[i]))
			digits++;
		else if (text[i] == '.')
			points++;
		else if (tolower((unsigned char)text[i]) == 'e' && digits > 0 && i + 1 < cell.size)
			exponents++;
		else if (text[i] != ',' && !(may_be_sign && (text[i] == '-' || text[i] == '+')))
			return false;
	}
	return digits > 0 && exponents <= 1 && (points <= 1 || memchr(text, ',', cell.size));
}

/* Like 31/01/2024, 1/3/24 or Mar 1, 2024: two short parts and then a year. */
static bool is_year_last_date(struct spw_slice cell)
{
	enum { LONGEST_PART = sizeof("September") - 1 };
	char text[2 * LONGEST_PART + sizeof(" , 2024T")] = "";
	const char *part = text;
	size_t numbers = 0;
	size_t year_size;

	memcpy(text, cell.data, cell.size < sizeof(text) ? cell.size : sizeof(text) - 1);
	for (int i = 0; i < 2; i++) {
		size_t size = strcspn(part, DATE_SEPARATORS);
		size_t digits = strspn(part, DIGITS);

		if (size == 0 || size > LONGEST_PART || digits > 2)
			return false;
		numbers += digits > 0;
		part += size + strspn(part + size, DATE_SEPARATORS);
	}
	year_size = strspn(part, DIGITS);
	return numbers > 0 && (year_size == 4 || (year_size == 2 && strchr(text, '/')));
}

static enum cell_kind kind_of(struct spw_slice cell)
{
	struct spw_decimal number;

	if (spw_decimal_parse(cell, false, &number) || is_meant_as_number(cell))
		return CELL_NUMBER;
	if (is_placeholder(cell))
		return CELL_PLACEHOLDER;
	return is_year_last_date(cell) ? CELL_YEAR_LAST_DATE : CELL_TEXT;
}

/* Emits a byte, the kind, for each cell that is not blank. */
static int classify_cells(spw_call *call, const struct spw_row *rows, size_t count)
{
	int result = SPW_OK;

	for (size_t i = 0; i < count && result == SPW_OK; i++) {
		struct spw_slice cell = without_spaces(rows[i].cells[0]);
		uint8_t kind = (uint8_t)kind_of(cell);

		if (cell.size > 0)
			result = spw_emit(call, spw_bytes(&kind, sizeof(kind)), spw_string(""));
	}
	return result;
}

int column_holds_text(const struct invocation *invocation, spw_table *table, const char *column,
		      bool *holds_text)
{
	struct spw_query query = { .cells = { &column, 1 },
				   .conditions = table_settings.conditions,
				   .condition_count = table_settings.condition_count,
				   .tentative = true };
	spw_dataset *kinds =
		spw_take(spw_table_map(table, &query, classify_cells, NULL), SAMPLE_CELLS);
	size_t cells[CELL_KINDS] = { 0 };
	spw_iterator *iterator;
	struct spw_record record;
	int result = spw_collect(kinds, &iterator);

	while (result == SPW_OK && (result = spw_iterator_next(iterator, &record)) == SPW_OK)
		cells[*(const uint8_t *)record.key.data]++;
	spw_iterator_free(iterator);
	if (result < 0)
		return result;
	/* With --skip-bad, a little text among numbers is what the user means to skip. */
	*holds_text = cells[CELL_TEXT] + cells[CELL_YEAR_LAST_DATE] >
		      (table_settings.skips_bad ? cells[CELL_NUMBER] : 0);
	if (!*holds_text || invocation->quiet)
		return SPW_OK;
	if (cells[CELL_YEAR_LAST_DATE] > cells[CELL_TEXT])
		console_say(
			"warning: min and max compare '%s' as text, which gives the earliest and "
			"latest only of dates like 2024-01-31",
			column);
	else if (cells[CELL_NUMBER] > 0)
		console_say("warning: '%s' holds both text and numbers, so min and max compare it "
			    "as text; --null names cells that count as empty",
			    column);
	else if (cells[CELL_PLACEHOLDER] > 0)
		console_say(
			"warning: min and max compare '%s' as text, cells like NA included; --null names cells that count as empty",
			column);
	return SPW_OK;
}
