/* engine/query/functions/unicode.h - counting characters. A stray byte counts as one, or joins the
 * one before. */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_UNICODE_H
#define SPW_ENGINE_QUERY_FUNCTIONS_UNICODE_H

#include "spill/bytes.h"

static inline bool sql_starts_character(uint8_t byte)
{
	return (byte & 0xc0) != 0x80;
}

static inline int64_t sql_length(struct spw_slice text)
{
	int64_t length = 0;

	for (size_t i = 0; i < text.size; i++)
		length += sql_starts_character(((const uint8_t *)text.data)[i]);
	return length;
}

/* Takes so many characters off the front, or all. */
static inline struct spw_slice sql_take_characters(struct spw_slice *text, int64_t count)
{
	const uint8_t *bytes = text->data;
	size_t size = 0;

	for (; size < text->size && count > 0; count--) {
		for (size++; size < text->size && !sql_starts_character(bytes[size]);)
			size++;
	}
	return spw_take_bytes(text, size);
}

/* The offset of a part in a text, or its size if it has none. */
static inline size_t sql_search(struct spw_slice text, struct spw_slice part)
{
	const char *found = memmem(text.data, text.size, part.data, part.size);

	return found != NULL ? (size_t)(found - (const char *)text.data) : text.size;
}

#endif
