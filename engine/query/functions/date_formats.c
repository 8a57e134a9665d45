/* engine/query/functions/date_formats.c - writing and reading times by Java's patterns, such as
 * yyyy-MM-dd HH:mm. */
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"
#include "formats/columns/times.h"
#include "spill/ascii.h"

#include <strings.h>

static const char *const months[] = { "January",  "February", "March",  "April",     "May",
				      "June",     "July",     "August", "September", "October",
				      "November", "December", NULL };
static const char *const days[] = { "Thursday", "Friday",  "Saturday",  "Sunday",
				    "Monday",   "Tuesday", "Wednesday", NULL };
static const char *const halves[] = { "AM", "PM", NULL };

/* A field is known by its letter's place here. */
static const char letters[] = "yMdHhmsSaEDQXxZ";
enum field {
	YEAR,
	MONTH,
	DAY,
	HOUR,
	HOUR_OF_HALF, /* from 1 to 12 */
	MINUTE,
	SECOND,
	FRACTION,
	HALF, /* AM or PM */
	WEEKDAY,
	DAY_OF_YEAR,
	QUARTER,
	ZONE,
	BARE_ZONE,
	SHORT_ZONE,
	TEXT
};

/* The value of a field that the text does not have. */
enum { ABSENT = -1 };

/* A run of one letter, or else one byte of text. */
struct element {
	enum field field;
	int size;
	char text;
};

struct pattern {
	struct sql_context *context;
	struct spw_slice rest;
	bool is_quoted;
};

static bool skip(struct spw_slice *text, char byte)
{
	if (text->size == 0 || *(const char *)text->data != byte)
		return false;
	spw_take_bytes(text, 1);
	return true;
}

static bool take_element(struct pattern *pattern, struct element *element)
{
	const char *letter;

	*element = (struct element){ TEXT, 1, '\'' };
	if (skip(&pattern->rest, '\'')) {
		if (skip(&pattern->rest, '\''))
			return true;
		pattern->is_quoted = !pattern->is_quoted;
	}
	if (pattern->rest.size == 0)
		return false;
	element->text = *(const char *)spw_take_bytes(&pattern->rest, 1).data;
	if (pattern->is_quoted || (!spw_is_letter(element->text) && element->text != '['))
		return true;
	letter = strchr(letters, element->text);
	if (letter == NULL)
		sql_fail(
			pattern->context,
			"a pattern for dates cannot have %c, only the letters %s; put other text in quotes",
			element->text, letters);
	element->field = (enum field)(letter - letters);
	while (element->size < 10 && skip(&pattern->rest, element->text))
		element->size++;
	return true;
}

/* NULL for a field that is a number. */
static const char *const *names_of(struct element element)
{
	if (element.field == MONTH)
		return element.size >= 3 ? months : NULL;
	return element.field == HALF ? halves : element.field == WEEKDAY ? days : NULL;
}

static struct spw_slice name_at(struct element element, int64_t index)
{
	const char *name = names_of(element)[index];

	return spw_bytes(name, spw_min(strlen(name), element.size > 3 ? SIZE_MAX : 3));
}

/* How a field for the zone writes UTC. */
static const char *utc_as(struct element element)
{
	if (element.field == ZONE)
		return "Z";
	if (element.field == SHORT_ZONE || element.size == 2)
		return "+0000";
	return element.size == 1 ? "+00" : "+00:00";
}

static union sql_value write_time(struct sql_call *call, const union sql_value *args)
{
	int64_t day = sql_floor_divide(args[0].integer, SQL_DAY);
	int64_t time = sql_floor_rest(args[0].integer, SQL_DAY);
	int64_t hour = time / SQL_SECOND / 3600;
	struct spw_date date = spw_date_of(day);
	const int64_t values[] = {
		[YEAR] = date.year,
		[MONTH] = date.month,
		[DAY] = date.day,
		[HOUR] = hour,
		[HOUR_OF_HALF] = (hour + 11) % 12 + 1,
		[MINUTE] = time / SQL_SECOND / 60 % 60,
		[SECOND] = time / SQL_SECOND % 60,
		[FRACTION] = time % SQL_SECOND,
		[HALF] = hour / 12,
		[WEEKDAY] = sql_floor_rest(day, 7),
		[DAY_OF_YEAR] = day - spw_days_of((struct spw_date){ date.year, 1, 1 }) + 1,
		[QUARTER] = (date.month + 2) / 3,
	};
	struct pattern pattern = { call->context, args[1].bytes };
	struct sql_text out = { call->context };
	struct element element;

