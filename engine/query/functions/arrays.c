/* engine/query/functions/arrays.c - arrays. An array is its items as packed cells, so its functions
 * walk them. */
#include "engine/query/functions/convert.h"
#include "engine/query/functions/families.h"
#include "engine/query/vectors/keys.h"

#include <stdlib.h>

static const struct spw_type *item_type(const struct sql_call *call)
{
	return sql_arg_type(call, 0)->children[0];
}

/* Takes the first cell off, as it is. */
static struct spw_slice take_cell(const struct spw_type *type, struct spw_slice *parts)
{
	struct spw_slice start = *parts;

	sql_item_take(type, parts);
	return spw_bytes(start.data, start.size - parts->size);
}

static int64_t count_items(const struct spw_type *type, struct spw_slice parts)
{
	int64_t count = 0;

	for (; parts.size > 0; count++)
		sql_item_take(type, &parts);
	return count;
}

/* A struct is made in the same way. */
static union sql_value make_array(struct sql_call *call, const union sql_value *args)
{
	struct sql_text parts = { call->context };

	for (size_t i = 0; i < sql_arg_count(call); i++)
		sql_item_put(&parts, sql_arg_type(call, i), sql_arg_item(call, args, i));
	return sql_of_text(&parts);
}

static struct sql_expr *bind_array(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_array_of(context, sql_unify(context, call->args, 0, 1));
	return call;
}

static struct sql_expr *bind_named_struct(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list fields = { 0 };
	struct sql_list values = { 0 };

	if (call->args.count % 2 != 0)
		sql_refuse(context, "named_struct() takes names and values in turn");
	for (size_t i = 0; i < call->args.count; i += 2) {
		if (sql_arg(call, i)->type->kind != SPW_KIND_STRING)
			sql_refuse_argument(context, call, i, "a name");
		sql_add(context, &values, sql_arg(call, i + 1));
		sql_add(context, &fields,
			sql_named(context, sql_arg(call, i + 1)->type,
				  sql_constant_argument(context, call, i).bytes.data));
	}
	call->args = values;
	call->type = sql_struct_of(context, fields);
	return call;
}

static union sql_value size(struct sql_call *call, const union sql_value *args)
{
	return sql_of_integer(count_items(item_type(call), args[0].bytes));
}

static struct sql_expr *bind_size(struct sql_context *context, struct sql_expr *call)
{
	unsigned kind = sql_arg(call, 0)->type->kind;

	if (kind != SPW_KIND_ARRAY && kind != SPW_KIND_MAP)
		sql_refuse_argument(context, call, 0, "an array or a map");
	return call;
}

enum { FROM_ONE = 1, MAY_MISS = 2 };

static union sql_value take_element(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice parts = args[0].bytes;
	int64_t index = args[1].integer;

	if (sql_variant(call) & FROM_ONE)
		index += index < 0 ? count_items(item_type(call), parts) : -1;
	for (; index >= 0 && parts.size > 0; index--) {
		struct sql_item item = sql_item_take(item_type(call), &parts);

		if (index == 0)
			return sql_give(call, item);
	}
	if (!(sql_variant(call) & MAY_MISS))
		sql_fail(
			call->context,
			"an array of %lld has no item %lld; get() and try_element_at() give null instead",
			(long long)count_items(item_type(call), args[0].bytes),
			(long long)args[1].integer);
	return sql_give_null(call);
}

static struct sql_expr *bind_element(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *type = sql_arg(call, 0)->type;

	if (type->kind == SPW_KIND_STRUCT && sql_is_value(sql_arg(call, 1)) &&
	    sql_is_text(sql_arg(call, 1)->type)) {
		int field = spw_type_field(type, sql_arg(call, 1)->constant.value.bytes, 0);

		if (field >= 0)
			return sql_field(context, sql_arg(call, 0), (size_t)field);
	}
	bind_size(context, call);
	if (type->kind == SPW_KIND_MAP)
		return sql_invoke(context, "$lookup", call->args);
	call->args.items[1] = sql_cast(context, sql_arg(call, 1), &sql_int);
	call->type = type->children[0];
	return call;
}

static union sql_value slice(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice parts = args[0].bytes;
	int64_t start =
		args[1].integer + (args[1].integer < 0 ? count_items(item_type(call), parts) : -1);
	struct spw_slice kept;

	if (args[1].integer == 0 || args[2].integer < 0)
		sql_fail(call->context, "slice() counts from 1, and takes no negative length");
	for (int64_t i = 0; i < start && parts.size > 0; i++)
		take_cell(item_type(call), &parts);
	kept = parts;
	for (int64_t i = 0; start >= 0 && i < args[2].integer && parts.size > 0; i++)
		take_cell(item_type(call), &parts);
	return sql_of_bytes(spw_bytes(kept.data, kept.size - parts.size));
}

