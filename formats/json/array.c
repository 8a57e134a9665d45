#include "formats/json/array.h"

#include "formats/json/json.h"

bool spw_json_starts_array(struct spw_slice text)
{
	const char *start = text.data;
	const char *line_end;
	struct spw_slice rest;

	if (text.size < 2 || *start != '[')
		return false;
	rest = spw_json_trim(spw_bytes(start + 1, text.size - 1));
	if (*(const char *)rest.data != '{')
		return rest.size == 1 && *(const char *)rest.data == ']';
	/* An array that is only the first of several lines is a bad line of JSON Lines. */
	line_end = memchr(start, '\n', text.size);
	return line_end == NULL ||
	       !spw_json_is_value(spw_json_trim(spw_bytes(start, (size_t)(line_end - start))));
}

/* Returns whether the byte belongs to a string, as its quotes do. */
SPW_INLINE bool follow_strings(struct spw_json_walk *walk, uint8_t byte)
{
	bool was_inside = walk->in_string;

	walk->in_string ^= byte == '"' && !walk->is_escaped;
	walk->is_escaped = was_inside && byte == '\\' && !walk->is_escaped;
	return was_inside || walk->in_string;
}

size_t spw_json_item_end(struct spw_json_walk *walk, const uint8_t *text, size_t size)
{
	static const int8_t nesting[256] = { ['['] = 1, ['{'] = 1, [']'] = -1, ['}'] = -1 };
	struct spw_json_walk local = *walk;
	size_t at = 0;

	for (; at < size; at++) {
		uint8_t byte = text[at];
		bool is_outside = !follow_strings(&local, byte);

		if (SPW_UNLIKELY(local.depth == 0) && is_outside) {
			if (byte == ',' || byte == ']')
				break;
			/* A stray brace stays in the item, for the scanner to refuse. */
			is_outside = byte != '}';
		}
		local.depth += (uint64_t)(nesting[byte] * is_outside);
	}
	*walk = local;
	return at;
}

uint8_t *spw_json_compact(uint8_t *out, struct spw_slice text)
{
	struct spw_json_walk walk = { 0 };

	for (size_t at = 0; at < text.size; at++) {
		uint8_t byte = ((const uint8_t *)text.data)[at];

		*out = byte;
		out += follow_strings(&walk, byte) || byte > ' ';
	}
	return out;
}
