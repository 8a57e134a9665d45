/*
 * engine/query/bind/titles.c - the names that Spark gives to columns without an alias.
 *
 * Programs refer to columns such as "sum(amount)" and "(age + 1)", so these must be Spark's own.
 */
#include "engine/query/bind/binder.h"

#include <ctype.h>

/* A shared part is written once for each use, so a title could grow exponentially. */
#define LONGEST_TITLE 10000

static void write_term(struct sql_text *text, const struct sql_term *term);

static void write_in_case(struct sql_text *text, const char *string, int (*change)(int))
{
	for (; *string != '\0'; string++)
		sql_text_print(text, "%c", change((uint8_t)*string));
}

static void write_terms(struct sql_text *text, struct sql_list terms, size_t first,
			const char *separator)
{
	for (size_t i = first; i < terms.count; i++) {
		sql_text_write(text, i > first ? separator : "");
		write_term(text, terms.items[i]);
	}
}

static void write_constant(struct sql_text *text, struct sql_expr *constant)
{
	unsigned kind = constant->type->kind;
	const char *before = kind == SPW_KIND_DATE ? "DATE '" : "";
	struct sql_expr *shown;

	if (constant->constant.is_null) {
		sql_text_write(text, "NULL");
		return;
	}
	if (kind == SPW_KIND_TIMESTAMP)
		before = constant->type->zoned ? "TIMESTAMP '" : "TIMESTAMP_NTZ '";
	if (kind == SPW_KIND_BINARY) {
		before = "X'";
		constant = SQL_INVOKE(text->context, "hex", constant);
	}
	shown = sql_cast(text->context, constant, &sql_string);
	sql_text_write(text, before);
	sql_text_add(text, shown->constant.value.bytes);
	sql_text_write(text, *before != '\0' ? "'" : "");
}

/* {0} is the first argument, and {1*} all from the second on. */
static void write_pattern(struct sql_text *text, const char *pattern, struct sql_list args)
{
	for (const char *at = pattern; *at != '\0'; at++) {
		size_t index = at[0] == '{' ? (size_t)(at[1] - '0') : SIZE_MAX;

		if (index < spw_min(args.count, 10) && at[2] == '}') {
			write_term(text, args.items[index]);
			at += strlen("0}");
		} else if (args.count > 0 && index < 10 && strncmp(at + 2, "*}", 2) == 0) {
			write_terms(text, args, index, ", ");
			at += strlen("0*}");
		} else {
			sql_text_add(text, spw_bytes(at, 1));
		}
	}
}

/* For the calls that are not written as name(arguments). A count of 0 fits any. */
static const char *pattern_of(const struct sql_term *call)
{
	static const struct {
		const char *name;
		size_t count;
		const char *pattern;
	} patterns[] = {
		{ "<>", 2, "(NOT ({0} = {1}))" },
		{ "not", 1, "(NOT {0})" },
		{ "negative", 1, "(- {0})" },
		{ "~", 1, "~{0}" },
		{ "[]", 2, "{0}[{1}]" },
		{ "div", 2, "({0} div {1})" },
		{ "isnull", 1, "({0} IS NULL)" },
		{ "isnotnull", 1, "({0} IS NOT NULL)" },
		{ "in", 0, "({0} IN ({1*}))" },
		{ "like", 2, "{0} LIKE {1}" },
		{ "rlike", 2, "RLIKE({0}, {1})" },
		{ "if", 3, "(IF({0}, {1}, {2}))" },
		{ "btrim", 1, "trim({0})" },
		{ "btrim", 2, "TRIM(BOTH {1} FROM {0})" },
		{ "trim_leading", 1, "ltrim({0})" },
		{ "trim_leading", 2, "TRIM(LEADING {1} FROM {0})" },
		{ "trim_trailing", 1, "rtrim({0})" },
		{ "trim_trailing", 2, "TRIM(TRAILING {1} FROM {0})" },
		{ "ceil", 2, "ceil({0*})" },
		{ "floor", 2, "floor({0*})" },
		{ "positive", 1, "(+ {0})" },
		{ "mode", 2, "mode({0})" },
		{ "log", 1, "ln({0})" },
		{ "listagg", 1, "listagg({0}, NULL)" },
		{ "string_agg", 1, "string_agg({0}, NULL)" },
		{ "substr", 2, "substr({0}, {1}, 2147483647)" },
		{ "substring", 2, "substring({0}, {1}, 2147483647)" },
		{ "round", 1, "round({0}, 0)" },
		{ "split", 2, "split({0}, {1}, -1)" },
	};

	for (size_t i = 0; i < SPW_COUNT(patterns); i++) {
		if (sql_same_name(patterns[i].name, call->name) &&
		    (patterns[i].count == 0 || patterns[i].count == call->args.count))
			return patterns[i].pattern;
	}
	return NULL;
}

