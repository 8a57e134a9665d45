/*
 * engine/query/bind/lifting.c - turning the subqueries and windows of an expression into operators.
 *
 * Each is put on top of the SELECT's plan, and the expression gets the column that it makes. Equal
 * ones share that column.
 */
#include "engine/query/bind/binder.h"

static struct sql_list lift_all(struct sql_lifting *lifting, struct sql_list exprs)
{
	struct sql_list lifted = { 0 };

	SQL_EACH (struct sql_expr, expr, exprs)
		sql_add(lifting->binder->context, &lifted, sql_lift(lifting, expr));
	return lifted;
}

static void join_exists(struct sql_lifting *lifting, enum sql_join_kind kind,
			const struct sql_expr *subquery)
{
	struct sql_context *context = lifting->binder->context;
	struct sql_list conditions = lift_all(lifting, subquery->args);

	lifting->plan = sql_join_subquery(context, kind, lifting->plan,
					  sql_plan_copy(context, subquery->plan), conditions,
					  lifting->binder->catalog->methods);
}

static struct sql_expr *lift_anew(struct sql_lifting *lifting, struct sql_expr *part)
{
	struct sql_context *context = lifting->binder->context;

	if (part->kind == SQL_WINDOW) {
		part = sql_expr_with(context, part, lift_all(lifting, part->args));
		return sql_plan_window(context, &lifting->plan, part);
	}
	if (part->flags == SQL_HOSTED_CALL) {
		struct sql_list args = lift_all(lifting, part->args);

		lifting->plan = sql_plan_new(context, PLAN_HOSTED, lifting->plan, NULL);
		lifting->plan->hosted =
			sql_at(lifting->binder->catalog->functions, (size_t)part->number);
		lifting->plan->values = args;
		lifting->plan->columns = SQL_LIST(context, sql_column_for(context, part));
		return lifting->plan->columns.items[0];
	}
	if (part->flags == SQL_NUMBER_OF_ROW)
		return sql_plan_number_rows(context, &lifting->plan, SQL_EMPTY, SQL_EMPTY);
	if (part->flags == SQL_EXISTS) {
		join_exists(lifting, SQL_MARK, part);
		return sql_at(lifting->plan->columns, 0);
	}
	lifting->plan = sql_join_total(context, lifting->plan, sql_plan_copy(context, part->plan),
				       lifting->binder->catalog->methods);
	return sql_arg(part, 0);
}

static struct sql_expr *lift_part(void *argument, struct sql_expr *part)
{
	struct sql_lifting *lifting = argument;
	struct sql_expr *lifted;

	if (part->kind != SQL_SUBQUERY && part->kind != SQL_WINDOW)
		return NULL;
	lifted = sql_substitute_part(&lifting->done, part);
	if (lifted == NULL) {
		lifted = lift_anew(lifting, part);
		sql_add(lifting->binder->context, &lifting->done.from, part);
		sql_add(lifting->binder->context, &lifting->done.to, lifted);
	}
	return lifted;
}

struct sql_expr *sql_lift(struct sql_lifting *lifting, struct sql_expr *expr)
{
	return sql_rewrite(lifting->binder->context, expr, lift_part, lifting);
}

/* Plain conditions go first, so that a subquery is answered only for the rows that meet them. */
void sql_lift_filter(struct sql_lifting *lifting, struct sql_expr *condition)
{
	struct sql_context *context = lifting->binder->context;
	struct sql_list conjuncts = { 0 };
	struct sql_list plain = { 0 };
	struct sql_list others = { 0 };

	sql_add_conjuncts(context, &conjuncts, condition);
	SQL_EACH (struct sql_expr, conjunct, conjuncts)
		sql_add(context,
			sql_part_of_kind(conjunct, SQL_SUBQUERY) != NULL ? &others : &plain,
			conjunct);
	lifting->plan = sql_plan_filter(context, lifting->plan, plain);
	SQL_EACH (struct sql_expr, conjunct, others) {
		struct sql_expr *test =
			sql_is_call(conjunct, "not") ? sql_arg(conjunct, 0) : conjunct;

		if (test->kind == SQL_SUBQUERY && test->flags == SQL_EXISTS) {
			join_exists(lifting, test == conjunct ? SQL_SEMI : SQL_ANTI, test);
		} else {
			test = sql_lift(lifting, conjunct);
			lifting->plan =
				sql_plan_filter(context, lifting->plan, SQL_LIST(context, test));
		}
	}
}
