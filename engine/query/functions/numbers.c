/* engine/query/functions/numbers.c - rounding, and the functions of mathematics. */
#include "engine/query/functions/convert.h"
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"

#include <math.h>
#include <spillway/key.h>
#include <spillway/table.h>

/* It rounds the shortest digits that stand for the number, so 2.675 goes up as people expect. */
static double round_real(double real, int64_t decimals, enum sql_rounding rounding)
{
	char room[2 * SPW_PADDING];
	struct spw_decimal number;
	char *end = spw_put_floating(room, &sql_double, &real);

	if (!spw_decimal_parse(spw_bytes(room, (size_t)(end - room)), false, &number) ||
	    -number.exponent <= decimals)
		return real;
	end = spw_put_scaled(
		room, sql_round_off(number.digits, -number.exponent - decimals, rounding), 0);
	*end++ = 'e';
	end = spw_put_scaled(end, -decimals, 0);
	spw_number_parse(&sql_double, spw_bytes(room, (size_t)(end - room)), false, &real);
	return real;
}

static union sql_value round_number(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *from = sql_arg_type(call, 0);
	const struct spw_type *to = call->expr->type;
	int64_t decimals = call->expr->number;
	enum sql_rounding rounding = sql_variant(call);
	spw_int128 digits = sql_exact_of(from, args[0]);
	bool is_sound = true;

	if (sql_class_of(from) == SQL_REAL && sql_class_of(to) != SQL_REAL)
		return sql_convert(call->context, &sql_double, to,
				   sql_of_real(rounding == SQL_FLOOR ? floor(args[0].real)
								     : ceil(args[0].real)));
	if (sql_class_of(from) == SQL_REAL)
		return sql_convert(call->context, &sql_double, to,
				   sql_of_real(round_real(args[0].real, decimals, rounding)));
	if (decimals < from->scale)
		is_sound = sql_exact_shift(sql_round_off(digits, from->scale - decimals, rounding),
					   to->scale - (int)decimals, &digits);
	return sql_of_exact(sql_exact_checked(call->context, to, digits, is_sound));
}

/* The decimal type to which Spark converts a number for floor() or ceil() with decimals. */
static const struct spw_type *decimal_for(struct sql_context *context, const struct spw_type *type)
{
	if (type->kind == SPW_KIND_DOUBLE)
		return sql_decimal(context, 30, 15);
	if (type->kind == SPW_KIND_FLOAT)
		return sql_decimal(context, 14, 7);
	return sql_as_decimal(context, type);
}

static struct sql_expr *bind_rounding(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *from = sql_arg(call, 0)->type;
	int64_t decimals =
		call->args.count > 1 ? sql_constant_argument(context, call, 1).integer : 0;
	bool gives_integer = call->function->variant >= SQL_FLOOR && call->args.count == 1;

	if (decimals < -SPW_DECIMAL_EXPONENT || decimals > SPW_DECIMAL_EXPONENT)
		sql_refuse(context, "a number can be rounded to at most %d decimals",
			   SPW_DECIMAL_EXPONENT);
	if (call->function->variant >= SQL_FLOOR && !gives_integer) {
		from = decimal_for(context, from);
		call->args.items[0] = sql_cast(context, sql_arg(call, 0), from);
	}
	call->number = decimals;
	call->type = gives_integer ? &sql_bigint : from;
	if (from->kind == SPW_KIND_DECIMAL) {
		unsigned scale = decimals < 0 ? 0 : spw_min(from->scale, (uint64_t)decimals);
		unsigned whole =
			from->precision - from->scale + (!gives_integer || from->scale > 0);

		call->type =
			sql_decimal(context,
				    spw_min(spw_max(whole, decimals < 0 ? 1 - decimals : 0) + scale,
					    SPW_LONG_DECIMAL),
				    scale);
	}
	return call;
}

/* The C library's cbrt(27) is not 3. */
static double cube_root(double real)
{
	return (double)cbrtl(real);
}

static double cotangent(double real)
{
	return 1 / tan(real);
}

static double cosecant(double real)
{
	return 1 / sin(real);
}

/* clang-format off */
#define UNARY_FUNCTIONS(X) \
	X(sqrt) X(cube_root) X(exp) X(expm1) X(cotangent) X(cosecant) X(log) X(log10) X(log2) \
	X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) \
	X(acosh) X(atanh) X(rint)
/* clang-format on */
#define AS_VARIANT(name) USES_##name,
#define AS_CODE(name) name,

enum { UNARY_FUNCTIONS(AS_VARIANT) };

static union sql_value apply_unary(struct sql_call *call, const union sql_value *args)
{
	static double (*const functions[])(double) = { UNARY_FUNCTIONS(AS_CODE) };
	int variant = sql_variant(call);

	if (variant >= USES_log && variant <= USES_log1p &&
	    args[0].real <= (variant == USES_log1p ? -1 : 0))
		return sql_give_null(call);
	return sql_of_real(functions[variant](args[0].real));
}

enum { POWER, ANGLE, DISTANCE };

static union sql_value apply_binary(struct sql_call *call, const union sql_value *args)
{
	static double (*const functions[])(
		double, double) = { [POWER] = pow, [ANGLE] = atan2, [DISTANCE] = hypot };

	return sql_of_real(functions[sql_variant(call)](args[0].real, args[1].real));
}

