/* engine/query/syntax/tables.c - the grammar of FROM: tables, what may follow them, and joins. */
#include "engine/query/syntax/grammar.h"

#include <strings.h>

#define PATH_ADVICE "name files by a path in single quotes, as in FROM 'sales/*.csv'"

static struct sql_relation *read_alias(struct sql_parser *parser, struct sql_relation *relation)
{
	if (!sql_accept(parser, "AS") && !sql_sees_name(parser))
		return relation;
	if (relation->alias != NULL)
		relation = sql_relation_new(parser, RELATION_QUERY, relation);
	relation->alias = sql_take_name(parser);
	if (sql_sees(parser, "("))
		relation->column_aliases = sql_take_names(parser);
	return relation;
}

struct sql_relation *sql_read_values(struct sql_parser *parser)
{
	struct sql_relation *values = sql_relation_new(parser, RELATION_VALUES, NULL);

	do {
		struct sql_list *row = SQL_NEW(parser->context, struct sql_list);
		bool is_row = sql_accept(parser, "(");

		*row = is_row ? sql_read_terms(parser)
			      : SQL_LIST(parser->context, sql_read_term(parser));
		if (is_row)
			sql_expect(parser, ")");
		sql_add(parser->context, &values->items, row);
	} while (sql_accept(parser, ","));
	return read_alias(parser, values);
}

static struct sql_relation *read_function(struct sql_parser *parser, struct sql_relation *left)
{
	struct sql_relation *function = sql_relation_new(parser, RELATION_FUNCTION, left);

	function->call = sql_read_term(parser);
	parser->context->place = function->place;
	if (function->call->kind != TERM_CALL)
		sql_refuse(parser->context, "expected a function such as explode()");
	if (strncasecmp(function->call->name, "read_", strlen("read_")) == 0)
		sql_refuse(parser->context, "there is no function %s(); " PATH_ADVICE,
			   function->call->name);
	return function;
}

static struct sql_relation *read_sample(struct sql_parser *parser, struct sql_relation *table)
{
	struct sql_relation *sample = sql_relation_new(parser, RELATION_SAMPLE, table);

	sample->condition = sql_read_term(parser);
	if (sql_accept(parser, "ROWS )")) {
		*sample = (struct sql_relation){ RELATION_QUERY, sample->place, .left = table,
						 .limit = sample->condition };
		return sample;
	}
	sql_expect(parser, "PERCENT )");
	if (sql_accept(parser, "REPEATABLE (")) {
		sample->limit = sql_read_term(parser);
		sql_expect(parser, ")");
	}
	return sample;
}

static struct sql_relation *read_pivot(struct sql_parser *parser, struct sql_relation *table)
{
	struct sql_relation *pivot = sql_relation_new(parser, RELATION_PIVOT, table);

	pivot->items = sql_read_items(parser);
	sql_expect(parser, "FOR");
	pivot->condition = sql_term_new(parser, TERM_NAME, sql_place(parser), SQL_EMPTY);
	pivot->condition->name = sql_take_name(parser);
	sql_expect(parser, "IN (");
	pivot->keys = sql_read_items(parser);
	sql_expect(parser, ") )");
	return pivot;
}

/* Spark has parquet.`path` for a file, and global_temp.name for a view. */
static void qualify(struct sql_parser *parser, struct sql_relation *table)
{
	bool is_path = strcasecmp(table->name, "parquet") == 0;
	const char *last = sql_take_name(parser);

	table->kind = is_path ? RELATION_PATH : RELATION_TABLE;
	table->name = is_path ? last : sql_format(parser->context, "%s.%s", table->name, last);
}

static struct sql_relation *read_table(struct sql_parser *parser)
{
	bool is_lateral = sql_accept(parser, "LATERAL");
	struct sql_relation *table;

