/*
 * engine/query/operators/join_table.h - the side of a join that is held in memory, once for all
 * workers.
 *
 * A join's *key* is one integer: the value itself if the join is on one integer, and otherwise a
 * fingerprint, after which the join's conditions decide. Each key has a *position*. Where the keys
 * lie close together that is the distance from the least, and otherwise a hash.
 *
 * The table is a bitmap of the positions in use, with a running count of its bits. A position's
 * *rank* among those in use leads to its rows, which lie end to end. So a miss costs one look at a
 * small array, no slot is empty, and dense keys are not stored at all. The bitmap alone is a sieve:
 * exact for dense keys, and a Bloom filter of one hash for others.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_JOIN_TABLE_H
#define SPW_ENGINE_QUERY_OPERATORS_JOIN_TABLE_H

#include "engine/graph/dataset.h"
#include "engine/query/operators/packet.h"
#include "engine/query/operators/program.h"

/* The quickest spread whose table fits the room, or else the smallest. */
struct sql_spread sql_spread_for(struct sql_measure measure, bool has_rows, size_t room);
size_t sql_join_table_size(struct sql_spread spread, struct sql_measure measure);

/* Builds the table from packets. Its argument is the spread. */
spw_build_fn sql_join_table_build;

struct sql_bitmap_word {
	uint32_t bits, rank;
};

struct sql_join_table {
	struct sql_spread spread;
	const struct sql_bitmap_word *words;
	const uint32_t *starts; /* by rank. NULL if each has one row, of `stride` bytes. */
	size_t stride;
	const uint8_t *rows; /* each behind its key, unless the keys are dense */
};

struct sql_join_table sql_join_table_at(struct sql_spread spread, const void *bytes);

/*
 * Lists the rows whose keys may be in the table, and unless `ranks` is NULL the ranks of those
 * keys.
 */
size_t sql_join_table_find(const struct sql_join_table *table, const int64_t *keys,
			   const uint8_t *nulls, size_t count, uint32_t *rows, uint32_t *ranks);

static inline const uint8_t *sql_join_table_rows(const struct sql_join_table *table, size_t rank)
{
	return table->rows + (table->starts != NULL ? table->starts[rank] : rank * table->stride);
}

#endif
