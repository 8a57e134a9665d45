/* The format of spw_save(), written in bodies and read back in ranges. */
#include "tests/formats/files.h"

#include "formats/files/reader.h"
#include "formats/saved/format.h"
#include "formats/saved/saved.h"

#define SAVED "saved.spw"
#define HEADER_SIZE sizeof(struct spw_saved_header)

/* A whole file of three bodies, also written to `path`. */
static struct spw_buffer save(struct spw_env *env, struct records records, const char *path)
{
	const struct spw_output_style binary = { .format = &spw_saved_output };
	struct spw_buffer file = { 0 }, tail = { 0 };

	assert_ok(spw_output_ends(env, &binary, &file, &tail));
	for (size_t i = 0; i < 3; i++)
		append_body(
			env, &binary,
			records_part(records, records.count * i / 3, records.count * (i + 1) / 3),
			&file);
	assert_ok(spw_buffer_append(env, &file, tail.data, tail.size));
	spw_buffer_release(env, &tail);
	put_file(path, spw_buffer_slice(&file));
	return file;
}

/* Reads up to `batches` from `*position` on, and moves it. Returns SPW_OK or the failure. */
static int read_range(struct spw_env *env, const struct spw_input *input, uint64_t *position,
		      uint64_t end, size_t batches, struct records *records)
{
	struct spw_reader *reader = spw_saved_reader_new(env, input, *position, end);
	const uint64_t start = *position;
	struct spw_record *batch;
	size_t count;
	int rc = SPW_OK;

	assert_non_null(reader);
	while (batches-- > 0 && (rc = reader->ops->next(reader, &batch, &count)) == SPW_OK) {
		assert_in_range(count, 1, SPW_BATCH);
		records_add_all(records, batch, count);
	}
	if (rc >= 0) {
		assert_ok(reader->ops->stop(reader, position));
		assert_in_range(*position, rc == SPW_DONE ? end : start + 1, end);
	}
	spw_reader_free(reader);
	return rc < 0 ? rc : SPW_OK;
}

/* In ranges of `width` positions, each reader stopped after `batches`. */
static int load(struct spw_env *env, const char *path, uint64_t width, size_t batches,
		struct records *records)
{
	struct spw_input input = { 0 };
	int rc = SPW_OK;

	assert_ok(spw_input_add(env, &input, path));
	for (uint64_t at = 0; at < input.size && rc == SPW_OK;)
		rc = read_range(env, &input, &at, at + spw_min(width, input.size - at), batches,
				records);
	spw_input_release(env, &input);
	return rc;
}

static void assert_loads(struct spw_env *env, const char *path, uint64_t width, size_t batches,
			 struct records expected)
{
	struct records actual = { 0 };

	assert_ok(load(env, path, width, batches, &actual));
	assert_records_equal(actual, expected);
	records_release(&actual);
}

/* Returns the size of the file. Releases the records. */
static size_t assert_round_trip(struct spw_env *env, struct records *records, uint64_t width)
{
	struct spw_buffer file = save(env, *records, SAVED);
	size_t size = file.size;

	assert_loads(env, SAVED, UINT64_MAX, SIZE_MAX, *records);
	assert_loads(env, SAVED, UINT64_MAX, 1, *records);
	assert_loads(env, SAVED, width, SIZE_MAX, *records);
	spw_buffer_release(env, &file);
	records_release(records);
	return size;
}

static void assert_refused(struct spw_env *env, uint64_t width, int code, const char *cause)
{
	struct records records = { 0 };

	assert_int_equal(load(env, SAVED, width, SIZE_MAX, &records), code);
	assert_message(env, SAVED ", offset ");
	assert_message(env, cause);
	records_release(&records);
}

static void any_division_gives_each_record_once(void **state)
{
	struct records records = { 0 };

	assert_round_trip(*state, &records, 1);
	records_generate(&records, KEYS_EXTREME, 30000);
	records_generate(&records, KEYS_PATHS, 5000);
	for (size_t i = 0; i < 3000; i++)
		records_add_noise(&records, spw_string(""), random_below(200));
	assert_true(assert_round_trip(*state, &records, 4999) > 4 * SPW_SAVED_BLOCK);
}

