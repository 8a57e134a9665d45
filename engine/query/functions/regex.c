/*
 * engine/query/functions/regex.c - regular expressions, by PCRE2.
 *
 * A pattern may differ from row to row, but seldom does. So a call keeps the last one compiled.
 */
#include "engine/query/functions/families.h"
#include "engine/query/functions/unicode.h"
#include "spill/ascii.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MATCH_LIMIT 10000000

struct regex {
	struct spw_buffer pattern;
	pcre2_general_context *memory;
	pcre2_compile_context *compiling;
	pcre2_match_context *matching;
	pcre2_code *code;
	pcre2_match_data *match;
};

static void *take_memory(size_t size, void *env)
{
	return spw_new(env, size);
}

static void give_memory(void *memory, void *env)
{
	spw_delete(env, memory);
}

static void forget_pattern(struct regex *regex)
{
	pcre2_match_data_free(regex->match);
	pcre2_code_free(regex->code);
	regex->match = NULL;
	regex->code = NULL;
}

static void release_regex(struct spw_env *env, void *object)
{
	struct regex *regex = object;

	forget_pattern(regex);
	pcre2_match_context_free(regex->matching);
	pcre2_compile_context_free(regex->compiling);
	pcre2_general_context_free(regex->memory);
	spw_buffer_release(env, &regex->pattern);
}

static _Noreturn void blame_pattern(struct sql_context *context, struct spw_slice pattern, int code)
{
	PCRE2_UCHAR cause[128];

	(void)pcre2_get_error_message(code, cause, sizeof(cause));
	sql_fail(context, "the regular expression '%.*s': %s", SQL_SHOWN(pattern), cause);
}

static struct regex *regex_of(struct sql_context *context, struct sql_expr *call,
			      struct spw_slice pattern)
{
	struct regex *regex = call->prepared;
	size_t offset;
	int code;

	if (regex == NULL) {
		regex = SQL_NEW(context, struct regex);
		sql_defer(context, release_regex, regex);
		regex->memory = sql_need(context, pcre2_general_context_create(
							  take_memory, give_memory, context->env));
		regex->compiling = sql_need(context, pcre2_compile_context_create(regex->memory));
		regex->matching = sql_need(context, pcre2_match_context_create(regex->memory));
		(void)pcre2_set_match_limit(regex->matching, MATCH_LIMIT);
		call->prepared = regex;
	}
	if (regex->match != NULL && spw_compare(spw_buffer_slice(&regex->pattern), pattern) == 0)
		return regex;
	forget_pattern(regex);
	sql_check(context, spw_buffer_assign(context->env, &regex->pattern, pattern));
	regex->code = pcre2_compile(pattern.data, pattern.size, PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
				    &code, &offset, regex->compiling);
	if (regex->code == NULL)
		blame_pattern(context, pattern, code);
	/* Where that fails, the interpreter matches. */
	if (sql_arg(call, 1)->kind == SQL_CONSTANT)
		(void)pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
	regex->match =
		sql_need(context, pcre2_match_data_create_from_pattern(regex->code, regex->memory));
	return regex;
}

/* The matches in one text, in turn. */
struct search {
	struct sql_context *context;
	struct regex *regex;
	struct spw_slice text;
	size_t next;       /* where to go on */
	size_t start, end; /* of the latest */
};

static struct search search_of(struct sql_call *call, const union sql_value *args)
{
	return (struct search){ call->context, regex_of(call->context, call->expr, args[1].bytes),
				args[0].bytes };
}

static bool find_next(struct search *search)
{
	struct regex *regex = search->regex;
	const size_t *bounds = pcre2_get_ovector_pointer(regex->match);
	int rc = PCRE2_ERROR_JIT_STACKLIMIT;

	if (search->next > search->text.size)
		return false;
	/* The compiled code has a small stack. The interpreter's comes from the budget. */
	for (uint32_t options = 0; rc == PCRE2_ERROR_JIT_STACKLIMIT; options = PCRE2_NO_JIT)
		rc = pcre2_match(regex->code, search->text.data, search->text.size, search->next,
				 options, regex->match, regex->matching);
	if (rc < 0 && rc != PCRE2_ERROR_NOMATCH)
		blame_pattern(search->context, spw_buffer_slice(&regex->pattern), rc);
	if (rc < 0)
		return false;
	search->start = bounds[0];
	search->next = search->end = bounds[1];
	if (search->start == search->end) {
		struct spw_slice rest = search->text;

		spw_take_bytes(&rest, search->end);
		search->next += spw_max(sql_take_characters(&rest, 1).size, 1);
	}
	return true;
}

static struct spw_slice part_between(const struct search *search, size_t start, size_t end)
{
	return start == PCRE2_UNSET
		       ? sql_no_bytes()
		       : spw_bytes((const char *)search->text.data + start, end - start);
}

