#include "tests/spill/support.h"

#include "spill/file_reader.h"
#include "spill/file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define BUFFER_SIZE (32 * SPW_KIB)

static uint8_t model[10 * BUFFER_SIZE + 123];

static int write_model(struct spw_env *env, const char *path, size_t keep, size_t size)
{
	struct spw_file_writer writer;
	int rc;

	assert_ok(spw_file_writer_init(&writer, env, BUFFER_SIZE));
	rc = spw_file_writer_open(&writer, path, O_CREAT, keep);
	for (size_t done = keep; done < size && rc == SPW_OK;) {
		size_t piece = spw_min(random_below(2 * BUFFER_SIZE), size - done);

		rc = spw_file_writer_append(&writer, model + done, piece);
		done += piece;
		if (rc == SPW_OK && random_below(4) == 0)
			rc = spw_file_writer_sync(&writer);
	}
	if (rc == SPW_OK)
		rc = spw_file_writer_finish(&writer, spw_bytes(NULL, 0));
	spw_file_writer_release(&writer);
	return rc;
}

static void assert_file_is_model(const char *path, size_t size)
{
	static uint8_t bytes[sizeof(model) + 1];
	FILE *file = fopen(path, "rbe");

	assert_non_null(file);
	assert_int_equal(fread(bytes, 1, sizeof(bytes), file), size);
	assert_ok(fclose(file));
	assert_memory_equal(bytes, model, size);
}

static int read_model(struct spw_env *env, const char *path, size_t start, size_t end)
{
	struct spw_buffer memory = { 0 };
	struct spw_file_reader reader;
	int rc;

	assert_ok(spw_io_buffer_reserve(env, &memory, 2 * BUFFER_SIZE));
	spw_file_reader_init(&reader, env, memory.data, BUFFER_SIZE);
	rc = spw_file_reader_open(&reader, path, start, end, true);
	while (start < end && rc == SPW_OK) {
		uint8_t spare[BUFFER_SIZE];
		size_t size = spw_min(1 + random_below(sizeof(spare)), end - start);
		const uint8_t *bytes;

		rc = spw_file_reader_borrow(&reader, size, spare, &bytes);
		if (rc == SPW_OK)
			assert_memory_equal(bytes, model + start, size);
		start += size;
	}
	spw_file_reader_close(&reader);
	spw_io_buffer_release(env, &memory);
	return rc;
}

static void check_round_trips(struct spw_env *env)
{
	static const size_t sizes[] = {
		sizeof(model), 0, 1, SPW_PAGE, BUFFER_SIZE - 1, BUFFER_SIZE, 4 * BUFFER_SIZE + 1
	};
	struct spw_segment_path path = spw_segment_path(env, 0);

	for (size_t i = 0; i < SPW_COUNT(sizes); i++) {
		size_t size = sizes[i];

		random_fill(model, size);
		assert_ok(write_model(env, path.text, 0, size));
		assert_file_is_model(path.text, size);
		random_fill(model + size / 3, size - size / 3);
		assert_ok(write_model(env, path.text, size / 3, size));
		assert_file_is_model(path.text, size);
		assert_ok(read_model(env, path.text, 0, size));
		assert_ok(read_model(env, path.text, size / 3, size - size / 5));
	}
	assert_int_equal(read_model(env, path.text, 0, sizeof(model)), SPW_ECORRUPT);
}

static void files_round_trip(void **state)
{
	check_round_trips(*state);
}

static void files_round_trip_without_direct_io(void **state)
{
	struct fault fault = { .step = SPW_IO_DIRECT, .error = EINVAL };

	inject(*state, &fault);
	check_round_trips(*state);
	assert_int_not_equal(fault.fired, 0);
}

static void files_round_trip_without_libaio(void **state)
{
	struct fault fault = { .step = SPW_IO_AIO_SETUP, .error = ENOSYS };
	struct spw_env *env = *state;

	inject(env, &fault);
	check_round_trips(env);
	assert_null(env->io.context);
}

/* Fails the first such step, then the second, and so on until none is left to fail. */
static void check_every_failure(struct spw_env *env, enum spw_io_step step, int error)
{
	struct spw_segment_path path = spw_segment_path(env, 0);

	random_fill(model, sizeof(model));
	for (size_t grace = 0;; grace++) {
		struct fault fault = { .step = step, .error = error, .grace = grace };
		int rc;

		inject(env, &fault);
		rc = write_model(env, path.text, 0, sizeof(model));
		if (rc == SPW_OK)
			rc = read_model(env, path.text, 0, sizeof(model));
		inject(env, NULL);
		if (fault.fired == 0) {
			assert_ok(rc);
			assert_int_not_equal(grace, 0);
			return;
		}
		assert_int_equal(rc, SPW_EIO);
		assert_int_equal(env->error.system_error, error);
		assert_non_null(strstr(env->error.message, path.text));
	}
}

static void a_full_disk_is_reported_at_any_write(void **state)
{
	struct spw_env *env = *state;

	check_every_failure(env, SPW_IO_WRITE, ENOSPC);
	assert_non_null(strstr(env->error.message, "make room"));
}

static void other_failures_are_reported_at_any_step(void **state)
{
	check_every_failure(*state, SPW_IO_OPEN, EMFILE);
	check_every_failure(*state, SPW_IO_SYNC, EIO);
	check_every_failure(*state, SPW_IO_READ, EIO);
}

static void files_are_renamed_and_removed(void **state)
{
	struct spw_env *env = *state;
	struct spw_segment_path from = spw_segment_path(env, 0);
	struct spw_segment_path to = spw_segment_path(env, 1);

	assert_ok(write_model(env, from.text, 0, 100));
	assert_ok(spw_path_rename(env, from.text, to.text));
	assert_ok(spw_directory_sync(env, env->directory));
	assert_file_is_model(to.text, 100);
	assert_int_equal(spw_try_remove(env, from.text), ENOENT);
	assert_ok(spw_path_remove(env, from.text));
	assert_ok(spw_path_remove(env, to.text));
	assert_int_equal(spw_path_rename(env, to.text, from.text), SPW_EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		env_test(files_round_trip),
		env_test(files_round_trip_without_direct_io),
		env_test(files_round_trip_without_libaio),
		env_test(a_full_disk_is_reported_at_any_write),
		env_test(other_failures_are_reported_at_any_step),
		env_test(files_are_renamed_and_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
