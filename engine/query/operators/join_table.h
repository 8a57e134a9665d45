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
#include "engine/query/operators/program.h"

/* As a record's key, it sorts as a number. A null key is empty. */
static inline uint8_t *sql_join_key_put(uint8_t *out, int64_t key)
{
	uint64_t bytes = __builtin_bswap64((uint64_t)(key ^ INT64_MIN));

	return mempcpy(out, &bytes, sizeof(bytes));
}

static inline int64_t sql_join_key_of(struct spw_slice key)
{
	return (int64_t)__builtin_bswap64(spw_load64(key.data)) ^ INT64_MIN;
}

/* What a side's records that have a key amount to. */
struct sql_measure {
	int64_t count, bytes, least, greatest;
};

static inline struct sql_measure sql_empty_measure(void)
{
	return (struct sql_measure){ 0, 0, INT64_MAX, INT64_MIN };
}

/* With that closure, each task emits a measure as a value. */
spw_batch_fn sql_measure_records;
extern const struct spw_closure sql_measuring;
void sql_measure_merge(struct sql_measure *measure, struct spw_slice value);

/* The best spread that fits the room, if any does. */
struct sql_spread sql_spread_for(struct sql_measure measure, bool has_rows, size_t room);
size_t sql_join_table_size(struct sql_spread spread, struct sql_measure measure);

/* Its argument is the spread. */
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

/* Lists the rows whose keys may be in the table. Unless `ranks` is NULL, it gets theirs. */
size_t sql_join_table_find(const struct sql_join_table *table, const int64_t *keys,
			   const uint8_t *nulls, size_t count, uint32_t *rows, uint32_t *ranks);

static inline const uint8_t *sql_join_table_rows(const struct sql_join_table *table, size_t rank)
{
	return table->rows + (table->starts != NULL ? table->starts[rank] : rank * table->stride);
}

#endif
