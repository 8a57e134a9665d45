/*
 * spill/sorter.c - the sort buffer.
 *
 * A sort of the whole buffer would miss the cache at every step. So records are divided by key as
 * they arrive, among buckets that each fit the cache, and the buckets are sorted one at a time.
 * Only the bucket in hand has entries, which leaves nearly all the memory to records.
 *
 * One region holds everything, so no split of it has to be guessed. A bucket is a chain of pages,
 * which are taken from the front. The back is kept for the entries of the largest bucket. If all
 * keys fall into one bucket, this is simply a sort of the whole buffer.
 *
 * Invariant: in a bucket, later records have higher offsets. That makes the sort stable.
 */
#include "spill/sorter.h"

#include "spill/splitters.h"

#define PREFETCH_DISTANCE 16

/* Past this, a larger buffer costs more in cache misses than it saves in the merge. */
#define AMPLE_SIZE (256 * SPW_MIB)
#define GREATEST_SIZE (2048 * SPW_MIB)

#define LEAST_BUCKET (192 * SPW_KIB)
#define BUCKET_PAGE (8 * SPW_KIB)
/* A longer record that does not fit its bucket's page gets one of its own size. */
#define LONGEST_IN_USUAL_PAGE (BUCKET_PAGE / 8)

/* The first records of a run are its sample: so many for each bucket, or this part of the region.
 */
#define SAMPLES_PER_BUCKET 32
#define LEAST_SAMPLES_PER_BUCKET 4
#define SAMPLE_FRACTION 32

/* Records follow it, and then padding. All places are offsets in the region. */
struct page {
	uint32_t next; /* or 0 */
	uint32_t end;  /* of its records, once it is closed */
};

/* All zero is empty. No page is at offset 0. */
struct bucket {
	uint32_t to, limit; /* the room in its last page */
	uint32_t first, last;
	uint32_t count;
};

struct sorter {
	struct spw_sink sink;
	size_t headroom; /* what the region leaves of the budget, for the sinks after it */
	size_t headroom_for_large;
	size_t usual_footprint;   /* a record above this calls for headroom_for_large */
	struct spw_buffer region; /* its size is that of the pages */
	size_t largest;           /* the count of the fullest bucket */
	bool is_sampling;
	bool spilling;
	struct spw_splitters splitters;
	struct bucket buckets[SPW_MOST_BUCKETS];
};

/* The most that a record takes of a page. */
SPW_INLINE size_t footprint(const struct spw_record *record)
{
	return record->key.size + record->value.size + 2 * SPW_VARINT_BOUND;
}

static size_t page_size(size_t needed)
{
	if (needed <= LONGEST_IN_USUAL_PAGE)
		return BUCKET_PAGE;
	return spw_round_up(sizeof(struct page) + needed + SPW_PADDING, sizeof(struct page));
}

static struct page *page_at(const struct sorter *sorter, uint32_t offset)
{
	return (struct page *)(void *)(sorter->region.data + offset);
}

static size_t usable_size(const struct sorter *sorter)
{
	return spw_round_down(sorter->region.capacity, sizeof(struct spw_entry));
}

/* What is left for pages, if the fullest bucket gets all of the next batch. */
static size_t room_left(const struct sorter *sorter)
{
	size_t entries = 2 * (sorter->largest + SPW_BATCH) * sizeof(struct spw_entry);

	return usable_size(sorter) - spw_min(sorter->region.size + entries, usable_size(sorter));
}

/* How many times the region can be halved, and still give buckets worth having. */
static unsigned wanted_levels(const struct sorter *sorter)
{
	size_t buckets = spw_clamp(sorter->region.capacity / LEAST_BUCKET, 1, SPW_MOST_BUCKETS);

	return 63 - (unsigned)__builtin_clzll(buckets);
}

static void empty(struct sorter *sorter)
{
	memset(sorter->buckets, 0, spw_bucket_count(&sorter->splitters) * sizeof(struct bucket));
	sorter->splitters.levels = 0;
	sorter->region.size = sizeof(struct page);
	sorter->largest = 0;
	sorter->is_sampling = true;
}

/* Storing */

