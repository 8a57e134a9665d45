/*
 * formats/parquet/thrift.h - Thrift's compact protocol, in which Parquet keeps its metadata.
 *
 * A footer may be larger than memory, so the reader takes it from the file as it goes. Reader and
 * writer both keep their first failure. After one, the reader gives zeros and ends every struct, so
 * their callers need only one check.
 */
#ifndef SPW_FORMATS_PARQUET_THRIFT_H
#define SPW_FORMATS_PARQUET_THRIFT_H

#include "formats/files/window.h"

enum spw_thrift_type {
	THRIFT_STOP,
	THRIFT_TRUE,
	THRIFT_FALSE,
	THRIFT_I8,
	THRIFT_I16,
	THRIFT_I32,
	THRIFT_I64,
	THRIFT_DOUBLE,
	THRIFT_BINARY,
	THRIFT_LIST,
	THRIFT_SET,
	THRIFT_MAP,
	THRIFT_STRUCT,
	THRIFT_UUID,
};

/* Sets the error that a Parquet file is damaged, and returns SPW_EDATA. */
static inline int spw_parquet_damage(struct spw_env *env, const char *file, const char *fault)
{
	return spw_error_set(&env->error, SPW_EDATA, "%s is damaged: %s", file, fault);
}

struct spw_thrift_reader {
	struct spw_env *env;
	struct spw_window *file;
	struct spw_buffer *buffer; /* its size is that of the last read */
	size_t step;               /* the size of a read */
	size_t taken;              /* of the buffer */
	uint64_t next, end;        /* offsets: past the buffer, and past what may be read */
	int rc;
};

/* All zero comes before the first field of a struct. */
struct spw_thrift_field {
	int id;
	uint8_t type;
};

void spw_thrift_seek(struct spw_thrift_reader *reader, uint64_t offset);

static inline uint64_t spw_thrift_offset(const struct spw_thrift_reader *reader)
{
	return reader->next - (reader->buffer->size - reader->taken);
}

/* Fails the reader, unless it has failed. */
void spw_thrift_refuse(struct spw_thrift_reader *reader, const char *fault);

/* False at the end of the struct. Otherwise one of the functions below must take the value. */
bool spw_thrift_next(struct spw_thrift_reader *reader, struct spw_thrift_field *field);

void spw_thrift_skip(struct spw_thrift_reader *reader, struct spw_thrift_field field);

/* An integer or a boolean. */
int64_t spw_thrift_integer(struct spw_thrift_reader *reader, struct spw_thrift_field field);

/* An integer from 0 to `most`. */
uint64_t spw_thrift_count(struct spw_thrift_reader *reader, struct spw_thrift_field field,
			  uint64_t most);

/* Appends a binary to `bytes`. One of more than `most` bytes is passed over, and gives false. */
bool spw_thrift_binary(struct spw_thrift_reader *reader, struct spw_thrift_field field,
		       struct spw_buffer *bytes, size_t most);

/* Checks that the field is a struct, and gives what comes before its first field. */
struct spw_thrift_field spw_thrift_struct(struct spw_thrift_reader *reader,
					  struct spw_thrift_field field);

/* Enters a list of structs, and gives their number. */
uint64_t spw_thrift_structs(struct spw_thrift_reader *reader, struct spw_thrift_field field);

/* Writing */

#define SPW_THRIFT_DEPTH 8
/* In place of a field's id, for an item of a list or a whole message. */
#define SPW_THRIFT_ITEM 0

struct spw_thrift_writer {
	struct spw_env *env;
	struct spw_buffer *out;
	int rc;
	size_t depth;
	uint8_t last_ids[SPW_THRIFT_DEPTH]; /* of the structs that are open */
};

/* Ids must rise, by less than 16. */
void spw_thrift_put_integer(struct spw_thrift_writer *writer, int id, enum spw_thrift_type type,
			    int64_t number);
void spw_thrift_put_boolean(struct spw_thrift_writer *writer, int id, bool value);
void spw_thrift_put_binary(struct spw_thrift_writer *writer, int id, struct spw_slice bytes);
/* The items must follow. */
void spw_thrift_put_list(struct spw_thrift_writer *writer, int id, enum spw_thrift_type type,
			 size_t count);
void spw_thrift_begin(struct spw_thrift_writer *writer, int id);
void spw_thrift_end(struct spw_thrift_writer *writer);

#endif
