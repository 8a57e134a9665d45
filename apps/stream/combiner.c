#include "apps/stream/combiner.h"

#include <assert.h>
#include <endian.h>

enum { MOST_HELD = 64 << 20 };

struct entry {
	uint64_t prefix; /* the first bytes of the sort key, as a big-endian number */
	uint32_t offset; /* of the sort key, which the pair follows */
	uint32_t sort_size, key_size, value_size;
};

static inline bool precedes(const struct entry *a, const struct entry *b, const char *bytes)
{
	uint32_t shorter = a->sort_size < b->sort_size ? a->sort_size : b->sort_size;
	int order = 0;

	if (a->prefix != b->prefix)
		return a->prefix < b->prefix;
	if (shorter > sizeof(a->prefix))
		order = memcmp(bytes + a->offset, bytes + b->offset, shorter);
	return order != 0 ? order < 0 : a->sort_size < b->sort_size;
}

/* A merge sort, as qsort() is not stable and takes memory outside the budget. */
static void sort_entries(struct entry *entries, size_t count, struct entry *spare,
			 const char *bytes)
{
	size_t half = count / 2;
	const struct entry *left = spare;
	const struct entry *right = entries + half;

	if (count < 2)
		return;
	sort_entries(entries, half, spare, bytes);
	sort_entries(entries + half, count - half, spare, bytes);
	memcpy(spare, entries, half * sizeof(*entries));
	for (struct entry *out = entries; left < spare + half; out++) {
		bool takes_right = right < entries + count && precedes(right, left, bytes);

		*out = *(takes_right ? right : left);
		right += takes_right;
		left += !takes_right;
	}
}

static int emit_combined(spw_call *call, struct spw_slice text)
{
	struct lines lines = lines_of(text);
	struct spw_slice line;
	int result = SPW_OK;

	while (result == SPW_OK && lines_next(&lines, &line))
		result = order_emit(call, &streaming.order,
				    line_divide(&streaming.reduce.printed, line));
	return result;
}

int combiner_flush(spw_call *call, struct combiner *combiner)
{
	struct entry *entries = combiner->entries.data;
	size_t count = combiner->entries.size / sizeof(*entries);
	int result;

	if (count == 0)
		return SPW_OK;
	result = scratch_reserve(call, &combiner->spare, combiner->entries.size / 2);
	if (result < 0)
		return result;
	result = process_start(call, &combiner->process, &streaming.combiner, &streaming.reduce,
			       emit_combined);
	sort_entries(entries, count, combiner->spare.data, combiner->bytes.data);
	for (const struct entry *entry = entries; entry < entries + count && result == SPW_OK;
	     entry++) {
		const char *key = (char *)combiner->bytes.data + entry->offset + entry->sort_size;
		struct spw_record pair = { { key, entry->key_size },
					   { key + entry->key_size, entry->value_size } };

		result = process_send(&combiner->process, pair);
	}
	combiner->entries.size = 0;
	combiner->bytes.size = 0;
	return result < 0 ? result : process_finish(&combiner->process);
}

/* Only a third: the arrays grow ahead of their contents, and sorting copies half of the entries. */
static size_t holding_limit(const spw_call *call)
{
	size_t limit = spw_allowance(call) / 3;

	return limit < MOST_HELD ? limit : MOST_HELD;
}

static void hold(struct combiner *combiner, struct spw_record pair)
{
	char *start = (char *)scratch_end(&combiner->bytes);
	char *key = order_encode(&streaming.order, start, pair.key);
	char *end = put_bytes(put_bytes(key, pair.key), pair.value);
	struct entry entry = { .offset = (uint32_t)combiner->bytes.size,
			       .sort_size = (uint32_t)(key - start),
			       .key_size = (uint32_t)pair.key.size,
			       .value_size = (uint32_t)pair.value.size };

	assert(combiner->bytes.size + (size_t)(end - start) <= combiner->bytes.capacity);
	memcpy(&entry.prefix, start,
	       entry.sort_size < sizeof(entry.prefix) ? entry.sort_size : sizeof(entry.prefix));
	entry.prefix = be64toh(entry.prefix);
	memcpy(scratch_end(&combiner->entries), &entry, sizeof(entry));
	combiner->entries.size += sizeof(entry);
	combiner->bytes.size += (size_t)(end - start);
}

int combiner_add(spw_call *call, struct combiner *combiner, struct spw_record pair)
{
	size_t bound = order_bound(&streaming.order, pair.key) + pair.key.size + pair.value.size;
	size_t limit = holding_limit(call);
	int result = SPW_OK;

	if (combiner->bytes.size + combiner->entries.size + bound > limit)
		result = combiner_flush(call, combiner);
	if (result == SPW_OK)
		result = scratch_reserve(call, &combiner->bytes, bound);
	if (result == SPW_OK)
		result = scratch_reserve(call, &combiner->entries, sizeof(struct entry));
	if (result == SPW_OK)
		hold(combiner, pair);
	return result;
}
