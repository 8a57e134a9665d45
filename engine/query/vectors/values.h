/* engine/query/vectors/values.h - single values: their order, their packed form and their text. */
#ifndef SPW_ENGINE_QUERY_VECTORS_VALUES_H
#define SPW_ENGINE_QUERY_VECTORS_VALUES_H

#include "engine/query/base/types.h"

static inline union sql_value sql_of_integer(int64_t integer)
{
	return (union sql_value){ .integer = integer };
}

static inline union sql_value sql_of_real(double real)
{
	return (union sql_value){ .real = real };
}

static inline union sql_value sql_of_bytes(struct spw_slice bytes)
{
	return (union sql_value){ .bytes = bytes };
}

static inline union sql_value sql_of_text(struct sql_text *text)
{
	return sql_of_bytes(sql_text_slice(text));
}

/* For both classes of integer. The other class reads the low half. */
static inline union sql_value sql_of_exact(spw_int128 digits)
{
	return (union sql_value){ .wide = digits };
}

static inline spw_int128 sql_exact_of(const struct spw_type *type, union sql_value value)
{
	return sql_class_of(type) == SQL_WIDE ? value.wide : value.integer;
}

/* No bytes, but padded like any others. */
struct spw_slice sql_no_bytes(void);

struct sql_item sql_null_item(const struct spw_type *type);

/* As in Spark, NaN equals itself, and is above all numbers. */
static inline int sql_compare_reals(double a, double b)
{
	return a != a || b != b ? (a != a) - (b != b) : (a > b) - (a < b);
}

int sql_compare(enum sql_class class, union sql_value a, union sql_value b);

/* Nested values too, whose bytes may differ where they hold zeros or NaNs. */
bool sql_are_equal(const struct spw_type *type, union sql_value a, union sql_value b);

/* Gives equal nested values equal bytes, by rewriting their zeros and NaNs in place. */
void sql_normalize_parts(const struct spw_type *type, struct spw_slice parts);

/* Adds a word to a hash. */
SPW_INLINE uint64_t sql_mix(uint64_t hash, uint64_t word)
{
	spw_uint128 product = (spw_uint128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Equal reals get equal bits. */
static inline uint64_t sql_real_bits(double real)
{
	union sql_value value = { .real = real != real ? __builtin_nan("") : real + 0.0 };

	return (uint64_t)value.integer;
}

/* From and to the bytes that a table's vector or a packed cell has. `room` takes 16, and padding.
 */
union sql_value sql_value_load(const struct spw_type *type, struct spw_slice stored);
struct spw_slice sql_value_stored(const struct spw_type *type, union sql_value value,
				  uint8_t *room);

/* Takes the first cell off the parts of a nested value, and appends one. */
struct sql_item sql_item_take(const struct spw_type *type, struct spw_slice *parts);
void sql_item_put(struct sql_text *parts, const struct spw_type *type, struct sql_item item);

/*
 * The text that an output has for a value, valid until the next such call. `*is_literal` tells
 * whether JSON has it without quotes.
 */
struct spw_slice sql_value_text(struct sql_context *context, const struct spw_type *type,
				union sql_value value, bool *is_literal);

/* Most words are small numbers of either sign, so they travel as zigzag varints. */
#define SQL_WORD_BOUND 10

static inline uint8_t *sql_word_put(uint8_t *out, uint64_t word)
{
	return spw_varint_put(out, word << 1 ^ -(word >> 63));
}

static inline uint64_t sql_word_take(const uint8_t **packed)
{
	const uint8_t *at = *packed;
	uint64_t word = *at & 0x7f;

	for (unsigned shift = 7; SPW_UNLIKELY(*at++ >= 0x80); shift += 7)
		word |= (uint64_t)(*at & 0x7f) << shift;
	*packed = at;
	return word >> 1 ^ -(word & 1);
}

#endif
