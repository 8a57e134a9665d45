/*
 * engine/query/base/types.h - the types of a query, and the four classes in which it holds values.
 *
 * Tables have two dozen kinds of value. A query widens each to one of four *classes*, so that an
 * operation needs at most four loops.
 */
#ifndef SPW_ENGINE_QUERY_BASE_TYPES_H
#define SPW_ENGINE_QUERY_BASE_TYPES_H

#include "engine/query/base/context.h"
#include "formats/columns/numbers.h"

enum sql_class {
	SQL_INTEGER, /* booleans, integers, dates, times and decimals of up to 18 digits */
	SQL_WIDE,    /* longer decimals, ubigint, timestamp96 as nanoseconds, and intervals */
	SQL_REAL,
	SQL_BYTES, /* padded. A nested value is its parts, as packed cells (formats/columns/cell.h).
		    */
};

union sql_value {
	int64_t integer;
	spw_int128 wide;
	double real;
	struct spw_slice bytes;
};

/* A value or null. A null is zero, or empty. */
struct sql_item {
	union sql_value value;
	bool is_null;
};

#define SQL_SECOND INT64_C(1000000) /* of a timestamp */
#define SQL_DAY (86400 * SQL_SECOND)
#define SQL_NANOS_PER_DAY (1000 * SQL_DAY)
/* An interval is held as months * SQL_MONTH + nanoseconds, so intervals add as numbers do. */
#define SQL_MONTH ((spw_int128)1 << 96)

static inline int64_t sql_months_of(spw_int128 interval)
{
	return (int64_t)((interval + SQL_MONTH / 2) >> 96);
}

static inline spw_int128 sql_nanoseconds_of(spw_int128 interval)
{
	return interval - sql_months_of(interval) * SQL_MONTH;
}

extern const struct spw_type sql_void, sql_boolean, sql_tinyint, sql_smallint, sql_int, sql_bigint,
	sql_float, sql_double, sql_string, sql_binary, sql_date, sql_timestamp, sql_timestamp_ntz,
	sql_interval;

static inline enum sql_class sql_class_of(const struct spw_type *type)
{
	switch (type->kind) {
	case SPW_KIND_UINT64:
	case SPW_KIND_TIMESTAMP96:
	case SPW_KIND_INTERVAL:
		return SQL_WIDE;
	case SPW_KIND_DECIMAL:
		return type->precision > SPW_SHORT_DECIMAL ? SQL_WIDE : SQL_INTEGER;
	default:
		if (spw_kind_is_floating(type->kind))
			return SQL_REAL;
		return type->kind >= SPW_KIND_UUID ? SQL_BYTES : SQL_INTEGER;
	}
}

static inline size_t sql_size_of(enum sql_class class)
{
	return class == SQL_INTEGER || class == SQL_REAL ? sizeof(int64_t)
							 : sizeof(union sql_value);
}

/* The integers that bigint holds. */
static inline bool sql_is_integral(const struct spw_type *type)
{
	return type->kind >= SPW_KIND_INT8 && type->kind <= SPW_KIND_UINT32;
}

/* The type of a nested value's part at this index: a field, an item or an entry. */
static inline const struct spw_type *sql_part_type(const struct spw_type *type, size_t index)
{
	return type->children[type->kind == SPW_KIND_STRUCT ? index : 0];
}

static inline bool sql_is_text(const struct spw_type *type)
{
	return type->kind == SPW_KIND_STRING || type->kind == SPW_KIND_JSON;
}

/* For 38 digits at most. */
const struct spw_type *sql_decimal(struct sql_context *context, unsigned precision, unsigned scale);

/* The decimal type that holds an exact type's values. */
const struct spw_type *sql_as_decimal(struct sql_context *context, const struct spw_type *type);

const struct spw_type *sql_named(struct sql_context *context, const struct spw_type *type,
				 const char *name);
const struct spw_type *sql_array_of(struct sql_context *context, const struct spw_type *item);
const struct spw_type *sql_map_of(struct sql_context *context, const struct spw_type *key,
				  const struct spw_type *value);
const struct spw_type *sql_struct_of(struct sql_context *context, struct sql_list fields);

/* The type to which both convert when they meet, by Spark's rules, or NULL. */
const struct spw_type *sql_common_type(struct sql_context *context, const struct spw_type *a,
				       const struct spw_type *b);

/* Whether equal values of the two types have equal bits, so that they compare without a cast. */
bool sql_are_held_alike(const struct spw_type *a, const struct spw_type *b);

const char *sql_type_name(struct sql_context *context, const struct spw_type *type);

#endif
