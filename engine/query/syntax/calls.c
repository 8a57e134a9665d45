/*
 * engine/query/syntax/calls.c - the grammar of calls, and of the keywords that some of them take.
 *
 * The rules here start behind the opening parenthesis. Only sql_read_call() takes the closing one.
 */
#include "engine/query/syntax/grammar.h"

#include <strings.h>

static struct sql_term *read_trim(struct sql_parser *parser, const char *place)
{
	const char *name = sql_accept(parser, "LEADING") ? "trim_leading" : "btrim";
	struct sql_term *first;

	if (sql_accept(parser, "TRAILING"))
		name = "trim_trailing";
	sql_accept(parser, "BOTH");
	sql_accept(parser, "FROM");
	first = sql_read_term(parser);
	if (sql_accept(parser, "FROM") || sql_accept(parser, ","))
		return SQL_CALL_TERM(parser, place, name, sql_read_term(parser), first);
	return SQL_CALL_TERM(parser, place, name, first);
}

static bool is_any_of(const char *name, const char *const *names)
{
	while (*names != NULL && strcasecmp(name, *names) != 0)
		names++;
	return *names != NULL;
}

#define IS_ANY_OF(name, ...) is_any_of(name, (const char *const[]){ __VA_ARGS__, NULL })

/* The functions that have keywords among their arguments. NULL for any other. */
static struct sql_term *read_special_call(struct sql_parser *parser, const char *place,
					  const char *name)
{
	struct sql_term *term;

	if (IS_ANY_OF(name, "cast", "try_cast")) {
		term = sql_read_term(parser);
		sql_expect(parser, "AS");
		term = sql_cast_term(parser, term, sql_read_type(parser));
		term->flags = IS_ANY_OF(name, "try_cast") ? SQL_LENIENT : 0;
		return term;
	}
	if (IS_ANY_OF(name, "extract", "timestampadd", "timestampdiff")) {
		struct sql_list args = SQL_LIST(parser->context, sql_read_text(parser));

		sql_expect(parser, IS_ANY_OF(name, "extract") ? "FROM" : ",");
		sql_add_all(parser->context, &args, sql_read_terms(parser));
		return sql_call_term(parser, place, IS_ANY_OF(name, "extract") ? "date_part" : name,
				     args);
	}
	if (IS_ANY_OF(name, "position")) {
		struct sql_list args = SQL_LIST(parser->context, sql_read_unary(parser));

		if (!sql_accept(parser, "IN"))
			sql_expect(parser, ",");
		sql_add_all(parser->context, &args, sql_read_terms(parser));
		return sql_call_term(parser, place, "locate", args);
	}
	return IS_ANY_OF(name, "trim") ? read_trim(parser, place) : NULL;
}

/* Reads x -> body or (x, y) -> body. NULL, with nothing read, if something else is next. */
static struct sql_term *read_lambda(struct sql_parser *parser)
{
	struct sql_parser ahead = *parser;
	const char *place = sql_place(parser);
	bool is_list = sql_accept(&ahead, "(");
	struct sql_list parts = SQL_LIST(parser->context, NULL);

	do {
		struct sql_term *variable;

		if (!sql_sees_name(&ahead))
			return NULL;
		variable = sql_leaf_term(parser, TERM_NAME, sql_place(&ahead));
		variable->name = sql_take_name(&ahead);
		sql_add(parser->context, &parts, variable);
	} while (is_list && sql_accept(&ahead, ","));
	if (!sql_accept(&ahead, is_list ? ") ->" : "->"))
		return NULL;
	*parser = ahead;
	sql_descend(parser);
	parts.items[0] = sql_read_term(parser);
	parser->nesting--;
	return sql_term_new(parser, TERM_LAMBDA, place, parts);
}

static bool accept_separator(struct sql_parser *parser, const char *name)
{
	if (sql_accept(parser, ","))
		return true;
	return IS_ANY_OF(name, "substring", "substr") &&
	       (sql_accept(parser, "FROM") || sql_accept(parser, "FOR"));
}

static struct sql_term *read_arguments(struct sql_parser *parser, const char *place,
				       const char *name)
{
	bool is_distinct = !sql_accept(parser, "ALL") && sql_accept(parser, "DISTINCT");
	struct sql_list args = { 0 };
	struct sql_term *term;

	while (args.count == 0 ? !sql_sees(parser, ")") : accept_separator(parser, name)) {
		term = args.count > 0 ? read_lambda(parser) : NULL;
		if (term == NULL)
			term = sql_read_term(parser);
		if (IS_ANY_OF(name, "struct") && sql_accept(parser, "AS"))
			term->aliases = SQL_LIST(parser->context, sql_take_name(parser));
		sql_add(parser->context, &args, term);
	}
	term = sql_call_term(parser, place, name, args);
	term->flags = is_distinct ? SQL_DISTINCT : 0;
	if (sql_accept(parser, "ORDER BY"))
		term->order = sql_read_sort_keys(parser);
	if (sql_accept(parser, "IGNORE NULLS"))
		term->flags |= TERM_IGNORES_NULLS;
	return term;
}

struct sql_term *sql_read_call(struct sql_parser *parser, const char *place, const char *name)
{
	struct sql_term *term = read_special_call(parser, place, name);

	if (term != NULL) {
		sql_expect(parser, ")");
		return term;
	}
	term = read_arguments(parser, place, name);
	sql_expect(parser, ")");
	if (sql_accept(parser, "WITHIN GROUP ( ORDER BY")) {
		term->order = sql_read_sort_keys(parser);
		sql_expect(parser, ")");
	}
	if (sql_accept(parser, "FILTER ( WHERE")) {
		term->filter = sql_read_term(parser);
		sql_expect(parser, ")");
	}
	if (!sql_accept(parser, "RESPECT NULLS") && sql_accept(parser, "IGNORE NULLS"))
		term->flags |= TERM_IGNORES_NULLS;
	if (sql_accept(parser, "OVER"))
		term->window = sql_read_window(parser);
	return term;
}
