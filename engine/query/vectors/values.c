#include "engine/query/vectors/values.h"

#include "formats/columns/cell.h"
#include "formats/columns/print.h"
#include "formats/columns/times.h"

#include <math.h>

struct spw_slice sql_no_bytes(void)
{
	static const uint8_t padding[SPW_PADDING];

	return spw_bytes(padding, 0);
}

struct sql_item sql_null_item(const struct spw_type *type)
{
	struct sql_item item = { .value.wide = 0, .is_null = true };

	if (sql_class_of(type) == SQL_BYTES)
		item.value.bytes = sql_no_bytes();
	return item;
}

int sql_compare(enum sql_class class, union sql_value a, union sql_value b)
{
	switch (class) {
	case SQL_INTEGER:
		return (a.integer > b.integer) - (a.integer < b.integer);
	case SQL_WIDE:
		return (a.wide > b.wide) - (a.wide < b.wide);
	case SQL_REAL:
		return sql_compare_reals(a.real, b.real);
	default:
		return spw_compare(a.bytes, b.bytes);
	}
}

bool sql_are_equal(const struct spw_type *type, union sql_value a, union sql_value b)
{
	if (!spw_kind_is_nested(type->kind))
		return sql_compare(sql_class_of(type), a, b) == 0;
	if (a.bytes.size != b.bytes.size)
		return false;
	for (size_t i = 0; a.bytes.size > 0; i++) {
		const struct spw_type *part = sql_part_type(type, i);
		struct sql_item left = sql_item_take(part, &a.bytes);
		struct sql_item right = sql_item_take(part, &b.bytes);

		if (left.is_null != right.is_null ||
		    (!left.is_null && !sql_are_equal(part, left.value, right.value)))
			return false;
	}
	return true;
}

static void normalize_real(const struct spw_type *type, uint8_t *stored)
{
	/* The usual NaN of each width has these highest bits, and no others. */
	static const uint16_t nan_tops[] = { [2] = 0x7e00, [4] = 0x7fc0, [8] = 0x7ff8 };
	double real = spw_floating_load(type, stored);

	if (real == 0 || isnan(real))
		memset(stored, 0, type->width);
	if (isnan(real))
		memcpy(stored + type->width - sizeof(*nan_tops), &nan_tops[type->width],
		       sizeof(*nan_tops));
}

void sql_normalize_parts(const struct spw_type *type, struct spw_slice parts)
{
	struct spw_cell cell;

	for (size_t i = 0; parts.size > 0 && spw_cell_take(&parts, &cell); i++) {
		const struct spw_type *part = sql_part_type(type, i);

		if (cell.form == SPW_CELL_NULL)
			continue;
		if (spw_kind_is_nested(part->kind))
			sql_normalize_parts(part, cell.text);
		else if (spw_kind_is_floating(part->kind))
			normalize_real(part, (uint8_t *)cell.text.data);
	}
}

union sql_value sql_value_load(const struct spw_type *type, struct spw_slice stored)
{
	struct spw_interval interval;

	switch (type->kind) {
	case SPW_KIND_BOOLEAN:
		return sql_of_integer(*(const uint8_t *)stored.data);
	case SPW_KIND_TIMESTAMP96:
		return sql_of_exact(spw_nanoseconds_of(type, stored.data));
	case SPW_KIND_INTERVAL:
		memcpy(&interval, stored.data, sizeof(interval));
		return sql_of_exact(interval.months * SQL_MONTH +
				    interval.days * (spw_int128)SQL_NANOS_PER_DAY +
				    interval.nanoseconds);
	default:
		if (spw_kind_is_floating(type->kind))
			return sql_of_real(spw_floating_load(type, stored.data));
		return sql_class_of(type) == SQL_BYTES
			       ? sql_of_bytes(stored)
			       : sql_of_exact(spw_integer_load(type, stored.data));
	}
}

