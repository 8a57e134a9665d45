#include "formats/compression/xz.h"

#define INDEX_MARK 0 /* where a block's header has its size */
#define CRC_SIZE 4
#define ALIGNMENT 4

static void *allocate(void *heap, size_t count, size_t size)
{
	return spw_library_memory_allocate(heap, count * size);
}

static enum spw_flow_status go_to(struct spw_xz *xz, enum spw_xz_part part)
{
	xz->part = part;
	xz->held_size = 0;
	return SPW_GOES_ON;
}

void spw_xz_begin(struct spw_xz *xz, struct spw_library_memory *heap, bool is_after_block)
{
	xz->allocator = (lzma_allocator){ allocate, spw_library_memory_free, heap };
	xz->stream.allocator = &xz->allocator;
	go_to(xz, is_after_block ? SPW_XZ_BLOCK_HEADER : SPW_XZ_HEADER);
}

static enum spw_flow_status failure(lzma_ret status)
{
	return status == LZMA_MEM_ERROR ? SPW_NO_MEMORY : SPW_DAMAGED;
}

/* True once `size` bytes are held. */
static bool gather(struct spw_xz *xz, struct spw_flow *flow, size_t size)
{
	size_t taken = spw_min(size - spw_min(size, xz->held_size), flow->available);

	if (taken > 0)
		memcpy(xz->held + xz->held_size, flow->from, taken);
	xz->held_size += taken;
	flow->available -= taken;
	return xz->held_size >= size;
}

static void add_block(struct spw_past *past, const lzma_vli sizes[2])
{
	spw_past_add(past, 1, lzma_crc32((const uint8_t *)sizes, 2 * sizeof(*sizes), 0));
}

static enum spw_flow_status read_header(struct spw_xz *xz, struct spw_past *past,
					struct spw_flow *flow)
{
	lzma_stream_flags flags;

	if (!gather(xz, flow, LZMA_STREAM_HEADER_SIZE))
		return SPW_GOES_ON;
	if (lzma_stream_header_decode(&flags, xz->held) != LZMA_OK)
		return SPW_DAMAGED;
	past->setting = flags.check;
	return go_to(xz, SPW_XZ_BLOCK_HEADER);
}

static enum spw_flow_status begin_block(struct spw_xz *xz, const struct spw_past *past)
{
	lzma_filter filters[LZMA_FILTERS_MAX + 1];
	lzma_ret status;

	xz->block = (lzma_block){ .header_size = xz->held_size,
				  .check = (lzma_check)past->setting,
				  .filters = filters };
	status = lzma_block_header_decode(&xz->block, &xz->allocator, xz->held);
	if (status == LZMA_OK) {
		status = lzma_block_decoder(&xz->stream, &xz->block);
		for (size_t i = 0; filters[i].id != LZMA_VLI_UNKNOWN; i++)
			spw_library_memory_free(xz->allocator.opaque, filters[i].options);
	}
	xz->block.filters = NULL;
	return status == LZMA_OK ? go_to(xz, SPW_XZ_BLOCK) : failure(status);
}

static enum spw_flow_status read_block_header(struct spw_xz *xz, const struct spw_past *past,
					      struct spw_flow *flow)
{
	if (xz->held_size == 0) {
		if (!gather(xz, flow, 1) || xz->held[0] != INDEX_MARK)
			return SPW_GOES_ON;
		xz->index = (struct spw_xz_index){ .size = 1, .crc = lzma_crc32(xz->held, 1, 0) };
		return go_to(xz, SPW_XZ_INDEX);
	}
	if (!gather(xz, flow, (size_t)lzma_block_header_size_decode(xz->held[0])))
		return SPW_GOES_ON;
	return begin_block(xz, past);
}

static enum spw_flow_status read_block(struct spw_xz *xz, struct spw_past *past,
				       struct spw_flow *flow)
{
	lzma_stream *stream = &xz->stream;
	lzma_ret status;

