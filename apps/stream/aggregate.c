/*
 * apps/stream/aggregate.c - every aggregator as a sum of counts.
 *
 * A mapper's pair becomes a record whose value is a count, and whose key has three fields: the
 * partition, "Type:id", and an *item*, which is the mapper's value. The engine's combiner adds up
 * the counts of equal items. LongValueSum needs no item: its value is the count.
 *
 * A group is the first two fields, and its items arrive sorted. So a minimum or maximum is the
 * first item, no item is held in memory, and a sum of doubles does not depend on the tasks.
 */
#include "apps/stream/aggregate.h"

#include "apps/common/scratch.h"
#include "apps/stream/java.h"
#include "apps/stream/streaming.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { GROUP_FIELDS = 2, QUOTED_BYTES = 80, RESULT_SIZE = 160 };

enum aggregator {
	LONG_SUM,
	LONG_MAX_VALUE,
	LONG_MIN_VALUE,
	DOUBLE_SUM,
	STRING_MAX,
	STRING_MIN,
	UNIQUE_COUNT,
	HISTOGRAM,
	AGGREGATORS,
};

static const char *const names[AGGREGATORS] = {
	"LongValueSum",   "LongValueMax",   "LongValueMin",   "DoubleValueSum",
	"StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram",
};

/* Takes "Type:" off the key. Returns AGGREGATORS if there is no such type. */
static enum aggregator take_type(struct spw_slice *key)
{
	const char *text = key->data;
	const char *colon = memchr(text, ':', key->size);
	size_t size = colon ? (size_t)(colon - text) : 0;

	for (enum aggregator type = 0; type < AGGREGATORS; type++) {
		if (strlen(names[type]) == size && strncasecmp(text, names[type], size) == 0) {
			*key = spw_bytes(text + size + 1, key->size - size - 1);
			return type;
		}
	}
	return AGGREGATORS;
}

/* Writes the item, if the type has one. Returns its end, or NULL for a bad number. */
static char *put_item(char *out, enum aggregator type, struct spw_slice value, int64_t *count)
{
	enum spw_order order =
		type == LONG_MAX_VALUE || type == STRING_MAX ? SPW_DESCENDING : SPW_ASCENDING;
	const char *tab = type == HISTOGRAM ? memrchr(value.data, '\t', value.size) : NULL;
	int64_t whole;
	double real;

	if (type == LONG_SUM)
		return java_parse_long(value, count) ? out : NULL;
	if (type == LONG_MAX_VALUE || type == LONG_MIN_VALUE)
		return java_parse_long(value, &whole) ? out + spw_key_put_int(out, whole, order)
						      : NULL;
	if (type == DOUBLE_SUM)
		return java_parse_double(value, &real) ? out + spw_key_put_float(out, real, order)
						       : NULL;
	if (tab) {
		size_t size = (size_t)(tab - (const char *)value.data);

		if (!java_parse_long(spw_bytes(tab + 1, value.size - size - 1), count))
			return NULL;
		value.size = size;
	}
	return out + spw_key_put_string(out, value, order);
}

static int refuse(spw_call *call, const char *what, struct spw_slice text)
{
	return spw_fail(call, "-reducer aggregate needs %s, but the mapper printed '%.*s'", what,
			text.size < QUOTED_BYTES ? (int)text.size : QUOTED_BYTES,
			(const char *)text.data);
}

int aggregate_emit(spw_call *call, struct spw_record pair)
{
	struct spw_slice id = pair.key;
	enum aggregator type = take_type(&id);
	size_t bound = 3 * SPW_KEY_NUMBER_BOUND + SPW_KEY_STRING_BOUND(pair.key.size) +
		       SPW_KEY_STRING_BOUND(pair.value.size);
	int64_t count = 1;
	void *room;
	char *end;
	int result;

	if (type == AGGREGATORS)
		return refuse(call, "a key such as LongValueSum:ID", pair.key);
	result = spw_emit_reserve(call, bound, &room);
	if (result < 0)
		return result;
	end = room;
	end += spw_key_put_int(end, order_partition(&streaming.order, pair.key), SPW_ASCENDING);
	end += spw_key_put_string(end, pair.key, SPW_ASCENDING);
	end = put_item(end, type, pair.value, &count);
	if (!end)
		return refuse(call, "a number", pair.value);
	put_bytes(end, spw_int_value(&count));
	spw_emit_commit(call, (size_t)(end - (char *)room), spw_int_value(&count).size);
	return SPW_OK;
}

/* A cursor over the items of one group. Each comes once, with its count. */
struct items {
	spw_values *values;
	size_t key_size; /* of the fields before the item */
	struct spw_slice item;
	int64_t count;
};

