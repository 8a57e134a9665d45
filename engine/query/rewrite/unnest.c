/*
 * engine/query/rewrite/unnest.c - a subquery that uses the outer query's columns becomes a join.
 *
 * Most such subqueries use those columns only in conditions, which can be *pulled up* into the
 * join. For all others there is the method of Neumann and Kemper's "Unnesting Arbitrary Queries".
 * The *domain* is the distinct values of the outer columns. It is joined in at the bottom of the
 * subquery, and each operator on the way up is made to work for each of its rows apart.
 */
#include "engine/query/functions/aggregator.h"
#include "engine/query/rewrite/rewrite.h"

struct unnesting {
	struct sql_context *context;
	struct sql_plan *left;
	struct sql_list outer; /* the columns of `left` that the subquery uses */
	const struct sql_plan
		*total; /* the aggregate of sql_join_total(), which fills in empty groups itself */
};

static bool any_uses(struct sql_list exprs, struct sql_list columns)
{
	SQL_EACH (const struct sql_expr, expr, exprs) {
		if (sql_uses_any(expr, columns))
			return true;
	}
	return false;
}

static bool is_correlated(const struct unnesting *unnesting, const struct sql_plan *plan)
{
	return plan != NULL &&
	       (any_uses(plan->values, unnesting->outer) ||
		any_uses(plan->conditions, unnesting->outer) ||
		is_correlated(unnesting, plan->left) || is_correlated(unnesting, plan->right));
}

/* Pulling up */

static void pull_up(struct unnesting *unnesting, struct sql_plan *plan, struct sql_list *pulled);

/*
 * The condition outer = inner can move above an aggregate if `inner` becomes one more key. Each
 * group then holds the rows that the condition would have selected.
 */
static void pull_through_aggregate(struct unnesting *unnesting, struct sql_plan *plan,
				   struct sql_list *pulled)
{
	struct sql_context *context = unnesting->context;
	struct sql_list below = { 0 };
	struct sql_expr *sides[2];
	bool can;

	pull_up(unnesting, plan->left, &below);
	can = !is_correlated(unnesting, plan);
	SQL_EACH (struct sql_expr, condition, below)
		can = can && sql_equates(condition, unnesting->left, plan->left, sides);
	if (!can) {
		plan->left = sql_plan_filter(context, plan->left, below);
		return;
	}
	SQL_EACH (struct sql_expr, condition, below) {
		sql_equates(condition, unnesting->left, plan->left, sides);
		sql_add(context, pulled,
			sql_expr_with(context, condition,
				      SQL_LIST(context, sides[0],
					       sql_plan_add_key(context, plan, sides[1]))));
	}
}

static void pull_up(struct unnesting *unnesting, struct sql_plan *plan, struct sql_list *pulled)
{
	bool is_inner = plan->kind == PLAN_JOIN && plan->join == SQL_INNER;
	struct sql_list kept = { 0 };

	if (plan->kind == PLAN_AGGREGATE && (plan->key_count > 0 || plan == unnesting->total))
		pull_through_aggregate(unnesting, plan, pulled);
	if (plan->kind == PLAN_FILTER || plan->kind == PLAN_EXTEND || plan->kind == PLAN_SORT ||
	    plan->kind == PLAN_JOIN)
		pull_up(unnesting, plan->left, pulled);
	if (is_inner)
		pull_up(unnesting, plan->right, pulled);
	if (plan->kind != PLAN_FILTER && !is_inner)
		return;
	SQL_EACH (struct sql_expr, condition, plan->conditions)
		sql_add(unnesting->context,
			sql_uses_any(condition, unnesting->outer) ? pulled : &kept, condition);
	plan->conditions = kept;
}

/* The general method. `*domain` becomes the columns that stand for the outer ones in the result. */

static struct sql_plan *unnest(struct unnesting *unnesting, struct sql_plan *plan,
			       struct sql_list *domain);

