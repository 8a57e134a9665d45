/* The job's page stays small, and loses no task, however long the job. */
#include "engine/report/monitor.h"
#include "tests/engine/support/support.h"

#include <jansson.h>
#include <stdlib.h>

#define PAGE_LIMIT (100 * SPW_KIB)

static json_t *read_page(void)
{
	static const char mark[] = "application/json\">";
	size_t size;
	char *page = read_file("job.html", &size);
	const char *start = strstr(page, mark);
	json_t *facts;

	assert_in_range(size, 1, PAGE_LIMIT);
	assert_non_null(start);
	facts = json_loads(start + strlen(mark), JSON_DISABLE_EOF_CHECK, NULL);
	assert_non_null(facts);
	free(page);
	return facts;
}

static spw_job *job_with_page(void)
{
	spw_job *job = new_job("32M", "0");

	assert_ok(job, spw_job_set(job, "report", "job.html"));
	return job;
}

static json_int_t number_in(const json_t *array, size_t index)
{
	return json_integer_value(json_array_get(array, index));
}

static void a_hundred_thousand_tasks_are_all_drawn(void **state)
{
	enum { TASKS = 100000, PEAK = 1 << 30 };
	spw_job *job = job_with_page();
	json_int_t tasks[2] = { 0 };
	json_int_t peak = 0;
	uint64_t seed = 1;
	uint64_t time = 0;
	json_t *facts;
	json_t *entry;
	size_t i;

	for (i = 0; i < TASKS; i++) {
		uint64_t start = time;

		time += random_next(&seed) % 1000;
		spw_history_add_bar(&job->monitor->history,
				    (struct spw_bar){ .start = start,
						      .end = time,
						      .tasks = 1,
						      .row = random_next(&seed) % SPW_HISTORY_ROWS,
						      .failed = i % 10 == 0 });
		spw_history_add_sample(&job->monitor->history,
				       (struct spw_sample){ time, i == 777 ? PEAK : i, i });
		spw_job_notice(job, "notice %zu", i);
	}
	finish_job(job);

	facts = read_page();
	json_array_foreach(json_object_get(facts, "timeline"), i, entry)
		tasks[strcmp(json_string_value(json_array_get(entry, 1)), "failed") == 0] +=
		number_in(entry, 4);
	json_array_foreach(json_object_get(facts, "samples"), i, entry) peak =
		spw_max(peak, number_in(entry, 1));
	assert_int_equal(tasks[false], TASKS / 10 * 9);
	assert_int_equal(tasks[true], TASKS / 10);
	assert_int_equal(peak, PEAK);
	assert_int_equal(json_integer_value(json_object_get(facts, "event_count")), TASKS);
	json_decref(facts);
}

static void of_thousands_of_stages_the_latest_are_shown(void **state)
{
	enum { STAGES = 2000, RUN = 60 };
	spw_job *job = job_with_page();
	const json_t *shown;
	json_t *facts;

	/* Most are only planned, as each that runs waits for the disk. */
	for (int i = 0; i < STAGES - RUN; i++)
		spw_monitor_add_stage(spw_cache(spw_range(job, -1, i)));
	for (int i = 0; i < RUN; i++) {
		uint64_t count;

		assert_ok(job, spw_count(spw_range(job, 0, i + 1), &count));
	}
	finish_job(job);

	facts = read_page();
	shown = json_object_get(facts, "stages");
	shown = json_array_get(shown, json_array_size(shown) - 1);
	assert_int_equal(json_integer_value(json_object_get(facts, "stage_count")), STAGES);
	assert_int_equal(json_integer_value(json_object_get(shown, "number")), STAGES);
	assert_string_equal(json_string_value(json_object_get(shown, "state")), "finished");
	json_decref(facts);
}

static void a_node_writes_no_page(void **state)
{
	spw_job *job = job_with_page();

	assert_int_equal(setenv("SPILLWAY_NODE", "token", 1), 0);
	finish_job(job);
	assert_int_equal(unsetenv("SPILLWAY_NODE"), 0);
	assert_false(file_exists("job.html"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(a_hundred_thousand_tasks_are_all_drawn),
		FOLDER_TEST(of_thousands_of_stages_the_latest_are_shown),
		FOLDER_TEST(a_node_writes_no_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
