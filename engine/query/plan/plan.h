/*
 * engine/query/plan/plan.h - a query as a tree of relational operators.
 *
 * A plan lists only the columns that it makes. All those of its input pass through it, unless it is
 * an aggregate or a union. Which of them are used is worked out last (rewrite/prune.c).
 *
 * A plan has one parent, so a rewrite may change it in place. Its lists and expressions may be
 * shared, and are replaced instead.
 */
#ifndef SPW_ENGINE_QUERY_PLAN_PLAN_H
#define SPW_ENGINE_QUERY_PLAN_PLAN_H

#include "engine/query/base/expr.h"
#include "engine/query/syntax/tree.h"

#include <spillway/table.h>

/* The comments tell what a plan's `values` are, and what it does where that is not plain. */
enum sql_plan_kind {
	PLAN_SCAN,
	PLAN_RANGE, /* The integers from `start` to before `end`. */
	PLAN_ROWS,  /* The rows of a dataset, about `end` of them. */
	PLAN_FILTER,
	PLAN_SIEVE,     /* A key. It drops most rows that a later join will find no match for. */
	PLAN_EXTEND,    /* One for each column. */
	PLAN_EXPAND,    /* Several rounds of that. Each gives a row for every row of the input. */
	PLAN_EXPLODE,   /* An array, or a count of copies. It makes a position and an item. */
	PLAN_HOSTED,    /* The arguments of a program's own function. It makes the result. */
	PLAN_WINDOW,    /* One for each column. They all have the same keys. */
	PLAN_SORT,      /* The sort keys. */
	PLAN_LIMIT,     /* It keeps the rows from `start` to before `end`. */
	PLAN_JOIN,      /* A mark join's column tells whether the row has a match. */
	PLAN_AGGREGATE, /* One for each column: first `key_count` keys, and then aggregates. */
	PLAN_UNION,     /* One for each column from the left input, and then from the right. */
};

/* One mention of a table in a query. */
struct sql_scan {
	spw_table *table;
	const char *name;
	struct sql_list columns;
	double rows; /* about, once it has been sampled */
};

struct sql_plan {
	enum sql_plan_kind kind;
	struct sql_plan *left, *right;
	struct sql_list columns, values;
	struct sql_list conditions; /* of a filter or a join: all must hold */
	enum sql_join_kind join;    /* SQL_LEFT also makes an explode keep the rows without items */
	size_t key_count;
	bool may_repeat; /* it is an aggregate in a view, or in a query of WITH */
	int64_t start, end;
	struct sql_scan *scan;
	spw_dataset *rows;
	const struct spw_type *type; /* of the `rows`, as a struct */
	const struct sql_hosted *hosted;
	struct sql_side *side; /* of a sieve */
	unsigned height;

	struct sql_list needed; /* the columns that its parent uses */
	double selectivity; /* the part of its rows, or of all pairs, that it is thought to keep */
	const char *method; /* how it was run, for EXPLAIN */
	uint32_t number;    /* by which EXPLAIN ANALYZE knows it */
};

struct sql_plan *sql_plan_new(struct sql_context *context, enum sql_plan_kind kind,
			      struct sql_plan *left, struct sql_plan *right);

/*
 * The copy shares its columns with the original. So that no operator sees a column twice, one of
 * the two must lie below an aggregate or a union.
 */
struct sql_plan *sql_plan_copy(struct sql_context *context, const struct sql_plan *plan);

struct sql_plan *sql_plan_range(struct sql_context *context, int64_t start, int64_t end);
struct sql_plan *sql_plan_filter(struct sql_context *context, struct sql_plan *input,
				 struct sql_list conditions);
struct sql_plan *sql_plan_join(struct sql_context *context, enum sql_join_kind kind,
			       struct sql_plan *left, struct sql_plan *right,
			       struct sql_list conditions);

/* Adds a column to a plan that has a value for each, and returns it. */
struct sql_expr *sql_plan_add(struct sql_context *context, struct sql_plan *plan,
			      struct sql_expr *value);

/* Returns a column that has the value, and puts what computes it on top of `*plan`. */
struct sql_expr *sql_plan_compute(struct sql_context *context, struct sql_plan **plan,
				  struct sql_expr *value);

/* The same for an expression of the kind SQL_WINDOW. */
struct sql_expr *sql_plan_window(struct sql_context *context, struct sql_plan **plan,
				 struct sql_expr *window);

/* The same for row_number() over these keys. */
struct sql_expr *sql_plan_number_rows(struct sql_context *context, struct sql_plan **plan,
				      struct sql_list partition, struct sql_list sort_keys);
/* An aggregate by these keys, to which aggregates may be added. */
struct sql_plan *sql_plan_group(struct sql_context *context, struct sql_plan *input,
				struct sql_list keys);

/* Gives an aggregate one more key, and returns its column. */
struct sql_expr *sql_plan_add_key(struct sql_context *context, struct sql_plan *aggregate,
				  struct sql_expr *key);

struct sql_plan *sql_plan_union(struct sql_context *context, struct sql_plan *left,
				struct sql_list left_values, struct sql_plan *right,
				struct sql_list right_values);

/* A window whose frame is the whole partition. */
struct sql_expr *sql_window_over(struct sql_context *context, struct sql_expr *function,
				 struct sql_list partition, struct sql_list sort_keys);

/* Whether the plan's rows have the column, or all that an expression uses. */
bool sql_plan_has(const struct sql_plan *plan, const struct sql_expr *column);
bool sql_plan_covers(const struct sql_plan *plan, const struct sql_expr *expr);

/* These rewrite the expressions of one operator, and of it and all below it. */
void sql_operator_rewrite(struct sql_context *context, struct sql_plan *plan,
			  sql_rewrite_fn *rewrite, void *argument);
void sql_plan_rewrite(struct sql_context *context, struct sql_plan *plan, sql_rewrite_fn *rewrite,
		      void *argument);

/* The columns that a plan uses, but that come from outside it. */
struct sql_list sql_plan_outer_columns(struct sql_context *context, const struct sql_plan *plan);

/* The two parts of an aggregate's `columns` or `values`. */
static inline struct sql_list sql_keys_of(const struct sql_plan *plan, struct sql_list list)
{
	return sql_slice(list, 0, plan->key_count);
}

static inline struct sql_list sql_aggregates_of(const struct sql_plan *plan, struct sql_list list)
{
	return sql_slice(list, plan->key_count, list.count - plan->key_count);
}

/* The values of an expand's round, or of a union's input. */
static inline struct sql_list sql_round_of(const struct sql_plan *plan, size_t round)
{
	return sql_slice(plan->values, round * plan->columns.count, plan->columns.count);
}

#endif
