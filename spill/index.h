/*
 * spill/index.h - the first key of each block, in pages that are read one at a time.
 *
 * Indexes grow with the data, so nothing holds a whole one. Nor does a reader hold
 * a descriptor: the pages are in the page cache, and merges need all the descriptors.
 */
#ifndef SPW_SPILL_INDEX_H
#define SPW_SPILL_INDEX_H

#include "spill/run.h"

/*
 * The longest key at which a run can be cut. An index keeps one byte more of a longer
 * key, which is just enough to compare it exactly with every cut.
 */
#define SPW_CUT_KEY_LIMIT ((size_t)512)
#define SPW_INDEX_KEY_LIMIT (SPW_CUT_KEY_LIMIT + 1)

/* Where a block is. */
struct spw_place {
	size_t segment;
	uint64_t offset;   /* in that file */
	uint64_t position; /* the weight of the run's records before it */
};

struct spw_index_entry {
	struct spw_place place;
	struct spw_slice key;
};

/* Adds a block to the pages in `index`, which must have room for one page more. */
void spw_index_add(struct spw_buffer *index, uint64_t offset, uint64_t weight,
		   struct spw_slice key);

/* Checksums the pages for `segment`, whose blocks are all written. */
void spw_index_seal(struct spw_buffer *index, struct spw_segment *segment);

struct spw_index_reader {
	struct spw_env *env;
	struct spw_run run;
	size_t segment;
	uint64_t segment_position;
	size_t page_number;
	size_t next, end; /* the unread entries of the page; 0 before the first page */
	uint8_t page[SPW_PAGE + SPW_PADDING];
};

void spw_index_reader_init(struct spw_index_reader *reader, struct spw_env *env,
			   struct spw_run run);

/* Lends the next entry until the next call, or returns SPW_DONE. */
int spw_index_next(struct spw_index_reader *reader, struct spw_index_entry *entry);

/* Must hold for some leading blocks and for none after them. */
typedef bool spw_index_test(const struct spw_index_entry *entry, const void *argument);

struct spw_boundary {
	bool found;            /* some block passes */
	struct spw_place last; /* the last that does */
	uint64_t last_end;     /* the offset at which it ends */
};

int spw_index_search(struct spw_env *env, struct spw_run run, spw_index_test *test,
		     const void *argument, struct spw_boundary *boundary);

#endif
