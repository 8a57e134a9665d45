/* engine/query/bind/calls.c - binding a call, with the clauses that an aggregate may have. */
#include "engine/query/bind/binder.h"
#include "engine/query/functions/aggregator.h"

/* NULL if the term has no name that a field could take. */
static const char *field_name(const struct sql_binder *binder, const struct sql_term *term)
{
	bool is_named = term->aliases.count > 0 || term->kind == TERM_NAME ||
			term->kind == TERM_FIELD || term->kind == TERM_POSITION;

	return is_named ? sql_term_name(binder, term) : NULL;
}

/* A field without a name is called `prefix` and its number, counted from `first`. */
static struct sql_expr *bind_struct(struct sql_binder *binder, const struct sql_term *term,
				    const char *prefix, size_t first)
{
	struct sql_context *context = binder->context;
	struct sql_list names = { 0 };
	struct sql_list args = { 0 };

	SQL_EACH (const struct sql_term, arg, term->args) {
		const char *name = field_name(binder, arg);

		if (name == NULL)
			name = sql_format(context, "%s%zu", prefix, names.count + first);
		if (arg->kind == TERM_STAR)
			sql_add_all(context, &names, sql_bind_star(binder, arg));
		else
			sql_add(context, &names,
				sql_name_new(context, NULL, name, sql_bind_term(binder, arg)));
	}
	SQL_EACH (const struct sql_name, field, names)
		sql_add_all(context, &args,
			    SQL_LIST(context, sql_literal(context, spw_string(field->name)),
				     field->value));
	context->place = term->place;
	return sql_invoke(context, "named_struct", args);
}

/*
 * The hosted function that a call means: the one that it holds, or else the latest of that name.
 * NULL if there is none.
 */
static const struct sql_hosted *find_hosted(const struct sql_binder *binder,
					    const struct sql_term *term)
{
	const struct sql_hosted *found = NULL;

	/* In a definition, a name always means a built-in function. */
	if (term->hosted != NULL || binder->arguments.count > 0)
		return term->hosted;
	SQL_EACH (const struct sql_hosted, function, binder->catalog->functions) {
		if (sql_same_name(function->name, term->name))
			found = function;
	}
	return found;
}

/* Binds the calls that need more than their arguments' values. NULL for any other name. */
static struct sql_expr *bind_special(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_statement_state *statement = binder->statement;
	const struct sql_hosted *hosted = find_hosted(binder, term);
	struct sql_expr *expr;

	if (hosted != NULL) {
		expr = sql_expr_new(context, SQL_SUBQUERY, hosted->type,
				    sql_bind_terms(binder, term->args));
		expr->flags = SQL_HOSTED_CALL;
		expr->number = hosted->number;
		return expr;
	}
	if (sql_same_name(term->name, "struct"))
		return bind_struct(binder, term, "col", 1);
	if (sql_same_name(term->name, "arrays_zip") && term->args.count > 0)
		return SQL_INVOKE(context, "$zip", bind_struct(binder, term, "", 0));
	if (term->name[0] == '$' && (expr = sql_bind_lambda_use(binder, term)) != NULL)
		return expr;
	if (sql_same_name(term->name, "grouping") || sql_same_name(term->name, "grouping_id"))
		return sql_expr_new(context, SQL_GROUPING,
				    term->name[strlen("grouping")] == '\0' ? &sql_tinyint
									   : &sql_bigint,
				    sql_bind_terms(binder, term->args));
	if (sql_same_name(term->name, "$nonce"))
		return sql_integer(context, &sql_int, statement->nonces++);
	if (sql_same_name(term->name, "$row")) {
		expr = sql_expr_new(context, SQL_SUBQUERY, &sql_bigint, SQL_EMPTY);
		expr->flags = SQL_NUMBER_OF_ROW;
		return expr;
	}
	if (!sql_same_name(term->name, "$now"))
		return NULL;
	/* A task reads the clock, so the checkpoint keeps the time for later starts. */
	if (statement->now == NULL)
		statement->now = sql_parameter(
			context, sql_plan_range(context, 0, 1),
			SQL_INVOKE(context, "$clock",
				   sql_integer(context, &sql_bigint, binder->catalog->statement)));
	return statement->now;
}