	stream->next_in = flow->from;
	stream->avail_in = flow->available;
	stream->next_out = flow->to;
	stream->avail_out = flow->room;
	status = lzma_code(stream, LZMA_RUN);
	flow->available = stream->avail_in;
	flow->room = stream->avail_out;
	if (status == LZMA_OK || status == LZMA_BUF_ERROR)
		return SPW_GOES_ON;
	if (status != LZMA_STREAM_END)
		return failure(status);
	add_block(past, (lzma_vli[]){ lzma_block_unpadded_size(&xz->block),
				      xz->block.uncompressed_size });
	go_to(xz, SPW_XZ_BLOCK_HEADER);
	return SPW_BLOCK_ENDED;
}

/* liblzma's own check of an index needs to have seen every block, which this process may not. */
static enum spw_flow_status read_index(struct spw_xz *xz, struct spw_flow *flow)
{
	struct spw_xz_index *index = &xz->index;
	bool is_second = index->numbers % 2 == 0;
	lzma_vli *number = index->numbers == 0 ? &index->count : &index->sizes[is_second];
	size_t taken = 0;
	lzma_ret status;

	if (flow->available == 0)
		return SPW_GOES_ON;
	status = lzma_vli_decode(number, &index->digits, flow->from, &taken, flow->available);
	index->crc = lzma_crc32(flow->from, taken, index->crc);
	index->size += taken;
	flow->available -= taken;
	if (status != LZMA_STREAM_END)
		return status == LZMA_OK ? SPW_GOES_ON : SPW_DAMAGED;
	if (index->numbers > 0 && is_second)
		add_block(&index->listed, index->sizes);
	index->digits = 0;
	return index->numbers++ == 2 * index->count ? go_to(xz, SPW_XZ_TAIL) : SPW_GOES_ON;
}

/* The index's padding and CRC, and then the footer. */
static enum spw_flow_status read_tail(struct spw_xz *xz, const struct spw_past *past,
				      struct spw_flow *flow)
{
	static const uint8_t zeros[ALIGNMENT];
	const struct spw_xz_index *index = &xz->index;
	size_t padding = spw_round_up(index->size, ALIGNMENT) - index->size;
	uint32_t crc = lzma_crc32(zeros, padding, index->crc);
	lzma_stream_flags footer;

	if (!gather(xz, flow, padding + CRC_SIZE + LZMA_STREAM_HEADER_SIZE))
		return SPW_GOES_ON;
	if (memcmp(xz->held, zeros, padding) != 0 ||
	    memcmp(xz->held + padding, &crc, CRC_SIZE) != 0 ||
	    index->listed.blocks != past->blocks || index->listed.checksum != past->checksum)
		return SPW_DAMAGED;
	if (lzma_stream_footer_decode(&footer, xz->held + padding + CRC_SIZE) != LZMA_OK ||
	    footer.check != past->setting ||
	    footer.backward_size != index->size + padding + CRC_SIZE)
		return SPW_DAMAGED;
	return SPW_MEMBER_ENDED;
}

enum spw_flow_status spw_xz_run(struct spw_xz *xz, struct spw_past *past, struct spw_flow *flow)
{
	switch (xz->part) {
	case SPW_XZ_HEADER:
		return read_header(xz, past, flow);
	case SPW_XZ_BLOCK_HEADER:
		return read_block_header(xz, past, flow);
	case SPW_XZ_BLOCK:
		return read_block(xz, past, flow);
	case SPW_XZ_INDEX:
		return read_index(xz, flow);
	default:
		return read_tail(xz, past, flow);
	}
}

uint64_t spw_xz_block_size(const struct spw_xz *xz)
{
	bool is_told = xz->part == SPW_XZ_BLOCK && xz->block.uncompressed_size != LZMA_VLI_UNKNOWN;

	return is_told ? xz->block.uncompressed_size : 0;
}

bool spw_xz_is_block(struct spw_slice bytes)
{
	const uint8_t *header = bytes.data;
	size_t size = bytes.size > 0 ? (size_t)lzma_block_header_size_decode(header[0]) : SIZE_MAX;
	uint32_t crc;

	if (size > bytes.size || header[0] == INDEX_MARK)
		return false;
	crc = lzma_crc32(header, size - CRC_SIZE, 0);
	return memcmp(header + size - CRC_SIZE, &crc, CRC_SIZE) == 0;
}
