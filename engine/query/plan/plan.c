#include "engine/query/plan/plan.h"

#include "engine/query/functions/function.h"

struct sql_plan *sql_plan_new(struct sql_context *context, enum sql_plan_kind kind,
			      struct sql_plan *left, struct sql_plan *right)
{
	struct sql_plan *plan = SQL_NEW(context, struct sql_plan);

	*plan = (struct sql_plan){ .kind = kind, .left = left, .right = right };
	plan->height =
		1 + spw_max(left != NULL ? left->height : 0, right != NULL ? right->height : 0);
	if (plan->height > SQL_HEIGHT_LIMIT)
		sql_refuse(context, "a query may have %d operators, one upon the other",
			   SQL_HEIGHT_LIMIT);
	return plan;
}

struct sql_plan *sql_plan_copy(struct sql_context *context, const struct sql_plan *plan)
{
	struct sql_plan *copy;

	if (plan == NULL)
		return NULL;
	copy = SQL_NEW(context, struct sql_plan);
	*copy = *plan;
	copy->left = sql_plan_copy(context, plan->left);
	copy->right = sql_plan_copy(context, plan->right);
	/* Without spare room, adding to a list of the copy leaves the original's items alone. */
	copy->columns.room = copy->columns.count;
	copy->values.room = copy->values.count;
	copy->conditions.room = copy->conditions.count;
	return copy;
}

struct sql_plan *sql_plan_range(struct sql_context *context, int64_t start, int64_t end)
{
	struct sql_plan *range = sql_plan_new(context, PLAN_RANGE, NULL, NULL);

	range->columns = SQL_LIST(context, sql_column(context, &sql_bigint, "id"));
	range->start = start;
	range->end = end > start ? end : start;
	return range;
}

struct sql_plan *sql_plan_filter(struct sql_context *context, struct sql_plan *input,
				 struct sql_list conditions)
{
	struct sql_plan *filter;

	if (conditions.count == 0)
		return input;
	filter = sql_plan_new(context, PLAN_FILTER, input, NULL);
	filter->conditions = sql_slice(conditions, 0, conditions.count);
	return filter;
}

struct sql_plan *sql_plan_join(struct sql_context *context, enum sql_join_kind kind,
			       struct sql_plan *left, struct sql_plan *right,
			       struct sql_list conditions)
{
	struct sql_plan *join = sql_plan_new(context, PLAN_JOIN, left, right);

	assert(kind <= SQL_MARK);
	join->join = kind;
	join->conditions = sql_slice(conditions, 0, conditions.count);
	if (kind == SQL_MARK)
		join->columns = SQL_LIST(context, sql_column(context, &sql_boolean, "matched"));
	return join;
}

struct sql_expr *sql_plan_add(struct sql_context *context, struct sql_plan *plan,
			      struct sql_expr *value)
{
	size_t index = sql_intern(context, &plan->values, value);

	if (index == plan->columns.count)
		sql_add(context, &plan->columns, sql_column_for(context, value));
	return sql_at(plan->columns, index);
}

/* An extend computes its values in turn, so one may use those before it. */
struct sql_expr *sql_plan_compute(struct sql_context *context, struct sql_plan **plan,
				  struct sql_expr *value)
{
	if (value->kind == SQL_COLUMN && sql_plan_has(*plan, value))
		return value;
	if ((*plan)->kind != PLAN_EXTEND)
		*plan = sql_plan_new(context, PLAN_EXTEND, *plan, NULL);
	return sql_plan_add(context, *plan, value);
}

/* Windows */

struct sql_expr *sql_window_over(struct sql_context *context, struct sql_expr *function,
				 struct sql_list partition, struct sql_list sort_keys)
{
	struct sql_expr *edge = sql_expr_new(context, SQL_EDGE, &sql_void, SQL_EMPTY);
	struct sql_list args = SQL_LIST(context, function, edge, edge);
	struct sql_expr *window;

