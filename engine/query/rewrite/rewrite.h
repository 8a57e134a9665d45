/*
 * engine/query/rewrite/rewrite.h - from the plan that was written to one that is quick to run.
 *
 * Each rule has a file, and no rule changes a result. Tests switch them off one by one.
 */
#ifndef SPW_ENGINE_QUERY_REWRITE_REWRITE_H
#define SPW_ENGINE_QUERY_REWRITE_REWRITE_H

#include "engine/query/plan/plan.h"

/* What SET can switch off. */
enum sql_method {
	SQL_PULL_UP = 1, /* of a subquery's conditions, where its general unnesting is not needed */
	SQL_PUSH_DOWN = 2,
	SQL_JOIN_ORDER = 4,
	SQL_HASH_JOIN = 8,
	SQL_SIEVES = 16,
	SQL_EARLY_GROUPS = 32,
	SQL_ALL_METHODS = 63,
};

/* All the rules, for a plan whose parameters have been run, and of which these columns are used. */
struct sql_plan *sql_optimize(struct sql_context *context, struct sql_plan *plan,
			      struct sql_list columns, unsigned methods);

/* unnest.c: joins with a subquery that may use the columns of `left`. They change it in place. */

struct sql_plan *sql_join_subquery(struct sql_context *context, enum sql_join_kind kind,
				   struct sql_plan *left, struct sql_plan *subquery,
				   struct sql_list conditions, unsigned methods);

/* For an aggregate without keys, which has one row for each row of `left`. */
struct sql_plan *sql_join_total(struct sql_context *context, struct sql_plan *left,
				struct sql_plan *total, unsigned methods);

/* conditions.c */

/* Adds the conjuncts of a condition. It simplifies them, taking null for false as a filter does. */
void sql_add_conjuncts(struct sql_context *context, struct sql_list *conjuncts,
		       struct sql_expr *condition);

/* Whether it is = or <=> of a value from each plan. They are then in `sides`, in that order. */
bool sql_equates(const struct sql_expr *condition, const struct sql_plan *left,
		 const struct sql_plan *right, struct sql_expr **sides);

/* distinct.c */
void sql_spread_distinct(struct sql_context *context, struct sql_plan *plan);

/* push_down.c */
struct sql_plan *sql_push_down(struct sql_context *context, struct sql_plan *plan,
			       struct sql_list conditions);

/* An expression over a plan's columns as one over its inputs'. `round` is as for sql_round_of(). */
struct sql_expr *sql_below(struct sql_context *context, const struct sql_plan *plan,
			   struct sql_expr *expr, size_t round);

/* The condition as it would be below a plan of one input, or NULL if it must stay above. */
struct sql_expr *sql_passed_through(struct sql_context *context, const struct sql_plan *plan,
				    struct sql_expr *condition);

/* prune.c: drops what is not used, and sets every operator's `needed`. */
struct sql_plan *sql_prune(struct sql_context *context, struct sql_plan *plan,
			   struct sql_list needed);

/* estimate.c */

/* Reads a little of each table, and tries the filters on it. */
void sql_sample(struct sql_context *context, struct sql_plan *plan);

double sql_estimate_rows(const struct sql_plan *plan);
double sql_estimate_bytes(const struct sql_plan *plan);

/* About how many values an expression over a plan could have, if no filter dropped any. */
double sql_estimate_domain(const struct sql_plan *plan, const struct sql_expr *expr);

/* early_groups.c */
struct sql_plan *sql_group_early(struct sql_context *context, struct sql_plan *plan);

/* join_order.c */
struct sql_plan *sql_order_joins(struct sql_context *context, struct sql_plan *plan);

#endif
