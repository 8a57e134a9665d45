/* engine/query/functions/maps.c - the fields of structs, and maps, which are held as arrays of key
 * and value. */
#include "engine/query/functions/families.h"

static struct sql_item field_of(const struct spw_type *type, struct spw_slice parts, int64_t index)
{
	for (int64_t i = 0; i < index; i++)
		sql_item_take(type->children[i], &parts);
	return sql_item_take(type->children[index], &parts);
}

static union sql_value take_field(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *type = sql_arg_type(call, 0);
	struct sql_text fields = { call->context };

	if (type->kind == SPW_KIND_STRUCT)
		return sql_give(call, field_of(type, args[0].bytes, args[1].integer));
	type = type->children[0];
	for (struct spw_slice parts = args[0].bytes; parts.size > 0;)
		sql_item_put(
			&fields, type->children[args[1].integer],
			field_of(type, sql_item_take(type, &parts).value.bytes, args[1].integer));
	return sql_of_text(&fields);
}

static struct sql_expr *bind_field(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *type = sql_arg(call, 0)->type;
	int64_t index = sql_constant_argument(context, call, 1).integer;

	call->type = type->kind == SPW_KIND_STRUCT
			     ? sql_named(context, type->children[index], "")
			     : sql_array_of(context, type->children[0]->children[index]);
	return call;
}

struct sql_expr *sql_field(struct sql_context *context, struct sql_expr *value, size_t index)
{
	return SQL_INVOKE(context, "$field", value, sql_integer(context, &sql_int, (int64_t)index));
}

/* The value of a key, in entries of this type. False if it is absent. */
static bool look_up(const struct spw_type *entry, struct spw_slice entries, union sql_value key,
		    struct sql_item *value)
{
	while (entries.size > 0) {
		struct spw_slice pair = sql_item_take(entry, &entries).value.bytes;

		if (sql_are_equal(entry->children[0],
				  sql_item_take(entry->children[0], &pair).value, key)) {
			*value = sql_item_take(entry->children[1], &pair);
			return true;
		}
	}
	return false;
}

static union sql_value value_of_key(struct sql_call *call, const union sql_value *args)
{
	struct sql_item value;

	return look_up(sql_arg_type(call, 0)->children[0], args[0].bytes, args[1], &value)
		       ? sql_give(call, value)
		       : sql_give_null(call);
}

static struct sql_expr *bind_lookup(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *const *types = sql_arg(call, 0)->type->children[0]->children;
	const struct spw_type *key = sql_unify(
		context, SQL_LIST(context, sql_null(context, types[0]), sql_arg(call, 1)), 0, 1);

	call->args = SQL_LIST(
		context, sql_cast(context, sql_arg(call, 0), sql_map_of(context, key, types[1])),
		sql_cast(context, sql_arg(call, 1), key));
	call->type = sql_named(context, types[1], "");
	return call;
}

static union sql_value map_from_arrays(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *entry = call->expr->type->children[0];
	struct spw_slice keys = args[0].bytes;
	struct spw_slice values = args[1].bytes;
	struct sql_text entries = { call->context };

	while (keys.size > 0 || values.size > 0) {
		struct sql_text pair = { call->context };
		struct sql_item key, other;

		if (keys.size == 0 || values.size == 0)
			sql_fail(call->context, "a map needs as many values as keys");
		key = sql_item_take(entry->children[0], &keys);
		if (key.is_null || look_up(entry, sql_text_slice(&entries), key.value, &other))
			sql_fail(call->context, "a map's key may not be null, or occur twice");
		sql_item_put(&pair, entry->children[0], key);
		sql_item_put(&pair, entry->children[1], sql_item_take(entry->children[1], &values));
		sql_item_put(&entries, entry, (struct sql_item){ sql_of_text(&pair), false });
	}
	return sql_of_text(&entries);
}

