/* apps/sort/kept.h - a copy of some bytes that outlives their batch, taken from the budget. */
#ifndef SPILLWAY_SORT_KEPT_H
#define SPILLWAY_SORT_KEPT_H

#include <spillway.h>

/* All zero holds nothing yet. */
struct kept_bytes {
	void *data;
	size_t size;
	size_t capacity;
};

static inline int kept_bytes_reserve(spw_call *call, struct kept_bytes *kept, size_t size)
{
	size_t capacity = size + size / 8 + 1;
	int result;

	if (size < kept->capacity)
		return SPW_OK;
	result = spw_reallocate(call, capacity, &kept->data);
	if (result == SPW_OK)
		kept->capacity = capacity;
	return result;
}

static inline int kept_bytes_set(spw_call *call, struct kept_bytes *kept, struct spw_slice bytes)
{
	int result = kept_bytes_reserve(call, kept, bytes.size);

	if (result < 0)
		return result;
	memcpy(kept->data, bytes.data, bytes.size);
	kept->size = bytes.size;
	return SPW_OK;
}

static inline struct spw_slice kept_bytes_slice(const struct kept_bytes *kept)
{
	return spw_bytes(kept->data, kept->size);
}

/* As the engine compares keys. */
static inline int compare_bytes(struct spw_slice a, struct spw_slice b)
{
	int difference = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);

	return difference != 0 ? difference : (a.size > b.size) - (a.size < b.size);
}

#endif
