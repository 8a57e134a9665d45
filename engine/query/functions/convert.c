#include "engine/query/functions/convert.h"

#include "engine/query/functions/exact.h"
#include "engine/query/functions/function.h"
#include "formats/columns/times.h"
#include "spill/ascii.h"

#include <math.h>
#include <spillway/table.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define NUMBER_ROOM (64 + SPW_PADDING)
#define EXACT_DOUBLE_POWER 22

static bool is_numeric(const struct spw_type *type)
{
	return spw_kind_is_number(type->kind) || type->kind == SPW_KIND_BOOLEAN;
}

bool sql_can_convert(const struct spw_type *from, const struct spw_type *to)
{
	if (from->kind == SPW_KIND_NULL || to->kind == SPW_KIND_STRING || spw_type_equal(from, to))
		return true;
	if (spw_kind_is_nested(from->kind) || spw_kind_is_nested(to->kind)) {
		bool can = from->kind == to->kind && from->child_count == to->child_count;

		for (size_t i = 0; i < from->child_count && can; i++)
			can = sql_can_convert(from->children[i], to->children[i]);
		return can;
	}
	if (to->kind == SPW_KIND_BINARY)
		return sql_class_of(from) == SQL_BYTES;
	if (sql_is_text(from))
		return is_numeric(to) || spw_kind_is_temporal(to->kind);
	if (spw_type_is_moment(from))
		return spw_type_is_moment(to) ||
		       (from->kind != SPW_KIND_DATE && spw_kind_is_number(to->kind));
	return is_numeric(from) && (is_numeric(to) || (to->kind == SPW_KIND_TIMESTAMP &&
						       from->kind != SPW_KIND_BOOLEAN));
}

/* To text */

static struct spw_slice digits_of(char *room, const struct spw_type *type, union sql_value value)
{
	uint8_t stored[sizeof(value) + SPW_PADDING];
	char *end = spw_put_floating(room, type, sql_value_stored(type, value, stored).data);

	*end = '\0';
	return spw_bytes(room, (size_t)(end - room));
}

/* As Java does, with an exponent outside of 0.001 to 10,000,000. */
static void write_real(struct sql_text *text, const struct spw_type *type, union sql_value value)
{
	char room[NUMBER_ROOM];
	struct spw_slice shortest = digits_of(room, type, value);
	double size = fabs(value.real);
	struct spw_decimal number;
	int count;

	if (size == 0 || (size >= 1e-3 && size < 1e7) ||
	    !spw_decimal_parse(shortest, false, &number)) {
		sql_text_add(text, shortest);
		return;
	}
	for (; number.digits % 10 == 0; number.digits /= 10)
		number.exponent++;
	count = (int)(spw_put_digits(room, (uint64_t)llabs((int64_t)number.digits), 1) - room);
	room[count] = '\0';
	sql_text_print(text, "%s%c.%sE%d", value.real < 0 ? "-" : "", room[0],
		       count > 1 ? room + 1 : "0", number.exponent + count - 1);
}

static void write_item(struct sql_text *text, const struct spw_type *type, struct sql_item item);

static void write_parts(struct sql_text *text, const struct spw_type *type, struct spw_slice parts,
			const char *separator)
{
	for (size_t i = 0; parts.size > 0; i++) {
		const struct spw_type *part = sql_part_type(type, i);
		struct sql_item item = sql_item_take(part, &parts);

		sql_text_write(text, i > 0 ? separator : "");
		if (type->kind == SPW_KIND_MAP)
			write_parts(text, part, item.value.bytes, " -> ");
		else
			write_item(text, part, item);
	}
}

static void write_item(struct sql_text *text, const struct spw_type *type, struct sql_item item)
{
	struct spw_type local = *type;
	bool is_literal;

	local.zoned = false;
	if (item.is_null) {
		sql_text_write(text, "null");
	} else if (spw_kind_is_nested(type->kind)) {
		sql_text_write(text, type->kind == SPW_KIND_ARRAY ? "[" : "{");
		write_parts(text, type, item.value.bytes, ", ");
		sql_text_write(text, type->kind == SPW_KIND_ARRAY ? "]" : "}");
	} else if (spw_kind_is_floating(type->kind)) {
		write_real(text, type, item.value);
	} else if (type->kind > SPW_KIND_UUID) {
		sql_text_add(text, item.value.bytes);
	} else {
		sql_text_add(text, sql_value_text(text->context, &local, item.value, &is_literal));
	}
}

/* From text */

