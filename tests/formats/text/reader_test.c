/* tests/formats/text/reader_test.c - however text is divided, it gives the model's records. */
#include "formats/files/window.h"
#include "tests/formats/reading.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define BOM "\xef\xbb\xbf"

static const enum spw_text_unit units[] = { SPW_LINES,      SPW_RAW_LINES,   SPW_NUL_LINES,
					    SPW_WORDS,      SPW_LINE_BLOCKS, SPW_WHOLE_FILES,
					    SPW_FILE_NAMES, SPW_FILE_PIECES };

/* The model. It gives a block's lines one by one, and a file's path before its words. */

static bool separates(enum spw_text_unit unit, uint8_t byte)
{
	if (unit == SPW_WORDS || unit == SPW_FILE_PIECES)
		return isspace(byte);
	return byte == (unit == SPW_NUL_LINES ? '\0' : '\n');
}

static void cut(struct records *records, enum spw_text_unit unit, struct spw_slice text)
{
	const uint8_t *bytes = text.data;

	for (size_t start = 0, end = 0; start < text.size; start = ++end) {
		size_t size;

		while (end < text.size && !separates(unit, bytes[end]))
			end++;
		size = end - start;
		if (end < text.size && unit == SPW_LINE_BLOCKS)
			size++;
		if (end < text.size && unit == SPW_LINES && size > 0 && bytes[end - 1] == '\r')
			size--;
		if (size > 0 || !separates(unit, ' '))
			records_add(records, spw_bytes(bytes + start, size), spw_string(""));
	}
}

/* `files` has names for keys and contents for values. */
static struct records model(struct records files, enum spw_text_unit unit)
{
	struct records records = { 0 };

	for (size_t i = 0; i < files.count; i++) {
		struct spw_slice text = files.items[i].value;
		bool raw = unit == SPW_RAW_LINES || unit == SPW_NUL_LINES;

		if (unit == SPW_FILE_PIECES)
			records_add(&records, spw_string(""), files.items[i].key);
		if (unit == SPW_WHOLE_FILES)
			records_add(&records, files.items[i].key, text);
		else if (unit == SPW_FILE_NAMES)
			records_add(&records, files.items[i].key, spw_string(""));
		else if (!raw && text.size >= 3 && memcmp(text.data, BOM, 3) == 0)
			cut(&records, unit, spw_bytes((const char *)text.data + 3, text.size - 3));
		else
			cut(&records, unit, text);
	}
	return records;
}

/* Frees `found`. */
static void assert_found(struct records found, enum spw_text_unit unit, struct records expected)
{
	bool in_blocks = unit == SPW_LINE_BLOCKS || unit == SPW_FILE_PIECES;
	struct records parts = { 0 };

	for (size_t i = 0; in_blocks && i < found.count; i++) {
		struct spw_record block = found.items[i];

		if (unit == SPW_FILE_PIECES &&
		    (i == 0 || spw_compare(block.key, found.items[i - 1].key) != 0))
			records_add(&parts, spw_string(""), block.key);
		cut(&parts, unit, unit == SPW_FILE_PIECES ? block.value : block.key);
	}
	assert_records_equal(in_blocks ? parts : found, expected);
	records_release(&parts);
	records_release(&found);
}

/* Seeded text */

struct shape {
	size_t files;
	size_t pieces;      /* the most in a file */
	size_t longest_run; /* of one byte, which one piece in 500 is */
};

static void append_run(struct spw_env *env, struct spw_buffer *text, uint8_t byte, size_t size)
{
	assert_ok(spw_buffer_grow(env, text, size));
	memset(text->data + text->size, byte, size);
	text->size += size;
}

static void draw_text(struct spw_env *env, struct spw_buffer *text, struct shape shape)
{
	static const char *const pieces[] = { "\n", "\n", "\r\n", "\r", " ",    "\t",      "\v\f",
					      "",   "a",  "word", BOM,  "\xa0", "\xef\xbb" };

	assert_ok(spw_buffer_assign(env, text, spw_string(random_below(2) ? BOM : "")));
	for (size_t left = random_below(shape.pieces + 1); left > 0; left--) {
		const char *piece = pieces[random_below(SPW_COUNT(pieces))];

		/* The empty piece stands for NUL. */
		assert_ok(spw_buffer_append(env, text, piece, spw_max(strlen(piece), 1)));
		if (random_below(500) == 0)
			append_run(env, text, random_below(4) ? 'x' : ' ',
				   random_below(shape.longest_run + 1));
	}
}

