/*
 * engine/query/rewrite/distinct.c - DISTINCT over a whole table groups twice.
 *
 * One task reads all tallies of a group, and without keys there is only one group. So where the
 * aggregates need nothing but the distinct values of one list, an aggregate by that list finds
 * those first, on all workers.
 */
#include "engine/query/rewrite/rewrite.h"

static bool has_one_distinct_list(const struct sql_plan *plan)
{
	SQL_EACH (const struct sql_expr, aggregate, plan->values) {
		const struct sql_expr *first = plan->values.items[0];

		if (!(aggregate->flags & SQL_DISTINCT) ||
		    aggregate->args.count != first->args.count)
			return false;
		for (size_t i = 0; i < first->args.count; i++) {
			if (!sql_expr_equal(sql_arg(aggregate, i), sql_arg(first, i)))
				return false;
		}
	}
	return plan->values.count > 0;
}

void sql_spread_distinct(struct sql_context *context, struct sql_plan *plan)
{
	struct sql_list aggregates;

	if (plan == NULL)
		return;
	sql_spread_distinct(context, plan->left);
	sql_spread_distinct(context, plan->right);
	if (plan->kind != PLAN_AGGREGATE || plan->key_count > 0 || !has_one_distinct_list(plan))
		return;
	aggregates = plan->values;
	plan->left = sql_plan_group(context, plan->left, sql_expr_at(aggregates, 0)->args);
	plan->values = SQL_EMPTY;
	SQL_EACH (const struct sql_expr, aggregate, aggregates) {
		struct sql_expr *plain = sql_expr_with(context, aggregate, plan->left->columns);

		plain->flags &= ~SQL_DISTINCT;
		sql_add(context, &plan->values, plain);
	}
}