static struct spw_slice trimmed(struct spw_slice text)
{
	const uint8_t *start = text.data;
	const uint8_t *end = start + text.size;

	while (start < end && *start <= ' ')
		start++;
	while (start < end && end[-1] <= ' ')
		end--;
	return spw_bytes(start, (size_t)(end - start));
}

static bool read_boolean(struct spw_slice text, union sql_value *value)
{
	static const char *const words[] = { "false", "true", "f", "t", "no",
					     "yes",   "n",    "y", "0", "1" };

	for (size_t i = 0; i < SPW_COUNT(words); i++) {
		value->integer = i % 2;
		if (text.size == strlen(words[i]) &&
		    strncasecmp(text.data, words[i], text.size) == 0)
			return true;
	}
	return false;
}

static bool read_exact(const struct spw_type *type, struct spw_slice text, union sql_value *value)
{
	struct sql_range range = sql_range_of(type);
	struct spw_decimal number;

	for (size_t i = 1; type->kind != SPW_KIND_DECIMAL && i < text.size; i++) {
		if (!spw_is_digit(((const char *)text.data)[i]))
			return false;
	}
	return spw_decimal_parse(text, false, &number) &&
	       sql_exact_shift(number.digits, number.exponent + type->scale, &value->wide) &&
	       value->wide >= range.least && value->wide <= range.greatest;
}

/* Besides ISO 8601 it takes 2024-3-1 9:05, and a year or month alone. */
static bool read_moment(struct spw_slice text, struct spw_moment *moment)
{
	static const char separators[] = "-- ::";
	static const char defaults[] = "0000-01-01 00:00:00";
	char full[sizeof(defaults) + NUMBER_ROOM] = { 0 };
	const char *at = text.data;
	const char *end = at + text.size;

	if (spw_moment_parse(text, moment))
		return true;
	memcpy(full, defaults, sizeof(defaults));
	for (size_t field = 0; field < sizeof(separators); field++) {
		size_t size = 0;

		while (at + size < end && spw_is_digit(at[size]))
			size++;
		if (field == 0 ? size != 4 : size < 1 || size > 2)
			return false;
		memcpy(full + 4 + 3 * field - size, at, size);
		at += size;
		if (at == end || (*at != separators[field] && (*at != 'T' || field != 2)))
			break;
		at++;
	}
	if (end - at > NUMBER_ROOM - SPW_PADDING)
		return false;
	memcpy(full + sizeof(defaults) - 1, at, (size_t)(end - at));
	return spw_moment_parse(spw_string(full), moment);
}

static union sql_value from_nanoseconds(struct sql_context *context, const struct spw_type *to,
					spw_int128 nanoseconds)
{
	int64_t unit = to->kind == SPW_KIND_DATE
			       ? SQL_NANOS_PER_DAY
			       : (int64_t)spw_power_of_ten(SPW_NANOSECOND_SCALE - to->scale);

	return sql_of_exact(sql_exact_checked(context, to,
					      nanoseconds / unit - (nanoseconds % unit < 0), true));
}

static union sql_value from_text(struct sql_context *context, const struct spw_type *to,
				 struct spw_slice written)
{
	struct spw_slice text = trimmed(written);
	union sql_value value = { .wide = 0 };
	uint8_t stored[NUMBER_ROOM];
	struct spw_moment moment;
	int32_t days;

	if (to->kind == SPW_KIND_BOOLEAN && read_boolean(text, &value))
		return value;
	if (spw_kind_is_exact(to->kind) && read_exact(to, text, &value))
		return value;
	if (spw_kind_is_floating(to->kind) && spw_number_parse(to, text, false, stored))
		return sql_of_real(spw_floating_load(to, stored));
	/* A date is the one that is written, whatever time and zone follow it. */
	if (to->kind == SPW_KIND_DATE && text.size > 10 &&
	    strchr(" T", ((const char *)text.data)[10]) != NULL &&
	    spw_date_parse(spw_bytes(text.data, 10), &days))
		return sql_of_integer(days);
	if (spw_type_is_moment(to) && read_moment(text, &moment))
		return from_nanoseconds(context, to, moment.nanoseconds);
	if (spw_kind_is_temporal(to->kind) && !spw_type_is_moment(to) &&
	    spw_temporal_parse(to, text, stored))
		return sql_value_load(to, spw_bytes(stored, to->width));
	sql_fail(context, "'%.*s' is no %s; try_cast() gives null instead", SQL_SHOWN(written),
		 sql_type_name(context, to));
}

/* Numbers */

