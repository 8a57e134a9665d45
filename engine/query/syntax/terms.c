/* engine/query/syntax/terms.c - the grammar of expressions, from the tightest binding to the
 * loosest. */
#include "engine/query/syntax/grammar.h"

static struct sql_term *read_binary(struct sql_parser *parser, unsigned level);

/* The levels of read_binary(). */
enum { BIT_OR, BIT_XOR, BIT_AND, SUM, PRODUCT, UNARY };

struct sql_term *sql_term_new(struct sql_parser *parser, enum sql_term_kind kind, const char *place,
			      struct sql_list args)
{
	struct sql_term *term = SQL_NEW(parser->context, struct sql_term);

	*term = (struct sql_term){ .kind = kind, .place = place, .args = args };
	SQL_EACH (const struct sql_term, arg, args)
		term->height = spw_max(term->height, arg->height + 1);
	parser->context->place = place;
	if (term->height > SQL_HEIGHT_LIMIT)
		sql_refuse(parser->context, "an expression may be %d deep", SQL_HEIGHT_LIMIT);
	return term;
}

struct sql_term *sql_leaf_term(struct sql_parser *parser, enum sql_term_kind kind,
			       const char *place)
{
	return sql_term_new(parser, kind, place, SQL_EMPTY);
}

struct sql_term *sql_call_term(struct sql_parser *parser, const char *place, const char *name,
			       struct sql_list args)
{
	struct sql_term *term = sql_term_new(parser, TERM_CALL, place, args);

	term->name = name;
	return term;
}

static struct sql_term *constant(struct sql_parser *parser, const char *place,
				 struct sql_expr *value)
{
	struct sql_term *term = sql_leaf_term(parser, TERM_CONSTANT, place);

	term->constant = value;
	return term;
}

struct sql_term *sql_cast_term(struct sql_parser *parser, struct sql_term *value,
			       const struct spw_type *type)
{
	struct sql_term *term =
		sql_term_new(parser, TERM_CAST, value->place, SQL_LIST(parser->context, value));

	term->type = type;
	return term;
}

struct sql_term *sql_read_text(struct sql_parser *parser)
{
	const char *place = sql_place(parser);

	return constant(parser, place, sql_literal(parser->context, sql_take_text(parser)));
}

/* It starts behind the opening parenthesis. */
static struct sql_term *read_subquery(struct sql_parser *parser, enum sql_term_kind kind,
				      struct sql_list args)
{
	struct sql_term *term = sql_term_new(parser, kind, sql_place(parser), args);

	term->query = sql_read_query(parser);
	sql_expect(parser, ")");
	return term;
}

struct sql_list sql_read_terms(struct sql_parser *parser)
{
	struct sql_list terms = { 0 };

	do
		sql_add(parser->context, &terms, sql_read_term(parser));
	while (sql_accept(parser, ","));
	return terms;
}

/* Primaries */

static struct sql_term *read_case(struct sql_parser *parser, const char *place)
{
	struct sql_term *operand = sql_sees(parser, "WHEN") ? NULL : sql_read_term(parser);
	struct sql_list args = { 0 };
	struct sql_term *term;

	sql_expect(parser, "WHEN");
	do {
		sql_add(parser->context, &args, sql_read_term(parser));
		sql_expect(parser, "THEN");
		sql_add(parser->context, &args, sql_read_term(parser));
	} while (sql_accept(parser, "WHEN"));
	if (sql_accept(parser, "ELSE")) {
		term = sql_read_term(parser);
	} else {
		term = constant(parser, place, sql_null(parser->context, &sql_void));
		term->flags = TERM_IS_IMPLIED;
	}
	sql_add(parser->context, &args, term);
	sql_expect(parser, "END");
	term = sql_term_new(parser, TERM_CASE, place, args);
	term->operand = operand;
	return term;
}

static bool sees_amount(const struct sql_parser *parser)
{
	return parser->token.kind == TOKEN_NUMBER || parser->token.kind == TOKEN_STRING ||
	       (sql_sees(parser, "-") && sql_token_at(parser->token.end).kind == TOKEN_NUMBER);
}

/* Amounts with their units, such as 1 DAY '2' HOURS, or a string that holds them. */
static struct sql_term *read_interval(struct sql_parser *parser, const char *place)
{
	struct sql_term *sum = NULL;
	struct sql_parser ahead;

