/*
 * formats/parquet/physical.h - values as pages have them, and as vectors do.
 *
 * Most types are the same in both. Small integers are stored in four bytes. Decimals are stored as
 * integers or with the highest byte first, and intervals in milliseconds.
 */
#ifndef SPW_FORMATS_PARQUET_PHYSICAL_H
#define SPW_FORMATS_PARQUET_PHYSICAL_H

#include "formats/parquet/schema.h"

/* For a type that has a width. */
static inline bool spw_is_stored_as_is(const struct spw_type *type, unsigned physical, size_t width)
{
	return type->width == width &&
	       (type->kind != SPW_KIND_DECIMAL || physical != PHYSICAL_FIXED_BYTES);
}

/* Converts a padded value. False if the type cannot hold it. */
bool spw_value_from_stored(const struct spw_node *leaf, struct spw_slice stored, uint8_t *value);

/* Converts a padded value to the `width` bytes that spw_element_of() stores it in. */
void spw_value_to_stored(const struct spw_type *type, const uint8_t *value, uint8_t *stored,
			 size_t width);

/* Describes a value that spw_value_to_stored() would change. NULL for any other. */
const char *spw_unstorable_value(const struct spw_type *type, const uint8_t *value);

#endif
