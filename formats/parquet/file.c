#include "formats/parquet/file.h"

#include <strings.h>

#define FOOTER_STEP (32 * SPW_KIB)
#define TAIL_SIZE (sizeof(uint32_t) + SPW_PARQUET_MAGIC_SIZE)
#define LONGEST_BOUND 256
#define LONGEST_PROPERTY (256 * SPW_KIB)
/* A row's number must fit beside that of its file. */
#define MOST_ROWS (UINT64_C(1) << 40)

bool spw_is_parquet_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot != NULL && (strcasecmp(dot, ".parquet") == 0 || strcasecmp(dot, ".parq") == 0 ||
			       strcasecmp(dot, ".pq") == 0);
}

/* A column may be named PAR1, but no text has a control character or the like behind that. */
bool spw_is_parquet_start(struct spw_slice start)
{
	const uint8_t *bytes = start.data;

	if (start.size <= SPW_PARQUET_MAGIC_SIZE)
		return false;
	if (memcmp(bytes, SPW_PARQUET_ENCRYPTED_MAGIC, SPW_PARQUET_MAGIC_SIZE) == 0)
		return start.size >= 2 * SPW_PARQUET_MAGIC_SIZE &&
		       bytes[2 * SPW_PARQUET_MAGIC_SIZE - 1] == '\0';
	/* A page's header starts with its first field, an integer, and so does a footer. */
	return memcmp(bytes, SPW_PARQUET_MAGIC, SPW_PARQUET_MAGIC_SIZE) == 0 &&
	       bytes[SPW_PARQUET_MAGIC_SIZE] == (1 << 4 | THRIFT_I32);
}

static int refuse_encrypted(struct spw_env *env, const char *name)
{
	return spw_error_set(&env->error, SPW_EDATA,
			     "%s is encrypted; write it again without encryption", name);
}

/* Row groups */

static void read_statistics(struct spw_parquet_file *file, struct spw_thrift_field field,
			    struct spw_chunk *chunk)
{
	struct spw_thrift_reader *reader = &file->reader;
	int sources[2] = { 0, 0 }; /* the ids of the fields that gave the bounds */

	for (field = spw_thrift_struct(reader, field); spw_thrift_next(reader, &field);) {
		bool is_max = field.id == STATISTICS_MAX || field.id == STATISTICS_OLD_MAX;
		size_t start = file->bounds.size;

		if (field.id == STATISTICS_NULLS) {
			chunk->nulls = spw_thrift_integer(reader, field);
		} else if (!is_max && field.id != STATISTICS_MIN &&
			   field.id != STATISTICS_OLD_MIN) {
			spw_thrift_skip(reader, field);
		} else if (spw_thrift_binary(reader, field, &file->bounds, LONGEST_BOUND)) {
			sources[is_max] = field.id;
			chunk->bound_starts[is_max] = (uint32_t)start;
			chunk->bound_sizes[is_max] = (uint32_t)(file->bounds.size - start);
		}
	}
	chunk->has_bounds = sources[0] != 0 && sources[1] != 0;
	chunk->has_old_bounds = sources[0] != STATISTICS_MIN || sources[1] != STATISTICS_MAX;
}

static void read_column(struct spw_parquet_file *file, struct spw_thrift_field field,
			struct spw_chunk *chunk)
{
	struct spw_thrift_reader *reader = &file->reader;
	uint64_t dictionary = 0;

	for (field = spw_thrift_struct(reader, field); spw_thrift_next(reader, &field);) {
		if (field.id == COLUMN_PHYSICAL)
			chunk->physical = spw_thrift_count(reader, field, PHYSICAL_FIXED_BYTES);
		else if (field.id == COLUMN_CODEC)
			chunk->codec = spw_thrift_count(reader, field, UINT8_MAX);
		else if (field.id == COLUMN_ENTRIES)
			chunk->entries = spw_thrift_count(reader, field, INT64_MAX);
		else if (field.id == COLUMN_STORED_SIZE)
			chunk->size = spw_thrift_count(reader, field, INT64_MAX);
		else if (field.id == COLUMN_DATA_OFFSET)
			chunk->offset = spw_thrift_count(reader, field, INT64_MAX);
		else if (field.id == COLUMN_DICTIONARY_OFFSET)
			dictionary = (uint64_t)spw_thrift_integer(reader, field);
		else if (field.id == COLUMN_STATISTICS)
			read_statistics(file, field, chunk);
		else
			spw_thrift_skip(reader, field);
	}
	/* Some writers give 0 for a page that is not there. */
	if (dictionary > 0 && (dictionary < chunk->offset || chunk->offset == 0))
		chunk->offset = dictionary;
}

