/* engine/query/vectors/keys.h - values as the fields of keys (spillway/key.h), which sort as bytes.
 */
#ifndef SPW_ENGINE_QUERY_VECTORS_KEYS_H
#define SPW_ENGINE_QUERY_VECTORS_KEYS_H

#include "engine/query/base/expr.h"
#include "engine/query/vectors/values.h"

#include <spillway/key.h>

/* How many fields of a key a value takes. */
static inline unsigned sql_key_fields(enum sql_class class)
{
	return class == SQL_WIDE ? 2 : 1;
}

static inline size_t sql_key_bound(enum sql_class class, union sql_value value)
{
	return class == SQL_BYTES ? SPW_KEY_STRING_BOUND(value.bytes.size)
				  : sql_key_fields(class) * SPW_KEY_NUMBER_BOUND;
}

/*
 * `flags` are those of a sort key. Returns the end. Nested values get keys that differ, but not in
 * their order.
 */
uint8_t *sql_key_put(uint8_t *out, enum sql_class class, struct sql_item item, unsigned flags);

/* The reverse, for a key without flags. A string is copied into scratch memory. */
struct sql_item sql_key_take(struct sql_context *context, const struct spw_type *type,
			     struct spw_slice *key);

/*
 * The same for a value that nothing will follow. Its string needs neither escapes nor an end, so it
 * is only a byte and its text, and is read back in place. Such a field is not one of
 * spillway/key.h.
 */
SPW_INLINE uint8_t *sql_last_key_put(uint8_t *out, enum sql_class class,
				     const struct sql_item *item)
{
	if (class != SQL_BYTES)
		return sql_key_put(out, class, *item, 0);
	*out++ = !item->is_null;
	spw_copy(out, item->value.bytes.data, item->value.bytes.size);
	return out + item->value.bytes.size;
}

static inline struct sql_item sql_last_key_take(struct sql_context *context,
						const struct spw_type *type, struct spw_slice *key)
{
	bool is_null;

	if (sql_class_of(type) != SQL_BYTES)
		return sql_key_take(context, type, key);
	is_null = *(const uint8_t *)spw_take_bytes(key, 1).data == 0;
	return (struct sql_item){ sql_of_bytes(*key), is_null };
}

/* Appends a key that orders nested values too. */
void sql_order_put(struct sql_text *key, const struct spw_type *type, struct sql_item item,
		   unsigned flags);

#endif