typedef void check_fn(struct spw_env *env, const struct spw_input *input, enum spw_text_unit unit,
		      struct records expected);

static void check_every_unit(struct spw_env *env, struct shape shape, check_fn *check)
{
	struct spw_input input = { 0 };
	struct spw_buffer text = { 0 };
	struct records files = { 0 };

	for (size_t i = 0; i < shape.files; i++) {
		char name[] = { (char)('a' + i), '\0' };

		draw_text(env, &text, shape);
		put_file(name, spw_buffer_slice(&text));
		records_add(&files, spw_string(name), spw_buffer_slice(&text));
		assert_ok(spw_input_add(env, &input, name));
	}
	for (size_t i = 0; i < SPW_COUNT(units); i++) {
		struct records expected = model(files, units[i]);

		check(env, &input, units[i], expected);
		records_release(&expected);
	}
	records_release(&files);
	spw_buffer_release(env, &text);
	spw_input_release(env, &input);
}

static struct records read_split(struct spw_env *env, const struct spw_input *input,
				 enum spw_text_unit unit, uint64_t split)
{
	struct records found = { 0 };

	for (uint64_t start = 0; start < input->size; start += split)
		assert_done(read_range(env, input, unit, start, start + split, &found));
	return found;
}

static void check_all_splits(struct spw_env *env, const struct spw_input *input,
			     enum spw_text_unit unit, struct records expected)
{
	for (uint64_t split = 1; split <= input->size; split++)
		assert_found(read_split(env, input, unit, split), unit, expected);
}

static void check_some_splits(struct spw_env *env, const struct spw_input *input,
			      enum spw_text_unit unit, struct records expected)
{
	const uint64_t splits[] = { 4099, SPW_WINDOW_SIZE, SPW_WINDOW_SIZE + 1, input->size };

	for (size_t i = 0; i < SPW_COUNT(splits); i++)
		assert_found(read_split(env, input, unit, splits[i]), unit, expected);
}

/* Stops each reader after a few batches, and gives the rest of its range to another. */
static void check_stops(struct spw_env *env, const struct spw_input *input, enum spw_text_unit unit,
			struct records expected)
{
	struct records found = { 0 };

	for (uint64_t start = 0, end = 0; start < input->size;) {
		struct spw_reader *reader;
		uint64_t position;
		int rc;

		if (start == end)
			end = start + 1 + random_below(input->size - start);
		reader = open_reader(env, input, unit, start, end);
		do
			rc = read_batch(reader, &found);
		while (rc == SPW_OK && random_below(3) == 0);
		assert_in_range(rc, SPW_OK, SPW_DONE);
		assert_ok(reader->ops->stop(reader, &position));
		assert_in_range(position, rc == SPW_DONE ? end : start + 1, end);
		spw_reader_free(reader);
		start = position;
	}
	assert_found(found, unit, expected);
}

/* Tests */

static void small_files_at_every_split(void **state)
{
	for (size_t round = 0; round < 40; round++)
		check_every_unit(*state, (struct shape){ 1 + round % 4, round / 2, 0 },
				 check_all_splits);
}

static void records_longer_than_the_window(void **state)
{
	check_every_unit(*state, (struct shape){ 3, 5000, 3 * SPW_WINDOW_SIZE }, check_some_splits);
}

static void many_windows_of_short_records(void **state)
{
	check_every_unit(*state, (struct shape){ 2, 200000, 300 }, check_some_splits);
}

static void a_stopped_reader_tells_where_to_go_on(void **state)
{
	for (size_t round = 0; round < 100; round++)
		check_every_unit(*state, (struct shape){ 3, round, 0 }, check_stops);
	check_every_unit(*state, (struct shape){ 3, 20000, 50000 }, check_stops);
}

static void crlf_is_one_line_end_at_every_split(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input;

	put_text("a", "aa\r\nbb\r\ncc");
	input = listed(env, "a");
	for (uint64_t split = 1; split <= 10; split++)
		assert_keys(env, &input, SPW_LINES, split, "aa|bb|cc|");
	spw_input_release(env, &input);
}

/* Lists a file that has `size` bytes "x" between two strings. */
static struct spw_input with_run(struct spw_env *env, const char *before, size_t size,
				 const char *after)
{
	struct spw_buffer text = { 0 };

	assert_ok(spw_buffer_assign(env, &text, spw_string(before)));
	append_run(env, &text, 'x', size);
	assert_ok(spw_buffer_append(env, &text, after, strlen(after)));
	put_file("long", spw_buffer_slice(&text));
	spw_buffer_release(env, &text);
	return listed(env, "long");
}

