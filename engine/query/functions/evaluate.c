#include "engine/query/functions/evaluate.h"

#include <spillway/table.h>

struct sql_vector *sql_evaluate_all(struct sql_frame *frame, struct sql_list exprs)
{
	struct sql_vector *vectors = sql_take(frame->context, exprs.count * sizeof(*vectors));

	for (size_t i = 0; i < exprs.count; i++)
		vectors[i] = sql_evaluate(frame, exprs.items[i]);
	return vectors;
}

static struct sql_vector all_null(struct sql_context *context, const struct spw_type *type,
				  size_t count)
{
	return sql_repeat(context, sql_class_of(type), sql_null_item(type), count);
}

/* Later operators are quicker if a vector without nulls has no mask for them. */
static struct sql_vector without_empty_mask(struct sql_vector vector, size_t count)
{
	if (vector.nulls != NULL && memchr(vector.nulls, true, count) == NULL)
		vector.nulls = NULL;
	return vector;
}

/* Calls */

union sql_value sql_give_null(struct sql_call *call)
{
	sql_null_set(call->context, &call->result, call->expr->type, call->row, call->count);
	return sql_null_item(call->expr->type).value;
}

static void call_for_each_row(struct sql_call *call)
{
	size_t count = sql_arg_count(call);
	union sql_value *args = sql_take(call->context, count * sizeof(*args));
	enum sql_class *classes = sql_take(call->context, count * sizeof(*classes));
	enum sql_class result = sql_expr_class(call->expr);

	for (size_t i = 0; i < count; i++)
		classes[i] = sql_class_of(sql_arg_type(call, i));
	for (call->row = 0; call->row < call->count; call->row++) {
		for (size_t i = 0; i < count; i++)
			args[i] = sql_value_at(call->args[i], classes[i], call->row);
		sql_value_set(call->result, result, call->row,
			      call->expr->function->row(call, args));
	}
}

static void run_call(void *argument)
{
	struct sql_call *call = argument;

	call->result = sql_vector_new(call->context, sql_expr_class(call->expr), call->count);
	if (call->expr->function->kernel != NULL)
		call->expr->function->kernel(call);
	else
		call_for_each_row(call);
}

/* The same call for some of its rows. */
static struct sql_call part_of(const struct sql_call *call, const uint32_t *rows, size_t count)
{
	struct sql_vector *args = sql_take(call->context, sql_arg_count(call) * sizeof(*args));

	for (size_t i = 0; i < sql_arg_count(call); i++)
		args[i] = sql_gather(call->context, sql_class_of(sql_arg_type(call, i)),
				     call->args[i], rows, count);
	return (struct sql_call){ call->context, call->expr, count, args };
}

/* A lenient call that fails is made again row by row, and the rows that fail become null. */
static struct sql_vector result_of(struct sql_call call)
{
	if (!(call.expr->flags & SQL_LENIENT)) {
		run_call(&call);
		return call.result;
	}
	if (sql_attempt(call.context, run_call, &call))
		return call.result;
	call.result = all_null(call.context, call.expr->type, call.count);
	for (uint32_t row = 0; row < call.count; row++) {
		struct sql_call one = part_of(&call, &row, 1);

		if (sql_attempt(call.context, run_call, &one))
			sql_scatter(sql_expr_class(call.expr), call.result, one.result, &row, 1);
	}
	return call.result;
}

static struct sql_vector evaluate_call(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_call call = { frame->context, expr, frame->count,
				 sql_evaluate_all(frame, expr->args) };
	const uint32_t *rows = NULL;
	size_t count = frame->count;
	struct sql_vector result;

	if (!(expr->function->flags & SQL_SEES_NULLS))
		rows = sql_full_rows(frame->context, call.args, expr->args.count, &count);
	if (rows == NULL)
		return result_of(call);
	result = all_null(frame->context, expr->type, frame->count);
	if (count > 0)
		sql_scatter(sql_expr_class(expr), result, result_of(part_of(&call, rows, count)),
			    rows, count);
	return result;
}

/* Expressions that pass over rows */