	do {
		struct sql_term *amount = sql_read_unary(parser);
		int unit = sql_accept_unit(parser);

		if (unit < 0 && sum == NULL && amount->kind == TERM_CONSTANT &&
		    amount->constant->type == &sql_string) {
			ahead = sql_parser_of(parser->context,
					      amount->constant->constant.value.bytes.data);
			ahead.place = place;
			ahead.nesting = parser->nesting;
			sum = read_interval(&ahead, place);
			if (ahead.token.kind != TOKEN_END)
				sql_expected(&ahead, "an amount and its unit");
			return sum;
		}
		if (unit < 0)
			sql_expected(parser, "a unit such as DAY");
		amount = SQL_CALL_TERM(
			parser, place, "*",
			constant(parser, place, sql_unit_interval(parser->context, unit)), amount);
		sum = sum != NULL ? SQL_CALL_TERM(parser, place, "+", sum, amount) : amount;

		/*
		 * In `x + INTERVAL 1 DAY - 2`, the 2 has no unit, so the interval ends before it.
		 */
		ahead = *parser;
		sql_accept(&ahead, "-");
		sql_advance(&ahead);
	} while (sees_amount(parser) && sql_accept_unit(&ahead) >= 0);
	return sum;
}

static struct sql_term *read_star(struct sql_parser *parser, const char *place,
				  struct sql_list args)
{
	struct sql_term *star = sql_term_new(parser, TERM_STAR, place, args);

	if (sql_accept(parser, "EXCLUDE") ||
	    (sql_sees(parser, "EXCEPT (") && !sql_sees(parser, "EXCEPT ( SELECT") &&
	     sql_accept(parser, "EXCEPT")))
		star->excluded = sql_sees(parser, "(")
					 ? sql_take_names(parser)
					 : SQL_LIST(parser->context, sql_take_name(parser));
	return star;
}

static struct sql_term *read_parenthesized(struct sql_parser *parser, const char *place)
{
	struct sql_list terms;

	if (sql_sees_query(parser))
		return read_subquery(parser, TERM_SUBQUERY, SQL_EMPTY);
	terms = sql_read_terms(parser);
	sql_expect(parser, ")");
	return terms.count == 1 ? terms.items[0] : sql_call_term(parser, place, "struct", terms);
}

/* A word that starts a constant, such as NULL or DATE '2024-03-01'. NULL for any other. */
static struct sql_term *read_word_constant(struct sql_parser *parser, const char *place)
{
	struct sql_context *context = parser->context;
	struct sql_token next = sql_token_at(parser->token.end);

	if (sql_accept(parser, "NULL"))
		return constant(parser, place, sql_null(context, &sql_void));
	if (sql_accept(parser, "TRUE"))
		return constant(parser, place, sql_integer(context, &sql_boolean, true));
	if (sql_accept(parser, "FALSE"))
		return constant(parser, place, sql_integer(context, &sql_boolean, false));
	if (sql_sees(parser, "INTERVAL") &&
	    (next.kind == TOKEN_STRING || next.kind == TOKEN_NUMBER ||
	     sql_sees(parser, "INTERVAL (") ||
	     (sql_sees(parser, "INTERVAL -") && sql_token_at(next.end).kind == TOKEN_NUMBER))) {
		sql_advance(parser);
		return read_interval(parser, place);
	}
	if (next.kind != TOKEN_STRING)
		return NULL;
	if (sql_accept(parser, "X"))
		return SQL_CALL_TERM(parser, place, "unhex", sql_read_text(parser));
	if (sql_sees(parser, "DATE") || sql_sees(parser, "TIMESTAMP") ||
	    sql_sees(parser, "TIMESTAMP_NTZ")) {
		const struct spw_type *type = sql_read_type(parser);

		return sql_cast_term(parser, sql_read_text(parser), type);
	}
	return NULL;
}

static struct sql_term *read_primary(struct sql_parser *parser)
{
	const char *place = sql_place(parser);
	struct sql_token token = parser->token;
	struct sql_term *term = read_word_constant(parser, place);

	if (term != NULL)
		return term;
	if (token.kind == TOKEN_NUMBER)
		return constant(parser, place, sql_read_number(parser, false));
	if (token.kind == TOKEN_STRING)
		return sql_read_text(parser);
	if (sql_accept(parser, "("))
		return read_parenthesized(parser, place);
	if (sql_accept(parser, "*"))
		return read_star(parser, place, SQL_EMPTY);
	if (sql_accept(parser, "CASE"))
		return read_case(parser, place);
	if (sql_accept(parser, "EXISTS ("))
		return sql_sees_query(parser) ? read_subquery(parser, TERM_EXISTS, SQL_EMPTY)
					      : sql_read_call(parser, place, "exists");
	if (!sql_sees_name(parser) && !sql_sees(parser, "LEFT (") && !sql_sees(parser, "RIGHT ("))
		sql_expected(parser, "an expression");
	term = sql_leaf_term(
		parser, *token.start == '$' && parser->place != NULL ? TERM_ARGUMENT : TERM_NAME,
		place);
	term->name = sql_take_name(parser);
	term->flags = token.kind == TOKEN_QUOTED ? TERM_IS_QUOTED : 0;
	return sql_accept(parser, "(") ? sql_read_call(parser, place, term->name) : term;
}

