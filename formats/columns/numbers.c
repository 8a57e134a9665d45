/*
 * The C library converts floating-point numbers correctly, but slowly, and with the locale's
 * decimal point. So numbers of ordinary size are converted here, exactly, and the library is only
 * given digits and exponents.
 */
#include "formats/columns/numbers.h"
#include "spill/ascii.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <spillway/table.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define WORD_DIGITS 19
#define EXACT_POWER 22 /* the greatest power of ten that a double holds */
#define TEXT_ROOM 64
#define LONGEST_NUMBER 2048

enum { HALF_FRACTION_BITS = 10, HALF_LEAST_EXPONENT = -24, HALF_INFINITY = 0x7c00 };
enum { HALF_NAN = 0x7e00, HALF_SIGN = 0x8000 };

static const uint64_t word_powers[WORD_DIGITS + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
	10000000000000000000U,
};

spw_int128 spw_power_of_ten(unsigned exponent)
{
	assert(exponent <= SPW_LONG_DECIMAL);
	if (exponent <= WORD_DIGITS)
		return word_powers[exponent];
	return (spw_int128)word_powers[WORD_DIGITS] * word_powers[exponent - WORD_DIGITS];
}

bool spw_integer_store(const struct spw_type *type, spw_int128 number, void *value)
{
	bool fits;

	if (type->kind == SPW_KIND_DECIMAL) {
		spw_int128 limit = spw_power_of_ten(type->precision);

		fits = number > -limit && number < limit;
	} else if (spw_kind_is_unsigned(type->kind)) {
		fits = number >> 8 * type->width == 0;
	} else {
		fits = number >> (8 * type->width - 1) == (number < 0 ? -1 : 0);
	}
	if (fits)
		memcpy(value, &number, type->width);
	return fits;
}