/* Where an item first occurs, from 1, or 0. */
static union sql_value position(struct sql_call *call, const union sql_value *args)
{
	struct spw_slice parts = args[0].bytes;

	for (int64_t number = 1; parts.size > 0; number++) {
		struct sql_item item = sql_item_take(item_type(call), &parts);

		if (!item.is_null && sql_are_equal(item_type(call), item.value, args[1]))
			return sql_of_integer(number);
	}
	return sql_of_integer(0);
}

static struct sql_expr *bind_position(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list arrays =
		SQL_LIST(context, sql_arg(call, 0), SQL_INVOKE(context, "array", sql_arg(call, 1)));
	const struct spw_type *type = sql_unify(context, arrays, 0, 1);

	call->args = SQL_LIST(context, arrays.items[0],
			      sql_cast(context, sql_arg(call, 1), type->children[0]));
	return call;
}

static union sql_value join(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };
	bool is_first = true;

	for (struct spw_slice parts = args[0].bytes; parts.size > 0;) {
		struct sql_item item = sql_item_take(&sql_string, &parts);

		if (item.is_null && sql_arg_count(call) < 3)
			continue;
		if (!is_first)
			sql_text_add(&out, args[1].bytes);
		sql_text_add(&out, item.is_null ? args[2].bytes : item.value.bytes);
		is_first = false;
	}
	return sql_of_text(&out);
}

static struct sql_expr *bind_join(struct sql_context *context, struct sql_expr *call)
{
	call->args.items[0] =
		sql_cast(context, sql_arg(call, 0), sql_array_of(context, &sql_string));
	return call;
}

/* Functions that rearrange or drop items */

struct entry {
	struct spw_slice cell, key;
	size_t place;
	bool is_dropped;
};

static int by_key(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	int order = spw_compare(a->key, b->key);

	return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

static int by_place(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return (a->place > b->place) - (a->place < b->place);
}

static size_t list_entries(struct sql_call *call, struct spw_slice parts, struct entry **entries)
{
	const struct spw_type *type = item_type(call);
	size_t count = (size_t)count_items(type, parts);

	*entries = sql_take(call->context, count * sizeof(**entries));
	for (size_t i = 0; i < count; i++) {
		struct spw_slice cell = take_cell(type, &parts);
		struct spw_slice rest = cell;
		struct sql_text key = { call->context };

		sql_order_put(&key, type, sql_item_take(type, &rest), 0);
		(*entries)[i] = (struct entry){ cell, sql_text_slice(&key), i };
	}
	return count;
}

static union sql_value array_of(struct sql_call *call, const struct entry *entries, size_t count,
				bool is_reversed)
{
	struct sql_text parts = { call->context };

	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &entries[is_reversed ? count - 1 - i : i];

		if (!entry->is_dropped)
			sql_text_add(&parts, entry->cell);
	}
	return sql_of_text(&parts);
}

enum rearrangement { SORT, REVERSE, COMPACT };

static union sql_value rearrange(struct sql_call *call, const union sql_value *args)
{
	struct entry *entries;
	size_t count = list_entries(call, args[0].bytes, &entries);

	if (sql_variant(call) == SORT)
		qsort(entries, count, sizeof(*entries), by_key);
	for (size_t i = 0; sql_variant(call) == COMPACT && i < count; i++)
		entries[i].is_dropped = *(const uint8_t *)entries[i].cell.data == 0;
	return array_of(call, entries, count,
			sql_variant(call) == REVERSE ||
				(sql_arg_count(call) > 1 && !args[1].integer));
}

enum set_operation { DISTINCT, INTERSECT, EXCEPT };

/*
 * Sorts the items of all arguments together. Of equal items only the first stays, and only if the
 * second array has it too for INTERSECT, or lacks it otherwise.
 */
static union sql_value operate_on_sets(struct sql_call *call, const union sql_value *args)
{
	size_t own = (size_t)count_items(item_type(call), args[0].bytes);
	struct sql_text both = { call->context };
	struct entry *entries;
	size_t count;

	for (size_t i = 0; i < sql_arg_count(call); i++)
		sql_text_add(&both, args[i].bytes);
	count = list_entries(call, sql_text_slice(&both), &entries);
	qsort(entries, count, sizeof(*entries), by_key);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && spw_compare(entries[end].key, entries[first].key) == 0; end++)
			entries[end].is_dropped = true;
		entries[first].is_dropped =
			(entries[end - 1].place >= own) != (sql_variant(call) == INTERSECT);
	}
	qsort(entries, count, sizeof(*entries), by_place);
	return array_of(call, entries, own, false);
}