/* False if the region has no room for it. */
static bool add_page(struct sorter *sorter, struct bucket *bucket, size_t needed)
{
	uint32_t offset = (uint32_t)sorter->region.size;
	size_t size = page_size(needed);

	if (size > room_left(sorter))
		return false;
	if (bucket->first == 0)
		bucket->first = offset;
	else
		*page_at(sorter, bucket->last) = (struct page){ offset, bucket->to };
	bucket->last = offset;
	bucket->to = offset + sizeof(struct page);
	bucket->limit = offset + size - SPW_PADDING;
	sorter->region.size += size;
	return true;
}

/* Stores records until one does not fit. Returns how many did. */
SPW_HOT static size_t store(struct sorter *sorter, const struct spw_record *records, size_t count)
{
	uint8_t *arena = sorter->region.data;
	size_t largest = sorter->largest;
	uint16_t places[SPW_BATCH];
	size_t stored = 0;

	if (room_left(sorter) == 0)
		return 0;
	spw_splitters_place(&sorter->splitters, records, count, places);
	for (; stored < count; stored++) {
		struct bucket *bucket = &sorter->buckets[places[stored]];
		struct spw_record record = records[stored];
		size_t needed = footprint(&record);
		uint8_t *to;

		if (SPW_UNLIKELY(needed > bucket->limit - bucket->to) &&
		    (needed > sorter->usual_footprint || !add_page(sorter, bucket, needed)))
			break;
		to = spw_varint_put(arena + bucket->to, record.key.size);
		to = spw_varint_put(to, record.value.size);
		spw_copy(to, record.key.data, record.key.size);
		to += record.key.size;
		spw_copy_value(to, record.value.data, record.value.size);
		to += record.value.size;
		/* There are more buckets than streams that the processor can follow. */
		__builtin_prefetch(to + 64, 1);
		__builtin_prefetch(to + 128, 1);
		bucket->to = (uint32_t)(to - arena);
		bucket->count++;
		largest = spw_max(largest, bucket->count);
	}
	sorter->largest = largest;
	return stored;
}

/* Sorting */

/* Makes an entry of each record, in the order of their arrival, from `depth` on in its key. */
SPW_HOT static void list_entries(const struct sorter *sorter, const struct bucket *bucket,
				 size_t depth, struct spw_entry *entries)
{
	const uint8_t *arena = sorter->region.data;

	*page_at(sorter, bucket->last) = (struct page){ 0, bucket->to };
	for (uint32_t offset = bucket->first; offset != 0; offset = page_at(sorter, offset)->next) {
		struct page page = *page_at(sorter, offset);

		for (size_t at = offset + sizeof(page); at < page.end;) {
			struct spw_record record =
				spw_entry_record(arena, (struct spw_entry){ .low = at });
			const uint8_t *coming = arena + page.next + (at - offset);

			/* The next page arrives while this one is read. */
			__builtin_prefetch(coming, 0, 2);
			__builtin_prefetch(coming + 64, 0, 2);
			*entries++ = spw_entry_make((const uint8_t *)record.key.data + depth,
						    record.key.size - depth, (uint32_t)at);
			at = (size_t)((const uint8_t *)record.value.data - arena) +
			     record.value.size;
		}
	}
}

/* The entries lie at the back of the region, until the next call. */
static const struct spw_entry *sort_bucket(struct sorter *sorter, size_t number)
{
	const struct bucket *bucket = &sorter->buckets[number];
	size_t depth = spw_splitters_depth(&sorter->splitters, number);
	struct spw_entry *back = (void *)(sorter->region.data + usable_size(sorter));
	struct spw_entry *entries = back - bucket->count;
	struct spw_entry *spare = entries - bucket->count;

	assert(sorter->region.data + sorter->region.size <= (uint8_t *)spare);
	list_entries(sorter, bucket, depth, entries);
	spw_radix_sort(sorter->region.data, entries, spare, bucket->count, depth);
	return entries;
}

SPW_HOT static int gather(struct sorter *sorter, const struct spw_entry *entries, size_t total)
{
	const uint8_t *arena = sorter->region.data;
	struct spw_record batch[SPW_BATCH];
	int rc = SPW_OK;

	for (size_t done = 0; done < total && rc == SPW_OK; done += SPW_BATCH) {
		size_t count = spw_min(total - done, SPW_BATCH);

		for (size_t i = 0; i < count; i++) {
			size_t ahead = spw_min(done + i + PREFETCH_DISTANCE, total - 1);
			const uint8_t *coming = arena + (uint32_t)entries[ahead].low;

			/* A bucket may be far larger than the cache. */
			__builtin_prefetch(coming);
			__builtin_prefetch(coming + 64);
			batch[i] = spw_entry_record(arena, entries[done + i]);
		}
		rc = spw_sink_push(sorter->sink.next, batch, count);
	}
	return rc;
}

