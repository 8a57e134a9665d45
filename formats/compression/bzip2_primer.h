/*
 * formats/compression/bzip2_primer.h - entering a bzip2 stream between two of its blocks.
 *
 * Blocks are independent, but libbz2 starts only at a stream's header. And it could not simply be
 * given a header and then a later block: blocks start at any bit, and the stream ends with a
 * checksum over all of them. A *primer* stands in for all that came before. It is a header and one
 * tiny block, which ends at the right bit and has the checksum of the blocks that it replaces.
 */
#ifndef SPW_FORMATS_COMPRESSION_BZIP2_PRIMER_H
#define SPW_FORMATS_COMPRESSION_BZIP2_PRIMER_H

#include "formats/compression/flow.h"
#include "spill/env.h"

/* How many bytes of the stream spw_bzip2_primer_make() looks at. */
#define SPW_BZIP2_SEAM_SIZE 7
/* Neither a primer nor its text is longer. */
#define SPW_BZIP2_PRIMER_SIZE 1024

struct spw_bzip2_primer {
	uint8_t bytes[SPW_BZIP2_PRIMER_SIZE];
	size_t size;
};

/* True if a block may end in the first of these bytes, since the mark of what comes next follows.
 */
bool spw_bzip2_is_seam(const uint8_t *seam);

/*
 * `seam` starts with the byte that holds the last bit of a block. The primer takes the place of
 * the stream up to and including that byte. SPW_DONE if no block ends there.
 */
int spw_bzip2_primer_make(struct spw_env *env, struct spw_bzip2_primer *primer,
			  struct spw_past past, const uint8_t *seam);

#endif
