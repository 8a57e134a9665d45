/*
 * engine/query/rewrite/aggregates.c - aggregates that would need a whole group in memory become
 * plans that do not.
 *
 * A percentile numbers the group's rows in a window, and picks those at the right place. DISTINCT
 * groups twice: first by the keys and its arguments, and then by the keys alone.
 */
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

static struct sql_expr *number_of(struct sql_context *context, int64_t number)
{
	return sql_integer(context, &sql_int, number);
}

/* The value in the row that meets a test. */
static struct sql_expr *pick(struct sql_context *context, struct sql_plan *plan,
			     struct sql_expr *test, struct sql_expr *value)
{
	return sql_plan_add(
		context, plan,
		SQL_INVOKE(context, "max",
			   sql_case(context, SQL_LIST(context, test, value,
						      sql_null(context, value->type)))));
}

static struct sql_expr *lower_percentile(struct sql_context *context, struct sql_plan *plan,
					 struct sql_expr *call)
{
	struct sql_expr *x = sql_arg(call, 0);
	struct sql_expr *key = sql_expr_new(context, SQL_SORT_KEY, x->type, SQL_LIST(context, x));
	struct sql_list keys = sql_keys_of(plan, plan->values);
	struct sql_expr *one = number_of(context, 1);
	struct sql_expr *count, *number, *place, *low, *high, *weight;

	key->flags = SQL_NULLS_LAST;
	count = sql_plan_window(context, &plan->left,
				sql_window_over(context, SQL_INVOKE(context, "count", x), keys,
						SQL_LIST(context, key)));
	number = sql_plan_window(
		context, &plan->left,
		sql_window_over(context, sql_invoke(context, "row_number", (struct sql_list){ 0 }),
				keys, SQL_LIST(context, key)));
	if (call->function->variant != SQL_INTERPOLATES) {
		place = SQL_INVOKE(context, "greatest", one,
				   SQL_INVOKE(context, "ceil",
					      SQL_INVOKE(context, "*", count, sql_arg(call, 1))));
		return pick(context, plan, SQL_INVOKE(context, "=", number, place), x);
	}
	place = SQL_INVOKE(context, "*", SQL_INVOKE(context, "-", count, one), sql_arg(call, 1));
	number = SQL_INVOKE(context, "-", number, one);
	low = pick(context, plan,
		   SQL_INVOKE(context, "=", number, SQL_INVOKE(context, "floor", place)), x);
	high = pick(context, plan,
		    SQL_INVOKE(context, "=", number, SQL_INVOKE(context, "ceil", place)), x);
	weight = pick(context, plan, SQL_INVOKE(context, "=", number, number_of(context, 0)),
		      SQL_INVOKE(context, "%", place, one));
	return sql_case(context,
			SQL_LIST(context, SQL_INVOKE(context, "=", low, high), low,
				 SQL_INVOKE(context, "+",
					    SQL_INVOKE(context, "*",
						       SQL_INVOKE(context, "-", one, weight), low),
					    SQL_INVOKE(context, "*", weight, high))));
}

/* A window counts each value's rows, and the least of the pairs (-count, value) wins. */
static struct sql_expr *lower_mode(struct sql_context *context, struct sql_plan *plan,
				   struct sql_expr *call)
{
	struct sql_expr *x = sql_arg(call, 0);
	struct sql_list keys = sql_list_copy(context, sql_keys_of(plan, plan->values));
	struct sql_expr *count, *key, *best;

	sql_add(context, &keys, x);
	count = sql_plan_window(context, &plan->left,
				sql_window_over(context, SQL_INVOKE(context, "count", x), keys,
						(struct sql_list){ 0 }));
	key = SQL_INVOKE(context, "concat", sql_order_key(context, count, SQL_DESCENDING),
			 sql_order_key(context, x, 0));
	best = SQL_INVOKE(context, "$with_key", key, SQL_INVOKE(context, "array", x));
	best = sql_plan_add(context, plan, SQL_INVOKE(context, "min", best));
	return SQL_INVOKE(context, "[]",
			  SQL_INVOKE(context, "$behind_key", best, sql_null(context, x->type)),
			  number_of(context, 0));
}

/* Takes the aggregates that `is_taken` off a plan. They become columns of the returned extend. */
static struct sql_plan *take_aggregates(struct sql_context *context, struct sql_plan *plan,
					bool (*is_taken)(const struct sql_expr *))
{
	struct sql_plan *above = sql_plan_new(context, PLAN_EXTEND, plan, NULL);
	struct sql_list columns = plan->columns;
	struct sql_list values = plan->values;

	plan->columns = sql_keys_of(plan, columns);
	plan->values = sql_keys_of(plan, values);
	for (size_t i = plan->key_count; i < values.count; i++) {
		struct sql_plan *owner = is_taken(values.items[i]) ? above : plan;

		sql_add(context, &owner->columns, columns.items[i]);
		sql_add(context, &owner->values, values.items[i]);
	}
	return above;
}

static bool needs_sorted_group(const struct sql_expr *aggregate)
{
	return aggregate->function->flags & SQL_NEEDS_SORTED_GROUP;
}

static bool is_distinct(const struct sql_expr *aggregate)
{
	return aggregate->flags & SQL_DISTINCT;
}

