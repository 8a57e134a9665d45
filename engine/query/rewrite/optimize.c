/* engine/query/rewrite/optimize.c - the order of the rules. */
#include "engine/query/functions/evaluate.h"
#include "engine/query/plan/scan.h"
#include "engine/query/rewrite/rewrite.h"

/* Folds what parameters have made constant, and has scans read only the fields that are used. */
static struct sql_expr *simplify(void *argument, struct sql_expr *part)
{
	struct sql_context *context = argument;
	struct sql_list args = part->args;
	struct sql_expr *field;

	for (size_t i = 0; i < args.count; i++) {
		struct sql_expr *arg = simplify(context, args.items[i]);

		if (arg != args.items[i] && args.items == part->args.items)
			args = sql_list_copy(context, args);
		args.items[i] = arg;
	}
	if (args.items != part->args.items)
		part = sql_expr_with(context, part, args);
	field = sql_scan_field(context, part);
	return field != NULL ? field : sql_precompute(context, part);
}

static bool has_join(const struct sql_plan *plan)
{
	return plan != NULL &&
	       (plan->kind == PLAN_JOIN || has_join(plan->left) || has_join(plan->right));
}

struct sql_plan *sql_optimize(struct sql_context *context, struct sql_plan *plan,
			      struct sql_list columns, unsigned methods)
{
	sql_plan_rewrite(context, plan, simplify, context);
	plan = sql_prune(context, plan, columns);
	sql_spread_distinct(context, plan);
	if (methods & SQL_PUSH_DOWN)
		plan = sql_push_down(context, plan, SQL_EMPTY);
	plan = sql_prune(context, plan, columns);
	if (!has_join(plan))
		return plan;
	sql_sample(context, plan);
	if (methods & SQL_JOIN_ORDER)
		plan = sql_order_joins(context, plan);
	if (methods & SQL_EARLY_GROUPS)
		plan = sql_group_early(context, plan);
	return sql_prune(context, plan, columns);
}
