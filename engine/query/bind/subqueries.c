/*
 * engine/query/bind/subqueries.c - subqueries in expressions.
 *
 * Every form comes down to one of two questions: whether a row exists, or what an aggregate without
 * keys gives. A subquery that uses no outer column is a parameter, and is run before its query.
 * lifting.c makes a join of any other.
 */
#include "engine/query/bind/binder.h"

struct sql_expr *sql_parameter(struct sql_context *context, struct sql_plan *one_row,
			       struct sql_expr *value)
{
	struct sql_expr *parameter = sql_expr_new(context, SQL_PARAMETER, value->type, SQL_EMPTY);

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

/* Stops a subquery early, unless it is to be run for each outer row. */
static struct sql_plan *first_rows(struct sql_context *context, struct sql_plan *plan,
				   int64_t count)
{
	if (sql_plan_outer_columns(context, plan).count > 0)
		return plan;
	plan = sql_plan_new(context, PLAN_LIMIT, plan, NULL);
	plan->end = count;
	return plan;
}

/* A value of a subquery that must have at most one row. */
static struct sql_expr *only_value(struct sql_context *context, struct sql_plan *plan,
				   struct sql_expr *value)
{
	struct spw_slice message =
		spw_string("a subquery that stands for a value has more than one row");
	struct sql_plan *total = sql_plan_group(context, first_rows(context, plan, 2), SQL_EMPTY);
	struct sql_expr *count =
		sql_plan_add(context, total, sql_invoke(context, "count", SQL_EMPTY));
	/* An array carries the value through $first even if it is null. */
	struct sql_expr *first = sql_plan_add(
		context, total, SQL_INVOKE(context, "$first", SQL_INVOKE(context, "array", value)));
	struct sql_expr *has_more = SQL_INVOKE(context, ">", count, number_of(context, 1));
	struct sql_expr *failure =
		SQL_INVOKE(context, "raise_error", sql_literal(context, message));

	value = SQL_INVOKE(context, "[]", first, number_of(context, 0));
	return value_of_total(context, total,
			      sql_case(context, SQL_LIST(context, has_more, failure, value)));
}

/* An aggregate without keys has exactly one row, so its value needs no check. */
static struct sql_expr *scalar(struct sql_context *context, struct sql_plan *plan,
			       struct sql_expr *value)
{
	struct sql_expr *inlined = value;
	struct sql_plan *total = plan;

	for (; total->kind == PLAN_EXTEND; total = total->left) {
		inlined = sql_below(context, total, inlined, 0);
		if (sql_uses_any(inlined, total->columns))
			break;
	}
	if (total->kind == PLAN_AGGREGATE && total->key_count == 0)
		return value_of_total(context, total, inlined);
	return only_value(context, plan, value);
}

static struct sql_expr *exists(struct sql_context *context, struct sql_plan *plan,
			       struct sql_list conditions)
{
	struct sql_plan *total;

	if (conditions.count > 0 || sql_plan_outer_columns(context, plan).count > 0)
		return subquery_new(context, SQL_EXISTS, &sql_boolean, plan, conditions);
	total = sql_plan_group(context, first_rows(context, plan, 1), SQL_EMPTY);
	return sql_parameter(
		context, total,
		SQL_INVOKE(context, ">",
			   sql_plan_add(context, total, sql_invoke(context, "count", SQL_EMPTY)),
			   number_of(context, 0)));
}

/* Whether comparing x with y is null for some row. Two counts tell that, without a look at the
 * pairs. */
static struct sql_expr *meets_null(struct sql_context *context, struct sql_plan *plan,
				   struct sql_expr *x, struct sql_expr *y)
{
	struct sql_plan *total = sql_plan_group(context, sql_plan_copy(context, plan), SQL_EMPTY);
	struct sql_expr *rows =
		sql_plan_add(context, total, sql_invoke(context, "count", SQL_EMPTY));
	struct sql_expr *values = sql_plan_add(context, total, SQL_INVOKE(context, "count", y));
	/* 0 without rows, 1 with only values, and 2 with a null. */
	struct sql_expr *state = value_of_total(
		context, total,
		sql_case(context,
			 SQL_LIST(context, SQL_INVOKE(context, ">", rows, values),
				  number_of(context, 2),
				  SQL_INVOKE(context, "least", rows, number_of(context, 1)))));

	/* A null x meets any row, and another x only a null. */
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
	columns = sql_values_of(context, sql_names_complete(context, bound.names));
	context->place = term->place;
	if (term->kind == TERM_EXISTS)
		return exists(context, bound.plan, SQL_EMPTY);
	if (columns.count != spw_max(left.count, 1))
		sql_refuse(context, "this subquery must have %zu column%s, and has %zu",
			   (size_t)spw_max(left.count, 1), left.count > 1 ? "s" : "",
			   columns.count);
	return term->kind == TERM_ANY ? any(context, term, left, bound.plan, columns)
				      : scalar(context, bound.plan, columns.items[0]);
}