static struct sql_expr *bind_sets(struct sql_context *context, struct sql_expr *call)
{
	call->type = sql_unify(context, call->args, 0, 1);
	return call;
}

static union sql_value flatten(struct sql_call *call, const union sql_value *args)
{
	struct sql_text out = { call->context };

	for (struct spw_slice parts = args[0].bytes; parts.size > 0;) {
		struct sql_item item = sql_item_take(item_type(call), &parts);

		if (item.is_null)
			return sql_give_null(call);
		sql_text_add(&out, item.value.bytes);
	}
	return sql_of_text(&out);
}

static struct sql_expr *bind_flatten(struct sql_context *context, struct sql_expr *call)
{
	call->type = call->type->children[0];
	if (call->type->kind != SPW_KIND_ARRAY)
		sql_refuse_argument(context, call, 0, "an array of arrays");
	return call;
}

static union sql_value sequence(struct sql_call *call, const union sql_value *args)
{
	int64_t usual_step = args[0].integer <= args[1].integer ? 1 : -1;
	int64_t step = sql_arg_count(call) > 2 ? args[2].integer : usual_step;
	spw_int128 distance = (spw_int128)args[1].integer - args[0].integer;
	struct sql_text parts = { call->context };

	if (distance != 0 && (step == 0 || (distance > 0) != (step > 0)))
		sql_fail(call->context, "the step of sequence() leads away from its end");
	for (spw_int128 i = 0; i <= (distance != 0 ? distance / step : 0); i++)
		sql_item_put(&parts, sql_arg_type(call, 0),
			     (struct sql_item){ sql_of_exact(args[0].integer + i * step), false });
	return sql_of_text(&parts);
}

static struct sql_expr *bind_sequence(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list ends = sql_slice(call->args, 0, 2);
	const struct spw_type *type = sql_unify(context, ends, 0, 1);

	if (!sql_is_integral(type) && type->kind != SPW_KIND_DATE)
		sql_refuse_argument(context, call, 0, "an integer or a date");
	call->type = sql_array_of(context, type);
	return call;
}

/* From a struct of arrays to an array of structs. */
static union sql_value zip(struct sql_call *call, const union sql_value *args)
{
	const struct spw_type *arrays = sql_arg_type(call, 0);
	struct spw_slice *rests = sql_take(call->context, arrays->child_count * sizeof(*rests));
	struct spw_slice fields = args[0].bytes;
	struct sql_text structs = { call->context };
	struct sql_text one = { call->context };
	size_t left = 0; /* bytes */

	for (size_t i = 0; i < arrays->child_count; i++) {
		struct sql_item array = sql_item_take(arrays->children[i], &fields);

		if (array.is_null)
			return sql_give_null(call);
		rests[i] = array.value.bytes;
		left += rests[i].size;
	}
	while (left > 0) {
		one.size = left = 0;
		for (size_t i = 0; i < arrays->child_count; i++) {
			const struct spw_type *type = arrays->children[i]->children[0];

			sql_item_put(&one, type, sql_item_take(type, &rests[i]));
			left += rests[i].size;
		}
		sql_item_put(&structs, call->expr->type->children[0],
			     (struct sql_item){ sql_of_text(&one), false });
	}
	return sql_of_text(&structs);
}

static struct sql_expr *bind_zip(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *arrays = sql_arg(call, 0)->type;
	struct sql_list fields = { 0 };

	for (size_t i = 0; i < arrays->child_count; i++) {
		const struct spw_type *array = arrays->children[i];

		if (array->kind != SPW_KIND_ARRAY)
			sql_refuse(context, "arrays_zip() takes arrays, and not %s",
				   sql_type_name(context, array));
		sql_add(context, &fields, sql_named(context, array->children[0], array->name));
	}
	call->type = sql_array_of(context, sql_struct_of(context, fields));
	return call;
}

#define ELEMENT(names, summary, options)                                                           \
	{                                                                                          \
		names, "any array, any index -> any", summary, take_element, .bind = bind_element, \
									     .variant = (options)  \
	}

