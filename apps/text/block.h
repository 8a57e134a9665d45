/*
 * apps/text/block.h - the dot products of all pairs from two datasets of vectors.
 *
 * A task gathers as many vectors as its memory allows, the members, and indexes them by
 * term. The other dataset, its first side, then streams past. Only pairs that share a term
 * cost anything, no pair is ever stored, and neither dataset has to fit in memory.
 */
#ifndef SPILLWAY_TEXT_BLOCK_H
#define SPILLWAY_TEXT_BLOCK_H

#include "apps/text/vectors.h"

/* A score is a cosine in fixed point. This one stands for 1. */
#define UNIT_SCORE (UNIT_WEIGHT * UNIT_WEIGHT)

/* Starts zeroed. */
struct block {
	size_t count; /* of members */
	size_t components;
	struct scratch records;
	struct scratch places;
	struct scratch postings;
	struct scratch bucket_ends;
	struct scratch scores;
	struct scratch matched;
};

/* The members that share a term with one vector of the side. */
struct matches {
	struct spw_slice key; /* of that vector */
	const uint32_t *members;
	size_t count;
	const uint64_t *scores; /* by member */
};

typedef int matches_fn(spw_call *call, const struct matches *matches);

int block_add(spw_call *call, struct block *block, struct spw_slice key, struct spw_slice vector);

/* A full block still leaves the caller `bytes_per_member`, and an eighth of the allowance. */
bool block_is_full(const spw_call *call, const struct block *block, size_t bytes_per_member);

struct spw_record block_member(const struct block *block, size_t member);

/* Calls `visit` for each vector of the side, in order. */
int block_match(spw_call *call, struct block *block, matches_fn *visit);

void block_clear(struct block *block);

#endif
