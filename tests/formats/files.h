/* tests/formats/files.h - what the tests of writing share. They run in their own directories. */
#ifndef TESTS_FORMATS_FILES_H
#define TESTS_FORMATS_FILES_H

#include "tests/spill/support.h"

#include "formats/output/encoder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline int enter_directory(void **state)
{
	int rc = env_set_up(state);

	return rc != 0 ? rc : chdir(((struct spw_env *)*state)->directory);
}

static inline int leave_directory(void **state)
{
	return chdir("/") != 0 ? -1 : env_tear_down(state);
}

#define file_test(function)                                                                        \
	cmocka_unit_test_setup_teardown(function, enter_directory, leave_directory)

static inline void put_file(const char *path, struct spw_slice bytes)
{
	int fd;

	(void)unlink(path); /* ext4 waits for the disk when a file is truncated and rewritten */
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
	assert_true(fd >= 0);
	assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
	assert_ok(close(fd));
}

static inline void append_contents(struct spw_env *env, struct spw_buffer *to, const char *path)
{
	char chunk[1 << 16];
	int fd = open(path, O_RDONLY);
	ssize_t got;

	assert_true(fd >= 0);
	while ((got = read(fd, chunk, sizeof(chunk))) > 0)
		assert_ok(spw_buffer_append(env, to, chunk, (size_t)got));
	assert_ok(close(fd));
}

static inline void assert_contents(struct spw_env *env, const char *path, struct spw_slice expected)
{
	struct spw_buffer actual = { 0 };

	append_contents(env, &actual, path);
	assert_int_equal(actual.size, expected.size);
	assert_int_equal(spw_compare(spw_buffer_slice(&actual), expected), 0);
	spw_buffer_release(env, &actual);
}

static inline void assert_message(const struct spw_env *env, const char *part)
{
	if (strstr(env->error.message, part) == NULL)
		fail_msg("\"%s\" is not in \"%s\"", part, env->error.message);
}

/* Encodes the records as one body, and appends it to `bytes`. */
static inline void append_body(struct spw_env *env, const struct spw_output_style *style,
			       struct records records, struct spw_buffer *bytes)
{
	const size_t before = bytes->size;
	struct spw_file file;
	struct spw_sink *encoder;
	struct spw_body_sum sum = { 1, 1 };

	assert_ok(spw_file_open(env, &file, "body", O_WRONLY | O_CREAT | O_TRUNC));
	encoder = spw_encoder_new(env, style, &file, &sum);
	assert_non_null(encoder);
	assert_ok(push_all(encoder, records));
	assert_ok(spw_sink_flush(encoder));
	spw_sink_free(encoder);
	assert_ok(spw_file_close(env, &file));
	append_contents(env, bytes, "body");
	assert_int_equal(bytes->size - before, sum.size);
	assert_int_equal(spw_crc(0, bytes->data + before, sum.size), sum.checksum);
}

#endif
