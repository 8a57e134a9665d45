/*
 * formats/columns/notation.c - types as text. The names are Spark's, where Spark has the type.
 *
 *     type  = name [ "(" number [ "," number ] ")" ] [ "not null" ]
 *           | "array<" type ">" | "map<" type "," type ">" | "struct<" field { "," field } ">"
 *     field = ( word | "`" any text, with "`" doubled "`" ) [ ":" ] type
 *
 * Invariant: parsing what was printed gives an equal type, with the same `required` throughout.
 */
#include "formats/columns/type.h"
#include "spill/ascii.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define USUAL_SCALE 6 /* of seconds */
#define WIDEST_BINARY (1 << 28)

/* The first entry that fits a type is the name that is printed. */
static const struct spelling {
	const char *name;
	uint8_t kind;
	bool zoned;
} spellings[] = {
	{ "void", SPW_KIND_NULL },
	{ "boolean", SPW_KIND_BOOLEAN },
	{ "tinyint", SPW_KIND_INT8 },
	{ "smallint", SPW_KIND_INT16 },
	{ "int", SPW_KIND_INT32 },
	{ "bigint", SPW_KIND_INT64 },
	{ "utinyint", SPW_KIND_UINT8 },
	{ "usmallint", SPW_KIND_UINT16 },
	{ "uint", SPW_KIND_UINT32 },
	{ "ubigint", SPW_KIND_UINT64 },
	{ "decimal", SPW_KIND_DECIMAL },
	{ "float16", SPW_KIND_FLOAT16 },
	{ "float", SPW_KIND_FLOAT },
	{ "double", SPW_KIND_DOUBLE },
	{ "date", SPW_KIND_DATE },
	{ "time", SPW_KIND_TIME },
	{ "time_utc", SPW_KIND_TIME, true },
	{ "timestamp_ntz", SPW_KIND_TIMESTAMP },
	{ "timestamp", SPW_KIND_TIMESTAMP, true },
	{ "timestamp96", SPW_KIND_TIMESTAMP96 },
	{ "interval", SPW_KIND_INTERVAL },
	{ "uuid", SPW_KIND_UUID },
	{ "binary", SPW_KIND_BINARY },
	{ "binary", SPW_KIND_FIXED_BINARY },
	{ "string", SPW_KIND_STRING },
	{ "json", SPW_KIND_JSON },
	{ "array", SPW_KIND_ARRAY },
	{ "map", SPW_KIND_MAP },
	{ "struct", SPW_KIND_STRUCT },

	{ "bool", SPW_KIND_BOOLEAN },
	{ "int8", SPW_KIND_INT8 },
	{ "int16", SPW_KIND_INT16 },
	{ "int32", SPW_KIND_INT32 },
	{ "integer", SPW_KIND_INT32 },
	{ "int64", SPW_KIND_INT64 },
	{ "long", SPW_KIND_INT64 },
	{ "numeric", SPW_KIND_DECIMAL },
	{ "real", SPW_KIND_FLOAT },
	{ "float32", SPW_KIND_FLOAT },
	{ "float64", SPW_KIND_DOUBLE },
	{ "timestamptz", SPW_KIND_TIMESTAMP, true },
	{ "timestamp_ltz", SPW_KIND_TIMESTAMP, true },
	{ "text", SPW_KIND_STRING },
	{ "varchar", SPW_KIND_STRING },
};

static bool counts_seconds(unsigned kind)
{
	return kind == SPW_KIND_TIME || kind == SPW_KIND_TIMESTAMP;
}

/* Parsing */

struct parser {
	struct spw_arena *arena;
	const char *text, *at;
	unsigned depth;
};

static void *refuse(const struct parser *parser, const char *problem)
{
	spw_error_format(&parser->arena->env->error, SPW_EINVAL, "'%.200s' is no type: %s",
			 parser->text, problem);
	return NULL;
}

static bool take(struct parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " ");
	if (strncasecmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	return true;
}

static size_t word_size(const char *text)
{
	return strcspn(text, " <>(),:`");
}

static bool take_number(struct parser *parser, unsigned long *number)
{
	char *end;

	if (!take(parser, "") || !spw_is_digit(*parser->at))
		return false;
	*number = strtoul(parser->at, &end, 10);
	parser->at = end;
	return true;
}

