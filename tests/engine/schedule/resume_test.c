/* tests/engine/schedule/resume_test.c - a killed job, started again, reuses what is still right. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/engine/support/support.h"

#define INPUT "input.txt"
#define OUTPUT "output.txt"
#define EXPECTED "expected.txt"
#define WORK_DIRECTORY OUTPUT ".spillway"
#define MAP_TALLY "map.tally"

enum { MAP_TASKS = 16, LAST_RECORD = SAMPLE_RECORDS - 1 };

/* The sample job, with a known number of map tasks that tally themselves */

struct sample_plan {
	spw_map_fn *map;
	spw_reduce_fn *reduce;
	const struct sample *sample;
};

static const struct sample_plan usual_plan = { sample_map, sample_reduce, &default_sample };

static int tally_map_task(spw_call *call)
{
	(void)call;
	tally_add(MAP_TALLY);
	return SPW_OK;
}

static int run_sample_plan(spw_job *job, const void *argument)
{
	const struct sample_plan *plan = argument;
	const struct spw_closure for_map = {
		.config = plan->sample,
		.config_size = sizeof(*plan->sample),
		.begin = tally_map_task,
		.whole_partitions = true,
	};
	const struct spw_closure for_reduce = {
		.config = plan->sample,
		.config_size = sizeof(*plan->sample),
	};
	spw_dataset *records = spw_split(read_lines(job, INPUT), MAP_TASKS);

	records = spw_flat_map(records, plan->map, &for_map);
	records = spw_group_by_key(records, plan->reduce, &for_reduce, NULL);
	return save_ints(records, OUTPUT);
}

/* With one worker, every task before the kill point has ended by then. */
static void start_and_kill(const char *place, uint64_t number)
{
	const struct child_job child = {
		.program = run_sample_plan,
		.argument = &usual_plan,
		.memory = "32M",
		.workers = "1",
	};

	write_numbers(INPUT, SAMPLE_RECORDS);
	run_until_killed(&child, place, number);
	assert_true(file_exists(WORK_DIRECTORY));
	assert_int_equal(tally_take(MAP_TALLY), MAP_TASKS);
}

static void finish_with_answer(spw_job *job, const struct sample *sample)
{
	assert_int_equal(spw_job_counter(job, "mapped"), SAMPLE_RECORDS);
	assert_int_equal(spw_job_counter(job, "reduced"), SAMPLE_KEYS);
	finish_job(job);
	write_sample_answer(EXPECTED, INPUT, sample);
	assert_files_equal(OUTPUT, EXPECTED);
	assert_false(file_exists(WORK_DIRECTORY));
}

/* Reuse */

static void a_kill_while_mapping_keeps_finished_tasks(void **state)
{
	spw_job *job;

	(void)state;
	start_and_kill("map", LAST_RECORD);
	assert_false(file_exists(OUTPUT));

	job = new_job("48M", "2");
	assert_ok(job, run_sample_plan(job, &usual_plan));
	assert_in_range(tally_take(MAP_TALLY), 1, MAP_TASKS / 2);
	assert_stat_at_least(job, "tasks_reused", MAP_TASKS / 2);
	assert_false(was_noticed("changed"));
	finish_with_answer(job, &default_sample);
}

static void a_kill_while_reducing_keeps_the_old_output_and_maps_nothing_again(void **state)
{
	spw_job *job;

	(void)state;
	write_text(OUTPUT, "old\n");
	start_and_kill("reduce", SAMPLE_KEYS - 1);
	assert_file_text(OUTPUT, "old\n");

	job = new_job("32M", "0");
	assert_ok(job, run_sample_plan(job, &usual_plan));
	assert_int_equal(tally_take(MAP_TALLY), 0);
	assert_stat_at_least(job, "tasks_reused", 1);
	assert_stat_at_least(job, "tasks_run", 1);
	finish_with_answer(job, &default_sample);
}

static int run_with_free_tasks(spw_job *job, const void *sample)
{
	const struct spw_mapreduce_options options = {
		.map = sample_map,
		.reduce = sample_reduce,
		.config = sample,
		.config_size = sizeof(struct sample),
	};

	return save_ints(spw_mapreduce(read_lines(job, INPUT), &options), OUTPUT);
}

