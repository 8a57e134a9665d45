/*
 * formats/json/json.h - the members of a line of JSON, as they were written.
 *
 * The scanner validates a line while it cuts out the members of its object. It converts
 * nothing and allocates nothing, so numbers keep their digits, and a field that no job uses
 * costs only its validation.
 *
 * It takes RFC 8259, and also what Python and JavaScript programs commonly write: NaN,
 * Infinity, -Infinity, half of a surrogate pair, and a name that occurs twice.
 */
#ifndef SPW_FORMATS_JSON_JSON_H
#define SPW_FORMATS_JSON_JSON_H

#include "formats/scan/masks.h"
#include "spill/env.h"

/* The most arrays and objects around a value, the line's own object included. */
#define SPW_JSON_DEPTH_LIMIT 4096

struct spw_json_scanner {
	const uint8_t *start, *at, *end;
	bool has_escape;   /* the latest string holds a backslash */
	const char *fault; /* what is wrong at `at`, or NULL */
};

struct spw_json_member {
	struct spw_slice name; /* with its quotes and escapes */
	struct spw_slice value;
	bool name_has_escape;
};

/* `object` must be padded. */
static inline struct spw_json_scanner spw_json_scan(struct spw_slice object)
{
	const uint8_t *text = object.data;

	return (struct spw_json_scanner){ .start = text, .at = text, .end = text + object.size };
}

/*
 * False after the last member or at a fault, and then not to be called again.
 * The text is valid only if the scanner has reached its end without a fault.
 */
bool spw_json_next(struct spw_json_scanner *scanner, struct spw_json_member *member);

bool spw_json_is_object(struct spw_slice text);

/* Any one value, with no white space around it. */
bool spw_json_is_value(struct spw_slice text);

/* Gives the items of an array that is known to be valid. False after the last. */
bool spw_json_next_item(struct spw_json_scanner *scanner, struct spw_slice *item);

/* The size of the escape at `text`, of which `left` bytes remain, or 0 if it is malformed. */
size_t spw_json_escape_size(const uint8_t *text, size_t left);

/* Without the white space around it. */
struct spw_slice spw_json_trim(struct spw_slice text);

/* Strings that the scanner has passed: formats/json/string.c */

/*
 * What a string stands for. That may be written at `*room`, which advances, and is never
 * longer than the string. Half of a surrogate pair takes three bytes, as in WTF-8.
 */
struct spw_slice spw_json_unquote(struct spw_slice string, char **room);

/* The same for a padded string. Most are short and have no escape, and those need no call. */
SPW_INLINE struct spw_slice spw_json_unquote_padded(struct spw_slice string, char **room)
{
	const uint8_t *text = (const uint8_t *)string.data + 1;
	uint64_t backslashes = spw_bytes_equal(spw_load64(text), '\\') |
			       spw_bytes_equal(spw_load64(text + 8), '\\');

	if (string.size - 2 <= 16 && (backslashes & SPW_EVERY_BYTE(0x80)) == 0)
		return spw_bytes(text, string.size - 2);
	return spw_json_unquote(string, room);
}

/* The same for a name. Columns are named by C strings, so \u0000 stays as it is. */
struct spw_slice spw_json_decode_name(struct spw_slice written, char *room);

static inline struct spw_slice spw_json_name_at(const struct spw_json_member *member, char *room)
{
	if (SPW_UNLIKELY(member->name_has_escape))
		return spw_json_decode_name(member->name, room);
	return spw_bytes((const char *)member->name.data + 1, member->name.size - 2);
}

/* The same, with the room taken from `scratch`. */
static inline int spw_json_name(struct spw_env *env, const struct spw_json_member *member,
				struct spw_buffer *scratch, struct spw_slice *name)
{
	int rc = member->name_has_escape ? spw_buffer_reserve(env, scratch, member->name.size)
					 : SPW_OK;

	*name = rc < 0 ? member->name : spw_json_name_at(member, (char *)scratch->data);
	return rc;
}

/* Writes text as a string, in at most 6 * size + 2 bytes. NULL if the text is not WTF-8. */
char *spw_json_quote(char *out, struct spw_slice text);

#endif