static struct spw_type *parse_scalar(struct parser *parser, struct spw_type type)
{
	unsigned long first = USUAL_SCALE;
	unsigned long second = 0;
	bool has_numbers = take(parser, "(");

	if (has_numbers && !(take_number(parser, &first) &&
			     (type.kind != SPW_KIND_DECIMAL || !take(parser, ",") ||
			      take_number(parser, &second)) &&
			     take(parser, ")")))
		return refuse(parser, "its numbers are malformed");
	if (type.kind == SPW_KIND_DECIMAL) {
		if (!has_numbers || first == 0 || first > SPW_LONG_DECIMAL || second > first)
			return refuse(parser, "a decimal has 1 to 38 digits, as in decimal(9,2)");
		type.precision = (uint8_t)first;
		type.scale = (uint8_t)second;
	} else if (counts_seconds(type.kind)) {
		if (first != 3 && first != 6 && first != 9)
			return refuse(parser, "seconds have 3, 6 or 9 decimals");
		type.scale = (uint8_t)first;
	} else if (has_numbers) {
		if (type.kind != SPW_KIND_BINARY || first == 0 || first > WIDEST_BINARY)
			return refuse(parser, "it takes no such number");
		type.kind = SPW_KIND_FIXED_BINARY;
		type.width = (uint32_t)first;
	}
	return spw_type_new(parser->arena, type);
}

static const char *parse_name(struct parser *parser)
{
	const char *start;
	char *name;
	size_t size = 0;

	if (!take(parser, "`")) {
		start = parser->at;
		parser->at += word_size(start);
		return spw_arena_string(parser->arena, spw_bytes(start, word_size(start)));
	}
	for (start = parser->at; parser->at[0] != '`' || parser->at[1] == '`';) {
		if (*parser->at == '\0')
			return refuse(parser, "a backquote is not closed");
		parser->at += *parser->at == '`' ? 2 : 1;
	}
	name = spw_arena_take(parser->arena, (size_t)(parser->at - start) + 1);
	for (; name != NULL && start < parser->at; start += *start == '`' ? 2 : 1)
		name[size++] = *start;
	parser->at++;
	return name;
}

static struct spw_type *parse_type(struct parser *parser, const char *name);

static struct spw_type *parse_struct(struct parser *parser)
{
	struct spw_env *env = parser->arena->env;
	struct spw_buffer fields = { 0 };
	struct spw_type *type = NULL;
	bool ok = true;

	for (bool more = *parser->at != '>'; ok && more; more = take(parser, ",")) {
		const char *name = parse_name(parser);
		const struct spw_type *field;

		take(parser, ":");
		field = name != NULL ? parse_type(parser, name) : NULL;
		ok = field != NULL &&
		     spw_buffer_append(env, &fields, &field, sizeof(void *)) == SPW_OK;
	}
	/* Only a whole table can be without columns. */
	if (ok && fields.size == 0 && parser->depth > 1)
		refuse(parser, "a struct needs a field");
	else if (ok)
		type = spw_type_nest(parser->arena, SPW_KIND_STRUCT,
				     SPW_ITEMS(fields, const struct spw_type *),
				     SPW_LENGTH(fields, void *));
	spw_buffer_release(env, &fields);
	return type;
}

static struct spw_type *parse_entries(struct parser *parser)
{
	struct spw_type *key = parse_type(parser, "key");
	const struct spw_type *pair[] = { key, NULL };
	struct spw_type *entries;

	if (key == NULL)
		return NULL;
	if (!take(parser, ","))
		return refuse(parser, "a map has two types, as in map<string,int>");
	key->required = true;
	pair[1] = parse_type(parser, "value");
	entries = spw_type_nest(parser->arena, SPW_KIND_STRUCT, pair, 2);
	if (entries != NULL) {
		entries->name = "key_value";
		entries->required = true;
	}
	return entries;
}

static struct spw_type *parse_nested(struct parser *parser, enum spw_kind kind)
{
	struct spw_type *type;

