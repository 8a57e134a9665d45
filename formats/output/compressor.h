/*
 * formats/output/compressor.h - turning one block of an output's text into a gzip or zstd member.
 *
 * A part is cut every SPW_MEMBER_TEXT bytes, and each block becomes a member that depends on no
 * other. So the bytes are the same wherever tasks end, and whichever process compresses a block.
 */
#ifndef SPW_FORMATS_OUTPUT_COMPRESSOR_H
#define SPW_FORMATS_OUTPUT_COMPRESSOR_H

#include "formats/compression/archive.h"
#include "spill/env.h"

#define SPW_MEMBER_TEXT (256 * SPW_KIB)

struct spw_compressor;

/* For SPW_GZIP or SPW_ZSTD. After a failure `*result`, if set, is still to be freed. */
int spw_compressor_new(struct spw_compressor **result, struct spw_env *env,
		       enum spw_archive archive);

/* The block may be short, or empty. The member is valid until the next call. */
int spw_compressor_run(struct spw_compressor *compressor, struct spw_slice block,
		       struct spw_slice *member);

/* Accepts NULL. */
void spw_compressor_free(struct spw_compressor *compressor);

#endif