/* Spark knows only pairs, so a AND b AND c is ((a AND b) AND c). */
static void write_operator(struct sql_text *text, const struct sql_term *call)
{
	for (size_t i = 1; i < call->args.count; i++)
		sql_text_write(text, "(");
	write_term(text, call->args.items[0]);
	for (size_t i = 1; i < call->args.count; i++) {
		sql_text_write(text, " ");
		write_in_case(text, call->name, toupper);
		sql_text_write(text, " ");
		write_term(text, call->args.items[i]);
		sql_text_write(text, ")");
	}
}

static bool is_in_capitals(const char *name)
{
	static const char *const names[] = {
		"acos",  "acosh",   "asin",  "asinh",      "atan",    "atan2",
		"atanh", "cbrt",    "ceil",  "cos",        "cosh",    "cot",
		"csc",   "e",       "exp",   "expm1",      "degrees", "floor",
		"hypot", "log",     "log10", "log1p",      "log2",    "pi",
		"power", "radians", "sec",   "signum",     "sin",     "sinh",
		"sqrt",  "tan",     "tanh",  "dense_rank", "rank",    "percent_rank",
	};

	for (size_t i = 0; i < SPW_COUNT(names); i++) {
		if (sql_same_name(names[i], name))
			return true;
	}
	return false;
}

static void write_call(struct sql_text *text, const struct sql_term *call)
{
	const struct sql_term *first = call->args.count > 0 ? call->args.items[0] : NULL;
	const char *pattern = pattern_of(call);
	bool is_operator = strchr("+-*/%<=>&|^", *call->name) != NULL ||
			   sql_same_name(call->name, "and") || sql_same_name(call->name, "or");

	if (call->hosted != NULL) {
		sql_text_write(text, call->name);
		write_pattern(text, first != NULL ? "({0*})" : "()", call->args);
	} else if (pattern != NULL) {
		write_pattern(text, pattern, call->args);
	} else if (is_operator && first != NULL) {
		write_operator(text, call);
	} else if (first != NULL && first->kind == TERM_STAR &&
		   sql_same_name(call->name, "count")) {
		sql_text_write(text, "count(1)");
	} else {
		write_in_case(text, call->name, is_in_capitals(call->name) ? toupper : tolower);
		sql_text_write(text, call->flags & SQL_DISTINCT ? "(DISTINCT " : "(");
		write_terms(text, call->args, 0, ", ");
		sql_text_write(text, ")");
	}
}

static void write_edge(struct sql_text *text, struct sql_edge_clause edge)
{
	const char *side = edge.direction < 0 ? " PRECEDING" : " FOLLOWING";

	if (edge.direction == 0) {
		sql_text_write(text, "CURRENT ROW");
	} else if (edge.offset == NULL) {
		sql_text_print(text, "UNBOUNDED%s", side);
	} else {
		write_term(text, edge.offset);
		sql_text_write(text, side);
	}
}

static void write_window(struct sql_text *text, const struct sql_term *call)
{
	struct sql_window_clause window = *call->window;
	bool ranks = call->args.count == 0 || sql_same_name(call->name, "ntile");

	if (!window.has_frame) {
		window.counts_rows = window.order.count == 0 ||
				     (ranks && !sql_same_name(call->name, "cume_dist"));
		window.edges[0].direction = -1;
		window.edges[1].direction = window.order.count == 0;
	}
	sql_text_write(text, window.partition.count > 0 ? " OVER (PARTITION BY " : " OVER (");
	write_terms(text, window.partition, 0, ", ");
	sql_text_write(text, window.partition.count > 0 && window.order.count > 0 ? " " : "");
	sql_text_write(text, window.order.count > 0 ? "ORDER BY " : "");
	write_terms(text, window.order, 0, ", ");
	sql_text_write(text, window.counts_rows ? " ROWS BETWEEN " : " RANGE BETWEEN ");
	write_edge(text, window.edges[0]);
	sql_text_write(text, " AND ");
	write_edge(text, window.edges[1]);
	sql_text_write(text, ")");
}

