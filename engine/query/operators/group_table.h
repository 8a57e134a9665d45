/*
 * engine/query/operators/group_table.h - the groups that one task has met, in a hash table.
 *
 * A group is some words: its key, and then the states of its aggregates. Every value of a key takes
 * a fixed number of words, since a string that does not fit into one is stored once, and stands for
 * itself by its offset. So keys are built, hashed and compared in loops that know no types.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_GROUP_TABLE_H
#define SPW_ENGINE_QUERY_OPERATORS_GROUP_TABLE_H

#include "engine/query/base/expr.h"
#include "engine/query/vectors/vector.h"

/* Open addressing. A slot is 32 bits of a hash above a number, and 0 if it is free. */
struct sql_slots {
	struct spw_buffer slots;
	size_t count;
};

struct sql_group_table {
	struct sql_context *context;
	struct sql_list keys;
	size_t key_words, words;
	struct spw_buffer groups, strings;
	struct sql_slots group_slots, string_slots;
	size_t returns; /* rows that found a group which many newer ones had followed */
};

/* It is released with the context. The caller adds the words of the states to `words`. */
void sql_group_table_start(struct sql_group_table *table, struct sql_context *context,
			   struct sql_list keys);

/* The group of each row, valid until the next call. A new one has states of all zero. */
uint64_t **sql_group_table_find(struct sql_group_table *table, const struct sql_vector *keys,
				size_t count);

static inline uint64_t *sql_group_at(const struct sql_group_table *table, size_t index)
{
	return SPW_ITEMS(table->groups, uint64_t) + index * table->words;
}

/* An item for each key. */
void sql_group_key(const struct sql_group_table *table, const uint64_t *group,
		   struct sql_item *items);

/* The most memory that it may take for one more batch. */
size_t sql_group_table_size(const struct sql_group_table *table);

/*
 * Whether it has outgrown the cache for nothing. Where equal keys come together, or none repeat, no
 * row returns to an old group, and a table that is emptied often folds as much as a large one.
 */
bool sql_group_table_is_futile(const struct sql_group_table *table);

void sql_group_table_clear(struct sql_group_table *table);

#endif
