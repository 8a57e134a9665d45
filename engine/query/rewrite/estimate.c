/*
 * engine/query/rewrite/estimate.c - about how many rows a plan gives.
 *
 * Estimates only choose the order of joins, and which side is made first. How a join is run follows
 * from the true size of that side.
 */
#include "engine/query/functions/evaluate.h"
#include "engine/query/plan/scan.h"
#include "engine/query/rewrite/rewrite.h"

#include <math.h>

/* The part of the rows that a condition is taken to keep, unless it was tried on a sample. */
#define USUAL_SELECTIVITY 0.25
#define USUAL_STRING_SIZE 24

struct sample {
	struct sql_context *context;
	struct sql_list columns, conditions;
	const struct spw_batch *batch;
	double rows, kept;
	double *least, *greatest; /* for each column */
};

static bool is_countable(const struct sql_expr *column)
{
	return sql_is_integral(column->type) || column->type->kind == SPW_KIND_DATE;
}

static void examine(void *argument)
{
	struct sample *sample = argument;
	struct sql_frame *frame =
		sql_frame_of_batch(sample->context, (size_t)sample->context->column_count,
				   sample->columns, sample->batch);

	for (size_t i = 0; i < sample->columns.count; i++) {
		struct sql_vector values = sql_frame_get(frame, sample->columns.items[i]);

		for (size_t row = 0; is_countable(sample->columns.items[i]) && row < frame->count;
		     row++) {
			if (sql_is_null_at(values, row))
				continue;
			sample->least[i] = fmin(sample->least[i], (double)values.integers[row]);
			sample->greatest[i] =
				fmax(sample->greatest[i], (double)values.integers[row]);
		}
	}
	sample->kept += (double)sql_filter(frame, sample->conditions)->count;
	sample->rows += (double)frame->count;
}

/*
 * A condition that fails on a sampled row is ignored here. The task that meets the row reports it.
 */
static int take_batch(void *argument, const struct spw_batch *batch)
{
	struct sample *sample = argument;
	struct sql_mark mark = sql_stack_mark(&sample->context->scratch);
	int rc;

	sample->batch = batch;
	rc = sql_try(sample->context, examine, sample);
	sql_rewind(sample->context, mark);
	return rc == SPW_EDATA ? SPW_OK : rc;
}

static void sample_scan(struct sql_context *context, struct sql_plan *scan, struct sql_plan *filter)
{
	struct sample sample = { context };
	struct spw_query query;
	uint64_t rows;

	SQL_EACH (struct sql_expr, condition, filter->conditions) {
		if (sql_part_of_kind(condition, SQL_PARAMETER) == NULL)
			sql_add(context, &sample.conditions, condition);
	}
	sql_gather_all_columns(context, &sample.columns, sample.conditions);
	SQL_EACH (struct sql_expr, column, scan->columns) {
		if (is_countable(column))
			sql_include(context, &sample.columns, column);
	}
	sample.least = sql_new(context, sample.columns.count * sizeof(double));
	sample.greatest = sql_new(context, sample.columns.count * sizeof(double));
	for (size_t i = 0; i < sample.columns.count; i++)
		sample.least[i] = sample.greatest[i] = NAN;
	query = sql_scan_query(context, scan->scan, sample.columns);
	sql_check(context, spw_table_sample(scan->scan->table, &query, take_batch, &sample, &rows));
	scan->scan->rows = fmax((double)rows, 1);
	filter->selectivity = (sample.kept + 0.5) / (sample.rows + 0.5);
	for (size_t i = 0; i < sample.columns.count; i++)
		sql_expr_at(sample.columns, i)->distinct =
			fmin(sample.greatest[i] - sample.least[i] + 1, scan->scan->rows);
}

