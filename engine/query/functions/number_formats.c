/* engine/query/functions/number_formats.c - numbers as text for people, and in other bases. */
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"
#include "engine/query/functions/unicode.h"

#include <math.h>
#include <spillway/table.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_DECIMALS 340
#define WIDEST_FIELD 100000

/*
 * The digits of a finite double: its shortest, or enough to tell which way a seeming half rounds.
 */
static struct spw_decimal digits_of(double real, bool is_shortest)
{
	char room[2 * SPW_PADDING];
	size_t size = is_shortest ? (size_t)(spw_put_floating(room, &sql_double, &real) - room)
				  : (size_t)snprintf(room, sizeof(room), "%.33e", real);
	struct spw_decimal number = { 0 };

	/* The program's locale may have put a comma. */
	spw_decimal_parse(spw_bytes(room, size), memchr(room, ',', size) != NULL, &number);
	return number;
}

static void add_zeros(struct sql_text *out, int64_t count)
{
	for (; count > 0; count--)
		sql_text_write(out, "0");
}

/* For a number that is not negative, and has at most so many decimals. */
static void add_fixed(struct sql_text *out, struct spw_decimal number, int64_t decimals,
		      bool groups)
{
	char room[2 * SPW_PADDING];
	size_t size = (size_t)(spw_put_scaled(room, number.digits, 0) - room);
	int64_t trailing = number.digits != 0 ? number.exponent + decimals : 0;
	struct sql_text digits = { out->context };

	add_zeros(&digits, decimals + 1 - (int64_t)size - trailing);
	sql_text_add(&digits, spw_bytes(room, size));
	add_zeros(&digits, trailing);
	for (size_t i = 0, whole = digits.size - (size_t)decimals; i < digits.size; i++) {
		if (i == whole || (groups && i > 0 && i < whole && (whole - i) % 3 == 0))
			sql_text_write(out, i == whole ? "." : ",");
		sql_text_add(out, spw_bytes(digits.data + i, 1));
	}
}

/* The variant is the rounding. Without a third argument, it puts commas between thousands. */
static union sql_value write_fixed(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *type = sql_arg_type(call, 0);
	bool is_real = sql_class_of(type) == SQL_REAL;
	int64_t decimals = args[1].integer < MOST_DECIMALS ? args[1].integer : MOST_DECIMALS;
	struct spw_decimal number = { sql_exact_of(type, args[0]), -type->scale };
	bool is_even = sql_variant(call) == SQL_HALF_EVEN;
	struct sql_text out = { call->context };

	if (decimals < 0)
		return sql_give_null(call);
	if (is_real ? signbit(args[0].real) && !isnan(args[0].real) : number.digits < 0)
		sql_text_write(&out, "-");
	if (is_real && !isfinite(args[0].real)) {
		const char *infinity = is_even ? "\xe2\x88\x9e" : "Infinity";

		sql_text_write(&out, isnan(args[0].real) ? "NaN" : infinity);
		return sql_of_text(&out);
	}
	if (is_real)
		number = digits_of(args[0].real, true);
	if (is_real && is_even && -number.exponent > decimals)
		number = digits_of(args[0].real, false);
	number.digits = number.digits < 0 ? -number.digits : number.digits;
	if (-number.exponent > decimals)
		number = (struct spw_decimal){ sql_round_off(number.digits,
							     -number.exponent - decimals,
							     sql_variant(call)),
					       (int)-decimals };
	add_fixed(&out, number, decimals, sql_arg_count(call) < 3 || args[2].integer);
	return sql_of_text(&out);
}

/* A format of Java's becomes the concatenation of its fields. */

struct field {
	const char *flags;
	size_t flag_count;
	long width, precision; /* the precision is negative if there is none */
	char conversion;
};

static bool has_flag(struct field field, char flag)
{
	return memchr(field.flags, flag, field.flag_count) != NULL;
}

static long precision_of(struct field field)
{
	if (field.precision >= 0)
		return field.precision;
	if (field.conversion == 's')
		return INT32_MAX;
	return field.conversion == 'f' ? 6 : 0;
}

/* NULL if the field cannot take the value. */
static struct sql_expr *converted(struct sql_context *context, struct field field,
				  struct sql_expr *value)
{
	bool is_integral = sql_is_integral(value->type) || value->type->kind == SPW_KIND_NULL;
	struct sql_expr *groups = sql_integer(context, &sql_boolean, has_flag(field, ','));
	struct sql_expr *precision = sql_integer(context, &sql_int, precision_of(field));

	if (field.conversion == 's' && field.flag_count == has_flag(field, '-'))
		return SQL_INVOKE(context, "substr", value, sql_integer(context, &sql_int, 1),
				  precision);
	if ((field.conversion == 'd' && is_integral && field.precision < 0) ||
	    (field.conversion == 'f' && !sql_is_integral(value->type) && !sql_is_text(value->type)))
		return SQL_INVOKE(context, "$fixed", value, precision, groups);
	return NULL;
}

/* The arguments are the text, the width and the flags. Zeros go behind the sign. */
static union sql_value fill_field(struct sql_call *call, const union sql_value *args)
{
	struct field field = { args[2].bytes.data, args[2].bytes.size };
	bool is_null = sql_arg_item(call, args, 0).is_null;
	struct spw_slice text = is_null ? spw_string("null") : args[0].bytes;
	bool is_negative = text.size > 0 && *(const char *)text.data == '-';
	bool adds_plus = has_flag(field, '+') && !is_negative && !is_null;
	bool has_zeros = has_flag(field, '0') && !is_null;
	int64_t missing = args[1].integer - sql_length(text) - adds_plus;
	struct sql_text out = { call->context };