	sql_descend(parser);
	if (sql_accept(parser, "(")) {
		table = sql_sees_query(parser) ? sql_read_query(parser) : sql_read_from(parser);
		sql_expect(parser, ")");
	} else if (sql_accept(parser, "VALUES")) {
		table = sql_read_values(parser);
	} else if (parser->token.kind == TOKEN_WORD &&
		   *sql_token_at(parser->token.end).start == '(') {
		table = read_function(parser, NULL);
		is_lateral = true;
	} else if (parser->token.kind == TOKEN_STRING || sql_sees_name(parser)) {
		table = sql_relation_new(
			parser, parser->token.kind == TOKEN_STRING ? RELATION_PATH : RELATION_TABLE,
			NULL);
		table->name = sql_take_text(parser).data;
		if (parser->follows_spark && sql_accept(parser, "."))
			qualify(parser, table);
		parser->context->place = table->place;
		if (!parser->follows_spark && (sql_sees(parser, ".") || sql_sees(parser, "/")))
			sql_refuse(parser->context, PATH_ADVICE);
	} else {
		sql_expected(parser, "a table, or a path in single quotes");
	}
	table = read_alias(parser, table);
	if (sql_accept(parser, "TABLESAMPLE ("))
		table = read_alias(parser, read_sample(parser, table));
	if (sql_accept(parser, "PIVOT ("))
		table = read_alias(parser, read_pivot(parser, table));
	table->is_lateral = is_lateral;
	parser->nesting--;
	return table;
}

/* NULL if no join follows. */
static struct sql_relation *read_join(struct sql_parser *parser, struct sql_relation *left)
{
	static const struct {
		const char *phrase;
		enum sql_join_kind kind;
	} kinds[] = {
		{ "JOIN", SQL_INNER },
		{ "INNER JOIN", SQL_INNER },
		{ "CROSS JOIN", SQL_INNER },
		{ "LEFT JOIN", SQL_LEFT },
		{ "LEFT OUTER JOIN", SQL_LEFT },
		{ "RIGHT JOIN", SQL_RIGHT },
		{ "RIGHT OUTER JOIN", SQL_RIGHT },
		{ "FULL JOIN", SQL_FULL },
		{ "FULL OUTER JOIN", SQL_FULL },
		{ "SEMI JOIN", SQL_SEMI },
		{ "LEFT SEMI JOIN", SQL_SEMI },
		{ "ANTI JOIN", SQL_ANTI },
		{ "LEFT ANTI JOIN", SQL_ANTI },
	};
	const char *place = sql_place(parser);
	bool is_natural = sql_accept(parser, "NATURAL");

	for (size_t i = 0; i < SPW_COUNT(kinds); i++) {
		struct sql_relation *join;

		if (!sql_accept(parser, kinds[i].phrase))
			continue;
		join = sql_relation_new(parser, RELATION_JOIN, left);
		join->place = place;
		join->join = kinds[i].kind;
		join->is_natural = is_natural;
		join->right = read_table(parser);
		if (!is_natural && sql_accept(parser, "ON"))
			join->condition = sql_read_term(parser);
		else if (!is_natural && sql_accept(parser, "USING"))
			join->using = sql_take_names(parser);
		return join;
	}
	if (is_natural)
		sql_expected(parser, "JOIN");
	return NULL;
}

static struct sql_relation *read_lateral_view(struct sql_parser *parser, struct sql_relation *left)
{
	bool is_outer = sql_accept(parser, "OUTER");
	struct sql_relation *view = read_function(parser, left);

	view->join = is_outer ? SQL_LEFT : SQL_INNER;
	if (sql_sees_name(parser))
		view->alias = sql_take_name(parser);
	if (!sql_accept(parser, "AS"))
		return view;
	do
		sql_add(parser->context, &view->column_aliases, sql_take_name(parser));
	while (sql_accept(parser, ","));
	return view;
}

/* As in Spark, a comma binds as tightly as JOIN does. */
struct sql_relation *sql_read_from(struct sql_parser *parser)
{
	struct sql_relation *from = read_table(parser);

	for (;;) {
		struct sql_relation *longer = read_join(parser, from);

		if (longer == NULL && sql_accept(parser, "LATERAL VIEW"))
			longer = read_lateral_view(parser, from);
		if (longer == NULL && sql_accept(parser, ",")) {
			longer = sql_relation_new(parser, RELATION_JOIN, from);
			longer->right = read_table(parser);
		}
		if (longer == NULL)
			return from;
		from = longer;
	}
}
