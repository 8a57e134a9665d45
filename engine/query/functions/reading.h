/* engine/query/functions/reading.h - taking a text apart from its front. */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_READING_H
#define SPW_ENGINE_QUERY_FUNCTIONS_READING_H

#include "spill/bytes.h"

/* Takes all bytes up to the first that is one of the `stops`. */
static inline struct spw_slice sql_take_until(struct spw_slice *text, const char *stops)
{
	size_t size = 0;

	while (size < text->size &&
	       memchr(stops, ((const char *)text->data)[size], strlen(stops)) == NULL)
		size++;
	return spw_take_bytes(text, size);
}

static inline bool sql_starts_with(struct spw_slice text, const char *start)
{
	return strlen(start) <= text.size && memcmp(text.data, start, strlen(start)) == 0;
}

/* Takes `start` off the text if it begins with that. */
static inline bool sql_skip(struct spw_slice *text, const char *start)
{
	if (!sql_starts_with(*text, start))
		return false;
	spw_take_bytes(text, strlen(start));
	return true;
}

#endif
