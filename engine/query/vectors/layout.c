#include "engine/query/vectors/layout.h"

static uint32_t width_of(const struct spw_type *type)
{
	enum sql_class class = sql_class_of(type);
	bool is_short = class == SQL_INTEGER && type->width <= sizeof(int32_t) &&
			type->kind != SPW_KIND_UINT32;

	return class == SQL_BYTES || is_short ? sizeof(int32_t) : sql_size_of(class);
}

struct sql_layout sql_layout_of(struct sql_context *context, struct sql_list columns)
{
	size_t null_bytes = columns.count / 8 + 1;
	struct sql_layout layout = { sql_new(context, columns.count * sizeof(struct sql_field)),
				     columns.count, null_bytes };
	uint8_t *null_row;

	for (size_t i = 0; i < columns.count; i++) {
		struct sql_expr *column = sql_at(columns, i);

		layout.fields[i] = (struct sql_field){ column,
						       sql_expr_class(column),
						       i,
						       layout.fixed_size,
						       width_of(column->type),
						       layout.last_string };
		if (layout.fields[i].class == SQL_BYTES)
			layout.last_string = layout.fixed_size;
		layout.fixed_size += layout.fields[i].width;
	}
	null_row = memset(sql_new(context, layout.fixed_size), 0xff, null_bytes);
	for (size_t i = 0; i < columns.count; i++) {
		layout.fields[i].fixed_size = layout.fixed_size;
		if (layout.fields[i].class == SQL_BYTES)
			spw_store32(null_row + layout.fields[i].offset, layout.fixed_size);
	}
	layout.null_row = null_row;
	return layout;
}

SPW_INLINE union sql_value value_in(const struct sql_field *field, const uint8_t *row,
				    enum sql_class class, size_t width)
{
	union sql_value value = { .wide = 0 };
	size_t start;

	if (class == SQL_BYTES) {
		start = field->previous > 0 ? spw_load32(row + field->previous) : field->fixed_size;
		return sql_of_bytes(
			spw_bytes(row + start, spw_load32(row + field->offset) - start));
	}
	if (width == sizeof(int32_t))
		return sql_of_integer((int32_t)spw_load32(row + field->offset));
	memcpy(&value, row + field->offset, width);
	return value;
}

struct sql_item sql_field_read(const struct sql_field *field, const uint8_t *row)
{
	return (struct sql_item){ value_in(field, row, field->class, field->width),
				  spw_bit(row, field->index) };
}

/* Returns whether any of the rows is null. */
SPW_INLINE bool gather(struct sql_vector to, struct sql_field field, const uint8_t *const *rows,
		       const uint32_t *picks, size_t count, enum sql_class class, size_t width)
{
	unsigned bits = 0;

	for (size_t i = 0; i < count; i++) {
		const uint8_t *row = rows[picks != NULL ? picks[i] : i];

		bits |= row[field.index / 8];
		sql_value_set(to, class, i, value_in(&field, row, class, width));
	}
	return bits >> field.index % 8 & 1;
}

struct sql_vector sql_field_gather(struct sql_context *context, const struct sql_field *field,
				   const uint8_t *const *rows, const uint32_t *picks, size_t count)
{
	struct sql_vector to = sql_vector_new(context, field->class, count);
	bool has_nulls;

	if (field->class == SQL_BYTES)
		has_nulls = gather(to, *field, rows, picks, count, SQL_BYTES, 0);
	else if (field->class == SQL_WIDE)
		has_nulls = gather(to, *field, rows, picks, count, SQL_WIDE, sizeof(spw_int128));
	else if (field->width == sizeof(int32_t))
		has_nulls = gather(to, *field, rows, picks, count, SQL_INTEGER, sizeof(int32_t));
	else
		has_nulls = gather(to, *field, rows, picks, count, SQL_INTEGER, sizeof(int64_t));
	to.nulls = has_nulls ? sql_take(context, count) : NULL;
	for (size_t i = 0; has_nulls && i < count; i++)
		to.nulls[i] = spw_bit(rows[picks != NULL ? picks[i] : i], field->index);
	return to;
}

static uint8_t *start_of(struct spw_slice row)
{
	return (uint8_t *)row.data;
}

SPW_INLINE void write_fixed(const struct spw_slice *rows, size_t offset, const char *values,
			    size_t count, size_t step, size_t width)
{
	for (size_t i = 0; i < count; i++)
		memcpy(start_of(rows[i]) + offset, values + i * step, width);
}

/* A row's size counts the strings that it has so far. */
static void write_field(struct spw_slice *rows, struct sql_field field, struct sql_vector from,
			size_t count)
{
	if (field.class == SQL_WIDE)
		write_fixed(rows, field.offset, from.data, count, field.width, sizeof(spw_int128));
	else if (field.width == sizeof(int64_t))
		write_fixed(rows, field.offset, from.data, count, field.width, sizeof(int64_t));
	else if (field.class == SQL_INTEGER)
		write_fixed(rows, field.offset, from.data, count, sizeof(int64_t), sizeof(int32_t));
	for (size_t i = 0; field.class == SQL_BYTES && i < count; i++) {
		memcpy(start_of(rows[i]) + rows[i].size, from.bytes[i].data, from.bytes[i].size);
		rows[i].size += from.bytes[i].size;
		spw_store32(start_of(rows[i]) + field.offset, (uint32_t)rows[i].size);
	}
	for (size_t i = 0; from.nulls != NULL && i < count; i++)
		start_of(rows[i])[field.index / 8] |= (uint8_t)(from.nulls[i] << field.index % 8);
}

struct spw_slice *sql_rows_write(struct sql_context *context, const struct sql_layout *layout,
				 const struct sql_vector *vectors, size_t count)
{
	struct spw_slice *rows = sql_take(context, count * sizeof(*rows));
	size_t total = count * layout->fixed_size;
	uint8_t *memory;

	for (size_t i = 0; i < count; i++)
		rows[i].size = layout->fixed_size;
	for (size_t field = 0; field < layout->count; field++) {
		for (size_t i = 0; layout->fields[field].class == SQL_BYTES && i < count; i++) {
			rows[i].size += vectors[field].bytes[i].size;
			total += vectors[field].bytes[i].size;
		}
	}
	memory = sql_take_zeros(context, total);
	for (size_t i = 0; i < count; i++) {
		size_t size = rows[i].size;

		rows[i] = spw_bytes(memory, layout->fixed_size);
		memory += size;
	}
	for (size_t field = 0; field < layout->count; field++)
		write_field(rows, layout->fields[field], vectors[field], count);
	return rows;
}
