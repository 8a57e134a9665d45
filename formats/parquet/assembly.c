#include "formats/parquet/assembly.h"

#include "formats/parquet/physical.h"

int spw_assembly_init(struct spw_assembly *assembly, struct spw_page_pool *pool,
		      const struct spw_type *type, const char *column, struct spw_leaf **leaves)
{
	struct spw_arena *arena = &pool->file->arena;
	size_t count = type->child_count;
	int rc = SPW_OK;

	*assembly = (struct spw_assembly){ .node = spw_node_of(type), .leaf = *leaves };
	if (assembly->node->is_too_precise)
		return spw_error_set(
			&pool->env->error, SPW_EDATA,
			"%s: column '%s' has decimals of more than the limit of 38 digits; "
			"leave it out with --select",
			pool->file->window.name, column);
	if (count == 0) {
		(*leaves)++->pages = (struct spw_pages){ .pool = pool,
							 .leaf = assembly->node,
							 .column = column };
		return SPW_OK;
	}
	assembly->children = spw_arena_take(arena, count * sizeof(*assembly->children));
	assembly->child_vectors = spw_arena_take(arena, count * sizeof(*assembly->child_vectors));
	if (assembly->children == NULL || assembly->child_vectors == NULL)
		return SPW_EMEMORY;
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_assembly_init(&assembly->children[i], pool, type->children[i], column,
				       leaves);
	return rc;
}

void spw_assembly_release(struct spw_env *env, struct spw_assembly *assembly)
{
	for (size_t i = 0; assembly->children != NULL && i < assembly->node->type.child_count; i++)
		spw_assembly_release(env, &assembly->children[i]);
	spw_buffer_release(env, &assembly->validity);
	spw_buffer_release(env, &assembly->extra);
}

static struct spw_env *env_of(const struct spw_assembly *assembly)
{
	return assembly->leaf->pages.pool->env;
}

static int make_room(const struct spw_assembly *assembly, struct spw_buffer *buffer, size_t size)
{
	return spw_buffer_grow(env_of(assembly), buffer, size - spw_min(size, buffer->size));
}

/* The shape */

/* Sets the vector's length and validity. */
static int find_rows(struct spw_assembly *assembly, struct spw_vector *vector)
{
	const struct spw_leaf *leaf = assembly->leaf;
	const struct spw_node *node = assembly->node;
	const uint8_t *repetitions = leaf->levels[SPW_REPETITIONS].data;
	const uint8_t *definitions = leaf->levels[SPW_DEFINITIONS].data;
	bool has_lists = leaf->pages.leaf->repetition > 0;
	size_t size = leaf->entries / 8 + 1;
	size_t length = 0;
	size_t valid = 0;
	uint8_t *bits;
	int rc;

	vector->length = leaf->entries;
	if (leaf->value_count == leaf->entries && node->repetition == leaf->pages.leaf->repetition)
		return SPW_OK;
	rc = make_room(assembly, &assembly->validity, size);
	if (rc < 0)
		return rc;
	bits = memset(assembly->validity.data, 0, size);
	for (size_t i = 0; i < leaf->entries; i++) {
		bool starts = !has_lists || (repetitions[i] <= node->repetition &&
					     definitions[i] >= node->reached);
		bool is_valid = starts && definitions[i] >= node->defined;

		bits[length / 8] |= (uint8_t)(is_valid << length % 8);
		length += starts;
		valid += is_valid;
	}
	vector->length = length;
	vector->null_count = length - valid;
	vector->validity = valid < length ? bits : NULL;
	return SPW_OK;
}

static int find_offsets(struct spw_assembly *assembly, struct spw_vector *vector)
{
	const struct spw_leaf *leaf = assembly->leaf;
	const struct spw_node *node = assembly->node;
	const uint8_t *repetitions = leaf->levels[SPW_REPETITIONS].data;
	const uint8_t *definitions = leaf->levels[SPW_DEFINITIONS].data;
	int rc = make_room(assembly, &assembly->extra, (vector->length + 1) * sizeof(int32_t));
	int32_t *offsets = SPW_ITEMS(assembly->extra, int32_t);
	int32_t items = 0;
	size_t row = 0;

	if (rc < 0)
		return rc;
	for (size_t i = 0; i < leaf->entries; i++) {
		offsets[row] = items;
		row += repetitions[i] <= node->repetition && definitions[i] >= node->reached;
		items += repetitions[i] <= node->repetition + 1 && definitions[i] > node->defined;
	}
	offsets[row] = items;
	vector->offsets = offsets;
	return offsets[0] == 0 ? SPW_OK : SPW_DONE;
}

/* The values. A page has none for nulls, so they are moved apart, from the last to the first. */

SPW_INLINE void spread(const struct spw_vector *vector, uint8_t *values, size_t count, size_t width)
{
	for (size_t row = vector->length; row > count;) {
		row--;
		if (spw_bit(vector->validity, row))
			memcpy(values + row * width, values + --count * width, width);
		else
			memset(values + row * width, 0, width);
	}
}