static int spill(struct sorter *sorter)
{
	int rc = SPW_OK;

	if (sorter->largest == 0)
		return SPW_OK;
	assert(!sorter->spilling);
	sorter->spilling = true;
	for (size_t i = 0; i < spw_bucket_count(&sorter->splitters) && rc == SPW_OK; i++) {
		if (sorter->buckets[i].count > 0)
			rc = gather(sorter, sort_bucket(sorter, i), sorter->buckets[i].count);
	}
	if (rc == SPW_OK)
		rc = spw_sink_flush(sorter->sink.next);
	sorter->spilling = false;
	empty(sorter);
	return rc;
}

/* The sample */

static bool has_whole_sample(const struct sorter *sorter)
{
	return sorter->largest >= (size_t)SAMPLES_PER_BUCKET << wanted_levels(sorter) ||
	       sorter->region.size >= sorter->region.capacity / SAMPLE_FRACTION;
}

/* Stores the records of a bucket that has been set aside once more, in their order. */
static void store_again(struct sorter *sorter, const struct bucket *old)
{
	const uint8_t *arena = sorter->region.data;

	for (uint32_t offset = old->first; offset != 0; offset = page_at(sorter, offset)->next) {
		for (size_t at = offset + sizeof(struct page); at < page_at(sorter, offset)->end;) {
			struct spw_record record =
				spw_entry_record(arena, (struct spw_entry){ .low = at });
			size_t stored = store(sorter, &record, 1);

			assert(stored == 1);
			(void)stored;
			at = (size_t)((const uint8_t *)record.value.data - arena) +
			     record.value.size;
		}
	}
}

/* Divides the one bucket into many, unless its records are too few or too long for that. */
static void end_sample(struct sorter *sorter)
{
	struct bucket sample = sorter->buckets[0];
	unsigned levels = wanted_levels(sorter);

	sorter->is_sampling = false;
	while (levels > 0 && sample.count >> levels < LEAST_SAMPLES_PER_BUCKET)
		levels--;
	/* A page and its successor may together be less than half full. */
	if (levels == 0 || room_left(sorter) < 4 * sorter->region.size + (BUCKET_PAGE << levels))
		return;
	spw_splitters_choose(&sorter->splitters, levels, sorter->region.data,
			     sort_bucket(sorter, 0), sample.count);
	sorter->buckets[0] = (struct bucket){ 0 };
	sorter->largest = 0;
	store_again(sorter, &sample);
}

/* The region */

static void sorter_release(struct spw_sink *sink)
{
	struct sorter *sorter = (struct sorter *)sink;
	struct spw_budget *budget = &sink->env->budget;

	if (budget->elastic == sorter) {
		budget->reclaim = NULL;
		budget->elastic = NULL;
	}
	spw_buffer_release(sink->env, &sorter->region);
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

	if (rc < 0 || (needed <= sorter->usual_footprint && page_size(needed) <= room_left(sorter)))
		return rc;
	if (needed > sorter->usual_footprint) {
		sorter->usual_footprint = SIZE_MAX;
		sorter->headroom = sorter->headroom_for_large;
	}
	sorter_release(&sorter->sink);
	return take_region(sorter, needed);
}

static int sorter_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct sorter *sorter = (struct sorter *)sink;

	for (size_t done = store(sorter, records, count); done < count;) {
		int rc = make_room(sorter, footprint(&records[done]));

		if (rc < 0)
			return rc;
		done += store(sorter, records + done, count - done);
	}
	if (sorter->is_sampling && has_whole_sample(sorter))
		end_sample(sorter);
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

	_Static_assert(SPW_USUAL_RECORD >= BUCKET_PAGE, "store() checks only where a page ends");
	sorter->usual_footprint = SPW_USUAL_RECORD;
	sorter->headroom_for_large = headroom;
}

bool spw_sorter_nearly_full(const struct spw_sink *sink)
{
	const struct sorter *sorter = (const struct sorter *)sink;

	return sorter->largest > 0 &&
	       room_left(sorter) < sorter->region.capacity / 64 + 64 * SPW_KIB;
}
