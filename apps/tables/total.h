/*
 * apps/tables/total.h - sums and products of decimals that never round.
 *
 * A total is a decimal of 128 bits, plus limbs for whatever has not fitted in that. The limbs
 * are rarely needed, and cost nothing until then. How the value is divided between the two
 * depends on the order of the additions; the value and its decimals do not.
 */
#ifndef SPILLWAY_TABLES_TOTAL_H
#define SPILLWAY_TABLES_TOTAL_H

#include "apps/text/bag.h"

/* Enough for a sum of squares of cells, times their number. */
enum { TOTAL_LIMBS = 200, LIMB_DIGITS = 9, UNIT_LIMB = 90 };

enum {
	PACKED_DECIMAL_BOUND = 22,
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

/* Packed forms. That of a decimal is also that of a total. */

/* Set in the head, a varint, if limbs follow the digits. */
enum { PACKED_HAS_LIMBS = 1 };

static inline __uint128_t fold_sign(__int128_t number)
{
	return (__uint128_t)number << 1 ^ (__uint128_t)(number >> 127);
}

static inline __int128_t unfold_sign(__uint128_t bits)
{
	return (__int128_t)(bits >> 1 ^ -(bits & 1));
}

static inline unsigned char *pack_decimal(unsigned char *out, struct spw_decimal number)
{
	__uint128_t bits = fold_sign(number.digits);

	out = put_varint(out, (uint64_t)fold_sign(number.exponent) << 1);
	for (; bits > UINT64_MAX; bits >>= 7)
		*out++ = (unsigned char)(bits | 0x80);
	return put_varint(out, (uint64_t)bits);
}

static inline struct spw_decimal take_decimal(struct spw_slice *packed)
{
	int exponent = (int)unfold_sign(take_varint(packed) >> 1);
	const unsigned char *bytes = packed->data;
	__uint128_t bits = 0;
	size_t size = 1;

	while (bytes[size - 1] >= 0x80)
		size++;
	take_bytes(packed, size);
	while (size-- > 0)
		bits = bits << 7 | (bytes[size] & 0x7f);
	return (struct spw_decimal){ unfold_sign(bits), exponent };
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
