/* tests/formats/table/reader_test.c - however CSV is divided, it gives the rows that were written.
 */
#include "formats/table/reader.h"
#include "tests/formats/reading.h"

/* A reading is kept as text: each cell followed by "|", and "!" for a rejected row. */
struct reading {
	struct spw_env *env;
	struct spw_buffer text;
};

static void note(struct reading *reading, struct spw_slice bytes)
{
	assert_ok(spw_buffer_append(reading->env, &reading->text, bytes.data, bytes.size));
}

static void note_cell(struct reading *reading, struct spw_slice cell)
{
	note(reading, cell);
	note(reading, spw_string("|"));
}

static int note_rejection(spw_call *call, const void *where, const char *format, ...)
{
	note((struct reading *)(void *)call, spw_string("!"));
	return SPW_OK;
}

static struct spw_buffer packed_request(struct spw_env *env)
{
	static const char *const names[] = { "a", "b" };
	struct spw_names columns = { names, SPW_COUNT(names) };
	struct spw_table_request request = { .flags.no_header = false };
	struct spw_buffer packed = { 0 };

	assert_ok(spw_name_list_add_all(env, &request.lists[SPW_LIST_REQUIRED], columns));
	assert_ok(spw_name_list_add_all(env, &request.lists[SPW_LIST_CELLS], columns));
	assert_ok(spw_table_request_pack(env, &request, &packed));
	spw_table_request_release(env, &request);
	return packed;
}

/* Reads the file in ranges of `split` bytes. Returns SPW_DONE or the first failure. */
static int read_table(struct reading *reading, uint64_t split)
{
	struct spw_complaints complaints = { (spw_call *)(void *)reading, note_rejection, NULL };
	struct spw_env *env = reading->env;
	struct spw_input input = listed(env, "table.csv");
	struct spw_buffer request = packed_request(env);
	int rc = SPW_DONE;

	for (uint64_t start = 0; start < input.size && rc == SPW_DONE; start += split) {
		struct spw_reader *reader = spw_table_reader_new(env, &input, start, start + split);
		struct spw_record *text;
		size_t count;

		assert_non_null(reader);
		assert_ok(spw_table_reader_ask(reader, request.data, complaints));
		while ((rc = reader->ops->next(reader, &text, &count)) == SPW_OK) {
			struct spw_table_yield yield = spw_table_reader_yield(reader);

			for (size_t i = 0; i < 2 * yield.count; i++)
				note_cell(reading, yield.rows[i / 2].cells[i % 2]);
		}
		spw_reader_free(reader);
	}
	spw_buffer_release(env, &request);
	spw_input_release(env, &input);
	return rc;
}

static void assert_reads(struct spw_env *env, uint64_t split, struct spw_slice expected, int result)
{
	struct reading reading = { env, { 0 } };

	assert_int_equal(read_table(&reading, split), result);
	assert_int_equal(reading.text.size, expected.size);
	assert_int_equal(spw_compare(spw_buffer_slice(&reading.text), expected), 0);
	spw_buffer_release(env, &reading.text);
}

static void small_tables_at_every_split(void **state)
{
	static const char *const cases[][2] = {
		{ "a,b\r\n1,2\r\n\r\n,\r\n3,\r\n,4", "1|2|3|||4|" },
		{ "\xef\xbb\xbf\"title\nb;a\n1;\"x\"\"y\"\r\n5\";\"\"\n", "x\"y|1||5\"|" },
		{ "a,b\r1,\"x\ry\"\r2,3", "1|x\ry|2|3|" },
		{ "a,b\n1\n\"x\"y,2\n3,4,5\n\"x\"\r,6\n7,8\n", "!!!!7|8|" },
		{ "a,b", "" },
	};

	for (size_t i = 0; i < SPW_COUNT(cases); i++) {
		put_text("table.csv", cases[i][0]);
		for (size_t split = 1; split <= strlen(cases[i][0]) + 1; split++)
			assert_reads(*state, split, spw_string(cases[i][1]), SPW_DONE);
	}
}

static void assert_repeated(struct spw_env *env, const char *row, const char *cells, size_t times)
{
	struct reading file = { env, { 0 } };
	struct reading expected = { env, { 0 } };

	note(&file, spw_string("a,b\n"));
	for (size_t i = 0; i < times; i++) {
		note(&file, spw_string(row));
		note(&expected, spw_string(cells));
	}
	put_file("table.csv", spw_buffer_slice(&file.text));
	for (uint64_t split = 1009; split < file.text.size; split = 3 * split + 1)
		assert_reads(env, split, spw_buffer_slice(&expected.text), SPW_DONE);
	spw_buffer_release(env, &file.text);
	spw_buffer_release(env, &expected.text);
}

static void cells_that_look_like_rows(void **state)
{
	assert_repeated(*state, "1,\"top\n2,fake\nend\"\n", "1|top\n2,fake\nend|", 10000);
	assert_repeated(*state, "1,\"text\n\"\n", "1|text\n|", 10000);
	assert_repeated(*state, "1,\"\"\n", "1||", 10000);
	/* Nothing short of the first row tells which of these quotes open. */
	assert_repeated(*state, "\"\n\",\"\n\"\n", "\n|\n|", 10000);
}

