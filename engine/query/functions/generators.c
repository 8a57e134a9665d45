/* engine/query/functions/generators.c - functions that give rows. Each explodes an array. */
#include "engine/query/functions/families.h"

static struct sql_expr *bind_generator(struct sql_context *context, struct sql_expr *call)
{
	const struct spw_type *type = sql_arg(call, 0)->type;

	if (call->function->variant & SQL_SPREADS_FIELDS) {
		if (type->kind != SPW_KIND_ARRAY || type->children[0]->kind != SPW_KIND_STRUCT)
			sql_refuse_argument(context, call, 0, "an array of structs");
	} else if (type->kind != SPW_KIND_ARRAY && type->kind != SPW_KIND_MAP) {
		sql_refuse_argument(context, call, 0, "an array or a map");
	}
	call->type = type->children[0];
	return call;
}

/* Adds a name such as col0, and a value, to the arguments of named_struct(). */
static void add_field(struct sql_context *context, struct sql_list *fields, const char *prefix,
		      struct sql_expr *value)
{
	const char *name = sql_format(context, "%s%zu", prefix, fields->count / 2);

	sql_add_all(context, fields,
		    SQL_LIST(context, sql_literal(context, spw_string(name)), value));
}

static struct sql_expr *bind_stack(struct sql_context *context, struct sql_expr *call)
{
	int64_t count = sql_constant_argument(context, call, 0).integer;
	struct sql_list rows = { 0 };
	size_t width;

	if (count < 1 || count > SQL_BATCH_ROWS)
		sql_refuse(context, "stack() makes from 1 to %d rows", SQL_BATCH_ROWS);
	width = (call->args.count - 2) / (size_t)count + 1;
	for (size_t next = 1; rows.count < (size_t)count;) {
		struct sql_list fields = { 0 };

		for (size_t i = 0; i < width; i++, next++)
			add_field(context, &fields, "col",
				  next < call->args.count ? sql_arg(call, next)
							  : sql_null(context, &sql_void));
		sql_add(context, &rows, sql_invoke(context, "named_struct", fields));
	}
	return SQL_INVOKE(context, "inline", sql_invoke(context, "array", rows));
}

static struct sql_expr *bind_json_tuple(struct sql_context *context, struct sql_expr *call)
{
	struct sql_list fields = { 0 };

	for (size_t i = 1; i < call->args.count; i++)
		add_field(context, &fields, "c",
			  SQL_INVOKE(context, "$json_member", sql_arg(call, 0), sql_arg(call, i)));
	return SQL_INVOKE(
		context, "inline",
		SQL_INVOKE(context, "array", sql_invoke(context, "named_struct", fields)));
}

#define GENERATOR(names, summary, options)                                                         \
	{                                                                                          \
		names, "any array -> rows", summary, .bind = bind_generator,                       \
						     .flags = SQL_GENERATES, .variant = (options)  \
	}

const struct sql_function sql_generators[] = {
	GENERATOR("explode unnest", "A row for each item, or for each key and value of a map.", 0),
	GENERATOR("explode_outer", "The same, with a row of null if there is none.",
		  SQL_KEEPS_EMPTY),
	GENERATOR("posexplode", "The same as `explode`, after the item's number from 0.",
		  SQL_NUMBERS_ITEMS),
	GENERATOR("posexplode_outer", "Both of those.", SQL_KEEPS_EMPTY | SQL_NUMBERS_ITEMS),
	GENERATOR("inline", "A row for each struct in an array, with a column for each field.",
		  SQL_SPREADS_FIELDS),
	GENERATOR("inline_outer", "The same, with a row of nulls if there is none.",
		  SQL_SPREADS_FIELDS | SQL_KEEPS_EMPTY),
	{ "stack", "int count, any values... -> rows", "Deals the values into so many rows.",
	  .bind = bind_stack },
	{ "json_tuple", "string json, string names... -> rows",
	  "One row with these members of an object.", .bind = bind_json_tuple },
	{ NULL },
};
