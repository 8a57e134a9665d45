/*
 * One region holds everything, so no split of it has to be guessed: records grow from
 * the front, their entries from the back, and the gap that remains when it is full is
 * the sort's second array.
 */
#include "spill/sorter.h"

#include "spill/radix.h"

#include <assert.h>

#define PREFETCH_DISTANCE 16

/* Past this, a larger buffer costs more in cache misses than it saves in the merge. */
#define AMPLE_SIZE (256 * SPW_MIB)
#define GREATEST_SIZE (2048 * SPW_MIB)

struct sorter {
	struct spw_sink sink;
	size_t headroom; /* what the region leaves of the budget, for the sinks after it */
	size_t headroom_for_large;
	size_t usual_footprint;   /* a record above this calls for headroom_for_large */
	struct spw_buffer region; /* its size is that of the records */
	struct spw_entry *end;    /* of the entries, which run backwards from here */
	size_t count;
	size_t room;
	bool spilling;
};

/* A record's share of the region. */
SPW_INLINE size_t footprint(const struct spw_record *record)
{
	return record->key.size + record->value.size + 2 * SPW_VARINT_BOUND +
	       2 * sizeof(struct spw_entry);
}

SPW_INLINE bool fits(const struct sorter *sorter, size_t room, size_t needed)
{
	return needed <= room && needed <= sorter->usual_footprint;
}

static void empty(struct sorter *sorter)
{
	size_t usable = spw_round_down(sorter->region.capacity, sizeof(struct spw_entry));

	sorter->end = (struct spw_entry *)(void *)(sorter->region.data + usable);
	sorter->room = usable - SPW_PADDING;
	sorter->region.size = 0;
	sorter->count = 0;
}

static void reverse(struct spw_entry *entries, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct spw_entry entry = entries[i];

		entries[i] = entries[count - 1 - i];
		entries[count - 1 - i] = entry;
	}
}

SPW_HOT static int gather(struct sorter *sorter, const struct spw_entry *entries)
{
	const uint8_t *arena = sorter->region.data;
	size_t reach = spw_min(sorter->region.size / sorter->count + 24, 256);
	struct spw_record batch[SPW_BATCH];
	int rc = SPW_OK;

	for (size_t done = 0; done < sorter->count && rc == SPW_OK; done += SPW_BATCH) {
		size_t count = spw_min(sorter->count - done, SPW_BATCH);

		for (size_t i = 0; i < count; i++) {
			size_t ahead = spw_min(done + i + PREFETCH_DISTANCE, sorter->count - 1);
			const uint8_t *coming = arena + (uint32_t)entries[ahead].low;

			for (size_t at = 0; at < reach; at += 64)
				__builtin_prefetch(coming + at);
			__builtin_prefetch(coming + reach);
			batch[i] = spw_entry_record(arena, entries[done + i]);
		}
		rc = spw_sink_push(sorter->sink.next, batch, count);
	}
	return rc;
}

static int spill(struct sorter *sorter)
{
	struct spw_entry *entries;
	int rc;

	if (sorter->count == 0)
		return SPW_OK;
	entries = sorter->end - sorter->count;
	assert(!sorter->spilling);
	assert(sorter->region.data + sorter->region.size <= (uint8_t *)(entries - sorter->count));
	reverse(entries, sorter->count);
	spw_radix_sort(sorter->region.data, entries, entries - sorter->count, sorter->count);
	sorter->spilling = true;
	rc = gather(sorter, entries);
	if (rc == SPW_OK)
		rc = spw_sink_flush(sorter->sink.next);
	sorter->spilling = false;
	empty(sorter);
	return rc;
}

static void sorter_release(struct spw_sink *sink)
{
	struct sorter *sorter = (struct sorter *)sink;
	struct spw_budget *budget = &sink->env->budget;

	if (budget->elastic == sorter) {
		budget->reclaim = NULL;
		budget->elastic = NULL;
	}
	spw_buffer_release(sink->env, &sorter->region);
	sorter->room = 0;
}

