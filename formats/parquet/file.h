/*
 * formats/parquet/file.h - a Parquet file that is open: its schema, and its row groups one by one.
 *
 * The footer describes every chunk of every row group, and so grows with the data. Only the schema
 * and one row group's part of it are held.
 */
#ifndef SPW_FORMATS_PARQUET_FILE_H
#define SPW_FORMATS_PARQUET_FILE_H

#include "formats/parquet/schema.h"

struct spw_chunk {
	uint64_t offset; /* of its first page */
	uint64_t size;   /* as it is stored; only a hint */
	uint64_t entries;
	int64_t nulls; /* negative if unknown */
	uint8_t codec, physical;
	/* Its least and greatest value as a page has them, in the file's `bounds`. */
	bool has_bounds;
	bool has_old_bounds; /* they were compared as signed, whatever the type */
	uint32_t bound_starts[2], bound_sizes[2];
};

/* All zero is closed. */
struct spw_parquet_file {
	struct spw_window window;
	struct spw_arena arena;
	struct spw_schema schema;
	uint64_t rows;
	uint64_t footer;     /* its offset, before which all pages end */
	uint64_t properties; /* the offset of that list in it, or 0 */

	struct spw_thrift_reader reader; /* at the next row group */
	struct spw_buffer text;
	uint64_t groups_left;

	/* The current row group. At first it is an empty one before all others. */
	uint64_t first_row, end_row;
	struct spw_buffer chunks; /* one for each leaf */
	struct spw_buffer bounds;
};

/* Whether a file's name says that it is Parquet. */
bool spw_is_parquet_name(const char *name);

/* Whether the first bytes of a file say so. */
bool spw_is_parquet_start(struct spw_slice start);

/* `file` is closed. It is to be closed even after a failure. */
int spw_parquet_open(struct spw_env *env, struct spw_parquet_file *file,
		     const struct spw_input *input, const struct spw_input_file *source);
void spw_parquet_close(struct spw_env *env, struct spw_parquet_file *file);

/* Moves on to the row group that holds a row, which must lie past the current one. */
int spw_parquet_find_group(struct spw_parquet_file *file, uint64_t row);

/*
 * Appends the properties in which writers say more about the types than Parquet's schema can, such
 * as time zones. Each is a key and a value that end with NUL. No row group can be read after this.
 */
int spw_parquet_type_properties(struct spw_parquet_file *file, struct spw_buffer *properties);

#endif
