/* engine/query/functions/casts.c - CAST, with loops of their own for the conversions that
 * arithmetic implies. */
#include "engine/query/functions/convert.h"
#include "engine/query/functions/evaluate.h"
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"

/* Whether every value of an exact type fits another, once it has that one's decimals. */
static bool widens(const struct spw_type *from, const struct spw_type *to)
{
	struct sql_range given, wanted;
	spw_int128 factor;

	if (!spw_kind_is_exact(from->kind) || !spw_kind_is_exact(to->kind) ||
	    to->scale < from->scale)
		return false;
	given = sql_range_of(from);
	wanted = sql_range_of(to);
	factor = spw_power_of_ten(to->scale - from->scale);
	return given.least >= wanted.least / factor && given.greatest <= wanted.greatest / factor;
}

static void widen(struct sql_call *call, const struct spw_type *from, const struct spw_type *to)
{
	spw_int128 factor = spw_power_of_ten(to->scale - from->scale);
	bool is_wide = sql_class_of(from) == SQL_WIDE;
	struct sql_vector given = call->args[0];
	struct sql_vector out = call->result;
	size_t count = call->count;

	if (sql_are_held_alike(from, to)) {
		call->result = given;
	} else if (sql_class_of(to) == SQL_INTEGER) {
		for (size_t i = 0; i < count; i++)
			out.integers[i] = given.integers[i] * (int64_t)factor;
	} else {
		for (size_t i = 0; i < count; i++)
			out.wides[i] = (is_wide ? given.wides[i] : given.integers[i]) * factor;
	}
}

static void cast(struct sql_call *call)
{
	const struct spw_type *from = sql_arg_type(call, 0);
	const struct spw_type *to = call->expr->type;
	struct sql_vector given = call->args[0];

	if (widens(from, to)) {
		widen(call, from, to);
	} else if (sql_is_integral(from) && to->kind == SPW_KIND_DOUBLE) {
		for (size_t i = 0; i < call->count; i++)
			call->result.reals[i] = (double)given.integers[i];
	} else if (from->kind == SPW_KIND_TIMESTAMP && to->kind == SPW_KIND_DATE &&
		   from->scale == sql_timestamp.scale) {
		for (size_t i = 0; i < call->count; i++)
			call->result.integers[i] = sql_floor_divide(given.integers[i], SQL_DAY);
	} else if ((from->kind == SPW_KIND_BOOLEAN && sql_is_integral(to)) ||
		   (!spw_kind_is_number(from->kind) && sql_are_held_alike(from, to))) {
		call->result = given;
	} else {
		for (size_t i = 0; i < call->count; i++)
			sql_value_set(call->result, sql_class_of(to), i,
				      sql_convert(call->context, from, to,
						  sql_value_at(given, sql_class_of(from), i)));
	}
}

void sql_reinterpret(struct sql_call *call)
{
	call->result = call->args[0];
}

static struct sql_expr *cast_with(struct sql_context *context, struct sql_expr *value,
				  const struct spw_type *type, unsigned flags)
{
	struct sql_expr *call;

	if (spw_type_equal(value->type, type))
		return value;
	if (!sql_can_convert(value->type, type))
		sql_refuse(context, "%s cannot be converted to %s",
			   sql_type_name(context, value->type), sql_type_name(context, type));
	call = sql_expr_new(context, SQL_CALL, type, SQL_LIST(context, value));
	call->function = &sql_casts[0];
	call->flags = flags;
	return sql_precompute(context, call);
}

struct sql_expr *sql_cast(struct sql_context *context, struct sql_expr *value,
			  const struct spw_type *type)
{
	return cast_with(context, value, type, 0);
}

struct sql_expr *sql_try_cast(struct sql_context *context, struct sql_expr *value,
			      const struct spw_type *type)
{
	return cast_with(context, value, type, SQL_LENIENT);
}

static struct sql_expr *bind_conversion(struct sql_context *context, struct sql_expr *call)
{
	return sql_cast(context, sql_arg(call, 0), call->type);
}

static struct sql_expr *bind_typeof(struct sql_context *context, struct sql_expr *call)
{
	return sql_literal(context, spw_string(sql_type_name(context, sql_arg(call, 0)->type)));
}

#define CONVERSION(type)                                                                           \
	{                                                                                          \
#type, "any x -> " #type, "The same as `CAST(x AS " #type ")`.",                   \
			.bind = bind_conversion                                                    \
	}

const struct sql_function sql_casts[] = {
	{ "$cast", "any x -> same", .kernel = cast },
	CONVERSION(bigint),
	CONVERSION(boolean),
	CONVERSION(date),
	CONVERSION(double),
	CONVERSION(int),
	CONVERSION(string),
	CONVERSION(timestamp),
	{ "binary", "any x -> binary", "The same as `CAST(x AS binary)`.",
	  .definition = "$1::binary" },
	{ "decimal", "any x -> decimal", "The same as `CAST(x AS decimal)`.",
	  .definition = "$1::decimal" },
	{ "float", "any x -> float", "The same as `CAST(x AS float)`.", .definition = "$1::float" },
	{ "smallint", "any x -> smallint", "The same as `CAST(x AS smallint)`.",
	  .definition = "$1::smallint" },
	{ "tinyint", "any x -> tinyint", "The same as `CAST(x AS tinyint)`.",
	  .definition = "$1::tinyint" },
	{ "typeof", "any x -> string", "The name of a value's type.", .bind = bind_typeof },
	{ NULL },
};
