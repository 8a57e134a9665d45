/*
 * engine/query/functions/total.h - sums and products of decimals that never round.
 *
 * A total is a decimal of 128 bits, plus limbs for whatever has not fitted in that. The limbs
 * are rarely needed, and cost nothing until then. How the value is divided between the two
 * depends on the order of the additions; the value and its decimals do not.
 */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_TOTAL_H
#define SPW_ENGINE_QUERY_FUNCTIONS_TOTAL_H

#include "formats/columns/numbers.h"

#include <spillway/table.h>

/* Enough for a sum of squares of cells, times their number. */
enum { SQL_TOTAL_LIMBS = 200, SQL_LIMB_DIGITS = 9, SQL_UNIT_LIMB = 90 };

enum {
	SQL_LIMBS_BOUND = 2 + 4 * SQL_TOTAL_LIMBS,
	SQL_TOTAL_TEXT_BOUND = SQL_LIMB_DIGITS * SQL_TOTAL_LIMBS + 3,
};

struct sql_total {
	struct spw_decimal small; /* its exponent is the least of all that were added */
	int low, high;            /* the limbs in use; equal for none */
	/* Each has its own sign. Limb i counts 10^(SQL_LIMB_DIGITS * (i - SQL_UNIT_LIMB)). */
	int64_t limbs[SQL_TOTAL_LIMBS];
};

static inline void sql_total_set(struct sql_total *total, struct spw_decimal number)
{
	total->small = number;
	total->low = 0;
	total->high = 0;
}

void sql_total_add_rescaling(struct sql_total *total, struct spw_decimal number);

static inline void sql_total_add(struct sql_total *total, struct spw_decimal number)
{
	spw_int128 sum;

	if (number.exponent == total->small.exponent &&
	    !__builtin_add_overflow(total->small.digits, number.digits, &sum))
		total->small.digits = sum;
	else
		sql_total_add_rescaling(total, number);
}

/* Both may rearrange their other arguments, which keep their values. */
void sql_total_multiply(struct sql_total *product, struct sql_total *a, struct sql_total *b);
void sql_total_subtract(struct sql_total *total, struct sql_total *other);

/* Writes all its digits, with no exponent, and returns the end. */
char *sql_total_print(char *out, struct sql_total *total);

long double sql_total_approximate(struct sql_total *total);

/* The limbs as bytes, of which there are none for most totals. Writing returns their number. */
size_t sql_total_put_limbs(uint8_t *out, struct sql_total *total);
void sql_total_add_limbs(struct sql_total *total, struct spw_slice limbs);

#endif