	if (missing > 0 && !has_zeros && !has_flag(field, '-'))
		sql_text_print(&out, "%*s", (int)missing, "");
	sql_text_add(&out, adds_plus ? spw_string("+") : spw_take_bytes(&text, is_negative));
	add_zeros(&out, has_zeros ? missing : 0);
	sql_text_add(&out, text);
	if (missing > 0 && has_flag(field, '-'))
		sql_text_print(&out, "%*s", (int)missing, "");
	return sql_of_text(&out);
}

/* Reads what follows a %. `*next` is the argument of a field that names none. */
static struct sql_expr *take_field(struct sql_context *context, const struct sql_expr *call,
				   const char **format, size_t *next)
{
	bool is_numbered = (*format)[strspn(*format, "0123456789")] == '$';
	char *at = (char *)*format;
	size_t index = is_numbered ? strtoul(at, &at, 10) : (*next)++;
	struct field field = { at + is_numbered, strspn(at + is_numbered, "-+0,") };
	struct sql_expr *text;

	at = (char *)field.flags + field.flag_count;
	field.width = *at != ' ' ? strtol(at, &at, 10) : 0;
	field.precision = *at == '.' ? strtol(at + 1, &at, 10) : -1;
	field.conversion = *at;
	if (index == 0 || index >= call->args.count)
		sql_refuse(context, "the format has a field without an argument");
	text = field.width <= WIDEST_FIELD && field.precision <= WIDEST_FIELD
		       ? converted(context, field, sql_arg(call, index))
		       : NULL;
	if (text == NULL)
		sql_refuse(context,
			   "'%%%.*s' cannot take %s; there are %%s, %%d for integers and %%f for "
			   "other numbers",
			   (int)(at + 1 - *format), *format,
			   sql_type_name(context, sql_arg(call, index)->type));
	*format = at + 1;
	return SQL_INVOKE(context, "$fill_field", text, sql_integer(context, &sql_int, field.width),
			  sql_literal(context, spw_bytes(field.flags, field.flag_count)));
}

static struct sql_expr *bind_format(struct sql_context *context, struct sql_expr *call)
{
	const char *format = sql_constant_argument(context, call, 0).bytes.data;
	struct sql_list parts = { 0 };

	for (size_t next = 1;;) {
		size_t size = strcspn(format, "%");

		sql_add(context, &parts, sql_literal(context, spw_bytes(format, size)));
		if (format[size] == '\0')
			return sql_invoke(context, "concat", parts);
		format += size + 1;
		if (*format == '%' || *format == 'n')
			sql_add(context, &parts,
				sql_literal(context, spw_string(*format++ == '%' ? "%" : "\n")));
		else
			sql_add(context, &parts, take_field(context, call, &format, &next));
	}
}

/* Bases */

static const char base_digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* It stops at the first character that is no digit. */
static uint64_t read_in_base(struct sql_context *context, struct spw_slice text, unsigned base)
{
	uint64_t number = 0;

	for (size_t i = 0; i < text.size; i++) {
		char byte = ((const char *)text.data)[i];
		const char *digit = memchr(base_digits, byte >= 'a' ? byte - ' ' : byte, base);

		if (digit == NULL)
			break;
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit - base_digits, &number))
			sql_fail(context, "'%.*s' does not fit 64 bits", SQL_SHOWN(text));
	}
	return number;
}

static union sql_value change_base(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice text = args[0].bytes;
	bool is_negative = text.size > 0 && *(const char *)text.data == '-';
	uint64_t base = (uint64_t)llabs(args[2].integer);
	char *end = (char *)sql_take(call->context, 1 + 64) + 1 + 64;
	char *out = end;
	uint64_t number;

	if (text.size == 0 || args[1].integer < 2 || args[1].integer > 36 || base < 2 || base > 36)
		return sql_give_null(call);
	spw_take_bytes(&text, is_negative);
	number = read_in_base(call->context, text, (unsigned)args[1].integer);
	if (args[2].integer > 0 && is_negative)
		number = (int64_t)number < 0 ? UINT64_MAX : -number;
	if (args[2].integer < 0 && (int64_t)number < 0) {
		number = -number;
		is_negative = true;
	}
	do {
		*--out = base_digits[number % base];
		number /= base;
	} while (number > 0);
	if (args[2].integer < 0 && is_negative)
		*--out = '-';
	return sql_of_bytes(spw_bytes(out, (size_t)(end - out)));
}

const struct sql_function sql_number_formats[] = {
	{ "format_number", "number x, int decimals -> string", "Such as `1,234.50`.", write_fixed,
	  .variant = SQL_HALF_EVEN },
	{ "format_string printf", "string format, any values?... -> string",
	  "Fills in fields like `%s`, `%05d` and `%,.2f`. The format is a constant.",
	  .bind = bind_format },
	{ "conv", "string digits, int from, int to -> string",
	  "An integer of 64 bits in another base. It has a sign only if `to` is negative.",
	  .definition = "`$change_base`(trim($1), $2, $3)" },
	{ "bin", "bigint x -> string", "In base 2.", .definition = "conv(hex($1), 16, 2)" },
	{ "$change_base", "string digits, int from, int to -> string", NULL, change_base },
	{ "$fixed", "number x, int decimals, boolean groups -> string", NULL, write_fixed,
	  .variant = SQL_HALF_UP },
	{ "$fill_field", "string text, int width, string flags -> string", NULL, fill_field,
	  .flags = SQL_SEES_NULLS },
	{ NULL },
};
