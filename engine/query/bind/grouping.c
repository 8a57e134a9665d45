/*
 * engine/query/bind/grouping.c - GROUP BY.
 *
 * With several grouping sets, an expand gives each row once for each set, with the keys that the
 * set lacks as null. The set's number is one more key.
 */
#include "engine/query/bind/binder.h"

struct grouping {
	struct sql_lifting *lifting;
	struct sql_context *context;
	struct sql_list keys;    /* as they were written */
	struct sql_list columns; /* the aggregate's column for each key */
	struct sql_list sets;
	struct sql_expr *set_number;
	struct sql_substitution done; /* subqueries that occur twice must stay equal */
	struct sql_plan *input;       /* before any lifting */
	struct sql_plan *aggregate;   /* whose input is still to be set */
};

/* A bit for each argument, which is 1 where the row's set lacks that key. */
static struct sql_expr *grouping_bits(struct grouping *grouping, const struct sql_expr *call)
{
	struct sql_context *context = grouping->context;
	struct sql_list keys = call->args.count > 0 ? call->args : grouping->keys;
	struct sql_list bits = { 0 };

	context->place = call->place;
	if (keys.count >= 8 * call->type->width)
		sql_refuse(context, "this call has too many arguments");
	SQL_EACH (struct sql_expr, key, keys) {
		if (sql_find(grouping->keys, key) < 0)
			sql_refuse(context, "grouping() takes keys of GROUP BY");
	}
	SQL_EACH (struct sql_list, set, grouping->sets) {
		int64_t value = 0;

		SQL_EACH (struct sql_expr, key, keys)
			value = 2 * value + (sql_find(*set, key) < 0);
		sql_add(context, &bits, sql_integer(context, call->type, value));
	}
	return bits.count == 1 ? bits.items[0]
			       : SQL_INVOKE(context, "[]", sql_invoke(context, "array", bits),
					    grouping->set_number);
}

static struct sql_expr *replace_key(void *argument, struct sql_expr *part)
{
	struct grouping *grouping = argument;
	/* A constant stays one, unless a grouping set may make it null. */
	bool may_vary = sql_part_of_kind(part, SQL_COLUMN) != NULL || grouping->sets.count > 1;
	ptrdiff_t index = may_vary ? sql_find(grouping->keys, part) : -1;

	if (index >= 0)
		return sql_at(grouping->columns, (size_t)index);
	if (part->kind == SQL_COLUMN && sql_plan_has(grouping->input, part))
		sql_refuse(grouping->context,
			   "%s must be in GROUP BY, or in an aggregate such as any_value()",
			   part->name != NULL ? part->name : "a column");
	return NULL;
}

/* Makes an expression over the rows of FROM one over the columns of the aggregate. */
static struct sql_expr *replace(void *argument, struct sql_expr *part)
{
	struct grouping *grouping = argument;
	struct sql_context *context = grouping->context;
	struct sql_list args = { 0 };

	if (part->kind == SQL_AGGREGATE)
		return sql_plan_add(context, grouping->aggregate,
				    sql_lift(grouping->lifting, part));
	if (part->kind == SQL_GROUPING)
		return grouping_bits(grouping, part);
	if (part->kind != SQL_WINDOW &&
	    (part->kind != SQL_SUBQUERY || sql_find(grouping->keys, part) >= 0))
		return replace_key(grouping, part);
	if (sql_substitute_part(&grouping->done, part) != NULL)
		return sql_substitute_part(&grouping->done, part);
	SQL_EACH (struct sql_expr, arg, part->args) {
		/* Its arguments are rewritten, but a window's function is not this SELECT's
		 * aggregate. */
		if (part->kind == SQL_WINDOW && args.count == SQL_WINDOW_FUNCTION) {
			struct sql_list inner = { 0 };

			SQL_EACH (struct sql_expr, value, arg->args)
				sql_add(context, &inner,
					sql_rewrite(context, value, replace, grouping));
			sql_add(context, &args, sql_expr_with(context, arg, inner));
		} else {
			sql_add(context, &args, sql_rewrite(context, arg, replace, grouping));
		}
	}
	sql_add(context, &grouping->done.from, part);
	part = sql_expr_with(context, part, args);
	sql_add(context, &grouping->done.to, part);
	part->plan = sql_plan_copy(context, part->plan);
	sql_plan_rewrite(context, part->plan, replace_key, grouping);
	return part;
}

static struct sql_plan *expand_sets(struct grouping *grouping, struct sql_list values)
{
	struct sql_context *context = grouping->context;
	struct sql_plan *expand = sql_plan_new(context, PLAN_EXPAND, NULL, NULL);

	SQL_EACH (struct sql_expr, value, values)
		sql_add(context, &expand->columns, sql_column_for(context, value));
	sql_add(context, &expand->columns, sql_column(context, &sql_int, "grouping_set"));
	for (size_t set = 0; set < grouping->sets.count; set++) {
		for (size_t i = 0; i < values.count; i++) {
			struct sql_expr *value = values.items[i];
			bool is_in_set = sql_find(*(struct sql_list *)grouping->sets.items[set],
						  grouping->keys.items[i]) >= 0;

			sql_add(context, &expand->values,
				is_in_set ? value : sql_null(context, value->type));
		}
		sql_add(context, &expand->values, sql_integer(context, &sql_int, (int64_t)set));
	}
	return expand;
}

void sql_group(struct sql_lifting *lifting, struct sql_list sets, struct sql_list exprs,
	       struct sql_list terms)
{
	struct sql_context *context = lifting->binder->context;
	struct grouping grouping = { lifting, context, .sets = sets, .input = lifting->plan };
	struct sql_list values = { 0 };
	struct sql_plan *expand = NULL;

	SQL_EACH (struct sql_list, set, sets) {
		SQL_EACH (struct sql_expr, key, *set) {
			sql_forbid(context, key, SQL_NO_AGGREGATES, "GROUP BY");
			sql_intern(context, &grouping.keys, key);
		}
	}
	SQL_EACH (struct sql_expr, key, grouping.keys)
		sql_add(context, &values, sql_lift(lifting, key));
	if (sets.count > 1)
		expand = expand_sets(&grouping, values);
	grouping.aggregate =
		sql_plan_group(context, lifting->plan, expand != NULL ? expand->columns : values);
	grouping.aggregate->may_repeat = lifting->binder->is_in_named_query;
	grouping.columns = grouping.aggregate->columns;
	grouping.set_number = expand != NULL ? sql_at(grouping.columns, values.count) : NULL;
	for (size_t i = 0; i < exprs.count; i++) {
		struct sql_expr **expr = exprs.items[i];

		if (i < terms.count)
			context->place = ((const struct sql_term *)terms.items[i])->place;
		else if ((*expr)->kind != SQL_COLUMN)
			context->place = (*expr)->place;
		*expr = sql_rewrite(context, *expr, replace, &grouping);
	}
	if (expand != NULL)
		expand->left = lifting->plan;
	grouping.aggregate->left = expand != NULL ? expand : lifting->plan;
	*lifting = (struct sql_lifting){ lifting->binder, grouping.aggregate };
}