static struct sql_plan *new_domain(struct unnesting *unnesting)
{
	return sql_plan_group(unnesting->context,
			      sql_plan_copy(unnesting->context, unnesting->left), unnesting->outer);
}

static void add_matches(struct sql_context *context, struct sql_list *conditions, struct sql_list a,
			struct sql_list b)
{
	for (size_t i = 0; i < a.count; i++)
		sql_add(context, conditions, SQL_INVOKE(context, "<=>", a.items[i], b.items[i]));
}

/*
 * Joins an aggregate that had no keys before it was unnested. A left row without a match gets what
 * the aggregates give for no rows, such as a count of 0.
 */
static struct sql_plan *join_groups(struct sql_context *context, struct sql_plan *left,
				    struct sql_plan *groups, struct sql_list conditions)
{
	struct sql_plan *filled =
		sql_plan_new(context, PLAN_EXTEND,
			     sql_plan_join(context, SQL_LEFT, left, groups, conditions), NULL);

	groups->columns = sql_list_copy(context, groups->columns);
	for (size_t i = groups->key_count; i < groups->columns.count; i++) {
		struct sql_expr *aggregate = groups->values.items[i];
		struct sql_fold fold = { context, aggregate, aggregate->function->aggregator };
		struct sql_item empty = fold.aggregator->finish(
			&fold, sql_new(context, fold.aggregator->words * sizeof(uint64_t)));

		if (empty.is_null)
			continue;
		sql_add(context, &filled->columns, groups->columns.items[i]);
		groups->columns.items[i] = sql_column_for(context, aggregate);
		sql_add(context, &filled->values,
			SQL_INVOKE(context, "coalesce", groups->columns.items[i],
				   sql_constant(context, aggregate->type, empty)));
	}
	return filled;
}

static struct sql_plan *unnest_aggregate(struct unnesting *unnesting, struct sql_plan *plan,
					 struct sql_list *domain)
{
	struct sql_context *context = unnesting->context;
	bool needs_every_group = plan->key_count == 0 && plan != unnesting->total;
	struct sql_list keys = { 0 };
	struct sql_list matches = { 0 };
	struct sql_plan *all;

	SQL_EACH (struct sql_expr, column, *domain)
		sql_add(context, &keys, sql_plan_add_key(context, plan, column));
	*domain = keys;
	if (!needs_every_group)
		return plan;
	all = new_domain(unnesting);
	*domain = all->columns;
	add_matches(context, &matches, all->columns, keys);
	return join_groups(context, all, plan, matches);
}

static void partition_windows(struct sql_context *context, struct sql_plan *plan,
			      struct sql_list domain)
{
	struct sql_list windows = { 0 };

	SQL_EACH (struct sql_expr, window, plan->values) {
		struct sql_list args = sql_slice(window->args, 0, SQL_WINDOW_KEYS);

		sql_add_all(context, &args, domain);
		sql_add_all(context, &args,
			    sql_slice(window->args, SQL_WINDOW_KEYS,
				      window->args.count - SQL_WINDOW_KEYS));
		window = sql_expr_with(context, window, args);
		window->number += (int64_t)domain.count;
		sql_add(context, &windows, window);
	}
	plan->values = windows;
}

/* A LIMIT must count the rows for each row of the domain apart. */
static struct sql_plan *number_and_limit(struct sql_context *context, struct sql_plan *limit,
					 struct sql_list domain)
{
	struct sql_plan *input = limit->left;
	struct sql_list keys = input->kind == PLAN_SORT ? input->values : SQL_EMPTY;
	struct sql_expr *number;

	input = input->kind == PLAN_SORT ? input->left : input;
	number = sql_plan_number_rows(context, &input, domain, keys);
	return sql_plan_filter(context, input,
			       SQL_LIST(context,
					SQL_INVOKE(context, ">", number,
						   sql_integer(context, &sql_bigint, limit->start)),
					SQL_INVOKE(context, "<=", number,
						   sql_integer(context, &sql_bigint, limit->end))));
}

