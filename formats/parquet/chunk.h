/*
 * formats/parquet/chunk.h - writing one leaf of a row group as pages.
 *
 * A chunk has a dictionary if all its values fit a small one, and repeat. Otherwise integers are
 * written as differences, where those are small, and the rest plainly. All pages get zstd and a
 * checksum.
 *
 * Invariant: the bytes depend on the entries alone, and not on how the stash has divided them.
 */
#ifndef SPW_FORMATS_PARQUET_CHUNK_H
#define SPW_FORMATS_PARQUET_CHUNK_H

#include "formats/output/encoder.h"
#include "formats/parquet/distinct.h"
#include "formats/parquet/statistics.h"

/* What the footer must say of a chunk. It is followed by the bytes of its two bounds. */
struct spw_chunk_note {
	uint64_t stored_size, size; /* with the headers of its pages */
	uint64_t entries, nulls;
	uint32_t dictionary_size; /* stored; 0 if it has none */
	uint16_t encodings;       /* a bit for each */
	uint8_t has_bounds;
	uint8_t bound_sizes[2];
	uint8_t unused[7];
};

/* Buffers that serve one chunk after another. All zero but for the first three is ready. */
struct spw_chunk_writer {
	struct spw_stash *stash;
	struct spw_byte_sink out;
	size_t most_held; /* bytes of pages that may wait in memory for their dictionary */

	struct spw_buffer page[SPW_STREAMS]; /* its entries, as the stash has them */
	struct spw_buffer numbers;           /* its levels or indexes, as uint32_t */
	struct spw_buffer encoded, compressed, header, held;
	struct spw_buffer compressor_room;
	struct ZSTD_CCtx_s *compressor;
	struct spw_distinct_values dictionary;
};

/* For a stash that is closed, and has so many pieces. Appends the chunk's note to `notes`, and adds
 * its size to `*stored_size`. */
int spw_chunk_write(struct spw_chunk_writer *writer, size_t leaf, size_t pieces,
		    struct spw_buffer *notes, uint64_t *stored_size);

void spw_chunk_writer_release(struct spw_env *env, struct spw_chunk_writer *writer);

#endif
