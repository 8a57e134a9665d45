/*
 * engine/query/rewrite/join_order.c - the order of a tree of inner joins.
 *
 * It is greedy: of all pairs that an equality connects, it joins the one with the smallest result,
 * until one plan is left. Columns that are equal form a *class*, so a = b AND b = c also connects a
 * with c. A class is taken to have as many values as its member with the fewest, which is true
 * where the other members are foreign keys to that one.
 */
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

#include <math.h>

#define MOST_INPUTS 64
#define OTHER_SELECTIVITY 0.3

/* A column in a class. Here and below, a set of the join's inputs is a word with a bit for each. */
struct member {
	struct sql_expr *column;
	uint64_t input;
	double domain;
	size_t class; /* the index of its first member */
};

struct link {
	struct sql_expr *condition;
	uint64_t inputs;
};

struct part {
	struct sql_plan *plan;
	uint64_t inputs;
	double rows;
};

struct ordering {
	struct sql_context *context;
	struct part parts[MOST_INPUTS];
	size_t count;
	struct sql_list members;
	struct sql_list links; /* the conditions that are in no class */
};

/* `reserved` counts the inputs that are still to come beside this plan's. */
static void flatten(struct ordering *ordering, struct sql_plan *plan, struct sql_list *conditions,
		    size_t reserved)
{
	if (plan->kind == PLAN_JOIN && plan->join == SQL_INNER &&
	    ordering->count + reserved + 2 <= MOST_INPUTS) {
		flatten(ordering, plan->left, conditions, reserved + 1);
		flatten(ordering, plan->right, conditions, reserved);
		sql_add_all(ordering->context, conditions, plan->conditions);
		return;
	}
	plan = sql_order_joins(ordering->context, plan);
	ordering->parts[ordering->count] =
		(struct part){ plan, UINT64_C(1) << ordering->count, sql_estimate_rows(plan) };
	ordering->count++;
}

static uint64_t inputs_of(const struct ordering *ordering, const struct sql_expr *expr)
{
	uint64_t inputs = 0;

	for (size_t i = 0; expr->kind == SQL_COLUMN && i < ordering->count; i++) {
		if (sql_plan_has(ordering->parts[i].plan, expr))
			return ordering->parts[i].inputs;
	}
	SQL_EACH (const struct sql_expr, arg, expr->args)
		inputs |= inputs_of(ordering, arg);
	return inputs;
}

static struct member *member_for(struct ordering *ordering, struct sql_expr *column)
{
	uint64_t input = inputs_of(ordering, column);
	struct member *added;

	SQL_EACH (struct member, member, ordering->members) {
		if (member->column == column)
			return member;
	}
	added = SQL_NEW(ordering->context, struct member);
	*added = (struct member){ column, input,
				  sql_estimate_domain(ordering->parts[__builtin_ctzll(input)].plan,
						      column),
				  ordering->members.count };
	sql_add(ordering->context, &ordering->members, added);
	return added;
}

static uint64_t inputs_of_class(const struct ordering *ordering, size_t class)
{
	uint64_t inputs = 0;

	SQL_EACH (const struct member, member, ordering->members)
		inputs |= member->class == class ? member->input : 0;
	return inputs;
}

/* Invariant: a class has at most one member in each input. So one equality for each joins it. */
static void add_condition(struct ordering *ordering, struct sql_expr *condition)
{
	struct link *link;

	if (sql_is_call(condition, "=") && sql_arg(condition, 0)->kind == SQL_COLUMN &&
	    sql_arg(condition, 1)->kind == SQL_COLUMN) {
		size_t a = member_for(ordering, sql_arg(condition, 0))->class;
		size_t b = member_for(ordering, sql_arg(condition, 1))->class;

		if ((inputs_of_class(ordering, a) & inputs_of_class(ordering, b)) == 0) {
			SQL_EACH (struct member, member, ordering->members)
				member->class = member->class == spw_max(a, b) ? spw_min(a, b)
									       : member->class;
			return;
		}
	}
	link = SQL_NEW(ordering->context, struct link);
	*link = (struct link){ condition, inputs_of(ordering, condition) };
	sql_add(ordering->context, &ordering->links, link);
}

/* What joining two parts would give. */
struct pairing {
	double selectivity;
	bool has_key;
};