	if (!take(parser, "<"))
		return refuse(parser, "expected <, as in array<int>");
	if (++parser->depth > SPW_TYPE_DEPTH_LIMIT)
		return refuse(parser, "it is nested too deeply");
	if (kind == SPW_KIND_STRUCT) {
		type = parse_struct(parser);
	} else {
		const struct spw_type *child = kind == SPW_KIND_MAP ? parse_entries(parser)
								    : parse_type(parser, "element");

		type = spw_type_nest(parser->arena, kind, &child, 1);
	}
	parser->depth--;
	return type == NULL || take(parser, ">") ? type : refuse(parser, "expected >");
}

static const struct spelling *take_spelling(struct parser *parser)
{
	take(parser, "");
	for (size_t i = 0; i < SPW_COUNT(spellings); i++) {
		if (strlen(spellings[i].name) == word_size(parser->at) &&
		    take(parser, spellings[i].name))
			return &spellings[i];
	}
	return NULL;
}

static struct spw_type *parse_type(struct parser *parser, const char *name)
{
	const struct spelling *spelling = take_spelling(parser);
	struct spw_type *type;

	if (spelling == NULL)
		return refuse(parser, "expected a name such as string, bigint, double, "
				      "decimal(9,2), boolean, date or timestamp");
	if (spw_kind_is_nested(spelling->kind))
		type = parse_nested(parser, spelling->kind);
	else
		type = parse_scalar(parser, (struct spw_type){ .kind = spelling->kind,
							       .zoned = spelling->zoned });
	if (type != NULL) {
		type->name = name;
		type->required = take(parser, "not null");
	}
	return type;
}

const struct spw_type *spw_type_parse(struct spw_arena *arena, const char *text)
{
	struct parser parser = { arena, text, text };
	const struct spw_type *type = parse_type(&parser, "");

	take(&parser, "");
	return type == NULL || *parser.at == '\0' ? type : refuse(&parser, "text follows it");
}

/* Printing. The printer keeps its first failure, so the steps need no checks. */

struct printer {
	struct spw_env *env;
	struct spw_buffer *text;
	int rc;
};

static void put_bytes(struct printer *printer, const char *bytes, size_t size)
{
	if (printer->rc == SPW_OK)
		printer->rc = spw_buffer_append(printer->env, printer->text, bytes, size);
}

static void put(struct printer *printer, const char *text)
{
	put_bytes(printer, text, strlen(text));
}

static void put_name(struct printer *printer, const char *name)
{
	if (*name != '\0' && name[word_size(name)] == '\0') {
		put(printer, name);
		return;
	}
	put(printer, "`");
	for (; *name != '\0'; name++)
		put_bytes(printer, *name == '`' ? "``" : name, *name == '`' ? 2 : 1);
	put(printer, "`");
}

static void put_numbers(struct printer *printer, const struct spw_type *type)
{
	char text[sizeof("(4294967295)")] = "";

	if (type->kind == SPW_KIND_DECIMAL)
		(void)snprintf(text, sizeof(text), "(%u,%u)", type->precision, type->scale);
	else if (type->kind == SPW_KIND_FIXED_BINARY)
		(void)snprintf(text, sizeof(text), "(%u)", type->width);
	else if (counts_seconds(type->kind) && type->scale != USUAL_SCALE)
		(void)snprintf(text, sizeof(text), "(%u)", type->scale);
	put(printer, text);
}

static void put_type(struct printer *printer, const struct spw_type *type)
{
	const struct spelling *spelling = spellings;
	const struct spw_type *parent = type->kind == SPW_KIND_MAP ? type->children[0] : type;

	while (spelling->kind != type->kind || spelling->zoned != type->zoned)
		spelling++;
	put(printer, spelling->name);
	put_numbers(printer, type);
	put(printer, spw_kind_is_nested(type->kind) ? "<" : "");
	for (size_t i = 0; i < parent->child_count; i++) {
		put(printer, i > 0 ? "," : "");
		if (type->kind == SPW_KIND_STRUCT) {
			put_name(printer, parent->children[i]->name);
			put(printer, ":");
		}
		put_type(printer, parent->children[i]);
	}
	put(printer, spw_kind_is_nested(type->kind) ? ">" : "");
	put(printer, type->required ? " not null" : "");
}

int spw_type_print(struct spw_env *env, struct spw_buffer *text, const struct spw_type *type)
{
	struct printer printer = { env, text, SPW_OK };

	put_type(&printer, type);
	put_bytes(&printer, "", 1);
	text->size -= printer.rc == SPW_OK;
	return printer.rc;
}
