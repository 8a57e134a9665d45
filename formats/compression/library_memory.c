#include "formats/compression/library_memory.h"

#include <sys/mman.h>

/* Nothing else is this large: bzip2's table, which is not filled in order, has 3.6 MB. */
#define LEAST_WINDOW (4 * SPW_MIB)

static void *map_window(struct spw_library_memory *heap, size_t size)
{
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (address == MAP_FAILED) {
		spw_error_format(&heap->env->error, SPW_EMEMORY,
				 "the system refused %zu bytes of memory", size);
		return NULL;
	}
	(void)madvise(address, size, MADV_DONTFORK);
	(void)madvise(address, size, MADV_NOHUGEPAGE);
	heap->window = (struct spw_mapping){ address, size };
	return address;
}

static void unmap_window(struct spw_library_memory *heap)
{
	(void)munmap(heap->window.address, heap->window.size);
	spw_budget_refund(heap->env, heap->filled);
	heap->window = (struct spw_mapping){ NULL, 0 };
	heap->filled = 0;
}

static struct spw_buffer *find_block(struct spw_library_memory *heap, const void *address)
{
	for (size_t i = 0; i < SPW_COUNT(heap->blocks); i++) {
		if (heap->blocks[i].data == address)
			return &heap->blocks[i];
	}
	return NULL;
}

void *spw_library_memory_allocate(void *argument, size_t size)
{
	struct spw_library_memory *heap = argument;
	struct spw_buffer *block = find_block(heap, NULL);

	if (size >= LEAST_WINDOW && !heap->windowless && heap->window.address == NULL)
		return map_window(heap, size);
	if (block == NULL) {
		spw_error_format(&heap->env->error, SPW_EMEMORY,
				 "a compression library made too many allocations");
		return NULL;
	}
	return spw_io_buffer_reserve(heap->env, block, size) == SPW_OK ? block->data : NULL;
}

void *spw_library_memory_allocate_items(void *heap, unsigned count, unsigned size)
{
	return spw_library_memory_allocate(heap, (size_t)count * size);
}

void *spw_library_memory_allocate_ints(void *heap, int count, int size)
{
	return spw_library_memory_allocate(heap, (size_t)count * (size_t)size);
}

void spw_library_memory_free(void *argument, void *address)
{
	struct spw_library_memory *heap = argument;

	if (address == NULL)
		return;
	if (address == heap->window.address)
		unmap_window(heap);
	else
		spw_io_buffer_release(heap->env, find_block(heap, address));
}

int spw_library_memory_fill(struct spw_library_memory *heap, size_t size)
{
	size_t more = spw_min(size, heap->window.size - heap->filled);
	int rc = more > 0 ? spw_budget_charge(heap->env, more) : SPW_OK;

	if (rc == SPW_OK)
		heap->filled += more;
	return rc;
}

size_t spw_library_memory_size(const struct spw_library_memory *heap)
{
	size_t size = heap->window.size;

	for (size_t i = 0; i < SPW_COUNT(heap->blocks); i++)
		size += heap->blocks[i].capacity;
	return size;
}

void spw_library_memory_release(struct spw_library_memory *heap)
{
	spw_library_memory_free(heap, heap->window.address);
	for (size_t i = 0; i < SPW_COUNT(heap->blocks); i++)
		spw_library_memory_free(heap, heap->blocks[i].data);
}
