/* engine/query/bind/tables.c - what FROM may name, apart from joins and queries. */
#include "engine/query/base/spelling.h"
#include "engine/query/bind/binder.h"
#include "engine/query/plan/scan.h"

static struct sql_bound bind_named(struct sql_binder *binder, const struct sql_relation *relation)
{
	struct sql_context *context = binder->context;
	struct sql_guess guess = { relation->name };
	struct sql_plan *plan;
	spw_table *table;

	/* A named query is bound anew for each use, and sees those before it. A view sees all
	 * others. */
	for (const struct sql_with *with = binder->with;
	     with != NULL && relation->kind == RELATION_TABLE; with = with->outer) {
		for (size_t i = with->queries.count; i-- > 0;) {
			const struct sql_relation *query = with->queries.items[i];
			struct sql_with earlier = { sql_slice(with->queries, 0, i), with->scope,
						    with->outer };
			struct sql_binder inner = *binder;

			inner.with = &earlier;
			inner.scope = with->scope;
			inner.is_in_named_query = true;
			sql_guess_consider(&guess, spw_string(query->alias));
			if (!sql_same_name(query->alias, relation->name))
				continue;
			if (with->outer == NULL)
				sql_add_all(context, &earlier.queries,
					    sql_slice(with->queries, i + 1,
						      with->queries.count - i - 1));
			return sql_bind_relation(&inner, query);
		}
	}
	table = relation->table != NULL
			? relation->table
			: binder->catalog->open(binder->catalog->owner, context, relation);
	if (table == NULL) {
		SQL_EACH (const char, name, binder->catalog->table_names)
			sql_guess_consider(&guess, spw_string(name));
		sql_refuse(context, "there is no table %s%s", relation->name,
			   guess.best.size > 0 ? sql_guess_advice(context, &guess)
					       : "; a path has single quotes");
	}
	plan = sql_plan_scan(context, table, relation->name);
	return (struct sql_bound){ plan, sql_names_of_scan(context, plan->scan) };
}

/*
 * The columns lose their `required` marks, which a left join would make untrue. Only the plan's
 * `type` keeps them, for nulls.c.
 */
static struct sql_bound bind_rows(struct sql_context *context, const struct sql_relation *rows)
{
	struct sql_bound bound = { sql_plan_new(context, PLAN_ROWS, NULL, NULL) };

	bound.plan->rows = rows->rows;
	bound.plan->type = rows->type;
	bound.plan->end = (int64_t)spw_min(rows->row_count, INT64_MAX);
	for (size_t i = 0; i < rows->type->child_count; i++) {
		const struct spw_type *field = rows->type->children[i];
		const struct spw_type *type = sql_with_required(context, field, false);
		struct sql_expr *column;

		if (type->kind == SPW_KIND_ARRAY)
			type = sql_array_of(context,
					    sql_with_required(context, type->children[0], false));
		column = sql_column(context, type, field->name);
		sql_add(context, &bound.plan->columns, column);
		sql_add(context, &bound.names, sql_name_new(context, NULL, field->name, column));
	}
	return bound;
}

static struct sql_bound with_labels(struct sql_context *context, struct sql_bound input,
				    struct sql_list labels)
{
	struct sql_list names = sql_names_complete(context, input.names);
	struct sql_bound bound = { input.plan };

	if (names.count != labels.count)
		sql_refuse(context, "there are %zu names for %zu columns", labels.count,
			   names.count);
	for (size_t i = 0; i < names.count; i++) {
		const struct sql_label *label = labels.items[i];
		struct sql_name *entry = sql_name_new(context, label->table, label->name,
						      sql_name_at(names, i)->value);

		entry->needs_table = label->needs_table;
		sql_add(context, &bound.names, entry);
	}
	return bound;
}

static struct sql_bound bind_values(struct sql_binder *binder, const struct sql_relation *values)
{
	struct sql_context *context = binder->context;
	struct sql_lifting lifting = { binder, sql_plan_range(context, 0, 1) };
	size_t width = ((struct sql_list *)values->items.items[0])->count;
	struct sql_list all = { 0 };
	struct sql_bound bound = { NULL };

