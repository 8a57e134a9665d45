#include "engine/query/syntax/forms.h"

#include "engine/query/vectors/packed.h"

/* What a form is built from. */
struct given {
	struct sql_context *context;
	const char *text;
	size_t text_size;
	int64_t number;
	struct sql_list nodes;
	int variant;
};

static struct sql_list nodes_from(const struct given *given, size_t first)
{
	struct sql_list nodes = { 0 };

	for (size_t i = first; i < given->nodes.count; i++)
		sql_add(given->context, &nodes, given->nodes.items[i]);
	return nodes;
}

static void *node_at(const struct given *given, size_t index)
{
	return index < given->nodes.count ? given->nodes.items[index] : NULL;
}

/* Terms */

static struct sql_term *term_new(const struct given *given, enum sql_term_kind kind,
				 struct sql_list args)
{
	struct sql_term *term = SQL_NEW(given->context, struct sql_term);

	*term = (struct sql_term){ .kind = kind, .name = given->text, .args = args };
	return term;
}

static struct sql_term *first_term_copied(const struct given *given)
{
	struct sql_term *copy = SQL_NEW(given->context, struct sql_term);

	*copy = *(const struct sql_term *)sql_at(given->nodes, 0);
	return copy;
}

static struct sql_term *first_call_copied(const struct given *given)
{
	struct sql_term *copy = first_term_copied(given);

	if (copy->kind != TERM_CALL)
		sql_refuse(given->context, "only a call of an aggregate or a window function takes "
					   "DISTINCT, IGNORE NULLS or OVER");
	return copy;
}

static void *plain_term(const struct given *given)
{
	struct sql_term *term = term_new(given, (enum sql_term_kind)given->variant, given->nodes);

	term->number = given->number;
	return term;
}

static void *expression(const struct given *given)
{
	return sql_parse_spark_item(given->context, given->text);
}

static void *value(const struct given *given)
{
	const struct spw_type *type = sql_at(given->nodes, 0);
	struct spw_slice cell = spw_bytes(given->text, given->text_size);
	struct sql_term *term = term_new(given, TERM_CONSTANT, SQL_EMPTY);

	term->constant = sql_constant(given->context, type,
				      sql_item_take_checked(given->context, type, &cell));
	return term;
}

static void *apply(const struct given *given)
{
	struct sql_term *term = term_new(given, TERM_CALL, nodes_from(given, 1));

	term->hosted = sql_at(given->nodes, 0);
	term->name = term->hosted->name;
	return term;
}

static void *cast(const struct given *given)
{
	struct sql_term *term = term_new(given, TERM_CAST, nodes_from(given, 1));

	term->type = sql_at(given->nodes, 0);
	term->flags = given->number != 0 ? SQL_LENIENT : 0;
	return term;
}

static void *choice(const struct given *given)
{
	struct sql_term *term = term_new(given, TERM_CASE, given->nodes);
	struct sql_term *otherwise = term_new(given, TERM_CONSTANT, SQL_EMPTY);

	otherwise->constant = sql_null(given->context, &sql_void);
	otherwise->flags = TERM_IS_IMPLIED;
	if (term->args.count % 2 == 0)
		sql_add(given->context, &term->args, otherwise);
	return term;
}

static void *flagged(const struct given *given)
{
	struct sql_term *call = first_call_copied(given);

	call->flags |= (unsigned)given->variant;
	return call;
}

static void *filtered(const struct given *given)
{
	struct sql_term *term =
		term_new(given, TERM_FILTERED, SQL_LIST(given->context, sql_at(given->nodes, 0)));

	term->filter = sql_at(given->nodes, 1);
	return term;
}

