/*
 * formats/parquet/pages.h - the pages of one chunk, from the file into memory, one at a time.
 *
 * The readers of all leaves share a *pool*: the buffers that only one of them needs at a time, and
 * a limit on the memory that their pages may keep. See overflow.h for what happens past that.
 */
#ifndef SPW_FORMATS_PARQUET_PAGES_H
#define SPW_FORMATS_PARQUET_PAGES_H

#include "formats/files/witness.h"
#include "formats/parquet/file.h"
#include "formats/parquet/values.h"

struct spw_page_pool {
	struct spw_env *env;
	struct spw_parquet_file *file;
	struct spw_buffer header, stored;
	size_t resident, most_resident; /* bytes of pages and dictionaries that leaves keep */

	/* For overflow.c */
	size_t small_page;
	struct spw_file scratch;
	uint64_t scratch_size;
	struct spw_buffer levels[2], staged;
	struct spw_values_out values;
};

void spw_page_pool_release(struct spw_page_pool *pool);

struct spw_page_header {
	uint64_t body; /* the offset past the header */
	uint32_t size, stored_size;
	uint32_t checksum;
	uint32_t entries;
	uint32_t level_sizes[2]; /* in version 2, where the levels are never compressed */
	uint8_t kind, encoding;
	uint8_t level_encodings[2];
	bool has_checksum, is_compressed;
};

/* A page that is being decoded. */
struct spw_page {
	struct spw_buffer bytes;
	struct spw_hybrid levels[2];
	struct spw_page_decoder values;
	size_t left; /* entries */
};

struct spw_pages {
	struct spw_page_pool *pool;
	const struct spw_node *leaf;
	const char *column; /* for messages */
	uint8_t codec;
	uint64_t offset;                          /* of the next header */
	uint64_t left;                            /* entries in the pages from there on */
	struct spw_page_header dictionary_header; /* its `body` is 0 until one has been passed */
	struct spw_dictionary dictionary;         /* loaded only while pages use it */
	/* Leaves take turns, so only a log of their own shows their reads as unbroken stretches. */
	struct spw_witness_log witnesses;
};

int spw_pages_start(struct spw_pages *pages, const struct spw_chunk *chunk);

/* Moves past the next data page, and gives its header. There must be entries left. */
int spw_pages_next(struct spw_pages *pages, struct spw_page_header *header);

/* The memory that this page and its dictionary take once they are loaded. */
size_t spw_pages_cost(const struct spw_pages *pages, const struct spw_page_header *header);

int spw_pages_load(struct spw_pages *pages, const struct spw_page_header *header,
		   struct spw_page *page);

/* Frees the dictionary, and the memory of a page. */
void spw_pages_unload(struct spw_pages *pages, struct spw_page *page);

/* Sets the error that the chunk is damaged, and returns SPW_EDATA. */
int spw_pages_damage(const struct spw_pages *pages, const char *fault);

/* The greatest level of each kind in a leaf. */
static inline unsigned spw_greatest_level(const struct spw_node *leaf, size_t kind)
{
	return kind == SPW_REPETITIONS ? leaf->repetition : leaf->defined;
}

/* Reads definition levels, if the leaf has any, and counts the entries that have values. */
bool spw_page_read_definitions(struct spw_page *page, const struct spw_node *leaf, uint8_t *levels,
			       size_t count, size_t *value_count);

#endif
