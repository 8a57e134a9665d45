#include "engine/query/functions/total.h"

#include <stdlib.h>

#define LIMB_BASE 1000000000
#define UNIT_DIGIT (SQL_UNIT_LIMB * SQL_LIMB_DIGITS)

/* No power of ten up to this one overflows a word. */
#define WORD_DIGITS 18

static int64_t power_of_ten(int exponent)
{
	return (int64_t)spw_power_of_ten((unsigned)exponent);
}

/* Limbs */

static void bring_into_use(struct sql_total *total, int index)
{
	if (total->low == total->high)
		total->low = total->high = index;
	while (total->low > index)
		total->limbs[--total->low] = 0;
	while (total->high <= index)
		total->limbs[total->high++] = 0;
}

/* Leaves every limb below the base. `amount` may be up to the base squared. */
static void add_at(struct sql_total *total, int index, int64_t amount)
{
	for (; amount != 0; index++) {
		bring_into_use(total, index);
		amount += total->limbs[index];
		total->limbs[index] = amount % LIMB_BASE;
		amount /= LIMB_BASE;
	}
}

static void add_to_limbs(struct sql_total *total, struct spw_decimal number)
{
	int place = number.exponent + UNIT_DIGIT;
	int64_t shift = power_of_ten(place % SQL_LIMB_DIGITS);

	for (int index = place / SQL_LIMB_DIGITS; number.digits != 0; index++) {
		add_at(total, index, (int64_t)(number.digits % LIMB_BASE) * shift);
		number.digits /= LIMB_BASE;
	}
}

static void move_to_limbs(struct sql_total *total)
{
	add_to_limbs(total, total->small);
	total->small.digits = 0;
}

static void drop_leading_zeros(struct sql_total *total)
{
	while (total->high > total->low && total->limbs[total->high - 1] == 0)
		total->high--;
}

/* Puts the whole value in limbs that have the same sign, and returns that sign. */
static int settle(struct sql_total *total)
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
	spw_int128 digits = number->digits;

	for (int left = number->exponent - exponent; left > 0; left -= WORD_DIGITS) {
		if (__builtin_mul_overflow(
			    digits, power_of_ten(left < WORD_DIGITS ? left : WORD_DIGITS), &digits))
			return false;
	}
	*number = (struct spw_decimal){ digits, exponent };
	return true;
}

void sql_total_add_rescaling(struct sql_total *total, struct spw_decimal number)
{
	struct spw_decimal *small = &total->small;
	spw_int128 sum;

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

void sql_total_multiply(struct sql_total *product, struct sql_total *a, struct sql_total *b)
{
	sql_total_set(product, (struct spw_decimal){ 0, a->small.exponent + b->small.exponent });
	if (a->low == a->high && b->low == b->high &&
	    !__builtin_mul_overflow(a->small.digits, b->small.digits, &product->small.digits))
		return;
	product->small.digits = 0;
	move_to_limbs(a);
	move_to_limbs(b);
	for (int i = a->low; i < a->high; i++) {
		for (int j = b->low; j < b->high; j++)
			add_at(product, i + j - SQL_UNIT_LIMB, a->limbs[i] * b->limbs[j]);
	}
}

void sql_total_subtract(struct sql_total *total, struct sql_total *other)
{
	struct spw_decimal negated = other->small;

	if (__builtin_sub_overflow((spw_int128)0, other->small.digits, &negated.digits)) {
		move_to_limbs(other);
		negated.digits = 0;
	}
	sql_total_add(total, negated);
	for (int i = other->low; i < other->high; i++)
		add_at(total, i, -other->limbs[i]);
}

/* Text */

/* The digit that counts 10^power, of a settled total. */
static char digit_at(const struct sql_total *total, int power)
{
	int index = (power + UNIT_DIGIT) / SQL_LIMB_DIGITS;
	int64_t limb = index >= total->low && index < total->high ? llabs(total->limbs[index]) : 0;

	return (char)('0' + limb / power_of_ten((power + UNIT_DIGIT) % SQL_LIMB_DIGITS) % 10);
}

static char *print_limbs(char *out, struct sql_total *total)
{
	int last = total->small.exponent < 0 ? total->small.exponent : 0;
	int power;

	if (settle(total) < 0)
		*out++ = '-';
	power = total->high > SQL_UNIT_LIMB ? total->high * SQL_LIMB_DIGITS - UNIT_DIGIT : 0;
	while (power > 0 && digit_at(total, power) == '0')
		power--;
	for (; power >= last; power--) {
		if (power == -1)
			*out++ = '.';
		*out++ = digit_at(total, power);
	}
	return out;
}

char *sql_total_print(char *out, struct sql_total *total)
{
	if (total->low != total->high || total->small.exponent > 0 ||
	    total->small.exponent < -WORD_DIGITS ||
	    total->small.digits != (int64_t)total->small.digits)
		return print_limbs(out, total);
	return spw_put_scaled(out, total->small.digits, (unsigned)-total->small.exponent);
}

/* With limbs or without, it rounds once to the nearest, so the result is the same. */
long double sql_total_approximate(struct sql_total *total)
{
	struct spw_decimal small = total->small;
	char text[SQL_TOTAL_TEXT_BOUND + 1];

	if (total->low == total->high && small.digits == (int64_t)small.digits &&
	    small.exponent <= 0 && small.exponent >= -WORD_DIGITS)
		return (long double)(int64_t)small.digits /
		       (long double)power_of_ten(-small.exponent);
	*sql_total_print(text, total) = '\0';
	return strtold(text, NULL);
}

/* As bytes, limbs are `low` and `high`, and then four bytes for each. */

size_t sql_total_put_limbs(uint8_t *out, struct sql_total *total)
{
	drop_leading_zeros(total);
	if (total->low == total->high)
		return 0;
	*out++ = (uint8_t)total->low;
	*out++ = (uint8_t)total->high;
	for (int i = total->low; i < total->high; i++)
		out = mempcpy(out, &(int32_t){ (int32_t)total->limbs[i] }, sizeof(int32_t));
	return 2 + (size_t)(total->high - total->low) * sizeof(int32_t);
}

void sql_total_add_limbs(struct sql_total *total, struct spw_slice limbs)
{
	const uint8_t *range = limbs.data;

	if (limbs.size == 0)
		return;
	spw_take_bytes(&limbs, 2);
	for (int i = range[0]; i < range[1]; i++)
		add_at(total, i, (int32_t)spw_load32(spw_take_bytes(&limbs, sizeof(int32_t)).data));
}