	SQL_EACH (struct sql_list, row, values->items) {
		SQL_EACH (const struct sql_term, term, *row) {
			struct sql_expr *value = sql_bind_term(binder, term);

			sql_forbid(context, value, SQL_NO_AGGREGATES, "VALUES");
			sql_add(context, &all, sql_lift(&lifting, value));
		}
		if (row->count != width)
			sql_refuse(context, "this row has %zu values, and the first has %zu",
				   row->count, width);
	}
	bound.plan = sql_plan_new(context, PLAN_EXPAND, lifting.plan, NULL);
	bound.plan->values = all;
	for (size_t i = 0; i < width; i++) {
		const char *name = sql_format(context, "col%zu", i + 1);

		sql_add(context, &bound.plan->columns,
			sql_column(context, sql_unify(context, all, i, width), name));
		sql_add(context, &bound.names,
			sql_name_new(context, NULL, name, bound.plan->columns.items[i]));
	}
	return bound;
}

static struct sql_bound bind_range(struct sql_binder *binder, const struct sql_term *call)
{
	struct sql_context *context = binder->context;
	struct sql_list args = sql_bind_terms(binder, call->args);
	int64_t numbers[] = { 0, 0, 1 }; /* the start, the end and the step */
	struct sql_plan *plan;
	struct sql_expr *id;
	spw_int128 count;

	for (size_t i = 0; i < spw_max(args.count, 1); i++) {
		const struct sql_expr *arg =
			i < args.count && i < SPW_COUNT(numbers) ? args.items[i] : NULL;

		if (arg == NULL || !sql_is_value(arg) || !sql_is_integral(arg->type) ||
		    (i == 2 && arg->constant.value.integer == 0))
			sql_refuse(
				context,
				"range() takes constant integers: an end, or a start, an end and perhaps a step");
		numbers[args.count == 1 ? 1 : i] = arg->constant.value.integer;
	}
	count = ((spw_int128)numbers[1] - numbers[0] + numbers[2] - (numbers[2] > 0 ? 1 : -1)) /
		numbers[2];
	if (count > INT64_MAX / 4)
		sql_refuse(context, "this range is too long");
	plan = numbers[2] == 1 ? sql_plan_range(context, numbers[0], numbers[1])
			       : sql_plan_range(context, 0, count > 0 ? (int64_t)count : 0);
	id = plan->columns.items[0];
	if (numbers[2] != 1)
		id = SQL_INVOKE(context, "+", sql_integer(context, &sql_bigint, numbers[0]),
				SQL_INVOKE(context, "*", id,
					   sql_integer(context, &sql_bigint, numbers[2])));
	return (struct sql_bound){ plan, SQL_LIST(context, sql_name_new(context, NULL, "id", id)) };
}

/* A generator, a sample and a pivot work on the rows of `input`, whose binder has their names. */

static struct sql_bound bind_generator(struct sql_lifting *input,
				       const struct sql_relation *function)
{
	struct sql_expr *generator = sql_bind_term(input->binder, function->call);
	struct sql_list names;

	if (generator->kind != SQL_GENERATOR)
		sql_refuse(input->binder->context,
			   "%s() gives no rows, as range() and explode() do", function->call->name);
	names = sql_generate(input, generator, function->join == SQL_LEFT);
	return (struct sql_bound){ input->plan, names };
}

static struct sql_bound bind_sample(struct sql_lifting *input, const struct sql_relation *sample)
{
	struct sql_binder *binder = input->binder;
	struct sql_context *context = binder->context;
	struct sql_expr *percent =
		sql_cast(context, sql_bind_term(binder, sample->condition), &sql_double);
	struct sql_term random = { TERM_CALL, .place = sample->place, .name = "rand",
				   .args = sample->limit != NULL ? SQL_LIST(context, sample->limit)
								 : SQL_EMPTY };

