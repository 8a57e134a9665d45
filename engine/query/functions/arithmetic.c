/*
 * engine/query/functions/arithmetic.c - the operators on numbers, with Spark's types for their
 * results.
 *
 * Where the types of decimals rule out an overflow, nothing checks for one.
 */
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"

#include <math.h>

enum operation { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, QUOTIENT };

static _Noreturn void refuse_zero(struct sql_call *call)
{
	sql_fail(call->context, "division by zero; try_divide() and try_mod() give null instead");
}

static void compute_reals(struct sql_call *call, enum operation operation)
{
	const double *a = call->args[0].reals;
	const double *b = call->args[1].reals;
	double *out = call->result.reals;
	size_t count = call->count;

	for (size_t i = 0; operation <= SUBTRACT && i < count; i++)
		out[i] = operation == ADD ? a[i] + b[i] : a[i] - b[i];
	for (size_t i = 0; operation == MULTIPLY && i < count; i++)
		out[i] = a[i] * b[i];
	for (size_t i = 0; operation >= DIVIDE && i < count; i++) {
		if (b[i] == 0)
			refuse_zero(call);
		out[i] = operation == DIVIDE ? a[i] / b[i] : fmod(a[i], b[i]);
	}
	for (size_t i = 0; call->expr->type->kind == SPW_KIND_FLOAT && i < count; i++)
		out[i] = (float)out[i];
}

SPW_INLINE void compute_integers(struct sql_call *call, enum operation operation)
{
	struct sql_range range = sql_range_of(call->expr->type);
	uint64_t least = (uint64_t)range.least;
	uint64_t span = (uint64_t)(range.greatest - range.least);
	const int64_t *a = call->args[0].integers;
	const int64_t *b = call->args[1].integers;
	int64_t *out = call->result.integers;
	bool overflows = false;

	for (size_t i = 0, count = call->count; i < count; i++) {
		int64_t result;

		if (operation == ADD)
			overflows |= __builtin_add_overflow(a[i], b[i], &result);
		else if (operation == SUBTRACT)
			overflows |= __builtin_sub_overflow(a[i], b[i], &result);
		else
			overflows |= __builtin_mul_overflow(a[i], b[i], &result);
		overflows |= (uint64_t)result - least > span;
		out[i] = result;
	}
	if (overflows)
		sql_overflow(call->context, call->expr->type);
}

/* For short decimals whose result is a long one with all its digits. */
SPW_INLINE void compute_widening(struct sql_call *call, enum operation operation)
{
	const int64_t *a = call->args[0].integers;
	const int64_t *b = call->args[1].integers;
	spw_int128 *out = call->result.wides;

	for (size_t i = 0, count = call->count; i < count; i++) {
		if (operation == MULTIPLY)
			out[i] = (spw_int128)a[i] * b[i];
		else
			out[i] = operation == ADD ? (spw_int128)a[i] + b[i]
						  : (spw_int128)a[i] - b[i];
	}
}

/* For any exact types. Only a product or a quotient has operands of different scales. */
SPW_INLINE void compute_exactly(struct sql_call *call, enum operation operation)
{
	const struct spw_type *types[] = { sql_arg_type(call, 0), sql_arg_type(call, 1),
					   call->expr->type };
	bool is_wide[] = { sql_class_of(types[0]) == SQL_WIDE, sql_class_of(types[1]) == SQL_WIDE };
	unsigned drop =
		operation == MULTIPLY ? types[0]->scale + types[1]->scale - types[2]->scale : 0;
	enum sql_class class = sql_class_of(types[2]);
	struct sql_range range = sql_range_of(types[2]);
	struct sql_vector left = call->args[0];
	struct sql_vector right = call->args[1];
	struct sql_vector out = call->result;

	for (size_t i = 0, count = call->count; i < count; i++) {
		spw_int128 a = is_wide[0] ? left.wides[i] : left.integers[i];
		spw_int128 b = is_wide[1] ? right.wides[i] : right.integers[i];
		bool is_sound = true;
		spw_int128 result;

		if (operation >= DIVIDE && b == 0)
			refuse_zero(call);
		if (operation == ADD)
			is_sound = !__builtin_add_overflow(a, b, &result);
		else if (operation == SUBTRACT)
			is_sound = !__builtin_sub_overflow(a, b, &result);
		else if (operation == MULTIPLY && drop == 0 && a == (int64_t)a && b == (int64_t)b)
			result = (spw_int128)(int64_t)a * (int64_t)b;
		else if (operation == MULTIPLY)
			is_sound = sql_exact_multiply(a, b, drop, &result);
		else if (operation == DIVIDE)
			is_sound = sql_exact_divide(
				a, b, types[2]->scale + types[1]->scale - types[0]->scale, &result);
		else
			result = operation == QUOTIENT ? a / b : a % b;
		if (SPW_UNLIKELY(!is_sound || result < range.least || result > range.greatest))
			sql_overflow(call->context, types[2]);
		sql_value_set(out, class, i, sql_of_exact(result));
	}
}

