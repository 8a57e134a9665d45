/*
 * engine/task/partitioner.h - partitions as a part of the key.
 *
 * Where a sorted stage has several partitions, each stored key starts with its
 * partition's number, big-endian. So one sort and one run serve them all.
 */
#ifndef SPW_ENGINE_TASK_PARTITIONER_H
#define SPW_ENGINE_TASK_PARTITIONER_H

#include "engine/graph/dataset.h"

static inline size_t spw_prefix_size(uint32_t partitions)
{
	return partitions > 1 ? sizeof(uint32_t) : 0;
}

static inline struct spw_slice spw_skip(struct spw_slice bytes, size_t size)
{
	return spw_bytes((const uint8_t *)bytes.data + size, bytes.size - size);
}

/* Shortens a key to its prefix and `fields` fields, 0 being all. False if it has fewer. */
static inline bool spw_group_key(struct spw_slice *key, size_t prefix, unsigned fields)
{
	struct spw_slice rest = spw_skip(*key, prefix);

	if (fields == 0)
		return true;
	for (; fields > 0; fields--) {
		if (!spw_key_skip(&rest))
			return false;
	}
	key->size -= rest.size;
	return true;
}

int spw_refuse_short_key(struct spw_env *env, unsigned fields);

/* Adds the prefix. `call` is for the order's function. */
struct spw_sink *spw_partitioner_new(struct spw_sink *next, const struct spw_partitioning *order,
				     spw_call *call);

/* Fails if keys do not arrive sorted, as they do where `keeps_keys` is true. */
struct spw_sink *spw_order_check_new(struct spw_sink *next);

#endif
