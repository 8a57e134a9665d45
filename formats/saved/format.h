/*
 * formats/saved/format.h - the format of spw_save(): a head, blocks, and an empty block as the
 * tail.
 *
 * A record is its key's size and its value's, as varints, then the key and the value.
 *
 * Invariants:
 *  - The marker starts every block and occurs nowhere else, so a reader finds its footing
 *    at any offset. A block that would hold it is stored under a mask that hides it.
 *  - A block has at most 32 batches and at least 40 bytes, so each batch can have a position. Batch
 * N of the block at offset B counts as lying at B + N, which lets a range of positions end after
 * any batch.
 */
#ifndef SPW_FORMATS_SAVED_FORMAT_H
#define SPW_FORMATS_SAVED_FORMAT_H

#include "spill/sink.h"

#define SPW_SAVED_MAGIC "\x89SPW\r\n\x1a\n"
#define SPW_SAVED_VERSION 1
/* No byte repeats, so no occurrence can overlap another. */
#define SPW_SAVED_MARKER "\xf5\xc1\x9e\xb7\xfa\x8d\xd3\xe6"
#define SPW_SAVED_MARKER_SIZE 8
#define SPW_SAVED_PAYLOAD (64 * SPW_KIB) /* at most, stored or not */
#define SPW_SAVED_BATCHES 32             /* of SPW_BATCH records in a block, at most */

struct spw_saved_head {
	char magic[8];
	uint32_t version;
};

enum spw_saved_kind {
	SPW_SAVED_RECORDS = 1, /* whole ones */
	SPW_SAVED_LONG,        /* the start of one record that no block can hold */
	SPW_SAVED_CONTINUED,   /* more of it */
	SPW_SAVED_TAIL,
};

struct spw_saved_header {
	char marker[SPW_SAVED_MARKER_SIZE];
	uint64_t mask;     /* XORed over the stored payload; almost always 0 */
	uint64_t checksum; /* of the payload as it lies in the file, seeded by the mask */
	uint32_t size;
	uint32_t stored_size; /* less than `size` if the payload is a zstd frame */
	uint32_t kind;
	uint32_t header_checksum;
};

#define SPW_SAVED_BLOCK (sizeof(struct spw_saved_header) + SPW_SAVED_PAYLOAD)

_Static_assert(sizeof(struct spw_saved_header) == 40, "the header is stored as it is");
_Static_assert(SPW_SAVED_BATCHES <= sizeof(struct spw_saved_header), "a position per batch");

/* Fills in the header at `block`, for the stored payload that follows it. */
void spw_saved_seal(uint8_t *block, enum spw_saved_kind kind, size_t size, size_t stored_size);

bool spw_saved_header_valid(const struct spw_saved_header *header);

/* Checks a padded payload and takes its mask off. */
bool spw_saved_unseal(const struct spw_saved_header *header, uint8_t *payload);

#endif