static void add_random_cell(struct reading *file, struct reading *expected)
{
	bool quoted = random_below(2);
	const char *alphabet = quoted ? "xy,\n\r\"" : "xyz \"";
	unsigned size = random_below(200) == 0 ? 9000 : random_below(8) + !quoted;

	note(file, spw_bytes("\"", quoted));
	for (unsigned i = 0; i < size; i++) {
		const char *byte = &alphabet[random_below(quoted || i > 0 ? strlen(alphabet) : 3)];

		note(expected, spw_bytes(byte, 1));
		note(file, *byte == '"' && quoted ? spw_string("\"\"") : spw_bytes(byte, 1));
	}
	note(file, spw_bytes("\"", quoted));
	note_cell(expected, spw_string(""));
}

static void random_tables(void **state)
{
	for (unsigned round = 0; round < 10; round++) {
		struct reading file = { *state, { 0 } };
		struct reading expected = { *state, { 0 } };

		note(&file, spw_string("a,b\n"));
		for (size_t row = 0; row < 2000; row++) {
			add_random_cell(&file, &expected);
			note(&file, spw_string(","));
			add_random_cell(&file, &expected);
			note(&file, spw_string(random_below(2) ? "\n" : "\r\n"));
		}
		put_file("table.csv", spw_buffer_slice(&file.text));
		assert_reads(*state, 500 + random_below(3000), spw_buffer_slice(&expected.text),
			     SPW_DONE);
		assert_reads(*state, file.text.size, spw_buffer_slice(&expected.text), SPW_DONE);
		spw_buffer_release(*state, &file.text);
		spw_buffer_release(*state, &expected.text);
	}
}

/* Both scanners must end rows where the walk does, and stop before one that it faults. */
static void assert_scan_agrees(spw_csv_scan_fn *scan, const uint8_t *text, size_t size,
			       size_t *rows)
{
	static struct spw_csv_marks marks;
	struct spw_csv_syntax syntax = { .separator = ',', .newline = '\n', .quoted = true };
	size_t start = 0;
	size_t cells = 0;

	scan(text, size, syntax, &marks);
	for (size_t i = 0; i < marks.rows; start = (size_t)marks.row_ends[i++] + 1) {
		struct spw_csv_walk walk = { .state = SPW_CSV_CELL_START };
		size_t end = start + spw_csv_walk_row(&walk, syntax, text + start, size - start);
		struct spw_slice row = spw_bytes(text + start, end - start);
		struct spw_slice cell;

		assert_int_equal(marks.row_ends[i], end);
		assert_false(walk.misquoted);
		while (spw_csv_take_cell(&row, syntax, &cell))
			assert_ptr_equal(text + marks.cell_ends[cells++],
					 (const uint8_t *)cell.data + cell.size);
	}
	*rows += marks.rows;
}

static void scanners_agree_with_the_walk(void **state)
{
	static const char *const pieces[] = { "x,", "\"x\",", "\"\n,\"\"\"\r\n", "xyz\n",
					      "\"\"\n" };
	static const char noise[] = "\",\r\nx";
	size_t rows[2] = { 0, 0 };

	for (size_t round = 0; round < 20000; round++) {
		uint8_t text[256 + SPW_PADDING] = { 0 };
		size_t size = random_below(250) + 1;

		for (char *end = (char *)text; end < (char *)text + size;)
			end = stpcpy(end, pieces[random_below(SPW_COUNT(pieces))]);
		text[random_below(size)] = (uint8_t)noise[random_below(strlen(noise))];
		assert_scan_agrees(spw_csv_scan_portable, text, size, &rows[0]);
		assert_scan_agrees(spw_csv_scanner(), text, size, &rows[1]);
	}
	assert_int_equal(rows[0], rows[1]);
	assert_true(rows[0] > 100000);
}

/* Ranges that lie wholly inside the cell see no quote at all. */
static void a_cell_at_the_limit_and_past_it(void **state)
{
	struct spw_env *env = *state;

	env->largest_record = 2 * SPW_MULTILINE_LIMIT;
	for (size_t excess = 0; excess <= 1; excess++) {
		struct reading file = { env, { 0 } };
		struct reading expected = { env, { 0 } };

		note(&file, spw_string("a,b\n1,\""));
		note_cell(&expected, spw_string("1"));
		for (size_t i = 0; i < SPW_MULTILINE_LIMIT / 4; i++) {
			struct spw_slice line = spw_bytes("2,3\n", i > 0 ? 4 : 3 + excess);

			note(&file, line);
			note(&expected, line);
		}
		note(&file, spw_string("\"\n4,5\n"));
		note(&expected, spw_string("|4|5|"));
		put_file("table.csv", spw_buffer_slice(&file.text));
		spw_buffer_release(env, &file.text);
		if (excess == 0) {
			assert_reads(env, SPW_MULTILINE_LIMIT / 4, spw_buffer_slice(&expected.text),
				     SPW_DONE);
		} else {
			assert_reads(env, SPW_MULTILINE_LIMIT / 4, spw_string(""), SPW_EDATA);
			assert_message(env,
				       "table.csv, line 2: a quote is not closed within 8 MiB");
		}
		spw_buffer_release(env, &expected.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		file_test(small_tables_at_every_split),
		file_test(cells_that_look_like_rows),
		file_test(random_tables),
		file_test(scanners_agree_with_the_walk),
		file_test(a_cell_at_the_limit_and_past_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
