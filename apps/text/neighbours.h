/* apps/text/neighbours.h - the nearest other vectors of each vector. */
#ifndef SPILLWAY_TEXT_NEIGHBOURS_H
#define SPILLWAY_TEXT_NEIGHBOURS_H

#include "apps/text/block.h"

enum { COSINE_DECIMALS = 7 };
#define SCORE_STEP (UNIT_SCORE / 10000000)

/* The cosine in units of its last printed decimal. Cosines that print alike then rank as ties. */
static inline uint64_t rounded_cosine(uint64_t score)
{
	return (score + SCORE_STEP / 2) / SCORE_STEP;
}

struct neighbour {
	uint64_t score; /* 0 for none */
	uint32_t order; /* rises with the other vector's name */
	uint32_t name_size;
};

/* A heap starts as zeros and has its worst neighbour first. This replaces that, if it is better. */
void neighbour_offer(struct neighbour *heap, size_t size, struct neighbour neighbour);

/* Emits a record of the kind that near_pairs() returns. */
int emit_pair(spw_call *call, struct spw_slice name, struct spw_slice other, uint64_t score);

/*
 * Returns records whose key is two names and whose value is their score. For each vector they
 * include its `top` nearest others, and may include more. In a tie the earlier name wins, so the
 * vectors must come in the order of their names. The work is divided into `tasks` tasks.
 */
spw_dataset *near_pairs(spw_dataset *vectors, uint64_t top, uint32_t tasks);

#endif
