/* apps/common/scratch.h - bytes that grow from a task's budget, and end with the task. */
#ifndef SPILLWAY_COMMON_SCRATCH_H
#define SPILLWAY_COMMON_SCRATCH_H

#include <assert.h>
#include <spillway.h>

/* Spare bytes after the room that was asked for, so that code may copy in whole words. */
enum { SCRATCH_PADDING = 16 };

struct scratch {
	void *data;
	size_t size;
	size_t capacity;
};

/* Makes room for `more` bytes at scratch_end(). The data may move. */
static inline int scratch_reserve(spw_call *call, struct scratch *scratch, size_t more)
{
	size_t needed = scratch->size + more + SCRATCH_PADDING;
	int result;

	if (needed <= scratch->capacity)
		return SPW_OK;
	needed += scratch->size / 4 + 256;
	result = spw_reallocate(call, needed, &scratch->data);
	if (result == SPW_OK)
		scratch->capacity = needed;
	return result;
}

/* Empties the scratch, and makes room for `size` bytes. */
static inline int scratch_reset(spw_call *call, struct scratch *scratch, size_t size)
{
	scratch->size = 0;
	return scratch_reserve(call, scratch, size);
}

/* Replaces the contents with `size` zeros. */
static inline int scratch_zero(spw_call *call, struct scratch *scratch, size_t size)
{
	int result = scratch_reset(call, scratch, size);

	if (result == SPW_OK) {
		memset(scratch->data, 0, size);
		scratch->size = size;
	}
	return result;
}

static inline unsigned char *scratch_end(const struct scratch *scratch)
{
	return (unsigned char *)scratch->data + scratch->size;
}

static inline void scratch_end_at(struct scratch *scratch, const unsigned char *end)
{
	scratch->size = (size_t)(end - (unsigned char *)scratch->data);
	assert(scratch->size <= scratch->capacity);
}

static inline int scratch_append(spw_call *call, struct scratch *scratch, struct spw_slice bytes)
{
	int result = scratch_reserve(call, scratch, bytes.size);

	if (result == SPW_OK && bytes.size > 0) {
		memcpy(scratch_end(scratch), bytes.data, bytes.size);
		scratch->size += bytes.size;
	}
	return result;
}

/* Replaces the contents with a copy of `bytes`, which must lie elsewhere. */
static inline int scratch_assign(spw_call *call, struct scratch *scratch, struct spw_slice bytes)
{
	scratch->size = 0;
	return scratch_append(call, scratch, bytes);
}

static inline struct spw_slice scratch_bytes(const struct scratch *scratch)
{
	return spw_bytes(scratch->data, scratch->size);
}

#endif
