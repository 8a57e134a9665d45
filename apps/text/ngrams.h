/* apps/text/ngrams.h - runs of consecutive words. */
#ifndef SPILLWAY_TEXT_NGRAMS_H
#define SPILLWAY_TEXT_NGRAMS_H

#include "apps/text/words.h"

/* Emits, as keys, every `length` consecutive words of one line, with a space between them. */
int emit_ngrams(spw_call *call, struct words *words, enum tokens tokens, size_t length,
		struct spw_slice text);

#endif