static int read_all(struct spw_env *env, const struct spw_input *input, enum spw_text_unit unit)
{
	struct records found = { 0 };
	int rc = read_range(env, input, unit, 0, input->size, &found);

	records_release(&found);
	return rc;
}

static void the_limit_on_a_record_is_exact(void **state)
{
	static const struct {
		enum spw_text_unit unit;
		const char *after;
		size_t extra; /* what the record has besides the run */
		const char *place;
	} cases[] = {
		{ SPW_LINES, "\r\nz\n", 0, "long, offset 3: " },
		{ SPW_LINES, "\r", 1, "long, offset 3: " },
		{ SPW_RAW_LINES, "\r\nz\n", 1, "long, offset 3: " },
		{ SPW_NUL_LINES, "", 3, "long, offset 0: " },
		{ SPW_WORDS, " z", 0, "long, offset 3: " },
		{ SPW_LINE_BLOCKS, "\r\nz\n", 2, "long, offset 3: " },
		{ SPW_WHOLE_FILES, "", 7, "long, offset 0: " },
	};
	/* The third puts the CR at the end of the first window. */
	static const size_t runs[] = { 10, 5000, SPW_WINDOW_SIZE - 4, 3 * SPW_WINDOW_SIZE };
	struct spw_env *env = *state;

	for (size_t i = 0; i < SPW_COUNT(cases) * SPW_COUNT(runs); i++) {
		size_t row = i / SPW_COUNT(runs);
		size_t run = runs[i % SPW_COUNT(runs)];
		size_t size = run + cases[row].extra;
		const size_t limits[] = { size - 1, 5 };
		struct spw_input input = with_run(env, "ab\n", run, cases[row].after);

		env->largest_record = size;
		assert_done(read_all(env, &input, cases[row].unit));
		for (size_t j = 0; j < SPW_COUNT(limits); j++) {
			env->largest_record = limits[j];
			assert_failure(env, read_all(env, &input, cases[row].unit), SPW_EMEMORY,
				       cases[row].place);
			assert_int_equal(env->error.record_size, size);
		}
		spw_input_release(env, &input);
	}
}

static void a_huge_record_is_neither_stored_nor_followed(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input = with_run(env, "", 8 * SPW_MIB, "\nz\n");
	struct fault fault = { .step = SPW_IO_READ, .error = EIO, .grace = 9 };
	struct records found = { 0 };

	spw_budget_trim(env);
	env->budget.limit = SPW_MIB / 2;
	env->largest_record = 1000;
	assert_failure(env, read_all(env, &input, SPW_LINES), SPW_EMEMORY, "8388608 bytes");
	assert_done(read_range(env, &input, SPW_LINES, 1, input.size, &found));
	assert_int_equal(found.count, 1);

	/* Nine reads cover a range of 1 MiB, and fall short of a longer one. */
	inject(env, &fault);
	assert_done(read_range(env, &input, SPW_WORDS, SPW_MIB, 2 * SPW_MIB, &found));
	assert_failure(env, read_range(env, &input, SPW_WORDS, 1, 2 * SPW_MIB, &found), SPW_EIO,
		       "reading long");
	assert_int_equal(found.count, 1);
	records_release(&found);
	spw_input_release(env, &input);
}

/* Lines of ten bytes, after a byte order mark. */
static struct spw_input numbered_lines(struct spw_env *env, unsigned count)
{
	FILE *file = fopen("lines", "we");

	assert_non_null(file);
	for (unsigned i = 1; i <= count; i++)
		assert_true(fprintf(file, "%s%09u\n", i == 1 ? BOM : "", i) > 0);
	assert_system(fclose(file));
	return listed(env, "lines");
}

static void blocks_hold_many_lines(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input = numbered_lines(env, 100000);
	struct records found = read_split(env, &input, SPW_LINE_BLOCKS, input.size);

	for (size_t i = 0; i + 1 < found.count; i++)
		assert_in_range(found.items[i].key.size, SPW_WINDOW_SIZE / 2, SPW_WINDOW_SIZE);
	records_release(&found);
	spw_input_release(env, &input);
}

