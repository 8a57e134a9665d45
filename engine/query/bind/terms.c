/* engine/query/bind/terms.c - from terms to expressions. */
#include "engine/query/bind/binder.h"

struct sql_list sql_bind_terms(struct sql_binder *binder, struct sql_list terms)
{
	struct sql_list exprs = { 0 };

	SQL_EACH (const struct sql_term, term, terms)
		sql_add(binder->context, &exprs, sql_bind_term(binder, term));
	return exprs;
}

struct sql_expr *sql_bind_condition(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_expr *value = sql_bind_term(binder, term);

	binder->context->place = term->place;
	return sql_as_condition(binder->context, value);
}

int64_t sql_bind_count(struct sql_binder *binder, const struct sql_term *term, const char *clause)
{
	struct sql_expr *count = sql_bind_term(binder, term);

	binder->context->place = term->place;
	if (!sql_is_value(count) || !sql_is_integral(count->type) ||
	    count->constant.value.integer < 0)
		sql_refuse(binder->context,
			   "%s takes a whole number that is constant, and not negative", clause);
	return count->constant.value.integer;
}

struct sql_expr *sql_sort_key(struct sql_context *context, struct sql_expr *value, unsigned flags)
{
	struct sql_expr *key =
		sql_expr_new(context, SQL_SORT_KEY, value->type, SQL_LIST(context, value));

	key->flags = flags;
	return key;
}

static struct sql_expr *bind_case(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_expr *operand =
		term->operand != NULL ? sql_bind_term(binder, term->operand) : NULL;
	struct sql_list args = sql_bind_terms(binder, term->args);

	binder->context->place = term->place;
	for (size_t i = 0; operand != NULL && i + 1 < args.count; i += 2)
		args.items[i] = SQL_INVOKE(binder->context, "=", operand, args.items[i]);
	return sql_case(binder->context, args);
}

static struct sql_expr *bind_position(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_list names = binder->scope->names;
	const struct sql_name *entry =
		(uint64_t)term->number < names.count ? names.items[term->number] : NULL;

	if (entry == NULL || entry->rest != NULL)
		sql_refuse(binder->context, "there is no column at position %lld",
			   (long long)term->number);
	return entry->value;
}

static struct sql_expr *bind_filtered(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_binder inner = *binder;

	inner.modifiers.filter = sql_bind_condition(binder, term->filter);
	return sql_bind_term(&inner, sql_at(term->args, 0));
}

static struct sql_expr *bind_kind(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	struct sql_expr *value;

	switch (term->kind) {
	case TERM_CONSTANT:
		return term->constant;
	case TERM_NAME:
	case TERM_FIELD:
		return sql_bind_name(binder, term);
	case TERM_ARGUMENT:
		if ((size_t)(term->name[1] - '0') >= binder->arguments.count)
			sql_refuse(context, "%s is no value", term->name);
		return sql_at(binder->arguments, (size_t)(term->name[1] - '0'));
	case TERM_CALL:
		return sql_bind_call(binder, term);
	case TERM_CAST:
		value = sql_bind_term(binder, sql_at(term->args, 0));
		context->place = term->place;
		return term->flags & SQL_LENIENT ? sql_try_cast(context, value, term->type)
						 : sql_cast(context, value, term->type);
	case TERM_CASE:
		return bind_case(binder, term);
	case TERM_SORT_KEY:
		return sql_sort_key(context, sql_bind_term(binder, sql_at(term->args, 0)),
				    term->flags);
	case TERM_POSITION:
		return bind_position(binder, term);
	case TERM_FILTERED:
		return bind_filtered(binder, term);
	case TERM_LAMBDA:
		sql_refuse(context, "a lambda stands only in a function such as transform()");
	case TERM_STAR:
	case TERM_SETS:
		sql_refuse(context,
			   "expected a value; * stands only in a SELECT list, count() or struct()");
	default:
		return sql_bind_subquery(binder, term);
	}
}

struct sql_expr *sql_bind_term(struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_expr *expr;

	binder->context->place = term->place;
	if (++binder->depth > 2 * SQL_HEIGHT_LIMIT)
		sql_refuse(binder->context, "the query is nested too deeply");
	expr = bind_kind(binder, term);
	binder->depth--;
	return expr;
}

/* A window's own function is no aggregate of the SELECT, but its arguments may hold some. */
struct sql_expr *sql_aggregate_in(struct sql_expr *expr)
{
	struct sql_expr *found =
		expr->kind == SQL_AGGREGATE || expr->kind == SQL_GROUPING ? expr : NULL;

	for (size_t i = 0; i < expr->args.count && found == NULL; i++) {
		if (expr->kind != SQL_WINDOW || i != SQL_WINDOW_FUNCTION)
			found = sql_aggregate_in(sql_arg(expr, i));
		else
			found = sql_aggregate_in(
				&(struct sql_expr){ SQL_CALL, .args = sql_arg(expr, i)->args });
	}
	return found;
}

void sql_forbid(struct sql_context *context, struct sql_expr *expr, enum sql_forbidden first,
		const char *clause)
{
	static const char *const kinds[] = { "an aggregate", "a window function",
					     "a function that gives rows" };
	static const char *const advice[] = { "; use HAVING", "; use QUALIFY", "" };
	const struct sql_expr *parts[] = { sql_aggregate_in(expr),
					   sql_part_of_kind(expr, SQL_WINDOW),
					   sql_part_of_kind(expr, SQL_GENERATOR) };

	for (size_t i = first; i < SPW_COUNT(parts); i++) {
		if (parts[i] == NULL)
			continue;
		context->place = parts[i]->place;
		sql_refuse(context, "%s cannot stand in %s%s", kinds[i], clause,
			   strcmp(clause, "WHERE") == 0 ? advice[i] : "");
	}
}

const char *sql_term_name(const struct sql_binder *binder, const struct sql_term *term)
{
	struct sql_context *context = binder->context;
	char *name;
	size_t size = 0;

	if (binder->catalog->follows_spark)
		return sql_spark_title(context, term);
	if (term->aliases.count > 0)
		return term->aliases.items[0];
	if (term->kind == TERM_NAME || term->kind == TERM_FIELD)
		return term->name;
	if (term->kind == TERM_CAST &&
	    (((const struct sql_term *)term->args.items[0])->kind == TERM_NAME))
		return sql_term_name(binder, term->args.items[0]);
	/* Its text, on one line. */
	name = sql_new(context, term->text.size + 1);
	for (size_t i = 0; i < term->text.size; i++) {
		char byte = ((const char *)term->text.data)[i];

		if ((uint8_t)byte > ' ' || (size > 0 && name[size - 1] != ' '))
			name[size++] = (uint8_t)byte > ' ' ? byte : ' ';
	}
	return name;
}
