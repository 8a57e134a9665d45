#include "engine/query/vectors/frame.h"

/* Where a column lies: in a vector, in a table's vector, or in a field of some rows. */
struct sql_lane {
	struct sql_vector vector;
	const struct spw_vector *imported;
	const struct sql_field *field;
	const uint8_t *const *rows; /* that hold the field */
};

/* A frame's rows in one of its ancestors, kept for later calls of sql_frame_rows_in(). */
struct sql_descent {
	const uint32_t *rows;
	struct sql_descent *next;
};

struct sql_frame *sql_frame_new(struct sql_context *context, size_t width, size_t count)
{
	struct sql_frame *frame = sql_take_zeros(context, sizeof(*frame) + width * sizeof(void *));

	frame->context = context;
	frame->count = count;
	frame->width = width;
	frame->lanes = (struct sql_lane **)(frame + 1);
	return frame;
}

struct sql_frame *sql_frame_pick(const struct sql_frame *parent, const uint32_t *rows, size_t count)
{
	struct sql_frame *frame = sql_frame_new(parent->context, parent->width, count);

	frame->parent = parent;
	frame->rows = rows;
	return frame;
}

static const uint32_t *compose(const struct sql_frame *frame, const uint32_t *outer,
			       const uint32_t *inner)
{
	uint32_t *rows;

	if (outer == NULL || inner == NULL)
		return outer != NULL ? outer : inner;
	rows = sql_rows_new(frame->context, frame->count);
	for (size_t i = 0; i < frame->count; i++)
		rows[i] = outer[inner[i]];
	return rows;
}

const uint32_t *sql_frame_rows_in(struct sql_frame *frame, const struct sql_frame *ancestor)
{
	struct sql_descent **link = &frame->descents;
	const uint32_t *rows = NULL;

	/* The list has the ancestors in order, as far up as any call has gone. */
	for (const struct sql_frame *child = frame; child != ancestor; child = child->parent) {
		assert(child->parent != NULL);
		if (*link == NULL) {
			*link = sql_take(frame->context, sizeof(**link));
			**link = (struct sql_descent){ compose(frame, child->rows, rows) };
		}
		rows = (*link)->rows;
		link = &(*link)->next;
	}
	return rows;
}

static void set_lane(struct sql_frame *frame, const struct sql_expr *column, struct sql_lane lane)
{
	assert(column->kind == SQL_COLUMN && (size_t)column->number < frame->width);
	frame->lanes[column->number] =
		memcpy(sql_take(frame->context, sizeof(lane)), &lane, sizeof(lane));
}

void sql_frame_set(struct sql_frame *frame, const struct sql_expr *column, struct sql_vector vector)
{
	set_lane(frame, column, (struct sql_lane){ .vector = vector });
}

void sql_frame_set_fields(struct sql_frame *frame, const struct sql_layout *layout,
			  const uint8_t *const *rows)
{
	for (size_t i = 0; i < layout->count; i++)
		set_lane(frame, layout->fields[i].column,
			 (struct sql_lane){ .field = &layout->fields[i], .rows = rows });
}

struct sql_frame *sql_frame_of_batch(struct sql_context *context, size_t width,
				     struct sql_list columns, const struct spw_batch *batch)
{
	struct sql_frame *frame = sql_frame_new(context, width, batch->count);

	for (size_t i = 0; i < columns.count; i++)
		set_lane(frame, columns.items[i],
			 (struct sql_lane){ .imported = &batch->columns[i] });
	return batch->selection != NULL ? sql_frame_pick(frame, batch->selection, batch->count)
					: frame;
}

struct sql_vector sql_frame_get(struct sql_frame *frame, const struct sql_expr *column)
{
	const struct sql_frame *holder = frame;
	const struct sql_lane *lane;
	const uint32_t *rows;
	struct sql_vector vector;

	assert((size_t)column->number < frame->width);
	while ((lane = holder->lanes[column->number]) == NULL) {
		holder = holder->parent;
		assert(holder != NULL);
	}
	rows = sql_frame_rows_in(frame, holder);
	if (lane->imported != NULL)
		vector = sql_import(frame->context, lane->imported, rows, frame->count);
	else if (lane->field != NULL)
		vector = sql_field_gather(frame->context, lane->field, lane->rows, rows,
					  frame->count);
	else if (rows != NULL)
		vector = sql_gather(frame->context, sql_expr_class(column), lane->vector, rows,
				    frame->count);
	else
		return lane->vector;
	sql_frame_set(frame, column, vector);
	return vector;
}

struct sql_vector sql_frame_variable(struct sql_frame *frame, const struct sql_expr *variable)
{
	const struct sql_frame *holder = frame;
	struct sql_vector vector;
	const uint32_t *rows;

	while (holder->variables == NULL ||
	       (uint64_t)(variable->number - holder->first_variable) > 1) {
		holder = holder->parent;
		assert(holder != NULL);
	}
	vector = holder->variables[variable->number - holder->first_variable];
	rows = sql_frame_rows_in(frame, holder);
	if (rows == NULL)
		return vector;
	return sql_gather(frame->context, sql_expr_class(variable), vector, rows, frame->count);
}