static void *over(const struct given *given)
{
	struct sql_term *call = first_call_copied(given);
	const struct sql_window_clause *frame = node_at(given, 3);

	call->window = SQL_NEW(given->context, struct sql_window_clause);
	if (frame != NULL)
		*call->window = *frame;
	call->window->partition = *(struct sql_list *)sql_at(given->nodes, 1);
	call->window->order = *(struct sql_list *)sql_at(given->nodes, 2);
	SQL_EACH (const struct sql_term, key, call->window->order) {
		if (key->kind != TERM_SORT_KEY)
			sql_refuse(given->context, "a window is ordered by sort keys");
	}
	return call;
}

static void *subquery(const struct given *given)
{
	struct sql_term *term =
		term_new(given, (enum sql_term_kind)given->variant, nodes_from(given, 1));

	term->query = sql_at(given->nodes, 0);
	term->name = "=";
	return term;
}

static void *alias(const struct given *given)
{
	struct sql_term *term = first_term_copied(given);

	term->aliases = sql_list_copy(given->context, term->aliases);
	sql_add(given->context, &term->aliases, given->text);
	return term;
}

static void *title(const struct given *given)
{
	struct sql_term *term = first_term_copied(given);

	term->title = given->text;
	return term;
}

/* The parts of terms */

static void *type(const struct given *given)
{
	return sql_need(given->context, spw_type_parse(&given->context->arena, given->text));
}

static void *column(const struct given *given)
{
	struct sql_label *label = SQL_NEW(given->context, struct sql_label);
	const struct sql_term *table = node_at(given, 0);

	*label = (struct sql_label){ table != NULL ? table->name : NULL, given->text,
				     given->number != 0 };
	return label;
}

static void *sort_key(const struct given *given)
{
	struct sql_term *key = term_new(given, TERM_SORT_KEY, given->nodes);

	key->flags = (unsigned)given->number & (SQL_DESCENDING | SQL_NULLS_LAST);
	return key;
}

static void *frame(const struct given *given)
{
	struct sql_window_clause *clause = SQL_NEW(given->context, struct sql_window_clause);

	clause->has_frame = true;
	clause->counts_rows = strcmp(given->text, "rows") == 0;
	if (!clause->counts_rows && strcmp(given->text, "range") != 0)
		sql_refuse(given->context, "a frame is of rows or a range, not %s", given->text);
	for (size_t i = 0; i < 2; i++) {
		clause->edges[i] = *(struct sql_edge_clause *)sql_at(given->nodes, i);
		if (clause->edges[i].offset == NULL &&
		    clause->edges[i].direction == (i == 0 ? 1 : -1))
			sql_refuse(given->context, "this frame ends before it starts");
	}
	return clause;
}

static void *edge(const struct given *given)
{
	struct sql_edge_clause *clause = SQL_NEW(given->context, struct sql_edge_clause);

	clause->direction = (given->number > 0) - (given->number < 0);
	clause->offset = given->number != 0 ? node_at(given, 0) : NULL;
	return clause;
}

static void *list(const struct given *given)
{
	return sql_list_boxed(given->context, given->nodes);
}

/* Relations */

static struct sql_relation *relation_new(const struct given *given, enum sql_relation_kind kind)
{
	struct sql_relation *relation = SQL_NEW(given->context, struct sql_relation);

	relation->kind = kind;
	relation->left = node_at(given, 0);
	return relation;
}

static struct sql_relation *select_all(const struct given *given)
{
	struct sql_relation *select = relation_new(given, RELATION_SELECT);
	struct sql_term *star = term_new(given, TERM_STAR, SQL_EMPTY);

	star->flags = TERM_KEEPS_HIDDEN;
	select->items = SQL_LIST(given->context, star);
	return select;
}

static void *query(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_QUERY);

	SQL_EACH (const struct sql_relation, named, given->nodes) {
		if (named->alias == NULL)
			sql_refuse(given->context,
				   "a query can see only relations that have a name");
	}
	relation->with = given->nodes;
	relation->left = sql_parse_spark_query(given->context, given->text);
	return relation;
}

static void *from(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_FUNCTION);

	relation->left = NULL;
	relation->call = sql_at(given->nodes, 0);
	if (relation->call->kind != TERM_CALL)
		sql_refuse(given->context, "only a call such as range() gives rows");
	return relation;
}