SPW_INLINE void compute(struct sql_call *call, enum operation operation)
{
	const struct spw_type *a = sql_arg_type(call, 0);
	const struct spw_type *b = sql_arg_type(call, 1);
	enum sql_class class = sql_expr_class(call->expr);

	if (class == SQL_REAL)
		compute_reals(call, operation);
	else if (operation >= DIVIDE || sql_class_of(a) == SQL_WIDE ||
		 sql_class_of(b) == SQL_WIDE ||
		 (operation == MULTIPLY && a->precision + b->precision >= SPW_LONG_DECIMAL))
		compute_exactly(call, operation);
	else if (class == SQL_WIDE)
		compute_widening(call, operation);
	else
		compute_integers(call, operation);
}

static void add(struct sql_call *call)
{
	compute(call, ADD);
}

static void subtract(struct sql_call *call)
{
	compute(call, SUBTRACT);
}

static void multiply(struct sql_call *call)
{
	compute(call, MULTIPLY);
}

/* For /, % and div. */
static void divide(struct sql_call *call)
{
	compute(call, sql_variant(call));
}

/* Binding */

/* As in Spark, a constant integer becomes a decimal with only the digits that it needs. */
static struct sql_expr *as_decimal(struct sql_context *context, struct sql_expr *value)
{
	unsigned digits = 1;

	if (!sql_is_value(value) || !sql_is_integral(value->type))
		return sql_cast(context, value, sql_as_decimal(context, value->type));
	while (value->constant.value.integer / spw_power_of_ten(digits) != 0)
		digits++;
	return sql_cast(context, value, sql_decimal(context, digits, 0));
}

static struct sql_expr *bind_decimals(struct sql_context *context, struct sql_expr *call,
				      enum operation operation)
{
	struct sql_expr *args[] = { as_decimal(context, sql_arg(call, 0)),
				    as_decimal(context, sql_arg(call, 1)) };
	const struct spw_type *a = args[0]->type;
	const struct spw_type *b = args[1]->type;
	unsigned whole[] = { a->precision - a->scale, b->precision - b->scale };
	unsigned scale = spw_max(a->scale, b->scale);
	unsigned precision;

	call->args = SQL_LIST(context, args[0], args[1]);
	if (operation == MULTIPLY || operation == DIVIDE) {
		scale = operation == MULTIPLY ? a->scale + b->scale
					      : spw_max(6, a->scale + b->precision + 1);
		call->type = sql_fitted_decimal(
			context,
			scale + whole[0] + (operation == MULTIPLY ? whole[1] + 1 : b->scale),
			scale);
		return call;
	}
	for (size_t i = 0; i < 2; i++)
		call->args.items[i] = sql_cast(
			context, args[i],
			sql_decimal(context, spw_min(whole[i] + scale, SPW_LONG_DECIMAL), scale));
	precision = scale + (operation == REMAINDER ? spw_min(whole[0], whole[1])
						    : spw_max(whole[0], whole[1]) + 1);
	call->type =
		operation == QUOTIENT
			? &sql_bigint
			: sql_decimal(context, spw_clamp(precision, 1, SPW_LONG_DECIMAL), scale);
	if (operation == QUOTIENT || precision <= SPW_LONG_DECIMAL)
		return call;
	return sql_cast(context, sql_expr_with(context, call, call->args),
			sql_fitted_decimal(context, precision, scale));
}

/* An interval of whole days or months leaves a date a date. */
static struct sql_expr *moved(struct sql_context *context, struct sql_expr *moment,
			      struct sql_expr *interval)
{
	bool is_whole = sql_is_value(interval) &&
			sql_nanoseconds_of(interval->constant.value.wide) % SQL_NANOS_PER_DAY == 0;
	struct sql_expr *result = SQL_INVOKE(context, "$add_interval", moment, interval);

	return moment->type->kind == SPW_KIND_DATE && is_whole
		       ? sql_cast(context, result, &sql_date)
		       : result;
}

/* NULL unless the operation is one on dates, times or intervals. */
static struct sql_expr *bind_temporal(struct sql_context *context, struct sql_expr *call,
				      enum operation operation)
{
	struct sql_expr *a = sql_arg(call, 0);
	struct sql_expr *b = sql_arg(call, 1);
	bool is_interval[] = { a->type->kind == SPW_KIND_INTERVAL,
			       b->type->kind == SPW_KIND_INTERVAL };
	bool is_exchanged = (operation == ADD && (spw_type_is_moment(b->type) || is_interval[0])) ||
			    (operation == MULTIPLY && is_interval[1]);

