/*
 * formats/json/string.c - from JSON strings to text, and back.
 *
 * Text that was cut in the middle of an emoji leaves half of a surrogate pair. It is decoded
 * as if it were a character, so that different strings stay different keys, and it is written
 * to JSON as the same escape.
 */
#include "formats/json/json.h"

#include <spillway/table.h>
#include <utf8proc.h>

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10 };
enum { UNIT_ESCAPE_SIZE = 6, SURROGATE_SIZE = 3, FIRST_PAIRED = 0x10000 };

/* The escapes of one letter, and in the same order the bytes that they stand for. */
static const char letters[] = "\"\\bfnrt/";
static const char meanings[] = "\"\\\b\f\n\r\t/";

/* `escape` is \uXXXX. */
static int32_t unit_of(const char *escape)
{
	int32_t unit = 0;

	for (size_t i = 2; i < UNIT_ESCAPE_SIZE; i++)
		unit = 16 * unit +
		       (escape[i] <= '9' ? escape[i] - '0' : (escape[i] | ' ') - 'a' + 10);
	return unit;
}

static bool is_among(int32_t unit, int32_t surrogates)
{
	return unit >> SURROGATE_BITS == surrogates >> SURROGATE_BITS;
}

/* Takes one \u escape, or two that make a pair. */
static int32_t take_character(const char **text)
{
	int32_t high = unit_of(*text);
	const char *next = *text + UNIT_ESCAPE_SIZE;

	*text = next;
	if (!is_among(high, HIGH_SURROGATE) || next[0] != '\\' || next[1] != 'u' ||
	    !is_among(unit_of(next), LOW_SURROGATE))
		return high;
	*text += UNIT_ESCAPE_SIZE;
	return FIRST_PAIRED + ((high - HIGH_SURROGATE) << SURROGATE_BITS) +
	       (unit_of(next) - LOW_SURROGATE);
}

static char *decode(char *out, struct spw_slice string, bool keeps_nul_escaped)
{
	const char *text = (const char *)string.data + 1;
	const char *end = text + string.size - 2;
	const char *escape;

	while ((escape = memchr(text, '\\', (size_t)(end - text))) != NULL) {
		out = mempcpy(out, text, (size_t)(escape - text));
		text = escape;
		if (escape[1] != 'u') {
			*out++ = meanings[strchr(letters, escape[1]) - letters];
			text += 2;
		} else if (keeps_nul_escaped && unit_of(escape) == 0) {
			out = mempcpy(out, escape, UNIT_ESCAPE_SIZE);
			text += UNIT_ESCAPE_SIZE;
		} else {
			out += utf8proc_encode_char(take_character(&text), (uint8_t *)out);
		}
	}
	return mempcpy(out, text, (size_t)(end - text));
}

struct spw_slice spw_json_unquote(struct spw_slice string, char **room)
{
	char *start = *room;

	if (memchr(string.data, '\\', string.size) == NULL)
		return spw_bytes((const char *)string.data + 1, string.size - 2);
	*room = decode(start, string, false);
	return spw_bytes(start, (size_t)(*room - start));
}

struct spw_slice spw_json_decode_name(struct spw_slice written, char *room)
{
	return spw_bytes(room, (size_t)(decode(room, written, true) - room));
}

static bool starts_with_surrogate(const uint8_t *text, size_t size)
{
	return size >= SURROGATE_SIZE && text[0] == 0xed && (text[1] & 0xe0) == 0xa0 &&
	       (text[2] & 0xc0) == 0x80;
}

void spw_replace_surrogates(char *text, size_t size)
{
	static const uint8_t replacement[SURROGATE_SIZE] = { 0xef, 0xbf, 0xbd };

	for (size_t at = 0; at < size; at++) {
		if (starts_with_surrogate((const uint8_t *)text + at, size - at))
			memcpy(text + at, replacement, sizeof(replacement));
	}
}

static char *put_escape(char *out, unsigned unit)
{
	const char *meaning = unit > 0 && unit < 0x80 ? strchr(meanings, (int)unit) : NULL;

	*out++ = '\\';
	if (meaning != NULL) {
		*out++ = letters[meaning - meanings];
		return out;
	}
	*out++ = 'u';
	for (int shift = 12; shift >= 0; shift -= 4)
		*out++ = "0123456789ABCDEF"[unit >> shift & 0xf];
	return out;
}

char *spw_json_quote(char *out, struct spw_slice text)
{
	const uint8_t *bytes = text.data;

	*out++ = '"';
	for (size_t at = 0; at < text.size;) {
		uint8_t byte = bytes[at];
		utf8proc_ssize_t size = 1;
		int32_t character;

		if (byte < ' ' || byte == '"' || byte == '\\') {
			out = put_escape(out, byte);
		} else if (byte < 0x80) {
			*out++ = (char)byte;
		} else if (starts_with_surrogate(bytes + at, text.size - at)) {
			out = put_escape(out, 0xd000U | (bytes[at + 1] & 0x3fU) << 6 |
						      (bytes[at + 2] & 0x3fU));
			size = SURROGATE_SIZE;
		} else {
			size = utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(text.size - at),
						&character);
			if (size < 0)
				return NULL;
			out = mempcpy(out, bytes + at, (size_t)size);
		}
		at += (size_t)size;
	}
	*out++ = '"';
	return out;
}
