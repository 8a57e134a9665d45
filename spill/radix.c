/*
 * spill/radix.c - most-significant-digit radix sort on cached key prefixes.
 *
 * Each pass takes its digit from the highest bit that varies within the range, so
 * bytes that all keys share cost nothing, and sizes the digit to the range. Where
 * the cached bytes all tie, they are reloaded from past the range's common prefix:
 * one prefetched sweep over the records, however long that prefix is.
 *
 * Passes move a range between two arrays and never copy it back; the insertion sort
 * that finishes a range leaves it in the first array, which is called its home. Recursion skips the
 * largest bucket, which bounds the stack by log n for any keys.
 */
#include "spill/radix.h"

#define SMALL_RANGE 24
#define WIDEST_DIGIT 13
#define FIELDS 3
#define PREFETCH_DISTANCE 12
#define TIE_WINDOW 64

struct sort {
	const uint8_t *arena;
	struct spw_entry *home;
	struct spw_entry *spare;
	uint32_t counts[1 << WIDEST_DIGIT];
};

struct range {
	size_t start, count;
	size_t depth; /* where in the keys the cached bytes start */
	bool at_home;
};

/*
 * A digit lies in one of two overlapping windows on the 96 key bits. It is a few fields of
 * that, pushed together: in decimal text only half of each byte varies.
 */
struct digit {
	bool in_high;
	unsigned width;
	unsigned shifts[FIELDS];
	uint64_t masks[FIELDS]; /* after the shift */
};

static void sort_range(struct sort *sort, struct range range);

SPW_INLINE uint64_t low_window(struct spw_entry entry)
{
	return entry.high << 32 | entry.low >> 32;
}

SPW_INLINE size_t digit_of(struct spw_entry entry, struct digit digit)
{
	uint64_t window = digit.in_high ? entry.high : low_window(entry);
	size_t value = 0;

#pragma GCC unroll 3
	for (size_t i = 0; i < FIELDS; i++)
		value |= window >> digit.shifts[i] & digit.masks[i];
	return value;
}

SPW_INLINE bool precedes(struct spw_entry a, struct spw_entry b)
{
	return ((__uint128_t)a.high << 64 | a.low) < ((__uint128_t)b.high << 64 | b.low);
}

SPW_INLINE bool key_goes_on(struct spw_entry entry)
{
	return (uint8_t)(entry.low >> 32) > SPW_ENTRY_BYTES;
}

SPW_INLINE bool same_bytes(struct spw_entry a, struct spw_entry b)
{
	return ((a.high ^ b.high) | (a.low ^ b.low) >> 32) == 0;
}

/* Both conditions are tested in one branch, since neither alone is predictable. */
SPW_INLINE bool is_undecided(struct spw_entry a, struct spw_entry b)
{
	return (unsigned)key_goes_on(b) & (unsigned)same_bytes(a, b);
}

/* The header is on one cache line, and the bytes wanted may be on the next. */
SPW_INLINE void prefetch_key(const struct sort *sort, struct spw_entry entry, size_t depth)
{
	const uint8_t *record = sort->arena + (uint32_t)entry.low;

	__builtin_prefetch(record);
	__builtin_prefetch(record + depth + 2 + SPW_ENTRY_BYTES);
}

/* How far all the keys agree; or just `depth`, if skipping would not save a reload. */
SPW_INLINE size_t common_depth(const struct sort *sort, const struct spw_entry *entries,
			       size_t count, size_t depth)
{
	struct spw_slice first = spw_entry_record(sort->arena, entries[0]).key;
	size_t shared = first.size - depth;

	for (size_t i = 1; i < count; i++) {
		struct spw_slice key = spw_entry_record(sort->arena, entries[i]).key;

		if (i + PREFETCH_DISTANCE < count)
			prefetch_key(sort, entries[i + PREFETCH_DISTANCE], depth);
		shared = spw_common_prefix((const uint8_t *)first.data + depth,
					   (const uint8_t *)key.data + depth,
					   spw_min(shared, key.size - depth));
		if (shared < SPW_ENTRY_BYTES)
			return depth;
	}
	return depth + shared;
}

