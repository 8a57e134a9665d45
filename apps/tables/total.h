/*
 * apps/tables/total.h - sums and products of decimals that never round.
 *
 * A total is a decimal of 128 bits, plus limbs for whatever has not fitted in that. The limbs
 * are rarely needed, and cost nothing until then. How the value is divided between the two
 * depends on the order of the additions; the value and its decimals do not.
 */
#ifndef SPILLWAY_TABLES_TOTAL_H
#define SPILLWAY_TABLES_TOTAL_H

#include "apps/common/varint.h"

/* Enough for a sum of squares of cells, times their number. */
enum { TOTAL_LIMBS = 200, LIMB_DIGITS = 9, UNIT_LIMB = 90 };

enum {
	PACKED_DECIMAL_BOUND = 18,
	PACKED_TOTAL_BOUND = PACKED_DECIMAL_BOUND + 2 + 4 * TOTAL_LIMBS,
	TOTAL_TEXT_BOUND = LIMB_DIGITS * TOTAL_LIMBS + 3,
};

struct total {
	struct spw_decimal small; /* its exponent is the least of all that were added */
	int low, high;            /* the limbs in use; equal for none */
	/* Each has its own sign. Limb i counts 10^(LIMB_DIGITS * (i - UNIT_LIMB)). */
	int64_t limbs[TOTAL_LIMBS];
};

static inline void total_set(struct total *total, struct spw_decimal number)
{
	total->small = number;
	total->low = 0;
	total->high = 0;
}

void total_add_rescaling(struct total *total, struct spw_decimal number);

static inline void total_add(struct total *total, struct spw_decimal number)
{
	__int128_t sum;

	if (number.exponent == total->small.exponent &&
	    !__builtin_add_overflow(total->small.digits, number.digits, &sum))
		total->small.digits = sum;
	else
		total_add_rescaling(total, number);
}

/* Both may rearrange their other arguments, which keep their values. */
void total_multiply(struct total *product, struct total *a, struct total *b);
void total_subtract(struct total *total, struct total *other);

/* Writes all its digits, with no exponent, and returns the end. */
char *total_print(char *out, struct total *total);

long double total_approximate(struct total *total);

/* Packed forms. A packed decimal can also be read as a packed total. */

/* A varint holds the exponent and these flags. Unless the digits are long, a varint holds them. */
enum { PACKED_HAS_LIMBS = 1, PACKED_IS_LONG = 2, PACKED_FLAG_BITS = 2 };

static inline uint64_t fold_sign(int64_t number)
{
	return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline int64_t unfold_sign(uint64_t bits)
{
	return (int64_t)(bits >> 1 ^ -(bits & 1));
}

static inline unsigned char *pack_decimal(unsigned char *out, struct spw_decimal number)
{
	uint64_t head = fold_sign(number.exponent) << PACKED_FLAG_BITS;

	if (number.digits == (int64_t)number.digits)
		return put_varint(put_varint(out, head), fold_sign((int64_t)number.digits));
	return mempcpy(put_varint(out, head | PACKED_IS_LONG), &number.digits,
		       sizeof(number.digits));
}

static inline struct spw_decimal take_decimal(struct spw_slice *packed)
{
	uint64_t head = take_varint(packed);
	int exponent = (int)unfold_sign(head >> PACKED_FLAG_BITS);
	__int128_t digits;

	if (!(head & PACKED_IS_LONG))
		return (struct spw_decimal){ unfold_sign(take_varint(packed)), exponent };
	memcpy(&digits, take_bytes(packed, sizeof(digits)), sizeof(digits));
	return (struct spw_decimal){ digits, exponent };
}

unsigned char *total_pack_with_limbs(unsigned char *out, struct total *total);
void total_add_packed_limbs(struct total *total, struct spw_slice *packed);

static inline unsigned char *total_pack(unsigned char *out, struct total *total)
{
	return total->low == total->high ? pack_decimal(out, total->small)
					 : total_pack_with_limbs(out, total);
}

/* Takes a total off `packed`: as the first value of `total`, or to add to it. */
static inline void total_take(struct total *total, struct spw_slice *packed, bool first)
{
	bool has_limbs = *(const unsigned char *)packed->data & PACKED_HAS_LIMBS;

	if (first)
		total_set(total, take_decimal(packed));
	else
		total_add(total, take_decimal(packed));
	if (has_limbs)
		total_add_packed_limbs(total, packed);
}

#endif