static int convert(struct spw_assembly *assembly)
{
	const struct spw_node *node = assembly->node;
	const struct spw_leaf *leaf = assembly->leaf;
	const struct spw_values_out *stored = &leaf->values;
	const int32_t *offsets = SPW_ITEMS(stored->offsets, int32_t);
	uint8_t *value = assembly->extra.data;

	for (size_t i = 0; i < leaf->value_count; i++, value += node->type.width) {
		size_t start = node->width > 0 ? i * node->width : (size_t)offsets[i];
		size_t size = node->width > 0 ? node->width : (size_t)offsets[i + 1] - start;

		if (!spw_value_from_stored(node, spw_bytes(stored->bytes.data + start, size),
					   value))
			return spw_pages_damage(&leaf->pages,
						"has a value that its type cannot hold");
	}
	return SPW_OK;
}

static int place_fixed(struct spw_assembly *assembly, struct spw_vector *vector)
{
	const struct spw_node *node = assembly->node;
	bool is_ready = spw_is_stored_as_is(&node->type, node->physical, node->width);
	struct spw_buffer *values = is_ready ? &assembly->leaf->values.bytes : &assembly->extra;
	size_t count = assembly->leaf->value_count;
	size_t width = node->type.width;
	int rc = make_room(assembly, values, vector->length * width);

	if (rc == SPW_OK && !is_ready)
		rc = convert(assembly);
	if (rc < 0)
		return rc;
	if (width == sizeof(uint64_t))
		spread(vector, values->data, count, sizeof(uint64_t));
	else if (width == sizeof(uint32_t))
		spread(vector, values->data, count, sizeof(uint32_t));
	else
		spread(vector, values->data, count, width);
	vector->values = values->data;
	return SPW_OK;
}

static int place_bytes(struct spw_assembly *assembly, struct spw_vector *vector)
{
	struct spw_values_out *values = &assembly->leaf->values;
	size_t count = assembly->leaf->value_count;
	int rc = make_room(assembly, &values->offsets, (vector->length + 1) * sizeof(int32_t));
	int32_t *offsets = SPW_ITEMS(values->offsets, int32_t);

	if (rc == SPW_OK)
		rc = make_room(assembly, &values->bytes, 0);
	for (size_t row = vector->length; rc == SPW_OK && row > count; row--) {
		offsets[row] = offsets[count];
		count -= spw_bit(vector->validity, row - 1);
	}
	vector->offsets = offsets;
	vector->values = values->bytes.data;
	return rc;
}

static int place_booleans(struct spw_assembly *assembly, struct spw_vector *vector)
{
	const uint8_t *value = assembly->leaf->values.bytes.data;
	int rc = make_room(assembly, &assembly->extra, vector->length / 8 + 1);
	uint8_t *bits = assembly->extra.data;

	if (rc < 0)
		return rc;
	memset(bits, 0, vector->length / 8 + 1);
	for (size_t row = 0; row < vector->length; row++) {
		if (!spw_vector_is_null(vector, row))
			bits[row / 8] |= (uint8_t)(*value++ << row % 8);
	}
	vector->values = bits;
	return SPW_OK;
}

static int place_values(struct spw_assembly *assembly, struct spw_vector *vector)
{
	size_t count = assembly->leaf->value_count;
	unsigned kind = vector->type->kind;

	if (vector->length - vector->null_count != count || (kind == SPW_KIND_NULL && count > 0))
		return SPW_DONE;
	if (kind == SPW_KIND_NULL)
		return SPW_OK;
	if (kind == SPW_KIND_BOOLEAN)
		return place_booleans(assembly, vector);
	return spw_kind_has_bytes(kind) ? place_bytes(assembly, vector)
					: place_fixed(assembly, vector);
}

int spw_assemble(struct spw_assembly *assembly, size_t rows, struct spw_vector *vector)
{
	const struct spw_type *type = &assembly->node->type;
	int rc;

	*vector = (struct spw_vector){ .type = type, .children = assembly->child_vectors };
	rc = find_rows(assembly, vector);
	if (rc == SPW_OK && vector->length != rows)
		rc = SPW_DONE;
	if (rc == SPW_OK && type->child_count == 0)
		rc = place_values(assembly, vector);
	else if (rc == SPW_OK && type->kind != SPW_KIND_STRUCT)
		rc = find_offsets(assembly, vector);
	if (rc == SPW_DONE)
		return spw_pages_damage(&assembly->leaf->pages,
					"has levels that contradict each other");
	if (rc == SPW_OK && vector->offsets != NULL)
		rows = (size_t)vector->offsets[rows];
	for (size_t i = 0; i < type->child_count && rc == SPW_OK; i++)
		rc = spw_assemble(&assembly->children[i], rows, &assembly->child_vectors[i]);
	return rc;
}