static void *selection(const struct given *given)
{
	struct sql_relation *select = relation_new(given, RELATION_SELECT);

	select->items = nodes_from(given, 1);
	return select;
}

static void *group(const struct given *given)
{
	struct sql_relation *select = relation_new(given, RELATION_SELECT);

	select->keys = *(struct sql_list *)sql_at(given->nodes, 1);
	select->items = nodes_from(given, 2);
	return select;
}

static void *where(const struct given *given)
{
	struct sql_relation *select = select_all(given);

	select->condition = sql_at(given->nodes, 1);
	return select;
}

static void *order(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_QUERY);

	relation->left = select_all(given);
	relation->order = nodes_from(given, 1);
	return relation;
}

static void *distinct(const struct given *given)
{
	struct sql_relation *select = select_all(given);

	select->distinct_on = nodes_from(given, 1);
	select->is_distinct = select->distinct_on.count == 0;
	return select;
}

/* The variant tells whether it is an offset. */
static void *limit(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_QUERY);
	struct sql_term *count = term_new(given, TERM_CONSTANT, SQL_EMPTY);

	count->constant = sql_integer(given->context, &sql_bigint, given->number);
	if (given->variant)
		relation->offset = count;
	else
		relation->limit = count;
	return relation;
}

/* The variant tells whether it is lateral. */
static void *join(const struct given *given)
{
	static const char *const kinds[] = {
		[SQL_INNER] = "inner", [SQL_LEFT] = "left",   [SQL_SEMI] = "semi",
		[SQL_ANTI] = "anti",   [SQL_RIGHT] = "right", [SQL_FULL] = "full",
	};
	struct sql_relation *relation = relation_new(given, RELATION_JOIN);

	relation->right = relation_new(given, RELATION_QUERY);
	relation->right->left = sql_at(given->nodes, 1);
	relation->right->is_lateral = given->variant;
	relation->condition = node_at(given, 2);
	for (size_t i = 0; i < SPW_COUNT(kinds); i++) {
		relation->join = (enum sql_join_kind)i;
		if (kinds[i] != NULL && strcmp(kinds[i], given->text) == 0)
			return relation;
	}
	sql_refuse(given->context, "there is no %s join", given->text);
}

static void *set_operation(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, (enum sql_relation_kind)given->variant);

	relation->right = sql_at(given->nodes, 1);
	relation->is_distinct = given->number == 0;
	return relation;
}

static void *named(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_QUERY);

	relation->alias = given->text;
	return relation;
}

static void *labelled(const struct given *given)
{
	struct sql_relation *relation = relation_new(given, RELATION_LABELLED);

	relation->items = nodes_from(given, 1);
	return relation;
}

