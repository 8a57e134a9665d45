/*
 * formats/table/reader.h - the rows that start in a range of an input's positions.
 *
 * A row points to its cells, so it cannot travel as a record. Each batch of this reader is
 * therefore one record, the text that it took, and spw_table_reader_yield() gives the rows.
 */
#ifndef SPW_FORMATS_TABLE_READER_H
#define SPW_FORMATS_TABLE_READER_H

#include "formats/files/reader.h"
#include "formats/table/shaper.h"

/* What a batch holds. It may have no rows. */
struct spw_table_yield {
	const struct spw_row *rows; /* unless the request is for vectors */
	size_t count;
	const struct spw_batch *vectors; /* if it is */
};

/* The reader of every format of table has these. */
struct spw_table_reader_ops {
	struct spw_reader_ops base;
	int (*ask)(struct spw_reader *reader, const void *packed_request,
		   struct spw_complaints complaints);
	struct spw_table_yield (*yield)(const struct spw_reader *reader);
	const void *(*where)(struct spw_reader *reader, size_t number);
};

/* For text. The input must outlive the reader. NULL means that env->error is set. */
struct spw_reader *spw_table_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end);

/* Once, before the first batch. The request must last as long as the process has tasks. */
static inline int spw_table_reader_ask(struct spw_reader *reader, const void *packed_request,
				       struct spw_complaints complaints)
{
	return ((const struct spw_table_reader_ops *)reader->ops)
		->ask(reader, packed_request, complaints);
}

static inline struct spw_table_yield spw_table_reader_yield(const struct spw_reader *reader)
{
	return ((const struct spw_table_reader_ops *)reader->ops)->yield(reader);
}

/* For the reader's `locate`: a selected row of the latest vectors. Valid until the next call. */
static inline const void *spw_table_reader_where(struct spw_reader *reader, size_t number)
{
	return ((const struct spw_table_reader_ops *)reader->ops)->where(reader, number);
}

#endif
