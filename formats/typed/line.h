/* formats/typed/line.h - a row of CSV, TSV or JSON that is written from values. */
#ifndef SPW_FORMATS_TYPED_LINE_H
#define SPW_FORMATS_TYPED_LINE_H

#include "formats/columns/type.h"

#include <spillway/table.h>

/*
 * Calls go: begin, a put for each column, end. They append to `out`, and fail with SPW_EDATA if
 * JSON is given text that is no UTF-8.
 */
struct spw_line {
	struct spw_env *env;
	struct spw_dialect dialect;
	struct spw_buffer *out;
	struct spw_buffer text; /* of one value */
	size_t start, cells;
	size_t escaped; /* cells whose tabs or line breaks the dialect cannot hold, in all lines */
};

static inline void spw_line_begin(struct spw_line *line)
{
	line->start = line->out->size;
	line->cells = 0;
}

/* A literal has no quotes in JSON, and is null if it is empty. */
int spw_line_put(struct spw_line *line, const char *label, struct spw_slice text, bool is_literal);
int spw_line_put_value(struct spw_line *line, const char *label, const struct spw_vector *vector,
		       size_t row);

/* It adds no line end. A part of a row never gets SPW_EMPTY_ROW_MARK. */
int spw_line_end(struct spw_line *line, bool is_partial);

#endif
