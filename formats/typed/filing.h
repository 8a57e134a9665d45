/* formats/typed/filing.h - the folder that a packed row belongs in. */
#ifndef SPW_FORMATS_TYPED_FILING_H
#define SPW_FORMATS_TYPED_FILING_H

#include "formats/columns/cell.h"

/* All zero but for the first two is ready. */
struct spw_filing {
	struct spw_arena arena;
	const uint32_t *levels; /* for each column: its depth among the folders, from 1; or 0 */
	const struct spw_type *columns;
	size_t depth;
	struct spw_filed_column *filed; /* for each level */
	struct spw_buffer path, rest, text;
};

/* `columns` is the notation of a struct. A column that has only cells of text may have any type
 * there. */
int spw_filing_init(struct spw_filing *filing, const char *columns);
void spw_filing_release(struct spw_filing *filing);

/* Gives the folder's path as the key, and as the value the row without those cells. */
int spw_filing_divide(struct spw_filing *filing, struct spw_slice row, struct spw_record *record);

#endif
