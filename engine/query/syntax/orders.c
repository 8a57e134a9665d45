/* engine/query/syntax/orders.c - the grammar of sort keys, and of the windows that have them. */
#include "engine/query/syntax/grammar.h"

struct sql_list sql_read_sort_keys(struct sql_parser *parser)
{
	struct sql_list keys = { 0 };

	do {
		struct sql_term *value = sql_read_term(parser);
		struct sql_term *key = sql_term_new(parser, TERM_SORT_KEY, value->place,
						    SQL_LIST(parser->context, value));

		if (!sql_accept(parser, "ASC") && sql_accept(parser, "DESC"))
			key->flags = SQL_DESCENDING | SQL_NULLS_LAST;
		if (sql_accept(parser, "NULLS FIRST"))
			key->flags &= ~SQL_NULLS_LAST;
		else if (sql_accept(parser, "NULLS LAST"))
			key->flags |= SQL_NULLS_LAST;
		sql_add(parser->context, &keys, key);
	} while (sql_accept(parser, ","));
	return keys;
}

/* `outward` is the one direction in which this edge may be unbounded. */
static struct sql_edge_clause read_edge(struct sql_parser *parser, int outward)
{
	struct sql_edge_clause edge = { 0 };

	if (sql_accept(parser, "CURRENT ROW"))
		return edge;
	if (sql_accept(parser, "UNBOUNDED")) {
		sql_expect(parser, outward < 0 ? "PRECEDING" : "FOLLOWING");
		return (struct sql_edge_clause){ outward, NULL };
	}
	sql_descend(parser);
	edge.offset = sql_read_operand(parser);
	parser->nesting--;
	edge.direction = sql_accept(parser, "FOLLOWING") ? 1 : -1;
	if (edge.direction < 0)
		sql_expect(parser, "PRECEDING");
	return edge;
}

struct sql_window_clause *sql_read_window(struct sql_parser *parser)
{
	struct sql_window_clause *window = SQL_NEW(parser->context, struct sql_window_clause);
	bool is_between;

	if (!sql_accept(parser, "(")) {
		window->base = sql_take_name(parser);
		return window;
	}
	if (sql_sees_name(parser) && !sql_sees(parser, "PARTITION") && !sql_sees(parser, "ROWS") &&
	    !sql_sees(parser, "RANGE"))
		window->base = sql_take_name(parser);
	if (sql_accept(parser, "PARTITION BY"))
		window->partition = sql_read_terms(parser);
	if (sql_accept(parser, "ORDER BY"))
		window->order = sql_read_sort_keys(parser);
	window->counts_rows = sql_accept(parser, "ROWS");
	window->has_frame = window->counts_rows || sql_accept(parser, "RANGE");
	is_between = window->has_frame && sql_accept(parser, "BETWEEN");
	if (window->has_frame)
		window->edges[0] = read_edge(parser, -1);
	if (is_between) {
		sql_expect(parser, "AND");
		window->edges[1] = read_edge(parser, 1);
	}
	sql_expect(parser, ")");
	return window;
}
