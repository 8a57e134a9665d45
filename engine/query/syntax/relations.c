/* engine/query/syntax/relations.c - the grammar of queries, and of the tables in them. */
#include "engine/query/syntax/grammar.h"

#include <strings.h>

#define MOST_GROUPING_SETS 4096

#define PATH_ADVICE "name files by a path in single quotes, as in FROM 'sales/*.csv'"

static struct sql_relation *read_from(struct sql_parser *parser);

static struct sql_relation *relation_new(struct sql_parser *parser, enum sql_relation_kind kind,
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

static struct sql_list read_items(struct sql_parser *parser)
{
	struct sql_list items = { 0 };

	do
		sql_add(parser->context, &items, sql_read_item(parser));
	while (sql_accept(parser, ",") && !sql_sees(parser, "FROM"));
	return items;
}

/* Tables */

static struct sql_relation *read_alias(struct sql_parser *parser, struct sql_relation *relation)
{
	if (!sql_accept(parser, "AS") && !sql_sees_name(parser))
		return relation;
	if (relation->alias != NULL)
		relation = relation_new(parser, RELATION_QUERY, relation);
	relation->alias = sql_take_name(parser);
	if (sql_sees(parser, "("))
		relation->column_aliases = sql_take_names(parser);
	return relation;
}

static struct sql_relation *read_values(struct sql_parser *parser)
{
	struct sql_relation *values = relation_new(parser, RELATION_VALUES, NULL);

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
	struct sql_relation *function = relation_new(parser, RELATION_FUNCTION, left);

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
	struct sql_relation *sample = relation_new(parser, RELATION_SAMPLE, table);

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
	struct sql_relation *pivot = relation_new(parser, RELATION_PIVOT, table);

	pivot->items = read_items(parser);
	sql_expect(parser, "FOR");
	pivot->condition =
		sql_term_new(parser, TERM_NAME, sql_place(parser), (struct sql_list){ 0 });
	pivot->condition->name = sql_take_name(parser);
	sql_expect(parser, "IN (");
	pivot->keys = read_items(parser);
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
		table = sql_sees_query(parser) ? sql_read_query(parser) : read_from(parser);
		sql_expect(parser, ")");
	} else if (sql_accept(parser, "VALUES")) {
		table = read_values(parser);
	} else if (parser->token.kind == TOKEN_WORD &&
		   *sql_token_at(parser->token.end).start == '(') {
		table = read_function(parser, NULL);
		is_lateral = true;
	} else if (parser->token.kind == TOKEN_STRING || sql_sees_name(parser)) {
		table = relation_new(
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
		join = relation_new(parser, RELATION_JOIN, left);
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
static struct sql_relation *read_from(struct sql_parser *parser)
{
	struct sql_relation *from = read_table(parser);

	for (;;) {
		struct sql_relation *longer = read_join(parser, from);

		if (longer == NULL && sql_accept(parser, "LATERAL VIEW"))
			longer = read_lateral_view(parser, from);
		if (longer == NULL && sql_accept(parser, ",")) {
			longer = relation_new(parser, RELATION_JOIN, from);
			longer->right = read_table(parser);
		}
		if (longer == NULL)
			return from;
		from = longer;
	}
}

/* Grouping */

static struct sql_list *list_new(struct sql_parser *parser, struct sql_list items)
{
	struct sql_list *list = SQL_NEW(parser->context, struct sql_list);

	*list = items;
	return list;
}

/* Terms, or lists of them in parentheses, up to a closing one. Each becomes a list. */
static struct sql_list read_groups(struct sql_parser *parser)
{
	struct sql_list groups = { 0 };

	do {
		struct sql_term *term = sql_accept(parser, "( )") ? NULL : sql_read_term(parser);
		struct sql_list group = { 0 };

		if (term != NULL)
			group = term->kind == TERM_CALL && strcmp(term->name, "struct") == 0
					? term->args
					: SQL_LIST(parser->context, term);
		sql_add(parser->context, &groups, list_new(parser, group));
	} while (sql_accept(parser, ","));
	sql_expect(parser, ")");
	return groups;
}

static struct sql_term *sets_of(struct sql_parser *parser, struct sql_list sets)
{
	struct sql_term *term =
		sql_term_new(parser, TERM_SETS, sql_place(parser), (struct sql_list){ 0 });

	term->args = sets;
	return term;
}

/* CUBE takes every choice of the groups, and ROLLUP only those of the first few. */
static struct sql_term *combine_groups(struct sql_parser *parser, struct sql_list groups,
				       bool is_cube)
{
	size_t count = is_cube ? (size_t)1 << spw_min(groups.count, 32) : groups.count + 1;
	struct sql_list sets = { 0 };

	if (count > MOST_GROUPING_SETS)
		sql_refuse(parser->context, "a query may have %d grouping sets",
			   MOST_GROUPING_SETS);
	while (count-- > 0) {
		struct sql_list set = { 0 };

		for (size_t i = 0; i < groups.count; i++) {
			if (is_cube ? count >> i & 1 : i < count)
				sql_add_all(parser->context, &set,
					    *(struct sql_list *)groups.items[i]);
		}
		sql_add(parser->context, &sets, list_new(parser, set));
	}
	return sets_of(parser, sets);
}

static struct sql_list read_keys(struct sql_parser *parser)
{
	struct sql_list keys = { 0 };
	struct sql_list groups = { 0 };
	bool is_cube;

	do {
		is_cube = sql_accept(parser, "CUBE (");
		if (is_cube || sql_accept(parser, "ROLLUP ("))
			sql_add(parser->context, &keys,
				combine_groups(parser, read_groups(parser), is_cube));
		else if (sql_accept(parser, "GROUPING SETS ("))
			sql_add(parser->context, &keys, sets_of(parser, read_groups(parser)));
		else
			sql_add(parser->context, &keys, sql_read_term(parser));
	} while (sql_accept(parser, ","));
	is_cube = sql_accept(parser, "WITH CUBE");
	if (!is_cube && !sql_accept(parser, "WITH ROLLUP"))
		return keys;
	SQL_EACH (struct sql_term, key, keys)
		sql_add(parser->context, &groups, list_new(parser, SQL_LIST(parser->context, key)));
	return SQL_LIST(parser->context, combine_groups(parser, groups, is_cube));
}

/* Queries */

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
	struct sql_relation *select = relation_new(parser, RELATION_SELECT, NULL);

	if (sql_accept(parser, "FROM"))
		select->left = read_from(parser);
	if (select->left != NULL && !sql_sees(parser, "SELECT")) {
		select->items =
			SQL_LIST(parser->context, sql_term_new(parser, TERM_STAR, select->place,
							       (struct sql_list){ 0 }));
	} else {
		sql_expect(parser, "SELECT");
		if (sql_accept(parser, "DISTINCT ON (")) {
			select->distinct_on = sql_read_terms(parser);
			sql_expect(parser, ")");
		} else {
			select->is_distinct =
				!sql_accept(parser, "ALL") && sql_accept(parser, "DISTINCT");
		}
		select->items = read_items(parser);
	}
	if (select->left == NULL && sql_accept(parser, "FROM"))
		select->left = read_from(parser);
	if (sql_accept(parser, "WHERE"))
		select->condition = sql_read_term(parser);
	select->groups_by_all = sql_accept(parser, "GROUP BY ALL");
	if (!select->groups_by_all && sql_accept(parser, "GROUP BY"))
		select->keys = read_keys(parser);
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
		return read_values(parser);
	if (!sql_accept(parser, "("))
		return read_select(parser);
	query = sql_read_query(parser);
	sql_expect(parser, ")");
	return query;
}

static struct sql_relation *set_operation(struct sql_parser *parser, enum sql_relation_kind kind,
					  struct sql_relation *left)
{
	struct sql_relation *operation = relation_new(parser, kind, left);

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
		struct sql_relation *named = relation_new(parser, RELATION_QUERY, NULL);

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
	struct sql_relation *query = relation_new(parser, RELATION_QUERY, NULL);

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
