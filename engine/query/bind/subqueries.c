/*
 * engine/query/bind/subqueries.c - subqueries in expressions.
 *
 * Every form is made of two: whether a row exists, and a value of an aggregate without keys. One
 * that uses no outer column is a parameter, and is run before its query. Any other becomes a join.
 */
#include "engine/query/bind/binder.h"

static const struct sql_list none;

struct sql_expr *sql_parameter(struct sql_context *context, struct sql_plan *one_row,
			       struct sql_expr *value)
{
	struct sql_expr *parameter = sql_expr_new(context, SQL_PARAMETER, value->type, none);

	parameter->plan = sql_plan_new(context, PLAN_EXTEND, one_row, NULL);
	sql_plan_add(context, parameter->plan, value);
	return parameter;
}

static struct sql_expr *subquery_new(struct sql_context *context, enum sql_subquery_kind kind,
				     const struct spw_type *type, struct sql_plan *plan,
				     struct sql_list args)
{
	struct sql_expr *subquery = sql_expr_new(context, SQL_SUBQUERY, type, args);

	subquery->flags = kind;
	subquery->plan = plan;
	return subquery;
}

static struct sql_expr *value_of_total(struct sql_context *context, struct sql_plan *total,
				       struct sql_expr *value)
{
	if (sql_plan_outer_columns(context, total).count == 0 && sql_plan_covers(total, value))
		return sql_parameter(context, total, value);
	return subquery_new(context, SQL_VALUE_OF_TOTAL, value->type, total,
			    SQL_LIST(context, value));
}

static struct sql_expr *number_of(struct sql_context *context, int64_t number)
{
	return sql_integer(context, &sql_bigint, number);
}

static struct sql_plan *first_rows(struct sql_context *context, struct sql_plan *plan,
				   int64_t count)
{
	if (sql_plan_outer_columns(context, plan).count > 0)
		return plan;
	plan = sql_plan_new(context, PLAN_LIMIT, plan, NULL);
	plan->end = count;
	return plan;
}

static struct sql_expr *scalar(struct sql_context *context, struct sql_plan *plan,
			       struct sql_expr *value)
{
	struct sql_expr *inlined = value;
	struct sql_plan *total = plan;
	struct sql_expr *count;

	for (; total->kind == PLAN_EXTEND; total = total->left) {
		inlined = sql_below(context, total, inlined, 0);
		if (sql_uses_any(inlined, total->columns))
			break;
	}
	if (total->kind == PLAN_AGGREGATE && total->key_count == 0)
		return value_of_total(context, total, inlined);
	total = sql_plan_group(context, first_rows(context, plan, 2), none);
	count = sql_plan_add(context, total, sql_invoke(context, "count", none));
	value = sql_plan_add(context, total,
			     SQL_INVOKE(context, "$first", SQL_INVOKE(context, "array", value)));
	return value_of_total(
		context, total,
		sql_case(
			context,
			SQL_LIST(
				context, SQL_INVOKE(context, ">", count, number_of(context, 1)),
				SQL_INVOKE(
					context, "raise_error",
					sql_literal(
						context,
						spw_string(
							"a subquery that stands for a value has more than one row"))),
				SQL_INVOKE(context, "[]", value, number_of(context, 0)))));
}

static struct sql_expr *exists(struct sql_context *context, struct sql_plan *plan,
			       struct sql_list conditions)
{
	struct sql_plan *total;

	if (conditions.count > 0 || sql_plan_outer_columns(context, plan).count > 0)
		return subquery_new(context, SQL_EXISTS, &sql_boolean, plan, conditions);
	total = sql_plan_group(context, first_rows(context, plan, 1), none);
	return sql_parameter(
		context, total,
		SQL_INVOKE(context, ">",
			   sql_plan_add(context, total, sql_invoke(context, "count", none)),
			   number_of(context, 0)));
}

/* Whether comparing x with y is null for some row. Two counts tell that, without a look at the
 * pairs. */
static struct sql_expr *meets_null(struct sql_context *context, struct sql_plan *plan,
				   struct sql_expr *x, struct sql_expr *y)
{
	struct sql_plan *total = sql_plan_group(context, sql_plan_copy(context, plan), none);
	struct sql_expr *rows = sql_plan_add(context, total, sql_invoke(context, "count", none));
	struct sql_expr *values = sql_plan_add(context, total, SQL_INVOKE(context, "count", y));
	/* 0 without rows, 1 with only values, and 2 with a null. */
	struct sql_expr *state = value_of_total(
		context, total,
		sql_case(context,
			 SQL_LIST(context, SQL_INVOKE(context, ">", rows, values),
				  number_of(context, 2),
				  SQL_INVOKE(context, "least", rows, number_of(context, 1)))));

	return SQL_INVOKE(context, ">", state,
			  sql_cast(context, SQL_INVOKE(context, "isnotnull", x), &sql_bigint));
}

/* True if the test holds for a row. Otherwise null if it is null for a row, and else false. */
static struct sql_expr *any(struct sql_context *context, const struct sql_term *term,
			    struct sql_list left, struct sql_plan *plan, struct sql_list right)
{
	struct sql_list tests = { 0 };
	struct sql_expr *test, *unknown;

	if (left.count > 1 && strcmp(term->name, "=") != 0)
		sql_refuse(context,
			   "several columns can be compared with a subquery only for equality");
	for (size_t i = 0; i < left.count; i++)
		sql_add(context, &tests,
			SQL_INVOKE(context, term->name, left.items[i], right.items[i]));
	test = sql_connect(context, SQL_AND, tests);
	if (term->flags & TERM_NEGATES_TEST)
		tests = SQL_LIST(context, SQL_INVOKE(context, "not", test));
	if (left.count == 1 && strcmp(term->name, "<=>") != 0)
		unknown = meets_null(context, plan, left.items[0], right.items[0]);
	else
		unknown = exists(context, plan,
				 SQL_LIST(context, SQL_INVOKE(context, "isnull", test)));
	return SQL_INVOKE(context, "or", exists(context, plan, tests),
			  SQL_INVOKE(context, "and", unknown, sql_null(context, &sql_boolean)));
}

struct sql_expr *sql_bind_subquery(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_list left = sql_bind_terms(binder, term->args);
	struct sql_binder inner = *binder;
	struct sql_list columns;
	struct sql_bound bound;

	if (binder->variables.count > 0)
		sql_refuse(context, "a lambda cannot hold a subquery");
	inner.modifiers = (struct sql_modifiers){ .filter = NULL };
	bound = sql_bind_relation(&inner, term->query);
	columns = sql_values_of(context, bound.names);
	context->place = term->place;
	if (term->kind == TERM_EXISTS)
		return exists(context, bound.plan, none);
	if (columns.count != spw_max(left.count, 1))
		sql_refuse(context, "this subquery must have %zu column%s, and has %zu",
			   (size_t)spw_max(left.count, 1), left.count > 1 ? "s" : "",
			   columns.count);
	return term->kind == TERM_ANY ? any(context, term, left, bound.plan, columns)
				      : scalar(context, bound.plan, columns.items[0]);
}

/* Lifting */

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
		return sql_plan_window(context, &lifting->plan,
				       sql_window_over(context,
						       sql_invoke(context, "row_number", none),
						       none, none));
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
