/* engine/query/functions/windows.c - the functions that only a window has. operators/window.c works
 * them out. */
#include "engine/query/functions/families.h"

static struct sql_expr *bind_count(struct sql_context *context, struct sql_expr *call)
{
	call->number = sql_constant_argument(context, call, call->args.count - 1).integer;
	call->args.count--;
	if (call->number < 1)
		sql_refuse(context, "this function counts from 1");
	return call;
}

/* Leaves the value and its default as the arguments. */
static struct sql_expr *bind_offset(struct sql_context *context, struct sql_expr *call)
{
	call->number = call->args.count > 1 ? sql_constant_argument(context, call, 1).integer : 1;
	call->args =
		SQL_LIST(context, sql_arg(call, 0),
			 call->args.count > 2 ? sql_arg(call, 2) : sql_null(context, &sql_void));
	call->type = sql_unify(context, call->args, 0, 1);
	return call;
}

#define WINDOW(function) .flags = SQL_NEEDS_WINDOW, .variant = (function)

const struct sql_function sql_windows[] = {
	{ "row_number", "-> bigint", "The row's number, from 1.", WINDOW(SQL_ROW_NUMBER) },
	{ "rank", "-> bigint", "The number of the first row that has its order.",
	  WINDOW(SQL_RANK) },
	{ "dense_rank", "-> bigint", "The same without gaps.", WINDOW(SQL_DENSE_RANK) },
	{ "percent_rank", "-> double", "The rank, from 0 to 1.", WINDOW(SQL_PERCENT_RANK) },
	{ "cume_dist", "-> double", "The fraction of the rows that come no later.",
	  WINDOW(SQL_CUME_DIST) },
	{ "ntile", "int count -> int", "Which of so many equal parts the row is in.",
	  .bind = bind_count, WINDOW(SQL_NTILE) },
	{ "lag", "any x, int rows?, any default? -> same", "The value in an earlier row.",
	  .bind = bind_offset, WINDOW(SQL_LAG) },
	{ "lead", "any x, int rows?, any default? -> same", "The value in a later row.",
	  .bind = bind_offset, WINDOW(SQL_LEAD) },
	{ "nth_value", "any x, int number -> same", "The value in one row of the frame, from 1.",
	  .bind = bind_count, WINDOW(SQL_NTH_VALUE) },
	{ NULL },
};