static union sql_value uniform(struct sql_call *call, const union sql_value *args)
{
	uint64_t bits = spw_hash(&args[1].integer, sizeof(int64_t), (uint64_t)args[0].integer);

	return sql_of_real(ldexp((double)(bits >> 11), -53));
}

#define UNARY(names, code, summary)                                                                \
	{                                                                                          \
		names, "double x -> double", summary, apply_unary, .variant = USES_##code          \
	}

const struct sql_function sql_numbers[] = {
	{ "round", "number x, int decimals? -> same", "Rounds halves away from zero.", round_number,
	  .bind = bind_rounding, .variant = SQL_HALF_UP },
	{ "bround", "number x, int decimals? -> same", "Rounds halves to even.", round_number,
	  .bind = bind_rounding, .variant = SQL_HALF_EVEN },
	{ "floor", "number x, int decimals? -> bigint",
	  "Rounds down. From a decimal, or with `decimals`, it gives a decimal.", round_number,
	  .bind = bind_rounding, .variant = SQL_FLOOR },
	{ "ceil ceiling", "number x, int decimals? -> bigint", "Rounds up.", round_number,
	  .bind = bind_rounding, .variant = SQL_CEILING },
	{ "sign signum", "double x -> double", "-1, 0 or 1.",
	  .definition =
		  "CASE WHEN isnan($1) OR $1 = 0 THEN $1 WHEN $1 > 0 THEN 1D WHEN $1 < 0 THEN -1D END" },
	{ "isnan", "double x -> boolean", "Whether it is NaN.",
	  .definition = "$1 <=> double('NaN')" },
	{ "nanvl", "double x, double other -> double", "`other` for NaN.",
	  .definition = "if(isnan($1), $2, $1)" },
	UNARY("sqrt", sqrt, "The square root."),
	UNARY("cbrt", cube_root, "The cube root."),
	{ "pow power", "double x, double y -> double", "`x` to the power of `y`.", apply_binary,
	  .variant = POWER },
	UNARY("exp", exp, "e to the power of `x`."),
	UNARY("expm1", expm1, "`exp(x) - 1`."),
	UNARY("ln log", log, "The natural logarithm, or null unless `x` is positive."),
	{ "log", "double base, double x -> double", "The logarithm to a base.",
	  .definition = "try_divide(ln($2), ln($1))" },
	UNARY("log10", log10, "The logarithm to 10."),
	UNARY("log2", log2, "The logarithm to 2."),
	UNARY("log1p", log1p, "`ln(1 + x)`."),
	UNARY("sin", sin, "The sine."),
	UNARY("cos", cos, "The cosine."),
	UNARY("tan", tan, "The tangent."),
	UNARY("asin", asin, "The inverse sine."),
	UNARY("acos", acos, "The inverse cosine."),
	UNARY("atan", atan, "The inverse tangent."),
	{ "atan2", "double y, double x -> double", "The angle of a point.", apply_binary,
	  .variant = ANGLE },
	{ "hypot", "double x, double y -> double", "The distance of a point.", apply_binary,
	  .variant = DISTANCE },
	UNARY("sinh", sinh, "The hyperbolic sine."),
	UNARY("cosh", cosh, "The hyperbolic cosine."),
	UNARY("tanh", tanh, "The hyperbolic tangent."),
	UNARY("asinh", asinh, "The inverse hyperbolic sine."),
	UNARY("acosh", acosh, "The inverse hyperbolic cosine."),
	UNARY("atanh", atanh, "The inverse hyperbolic tangent."),
	UNARY("cot", cotangent, "`1 / tan(x)`."),
	UNARY("csc", cosecant, "`1 / sin(x)`."),
	{ "sec", "double x -> double", "`1 / cos(x)`.", .definition = "1 / cos($1)" },
	{ "factorial", "int x -> bigint", "The factorial, from 0 to 20.",
	  .definition = "if($1 BETWEEN 0 AND 20, "
			"reduce(sequence(1, greatest($1, 1)), 1L, (a, x) -> a * x), NULL)" },
	UNARY("rint", rint, "The nearest whole number."),
	{ "pi", "-> double", "3.14159...", .definition = "3.141592653589793D" },
	{ "e", "-> double", "2.71828...", .definition = "2.718281828459045D" },
	{ "degrees", "double radians -> double", "An angle in degrees.",
	  .definition = "$1 * (180 / pi())" },
	{ "radians", "double degrees -> double", "An angle in radians.",
	  .definition = "$1 * (pi() / 180)" },
	{ "width_bucket", "double x, double low, double high, bigint count -> bigint",
	  "The bucket of `x`, from 1. Below and above them are 0 and `count + 1`.",
	  .definition = "if($4 > 0 AND $2 <> $3 AND $1 IS NOT NULL, "
			"floor(least(greatest($4 * ($1 - $2) / ($3 - $2), -1), $4)) + 1, NULL)" },
	{ "rand random", "bigint seed -> double",
	  "A number in [0, 1) for each row. It stores the rows, to number them.",
	  .definition = "`$uniform`($1, `$row`())" },
	{ "rand random", "-> double", "The same with a seed that is drawn at the first start.",
	  .definition = "rand(unix_micros(now()) + `$nonce`())" },
	{ "$uniform", "bigint seed, bigint row -> double", NULL, uniform },
	{ NULL },
};
