/* engine/query/rewrite/conditions.c - conditions as lists of conjuncts, which other rules can move
 * one by one. */
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

/* Past so many, looking for repeats would take too long. */
#define MOST_COMPARED 256

static bool is_constant(const struct sql_expr *expr, bool value)
{
	return expr->kind == SQL_CONSTANT && expr->constant.value.integer == value;
}

/* (a AND b) OR (a AND c) is a AND (b OR c), and `a` may be the key of a join. */
static void add_disjunction(struct sql_context *context, struct sql_list *conjuncts,
			    struct sql_expr *condition)
{
	struct sql_list branches = { 0 };
	struct sql_list common = { 0 };
	struct sql_list rests = { 0 };

	SQL_EACH (struct sql_expr, arg, condition->args) {
		struct sql_list *branch = SQL_NEW(context, struct sql_list);
		bool is_possible = true;

		sql_add_conjuncts(context, branch, arg);
		SQL_EACH (struct sql_expr, part, *branch)
			is_possible &= !is_constant(part, false);
		if (is_possible)
			sql_add(context, &branches, branch);
	}
	for (size_t i = 0; branches.count > 0 && i < ((struct sql_list *)branches.items[0])->count;
	     i++) {
		struct sql_expr *part = sql_at(*(struct sql_list *)branches.items[0], i);
		bool is_common = true;

		SQL_EACH (struct sql_list, branch, branches)
			is_common = is_common && sql_find(*branch, part) >= 0;
		if (is_common)
			sql_add(context, &common, part);
	}
	sql_add_all(context, conjuncts, common);
	SQL_EACH (struct sql_list, branch, branches) {
		struct sql_list rest = { 0 };

		SQL_EACH (struct sql_expr, part, *branch) {
			if (sql_find(common, part) < 0)
				sql_add(context, &rest, part);
		}
		if (rest.count == 0)
			return;
		sql_add(context, &rests, sql_connect(context, SQL_AND, rest));
	}
	sql_add(context, conjuncts, sql_connect(context, SQL_OR, rests));
}

/* Adds the conjuncts of NOT test. False, with nothing added, if that cannot be made simpler. */
static bool add_negation(struct sql_context *context, struct sql_list *conjuncts,
			 struct sql_expr *test)
{
	struct sql_list parts = { 0 };

	if (sql_is_call(test, "not")) {
		sql_add_conjuncts(context, conjuncts, sql_arg(test, 0));
		return true;
	}
	if (test->kind != SQL_AND && test->kind != SQL_OR)
		return false;
	SQL_EACH (struct sql_expr, arg, test->args)
		sql_add(context, &parts, SQL_INVOKE(context, "not", arg));
	sql_add_conjuncts(context, conjuncts,
			  sql_connect(context, test->kind == SQL_AND ? SQL_OR : SQL_AND, parts));
	return true;
}

void sql_add_conjuncts(struct sql_context *context, struct sql_list *conjuncts,
		       struct sql_expr *condition)
{
	if (condition->kind == SQL_AND) {
		SQL_EACH (struct sql_expr, arg, condition->args)
			sql_add_conjuncts(context, conjuncts, arg);
	} else if (condition->kind == SQL_OR) {
		add_disjunction(context, conjuncts, condition);
	} else if (is_constant(condition, true) ||
		   (sql_is_call(condition, "not") &&
		    add_negation(context, conjuncts, sql_arg(condition, 0)))) {
		return;
	} else if (conjuncts->count > MOST_COMPARED || sql_find(*conjuncts, condition) < 0) {
		sql_add(context, conjuncts, condition);
	}
}

bool sql_equates(const struct sql_expr *condition, const struct sql_plan *left,
		 const struct sql_plan *right, struct sql_expr **sides)
{
	if (!sql_is_call(condition, "=") && !sql_is_call(condition, "<=>"))
		return false;
	for (size_t i = 0; i < 2; i++) {
		sides[0] = sql_arg(condition, i);
		sides[1] = sql_arg(condition, 1 - i);
		if (sql_part_of_kind(sides[0], SQL_COLUMN) != NULL &&
		    sql_part_of_kind(sides[1], SQL_COLUMN) != NULL &&
		    sql_plan_covers(left, sides[0]) && sql_plan_covers(right, sides[1]))
			return true;
	}
	return false;
}