	if (!sql_is_value(percent) ||
	    !(percent->constant.value.real >= 0 && percent->constant.value.real <= 100))
		sql_refuse(context, "a sample takes 0 to 100 PERCENT");
	sql_lift_filter(input, SQL_INVOKE(context, "<", sql_bind_term(binder, &random),
					  SQL_INVOKE(context, "/", percent,
						     sql_integer(context, &sql_int, 100))));
	return (struct sql_bound){ input->plan, binder->scope->names };
}

/*
 * Each aggregate is made once for each value, with a filter. The columns that are not used in any
 * of that are the keys.
 */
static struct sql_bound bind_pivot(struct sql_lifting *input, const struct sql_relation *pivot)
{
	struct sql_binder binder = *input->binder;
	struct sql_context *context = binder.context;
	struct sql_expr *column = sql_bind_term(&binder, pivot->condition);
	struct sql_list all = sql_names_complete(context, binder.scope->names);
	struct sql_list cells = { 0 };
	struct sql_list used = { 0 };
	struct sql_list names = { 0 };
	struct sql_list places = { 0 };
	struct sql_list keys;

	SQL_EACH (const struct sql_term, key, pivot->keys) {
		struct sql_expr *value = sql_bind_term(input->binder, key);
		struct sql_expr *text = sql_cast(context, value, &sql_string);
		const char *title = key->aliases.count == 0 && sql_is_value(text)
					    ? text->constant.value.bytes.data
					    : sql_term_name(&binder, key);

		binder.modifiers.filter = SQL_INVOKE(context, "<=>", column, value);
		SQL_EACH (const struct sql_term, item, pivot->items) {
			const char *name = pivot->items.count > 1
						   ? sql_format(context, "%s_%s", title,
								sql_term_name(&binder, item))
						   : title;

			value = sql_bind_term(&binder, item);
			sql_forbid(context, value, SQL_NO_WINDOWS, "PIVOT");
			sql_add(context, &cells, sql_name_new(context, NULL, name, value));
			sql_gather_columns(context, &used, value);
		}
	}
	SQL_EACH (struct sql_name, entry, all) {
		if (!entry->needs_table && !sql_uses_any(entry->value, used))
			sql_add(context, &names,
				sql_name_new(context, NULL, entry->name, entry->value));
	}
	keys = sql_values_of(context, names);
	sql_add_all(context, &names, cells);
	SQL_EACH (struct sql_name, entry, names)
		sql_add(context, &places, &entry->value);
	sql_group(input, SQL_LIST(context, &keys), places, SQL_EMPTY);
	SQL_EACH (struct sql_name, entry, names)
		entry->value = sql_lift(input, entry->value);
	return (struct sql_bound){ input->plan, names };
}

struct sql_bound sql_bind_table(struct sql_binder *binder, const struct sql_relation *relation,
				struct sql_list *passed)
{
	struct sql_binder inner = *binder;
	struct sql_lifting input = { &inner };
	struct sql_scope scope = { .outer = binder->scope };
	struct sql_bound left;

	if (relation->kind == RELATION_TABLE || relation->kind == RELATION_PATH)
		return bind_named(binder, relation);
	if (relation->kind == RELATION_ROWS)
		return bind_rows(binder->context, relation);
	left = relation->left != NULL ? sql_bind_relation(binder, relation->left)
				      : (struct sql_bound){ sql_plan_range(binder->context, 0, 1) };
	if (relation->kind == RELATION_LABELLED)
		return with_labels(binder->context, left, relation->items);
	input.plan = left.plan;
	scope.names = left.names;
	inner.scope = &scope;
	if (relation->kind == RELATION_VALUES)
		return bind_values(&inner, relation);
	if (relation->kind != RELATION_FUNCTION)
		return relation->kind == RELATION_SAMPLE ? bind_sample(&input, relation)
							 : bind_pivot(&input, relation);
	*passed = left.names;
	return relation->left == NULL && sql_same_name(relation->call->name, "range")
		       ? bind_range(&inner, relation->call)
		       : bind_generator(&input, relation);
}