static void store_timestamp96(spw_int128 nanoseconds, uint8_t *room)
{
	int64_t days =
		(int64_t)(nanoseconds / SQL_NANOS_PER_DAY) - (nanoseconds % SQL_NANOS_PER_DAY < 0);
	int64_t time = (int64_t)(nanoseconds - days * (spw_int128)SQL_NANOS_PER_DAY);

	memcpy(room, &time, sizeof(time));
	spw_store32(room + sizeof(time), (uint32_t)(days + SPW_JULIAN_DAY_OF_1970));
}

struct spw_slice sql_value_stored(const struct spw_type *type, union sql_value value, uint8_t *room)
{
	if (sql_class_of(type) == SQL_BYTES)
		return value.bytes;
	if (type->kind == SPW_KIND_INTERVAL) {
		spw_int128 rest = sql_nanoseconds_of(value.wide);
		struct spw_interval interval = { (int32_t)sql_months_of(value.wide),
						 (int32_t)(rest / SQL_NANOS_PER_DAY),
						 (int64_t)(rest % SQL_NANOS_PER_DAY) };

		memcpy(room, &interval, sizeof(interval));
	} else if (type->kind == SPW_KIND_TIMESTAMP96) {
		store_timestamp96(value.wide, room);
	} else if (type->kind == SPW_KIND_FLOAT) {
		float narrow = (float)value.real;

		memcpy(room, &narrow, sizeof(narrow));
	} else {
		/* Scans turn float16 into float, so no query has to make one. */
		assert(type->kind != SPW_KIND_FLOAT16);
		memcpy(room, &value, sizeof(value));
	}
	return spw_bytes(room, type->kind == SPW_KIND_BOOLEAN ? 1 : type->width);
}

struct sql_item sql_item_take(const struct spw_type *type, struct spw_slice *parts)
{
	struct spw_cell cell;

	if (!spw_cell_take(parts, &cell) || cell.form == SPW_CELL_NULL)
		return sql_null_item(type);
	return (struct sql_item){ sql_value_load(type, cell.text), false };
}

void sql_item_put(struct sql_text *parts, const struct spw_type *type, struct sql_item item)
{
	uint8_t room[sizeof(item.value) + SPW_PADDING];
	struct spw_slice stored =
		item.is_null ? sql_no_bytes() : sql_value_stored(type, item.value, room);
	uint8_t *out = (uint8_t *)sql_text_room(parts, SPW_VARINT_BOUND + stored.size);

	*out = SPW_CELL_NULL;
	parts->size += item.is_null ? 1 : (size_t)(spw_value_put(out, type, stored) - out);
}

static int print_nested(struct sql_context *context, const struct spw_type *type,
			struct spw_slice parts)
{
	struct spw_builder builder = { .type = NULL };
	int rc = spw_builder_init(context->env, &builder, type);

	if (rc == SPW_OK)
		rc = spw_builder_reserve(context->env, &builder, 1);
	if (rc == SPW_OK)
		rc = spw_value_unpack(context->env, &builder, parts);
	assert(rc != SPW_DONE);
	if (rc == SPW_OK) {
		struct spw_vector vector = spw_builder_vector(&builder);

		rc = spw_value_print(context->env, &context->text, &vector, 0);
	}
	spw_builder_release(context->env, &builder);
	return rc;
}

struct spw_slice sql_value_text(struct sql_context *context, const struct spw_type *type,
				union sql_value value, bool *is_literal)
{
	uint8_t room[sizeof(value) + SPW_PADDING];
	struct spw_slice stored = sql_value_stored(type, value, room);
	int32_t offsets[] = { 0, (int32_t)stored.size };
	struct spw_vector vector = { type, 1, .offsets = offsets, .values = stored.data };

	*is_literal = spw_value_is_literal(&vector, 0);
	if (sql_is_text(type))
		return stored;
	context->text.size = 0;
	if (spw_kind_is_nested(type->kind))
		sql_check(context, print_nested(context, type, stored));
	else
		sql_check(context, spw_value_print(context->env, &context->text, &vector, 0));
	return spw_buffer_slice(&context->text);
}
