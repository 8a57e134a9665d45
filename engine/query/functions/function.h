/*
 * engine/query/functions/function.h - a function of SQL is one entry in one table.
 *
 * The entry gives its names, its signature, its line in the manual and its code. That code is one
 * of:
 *
 * - a *kernel*, which loops over vectors, for what is common and cheap;
 * - a *row function*, for what costs more than a call anyway;
 * - an *aggregator*;
 * - a *definition* in SQL, where $1 is the first argument. `$apply`($2, x) uses a lambda.
 *
 * A kernel or row function never sees a null, unless it asks to: such a row is null.
 */
#ifndef SPW_ENGINE_QUERY_FUNCTIONS_FUNCTION_H
#define SPW_ENGINE_QUERY_FUNCTIONS_FUNCTION_H

#include "engine/query/base/expr.h"
#include "engine/query/vectors/vector.h"

struct sql_call {
	struct sql_context *context;
	struct sql_expr *expr;
	size_t count;
	const struct sql_vector *args;
	struct sql_vector result; /* allocated, and for the function to fill */
	size_t row;               /* the one that a row function works on */
};

typedef void sql_kernel(struct sql_call *call);
typedef union sql_value sql_row_fn(struct sql_call *call, const union sql_value *args);

/*
 * Completes a new call, whose arguments are already converted as the signature says. It sets the
 * call's type unless the signature has, and may change the call or return another expression.
 */
typedef struct sql_expr *sql_bind_fn(struct sql_context *context, struct sql_expr *call);

enum sql_function_flag {
	SQL_SEES_NULLS = 1,
	SQL_VARIES = 2,     /* the same arguments may give another result */
	SQL_AGGREGATES = 4, /* its definition holds aggregates */
	SQL_NEEDS_WINDOW = 8,
	SQL_GENERATES = 16, /* it gives rows, as explode() does */
};

/* The `variant` of a function that needs a window. */
enum sql_window_function {
	SQL_ROW_NUMBER,
	SQL_RANK,
	SQL_DENSE_RANK,
	SQL_PERCENT_RANK,
	SQL_CUME_DIST,
	SQL_NTILE,
	SQL_LAG,
	SQL_LEAD,
	SQL_NTH_VALUE,
};

/* The `variant` of a generator. */
enum { SQL_KEEPS_EMPTY = 1, SQL_NUMBERS_ITEMS = 2, SQL_SPREADS_FIELDS = 4 };

struct sql_function {
	const char *names; /* with spaces between them */
	/*
	 * Such as "string text, int start, int length? -> string". A parameter that ends in ? may
	 * be left out, and one that ends in ... may repeat. The result `same` is the first
	 * argument's.
	 */
	const char *signature;
	const char *summary; /* NULL keeps it out of the manual */
	sql_row_fn *row;
	sql_kernel *kernel;
	const struct sql_aggregator *aggregator;
	const char *definition;
	const char *ordered_definition; /* for a call with ORDER BY, whose key is $0 */
	sql_bind_fn *bind;
	unsigned flags;
	int variant; /* tells functions apart that share their code */
};

/* The last of its functions has no name. Neighbours with one title share a part of the manual. */
struct sql_family {
	const char *title;
	const struct sql_function *functions;
};

/* NULL past the last. */
const struct sql_family *sql_family_at(size_t index);

/* A function's number is the same in every process of a program. */
uint32_t sql_function_number(const struct sql_function *function);
const struct sql_function *sql_function_at(uint32_t number);

/* Making calls. sql_apply() and sql_invoke() take no function that has a definition. */

/* Refuses an unknown name, and a wrong number of arguments. */
const struct sql_function *sql_function_find(struct sql_context *context, const char *name,
					     size_t count);

/* The arguments, converted as the signature says. */
struct sql_list sql_fit_arguments(struct sql_context *context, const struct sql_function *function,
				  struct sql_list args);

struct sql_expr *sql_apply(struct sql_context *context, const struct sql_function *function,
			   struct sql_list args);
struct sql_expr *sql_invoke(struct sql_context *context, const char *name, struct sql_list args);
#define SQL_INVOKE(context, name, ...) sql_invoke(context, name, SQL_LIST(context, __VA_ARGS__))

/* Whether a call's function has this as its first name. */
bool sql_is_call(const struct sql_expr *expr, const char *name);

/* For =, <, <=, > and >=, the set of enum spw_comparison that it accepts. Otherwise 0. */
unsigned sql_accepted_by(const struct sql_expr *condition);

struct sql_expr *sql_cast(struct sql_context *context, struct sql_expr *value,
			  const struct spw_type *type);
struct sql_expr *sql_try_cast(struct sql_context *context, struct sql_expr *value,
			      const struct spw_type *type);

/* For a condition, which must be a boolean. */
struct sql_expr *sql_as_condition(struct sql_context *context, struct sql_expr *value);

/* The common type of the items at first, first + step and so on, to which it converts them. */
const struct spw_type *sql_unify(struct sql_context *context, struct sql_list exprs, size_t first,
				 size_t step);

struct sql_expr *sql_case(struct sql_context *context, struct sql_list args);

/* The value itself, or for a nested one bytes that compare as it should. */
struct sql_expr *sql_comparable(struct sql_context *context, struct sql_expr *value);

/* An equal value of the same type. If it is nested, equal values have equal bytes. */
struct sql_expr *sql_groupable(struct sql_context *context, struct sql_expr *value);

/* Bytes whose order is that of a sort key with these flags. They are never null. */
struct sql_expr *sql_order_key(struct sql_context *context, struct sql_expr *value, unsigned flags);

/* A field of a struct, or of each struct in an array. */
struct sql_expr *sql_field(struct sql_context *context, struct sql_expr *value, size_t index);

/* For bind functions */

_Noreturn void sql_refuse_argument(struct sql_context *context, const struct sql_expr *call,
				   size_t index, const char *wanted);

/* An argument that must be a constant, and not null. */
union sql_value sql_constant_argument(struct sql_context *context, const struct sql_expr *call,
				      size_t index);

/* For kernels and row functions */

static inline const struct spw_type *sql_arg_type(const struct sql_call *call, size_t index)
{
	return sql_arg(call->expr, index)->type;
}

static inline size_t sql_arg_count(const struct sql_call *call)
{
	return call->expr->args.count;
}

static inline int sql_variant(const struct sql_call *call)
{
	return call->expr->function->variant;
}

static inline struct sql_item sql_arg_item(const struct sql_call *call, const union sql_value *args,
					   size_t index)
{
	return (struct sql_item){ args[index], sql_is_null_at(call->args[index], call->row) };
}

/* Makes the row null. A row function returns what this does. */
union sql_value sql_give_null(struct sql_call *call);

static inline union sql_value sql_give(struct sql_call *call, struct sql_item item)
{
	return item.is_null ? sql_give_null(call) : item.value;
}

/* A function's first name, for "%.*s". */
#define SQL_NAME_OF(function) (int)strcspn((function)->names, " "), (function)->names
/* The part of a user's text that a message shows, for "%.*s". */
#define SQL_SHOWN(bytes) (int)spw_min((bytes).size, 60), (const char *)(bytes).data

#endif
