/* engine/query/functions/exact.h - the arithmetic of decimals, which rounds halves away from zero.
 */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_EXACT_H
#define SPW_ENGINE_QUERY_FUNCTIONS_EXACT_H

#include "engine/query/base/types.h"

/* The type for a result that wants so many digits. Past 38 it gives up decimals, as Spark does. */
const struct spw_type *sql_fitted_decimal(struct sql_context *context, unsigned precision,
					  unsigned scale);

/* These return false if the result needs more than 127 bits. */

/* a * b / 10^drop */
bool sql_exact_multiply(spw_int128 a, spw_int128 b, unsigned drop, spw_int128 *result);

/* a * 10^shift / b, for b other than 0 */
bool sql_exact_divide(spw_int128 a, spw_int128 b, unsigned shift, spw_int128 *result);

/* digits * 10^shift, for a shift of either sign */
bool sql_exact_shift(spw_int128 digits, int shift, spw_int128 *result);

enum sql_rounding { SQL_HALF_UP, SQL_HALF_EVEN, SQL_FLOOR, SQL_CEILING };

/* Takes so many digits off the end. */
spw_int128 sql_round_off(spw_int128 digits, int64_t drop, enum sql_rounding rounding);

/* The range of a type that is held as an integer. */
struct sql_range {
	spw_int128 least, greatest;
};

struct sql_range sql_range_of(const struct spw_type *type);

_Noreturn void sql_overflow(struct sql_context *context, const struct spw_type *type);

/* Returns the digits, unless `is_sound` is false or the type cannot hold them. */
spw_int128 sql_exact_checked(struct sql_context *context, const struct spw_type *type,
			     spw_int128 digits, bool is_sound);

/* Rounds toward minus infinity, for a positive divisor. */
static inline int64_t sql_floor_divide(int64_t number, int64_t divisor)
{
	return number / divisor - (number % divisor < 0);
}

/* What that division leaves, which is never negative. */
static inline int64_t sql_floor_rest(int64_t number, int64_t divisor)
{
	return number % divisor + (number % divisor < 0 ? divisor : 0);
}

#endif
