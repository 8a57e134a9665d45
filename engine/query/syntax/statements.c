/* engine/query/syntax/statements.c - the grammar of statements. */
#include "engine/query/syntax/grammar.h"

#include <spillway/sql.h>

static void read_view(struct sql_parser *parser, struct sql_statement *statement)
{
	struct sql_relation *view;

	statement->is_forgiving = sql_accept(parser, "OR REPLACE");
	if (!sql_accept(parser, "TEMPORARY"))
		sql_accept(parser, "TEMP");
	if (sql_sees(parser, "TABLE"))
		sql_expected(parser,
			     "VIEW (tables are files, which COPY (query) TO 'path' writes)");
	sql_expect(parser, "VIEW");
	view = sql_relation_new(parser, RELATION_QUERY, NULL);
	statement->name = view->alias = sql_take_name(parser);
	if (sql_sees(parser, "("))
		view->column_aliases = sql_take_names(parser);
	sql_expect(parser, "AS");
	view->left = sql_read_query(parser);
	statement->query = view;
}

/* A query, or the name or path of a table. */
static struct sql_relation *read_subject(struct sql_parser *parser)
{
	struct sql_relation *table;

	if (sql_sees_query(parser))
		return sql_read_query(parser);
	table = sql_relation_new(parser, RELATION_PATH, NULL);
	if (parser->token.kind != TOKEN_STRING)
		table->kind = RELATION_TABLE;
	table->name =
		table->kind == RELATION_PATH ? sql_take_text(parser).data : sql_take_name(parser);
	return table;
}

static void read_copy(struct sql_parser *parser, struct sql_statement *statement)
{
	bool is_query = sql_accept(parser, "(");

	statement->query = is_query ? sql_read_query(parser) : read_subject(parser);
	sql_expect(parser, is_query ? ") TO" : "TO");
	if (parser->token.kind != TOKEN_STRING)
		sql_expected(parser, "a path in single quotes");
	statement->name = sql_take_text(parser).data;
	if (!sql_accept(parser, "("))
		return;
	do {
		if (sql_accept(parser, "FORMAT"))
			statement->value = sql_take_text(parser).data;
		else if (sql_accept(parser, "PARTITION_BY"))
			statement->partition_by =
				sql_sees(parser, "(")
					? sql_take_names(parser)
					: SQL_LIST(parser->context, sql_take_name(parser));
		else
			sql_expected(parser, "FORMAT or PARTITION_BY");
	} while (sql_accept(parser, ","));
	sql_expect(parser, ")");
}

static enum sql_statement_kind read_statement(struct sql_parser *parser,
					      struct sql_statement *statement)
{
	bool analyzes = sql_accept(parser, "EXPLAIN ANALYZE");

	if (analyzes || sql_accept(parser, "EXPLAIN")) {
		statement->query = sql_read_query(parser);
		return analyzes ? STATEMENT_ANALYZE : STATEMENT_EXPLAIN;
	}
	if (sql_accept(parser, "CREATE")) {
		read_view(parser, statement);
		return STATEMENT_CREATE_VIEW;
	}
	if (sql_accept(parser, "DROP VIEW")) {
		statement->is_forgiving = sql_accept(parser, "IF EXISTS");
		statement->name = sql_take_name(parser);
		return STATEMENT_DROP_VIEW;
	}
	if (sql_accept(parser, "COPY")) {
		read_copy(parser, statement);
		return STATEMENT_COPY;
	}
	if (sql_accept(parser, "DESCRIBE") || sql_accept(parser, "DESC")) {
		statement->query = read_subject(parser);
		return STATEMENT_DESCRIBE;
	}
	if (sql_accept(parser, "SHOW TABLES"))
		return STATEMENT_SHOW_TABLES;
	if (sql_accept(parser, "SET")) {
		statement->name = sql_take_name(parser);
		sql_expect(parser, "=");
		statement->value = sql_take_text(parser).data;
		return STATEMENT_SET;
	}
	if (!sql_sees(parser, "(") && !sql_sees_query(parser))
		sql_expected(parser,
			     "a query, CREATE VIEW, COPY, DESCRIBE, EXPLAIN, SHOW TABLES or SET");
	statement->query = sql_read_query(parser);
	return STATEMENT_QUERY;
}

struct sql_statement *sql_parse(struct sql_context *context, const char *text)
{
	struct sql_statement *statement = SQL_NEW(context, struct sql_statement);
	struct sql_parser parser = sql_parser_of(context, text);

	while (sql_sees(&parser, ";"))
		sql_advance(&parser);
	statement->place = sql_place(&parser);
	if (parser.token.kind != TOKEN_END)
		statement->kind = read_statement(&parser, statement);
	if (parser.token.kind != TOKEN_END && !sql_sees(&parser, ";"))
		sql_expected(&parser, "the end of the statement");
	statement->end = parser.token.end;
	return statement;
}

struct sql_relation *sql_parse_spark_query(struct sql_context *context, const char *text)
{
	struct sql_parser parser = sql_spark_parser_of(context, text);
	struct sql_relation *query;

	if (!sql_sees(&parser, "(") && !sql_sees_query(&parser))
		sql_expected(&parser, "a query");
	query = sql_read_query(&parser);
	while (sql_sees(&parser, ";"))
		sql_advance(&parser);
	if (parser.token.kind != TOKEN_END)
		sql_expected(&parser, "the end of the statement");
	return query;
}

struct sql_term *sql_parse_spark_item(struct sql_context *context, const char *text)
{
	struct sql_parser parser = sql_spark_parser_of(context, text);
	struct sql_term *item = sql_read_item(&parser);

	if (parser.token.kind != TOKEN_END)
		sql_expected(&parser, "the end of the expression");
	return item;
}

size_t spw_sql_count(const char *text, bool *is_open)
{
	size_t count = 0;

	*is_open = false;
	for (struct sql_token token = sql_token_at(text); token.kind != TOKEN_END;
	     token = sql_token_at(token.end)) {
		bool ends = token.kind == TOKEN_SYMBOL && *token.start == ';';

		count += !ends && !*is_open;
		*is_open = !ends;
	}
	return count;
}
