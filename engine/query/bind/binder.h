/*
 * engine/query/bind/binder.h - what the files of the binder share.
 *
 * Binding a term gives an expression over the rows of FROM, in which aggregates, windows and
 * subqueries still stand where they were written. The SELECT then *lifts* each into an operator
 * below it, and leaves a column in its place.
 */
#ifndef SPW_ENGINE_QUERY_BIND_BINDER_H
#define SPW_ENGINE_QUERY_BIND_BINDER_H

#include "engine/query/bind/bind.h"
#include "engine/query/functions/function.h"
#include "engine/query/rewrite/rewrite.h"

struct sql_name {
	const char *table; /* its alias, or NULL */
	const char *name;
	struct sql_expr *value;
	bool needs_table; /* only table.name means it, as for a key of USING */
	/*
	 * If set, the entry has no name or value. It stands for the columns that a survey may yet
	 * find in this scan, after its first `known` ones.
	 */
	struct sql_scan *rest;
	size_t known;
};

/* A relation, bound. */
struct sql_bound {
	struct sql_plan *plan;
	struct sql_list names;
};

struct sql_scope {
	struct sql_list names;
	struct sql_list aliases; /* of the SELECT's items, as names */
	bool prefers_aliases;
	struct sql_list keys; /* columns that win even over preferred aliases */
	struct sql_list windows;
	const struct sql_scope *outer;
};

/* The queries that WITH has named. */
struct sql_with {
	struct sql_list queries;
	const struct sql_scope *scope; /* that those queries see */
	const struct sql_with *outer;  /* NULL for the views */
};

/* The DISTINCT, FILTER and OVER of an aggregate. They also hold for those in its definition. */
struct sql_modifiers {
	bool is_distinct;
	struct sql_expr *filter;
	struct sql_expr *window; /* a window whose function is still to be put in */
};

struct sql_binder {
	struct sql_context *context;
	const struct sql_catalog *catalog;
	const struct sql_with *with;
	const struct sql_scope *scope;
	struct sql_list arguments; /* from $0 on, inside a definition */
	struct sql_list variables; /* the names of the lambdas around, the innermost last */
	int64_t first_free_variable;
	struct sql_modifiers modifiers;
	unsigned depth;
	bool is_in_named_query;
	struct sql_statement_state *statement;
};

struct sql_statement_state {
	struct sql_expr *now;
	int64_t nonces;
	size_t relations; /* that have been bound */
};

/* The `flags` of a subquery. */
enum sql_subquery_kind {
	SQL_VALUE_OF_TOTAL, /* its plan is an aggregate without keys, and its argument the value */
	SQL_EXISTS,         /* a row that meets the arguments */
	SQL_NUMBER_OF_ROW,  /* it has no plan */
	SQL_HOSTED_CALL,    /* it has no plan, and `number` is the hosted function's */
};

/* names.c */

struct sql_name *sql_name_new(struct sql_context *context, const char *table, const char *name,
			      struct sql_expr *value);

static inline struct sql_name *sql_name_at(struct sql_list names, size_t index)
{
	return sql_at(names, index);
}

bool sql_same_name(const char *a, const char *b);

/* NULL if there is none. Refuses a name that means two things. */
struct sql_name *sql_name_find(struct sql_context *context, struct sql_list names,
			       const char *table, const char *name);

/* The names with every `rest` spelled out. */
struct sql_list sql_names_complete(struct sql_context *context, struct sql_list names);
struct sql_list sql_names_of_scan(struct sql_context *context, struct sql_scan *scan);
struct sql_list sql_values_of(struct sql_context *context, struct sql_list names);

/* For a name or a field. */
struct sql_expr *sql_bind_name(struct sql_binder *binder, const struct sql_term *term);
struct sql_list sql_bind_star(struct sql_binder *binder, const struct sql_term *star);

/* terms.c */

