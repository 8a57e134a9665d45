#include "formats/saved/format.h"

#include "spill/hash.h"

static uint32_t header_checksum(const struct spw_saved_header *header)
{
	return (uint32_t)spw_hash(header, offsetof(struct spw_saved_header, header_checksum), 0);
}

/* Is its own inverse. Runs into the padding. */
static void apply_mask(uint8_t *payload, size_t size, uint64_t mask)
{
	for (size_t at = 0; at < size && mask != 0; at += sizeof(mask)) {
		uint64_t word = spw_load64(payload + at) ^ mask;

		memcpy(payload + at, &word, sizeof(word));
	}
}

void spw_saved_seal(uint8_t *block, enum spw_saved_kind kind, size_t size, size_t stored_size)
{
	struct spw_saved_header header = { .size = (uint32_t)size,
					   .stored_size = (uint32_t)stored_size,
					   .kind = kind };
	uint8_t *payload = block + sizeof(header);

	memcpy(header.marker, SPW_SAVED_MARKER, sizeof(header.marker));
	for (;;) {
		apply_mask(payload, stored_size, header.mask);
		header.checksum = spw_hash(payload, stored_size, header.mask);
		header.header_checksum = header_checksum(&header);
		memcpy(block, &header, sizeof(header));
		if (memmem(block + 1, sizeof(header) + stored_size - 1, SPW_SAVED_MARKER,
			   SPW_SAVED_MARKER_SIZE) == NULL)
			return;
		/* Each byte rules out one mask in 2^64, so the next try all but surely does. */
		apply_mask(payload, stored_size, header.mask);
		header.mask = header.checksum;
	}
}

bool spw_saved_header_valid(const struct spw_saved_header *header)
{
	return memcmp(header->marker, SPW_SAVED_MARKER, sizeof(header->marker)) == 0 &&
	       header->header_checksum == header_checksum(header) &&
	       header->kind >= SPW_SAVED_RECORDS && header->kind <= SPW_SAVED_TAIL &&
	       header->size <= SPW_SAVED_PAYLOAD && header->stored_size <= header->size &&
	       (header->size == 0) == (header->kind == SPW_SAVED_TAIL);
}

bool spw_saved_unseal(const struct spw_saved_header *header, uint8_t *payload)
{
	if (spw_hash(payload, header->stored_size, header->mask) != header->checksum)
		return false;
	apply_mask(payload, header->stored_size, header->mask);
	return true;
}
