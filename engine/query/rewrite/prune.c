/* engine/query/rewrite/prune.c - a column that nothing uses is not read, computed or carried. */
#include "engine/query/rewrite/rewrite.h"

/* Keeps an aggregate's keys, and the columns that are used, with their values in every round. */
static void drop_columns(struct sql_context *context, struct sql_plan *plan, struct sql_list used)
{
	size_t count = plan->columns.count;
	struct sql_list columns = { 0 };
	struct sql_list values = { 0 };

	assert(count > 0 || plan->values.count == 0);
	for (size_t i = 0; i < plan->values.count; i++) {
		if (i >= plan->key_count && sql_index(used, plan->columns.items[i % count]) < 0)
			continue;
		if (i < count)
			sql_add(context, &columns, plan->columns.items[i]);
		sql_add(context, &values, plan->values.items[i]);
	}
	plan->columns = columns;
	plan->values = values;
}

static struct sql_plan *prune_input(struct sql_context *context, struct sql_plan *input,
				    struct sql_list used)
{
	struct sql_list needed = { 0 };

	if (input == NULL)
		return NULL;
	SQL_EACH (struct sql_expr, column, used) {
		if (sql_plan_has(input, column))
			sql_add(context, &needed, column);
	}
	return sql_prune(context, input, needed);
}

struct sql_plan *sql_prune(struct sql_context *context, struct sql_plan *plan,
			   struct sql_list needed)
{
	struct sql_list used = { 0 };
	struct sql_list right = { 0 };

	SQL_EACH (struct sql_expr, column, needed)
		sql_include(context, &used, column);
	plan->needed = sql_slice(used, 0, used.count);
	if (plan->kind == PLAN_SCAN)
		plan->columns = plan->needed;
	for (size_t i = plan->kind == PLAN_EXTEND ? plan->columns.count : 0; i-- > 0;) {
		if (sql_index(used, plan->columns.items[i]) >= 0)
			sql_gather_columns(context, &used, plan->values.items[i]);
	}
	if (plan->kind == PLAN_EXTEND || plan->kind == PLAN_WINDOW || plan->kind >= PLAN_AGGREGATE)
		drop_columns(context, plan, used);
	if (((plan->kind == PLAN_EXTEND || plan->kind == PLAN_WINDOW) &&
	     plan->columns.count == 0) ||
	    (plan->kind == PLAN_FILTER && plan->conditions.count == 0))
		return sql_prune(context, plan->left, needed);
	if (plan->kind == PLAN_HOSTED && sql_index(used, plan->columns.items[0]) < 0)
		return sql_prune(context, plan->left, needed);
	if (plan->kind >= PLAN_AGGREGATE)
		used = SQL_EMPTY;
	sql_gather_all_columns(context, &used,
			       plan->kind == PLAN_UNION ? sql_round_of(plan, 0) : plan->values);
	sql_gather_all_columns(context, &used, plan->conditions);
	if (plan->kind == PLAN_UNION)
		sql_gather_all_columns(context, &right, sql_round_of(plan, 1));
	plan->left = prune_input(context, plan->left, used);
	plan->right = prune_input(context, plan->right, plan->kind == PLAN_UNION ? right : used);
	return plan;
}
