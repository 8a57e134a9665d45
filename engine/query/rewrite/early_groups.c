/*
 * engine/query/rewrite/early_groups.c - an aggregate over a left join first sums up the right side.
 *
 * "Orders for each customer, even without any" must keep every left row, so only the right side
 * could be held in memory, and that is the large one. With one row for each key it is no longer so.
 */
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

#define LEAST_ROWS_PER_KEY 4

/*
 * Whether an aggregate can be made in two steps. A sum of doubles would be rounded twice. The
 * argument must be a column of the right side, so that a row without a match adds nothing.
 */
static bool can_split(const struct sql_expr *aggregate, const struct sql_plan *right)
{
	bool is_simple =
		sql_is_call(aggregate, "count") || sql_is_call(aggregate, "min") ||
		sql_is_call(aggregate, "max") ||
		(sql_is_call(aggregate, "sum") && aggregate->type->kind == SPW_KIND_DECIMAL &&
		 aggregate->type->precision < SPW_LONG_DECIMAL);

	return is_simple && !(aggregate->flags & SQL_DISTINCT) && aggregate->args.count == 1 &&
	       sql_arg(aggregate, 0)->kind == SQL_COLUMN &&
	       sql_plan_has(right, sql_arg(aggregate, 0));
}

static bool pays(const struct sql_plan *plan)
{
	const struct sql_plan *join = plan->left;
	struct sql_expr *sides[2];

	if (plan->kind != PLAN_AGGREGATE || plan->key_count == 0 || join->kind != PLAN_JOIN ||
	    join->join != SQL_LEFT || join->conditions.count != 1 ||
	    !sql_equates(join->conditions.items[0], join->left, join->right, sides))
		return false;
	for (size_t i = 0; i < plan->values.count; i++) {
		if (i < plan->key_count ? !sql_plan_covers(join->left, plan->values.items[i])
					: !can_split(plan->values.items[i], join->right))
			return false;
	}
	return sql_estimate_rows(join->right) >=
		       LEAST_ROWS_PER_KEY * sql_estimate_domain(join->right, sides[1]) &&
	       sql_estimate_rows(join->right) > sql_estimate_rows(join->left);
}

struct sql_plan *sql_group_early(struct sql_context *context, struct sql_plan *plan)
{
	struct sql_plan *join, *early, *results;
	struct sql_list columns, aggregates;
	struct sql_expr *sides[2];

	if (plan == NULL)
		return NULL;
	join = plan->left = sql_group_early(context, plan->left);
	plan->right = sql_group_early(context, plan->right);
	if (!pays(plan))
		return plan;
	assert(join != NULL);
	sql_equates(join->conditions.items[0], join->left, join->right, sides);
	early = join->right = sql_plan_group(context, join->right, SQL_LIST(context, sides[1]));
	join->conditions = SQL_LIST(
		context, sql_expr_with(context, join->conditions.items[0],
				       SQL_LIST(context, sides[0], early->columns.items[0])));
	columns = sql_aggregates_of(plan, plan->columns);
	aggregates = sql_aggregates_of(plan, plan->values);
	plan->columns = sql_keys_of(plan, plan->columns);
	plan->values = sql_keys_of(plan, plan->values);
	results = sql_plan_new(context, PLAN_EXTEND, plan, NULL);
	results->columns = columns;
	SQL_EACH (struct sql_expr, aggregate, aggregates) {
		bool counts = sql_is_call(aggregate, "count");
		struct sql_list part = SQL_LIST(context, sql_plan_add(context, early, aggregate));
		struct sql_expr *total =
			sql_plan_add(context, plan,
				     counts ? sql_invoke(context, "sum", part)
					    : sql_apply(context, aggregate->function, part));

		sql_add(context, &results->values,
			counts ? SQL_INVOKE(context, "coalesce", total,
					    sql_integer(context, &sql_bigint, 0))
			       : sql_cast(context, total, aggregate->type));
	}
	return results;
}
