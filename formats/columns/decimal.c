/* formats/columns/decimal.c - numbers in cells, read and compared without rounding. */
#include "formats/scan/masks.h"
#include "spill/ascii.h"

#include <spillway/table.h>
#include <stdlib.h>

/* So many bytes cannot overflow a word, which is all that most cells need. */
#define SHORT_CELL 18
#define TEN_TO_19 ((__uint128_t)UINT64_C(10000000000000000000))
#define LEAST_OF_FULL_WIDTH (TEN_TO_19 * TEN_TO_19 / 10)

SPW_INLINE bool take_sign(const char **text, const char *end)
{
	if (*text == end || (**text != '-' && **text != '+'))
		return false;
	return *(*text)++ == '-';
}

/* For digits with perhaps a sign and a point, and nothing else. */
SPW_INLINE bool parse_short(const char *text, const char *end, char point,
			    struct spw_decimal *number)
{
	bool negative = take_sign(&text, end);
	const char *start = text;
	const char *fraction = NULL;
	int64_t digits = 0;

	for (; text < end; text++) {
		if (spw_is_digit(*text))
			digits = 10 * digits + (*text - '0');
		else if (*text == point && fraction == NULL)
			fraction = text + 1;
		else
			return false;
	}
	number->digits = negative ? -digits : digits;
	number->exponent = fraction != NULL ? (int)(fraction - end) : 0;
	return end - start > (fraction != NULL);
}

/*
 * For four to eight bytes that are digits, with perhaps a point. They are taken as one word, so no
 * branch depends on their number.
 */
SPW_INLINE bool parse_word(const char *text, size_t size, char point, struct spw_decimal *number)
{
	const uint32_t zeros = (uint32_t)SPW_EVERY_BYTE('0');
	/* The text ends at the top of the word, and is preceded by the digit 0. */
	uint64_t word = (uint64_t)(spw_load32(text) ^ zeros) << 8 * (8 - size) |
			(uint64_t)(spw_load32(text + size - 4) ^ zeros) << 32;
	uint64_t others = ~spw_bytes_below(word, 10) & SPW_EVERY_BYTE(0x80);
	int decimals = 0;

	if (others != 0) {
		unsigned place = (unsigned)__builtin_ctzll(others) / 8;
		uint64_t before = (UINT64_C(1) << 8 * place) - 1;

		if ((others & (others - 1)) != 0 || (char)(word >> 8 * place ^ '0') != point)
			return false;
		word = (word & before) << 8 | (word & ~before << 8);
		decimals = 7 - (int)place;
	}
	/* Each step joins neighbouring lanes, which then have two, four and eight digits. */
	word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
	*number = (struct spw_decimal){ (uint32_t)(word * 10000 + (word >> 32)), -decimals };
	return true;
}

static bool parse_exponent(const char *text, const char *end, int64_t *exponent)
{
	bool negative = take_sign(&text, end);
	bool has_digits = text < end;
	int64_t value = 0;

	for (; text < end && spw_is_digit(*text) && value < INT32_MAX; text++)
		value = 10 * value + (*text - '0');
	*exponent += negative ? -value : value;
	return has_digits && text == end;
}

static bool parse_any(const char *text, const char *end, char point, struct spw_decimal *number)
{
	bool negative = take_sign(&text, end);
	bool has_point = false;
	bool has_digits = false;
	__uint128_t digits = 0;
	int64_t exponent = 0;

	for (; text < end && (spw_is_digit(*text) || (*text == point && !has_point)); text++) {
		if (*text == point) {
			has_point = true;
		} else if (digits < LEAST_OF_FULL_WIDTH) {
			has_digits = true;
			digits = 10 * digits + (unsigned)(*text - '0');
			exponent -= has_point;
		} else if (*text == '0') {
			exponent += !has_point;
		} else {
			return false;
		}
	}
	if (text < end &&
	    ((*text != 'e' && *text != 'E') || !parse_exponent(text + 1, end, &exponent)))
		return false;
	number->digits = negative ? -(__int128_t)digits : (__int128_t)digits;
	number->exponent = (int)exponent;
	return has_digits && llabs(exponent) <= SPW_DECIMAL_EXPONENT;
}

bool spw_decimal_parse(struct spw_slice cell, bool decimal_comma, struct spw_decimal *number)
{
	const char *text = cell.data;
	char point = decimal_comma ? ',' : '.';
	const char *end;

	if (cell.size == 0)
		return false;
	end = text + cell.size;
	if (cell.size >= 4 && cell.size <= 8 && parse_word(text, cell.size, point, number))
		return true;
	if (SPW_LIKELY(cell.size <= SHORT_CELL && parse_short(text, end, point, number)))
		return true;
	while (text < end && (*text == ' ' || *text == '\t'))
		text++;
	while (text < end && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return parse_any(text, end, point, number);
}

/* Two bytes for the sign and the exponent, then the digits at full width; inverted if negative. */
void spw_decimal_key(void *out, const struct spw_decimal *number)
{
	enum {
		ZERO = 0x8000,
		BIAS = 2 * SPW_DECIMAL_EXPONENT,
		STRIDE = 8,
		TEN_TO_STRIDE = 100000000
	};
	__uint128_t digits =
		number->digits < 0 ? -(__uint128_t)number->digits : (__uint128_t)number->digits;
	uint64_t inversion = number->digits < 0 ? UINT64_MAX : 0;
	int scale = digits != 0 ? ZERO + BIAS + number->exponent : ZERO;
	uint64_t words[2];
	uint16_t head;

	for (; digits != 0 && digits < LEAST_OF_FULL_WIDTH / TEN_TO_STRIDE; scale -= STRIDE)
		digits *= TEN_TO_STRIDE;
	for (; digits != 0 && digits < LEAST_OF_FULL_WIDTH; scale--)
		digits *= 10;
	head = __builtin_bswap16((uint16_t)((uint64_t)scale ^ inversion));
	words[0] = __builtin_bswap64((uint64_t)(digits >> 64) ^ inversion);
	words[1] = __builtin_bswap64((uint64_t)digits ^ inversion);
	memcpy(mempcpy(out, &head, sizeof(head)), words, sizeof(words));
}

int spw_decimal_compare(const struct spw_decimal *a, const struct spw_decimal *b)
{
	uint8_t keys[2][SPW_DECIMAL_KEY_SIZE];

	if (a->exponent == b->exponent)
		return (a->digits > b->digits) - (a->digits < b->digits);
	spw_decimal_key(keys[0], a);
	spw_decimal_key(keys[1], b);
	return memcmp(keys[0], keys[1], SPW_DECIMAL_KEY_SIZE);
}