/* Refills entries that tie. Returns their new depth. */
SPW_HOT static size_t deepen(const struct sort *sort, struct spw_entry *entries, size_t count,
			     size_t depth)
{
	depth += SPW_ENTRY_BYTES;
	for (size_t i = 0; i < spw_min(count, PREFETCH_DISTANCE); i++)
		prefetch_key(sort, entries[i], depth);
	depth = common_depth(sort, entries, count, depth);
	for (size_t i = 0; i < count; i++) {
		struct spw_slice key = spw_entry_record(sort->arena, entries[i]).key;

		if (i + PREFETCH_DISTANCE < count)
			prefetch_key(sort, entries[i + PREFETCH_DISTANCE], depth);
		entries[i] = spw_entry_make((const uint8_t *)key.data + depth, key.size - depth,
					    (uint32_t)entries[i].low);
	}
	return depth;
}

/* `from` may be `to`. */
SPW_INLINE void insertion_sort(const struct spw_entry *from, struct spw_entry *to, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct spw_entry entry = from[i];
		size_t hole = i;

		for (; hole > 0 && precedes(entry, to[hole - 1]); hole--)
			to[hole] = to[hole - 1];
		to[hole] = entry;
	}
}

/* Ties come in twos and threes, too few to hide each other's cache misses. */
SPW_INLINE void prefetch_ties(const struct sort *sort, const struct spw_entry *entries, size_t from,
			      size_t to, size_t depth)
{
	for (size_t i = from; i < to; i++) {
		uint64_t tied = -(uint64_t)same_bytes(entries[i - 1], entries[i]);

		prefetch_key(sort, (struct spw_entry){ .low = entries[i - 1].low & tied }, depth);
		prefetch_key(sort, (struct spw_entry){ .low = entries[i].low & tied }, depth);
	}
}

/* For a range that is at home and sorted by its cached bytes. */
SPW_INLINE void sort_ties(struct sort *sort, struct range range)
{
	struct spw_entry *entries = sort->home + range.start;
	size_t prefetched = 0;

	for (size_t i = 1; i < range.count; i++) {
		size_t first = i - 1;

		if (SPW_LIKELY(!is_undecided(entries[first], entries[i])))
			continue;
		if (prefetched <= i) {
			prefetched = spw_min(i + TIE_WINDOW, range.count);
			prefetch_ties(sort, entries, i, prefetched, range.depth + SPW_ENTRY_BYTES);
		}
		while (i < range.count && same_bytes(entries[first], entries[i]))
			i++;
		sort_range(sort,
			   (struct range){
				   .start = range.start + first,
				   .count = i - first,
				   .depth = deepen(sort, entries + first, i - first, range.depth),
				   .at_home = true,
			   });
	}
}

static struct spw_entry *entries_of(const struct sort *sort, struct range range)
{
	return (range.at_home ? sort->home : sort->spare) + range.start;
}

/* For a range that is small, or a series of small buckets. */
SPW_HOT static void finish(struct sort *sort, struct range range)
{
	insertion_sort(entries_of(sort, range), sort->home + range.start, range.count);
	sort_ties(sort, range);
}

/* Takes the highest stretches of set bits, up to `width` bits in all. */
SPW_INLINE void choose_fields(struct digit *digit, uint64_t varying, unsigned width)
{
	unsigned sizes[FIELDS] = { 0 };

	for (size_t i = 0; i < FIELDS && varying != 0 && width > 0; i++) {
		unsigned skipped = (unsigned)__builtin_clzll(varying);

		sizes[i] = spw_min((unsigned)__builtin_clzll(~(varying << skipped) | 1), width);
		digit->shifts[i] = 64 - skipped - sizes[i];
		varying &= ((uint64_t)1 << digit->shifts[i]) - 1;
		width -= sizes[i];
	}
	for (size_t i = FIELDS; i-- > 0;) {
		digit->shifts[i] -= digit->width;
		digit->masks[i] = (((uint64_t)1 << sizes[i]) - 1) << digit->width;
		digit->width += sizes[i];
	}
}

