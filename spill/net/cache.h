/*
 * spill/net/cache.h - ranges of remote files that have been fetched, or are on their way.
 *
 * It belongs to an env and not to an open file, so what one task had fetched ahead serves the next.
 * A *block* is the answer to one request. When room is needed, blocks that have been read to their
 * end go first, and then those that were wanted longest ago.
 */
#ifndef SPW_SPILL_NET_CACHE_H
#define SPW_SPILL_NET_CACHE_H

#include "spill/env.h"

#define SPW_UNKNOWN_SIZE UINT64_MAX

/* One version of a remote file. Reads fill in what is not yet known of it. */
struct spw_object {
	const char *path;
	uint64_t key;           /* the same only for the same bytes */
	uint64_t size;          /* or SPW_UNKNOWN_SIZE */
	uint64_t version;       /* or 0 */
	char tag[SPW_TAG_SIZE]; /* or empty */
};

struct spw_cache {
	size_t capacity;
	size_t largest_block;
	unsigned streams; /* stretches of open files that share the capacity */
	uint64_t clock;   /* ticks whenever a block is wanted */
};

/* Makes the env's cache, unless it has one. Returns 0 or an errno. */
int spw_cache_need(struct spw_env *env);

static inline struct spw_cache *spw_cache_of(const struct spw_env *env)
{
	return env->network.cache.object;
}

/* Has the range fetched in the background, as far as there is room. A block may end at `limit`. */
void spw_cache_want(struct spw_env *env, const struct spw_object *object, uint64_t start,
		    uint64_t end, size_t block_size, uint64_t limit);

/* Reads some bytes, or none at the end. ESTALE if they are of another version. */
int spw_cache_read(struct spw_env *env, struct spw_object *object, void *data, size_t size,
		   uint64_t offset, size_t *moved);

/* Lets the object's blocks go before any other. */
void spw_cache_leave(struct spw_env *env, const struct spw_object *object);

#endif
