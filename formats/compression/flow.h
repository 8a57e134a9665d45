/* formats/compression/flow.h - what the unpacker shares with the code for each kind of archive. */
#ifndef SPW_FORMATS_COMPRESSION_FLOW_H
#define SPW_FORMATS_COMPRESSION_FLOW_H

#include <stddef.h>
#include <stdint.h>

/* What one call to a library has left of its input and of its room. */
struct spw_flow {
	const uint8_t *from;
	size_t available;
	uint8_t *to;
	size_t room;
	const char *problem; /* of damaged data, if the library tells */
};

enum spw_flow_status {
	SPW_GOES_ON,
	SPW_BLOCK_ENDED,
	SPW_MEMBER_ENDED,
	SPW_NO_MEMORY,
	SPW_DAMAGED,
};

/* What the header of a bzip2 or xz member and its blocks so far have established. It is stored. */
struct spw_past {
	uint32_t checksum; /* which the member's end must confirm */
	uint32_t setting;  /* of the header: bzip2's level as a character, or xz's kind of check */
	uint32_t blocks;
};

/* Adds later blocks, whose checksum was begun from 0. This is bzip2's rule, and serves xz too. */
static inline void spw_past_add(struct spw_past *past, uint32_t blocks, uint32_t checksum)
{
	for (uint32_t i = 0; i < blocks % 32; i++)
		past->checksum = past->checksum << 1 | past->checksum >> 31;
	past->checksum ^= checksum;
	past->blocks += blocks;
}

#endif
