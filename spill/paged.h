/*
 * spill/paged.h - an array that may outgrow the budget.
 *
 * A short one is a plain buffer. A long one moves into a scratch file, which is mapped. Its users
 * reach the bytes through spw_paged_at(), which notes the chunks that they touch and gives all the
 * pages back once those are many. A pointer stays valid across that, because its page is simply
 * read again. So however long the array is, it takes a fixed part of the budget, or its longest
 * item if that is more.
 *
 * Appending may move the array.
 */
#ifndef SPW_SPILL_PAGED_H
#define SPW_SPILL_PAGED_H

#include "spill/env.h"

/* Enough for a binary search of a few gigabytes. */
#define SPW_RESIDENT_CHUNKS 20

/* All zero is empty. */
struct spw_paged {
	struct spw_buffer bytes;
	uint64_t file;  /* the number in its file's name, or 0 while it has none */
	size_t longest; /* of the items that were appended */
	uint32_t resident[SPW_RESIDENT_CHUNKS];
	uint32_t resident_count;
};

int spw_paged_append(struct spw_env *env, struct spw_paged *paged, const void *data, size_t size);

void spw_paged_touch(const struct spw_paged *paged, size_t offset, size_t size);

/* The caller may read `size` bytes, which are padded. Threads may call this side by side. */
static inline void *spw_paged_at(const struct spw_paged *paged, size_t offset, size_t size)
{
	if (paged->file != 0)
		spw_paged_touch(paged, offset, size);
	return paged->bytes.data + offset;
}

void spw_paged_release(struct spw_env *env, struct spw_paged *paged);

/* For a copy of the struct in another process. These three are for an array that has a file. */

/* Writes the changes out, so that other hosts see them. */
int spw_paged_flush(struct spw_env *env, const struct spw_paged *paged);
int spw_paged_attach(struct spw_env *env, struct spw_paged *paged);
void spw_paged_detach(struct spw_paged *paged);

#endif
