/*
 * tests/fuzz/mappings.c - the budget's mappings, taken from the heap.
 *
 * ASan does not guard the ends of a mapping, and every large buffer is one. So
 * scripts/fuzz.sh has spill/budget.c call these in place of the system.
 */
#include "spill/budget.h"

#include <stdlib.h>
#include <sys/mman.h>

void *heap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
void *heap_mremap(void *address, size_t old_size, size_t size, int flags, ...);
int heap_munmap(void *address, size_t size);

void *heap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *memory = aligned_alloc(SPW_PAGE, size);

	return memory != NULL ? memory : MAP_FAILED;
}

void *heap_mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
	void *memory = aligned_alloc(SPW_PAGE, size);

	if (memory == NULL)
		return MAP_FAILED;
	memcpy(memory, address, spw_min(old_size, size));
	free(address);
	return memory;
}

int heap_munmap(void *address, size_t size)
{
	free(address);
	return 0;
}
