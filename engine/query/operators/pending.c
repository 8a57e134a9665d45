/* engine/query/operators/pending.c - gathering rows that come one by one into batches. */
#include "engine/query/operators/pipeline.h"

static void make_room(struct sql_pending *pending)
{
	struct sql_context *context = sql_context_in(pending->step);
	struct sql_list columns = pending->step->columns;
	size_t room = pending->step->pipeline->batch_rows;

	pending->count = 0;
	pending->rows = sql_take(context, room * sizeof(*pending->rows));
	for (size_t i = 0; i < columns.count; i++)
		pending->vectors[i] =
			sql_vector_new(context, sql_expr_class(columns.items[i]), room);
}

void sql_pending_start(struct sql_pending *pending, struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);

	*pending = (struct sql_pending){
		step, sql_layout_of(context, step->carried),
		.vectors = sql_new(context, step->columns.count * sizeof(struct sql_vector)),
		.mark = sql_stack_mark(&context->scratch)
	};
	make_room(pending);
}

void sql_pending_add(struct sql_pending *pending, struct spw_slice carried)
{
	struct sql_pipeline *pipeline = pending->step->pipeline;

	if (carried.size > 0)
		pending->rows[pending->count] = sql_take_copy(&pipeline->context, carried).data;
	if (++pending->count == pipeline->batch_rows ||
	    pipeline->context.scratch.size > pipeline->memory / 4)
		sql_pending_flush(pending);
}

void sql_pending_flush(struct sql_pending *pending)
{
	struct sql_step *step = pending->step;
	struct sql_frame *frame = sql_step_frame(step, pending->count);

	sql_frame_set_fields(frame, &pending->layout, pending->rows);
	for (size_t i = 0; i < step->columns.count; i++)
		sql_frame_set(frame, step->columns.items[i], pending->vectors[i]);
	sql_pass_on(step, frame);
	sql_rewind(sql_context_in(step), pending->mark);
	make_room(pending);
}
