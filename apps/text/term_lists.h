/*
 * apps/text/term_lists.h - the nearest other vectors of each vector, when all terms are rare.
 *
 * Each term sends the list of the vectors that have it to every one of them. That moves eight bytes
 * for each pair and term that they share. But unlike in neighbours.h, no task reads all the
 * vectors, so the time grows only as the input does.
 */
#ifndef SPILLWAY_TEXT_TERM_LISTS_H
#define SPILLWAY_TEXT_TERM_LISTS_H

#include "apps/text/neighbours.h"

/* So that a list fits in a record. */
enum { LONGEST_TERM_LIST = 16384 };

/* As near_pairs(), for fewer than 2^32 vectors, of which no more than that many share a term. */
spw_dataset *near_pairs_by_terms(spw_dataset *vectors, uint64_t top, uint32_t tasks);

#endif
