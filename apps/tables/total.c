#include "apps/tables/total.h"

#include "apps/common/digits.h"

#include <stdlib.h>

#define LIMB_BASE 1000000000
#define UNIT_DIGIT (UNIT_LIMB * LIMB_DIGITS)

/* No power of ten up to this one overflows a word. */
#define WORD_DIGITS 18

static int64_t power_of_ten(int exponent)
{
	int64_t power = 1;

	while (exponent-- > 0)
		power *= 10;
	return power;
}

/* Limbs */

static void bring_into_use(struct total *total, int index)
{
	if (total->low == total->high)
		total->low = total->high = index;
	while (total->low > index)
		total->limbs[--total->low] = 0;
	while (total->high <= index)
		total->limbs[total->high++] = 0;
}

/* Leaves every limb below the base. `amount` may be up to the base squared. */
static void add_at(struct total *total, int index, int64_t amount)
{
	for (; amount != 0; index++) {
		bring_into_use(total, index);
		amount += total->limbs[index];
		total->limbs[index] = amount % LIMB_BASE;
		amount /= LIMB_BASE;
	}
}

static void add_to_limbs(struct total *total, struct spw_decimal number)
{
	int place = number.exponent + UNIT_DIGIT;
	int64_t shift = power_of_ten(place % LIMB_DIGITS);

	for (int index = place / LIMB_DIGITS; number.digits != 0; index++) {
		add_at(total, index, (int64_t)(number.digits % LIMB_BASE) * shift);
		number.digits /= LIMB_BASE;
	}
}

static void move_to_limbs(struct total *total)
{
	add_to_limbs(total, total->small);
	total->small.digits = 0;
}

static void drop_leading_zeros(struct total *total)
{
	while (total->high > total->low && total->limbs[total->high - 1] == 0)
		total->high--;
}

/* Puts the whole value in limbs that have the same sign, and returns that sign. */
static int settle(struct total *total)
{
	int sign;

	move_to_limbs(total);
	drop_leading_zeros(total);
	sign = total->high > total->low && total->limbs[total->high - 1] < 0 ? -1 : 1;
	for (int i = total->low; i + 1 < total->high; i++) {
		if (total->limbs[i] * sign < 0) {
			total->limbs[i] += (int64_t)sign * LIMB_BASE;
			total->limbs[i + 1] -= sign;
		}
	}
	drop_leading_zeros(total);
	return sign;
}

/* Arithmetic */

/* False, with the number as it was, if its digits would overflow. */
static bool lower_exponent(struct spw_decimal *number, int exponent)
{
	__int128_t digits = number->digits;

	for (int left = number->exponent - exponent; left > 0; left -= WORD_DIGITS) {
		if (__builtin_mul_overflow(
			    digits, power_of_ten(left < WORD_DIGITS ? left : WORD_DIGITS), &digits))
			return false;
	}
	*number = (struct spw_decimal){ digits, exponent };
	return true;
}

void total_add_rescaling(struct total *total, struct spw_decimal number)
{
	struct spw_decimal *small = &total->small;
	__int128_t sum;

	if (number.exponent < small->exponent && !lower_exponent(small, number.exponent)) {
		move_to_limbs(total);
		small->exponent = number.exponent;
	}
	if (lower_exponent(&number, small->exponent) &&
	    !__builtin_add_overflow(small->digits, number.digits, &sum))
		small->digits = sum;
	else
		add_to_limbs(total, number);
}

void total_multiply(struct total *product, struct total *a, struct total *b)
{
	total_set(product, (struct spw_decimal){ 0, a->small.exponent + b->small.exponent });
	if (a->low == a->high && b->low == b->high &&
	    !__builtin_mul_overflow(a->small.digits, b->small.digits, &product->small.digits))
		return;
	product->small.digits = 0;
	move_to_limbs(a);
	move_to_limbs(b);
	for (int i = a->low; i < a->high; i++) {
		for (int j = b->low; j < b->high; j++)
			add_at(product, i + j - UNIT_LIMB, a->limbs[i] * b->limbs[j]);
	}
}

void total_subtract(struct total *total, struct total *other)
{
	struct spw_decimal negated = other->small;

	if (__builtin_sub_overflow((__int128_t)0, other->small.digits, &negated.digits)) {
		move_to_limbs(other);
		negated.digits = 0;
	}
	total_add(total, negated);
	for (int i = other->low; i < other->high; i++)
		add_at(total, i, -other->limbs[i]);
}

/* Text */

/* The digit that counts 10^power, of a settled total. */
static char digit_at(const struct total *total, int power)
{
	int index = (power + UNIT_DIGIT) / LIMB_DIGITS;
	int64_t limb = index >= total->low && index < total->high ? llabs(total->limbs[index]) : 0;

	return (char)('0' + limb / power_of_ten((power + UNIT_DIGIT) % LIMB_DIGITS) % 10);
}

static char *print_limbs(char *out, struct total *total)
{
	int last = total->small.exponent < 0 ? total->small.exponent : 0;
	int power;

	if (settle(total) < 0)
		*out++ = '-';
	power = total->high > UNIT_LIMB ? total->high * LIMB_DIGITS - UNIT_DIGIT : 0;
	while (power > 0 && digit_at(total, power) == '0')
		power--;
	for (; power >= last; power--) {
		if (power == -1)
			*out++ = '.';
		*out++ = digit_at(total, power);
	}
	return out;
}

char *total_print(char *out, struct total *total)
{
	__int128_t digits = total->small.digits;

	if (total->low != total->high || total->small.exponent > 0 || digits > INT64_MAX ||
	    digits < -INT64_MAX)
		return print_limbs(out, total);
	*out = '-';
	return (char *)put_decimal((unsigned char *)out + (digits < 0),
				   (uint64_t)llabs((int64_t)digits),
				   (size_t)-total->small.exponent);
}

/* With limbs or without, it rounds once to the nearest, so the result is the same. */
long double total_approximate(struct total *total)
{
	struct spw_decimal small = total->small;
	char text[TOTAL_TEXT_BOUND + 1];

	if (total->low == total->high && small.digits == (int64_t)small.digits &&
	    small.exponent <= 0 && small.exponent >= -WORD_DIGITS)
		return (long double)(int64_t)small.digits /
		       (long double)power_of_ten(-small.exponent);
	*total_print(text, total) = '\0';
	return strtold(text, NULL);
}

/* Packed limbs: `low` and `high` as bytes, then four bytes for each. */

unsigned char *total_pack_with_limbs(unsigned char *out, struct total *total)
{
	unsigned char *head = out;

	drop_leading_zeros(total);
	out = pack_decimal(out, total->small);
	*head |= PACKED_HAS_LIMBS;
	*out++ = (unsigned char)total->low;
	*out++ = (unsigned char)total->high;
	for (int i = total->low; i < total->high; i++)
		out = mempcpy(out, &(int32_t){ (int32_t)total->limbs[i] }, sizeof(int32_t));
	return out;
}

void total_add_packed_limbs(struct total *total, struct spw_slice *packed)
{
	const unsigned char *range = take_bytes(packed, 2);

	for (int i = range[0]; i < range[1]; i++) {
		int32_t limb;

		memcpy(&limb, take_bytes(packed, sizeof(limb)), sizeof(limb));
		add_at(total, i, limb);
	}
}
