/* engine/query/operators/packed_rows.c - the step that reads the rows of a program's dataset. */
#include "engine/query/operators/pipeline.h"
#include "engine/query/vectors/packed.h"

#include <spillway/sql_tree.h>

static void read_column(struct sql_frame *frame, const struct sql_expr *column,
			struct spw_slice *rows)
{
	struct sql_vector vector =
		sql_vector_new(frame->context, sql_expr_class(column), frame->count);

	for (size_t row = 0; row < frame->count; row++) {
		struct sql_item item =
			sql_item_take_checked(frame->context, column->type, &rows[row]);

		sql_item_set(frame->context, &vector, column->type, row, item, frame->count);
	}
	sql_frame_set(frame, column, vector);
}

static void skip_column(struct sql_frame *frame, struct spw_slice *rows)
{
	struct spw_slice unused;

	for (size_t row = 0; row < frame->count; row++) {
		if (!spw_packed_take(&rows[row], &unused))
			sql_fail(frame->context, "a packed row lacks a cell");
	}
}

static void read_packed(struct sql_step *step, const struct spw_record *records, size_t count)
{
	struct sql_frame *frame = sql_step_frame(step, count);
	struct spw_slice *rows = sql_take(frame->context, count * sizeof(*rows));

	for (size_t i = 0; i < count; i++)
		rows[i] = records[i].key;
	SQL_EACH (const struct sql_expr, column, step->values) {
		if (column->kind == SQL_COLUMN)
			read_column(frame, column, rows);
		else
			skip_column(frame, rows);
	}
	sql_pass_on(step, frame);
}

const struct sql_step_ops sql_read_packed_step = { .read = read_packed };
