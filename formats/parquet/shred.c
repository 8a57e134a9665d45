/* formats/parquet/shred.c - from vectors to the levels and values of leaves. */
#include "formats/columns/times.h"
#include "formats/parquet/physical.h"
#include "formats/parquet/stash.h"

/* The levels of an entry that is being made, and how many lists lie above it. */
struct place {
	uint8_t repetition, definition, lists;
};

static int grow(struct spw_env *env, struct spw_buffer *buffer, size_t extra)
{
	return buffer->size + extra < buffer->capacity ? SPW_OK
						       : spw_buffer_grow(env, buffer, extra);
}

static int refuse_null(struct spw_env *env, const struct spw_type *type)
{
	return spw_error_set(&env->error, SPW_EDATA, "'%s' is null in some row, and may not be",
			     type->name);
}

static int refuse_value(struct spw_env *env, const struct spw_type *type, struct spw_slice value)
{
	return spw_error_set(&env->error, SPW_EDATA,
			     "'%s' has %s, which Parquet cannot hold; cast it to a string",
			     type->name, spw_unstorable_value(type, value.data));
}

static int add_entry(struct spw_env *env, struct spw_stashed_leaf *leaf, struct place place)
{
	const uint8_t levels[] = { place.repetition, place.definition };

	for (size_t kind = 0; kind < SPW_COUNT(levels); kind++) {
		struct spw_buffer *stream = &leaf->streams[kind];
		int rc;

		if (leaf->greatest[kind] == 0)
			continue;
		rc = grow(env, stream, 1);
		if (rc < 0)
			return rc;
		stream->data[stream->size++] = levels[kind];
	}
	leaf->entries++;
	return SPW_OK;
}

SPW_INLINE uint8_t *put_bytes(uint8_t *out, struct spw_slice value)
{
	spw_store32(out, (uint32_t)value.size);
	spw_copy(out + sizeof(uint32_t), value.data, value.size);
	return out + sizeof(uint32_t) + value.size;
}

static int add_value(struct spw_env *env, struct spw_stashed_leaf *leaf,
		     const struct spw_vector *vector, size_t row)
{
	struct spw_buffer *values = &leaf->streams[SPW_VALUES];
	bool is_boolean = leaf->physical == PHYSICAL_BOOLEAN;
	struct spw_slice value = is_boolean ? spw_string("") : spw_vector_bytes(vector, row);
	size_t size = leaf->width > 0 ? leaf->width : sizeof(uint32_t) + value.size;
	int rc = grow(env, values, size);
	uint8_t *out;

	if (rc < 0)
		return rc;
	out = values->data + values->size;
	if (is_boolean)
		*out = spw_bit(vector->values, row);
	else if (leaf->width == 0)
		put_bytes(out, value);
	else if (spw_is_stored_as_is(leaf->type, leaf->physical, leaf->width))
		spw_copy_value(out, value.data, value.size);
	else if (leaf->type->kind == SPW_KIND_INTERVAL &&
		 spw_unstorable_value(leaf->type, value.data) != NULL)
		return refuse_value(env, leaf->type, value);
	else
		spw_value_to_stored(leaf->type, value.data, out, leaf->width);
	values->size += size;
	return SPW_OK;
}

/* A null or an empty list is one entry in each leaf below it. */
static int add_nothing(struct spw_env *env, const struct spw_type *type, struct place place,
		       struct spw_stashed_leaf **leaves)
{
	int rc = spw_kind_is_nested(type->kind) ? SPW_OK : add_entry(env, (*leaves)++, place);

	for (size_t i = 0; i < type->child_count && rc == SPW_OK; i++)
		rc = add_nothing(env, type->children[i], place, leaves);
	return rc;
}

/* `*leaves` is the type's first leaf, and moves past its last. */
static int add_row(struct spw_env *env, const struct spw_type *type,
		   const struct spw_vector *vector, size_t row, struct place place,
		   struct spw_stashed_leaf **leaves)
{
	struct spw_stashed_leaf *first = *leaves;
	int rc = SPW_OK;

