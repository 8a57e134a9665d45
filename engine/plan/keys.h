/*
 * engine/plan/keys.h - the keys of a sorted stage, as its runs hold them.
 *
 * Where the stage has several partitions, each key starts with a *prefix*: the number of its
 * partition, big-endian. So one sort and one run serve all partitions.
 */
#ifndef SPW_ENGINE_PLAN_KEYS_H
#define SPW_ENGINE_PLAN_KEYS_H

#include "spill/bytes.h"

#include <spillway/key.h>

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

#endif
