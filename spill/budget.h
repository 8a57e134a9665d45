/*
 * spill/budget.h - all memory, counted against one limit.
 *
 * Large buffers are mappings of their own, so freeing one really returns it. Since
 * a page fault costs more than filling the page, a few freed mappings are kept for
 * the next task. They still count, and go as soon as the room is needed.
 *
 * One consumer may be elastic: it takes whatever is left, and is asked to give it
 * back when another allocation would otherwise fail.
 */
#ifndef SPW_SPILL_BUDGET_H
#define SPW_SPILL_BUDGET_H

#include "spill/bytes.h"

struct spw_env;

#define SPW_PAGE ((size_t)4096)
#define SPW_HUGE_PAGE (2 * SPW_MIB)

struct spw_mapping {
	void *address;
	size_t size;
};

struct spw_budget {
	size_t limit;
	size_t used;
	size_t spare_bytes;
	size_t spare_count;
	struct spw_mapping spares[16]; /* oldest first */
	int (*reclaim)(void *elastic);
	void *elastic;
	/* For tests: hears of every change to `used`, and may refuse a rise. Threads share it. */
	bool (*meter)(ptrdiff_t change);
};

/* Counts memory that something else allocates. */
int spw_budget_charge(struct spw_env *env, size_t size);
void spw_budget_refund(struct spw_env *env, size_t size);

size_t spw_budget_available(const struct spw_env *env);

/* Unmaps the spare mappings. */
void spw_budget_trim(struct spw_env *env);

/* Zeroed, padded memory for an object. NULL means that env->error is set. */
void *spw_new(struct spw_env *env, size_t size);
void spw_delete(struct spw_env *env, void *object);

/* A string for spw_delete(). */
char *spw_format(struct spw_env *env, const char *format, ...) SPW_PRINTF(2, 3);

/* Growable, padded bytes; all zero is empty. Aligned to a page from SPW_MAPPED_SIZE up. */
struct spw_buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

#define SPW_MAPPED_SIZE (32 * SPW_KIB)

/*
 * Rounds a large capacity down so that its buffer is a whole number of huge pages. Linux
 * aligns only such a mapping, and an unaligned one has small pages at both ends.
 */
static inline size_t spw_whole_huge_pages(size_t capacity)
{
	size_t pages = (capacity + SPW_PADDING) / SPW_HUGE_PAGE;

	return pages >= 2 ? pages * SPW_HUGE_PAGE - SPW_PADDING : capacity;
}

/* Makes the capacity at least `capacity`, keeping the first `size` bytes. */
int spw_buffer_reserve(struct spw_env *env, struct spw_buffer *buffer, size_t capacity);

/* Makes room for `extra` more bytes, growing geometrically. */
int spw_buffer_grow(struct spw_env *env, struct spw_buffer *buffer, size_t extra);

int spw_buffer_append(struct spw_env *env, struct spw_buffer *buffer, const void *data,
		      size_t size);

/* Replaces the contents with bytes from elsewhere. */
int spw_buffer_assign(struct spw_env *env, struct spw_buffer *buffer, struct spw_slice bytes);

void spw_buffer_release(struct spw_env *env, struct spw_buffer *buffer);

static inline struct spw_slice spw_buffer_slice(const struct spw_buffer *buffer)
{
	return spw_bytes(buffer->data, buffer->size);
}

/* A buffer used as an array. */
#define SPW_ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define SPW_LENGTH(buffer, type) ((buffer).size / sizeof(type))

#endif