/* Lists the rows in which a boolean is true, or those in which it is not. A null holds 0. */
SPW_INLINE size_t list_rows(uint32_t *rows, const int64_t *values, size_t count, bool wanted)
{
	size_t listed = 0;

	for (uint32_t row = 0; row < count; row++) {
		rows[listed] = row;
		listed += (size_t)values[row] ^ !wanted;
	}
	return listed;
}

static struct sql_frame *rows_where(struct sql_frame *frame, struct sql_vector test, bool wanted)
{
	uint32_t *rows = sql_rows_new(frame->context, frame->count);
	size_t count = list_rows(rows, test.integers, frame->count, wanted);

	return count == frame->count ? frame : sql_frame_pick(frame, rows, count);
}

/* The values from `least` to `greatest` of a column of integers. */
struct interval {
	struct sql_expr *column;
	spw_int128 least, greatest;
};

/*
 * Narrows the interval by a condition that compares its column with a constant. An interval without
 * a column takes that of the condition. False for any other condition.
 */
static bool narrow(struct interval *interval, const struct sql_expr *condition)
{
	unsigned accepted = sql_accepted_by(condition);
	struct sql_expr *column = accepted != 0 ? sql_arg(condition, 0) : NULL;
	spw_int128 bound;

	if (column == NULL || column->kind != SQL_COLUMN || sql_expr_class(column) != SQL_INTEGER ||
	    !sql_is_value(sql_arg(condition, 1)) ||
	    (interval->column != NULL && interval->column != column))
		return false;
	bound = sql_arg(condition, 1)->constant.value.integer;
	interval->column = column;
	if (!(accepted & SPW_LESS) && bound >= interval->least)
		interval->least = bound + !(accepted & SPW_EQUAL);
	if (!(accepted & SPW_GREATER) && bound <= interval->greatest)
		interval->greatest = bound - !(accepted & SPW_EQUAL);
	return true;
}

/* The commonest filter of all takes one comparison for each row, and no vector of results. */
static struct sql_frame *rows_within(struct sql_frame *frame, struct interval interval)
{
	struct sql_vector values = sql_frame_get(frame, interval.column);
	uint32_t *rows = sql_rows_new(frame->context, frame->count);
	uint32_t total = interval.least <= interval.greatest ? (uint32_t)frame->count : 0;
	uint64_t span = (uint64_t)(interval.greatest - interval.least);
	size_t count = 0;

	for (uint32_t row = 0; row < total; row++) {
		rows[count] = row;
		count += ((uint64_t)values.integers[row] - (uint64_t)interval.least <= span) &
			 !sql_is_null_at(values, row);
	}
	return count == frame->count ? frame : sql_frame_pick(frame, rows, count);
}

struct sql_frame *sql_filter(struct sql_frame *frame, struct sql_list conditions)
{
	for (size_t i = 0; i < conditions.count && frame->count > 0;) {
		struct interval interval = { NULL, INT64_MIN, INT64_MAX };

		while (i < conditions.count && narrow(&interval, conditions.items[i]))
			i++;
		if (interval.column != NULL)
			frame = rows_within(frame, interval);
		else
			frame = rows_where(frame, sql_evaluate(frame, conditions.items[i++]), true);
	}
	return frame;
}

/* AND is decided by a false argument, and OR by a true one. Otherwise a null makes either null. */
static struct sql_vector evaluate_connective(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_context *context = frame->context;
	int64_t decisive = expr->kind == SQL_OR;
	struct sql_vector result =
		sql_repeat(context, SQL_INTEGER, (struct sql_item){ .value.integer = !decisive },
			   frame->count);
	struct sql_frame *open = frame;

	result.nulls = sql_take_zeros(context, frame->count);
	for (size_t i = 0; i < expr->args.count && open->count > 0; i++) {
		struct sql_vector test = sql_evaluate(open, sql_arg(expr, i));
		uint32_t *rest = sql_rows_new(context, open->count);
		size_t count = 0;

		for (size_t j = 0; j < open->count; j++) {
			uint32_t row = open == frame ? j : open->rows[j];
			bool is_null = sql_is_null_at(test, j);
			bool decides = !is_null & (test.integers[j] == decisive);

			result.nulls[row] = (result.nulls[row] | is_null) & !decides;
			result.integers[row] = test.integers[j] & !result.nulls[row];
			rest[count] = row;
			count += !decides;
		}
		if (count < open->count)
			open = sql_frame_pick(frame, rest, count);
	}
	return without_empty_mask(result, frame->count);
}