static struct spw_slice group_of(const struct search *search, int64_t number)
{
	const size_t *bounds = pcre2_get_ovector_pointer(search->regex->match);

	if (number < 0 || number >= pcre2_get_ovector_count(search->regex->match))
		sql_fail(search->context, "the regular expression '%.*s' has no group %lld",
			 SQL_SHOWN(search->regex->pattern), (long long)number);
	return part_between(search, bounds[2 * number], bounds[2 * number + 1]);
}

static union sql_value match_regex(struct sql_call *call, const union sql_value *args)
{
	struct search search = search_of(call, args);

	return sql_of_integer(find_next(&search));
}

static union sql_value extract(struct sql_call *call, const union sql_value *args)
{
	struct search search = search_of(call, args);

	return sql_of_bytes(
		find_next(&search)
			? group_of(&search, sql_arg_count(call) > 2 ? args[2].integer : 1)
			: sql_no_bytes());
}

static void add_string(struct sql_text *array, struct spw_slice string)
{
	sql_item_put(array, &sql_string, (struct sql_item){ .value.bytes = string });
}

static union sql_value extract_all(struct sql_call *call, const union sql_value *args)
{
	struct search search = search_of(call, args);
	struct sql_text array = { call->context };

	while (find_next(&search))
		add_string(&array,
			   group_of(&search, sql_arg_count(call) > 2 ? args[2].integer : 1));
	return sql_of_text(&array);
}

static union sql_value replace_matches(struct sql_call *call, const union sql_value *args)
{
	struct search search = search_of(call, args);
	struct sql_text out = { call->context };
	const char *end = (const char *)args[2].bytes.data + args[2].bytes.size;
	size_t copied = 0;

	for (; find_next(&search); copied = search.end) {
		sql_text_add(&out, part_between(&search, copied, search.start));
		for (const char *at = args[2].bytes.data; at < end; at++) {
			if (*at == '$' && at + 1 < end && spw_is_digit(at[1])) {
				sql_text_add(&out, group_of(&search, *++at - '0'));
			} else {
				at += *at == '\\' && at + 1 < end;
				sql_text_add(&out, spw_bytes(at, 1));
			}
		}
	}
	sql_text_add(&out, part_between(&search, copied, search.text.size));
	return sql_of_text(&out);
}

static union sql_value split(struct sql_call *call, const union sql_value *args)
{
	int64_t most = sql_arg_count(call) > 2 && args[2].integer > 0 ? args[2].integer : INT64_MAX;
	struct search search = search_of(call, args);
	struct sql_text array = { call->context };
	size_t start = 0;

	while (most > 1 && find_next(&search)) {
		if (search.end == 0 || (args[1].bytes.size == 0 && search.end == search.text.size))
			continue;
		add_string(&array, part_between(&search, start, search.start));
		start = search.end;
		most--;
	}
	add_string(&array, part_between(&search, start, search.text.size));
	return sql_of_text(&array);
}

/* A faulty pattern is refused before any row is read. */
static struct sql_expr *bind_regex(struct sql_context *context, struct sql_expr *call)
{
	if (sql_is_value(sql_arg(call, 1)))
		regex_of(context, call, sql_arg(call, 1)->constant.value.bytes);
	if (call->type == NULL)
		call->type = sql_array_of(context, &sql_string);
	return call;
}

const struct sql_function sql_regexes[] = {
	{ "rlike regexp regexp_like", "string text, string regex -> boolean",
	  "Whether a regular expression matches anywhere.", match_regex, .bind = bind_regex },
	{ "regexp_extract", "string text, string regex, int group? -> string",
	  "A group of the first match, by default 1, or the empty string.", extract,
	  .bind = bind_regex },
	{ "regexp_extract_all", "string text, string regex, int group? -> array",
	  "The same of every match.", extract_all, .bind = bind_regex },
	{ "regexp_substr", "string text, string regex -> string", "The first match, or null.",
	  .definition = "nullif(regexp_extract($1, $2, 0), '')" },
	{ "regexp_instr", "string text, string regex, int ignored? -> int",
	  "Where the first match starts, or 0.",
	  .definition = "CASE $1 RLIKE $2 WHEN false THEN 0 WHEN true THEN "
			"length(regexp_extract($1, '^(?s:.*?)(?=' || $2 || ')', 0)) + 1 END" },
	{ "regexp_count", "string text, string regex -> int", "The number of matches.",
	  .definition = "size(regexp_extract_all($1, $2, 0))" },
	{ "regexp_replace", "string text, string regex, string new -> string",
	  "With every match replaced. `$1` in `new` is a group.", replace_matches,
	  .bind = bind_regex },
	{ "split", "string text, string regex, int most? -> array", "The parts between matches.",
	  split, .bind = bind_regex },
	{ NULL },
};
