/* engine/query/rewrite/push_down.c - each condition goes as far down as it can, where it has the
 * most effect. */
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

/* To pass an extend, a condition has the columns replaced by their values, up to this size. */
#define LARGEST_MOVED 200

struct sql_expr *sql_below(struct sql_context *context, const struct sql_plan *plan,
			   struct sql_expr *expr, size_t round)
{
	/* A value of an extend may use those before it. */
	while (sql_uses_any(expr, plan->columns) &&
	       (plan->kind != PLAN_EXTEND || expr->size <= LARGEST_MOVED))
		expr = sql_substitute(context, expr, plan->columns, sql_round_of(plan, round));
	return expr;
}

/* What a condition demands of one plan's columns alone, or NULL. */
static struct sql_expr *implied(struct sql_context *context, struct sql_expr *condition,
				const struct sql_plan *plan)
{
	struct sql_list parts = { 0 };

	if (sql_plan_covers(plan, condition))
		return condition;
	if (condition->kind != SQL_AND && condition->kind != SQL_OR)
		return NULL;
	SQL_EACH (struct sql_expr, arg, condition->args) {
		struct sql_expr *part = implied(context, arg, plan);

		if (part == NULL && condition->kind == SQL_OR)
			return NULL;
		if (part != NULL)
			sql_add(context, &parts, part);
	}
	return parts.count > 0 ? sql_connect(context, condition->kind, parts) : NULL;
}

/* Whether an expression is null when all the plan's columns are. */
static bool passes_on_null(const struct sql_expr *expr, const struct sql_plan *plan)
{
	if (expr->kind != SQL_CALL || (expr->function->flags & SQL_SEES_NULLS))
		return expr->kind == SQL_COLUMN && sql_plan_has(plan, expr);
	SQL_EACH (const struct sql_expr, arg, expr->args) {
		if (passes_on_null(arg, plan))
			return true;
	}
	return false;
}

static void add_implied(struct sql_context *context, struct sql_list *conditions,
			struct sql_expr *condition, const struct sql_plan *plan)
{
	struct sql_expr *part = implied(context, condition, plan);

	if (part != NULL)
		sql_add_conjuncts(context, conditions, part);
}

static struct sql_plan *push_into_join(struct sql_context *context, struct sql_plan *join,
				       struct sql_list conditions)
{
	struct sql_list left = { 0 };
	struct sql_list right = { 0 };
	struct sql_list own = { 0 };
	struct sql_list above = { 0 };

	/* A condition that drops the rows without a match makes a left join an inner one. */
	SQL_EACH (struct sql_expr, condition, conditions) {
		const struct sql_expr *tested =
			sql_is_call(condition, "isnotnull") ? sql_arg(condition, 0) : condition;

		if (join->join == SQL_LEFT && passes_on_null(tested, join->right))
			join->join = SQL_INNER;
	}
	SQL_EACH (struct sql_expr, condition, join->conditions)
		sql_add_conjuncts(context, &own, condition);
	SQL_EACH (struct sql_expr, condition, conditions) {
		if (join->join == SQL_INNER)
			sql_add(context, &own, condition);
		else
			sql_add(context, sql_plan_covers(join->left, condition) ? &left : &above,
				condition);
	}
	join->conditions = SQL_EMPTY;
	SQL_EACH (struct sql_expr, condition, own) {
		bool drops_left = join->join == SQL_INNER || join->join == SQL_SEMI;

		if (drops_left)
			add_implied(context, &left, condition, join->left);
		add_implied(context, &right, condition, join->right);
		if (!sql_plan_covers(join->right, condition) &&
		    !(drops_left && sql_plan_covers(join->left, condition)))
			sql_add(context, &join->conditions, condition);
	}
	join->left = sql_push_down(context, join->left, left);
	join->right = sql_push_down(context, join->right, right);
	return sql_plan_filter(context, join, above);
}

struct sql_expr *sql_passed_through(struct sql_context *context, const struct sql_plan *plan,
				    struct sql_expr *condition)
{
	const struct sql_expr *window = plan->kind == PLAN_WINDOW ? sql_at(plan->values, 0) : NULL;

	if (plan->left == NULL || plan->kind == PLAN_LIMIT)
		return NULL;
	if (window != NULL) {
		struct sql_list partition =
			sql_slice(window->args, SQL_WINDOW_KEYS, (size_t)window->number);

		return sql_uses_only(condition, partition) ? condition : NULL;
	}
	if (plan->kind == PLAN_AGGREGATE &&
	    (plan->key_count == 0 || !sql_uses_only(condition, sql_keys_of(plan, plan->columns))))
		return NULL;
	if (plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_EXTEND)
		condition = sql_below(context, plan, condition, 0);
	return sql_uses_any(condition, plan->columns) ? NULL : condition;
}

static bool is_cheap(const struct sql_expr *condition)
{
	bool is_cheap = sql_accepted_by(condition) != 0;

	SQL_EACH (const struct sql_expr, arg, condition->args)
		is_cheap &= arg->kind <= SQL_CONSTANT && sql_expr_class(arg) == SQL_INTEGER;
	return is_cheap;
}

/* Comparisons of integers go first. They cannot fail, and the others keep their order. */
static struct sql_list cheap_first(struct sql_context *context, struct sql_list conditions)
{
	struct sql_list cheap = { 0 };
	struct sql_list others = { 0 };

	SQL_EACH (struct sql_expr, condition, conditions)
		sql_add(context, is_cheap(condition) ? &cheap : &others, condition);
	sql_add_all(context, &cheap, others);
	return cheap;
}

struct sql_plan *sql_push_down(struct sql_context *context, struct sql_plan *plan,
			       struct sql_list conditions)
{
	struct sql_list below[2] = { { 0 } };
	struct sql_list above = { 0 };

	if (plan->kind == PLAN_JOIN)
		return push_into_join(context, plan, conditions);
	SQL_EACH (struct sql_expr, condition, plan->conditions)
		sql_add_conjuncts(context, &below[0], condition);
	SQL_EACH (struct sql_expr, condition, conditions) {
		struct sql_expr *passed = plan->kind == PLAN_UNION
						  ? sql_below(context, plan, condition, 0)
						  : sql_passed_through(context, plan, condition);

		sql_add_conjuncts(context, passed != NULL ? &below[0] : &above,
				  passed != NULL ? passed : condition);
		if (plan->kind == PLAN_UNION)
			sql_add_conjuncts(context, &below[1],
					  sql_below(context, plan, condition, 1));
	}
	if (plan->left != NULL)
		plan->left = sql_push_down(context, plan->left, below[0]);
	if (plan->right != NULL)
		plan->right = sql_push_down(context, plan->right, below[1]);
	return plan->kind == PLAN_FILTER
		       ? plan->left
		       : sql_plan_filter(context, plan, cheap_first(context, above));
}
