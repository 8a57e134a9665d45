/* formats/parquet/distinct.h - the dictionary of a chunk that is being written. */
#ifndef SPW_FORMATS_PARQUET_DISTINCT_H
#define SPW_FORMATS_PARQUET_DISTINCT_H

#include "spill/env.h"

/* All zero is empty. */
struct spw_distinct_values {
	struct spw_buffer values; /* plain, in the order of their indexes */
	size_t count;
	struct spw_buffer keys;   /* uint64_t: each value itself if it is short, or else its hash */
	struct spw_buffer starts; /* uint32_t: its offset in `values` */
	struct spw_buffer slots;  /* uint32_t: a hash table of indexes plus one */
	unsigned shift;           /* from a hash to a slot */
};

/*
 * Gives the index of each of so many padded plain values, of a width as spw_element_width() gives.
 * SPW_DONE if that would take the dictionary past its limits.
 */
int spw_distinct_index(struct spw_env *env, struct spw_distinct_values *distinct,
		       const uint8_t *values, size_t count, size_t width, uint32_t *indexes);

void spw_distinct_clear(struct spw_distinct_values *distinct);
void spw_distinct_release(struct spw_env *env, struct spw_distinct_values *distinct);

#endif
