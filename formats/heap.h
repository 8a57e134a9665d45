/*
 * formats/heap.h - the budget, as an allocator for compression libraries.
 *
 * Forks leave this memory behind, so a coordinator that writes to it pays for it once.
 * A decoder's window is as large as its archive says, even 2 GiB for a few lines, but is
 * filled from the front. So it counts only as far as it has been filled.
 */
#ifndef SPW_FORMATS_HEAP_H
#define SPW_FORMATS_HEAP_H

#include "spill/env.h"

/* All zero but for `env` is empty. */
struct spw_heap {
	struct spw_env *env;
	struct spw_buffer blocks[32];
	struct spw_mapping window;
	size_t filled; /* of the window, and so charged */
};

/* In the shape that zstd calls, with the heap as `argument`. NULL means that env->error is set. */
void *spw_heap_allocate(void *argument, size_t size);
void spw_heap_free(void *argument, void *address);

/* In the shape that zlib calls. */
void *spw_heap_allocate_items(void *heap, unsigned count, unsigned size);

/* Counts `size` more bytes of the window, if there are as many. */
int spw_heap_fill(struct spw_heap *heap, size_t size);

/* What it will take once the window is full. */
size_t spw_heap_size(const struct spw_heap *heap);

/* Frees all that is left. */
void spw_heap_release(struct spw_heap *heap);

#endif
