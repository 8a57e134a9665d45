/* engine/query/bind/joins.c - the joins of FROM. A plan has no right or full join, so they become
 * other ones. */
#include "engine/query/bind/binder.h"

struct joining {
	struct sql_binder *binder;
	const struct sql_relation *join;
	struct sql_bound sides[2];
	struct sql_list keys; /* the names that USING gives */
	struct sql_list conditions;
};

static struct sql_list shared_names(struct sql_context *context, struct sql_bound *sides)
{
	struct sql_list shared = { 0 };

	for (size_t i = 0; i < 2; i++)
		sides[i].names = sql_names_complete(context, sides[i].names);
	SQL_EACH (struct sql_name, entry, sides[0].names) {
		if (!entry->needs_table &&
		    sql_name_find(context, sides[1].names, NULL, entry->name) != NULL)
			sql_add(context, &shared, entry->name);
	}
	return shared;
}

static void bind_using(struct joining *joining, const char *name)
{
	struct sql_context *context = joining->binder->context;
	enum sql_join_kind kind = joining->join->join;
	struct sql_name *keys[2];
	struct sql_expr *value;

	for (size_t i = 0; i < 2; i++) {
		keys[i] = sql_name_find(context, joining->sides[i].names, NULL, name);
		if (keys[i] == NULL)
			sql_refuse(context, "the %s side of the join has no column %s",
				   i == 0 ? "left" : "right", name);
		keys[i]->needs_table = true;
	}
	sql_add(context, &joining->conditions,
		SQL_INVOKE(context, "=", keys[0]->value, keys[1]->value));
	value = keys[kind == SQL_RIGHT]->value;
	if (kind == SQL_FULL)
		value = SQL_INVOKE(context, "coalesce", keys[0]->value, keys[1]->value);
	sql_add(context, &joining->keys, sql_name_new(context, NULL, keys[0]->name, value));
}

/* A subquery is lifted into the side whose columns it uses. */
static struct sql_expr *lift_into_side(void *argument, struct sql_expr *part)
{
	struct joining *joining = argument;
	struct sql_context *context = joining->binder->context;
	struct sql_lifting lifting = { joining->binder };
	struct sql_list used;
	bool uses[2] = { false, false };

	if (part->kind != SQL_SUBQUERY)
		return NULL;
	used = sql_plan_outer_columns(context, part->plan);
	sql_gather_columns(context, &used, part);
	SQL_EACH (struct sql_expr, column, used) {
		uses[0] |= sql_plan_has(joining->sides[0].plan, column);
		uses[1] |= sql_plan_has(joining->sides[1].plan, column);
	}
	if (uses[0] && uses[1])
		sql_refuse(context,
			   "in ON, a subquery may use both sides only if the join is an inner one");
	lifting.plan = joining->sides[uses[1]].plan;
	part = sql_lift(&lifting, part);
	joining->sides[uses[1]].plan = lifting.plan;
	return part;
}

/* A left join, and then the right rows that have no match. */
static struct sql_plan *join_fully(struct joining *joining, struct sql_list names)
{
	struct sql_context *context = joining->binder->context;
	struct sql_plan *left = joining->sides[0].plan;
	struct sql_plan *right = joining->sides[1].plan;
	struct sql_plan *rest = sql_plan_join(context, SQL_ANTI, sql_plan_copy(context, right),
					      sql_plan_copy(context, left), joining->conditions);
	struct sql_list columns = { 0 };
	struct sql_list padded = { 0 };
	struct sql_plan *both;

	sql_gather_all_columns(context, &columns, sql_values_of(context, names));
	SQL_EACH (struct sql_expr, column, columns)
		sql_add(context, &padded,
			sql_plan_has(left, column) ? sql_null(context, column->type) : column);
	both = sql_plan_union(context,
			      sql_plan_join(context, SQL_LEFT, left, right, joining->conditions),
			      columns, rest, padded);
	SQL_EACH (struct sql_name, entry, names)
		entry->value = sql_substitute(context, entry->value, columns, both->columns);
	return both;
}

/*
 * A name may stand for an expression. Computing it below the join makes it null where the side has
 * no match.
 */
static void prepare_for_nulls(struct sql_context *context, struct sql_bound *side)
{
	SQL_EACH (struct sql_name, entry, side->names) {
		if (entry->rest == NULL)
			entry->value = sql_plan_compute(context, &side->plan, entry->value);
	}
}

static struct sql_plan *join_sides(struct joining *joining, struct sql_expr *condition,
				   struct sql_list names)
{
	struct sql_context *context = joining->binder->context;
	enum sql_join_kind kind = joining->join->join;
	struct sql_lifting lifting = { joining->binder };
	bool is_deferred = condition != NULL && kind == SQL_INNER;

	if (condition != NULL && !is_deferred) {
		sql_add_conjuncts(context, &joining->conditions, condition);
		for (size_t i = 0; i < joining->conditions.count; i++)
			joining->conditions.items[i] = sql_rewrite(
				context, joining->conditions.items[i], lift_into_side, joining);
	}
	if (kind == SQL_FULL)
		return join_fully(joining, names);
	if (kind == SQL_RIGHT)
		return sql_plan_join(context, SQL_LEFT, joining->sides[1].plan,
				     joining->sides[0].plan, joining->conditions);
	if (joining->join->right->is_lateral)
		lifting.plan = sql_join_subquery(context, kind, joining->sides[0].plan,
						 joining->sides[1].plan, joining->conditions,
						 joining->binder->catalog->methods);
	else
		lifting.plan = sql_plan_join(context, kind, joining->sides[0].plan,
					     joining->sides[1].plan, joining->conditions);
	if (is_deferred && sql_part_of_kind(condition, SQL_SUBQUERY) != NULL)
		sql_lift_filter(&lifting, condition);
	else if (is_deferred)
		sql_add_conjuncts(context, &lifting.plan->conditions, condition);
	return lifting.plan;
}

struct sql_bound sql_bind_join(struct sql_binder *binder, const struct sql_relation *join)
{
	struct sql_context *context = binder->context;
	struct joining joining = { binder, join, { sql_bind_relation(binder, join->left) } };
	struct sql_scope scope = { joining.sides[0].names, .outer = binder->scope };
	struct sql_binder inner = *binder;
	struct sql_expr *condition = NULL;
	struct sql_list using;
	struct sql_list names;

	inner.scope = &scope;
	joining.sides[1] = sql_bind_relation(
		join->right->is_lateral && join->join < SQL_RIGHT ? &inner : binder, join->right);
	context->place = join->place;
	for (size_t i = 0; i < 2; i++) {
		if (join->join == SQL_FULL)
			joining.sides[i].names =
				sql_names_complete(context, joining.sides[i].names);
		if (join->join == SQL_FULL || join->join == (i == 0 ? SQL_RIGHT : SQL_LEFT))
			prepare_for_nulls(context, &joining.sides[i]);
	}
	using = join->is_natural ? shared_names(context, joining.sides) : join->using;
	SQL_EACH (const char, name, using)
		bind_using(&joining, name);
	names = joining.keys;
	sql_add_all(context, &names, joining.sides[0].names);
	scope.names = sql_list_copy(context, names);
	sql_add_all(context, &scope.names, joining.sides[1].names);
	if (join->condition != NULL) {
		condition = sql_bind_condition(&inner, join->condition);
		sql_forbid(context, condition, SQL_NO_AGGREGATES, "ON");
	}
	names = join->join == SQL_SEMI || join->join == SQL_ANTI ? names : scope.names;
	return (struct sql_bound){ join_sides(&joining, condition, names), names };
}
