/* apps/text/neighbours.h - the nearest other vectors of each vector. */
#ifndef SPILLWAY_TEXT_NEIGHBOURS_H
#define SPILLWAY_TEXT_NEIGHBOURS_H

#include "apps/text/block.h"

enum { COSINE_DECIMALS = 7 };
#define SCORE_STEP (UNIT_SCORE / 10000000)

/* In units of the last decimal. Ranking by this lets cosines that look equal be ties. */
static inline uint64_t rounded_cosine(uint64_t score)
{
	return (score + SCORE_STEP / 2) / SCORE_STEP;
}

/*
 * Pairs of names, with their scores as integer values. They include each vector's `top`
 * nearest, of which the earlier wins a tie, and may include others. The vectors must come
 * in the order of their names. `tasks` is how many pieces to make of the work.
 */
spw_dataset *near_pairs(spw_dataset *vectors, uint64_t top, uint32_t tasks);

#endif
