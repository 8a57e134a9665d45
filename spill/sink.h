/*
 * spill/sink.h - the interface through which records flow: one call per batch.
 *
 * Sinks form a chain. Each owns the one after it from the call that makes it, even
 * if that call fails; so constructors nest, and a NULL passes through them.
 */
#ifndef SPW_SPILL_SINK_H
#define SPW_SPILL_SINK_H

#include "spill/env.h"

#include <assert.h>

/* Small enough that a batch and the work arrays beside it stay in the first-level cache. */
#define SPW_BATCH 256

struct spw_sink;

struct spw_sink_ops {
	/*
	 * Takes 1 to SPW_BATCH padded records, borrowed for the call. It may overwrite
	 * the array but not the bytes. SPW_DONE says that it wants no more.
	 */
	int (*push)(struct spw_sink *sink, struct spw_record *records, size_t count);
	/* Passes on whatever it holds. May be NULL. */
	int (*flush)(struct spw_sink *sink);
	/* Frees what it points to. May be NULL. */
	void (*release)(struct spw_sink *sink);
};

/* The first member of each implementation. */
struct spw_sink {
	const struct spw_sink_ops *ops;
	struct spw_env *env;
	struct spw_sink *next;
};

/* Allocates a zeroed implementation that ends a chain. */
void *spw_sink_new_last(struct spw_env *env, const struct spw_sink_ops *ops, size_t size);

/* The same in front of `next`. */
void *spw_sink_new(struct spw_sink *next, const struct spw_sink_ops *ops, size_t size);

/* Returns the sink if `rc` is success. Otherwise frees its chain and returns NULL. */
struct spw_sink *spw_sink_ready(struct spw_sink *sink, int rc);

static inline int spw_sink_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	assert(count <= SPW_BATCH);
	return count > 0 ? sink->ops->push(sink, records, count) : SPW_OK;
}

/* Both act on the whole chain, in order. */
int spw_sink_flush(struct spw_sink *sink);
void spw_sink_free(struct spw_sink *sink);

/* What a record adds to a position in a run. Even an empty one has a place of its own. */
static inline uint64_t spw_record_weight(const struct spw_record *record)
{
	return record->key.size + record->value.size + 1;
}

#endif
