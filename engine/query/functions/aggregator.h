/*
 * engine/query/functions/aggregator.h - how an aggregate folds rows into a *state*.
 *
 * A state is some words, and all zero has seen no row. States of consecutive rows merge, so any
 * task may take any rows. Most aggregates of SQL are definitions over the few that have an
 * aggregator.
 *
 * Invariant: a result does not depend on how the rows were divided among states.
 */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_AGGREGATOR_H
#define SPW_ENGINE_QUERY_FUNCTIONS_AGGREGATOR_H

#include "engine/query/functions/function.h"

/* One aggregate at work. */
struct sql_fold {
	struct sql_context *context;
	const struct sql_expr *expr;
	const struct sql_aggregator *aggregator;
	struct sql_stack *heap;      /* for the bytes that states hold */
	size_t offset;               /* of its state among those of a group, in words */
	size_t first_word, end_word; /* of those in its state that travel one by one */
};

struct sql_aggregator {
	size_t words;
	bool holds_bytes; /* its state starts with a struct sql_held */
	/* Adds each row to the group that it points to. No argument is null. */
	void (*add)(const struct sql_fold *fold, uint64_t *const *groups,
		    const struct sql_vector *args, size_t count);
	void (*merge)(const struct sql_fold *fold, void *state, const void *later);
	struct sql_item (*finish)(const struct sql_fold *fold, const void *state);
	/*
	 * Unless NULL, it gets each distinct value of the group, in order, after all merges. Until
	 * then only the first word of its state is in use.
	 */
	void (*tally)(const struct sql_fold *fold, void *state, union sql_value value,
		      uint64_t copies);
};

struct sql_held {
	char *data; /* NULL until it has a value */
	size_t size, room;
};

#define SQL_HELD_WORDS (sizeof(struct sql_held) / sizeof(uint64_t))
#define SQL_MOST_STATE_WORDS 40

/* In a state, which is aligned only to a word. */
typedef spw_int128 __attribute__((aligned(8), may_alias)) sql_state_int128;

static inline void *sql_state_in(const struct sql_fold *fold, const uint64_t *group)
{
	return (void *)(group + fold->offset);
}

struct sql_fold sql_fold_of(struct sql_context *context, const struct sql_expr *aggregate,
			    struct sql_stack *heap, size_t offset);

/* A fold for each aggregate. `*words` is the offset of the first, and becomes the end of the last.
 */
struct sql_fold *sql_folds_new(struct sql_context *context, struct sql_list aggregates,
			       struct sql_stack *heap, size_t *words);

/* Passes over the rows in which an argument is null. */
void sql_fold_add(const struct sql_fold *fold, uint64_t *const *groups,
		  const struct sql_vector *args, size_t count);

/* For a state whose first word counts rows. */
void sql_count_add(const struct sql_fold *fold, uint64_t *const *groups,
		   const struct sql_vector *args, size_t count);
void sql_count_merge(const struct sql_fold *fold, void *state, const void *later);

/* It takes more of the fold's heap if need be. */
void sql_held_append(const struct sql_fold *fold, struct sql_held *held, struct spw_slice bytes);

static inline size_t sql_held_size(const struct sql_fold *fold, const uint64_t *group)
{
	const struct sql_held *held = sql_state_in(fold, group);

	return fold->aggregator->holds_bytes ? held->size : 0;
}

/* A state is packed into at most SQL_WORD_BOUND bytes for each word, plus the bytes that it holds.
 */
SPW_INLINE uint8_t *sql_state_pack(const struct sql_fold *fold, uint8_t *out, const uint64_t *group)
{
	const struct sql_held *held = sql_state_in(fold, group);
	const uint64_t *words = group + fold->offset;
	size_t first = fold->first_word;
	size_t end = fold->end_word;

	if (first > 0 && held->data == NULL)
		*out++ = 0;
	else if (first > 0)
		out = mempcpy(sql_word_put(out, held->size + 1), held->data, held->size);
	for (size_t i = first; i < end; i++)
		out = sql_word_put(out, spw_load64(words + i));
	return out;
}

/* Merges one packed state into the group's, and advances `*packed` past it. */
SPW_INLINE void sql_state_merge(const struct sql_fold *fold, uint64_t *group,
				const uint8_t **packed)
{
	const uint8_t *at = *packed;
	size_t first = fold->first_word;
	size_t end = fold->end_word;
	union {
		uint64_t words[SQL_MOST_STATE_WORDS];
		struct sql_held held;
	} later;

	if (first > 0) {
		size_t size = sql_word_take(&at);

		later.held = size > 0 ? (struct sql_held){ (char *)at, size - 1 }
				      : (struct sql_held){ NULL };
		at += later.held.size;
	}
	for (size_t i = first; i < end; i++)
		later.words[i] = sql_word_take(&at);
	*packed = at;
	fold->aggregator->merge(fold, sql_state_in(fold, group), &later);
}

#endif
