/*
 * formats/table/reader.h - the rows that start in a range of an input's positions.
 *
 * A row points to its cells, so it cannot travel as a record. Each batch of this reader is
 * therefore one record, the text that it took, and spw_table_reader_rows() gives the rows.
 */
#ifndef SPW_FORMATS_TABLE_READER_H
#define SPW_FORMATS_TABLE_READER_H

#include "formats/files/reader.h"
#include "formats/table/shaper.h"

/* The input must outlive the reader. NULL means that env->error is set. */
struct spw_reader *spw_table_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end);

/* Once, before the first batch. */
int spw_table_reader_ask(struct spw_reader *reader, const void *packed_request,
			 struct spw_complaints complaints);

/* The rows of the last batch. There may be none. */
const struct spw_row *spw_table_reader_rows(const struct spw_reader *reader, size_t *count);

#endif