const struct sql_function sql_arrays[] = {
	{ "array", "any items?... -> array", "An array.", make_array, .bind = bind_array,
	  .flags = SQL_SEES_NULLS },
	{ "named_struct", "any names_and_values... -> struct",
	  "A struct. `struct(a, b AS c)` takes the names from its arguments.", make_array,
	  .bind = bind_named_struct, .flags = SQL_SEES_NULLS },
	{ "sequence", "any first, any last, bigint step? -> array",
	  "Integers or dates, with both ends.", sequence, .bind = bind_sequence },
	{ "size cardinality array_size", "any array -> int", "The items of an array or a map.",
	  size, .bind = bind_size },
	ELEMENT("[]", NULL, 0),
	ELEMENT("get", "An item, from 0, or null. `array[index]` fails instead.", MAY_MISS),
	ELEMENT("element_at", "An item, from 1 or from -1 at the end, or a map's value.", FROM_ONE),
	ELEMENT("try_element_at", "The same, or null.", FROM_ONE | MAY_MISS),
	{ "slice", "array items, int start, int length -> same", "Some items, from 1.", slice },
	{ "array_position", "array items, any item -> bigint",
	  "Where an item first occurs, from 1, or 0.", position, .bind = bind_position },
	{ "array_contains", "array items, any item -> boolean",
	  "Whether it occurs. Null if only a null might be it.",
	  .definition =
		  "array_position($1, $2) > 0 OR if(size(array_compact($1)) < size($1), NULL, false)" },
	{ "array_join", "array items, string separator, string for_null? -> string",
	  "The items as one string.", join, .bind = bind_join },
	{ "sort_array", "array items, boolean ascending? -> same",
	  "In order, with null as the least.", rearrange, .variant = SORT },
	{ "array_min", "array items -> any", "The least item.",
	  .definition = "get(sort_array(array_compact($1)), 0)" },
	{ "array_max", "array items -> any", "The greatest item.",
	  .definition = "try_element_at(sort_array($1), -1)" },
	{ "array_compact", "array items -> same", "Without nulls.", rearrange, .variant = COMPACT },
	{ "array_distinct", "array items -> same", "Without repeats.", operate_on_sets,
	  .variant = DISTINCT },
	{ "array_union", "array a, array b -> same", "The items of either, once.",
	  .definition = "array_distinct(concat($1, $2))" },
	{ "array_intersect", "array a, array b -> same", "The items of both, once.",
	  operate_on_sets, .bind = bind_sets, .variant = INTERSECT },
	{ "array_except", "array a, array b -> same", "The items of the first alone, once.",
	  operate_on_sets, .bind = bind_sets, .variant = EXCEPT },
	{ "array_append", "array items, any item -> same", "With one more item at the end.",
	  .definition = "concat($1, array($2))" },
	{ "array_prepend", "array items, any item -> same", "The same at the start.",
	  .definition = "concat(array($2), $1)" },
	{ "array_insert", "array items, int place, any item -> same",
	  "The same at a place, from 1 or from -1 at the end. Nulls fill any gap.",
	  .definition = "CASE WHEN $2 = 0 THEN raise_error('array_insert() counts from 1') "
			"WHEN $2 > 0 THEN slice($1, 1, $2 - 1) "
			"|| array_repeat(NULL, $2 - 1 - size($1)) "
			"|| array($3) || slice($1, $2, size($1)) "
			"WHEN $2 < 0 THEN slice($1, 1, greatest(size($1) + $2 + 1, 0)) "
			"|| array($3) || array_repeat(NULL, -$2 - 1 - size($1)) "
			"|| slice($1, greatest(size($1) + $2 + 2, 1), size($1)) END" },
	{ "array_remove", "array items, any item -> same", "Without the items that equal this one.",
	  .definition = "if($2 IS NULL, NULL, filter($1, x -> NOT (x <=> $2)))" },
	{ "array_repeat", "any item, int count -> array", "So many copies.",
	  .definition =
		  "transform(slice(sequence(0, greatest($2, 0)), 2, if($2 < 0, 0, $2)), i -> $1)" },
	{ "arrays_overlap", "array a, array b -> boolean",
	  "Whether they share an item. Null if only a null might be it.",
	  .definition = "size(array_compact(array_intersect($1, $2))) > 0 OR "
			"if(size($1) > 0 AND size($2) > 0 AND "
			"exists($1 || $2, x -> x IS NULL), NULL, false)" },
	/* The binder makes this a $zip, since it alone knows the names. */
	{ "arrays_zip", "array arrays... -> array",
	  "Structs of the first items, the second and so on." },
	{ "$zip", "any arrays -> array", NULL, zip, .bind = bind_zip },
	{ "flatten", "array arrays -> same", "The arrays in an array, end to end.", flatten,
	  .bind = bind_flatten },
	{ "$reverse_array", "array items -> same", NULL, rearrange, .variant = REVERSE },
	{ NULL },
};