	while (take_element(&pattern, &element)) {
		int64_t value = element.field < ZONE ? values[element.field] : 0;

		if (element.field == FRACTION)
			value = (int64_t)(value * spw_power_of_ten((unsigned)element.size) /
					  SQL_SECOND);
		if (element.field == YEAR && element.size == 2)
			value %= 100;
		if (element.field == TEXT)
			sql_text_add(&out, spw_bytes(&element.text, 1));
		else if (element.field >= ZONE)
			sql_text_write(&out, utc_as(element));
		else if (names_of(element) != NULL)
			sql_text_add(&out, name_at(element, value - (element.field == MONTH)));
		else
			sql_text_print(&out, "%0*lld", element.size, (long long)value);
	}
	return sql_of_text(&out);
}

/* Returns how many it took. */
static int take_digits(struct spw_slice *text, int most, int64_t *value)
{
	int count = 0;

	for (*value = 0; count < most && text->size > 0 && spw_is_digit(*(const char *)text->data);
	     count++)
		*value = 10 * *value + (*(const char *)spw_take_bytes(text, 1).data - '0');
	return count;
}

static bool take_zone(struct spw_slice *text, int64_t *minutes)
{
	int sign = skip(text, '+') - skip(text, '-');
	int64_t hours;

	*minutes = 0;
	if (sign == 0)
		return skip(text, 'Z');
	if (take_digits(text, 2, &hours) != 2)
		return false;
	skip(text, ':');
	if (take_digits(text, 2, minutes) == 1 || hours > 18 || *minutes > 59)
		return false;
	*minutes = sign * (60 * hours + *minutes);
	return true;
}

static bool take_name(struct spw_slice *text, struct element element, int64_t *value)
{
	for (int64_t i = 0; names_of(element)[i] != NULL; i++) {
		struct spw_slice name = name_at(element, i);

		if (name.size <= text->size && strncasecmp(name.data, text->data, name.size) == 0) {
			*value = i + (element.field == MONTH);
			spw_take_bytes(text, name.size);
			return true;
		}
	}
	return false;
}

/* A single letter takes a number of any usual length. */
static int most_digits(struct element element)
{
	if (element.size > 1 || element.field == FRACTION)
		return element.size;
	return element.field == YEAR ? 4 : 3;
}

static bool take_field(struct spw_slice *text, struct element element, int64_t *values)
{
	int64_t *value = &values[spw_min(element.field, ZONE)];
	int count;

	if (element.field >= ZONE)
		return element.field == TEXT ? skip(text, element.text) : take_zone(text, value);
	if (names_of(element) != NULL)
		return take_name(text, element, value);
	count = take_digits(text, most_digits(element), value);
	if (element.field == FRACTION)
		*value = (int64_t)((spw_int128)*value * SQL_SECOND /
				   spw_power_of_ten((unsigned)count));
	if (element.field == YEAR && element.size == 2)
		*value += 2000;
	return count >= (element.field == FRACTION ? 1 : element.size);
}

/* The date that the fields name. False if there is none, or if they contradict each other. */
static bool find_day(const int64_t *values, int64_t *day)
{
	struct spw_date date = { values[YEAR],
				 values[MONTH] == ABSENT ? 1 : (unsigned)values[MONTH],
				 values[DAY] == ABSENT ? 1 : (unsigned)values[DAY] };

	if (values[YEAR] > 9999 || !spw_date_exists(date))
		return false;
	*day = spw_days_of(date);
	if (values[DAY_OF_YEAR] == ABSENT)
		return true;
	if (values[DAY_OF_YEAR] > 366)
		return false;
	*day = spw_days_of((struct spw_date){ date.year, 1, 1 }) + values[DAY_OF_YEAR] - 1;
	date = spw_date_of(*day);
	return date.year == values[YEAR] &&
	       (values[MONTH] == ABSENT || values[MONTH] == date.month) &&
	       (values[DAY] == ABSENT || values[DAY] == date.day);
}

