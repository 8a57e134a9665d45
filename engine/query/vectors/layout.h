/*
 * engine/query/vectors/layout.h - rows as bytes, for a shuffle, a join's table or a window.
 *
 * A row is a bit for each field that is null, then a fixed part for each field, and then the bytes
 * of its strings. A string's fixed part is the offset of its end. So any field is found without
 * looking at the others, and a row tells its own size.
 */
#ifndef SPW_ENGINE_QUERY_VECTORS_LAYOUT_H
#define SPW_ENGINE_QUERY_VECTORS_LAYOUT_H

#include "engine/query/base/expr.h"
#include "engine/query/vectors/vector.h"

struct sql_field {
	struct sql_expr *column;
	enum sql_class class;
	uint32_t index, offset, width;
	uint32_t previous;   /* of a string: the offset of the string before it, or 0 */
	uint32_t fixed_size; /* of the row */
};

struct sql_layout {
	struct sql_field *fields;
	size_t count;
	uint32_t fixed_size;
	uint32_t last_string;    /* its offset, or 0 */
	const uint8_t *null_row; /* in which every field is null */
};

struct sql_layout sql_layout_of(struct sql_context *context, struct sql_list columns);

static inline size_t sql_row_size(const struct sql_layout *layout, const uint8_t *row)
{
	return layout->last_string > 0 ? spw_load32(row + layout->last_string) : layout->fixed_size;
}

struct sql_item sql_field_read(const struct sql_field *field, const uint8_t *row);

/* The field of these rows, or with `picks` of those among them. */
struct sql_vector sql_field_gather(struct sql_context *context, const struct sql_field *field,
				   const uint8_t *const *rows, const uint32_t *picks, size_t count);

/* Makes rows in scratch memory, from a vector for each field. */
struct spw_slice *sql_rows_write(struct sql_context *context, const struct sql_layout *layout,
				 const struct sql_vector *vectors, size_t count);

#endif