	if (is_interval[0] && is_interval[1]) {
		call->type = &sql_interval;
		return operation <= SUBTRACT ? call : NULL;
	}
	if (is_exchanged) {
		b = a;
		a = sql_arg(call, 1);
	}
	if (a->type->kind == SPW_KIND_INTERVAL && (operation == MULTIPLY || operation == DIVIDE))
		return SQL_INVOKE(context,
				  operation == MULTIPLY ? "$multiply_interval" : "$divide_interval",
				  a, b);
	if (operation > SUBTRACT)
		return NULL;
	if (b->type->kind == SPW_KIND_INTERVAL)
		return moved(context, a, operation == ADD ? b : SQL_INVOKE(context, "negative", b));
	if (a->type->kind == SPW_KIND_DATE &&
	    (sql_is_integral(b->type) || b->type->kind == SPW_KIND_NULL))
		return SQL_INVOKE(context, operation == ADD ? "date_add" : "date_sub", a, b);
	if (operation == SUBTRACT && (spw_type_is_moment(a->type) || spw_type_is_moment(b->type)))
		return SQL_INVOKE(context, "$time_between", a, b);
	return NULL;
}

static struct sql_expr *bind_operator(struct sql_context *context, struct sql_expr *call)
{
	enum operation operation = call->function->variant;
	struct sql_expr *temporal = bind_temporal(context, call, operation);
	const struct spw_type *a = sql_arg(call, 0)->type;
	const struct spw_type *b = sql_arg(call, 1)->type;
	const struct spw_type *type = sql_common_type(context, a, b);

	if (temporal != NULL)
		return temporal;
	if (type != NULL && (type->kind == SPW_KIND_NULL || sql_is_text(type)))
		type = &sql_double;
	if (type == NULL || !spw_kind_is_number(type->kind) ||
	    (operation == QUOTIENT && spw_kind_is_floating(type->kind)))
		sql_refuse(context, "%.*s cannot take %s and %s", SQL_NAME_OF(call->function),
			   sql_type_name(context, a), sql_type_name(context, b));
	if (spw_kind_is_unsigned(type->kind))
		type = sql_common_type(context, type, &sql_tinyint);
	if (operation == DIVIDE && type->kind != SPW_KIND_DECIMAL)
		type = &sql_double;
	for (size_t i = 0; i < 2; i++) {
		if (type->kind != SPW_KIND_DECIMAL ||
		    !spw_kind_is_exact(sql_arg(call, i)->type->kind))
			call->args.items[i] = sql_cast(context, sql_arg(call, i), type);
	}
	call->type = operation == QUOTIENT ? &sql_bigint : type;
	return type->kind == SPW_KIND_DECIMAL ? bind_decimals(context, call, operation) : call;
}

/* Signs and bits */

/* The variant tells whether it is abs(). */
static union sql_value change_sign(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *type = call->expr->type;
	spw_int128 number = sql_exact_of(type, args[0]);

	if (sql_class_of(type) == SQL_REAL)
		return sql_of_real(sql_variant(call) ? fabs(args[0].real) : -args[0].real);
	return sql_of_exact(sql_exact_checked(
		call->context, type, sql_variant(call) && number > 0 ? number : -number, true));
}

static struct sql_expr *bind_sign(struct sql_context *context, struct sql_expr *call)
{
	if (call->type->kind != SPW_KIND_INTERVAL)
		call->args.items[0] = SQL_INVOKE(context, "positive", sql_arg(call, 0));
	call->type = sql_arg(call, 0)->type;
	return call;
}

static struct sql_expr *bind_itself(struct sql_context *context, struct sql_expr *call)
{
	return sql_arg(call, 0);
}

/* The variant is the operator's symbol, or 'u' for a shift that fills with zeros, or 0 for ~. */
static union sql_value combine_bits(struct sql_call *call, const union sql_value *args)
{
	unsigned bits = call->expr->type->width == sizeof(int64_t) ? 64 : 32;
	int64_t a = args[0].integer;