/* False if the cached bytes are all the same. */
SPW_INLINE bool choose_digit(const struct spw_entry *entries, size_t count, struct digit *digit)
{
	unsigned width =
		(unsigned)spw_clamp(65 - (unsigned)__builtin_clzll(count), 7, WIDEST_DIGIT);
	struct spw_entry varying = { 0, 0 };
	uint64_t window;

	for (size_t i = 1; i < count; i++) {
		varying.low |= entries[i].low ^ entries[0].low;
		varying.high |= entries[i].high ^ entries[0].high;
	}
	*digit = (struct digit){ .in_high = varying.high >> 32 != 0 };
	window = digit->in_high ? varying.high : low_window(varying);
	choose_fields(digit, window, width);
	return window != 0;
}

/* Returns the size of the largest bucket. */
SPW_INLINE size_t distribute(uint32_t *counts, const struct spw_entry *from, struct spw_entry *to,
			     size_t count, struct digit digit)
{
	size_t buckets = (size_t)1 << digit.width;
	uint32_t largest = 0;
	uint32_t total = 0;

	memset(counts, 0, buckets * sizeof(*counts));
	for (size_t i = 0; i < count; i++)
		counts[digit_of(from[i], digit)]++;
	for (size_t bucket = 0; bucket < buckets; bucket++) {
		uint32_t size = counts[bucket];

		counts[bucket] = total;
		total += size;
		largest = size > largest ? size : largest;
	}
	for (size_t i = 0; i < count; i++) {
		struct spw_entry entry = from[i];
		struct spw_entry *place = &to[counts[digit_of(entry, digit)]++];

		*place = entry;
		/* There are more buckets than streams that the processor can follow. */
		__builtin_prefetch(place + 4, 1);
	}
	return largest;
}

/* Where the bucket of entries[at] ends, by galloping: the counts do not survive recursion. */
static size_t bucket_end(const struct spw_entry *entries, size_t at, size_t count,
			 struct digit digit)
{
	size_t bucket = digit_of(entries[at], digit);
	size_t step = SMALL_RANGE;

	for (; at + step < count && digit_of(entries[at + step], digit) == bucket; step *= 2)
		at += step;
	while (step > 1) {
		step = (step + 1) / 2;
		if (at + step < count && digit_of(entries[at + step], digit) == bucket)
			at += step;
	}
	return at + 1;
}

static struct range part_of(struct range range, size_t from, size_t to)
{
	range.start += from;
	range.count = to - from;
	return range;
}

/* Sorts the buckets, except one that holds most of the range, which it returns. */
SPW_INLINE struct range sort_buckets(struct sort *sort, struct range range, struct digit digit)
{
	const struct spw_entry *entries = entries_of(sort, range);
	struct range dominant = { 0 };
	size_t done = 0;

	for (size_t at = 0; at + SMALL_RANGE < range.count; at++) {
		size_t end;

		if (digit_of(entries[at], digit) != digit_of(entries[at + SMALL_RANGE], digit))
			continue;
		end = bucket_end(entries, at + SMALL_RANGE, range.count, digit);
		finish(sort, part_of(range, done, at));
		if (end - at > range.count / 2)
			dominant = part_of(range, at, end);
		else
			sort_range(sort, part_of(range, at, end));
		done = end;
		at = end - 1;
	}
	finish(sort, part_of(range, done, range.count));
	return dominant;
}

SPW_HOT static void sort_range(struct sort *sort, struct range range)
{
	while (range.count > SMALL_RANGE) {
		struct spw_entry *from = entries_of(sort, range);
		struct digit digit;
		size_t largest;

		if (!choose_digit(from, range.count, &digit)) {
			if (!key_goes_on(from[0])) {
				memmove(sort->home + range.start, from,
					range.count * sizeof(*from));
				return;
			}
			range.depth = deepen(sort, from, range.count, range.depth);
			continue;
		}
		range.at_home = !range.at_home;
		largest =
			distribute(sort->counts, from, entries_of(sort, range), range.count, digit);
		if (largest <= SMALL_RANGE)
			break;
		range = sort_buckets(sort, range, digit);
	}
	finish(sort, range);
}

void spw_radix_sort(const uint8_t *arena, struct spw_entry *entries, struct spw_entry *spare,
		    size_t count, size_t depth)
{
	struct sort sort = { .arena = arena, .home = entries, .spare = spare };

	sort_range(&sort, (struct range){ .count = count, .depth = depth, .at_home = true });
}
