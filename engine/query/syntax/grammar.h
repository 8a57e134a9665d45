/* engine/query/syntax/grammar.h - the rules of the grammar that call each other across files. */
#ifndef SPW_ENGINE_QUERY_SYNTAX_GRAMMAR_H
#define SPW_ENGINE_QUERY_SYNTAX_GRAMMAR_H

#include "engine/query/syntax/lexer.h"
#include "engine/query/syntax/tree.h"

/* literals.c */

const struct spw_type *sql_read_type(struct sql_parser *parser);
struct sql_expr *sql_read_number(struct sql_parser *parser, bool is_negative);

/* Takes a unit such as DAYS, and returns its index. -1 if none is next. */
int sql_accept_unit(struct sql_parser *parser);

/* An interval of one such unit. */
struct sql_expr *sql_unit_interval(struct sql_context *context, int unit);

/* terms.c */

struct sql_term *sql_read_term(struct sql_parser *parser);
struct sql_list sql_read_terms(struct sql_parser *parser);
/* A term that ends before any comparison or AND. */
struct sql_term *sql_read_operand(struct sql_parser *parser);
/* One that also ends before any other operator with two operands. */
struct sql_term *sql_read_unary(struct sql_parser *parser);
/* The next token, as a constant string. */
struct sql_term *sql_read_text(struct sql_parser *parser);

struct sql_term *sql_term_new(struct sql_parser *parser, enum sql_term_kind kind, const char *place,
			      struct sql_list args);
struct sql_term *sql_leaf_term(struct sql_parser *parser, enum sql_term_kind kind,
			       const char *place);
struct sql_term *sql_cast_term(struct sql_parser *parser, struct sql_term *value,
			       const struct spw_type *type);
struct sql_term *sql_call_term(struct sql_parser *parser, const char *place, const char *name,
			       struct sql_list args);
#define SQL_CALL_TERM(parser, place, name, ...)                                                    \
	sql_call_term(parser, place, name, SQL_LIST((parser)->context, __VA_ARGS__))

/* calls.c: all that follows a function's name and opening parenthesis. */
struct sql_term *sql_read_call(struct sql_parser *parser, const char *place, const char *name);

/* orders.c */

struct sql_list sql_read_sort_keys(struct sql_parser *parser);
struct sql_window_clause *sql_read_window(struct sql_parser *parser);

/* tables.c */
struct sql_relation *sql_read_from(struct sql_parser *parser);
/* The rows that follow VALUES. */
struct sql_relation *sql_read_values(struct sql_parser *parser);

/* grouping.c: what follows GROUP BY. */
struct sql_list sql_read_group_keys(struct sql_parser *parser);

/* relations.c */
struct sql_relation *sql_relation_new(struct sql_parser *parser, enum sql_relation_kind kind,
				      struct sql_relation *left);

/* A term of a SELECT, with any alias. */
struct sql_term *sql_read_item(struct sql_parser *parser);

struct sql_list sql_read_items(struct sql_parser *parser);
bool sql_sees_query(const struct sql_parser *parser);
struct sql_relation *sql_read_query(struct sql_parser *parser);

#endif