struct sql_expr *sql_bind_term(struct sql_binder *binder, const struct sql_term *term);
struct sql_list sql_bind_terms(struct sql_binder *binder, struct sql_list terms);
struct sql_expr *sql_bind_condition(struct sql_binder *binder, const struct sql_term *term);
struct sql_expr *sql_sort_key(struct sql_context *context, struct sql_expr *value, unsigned flags);

/* The value of a term that must be a constant integer, and not negative. */
int64_t sql_bind_count(struct sql_binder *binder, const struct sql_term *term, const char *clause);

/* The first aggregate in an expression, not counting the functions of windows. NULL if none. */
struct sql_expr *sql_aggregate_in(struct sql_expr *expr);

/* Refuses what a clause may not hold. Each of these also forbids the kinds that follow it. */
enum sql_forbidden { SQL_NO_AGGREGATES, SQL_NO_WINDOWS, SQL_NO_GENERATORS };
void sql_forbid(struct sql_context *context, struct sql_expr *expr, enum sql_forbidden first,
		const char *clause);

/* The name of a column that has no alias. */
const char *sql_term_name(const struct sql_binder *binder, const struct sql_term *term);

/* nulls.c */
struct spw_type *sql_with_required(struct sql_context *context, const struct spw_type *type,
				   bool required);

/* titles.c */
const char *sql_spark_title(struct sql_context *context, const struct sql_term *term);

/* calls.c */
struct sql_expr *sql_bind_call(struct sql_binder *binder, const struct sql_term *term);

/* lambdas.c */

/* As sql_bind_terms(), but these may be lambdas. */
struct sql_list sql_bind_arguments(struct sql_binder *binder, struct sql_list terms);

/* These two return NULL for any other name. */
struct sql_expr *sql_find_variable(const struct sql_binder *binder, const char *name);
struct sql_expr *sql_bind_lambda_use(struct sql_binder *binder, const struct sql_term *term);

/* windows.c: a window whose function is still to be put in. */
struct sql_expr *sql_bind_window(struct sql_binder *binder,
				 const struct sql_window_clause *written);

/* subqueries.c */

struct sql_expr *sql_bind_subquery(struct sql_binder *binder, const struct sql_term *term);
struct sql_expr *sql_parameter(struct sql_context *context, struct sql_plan *one_row,
			       struct sql_expr *value);

/* lifting.c */

/* The plan of a SELECT so far, and what has been lifted into it. */
struct sql_lifting {
	struct sql_binder *binder;
	struct sql_plan *plan;
	struct sql_substitution done;
};

/* Lifts subqueries and windows. */
struct sql_expr *sql_lift(struct sql_lifting *lifting, struct sql_expr *expr);
void sql_lift_filter(struct sql_lifting *lifting, struct sql_expr *condition);

/* grouping.c */

/*
 * Puts an aggregate on the plan, and rewrites each expression in `exprs` to use its columns.
 * `sets` are lists of keys. The first expressions may have their `terms`, for messages.
 */
void sql_group(struct sql_lifting *lifting, struct sql_list sets, struct sql_list exprs,
	       struct sql_list terms);

/* select.c, joins.c, tables.c and queries.c */

struct sql_bound sql_bind_select(struct sql_binder *binder, const struct sql_relation *select,
				 struct sql_list order);
struct sql_bound sql_bind_join(struct sql_binder *binder, const struct sql_relation *join);
struct sql_bound sql_bind_relation(struct sql_binder *binder, const struct sql_relation *relation);

/* For LATERAL VIEW, `*passed` gets the names of the input, which keep their own tables. */
struct sql_bound sql_bind_table(struct sql_binder *binder, const struct sql_relation *relation,
				struct sql_list *passed);

/* Puts an explode on the plan, and returns the names of what it gives. */
struct sql_list sql_generate(struct sql_lifting *lifting, struct sql_expr *generator,
			     bool keeps_empty);

#endif
