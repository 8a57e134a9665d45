/* apps/text/words.h - from text to its words. */
#ifndef SPILLWAY_TEXT_WORDS_H
#define SPILLWAY_TEXT_WORDS_H

#include "apps/cli/options.h"
#include "apps/common/scratch.h"

enum tokens {
	TOKENS_WORDS,      /* Unicode letters and digits, normalised and case-folded */
	TOKENS_WHITESPACE, /* whatever lies between ASCII white space */
};

option_parser parse_tokens; /* enum tokens */

/* A cursor over the words of one text. It starts zeroed, and serves for any number of texts. */
struct words {
	struct scratch text; /* the words, with one or more spaces after each */
	struct scratch code_points;
	size_t next;
};

int words_start(spw_call *call, struct words *words, enum tokens tokens, struct spw_slice text);

/* The word lies in words->text, so SCRATCH_PADDING bytes after it may be read. */
static inline bool words_next(struct words *words, struct spw_slice *word)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	const char *text = words->text.data;
	size_t start = words->next;
	size_t end;
	uint64_t spaces;

	while (start < words->text.size && text[start] == ' ')
		start++;
	if (start == words->text.size)
		return false;
	for (end = start;; end += sizeof(spaces)) {
		uint64_t bytes;

		memcpy(&bytes, text + end, sizeof(bytes));
		bytes ^= ones * ' ';
		/* Flags the bytes that were spaces. Only the first flag is sure to be right. */
		spaces = (bytes - ones) & ~bytes & ones << 7;
		if (spaces != 0)
			break;
	}
	end += (size_t)__builtin_ctzll(spaces) / 8;
	*word = spw_bytes(text + start, end - start);
	words->next = end + 1;
	return true;
}

#endif