static void write_case(struct sql_text *text, const struct sql_term *term)
{
	const struct sql_term *otherwise = sql_at(term->args, term->args.count - 1);

	sql_text_write(text, "CASE");
	for (size_t i = 0; i + 1 < term->args.count; i += 2) {
		struct sql_list pair = sql_slice(term->args, i, 2);

		if (term->operand == NULL)
			write_pattern(text, " WHEN {0} THEN {1}", pair);
		else
			write_pattern(text, " WHEN ({2} = {0}) THEN {1}",
				      SQL_LIST(text->context, pair.items[0], pair.items[1],
					       term->operand));
	}
	if (!(otherwise->flags & TERM_IS_IMPLIED))
		write_pattern(text, " ELSE {0}", SQL_LIST(text->context, otherwise));
	sql_text_write(text, " END");
}

static void write_cast(struct sql_text *text, const struct sql_term *cast)
{
	write_pattern(text, cast->flags & SQL_LENIENT ? "TRY_CAST({0} AS " : "CAST({0} AS ",
		      cast->args);
	write_in_case(text, sql_type_name(text->context, cast->type), toupper);
	sql_text_write(text, ")");
}

static void write_kind(struct sql_text *text, const struct sql_term *term)
{
	switch (term->kind) {
	case TERM_CONSTANT:
		write_constant(text, term->constant);
		break;
	case TERM_FIELD:
		write_pattern(text, "{0}.", term->args);
		sql_text_write(text, term->name);
		break;
	case TERM_CALL:
		write_call(text, term);
		break;
	case TERM_CAST:
		write_cast(text, term);
		break;
	case TERM_CASE:
		write_case(text, term);
		break;
	case TERM_LAMBDA:
		write_pattern(text, "lambdafunction({0*})", term->args);
		break;
	case TERM_FILTERED:
		write_term(text, term->args.items[0]);
		break;
	case TERM_SORT_KEY:
		write_pattern(text, term->flags & SQL_DESCENDING ? "{0} DESC" : "{0} ASC",
			      term->args);
		sql_text_write(text, term->flags & SQL_NULLS_LAST ? " NULLS LAST" : " NULLS FIRST");
		break;
	case TERM_STAR:
		sql_text_write(text, "*");
		break;
	case TERM_SUBQUERY:
		sql_text_write(text, "scalarsubquery()");
		break;
	case TERM_EXISTS:
		sql_text_write(text, "exists()");
		break;
	case TERM_ANY:
		write_pattern(text, "({0*} IN (listquery()))", term->args);
		break;
	default:
		sql_text_write(text, term->name != NULL ? term->name : "");
	}
}

static void write_term(struct sql_text *text, const struct sql_term *term)
{
	if (text->size > LONGEST_TITLE)
		return;
	if (term->title != NULL)
		write_pattern(text, term->title, term->args);
	else
		write_kind(text, term);
	if (term->kind == TERM_CALL && term->filter != NULL)
		write_pattern(text, " FILTER (WHERE {0})", SQL_LIST(text->context, term->filter));
	if (term->window != NULL)
		write_window(text, term);
	if (term->aliases.count > 0)
		sql_text_print(text, " AS %s", (const char *)term->aliases.items[0]);
}

const char *sql_spark_title(struct sql_context *context, const struct sql_term *term)
{
	const struct sql_term *inner = term;
	struct sql_text text = { context };

	/* A column keeps its name through casts. */
	while (inner->kind == TERM_CAST && inner->title == NULL && inner->aliases.count == 0)
		inner = inner->args.items[0];
	if (inner->aliases.count > 0)
		return inner->aliases.items[0];
	if (inner->title == NULL &&
	    (inner->kind == TERM_NAME || inner->kind == TERM_FIELD || inner->kind == TERM_POSITION))
		return inner->name;
	write_term(&text, term);
	return sql_copy(context, sql_text_slice(&text)).data;
}