	sql_add_all(context, &args, partition);
	sql_add_all(context, &args, sort_keys);
	window = sql_expr_new(context, SQL_WINDOW, function->type, args);
	window->number = (int64_t)partition.count;
	return window;
}

static bool have_same_keys(const struct sql_expr *a, const struct sql_expr *b)
{
	bool are_same = a->number == b->number && a->args.count == b->args.count;

	for (size_t i = SQL_WINDOW_KEYS; i < a->args.count && are_same; i++)
		are_same = sql_expr_equal(sql_arg(a, i), sql_arg(b, i));
	return are_same;
}

/* The window operator takes its arguments from rows that are stored, so they must be columns. */
static struct sql_expr *with_columns(struct sql_context *context, struct sql_plan **input,
				     struct sql_expr *window)
{
	struct sql_list args = sql_list_copy(context, window->args);

	for (size_t i = 0; i < SQL_WINDOW_KEYS; i++) {
		struct sql_list inner = { 0 };

		SQL_EACH (struct sql_expr, arg, sql_arg(window, i)->args)
			sql_add(context, &inner,
				arg->kind == SQL_CONSTANT ? arg
							  : sql_plan_compute(context, input, arg));
		args.items[i] = sql_expr_with(context, sql_arg(window, i), inner);
	}
	return sql_expr_with(context, window, args);
}

struct sql_expr *sql_plan_window(struct sql_context *context, struct sql_plan **plan,
				 struct sql_expr *window)
{
	struct sql_plan *host = *plan;

	/* Windows with the same keys share one sort. */
	while (host->kind == PLAN_EXTEND ||
	       (host->kind == PLAN_WINDOW && !have_same_keys(sql_at(host->values, 0), window)))
		host = host->left;
	if (host->kind != PLAN_WINDOW || !sql_plan_covers(host->left, window))
		host = *plan = sql_plan_new(context, PLAN_WINDOW, *plan, NULL);
	return sql_plan_add(context, host, with_columns(context, &host->left, window));
}

struct sql_expr *sql_plan_number_rows(struct sql_context *context, struct sql_plan **plan,
				      struct sql_list partition, struct sql_list sort_keys)
{
	struct sql_expr *function = sql_invoke(context, "row_number", SQL_EMPTY);

	return sql_plan_window(context, plan,
			       sql_window_over(context, function, partition, sort_keys));
}

/* Aggregates and unions */

static struct sql_list inserted(struct sql_context *context, struct sql_list list, size_t index,
				const void *item)
{
	struct sql_list longer = sql_slice(list, 0, index);

	sql_add(context, &longer, item);
	sql_add_all(context, &longer, sql_slice(list, index, list.count - index));
	return longer;
}

struct sql_expr *sql_plan_add_key(struct sql_context *context, struct sql_plan *aggregate,
				  struct sql_expr *key)
{
	ptrdiff_t index = sql_find(sql_keys_of(aggregate, aggregate->values), key);

	if (index >= 0)
		return sql_at(aggregate->columns, (size_t)index);
	aggregate->values = inserted(context, aggregate->values, aggregate->key_count, key);
	aggregate->columns = inserted(context, aggregate->columns, aggregate->key_count,
				      sql_column_for(context, key));
	return sql_at(aggregate->columns, aggregate->key_count++);
}

struct sql_plan *sql_plan_group(struct sql_context *context, struct sql_plan *input,
				struct sql_list keys)
{
	struct sql_plan *aggregate = sql_plan_new(context, PLAN_AGGREGATE, input, NULL);

	aggregate->values = sql_slice(keys, 0, keys.count);
	aggregate->key_count = keys.count;
	SQL_EACH (struct sql_expr, key, keys)
		sql_add(context, &aggregate->columns, sql_column_for(context, key));
	return aggregate;
}

