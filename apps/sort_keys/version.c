/*
 * A version is runs of other bytes and of digits, in turn. Digits compare as numbers. Among
 * the others a tilde comes first, even before the end of the run, then letters, then the rest.
 * Names compare without their extensions first, and whole if that ties.
 */
#include "apps/sort_keys/version.h"

#include "apps/common/digits.h"

#include <assert.h>

enum { LETTERS = 26, DIGITS = 10 };

enum rank {
	RANK_TILDE,
	RANK_END,
	RANK_UPPER,
	RANK_LOWER = RANK_UPPER + LETTERS,
	RANK_OTHER = RANK_LOWER + LETTERS,
};

/* Names compare by their class before anything else. */
enum name_class { NAME_EMPTY, NAME_DOT, NAME_DOT_DOT, NAME_HIDDEN, NAME_PLAIN };

static bool is_letter(uint8_t byte)
{
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* The position of a byte in the order. It must not be a digit. */
static uint8_t rank_of(uint8_t byte)
{
	int ranked_apart;

	assert(!is_digit(byte));
	if (byte == '~')
		return RANK_TILDE;
	if (is_letter(byte))
		return (uint8_t)(byte >= 'a' ? RANK_LOWER + byte - 'a' : RANK_UPPER + byte - 'A');
	ranked_apart = (byte > '9') * DIGITS + (byte > 'Z') * LETTERS + (byte > 'z') * LETTERS;
	return (uint8_t)(RANK_OTHER + byte - ranked_apart);
}

/*
 * Writes each run of non-digits and the number after it, which is 0 if it is missing. Only the
 * first run can be empty, so a later empty run marks the end.
 */
static uint8_t *put_runs(uint8_t *out, const uint8_t *at, const uint8_t *end)
{
	do {
		const uint8_t *digits;

		for (; at < end && !is_digit(*at); at++)
			*out++ = rank_of(*at);
		*out++ = RANK_END;
		digits = at;
		while (at < end && is_digit(*at))
			at++;
		out = key_put_decimal(out, spw_bytes(digits, (size_t)(at - digits)));
	} while (at < end);
	*out++ = RANK_END;
	return out;
}

/*
 * Where the name's extensions start. Each is a dot, a letter or tilde, and any letters, tildes
 * and digits. The dot of a hidden file starts none.
 */
static const uint8_t *stem_end(const uint8_t *name, const uint8_t *end)
{
	for (const uint8_t *at = end - 1; at > name; at--) {
		if (*at == '.' && at + 1 < end && !is_digit(at[1]))
			end = at;
		else if (!is_letter(*at) && !is_digit(*at) && *at != '~')
			break;
	}
	return end;
}

static enum name_class class_of(const uint8_t *name, size_t size)
{
	if (size == 0)
		return NAME_EMPTY;
	if (name[0] != '.')
		return NAME_PLAIN;
	if (size == 1)
		return NAME_DOT;
	return size == 2 && name[1] == '.' ? NAME_DOT_DOT : NAME_HIDDEN;
}

uint8_t *key_put_version(uint8_t *out, struct spw_slice text)
{
	const uint8_t *name = text.data;
	const uint8_t *end = name + text.size;
	enum name_class class = class_of(name, text.size);

	*out++ = (uint8_t) class;
	if (class < NAME_HIDDEN)
		return out;
	return put_runs(put_runs(out, name, stem_end(name, end)), name, end);
}
