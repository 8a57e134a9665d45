/* spill/combiner.h - two sinks that fold the values of equal keys, in input order. */
#ifndef SPW_SPILL_COMBINER_H
#define SPW_SPILL_COMBINER_H

#include "spill/sink.h"

#include <spillway/function.h>

enum spw_combiner_kind {
	SPW_COMBINE_SUM,
	SPW_COMBINE_COUNT, /* a sum that takes every value as 1; for the hash combiner only */
	SPW_COMBINE_FIRST,
	SPW_COMBINE_CALL,
};

struct spw_combiner {
	enum spw_combiner_kind kind;
	/*
	 * For SPW_COMBINE_CALL. It may leave the total pointing at padded memory of its
	 * own, valid until its next call; so two sinks never share a `call`.
	 */
	spw_combine_fn *combine;
	spw_call *call;
};

/* Gives each record the value 1. */
void spw_set_ones(struct spw_record *records, size_t count);

/*
 * For records in any order. Combines what fits in `memory`, and passes on the rest as it is.
 * While it grows it holds its old slots too, up to two thirds as much again.
 */
struct spw_sink *spw_hash_combiner_new(struct spw_sink *next, struct spw_combiner combiner,
				       size_t memory);

/* For sorted records. Leaves exactly one for each key. */
struct spw_sink *spw_fold_new(struct spw_sink *next, struct spw_combiner combiner);

#endif