static int give_back(void *elastic)
{
	struct sorter *sorter = elastic;
	int rc;

	/* A sink further on wants memory while it takes the run, which still lies in the region. */
	if (sorter->spilling)
		return SPW_OK;
	rc = spill(sorter);
	sorter_release(&sorter->sink);
	return rc;
}

static int take_region(struct sorter *sorter, size_t needed)
{
	struct spw_env *env = sorter->sink.env;
	size_t available = spw_budget_available(env);
	size_t size = available - spw_min(available, sorter->headroom + SPW_PAGE);
	int rc;

	size = spw_min(size, spw_clamp(env->budget.limit / 4, AMPLE_SIZE, GREATEST_SIZE));
	size = spw_max(spw_round_down(size, 64 * SPW_KIB), needed + SPW_MAPPED_SIZE);
	rc = spw_buffer_reserve(env, &sorter->region, size);
	if (rc < 0)
		return rc;
	assert(sorter->region.capacity <= UINT32_MAX); /* an entry holds its offset in 32 bits */
	empty(sorter);
	env->budget.reclaim = give_back;
	env->budget.elastic = sorter;
	return SPW_OK;
}

static int make_room(struct sorter *sorter, size_t needed)
{
	int rc = spill(sorter);

	if (rc < 0 || fits(sorter, sorter->room, needed))
		return rc;
	if (needed > sorter->usual_footprint) {
		sorter->usual_footprint = SIZE_MAX;
		sorter->headroom = sorter->headroom_for_large;
	}
	sorter_release(&sorter->sink);
	return take_region(sorter, needed);
}

/* Stores records until one does not fit. Returns how many did. */
SPW_HOT static size_t store(struct sorter *sorter, const struct spw_record *records, size_t count)
{
	uint8_t *arena = sorter->region.data;
	uint8_t *to = arena + sorter->region.size;
	struct spw_entry *entry = sorter->end - sorter->count;
	size_t room = sorter->room;
	size_t stored = 0;

	for (; stored < count && fits(sorter, room, footprint(&records[stored])); stored++) {
		struct spw_record record = records[stored];
		uint8_t *start = to;

		__builtin_prefetch(to + SPW_KIB, 1);
		__builtin_prefetch(to + SPW_KIB + 64, 1);
		*--entry = spw_entry_make(record.key.data, record.key.size, (uint32_t)(to - arena));
		to = spw_varint_put(to, record.key.size);
		to = spw_varint_put(to, record.value.size);
		spw_copy(to, record.key.data, record.key.size);
		to += record.key.size;
		spw_copy_value(to, record.value.data, record.value.size);
		to += record.value.size;
		room -= (size_t)(to - start) + 2 * sizeof(*entry);
	}
	sorter->region.size = (size_t)(to - arena);
	sorter->count += stored;
	sorter->room = room;
	return stored;
}

static int sorter_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct sorter *sorter = (struct sorter *)sink;

	for (size_t done = 0; done < count;) {
		size_t needed = footprint(&records[done]);
		int rc = fits(sorter, sorter->room, needed) ? SPW_OK : make_room(sorter, needed);

		if (rc < 0)
			return rc;
		done += store(sorter, records + done, count - done);
	}
	return SPW_OK;
}

static int sorter_flush(struct spw_sink *sink)
{
	return spill((struct sorter *)sink);
}

struct spw_sink *spw_sorter_new(struct spw_sink *next, size_t headroom)
{
	static const struct spw_sink_ops ops = { sorter_push, sorter_flush, sorter_release };
	struct sorter *sorter = spw_sink_new(next, &ops, sizeof(*sorter));

	if (sorter == NULL)
		return NULL;
	sorter->headroom = headroom;
	sorter->usual_footprint = SIZE_MAX;
	return &sorter->sink;
}

void spw_sorter_allow_for_large(struct spw_sink *sink, size_t headroom)
{
	struct sorter *sorter = (struct sorter *)sink;

	sorter->usual_footprint = SPW_USUAL_RECORD;
	sorter->headroom_for_large = headroom;
}

bool spw_sorter_nearly_full(const struct spw_sink *sink)
{
	const struct sorter *sorter = (const struct sorter *)sink;

	return sorter->count > 0 && sorter->room < sorter->region.capacity / 64 + 64 * SPW_KIB;
}