static void read_chunks(struct spw_parquet_file *file, struct spw_thrift_field list)
{
	struct spw_thrift_reader *reader = &file->reader;
	struct spw_chunk *chunks = SPW_ITEMS(file->chunks, struct spw_chunk);

	if (spw_thrift_structs(reader, list) != file->schema.leaf_count)
		spw_thrift_refuse(reader, "a row group does not have the columns of its schema");
	file->bounds.size = 0;
	for (size_t i = 0; i < file->schema.leaf_count && reader->rc == SPW_OK; i++) {
		struct spw_thrift_field field = { 0 };

		chunks[i] = (struct spw_chunk){ .nulls = -1, .physical = PHYSICAL_NONE };
		while (spw_thrift_next(reader, &field)) {
			if (field.id == CHUNK_COLUMN)
				read_column(file, field, &chunks[i]);
			else if (field.id != CHUNK_PATH)
				spw_thrift_skip(reader, field);
			else if (!spw_thrift_binary(reader, field, &file->bounds, 0) &&
				 reader->rc == SPW_OK)
				reader->rc = spw_error_set(
					&reader->env->error, SPW_EDATA,
					"%s only describes other files; name those instead",
					file->window.name);
		}
	}
	file->chunks.size = file->schema.leaf_count * sizeof(*chunks);
}

/* Returns its number of rows. */
static uint64_t read_group(struct spw_parquet_file *file, bool with_chunks)
{
	struct spw_thrift_field field = { 0 };
	uint64_t rows = 0;

	file->chunks.size = 0;
	while (spw_thrift_next(&file->reader, &field)) {
		if (field.id == GROUP_ROWS)
			rows = spw_thrift_count(&file->reader, field, MOST_ROWS);
		else if (field.id == GROUP_CHUNKS && with_chunks)
			read_chunks(file, field);
		else
			spw_thrift_skip(&file->reader, field);
	}
	return rows;
}

int spw_parquet_find_group(struct spw_parquet_file *file, uint64_t row)
{
	struct spw_thrift_reader *reader = &file->reader;

	assert(row >= file->end_row && row < file->rows);
	for (; row >= file->end_row && file->groups_left > 0 && reader->rc == SPW_OK;
	     file->groups_left--) {
		file->first_row = file->end_row;
		file->end_row += read_group(file, true);
	}
	if (row >= file->end_row || file->end_row > file->rows ||
	    SPW_LENGTH(file->chunks, struct spw_chunk) != file->schema.leaf_count)
		spw_thrift_refuse(reader, "a row group is not described");
	return reader->rc;
}

/* Opening */

/* The footer's own count of the rows is wrong in some files, so the row groups are added up. */
static uint64_t count_rows(struct spw_parquet_file *file, struct spw_thrift_field list)
{
	uint64_t first;

	file->groups_left = spw_thrift_structs(&file->reader, list);
	first = spw_thrift_offset(&file->reader);
	file->rows = 0;
	for (uint64_t i = 0; i < file->groups_left && file->reader.rc == SPW_OK; i++) {
		file->rows += read_group(file, false);
		if (file->rows >= MOST_ROWS)
			spw_thrift_refuse(&file->reader, "it claims more than 2^40 rows");
	}
	return first;
}

static int read_footer(struct spw_env *env, struct spw_parquet_file *file)
{
	struct spw_thrift_reader *reader = &file->reader;
	struct spw_thrift_field field = { 0 };
	uint64_t groups = 0;

	spw_thrift_seek(reader, file->footer);
	while (spw_thrift_next(reader, &field)) {
		if (field.id == FILE_ENCRYPTION)
			return refuse_encrypted(env, file->window.name);
		if (field.id == FILE_PROPERTIES && field.type == THRIFT_LIST)
			file->properties = spw_thrift_offset(reader);
		if (field.id == FILE_SCHEMA)
			spw_schema_read(reader, spw_thrift_structs(reader, field), &file->arena,
					&file->schema);
		else if (field.id == FILE_GROUPS)
			groups = count_rows(file, field);
		else
			spw_thrift_skip(reader, field);
	}
	if (file->schema.columns == NULL || groups == 0)
		spw_thrift_refuse(reader, "its footer lacks the schema or the row groups");
	if (reader->rc < 0)
		return reader->rc;
	spw_thrift_seek(reader, groups);
	return spw_buffer_reserve(env, &file->chunks,
				  file->schema.leaf_count * sizeof(struct spw_chunk));
}

