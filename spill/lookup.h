/*
 * spill/lookup.h - records in memory, to be found by their keys.
 *
 * It is built once and then only read. Its bytes hold no pointers, so forked processes share their
 * pages, and a parcel can carry them. They are a count of slots, the slots, and then an entry for
 * each record. A slot leads to a key's first entry, and each entry to the key's next.
 */
#ifndef SPW_SPILL_LOOKUP_H
#define SPW_SPILL_LOOKUP_H

#include "spill/env.h"

/* The place of an entry among those bytes, or 0 for none. */
typedef uint64_t spw_match;

/* Makes room for `count` records that weigh `weight`. Add no more than those, and then finish. */
int spw_lookup_begin(struct spw_env *env, struct spw_buffer *lookup, uint64_t count,
		     uint64_t weight);
void spw_lookup_add(struct spw_buffer *lookup, struct spw_record record);
void spw_lookup_finish(struct spw_buffer *lookup);

/* Finds the first match for the key of each record. A batch lets the cache misses overlap. */
void spw_lookup_find(struct spw_slice lookup, const struct spw_record *records, size_t count,
		     spw_match *matches);

/* Gives a match's record, and returns the key's next match in the order in which they were added.
 */
spw_match spw_lookup_read(struct spw_slice lookup, spw_match match, struct spw_record *record);

#endif
