#include "engine/query/vectors/vector.h"

#include "formats/columns/cell.h"

/* Moves values without caring for their class. */
typedef uint64_t __attribute__((may_alias)) word;
typedef spw_int128 __attribute__((may_alias)) double_word;

void sql_null_set(struct sql_context *context, struct sql_vector *vector,
		  const struct spw_type *type, size_t row, size_t count)
{
	if (vector->nulls == NULL)
		vector->nulls = sql_take_zeros(context, count);
	vector->nulls[row] = true;
	sql_value_set(*vector, sql_class_of(type), row, sql_null_item(type).value);
}

SPW_HOT static void fill_words(word *words, word value, size_t count)
{
	for (size_t i = 0; i < sql_strides(count); i++)
		words[i] = value;
}

struct sql_vector sql_repeat(struct sql_context *context, enum sql_class class,
			     struct sql_item item, size_t count)
{
	struct sql_vector vector = sql_vector_new(context, class, count);

	if (sql_size_of(class) == sizeof(word)) {
		fill_words(vector.data, (word)item.value.integer, count);
	} else {
		for (size_t i = 0; i < count; i++)
			((double_word *)vector.data)[i] = item.value.wide;
	}
	if (item.is_null)
		vector.nulls = memset(sql_take(context, count), true, count);
	return vector;
}

struct sql_vector sql_gather(struct sql_context *context, enum sql_class class,
			     struct sql_vector from, const uint32_t *rows, size_t count)
{
	struct sql_vector to = sql_vector_new(context, class, count);

	if (sql_size_of(class) == sizeof(word)) {
		for (size_t i = 0; i < count; i++)
			((word *)to.data)[i] = ((const word *)from.data)[rows[i]];
	} else {
		for (size_t i = 0; i < count; i++)
			((double_word *)to.data)[i] = ((const double_word *)from.data)[rows[i]];
	}
	if (from.nulls == NULL)
		return to;
	to.nulls = sql_take(context, count);
	for (size_t i = 0; i < count; i++)
		to.nulls[i] = from.nulls[rows[i]];
	if (memchr(to.nulls, true, count) == NULL)
		to.nulls = NULL;
	return to;
}

void sql_scatter(enum sql_class class, struct sql_vector to, struct sql_vector from,
		 const uint32_t *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		sql_value_set(to, class, rows[i], sql_value_at(from, class, i));
		to.nulls[rows[i]] = sql_is_null_at(from, i);
	}
}

const uint32_t *sql_full_rows(struct sql_context *context, const struct sql_vector *vectors,
			      size_t vector_count, size_t *count)
{
	uint8_t *nulls = NULL;
	size_t total = *count;
	uint32_t *rows;

	for (size_t i = 0; i < vector_count; i++) {
		if (vectors[i].nulls != NULL && nulls == NULL)
			nulls = sql_take_zeros(context, total);
		for (size_t row = 0; vectors[i].nulls != NULL && row < total; row++)
			nulls[row] |= vectors[i].nulls[row];
	}
	if (nulls == NULL)
		return NULL;
	rows = sql_rows_new(context, total);
	*count = 0;
	for (uint32_t row = 0; row < total; row++) {
		rows[*count] = row;
		*count += !nulls[row];
	}
	return *count < total ? rows : NULL;
}

/* From tables */

SPW_HOT static void widen(int64_t *restrict to, const int32_t *restrict from, size_t count)
{
	for (size_t i = 0; i < sql_strides(count); i++)
		to[i] = from[i];
}

static void import_strings(struct spw_slice *to, const struct spw_vector *from,
			   const uint32_t *rows, size_t count)
{
	const char *text = from->values != NULL ? from->values : sql_no_bytes().data;
	const int32_t *offsets = from->offsets;

	for (size_t i = 0; i < count; i++) {
		size_t row = rows != NULL ? rows[i] : i;

		to[i] = spw_bytes(text + offsets[row], (size_t)(offsets[row + 1] - offsets[row]));
	}
}

static union sql_value import_value(struct sql_context *context, const struct spw_vector *from,
				    size_t row)
{
	struct spw_slice packed;
	struct spw_cell cell;

	if (from->type->kind == SPW_KIND_BOOLEAN)
		return sql_of_integer(spw_bit(from->values, row));
	if (!spw_kind_is_nested(from->type->kind))
		return sql_value_load(from->type, spw_vector_bytes(from, row));
	context->text.size = 0;
	sql_check(context, spw_value_pack(context->env, &context->text, from, row));
	packed = spw_buffer_slice(&context->text);
	spw_cell_take(&packed, &cell);
	return sql_of_bytes(sql_take_copy(context, cell.text));
}

struct sql_vector sql_import(struct sql_context *context, const struct spw_vector *from,
			     const uint32_t *rows, size_t count)
{
	const struct spw_type *type = from->type;
	enum sql_class class = sql_class_of(type);
	bool is_word = type->width == sizeof(word) && sql_size_of(class) == sizeof(word);
	struct sql_vector to = { .data = (void *)from->values };

	if (type->kind == SPW_KIND_NULL)
		return sql_repeat(context, class, sql_null_item(type), count);
	if (is_word && rows == NULL && from->null_count == 0)
		return to;
	to = sql_vector_new(context, class, count);
	if (is_word) {
		for (size_t i = 0; i < count; i++)
			((word *)to.data)[i] =
				((const word *)from->values)[rows != NULL ? rows[i] : i];
	} else if (type->width == sizeof(int32_t) && class == SQL_INTEGER &&
		   !spw_kind_is_unsigned(type->kind)) {
		if (rows == NULL)
			widen(to.integers, from->values, count);
		for (size_t i = 0; rows != NULL && i < count; i++)
			to.integers[i] = ((const int32_t *)from->values)[rows[i]];
	} else if (spw_kind_has_bytes(type->kind)) {
		import_strings(to.bytes, from, rows, count);
	} else {
		for (size_t i = 0; i < count; i++)
			sql_value_set(to, class, i,
				      import_value(context, from, rows != NULL ? rows[i] : i));
	}
	for (size_t i = 0; from->null_count > 0 && i < count; i++) {
		if (spw_vector_is_null(from, rows != NULL ? rows[i] : i))
			sql_null_set(context, &to, type, i, count);
	}
	return to;
}