/*
 * Evaluates an expression for a part of the rows, and puts the values in their places in the
 * result.
 */
static void fill(struct sql_vector *result, const struct sql_frame *whole, struct sql_frame *part,
		 struct sql_expr *expr)
{
	if (part == whole)
		*result = sql_evaluate(part, expr);
	else if (part->count > 0)
		sql_scatter(sql_expr_class(expr), *result, sql_evaluate(part, expr),
			    sql_frame_rows_in(part, whole), part->count);
}

static struct sql_vector evaluate_case(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_vector result = all_null(frame->context, expr->type, frame->count);
	struct sql_frame *open = frame;

	for (size_t i = 0; i + 1 < expr->args.count && open->count > 0; i += 2) {
		struct sql_vector test = sql_evaluate(open, sql_arg(expr, i));

		fill(&result, frame, rows_where(open, test, true), sql_arg(expr, i + 1));
		open = rows_where(open, test, false);
	}
	fill(&result, frame, open, sql_arg(expr, expr->args.count - 1));
	return without_empty_mask(result, frame->count);
}

static struct sql_vector evaluate_coalesce(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_vector first = sql_evaluate(frame, sql_arg(expr, 0));
	struct sql_vector result;

	if (first.nulls == NULL)
		return first;
	result = all_null(frame->context, expr->type, frame->count);
	memcpy(result.data, first.data, frame->count * sql_size_of(sql_expr_class(expr)));
	memcpy(result.nulls, first.nulls, frame->count);
	for (size_t i = 1; i < expr->args.count; i++) {
		uint32_t *rows = sql_rows_new(frame->context, frame->count);
		size_t count = 0;

		for (uint32_t row = 0; row < frame->count; row++) {
			rows[count] = row;
			count += result.nulls[row];
		}
		fill(&result, frame, sql_frame_pick(frame, rows, count), sql_arg(expr, i));
	}
	return without_empty_mask(result, frame->count);
}

struct sql_vector sql_evaluate(struct sql_frame *frame, struct sql_expr *expr)
{
	switch (expr->kind) {
	case SQL_COLUMN:
		return sql_frame_get(frame, expr);
	case SQL_CONSTANT:
		return sql_repeat(frame->context, sql_expr_class(expr), expr->constant,
				  frame->count);
	case SQL_CALL:
		return evaluate_call(frame, expr);
	case SQL_CASE:
		return evaluate_case(frame, expr);
	case SQL_TRANSFORM:
		return sql_evaluate_transform(frame, expr);
	case SQL_REDUCE:
		return sql_evaluate_reduce(frame, expr);
	case SQL_VARIABLE:
		return sql_frame_variable(frame, expr);
	case SQL_COALESCE:
		return evaluate_coalesce(frame, expr);
	default:
		assert(expr->kind == SQL_AND || expr->kind == SQL_OR);
		return evaluate_connective(frame, expr);
	}
}

/* Constants */

struct precomputing {
	struct sql_context *context;
	struct sql_expr *expr;
};

static void precompute(void *argument)
{
	struct precomputing *work = argument;
	struct sql_expr *expr = work->expr;
	struct sql_vector value = sql_evaluate(sql_frame_new(work->context, 0, 1), expr);

	work->expr = sql_constant(work->context, expr->type,
				  sql_item_at(value, sql_expr_class(expr), 0));
}

struct sql_expr *sql_precompute(struct sql_context *context, struct sql_expr *expr)
{
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct precomputing work = { context, expr };

	if (expr->kind < SQL_CALL || expr->kind > SQL_CASE ||
	    (expr->kind == SQL_CALL && (expr->function->flags & SQL_VARIES)))
		return expr;
	SQL_EACH (const struct sql_expr, arg, expr->args) {
		if (arg->kind != SQL_CONSTANT)
			return expr;
	}
	sql_attempt(context, precompute, &work);
	sql_rewind(context, mark);
	return work.expr;
}
