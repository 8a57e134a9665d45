/* apps/common/digits.h - numbers as text, where printf() would cost more than the rest of a job. */
#ifndef SPILLWAY_COMMON_DIGITS_H
#define SPILLWAY_COMMON_DIGITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Enough for any number with up to 29 decimals. */
enum { DIGITS_BOUND = 31 };

/* Unlike isdigit(), it takes any char, and looks nothing up. */
static inline bool is_digit(int byte)
{
	return byte >= '0' && byte <= '9';
}

/* Writes number / 10^decimals with that many decimals, and returns the end. */
static inline unsigned char *put_decimal(unsigned char *to, uint64_t number, size_t decimals)
{
	size_t whole = 1;
	unsigned char *end;

	for (uint64_t rest = number / 10; rest > 0; rest /= 10)
		whole++;
	whole = whole > decimals ? whole - decimals : 1;
	end = to + whole + (decimals > 0) + decimals;
	for (unsigned char *at = end; at-- > to;) {
		if (at == to + whole) {
			*at = '.';
		} else {
			*at = (unsigned char)('0' + number % 10);
			number /= 10;
		}
	}
	return end;
}

#endif
