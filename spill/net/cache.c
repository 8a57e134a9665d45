#include "spill/net/cache.h"

#include "spill/net/crew.h"
#include "spill/net/session.h"
#include "spill/net/text.h"

#include <errno.h>
#include <stdlib.h>

#define MOST_BLOCKS 256
#define LARGEST_BLOCK (8 * SPW_MIB)

/* So much of the network's memory is left to libcurl and the TLS library. */
#define PROCESS_OVERHEAD SPW_MIB
#define THREAD_OVERHEAD (320 * SPW_KIB)
#define LEAST_MEMORY (3 * SPW_MIB)
#define MEMORY_PER_THREAD (SPW_MIB * 5 / 4)

struct block {
	struct spw_chore chore;
	struct spw_fetch fetch;
	struct spw_buffer bytes;
	uint64_t key;
	uint64_t wanted_at;
	bool is_spent;
	char path[];
};

struct cache {
	struct spw_cache base;
	struct spw_env store; /* only for its budget, which holds the blocks */
	struct spw_crew *crew;
	size_t count;
	struct block *blocks[MOST_BLOCKS];
};

static struct cache *cache_of(const struct spw_env *env)
{
	return env->network.cache.object;
}

static void drop_block(struct cache *cache, size_t index)
{
	struct block *block = cache->blocks[index];

	cache->blocks[index] = cache->blocks[--cache->count];
	spw_buffer_release(&cache->store, &block->bytes);
	spw_delete(&cache->store, block);
}

static void free_cache(void *object)
{
	struct cache *cache = object;

	spw_crew_free(cache->crew);
	while (cache->count > 0)
		drop_block(cache, 0);
	spw_env_release(&cache->store);
	free(cache);
}

int spw_cache_need(struct spw_env *env)
{
	size_t memory = spw_max(env->network.memory, LEAST_MEMORY);
	unsigned threads = spw_min(memory / MEMORY_PER_THREAD, SPW_LARGEST_CREW);
	size_t limit = memory - PROCESS_OVERHEAD - threads * THREAD_OVERHEAD;
	struct cache *cache;
	int cause;

	if (cache_of(env) != NULL)
		return 0;
	cache = calloc(1, sizeof(*cache));
	if (cache == NULL)
		return ENOMEM;
	cause = spw_crew_new(&cache->crew, env, threads);
	if (cause != 0) {
		free(cache);
		return cause;
	}
	spw_env_init(&cache->store, limit);
	/*
	 * There must be room for a block in each thread, the one being read, and the one read
	 * before it.
	 */
	cache->base.largest_block =
		spw_round_down(spw_min(limit / (threads + 2), LARGEST_BLOCK), SPW_PAGE) - SPW_PAGE;
	cache->base.capacity = limit - 2 * cache->base.largest_block;
	env->network.cache = (struct spw_kept){ cache, free_cache };
	return 0;
}

/* The index of the block that has the byte, or cache->count. */
static size_t find_block(const struct cache *cache, uint64_t key, uint64_t offset)
{
	for (size_t i = 0; i < cache->count; i++) {
		const struct block *block = cache->blocks[i];

		if (block->key == key && offset - block->fetch.offset < block->fetch.size)
			return i;
	}
	return cache->count;
}

/* Where the next block of the object starts, if that is before `limit`. */
static uint64_t end_of_gap(const struct cache *cache, uint64_t key, uint64_t start, uint64_t limit)
{
	for (size_t i = 0; i < cache->count; i++) {
		if (cache->blocks[i]->key == key && cache->blocks[i]->fetch.offset > start)
			limit = spw_min(limit, cache->blocks[i]->fetch.offset);
	}
	return limit;
}

static bool goes_before(const struct block *a, const struct block *b)
{
	return a->is_spent != b->is_spent ? a->is_spent : a->wanted_at < b->wanted_at;
}

/* Spares the blocks that are on their way, and those wanted at `since` or later. */
static bool evict(struct cache *cache, uint64_t since)
{
	size_t victim = cache->count;

	for (size_t i = 0; i < cache->count; i++) {
		const struct block *block = cache->blocks[i];

		if (atomic_load(&block->chore.is_done) && block->wanted_at < since &&
		    (victim == cache->count || goes_before(block, cache->blocks[victim])))
			victim = i;
	}
	if (victim == cache->count)
		return false;
	drop_block(cache, victim);
	return true;
}

static int load_block(struct spw_env *env, struct spw_chore *chore)
{
	struct block *block = (struct block *)chore;

	return spw_remote_of(env, block->path)->fetch(env, &block->fetch);
}

