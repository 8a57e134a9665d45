/*
 * engine/query/bind/lambdas.c - functions that are arguments, such as x -> x + 1.
 *
 * The types of a lambda's variables come from its use. So it stays a term, and is bound anew
 * wherever a definition applies it. Only two forms reach a task: see functions/lambdas.c.
 */
#include "engine/query/bind/binder.h"

/* A lambda, and what its names meant where it was written. */
struct closure {
	const struct sql_term *term;
	struct sql_binder binder;
};

static struct sql_expr *bind_lambda(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_expr *lambda = sql_expr_new(context, SQL_LAMBDA, &sql_void, SQL_EMPTY);
	struct closure *closure = SQL_NEW(context, struct closure);

	*closure = (struct closure){ term, *binder };
	lambda->prepared = closure;
	return lambda;
}

struct sql_list sql_bind_arguments(struct sql_binder *binder, struct sql_list terms)
{
	struct sql_list args = { 0 };

	SQL_EACH (const struct sql_term, term, terms)
		sql_add(binder->context, &args,
			term->kind == TERM_LAMBDA ? bind_lambda(binder, term)
						  : sql_bind_term(binder, term));
	return args;
}

struct sql_expr *sql_find_variable(const struct sql_binder *binder, const char *name)
{
	for (size_t i = binder->variables.count; i > 0; i--) {
		const struct sql_name *variable = binder->variables.items[i - 1];

		if (sql_same_name(variable->name, name))
			return variable->value;
	}
	return NULL;
}

/* The lambda may leave out the last `optional` values. Its own variables start at `first_free`. */
static struct sql_expr *apply(const struct sql_binder *binder, const struct sql_expr *lambda,
			      struct sql_list values, size_t optional, int64_t first_free)
{
	const struct closure *closure = lambda->prepared;
	struct sql_context *context = binder->context;
	struct sql_list parts = closure->term->args;
	struct sql_binder inner = closure->binder;
	size_t count = parts.count - 1;

	context->place = closure->term->place;
	if (count > values.count || count + optional < values.count)
		sql_refuse(context, "this lambda must take %s%zu variable%s",
			   optional > 0 ? "1 or " : "", values.count, values.count > 1 ? "s" : "");
	inner.depth = binder->depth;
	inner.first_free_variable = first_free;
	inner.variables = sql_list_copy(context, inner.variables);
	for (size_t i = 0; i < count; i++) {
		const struct sql_term *name = parts.items[i + 1];

		if (name->kind != TERM_NAME)
			sql_refuse(context, "a lambda's variables are names");
		sql_add(context, &inner.variables,
			sql_name_new(context, NULL, name->name, values.items[i]));
	}
	return sql_bind_term(&inner, parts.items[0]);
}

static struct sql_expr *variable(struct sql_context *context, const struct spw_type *type,
				 int64_t number)
{
	struct sql_expr *expr =
		sql_expr_new(context, SQL_VARIABLE, sql_named(context, type, ""), SQL_EMPTY);

	expr->number = number;
	return expr;
}

static bool uses(const struct sql_expr *expr, struct sql_list variables)
{
	SQL_EACH (const struct sql_expr, arg, expr->args) {
		if (uses(arg, variables))
			return true;
	}
	return sql_index(variables, expr) >= 0;
}

/* An aggregate and its like become operators, which run where the variables have no values. */
static void check_body(struct sql_context *context, const struct sql_expr *part,
		       struct sql_list variables)
{
	if (part->kind == SQL_SUBQUERY || part->kind == SQL_GENERATOR ||
	    (part->kind >= SQL_AGGREGATE && uses(part, variables)))
		sql_refuse(context, "a lambda cannot hold rand(), explode(), a program's function, "
				    "or an aggregate of its variables");
	SQL_EACH (const struct sql_expr, arg, part->args)
		check_body(context, arg, variables);
}

/* `args` are the array, for a reduction its first state, and the lambda. */
static struct sql_expr *bind_loop(struct sql_binder *binder, enum sql_expr_kind kind,
				  struct sql_list args)
{
	struct sql_context *context = binder->context;
	const struct spw_type *item = sql_expr_at(args, 0)->type->children[0];
	const struct spw_type *state = sql_expr_at(args, 1)->type;
	bool reduces = kind == SQL_REDUCE;
	int64_t first = binder->first_free_variable;
	struct sql_list variables =
		SQL_LIST(context, variable(context, reduces ? state : item, first),
			 variable(context, reduces ? item : &sql_int, first + 1));
	struct sql_expr *body =
		apply(binder, sql_at(args, args.count - 1), variables, !reduces, first + 2);
	const struct spw_type *common = sql_common_type(context, state, body->type);
	struct sql_expr *loop;

	check_body(context, body, variables);
	if (reduces && (common == NULL || !spw_type_equal(common, state)))
		sql_refuse(context, "this lambda gives %s, so cast the first value from %s to that",
			   sql_type_name(context, body->type), sql_type_name(context, state));
	args.items[args.count - 1] = reduces ? sql_cast(context, body, state) : body;
	loop = sql_expr_new(context, kind, reduces ? state : sql_array_of(context, body->type),
			    args);
	loop->number = first;
	return loop;
}

struct sql_expr *sql_bind_lambda_use(struct sql_binder *binder, const struct sql_term *term)
{
	bool transforms = strcmp(term->name, "$transform") == 0;
	bool is_numbered = strcmp(term->name, "$apply_numbered") == 0;
	struct sql_list args;

	if (transforms || strcmp(term->name, "$reduce") == 0)
		return bind_loop(binder, transforms ? SQL_TRANSFORM : SQL_REDUCE,
				 sql_bind_arguments(binder, term->args));
	if (!is_numbered && strcmp(term->name, "$apply") != 0)
		return NULL;
	args = sql_bind_terms(binder, term->args);
	return apply(binder, sql_at(args, 0), sql_slice(args, 1, args.count - 1), is_numbered,
		     binder->first_free_variable);
}
