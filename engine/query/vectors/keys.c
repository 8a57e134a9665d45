#include "engine/query/vectors/keys.h"

uint8_t *sql_key_put(uint8_t *out, enum sql_class class, struct sql_item item, unsigned flags)
{
	enum spw_order order = flags & SQL_DESCENDING ? SPW_DESCENDING : SPW_ASCENDING;

	if (item.is_null) {
		/* A descending null is greater than any field of either order. */
		for (unsigned i = 0; i < sql_key_fields(class); i++)
			out += spw_key_put_null(out, flags & SQL_NULLS_LAST ? SPW_DESCENDING
									    : SPW_ASCENDING);
		return out;
	}
	switch (class) {
	case SQL_INTEGER:
		return out + spw_key_put_int(out, item.value.integer, order);
	case SQL_WIDE:
		out += spw_key_put_int(out, (int64_t)(item.value.wide >> 64), order);
		return out + spw_key_put_int(out, item.value.integer ^ INT64_MIN, order);
	case SQL_REAL:
		return out + spw_key_put_float(out, item.value.real, order);
	default:
		return out + spw_key_put_string(out, item.value.bytes, order);
	}
}

struct sql_item sql_key_take(struct sql_context *context, const struct spw_type *type,
			     struct spw_slice *key)
{
	enum sql_class class = sql_class_of(type);
	struct sql_item item = { .value.wide = 0 };
	int64_t high = 0;
	void *copy;
	bool is_found;

	if (class == SQL_BYTES) {
		copy = sql_take(context, key->size);
		item.value.bytes.data = copy;
		is_found = spw_key_get_string(key, copy, &item.value.bytes.size);
	} else if (class == SQL_REAL) {
		is_found = spw_key_get_float(key, &item.value.real);
	} else {
		is_found = (class == SQL_INTEGER || spw_key_get_int(key, &high)) &&
			   spw_key_get_int(key, &item.value.integer);
	}
	if (class == SQL_WIDE)
		item.value.wide = (spw_int128)((spw_uint128)high << 64 |
					       (uint64_t)(item.value.integer ^ INT64_MIN));
	for (unsigned i = 0; !is_found && i < sql_key_fields(class); i++)
		spw_key_get_null(key);
	return is_found ? item : sql_null_item(type);
}

void sql_order_put(struct sql_text *key, const struct spw_type *type, struct sql_item item,
		   unsigned flags)
{
	enum sql_class class = sql_class_of(type);
	uint8_t *out;

	if (spw_kind_is_nested(type->kind) && !item.is_null) {
		struct sql_text parts = { key->context };

		/* The keys of the parts end themselves, so a shorter array sorts before a longer.
		 */
		for (size_t i = 0; item.value.bytes.size > 0; i++) {
			const struct spw_type *part = sql_part_type(type, i);

			sql_order_put(&parts, part, sql_item_take(part, &item.value.bytes), 0);
		}
		item.value = sql_of_text(&parts);
	}
	out = (uint8_t *)sql_text_room(key, sql_key_bound(class, item.value));
	key->size += (size_t)(sql_key_put(out, class, item, flags) - out);
}
