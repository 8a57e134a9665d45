/* engine/query/bind/select.c - one SELECT, clause by clause in the order in which they take effect.
 */
#include "engine/query/bind/binder.h"

struct selecting {
	struct sql_context *context;
	const struct sql_relation *select;
	struct sql_binder binder;
	struct sql_scope scope;
	struct sql_lifting lifting;

	struct sql_list items; /* names */
	struct sql_list terms; /* the term that each item came from */
	struct sql_list sets, order, distinct_on;
	struct sql_expr *having, *qualify;
};

typedef struct sql_expr *expr_pointer;

static void bind_items(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;

	SQL_EACH (const struct sql_term, term, selecting->select->items) {
		if (term->kind == TERM_STAR) {
			sql_add_all(context, &selecting->items,
				    sql_bind_star(&selecting->binder, term));
		} else {
			struct sql_expr *value = sql_bind_term(&selecting->binder, term);

			if (term->aliases.count > 1 && value->kind != SQL_GENERATOR)
				sql_refuse(context, "a value takes one name");
			sql_add(context, &selecting->items,
				sql_name_new(context, NULL, sql_term_name(&selecting->binder, term),
					     value));
			if (term->aliases.count > 0)
				sql_add(context, &selecting->scope.aliases,
					sql_name_new(context, NULL, term->aliases.items[0], value));
		}
		while (selecting->terms.count < selecting->items.count)
			sql_add(context, &selecting->terms, term);
	}
	if (selecting->items.count == 0)
		sql_refuse(context, "this SELECT has no columns");
}

/* In GROUP BY and ORDER BY, a whole number stands for that item of the SELECT. */
static struct sql_expr *bind_key(struct selecting *selecting, const struct sql_term *term)
{
	int64_t number;

	if (term->kind != TERM_CONSTANT || term->constant->type != &sql_int)
		return sql_bind_term(&selecting->binder, term);
	number = term->constant->constant.value.integer;
	selecting->context->place = term->place;
	if (number < 1 || (size_t)number > selecting->items.count)
		sql_refuse(selecting->context, "the SELECT has no item %d, only %zu", (int)number,
			   selecting->items.count);
	return sql_name_at(selecting->items, number - 1)->value;
}

/* Each key offers one or more sets. The grouping sets are all ways to take one from each key. */
static void bind_sets(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;

	selecting->sets = SQL_LIST(context, SQL_NEW(context, struct sql_list));
	SQL_EACH (struct sql_name, item,
		  selecting->select->groups_by_all ? selecting->items : SQL_EMPTY) {
		if (sql_aggregate_in(item->value) == NULL &&
		    sql_part_of_kind(item->value, SQL_WINDOW) == NULL &&
		    sql_part_of_kind(item->value, SQL_COLUMN) != NULL)
			sql_add(context, selecting->sets.items[0], item->value);
	}
	SQL_EACH (struct sql_term, key, selecting->select->keys) {
		struct sql_list alone = SQL_LIST(context, key);
		struct sql_list choices =
			key->kind == TERM_SETS ? key->args : SQL_LIST(context, &alone);
		struct sql_list sets = { 0 };

		if (choices.count * selecting->sets.count > SQL_MOST_GROUPING_SETS)
			sql_refuse(context, "a query may have %d grouping sets",
				   SQL_MOST_GROUPING_SETS);
		SQL_EACH (struct sql_list, choice, choices) {
			struct sql_list more = { 0 };

			SQL_EACH (const struct sql_term, term, *choice)
				sql_add(context, &more, bind_key(selecting, term));
			SQL_EACH (struct sql_list, set, selecting->sets) {
				struct sql_list *longer = SQL_NEW(context, struct sql_list);

				sql_add_all(context, longer, *set);
				sql_add_all(context, longer, more);
				sql_add(context, &sets, longer);
			}
		}
		selecting->sets = sets;
	}
}

static void bind_order(struct selecting *selecting, struct sql_list order)
{
	struct sql_context *context = selecting->context;

	selecting->scope.aliases = selecting->items;
	selecting->scope.keys = SQL_EMPTY;
	selecting->scope.prefers_aliases = true;
	SQL_EACH (const struct sql_term, term, selecting->select->distinct_on)
		sql_add(context, &selecting->distinct_on, bind_key(selecting, term));
	SQL_EACH (const struct sql_term, key, order) {
		const struct sql_term *term = key->args.items[0];
		bool is_all = term->kind == TERM_NAME && !(term->flags & TERM_IS_QUOTED) &&
			      sql_same_name(term->name, "all");
		struct sql_list values = is_all ? sql_values_of(context, selecting->items)
						: SQL_LIST(context, bind_key(selecting, term));

		SQL_EACH (struct sql_expr, value, values)
			sql_add(context, &selecting->order,
				sql_sort_key(context, value, key->flags));
	}
}