	if (spw_vector_is_null(vector, row))
		return type->required ? refuse_null(env, type)
				      : add_nothing(env, type, place, leaves);
	place.definition += !type->required;
	if (!spw_kind_is_nested(type->kind)) {
		rc = add_entry(env, (*leaves)++, place);
		return rc < 0 ? rc : add_value(env, first, vector, row);
	}
	if (type->kind == SPW_KIND_STRUCT) {
		for (size_t i = 0; i < type->child_count && rc == SPW_OK; i++)
			rc = add_row(env, type->children[i], &vector->children[i], row, place,
				     leaves);
		return rc;
	}
	if (vector->offsets[row] == vector->offsets[row + 1])
		return add_nothing(env, type, place, leaves);
	place.definition++;
	place.lists++;
	for (int32_t i = vector->offsets[row]; i < vector->offsets[row + 1] && rc == SPW_OK; i++) {
		*leaves = first;
		rc = add_row(env, type->children[0], vector->children, (size_t)i, place, leaves);
		place.repetition = place.lists;
	}
	return rc;
}

/* Neighbouring rows of a plain column with no null among them */

static bool is_plain(const struct spw_stashed_leaf *leaf, const struct spw_vector *vector)
{
	return vector->validity == NULL && !spw_kind_is_nested(vector->type->kind) &&
	       (leaf->width == 0 || spw_is_stored_as_is(leaf->type, leaf->physical, leaf->width));
}

SPW_HOT static void put_all_bytes(uint8_t *out, const struct spw_vector *vector, size_t first,
				  size_t count)
{
	const int32_t *offsets = vector->offsets + first;
	const uint8_t *bytes = vector->values;

	for (size_t i = 0; i < count; i++)
		out = put_bytes(
			out, spw_bytes(bytes + offsets[i], (size_t)(offsets[i + 1] - offsets[i])));
}

static int add_plain(struct spw_env *env, struct spw_stashed_leaf *leaf,
		     const struct spw_vector *vector, size_t first, size_t count)
{
	struct spw_buffer *definitions = &leaf->streams[SPW_DEFINITIONS];
	struct spw_buffer *values = &leaf->streams[SPW_VALUES];
	size_t levels = leaf->greatest[SPW_DEFINITIONS] > 0 ? count : 0;
	size_t size = leaf->width > 0
			      ? count * leaf->width
			      : count * sizeof(uint32_t) + (size_t)(vector->offsets[first + count] -
								    vector->offsets[first]);
	int rc = grow(env, definitions, levels);

	if (rc == SPW_OK)
		rc = grow(env, values, size);
	if (rc < 0)
		return rc;
	memset(definitions->data + definitions->size, 1, levels);
	definitions->size += levels;
	if (leaf->width > 0)
		memcpy(values->data + values->size, spw_vector_bytes(vector, first).data, size);
	else
		put_all_bytes(values->data + values->size, vector, first, count);
	values->size += size;
	leaf->entries += count;
	return SPW_OK;
}

int spw_stash_shred(struct spw_stash *stash, const struct spw_batch *batch, size_t first,
		    size_t count)
{
	struct spw_stashed_leaf *next = stash->leaves;
	int rc = SPW_OK;

	assert(batch->column_count == stash->columns->child_count && count > 0);
	for (size_t i = 0; i < batch->column_count && rc == SPW_OK; i++) {
		const struct spw_vector *vector = &batch->columns[i];
		struct spw_stashed_leaf *leaves = next;

		if (batch->selection == NULL && is_plain(leaves, vector)) {
			rc = add_plain(stash->env, next++, vector, first, count);
			continue;
		}
		for (size_t row = first; row < first + count && rc == SPW_OK; row++) {
			next = leaves;
			rc = add_row(stash->env, stash->columns->children[i], vector,
				     spw_batch_row(batch, row), (struct place){ 0 }, &next);
		}
	}
	return rc;
}
