/* tests/formats/reading.h - files to read, and a way to read them, for the tests of input. */
#ifndef TESTS_FORMATS_READING_H
#define TESTS_FORMATS_READING_H

#include "formats/files/reader.h"
#include "formats/text/text.h"
#include "tests/formats/files.h"

#include <errno.h>

#define assert_done(call) assert_int_equal(call, SPW_DONE)
#define assert_system(call) assert_return_code(call, errno)

static inline void assert_failure(const struct spw_env *env, int rc, int code, const char *text)
{
	assert_int_equal(rc, code);
	assert_message(env, text);
}

static inline void put_text(const char *path, const char *text)
{
	put_file(path, spw_string(text));
}

static inline struct spw_input listed(struct spw_env *env, const char *path)
{
	struct spw_input input = { 0 };

	assert_ok(spw_input_add(env, &input, path));
	return input;
}

static inline struct spw_reader *open_reader(struct spw_env *env, const struct spw_input *input,
					     enum spw_text_unit unit, uint64_t start, uint64_t end)
{
	struct spw_reader *reader = spw_text_reader_new(env, input, unit, start, end);

	assert_non_null(reader);
	return reader;
}

/* Adds one batch to `records`. */
static inline int read_batch(struct spw_reader *reader, struct records *records)
{
	struct spw_record *batch;
	size_t count;
	int rc = reader->ops->next(reader, &batch, &count);

	if (rc == SPW_OK) {
		assert_in_range(count, 1, SPW_BATCH);
		records_add_all(records, batch, count);
	}
	return rc;
}

/* Returns SPW_DONE or the failure. */
static inline int read_range(struct spw_env *env, const struct spw_input *input,
			     enum spw_text_unit unit, uint64_t start, uint64_t end,
			     struct records *records)
{
	struct spw_reader *reader = open_reader(env, input, unit, start, end);
	int rc;

	do
		rc = read_batch(reader, records);
	while (rc == SPW_OK);
	spw_reader_free(reader);
	return rc;
}

/* `expected` has each key, followed by "|". */
static inline void assert_keys(struct spw_env *env, const struct spw_input *input,
			       enum spw_text_unit unit, uint64_t split, const char *expected)
{
	struct records records = { 0 };
	struct spw_buffer joined = { 0 };

	for (uint64_t start = 0; start < input->size; start += split)
		assert_done(read_range(env, input, unit, start, start + split, &records));
	for (size_t i = 0; i < records.count; i++) {
		struct spw_slice key = records.items[i].key;

		assert_ok(spw_buffer_append(env, &joined, key.data, key.size));
		assert_ok(spw_buffer_append(env, &joined, "|", 1));
	}
	assert_ok(spw_buffer_append(env, &joined, "", 1));
	assert_string_equal((const char *)joined.data, expected);
	spw_buffer_release(env, &joined);
	records_release(&records);
}

#endif