/*
 * Unless `conditions` is NULL, the join is made: its conditions are listed, and their links used
 * up.
 */
static struct pairing pair(struct ordering *ordering, const struct part *a, const struct part *b,
			   struct sql_list *conditions)
{
	const struct part *parts[2] = { a, b };
	struct pairing pairing = { 1, false };
	double keys = 1;
	double most_keys =
		1; /* several columns together have no more values than their table has rows */

	for (size_t class = 0; class < ordering->members.count; class ++) {
		const struct member *ends[2] = { NULL, NULL };
		double table_rows[2] = { 0, 0 };
		double domain = INFINITY;

		SQL_EACH (const struct member, member, ordering->members) {
			bool side = (member->input & b->inputs) != 0;
			const struct sql_scan *scan = member->column->scan;
			double rows = scan != NULL ? scan->rows : parts[side]->rows;

			if (member->class != class)
				continue;
			domain = fmin(domain, member->domain);
			if ((member->input & (a->inputs | b->inputs)) && rows > table_rows[side]) {
				ends[side] = member;
				table_rows[side] = rows;
			}
		}
		if (ends[0] == NULL || ends[1] == NULL)
			continue;
		pairing.has_key = true;
		keys *= domain;
		most_keys = fmax(fmax(most_keys, domain), fmin(table_rows[0], table_rows[1]));
		if (conditions != NULL)
			sql_add(ordering->context, conditions,
				SQL_INVOKE(ordering->context, "=", ends[0]->column,
					   ends[1]->column));
	}
	SQL_EACH (struct link, link, ordering->links) {
		struct sql_expr *sides[2];

		if (link->condition == NULL || (link->inputs & ~(a->inputs | b->inputs)) != 0)
			continue;
		if (!sql_equates(link->condition, a->plan, b->plan, sides)) {
			pairing.selectivity *= OTHER_SELECTIVITY;
		} else if (!pairing.has_key) {
			pairing.has_key = true;
			keys = most_keys = fmin(sql_estimate_domain(a->plan, sides[0]),
						sql_estimate_domain(b->plan, sides[1]));
		}
		if (conditions != NULL) {
			sql_add(ordering->context, conditions, link->condition);
			link->condition = NULL;
		}
	}
	pairing.selectivity /= fmin(keys, most_keys);
	return pairing;
}

static void join_best_pair(struct ordering *ordering)
{
	struct part *best[2] = { &ordering->parts[0], &ordering->parts[1] };
	struct sql_list conditions = { 0 };
	double least = INFINITY;
	bool has_key = false;
	struct sql_plan *join;
	double selectivity;

	for (struct part *a = ordering->parts; a < ordering->parts + ordering->count; a++) {
		for (struct part *b = a + 1; b < ordering->parts + ordering->count; b++) {
			struct pairing pairing = pair(ordering, a, b, NULL);
			double rows = a->rows * b->rows * pairing.selectivity;

			/* A pair with a key beats any without one. */
			if (pairing.has_key != has_key ? pairing.has_key : rows < least) {
				best[0] = a;
				best[1] = b;
				least = rows;
				has_key = pairing.has_key;
			}
		}
	}
	selectivity = pair(ordering, best[0], best[1], &conditions).selectivity;
	join = sql_plan_join(ordering->context, SQL_INNER, best[0]->plan, best[1]->plan,
			     conditions);
	join->selectivity = selectivity;
	*best[0] = (struct part){ join, best[0]->inputs | best[1]->inputs,
				  fmin(fmax(least, 1), 1e30) };
	*best[1] = ordering->parts[--ordering->count];
}

struct sql_plan *sql_order_joins(struct sql_context *context, struct sql_plan *plan)
{
	struct sql_list conditions = { 0 };
	struct ordering *ordering;

	if (plan == NULL)
		return NULL;
	if (plan->kind != PLAN_JOIN || plan->join != SQL_INNER) {
		plan->left = sql_order_joins(context, plan->left);
		plan->right = sql_order_joins(context, plan->right);
		return plan;
	}
	ordering = SQL_NEW(context, struct ordering);
	ordering->context = context;
	flatten(ordering, plan, &conditions, 0);
	SQL_EACH (struct sql_expr, condition, conditions)
		add_condition(ordering, condition);
	while (ordering->count > 1)
		join_best_pair(ordering);
	return ordering->parts[0].plan;
}
