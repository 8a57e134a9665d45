#include "formats/parquet/element.h"

#define LONGEST_NAME (64 * SPW_KIB)
#define LONGEST_FIXED (1 << 28)
#define INTERVAL_SIZE 12
#define NO_CONVERTED_TYPE SPW_COUNT(converted_types)

/* The meaning of each converted type, by its number. */
static const struct spw_annotation converted_types[] = {
	{ LOGICAL_STRING },
	{ LOGICAL_MAP },
	{ LOGICAL_MAP },
	{ LOGICAL_LIST },
	{ LOGICAL_ENUM },
	{ LOGICAL_DECIMAL },
	{ LOGICAL_DATE },
	{ LOGICAL_TIME, true, 3 },
	{ LOGICAL_TIME, true, 6 },
	{ LOGICAL_TIMESTAMP, true, 3 },
	{ LOGICAL_TIMESTAMP, true, 6 },
	{ LOGICAL_INTEGER, 8, false },
	{ LOGICAL_INTEGER, 16, false },
	{ LOGICAL_INTEGER, 32, false },
	{ LOGICAL_INTEGER, 64, false },
	{ LOGICAL_INTEGER, 8, true },
	{ LOGICAL_INTEGER, 16, true },
	{ LOGICAL_INTEGER, 32, true },
	{ LOGICAL_INTEGER, 64, true },
	{ LOGICAL_JSON },
	{ LOGICAL_BSON },
	{ LOGICAL_INTERVAL },
};

/* The kinds that have no parameters, and how they are stored. Reading takes the first match. */
static const struct plain_kind {
	uint8_t kind, physical;
	struct spw_annotation annotation;
	uint8_t length;
} plain_kinds[] = {
	{ SPW_KIND_BOOLEAN, PHYSICAL_BOOLEAN },
	{ SPW_KIND_INT32, PHYSICAL_INT32 },
	{ SPW_KIND_INT64, PHYSICAL_INT64 },
	{ SPW_KIND_TIMESTAMP96, PHYSICAL_INT96 },
	{ SPW_KIND_FLOAT, PHYSICAL_FLOAT },
	{ SPW_KIND_DOUBLE, PHYSICAL_DOUBLE },
	{ SPW_KIND_BINARY, PHYSICAL_BYTES },
	{ SPW_KIND_NULL, PHYSICAL_INT32, { LOGICAL_NULL } },
	{ SPW_KIND_INT8, PHYSICAL_INT32, { LOGICAL_INTEGER, 8, true } },
	{ SPW_KIND_INT16, PHYSICAL_INT32, { LOGICAL_INTEGER, 16, true } },
	{ SPW_KIND_UINT8, PHYSICAL_INT32, { LOGICAL_INTEGER, 8, false } },
	{ SPW_KIND_UINT16, PHYSICAL_INT32, { LOGICAL_INTEGER, 16, false } },
	{ SPW_KIND_UINT32, PHYSICAL_INT32, { LOGICAL_INTEGER, 32, false } },
	{ SPW_KIND_UINT64, PHYSICAL_INT64, { LOGICAL_INTEGER, 64, false } },
	{ SPW_KIND_FLOAT16, PHYSICAL_FIXED_BYTES, { LOGICAL_FLOAT16 }, 2 },
	{ SPW_KIND_DATE, PHYSICAL_INT32, { LOGICAL_DATE } },
	{ SPW_KIND_INTERVAL, PHYSICAL_FIXED_BYTES, { LOGICAL_INTERVAL }, INTERVAL_SIZE },
	{ SPW_KIND_UUID, PHYSICAL_FIXED_BYTES, { LOGICAL_UUID }, 16 },
	{ SPW_KIND_STRING, PHYSICAL_BYTES, { LOGICAL_STRING } },
	{ SPW_KIND_STRING, PHYSICAL_BYTES, { LOGICAL_ENUM } },
	{ SPW_KIND_JSON, PHYSICAL_BYTES, { LOGICAL_JSON } },
};