static double from_half(uint16_t bits)
{
	int exponent = (bits & HALF_INFINITY) >> HALF_FRACTION_BITS;
	int fraction = bits & ((1 << HALF_FRACTION_BITS) - 1);
	double magnitude = ldexp(fraction, HALF_LEAST_EXPONENT);

	if ((bits & HALF_INFINITY) == HALF_INFINITY)
		magnitude = fraction != 0 ? NAN : INFINITY;
	else if (exponent > 0)
		magnitude = ldexp(fraction + (1 << HALF_FRACTION_BITS),
				  HALF_LEAST_EXPONENT + exponent - 1);
	return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t to_half(double number)
{
	int sign = signbit(number) ? HALF_SIGN : 0;
	int unit; /* the exponent of the last bit */
	long bits;

	if (!isfinite(number) || number == 0)
		return isnan(number) ? HALF_NAN : sign | (number != 0 ? HALF_INFINITY : 0);
	unit = ilogb(number) - HALF_FRACTION_BITS;
	unit = unit < HALF_LEAST_EXPONENT ? HALF_LEAST_EXPONENT : unit;
	bits = ((long)(unit - HALF_LEAST_EXPONENT) << HALF_FRACTION_BITS) +
	       lrint(ldexp(fabs(number), -unit));
	return (uint16_t)(sign | (bits < HALF_INFINITY ? bits : HALF_INFINITY));
}

double spw_floating_load(const struct spw_type *type, const void *value)
{
	float single;
	double number;

	if (type->kind == SPW_KIND_FLOAT16)
		return from_half((uint16_t)spw_load32(value));
	if (type->kind == SPW_KIND_FLOAT) {
		memcpy(&single, value, sizeof(single));
		return single;
	}
	memcpy(&number, value, sizeof(number));
	return number;
}

static void store_floating(const struct spw_type *type, double number, void *value)
{
	if (type->kind == SPW_KIND_FLOAT16)
		memcpy(value, &(uint16_t){ to_half(number) }, sizeof(uint16_t));
	else if (type->kind == SPW_KIND_FLOAT)
		memcpy(value, &(float){ (float)number }, sizeof(float));
	else
		memcpy(value, &number, sizeof(number));
}

/* To text */

static unsigned count_digits(uint64_t number)
{
	/* 1233 / 4096 is just above log10(2). */
	unsigned guess = (64 - (unsigned)__builtin_clzll(number | 1)) * 1233 >> 12;

	return guess + (number >= word_powers[guess]);
}

char *spw_put_digits(char *out, uint64_t number, unsigned least)
{
	char *end = out + spw_max(count_digits(number), least);

	for (char *digit = end; digit > out; number /= 10)
		*--digit = (char)('0' + number % 10);
	return end;
}

static char *put_with_point(char *out, uint64_t number, unsigned scale)
{
	char *end = out + spw_max(count_digits(number), scale + 1) + 1;
	char *digit = end;

	for (; digit > end - scale; number /= 10)
		*--digit = (char)('0' + number % 10);
	*--digit = '.';
	for (; digit > out; number /= 10)
		*--digit = (char)('0' + number % 10);
	return end;
}

char *spw_put_scaled(char *out, spw_int128 digits, unsigned scale)
{
	spw_uint128 magnitude = digits < 0 ? -(spw_uint128)digits : (spw_uint128)digits;
	unsigned least = scale + 1;

	*out = '-';
	out += digits < 0;
	if (scale > 0 && magnitude < word_powers[WORD_DIGITS])
		return put_with_point(out, (uint64_t)magnitude, scale);
	if (magnitude >= word_powers[WORD_DIGITS]) {
		out = spw_put_digits(out, (uint64_t)(magnitude / word_powers[WORD_DIGITS]),
				     least - spw_min(least, WORD_DIGITS));
		magnitude %= word_powers[WORD_DIGITS];
		least = WORD_DIGITS;
	}
	out = spw_put_digits(out, (uint64_t)magnitude, least);
	if (scale == 0)
		return out;
	memmove(out - scale + 1, out - scale, scale);
	*(out - scale) = '.';
	return out + 1;
}

/* The value of the type that is nearest to a decimal. */
static double nearest(const struct spw_type *type, const struct spw_decimal *number)
{
	char text[TEXT_ROOM];
	unsigned power = (unsigned)abs(number->exponent);
	double result;

	if (type->kind == SPW_KIND_DOUBLE && power <= EXACT_POWER &&
	    (number->digits < 0 ? -number->digits : number->digits) >> DBL_MANT_DIG == 0) {
		double factor = (double)word_powers[spw_min(power, WORD_DIGITS)] *
				(double)word_powers[power - spw_min(power, WORD_DIGITS)];

		result = (double)(int64_t)number->digits;
		return number->exponent < 0 ? result / factor : result * factor;
	}
	*spw_put_scaled(stpcpy(spw_put_scaled(text, number->digits, 0), "e"), number->exponent, 0) =
		'\0';
	result = type->kind == SPW_KIND_FLOAT ? strtof(text, NULL) : strtod(text, NULL);
	return type->kind == SPW_KIND_FLOAT16 ? from_half(to_half(result)) : result;
}

struct precision {
	int bits;
	int least_digits; /* no two decimals of so many digits give the same value */
	int most_digits;  /* so many tell any two values apart */
};

/*
 * With number = mantissa / 2^shift, the product mantissa * 10^decimals is exact in 128 bits. So are
 * its rounding to digits, and the test that those lie nearer than any neighbour of the number.
 */
static bool shorten_ordinary(struct precision precision, double number, struct spw_decimal *result)
{
	const double log_of_two = 0.30102999566398120;
	int exponent;
	uint64_t mantissa = (uint64_t)(frexp(number, &exponent) * (double)(1ULL << precision.bits));
	int shift = precision.bits - exponent;
	/* This may be one too low, which only costs a round. */
	int decimals = precision.least_digits - 1 - (int)floor(exponent * log_of_two);

	if (number < 1e-4 || shift <= 0 || decimals < 0)
		return false;
	for (; decimals <= EXACT_POWER; decimals++) {
		spw_int128 unit = spw_power_of_ten((unsigned)decimals);
		spw_int128 exact = unit * mantissa;
		spw_int128 digits = (exact + ((spw_int128)1 << (shift - 1))) >> shift;
		spw_int128 error = (digits << shift) - exact;
		/* Below a power of two the neighbour is twice as near. */
		int nearness = error < 0 && (mantissa & (mantissa - 1)) == 0 ? 4 : 2;

		/* Exactly halfway, the even digits count. */
		if (error == (spw_int128)1 << (shift - 1) && (mantissa & (mantissa - 1)) != 0)
			digits &= ~(spw_int128)1;
		*result = (struct spw_decimal){ digits, -decimals };
		if ((error < 0 ? -error : error) * nearness < unit)
			return true;
	}
	return false;
}

static struct spw_decimal round_by_library(double number, int digits)
{
	struct spw_decimal result = { 0, 0 };
	char text[TEXT_ROOM];
	const char *at = text;

	(void)snprintf(text, sizeof(text), "%.*e", digits - 1, number);
	for (; *at != 'e'; at++) {
		if (spw_is_digit(*at))
			result.digits = 10 * result.digits + (*at - '0');
	}
	result.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
	return result;
}

/* For a finite number above 0. */
static struct spw_decimal shorten(const struct spw_type *type, double number)
{
	static const struct precision precisions[] = {
		{ HALF_FRACTION_BITS + 1, 3, 5 },
		{ FLT_MANT_DIG, FLT_DIG, FLT_DECIMAL_DIG },
		{ DBL_MANT_DIG, DBL_DIG, DBL_DECIMAL_DIG },
	};
	struct precision precision = precisions[type->kind - SPW_KIND_FLOAT16];
	struct spw_decimal result;
	/* The tiniest numbers have fewer bits than the others. */
	int digits = number < (type->kind == SPW_KIND_DOUBLE ? DBL_MIN : 1e-4)
			     ? 1
			     : precision.least_digits;

	if (shorten_ordinary(precision, number, &result))
		return result;
	do
		result = round_by_library(number, digits);
	while (++digits <= precision.most_digits && nearest(type, &result) != number);
	return result;
}

char *spw_put_floating(char *out, const struct spw_type *type, const void *value)
{
	enum { LEAST_PLAIN = -4, GREATEST_PLAIN = 15 };
	double number = spw_floating_load(type, value);
	struct spw_decimal shortest;
	uint64_t digits;
	int exponent;
	int magnitude;

	if (isnan(number))
		return stpcpy(out, "NaN");
	*out = '-';
	out += signbit(number) != 0;
	if (isinf(number) || number == 0)
		return stpcpy(out, number == 0 ? "0.0" : "Infinity");
	shortest = shorten(type, fabs(number));
	digits = (uint64_t)shortest.digits;
	for (exponent = shortest.exponent; digits % 10 == 0; exponent++)
		digits /= 10;
	magnitude = (int)count_digits(digits) - 1 + exponent;
	if (magnitude < LEAST_PLAIN || magnitude > GREATEST_PLAIN) {
		out = stpcpy(spw_put_scaled(out, digits, (unsigned)(magnitude - exponent)),
			     magnitude < 0 ? "e-" : "e+");
		return spw_put_digits(out, (uint64_t)abs(magnitude), 2);
	}
	if (exponent < 0)
		return spw_put_scaled(out, digits, (unsigned)-exponent);
	return spw_put_scaled(out, digits * word_powers[exponent + 1], 1);
}

/* From text */

bool spw_special_number_parse(struct spw_slice text, double *number)
{
	static const char *const words[] = { "nan", "inf", "infinity" };
	const char *first = text.data;
	size_t signs = text.size > 0 && (*first == '-' || *first == '+');

	for (size_t i = 0; i < SPW_COUNT(words); i++) {
		if (text.size - signs == strlen(words[i]) &&
		    strncasecmp(first + signs, words[i], strlen(words[i])) == 0) {
			*number = i == 0 ? NAN : *first == '-' ? -INFINITY : INFINITY;
			return true;
		}
	}
	return false;
}

/* False if digits would be lost, or be too many. */
static bool rescale(struct spw_decimal *number, int scale)
{
	int shift = number->exponent + scale;

	if (number->digits == 0 || shift == 0)
		return true;
	if (abs(shift) > SPW_LONG_DECIMAL)
		return false;
	if (shift > 0) {
		spw_int128 limit = spw_power_of_ten((unsigned)(SPW_LONG_DECIMAL - shift));

		if (number->digits <= -limit || number->digits >= limit)
			return false;
		number->digits *= spw_power_of_ten((unsigned)shift);
		return true;
	}
	if (number->digits % spw_power_of_ten((unsigned)-shift) != 0)
		return false;
	number->digits /= spw_power_of_ten((unsigned)-shift);
	return true;
}

/* A floating type needs no more than the first digits, so any beyond those of a decimal count as 0.
 */
static bool parse_long(struct spw_slice text, bool decimal_comma, struct spw_decimal *number)
{
	char copy[LONGEST_NUMBER];
	size_t digits = 0;

	if (text.size <= SPW_LONG_DECIMAL || text.size > sizeof(copy))
		return false;
	memcpy(copy, text.data, text.size);
	for (size_t i = 0; i < text.size && (copy[i] | ' ') != 'e'; i++) {
		if (copy[i] >= (digits > 0 ? '0' : '1') && copy[i] <= '9' &&
		    ++digits > SPW_LONG_DECIMAL)
			copy[i] = '0';
	}
	return spw_decimal_parse(spw_bytes(copy, text.size), decimal_comma, number);
}

bool spw_number_parse(const struct spw_type *type, struct spw_slice text, bool decimal_comma,
		      void *value)
{
	struct spw_decimal number;
	bool is_decimal = spw_decimal_parse(text, decimal_comma, &number);
	double result;

	if (spw_kind_is_exact(type->kind))
		return is_decimal && rescale(&number, type->scale) &&
		       spw_integer_store(type, number.digits, value);
	is_decimal = is_decimal || parse_long(text, decimal_comma, &number);
	if (is_decimal)
		result = number.digits == 0 && *(const char *)text.data == '-'
				 ? -0.0
				 : nearest(type, &number);
	if (is_decimal ? isinf(result) : !spw_special_number_parse(text, &result))
		return false;
	store_floating(type, result, value);
	return true;
}
