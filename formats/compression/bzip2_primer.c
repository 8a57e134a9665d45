#include "formats/compression/bzip2_primer.h"

#include "formats/compression/library_memory.h"

#include <bzlib.h>
#include <isa-l/crc.h>

#define BLOCK_MARK UINT64_C(0x314159265359)
#define END_MARK UINT64_C(0x177245385090)
#define MARK_MASK UINT64_C(0xffffffffffff)
#define TRAILER_SIZE 10 /* the end mark and the checksum */
#define LEVEL_INDEX 3   /* in the header */
#define POLYNOMIAL UINT32_C(0x04c11db7)
/* Each try ends at the right bit with a chance of one in eight. */
#define MOST_TRIES 256

/* How many bits of the seam's first byte belong to the mark that follows a block, or -1. */
static int count_spare_bits(const uint8_t *seam)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < SPW_BZIP2_SEAM_SIZE; i++)
		bits = bits << 8 | seam[i];
	for (int spare = 0; spare < 8; spare++) {
		uint64_t mark = bits >> spare & MARK_MASK;

		if (mark == BLOCK_MARK || mark == END_MARK)
			return spare;
	}
	return -1;
}

bool spw_bzip2_is_seam(const uint8_t *seam)
{
	return count_spare_bits(seam) >= 0;
}

/* Appends the four bytes that give the text this checksum, by running the CRC backwards. */
static void force_checksum(uint8_t *text, size_t size, uint32_t checksum)
{
	uint32_t state = ~checksum;

	for (int bit = 0; bit < 32; bit++)
		state = (state & 1) != 0 ? (state ^ POLYNOMIAL) >> 1 | UINT32_C(1) << 31
					 : state >> 1;
	state = __builtin_bswap32(state ^ ~crc32_ieee(0, text, size));
	memcpy(text + size, &state, sizeof(state));
}

static int compress(struct spw_env *env, struct spw_bzip2_primer *primer, uint8_t *text,
		    size_t size)
{
	struct spw_library_memory heap = { .env = env };
	bz_stream stream = { .next_in = (char *)text,
			     .avail_in = size,
			     .next_out = (char *)primer->bytes,
			     .avail_out = sizeof(primer->bytes),
			     .bzalloc = spw_library_memory_allocate_ints,
			     .bzfree = spw_library_memory_free,
			     .opaque = &heap };
	int rc = BZ2_bzCompressInit(&stream, 1, 0, 0) == BZ_OK ? SPW_OK : (int)env->error.code;

	if (rc == SPW_OK && BZ2_bzCompress(&stream, BZ_FINISH) != BZ_STREAM_END)
		rc = spw_error_set(&env->error, SPW_EINVAL, "libbz2 failed to compress a block");
	primer->size = stream.total_out_lo32;
	spw_library_memory_release(&heap);
	return rc;
}

int spw_bzip2_primer_make(struct spw_env *env, struct spw_bzip2_primer *primer,
			  struct spw_past past, const uint8_t *seam)
{
	uint8_t text[MOST_TRIES + sizeof(past.checksum)];
	int spare = count_spare_bits(seam);

	for (size_t size = 1; size <= MOST_TRIES && spare >= 0; size++) {
		uint8_t spare_mask = (uint8_t)((1U << spare) - 1);
		uint8_t *last;
		int rc;

		text[size - 1] = (uint8_t)(size * size);
		force_checksum(text, size, past.checksum);
		rc = compress(env, primer, text, size + sizeof(past.checksum));
		if (rc < 0)
			return rc;
		primer->size -= TRAILER_SIZE;
		last = &primer->bytes[primer->size - 1];
		if (count_spare_bits(last) == spare) {
			*last = (uint8_t)((*last & ~spare_mask) | (seam[0] & spare_mask));
			primer->bytes[LEVEL_INDEX] = (uint8_t)past.setting;
			return SPW_OK;
		}
	}
	return SPW_DONE;
}
