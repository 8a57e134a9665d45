#include "engine/query/base/expr.h"

struct sql_expr *sql_expr_with(struct sql_context *context, const struct sql_expr *expr,
			       struct sql_list args)
{
	struct sql_expr *copy = SQL_NEW(context, struct sql_expr);
	uint64_t size = 1;

	*copy = *expr;
	copy->args = args;
	copy->prepared = NULL;
	copy->height = 1;
	SQL_EACH (const struct sql_expr, arg, args) {
		size += arg->size;
		copy->height = spw_max(copy->height, arg->height + 1);
	}
	if (copy->height > SQL_HEIGHT_LIMIT || size > SQL_SIZE_LIMIT)
		sql_refuse(context, "an expression may be %d deep, and have %d parts",
			   SQL_HEIGHT_LIMIT, SQL_SIZE_LIMIT);
	copy->size = (uint32_t)size;
	return copy;
}

struct sql_expr *sql_expr_new(struct sql_context *context, enum sql_expr_kind kind,
			      const struct spw_type *type, struct sql_list args)
{
	struct sql_expr model = { .kind = kind, .type = type, .place = context->place };

	return sql_expr_with(context, &model, args);
}

struct sql_expr *sql_column(struct sql_context *context, const struct spw_type *type,
			    const char *name)
{
	struct sql_expr *column = sql_expr_new(context, SQL_COLUMN, type, SQL_EMPTY);

	column->number = context->column_count++;
	column->name = name;
	return column;
}

struct sql_expr *sql_column_for(struct sql_context *context, const struct sql_expr *expr)
{
	return sql_column(context, expr->type, expr->kind == SQL_COLUMN ? expr->name : NULL);
}

struct sql_expr *sql_constant(struct sql_context *context, const struct spw_type *type,
			      struct sql_item item)
{
	struct sql_expr *constant = sql_expr_new(context, SQL_CONSTANT, type, SQL_EMPTY);
	enum sql_class class = sql_class_of(type);

	constant->constant.is_null = item.is_null;
	if (class == SQL_BYTES)
		constant->constant.value.bytes =
			sql_copy(context, item.is_null ? spw_string("") : item.value.bytes);
	else if (!item.is_null)
		memcpy(&constant->constant.value, &item.value, sql_size_of(class));
	return constant;
}

struct sql_expr *sql_null(struct sql_context *context, const struct spw_type *type)
{
	return sql_constant(context, type, (struct sql_item){ .is_null = true });
}

struct sql_expr *sql_integer(struct sql_context *context, const struct spw_type *type,
			     int64_t value)
{
	assert(sql_class_of(type) == SQL_INTEGER);
	return sql_constant(context, type, (struct sql_item){ .value.integer = value });
}

struct sql_expr *sql_literal(struct sql_context *context, struct spw_slice string)
{
	return sql_constant(context, &sql_string, (struct sql_item){ .value.bytes = string });
}

static bool are_equal_constants(const struct sql_expr *a, const struct sql_expr *b)
{
	if (a->constant.is_null != b->constant.is_null)
		return false;
	if (sql_expr_class(a) == SQL_BYTES)
		return spw_compare(a->constant.value.bytes, b->constant.value.bytes) == 0;
	return a->constant.value.wide == b->constant.value.wide;
}

bool sql_expr_equal(const struct sql_expr *a, const struct sql_expr *b)
{
	if (a == b)
		return true;
	if (a->kind != b->kind || a->kind == SQL_COLUMN || a->plan != b->plan ||
	    a->function != b->function || a->flags != b->flags || a->number != b->number ||
	    a->size != b->size || a->args.count != b->args.count ||
	    !spw_type_equal(a->type, b->type))
		return false;
	for (size_t i = 0; i < a->args.count; i++) {
		if (!sql_expr_equal(sql_arg(a, i), sql_arg(b, i)))
			return false;
	}
	return a->kind != SQL_CONSTANT || are_equal_constants(a, b);
}