static struct sql_term *read_postfix(struct sql_parser *parser)
{
	struct sql_term *term = read_primary(parser);

	for (;;) {
		const char *place = sql_place(parser);

		if (sql_accept(parser, ". *"))
			return read_star(parser, term->place, SQL_LIST(parser->context, term));
		if (sql_accept(parser, ".")) {
			term = sql_term_new(parser, TERM_FIELD, sql_place(parser),
					    SQL_LIST(parser->context, term));
			term->name = sql_take_name(parser);
		} else if (sql_accept(parser, "[")) {
			term = SQL_CALL_TERM(parser, place, "[]", term, sql_read_term(parser));
			sql_expect(parser, "]");
		} else if (sql_accept(parser, "::")) {
			term = sql_cast_term(parser, term, sql_read_type(parser));
		} else {
			return term;
		}
	}
}

/* Operators */

struct sql_term *sql_read_unary(struct sql_parser *parser)
{
	const char *place = sql_place(parser);
	struct sql_term *term;

	sql_descend(parser);
	if (sql_sees(parser, "-") && sees_amount(parser) && sql_accept(parser, "-")) {
		term = constant(parser, place, sql_read_number(parser, true));
		while (sql_accept(parser, "::"))
			term = sql_cast_term(parser, term, sql_read_type(parser));
	} else if (sql_accept(parser, "-")) {
		term = SQL_CALL_TERM(parser, place, "negative", sql_read_unary(parser));
	} else if (sql_accept(parser, "~")) {
		term = SQL_CALL_TERM(parser, place, "~", sql_read_unary(parser));
	} else {
		term = sql_accept(parser, "+") ? sql_read_unary(parser) : read_postfix(parser);
	}
	parser->nesting--;
	return term;
}

static const char *accept_any(struct sql_parser *parser, const char *const *phrases)
{
	while (*phrases != NULL && !sql_accept(parser, *phrases))
		phrases++;
	return *phrases;
}

static struct sql_term *read_binary(struct sql_parser *parser, unsigned level)
{
	static const char *const operators[UNARY][5] = {
		{ "|" }, { "^" }, { "&" }, { "+", "-", "||" }, { "*", "/", "%", "div" }
	};
	struct sql_term *term =
		level == UNARY ? sql_read_unary(parser) : read_binary(parser, level + 1);

	while (level < UNARY) {
		const char *place = sql_place(parser);
		const char *name = accept_any(parser, operators[level]);

		if (name == NULL)
			break;
		term = SQL_CALL_TERM(parser, place, strcmp(name, "||") == 0 ? "concat" : name, term,
				     read_binary(parser, level + 1));
	}
	return term;
}

struct sql_term *sql_read_operand(struct sql_parser *parser)
{
	return read_binary(parser, BIT_OR);
}

static struct sql_term *negated(struct sql_parser *parser, struct sql_term *term, bool negates)
{
	return negates ? SQL_CALL_TERM(parser, term->place, "not", term) : term;
}

/* A value holds for ALL rows unless the opposite holds for ANY. */
static struct sql_term *read_any(struct sql_parser *parser, struct sql_term *left, const char *name,
				 bool is_all)
{
	bool is_row = left->kind == TERM_CALL && strcmp(left->name, "struct") == 0;
	struct sql_term *term = read_subquery(
		parser, TERM_ANY, is_row ? left->args : SQL_LIST(parser->context, left));

	term->name = name;
	term->flags = is_all ? TERM_NEGATES_TEST : 0;
	return negated(parser, term, is_all);
}

static struct sql_term *read_comparison(struct sql_parser *parser, struct sql_term *left)
{
	static const char *const comparisons[] = { "=",  "==", "<>", "!=",  "<",
						   "<=", ">",  ">=", "<=>", NULL };
	const char *place = sql_place(parser);
	const char *name = accept_any(parser, comparisons);

