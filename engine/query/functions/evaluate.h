/* engine/query/functions/evaluate.h - the values of an expression in a frame. */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_EVALUATE_H
#define SPW_ENGINE_QUERY_FUNCTIONS_EVALUATE_H

#include "engine/query/functions/function.h"
#include "engine/query/vectors/frame.h"

struct sql_vector sql_evaluate(struct sql_frame *frame, struct sql_expr *expr);

/* A vector for each expression. */
struct sql_vector *sql_evaluate_all(struct sql_frame *frame, struct sql_list exprs);

/* The rows that meet all the conditions. That may be the frame itself. */
struct sql_frame *sql_filter(struct sql_frame *frame, struct sql_list conditions);

/*
 * Makes a constant of an expression whose arguments are constants. One that fails stays as it is,
 * since no row may ever reach it.
 */
struct sql_expr *sql_precompute(struct sql_context *context, struct sql_expr *expr);

/* lambdas.c: sql_evaluate() for SQL_TRANSFORM and SQL_REDUCE. */
struct sql_vector sql_evaluate_transform(struct sql_frame *frame, struct sql_expr *expr);
struct sql_vector sql_evaluate_reduce(struct sql_frame *frame, struct sql_expr *expr);

#endif
