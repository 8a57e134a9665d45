/*
 * engine/query/base/expr.h - typed expressions.
 *
 * An expression is an immutable tree, whose parts may be shared. A column is a leaf, and is known
 * by its address: every use of it points to the one node. Names matter only to the binder.
 */
#ifndef SPW_ENGINE_QUERY_BASE_EXPR_H
#define SPW_ENGINE_QUERY_BASE_EXPR_H

#include "engine/query/base/types.h"

/* Code recurses over expressions and plans. These keep it within its stack, and quick. */
#define SQL_HEIGHT_LIMIT 1000
#define SQL_SIZE_LIMIT 1000000

enum sql_expr_kind {
	SQL_COLUMN,
	SQL_CONSTANT,
	SQL_CALL,

	/* These evaluate an argument only for the rows that earlier ones leave open. */
	SQL_AND,
	SQL_OR,
	SQL_COALESCE,
	SQL_CASE, /* conditions and results in turn, and then the result for all other rows */

	/*
	 * These evaluate their last argument for each item of an array. It has two variables,
	 * `number` and `number` + 1: the item and its index for a transform, and the state and the
	 * item for a reduction.
	 */
	SQL_TRANSFORM,
	SQL_REDUCE, /* its second argument is the first state */
	SQL_VARIABLE,

	/* These are parts of operators, and are never evaluated themselves. */
	SQL_SORT_KEY,  /* of one argument */
	SQL_AGGREGATE, /* or a function that only windows have */
	SQL_WINDOW,    /* see enum sql_window_argument */
	SQL_EDGE,      /* of a window's frame */

	/* A subquery that needs nothing from outside. Running it turns the node into a constant. */
	SQL_PARAMETER,

	/* The binder replaces these with columns. */
	SQL_SUBQUERY,
	SQL_GROUPING,
	SQL_GENERATOR,

	SQL_LAMBDA, /* an argument of a definition: see bind/lambdas.c */
};

enum sql_expr_flag {
	SQL_DESCENDING = 1,
	SQL_NULLS_LAST = 2,
	SQL_DISTINCT = 4,
	SQL_LENIENT = 8, /* a call gives null where it would fail */
};

/*
 * The arguments of a window. Its keys are `number` keys of the partition, and then the sort keys.
 */
enum sql_window_argument { SQL_WINDOW_FUNCTION, SQL_WINDOW_START, SQL_WINDOW_END, SQL_WINDOW_KEYS };

/* The `flags` of an edge, which tell where a window's frame starts or ends. */
enum sql_edge {
	SQL_EDGE_UNBOUNDED,
	SQL_EDGE_ROWS,  /* `number` rows after the current one */
	SQL_EDGE_PEERS, /* of the current row */
	SQL_EDGE_VALUE, /* at the first row whose argument 0 is past the current row's argument 1 */
};

struct sql_expr {
	enum sql_expr_kind kind;
	unsigned flags;
	const struct spw_type *type;
	struct sql_list args;
	const struct sql_function *function;
	int64_t number; /* of a column: its slot in a frame */
	struct sql_item constant;
	uint32_t size, height; /* of the tree */

	const char *name;      /* of a column, for messages */
	const char *place;     /* in the query's text */
	double distinct;       /* of a column: about how many values it can have, or 0 if unknown */
	struct sql_scan *scan; /* of a column that is read from a table, where `name` is its path */
	struct sql_plan *plan; /* of a subquery or parameter */
	void *prepared;        /* what a call keeps from batch to batch */
};

static inline struct sql_expr *sql_expr_at(struct sql_list exprs, size_t index)
{
	return sql_at(exprs, index);
}

static inline struct sql_expr *sql_arg(const struct sql_expr *expr, size_t index)
{
	return sql_at(expr->args, index);
}

static inline enum sql_class sql_expr_class(const struct sql_expr *expr)
{
	return sql_class_of(expr->type);
}

struct sql_expr *sql_expr_new(struct sql_context *context, enum sql_expr_kind kind,
			      const struct spw_type *type, struct sql_list args);

/* A copy with other arguments. */
struct sql_expr *sql_expr_with(struct sql_context *context, const struct sql_expr *expr,
			       struct sql_list args);

struct sql_expr *sql_column(struct sql_context *context, const struct spw_type *type,
			    const char *name);

/* A new column that is to hold an expression's values. */
struct sql_expr *sql_column_for(struct sql_context *context, const struct sql_expr *expr);

/* The constant has its own copy of any bytes. */
struct sql_expr *sql_constant(struct sql_context *context, const struct spw_type *type,
			      struct sql_item item);
struct sql_expr *sql_null(struct sql_context *context, const struct spw_type *type);
struct sql_expr *sql_integer(struct sql_context *context, const struct spw_type *type,
			     int64_t value);
struct sql_expr *sql_literal(struct sql_context *context, struct spw_slice string);

static inline bool sql_is_value(const struct sql_expr *expr)
{
	return expr->kind == SQL_CONSTANT && !expr->constant.is_null;
}

bool sql_expr_equal(const struct sql_expr *a, const struct sql_expr *b);

/* The index of an equal expression, or -1. */
ptrdiff_t sql_find(struct sql_list exprs, const struct sql_expr *expr);

/* The index of an equal expression, which is added if there is none. */
size_t sql_intern(struct sql_context *context, struct sql_list *exprs, struct sql_expr *expr);

/* The first part of this kind, or NULL. */
struct sql_expr *sql_part_of_kind(struct sql_expr *expr, enum sql_expr_kind kind);

/* These add the columns that the expressions use to `columns`, each once. */
void sql_gather_columns(struct sql_context *context, struct sql_list *columns,
			struct sql_expr *expr);
void sql_gather_all_columns(struct sql_context *context, struct sql_list *columns,
			    struct sql_list exprs);

bool sql_uses_any(const struct sql_expr *expr, struct sql_list columns);
bool sql_uses_only(const struct sql_expr *expr, struct sql_list columns);

/* Returns what stands for a part, or NULL to have the part's arguments visited. */
typedef struct sql_expr *sql_rewrite_fn(void *argument, struct sql_expr *part);

struct sql_expr *sql_rewrite(struct sql_context *context, struct sql_expr *expr,
			     sql_rewrite_fn *rewrite, void *argument);

/* Parts that equal an item of `from` become that item of `to`. */
struct sql_substitution {
	struct sql_list from, to;
};

sql_rewrite_fn sql_substitute_part;

struct sql_expr *sql_substitute(struct sql_context *context, struct sql_expr *expr,
				struct sql_list from, struct sql_list to);

/* Adds the parts of an AND or an OR, however they are nested, or else the expression itself. */
void sql_split(struct sql_context *context, struct sql_list *parts, struct sql_expr *expr,
	       enum sql_expr_kind kind);

/* An AND or an OR of any number of parts. */
struct sql_expr *sql_connect(struct sql_context *context, enum sql_expr_kind kind,
			     struct sql_list parts);

#endif
