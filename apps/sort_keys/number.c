/* Each encoding is a series of integer fields, all negated if the number is negative. */
#include "apps/sort_keys/number.h"

#include "apps/common/digits.h"
#include "apps/sort_keys/spec.h"

#include <math.h>
#include <stdlib.h>

/*
 * A whole part is written in chunks of this many digits, which fit a field even when doubled. One
 * with several chunks starts with ABOVE_CHUNKS plus its length, so it sorts after shorter ones.
 */
#define CHUNK_DIGITS 18
#define ABOVE_CHUNKS (INT64_C(1) << 62)

struct decimal {
	int sign;             /* 1 or -1, even for zero */
	const uint8_t *whole; /* without leading zeros */
	size_t whole_size;
	const uint8_t *fraction; /* without trailing zeros */
	size_t fraction_size;
	const uint8_t *end;
};

static uint8_t *put_int(uint8_t *out, int64_t value)
{
	return out + spw_key_put_int(out, value, SPW_ASCENDING);
}

static const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

static inline struct decimal read_decimal(struct spw_slice text)
{
	const uint8_t *end = (const uint8_t *)text.data + text.size;
	const uint8_t *at = key_skip_blanks(text.data, end);
	bool negative = at < end && *at == '-';
	struct decimal number = { .sign = negative ? -1 : 1 };

	at += negative;
	while (at < end && *at == '0')
		at++;
	number.whole = at;
	number.end = skip_digits(at, end);
	number.whole_size = (size_t)(number.end - at);
	if (number.end == end || *number.end != '.')
		return number;
	number.fraction = number.end + 1;
	number.end = skip_digits(number.fraction, end);
	number.fraction_size = (size_t)(number.end - number.fraction);
	while (number.fraction_size > 0 && number.fraction[number.fraction_size - 1] == '0')
		number.fraction_size--;
	return number;
}

static int64_t value_of(const uint8_t *digits, size_t size)
{
	int64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = 10 * value + (digits[i] - '0');
	return value;
}

/*
 * Writes the whole part, and then a byte for each pair of decimals. The last chunk and each pair
 * are doubled, and their low bit says whether more decimals follow.
 */
static inline uint8_t *put_digits(uint8_t *out, struct decimal number)
{
	const uint8_t *digits = number.whole;
	size_t left = number.whole_size;

	if (left > CHUNK_DIGITS)
		out = put_int(out, number.sign * (ABOVE_CHUNKS + (int64_t)left));
	for (; left > CHUNK_DIGITS; left -= CHUNK_DIGITS, digits += CHUNK_DIGITS)
		out = put_int(out, number.sign * value_of(digits, CHUNK_DIGITS));
	out = put_int(out, number.sign * (2 * value_of(digits, left) + (number.fraction_size > 0)));

	for (size_t at = 0; at < number.fraction_size; at += 2) {
		int pair = 10 * (number.fraction[at] - '0');
		int byte;

		if (at + 1 < number.fraction_size)
			pair += number.fraction[at + 1] - '0';
		byte = 2 * pair + (at + 2 < number.fraction_size);
		*out++ = (uint8_t)(number.sign < 0 ? ~byte : byte);
	}
	return out;
}

uint8_t *key_put_decimal(uint8_t *out, struct spw_slice text)
{
	return put_digits(out, read_decimal(text));
}

static int64_t unit_rank(uint8_t letter)
{
	static const char units[] = "KMGTPEZYRQ";
	const char *unit = memchr(units, letter == 'k' ? 'K' : letter, sizeof(units) - 1);

	return unit ? unit - units + 1 : 0;
}

uint8_t *key_put_human(uint8_t *out, struct spw_slice text)
{
	struct decimal number = read_decimal(text);
	bool is_zero = number.whole_size + number.fraction_size == 0;
	bool has_more = number.end < (const uint8_t *)text.data + text.size;
	int64_t rank = has_more && !is_zero ? unit_rank(*number.end) : 0;

	return put_digits(put_int(out, number.sign * rank), number);
}

/* The first field of a general number: one of these, or its exponent plus the bias. */
enum {
	EXPONENT_BIAS = 20000,
	INFINITE = 2 * EXPONENT_BIAS,
	POSITIVE_NAN = -INFINITE - 1,
	NEGATIVE_NAN = -INFINITE - 2,
	NO_NUMBER = -INFINITE - 3,
};

/* Two fields of this many bits hold the mantissa of any long double. */
#define MANTISSA_SCALE 0x1p62L

uint8_t *key_put_general(uint8_t *out, struct spw_slice text)
{
	char *terminated = memcpy(out, text.data, text.size);
	long double mantissa;
	long double value;
	int64_t leading;
	int exponent;
	int64_t sign;
	char *end;

	terminated[text.size] = '\0';
	value = strtold(terminated, &end);
	sign = signbit(value) ? -1 : 1;
	if (end == terminated)
		return put_int(out, NO_NUMBER);
	if (isnan(value))
		return put_int(out, sign < 0 ? NEGATIVE_NAN : POSITIVE_NAN);
	if (isinf(value))
		return put_int(out, sign * INFINITE);
	if (value == 0)
		return put_int(out, 0);

	mantissa = frexpl(value, &exponent) * MANTISSA_SCALE;
	leading = (int64_t)mantissa;
	out = put_int(out, sign * (exponent + EXPONENT_BIAS));
	out = put_int(out, leading);
	return put_int(out, (int64_t)((mantissa - (long double)leading) * MANTISSA_SCALE));
}
