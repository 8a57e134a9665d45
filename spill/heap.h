/* spill/heap.h - a binary heap in a plain array, with the item that precedes all others on top. */
#ifndef SPW_SPILL_HEAP_H
#define SPW_SPILL_HEAP_H

#include "spill/bytes.h"

#define SPW_LARGEST_HEAP_ITEM 16

typedef bool spw_precedes_fn(const void *a, const void *b);

/* Restores the order below the item at `at`. Inlined, so that `precedes` is too. */
SPW_INLINE void spw_heap_sift_down(void *heap, size_t count, size_t item_size, size_t at,
				   spw_precedes_fn *precedes)
{
	_Alignas(SPW_LARGEST_HEAP_ITEM) uint8_t sinking[SPW_LARGEST_HEAP_ITEM];
	uint8_t *items = heap;

	memcpy(sinking, items + at * item_size, item_size);
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		const uint8_t *left = items + child * item_size;

		child += child + 1 < count && precedes(left + item_size, left);
		if (!precedes(items + child * item_size, sinking))
			break;
		memcpy(items + at * item_size, items + child * item_size, item_size);
	}
	memcpy(items + at * item_size, sinking, item_size);
}

#endif