static bool is_plain(const struct sql_expr *aggregate)
{
	return !is_distinct(aggregate);
}

static bool has_same_arguments(const struct sql_expr *a, const struct sql_expr *b)
{
	bool are_same = a->args.count == b->args.count;

	for (size_t i = 0; i < a->args.count && are_same; i++)
		are_same = sql_expr_equal(sql_arg(a, i), sql_arg(b, i));
	return are_same;
}

static struct sql_expr *only_in_round(struct sql_context *context, struct sql_expr *round,
				      size_t number, struct sql_expr *value)
{
	if (round == NULL)
		return value;
	return sql_case(context, SQL_LIST(context,
					  SQL_INVOKE(context, "=", round,
						     number_of(context, (int64_t)number)),
					  value, sql_null(context, value->type)));
}

/*
 * Each list of DISTINCT arguments has a round of the input to itself, in which the others are null.
 * Plain aggregates take their rows in one more round, and so have one group for each key.
 */
static struct sql_plan *lower_distinct(struct sql_context *context, struct sql_plan *plan)
{
	struct sql_plan *above = take_aggregates(context, plan, is_plain);
	struct sql_list distinct = sql_aggregates_of(plan, plan->values);
	struct sql_plan *inner =
		sql_plan_group(context, plan->left, sql_keys_of(plan, plan->values));
	struct sql_list models = { 0 }; /* an aggregate for each round */
	struct sql_list rounds = { 0 };
	struct sql_expr *round = NULL;

	SQL_EACH (struct sql_expr, aggregate, distinct) {
		size_t index = 0;

		while (index < models.count && !has_same_arguments(models.items[index], aggregate))
			index++;
		if (index == models.count)
			sql_add(context, &models, aggregate);
		sql_add(context, &rounds, models.items[index]);
	}
	if (models.count + (above->values.count > 0) > 1) {
		inner->left = sql_plan_new(context, PLAN_EXPAND, plan->left, NULL);
		round = sql_column(context, &sql_int, "round");
		sql_add(context, &inner->left->columns, round);
		for (size_t i = 0; i < models.count + (above->values.count > 0); i++)
			sql_add(context, &inner->left->values, number_of(context, (int64_t)i));
	}
	plan->left = inner;
	plan->values = sql_keys_of(plan, inner->columns);
	for (size_t i = 0; i < distinct.count; i++) {
		struct sql_expr *aggregate = distinct.items[i];
		struct sql_list args = { 0 };

		SQL_EACH (struct sql_expr, arg, aggregate->args)
			sql_add(context, &args,
				sql_plan_add_key(
					context, inner,
					only_in_round(context, round,
						      (size_t)sql_index(models, sql_at(rounds, i)),
						      arg)));
		aggregate = sql_expr_with(context, aggregate, args);
		aggregate->flags &= ~SQL_DISTINCT;
		sql_add(context, &plan->values, aggregate);
	}
	for (size_t i = 0; i < above->values.count; i++) {
		struct sql_expr *aggregate = above->values.items[i];
		struct sql_list args = aggregate->args.count > 0
					       ? sql_list_copy(context, aggregate->args)
					       : SQL_LIST(context, round);
		bool counts = sql_is_call(aggregate, "count");
		struct sql_expr *part;

		args.items[0] = only_in_round(context, round, models.count, args.items[0]);
		part = sql_plan_add(context, inner, sql_expr_with(context, aggregate, args));
		/* The groups of other rounds have the value for no rows, which these pass over. */
		part = sql_plan_add(context, plan,
				    SQL_INVOKE(context,
					       sql_is_call(aggregate, "$all")      ? "$all"
					       : sql_expr_class(part) == SQL_BYTES ? "$first"
										   : "max",
					       part));
		above->values.items[i] = counts ? SQL_INVOKE(context, "coalesce", part,
							     sql_integer(context, &sql_bigint, 0))
						: part;
	}
	return above;
}

static bool has_any(const struct sql_plan *plan, bool (*test)(const struct sql_expr *))
{
	SQL_EACH (const struct sql_expr, aggregate, sql_aggregates_of(plan, plan->values)) {
		if (test(aggregate))
			return true;
	}
	return false;
}

struct sql_plan *sql_lower_aggregates(struct sql_context *context, struct sql_plan *plan)
{
	struct sql_plan *above;

	if (plan == NULL)
		return NULL;
	plan->left = sql_lower_aggregates(context, plan->left);
	plan->right = sql_lower_aggregates(context, plan->right);
	if (plan->kind != PLAN_AGGREGATE)
		return plan;
	if (!has_any(plan, needs_sorted_group))
		return has_any(plan, is_distinct) ? lower_distinct(context, plan) : plan;
	above = take_aggregates(context, plan, needs_sorted_group);
	for (size_t i = 0; i < above->values.count; i++) {
		struct sql_expr *call = above->values.items[i];

		above->values.items[i] = call->function->variant == SQL_TAKES_MODE
						 ? lower_mode(context, plan, call)
						 : lower_percentile(context, plan, call);
	}
	above->left = has_any(plan, is_distinct) ? lower_distinct(context, plan) : plan;
	return above;
}