ptrdiff_t sql_find(struct sql_list exprs, const struct sql_expr *expr)
{
	for (size_t i = 0; i < exprs.count; i++) {
		if (sql_expr_equal(exprs.items[i], expr))
			return (ptrdiff_t)i;
	}
	return -1;
}

size_t sql_intern(struct sql_context *context, struct sql_list *exprs, struct sql_expr *expr)
{
	ptrdiff_t index = sql_find(*exprs, expr);

	if (index >= 0)
		return (size_t)index;
	sql_add(context, exprs, expr);
	return exprs->count - 1;
}

struct sql_expr *sql_part_of_kind(struct sql_expr *expr, enum sql_expr_kind kind)
{
	struct sql_expr *part = expr->kind == kind ? expr : NULL;

	for (size_t i = 0; i < expr->args.count && part == NULL; i++)
		part = sql_part_of_kind(sql_arg(expr, i), kind);
	return part;
}

void sql_gather_columns(struct sql_context *context, struct sql_list *columns,
			struct sql_expr *expr)
{
	if (expr->kind == SQL_COLUMN)
		sql_include(context, columns, expr);
	sql_gather_all_columns(context, columns, expr->args);
}

void sql_gather_all_columns(struct sql_context *context, struct sql_list *columns,
			    struct sql_list exprs)
{
	SQL_EACH (struct sql_expr, expr, exprs)
		sql_gather_columns(context, columns, expr);
}

static bool has_column(const struct sql_expr *expr, struct sql_list columns, bool is_listed)
{
	SQL_EACH (const struct sql_expr, arg, expr->args) {
		if (has_column(arg, columns, is_listed))
			return true;
	}
	return expr->kind == SQL_COLUMN && (sql_index(columns, expr) >= 0) == is_listed;
}

bool sql_uses_any(const struct sql_expr *expr, struct sql_list columns)
{
	return has_column(expr, columns, true);
}

bool sql_uses_only(const struct sql_expr *expr, struct sql_list columns)
{
	return !has_column(expr, columns, false);
}

struct sql_expr *sql_rewrite(struct sql_context *context, struct sql_expr *expr,
			     sql_rewrite_fn *rewrite, void *argument)
{
	struct sql_expr *replacement = rewrite(argument, expr);
	struct sql_list args = { 0 };

	if (replacement != NULL)
		return replacement;
	for (size_t i = 0; i < expr->args.count; i++) {
		struct sql_expr *arg = sql_rewrite(context, sql_arg(expr, i), rewrite, argument);

		if (arg != sql_arg(expr, i) && args.count == 0)
			args = sql_list_copy(context, expr->args);
		if (args.count > 0)
			args.items[i] = arg;
	}
	return args.count > 0 ? sql_expr_with(context, expr, args) : expr;
}

struct sql_expr *sql_substitute_part(void *argument, struct sql_expr *part)
{
	const struct sql_substitution *substitution = argument;
	ptrdiff_t index = sql_find(substitution->from, part);

	return index >= 0 ? sql_at(substitution->to, (size_t)index) : NULL;
}

struct sql_expr *sql_substitute(struct sql_context *context, struct sql_expr *expr,
				struct sql_list from, struct sql_list to)
{
	return sql_rewrite(context, expr, sql_substitute_part,
			   &(struct sql_substitution){ from, to });
}

void sql_split(struct sql_context *context, struct sql_list *parts, struct sql_expr *expr,
	       enum sql_expr_kind kind)
{
	if (expr->kind != kind) {
		sql_add(context, parts, expr);
		return;
	}
	SQL_EACH (struct sql_expr, arg, expr->args)
		sql_split(context, parts, arg, kind);
}

struct sql_expr *sql_connect(struct sql_context *context, enum sql_expr_kind kind,
			     struct sql_list parts)
{
	if (parts.count == 0)
		return sql_integer(context, &sql_boolean, kind == SQL_AND);
	return parts.count == 1 ? parts.items[0] : sql_expr_new(context, kind, &sql_boolean, parts);
}
