#include "formats/columns/cell.h"

#include "formats/json/json.h"

/* A nested cell's size is known only once it is written, so its varint always takes this much. */
#define LONG_HEAD SPW_VARINT_BOUND

static uint8_t *put_cell(uint8_t *out, unsigned form, struct spw_slice bytes)
{
	out = spw_varint_put(out, bytes.size << SPW_CELL_FORM_BITS | form);
	return bytes.size > 0 ? mempcpy(out, bytes.data, bytes.size) : out;
}

void spw_cell_pack(char **out, enum spw_cell_form form, struct spw_slice text)
{
	if (form == SPW_CELL_NULL || (text.size == 0 && form != SPW_CELL_STRING))
		*(*out)++ = '\0';
	else
		*out = (char *)put_cell((uint8_t *)*out, form, text);
}

static void put_long_head(uint8_t *out, size_t size)
{
	uint64_t head = size << SPW_CELL_FORM_BITS | SPW_CELL_VALUE;

	for (size_t i = 0; i < LONG_HEAD; i++, head >>= 7)
		out[i] = (uint8_t)((head & 0x7f) | (i + 1 < LONG_HEAD ? 0x80 : 0));
}

uint8_t *spw_value_put(uint8_t *out, const struct spw_type *type, struct spw_slice value)
{
	if (!spw_kind_is_nested(type->kind))
		return put_cell(out, SPW_CELL_VALUE, value);
	put_long_head(out, value.size);
	return mempcpy(out + LONG_HEAD, value.data, value.size);
}

static int pack_nested(struct spw_env *env, struct spw_buffer *packed,
		       const struct spw_vector *vector, size_t row)
{
	size_t start = packed->size;
	int rc = SPW_OK;

	packed->size += LONG_HEAD;
	if (vector->type->kind == SPW_KIND_STRUCT) {
		for (size_t i = 0; i < vector->type->child_count && rc == SPW_OK; i++)
			rc = spw_value_pack(env, packed, &vector->children[i], row);
	} else {
		for (int32_t i = vector->offsets[row]; i < vector->offsets[row + 1] && rc == SPW_OK;
		     i++)
			rc = spw_value_pack(env, packed, vector->children, (size_t)i);
	}
	put_long_head(packed->data + start, packed->size - start - LONG_HEAD);
	return rc;
}

int spw_value_pack(struct spw_env *env, struct spw_buffer *packed, const struct spw_vector *vector,
		   size_t row)
{
	static const uint8_t booleans[SPW_PADDING] = { false, true };
	unsigned kind = vector->type->kind;
	bool is_null = spw_vector_is_null(vector, row);
	struct spw_slice value = spw_bytes(booleans, 0);
	uint8_t *out;
	int rc = SPW_OK;

	if (!is_null && kind == SPW_KIND_BOOLEAN)
		value = spw_bytes(&booleans[spw_bit(vector->values, row)], 1);
	else if (!is_null && !spw_kind_is_nested(kind))
		value = spw_vector_bytes(vector, row);
	if (packed->size + LONG_HEAD + value.size > packed->capacity)
		rc = spw_buffer_grow(env, packed, LONG_HEAD + value.size);
	if (rc < 0)
		return rc;
	if (!is_null && spw_kind_is_nested(kind))
		return pack_nested(env, packed, vector, row);
	out = spw_varint_put(packed->data + packed->size,
			     is_null ? 0 : value.size << SPW_CELL_FORM_BITS | SPW_CELL_VALUE);
	spw_copy_value(out, value.data, value.size);
	packed->size = (size_t)(out - packed->data) + value.size;
	return SPW_OK;
}

static int unpack_part(struct spw_env *env, struct spw_builder *builder, struct spw_slice *parts)
{
	struct spw_cell cell;
	int rc = spw_builder_reserve(env, builder, 1);

	if (rc < 0 || !spw_cell_take(parts, &cell))
		return rc < 0 ? rc : SPW_DONE;
	if (cell.form == SPW_CELL_NULL)
		return spw_builder_add_null(env, builder);
	return spw_value_unpack(env, builder, cell.text);
}

int spw_value_unpack(struct spw_env *env, struct spw_builder *builder, struct spw_slice value)
{
	const struct spw_type *type = builder->type;
	int rc = SPW_OK;

	if (type->width > 0 && value.size == type->width) {
		spw_copy_value(spw_builder_next(builder), value.data, value.size);
		builder->length++;
	} else if (spw_kind_has_bytes(type->kind)) {
		rc = spw_builder_add_bytes(env, builder, value);
	} else if (type->kind == SPW_KIND_BOOLEAN && value.size == 1) {
		spw_builder_add_boolean(builder, *(const uint8_t *)value.data != 0);
	} else if (type->kind == SPW_KIND_STRUCT) {
		for (size_t i = 0; i < type->child_count && rc == SPW_OK; i++)
			rc = unpack_part(env, &builder->children[i], &value);
		builder->length += rc == SPW_OK;
	} else if (spw_kind_is_nested(type->kind)) {
		while (value.size > 0 && rc == SPW_OK)
			rc = unpack_part(env, builder->children, &value);
		if (rc == SPW_OK)
			spw_builder_end_row(builder);
	} else {
		rc = SPW_DONE;
	}
	return rc;
}

struct spw_cell spw_cell_of_json(struct spw_slice value, char **room)
{
	int first = value.size > 0 ? *(const char *)value.data : 'n';
	char *start = *room;

	if (first != '"')
		return (struct spw_cell){ value, first == 'n' ? SPW_CELL_NULL : SPW_CELL_JSON };
	value = spw_json_unquote(value, room);
	if (*room > start)
		spw_replace_surrogates(start, value.size);
	return (struct spw_cell){ value, SPW_CELL_STRING };
}
