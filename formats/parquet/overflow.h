/*
 * formats/parquet/overflow.h - pages for which the leaves have no room.
 *
 * A row needs a page of every leaf at once. Writers make pages and dictionaries of a megabyte or
 * more, so a thousand columns would take gigabytes. A leaf whose page does not fit beside those of
 * the others therefore decodes all of it at once, writes it to a scratch file as small plain pages,
 * and frees it. It then reads the small pages as it would any others.
 */
#ifndef SPW_FORMATS_PARQUET_OVERFLOW_H
#define SPW_FORMATS_PARQUET_OVERFLOW_H

#include "formats/parquet/pages.h"

/* One leaf's part of the pool's scratch file. All zero is empty. */
struct spw_overflow {
	uint64_t start, end; /* of its latest extent, which is its largest, and is used again */
	uint64_t read, written;
};

static inline bool spw_overflow_is_empty(const struct spw_overflow *overflow)
{
	return overflow->read == overflow->written;
}

/* Forgets the small pages that it has. */
static inline void spw_overflow_clear(struct spw_overflow *overflow)
{
	overflow->read = overflow->written = overflow->start;
}

/* Writes all that is left of a page. `*size` gains the bytes that this takes. */
int spw_overflow_write(struct spw_overflow *overflow, const struct spw_pages *pages,
		       struct spw_page *page, size_t *size);

/* Makes `page` the next small page. */
int spw_overflow_read(struct spw_overflow *overflow, const struct spw_pages *pages,
		      struct spw_page *page);

#endif