static void add_places(struct sql_context *context, struct sql_list *places, struct sql_list exprs)
{
	for (size_t i = 0; i < exprs.count; i++)
		sql_add(context, places, &exprs.items[i]);
}

/* Pointers to the expressions that are evaluated after grouping, so that they can be replaced. */
static struct sql_list later_places(struct selecting *selecting)
{
	struct sql_list places = { 0 };

	SQL_EACH (struct sql_name, item, selecting->items)
		sql_add(selecting->context, &places, &item->value);
	add_places(selecting->context, &places, selecting->order);
	add_places(selecting->context, &places, selecting->distinct_on);
	if (selecting->qualify != NULL)
		sql_add(selecting->context, &places, &selecting->qualify);
	return places;
}

static void group(struct selecting *selecting)
{
	const struct sql_relation *select = selecting->select;
	struct sql_list places = later_places(selecting);
	bool groups = select->keys.count > 0 || selecting->having != NULL ||
		      ((struct sql_list *)selecting->sets.items[0])->count > 0;

	SQL_EACH (expr_pointer, place, places)
		groups |= sql_aggregate_in(*place) != NULL;
	if (selecting->having != NULL)
		sql_add(selecting->context, &places, &selecting->having);
	selecting->context->place = select->place;
	if (groups)
		sql_group(&selecting->lifting, selecting->sets, places, selecting->terms);
	if (selecting->having != NULL)
		sql_lift_filter(&selecting->lifting, selecting->having);
}

struct sql_list sql_generate(struct sql_lifting *lifting, struct sql_expr *generator,
			     bool keeps_empty)
{
	struct sql_context *context = lifting->binder->context;
	struct sql_expr *array = sql_lift(lifting, sql_arg(generator, 0));
	struct sql_expr *position = sql_column(context, &sql_int, "pos");
	struct sql_expr *item = sql_column(context, sql_named(context, generator->type, ""), "col");
	bool spreads = generator->function->variant & SQL_SPREADS_FIELDS;
	struct sql_list names = { 0 };

	sql_forbid(context, array, SQL_NO_AGGREGATES, "another that gives rows");
	lifting->plan = sql_plan_new(context, PLAN_EXPLODE, lifting->plan, NULL);
	lifting->plan->values = SQL_LIST(context, array);
	lifting->plan->columns = SQL_LIST(context, position, item);
	lifting->plan->join = keeps_empty || (generator->function->variant & SQL_KEEPS_EMPTY)
				      ? SQL_LEFT
				      : SQL_INNER;
	if (generator->function->variant & SQL_NUMBERS_ITEMS)
		sql_add(context, &names, sql_name_new(context, NULL, "pos", position));
	for (size_t i = 0; spreads && i < item->type->child_count; i++)
		sql_add(context, &names,
			sql_name_new(context, NULL, item->type->children[i]->name,
				     sql_field(context, item, i)));
	if (array->type->kind == SPW_KIND_ARRAY && !spreads)
		sql_add(context, &names, sql_name_new(context, NULL, "col", item));
	for (size_t i = 0; array->type->kind == SPW_KIND_MAP && i < 2; i++)
		sql_add(context, &names,
			sql_name_new(context, NULL, i == 0 ? "key" : "value",
				     sql_field(context, item, i)));
	return names;
}

/* Replaces each item that gives rows, such as explode(), with the columns that it makes. */
static void generate(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;
	struct sql_list items = { 0 };

	for (size_t i = 0; i < selecting->items.count; i++) {
		struct sql_name *item = selecting->items.items[i];
		struct sql_list aliases =
			((const struct sql_term *)selecting->terms.items[i])->aliases;
		struct sql_list names =
			item->value->kind == SQL_GENERATOR
				? sql_generate(&selecting->lifting, item->value, false)
				: SQL_EMPTY;

		if (names.count > 0 && aliases.count > 0 && aliases.count != names.count)
			sql_refuse(context,
				   "this function gives %zu columns; name them with AS (a, b)",
				   names.count);
		for (size_t j = 0; j < names.count && j < aliases.count; j++)
			sql_name_at(names, j)->name = aliases.items[j];
		for (size_t j = 0; names.count > 0 && j < selecting->order.count; j++)
			selecting->order.items[j] = sql_substitute(
				context, selecting->order.items[j], SQL_LIST(context, item->value),
				sql_values_of(context, names));
		sql_add_all(context, &items, names.count > 0 ? names : SQL_LIST(context, item));
	}
	selecting->items = items;
}

