/*
 * formats/parquet/writer.h - from batches to row groups, and from their notes to a footer.
 *
 * A row group holds no offsets, so tasks write theirs side by side, and they are joined afterwards.
 * Each leaves a *note* of what the footer must say about it.
 */
#ifndef SPW_FORMATS_PARQUET_WRITER_H
#define SPW_FORMATS_PARQUET_WRITER_H

#include "formats/parquet/chunk.h"

/* It is followed by the note of each chunk. */
struct spw_group_note {
	uint64_t rows;
	uint64_t stored_size; /* of the row group, which ends where its note is left */
};

struct spw_parquet_writer {
	struct spw_stash stash;
	struct spw_chunk_writer chunks;
	size_t rows; /* in the stash */
	struct spw_buffer note;
	struct spw_byte_sink notes;
};

/* `writer` is all zero. `columns` is a struct. Row groups go to `out`, and their notes to `notes`.
 */
int spw_parquet_writer_init(struct spw_parquet_writer *writer, struct spw_env *env,
			    const struct spw_type *columns, struct spw_byte_sink out,
			    struct spw_byte_sink notes);
void spw_parquet_writer_release(struct spw_parquet_writer *writer);

/* The vectors have the columns' types, but one that is all null may have any. */
int spw_parquet_writer_add(struct spw_parquet_writer *writer, const struct spw_batch *batch);

/* Ends the row group, if it has any rows. */
int spw_parquet_writer_flush(struct spw_parquet_writer *writer);

/*
 * Its records are bytes of row groups, and their notes. The style's header is the columns' type,
 * and then any properties, as keys and values. Each of those ends with NUL. See footer.c.
 */
extern const struct spw_output_format spw_parquet_output;

#endif
