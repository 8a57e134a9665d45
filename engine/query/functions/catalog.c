/* engine/query/functions/catalog.c - finding a function, and fitting arguments to its signature. */
#include "engine/query/base/spelling.h"
#include "engine/query/functions/evaluate.h"
#include "engine/query/functions/families.h"

#include <strings.h>

#define MOST_IN_FAMILY 256

static const struct sql_family families[] = {
	{ "Comparisons", sql_comparisons },
	{ "Conditions and nulls", sql_conditionals },
	{ "Arithmetic", sql_arithmetic },
	{ "Types", sql_casts },
	{ "Numbers", sql_numbers },
	{ "Numbers as text", sql_number_formats },
	{ "Strings", sql_strings },
	{ "Patterns", sql_likes },
	{ "Patterns", sql_regexes },
	{ "Dates and times", sql_dates },
	{ "Dates as text", sql_date_formats },
	{ "Time zones", sql_zones },
	{ "Hashes", sql_hashes },
	{ "Encodings", sql_encodings },
	{ "JSON and URLs", sql_json },
	{ "JSON and URLs", sql_urls },
	{ "Arrays", sql_arrays },
	{ "Maps and structs", sql_maps },
	{ "Functions that give rows", sql_generators },
	{ "Lambdas", sql_lambdas },
	{ "Aggregates", sql_aggregates },
	{ "Statistics", sql_statistics },
	{ "Percentiles", sql_ranked },
	{ "Windows", sql_windows },
	{ "Cells", sql_cells },
};

const struct sql_family *sql_family_at(size_t index)
{
	return index < SPW_COUNT(families) ? &families[index] : NULL;
}

uint32_t sql_function_number(const struct sql_function *function)
{
	for (uint32_t family = 0;; family++) {
		assert(family < SPW_COUNT(families));
		for (uint32_t i = 0; families[family].functions[i].names != NULL; i++) {
			if (&families[family].functions[i] == function)
				return family * MOST_IN_FAMILY + i;
		}
	}
}

const struct sql_function *sql_function_at(uint32_t number)
{
	return &families[number / MOST_IN_FAMILY].functions[number % MOST_IN_FAMILY];
}

/* Signatures */

struct parameter {
	const char *type; /* ends with a space */
	bool is_optional, repeats;
};

static bool starts_with_word(const char *text, const char *word)
{
	size_t size = strlen(word);

	return strncasecmp(text, word, size) == 0 && (text[size] == ' ' || text[size] == '\0');
}

/* Takes the next parameter off a signature. False at the arrow. */
static bool take_parameter(const char **signature, struct parameter *parameter)
{
	const char *end = *signature + strcspn(*signature, ",-");

	if (**signature == '-')
		return false;
	*parameter =
		(struct parameter){ *signature,
				    memchr(*signature, '?', (size_t)(end - *signature)) != NULL,
				    memchr(*signature, '.', (size_t)(end - *signature)) != NULL };
	*signature = *end == ',' ? end + 2 : end;
	return true;
}

static bool takes(const struct sql_function *function, size_t count)
{
	const char *signature = function->signature;
	struct parameter parameter = { NULL };
	size_t least = 0;
	size_t most = 0;

	for (; take_parameter(&signature, &parameter); most++)
		least += !parameter.is_optional;
	return count >= least && (count <= most || parameter.repeats);
}

static bool has_name(const struct sql_function *function, const char *name)
{
	for (const char *at = function->names; *at != '\0'; at += strspn(at, " ")) {
		/* The first letter settles most of them without a call. */
		if ((*at | ' ') == (*name | ' ') && starts_with_word(at, name))
			return true;
		at += strcspn(at, " ");
	}
	return false;
}

static _Noreturn void refuse_name(struct sql_context *context, const char *name)
{
	struct sql_guess guess = { .wanted = name };

	for (size_t family = 0; family < SPW_COUNT(families); family++) {
		for (const struct sql_function *function = families[family].functions;
		     function->names != NULL; function++) {
			if (function->summary != NULL)
				sql_guess_consider(
					&guess,
					spw_bytes(function->names, strcspn(function->names, " ")));
		}
	}
	sql_refuse(context, "there is no function %s()%s", name, sql_guess_advice(context, &guess));
}

const struct sql_function *sql_function_find(struct sql_context *context, const char *name,
					     size_t count)
{
	const struct sql_function *namesake = NULL;

	for (size_t family = 0; family < SPW_COUNT(families); family++) {
		for (const struct sql_function *function = families[family].functions;
		     function->names != NULL; function++) {
			if (!has_name(function, name))
				continue;
			if (takes(function, count))
				return function;
			namesake = function;
		}
	}
	if (namesake == NULL)
		refuse_name(context, name);
	sql_refuse(context, "%s() cannot take %zu argument%s; it takes (%.*s)", name, count,
		   count == 1 ? "" : "s", (int)spw_max(strcspn(namesake->signature, "-"), 1) - 1,
		   namesake->signature);
}

bool sql_is_call(const struct sql_expr *expr, const char *name)
{
	return expr->function != NULL && starts_with_word(expr->function->names, name);
}

void sql_refuse_argument(struct sql_context *context, const struct sql_expr *call, size_t index,
			 const char *wanted)
{

	sql_refuse(context, "argument %zu of %.*s must be %s, and is %s", index + 1,
		   SQL_NAME_OF(call->function), wanted,
		   sql_type_name(context, sql_arg(call, index)->type));
}