static void ranges_divide_blocks_with_more_records_than_bytes(void **state)
{
	struct records records = { 0 };

	for (size_t i = 0; i < 60000; i++)
		records_add(&records, spw_string(i % 5000 == 0 ? "x" : ""), spw_string(""));
	assert_in_range(assert_round_trip(*state, &records, 1), 1, 2000);
}

static void records_longer_than_a_block(void **state)
{
	static uint8_t zeros[3 * SPW_SAVED_PAYLOAD];
	struct spw_env *env = *state;
	struct records records = { 0 };

	for (size_t size = SPW_SAVED_PAYLOAD - 12; size <= SPW_SAVED_PAYLOAD; size++) {
		records_add_noise(&records, spw_string(""), size);
		records_add_noise(&records, spw_bytes(zeros, size), size % 3);
		records_add_noise(&records, spw_string("short"), 5);
	}
	env->largest_record = SPW_MIB;
	records_add_noise(&records, spw_bytes(zeros, sizeof(zeros)), SPW_MIB - sizeof(zeros));
	assert_round_trip(env, &records, 30011);
	env->largest_record--;
	assert_refused(env, UINT64_MAX, SPW_EMEMORY, "a record of 1048576 bytes");
}

static size_t count_markers(struct spw_buffer file)
{
	size_t count = 0;

	for (size_t at = 0; at + SPW_SAVED_MARKER_SIZE <= file.size; at++)
		count += memcmp(file.data + at, SPW_SAVED_MARKER, SPW_SAVED_MARKER_SIZE) == 0;
	return count;
}

static size_t next_block(struct spw_buffer file, size_t block)
{
	return block + HEADER_SIZE +
	       spw_load32(file.data + block + offsetof(struct spw_saved_header, stored_size));
}

static void records_that_hold_a_saved_file_add_no_marker(void **state)
{
	struct spw_env *env = *state;
	struct records inner = { 0 }, outer = { 0 };
	struct spw_buffer nested, file;
	size_t blocks = 0;

	for (size_t i = 0; i < 300; i++)
		records_add_noise(&inner, spw_string(SPW_SAVED_MARKER), 500);
	nested = save(env, inner, SAVED);
	for (size_t size = 1000; size < nested.size; size *= 5)
		records_add(&outer, spw_bytes(nested.data, size), spw_string(""));
	records_add(&outer, spw_string("whole"), spw_buffer_slice(&nested));
	file = save(env, outer, SAVED);
	for (size_t at = sizeof(struct spw_saved_head); at < file.size; at = next_block(file, at))
		blocks++;
	assert_int_equal(count_markers(file), blocks);
	assert_round_trip(env, &outer, 1009);
	records_release(&inner);
	spw_buffer_release(env, &nested);
	spw_buffer_release(env, &file);
}

static void files_are_read_end_to_end(void **state)
{
	const char *paths[] = { "all/a", "all/b", "all/c" };
	const size_t cuts[] = { 0, 700, 700, 1000 };
	struct records records = { 0 };

	records_generate(&records, KEYS_ASCENDING, 1000);
	assert_ok(mkdir("all", 0777));
	for (size_t i = 0; i < SPW_COUNT(paths); i++) {
		struct spw_buffer file =
			save(*state, records_part(records, cuts[i], cuts[i + 1]), paths[i]);

		spw_buffer_release(*state, &file);
	}
	assert_loads(*state, "all", UINT64_MAX, SIZE_MAX, records);
	assert_loads(*state, "all", 7, SIZE_MAX, records);
	records_release(&records);
}

static struct spw_buffer save_noise(struct spw_env *env, size_t count, size_t size)
{
	struct records records = { 0 };
	struct spw_buffer file;

	for (size_t i = 0; i < count; i++)
		records_add_noise(&records, spw_string("a key that compresses, compresses"), size);
	file = save(env, records, SAVED);
	records_release(&records);
	return file;
}

static void put_flipped(struct spw_buffer file, size_t offset)
{
	file.data[offset] ^= 4;
	put_file(SAVED, spw_buffer_slice(&file));
	file.data[offset] ^= 4;
}