void sql_sample(struct sql_context *context, struct sql_plan *plan)
{
	if (plan == NULL)
		return;
	if (plan->kind == PLAN_SCAN) {
		sample_scan(context, plan, &(struct sql_plan){ PLAN_FILTER });
	} else if (plan->kind == PLAN_FILTER && plan->left->kind == PLAN_SCAN) {
		sample_scan(context, plan->left, plan);
	} else {
		sql_sample(context, plan->left);
		sql_sample(context, plan->right);
	}
	for (size_t i = 0; plan->kind == PLAN_AGGREGATE && i < plan->key_count; i++)
		sql_expr_at(plan->columns, i)->distinct =
			sql_estimate_domain(plan->left, plan->values.items[i]);
}

double sql_estimate_domain(const struct sql_plan *plan, const struct sql_expr *expr)
{
	double domain = 1;

	if (expr->distinct > 0)
		return expr->distinct;
	if (expr->kind == SQL_COLUMN)
		return expr->scan != NULL ? expr->scan->rows : sql_estimate_rows(plan);
	SQL_EACH (const struct sql_expr, arg, expr->args)
		domain = fmax(domain, sql_estimate_domain(plan, arg));
	return domain;
}

/*
 * Like sql_estimate_domain(), but it takes the plan's rows, which the caller has already estimated.
 * Estimating them again at each level would take exponential time.
 */
static double known_domain(const struct sql_expr *expr, double rows)
{
	if (expr->distinct > 0)
		return expr->distinct;
	return expr->scan != NULL ? expr->scan->rows : rows;
}

static double join_rows(const struct sql_plan *join)
{
	double left = sql_estimate_rows(join->left);
	double right = sql_estimate_rows(join->right);
	double domain = 1;
	struct sql_expr *sides[2];

	if (join->selectivity > 0)
		return left * right * join->selectivity;
	SQL_EACH (const struct sql_expr, condition, join->conditions) {
		if (sql_equates(condition, join->left, join->right, sides))
			domain = fmax(domain, fmin(known_domain(sides[0], left),
						   known_domain(sides[1], right)));
	}
	switch (join->join) {
	case SQL_INNER:
		return left * right / domain;
	case SQL_LEFT:
		return left * fmax(right / domain, 1);
	case SQL_SEMI:
		return left * fmin(right / domain, 1);
	default:
		return join->join == SQL_ANTI ? left / 2 : left;
	}
}

static double rows_of(const struct sql_plan *plan)
{
	double rows =
		plan->left != NULL && plan->kind != PLAN_JOIN ? sql_estimate_rows(plan->left) : 1;
	double groups = 1;

	switch (plan->kind) {
	case PLAN_SCAN:
		return plan->scan->rows;
	case PLAN_RANGE:
	case PLAN_ROWS:
		return (double)plan->end - (double)plan->start;
	case PLAN_FILTER:
	case PLAN_SIEVE:
		return rows * (plan->selectivity > 0 ? plan->selectivity : USUAL_SELECTIVITY);
	case PLAN_EXPAND:
		return rows * (double)plan->values.count / (double)plan->columns.count;
	case PLAN_EXPLODE:
		return rows / USUAL_SELECTIVITY;
	case PLAN_LIMIT:
		return fmin(rows, (double)plan->end);
	case PLAN_JOIN:
		return join_rows(plan);
	case PLAN_AGGREGATE:
		SQL_EACH (const struct sql_expr, key, sql_keys_of(plan, plan->values))
			groups *= known_domain(key, rows);
		return fmin(rows, groups);
	case PLAN_UNION:
		return rows + sql_estimate_rows(plan->right);
	default:
		return rows;
	}
}

double sql_estimate_rows(const struct sql_plan *plan)
{
	assert(plan != NULL);
	return fmin(fmax(rows_of(plan), 1), 1e30);
}

double sql_estimate_bytes(const struct sql_plan *plan)
{
	double size = sizeof(uint64_t);

	SQL_EACH (const struct sql_expr, column, plan->needed)
		size += sql_expr_class(column) == SQL_BYTES ? USUAL_STRING_SIZE
							    : column->type->width;
	return size * sql_estimate_rows(plan);
}
