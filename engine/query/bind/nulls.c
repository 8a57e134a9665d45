/*
 * engine/query/bind/nulls.c - which columns of a query are never null.
 *
 * The answer is only reported, and no operator relies on it. In doubt, a column may be null.
 */
#include "engine/query/bind/binder.h"

/* A chain of columns that each use the last one twice would take exponential time. */
#define MOST_STEPS 10000

struct asking {
	size_t steps;
};

static bool is_required(struct asking *asking, const struct sql_plan *plan,
			const struct sql_expr *expr);

/* Whether the call's function is among these names, which have spaces between them. */
static bool is_one_of(const struct sql_expr *call, const char *names)
{
	const char *own = call->function != NULL ? call->function->names : "";
	size_t size = strcspn(own, " ");

	for (const char *at = names; *at != '\0'; at += strspn(at, " ")) {
		if (strcspn(at, " ") == size && strncmp(at, own, size) == 0)
			return true;
		at += strcspn(at, " ");
	}
	return false;
}

static bool never_gives_null(const struct sql_expr *call)
{
	return is_one_of(call,
			 "count isnull isnotnull isnan <=> array map named_struct row_number rank "
			 "dense_rank percent_rank cume_dist ntile xxhash64 hash $uniform");
}

/* Definitions have been expanded by now, so this need not list the functions that have one. */
static bool is_null_only_for_null(const struct sql_expr *call)
{
	static const char names[] =
		"= <> < <= > >= not in negative abs & | ^ ~ upper lower length concat substring btrim "
		"lpad rpad like rlike contains startswith endswith regexp_replace split year month day "
		"date_add date_sub date_format unix_date size array_compact array_join";

	if (sql_is_call(call, "$cast"))
		return sql_is_text(call->type) || !(call->flags & SQL_LENIENT);
	if (is_one_of(call, "+ - *"))
		return call->type->kind != SPW_KIND_DECIMAL;
	return is_one_of(call, names);
}

/* How many of the arguments at first, first + step and so on are never null. */
static size_t count_required(struct asking *asking, const struct sql_plan *plan,
			     struct sql_list args, size_t first, size_t step)
{
	size_t count = 0;

	for (size_t i = first; i < args.count; i += step)
		count += is_required(asking, plan, args.items[i]);
	return count;
}

static bool holds_no_null(const struct sql_expr *constant)
{
	struct spw_slice items = constant->constant.value.bytes;
	bool has_null = false;

	while (items.size > 0 && !has_null)
		has_null = sql_item_take(constant->type->children[0], &items).is_null;
	return !has_null;
}

/* Whether an expression is an array without nulls in it. */
static bool has_required_items(struct asking *asking, const struct sql_plan *plan,
			       const struct sql_expr *expr)
{
	if (expr->type->kind != SPW_KIND_ARRAY || ++asking->steps > MOST_STEPS)
		return false;
	for (; expr->kind == SQL_COLUMN && plan != NULL; plan = plan->left) {
		ptrdiff_t index = sql_index(plan->columns, expr);

		if (index >= 0 && plan->kind == PLAN_ROWS)
			return plan->type->children[index]->children[0]->required;
		if (index >= 0)
			return plan->kind == PLAN_EXTEND &&
			       has_required_items(asking, plan, plan->values.items[index]);
	}
	if (sql_is_value(expr))
		return holds_no_null(expr);
	if (sql_is_call(expr, "array"))
		return count_required(asking, plan, expr->args, 0, 1) == expr->args.count;
	return is_one_of(expr, "split sequence array_compact") ||
	       (is_one_of(expr, "sort_array array_distinct slice") &&
		has_required_items(asking, plan, sql_arg(expr, 0)));
}

static bool makes_required(struct asking *asking, const struct sql_plan *plan, size_t index)
{
	size_t width = plan->columns.count;

	switch (plan->kind) {
	case PLAN_RANGE:
		return true;
	case PLAN_ROWS:
		return plan->type->children[index]->required;
	case PLAN_EXPLODE:
		return plan->join == SQL_INNER &&
		       (index == 0 ||
			has_required_items(asking, plan->left, plan->values.items[0]));
	case PLAN_EXTEND:
		return is_required(asking, plan, plan->values.items[index]);
	case PLAN_EXPAND:
	case PLAN_WINDOW:
	case PLAN_AGGREGATE:
		return count_required(asking, plan->left, plan->values, index, width) ==
		       plan->values.count / width;
	case PLAN_UNION:
		return is_required(asking, plan->left, plan->values.items[index]) &&
		       is_required(asking, plan->right, plan->values.items[width + index]);
	default:
		return false;
	}
}

static bool has_required(struct asking *asking, const struct sql_plan *plan,
			 const struct sql_expr *column)
{
	for (; plan != NULL; plan = plan->left) {
		ptrdiff_t index = sql_index(plan->columns, column);

		if (index >= 0)
			return makes_required(asking, plan, (size_t)index);
		if (plan->kind == PLAN_JOIN && sql_plan_has(plan->right, column))
			return plan->join == SQL_INNER && has_required(asking, plan->right, column);
	}
	return false;
}

static bool is_required(struct asking *asking, const struct sql_plan *plan,
			const struct sql_expr *expr)
{
	struct sql_list args = expr->args;

	if (++asking->steps > MOST_STEPS)
		return false;
	switch (expr->kind) {
	case SQL_COLUMN:
		return has_required(asking, plan, expr);
	case SQL_CONSTANT:
		return !expr->constant.is_null;
	case SQL_AND:
	case SQL_OR:
		return count_required(asking, plan, args, 0, 1) == args.count;
	case SQL_COALESCE:
		return count_required(asking, plan, args, 0, 1) > 0;
	case SQL_CASE:
		return count_required(asking, plan, args, 1, 2) == args.count / 2 &&
		       is_required(asking, plan, args.items[args.count - 1]);
	case SQL_WINDOW:
		return never_gives_null(sql_arg(expr, SQL_WINDOW_FUNCTION));
	default:
		if (is_one_of(expr, "greatest least"))
			return count_required(asking, plan, args, 0, 1) > 0;
		if (sql_is_call(expr, "$field") && sql_is_call(sql_arg(expr, 0), "named_struct"))
			return is_required(
				asking, plan,
				sql_arg(sql_arg(expr, 0),
					(size_t)sql_arg(expr, 1)->constant.value.integer));
		return never_gives_null(expr) ||
		       (is_null_only_for_null(expr) &&
			count_required(asking, plan, args, 0, 1) == args.count);
	}
}

struct spw_type *sql_with_required(struct sql_context *context, const struct spw_type *type,
				   bool required)
{
	struct spw_type *copy = sql_need(context, spw_type_named(&context->arena, type, ""));

	copy->required = required;
	return copy;
}

const struct spw_type *sql_query_type(struct sql_context *context, struct sql_query query)
{
	struct sql_list fields = { 0 };

	for (size_t i = 0; i < query.columns.count; i++) {
		const struct sql_expr *column = query.columns.items[i];
		const struct spw_type *type = column->type;
		struct spw_type *field;

		if (type->kind == SPW_KIND_ARRAY)
			type = sql_array_of(
				context, sql_with_required(context, type->children[0],
							   has_required_items(&(struct asking){ 0 },
									      query.plan, column)));
		field = sql_with_required(context, type,
					  is_required(&(struct asking){ 0 }, query.plan, column));
		field->name = query.names.items[i];
		sql_add(context, &fields, field);
	}
	return sql_struct_of(context, fields);
}
