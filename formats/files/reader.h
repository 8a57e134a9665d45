/*
 * formats/files/reader.h - the records that start in a range of an input's positions.
 *
 * A reader takes its memory from the budget, refuses a record over env->largest_record, and fails
 * with SPW_EDATA for bad input. Its records are *padded*: see spill/bytes.h.
 *
 * Invariant: however the positions are divided into ranges, their readers together yield each
 * record once, in order.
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
	 * Ends the reading after any batch. Gives a position, above the reader's start, from which
	 * a new reader would yield exactly the remaining records. Fails if a file changed while it
	 * was read.
	 */
	int (*stop)(struct spw_reader *reader, uint64_t *position);
	/*
	 * Tells where a range would start whose first records are `rest`: the last `count` of the
	 * latest batch. This lets a slow task end inside a batch. May be NULL.
	 */
	uint64_t (*tell)(struct spw_reader *reader, const struct spw_record *rest, size_t count);
	/*
	 * The same for a place inside the latest batch's one record, if that is a block of lines.
	 * False unless a line starts at `where`, and others come before it. May be NULL.
	 */
	bool (*divide)(struct spw_reader *reader, const void *where, uint64_t *position);
	/* For a byte of the last batch. SPW_DONE if `where` is none. May be NULL. */
	int (*origin)(struct spw_reader *reader, const void *where, struct spw_origin *origin);
	/* The same, for spw_rank(). */
	int (*rank)(struct spw_reader *reader, const void *where, struct spw_rank *rank);
	/* Writes "FILE, line N" for such a byte. Slow; false if `where` is none. May be NULL. */
	bool (*locate)(struct spw_reader *reader, const void *where, char *text, size_t size);
	/* Frees what it points to. May be NULL. */
	void (*release)(struct spw_reader *reader);
};

enum spw_stopping {
	SPW_MAY_STOP,
	SPW_CANNOT_STOP, /* no position lies between the latest batch and the next */
	SPW_SHOULD_STOP, /* the task's result is growing large */
};

/* The first member of each implementation, which comes from spw_new(). */
struct spw_reader {
	const struct spw_reader_ops *ops;
	struct spw_env *env;
	enum spw_stopping stopping; /* after the latest batch */
	uint64_t extent; /* the positions that this covers, if the size of its records does not tell
			  */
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

#endif
