#include "engine/query/functions/exact.h"

#define LEAST_KEPT_SCALE 6
#define WORD_DIGITS 19
#define LIMBS 4
#define GREATEST ((spw_int128)(~(spw_uint128)0 >> 1))

const struct spw_type *sql_fitted_decimal(struct sql_context *context, unsigned precision,
					  unsigned scale)
{
	unsigned whole = spw_min(precision - scale, SPW_LONG_DECIMAL);

	if (precision <= SPW_LONG_DECIMAL)
		return sql_decimal(context, precision, scale);
	return sql_decimal(context, SPW_LONG_DECIMAL,
			   spw_max(SPW_LONG_DECIMAL - whole, spw_min(scale, LEAST_KEPT_SCALE)));
}

static spw_uint128 magnitude_of(spw_int128 number)
{
	return number < 0 ? -(spw_uint128)number : (spw_uint128)number;
}

static bool give(spw_uint128 magnitude, bool is_negative, spw_int128 *result)
{
	*result = (spw_int128)(is_negative ? -magnitude : magnitude);
	return magnitude <= (spw_uint128)GREATEST;
}

/* Returns the remainder. The lowest limb comes first. */
static uint64_t divide_limbs(uint64_t *limbs, uint64_t divisor)
{
	spw_uint128 rest = 0;

	for (size_t i = LIMBS; i-- > 0;) {
		rest = rest << 64 | limbs[i];
		limbs[i] = (uint64_t)(rest / divisor);
		rest %= divisor;
	}
	return (uint64_t)rest;
}

bool sql_exact_multiply(spw_int128 a, spw_int128 b, unsigned drop, spw_int128 *result)
{
	uint64_t limbs[LIMBS] = { 0 };
	bool rounds_up = false;

	if (drop == 0)
		return !__builtin_mul_overflow(a, b, result);
	for (size_t i = 0; i < 2; i++) {
		spw_uint128 carry = 0;

		for (size_t j = 0; j < 2; j++) {
			carry += (spw_uint128)(uint64_t)(magnitude_of(a) >> 64 * i) *
					 (uint64_t)(magnitude_of(b) >> 64 * j) +
				 limbs[i + j];
			limbs[i + j] = (uint64_t)carry;
			carry >>= 64;
		}
		limbs[i + 2] = (uint64_t)carry;
	}
	/* The last remainder holds the highest of the dropped digits. */
	for (unsigned step; drop > 0; drop -= step) {
		step = spw_min(drop, WORD_DIGITS);
		rounds_up = divide_limbs(limbs, (uint64_t)spw_power_of_ten(step)) >=
			    spw_power_of_ten(step) / 2;
	}
	return limbs[3] == 0 && limbs[2] == 0 && limbs[1] <= INT64_MAX &&
	       give(((spw_uint128)limbs[1] << 64 | limbs[0]) + rounds_up, (a < 0) != (b < 0),
		    result);
}

bool sql_exact_divide(spw_int128 a, spw_int128 b, unsigned shift, spw_int128 *result)
{
	spw_uint128 divisor = magnitude_of(b);
	spw_uint128 rest = magnitude_of(a);
	spw_uint128 quotient;

	if (shift <= SPW_LONG_DECIMAL &&
	    !__builtin_mul_overflow(rest, (spw_uint128)spw_power_of_ten(shift), &quotient)) {
		rest = quotient;
		shift = 0;
	}
	quotient = rest / divisor;
	rest -= quotient * divisor;
	/* Long division. Ten times the rest may not fit, so it is added up and reduced on the way.
	 */
	for (; shift > 0; shift--) {
		spw_uint128 sum = 0;

		if (quotient > (spw_uint128)GREATEST / 10)
			return false;
		quotient *= 10;
		for (int i = 0; i < 10; i++) {
			sum += rest;
			quotient += sum >= divisor;
			sum -= sum >= divisor ? divisor : 0;
		}
		rest = sum;
	}
	return give(quotient + (rest >= divisor - rest), (a < 0) != (b < 0), result);
}

bool sql_exact_shift(spw_int128 digits, int shift, spw_int128 *result)
{
	*result = 0;
	if (shift < -SPW_LONG_DECIMAL || shift > SPW_LONG_DECIMAL)
		return shift < 0 || digits == 0;
	if (shift >= 0)
		return !__builtin_mul_overflow(digits, spw_power_of_ten((unsigned)shift), result);
	return sql_exact_divide(digits, spw_power_of_ten((unsigned)-shift), 0, result);
}

struct sql_range sql_range_of(const struct spw_type *type)
{
	spw_int128 bound;

	if (type->kind == SPW_KIND_DECIMAL) {
		bound = spw_power_of_ten(type->precision) - 1;
		return (struct sql_range){ -bound, bound };
	}
	if (type->kind == SPW_KIND_INTERVAL)
		return (struct sql_range){ INT32_MIN * SQL_MONTH, INT32_MAX * SQL_MONTH };
	assert(type->width > 0 && type->width < sizeof(bound));
	bound = (spw_int128)1 << 8 * type->width;
	return spw_kind_is_unsigned(type->kind) ? (struct sql_range){ 0, bound - 1 }
						: (struct sql_range){ -bound / 2, bound / 2 - 1 };
}

void sql_overflow(struct sql_context *context, const struct spw_type *type)
{
	sql_fail(
		context,
		"overflow: a value does not fit %s; convert to a wider type, or use a try_ function",
		sql_type_name(context, type));
}

spw_int128 sql_exact_checked(struct sql_context *context, const struct spw_type *type,
			     spw_int128 digits, bool is_sound)
{
	struct sql_range range = sql_range_of(type);

	if (!is_sound || digits < range.least || digits > range.greatest)
		sql_overflow(context, type);
	return digits;
}

spw_int128 sql_round_off(spw_int128 digits, int64_t drop, enum sql_rounding rounding)
{
	spw_int128 unit = spw_power_of_ten((unsigned)spw_min((uint64_t)drop, SPW_LONG_DECIMAL));
	spw_int128 kept = drop > SPW_LONG_DECIMAL ? 0 : digits / unit;
	spw_int128 rest = digits - kept * unit;
	spw_int128 size = rest < 0 ? -rest : rest;
	int sign = (rest > 0) - (rest < 0);

	if (rounding == SQL_FLOOR || rounding == SQL_CEILING)
		return kept + (sign == (rounding == SQL_FLOOR ? -1 : 1) ? sign : 0);
	if (drop > SPW_LONG_DECIMAL || size < unit - size ||
	    (size == unit - size && rounding == SQL_HALF_EVEN && kept % 2 == 0))
		return kept;
	return kept + sign;
}
