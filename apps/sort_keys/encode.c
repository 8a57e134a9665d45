#include "apps/sort_keys/encode.h"

#include "apps/common/digits.h"
#include "apps/sort_keys/number.h"
#include "apps/sort_keys/version.h"

#include <assert.h>

enum {
	FILTERS = KEY_FOLD_CASE | KEY_DICTIONARY | KEY_PRINTABLE,
	NUMBERS = KEY_NUMERIC | KEY_GENERAL | KEY_HUMAN | KEY_MONTH,
	MONTH_NAME_SIZE = 3,
	MONTHS = 12,
};

static uint8_t upper_case(uint8_t byte)
{
	return byte >= 'a' && byte <= 'z' ? (uint8_t)(byte - 'a' + 'A') : byte;
}

static bool counts(uint32_t flags, uint8_t byte)
{
	uint8_t upper = upper_case(byte);

	if (flags & KEY_DICTIONARY)
		return (upper >= 'A' && upper <= 'Z') || is_digit(byte) || key_is_blank(byte);
	return !(flags & KEY_PRINTABLE) || (byte >= ' ' && byte <= '~');
}

/* Copies the text without the bytes that -d or -i ignore, and in upper case under -f. */
static struct spw_slice filter(uint8_t *out, uint32_t flags, struct spw_slice text)
{
	const uint8_t *bytes = text.data;
	size_t size = 0;

	for (size_t i = 0; i < text.size; i++) {
		out[size] = flags & KEY_FOLD_CASE ? upper_case(bytes[i]) : bytes[i];
		size += counts(flags, bytes[i]);
	}
	return spw_bytes(out, size);
}

/* Returns 1 to 12, or 0 if the text starts with no month's name. */
static uint8_t month_of(struct spw_slice text)
{
	static const char names[] = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC";
	const uint8_t *end = (const uint8_t *)text.data + text.size;
	const uint8_t *at = key_skip_blanks(text.data, end);
	uint8_t name[MONTH_NAME_SIZE];

	if (end - at < MONTH_NAME_SIZE)
		return 0;
	filter(name, KEY_FOLD_CASE, spw_bytes(at, sizeof(name)));
	for (size_t month = 0; month < MONTHS; month++) {
		if (memcmp(name, names + month * sizeof(name), sizeof(name)) == 0)
			return (uint8_t)(month + 1);
	}
	return 0;
}

static size_t encoding_bound(uint32_t flags, size_t size)
{
	if (flags & NUMBERS)
		return KEY_NUMBER_BOUND(size);
	return flags & KEY_VERSION ? KEY_VERSION_BOUND(size) : SPW_KEY_STRING_BOUND(size);
}

size_t key_bound(uint32_t flags, size_t size)
{
	return encoding_bound(flags, size) + (flags & FILTERS ? size : 0);
}

size_t key_encode(void *out, uint32_t flags, struct spw_slice text)
{
	uint8_t *start = out;
	uint8_t *end = start;
	size_t bound = encoding_bound(flags, text.size);

	/* The filtered text goes after the room for the encoding. */
	if (flags & FILTERS)
		text = filter(start + bound, flags, text);
	if (flags & KEY_NUMERIC)
		end = key_put_decimal(start, text);
	else if (flags & KEY_GENERAL)
		end = key_put_general(start, text);
	else if (flags & KEY_HUMAN)
		end = key_put_human(start, text);
	else if (flags & KEY_VERSION)
		end = key_put_version(start, text);
	else if (flags & KEY_MONTH)
		*end++ = month_of(text);
	else
		return spw_key_put_string(out, text,
					  flags & KEY_REVERSE ? SPW_DESCENDING : SPW_ASCENDING);

	assert((size_t)(end - start) <= bound);
	/* No encoding is a prefix of another, so inverting the bits reverses the order. */
	for (uint8_t *at = start; (flags & KEY_REVERSE) && at < end; at++)
		*at = (uint8_t) ~*at;
	return (size_t)(end - start);
}