static bool same_annotation(struct spw_annotation a, struct spw_annotation b)
{
	return a.logical == b.logical && a.first == b.first && a.second == b.second;
}

static bool is_time(struct spw_annotation annotation)
{
	return annotation.logical == LOGICAL_TIME || annotation.logical == LOGICAL_TIMESTAMP;
}

/* Reading */

/* A unit is a union whose members are milli-, micro- and nanoseconds. */
static uint32_t read_scale(struct spw_thrift_reader *reader, struct spw_thrift_field unit)
{
	uint32_t scale = 0;

	for (unit = spw_thrift_struct(reader, unit); spw_thrift_next(reader, &unit);) {
		scale = unit.id >= 1 && unit.id <= 3 ? 3 * (uint32_t)unit.id : 0;
		spw_thrift_skip(reader, unit);
	}
	return scale;
}

static void read_logical(struct spw_thrift_reader *reader, struct spw_thrift_field member,
			 struct spw_annotation *annotation)
{
	for (member = spw_thrift_struct(reader, member); spw_thrift_next(reader, &member);) {
		struct spw_thrift_field field = spw_thrift_struct(reader, member);
		bool has_numbers;

		annotation->logical = member.id > 0 && member.id <= LOGICAL_FLOAT16 ? member.id : 0;
		has_numbers = is_time(*annotation) || member.id == LOGICAL_DECIMAL ||
			      member.id == LOGICAL_INTEGER;
		while (spw_thrift_next(reader, &field)) {
			if (has_numbers && field.id == 1)
				annotation->first = spw_thrift_count(reader, field, INT32_MAX);
			else if (has_numbers && field.id == 2)
				annotation->second =
					is_time(*annotation)
						? read_scale(reader, field)
						: spw_thrift_count(reader, field, INT32_MAX);
			else
				spw_thrift_skip(reader, field);
		}
	}
}

void spw_element_read(struct spw_thrift_reader *reader, struct spw_arena *arena,
		      struct spw_buffer *scratch, struct spw_element *element)
{
	struct spw_thrift_field field = { 0 };
	struct spw_annotation decimal = { LOGICAL_DECIMAL };
	uint64_t converted = NO_CONVERTED_TYPE;

	*element = (struct spw_element){ .physical = PHYSICAL_NONE };
	scratch->size = 0;
	while (spw_thrift_next(reader, &field)) {
		if (field.id == ELEMENT_PHYSICAL)
			element->physical = spw_thrift_count(reader, field, PHYSICAL_FIXED_BYTES);
		else if (field.id == ELEMENT_LENGTH)
			element->length = (uint32_t)spw_thrift_integer(reader, field);
		else if (field.id == ELEMENT_REPETITION)
			element->repetition = spw_thrift_count(reader, field, REPETITION_REPEATED);
		else if (field.id == ELEMENT_CHILDREN)
			element->children = spw_thrift_count(reader, field, INT32_MAX);
		else if (field.id == ELEMENT_CONVERTED)
			converted = (uint64_t)spw_thrift_integer(reader, field);
		else if (field.id == ELEMENT_SCALE)
			decimal.first = (uint32_t)spw_thrift_integer(reader, field);
		else if (field.id == ELEMENT_PRECISION)
			decimal.second = (uint32_t)spw_thrift_integer(reader, field);
		else if (field.id == ELEMENT_LOGICAL)
			read_logical(reader, field, &element->annotation);
		else if (field.id != ELEMENT_NAME)
			spw_thrift_skip(reader, field);
		else if (!spw_thrift_binary(reader, field, scratch, LONGEST_NAME))
			spw_thrift_refuse(reader, "a column's name is longer than 64 KiB");
	}
	if (element->annotation.logical == LOGICAL_NONE && converted < NO_CONVERTED_TYPE)
		element->annotation = converted_types[converted].logical == LOGICAL_DECIMAL
					      ? decimal
					      : converted_types[converted];
	if (element->physical != PHYSICAL_FIXED_BYTES)
		element->length = 0;
	else if (element->length == 0 || element->length > LONGEST_FIXED)
		spw_thrift_refuse(reader, "a column of fixed length has no proper length");
	if (reader->rc == SPW_OK &&
	    (element->name = spw_arena_string(arena, spw_buffer_slice(scratch))) == NULL)
		reader->rc = SPW_EMEMORY;
}

