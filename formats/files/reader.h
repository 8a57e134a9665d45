/*
 * formats/files/reader.h - the records that start in a range of an input's positions.
 *
 * Invariant: however the positions are divided into ranges, their readers together
 * yield each record once, in order.
 */
#ifndef SPW_FORMATS_FILES_READER_H
#define SPW_FORMATS_FILES_READER_H

#include "formats/files/input.h"
#include "spill/sink.h"

#include <spillway/dataset.h>

struct spw_reader;

struct spw_reader_ops {
	/* Lends 1 to SPW_BATCH padded records of one file, or returns SPW_DONE. */
	int (*next)(struct spw_reader *reader, struct spw_record **records, size_t *count);
	/*
	 * Ends the reading after any batch. Tells where the range of the records not yet
	 * lent starts, past the reader's own start, and fails if a file that was read changed.
	 */
	int (*stop)(struct spw_reader *reader, uint64_t *position);
	/* For a byte of the last batch. SPW_DONE if `where` is none. May be NULL. */
	int (*origin)(struct spw_reader *reader, const void *where, struct spw_origin *origin);
	/* Writes "FILE, line N" for such a byte. Slow; false if `where` is none. May be NULL. */
	bool (*locate)(struct spw_reader *reader, const void *where, char *text, size_t size);
	/* Frees what it points to. May be NULL. */
	void (*release)(struct spw_reader *reader);
};

/* The first member of each implementation, which comes from spw_new(). */
struct spw_reader {
	const struct spw_reader_ops *ops;
	struct spw_env *env;
};

/* Accepts NULL. */
static inline void spw_reader_free(struct spw_reader *reader)
{
	if (reader == NULL)
		return;
	if (reader->ops->release != NULL)
		reader->ops->release(reader);
	spw_delete(reader->env, reader);
}

/* The input must outlive the reader. NULL means that env->error is set. */
struct spw_reader *spw_text_reader_new(struct spw_env *env, const struct spw_input *input,
				       enum spw_text_unit unit, uint64_t start, uint64_t end);

/* For files in the format of spw_save(). */
struct spw_reader *spw_saved_reader_new(struct spw_env *env, const struct spw_input *input,
					uint64_t start, uint64_t end);

#endif
