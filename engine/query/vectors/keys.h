/* engine/query/vectors/keys.h - values as the fields of keys (spillway/key.h), which sort as bytes.
 */
#ifndef SPW_ENGINE_QUERY_VECTORS_KEYS_H
#define SPW_ENGINE_QUERY_VECTORS_KEYS_H

#include "engine/query/base/expr.h"
#include "engine/query/vectors/values.h"

/* How many fields of a key a value takes. */
static inline unsigned sql_key_fields(enum sql_class class)
{
	return class == SQL_WIDE ? 2 : 1;
}

size_t sql_key_bound(enum sql_class class, union sql_value value);

/* `flags` are those of a sort key. Returns the end. Nested values are only told apart. */
uint8_t *sql_key_put(uint8_t *out, enum sql_class class, struct sql_item item, unsigned flags);

/* The reverse, for a key without flags. A string is copied into scratch memory. */
struct sql_item sql_key_take(struct sql_context *context, const struct spw_type *type,
			     struct spw_slice *key);

/* Appends a key that orders nested values too. */
void sql_order_put(struct sql_text *key, const struct spw_type *type, struct sql_item item,
		   unsigned flags);

#endif
