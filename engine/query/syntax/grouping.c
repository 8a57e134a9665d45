/*
 * engine/query/syntax/grouping.c - the grammar of GROUP BY. CUBE and ROLLUP become grouping sets.
 */
#include "engine/query/syntax/grammar.h"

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
		sql_add(parser->context, &groups, sql_list_boxed(parser->context, group));
	} while (sql_accept(parser, ","));
	sql_expect(parser, ")");
	return groups;
}

static struct sql_term *sets_of(struct sql_parser *parser, struct sql_list sets)
{
	struct sql_term *term = sql_term_new(parser, TERM_SETS, sql_place(parser), SQL_EMPTY);

	term->args = sets;
	return term;
}

/* CUBE takes every choice of the groups, and ROLLUP only those of the first few. */
static struct sql_term *combine_groups(struct sql_parser *parser, struct sql_list groups,
				       bool is_cube)
{
	size_t count = is_cube ? (size_t)1 << spw_min(groups.count, 32) : groups.count + 1;
	struct sql_list sets = { 0 };

	if (count > SQL_MOST_GROUPING_SETS)
		sql_refuse(parser->context, "a query may have %d grouping sets",
			   SQL_MOST_GROUPING_SETS);
	while (count-- > 0) {
		struct sql_list set = { 0 };

		for (size_t i = 0; i < groups.count; i++) {
			if (is_cube ? count >> i & 1 : i < count)
				sql_add_all(parser->context, &set,
					    *(struct sql_list *)groups.items[i]);
		}
		sql_add(parser->context, &sets, sql_list_boxed(parser->context, set));
	}
	return sets_of(parser, sets);
}

struct sql_list sql_read_group_keys(struct sql_parser *parser)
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
		sql_add(parser->context, &groups,
			sql_list_boxed(parser->context, SQL_LIST(parser->context, key)));
	return SQL_LIST(parser->context, combine_groups(parser, groups, is_cube));
}
