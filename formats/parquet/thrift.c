#include "formats/parquet/thrift.h"

#include "formats/parquet/packing.h"

#define DEEPEST 32
#define LONG_LIST 15 /* in the place of a list's size, which then follows */
#define MALFORMED "its metadata is malformed"

void spw_thrift_seek(struct spw_thrift_reader *reader, uint64_t offset)
{
	reader->buffer->size = 0;
	reader->taken = 0;
	reader->next = offset;
}

void spw_thrift_refuse(struct spw_thrift_reader *reader, const char *fault)
{
	if (reader->rc == SPW_OK)
		reader->rc = spw_parquet_damage(reader->env, reader->file->name, fault);
}

/* Makes sure that the buffer has a byte. */
static bool fill(struct spw_thrift_reader *reader)
{
	struct spw_buffer *buffer = reader->buffer;
	size_t size;

	if (SPW_LIKELY(reader->taken < buffer->size))
		return reader->rc == SPW_OK;
	if (reader->next >= reader->end)
		spw_thrift_refuse(reader, "its metadata ends early");
	size = spw_min(reader->step, reader->end - reader->next);
	spw_thrift_seek(reader, reader->next);
	if (reader->rc == SPW_OK)
		reader->rc = spw_buffer_reserve(reader->env, buffer, size);
	if (reader->rc == SPW_OK)
		reader->rc = spw_window_peek(reader->env, reader->file, buffer->data, size,
					     reader->next);
	if (reader->rc < 0)
		return false;
	buffer->size = size;
	reader->next += size;
	return true;
}

static uint8_t take_byte(struct spw_thrift_reader *reader)
{
	return fill(reader) ? reader->buffer->data[reader->taken++] : 0;
}

static uint64_t take_varint(struct spw_thrift_reader *reader)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = take_byte(reader);

		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	spw_thrift_refuse(reader, MALFORMED);
	return 0;
}

/* Each item takes a byte at least, so no true size exceeds what is left. */
static uint64_t check_size(struct spw_thrift_reader *reader, uint64_t size)
{
	if (size > reader->end - spw_thrift_offset(reader))
		spw_thrift_refuse(reader, MALFORMED);
	return reader->rc == SPW_OK ? size : 0;
}

/* `bytes` may be NULL. */
static void take_bytes(struct spw_thrift_reader *reader, uint64_t size, struct spw_buffer *bytes)
{
	while (size > 0 && fill(reader)) {
		size_t step = spw_min(size, reader->buffer->size - reader->taken);

		if (bytes != NULL)
			reader->rc = spw_buffer_append(reader->env, bytes,
						       reader->buffer->data + reader->taken, step);
		reader->taken += step;
		size -= step;
	}
}

bool spw_thrift_next(struct spw_thrift_reader *reader, struct spw_thrift_field *field)
{
	uint8_t head = take_byte(reader);

	field->type = head & 0xf;
	if (field->type == THRIFT_STOP)
		return false;
	field->id = (int16_t)(head >> 4 != 0 ? field->id + (head >> 4)
					     : spw_unzigzag(take_varint(reader)));
	return reader->rc == SPW_OK;
}

static uint64_t take_list(struct spw_thrift_reader *reader, uint8_t *type)
{
	uint8_t head = take_byte(reader);

	*type = head & 0xf;
	return check_size(reader,
			  head >> 4 == LONG_LIST ? take_varint(reader) : (uint64_t)head >> 4);
}

static void skip_value(struct spw_thrift_reader *reader, uint8_t type, unsigned depth);

/* A boolean takes a byte in a list or a map, and none in a struct. */
static void skip_item(struct spw_thrift_reader *reader, uint8_t type, unsigned depth)
{
	skip_value(reader, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : type,
		   depth + 1);
}

static void skip_container(struct spw_thrift_reader *reader, uint8_t type, unsigned depth)
{
	struct spw_thrift_field field = { 0 };
	uint64_t count;
	uint8_t types;

	if (type == THRIFT_STRUCT) {
		while (spw_thrift_next(reader, &field))
			skip_value(reader, field.type, depth + 1);
		return;
	}
	if (type == THRIFT_MAP) {
		count = check_size(reader, take_varint(reader));
		types = count > 0 ? take_byte(reader) : 0;
	} else {
		count = take_list(reader, &types);
	}
	for (; count > 0 && reader->rc == SPW_OK; count--) {
		if (type == THRIFT_MAP)
			skip_item(reader, types >> 4, depth);
		skip_item(reader, types & 0xf, depth);
	}
}

static void skip_value(struct spw_thrift_reader *reader, uint8_t type, unsigned depth)
{
	if (type == THRIFT_STOP || type > THRIFT_UUID || depth > DEEPEST)
		spw_thrift_refuse(reader, MALFORMED);
	else if (type == THRIFT_I8)
		take_byte(reader);
	else if (type >= THRIFT_I16 && type <= THRIFT_I64)
		take_varint(reader);
	else if (type == THRIFT_DOUBLE || type == THRIFT_UUID)
		take_bytes(reader, type == THRIFT_DOUBLE ? 8 : 16, NULL);
	else if (type == THRIFT_BINARY)
		take_bytes(reader, check_size(reader, take_varint(reader)), NULL);
	else if (type > THRIFT_BINARY)
		skip_container(reader, type, depth);
}

