/* tests/engine/api/text_test.c - reading and saving text through the public API. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/engine/support/jobs.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char awkward_text[] = BYTE_ORDER_MARK "a  b\r\n\nc\0d\te";

static const struct unit_case {
	const char *name;
	enum spw_text_unit unit;
	struct spw_slice expected;
} unit_cases[] = {
	{ "reading lines", SPW_LINES, LITERAL("a  b\t|\n\t|\nc\0d\te\t|\n") },
	{ "reading raw lines", SPW_RAW_LINES,
	  LITERAL(BYTE_ORDER_MARK "a  b\r\t|\n\t|\nc\0d\te\t|\n") },
	{ "reading NUL-terminated lines", SPW_NUL_LINES,
	  LITERAL(BYTE_ORDER_MARK "a  b\r\n\nc\t|\nd\te\t|\n") },
	{ "reading words", SPW_WORDS, LITERAL("a\t|\nb\t|\nc\0d\t|\ne\t|\n") },
};

/* Tells the end of a unit from a line feed inside it. */
static int mark_end(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	if (value.size != 0)
		return spw_fail(call, "a unit has a value");
	return spw_emit(call, key, spw_string("|"));
}

static void units_are_as_documented(void **state)
{
	const struct unit_case *row = *state;
	spw_job *job = new_job("32M", "2");
	spw_dataset *units;

	write_bytes(INPUT, spw_bytes(awkward_text, sizeof(awkward_text) - 1));
	units = spw_flat_map(read_units(job, INPUT, row->unit), mark_end, NULL);
	assert_ok(job, spw_save_text(units, OUTPUT, NULL));
	finish_job(job);
	assert_file_bytes(OUTPUT, row->expected);
}

/* Saving puts the last line feed back. */
static int trim_block(spw_call *call, struct spw_slice block, struct spw_slice empty)
{
	const char *bytes = block.data;
	int result;

	if (block.size == 0 || bytes[block.size - 1] != '\n')
		return spw_fail(call, "a block ends inside a line");
	result = spw_counter_add(call, "blocks", 1);
	if (result < 0)
		return result;
	return spw_emit(call, spw_bytes(bytes, block.size - 1), empty);
}

static void write_crlf_lines(const char *path, const char *prefix, unsigned lines)
{
	FILE *file = create_file(path);

	print_to(file, "%s", prefix);
	for (unsigned line = 0; line < lines; line++)
		print_to(file, "line %u\r\n", line);
	close_file(file);
}

static void blocks_hold_many_whole_lines(void **state)
{
	enum { LINES = 400000 };
	spw_job *job = new_job("32M", "2");
	spw_dataset *blocks;

	(void)state;
	write_crlf_lines(INPUT, BYTE_ORDER_MARK, LINES);
	write_crlf_lines(EXPECTED, "", LINES);
	blocks = spw_flat_map(read_units(job, INPUT, SPW_LINE_BLOCKS), trim_block, NULL);
	assert_ok(job, spw_save_text(blocks, OUTPUT, NULL));
	assert_in_range(spw_job_counter(job, "blocks"), 2, LINES / 10);
	finish_job(job);
	assert_files_equal(OUTPUT, EXPECTED);
}

static void paths_may_be_files_directories_and_globs(void **state)
{
	const char *const paths[] = { "tree", "*.log", "last.txt" };
	spw_job *job = new_job("32M", "2");

	(void)state;
	assert_return_code(mkdir("tree", 0700), errno);
	assert_return_code(mkdir("tree/b", 0700), errno);
	write_text("tree/c", "3\n");
	write_text("tree/b/inner", BYTE_ORDER_MARK "2");
	write_text("tree/a", "1");
	write_text("tree/_SUCCESS", "skipped\n");
	write_text("tree/.hidden", "skipped\n");
	write_text("y.log", "5\n");
	write_text("x.log", "4\n");
	write_text("last.txt", "6\n");
	finish_with_text(job, spw_read_text(job, paths, COUNT_OF(paths), NULL),
			 "1\n2\n3\n4\n5\n6\n");
}

/* As integers, "A" is 65, "\xff" is -1 and the empty value is 0. */
static const struct format_case {
	const char *name;
	enum spw_value_format format;
	bool nul_terminated;
	struct spw_slice expected;
} format_cases[] = {
	{ "saving text", SPW_VALUE_TEXT, false, LITERAL("x\tA\ny\nz\t\xff\n") },
	{ "saving integers", SPW_VALUE_INT, false, LITERAL("x\t65\ny\t0\nz\t-1\n") },
	{ "saving values", SPW_VALUE_ONLY, false, LITERAL("A\n\n\xff\n") },
	{ "saving keys", SPW_VALUE_OMITTED, false, LITERAL("x\ny\nz\n") },
	{ "saving with NUL ends", SPW_VALUE_TEXT, true, LITERAL("x\tA\0y\0z\t\xff\0") },
};

static void formats_are_as_documented(void **state)
{
	const struct format_case *row = *state;
	const struct spw_save_options options = {
		.format = row->format,
		.nul_terminated = row->nul_terminated,
	};
	spw_job *job = new_job("32M", "2");
	spw_dataset *pairs = read_pairs(job, "x A\ny\nz \xff\n");

	/* After a sort the engine can know the output's size, and may write it another way. */
	assert_ok(job, spw_save_text(spw_retain(pairs), "streamed", &options));
	assert_ok(job, spw_save_text(spw_sort_by_key(pairs, NULL), "sorted", &options));
	finish_job(job);
	assert_file_bytes("streamed", row->expected);
	assert_file_bytes("sorted", row->expected);
}

static int run_tables(void)
{
	struct CMUnitTest tests[COUNT_OF(unit_cases) + COUNT_OF(format_cases)];
	struct CMUnitTest *next = tests;

	for (size_t i = 0; i < COUNT_OF(unit_cases); i++)
		*next++ = folder_case(unit_cases[i].name, units_are_as_documented, &unit_cases[i]);
	for (size_t i = 0; i < COUNT_OF(format_cases); i++)
		*next++ = folder_case(format_cases[i].name, formats_are_as_documented,
				      &format_cases[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(blocks_hold_many_whole_lines),
		FOLDER_TEST(paths_may_be_files_directories_and_globs),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	failures += run_tables();
	return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
