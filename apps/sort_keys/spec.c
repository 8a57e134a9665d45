#include "apps/sort_keys/spec.h"

#include <ctype.h>
#include <stdlib.h>

/* Reads a count. One that is too large becomes the largest: both lie past the end of any line. */
static bool take_count(const char **text, uint32_t *count)
{
	const char *digits = *text + (**text == '+');
	unsigned long long number;
	char *end;

	if (!isdigit((unsigned char)*digits))
		return false;
	number = strtoull(digits, &end, 10);
	*count = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
	*text = end;
	return true;
}

uint32_t key_flag_of(char letter, uint32_t blanks)
{
	switch (letter) {
	case 'b':
		return blanks;
	case 'd':
		return KEY_DICTIONARY;
	case 'f':
		return KEY_FOLD_CASE;
	case 'g':
		return KEY_GENERAL;
	case 'h':
		return KEY_HUMAN;
	case 'i':
		return KEY_PRINTABLE;
	case 'M':
		return KEY_MONTH;
	case 'n':
		return KEY_NUMERIC;
	case 'r':
		return KEY_REVERSE;
	case 'V':
		return KEY_VERSION;
	default:
		return 0;
	}
}

/* Reads F[.C], and leaves `byte` alone if there is no C. */
static const char *take_position(const char **text, uint32_t *field, uint32_t *byte)
{
	if (!take_count(text, field))
		return "expected the number of a field";
	if (*field == 0)
		return "fields are numbered from 1";
	if (**text != '.')
		return NULL;
	++*text;
	return take_count(text, byte) ? NULL : "expected the number of a character after '.'";
}

static uint32_t take_letters(const char **text, enum key_flag blanks)
{
	uint32_t flags = 0;

	for (; key_flag_of(**text, blanks) != 0; ++*text)
		flags |= key_flag_of(**text, blanks);
	return flags;
}

const char *key_spec_parse(const char *text, struct key_spec *spec)
{
	uint32_t field;
	uint32_t byte = 1;
	const char *problem = take_position(&text, &field, &byte);

	if (problem)
		return problem;
	if (byte == 0)
		return "characters are numbered from 1";
	*spec = (struct key_spec){ .fields_before = field - 1, .bytes_before = byte - 1 };
	spec->flags = take_letters(&text, KEY_SKIP_START_BLANKS);
	if (*text == ',') {
		text++;
		problem = take_position(&text, &spec->last_field, &spec->last_byte);
		if (problem)
			return problem;
		spec->flags |= take_letters(&text, KEY_SKIP_END_BLANKS);
	}
	return *text ? "expected F[.C][LETTERS][,F[.C][LETTERS]], with letters of bdfghiMnrV"
		     : key_flags_check(spec->flags);
}

const char *key_flags_check(uint32_t flags)
{
	int numeric =
		__builtin_popcount(flags & (KEY_NUMERIC | KEY_GENERAL | KEY_HUMAN | KEY_MONTH));
	bool textual = flags & (KEY_VERSION | KEY_DICTIONARY | KEY_PRINTABLE);

	if (numeric + textual > 1)
		return "each of the orders g, h, M and n is incompatible with the others, "
		       "and with d, i and V";
	return NULL;
}

/* Where the field that starts at `at` ends. */
static inline const uint8_t *field_end(const uint8_t *at, const uint8_t *end,
				       struct spw_slice separator)
{
	const uint8_t *found;

	if (separator.size == 0) {
		at = key_skip_blanks(at, end);
		while (at < end && !key_is_blank(*at))
			at++;
		return at;
	}
	if (separator.size == 1)
		found = memchr(at, *(const uint8_t *)separator.data, (size_t)(end - at));
	else
		found = memmem(at, (size_t)(end - at), separator.data, separator.size);
	return found ? found : end;
}

static inline const uint8_t *skip_fields(const uint8_t *at, const uint8_t *end,
					 struct spw_slice separator, uint32_t count)
{
	for (; count > 0 && at < end; count--) {
		at = field_end(at, end, separator);
		if (at < end)
			at += separator.size;
	}
	return at;
}

/* A count of bytes may run on into later fields. */
static const uint8_t *skip_bytes(const uint8_t *at, const uint8_t *end, bool blanks_first,
				 uint32_t count)
{
	if (blanks_first)
		at = key_skip_blanks(at, end);
	return count < (size_t)(end - at) ? at + count : end;
}

struct spw_slice key_locate(const struct key_spec *spec, struct spw_slice separator,
			    struct spw_slice line)
{
	const uint8_t *first = line.data;
	const uint8_t *end = first + line.size;
	const uint8_t *field = skip_fields(first, end, separator, spec->fields_before);
	const uint8_t *start =
		skip_bytes(field, end, spec->flags & KEY_SKIP_START_BLANKS, spec->bytes_before);

	if (spec->last_field == 0)
		return spw_bytes(start, (size_t)(end - start));
	if (spec->last_field > spec->fields_before)
		field = skip_fields(field, end, separator,
				    spec->last_field - 1 - spec->fields_before);
	else
		field = skip_fields(first, end, separator, spec->last_field - 1);
	if (spec->last_byte == 0)
		end = field_end(field, end, separator);
	else
		end = skip_bytes(field, end, spec->flags & KEY_SKIP_END_BLANKS, spec->last_byte);
	return spw_bytes(start, end > start ? (size_t)(end - start) : 0);
}