/* NULL if there is no room. */
static struct block *allocate(struct cache *cache, const char *path, size_t size)
{
	struct block *block = cache->count < MOST_BLOCKS
				      ? spw_new(&cache->store, sizeof(*block) + strlen(path) + 1)
				      : NULL;

	if (block == NULL || spw_buffer_reserve(&cache->store, &block->bytes, size) == SPW_OK)
		return block;
	spw_delete(&cache->store, block);
	return NULL;
}

static struct block *add_block(struct cache *cache, const struct spw_object *object,
			       uint64_t offset, size_t size, uint64_t since)
{
	struct block *block;

	while ((block = allocate(cache, object->path, size)) == NULL) {
		if (!evict(cache, since))
			return NULL;
	}
	memcpy(block->path, object->path, strlen(object->path) + 1);
	block->key = object->key;
	block->fetch = (struct spw_fetch){
		.path = block->path, .offset = offset, .size = size, .data = block->bytes.data
	};
	memcpy(block->fetch.tag, object->tag, sizeof(object->tag));
	block->chore.run = load_block;
	cache->blocks[cache->count++] = block;
	spw_crew_add(cache->crew, &block->chore);
	return block;
}

void spw_cache_want(struct spw_env *env, const struct spw_object *object, uint64_t start,
		    uint64_t end, size_t block_size, uint64_t limit)
{
	struct cache *cache = cache_of(env);
	uint64_t since = ++cache->base.clock;

	limit = spw_min(limit, object->size);
	while (start < spw_min(end, limit)) {
		size_t index = find_block(cache, object->key, start);
		struct block *block = index < cache->count ? cache->blocks[index] : NULL;

		if (block == NULL) {
			uint64_t gap = end_of_gap(cache, object->key, start, limit) - start;

			block = add_block(cache, object, start, spw_min(gap, block_size), since);
		}
		if (block == NULL)
			return;
		block->wanted_at = since;
		block->is_spent = false;
		start = block->fetch.offset + block->fetch.size;
	}
}

/* Makes sure that a block has the byte at `offset`, by waiting for others to arrive if need be. */
static int demand(struct spw_env *env, const struct spw_object *object, uint64_t offset,
		  size_t size)
{
	struct cache *cache = cache_of(env);

	size = spw_min(size, cache->base.largest_block);
	while (find_block(cache, object->key, offset) == cache->count &&
	       add_block(cache, object, offset, size, UINT64_MAX) == NULL) {
		if (cache->count == 0)
			return ENOMEM;
		if (spw_crew_wait(cache->crew, env, &cache->blocks[0]->chore) == ECANCELED)
			return ECANCELED;
	}
	return 0;
}

static int check_version(struct spw_object *object, const struct spw_fetch *fetch)
{
	/* An answer with no bytes tells only that the object ends before them. */
	if (fetch->got == 0 && object->size == SPW_UNKNOWN_SIZE)
		return 0;
	if ((object->version != 0 && fetch->version != object->version) ||
	    (object->size != SPW_UNKNOWN_SIZE && fetch->total != object->size))
		return ESTALE;
	object->version = fetch->version;
	object->size = fetch->total;
	memcpy(object->tag, fetch->tag, sizeof(object->tag));
	return 0;
}

int spw_cache_read(struct spw_env *env, struct spw_object *object, void *data, size_t size,
		   uint64_t offset, size_t *moved)
{
	struct cache *cache = cache_of(env);
	struct block *block;
	size_t index, skipped;
	int cause;

	*moved = 0;
	if (offset >= object->size)
		return 0;
	cause = demand(env, object, offset, spw_min(size, object->size - offset));
	if (cause != 0)
		return cause;
	index = find_block(cache, object->key, offset);
	block = cache->blocks[index];
	cause = spw_crew_wait(cache->crew, env, &block->chore);
	if (cause == 0)
		cause = check_version(object, &block->fetch);
	if (cause != 0 && atomic_load(&block->chore.is_done))
		drop_block(cache, index);
	if (cause == ESTALE)
		return spw_refusal(env, ESTALE,
				   "it was replaced while it was read; run the job again");
	if (cause != 0)
		return cause;
	skipped = spw_min(offset - block->fetch.offset, block->fetch.got);
	*moved = spw_min(size, block->fetch.got - skipped);
	memcpy(data, block->bytes.data + skipped, *moved);
	block->wanted_at = ++cache->base.clock;
	block->is_spent = skipped + *moved == block->fetch.got;
	return 0;
}

void spw_cache_leave(struct spw_env *env, const struct spw_object *object)
{
	struct cache *cache = cache_of(env);

	for (size_t i = 0; i < cache->count; i++)
		cache->blocks[i]->is_spent |= cache->blocks[i]->key == object->key;
}
