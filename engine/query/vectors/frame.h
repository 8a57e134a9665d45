/*
 * engine/query/vectors/frame.h - a batch of rows, whose columns become vectors only when they are
 * used.
 *
 * A filter or a join copies no column. It makes a frame that lists some rows of its parent. The
 * first use of a column then gathers it from wherever it lies: a table's batch, rows of bytes, or a
 * vector of an ancestor. So a column that is needed only after three joins is touched once, for the
 * rows that are left.
 *
 * Invariant: using a frame changes no other. So the scratch memory that was taken since a frame was
 * made may be given back once that frame is done with.
 */
#ifndef SPW_ENGINE_QUERY_VECTORS_FRAME_H
#define SPW_ENGINE_QUERY_VECTORS_FRAME_H

#include "engine/query/vectors/layout.h"

struct sql_frame {
	struct sql_context *context;
	size_t count;
	const struct sql_frame *parent;
	const uint32_t *rows; /* of the parent. NULL is its first ones. */
	size_t width;
	/* By a column's number: where it lies, unless an ancestor has it. */
	struct sql_lane **lanes;
	struct sql_descent *descents;
	const struct sql_vector *variables; /* a lambda's two variables, or NULL */
	int64_t first_variable;
};

struct sql_frame *sql_frame_new(struct sql_context *context, size_t width, size_t count);

/* A frame of these rows of another. They may repeat. */
struct sql_frame *sql_frame_pick(const struct sql_frame *parent, const uint32_t *rows,
				 size_t count);

/* Which rows of an ancestor a frame has. NULL is its first ones. */
const uint32_t *sql_frame_rows_in(struct sql_frame *frame, const struct sql_frame *ancestor);

/* These give a frame its columns. */
void sql_frame_set(struct sql_frame *frame, const struct sql_expr *column,
		   struct sql_vector vector);
void sql_frame_set_fields(struct sql_frame *frame, const struct sql_layout *layout,
			  const uint8_t *const *rows);
struct sql_frame *sql_frame_of_batch(struct sql_context *context, size_t width,
				     struct sql_list columns, const struct spw_batch *batch);

struct sql_vector sql_frame_get(struct sql_frame *frame, const struct sql_expr *column);
struct sql_vector sql_frame_variable(struct sql_frame *frame, const struct sql_expr *variable);

#endif