/* Long lines, so that the engine cuts the input itself, and differently for each budget. */
static void write_long_numbered_lines(void)
{
	FILE *file = create_file(INPUT);

	for (unsigned number = 0; number < SAMPLE_RECORDS; number++)
		print_to(file, "%-200u\n", number);
	close_file(file);
}

static void repeated_kills_with_other_settings_leave_only_the_answer(void **state)
{
	static const struct {
		const char *memory;
		const char *workers;
		const char *place;
		uint64_t number;
	} starts[] = {
		{ "32M", "1", "map", SAMPLE_RECORDS / 5 },
		{ "64M", "0", "map", SAMPLE_RECORDS * 2 / 5 },
		{ "40M", "1", "map", SAMPLE_RECORDS * 3 / 5 },
		{ "32M", "0", "map", SAMPLE_RECORDS * 4 / 5 },
		{ "48M", "2", "map", LAST_RECORD },
		{ "32M", "2", "reduce", SAMPLE_KEYS * 3 / 4 },
	};
	spw_job *job;

	(void)state;
	write_long_numbered_lines();
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		const struct child_job child = {
			.program = run_with_free_tasks,
			.argument = &default_sample,
			.memory = starts[i].memory,
			.workers = starts[i].workers,
		};

		run_until_killed(&child, starts[i].place, starts[i].number);
		assert_false(file_exists(OUTPUT));
	}

	job = new_job("64M", "3");
	assert_ok(job, run_with_free_tasks(job, &default_sample));
	assert_stat_at_least(job, "tasks_reused", 1);
	finish_with_answer(job, &default_sample);
	/* The input, the output and the model's answer. */
	assert_int_equal(count_entries("."), 3);
}

/* Changes between starts */

static const struct sample reseeded_sample = { .seed = 2, .keys = SAMPLE_KEYS };

static void assert_change_is_redone(const struct sample_plan *plan, const struct sample *answer)
{
	spw_job *job = new_job("32M", "2");

	assert_ok(job, run_sample_plan(job, plan));
	assert_int_equal(tally_take(MAP_TALLY), MAP_TASKS);
	assert_int_equal(spw_job_stat(job, "tasks_reused"), 0);
	assert_true(was_noticed("changed"));
	finish_with_answer(job, answer);
}

static int map_reseeded(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	(void)value;
	return sample_emit(call, &reseeded_sample, parse_number(key));
}

static void a_changed_mapper_is_redone(void **state)
{
	const struct sample_plan plan = { map_reseeded, sample_reduce, &default_sample };

	(void)state;
	start_and_kill("map", LAST_RECORD);
	assert_change_is_redone(&plan, &reseeded_sample);
}

static void a_changed_configuration_is_redone(void **state)
{
	const struct sample_plan plan = { sample_map, sample_reduce, &reseeded_sample };

	(void)state;
	start_and_kill("map", LAST_RECORD);
	assert_change_is_redone(&plan, &reseeded_sample);
}

static void flip_lowest_bit(const char *path, off_t offset)
{
	int descriptor = open(path, O_RDWR | O_CLOEXEC);
	unsigned char byte;

	assert_return_code(descriptor, errno);
	assert_int_equal(pread(descriptor, &byte, 1, offset), 1);
	byte ^= 1;
	assert_int_equal(pwrite(descriptor, &byte, 1, offset), 1);
	assert_return_code(close(descriptor), errno);
}

static void an_input_edited_to_the_same_size_and_time_is_redone(void **state)
{
	struct timespec times[2];
	struct stat before;

	(void)state;
	start_and_kill("map", LAST_RECORD);
	assert_return_code(stat(INPUT, &before), errno);
	times[0] = before.st_atim;
	times[1] = before.st_mtim;
	flip_lowest_bit(INPUT, 0);
	assert_return_code(utimensat(AT_FDCWD, INPUT, times, 0), errno);
	assert_change_is_redone(&usual_plan, &default_sample);
}

