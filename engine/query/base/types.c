#include "engine/query/base/types.h"

const struct spw_type sql_void = { "", SPW_KIND_NULL };
const struct spw_type sql_boolean = { "", SPW_KIND_BOOLEAN };
const struct spw_type sql_tinyint = { "", SPW_KIND_INT8, .width = 1 };
const struct spw_type sql_smallint = { "", SPW_KIND_INT16, .width = 2 };
const struct spw_type sql_int = { "", SPW_KIND_INT32, .width = 4 };
const struct spw_type sql_bigint = { "", SPW_KIND_INT64, .width = 8 };
const struct spw_type sql_float = { "", SPW_KIND_FLOAT, .width = 4 };
const struct spw_type sql_double = { "", SPW_KIND_DOUBLE, .width = 8 };
const struct spw_type sql_string = { "", SPW_KIND_STRING };
const struct spw_type sql_binary = { "", SPW_KIND_BINARY };
const struct spw_type sql_date = { "", SPW_KIND_DATE, .width = 4 };
const struct spw_type sql_timestamp = { "", SPW_KIND_TIMESTAMP, .scale = 6, .zoned = true,
					.width = 8 };
const struct spw_type sql_timestamp_ntz = { "", SPW_KIND_TIMESTAMP, .scale = 6, .width = 8 };
const struct spw_type sql_interval = { "", SPW_KIND_INTERVAL, .width = 16 };

const struct spw_type *sql_decimal(struct sql_context *context, unsigned precision, unsigned scale)
{
	struct spw_type model = { "", SPW_KIND_DECIMAL, (uint8_t)precision, (uint8_t)scale };

	assert(precision >= 1 && precision <= SPW_LONG_DECIMAL && scale <= precision);
	return sql_need(context, spw_type_new(&context->arena, model));
}

const struct spw_type *sql_as_decimal(struct sql_context *context, const struct spw_type *type)
{
	static const uint8_t digits[] = { [1] = 3, [2] = 5, [4] = 10, [8] = 20 };

	assert(spw_kind_is_exact(type->kind));
	return type->kind == SPW_KIND_DECIMAL ? type : sql_decimal(context, digits[type->width], 0);
}

const struct spw_type *sql_named(struct sql_context *context, const struct spw_type *type,
				 const char *name)
{
	struct spw_type *named = sql_need(context, spw_type_named(&context->arena, type, name));

	named->required = false;
	return named;
}

static const struct spw_type *nest(struct sql_context *context, enum spw_kind kind,
				   struct sql_list parts)
{
	const struct spw_type *type = sql_need(
		context, spw_type_nest(&context->arena, kind,
				       (const struct spw_type *const *)parts.items, parts.count));

	if (spw_type_depth(type) >= SPW_TYPE_DEPTH_LIMIT)
		sql_refuse(context, "types may be nested %d deep", SPW_TYPE_DEPTH_LIMIT);
	return type;
}

const struct spw_type *sql_array_of(struct sql_context *context, const struct spw_type *item)
{
	return nest(context, SPW_KIND_ARRAY,
		    SQL_LIST(context, sql_named(context, item, "element")));
}

const struct spw_type *sql_struct_of(struct sql_context *context, struct sql_list fields)
{
	return nest(context, SPW_KIND_STRUCT, fields);
}

/* The notation's parser knows how the parts of a map are named and marked. */
const struct spw_type *sql_map_of(struct sql_context *context, const struct spw_type *key,
				  const struct spw_type *value)
{
	const char *notation = sql_format(context, "map<%s,%s>",
					  sql_type_name(context, sql_named(context, key, "")),
					  sql_type_name(context, sql_named(context, value, "")));

	return sql_need(context, spw_type_parse(&context->arena, notation));
}

static const struct spw_type *common_decimal(struct sql_context *context, const struct spw_type *a,
					     const struct spw_type *b)
{
	unsigned whole = spw_max(a->precision - a->scale, b->precision - b->scale);
	unsigned scale = spw_min(spw_max(a->scale, b->scale), SPW_LONG_DECIMAL - whole);

	return sql_decimal(context, whole + scale, scale);
}

static const struct spw_type *common_number(struct sql_context *context, const struct spw_type *a,
					    const struct spw_type *b)
{
	static const struct spw_type *const integers[] = {
		[1] = &sql_tinyint, [2] = &sql_smallint, [4] = &sql_int, [8] = &sql_bigint
	};

	if (spw_kind_is_floating(a->kind) || spw_kind_is_floating(b->kind))
		return &sql_double;
	if (sql_is_integral(a) && sql_is_integral(b))
		return integers[spw_max(spw_type_signed_width(a), spw_type_signed_width(b))];
	return common_decimal(context, sql_as_decimal(context, a), sql_as_decimal(context, b));
}

static const struct spw_type *common_nested(struct sql_context *context, const struct spw_type *a,
					    const struct spw_type *b)
{
	struct sql_list parts = { 0 };

	if (a->kind != b->kind || a->child_count != b->child_count)
		return NULL;
	for (size_t i = 0; i < a->child_count; i++) {
		const struct spw_type *part =
			sql_common_type(context, a->children[i], b->children[i]);

		if (part == NULL)
			return NULL;
		sql_add(context, &parts, sql_named(context, part, a->children[i]->name));
	}
	if (a->kind == SPW_KIND_MAP) {
		const struct spw_type *entry = sql_at(parts, 0);

		return sql_map_of(context, entry->children[0], entry->children[1]);
	}
	return nest(context, a->kind, parts);
}

/* Text converts to the other type, or to the widest of that one's family. */
static const struct spw_type *common_with_text(const struct spw_type *other)
{
	if (sql_is_text(other))
		return &sql_string;
	if (spw_kind_is_number(other->kind))
		return sql_is_integral(other) ? &sql_bigint : &sql_double;
	return other;
}

const struct spw_type *sql_common_type(struct sql_context *context, const struct spw_type *a,
				       const struct spw_type *b)
{
	if (a->kind == SPW_KIND_NULL || b->kind == SPW_KIND_NULL)
		return a->kind == SPW_KIND_NULL ? b : a;
	if (spw_kind_is_nested(a->kind) || spw_kind_is_nested(b->kind))
		return common_nested(context, a, b);
	if (spw_type_equal(a, b))
		return a;
	if (sql_is_text(a) || sql_is_text(b))
		return common_with_text(sql_is_text(a) ? b : a);
	if (spw_kind_is_number(a->kind) && spw_kind_is_number(b->kind))
		return common_number(context, a, b);
	if (spw_type_is_moment(a) && spw_type_is_moment(b))
		return a->zoned || b->zoned ? &sql_timestamp : &sql_timestamp_ntz;
	if (a->kind >= SPW_KIND_FIXED_BINARY && b->kind >= SPW_KIND_FIXED_BINARY)
		return &sql_binary;
	return NULL;
}

bool sql_are_held_alike(const struct spw_type *a, const struct spw_type *b)
{
	if (sql_class_of(a) != sql_class_of(b) || a->scale != b->scale)
		return false;
	if (spw_kind_is_number(a->kind) || sql_is_text(a))
		return spw_kind_is_number(b->kind) || sql_is_text(b);
	return spw_type_equal(a, b) || (a->kind == SPW_KIND_TIMESTAMP && b->kind == a->kind);
}

const char *sql_type_name(struct sql_context *context, const struct spw_type *type)
{
	struct spw_type optional = *type;

	optional.required = false;
	context->text.size = 0;
	sql_check(context, spw_type_print(context->env, &context->text, &optional));
	return sql_copy(context, spw_buffer_slice(&context->text)).data;
}
