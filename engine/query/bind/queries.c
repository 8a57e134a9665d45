/* engine/query/bind/queries.c - set operations, the clauses around a query, and the names that AS
 * gives. */
#include "engine/query/bind/binder.h"

/* Named queries are bound for each use, so a short text can stand for a huge plan. */
#define MOST_RELATIONS 20000

static struct sql_expr *count_side(struct sql_context *context, struct sql_plan *groups,
				   struct sql_expr *side, bool is_left)
{
	struct sql_expr *test = is_left ? side : SQL_INVOKE(context, "not", side);

	return sql_plan_add(
		context, groups,
		SQL_INVOKE(context, "count",
			   sql_case(context, SQL_LIST(context, test, side,
						      sql_null(context, &sql_boolean)))));
}

/* Counts how often each row occurs on either side, and gives it as often as the operation says. */
static struct sql_plan *compare_sides(struct sql_binder *binder,
				      const struct sql_relation *operation, struct sql_plan *groups,
				      struct sql_expr *side)
{
	struct sql_context *context = binder->context;
	struct sql_expr *left = count_side(context, groups, side, true);
	struct sql_expr *right = count_side(context, groups, side, false);
	struct sql_expr *one = sql_integer(context, &sql_bigint, 1);
	struct sql_plan *plan;
	struct sql_expr *copies;

	left = operation->is_distinct ? SQL_INVOKE(context, "least", left, one) : left;
	copies = SQL_INVOKE(context, operation->kind == RELATION_INTERSECT ? "least" : "-", left,
			    right);
	plan = sql_plan_filter(context, groups,
			       SQL_LIST(context, SQL_INVOKE(context, ">=", copies, one)));
	if (operation->is_distinct)
		return plan;
	plan = sql_plan_new(context, PLAN_EXPLODE, plan, NULL);
	plan->values = SQL_LIST(context, copies);
	plan->columns = SQL_LIST(context, sql_column(context, &sql_int, "pos"),
				 sql_column(context, &sql_void, "col"));
	return plan;
}

static struct sql_bound bind_set_operation(struct sql_binder *binder,
					   const struct sql_relation *operation)
{
	struct sql_context *context = binder->context;
	struct sql_bound left = sql_bind_relation(binder, operation->left);
	struct sql_bound right = sql_bind_relation(binder, operation->right);
	struct sql_list values[2] = { { 0 } };
	struct sql_bound both = { NULL };
	struct sql_list columns;
	size_t width;

	left.names = sql_names_complete(context, left.names);
	right.names = sql_names_complete(context, right.names);
	width = left.names.count;
	context->place = operation->place;
	if (right.names.count != width)
		sql_refuse(context, "one side has %zu columns, and the other %zu", width,
			   right.names.count);
	for (size_t i = 0; i < width; i++) {
		struct sql_list pair = SQL_LIST(context, sql_name_at(left.names, i)->value,
						sql_name_at(right.names, i)->value);

		sql_unify(context, pair, 0, 1);
		sql_add(context, &values[0], pair.items[0]);
		sql_add(context, &values[1], pair.items[1]);
	}
	/* One more column tells whether a row is from the left side. */
	for (size_t i = 0; i < 2; i++)
		sql_add(context, &values[i], sql_integer(context, &sql_boolean, i == 0));
	both.plan = sql_plan_union(context, left.plan, values[0], right.plan, values[1]);
	columns = both.plan->columns;
	if (operation->is_distinct || operation->kind != RELATION_UNION)
		both.plan = sql_plan_group(context, both.plan, sql_slice(columns, 0, width));
	for (size_t i = 0; i < width; i++)
		sql_add(context, &both.names,
			sql_name_new(context, NULL, sql_name_at(left.names, i)->name,
				     both.plan->columns.items[i]));
	if (operation->kind != RELATION_UNION)
		both.plan = compare_sides(binder, operation, both.plan, columns.items[width]);
	return both;
}

