/*
 * engine/query/functions/lambdas.h - expressions over the items of arrays.
 *
 * The items of many rows make a frame of their own, in which the variables have values. So a
 * lambda's body is evaluated over vectors, like any other expression.
 */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_LAMBDAS_H
#define SPW_ENGINE_QUERY_FUNCTIONS_LAMBDAS_H

#include "engine/query/vectors/frame.h"

struct sql_vector sql_evaluate_transform(struct sql_frame *frame, struct sql_expr *expr);
struct sql_vector sql_evaluate_reduce(struct sql_frame *frame, struct sql_expr *expr);

#endif
