/*
 * formats/compression/xz.h - one xz member, a block at a time.
 *
 * Blocks are independent, but liblzma's stream decoder can neither stop nor start between them. So
 * this goes through the parts of a member, and hands each to liblzma's decoder for that part.
 */
#ifndef SPW_FORMATS_COMPRESSION_XZ_H
#define SPW_FORMATS_COMPRESSION_XZ_H

#include "formats/compression/flow.h"
#include "formats/compression/library_memory.h"

#include <lzma.h>

enum spw_xz_part { SPW_XZ_HEADER, SPW_XZ_BLOCK_HEADER, SPW_XZ_BLOCK, SPW_XZ_INDEX, SPW_XZ_TAIL };

/* The index lists the two sizes of each block. Only their checksum is kept. */
struct spw_xz_index {
	uint64_t size;
	uint32_t crc;
	uint64_t numbers; /* that have been read: the count of blocks, and then the sizes */
	lzma_vli count;
	lzma_vli sizes[2];
	size_t digits; /* of the number that is being read */
	struct spw_past listed;
};

/* Starts as zero. All that it holds is freed with the heap. */
struct spw_xz {
	lzma_allocator allocator;
	lzma_stream stream;
	enum spw_xz_part part;
	uint8_t held[LZMA_BLOCK_HEADER_SIZE_MAX]; /* of a part that is decoded in one piece */
	size_t held_size;
	lzma_block block;
	struct spw_xz_index index;
};

/* Expects a member's header, or else what follows one of its blocks. */
void spw_xz_begin(struct spw_xz *xz, struct spw_library_memory *heap, bool is_after_block);

enum spw_flow_status spw_xz_run(struct spw_xz *xz, struct spw_past *past, struct spw_flow *flow);

/* The size of the current block's text, if its header tells, and otherwise 0. */
uint64_t spw_xz_block_size(const struct spw_xz *xz);

/* True if the bytes start with a block's header. */
bool spw_xz_is_block(struct spw_slice bytes);

#endif
