/*
 * apps/stream/order.h - Hadoop's partitioners and comparators.
 *
 * In byte order a pair is shuffled as it is. Under a comparator it travels encoded: the
 * key is the partition and the sort keys, and the value holds the whole pair.
 */
#ifndef SPILLWAY_STREAM_ORDER_H
#define SPILLWAY_STREAM_ORDER_H

#include "apps/sort_keys/spec.h"

enum { MOST_KEY_SPECS = 32 };

struct key_specs {
	struct key_spec items[MOST_KEY_SPECS];
	size_t count;
};

enum partitioner {
	BY_BYTES,       /* HashPartitioner on text */
	BY_KEY_FIELDS,  /* KeyFieldBasedPartitioner */
	BY_JAVA_STRING, /* KeyFieldBasedPartitioner without options */
	BY_NUMBER,      /* HashPartitioner on a line's offset */
};

struct order {
	uint32_t partitions;
	enum partitioner partitioner;
	struct spw_slice separator; /* of a key's fields */
	struct key_specs partition_by;
	struct key_specs sort_by; /* with none, keys compare as bytes */
};

/* Reads options such as "-n -k2,2r -k 1". Returns what is wrong, or NULL. */
const char *key_specs_parse(const char *options, struct key_specs *specs);

uint32_t order_partition(const struct order *order, struct spw_slice key);

/*
 * Writes a sort key, whose byte order is the comparator's order of `key`, and returns its end.
 * It takes at most order_bound() bytes.
 */
char *order_encode(const struct order *order, char *out, struct spw_slice key);
size_t order_bound(const struct order *order, struct spw_slice key);

/* Emits a pair for the shuffle. order_restore() turns the shuffled record into the pair again. */
int order_emit(spw_call *call, const struct order *order, struct spw_record pair);

static inline struct spw_record order_restore(const struct order *order, struct spw_record record)
{
	int64_t key_size = 0;
	const char *key;

	if (order->sort_by.count == 0)
		return record;
	spw_key_get_int(&record.value, &key_size);
	key = record.value.data;
	return (struct spw_record){ { key, (size_t)key_size },
				    { key + key_size, record.value.size - (size_t)key_size } };
}

/* A partitioner for keys that start with their partition, as an integer field. */
spw_partition_fn leading_partition;

#endif