static void restart_discards_finished_tasks(void **state)
{
	spw_job *job;

	(void)state;
	start_and_kill("map", LAST_RECORD);

	job = new_job("32M", "2");
	assert_ok(job, spw_job_set(job, "restart", "yes"));
	assert_ok(job, run_sample_plan(job, &usual_plan));
	assert_int_equal(tally_take(MAP_TALLY), MAP_TASKS);
	assert_int_equal(spw_job_stat(job, "tasks_reused"), 0);
	finish_with_answer(job, &default_sample);
}

/* Damage between starts */

struct run_file {
	char path[PATH_MAX];
	struct stat status;
};

/* nftw() passes its callback no argument. */
static struct run_file oldest_run;

static bool is_earlier(struct timespec left, struct timespec right)
{
	if (left.tv_sec != right.tv_sec)
		return left.tv_sec < right.tv_sec;
	return left.tv_nsec < right.tv_nsec;
}

static int keep_oldest_run(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	const char *extension = strrchr(path, '.');

	(void)walk;
	if (type != FTW_F || !extension || strcmp(extension, ".run") != 0)
		return 0;
	if (oldest_run.path[0] && !is_earlier(status->st_mtim, oldest_run.status.st_mtim))
		return 0;
	oldest_run.status = *status;
	return snprintf(oldest_run.path, sizeof(oldest_run.path), "%s", path) < 0;
}

/* The oldest is sure to be committed, and to belong to the first shuffle. */
static const struct run_file *find_oldest_run(void)
{
	oldest_run.path[0] = '\0';
	assert_int_equal(nftw(WORK_DIRECTORY, keep_oldest_run, 16, FTW_PHYS), 0);
	assert_string_not_equal(oldest_run.path, "");
	return &oldest_run;
}

static void assert_damage_is_repaired(void)
{
	spw_job *job = new_job("32M", "2");

	assert_ok(job, run_sample_plan(job, &usual_plan));
	assert_in_range(tally_take(MAP_TALLY), 1, MAP_TASKS);
	finish_with_answer(job, &default_sample);
}

static void a_deleted_run_is_rebuilt(void **state)
{
	(void)state;
	start_and_kill("reduce", 0);
	assert_return_code(unlink(find_oldest_run()->path), errno);
	assert_damage_is_repaired();
}

static void a_run_with_a_flipped_bit_is_rebuilt(void **state)
{
	const struct run_file *run;

	(void)state;
	start_and_kill("reduce", 0);
	run = find_oldest_run();
	flip_lowest_bit(run->path, run->status.st_size / 2);
	assert_damage_is_repaired();
}

/*
 * A mapper that picks other keys each time it runs. Mixing two of its attempts
 * would send some records to two reducers, and others to none.
 */

#define WORKER_KILLED "worker-killed"
#define NUMBER_FORMAT "%08" PRIu64

enum { SCATTER_PARTITIONS = 8, FATAL_PARTITION = 5, SCATTER_WORDS = 25 };

static int seed_from_the_system(spw_call *call)
{
	uint64_t *random = spw_state(call);

	if (getrandom(random, sizeof(*random), 0) != (ssize_t)sizeof(*random))
		return spw_fail(call, "getrandom: %s", strerror(errno));
	return tally_map_task(call);
}

static int scatter(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	uint64_t *random = spw_state(call);
	uint64_t random_key = random_next(random);
	uint64_t words[SCATTER_WORDS] = { parse_number(key) };

	(void)value;
	/* Ballast, so that both shuffles spill. */
	for (size_t i = 1; i < COUNT_OF(words); i++)
		words[i] = random_next(random);
	return spw_emit(call, spw_bytes(&random_key, sizeof(random_key)),
			spw_bytes(words, sizeof(words)));
}

static int die_between_reducers(spw_call *call)
{
	const bool *kills_worker = spw_config(call);
	uint32_t partition = spw_partition(call);

	kill_point("partition", partition);
	if (*kills_worker && partition == FATAL_PARTITION && first_time(WORKER_KILLED))
		return raise(SIGKILL);
	return SPW_OK;
}

