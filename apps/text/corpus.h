/* apps/text/corpus.h - documents, with each term's document frequency beside its count. */
#ifndef SPILLWAY_TEXT_CORPUS_H
#define SPILLWAY_TEXT_CORPUS_H

#include "apps/text/documents.h"

#include <math.h>

struct corpus {
	/* As from read_documents(), but a frequency follows each entry: use term_take(). */
	spw_dataset *bags;
	uint64_t documents;
	uint64_t postings; /* pairs of a document and a term that it has */
};

/* Reads the input and counts its vocabulary, which runs an action. */
int corpus_read(struct invocation *invocation, struct corpus *corpus);

struct term {
	struct bag_entry entry;
	uint64_t frequency; /* the documents that have it */
};

static inline bool term_take(struct spw_slice *bag, struct term *term)
{
	if (!bag_take(bag, &term->entry))
		return false;
	term->frequency = take_varint(bag);
	return true;
}

/* 0 for a term that is in every document, as the empty one is. */
static inline double term_weight(const struct term *term, uint64_t documents)
{
	return (double)term->entry.count * log((double)documents / (double)term->frequency);
}

#endif
