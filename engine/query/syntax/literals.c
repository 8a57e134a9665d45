/* engine/query/syntax/literals.c - the grammar of types, numbers and units of time. */
#include "engine/query/syntax/grammar.h"

#include <math.h>
#include <spillway/table.h>
#include <strings.h>

static unsigned read_size(struct sql_parser *parser)
{
	struct sql_expr *number =
		parser->token.kind == TOKEN_NUMBER ? sql_read_number(parser, false) : NULL;

	if (number == NULL || number->type != &sql_int)
		sql_expected(parser, "a whole number");
	return (unsigned)number->constant.value.integer;
}

static const struct spw_type *read_decimal(struct sql_parser *parser)
{
	unsigned precision = 10;
	unsigned scale = 0;

	if (sql_accept(parser, "(")) {
		precision = read_size(parser);
		scale = sql_accept(parser, ",") ? read_size(parser) : 0;
		sql_expect(parser, ")");
	}
	if (precision < 1 || precision > SPW_LONG_DECIMAL || scale > precision)
		sql_refuse(parser->context,
			   "a decimal has 1 to 38 digits, and at most as many decimals");
	return sql_decimal(parser->context, precision, scale);
}

static const struct spw_type *read_fields(struct sql_parser *parser)
{
	struct sql_list fields = { 0 };

	do {
		const char *name = sql_take_name(parser);

		sql_accept(parser, ":");
		sql_add(parser->context, &fields,
			sql_named(parser->context, sql_read_type(parser), name));
	} while (sql_accept(parser, ","));
	return sql_struct_of(parser->context, fields);
}

static const struct spw_type *read_nested(struct sql_parser *parser)
{
	const struct spw_type *type;

	sql_descend(parser);
	if (sql_accept(parser, "ARRAY <")) {
		type = sql_array_of(parser->context, sql_read_type(parser));
	} else if (sql_accept(parser, "MAP <")) {
		type = sql_read_type(parser);
		sql_expect(parser, ",");
		type = sql_map_of(parser->context, type, sql_read_type(parser));
	} else {
		sql_expect(parser, "STRUCT <");
		type = read_fields(parser);
	}
	sql_expect(parser, ">");
	parser->nesting--;
	return type;
}

const struct spw_type *sql_read_type(struct sql_parser *parser)
{
	static const struct {
		const char *name;
		const struct spw_type *type;
	} names[] = {
		{ "BOOLEAN", &sql_boolean },
		{ "BOOL", &sql_boolean },
		{ "TINYINT", &sql_tinyint },
		{ "BYTE", &sql_tinyint },
		{ "SMALLINT", &sql_smallint },
		{ "SHORT", &sql_smallint },
		{ "INT", &sql_int },
		{ "INTEGER", &sql_int },
		{ "BIGINT", &sql_bigint },
		{ "LONG", &sql_bigint },
		{ "FLOAT", &sql_float },
		{ "REAL", &sql_float },
		{ "DOUBLE PRECISION", &sql_double },
		{ "DOUBLE", &sql_double },
		{ "STRING", &sql_string },
		{ "TEXT", &sql_string },
		{ "VARCHAR", &sql_string },
		{ "CHAR", &sql_string },
		{ "BINARY", &sql_binary },
		{ "DATE", &sql_date },
		{ "TIMESTAMP", &sql_timestamp },
		{ "TIMESTAMP_LTZ", &sql_timestamp },
		{ "TIMESTAMP_NTZ", &sql_timestamp_ntz },
		{ "INTERVAL", &sql_interval },
		{ "VOID", &sql_void },
	};

	parser->context->place = sql_place(parser);
	if (sql_accept(parser, "DECIMAL") || sql_accept(parser, "NUMERIC") ||
	    sql_accept(parser, "DEC"))
		return read_decimal(parser);
	if (sql_sees(parser, "ARRAY <") || sql_sees(parser, "MAP <") ||
	    sql_sees(parser, "STRUCT <"))
		return read_nested(parser);
	for (size_t i = 0; i < SPW_COUNT(names); i++) {
		if (!sql_accept(parser, names[i].name))
			continue;
		/* Spark's casts do not heed a length either. */
		if (names[i].type == &sql_string && sql_accept(parser, "(")) {
			read_size(parser);
			sql_expect(parser, ")");
		}
		return names[i].type;
	}
	sql_expected(parser, "a type");
}

