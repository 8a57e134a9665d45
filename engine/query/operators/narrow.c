/* engine/query/operators/narrow.c - the steps that look at one row at a time, and keep nothing. */
#include "engine/query/operators/pipeline.h"

static void filter(struct sql_step *step, struct sql_frame *frame)
{
	sql_pass_on(step, sql_filter(frame, step->conditions));
}

const struct sql_step_ops sql_filter_step = { .push = filter };

static void extend(struct sql_step *step, struct sql_frame *frame)
{
	for (size_t i = 0; i < step->columns.count; i++)
		sql_frame_set(frame, step->columns.items[i],
			      sql_evaluate(frame, step->values.items[i]));
	sql_pass_on(step, frame);
}

const struct sql_step_ops sql_extend_step = { .push = extend };

/*
 * Each batch goes through all rounds, so the order of rows from different rounds depends on the
 * batches. That is harmless: the aggregate that follows puts them in different groups.
 */
static void expand(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_mark mark = sql_stack_mark(&frame->context->scratch);

	for (size_t first = 0; first < step->values.count; first += step->columns.count) {
		struct sql_frame *round = sql_frame_pick(frame, NULL, frame->count);

		for (size_t i = 0; i < step->columns.count; i++)
			sql_frame_set(round, step->columns.items[i],
				      sql_evaluate(round, step->values.items[first + i]));
		sql_pass_on(step, round);
		sql_rewind(frame->context, mark);
	}
}

const struct sql_step_ops sql_expand_step = { .push = expand };

/* How far an explode has come. */
struct explosion {
	size_t row;
	int64_t position;
	struct spw_slice rest; /* of the row's array */
};

static void explode_batch(struct sql_step *step, const struct sql_frame *frame,
			  struct sql_vector arrays, struct explosion *at)
{
	struct sql_context *context = frame->context;
	const struct sql_expr *item = step->columns.items[1];
	bool counts = sql_expr_class(step->values.items[0]) == SQL_INTEGER;
	size_t room = step->pipeline->batch_rows;
	uint32_t *rows = sql_rows_new(context, room);
	struct sql_vector positions = sql_vector_new(context, SQL_INTEGER, room);
	struct sql_vector items = sql_vector_new(context, sql_expr_class(item), room);
	struct sql_frame *result = sql_frame_pick(frame, rows, 0);

	while (result->count < room && at->row < frame->count) {
		struct sql_item next;
		bool has_more;

		if (at->position == 0 && !counts)
			at->rest = arrays.bytes[at->row];
		has_more = counts ? at->position < arrays.integers[at->row] : at->rest.size > 0;
		if (has_more || (at->position == 0 && step->numbers.join == SQL_LEFT)) {
			next = has_more && !counts ? sql_item_take(item->type, &at->rest)
						   : sql_null_item(item->type);
			positions.integers[result->count] = at->position;
			sql_value_set(items, sql_expr_class(item), result->count, next.value);
			if (next.is_null)
				sql_null_set(context, &items, item->type, result->count, room);
			if (!has_more)
				sql_null_set(context, &positions, &sql_int, result->count, room);
			rows[result->count++] = (uint32_t)at->row;
		}
		at->position = has_more ? at->position + 1 : 0;
		at->row += !has_more;
	}
	sql_frame_set(result, step->columns.items[0], positions);
	sql_frame_set(result, item, items);
	sql_pass_on(step, result);
}

static void explode(struct sql_step *step, struct sql_frame *frame)
{
	struct sql_vector arrays = sql_evaluate(frame, step->values.items[0]);
	struct sql_mark mark = sql_stack_mark(&frame->context->scratch);

	for (struct explosion at = { 0 }; at.row < frame->count; sql_rewind(frame->context, mark))
		explode_batch(step, frame, arrays, &at);
}

const struct sql_step_ops sql_explode_step = { .push = explode };