static const struct plain_kind *find_plain(const struct spw_element *element,
					   struct spw_annotation annotation)
{
	for (size_t i = 0; i < SPW_COUNT(plain_kinds); i++) {
		if (plain_kinds[i].physical == element->physical &&
		    plain_kinds[i].length == element->length &&
		    same_annotation(plain_kinds[i].annotation, annotation))
			return &plain_kinds[i];
	}
	return NULL;
}

static bool holds_decimals(unsigned physical)
{
	return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64 ||
	       physical == PHYSICAL_BYTES || physical == PHYSICAL_FIXED_BYTES;
}

struct spw_type spw_element_type(const struct spw_element *element)
{
	struct spw_annotation annotation = element->annotation;
	const struct plain_kind *plain = find_plain(element, annotation);
	bool is_short = annotation.logical == LOGICAL_TIME && annotation.second == 3;

	if (annotation.logical == LOGICAL_NULL)
		return (struct spw_type){ .kind = SPW_KIND_NULL };
	/* The precision may be past the limit. Reading such a column is refused. */
	if (annotation.logical == LOGICAL_DECIMAL && holds_decimals(element->physical))
		return (struct spw_type){ .kind = SPW_KIND_DECIMAL,
					  .precision = spw_clamp(
						  spw_max(annotation.first, annotation.second), 1,
						  SPW_LONG_DECIMAL),
					  .scale = spw_min(annotation.first, SPW_LONG_DECIMAL) };
	if (is_time(annotation) && annotation.second != 0 &&
	    element->physical == (is_short ? PHYSICAL_INT32 : PHYSICAL_INT64))
		return (struct spw_type){ .kind = annotation.logical == LOGICAL_TIME
							  ? SPW_KIND_TIME
							  : SPW_KIND_TIMESTAMP,
					  .scale = (uint8_t)annotation.second,
					  .zoned = annotation.first != 0 };
	if (plain == NULL)
		plain = find_plain(element, (struct spw_annotation){ LOGICAL_NONE });
	return (struct spw_type){ .kind = plain != NULL ? plain->kind : SPW_KIND_FIXED_BINARY,
				  .width = element->length };
}

uint32_t spw_element_width(const struct spw_element *element)
{
	static const uint8_t widths[PHYSICAL_NONE + 1] = {
		[PHYSICAL_BOOLEAN] = 1, [PHYSICAL_INT32] = 4, [PHYSICAL_INT64] = 8,
		[PHYSICAL_INT96] = 12,  [PHYSICAL_FLOAT] = 4, [PHYSICAL_DOUBLE] = 8,
	};

	return widths[element->physical] + element->length;
}

/* Writing */

struct spw_element spw_element_of(const struct spw_type *type)
{
	enum { INT32_DIGITS = 9 };
	struct spw_element element = { .name = type->name,
				       .physical =
					       type->width == 4 ? PHYSICAL_INT32 : PHYSICAL_INT64 };
	const struct plain_kind *plain = plain_kinds;