/* Binds a definition, in which $0 is the order key and $1 the first argument. */
static struct sql_expr *expand(struct sql_binder *binder, const char *definition,
			       struct sql_expr *order_key, struct sql_list args,
			       struct sql_modifiers modifiers)
{
	struct sql_binder inner = *binder;

	inner.arguments = SQL_LIST(binder->context, order_key);
	sql_add_all(binder->context, &inner.arguments, args);
	inner.modifiers = modifiers;
	return sql_bind_term(&inner, sql_parse_definition(binder->context, definition));
}

static void add_filter(struct sql_context *context, struct sql_modifiers *modifiers,
		       struct sql_expr *test)
{
	modifiers->filter = modifiers->filter != NULL
				    ? SQL_INVOKE(context, "and", modifiers->filter, test)
				    : test;
}

static bool is_tallied(const struct sql_function *function)
{
	return function->aggregator != NULL && function->aggregator->tally != NULL;
}

static struct sql_modifiers modifiers_of(struct sql_binder *binder, const struct sql_term *term,
					 const struct sql_function *function, struct sql_list args)
{
	struct sql_context *context = binder->context;
	struct sql_modifiers modifiers = binder->modifiers;

	modifiers.is_distinct |= (term->flags & SQL_DISTINCT) != 0;
	if (term->filter != NULL)
		add_filter(context, &modifiers, sql_bind_condition(binder, term->filter));
	if (term->window != NULL)
		modifiers.window = sql_bind_window(binder, term->window);
	context->place = term->place;
	if ((function->flags & SQL_NEEDS_WINDOW) &&
	    (modifiers.window == NULL || modifiers.filter != NULL ||
	     (term->flags & TERM_IGNORES_NULLS)))
		sql_refuse(context, "%s() needs OVER, and takes neither FILTER nor IGNORE NULLS",
			   term->name);
	if ((term->flags & TERM_IGNORES_NULLS) && args.count > 0)
		add_filter(context, &modifiers, SQL_INVOKE(context, "isnotnull", args.items[0]));
	if ((modifiers.is_distinct || is_tallied(function)) && modifiers.window != NULL)
		sql_refuse(
			context,
			"a window takes neither DISTINCT nor a percentile; group in a subquery, and join that");
	if (modifiers.is_distinct && (args.count == 0 || is_tallied(function)))
		sql_refuse(context, "this call cannot have DISTINCT");
	return modifiers;
}

/* A row that the filter drops has a null as its first argument, which every aggregator skips. */
static struct sql_expr *aggregate(struct sql_context *context, const struct sql_function *function,
				  struct sql_list args, struct sql_modifiers modifiers)
{
	struct sql_expr *call;

	if (modifiers.filter != NULL && args.count == 0)
		args = SQL_LIST(context, modifiers.filter);
	if (modifiers.filter != NULL)
		args.items[0] = sql_case(context, SQL_LIST(context, modifiers.filter, args.items[0],
							   sql_null(context, &sql_void)));
	SQL_EACH (struct sql_expr, arg, args)
		sql_forbid(context, arg,
			   modifiers.window != NULL ? SQL_NO_WINDOWS : SQL_NO_AGGREGATES,
			   modifiers.window != NULL ? "a window function" : "an aggregate");
	call = sql_apply(context, function, args);
	call->flags |= modifiers.is_distinct ? SQL_DISTINCT : 0;
	if (modifiers.window == NULL)
		return call;
	args = sql_list_copy(context, modifiers.window->args);
	args.items[SQL_WINDOW_FUNCTION] = call;
	modifiers.window = sql_expr_with(context, modifiers.window, args);
	modifiers.window->type = call->type;
	modifiers.window->place = call->place;
	return modifiers.window;
}

/* Spark's window functions need an order, and its ranks are int. */
static struct sql_expr *as_in_spark(struct sql_context *context, const struct sql_term *term,
				    struct sql_expr *window)
{
	if (window->args.count == SQL_WINDOW_KEYS + (size_t)window->number)
		sql_refuse(context, "%s() needs a window that is ordered", term->name);
	if (sql_arg(window, SQL_WINDOW_FUNCTION)->function->variant <= SQL_DENSE_RANK)
		return sql_cast(context, window, &sql_int);
	return window;
}