static union sql_value read_time(struct sql_call *call, const union sql_value *args)
{
	int64_t values[ZONE + 1] = {
		[YEAR] = 1970,           [MONTH] = ABSENT,       [DAY] = ABSENT,
		[HOUR_OF_HALF] = ABSENT, [DAY_OF_YEAR] = ABSENT,
	};
	struct pattern pattern = { call->context, args[1].bytes };
	struct spw_slice text = args[0].bytes;
	struct element element;
	int64_t day, minutes;
	bool fits = true;

	while (fits && take_element(&pattern, &element))
		fits = take_field(&text, element, values);
	if (values[HOUR_OF_HALF] != ABSENT)
		values[HOUR] = values[HOUR_OF_HALF] % 12 + 12 * values[HALF];
	if (!fits || text.size > 0 || !find_day(values, &day) || values[HOUR] > 23 ||
	    values[HOUR_OF_HALF] == 0 || values[HOUR_OF_HALF] > 12 || values[MINUTE] > 59 ||
	    values[SECOND] > 59)
		sql_fail(
			call->context,
			"'%.*s' does not fit the pattern '%.*s'; try_to_timestamp() gives null instead",
			SQL_SHOWN(args[0].bytes), SQL_SHOWN(args[1].bytes));
	minutes = (day * 24 + values[HOUR]) * 60 + values[MINUTE] - values[ZONE];
	return sql_of_integer((minutes * 60 + values[SECOND]) * SQL_SECOND + values[FRACTION]);
}

const struct sql_function sql_date_formats[] = {
	{ "date_format", "timestamp when, string pattern -> string",
	  "Text by a pattern such as `'yyyy-MM-dd HH:mm:ss'`.", write_time },
	{ "dayname", "date when -> string", "Such as `Mon`.",
	  .definition = "date_format($1, 'E')" },
	{ "monthname", "date when -> string", "Such as `Jan`.",
	  .definition = "date_format($1, 'MMM')" },
	{ "from_unixtime", "bigint seconds -> string", "Seconds since 1970, as text.",
	  .definition = "string(timestamp($1))" },
	{ "from_unixtime", "bigint seconds, string pattern -> string", "The same by a pattern.",
	  .definition = "date_format(timestamp($1), $2)" },
	{ "to_timestamp to_timestamp_ltz", "any text -> timestamp", "Reads ISO 8601.",
	  .definition = "timestamp($1)" },
	{ "to_timestamp to_timestamp_ltz", "string text, string pattern -> timestamp",
	  "Reads by a pattern.", read_time },
	{ "try_to_timestamp", "any text -> timestamp", "The same, or null.",
	  .definition = "try_cast($1 AS timestamp)" },
	{ "try_to_timestamp", "string text, string pattern -> timestamp", "The same, or null.",
	  .definition = "`$try`(to_timestamp($1, $2))" },
	{ "to_date", "any text -> date", "Reads ISO 8601.", .definition = "date($1)" },
	{ "to_date", "string text, string pattern -> date", "Reads by a pattern.",
	  .definition = "date(to_timestamp($1, $2))" },
	{ "try_to_date", "any text -> date", "The same, or null.",
	  .definition = "try_cast($1 AS date)" },
	{ "try_to_date", "string text, string pattern -> date", "The same, or null.",
	  .definition = "date(try_to_timestamp($1, $2))" },
	{ "to_timestamp_ntz", "any text -> timestamp_ntz", "Reads ISO 8601 as a local time.",
	  .definition = "$1::timestamp_ntz" },
	{ "to_timestamp_ntz", "string text, string pattern -> timestamp_ntz",
	  "The same by a pattern without a zone.",
	  .definition = "if($2 RLIKE '[VzOXxZ]', raise_error('a local time has no zone'), "
			"to_timestamp($1, $2))::timestamp_ntz" },
	{ "unix_timestamp to_unix_timestamp", "string text, string pattern -> bigint",
	  "The same, as seconds since 1970.", .definition = "bigint(to_timestamp($1, $2))" },
	{ NULL },
};
