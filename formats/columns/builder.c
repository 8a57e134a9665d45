#include "formats/columns/builder.h"

#include <assert.h>

int spw_builder_init(struct spw_env *env, struct spw_builder *builder, const struct spw_type *type)
{
	size_t count = type->child_count;
	int rc;

	builder->type = type;
	rc = spw_builder_grow(env, builder, 1);
	if (rc < 0 || count == 0)
		return rc;
	builder->children = spw_new(env, count * sizeof(*builder->children));
	builder->child_vectors = spw_new(env, count * sizeof(*builder->child_vectors));
	if (builder->children == NULL || builder->child_vectors == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_builder_init(env, &builder->children[i], type->children[i]);
	return rc;
}

void spw_builder_release(struct spw_env *env, struct spw_builder *builder)
{
	for (size_t i = 0; builder->children != NULL && i < builder->type->child_count; i++)
		spw_builder_release(env, &builder->children[i]);
	spw_delete(env, builder->children);
	spw_delete(env, builder->child_vectors);
	spw_buffer_release(env, &builder->validity);
	spw_buffer_release(env, &builder->offsets);
	spw_buffer_release(env, &builder->values);
	*builder = (struct spw_builder){ .type = NULL };
}

static int extend(struct spw_env *env, struct spw_buffer *buffer, size_t size, uint8_t filler)
{
	int rc = spw_buffer_reserve(env, buffer, size);

	if (rc == SPW_OK && size > buffer->size) {
		memset(buffer->data + buffer->size, filler, size - buffer->size);
		buffer->size = size;
	}
	return rc;
}

int spw_builder_grow(struct spw_env *env, struct spw_builder *builder, size_t rows)
{
	const struct spw_type *type = builder->type;
	size_t room = spw_max(builder->length + rows, builder->room + builder->room / 2);
	size_t bit_bytes = room / 8 + 1;
	int rc = extend(env, &builder->validity, bit_bytes, 0xff);

	if (rc == SPW_OK && spw_kind_has_offsets(type->kind))
		rc = extend(env, &builder->offsets, (room + 1) * sizeof(int32_t), 0);
	if (rc == SPW_OK && !spw_kind_is_nested(type->kind))
		rc = extend(env, &builder->values,
			    type->kind == SPW_KIND_BOOLEAN ? bit_bytes : room * type->width, 0);
	if (rc == SPW_OK)
		builder->room = room;
	return rc;
}

static void reset_bits(struct spw_builder *builder, size_t length)
{
	bool is_boolean = builder->type->kind == SPW_KIND_BOOLEAN;

	if (length == 0) {
		memset(builder->validity.data, 0xff, builder->length / 8 + 1);
		if (is_boolean)
			memset(builder->values.data, 0, builder->length / 8 + 1);
		builder->null_count = 0;
		return;
	}
	for (size_t row = length; row < builder->length; row++) {
		uint8_t bit = (uint8_t)(1 << row % 8);

		builder->null_count -= !spw_bit(builder->validity.data, row);
		builder->validity.data[row / 8] |= bit;
		if (is_boolean)
			builder->values.data[row / 8] &= (uint8_t)~bit;
	}
}

/* It also drops what an unfinished row has added to the bytes or to the children. */
void spw_builder_truncate(struct spw_builder *builder, size_t length)
{
	const struct spw_type *type = builder->type;
	size_t inner = spw_kind_has_offsets(type->kind)
			       ? (size_t)SPW_ITEMS(builder->offsets, int32_t)[length]
			       : length;

	assert(length <= builder->length);
	reset_bits(builder, length);
	builder->length = length;
	if (spw_kind_has_bytes(type->kind))
		builder->values.size = inner;
	for (size_t i = 0; i < type->child_count; i++)
		spw_builder_truncate(&builder->children[i], inner);
}

int spw_builder_add_null(struct spw_env *env, struct spw_builder *builder)
{
	const struct spw_type *type = builder->type;
	size_t row = builder->length;
	int rc = SPW_OK;

	assert(row < builder->room);
	for (size_t i = 0; type->kind == SPW_KIND_STRUCT && i < type->child_count; i++) {
		rc = spw_builder_reserve(env, &builder->children[i], 1);
		if (rc == SPW_OK)
			rc = spw_builder_add_null(env, &builder->children[i]);
		if (rc < 0)
			return rc;
	}
	builder->validity.data[row / 8] &= (uint8_t) ~(1 << row % 8);
	builder->null_count++;
	if (type->width > 0)
		memset(spw_builder_next(builder), 0, type->width);
	if (spw_kind_has_offsets(type->kind))
		spw_builder_end_row(builder);
	else
		builder->length++;
	return SPW_OK;
}

struct spw_vector spw_builder_vector(struct spw_builder *builder)
{
	for (size_t i = 0; i < builder->type->child_count; i++)
		builder->child_vectors[i] = spw_builder_vector(&builder->children[i]);
	return (struct spw_vector){
		.type = builder->type,
		.length = builder->length,
		.null_count = builder->null_count,
		.validity = builder->null_count > 0 ? builder->validity.data : NULL,
		.offsets = SPW_ITEMS(builder->offsets, int32_t),
		.values = builder->values.data,
		.children = builder->child_vectors,
	};
}