	if (type->kind == SPW_KIND_DECIMAL) {
		element.annotation =
			(struct spw_annotation){ LOGICAL_DECIMAL, type->scale, type->precision };
		if (type->precision <= INT32_DIGITS)
			element.physical = PHYSICAL_INT32;
	} else if (type->kind == SPW_KIND_TIME || type->kind == SPW_KIND_TIMESTAMP) {
		element.annotation =
			(struct spw_annotation){ type->kind == SPW_KIND_TIME ? LOGICAL_TIME
									     : LOGICAL_TIMESTAMP,
						 type->zoned, type->scale };
	} else if (type->kind != SPW_KIND_FIXED_BINARY) {
		while (plain->kind != type->kind)
			plain++;
		return (struct spw_element){ .name = type->name,
					     .physical = plain->physical,
					     .length = plain->length,
					     .annotation = plain->annotation };
	}
	if (type->kind == SPW_KIND_FIXED_BINARY || type->width > sizeof(int64_t)) {
		element.physical = PHYSICAL_FIXED_BYTES;
		element.length = type->width;
	}
	return element;
}

static void write_converted(struct spw_thrift_writer *writer, struct spw_annotation annotation)
{
	struct spw_annotation sought = annotation;
	size_t number = 0;

	/* The specification gives local times the converted types of zoned ones. */
	if (is_time(annotation))
		sought.first = true;
	if (annotation.logical == LOGICAL_DECIMAL)
		sought = (struct spw_annotation){ LOGICAL_DECIMAL };
	while (number < NO_CONVERTED_TYPE && !same_annotation(converted_types[number], sought))
		number++;
	if (number < NO_CONVERTED_TYPE)
		spw_thrift_put_integer(writer, ELEMENT_CONVERTED, THRIFT_I32, (int64_t)number);
	if (annotation.logical == LOGICAL_DECIMAL) {
		spw_thrift_put_integer(writer, ELEMENT_SCALE, THRIFT_I32, annotation.first);
		spw_thrift_put_integer(writer, ELEMENT_PRECISION, THRIFT_I32, annotation.second);
	}
}

static void write_logical(struct spw_thrift_writer *writer, struct spw_annotation annotation)
{
	spw_thrift_begin(writer, ELEMENT_LOGICAL);
	spw_thrift_begin(writer, annotation.logical);
	if (annotation.logical == LOGICAL_DECIMAL) {
		spw_thrift_put_integer(writer, 1, THRIFT_I32, annotation.first);
		spw_thrift_put_integer(writer, 2, THRIFT_I32, annotation.second);
	} else if (annotation.logical == LOGICAL_INTEGER) {
		spw_thrift_put_integer(writer, 1, THRIFT_I8, annotation.first);
		spw_thrift_put_boolean(writer, 2, annotation.second != 0);
	} else if (is_time(annotation)) {
		spw_thrift_put_boolean(writer, 1, annotation.first != 0);
		spw_thrift_begin(writer, 2);
		spw_thrift_begin(writer, (int)annotation.second / 3);
		spw_thrift_end(writer);
		spw_thrift_end(writer);
	}
	spw_thrift_end(writer);
	spw_thrift_end(writer);
}

void spw_element_write(struct spw_thrift_writer *writer, const struct spw_element *element,
		       bool is_root)
{
	unsigned logical = element->annotation.logical;

	spw_thrift_begin(writer, SPW_THRIFT_ITEM);
	if (element->physical != PHYSICAL_NONE)
		spw_thrift_put_integer(writer, ELEMENT_PHYSICAL, THRIFT_I32, element->physical);
	if (element->physical == PHYSICAL_FIXED_BYTES)
		spw_thrift_put_integer(writer, ELEMENT_LENGTH, THRIFT_I32, element->length);
	if (!is_root)
		spw_thrift_put_integer(writer, ELEMENT_REPETITION, THRIFT_I32, element->repetition);
	spw_thrift_put_binary(writer, ELEMENT_NAME, spw_string(element->name));
	if (element->physical == PHYSICAL_NONE)
		spw_thrift_put_integer(writer, ELEMENT_CHILDREN, THRIFT_I32, element->children);
	write_converted(writer, element->annotation);
	if (logical != LOGICAL_NONE && logical != LOGICAL_INTERVAL)
		write_logical(writer, element->annotation);
	spw_thrift_end(writer);
}