static bool next_item(struct items *items)
{
	struct spw_slice value;
	struct spw_slice key;

	if (!spw_values_next(items->values, &value))
		return false;
	key = spw_values_key(items->values);
	items->item =
		spw_bytes((const char *)key.data + items->key_size, key.size - items->key_size);
	items->count = spw_value_int(value);
	return true;
}

static double sum_doubles(struct items *items)
{
	long double sum = 0;
	double number;

	while (next_item(items) && spw_key_get_float(&items->item, &number))
		sum += (long double)number * (long double)items->count;
	return (double)sum;
}

/*
 * Returns the count that would stand at index `rank` if the counts were sorted. They may not fit in
 * memory, so each pass over the items makes a histogram and narrows the range to one bucket.
 */
static int64_t select_count(struct items *items, uint64_t rank, int64_t least, int64_t most)
{
	enum { BUCKETS = 256 };
	uint64_t low = (uint64_t)least;

	for (uint64_t span = (uint64_t)most - low; span > 0;) {
		uint64_t width = span / BUCKETS + 1;
		uint64_t tallies[BUCKETS] = { 0 };
		size_t bucket = 0;

		spw_values_rewind(items->values);
		while (next_item(items)) {
			if ((uint64_t)items->count - low <= span)
				tallies[((uint64_t)items->count - low) / width]++;
		}
		for (; bucket < BUCKETS - 1 && tallies[bucket] <= rank; bucket++)
			rank -= tallies[bucket];
		low += bucket * width;
		span = width - 1;
	}
	return (int64_t)low;
}

static void describe_counts(struct items *items, char result[RESULT_SIZE])
{
	char mean_text[JAVA_DOUBLE_SIZE];
	char deviation_text[JAVA_DOUBLE_SIZE];
	int64_t least = INT64_MAX;
	int64_t most = INT64_MIN;
	uint64_t distinct = 0;
	double squares = 0;
	double mean = 0;

	for (; next_item(items); distinct++) {
		least = items->count < least ? items->count : least;
		most = items->count > most ? items->count : most;
		mean += (double)items->count;
	}
	mean /= (double)distinct;
	spw_values_rewind(items->values);
	while (next_item(items))
		squares += ((double)items->count - mean) * ((double)items->count - mean);
	snprintf(result, RESULT_SIZE, "%" PRIu64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%s",
		 distinct, least, select_count(items, distinct / 2, least, most), most,
		 java_format_double(mean_text, mean),
		 java_format_double(deviation_text, sqrt(squares / (double)distinct)));
}

static int64_t whole_result(enum aggregator type, struct items *items)
{
	int64_t result = 0;

	if (type == UNIQUE_COUNT) {
		while (next_item(items))
			result++;
	} else if (next_item(items) && !spw_key_get_int(&items->item, &result)) {
		result = items->count;
	}
	return result;
}

static int decode(spw_call *call, struct scratch *scratch, struct spw_slice field,
		  struct spw_slice *text)
{
	int result = scratch_reset(call, scratch, field.size);

	if (result < 0)
		return result;
	text->data = scratch->data;
	return spw_key_get_string(&field, scratch->data, &text->size)
		       ? SPW_OK
		       : spw_fail(call, "an aggregate has lost its text");
}

struct aggregate_state {
	struct scratch id, item;
};

static int aggregate_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct aggregate_state *state = spw_state(call);
	struct items items = { .values = values, .key_size = key.size };
	char text[RESULT_SIZE] = "";
	struct spw_record row;
	enum aggregator type;
	int result;

	spw_key_skip(&key);
	result = decode(call, &state->id, key, &row.key);
	if (result < 0)
		return result;
	type = take_type(&row.key);
	assert(type != AGGREGATORS);
	if (type == DOUBLE_SUM)
		java_format_double(text, sum_doubles(&items));
	else if (type == HISTOGRAM)
		describe_counts(&items, text);
	else if (type != STRING_MAX && type != STRING_MIN)
		snprintf(text, sizeof(text), "%" PRId64, whole_result(type, &items));
	row.value = spw_string(text);
	if ((type == STRING_MAX || type == STRING_MIN) && next_item(&items))
		result = decode(call, &state->item, items.item, &row.value);
	return result < 0 ? result : emit_joined(call, row, streaming.output_separator);
}

spw_dataset *aggregate_reduce(spw_dataset *emitted)
{
	struct spw_shuffle_options shuffle = { .partitions = streaming.order.partitions,
					       .partition = leading_partition,
					       .group_fields = GROUP_FIELDS,
					       .combine = spw_sum_int };
	struct spw_closure closure = { .state_size = sizeof(struct aggregate_state) };

	return spw_group_by_key(emitted, aggregate_group, &closure, &shuffle);
}
