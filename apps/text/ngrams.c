#include "apps/text/ngrams.h"

#include <assert.h>

static int emit_words(spw_call *call, struct words *words)
{
	struct spw_slice word;
	int result = SPW_OK;

	while (result == SPW_OK && words_next(words, &word))
		result = spw_emit(call, word, spw_string(""));
	return result;
}

/* Moves each word back to one space after the previous word, so that a run is one slice. */
static int emit_runs(spw_call *call, struct words *words, size_t length)
{
	char *start = words->text.data;
	char *end = start;
	struct spw_slice word;
	int result = SPW_OK;

	for (size_t seen = 1; result == SPW_OK && words_next(words, &word); seen++) {
		if (end != word.data)
			memmove(end, word.data, word.size + 1);
		end += word.size + 1;
		if (seen < length)
			continue;
		result =
			spw_emit(call, spw_bytes(start, (size_t)(end - 1 - start)), spw_string(""));
		start = (char *)memchr(start, ' ', (size_t)(end - start)) + 1;
	}
	return result;
}

int emit_ngrams(spw_call *call, struct words *words, enum tokens tokens, size_t length,
		struct spw_slice text)
{
	const char *rest = text.data;
	size_t left = text.size;
	int result = SPW_OK;

	assert(length > 0);
	if (length == 1) {
		result = words_start(call, words, tokens, text);
		return result < 0 ? result : emit_words(call, words);
	}
	while (left > 0 && result == SPW_OK) {
		const char *newline = memchr(rest, '\n', left);
		size_t size = newline ? (size_t)(newline + 1 - rest) : left;

		result = words_start(call, words, tokens, spw_bytes(rest, size));
		if (result == SPW_OK)
			result = emit_runs(call, words, length);
		rest += size;
		left -= size;
	}
	return result;
}
