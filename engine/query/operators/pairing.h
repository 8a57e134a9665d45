/*
 * engine/query/operators/pairing.h - what a join does with the pairs that have equal keys, however
 * it found them.
 *
 * Calls go: begin with a frame of left rows, add their candidates in order, and end.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_PAIRING_H
#define SPW_ENGINE_QUERY_OPERATORS_PAIRING_H

#include "engine/query/operators/pipeline.h"

struct sql_pairing {
	struct sql_step *step;
	struct sql_layout layout; /* of the right rows */
	enum sql_join_kind kind;
	bool has_conditions;
	size_t room;

	const struct sql_frame *left;
	uint8_t *matched; /* for each of its rows */
	uint32_t *lefts;
	const uint8_t **rights;
	size_t count;
};

void sql_pairing_start(struct sql_pairing *pairing, struct sql_step *step);
void sql_pairing_begin(struct sql_pairing *pairing, const struct sql_frame *left);

/* Tests the pairs so far, after which their right rows need no longer last. */
void sql_pairing_flush(struct sql_pairing *pairing);

static inline void sql_pairing_append(struct sql_pairing *pairing, uint32_t left,
				      const uint8_t *right)
{
	pairing->lefts[pairing->count] = left;
	pairing->rights[pairing->count] = right;
	if (++pairing->count == pairing->room)
		sql_pairing_flush(pairing);
}

/* False if the left row needs no more candidates. */
static inline bool sql_pairing_add(struct sql_pairing *pairing, uint32_t left, const uint8_t *right)
{
	pairing->matched[left] |= !pairing->has_conditions;
	if (pairing->kind >= SQL_SEMI && pairing->matched[left])
		return false;
	sql_pairing_append(pairing, left, right);
	return true;
}

/*
 * Follows each left row's candidates. In a left join it adds a *stand-in*: a pair with a row of
 * nulls, which is passed on only if no real pair meets the conditions.
 */
static inline void sql_pairing_end_row(struct sql_pairing *pairing, uint32_t left)
{
	if (pairing->kind == SQL_LEFT && !pairing->matched[left])
		sql_pairing_append(pairing, left, pairing->layout.null_row);
}

void sql_pairing_end(struct sql_pairing *pairing);

#endif