static struct sql_plan *unnest_union(struct unnesting *unnesting, struct sql_plan *plan,
				     struct sql_list *domain)
{
	struct sql_context *context = unnesting->context;
	struct sql_plan *inputs[] = { plan->left, plan->right };
	struct sql_list values[2] = { { 0 } };
	struct sql_plan *both;

	for (size_t i = 0; i < 2; i++) {
		inputs[i] = unnest(unnesting, inputs[i], domain);
		SQL_EACH (struct sql_expr, value, sql_round_of(plan, i))
			sql_add(context, &values[i],
				sql_substitute(context, value, unnesting->outer, *domain));
		sql_add_all(context, &values[i], *domain);
	}
	both = sql_plan_union(context, inputs[0], values[0], inputs[1], values[1]);
	for (size_t i = 0; i < plan->columns.count; i++)
		both->columns.items[i] = plan->columns.items[i];
	*domain = sql_slice(both->columns, plan->columns.count, domain->count);
	return both;
}

static struct sql_plan *unnest(struct unnesting *unnesting, struct sql_plan *plan,
			       struct sql_list *domain)
{
	struct sql_context *context = unnesting->context;
	struct sql_list other;

	if (!is_correlated(unnesting, plan)) {
		struct sql_plan *values = new_domain(unnesting);

		*domain = values->columns;
		return sql_plan_join(context, SQL_INNER, plan, values, SQL_EMPTY);
	}
	if (plan->kind == PLAN_UNION)
		return unnest_union(unnesting, plan, domain);
	plan->left = unnest(unnesting, plan->left, domain);
	sql_operator_rewrite(context, plan, sql_substitute_part,
			     &(struct sql_substitution){ unnesting->outer, *domain });
	if (is_correlated(unnesting, plan->right)) {
		plan->right = unnest(unnesting, plan->right, &other);
		add_matches(context, &plan->conditions, *domain, other);
	}
	if (plan->kind == PLAN_WINDOW)
		partition_windows(context, plan, *domain);
	if (plan->kind == PLAN_LIMIT)
		return number_and_limit(context, plan, *domain);
	return plan->kind == PLAN_AGGREGATE ? unnest_aggregate(unnesting, plan, domain) : plan;
}

/* Returns the subquery without outer columns, and adds the conditions that stand for them. */
static struct sql_plan *detach(struct unnesting *unnesting, struct sql_plan *subquery,
			       struct sql_list *conditions, unsigned methods)
{
	struct sql_context *context = unnesting->context;
	struct sql_list outer = sql_plan_outer_columns(context, subquery);
	struct sql_list domain;

	SQL_EACH (struct sql_expr, column, outer) {
		if (sql_plan_has(unnesting->left, column))
			sql_add(context, &unnesting->outer, column);
	}
	if (methods & SQL_PULL_UP)
		pull_up(unnesting, subquery, conditions);
	if (!is_correlated(unnesting, subquery))
		return subquery;
	subquery = unnest(unnesting, subquery, &domain);
	add_matches(context, conditions, unnesting->outer, domain);
	return subquery;
}

struct sql_plan *sql_join_subquery(struct sql_context *context, enum sql_join_kind kind,
				   struct sql_plan *left, struct sql_plan *subquery,
				   struct sql_list conditions, unsigned methods)
{
	conditions.room = conditions.count;
	subquery = detach(&(struct unnesting){ context, left }, subquery, &conditions, methods);
	return sql_plan_join(context, kind, left, subquery, conditions);
}

struct sql_plan *sql_join_total(struct sql_context *context, struct sql_plan *left,
				struct sql_plan *total, unsigned methods)
{
	struct sql_list conditions = { 0 };

	assert(total->kind == PLAN_AGGREGATE && total->key_count == 0);
	total = detach(&(struct unnesting){ context, left, .total = total }, total, &conditions,
		       methods);
	return join_groups(context, left, total, conditions);
}
