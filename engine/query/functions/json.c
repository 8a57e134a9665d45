/*
 * engine/query/functions/json.c - reading and writing JSON that is held as a string.
 *
 * Here a JSON value is a slice of its text, and an empty slice stands for one that is absent.
 */
#include "formats/json/json.h"
#include "engine/query/functions/convert.h"
#include "engine/query/functions/exact.h"
#include "engine/query/functions/families.h"
#include "engine/query/functions/reading.h"
#include "engine/query/syntax/tree.h"
#include "formats/columns/cell.h"
#include "formats/columns/print.h"
#include "formats/columns/times.h"
#include "formats/json/array.h"

static struct spw_slice text_of(struct sql_context *context, struct spw_slice json)
{
	char *room = sql_take(context, json.size);

	if (sql_starts_with(json, "{") || sql_starts_with(json, "["))
		return spw_bytes(
			room, (size_t)(spw_json_compact((uint8_t *)room, json) - (uint8_t *)room));
	return spw_cell_of_json(json, &room).text;
}

static struct spw_slice member_of(struct sql_context *context, struct spw_slice json,
				  struct spw_slice name)
{
	struct spw_json_scanner scanner = spw_json_scan(json);
	struct spw_json_member member;

	while (sql_starts_with(json, "{") && spw_json_next(&scanner, &member)) {
		struct spw_slice found = member.name_has_escape
						 ? text_of(context, member.name)
						 : spw_bytes((const char *)member.name.data + 1,
							     member.name.size - 2);

		if (spw_compare(found, name) == 0)
			return member.value;
	}
	return sql_no_bytes();
}

static struct spw_slice item_of(struct spw_slice json, int64_t index)
{
	struct spw_json_scanner scanner = spw_json_scan(json);
	struct spw_slice item;

	while (sql_starts_with(json, "[") && spw_json_next_item(&scanner, &item)) {
		if (index-- == 0)
			return item;
	}
	return sql_no_bytes();
}

static struct spw_slice valid_json(struct spw_slice text)
{
	text = spw_json_trim(text);
	return spw_json_is_value(text) ? text : sql_no_bytes();
}

static union sql_value give_json(struct sql_call *call, struct spw_slice json)
{
	return json.size == 0 || sql_starts_with(json, "n")
		       ? sql_give_null(call)
		       : sql_of_bytes(text_of(call->context, json));
}

static union sql_value get_member(struct sql_call *call, const union sql_value *args)
{
	return give_json(call, member_of(call->context, valid_json(args[0].bytes), args[1].bytes));
}

static union sql_value get_json_object(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice json = valid_json(args[0].bytes);
	struct spw_slice path = args[1].bytes;
	bool is_sound = sql_skip(&path, "$") && memchr(path.data, '*', path.size) == NULL;

	while (is_sound && path.size > 0) {
		if (sql_skip(&path, ".")) {
			json = member_of(call->context, json, sql_take_until(&path, ".["));
		} else if (sql_skip(&path, "['")) {
			json = member_of(call->context, json, sql_take_until(&path, "'"));
			is_sound = sql_skip(&path, "']");
		} else if ((is_sound = sql_skip(&path, "["))) {
			json = item_of(json, sql_convert(call->context, &sql_string, &sql_int,
							 sql_of_bytes(sql_take_until(&path, "]")))
						     .integer);
			is_sound = sql_skip(&path, "]");
		}
	}
	if (!is_sound)
		sql_fail(call->context, "'%.*s' is no path like $.user.tags[0]",
			 SQL_SHOWN(args[1].bytes));
	return give_json(call, json);
}

struct conversion {
	struct sql_context *context;
	const struct spw_type *type;
	union sql_value value;
};

static void convert_text(void *argument)
{
	struct conversion *conversion = argument;

	conversion->value =
		sql_convert(conversion->context, &sql_string, conversion->type, conversion->value);
}

/* A part that does not fit its type is null. */
static struct sql_item item_from_json(struct sql_context *context, const struct spw_type *type,
				      struct spw_slice json)
{
	struct spw_json_scanner scanner = spw_json_scan(json);
	struct sql_text parts = { context };
	struct spw_json_member member;

	if (json.size == 0 || sql_starts_with(json, "n") || type->kind == SPW_KIND_NULL)
		return sql_null_item(type);
	if (!spw_kind_is_nested(type->kind)) {
		struct conversion conversion = { context, type,
						 sql_of_bytes(text_of(context, json)) };

		if (!sql_attempt(context, convert_text, &conversion))
			return sql_null_item(type);
		return (struct sql_item){ conversion.value, false };
	}
	if (!sql_starts_with(json, type->kind == SPW_KIND_ARRAY ? "[" : "{"))
		return sql_null_item(type);
	for (size_t i = 0; type->kind == SPW_KIND_STRUCT && i < type->child_count; i++)
		sql_item_put(&parts, type->children[i],
			     item_from_json(context, type->children[i],
					    member_of(context, json,
						      spw_string(type->children[i]->name))));
	while (type->kind == SPW_KIND_ARRAY && spw_json_next_item(&scanner, &member.value))
		sql_item_put(&parts, type->children[0],
			     item_from_json(context, type->children[0], member.value));
	while (type->kind == SPW_KIND_MAP && spw_json_next(&scanner, &member)) {
		const struct spw_type *const *types = type->children[0]->children;
		struct sql_item key = item_from_json(context, types[0], member.name);
		struct sql_text entry = { context };

		if (key.is_null)
			return sql_null_item(type);
		sql_item_put(&entry, types[0], key);
		sql_item_put(&entry, types[1], item_from_json(context, types[1], member.value));
		sql_item_put(&parts, type->children[0],
			     (struct sql_item){ sql_of_text(&entry), false });
	}
	return (struct sql_item){ sql_of_text(&parts), false };
}