	switch (sql_variant(call)) {
	case '&':
		return sql_of_integer(a & args[1].integer);
	case '|':
		return sql_of_integer(a | args[1].integer);
	case '^':
		return sql_of_integer(a ^ args[1].integer);
	case '<':
		a = (int64_t)((uint64_t)a << (args[1].integer & (bits - 1)));
		return sql_of_integer(bits == 64 ? a : (int32_t)a);
	case 'u':
		a = (int64_t)((bits == 64 ? (uint64_t)a : (uint32_t)a) >>
			      (args[1].integer & (bits - 1)));
		return sql_of_integer(bits == 64 ? a : (int32_t)a);
	case '>':
		return sql_of_integer(a >> (args[1].integer & (bits - 1)));
	default:
		return sql_of_integer(~a);
	}
}

static struct sql_expr *bind_bits(struct sql_context *context, struct sql_expr *call)
{
	bool shifts =
		call->function->variant != 0 && strchr("<>u", call->function->variant) != NULL;

	call->type = shifts ? sql_common_type(context, sql_arg(call, 0)->type, &sql_int)
			    : sql_unify(context, call->args, 0, 1);
	if (!sql_is_integral(call->type))
		sql_refuse_argument(context, call, 0, "an integer");
	return call;
}

static union sql_value take_bit(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *type = sql_arg_type(call, 0);

	if ((uint64_t)args[1].integer >= 8 * (uint64_t)type->width)
		sql_fail(call->context, "%s has no bit %d", sql_type_name(call->context, type),
			 (int)args[1].integer);
	return sql_of_integer(args[0].integer >> args[1].integer & 1);
}

static struct sql_expr *bind_take_bit(struct sql_context *context, struct sql_expr *call)
{
	if (!sql_is_integral(sql_arg(call, 0)->type))
		sql_refuse_argument(context, call, 0, "an integer");
	call->type = &sql_tinyint;
	return call;
}

#define OPERATOR(names, code, operation)                                                           \
	{                                                                                          \
		names, "any a, any b -> any", .kernel = (code), .bind = bind_operator,             \
					      .variant = (operation)                               \
	}
#define BITS(name, symbol)                                                                         \
	{                                                                                          \
		name, "number a, number b -> same", NULL, combine_bits, .bind = bind_bits,         \
									.variant = (symbol)        \
	}

const struct sql_function sql_arithmetic[] = {
	OPERATOR("+", add, ADD),
	OPERATOR("-", subtract, SUBTRACT),
	OPERATOR("*", multiply, MULTIPLY),
	OPERATOR("/", divide, DIVIDE),
	OPERATOR("%", divide, REMAINDER),
	OPERATOR("div", divide, QUOTIENT),
	BITS("&", '&'),
	BITS("|", '|'),
	BITS("^", '^'),
	{ "~", "number x -> same", NULL, combine_bits, .bind = bind_bits },
	{ "shiftleft", "number x, int bits -> same", "Shifts an integer's bits.", combine_bits,
	  .bind = bind_bits, .variant = '<' },
	{ "shiftright", "number x, int bits -> same", "The same to the right, keeping the sign.",
	  combine_bits, .bind = bind_bits, .variant = '>' },
	{ "shiftrightunsigned", "number x, int bits -> same", "The same, filling with zeros.",
	  combine_bits, .bind = bind_bits, .variant = 'u' },
	{ "bit_get getbit", "number x, int place -> tinyint", "One bit, from 0 at the lowest.",
	  take_bit, .bind = bind_take_bit },
	{ "bit_count", "any x -> int", "The ones among an integer's 64 bits.",
	  .definition = "length(replace(bin($1::bigint), '0'))" },
	{ "positive", "number x -> same", "The same as `+x`.", .bind = bind_itself },
	{ "negative", "any x -> same", NULL, change_sign, .bind = bind_sign },
	{ "abs", "any x -> same", "A number or interval without its sign.", change_sign,
	  .bind = bind_sign, .variant = true },
	{ "mod", "number a, number b -> same", "The same as `a % b`, which has the sign of `a`.",
	  .definition = "$1 % $2" },
	{ "pmod", "number a, number b -> same",
	  "The remainder that is not negative, for a positive `b`.",
	  .definition = "if($1 % $2 < 0, ($1 % $2 + $2) % $2, $1 % $2)" },
	{ "try_add", "any a, any b -> any", "`a + b`, or null where that would fail.",
	  .definition = "`$try`($1 + $2)" },
	{ "try_subtract", "any a, any b -> any", "The same for `a - b`.",
	  .definition = "`$try`($1 - $2)" },
	{ "try_multiply", "any a, any b -> any", "The same for `a * b`.",
	  .definition = "`$try`($1 * $2)" },
	{ "try_divide", "any a, any b -> any", "The same for `a / b`.",
	  .definition = "`$try`($1 / $2)" },
	{ "try_mod", "any a, any b -> any", "The same for `a % b`.",
	  .definition = "`$try`($1 % $2)" },
	{ NULL },
};