const struct spw_type *sql_parse_schema(struct sql_context *context, const char *text)
{
	struct sql_parser parser = sql_parser_of(context, text);
	struct sql_token second = sql_token_at(parser.token.end);
	const struct spw_type *type;

	parser.place = context->place;
	type = second.kind == TOKEN_WORD || *second.start == ':' ? read_fields(&parser)
								 : sql_read_type(&parser);
	if (parser.token.kind != TOKEN_END)
		sql_expected(&parser, "the end of the type");
	return type;
}

/* The narrowest of Spark's types for a number without a suffix. */
static const struct spw_type *type_of_number(struct sql_context *context, struct spw_slice text,
					     bool is_decimal)
{
	struct spw_decimal number;
	unsigned digits = 1;

	if (memchr(text.data, 'e', text.size) != NULL || memchr(text.data, 'E', text.size) != NULL)
		return &sql_double;
	if (!spw_decimal_parse(text, false, &number) || -number.exponent > SPW_LONG_DECIMAL ||
	    number.exponent > 0)
		return NULL;
	if (!is_decimal && memchr(text.data, '.', text.size) == NULL &&
	    number.digits == (int64_t)number.digits)
		return number.digits == (int32_t)number.digits ? &sql_int : &sql_bigint;
	while (digits < SPW_LONG_DECIMAL && number.digits / spw_power_of_ten(digits) != 0)
		digits++;
	return sql_decimal(context, spw_max(digits, (unsigned)-number.exponent),
			   (unsigned)-number.exponent);
}

struct sql_expr *sql_read_number(struct sql_parser *parser, bool is_negative)
{
	static const char suffixes[] = "ysldf";
	static const struct spw_type *const types[] = { &sql_tinyint, &sql_smallint, &sql_bigint,
							&sql_double, &sql_float };
	struct sql_context *context = parser->context;
	const char *place = sql_place(parser);
	const char *written = sql_format(context, "%s%s", is_negative ? "-" : "",
					 (const char *)sql_take_text(parser).data);
	struct spw_slice text = spw_string(written);
	const char *suffix = strchr(suffixes, written[text.size - 1] | ' ');
	bool is_decimal = text.size > 2 && strcasecmp(written + text.size - 2, "bd") == 0;
	const struct spw_type *type;
	struct sql_item item = { .is_null = false };
	uint8_t stored[SPW_PADDING];

	context->place = place;
	text.size -= is_decimal ? 2 : suffix != NULL;
	type = suffix != NULL && !is_decimal ? types[suffix - suffixes]
					     : type_of_number(context, text, is_decimal);
	if (type == NULL || !spw_number_parse(type, text, false, stored))
		sql_refuse(context, "%.40s is no number that its type can hold", written);
	if (sql_class_of(type) == SQL_REAL)
		item.value.real = spw_floating_load(type, stored);
	else
		item.value.wide = spw_integer_load(type, stored);
	return sql_constant(context, type, item);
}

static const struct {
	const char *name, *plural;
	int64_t months, microseconds;
} units[] = {
	{ "YEAR", "YEARS", 12 },
	{ "QUARTER", "QUARTERS", 3 },
	{ "MONTH", "MONTHS", 1 },
	{ "WEEK", "WEEKS", 0, 7 * SQL_DAY },
	{ "DAY", "DAYS", 0, SQL_DAY },
	{ "HOUR", "HOURS", 0, 3600 * SQL_SECOND },
	{ "MINUTE", "MINUTES", 0, 60 * SQL_SECOND },
	{ "SECOND", "SECONDS", 0, SQL_SECOND },
	{ "MILLISECOND", "MILLISECONDS", 0, 1000 },
	{ "MICROSECOND", "MICROSECONDS", 0, 1 },
};

int sql_accept_unit(struct sql_parser *parser)
{
	for (size_t i = 0; i < SPW_COUNT(units); i++) {
		if (sql_accept(parser, units[i].name) || sql_accept(parser, units[i].plural))
			return (int)i;
	}
	return -1;
}

struct sql_expr *sql_unit_interval(struct sql_context *context, int unit)
{
	spw_int128 interval =
		units[unit].months * SQL_MONTH + (spw_int128)units[unit].microseconds * 1000;

	return sql_constant(context, &sql_interval, (struct sql_item){ .value.wide = interval });
}
