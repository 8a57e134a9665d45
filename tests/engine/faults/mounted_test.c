/* Whole jobs whose input and output lie on another file system, where no POSIX call can reach. */
#include "tests/engine/support/support.h"

#include "engine/graph/job.h"
#include "tests/spill/memory_fs.h"

#include <stdlib.h>
#include <zstd.h>

enum { LINES = 3000, LINE_SIZE = 6 };

static char sorted[LINES * LINE_SIZE + 1];

/* Every third line goes to the same file, from the last line to the first. */
static struct spw_slice third_of_the_lines(size_t which)
{
	static char text[sizeof(sorted)];
	size_t size = 0;

	for (size_t line = LINES; line-- > 0;) {
		if (line % 3 == which)
			size += (size_t)sprintf(text + size, "%05zu\n", line);
	}
	return spw_bytes(text, size);
}

static spw_job *job_with_input(void)
{
	static char packed[sizeof(sorted)];
	struct spw_slice plain = third_of_the_lines(0);
	size_t packed_size = ZSTD_compress(packed, sizeof(packed), plain.data, plain.size, 1);
	spw_job *job = spw_job_new();

	assert_non_null(job);
	assert_int_equal(spw_job_set(job, "workers", "0"), SPW_OK);
	assert_int_equal(spw_job_set(job, "work-dir", "work"), SPW_OK);
	memory_fs_mount(&job->env);
	memory_fs_put("mem://b/in/day=1/a.zst", spw_bytes(packed, packed_size));
	memory_fs_put("mem://b/in/day=1/b", third_of_the_lines(1));
	memory_fs_put("mem://b/in/day=2/c", third_of_the_lines(2));
	memory_fs_put("mem://b/in/_hidden", spw_string("not data\n"));
	for (size_t line = 0; line < LINES; line++)
		(void)sprintf(sorted + line * LINE_SIZE, "%05zu\n", line);
	return job;
}

static int sort_into(spw_job *job, const char *input, const char *output, bool parts)
{
	const struct spw_save_options options = { .format = SPW_VALUE_OMITTED, .parts = parts };
	const struct spw_shuffle_options one = { .partitions = 1 };

	return spw_save_text(spw_sort_by_key(read_lines(job, input), &one), output, &options);
}

static void finish(spw_job *job, int result)
{
	if (result != SPW_OK || spw_job_finish(job) != SPW_OK)
		fail_msg("%s", spw_job_error(job));
	spw_job_free(job);
	assert_int_equal(count_entries("work"), 0);
}

static void a_folder_is_sorted_into_a_file(void **state)
{
	spw_job *job = job_with_input();
	size_t before;

	memory_fs_put("mem://b/out", spw_string("old\n"));
	before = memory_fs_count("mem://b");
	finish(job, sort_into(job, "mem://b/in", "mem://b/out", false));
	assert_string_equal(memory_fs_text("mem://b/out"), sorted);
	assert_int_equal(memory_fs_count("mem://b"), before);
}

static void a_pattern_is_sorted_into_parts(void **state)
{
	spw_job *job = job_with_input();
	size_t before;

	memory_fs_put("mem://b/out/part-00007", spw_string("old\n"));
	memory_fs_put("mem://b/out/_SUCCESS", spw_string(""));
	before = memory_fs_count("mem://b");
	finish(job, sort_into(job, "mem://b/in/day=[12]/{*.zst,?}", "mem://b/out", true));
	assert_string_equal(memory_fs_text("mem://b/out/part-00000"), sorted);
	assert_string_equal(memory_fs_text("mem://b/out/_SUCCESS"), "");
	assert_int_equal(memory_fs_count("mem://b"), before);
}

static void an_output_needs_a_file_system_that_can_rename(void **state)
{
	spw_job *job = job_with_input();

	memory_fs_mount_without_rename(&job->env);
	assert_int_equal(sort_into(job, "mem://b", "mem://b/out", false), SPW_EINVAL);
	assert_non_null(strstr(spw_job_error(job), "cannot rename"));
	spw_job_free(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_folder_is_sorted_into_a_file, enter_folder,
						leave_folder),
		cmocka_unit_test_setup_teardown(a_pattern_is_sorted_into_parts, enter_folder,
						leave_folder),
		cmocka_unit_test_setup_teardown(an_output_needs_a_file_system_that_can_rename,
						enter_folder, leave_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
