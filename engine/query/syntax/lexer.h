/* engine/query/syntax/lexer.h - a query as tokens, for a parser that descends recursively. */
#ifndef SPW_ENGINE_QUERY_SYNTAX_LEXER_H
#define SPW_ENGINE_QUERY_SYNTAX_LEXER_H

#include "engine/query/base/context.h"

#define SQL_TEXT_LIMIT SPW_MIB
#define SQL_NESTING_LIMIT 200

enum sql_token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_QUOTED, /* a name */
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_SYMBOL,
	TOKEN_UNCLOSED, /* a string, name or comment */
};

struct sql_token {
	enum sql_token_kind kind;
	const char *start, *end;
};

/* The first token at or after `text`. */
struct sql_token sql_token_at(const char *text);

struct sql_parser {
	struct sql_context *context;
	const char *text;
	struct sql_token token;   /* the next */
	const char *previous_end; /* of the one before */
	const char *place;        /* unless NULL, the place of all tokens */
	unsigned nesting;
	bool follows_spark; /* "x" is a string, and no name */
};

struct sql_parser sql_parser_of(struct sql_context *context, const char *text);
struct sql_parser sql_spark_parser_of(struct sql_context *context, const char *text);

static inline const char *sql_place(const struct sql_parser *parser)
{
	return parser->place != NULL ? parser->place : parser->token.start;
}

void sql_advance(struct sql_parser *parser);

/* A *phrase* is keywords and symbols with spaces between them, such as "GROUP BY". */
bool sql_sees(const struct sql_parser *parser, const char *phrase);
bool sql_accept(struct sql_parser *parser, const char *phrase);
void sql_expect(struct sql_parser *parser, const char *phrase);

_Noreturn void sql_expected(struct sql_parser *parser, const char *what);

/* Whether the next token is a name, and no keyword that may follow an expression or a table. */
bool sql_sees_name(const struct sql_parser *parser);

/* Takes a word, a quoted name or a string, and gives what it stands for. That ends with a NUL. */
struct spw_slice sql_take_text(struct sql_parser *parser);
const char *sql_take_name(struct sql_parser *parser);

/* Names between parentheses. */
struct sql_list sql_take_names(struct sql_parser *parser);

/* Counts a level of nesting. The caller takes it off again. */
void sql_descend(struct sql_parser *parser);

#endif
