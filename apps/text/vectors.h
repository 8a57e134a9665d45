/*
 * apps/text/vectors.h - sparse vectors of length one, in fixed point.
 *
 * Sums of their weights and of products are integers, so they do not depend on how the
 * work was divided. A term is known by a 64-bit hash, which spares numbering the vocabulary.
 */
#ifndef SPILLWAY_TEXT_VECTORS_H
#define SPILLWAY_TEXT_VECTORS_H

#include "apps/text/corpus.h"

#define UNIT_WEIGHT (UINT64_C(1) << 31)

enum { MOST_COMPONENTS = 16384 }; /* of one record */

struct __attribute__((packed)) component {
	uint64_t term;
	uint32_t weight; /* never 0 */
};

/* The value of a record. A long vector spans consecutive records with the same key. */
struct __attribute__((packed)) vector {
	bool starts; /* this is the vector's first record */
	bool ends;   /* and this its last */
	struct component components[];
};

static inline size_t component_count(struct spw_slice vector)
{
	return (vector.size - sizeof(struct vector)) / sizeof(struct component);
}

struct vector_writer {
	struct spw_slice key;
	double length; /* the Euclidean length of all weights that will be added */
	bool shortens; /* keeps the MOST_COMPONENTS heaviest, and so writes one record */
	struct scratch vector;
};

/* Set the first three fields, then call these in order. */
int vector_begin(spw_call *call, struct vector_writer *writer);
int vector_add(spw_call *call, struct vector_writer *writer, uint64_t term, double weight);
int vector_end(spw_call *call, struct vector_writer *writer);

struct vector_options {
	uint64_t most_frequent;  /* terms in more documents count as absent */
	uint64_t least_frequent; /* terms in fewer count only towards the length */
	uint64_t shortens;       /* a bool, as in vector_writer; wide so that there is no padding */
};

/* The TF-IDF vector of every document, even an empty one, in the order of their names. */
spw_dataset *document_vectors(const struct corpus *corpus, struct vector_options options);

#endif
