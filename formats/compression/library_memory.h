/*
 * formats/compression/library_memory.h - the budget, as an allocator for compression libraries.
 *
 * A fork does not inherit this memory, so writing to it never makes a second copy of a page.
 * A decoder's window is as large as its archive says, even 2 GiB for a few lines, but is
 * filled from the front. So it counts only as far as it has been filled.
 */
#ifndef SPW_FORMATS_COMPRESSION_LIBRARY_MEMORY_H
#define SPW_FORMATS_COMPRESSION_LIBRARY_MEMORY_H

#include "spill/env.h"

/* All zero but for `env` is empty. */
struct spw_library_memory {
	struct spw_env *env;
	struct spw_buffer blocks[32];
	bool windowless; /* the library has no window, so all that it asks for counts at once */
	struct spw_mapping window;
	size_t filled; /* of the window, and so charged */
};

/* For zstd to call: `argument` is a struct spw_library_memory. NULL means that env->error is set.
 */
void *spw_library_memory_allocate(void *argument, size_t size);
void spw_library_memory_free(void *argument, void *address);

/* In the shapes that zlib and libbz2 call. */
void *spw_library_memory_allocate_items(void *heap, unsigned count, unsigned size);
void *spw_library_memory_allocate_ints(void *heap, int count, int size);

/* Counts `size` more bytes of the window, if there are as many. */
int spw_library_memory_fill(struct spw_library_memory *heap, size_t size);

/* What it will take once the window is full. */
size_t spw_library_memory_size(const struct spw_library_memory *heap);

/* Frees all that is left. */
void spw_library_memory_release(struct spw_library_memory *heap);

#endif