static double real_of(spw_int128 digits, unsigned scale)
{
	char room[NUMBER_ROOM];
	double real = 0;

	/* Both are then exact, so the quotient is rounded once. */
	if (scale == 0 || (digits < (INT64_C(1) << 53) && digits > -(INT64_C(1) << 53) &&
			   scale <= EXACT_DOUBLE_POWER))
		return (double)digits / (double)spw_power_of_ten(scale);
	spw_number_parse(&sql_double,
			 spw_bytes(room, (size_t)(spw_put_scaled(room, digits, scale) - room)),
			 false, &real);
	return real;
}

/* A timestamp counts as its seconds. */
static union sql_value from_exact(struct sql_context *context, const struct spw_type *to,
				  spw_int128 digits, int scale)
{
	spw_int128 result;
	bool is_sound = true;

	if (to->kind == SPW_KIND_BOOLEAN)
		return sql_of_integer(digits != 0);
	if (spw_kind_is_floating(to->kind))
		return sql_of_real(to->kind == SPW_KIND_FLOAT
					   ? (float)real_of(digits, (unsigned)scale)
					   : real_of(digits, (unsigned)scale));
	if (to->kind != SPW_KIND_DECIMAL && scale > to->scale)
		result = scale - to->scale > SPW_LONG_DECIMAL
				 ? 0
				 : digits / spw_power_of_ten((unsigned)(scale - to->scale));
	else
		is_sound = sql_exact_shift(digits, to->scale - scale, &result);
	return sql_of_exact(sql_exact_checked(context, to, result, is_sound));
}

static union sql_value from_real(struct sql_context *context, const struct spw_type *to,
				 union sql_value value)
{
	char room[NUMBER_ROOM];
	struct spw_decimal number;

	if (to->kind == SPW_KIND_BOOLEAN)
		return sql_of_integer(value.real != 0);
	if (spw_kind_is_floating(to->kind))
		return sql_of_real(to->kind == SPW_KIND_FLOAT ? (float)value.real : value.real);
	if (!(fabs(value.real) < 1e38))
		sql_overflow(context, to);
	if (to->kind < SPW_KIND_DECIMAL)
		return from_exact(context, to, (spw_int128)value.real, 0);
	/* 0.1 is to be the decimal 0.1, and not the binary number that stands for it. */
	if (!spw_decimal_parse(digits_of(room, &sql_double, value), false, &number))
		sql_overflow(context, to);
	return from_exact(context, to, number.digits, -number.exponent);
}

static union sql_value from_moment(struct sql_context *context, const struct spw_type *from,
				   const struct spw_type *to, union sql_value value)
{
	uint8_t stored[sizeof(value) + SPW_PADDING];
	spw_int128 nanoseconds =
		spw_nanoseconds_of(from, sql_value_stored(from, value, stored).data);
	int64_t second = 1000 * SQL_SECOND;

	if (spw_type_is_moment(to))
		return from_nanoseconds(context, to, nanoseconds);
	if (sql_is_integral(to))
		return from_exact(context, to, nanoseconds / second - (nanoseconds % second < 0),
				  0);
	return from_exact(context, to, nanoseconds, SPW_NANOSECOND_SCALE);
}

static union sql_value from_nested(struct sql_context *context, const struct spw_type *from,
				   const struct spw_type *to, struct spw_slice parts)
{
	struct sql_text result = { context };

	for (size_t i = 0; parts.size > 0; i++) {
		const struct spw_type *given = sql_part_type(from, i);
		const struct spw_type *wanted = sql_part_type(to, i);
		struct sql_item item = sql_item_take(given, &parts);

		if (!item.is_null)
			item.value = sql_convert(context, given, wanted, item.value);
		sql_item_put(&result, wanted, item);
	}
	return sql_of_text(&result);
}

union sql_value sql_convert(struct sql_context *context, const struct spw_type *from,
			    const struct spw_type *to, union sql_value value)
{
	struct sql_text text = { context };

	if (to->kind == SPW_KIND_BINARY || spw_type_equal(from, to))
		return value;
	if (to->kind == SPW_KIND_STRING) {
		write_item(&text, from, (struct sql_item){ value, false });
		return sql_of_text(&text);
	}
	if (spw_kind_is_nested(from->kind))
		return from_nested(context, from, to, value.bytes);
	if (sql_is_text(from))
		return from_text(context, to, value.bytes);
	if (spw_type_is_moment(from))
		return from_moment(context, from, to, value);
	if (spw_kind_is_floating(from->kind))
		return from_real(context, to, value);
	return from_exact(context, to, sql_exact_of(from, value), from->scale);
}
