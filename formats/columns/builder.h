/*
 * formats/columns/builder.h - a vector under construction.
 *
 * Invariant: in the room that is reserved, all bits of validity are set and all values of a boolean
 * are clear. So adding a row that is neither null nor true touches no bit.
 */
#ifndef SPW_FORMATS_COLUMNS_BUILDER_H
#define SPW_FORMATS_COLUMNS_BUILDER_H

#include "formats/columns/type.h"

struct spw_builder {
	const struct spw_type *type;
	size_t length, null_count;
	size_t room; /* in rows */
	struct spw_buffer validity, offsets;
	struct spw_buffer values; /* its size counts only for a kind that has bytes */
	struct spw_builder *children;
	struct spw_vector *child_vectors;
};

/* `builder` is all zero, and is to be released even after a failure. */
int spw_builder_init(struct spw_env *env, struct spw_builder *builder, const struct spw_type *type);
void spw_builder_release(struct spw_env *env, struct spw_builder *builder);

int spw_builder_grow(struct spw_env *env, struct spw_builder *builder, size_t rows);

/* Makes room for so many more rows, but not for their bytes or children. */
static inline int spw_builder_reserve(struct spw_env *env, struct spw_builder *builder, size_t rows)
{
	return builder->length + rows <= builder->room ? SPW_OK
						       : spw_builder_grow(env, builder, rows);
}

/* Drops the rows from `length` on. */
void spw_builder_truncate(struct spw_builder *builder, size_t length);

/* Valid until the builder changes. */
struct spw_vector spw_builder_vector(struct spw_builder *builder);

/* The rest need room for the row. */

int spw_builder_add_null(struct spw_env *env, struct spw_builder *builder);

/* Where the next value goes, in a kind that has a width. */
static inline uint8_t *spw_builder_next(const struct spw_builder *builder)
{
	return builder->values.data + builder->length * builder->type->width;
}

static inline void spw_builder_add_boolean(struct spw_builder *builder, bool value)
{
	builder->values.data[builder->length / 8] |= (uint8_t)(value << builder->length % 8);
	builder->length++;
}

/* Adds a row that has the bytes, or the child's rows, that were added since the last. */
static inline void spw_builder_end_row(struct spw_builder *builder)
{
	size_t end = builder->children != NULL ? builder->children->length : builder->values.size;

	SPW_ITEMS(builder->offsets, int32_t)[++builder->length] = (int32_t)end;
}

/* For padded bytes. */
static inline int spw_builder_add_bytes(struct spw_env *env, struct spw_builder *builder,
					struct spw_slice bytes)
{
	struct spw_buffer *values = &builder->values;
	int rc = values->size + bytes.size <= values->capacity
			 ? SPW_OK
			 : spw_buffer_grow(env, values, bytes.size);

	if (rc < 0)
		return rc;
	spw_copy(values->data + values->size, bytes.data, bytes.size);
	values->size += bytes.size;
	spw_builder_end_row(builder);
	return SPW_OK;
}

#endif