	if (name == NULL)
		return NULL;
	if (strcmp(name, "==") == 0 || strcmp(name, "!=") == 0)
		name = *name == '=' ? "=" : "<>";
	if (sql_accept(parser, "ANY (") || sql_accept(parser, "SOME ("))
		return read_any(parser, left, name, false);
	if (sql_accept(parser, "ALL ("))
		return read_any(parser, left, name, true);
	return SQL_CALL_TERM(parser, place, name, left, read_binary(parser, BIT_OR));
}

static struct sql_term *read_is(struct sql_parser *parser, const char *place, struct sql_term *left)
{
	bool negates = sql_accept(parser, "NOT");

	if (sql_accept(parser, "NULL") || sql_accept(parser, "UNKNOWN"))
		return SQL_CALL_TERM(parser, place, negates ? "isnotnull" : "isnull", left);
	if (sql_accept(parser, "DISTINCT FROM"))
		return negated(
			parser,
			SQL_CALL_TERM(parser, place, "<=>", left, read_binary(parser, BIT_OR)),
			!negates);
	if (!sql_sees(parser, "TRUE") && !sql_sees(parser, "FALSE"))
		sql_expected(parser, "NULL, TRUE, FALSE or DISTINCT FROM");
	return negated(parser, SQL_CALL_TERM(parser, place, "<=>", left, read_primary(parser)),
		       negates);
}

/* The tests that NOT may precede. NULL if there is none. */
static struct sql_term *read_test(struct sql_parser *parser, struct sql_term *left)
{
	static const char *const patterns[] = { "like", "ilike", "rlike", "regexp", NULL };
	const char *place = sql_place(parser);
	const char *name = accept_any(parser, patterns);
	struct sql_list args = { 0 };

	if (name == NULL && sql_accept(parser, "IN (")) {
		if (sql_sees_query(parser))
			return read_any(parser, left, "=", false);
		args = SQL_LIST(parser->context, left);
		sql_descend(parser);
		sql_add_all(parser->context, &args, sql_read_terms(parser));
		parser->nesting--;
		sql_expect(parser, ")");
		return sql_call_term(parser, place, "in", args);
	}
	if (name == NULL && !sql_accept(parser, "BETWEEN"))
		return NULL;
	args = SQL_LIST(parser->context, left, read_binary(parser, BIT_OR));
	if (name == NULL)
		sql_expect(parser, "AND");
	if (name == NULL || sql_accept(parser, "ESCAPE"))
		sql_add(parser->context, &args, read_binary(parser, BIT_OR));
	return sql_call_term(parser, place, name != NULL ? name : "between", args);
}

static struct sql_term *read_predicate(struct sql_parser *parser)
{
	const char *place = sql_place(parser);
	struct sql_term *term;

	if (sql_accept(parser, "NOT") || sql_accept(parser, "!")) {
		sql_descend(parser);
		term = SQL_CALL_TERM(parser, place, "not", read_predicate(parser));
		parser->nesting--;
		return term;
	}
	for (term = read_binary(parser, BIT_OR);;) {
		struct sql_term *longer;
		bool negates;

		place = sql_place(parser);
		longer = sql_accept(parser, "IS") ? read_is(parser, place, term)
						  : read_comparison(parser, term);
		negates = longer == NULL && sql_accept(parser, "NOT");
		if (longer == NULL)
			longer = read_test(parser, term);
		if (longer == NULL && negates)
			sql_expected(parser, "IN, BETWEEN or LIKE");
		if (longer == NULL)
			return term;
		term = negated(parser, longer, negates);
	}
}

static struct sql_term *read_connected(struct sql_parser *parser, const char *word,
				       struct sql_term *(*read_part)(struct sql_parser *))
{
	struct sql_term *first = read_part(parser);
	struct sql_list parts = { 0 };

	if (!sql_sees(parser, word))
		return first;
	sql_add(parser->context, &parts, first);
	while (sql_accept(parser, word))
		sql_add(parser->context, &parts, read_part(parser));
	return sql_call_term(parser, first->place, word, parts);
}

static struct sql_term *read_conjunction(struct sql_parser *parser)
{
	return read_connected(parser, "and", read_predicate);
}

struct sql_term *sql_read_term(struct sql_parser *parser)
{
	return read_connected(parser, "or", read_conjunction);
}

struct sql_term *sql_parse_definition(struct sql_context *context, const char *text)
{
	struct sql_parser parser = sql_parser_of(context, text);
	struct sql_term *term;

	parser.place = context->place != NULL ? context->place : "";
	term = sql_read_term(&parser);
	assert(parser.token.kind == TOKEN_END);
	return term;
}
