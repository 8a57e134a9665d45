#include "apps/graph/rows.h"

#include <assert.h>

enum { SPAN_TAG, ROW_TAG };

static int emit_row(spw_call *call, uint32_t block, struct spw_slice edges)
{
	uint8_t key[ROW_KEY_SIZE] = { ROW_TAG };

	block_key_put(key + 1, block);
	return spw_emit(call, spw_bytes(key, sizeof(key)), edges);
}

int row_packer_add(spw_call *call, struct row_packer *packer, const struct numbered_edge *edges,
		   size_t count)
{
	struct buckets *buckets = &packer->buckets;
	uint64_t span = packer->span;
	uint64_t *entries;
	int result;

	assert(count <= BUCKETS_BATCH);
	buckets->deliver = emit_row;
	buckets->item_size = ROW_EDGE_SIZE;
	result = buckets_make_room(call, buckets);
	if (result != SPW_OK)
		return result;
	entries = buckets->entries + buckets->count;
	for (size_t i = 0; i < count; i++) {
		struct numbered_edge edge = edges[i];

		/* The top 16 bits are the source's block, which is the entry's bucket. */
		entries[i] = (uint64_t)edge.source << 32 | edge.target;
		span = greatest(span, greatest(edge.source, edge.target) + 1);
	}
	buckets->count += count;
	packer->span = span;
	return SPW_OK;
}

int row_packer_finish(spw_call *call, struct row_packer *packer)
{
	/* Big-endian and complemented, so that the greatest span sorts first. */
	uint64_t descending = __builtin_bswap64(UINT32_MAX + UINT64_C(1) - packer->span);
	uint8_t key[1 + sizeof(descending)] = { SPAN_TAG };
	int result = buckets_flush(call, &packer->buckets);

	memcpy(key + 1, &descending, sizeof(descending));
	return result != SPW_OK
		       ? result
		       : spw_emit_int(call, spw_bytes(key, sizeof(key)), (int64_t)packer->span);
}

int rows_gather(spw_dataset *packed, spw_dataset **rows, uint64_t *span)
{
	struct spw_record widest;
	int result;

	*rows = spw_sort_by_key(packed, NULL);
	result = spw_first(spw_retain(*rows), &widest);
	*span = result == SPW_OK ? (uint64_t)spw_value_int(widest.value) : 0;
	return result < 0 ? result : SPW_OK;
}