static void every_flipped_byte_and_every_cut_is_an_error(void **state)
{
	struct spw_buffer file = save_noise(*state, 10, 4);

	for (size_t offset = 0; offset < file.size; offset++) {
		put_flipped(file, offset);
		assert_refused(*state, UINT64_MAX, SPW_EDATA, "");
		assert_refused(*state, 50, SPW_EDATA, "");
		put_file(SAVED, spw_bytes(file.data, offset));
		assert_refused(*state, UINT64_MAX, SPW_EDATA, offset < 8 ? "" : "cut short");
	}
	spw_buffer_release(*state, &file);
}

/* Records of this size make long ones, and so every kind of block. */
static void a_damaged_marker_fails_the_range_that_starts_there(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer file = save_noise(env, 3, 150 * SPW_KIB);
	char place[32];

	for (size_t block = sizeof(struct spw_saved_head); block < file.size - HEADER_SIZE;
	     block = next_block(file, block)) {
		struct spw_input input = { 0 };
		struct records records = { 0 };
		uint64_t start = block;

		put_flipped(file, block + 3);
		assert_ok(spw_input_add(env, &input, SAVED));
		assert_int_equal(read_range(env, &input, &start, block + 1, 1, &records),
				 SPW_EDATA);
		(void)snprintf(place, sizeof(place), "offset %zu:", block);
		assert_message(env, place);
		put_flipped(file, block + HEADER_SIZE + 1);
		assert_refused(env, 40000, SPW_EDATA, place);
		spw_input_release(env, &input);
	}
	spw_buffer_release(env, &file);
}

static void a_sealed_block_of_bad_sizes_is_an_error(void **state)
{
	struct spw_buffer file = save_noise(*state, 1, 20);
	uint8_t *block = file.data + sizeof(struct spw_saved_head);
	size_t size = file.size - sizeof(struct spw_saved_head) - 2 * HEADER_SIZE;

	for (int kind = SPW_SAVED_RECORDS; kind <= SPW_SAVED_LONG; kind++) {
		memset(block + HEADER_SIZE, 0x7f, size);
		spw_saved_seal(block, kind, size, size);
		put_file(SAVED, spw_buffer_slice(&file));
		assert_refused(*state, UINT64_MAX, SPW_EDATA, "damaged");
	}
	spw_buffer_release(*state, &file);
}

static void other_formats_are_refused_by_name(void **state)
{
	struct spw_buffer file = save_noise(*state, 1, 1);

	spw_store32(file.data + offsetof(struct spw_saved_head, version), 7);
	put_file(SAVED, spw_buffer_slice(&file));
	assert_refused(*state, UINT64_MAX, SPW_EDATA, "format version 7");
	put_file(SAVED, spw_string("plain text, and more of it than a head would take\n"));
	assert_refused(*state, UINT64_MAX, SPW_EDATA, "not a file that spw_save() wrote");
	spw_buffer_release(*state, &file);
}

static void a_file_that_changes_is_an_error(void **state)
{
	struct spw_env *env = *state;
	struct spw_buffer file = save_noise(env, 10, 4);
	struct spw_input input = { 0 };
	struct spw_reader *reader;
	struct spw_record *batch;
	uint64_t position;
	size_t count;

	assert_ok(spw_input_add(env, &input, SAVED));
	reader = spw_saved_reader_new(env, &input, 0, input.size);
	assert_ok(reader->ops->next(reader, &batch, &count));
	assert_ok(truncate(SAVED, (off_t)file.size + 1));
	assert_int_equal(reader->ops->stop(reader, &position), SPW_EDATA);
	assert_message(env, SAVED " changed");
	spw_reader_free(reader);
	spw_input_release(env, &input);
	spw_buffer_release(env, &file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(any_division_gives_each_record_once),
		file_test(ranges_divide_blocks_with_more_records_than_bytes),
		file_test(records_longer_than_a_block),
		file_test(records_that_hold_a_saved_file_add_no_marker),
		file_test(files_are_read_end_to_end),
		file_test(every_flipped_byte_and_every_cut_is_an_error),
		file_test(a_damaged_marker_fails_the_range_that_starts_there),
		file_test(a_sealed_block_of_bad_sizes_is_an_error),
		file_test(other_formats_are_refused_by_name),
		file_test(a_file_that_changes_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