static void assert_located(struct spw_reader *reader, const char *line)
{
	unsigned long number = strtoul(line, NULL, 10);
	struct spw_origin origin;
	char expected[64];
	char place[64];

	(void)snprintf(expected, sizeof(expected), "lines, line %lu", number);
	assert_true(reader->ops->locate(reader, line + 2, place, sizeof(place)));
	assert_string_equal(place, expected);
	assert_ok(reader->ops->origin(reader, line + 2, &origin));
	assert_string_equal(origin.file, "lines");
	assert_int_equal(origin.offset, 3 + 10 * (number - 1) + 2);
	assert_int_equal(origin.head.size, 64 * SPW_KIB - 3);
	assert_memory_equal(origin.head.data, "000000001\n", 10);
}

static void bytes_are_traced_to_their_lines(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input = numbered_lines(env, 40000);
	struct spw_reader *reader = open_reader(env, &input, SPW_LINES, 100000, input.size);
	struct spw_origin origin;
	struct spw_record *batch;
	size_t count;
	size_t total = 0;
	char place[64];

	while (reader->ops->next(reader, &batch, &count) == SPW_OK) {
		assert_located(reader, batch[count - 1].key.data);
		assert_located(reader, batch[0].key.data);
		assert_done(reader->ops->origin(reader, place, &origin));
		assert_false(reader->ops->locate(reader, place, place, sizeof(place)));
		total += count;
	}
	assert_int_equal(total, 30000);
	spw_reader_free(reader);
	spw_input_release(env, &input);
}

static void each_file_has_its_own_head(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input;

	put_text("a", BOM "a");
	put_text("b", BOM "b");
	input = listed(env, "?");
	for (size_t i = 0; i < SPW_COUNT(units); i++) {
		struct spw_reader *reader = open_reader(env, &input, units[i], 0, input.size);
		bool dropped = units[i] == SPW_LINES || units[i] == SPW_WORDS ||
			       units[i] == SPW_LINE_BLOCKS || units[i] == SPW_FILE_PIECES;

		for (const char *name = "ab"; *name != '\0'; name++) {
			struct spw_origin origin;
			struct spw_record *batch;
			size_t count;

			assert_ok(reader->ops->next(reader, &batch, &count));
			assert_ok(reader->ops->origin(reader, batch->key.data, &origin));
			assert_int_equal(origin.file[0], *name);
			assert_int_equal(origin.head.size, dropped ? 1 : 4);
			assert_memory_equal((const char *)origin.head.data + (dropped ? 0 : 3),
					    name, 1);
		}
		spw_reader_free(reader);
	}
	spw_input_release(env, &input);
}

static void a_changed_file_is_an_error(void **state)
{
	static const char message[] = "lines changed while it was read; run the job again";
	static const struct timespec long_ago[2] = { { 1, 0 }, { 1, 0 } };
	enum { GROWN, SHRUNK, TOUCHED, CHANGES };
	struct spw_env *env = *state;

	for (int change = 0; change < CHANGES; change++) {
		struct spw_input input = numbered_lines(env, 20000);
		struct spw_reader *reader = open_reader(env, &input, SPW_WORDS, 0, input.size);
		struct records found = { 0 };
		uint64_t position;
		int rc;

		assert_ok(read_batch(reader, &found));
		if (change == TOUCHED)
			assert_system(utimensat(AT_FDCWD, "lines", long_ago, 0));
		else
			assert_system(truncate("lines", change == GROWN ? 300000 : 150000));
		assert_failure(env, reader->ops->stop(reader, &position), SPW_EDATA, message);
		do
			rc = read_batch(reader, &found);
		while (rc == SPW_OK);
		assert_failure(env, rc, SPW_EDATA, message);
		spw_reader_free(reader);

		reader = open_reader(env, &input, SPW_WORDS, 0, input.size);
		assert_failure(env, read_batch(reader, &found), SPW_EDATA, message);
		spw_reader_free(reader);
		records_release(&found);
		spw_input_release(env, &input);
	}
}

static void an_unknown_unit_is_refused(void **state)
{
	struct spw_env *env = *state;
	struct spw_input input = { 0 };

	assert_null(spw_text_reader_new(env, &input, SPW_FILE_PIECES + 1, 0, 0));
	assert_int_equal(env->error.code, SPW_EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(small_files_at_every_split),
		file_test(records_longer_than_the_window),
		file_test(many_windows_of_short_records),
		file_test(a_stopped_reader_tells_where_to_go_on),
		file_test(crlf_is_one_line_end_at_every_split),
		file_test(the_limit_on_a_record_is_exact),
		file_test(a_huge_record_is_neither_stored_nor_followed),
		file_test(blocks_hold_many_lines),
		file_test(bytes_are_traced_to_their_lines),
		file_test(each_file_has_its_own_head),
		file_test(a_changed_file_is_an_error),
		file_test(an_unknown_unit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