struct sql_plan *sql_plan_union(struct sql_context *context, struct sql_plan *left,
				struct sql_list left_values, struct sql_plan *right,
				struct sql_list right_values)
{
	struct sql_plan *both = sql_plan_new(context, PLAN_UNION, left, right);

	assert(left_values.count == right_values.count);
	sql_add_all(context, &both->values, left_values);
	sql_add_all(context, &both->values, right_values);
	SQL_EACH (struct sql_expr, value, left_values)
		sql_add(context, &both->columns, sql_column_for(context, value));
	return both;
}

/* Columns */

static bool makes(const struct sql_plan *plan, const struct sql_expr *column)
{
	if (plan->kind == PLAN_SCAN || column->scan != NULL)
		return plan->scan == column->scan;
	return sql_index(plan->columns, column) >= 0;
}

bool sql_plan_has(const struct sql_plan *plan, const struct sql_expr *column)
{
	for (; plan != NULL; plan = plan->kind < PLAN_AGGREGATE ? plan->left : NULL) {
		if (makes(plan, column) || (plan->kind == PLAN_JOIN && plan->join <= SQL_LEFT &&
					    sql_plan_has(plan->right, column)))
			return true;
	}
	return false;
}

bool sql_plan_covers(const struct sql_plan *plan, const struct sql_expr *expr)
{
	SQL_EACH (const struct sql_expr, arg, expr->args) {
		if (!sql_plan_covers(plan, arg))
			return false;
	}
	return expr->kind != SQL_COLUMN || sql_plan_has(plan, expr);
}

static struct sql_list rewrite_all(struct sql_context *context, struct sql_list exprs,
				   sql_rewrite_fn *rewrite, void *argument)
{
	struct sql_list result = sql_slice(exprs, 0, exprs.count);

	for (size_t i = 0; i < exprs.count; i++) {
		struct sql_expr *expr = sql_rewrite(context, exprs.items[i], rewrite, argument);

		if (expr != exprs.items[i] && result.items == exprs.items)
			result = sql_list_copy(context, exprs);
		result.items[i] = expr;
	}
	return result;
}

void sql_operator_rewrite(struct sql_context *context, struct sql_plan *plan,
			  sql_rewrite_fn *rewrite, void *argument)
{
	plan->values = rewrite_all(context, plan->values, rewrite, argument);
	plan->conditions = rewrite_all(context, plan->conditions, rewrite, argument);
}

void sql_plan_rewrite(struct sql_context *context, struct sql_plan *plan, sql_rewrite_fn *rewrite,
		      void *argument)
{
	if (plan == NULL)
		return;
	sql_plan_rewrite(context, plan->left, rewrite, argument);
	sql_plan_rewrite(context, plan->right, rewrite, argument);
	sql_operator_rewrite(context, plan, rewrite, argument);
}

static void gather_outer(struct sql_context *context, struct sql_list *outer,
			 const struct sql_plan *plan, struct sql_expr *expr)
{
	if (expr->kind == SQL_COLUMN && !makes(plan, expr) && !sql_plan_has(plan->left, expr) &&
	    !sql_plan_has(plan->right, expr))
		sql_include(context, outer, expr);
	SQL_EACH (struct sql_expr, arg, expr->args)
		gather_outer(context, outer, plan, arg);
}

static void gather_all_outer(struct sql_context *context, struct sql_list *outer,
			     const struct sql_plan *plan)
{
	if (plan == NULL)
		return;
	SQL_EACH (struct sql_expr, value, plan->values)
		gather_outer(context, outer, plan, value);
	SQL_EACH (struct sql_expr, condition, plan->conditions)
		gather_outer(context, outer, plan, condition);
	gather_all_outer(context, outer, plan->left);
	gather_all_outer(context, outer, plan->right);
}

struct sql_list sql_plan_outer_columns(struct sql_context *context, const struct sql_plan *plan)
{
	struct sql_list outer = { 0 };

	gather_all_outer(context, &outer, plan);
	return outer;
}