static int key_by_number(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int result = SPW_OK;

	(void)key;
	while (result == SPW_OK && spw_values_next(values, &value)) {
		/* An integer value ends at its eighth byte, so this reads the first word. */
		uint64_t number = (uint64_t)spw_value_int(value);
		char text[24];

		if (snprintf(text, sizeof(text), NUMBER_FORMAT, number) < 0)
			return spw_fail(call, "formatting a key");
		result = spw_emit(call, spw_string(text), value);
	}
	return result;
}

static int count_values(spw_call *call, struct spw_slice key, spw_values *values)
{
	struct spw_slice value;
	int64_t count = 0;

	while (spw_values_next(values, &value))
		count++;
	return spw_emit_int(call, key, count);
}

static int run_scatter_plan(spw_job *job, const void *kills_worker)
{
	const struct spw_closure for_map = {
		.state_size = sizeof(uint64_t),
		.begin = seed_from_the_system,
		.whole_partitions = true,
	};
	const struct spw_closure for_reduce = {
		.config = kills_worker,
		.config_size = sizeof(bool),
		.begin = die_between_reducers,
		.whole_partitions = true,
	};
	const struct spw_shuffle_options by_hash = { .partitions = SCATTER_PARTITIONS };
	spw_dataset *records = spw_split(read_lines(job, INPUT), MAP_TASKS);

	records = spw_flat_map(records, scatter, &for_map);
	records = spw_group_by_key(records, key_by_number, &for_reduce, &by_hash);
	records = spw_group_by_key(records, count_values, NULL, NULL);
	return save_ints(records, OUTPUT);
}

static void assert_every_record_once(void)
{
	FILE *expected = create_file(EXPECTED);

	for (uint64_t number = 0; number < SAMPLE_RECORDS; number++)
		print_to(expected, NUMBER_FORMAT "\t1\n", number);
	close_file(expected);
	assert_files_equal(OUTPUT, EXPECTED);
}

static void random_keys_survive_a_worker_killed_between_reducers(void **state)
{
	const bool kills_worker = true;
	spw_job *job = new_job("32M", "2");

	(void)state;
	write_numbers(INPUT, SAMPLE_RECORDS);
	assert_ok(job, run_scatter_plan(job, &kills_worker));
	assert_true(file_exists(WORKER_KILLED));
	assert_int_equal(spw_job_stat(job, "tasks_retried"), 1);
	assert_int_equal(spw_job_stat(job, "shuffles"), 2);
	assert_spilled(job);
	finish_job(job);
	assert_every_record_once();
}

static void random_keys_survive_a_run_deleted_between_reducers(void **state)
{
	const bool kills_worker = false;
	const struct child_job child = {
		.program = run_scatter_plan,
		.argument = &kills_worker,
		.memory = "32M",
		.workers = "1",
	};
	spw_job *job;

	(void)state;
	write_numbers(INPUT, SAMPLE_RECORDS);
	run_until_killed(&child, "partition", FATAL_PARTITION);
	assert_int_equal(tally_take(MAP_TALLY), MAP_TASKS);
	assert_return_code(unlink(find_oldest_run()->path), errno);

	job = new_job("32M", "2");
	assert_ok(job, run_scatter_plan(job, &kills_worker));
	assert_in_range(tally_take(MAP_TALLY), 1, INT_MAX);
	finish_job(job);
	assert_every_record_once();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(a_kill_while_mapping_keeps_finished_tasks),
		FOLDER_TEST(a_kill_while_reducing_keeps_the_old_output_and_maps_nothing_again),
		FOLDER_TEST(repeated_kills_with_other_settings_leave_only_the_answer),
		FOLDER_TEST(a_changed_mapper_is_redone),
		FOLDER_TEST(a_changed_configuration_is_redone),
		FOLDER_TEST(an_input_edited_to_the_same_size_and_time_is_redone),
		FOLDER_TEST(restart_discards_finished_tasks),
		FOLDER_TEST(a_deleted_run_is_rebuilt),
		FOLDER_TEST(a_run_with_a_flipped_bit_is_rebuilt),
		FOLDER_TEST(random_keys_survive_a_worker_killed_between_reducers),
		FOLDER_TEST(random_keys_survive_a_run_deleted_between_reducers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
