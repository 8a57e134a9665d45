/* engine/query/functions/conditionals.c - logic, choices and nulls. */
#include "engine/query/functions/evaluate.h"
#include "engine/query/functions/families.h"

struct sql_expr *sql_as_condition(struct sql_context *context, struct sql_expr *value)
{
	if (value->type->kind != SPW_KIND_BOOLEAN && value->type->kind != SPW_KIND_NULL)
		sql_refuse(context, "a condition must be boolean, and this is %s",
			   sql_type_name(context, value->type));
	return sql_cast(context, value, &sql_boolean);
}

const struct spw_type *sql_unify(struct sql_context *context, struct sql_list exprs, size_t first,
				 size_t step)
{
	const struct spw_type *type = &sql_void;

	for (size_t i = first; i < exprs.count; i += step) {
		const struct spw_type *own = sql_expr_at(exprs, i)->type;
		const struct spw_type *common = sql_common_type(context, type, own);

		if (common == NULL)
			sql_refuse(context, "%s and %s have no common type; convert one with CAST",
				   sql_type_name(context, type), sql_type_name(context, own));
		type = common;
	}
	for (size_t i = first; i < exprs.count; i += step)
		exprs.items[i] = sql_cast(context, exprs.items[i], type);
	return type;
}

struct sql_expr *sql_case(struct sql_context *context, struct sql_list args)
{
	const struct spw_type *type;

	/* With the last result doubled, all of them are at odd places. */
	args = sql_list_copy(context, args);
	sql_add(context, &args, sql_at(args, args.count - 1));
	type = sql_unify(context, args, 1, 2);
	args.items[args.count - 2] = args.items[args.count - 1];
	args.count--;
	for (size_t i = 0; i + 1 < args.count; i += 2)
		args.items[i] = sql_as_condition(context, args.items[i]);
	return sql_precompute(context, sql_expr_new(context, SQL_CASE, type, args));
}

static struct sql_expr *bind_connective(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list parts = { 0 };

	SQL_EACH (struct sql_expr, arg, call->args)
		sql_split(context, &parts, sql_as_condition(context, arg), call->function->variant);
	return sql_connect(context, call->function->variant, parts);
}

static struct sql_expr *bind_coalesce(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *type = sql_unify(context, call->args, 0, 1);

	return sql_expr_new(context, SQL_COALESCE, type, call->args);
}

static void negate(struct sql_call *call)
{
	for (size_t i = 0; i < call->count; i++)
		call->result.integers[i] = !call->args[0].integers[i];
}

static void test_null(struct sql_call *call)
{
	for (size_t i = 0; i < call->count; i++)
		call->result.integers[i] = sql_is_null_at(call->args[0], i) == sql_variant(call);
}

static union sql_value raise_error(struct sql_call *call, const union sql_value *args)
{
	sql_fail(call->context, "%.*s", (int)args[0].bytes.size, (const char *)args[0].bytes.data);
}

static struct sql_expr *bind_void(struct sql_context *context, struct sql_expr *call)
{
	call->type = &sql_void;
	return call;
}

/*
 * Makes the outermost call give null where it would fail. A constant has been worked out already,
 * and did not fail.
 */
static struct sql_expr *bind_try(struct sql_context *context, struct sql_expr *call)
{
	struct sql_expr *inner = sql_arg(call, 0);

	if (inner->kind != SQL_CALL)
		return inner;
	inner = sql_expr_with(context, inner, inner->args);
	inner->flags |= SQL_LENIENT;
	return inner;
}

const struct sql_function sql_conditionals[] = {
	{ "and", "any tests... -> boolean", .bind = bind_connective, .variant = SQL_AND },
	{ "or", "any tests... -> boolean", .bind = bind_connective, .variant = SQL_OR },
	{ "not", "boolean test -> boolean", .kernel = negate },
	{ "isnull", "any x -> boolean", "The same as `x IS NULL`.", .kernel = test_null,
	  .flags = SQL_SEES_NULLS, .variant = true },
	{ "isnotnull", "any x -> boolean", "The same as `x IS NOT NULL`.", .kernel = test_null,
	  .flags = SQL_SEES_NULLS },
	{ "coalesce ifnull nvl", "any values... -> same", "The first value that is not null.",
	  .bind = bind_coalesce },
	{ "if", "boolean test, any yes, any no -> any", "One of two values.",
	  .definition = "CASE WHEN $1 THEN $2 ELSE $3 END" },
	{ "nullif", "any a, any b -> same", "Null if the two are equal, and else the first.",
	  .definition = "CASE WHEN $1 = $2 THEN NULL ELSE $1 END" },
	{ "nvl2", "any x, any yes, any no -> any", "`yes` unless `x` is null.",
	  .definition = "if($1 IS NOT NULL, $2, $3)" },
	{ "nullifzero", "number x -> same", "Null for zero.", .definition = "nullif($1, 0Y)" },
	{ "zeroifnull", "number x -> same", "Zero for null.", .definition = "coalesce($1, 0)" },
	{ "raise_error", "string message -> void", "Stops the query.", raise_error,
	  .bind = bind_void },
	{ "assert_true", "boolean test, string message -> void",
	  "Stops the query unless the test holds.", .definition = "if($1, NULL, raise_error($2))" },
	{ "assert_true", "boolean test -> void", "The same.",
	  .definition = "assert_true($1, 'an assertion does not hold')" },
	{ "$try", "any call -> same", .bind = bind_try },
	{ NULL },
};
