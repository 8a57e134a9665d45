/* engine/query/syntax/grammar.h - the rules of the grammar that call each other across files. */
#ifndef SPW_ENGINE_QUERY_SYNTAX_GRAMMAR_H
#define SPW_ENGINE_QUERY_SYNTAX_GRAMMAR_H

#include "engine/query/syntax/lexer.h"
#include "engine/query/syntax/tree.h"

/* literals.c */

const struct spw_type *sql_read_type(struct sql_parser *parser);
struct sql_expr *sql_read_number(struct sql_parser *parser, bool is_negative);

/* The index of the unit that is next, such as DAYS, or -1. */
int sql_accept_unit(struct sql_parser *parser);

/* One of that unit. */
struct sql_expr *sql_unit_interval(struct sql_context *context, int unit);

/* terms.c */

struct sql_term *sql_read_term(struct sql_parser *parser);
struct sql_list sql_read_terms(struct sql_parser *parser);
/* A term that ends before any comparison or AND. */
struct sql_term *sql_read_operand(struct sql_parser *parser);
struct sql_term *sql_term_new(struct sql_parser *parser, enum sql_term_kind kind, const char *place,
			      struct sql_list args);

/* orders.c */

struct sql_list sql_read_sort_keys(struct sql_parser *parser);
struct sql_window_clause *sql_read_window(struct sql_parser *parser);

/* relations.c */

/* A term of a SELECT, with any alias. */
struct sql_term *sql_read_item(struct sql_parser *parser);

bool sql_sees_query(const struct sql_parser *parser);
struct sql_relation *sql_read_query(struct sql_parser *parser);

#endif