static const struct form {
	const char *name;
	/*
	 * A letter of enum sql_role for each part. The last may end in ? if it can be missing, or
	 * in * if it can also repeat.
	 */
	const char *pattern;
	enum sql_role role;
	void *(*build)(const struct given *given);
	int variant;
} forms[] = {
	{ "position", "", SQL_A_TERM, plain_term, TERM_POSITION },
	{ "name", "", SQL_A_TERM, plain_term, TERM_NAME },
	{ "column", "t?", SQL_A_COLUMN, column },
	{ "title", "t", SQL_A_TERM, title },
	{ "alias", "t", SQL_A_TERM, alias },
	{ "call", "t*", SQL_A_TERM, plain_term, TERM_CALL },
	{ "type", "", SQL_A_TYPE, type },
	{ "value", "y", SQL_A_TERM, value },
	{ "expression", "", SQL_A_TERM, expression },
	{ "field", "t", SQL_A_TERM, plain_term, TERM_FIELD },
	{ "star", "t?", SQL_A_TERM, plain_term, TERM_STAR },
	{ "apply", "ft*", SQL_A_TERM, apply },
	{ "cast", "yt", SQL_A_TERM, cast },
	{ "case", "ttt*", SQL_A_TERM, choice },
	{ "lambda", "ttt*", SQL_A_TERM, plain_term, TERM_LAMBDA },
	{ "unique", "t", SQL_A_TERM, flagged, SQL_DISTINCT },
	{ "ignore_nulls", "t", SQL_A_TERM, flagged, TERM_IGNORES_NULLS },
	{ "filter", "tt", SQL_A_TERM, filtered },
	{ "over", "tllw?", SQL_A_TERM, over },
	{ "scalar", "r", SQL_A_TERM, subquery, TERM_SUBQUERY },
	{ "exists", "r", SQL_A_TERM, subquery, TERM_EXISTS },
	{ "in", "rtt*", SQL_A_TERM, subquery, TERM_ANY },
	{ "sort", "t", SQL_A_SORT_KEY, sort_key },
	{ "frame", "ee", SQL_A_FRAME, frame },
	{ "edge", "t?", SQL_AN_EDGE, edge },
	{ "list", "t*", SQL_A_LIST, list },
	{ "sets", "ll*", SQL_A_TERM, plain_term, TERM_SETS },
	{ "query", "r*", SQL_A_RELATION, query },
	{ "from", "t", SQL_A_RELATION, from },
	{ "select", "rtt*", SQL_A_RELATION, selection },
	{ "group", "rltt*", SQL_A_RELATION, group },
	{ "where", "rt", SQL_A_RELATION, where },
	{ "order", "rss*", SQL_A_RELATION, order },
	{ "distinct", "rt*", SQL_A_RELATION, distinct },
	{ "limit", "r", SQL_A_RELATION, limit, false },
	{ "offset", "r", SQL_A_RELATION, limit, true },
	{ "join", "rrt?", SQL_A_RELATION, join, false },
	{ "lateral", "rrt?", SQL_A_RELATION, join, true },
	{ "union", "rr", SQL_A_RELATION, set_operation, RELATION_UNION },
	{ "intersect", "rr", SQL_A_RELATION, set_operation, RELATION_INTERSECT },
	{ "except", "rr", SQL_A_RELATION, set_operation, RELATION_EXCEPT },
	{ "as", "r", SQL_A_RELATION, named },
	{ "columns", "rc*", SQL_A_RELATION, labelled },
};

static bool fits_pattern(const struct form *form, struct sql_form_request request)
{
	const char *next = form->pattern;

	for (size_t i = 0; i < request.count; i++) {
		enum sql_role role = request.parts[i]->role;

		/* A list may also hold sort keys, as a window's order does. */
		if (role == SQL_A_SORT_KEY && form->role == SQL_A_LIST)
			role = SQL_A_TERM;
		if (*next != (char)role)
			return false;
		if (next[1] != '*')
			next += next[1] == '?' ? 2 : 1;
	}
	return *next == '\0' || next[1] == '*' || next[1] == '?';
}

const spw_sql_part *sql_part_new(struct sql_context *context, enum sql_role role, const void *node)
{
	spw_sql_part *part = SQL_NEW(context, spw_sql_part);

	*part = (spw_sql_part){ role, (void *)node };
	return part;
}

const spw_sql_part *sql_form_build(struct sql_context *context, struct sql_form_request request)
{
	struct given given = { context, "", request.text.size, request.number };
	const struct form *form = forms;

	while (form < forms + SPW_COUNT(forms) && strcmp(form->name, request.form) != 0)
		form++;
	if (form == forms + SPW_COUNT(forms))
		sql_refuse(context, "a query has no part of the form '%.40s'", request.form);
	if (!fits_pattern(form, request))
		sql_refuse(context, "'%s' cannot be made of these parts", form->name);
	if (request.text.size > 0 || form->build == value)
		given.text = sql_copy(context, request.text).data;
	for (size_t i = 0; i < request.count; i++)
		sql_add(context, &given.nodes, request.parts[i]->node);
	given.variant = form->variant;
	return sql_part_new(context, form->role, form->build(&given));
}