union sql_value sql_constant_argument(struct sql_context *context, const struct sql_expr *call,
				      size_t index)
{

	if (!sql_is_value(sql_arg(call, index)))
		sql_refuse(context, "argument %zu of %.*s must be a constant", index + 1,
			   SQL_NAME_OF(call->function));
	return sql_arg(call, index)->constant.value;
}

static const struct spw_type *named_type(const char *word)
{
	static const struct {
		const char *name;
		const struct spw_type *type;
	} types[] = {
		{ "string", &sql_string },     { "binary", &sql_binary },
		{ "int", &sql_int },           { "bigint", &sql_bigint },
		{ "double", &sql_double },     { "boolean", &sql_boolean },
		{ "date", &sql_date },         { "timestamp", &sql_timestamp },
		{ "interval", &sql_interval },
	};

	for (size_t i = 0; i < SPW_COUNT(types); i++) {
		if (starts_with_word(word, types[i].name))
			return types[i].type;
	}
	return NULL;
}

/* The signed type that holds a number. NULL if it is no number. */
static const struct spw_type *signed_number(struct sql_context *context,
					    const struct spw_type *type)
{
	if (type->kind == SPW_KIND_UINT64)
		return sql_as_decimal(context, type);
	if (spw_kind_is_unsigned(type->kind))
		return sql_common_type(context, type, &sql_tinyint);
	return spw_kind_is_number(type->kind) ? type : NULL;
}

/* The type to which an argument converts by itself for a parameter, or NULL if it does not. */
static const struct spw_type *fitted_type(struct sql_context *context, const char *word,
					  const struct spw_type *given)
{
	const struct spw_type *wanted = named_type(word);
	bool is_void = given->kind == SPW_KIND_NULL;
	bool is_open = is_void || sql_is_text(given);

	if (starts_with_word(word, "any"))
		return given;
	if (starts_with_word(word, "array") && is_void)
		return sql_array_of(context, given);
	if (starts_with_word(word, "array"))
		return given->kind == SPW_KIND_ARRAY ? given : NULL;
	if (starts_with_word(word, "map"))
		return given->kind == SPW_KIND_MAP ? given : NULL;
	if (starts_with_word(word, "number"))
		return is_open ? &sql_double : signed_number(context, given);
	assert(wanted != NULL);
	if (wanted == &sql_timestamp && given->kind == SPW_KIND_TIMESTAMP && !given->zoned)
		return &sql_timestamp_ntz;
	if (is_open || given->kind == wanted->kind ||
	    (spw_kind_is_number(wanted->kind) && spw_kind_is_number(given->kind)) ||
	    (spw_type_is_moment(wanted) && spw_type_is_moment(given)))
		return wanted;
	if (wanted == &sql_binary && given->kind == SPW_KIND_FIXED_BINARY)
		return wanted;
	return wanted == &sql_string && !spw_kind_is_nested(given->kind) ? wanted : NULL;
}

struct sql_list sql_fit_arguments(struct sql_context *context, const struct sql_function *function,
				  struct sql_list args)
{
	const char *signature = function->signature;
	struct parameter parameter = { "any" };

	args = sql_list_copy(context, args);
	for (size_t i = 0; i < args.count; i++) {
		struct sql_expr *arg = args.items[i];
		const struct spw_type *type;

		take_parameter(&signature, &parameter);
		if (starts_with_word(parameter.type, "lambda") != (arg->kind == SQL_LAMBDA))
			sql_refuse(context,
				   "argument %zu of %.*s %s be a lambda, such as x -> x + 1", i + 1,
				   SQL_NAME_OF(function),
				   arg->kind == SQL_LAMBDA ? "cannot" : "must");
		type = arg->kind == SQL_LAMBDA ? arg->type
					       : fitted_type(context, parameter.type, arg->type);
		if (type == NULL)
			sql_refuse_argument(
				context, &(struct sql_expr){ .function = function, .args = args },
				i,
				sql_format(context, "%.*s", (int)strcspn(parameter.type, " "),
					   parameter.type));
		args.items[i] = sql_cast(context, arg, type);
	}
	return args;
}

struct sql_expr *sql_apply(struct sql_context *context, const struct sql_function *function,
			   struct sql_list args)
{
	const char *result = strstr(function->signature, "-> ") + strlen("-> ");
	bool aggregates = function->aggregator != NULL || (function->flags & SQL_NEEDS_WINDOW);
	struct sql_expr *call =
		sql_expr_new(context, aggregates ? SQL_AGGREGATE : SQL_CALL, named_type(result),
			     sql_fit_arguments(context, function, args));

	assert(function->definition == NULL);
	call->function = function;
	if (function->flags & SQL_GENERATES)
		call->kind = SQL_GENERATOR;
	if (starts_with_word(result, "same"))
		call->type = sql_arg(call, 0)->type;
	if (function->bind != NULL)
		call = function->bind(context, call);
	assert(call->type != NULL);
	/* Binding may have changed the arguments, and so the size. */
	return call->args.count > 0 || call->kind == SQL_CALL
		       ? sql_precompute(context, sql_expr_with(context, call, call->args))
		       : call;
}

struct sql_expr *sql_invoke(struct sql_context *context, const char *name, struct sql_list args)
{
	return sql_apply(context, sql_function_find(context, name, args.count), args);
}