static struct sql_bound bind_query(struct sql_binder *binder, const struct sql_relation *query)
{
	struct sql_context *context = binder->context;
	struct sql_with with = { query->with, binder->scope, binder->with };
	struct sql_scope nothing = { .outer = NULL };
	struct sql_term star = { TERM_STAR, .place = query->place };
	struct sql_relation select = { RELATION_SELECT, query->place, .left = query->left,
				       .items = SQL_LIST(context, &star) };
	struct sql_binder inner = *binder;
	struct sql_bound bound;

	inner.with = &with;
	if (query->order.count == 0)
		bound = sql_bind_relation(&inner, query->left);
	else
		bound = sql_bind_select(
			&inner, query->left->kind == RELATION_SELECT ? query->left : &select,
			query->order);
	if (query->limit == NULL && query->offset == NULL)
		return bound;
	inner.scope = &nothing;
	bound.plan = sql_plan_new(context, PLAN_LIMIT, bound.plan, NULL);
	bound.plan->start =
		query->offset != NULL ? sql_bind_count(&inner, query->offset, "OFFSET") : 0;
	if (query->limit == NULL ||
	    __builtin_add_overflow(bound.plan->start, sql_bind_count(&inner, query->limit, "LIMIT"),
				   &bound.plan->end))
		bound.plan->end = INT64_MAX;
	return bound;
}

static struct sql_list renamed(struct sql_context *context, struct sql_list names,
			       const struct sql_relation *relation)
{
	const char *own_name = relation->kind == RELATION_TABLE ? relation->name : NULL;
	const char *table = relation->alias != NULL ? relation->alias : own_name;
	struct sql_list aliases = relation->column_aliases;
	struct sql_list result = { 0 };

	if (table == NULL && aliases.count == 0)
		return names;
	names = aliases.count > 0 ? sql_names_complete(context, names) : names;
	SQL_EACH (struct sql_name, entry, names) {
		struct sql_name *copy = SQL_NEW(context, struct sql_name);

		*copy = *entry;
		copy->table = table;
		copy->name =
			result.count < aliases.count ? aliases.items[result.count] : entry->name;
		if (!entry->needs_table)
			sql_add(context, &result, copy);
	}
	context->place = relation->place;
	if (aliases.count > result.count)
		sql_refuse(context, "there are %zu names for %zu columns", aliases.count,
			   result.count);
	return result;
}

struct sql_bound sql_bind_relation(struct sql_binder *binder, const struct sql_relation *relation)
{
	struct sql_context *context = binder->context;
	struct sql_list passed = { 0 };
	struct sql_bound bound;

	context->place = relation->place;
	if (++binder->depth > SQL_HEIGHT_LIMIT || ++binder->statement->relations > MOST_RELATIONS)
		sql_refuse(context,
			   "a query may be %d tables deep, and use tables and subqueries %d times",
			   SQL_HEIGHT_LIMIT, MOST_RELATIONS);
	if (relation->kind == RELATION_QUERY)
		bound = bind_query(binder, relation);
	else if (relation->kind >= RELATION_UNION)
		bound = bind_set_operation(binder, relation);
	else if (relation->kind == RELATION_SELECT)
		bound = sql_bind_select(binder, relation, SQL_EMPTY);
	else if (relation->kind == RELATION_JOIN)
		bound = sql_bind_join(binder, relation);
	else
		bound = sql_bind_table(binder, relation, &passed);
	binder->depth--;
	passed = sql_list_copy(context, passed);
	sql_add_all(context, &passed, renamed(context, bound.names, relation));
	return (struct sql_bound){ bound.plan, passed };
}

struct sql_query sql_bind(struct sql_context *context, const struct sql_catalog *catalog,
			  const struct sql_relation *relation)
{
	struct sql_with views = { catalog->views };
	struct sql_statement_state statement = { NULL };
	struct sql_binder binder = { context, catalog, &views, .statement = &statement };
	struct sql_bound bound = sql_bind_relation(&binder, relation);
	struct sql_list names = sql_names_complete(context, bound.names);
	struct sql_query query = { bound.plan };

	SQL_EACH (struct sql_name, entry, names) {
		sql_add(context, &query.names, entry->name);
		sql_add(context, &query.columns,
			sql_plan_compute(context, &query.plan, entry->value));
	}
	context->place = NULL;
	return query;
}