void spw_thrift_skip(struct spw_thrift_reader *reader, struct spw_thrift_field field)
{
	skip_value(reader, field.type, 0);
}

static bool expect(struct spw_thrift_reader *reader, bool is_right)
{
	if (!is_right)
		spw_thrift_refuse(reader, MALFORMED);
	return is_right;
}

int64_t spw_thrift_integer(struct spw_thrift_reader *reader, struct spw_thrift_field field)
{
	if (!expect(reader, field.type <= THRIFT_I64) || field.type <= THRIFT_FALSE)
		return field.type == THRIFT_TRUE;
	return field.type == THRIFT_I8 ? (int8_t)take_byte(reader)
				       : spw_unzigzag(take_varint(reader));
}

uint64_t spw_thrift_count(struct spw_thrift_reader *reader, struct spw_thrift_field field,
			  uint64_t most)
{
	int64_t number = spw_thrift_integer(reader, field);

	return expect(reader, number >= 0 && (uint64_t)number <= most) ? (uint64_t)number : 0;
}

bool spw_thrift_binary(struct spw_thrift_reader *reader, struct spw_thrift_field field,
		       struct spw_buffer *bytes, size_t most)
{
	uint64_t size = expect(reader, field.type == THRIFT_BINARY)
				? check_size(reader, take_varint(reader))
				: 0;

	take_bytes(reader, size, size <= most ? bytes : NULL);
	return size <= most && reader->rc == SPW_OK;
}

struct spw_thrift_field spw_thrift_struct(struct spw_thrift_reader *reader,
					  struct spw_thrift_field field)
{
	expect(reader, field.type == THRIFT_STRUCT);
	return (struct spw_thrift_field){ 0 };
}

uint64_t spw_thrift_structs(struct spw_thrift_reader *reader, struct spw_thrift_field field)
{
	uint8_t type = THRIFT_STOP;
	uint64_t count = expect(reader, field.type == THRIFT_LIST) ? take_list(reader, &type) : 0;

	return expect(reader, count == 0 || type == THRIFT_STRUCT) ? count : 0;
}

/* Writing */

static void put_bytes(struct spw_thrift_writer *writer, const void *bytes, size_t size)
{
	if (writer->rc == SPW_OK)
		writer->rc = spw_buffer_append(writer->env, writer->out, bytes, size);
}

static void put_byte(struct spw_thrift_writer *writer, unsigned byte)
{
	put_bytes(writer, &(uint8_t){ (uint8_t)byte }, 1);
}

static void put_varint(struct spw_thrift_writer *writer, uint64_t number)
{
	uint8_t bytes[SPW_LONG_VARINT_BOUND];

	put_bytes(writer, bytes, (size_t)(spw_varint_put(bytes, number) - bytes));
}

static void put_head(struct spw_thrift_writer *writer, int id, enum spw_thrift_type type)
{
	uint8_t *last = &writer->last_ids[writer->depth];

	if (id == SPW_THRIFT_ITEM)
		return;
	assert(id > *last && id - *last < 16);
	put_byte(writer, (unsigned)(id - *last) << 4 | type);
	*last = (uint8_t)id;
}

void spw_thrift_put_integer(struct spw_thrift_writer *writer, int id, enum spw_thrift_type type,
			    int64_t number)
{
	put_head(writer, id, type);
	if (type == THRIFT_I8)
		put_byte(writer, (uint8_t)number);
	else
		put_varint(writer, spw_zigzag(number));
}

void spw_thrift_put_boolean(struct spw_thrift_writer *writer, int id, bool value)
{
	put_head(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void spw_thrift_put_binary(struct spw_thrift_writer *writer, int id, struct spw_slice bytes)
{
	put_head(writer, id, THRIFT_BINARY);
	put_varint(writer, bytes.size);
	put_bytes(writer, bytes.data, bytes.size);
}

void spw_thrift_put_list(struct spw_thrift_writer *writer, int id, enum spw_thrift_type type,
			 size_t count)
{
	put_head(writer, id, THRIFT_LIST);
	put_byte(writer, (unsigned)spw_min(count, LONG_LIST) << 4 | type);
	if (count >= LONG_LIST)
		put_varint(writer, count);
}

void spw_thrift_begin(struct spw_thrift_writer *writer, int id)
{
	put_head(writer, id, THRIFT_STRUCT);
	assert(writer->depth + 1 < SPW_THRIFT_DEPTH);
	writer->last_ids[++writer->depth] = 0;
}

void spw_thrift_end(struct spw_thrift_writer *writer)
{
	assert(writer->depth > 0);
	writer->depth--;
	put_byte(writer, THRIFT_STOP);
}
