/*
 * engine/query/operators/pipeline.h - a program at work in one task.
 *
 * Each step pushes frames to the next, and gives their scratch memory back when that returns.
 *
 * Invariant: the order of the rows that leave a step does not depend on where batches or tasks end.
 * That is what lets a resumed query write the bytes that it would have.
 */
#ifndef SPW_ENGINE_QUERY_OPERATORS_PIPELINE_H
#define SPW_ENGINE_QUERY_OPERATORS_PIPELINE_H

#include "engine/graph/function.h"
#include "engine/query/functions/evaluate.h"
#include "engine/query/operators/program.h"
#include "engine/query/syntax/tree.h"
#include "engine/task/call.h"

struct sql_pipeline {
	struct sql_context context;
	spw_call *call;
	struct sql_step *steps;
	size_t step_count;
	size_t memory;     /* the bytes that the task may use for it */
	size_t batch_rows; /* of a step that makes its own batches */
	bool is_satisfied; /* no more records are wanted */

	struct sql_step *timed; /* the step that is at work, and since when */
	double since;
};

/* What a step does. Any member may be NULL. */
struct sql_step_ops {
	void (*start)(struct sql_step *step);
	void (*push)(struct sql_step *step, struct sql_frame *frame);
	/* A source that is no table has `read`, `reduce` or `gather`. */
	void (*read)(struct sql_step *step, const struct spw_record *records, size_t count);
	void (*reduce)(struct sql_step *step, struct spw_slice key, spw_values *values);
	/*
	 * Takes a pair of a merge join. It is called outside sql_try(), so it returns any failure.
	 * Otherwise it returns whether `pass_gathered` is due.
	 */
	int (*gather)(struct sql_step *step, const struct spw_record *left,
		      const struct spw_record *right);
	void (*pass_gathered)(struct sql_step *step);
	/* At the end of the task. */
	void (*flush)(struct sql_step *step);
	/* Forgets the frame during which it failed, so that it can take another. */
	void (*recover)(struct sql_step *step);
};

extern const struct sql_step_ops sql_range_step, sql_read_packed_step, sql_read_rows_step,
	sql_read_groups_step, sql_window_step, sql_merge_join_step, sql_filter_step, sql_sieve_step,
	sql_extend_step, sql_expand_step, sql_explode_step, sql_hash_join_step, sql_write_rows_step,
	sql_write_keyed_step, sql_write_packets_step, sql_write_groups_step, sql_write_cells_step,
	sql_write_text_step, sql_write_packed_step;

static inline struct sql_context *sql_context_in(const struct sql_step *step)
{
	return &step->pipeline->context;
}

static inline struct sql_frame *sql_step_frame(const struct sql_step *step, size_t count)
{
	return sql_frame_new(sql_context_in(step), (size_t)sql_context_in(step)->column_count,
			     count);
}

/* Gives a frame to the step after this one. */
void sql_pass_on(struct sql_step *step, struct sql_frame *frame);

/*
 * For steps that read or write rows. The first is a `start` whose state is the layout of the
 * `carried` columns. The second writes a frame's rows in that layout.
 */
void sql_lay_out_carried(struct sql_step *step);
struct spw_slice *sql_carried_rows(struct sql_step *step, struct sql_frame *frame);

/* Room for a record. It jumps out of the step if no more are wanted. */
SPW_INLINE uint8_t *sql_record_room(struct sql_step *step, size_t size)
{
	spw_call *call = step->pipeline->call;
	void *room;
	int rc;

	if (SPW_LIKELY(spw_call_has_room(call, size)))
		return call->arena.data + call->arena.size;
	rc = spw_emit_reserve(call, size, &room);
	if (rc != SPW_OK)
		sql_jump(sql_context_in(step), rc);
	return room;
}

/* The record's key starts at `room`. */
SPW_INLINE void sql_record_commit(struct sql_step *step, const uint8_t *room, const uint8_t *value,
				  const uint8_t *end)
{
	spw_call *call = step->pipeline->call;

	if (SPW_LIKELY((size_t)(end - room) < SPW_CALL_ARENA_SIZE))
		spw_call_commit(call, (size_t)(value - room), (size_t)(end - value));
	else
		spw_emit_commit(call, (size_t)(value - room), (size_t)(end - value));
}

/* Rows that a source makes one by one, until they fill a batch. They lie in scratch memory. */
struct sql_pending {
	struct sql_step *step;
	struct sql_layout layout; /* of the step's `carried` columns */
	const uint8_t **rows;
	struct sql_vector *vectors; /* for its `columns` */
	size_t count;
	struct sql_mark mark;
};

void sql_pending_start(struct sql_pending *pending, struct sql_step *step);

/* These copy any bytes. A row is added after its values have been set. */
SPW_INLINE void sql_pending_set(struct sql_pending *pending, size_t column, struct sql_item item)
{
	struct sql_context *context = sql_context_in(pending->step);
	const struct sql_expr *expr = pending->step->columns.items[column];
	struct sql_vector *vector = &pending->vectors[column];
	enum sql_class class = sql_expr_class(expr);

	if (item.is_null)
		sql_null_set(context, vector, expr->type, pending->count,
			     pending->step->pipeline->batch_rows);
	else if (class == SQL_BYTES)
		vector->bytes[pending->count] = sql_take_copy(context, item.value.bytes);
	else
		sql_value_set(*vector, class, pending->count, item.value);
}

void sql_pending_add(struct sql_pending *pending, struct spw_slice carried);
void sql_pending_flush(struct sql_pending *pending);

/* groups.c: the `group_fields` of an aggregate's shuffle. */
unsigned sql_group_fields(struct sql_list keys, struct sql_list aggregates);

/* cell_rows.c */

/* The `values` of STEP_READ_CELLS are these, for each cell that is to be a number. */
enum {
	SQL_CELL,
	SQL_CELL_LABEL,
	SQL_CELL_MAY_BE_TEXT,
	SQL_CELL_DIGITS,
	SQL_CELL_EXPONENT,
	SQL_NUMBER_CELL_PARTS
};

void sql_read_cells(struct sql_step *step, const struct spw_row *rows, size_t count);

/* Calls an spw_rows_fn for the records of STEP_WRITE_CELLS. */
extern const struct spw_operator sql_show_cells;

/* The engine's side: task.c */

struct spw_closure sql_closure_of(struct spw_slice program);
spw_columns_fn sql_take_columns;
spw_batch_fn sql_take_records;
spw_reduce_fn sql_take_group;
spw_pair_fn sql_take_pair;
spw_rows_fn sql_take_cells;

/* The counters of EXPLAIN ANALYZE, for a plan's number. */
#define SQL_ROWS_COUNTER "operator_%u_rows"
#define SQL_TIME_COUNTER "operator_%u_nanoseconds"

#endif
