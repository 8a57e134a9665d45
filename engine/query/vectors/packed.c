#include "engine/query/vectors/packed.h"

#include "formats/columns/cell.h"

#include <spillway/sql_tree.h>

/* NOLINTNEXTLINE(misc-redundant-expression): the public constant must follow the other. */
static_assert(SPW_PACKED_HEAD == SPW_VARINT_BOUND, "a head is a varint");

bool spw_packed_take(struct spw_slice *row, struct spw_slice *value)
{
	const uint8_t *bytes = row->data;
	size_t last = 0;
	struct spw_cell cell;

	/* The row may have no padding, so its head must be seen to end. */
	while (last < row->size && last < SPW_PACKED_HEAD && bytes[last] >= 0x80)
		last++;
	if (last == row->size || last == SPW_PACKED_HEAD || !spw_cell_take(row, &cell))
		return false;
	*value = cell.form == SPW_CELL_NULL ? spw_bytes(NULL, 0) : cell.text;
	return cell.form == SPW_CELL_NULL || cell.form == SPW_CELL_VALUE;
}

size_t spw_packed_head(void *out, size_t value_size, bool is_nested)
{
	uint64_t head = (uint64_t)value_size << SPW_CELL_FORM_BITS | SPW_CELL_VALUE;
	uint8_t *bytes = out;
	size_t size = 0;

	for (; head >= 0x80 || (is_nested && size + 1 < SPW_PACKED_HEAD); head >>= 7)
		bytes[size++] = (uint8_t)(head | 0x80);
	bytes[size] = (uint8_t)head;
	return size + 1;
}

static bool takes_one(const struct spw_type *type, struct spw_slice *row, struct spw_slice *value);

static bool has_parts_of(const struct spw_type *type, struct spw_slice parts)
{
	struct spw_slice part;
	bool fits = true;

	if (type->kind != SPW_KIND_STRUCT) {
		while (fits && parts.size > 0)
			fits = takes_one(type->children[0], &parts, &part);
		return fits;
	}
	for (size_t i = 0; i < type->child_count && fits; i++)
		fits = takes_one(type->children[i], &parts, &part);
	return fits && parts.size == 0;
}

static bool takes_one(const struct spw_type *type, struct spw_slice *row, struct spw_slice *value)
{
	if (!spw_packed_take(row, value))
		return false;
	if (value->data == NULL || spw_kind_has_bytes(type->kind))
		return true;
	if (spw_kind_is_nested(type->kind))
		return has_parts_of(type, *value);
	if (type->kind == SPW_KIND_BOOLEAN)
		return value->size == 1 && *(const uint8_t *)value->data <= 1;
	return type->kind != SPW_KIND_NULL && value->size == type->width;
}

struct sql_item sql_item_take_checked(struct sql_context *context, const struct spw_type *type,
				      struct spw_slice *row)
{
	struct spw_slice value;

	if (!takes_one(type, row, &value))
		sql_fail(context, "a packed row has no %.200s where it should",
			 sql_type_name(context, type));
	if (value.data == NULL)
		return sql_null_item(type);
	return (struct sql_item){ sql_value_load(type, value), false };
}