static struct sql_expr *bind_from_arrays(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_map_of(context, sql_arg(call, 0)->type->children[0],
				sql_arg(call, 1)->type->children[0]);
	return call;
}

static struct sql_expr *bind_map(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list halves[2] = { { 0 } };

	if (call->args.count % 2 != 0)
		sql_refuse(context, "map() takes keys and values in turn");
	for (size_t i = 0; i < call->args.count; i++)
		sql_add(context, &halves[i % 2], sql_arg(call, i));
	return SQL_INVOKE(context, "map_from_arrays", sql_invoke(context, "array", halves[0]),
			  sql_invoke(context, "array", halves[1]));
}

/* The variant is 0 for the keys, and 1 for the values. */
static struct sql_expr *bind_half(struct sql_context *context, struct sql_expr *call)
{
	return sql_field(context, sql_arg(call, 0), (size_t)call->function->variant);
}

static struct sql_expr *bind_entries(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *const *types = sql_arg(call, 0)->type->children[0]->children;
	struct sql_list fields = SQL_LIST(context, sql_named(context, types[0], "key"),
					  sql_named(context, types[1], "value"));

	call->type = sql_array_of(context, sql_struct_of(context, fields));
	return call;
}

static struct sql_expr *bind_from_entries(struct sql_context *context, struct sql_expr *call)
{
	struct sql_expr *entries = sql_arg(call, 0);
	const struct spw_type *entry = entries->type->children[0];

	if (entry->kind != SPW_KIND_STRUCT || entry->child_count != 2)
		sql_refuse_argument(context, call, 0, "an array of pairs");
	return SQL_INVOKE(context, "map_from_arrays", sql_field(context, entries, 0),
			  sql_field(context, entries, 1));
}

static struct sql_expr *bind_concat(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list arrays = { 0 };

	SQL_EACH (struct sql_expr, map, call->args)
		sql_add(context, &arrays, SQL_INVOKE(context, "map_entries", map));
	return SQL_INVOKE(context, "$from_entries", sql_invoke(context, "concat", arrays));
}

const struct sql_function sql_maps[] = {
	{ "map", "any keys_and_values?... -> map", "A map.", .bind = bind_map },
	{ "map_from_arrays", "array keys, array values -> map", "The same from two arrays.",
	  map_from_arrays, .bind = bind_from_arrays },
	{ "map_keys", "map entries -> array", "The keys.", .bind = bind_half },
	{ "map_values", "map entries -> array", "The values.", .bind = bind_half, .variant = 1 },
	{ "map_contains_key", "map entries, any key -> boolean", "Whether it has a key.",
	  .definition = "array_position(map_keys($1), $2) > 0" },
	{ "map_entries", "map entries -> array", "Structs of `key` and `value`.",
	  .kernel = sql_reinterpret, .bind = bind_entries },
	{ "map_from_entries", "array pairs -> map", "The reverse.",
	  .definition = "if(size(array_compact($1)) = size($1), `$from_entries`($1), NULL)" },
	{ "map_concat", "map maps... -> same", "The entries of all.", .bind = bind_concat },
	{ "str_to_map", "string text -> map", "Reads `'a:1,b:2'`.",
	  .definition = "str_to_map($1, ',')" },
	{ "str_to_map", "string text, string between_pairs -> map",
	  .definition = "str_to_map($1, $2, ':')" },
	{ "str_to_map", "string text, string between_pairs, string in_pair -> map",
	  "The same, with regular expressions for the delimiters.",
	  .definition = "`$from_entries`(transform(transform(split($1, $2), x -> split(x, $3, 2)), "
			"x -> struct(x[0], get(x, 1))))" },
	{ "$from_entries", "array pairs -> map", .bind = bind_from_entries },
	{ "$lookup", "map entries, any key -> any", NULL, value_of_key, .bind = bind_lookup },
	{ "$field", "any nested, int index -> any", NULL, take_field, .bind = bind_field },
	{ NULL },
};