static struct sql_expr *bind_aggregate(struct sql_binder *binder, const struct sql_term *term,
				       const struct sql_function *function, struct sql_list terms)
{
	struct sql_context *context = binder->context;
	struct sql_scope scope = *binder->scope;
	struct sql_binder inner = *binder;
	struct sql_list key_parts = { 0 };
	struct sql_modifiers modifiers;
	struct sql_list args, keys;

	/* In ORDER BY sum(x), x is a column of the input, even if the sum is called x as well. */
	scope.prefers_aliases &= term->window != NULL;
	inner.scope = &scope;
	/* Other aggregates either heed the order, or give the same result in any. */
	if (term->order.count > 0 && terms.items == term->args.items && is_tallied(function))
		sql_refuse(context, "%s() takes no ORDER BY", term->name);
	args = sql_bind_terms(&inner, terms);
	keys = sql_bind_terms(&inner,
			      function->ordered_definition != NULL ? term->order : SQL_EMPTY);
	modifiers = modifiers_of(&inner, term, function, args);
	if (binder->catalog->follows_spark && (function->flags & SQL_NEEDS_WINDOW))
		return as_in_spark(context, term, aggregate(context, function, args, modifiers));
	if (function->definition == NULL)
		return aggregate(context, function, args, modifiers);
	SQL_EACH (struct sql_expr, key, keys) {
		if (modifiers.is_distinct && binder->arguments.count == 0 &&
		    sql_find(args, sql_arg(key, 0)) < 0)
			sql_refuse(
				context,
				"with DISTINCT, an aggregate can be ordered only by its argument");
		sql_add(context, &key_parts, sql_order_key(context, sql_arg(key, 0), key->flags));
	}
	args = sql_fit_arguments(context, function, args);
	if (keys.count == 0)
		return expand(binder, function->definition, NULL, args, modifiers);
	return expand(binder, function->ordered_definition,
		      sql_invoke(context, "concat", key_parts), args, modifiers);
}

/* count(*) has no argument, and WITHIN GROUP holds a percentile's first. */
static struct sql_list arguments_of(struct sql_context *context, const struct sql_term *term)
{
	const struct sql_term *first = term->args.count > 0 ? term->args.items[0] : NULL;
	const struct sql_term *key = term->order.count == 1 ? term->order.items[0] : NULL;

	if (term->args.count == 1 && first->kind == TERM_STAR && first->args.count == 0 &&
	    sql_same_name(term->name, "count"))
		return SQL_EMPTY;
	if (term->args.count != 1 || key == NULL ||
	    !(sql_same_name(term->name, "percentile_cont") ||
	      sql_same_name(term->name, "percentile_disc")))
		return term->args;
	if (key->flags & SQL_DESCENDING)
		sql_refuse(context,
			   "a percentile takes an ascending order; subtract its fraction from 1");
	return SQL_LIST(context, key->args.items[0], first);
}

struct sql_expr *sql_bind_call(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_list terms = arguments_of(context, term);
	const struct sql_function *function;
	struct sql_expr *special;
	struct sql_list args;

	if (term->name[0] == '$' && binder->arguments.count == 0 && term->hosted == NULL)
		sql_refuse(context, "there is no function %s()", term->name);
	special = bind_special(binder, term);
	function = special == NULL ? sql_function_find(context, term->name, terms.count) : NULL;
	if (function != NULL && (function->aggregator != NULL ||
				 (function->flags & (SQL_AGGREGATES | SQL_NEEDS_WINDOW))))
		return bind_aggregate(binder, term, function, terms);
	if ((term->flags & (SQL_DISTINCT | TERM_IGNORES_NULLS)) || term->filter != NULL ||
	    term->order.count > 0 || term->window != NULL)
		sql_refuse(
			context,
			"%s() is no aggregate, so it takes no DISTINCT, FILTER, ORDER BY or OVER",
			term->name);
	if (special != NULL)
		return special;
	assert(function != NULL);
	args = sql_bind_arguments(binder, terms);
	context->place = term->place;
	if (function->definition == NULL)
		return sql_apply(context, function, args);
	return expand(binder, function->definition, NULL,
		      sql_fit_arguments(context, function, args), binder->modifiers);
}
