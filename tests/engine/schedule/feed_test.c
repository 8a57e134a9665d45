/* tests/engine/schedule/feed_test.c - archives saved in order, whoever decodes each of them. */
#include "tests/engine/support/support.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#define LINE_FORMAT "%-99" PRIu64 "\n"

/* The lines of each archive. With two workers none is fed, and with six the large ones are. */
static const uint64_t lines_in[] = { 10, 0, 150000, 3000, 1, 150000, 150000, 20 };

static void write_archives(void)
{
	FILE *expected = create_file("expected");
	uint64_t number = 0;

	assert_int_equal(mkdir("in", 0700), 0);
	for (size_t i = 0; i < COUNT_OF(lines_in); i++) {
		char path[32];
		gzFile archive;

		(void)snprintf(path, sizeof(path), "in/%zu.gz", i);
		archive = gzopen(path, "w1");
		assert_non_null(archive);
		for (uint64_t end = number + lines_in[i]; number < end; number++) {
			assert_true(gzprintf(archive, LINE_FORMAT, number) > 0);
			print_to(expected, LINE_FORMAT, number);
		}
		assert_int_equal(gzclose(archive), Z_OK);
	}
	close_file(expected);
}

static int pass_on(spw_call *call, struct spw_slice line, struct spw_slice value)
{
	kill_point("map", parse_number(line));
	return spw_emit(call, line, value);
}

static int copy_lines(spw_job *job, const void *unused)
{
	return spw_save_text(spw_flat_map(read_lines(job, "in"), pass_on, NULL), "out", NULL);
}

static void each_start_may_decode_in_another_way(void **state)
{
	const struct child_job in_process = { copy_lines, NULL, "128M", "0" };
	const struct child_job streaming = { copy_lines, NULL, "128M", "2" };
	const struct child_job feeding = { copy_lines, NULL, "128M", "6" };

	write_archives();
	run_until_killed(&feeding, "map", 120000);
	run_until_killed(&streaming, "map", 160000);
	run_until_killed(&feeding, "map", 290000);
	run_until_killed(&in_process, "map", 300000);
	run_until_killed(&feeding, "map", 440000);
	run_in_child(&feeding);
	assert_files_equal("out", "expected");
	run_in_child(&streaming);
	assert_files_equal("out", "expected");
}

int main(void)
{
	const struct CMUnitTest tests[] = { FOLDER_TEST(each_start_may_decode_in_another_way) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
