/* formats/parquet/statistics.h - the least and the greatest value of a chunk that is being written.
 */
#ifndef SPW_FORMATS_PARQUET_STATISTICS_H
#define SPW_FORMATS_PARQUET_STATISTICS_H

#include "formats/parquet/stash.h"

/* A chunk whose least or greatest value is longer gets none, to keep the footer small. */
#define SPW_LONGEST_BOUND 128

/* All zero has seen no value. */
struct spw_statistics {
	bool has_values;
	bool is_unordered; /* it has met NaN, or its type has no order */
	uint8_t sizes[2];
	uint8_t bounds[2][SPW_LONGEST_BOUND +
			  sizeof(uint64_t)]; /* a longer one is cut, a byte later */
};

/* For so many padded plain values. */
void spw_statistics_add(struct spw_statistics *statistics, const struct spw_stashed_leaf *leaf,
			const uint8_t *values, size_t count);

static inline bool spw_statistics_are_known(const struct spw_statistics *statistics)
{
	return statistics->has_values && !statistics->is_unordered &&
	       spw_max(statistics->sizes[0], statistics->sizes[1]) <= SPW_LONGEST_BOUND;
}

#endif