static int find_footer(struct spw_env *env, struct spw_parquet_file *file)
{
	const char *name = file->window.name;
	uint64_t size = file->window.size;
	uint8_t tail[TAIL_SIZE] = { 0 };
	const uint8_t *magic = tail + sizeof(uint32_t);
	int rc = size < TAIL_SIZE + SPW_PARQUET_MAGIC_SIZE
			 ? SPW_OK
			 : spw_window_peek(env, &file->window, tail, TAIL_SIZE, size - TAIL_SIZE);

	if (rc < 0)
		return rc;
	if (memcmp(magic, SPW_PARQUET_ENCRYPTED_MAGIC, SPW_PARQUET_MAGIC_SIZE) == 0)
		return refuse_encrypted(env, name);
	if (memcmp(magic, SPW_PARQUET_MAGIC, SPW_PARQUET_MAGIC_SIZE) != 0)
		return spw_error_set(
			&env->error, SPW_EDATA,
			"%s does not end as a Parquet file does: it is cut short, still being "
			"written, or of another format",
			name);
	if (spw_load32(tail) > size - TAIL_SIZE - SPW_PARQUET_MAGIC_SIZE)
		return spw_parquet_damage(env, name, "its footer is larger than the file");
	file->footer = size - TAIL_SIZE - spw_load32(tail);
	file->reader = (struct spw_thrift_reader){ env, &file->window, &file->text, FOOTER_STEP,
						   .end = size - TAIL_SIZE };
	return SPW_OK;
}

int spw_parquet_open(struct spw_env *env, struct spw_parquet_file *file,
		     const struct spw_input *input, const struct spw_input_file *source)
{
	int rc = spw_window_open(env, &file->window, input, source, 0, 0);

	file->arena.env = env;
	if (rc == SPW_OK && source->decoding != SPW_AS_STORED)
		return spw_error_set(
			&env->error, SPW_EDATA,
			"%s is Parquet, which is read only as it is stored; unpack it, or "
			"give --format parquet so that it is not decoded",
			file->window.name);
	if (rc == SPW_OK)
		rc = find_footer(env, file);
	return rc < 0 ? rc : read_footer(env, file);
}

void spw_parquet_close(struct spw_env *env, struct spw_parquet_file *file)
{
	spw_window_close(env, &file->window);
	spw_buffer_release(env, &file->window.buffer);
	spw_arena_release(&file->arena);
	spw_buffer_release(env, &file->text);
	spw_buffer_release(env, &file->chunks);
	spw_buffer_release(env, &file->bounds);
	*file = (struct spw_parquet_file){ .rows = 0 };
}

/* Properties */

/* False unless the field is a text, which is then appended with its NUL. */
static bool read_text(struct spw_thrift_reader *reader, struct spw_thrift_field field,
		      struct spw_buffer *texts)
{
	size_t start = texts->size;

	if (!spw_thrift_binary(reader, field, texts, LONGEST_PROPERTY))
		return false;
	reader->rc = spw_buffer_append(reader->env, texts, "", 1);
	return reader->rc == SPW_OK &&
	       start + strlen((char *)texts->data + start) + 1 == texts->size;
}

static bool tells_of_types(const char *key)
{
	return strcmp(key, "ARROW:schema") == 0 ||
	       strcmp(key, "org.apache.spark.sql.parquet.row.metadata") == 0;
}

int spw_parquet_type_properties(struct spw_parquet_file *file, struct spw_buffer *properties)
{
	struct spw_thrift_reader *reader = &file->reader;
	uint64_t count = 0;

	if (file->properties != 0) {
		spw_thrift_seek(reader, file->properties);
		count = spw_thrift_structs(reader,
					   (struct spw_thrift_field){ .type = THRIFT_LIST });
	}
	file->groups_left = 0;
	for (; count > 0 && reader->rc == SPW_OK; count--) {
		struct spw_thrift_field field = { 0 };
		size_t start = properties->size;
		int expected = PROPERTY_KEY;

		while (spw_thrift_next(reader, &field)) {
			if (field.id != expected || expected > PROPERTY_VALUE)
				spw_thrift_skip(reader, field);
			else if (read_text(reader, field, properties) &&
				 tells_of_types((char *)properties->data + start))
				expected++;
			else
				expected = 0;
		}
		if (expected <= PROPERTY_VALUE)
			properties->size = start;
	}
	return reader->rc;
}
