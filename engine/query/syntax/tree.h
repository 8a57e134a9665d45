/*
 * engine/query/syntax/tree.h - a statement as it was written, and the parser that gives it.
 *
 * A *term* is an expression without types, whose names mean nothing yet. An operator is a call:
 * a + b calls the function "+". Every node has its place in the text, for messages.
 */
#ifndef SPW_ENGINE_QUERY_SYNTAX_TREE_H
#define SPW_ENGINE_QUERY_SYNTAX_TREE_H

#include "engine/query/base/expr.h"

#include <spillway/sql_tree.h>

#define SQL_MOST_GROUPING_SETS 4096

enum sql_term_kind {
	TERM_CONSTANT,
	TERM_NAME,
	TERM_FIELD,    /* `name` of the argument, which may also be a table */
	TERM_STAR,     /* of the argument, if there is one, less the names in `excluded` */
	TERM_ARGUMENT, /* $1 in a function's definition */
	TERM_CALL,
	TERM_CAST,
	TERM_CASE, /* as SQL_CASE, after `operand` if there is one */
	TERM_SUBQUERY,
	TERM_EXISTS,
	TERM_ANY,      /* whether the comparison `name` holds between the arguments and any row */
	TERM_SORT_KEY, /* of one argument */
	TERM_SETS,     /* in GROUP BY: its arguments are lists of terms */
	TERM_POSITION, /* the column of the input with this `number` */
	TERM_LAMBDA,   /* its body, and then the names of its variables */
	TERM_FILTERED, /* its argument, with `filter` on every aggregate in that */
};

/* Besides those of enum sql_expr_flag. */
enum {
	TERM_IGNORES_NULLS = 16,
	TERM_IS_QUOTED = 32,
	TERM_NEGATES_TEST = 64,
	TERM_IS_IMPLIED = 128,   /* it is the ELSE of a CASE that has none */
	TERM_KEEPS_HIDDEN = 256, /* a star also stands for the columns that need their table */
};

/* A function that the program computes by itself. */
struct sql_hosted {
	const char *name;
	const struct spw_type *type;
	int64_t number; /* its index in the catalog */
	spw_sql_apply_fn *apply;
	void *argument;
};

struct sql_term {
	enum sql_term_kind kind;
	unsigned flags;
	const char *place;
	unsigned height;
	const char *name;
	struct sql_list args;

	struct sql_expr *constant;
	const struct spw_type *type;
	struct sql_term *operand;
	struct sql_relation *query;
	struct sql_list excluded;
	int64_t number;
	const struct sql_hosted
		*hosted;   /* unless NULL, the function of a call, whatever its name */
	const char *title; /* unless NULL, a pattern for bind/titles.c */

	/* Of an aggregate or a window function. */
	struct sql_term *filter;
	struct sql_list order;
	struct sql_window_clause *window;

	/* Of an item of a SELECT. */
	struct sql_list aliases;
	struct spw_slice text;
};

struct sql_edge_clause {
	int direction;           /* -1 for PRECEDING, 1 for FOLLOWING, or 0 */
	struct sql_term *offset; /* with a direction, NULL is UNBOUNDED */
};

struct sql_window_clause {
	const char *name; /* that WINDOW gives it */
	const char *base; /* the name of a window that it extends */
	struct sql_list partition, order;
	bool has_frame, counts_rows;
	struct sql_edge_clause edges[2];
};

enum sql_relation_kind {
	RELATION_TABLE,
	RELATION_PATH,     /* which may be open already, as `table` */
	RELATION_ROWS,     /* a dataset */
	RELATION_LABELLED, /* `left`, with a label in `items` for each column */
	RELATION_FUNCTION, /* `call`, such as range() or explode(), for each row of any `left` */
	RELATION_JOIN,
	RELATION_SAMPLE, /* `condition` is the percentage, and `limit` any seed */
	RELATION_PIVOT,  /* of `items` by `condition`, for the values in `keys` */
	RELATION_VALUES, /* `items` are lists of terms */
	RELATION_SELECT,
	RELATION_UNION,
	RELATION_INTERSECT,
	RELATION_EXCEPT,
	RELATION_QUERY, /* `left` with the clauses that any query may have, or just a new name */
};

/*
 * The binder turns SQL_RIGHT and SQL_FULL into other joins. SQL_MARK keeps every left row, and adds
 * a column that tells whether it has a match.
 */
enum sql_join_kind { SQL_INNER, SQL_LEFT, SQL_SEMI, SQL_ANTI, SQL_MARK, SQL_RIGHT, SQL_FULL };

struct sql_label {
	const char *table, *name;
	bool needs_table;
};

struct sql_relation {
	enum sql_relation_kind kind;
	const char *place;
	const char *name;
	const char *alias;
	struct sql_list column_aliases;
	struct sql_relation *left, *right; /* `left` is also what a SELECT is FROM */

	enum sql_join_kind join;
	struct sql_term *condition; /* ON, or WHERE */
	struct sql_list using;
	bool is_natural, is_lateral;
	struct sql_term *call;

	struct sql_list items;
	bool is_distinct;
	struct sql_list distinct_on;
	struct sql_list keys; /* of GROUP BY */
	bool groups_by_all;
	struct sql_term *having, *qualify;
	struct sql_list windows;

	struct sql_list with; /* relations that have an alias */
	struct sql_list order;
	struct sql_term *limit, *offset;

	spw_table *table;
	spw_dataset *rows;
	const struct spw_type *type; /* of the `rows` */
	uint64_t row_count;          /* an estimate */
};

enum sql_statement_kind {
	STATEMENT_NONE,
	STATEMENT_QUERY,
	STATEMENT_COPY,
	STATEMENT_DESCRIBE,
	STATEMENT_EXPLAIN,
	STATEMENT_ANALYZE,
	STATEMENT_CREATE_VIEW,
	STATEMENT_DROP_VIEW,
	STATEMENT_SET,
	STATEMENT_SHOW_TABLES,
};

struct sql_statement {
	enum sql_statement_kind kind;
	const char *place;
	const char *end; /* past its semicolon */
	struct sql_relation *query;
	const char *name;  /* of the view or setting, or the path of COPY */
	const char *value; /* of the setting, or the format of COPY */
	struct sql_list partition_by;
	bool is_forgiving; /* OR REPLACE, or IF EXISTS */
};

/* The first statement of a text, which must outlive it. */
struct sql_statement *sql_parse(struct sql_context *context, const char *text);

/* These two take "x" for a string. The text is a whole query, or one item of a SELECT. */
struct sql_relation *sql_parse_spark_query(struct sql_context *context, const char *text);
struct sql_term *sql_parse_spark_item(struct sql_context *context, const char *text);

/* A function's definition. All its terms get context->place. */
struct sql_term *sql_parse_definition(struct sql_context *context, const char *text);

/* A type as CAST takes it, or fields like "a int, b string". */
const struct spw_type *sql_parse_schema(struct sql_context *context, const char *text);

#endif