static union sql_value from_json(struct sql_call *call, const union sql_value *args)
{
	return sql_give(call,
			item_from_json(call->context, call->expr->type, valid_json(args[0].bytes)));
}

static struct sql_expr *bind_from_json(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_parse_schema(context, sql_constant_argument(context, call, 1).bytes.data);
	return call;
}

static void add_json_string(struct sql_text *json, struct spw_slice text)
{
	struct sql_context *context = json->context;

	context->text.size = 0;
	sql_check(context, spw_string_print(context->env, &context->text, text));
	sql_text_add(json, spw_buffer_slice(&context->text));
}

/* Spark writes a time to the millisecond. */
static void add_json_time(struct sql_text *json, const struct spw_type *type, union sql_value value)
{
	int64_t time = sql_convert(json->context, type, &sql_timestamp, value).integer;
	int64_t days = sql_floor_divide(time, SQL_DAY);
	int milliseconds = (int)((time - days * SQL_DAY) / 1000);
	struct spw_date date = spw_date_of(days);

	sql_text_print(json, "\"%04d-%02u-%02uT%02d:%02d:%02d.%03d%s\"", (int)date.year, date.month,
		       date.day, milliseconds / 3600000, milliseconds / 60000 % 60,
		       milliseconds / 1000 % 60, milliseconds % 1000, type->zoned ? "Z" : "");
}

static void add_json_scalar(struct sql_text *json, const struct spw_type *type,
			    union sql_value value, bool is_name)
{
	struct sql_text text = { json->context };
	bool is_literal;

	sql_text_add(&text, sql_value_text(json->context, type, value, &is_literal));
	if (is_literal && !is_name)
		sql_text_add(json, sql_text_slice(&text));
	else
		add_json_string(json, sql_text_slice(&text));
}

static void add_json(struct sql_text *json, const struct spw_type *type, struct sql_item item);

/* As in Spark, a struct leaves out the fields that are null. */
static void add_json_parts(struct sql_text *json, const struct spw_type *type,
			   struct spw_slice parts)
{
	const char *separator = "";

	sql_text_write(json, type->kind == SPW_KIND_ARRAY ? "[" : "{");
	for (size_t i = 0; parts.size > 0; i++) {
		const struct spw_type *own = sql_part_type(type, i);
		struct sql_item part = sql_item_take(own, &parts);

		if (part.is_null && type->kind == SPW_KIND_STRUCT)
			continue;
		sql_text_write(json, separator);
		separator = ",";
		if (type->kind == SPW_KIND_STRUCT)
			add_json_string(json, spw_string(own->name));
		if (type->kind == SPW_KIND_MAP) {
			struct spw_slice entry = part.value.bytes;

			add_json_scalar(json, own->children[0],
					sql_item_take(own->children[0], &entry).value, true);
			own = own->children[1];
			part = sql_item_take(own, &entry);
		}
		sql_text_write(json, type->kind == SPW_KIND_ARRAY ? "" : ":");
		add_json(json, own, part);
	}
	sql_text_write(json, type->kind == SPW_KIND_ARRAY ? "]" : "}");
}

static void add_json(struct sql_text *json, const struct spw_type *type, struct sql_item item)
{
	if (item.is_null)
		sql_text_write(json, "null");
	else if (spw_kind_is_nested(type->kind))
		add_json_parts(json, type, item.value.bytes);
	else if (type->kind == SPW_KIND_TIMESTAMP)
		add_json_time(json, type, item.value);
	else
		add_json_scalar(json, type, item.value, false);
}

static union sql_value to_json(struct sql_call *call, const union sql_value *args)
{
	struct sql_text json = { call->context };

	add_json_parts(&json, sql_arg_type(call, 0), args[0].bytes);
	return sql_of_text(&json);
}

static struct sql_expr *bind_to_json(struct sql_context *context, struct sql_expr *call)
{
	if (!spw_kind_is_nested(sql_arg(call, 0)->type->kind))
		sql_refuse_argument(context, call, 0, "a struct, an array or a map");
	return call;
}

const struct sql_function sql_json[] = {
	{ "get_json_object", "string json, string path -> string",
	  "The value at a path such as `'$.user.tags[0]'`, or null.", get_json_object },
	{ "$json_member", "string json, string name -> string", NULL, get_member },
	{ "from_json", "string json, string schema -> any",
	  "Reads JSON as a type, or as fields like `'id bigint, tags array<string>'`.", from_json,
	  .bind = bind_from_json },
	{ "to_json", "any nested -> string", "Writes JSON.", to_json, .bind = bind_to_json },
	{ "json_array_length", "string json -> int", "The items of an array.",
	  .definition = "size(from_json($1, 'array<void>'))" },
	{ "json_object_keys", "string json -> array", "The names in an object.",
	  .definition = "map_keys(from_json($1, 'map<string,void>'))" },
	{ NULL },
};