static void keep_distinct(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;
	struct sql_plan **plan = &selecting->lifting.plan;
	struct sql_list values = sql_values_of(context, selecting->items);

	*plan = sql_plan_group(context, *plan, values);
	for (size_t i = 0; i < values.count; i++)
		sql_name_at(selecting->items, i)->value = (*plan)->columns.items[i];
	for (size_t i = 0; i < selecting->order.count; i++) {
		selecting->order.items[i] = sql_substitute(context, selecting->order.items[i],
							   values, (*plan)->columns);
		if (!sql_plan_covers(*plan, selecting->order.items[i]))
			sql_refuse(context,
				   "with DISTINCT, ORDER BY can use only what is selected");
	}
}

/* DISTINCT ON keeps the first row of each key. */
static void keep_first(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;
	struct sql_plan **plan = &selecting->lifting.plan;
	struct sql_expr *number =
		sql_plan_number_rows(context, plan, selecting->distinct_on, selecting->order);

	*plan = sql_plan_filter(
		context, *plan,
		SQL_LIST(context,
			 SQL_INVOKE(context, "=", number, sql_integer(context, &sql_bigint, 1))));
}

static struct sql_bound finish(struct selecting *selecting)
{
	struct sql_context *context = selecting->context;
	struct sql_plan **plan = &selecting->lifting.plan;
	struct sql_list places = later_places(selecting);
	struct sql_list values;

	SQL_EACH (expr_pointer, place, places)
		*place = sql_lift(&selecting->lifting, *place);
	if (selecting->qualify != NULL)
		sql_lift_filter(&selecting->lifting, selecting->qualify);
	generate(selecting);
	places = later_places(selecting);
	SQL_EACH (expr_pointer, place, places)
		sql_forbid(context, *place, SQL_NO_AGGREGATES, "another expression");
	if (selecting->select->is_distinct)
		keep_distinct(selecting);
	if (selecting->distinct_on.count > 0)
		keep_first(selecting);
	values = sql_values_of(context, selecting->items);
	SQL_EACH (struct sql_name, item, selecting->items)
		item->value = sql_plan_compute(context, plan, item->value);
	if (selecting->order.count > 0) {
		*plan = sql_plan_new(context, PLAN_SORT, *plan, NULL);
		(*plan)->values = selecting->order;
		sql_operator_rewrite(context, *plan, sql_substitute_part,
				     &(struct sql_substitution){
					     values, sql_values_of(context, selecting->items) });
	}
	return (struct sql_bound){ *plan, selecting->items };
}

struct sql_bound sql_bind_select(struct sql_binder *binder, const struct sql_relation *select,
				 struct sql_list order)
{
	struct sql_context *context = binder->context;
	struct sql_bound from = select->left != NULL
					? sql_bind_relation(binder, select->left)
					: (struct sql_bound){ sql_plan_range(context, 0, 1) };
	struct selecting selecting = { context,
				       select,
				       *binder,
				       { from.names, .windows = select->windows,
					 .outer = binder->scope } };

	selecting.binder.scope = &selecting.scope;
	selecting.lifting = (struct sql_lifting){ &selecting.binder, from.plan };
	bind_items(&selecting);
	if (select->condition != NULL) {
		struct sql_expr *condition =
			sql_bind_condition(&selecting.binder, select->condition);

		sql_forbid(context, condition, SQL_NO_AGGREGATES, "WHERE");
		sql_lift_filter(&selecting.lifting, condition);
	}
	bind_sets(&selecting);
	if (select->qualify != NULL)
		selecting.qualify = sql_bind_condition(&selecting.binder, select->qualify);
	selecting.scope.prefers_aliases = true;
	selecting.scope.keys = *(struct sql_list *)selecting.sets.items[0];
	if (select->having != NULL) {
		selecting.having = sql_bind_condition(&selecting.binder, select->having);
		sql_forbid(context, selecting.having, SQL_NO_WINDOWS, "HAVING");
	}
	bind_order(&selecting, order);
	group(&selecting);
	return finish(&selecting);
}
