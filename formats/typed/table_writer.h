/*
 * formats/typed/table_writer.h - one task's part of an output that is Parquet, or a tree of
 * folders.
 *
 * For a single file or for parts it makes row groups, and leaves their notes for the footer. For a
 * tree it makes a whole file in each folder that it meets, as frames (formats/output/tree.h).
 */
#ifndef SPW_FORMATS_TYPED_TABLE_WRITER_H
#define SPW_FORMATS_TYPED_TABLE_WRITER_H

#include "formats/output/encoder.h"

#include <spillway/table.h>

/*
 * A writer's settings are this, the suffix of a tree's files with a NUL, the columns' type with a
 * NUL, and then the header of text or the properties of Parquet.
 */
struct spw_writer_settings {
	struct spw_dialect dialect;
	bool is_tree;
};

struct spw_table_writer;

/* The task, as far as its writer needs it. */
struct spw_writer_task {
	struct spw_byte_sink out, notes;
	uint64_t number; /* of its files in a tree */
};

/* The settings must outlive it. After a failure `*result`, if set, is still to be freed. */
int spw_table_writer_new(struct spw_table_writer **result, struct spw_env *env,
			 struct spw_slice settings, struct spw_writer_task task);

/* A record's key is the path of its folder, and its value the packed row. */
int spw_table_writer_add_rows(struct spw_table_writer *writer, const struct spw_record *records,
			      size_t count);

/* Not for a tree. */
int spw_table_writer_add_batch(struct spw_table_writer *writer, const struct spw_batch *batch);

/* Tells how many cells TSV could not hold as they were. */
int spw_table_writer_finish(struct spw_table_writer *writer, size_t *escaped);

/* Accepts NULL. */
void spw_table_writer_free(struct spw_table_writer *writer);

#endif
