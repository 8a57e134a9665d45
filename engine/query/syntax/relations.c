/* engine/query/syntax/relations.c - the grammar of queries and their clauses. */
#include "engine/query/syntax/grammar.h"

struct sql_relation *sql_relation_new(struct sql_parser *parser, enum sql_relation_kind kind,
				      struct sql_relation *left)
{
	struct sql_relation *relation = SQL_NEW(parser->context, struct sql_relation);

	*relation = (struct sql_relation){ .kind = kind, .place = sql_place(parser), .left = left };
	return relation;
}

static bool sees_query_word(const struct sql_parser *parser)
{
	return sql_sees(parser, "SELECT") || sql_sees(parser, "WITH") ||
	       sql_sees(parser, "VALUES") || sql_sees(parser, "FROM");
}

/* A query in parentheses may also start a longer expression or a join. What follows it tells. */
bool sql_sees_query(const struct sql_parser *parser)
{
	static const char *const sequels[] = { ")",      ";",     "UNION", "INTERSECT",
					       "EXCEPT", "MINUS", "ORDER", "LIMIT" };
	struct sql_parser ahead = *parser;
	size_t depth = 0;

	while (sql_accept(&ahead, "("))
		sql_descend(&ahead);
	if (!sees_query_word(&ahead) || ahead.nesting == parser->nesting)
		return sees_query_word(&ahead);
	for (size_t open = ahead.nesting - parser->nesting;
	     open > 0 && ahead.token.kind != TOKEN_END;) {
		bool closes = sql_sees(&ahead, ")");
		bool is_sequel;

		depth += sql_sees(&ahead, "(");
		sql_advance(&ahead);
		if (!closes || depth > 0) {
			depth -= closes;
			continue;
		}
		open--;
		is_sequel = ahead.token.kind == TOKEN_END;
		for (size_t i = 0; i < SPW_COUNT(sequels); i++)
			is_sequel |= sql_sees(&ahead, sequels[i]);
		if (!is_sequel)
			return false;
	}
	return true;
}

struct sql_term *sql_read_item(struct sql_parser *parser)
{
	const char *start = parser->token.start;
	struct sql_term *item = sql_read_term(parser);

	item->text = spw_bytes(start, (size_t)(parser->previous_end - start));
	if (sql_sees(parser, "AS (") && sql_accept(parser, "AS"))
		item->aliases = sql_take_names(parser);
	else if (sql_accept(parser, "AS") || (sql_sees_name(parser) && !sql_sees(parser, "FOR")))
		item->aliases = SQL_LIST(parser->context, sql_take_name(parser));
	return item;
}

struct sql_list sql_read_items(struct sql_parser *parser)
{
	struct sql_list items = { 0 };

	do
		sql_add(parser->context, &items, sql_read_item(parser));
	while (sql_accept(parser, ",") && !sql_sees(parser, "FROM"));
	return items;
}

static void read_windows(struct sql_parser *parser, struct sql_relation *select)
{
	if (!sql_accept(parser, "WINDOW"))
		return;
	do {
		const char *name = sql_take_name(parser);
		struct sql_window_clause *window;

		sql_expect(parser, "AS");
		window = sql_read_window(parser);
		window->name = name;
		sql_add(parser->context, &select->windows, window);
	} while (sql_accept(parser, ","));
}

/* FROM may come first, and then stands for SELECT * unless a SELECT follows. */
static struct sql_relation *read_select(struct sql_parser *parser)
{
	struct sql_relation *select = sql_relation_new(parser, RELATION_SELECT, NULL);

	if (sql_accept(parser, "FROM"))
		select->left = sql_read_from(parser);
	if (select->left != NULL && !sql_sees(parser, "SELECT")) {
		select->items = SQL_LIST(parser->context,
					 sql_term_new(parser, TERM_STAR, select->place, SQL_EMPTY));
	} else {
		sql_expect(parser, "SELECT");
		if (sql_accept(parser, "DISTINCT ON (")) {
			select->distinct_on = sql_read_terms(parser);
			sql_expect(parser, ")");
		} else {
			select->is_distinct =
				!sql_accept(parser, "ALL") && sql_accept(parser, "DISTINCT");
		}
		select->items = sql_read_items(parser);
	}
	if (select->left == NULL && sql_accept(parser, "FROM"))
		select->left = sql_read_from(parser);
	if (sql_accept(parser, "WHERE"))
		select->condition = sql_read_term(parser);
	select->groups_by_all = sql_accept(parser, "GROUP BY ALL");
	if (!select->groups_by_all && sql_accept(parser, "GROUP BY"))
		select->keys = sql_read_group_keys(parser);
	if (sql_accept(parser, "HAVING"))
		select->having = sql_read_term(parser);
	read_windows(parser, select);
	if (sql_accept(parser, "QUALIFY"))
		select->qualify = sql_read_term(parser);
	read_windows(parser, select);
	return select;
}

static struct sql_relation *read_operand(struct sql_parser *parser)
{
	struct sql_relation *query;

	if (sql_accept(parser, "VALUES"))
		return sql_read_values(parser);
	if (!sql_accept(parser, "("))
		return read_select(parser);
	query = sql_read_query(parser);
	sql_expect(parser, ")");
	return query;
}

static struct sql_relation *set_operation(struct sql_parser *parser, enum sql_relation_kind kind,
					  struct sql_relation *left)
{
	struct sql_relation *operation = sql_relation_new(parser, kind, left);

	sql_advance(parser);
	operation->is_distinct = sql_accept(parser, "DISTINCT") || !sql_accept(parser, "ALL");
	return operation;
}

static struct sql_relation *read_intersections(struct sql_parser *parser)
{
	struct sql_relation *query = read_operand(parser);

	while (sql_sees(parser, "INTERSECT")) {
		query = set_operation(parser, RELATION_INTERSECT, query);
		query->right = read_operand(parser);
	}
	return query;
}

static void read_with(struct sql_parser *parser, struct sql_relation *query)
{
	parser->context->place = sql_place(parser);
	if (sql_sees(parser, "RECURSIVE"))
		sql_refuse(parser->context, "there are no recursive queries");
	do {
		struct sql_relation *named = sql_relation_new(parser, RELATION_QUERY, NULL);

		named->alias = sql_take_name(parser);
		if (sql_sees(parser, "("))
			named->column_aliases = sql_take_names(parser);
		sql_expect(parser, "AS (");
		named->left = sql_read_query(parser);
		sql_expect(parser, ")");
		sql_add(parser->context, &query->with, named);
	} while (sql_accept(parser, ","));
}

struct sql_relation *sql_read_query(struct sql_parser *parser)
{
	struct sql_relation *query = sql_relation_new(parser, RELATION_QUERY, NULL);

	sql_descend(parser);
	if (sql_accept(parser, "WITH"))
		read_with(parser, query);
	query->left = read_intersections(parser);
	while (sql_sees(parser, "UNION") || sql_sees(parser, "EXCEPT") ||
	       sql_sees(parser, "MINUS")) {
		query->left = set_operation(
			parser, sql_sees(parser, "UNION") ? RELATION_UNION : RELATION_EXCEPT,
			query->left);
		query->left->right = read_intersections(parser);
	}
	if (sql_accept(parser, "ORDER BY"))
		query->order = sql_read_sort_keys(parser);
	if (!sql_accept(parser, "LIMIT ALL") && sql_accept(parser, "LIMIT"))
		query->limit = sql_read_term(parser);
	if (sql_accept(parser, "OFFSET"))
		query->offset = sql_read_term(parser);
	parser->nesting--;
	return query;
}
