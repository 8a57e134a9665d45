/*
 * tests/engine/api/random_plan_test.c - seeded random plans give the answers of a plain model.
 *
 * `random_plan_test SEED TIMES` tries other plans, and that many times as many.
 */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/engine/support/steps.h"

enum { MOST_STEPS = 12, MOST_PARTITIONS = 24, MOST_RECORDS_IN_MEMORY = 2000 };

enum action {
	ACTION_COLLECT,
	ACTION_SAVE_PARTS,
	ACTION_COUNT,
	ACTION_FIRST,
	ACTION_REDUCE,
	ACTION_FOLD,
	ACTION_FOREACH,
	ACTION_NONE,
};

struct node {
	struct step step;
	size_t inputs[2];
	enum action action;
	bool retained;
	struct table model;
};

struct plan {
	struct node nodes[MOST_STEPS];
	size_t count;
	uint64_t fatal_digest;
};

static struct campaign {
	const char *name;
	uint64_t first_seed, plans;
	uint64_t records, value_size; /* the most in a source, and on average */
	bool kills;                   /* and may damage runs before the second start */
	int64_t least_spilled;        /* by all its plans */
} campaigns[] = {
	{ "small plans", 1000, 40, 1500, 12, false, 1 },
	{ "small plans, killed", 2000, 25, 1500, 12, true, 1 },
	{ "large plans", 3000, 2, 70000, 190, false, MEBIBYTES(64) },
	{ "large plans, killed", 4000, 3, 70000, 190, true, MEBIBYTES(32) },
};

/* Making plans */

static uint64_t below(uint64_t *random, uint64_t bound)
{
	return bound > 0 ? random_next(random) % bound : 0;
}

static struct step random_step(const struct campaign *campaign, uint64_t *random, bool source)
{
	static const uint32_t partitions[] = { 0, 0, 1, 3, 3, 3, 7 };
	const uint64_t keys[] = { 1, 20, campaign->records / 4, campaign->records, 1 << 30 };
	struct step step = { .kind = below(random, source ? STEP_MAP : STEP_KINDS) };

	step.recipe.seed = random_next(random);
	step.recipe.keys = keys[below(random, COUNT_OF(keys))];
	step.recipe.value_size = below(random, 8) > 0 ? campaign->value_size : 0;
	step.number = campaign->records - below(random, campaign->records / 2);
	if (!source && below(random, 3) == 0)
		step.number = below(random, 4);
	if (step.kind == STEP_RECORDS)
		step.number %= MOST_RECORDS_IN_MEMORY;
	step.variant = below(random, 4);
	step.order.partitions = partitions[below(random, COUNT_OF(partitions))];
	step.order.by_sum = below(random, 3) == 0;
	return step;
}

static void try_a_step(struct plan *plan, const struct campaign *campaign, uint64_t *random)
{
	struct node *node = &plan->nodes[plan->count];
	size_t limit = 2 * campaign->records;

	*node = (struct node){ .step = random_step(campaign, random, plan->count < 2) };
	if (plan->count >= 2) {
		size_t latest = below(random, 2);

		node->inputs[0] = node->inputs[1] = plan->count - 1;
		if (node->step.kind >= STEP_UNION || below(random, 4) == 0)
			node->inputs[!latest] = below(random, plan->count);
	}
	node->action = below(random, 3) == 0 ? below(random, ACTION_NONE) : ACTION_NONE;
	node->retained = below(random, 2);
	node->model = step_model(&node->step, &plan->nodes[node->inputs[0]].model,
				 &plan->nodes[node->inputs[1]].model, limit);
	/* Few steps may dwindle, or most of a plan would have nothing to work on. */
	if (node->model.count > limit || node->model.partitions > MOST_PARTITIONS ||
	    (node->model.count < campaign->records / 8 && below(random, 4) > 0))
		table_release(&node->model);
	else
		plan->count++;
}

static void make_plan(struct plan *plan, const struct campaign *campaign, uint64_t *random)
{
	size_t count = MOST_STEPS - below(random, MOST_STEPS / 2);
	const struct table *fatal;

	*plan = (struct plan){ .count = 0 };
	while (plan->count < count)
		try_a_step(plan, campaign, random);
	plan->nodes[count - 1].action = below(random, ACTION_COUNT);
	fatal = &plan->nodes[below(random, count)].model;
	if (fatal->count > 0)
		plan->fatal_digest = digest_of(0, &fatal->rows[below(random, fatal->count)].record);
}

/* Checking actions. These run in children too, so they return SPW_EDATA instead of asserting. */

static int verdict(bool right)
{
	return right ? SPW_OK : SPW_EDATA;
}

static bool is_row(const struct table *model, size_t index, struct spw_record record)
{
	return index < model->count &&
	       compare_bytes(record.key, model->rows[index].record.key) == 0 &&
	       compare_bytes(record.value, model->rows[index].record.value) == 0;
}

static int check_collect(spw_dataset *dataset, const struct table *model)
{
	struct spw_record record;
	spw_iterator *iterator;
	size_t count = 0;
	int result = spw_collect(dataset, &iterator);

	while (result == SPW_OK && (result = spw_iterator_next(iterator, &record)) == SPW_OK)
		result = verdict(is_row(model, count++, record));
	spw_iterator_free(iterator);
	return result < 0 ? result : verdict(count == model->count);
}

static bool continues_with(FILE *file, struct spw_slice bytes)
{
	char found[LONGEST_VALUE];

	return fread(found, 1, bytes.size, file) == bytes.size &&
	       memcmp(found, bytes.data, bytes.size) == 0;
}

static int check_parts(spw_dataset *dataset, const struct table *model, size_t number)
{
	const struct spw_save_options options = { .format = SPW_VALUE_ONLY, .parts = true };
	char path[64];
	size_t at = 0;
	int result;

	(void)snprintf(path, sizeof(path), "%zu.parts", number);
	result = spw_save_text(dataset, path, &options);
	for (uint32_t part = 0; part < model->partitions && result == SPW_OK; part++) {
		bool right = true;
		FILE *file;

		(void)snprintf(path, sizeof(path), "%zu.parts/part-%05" PRIu32, number, part);
		file = fopen(path, "re");
		if (!file)
			return SPW_EIO;
		for (; right && at < model->count && model->rows[at].partition == part; at++)
			right = continues_with(file, model->rows[at].record.value) &&
				fgetc(file) == '\n';
		result = verdict(right && fgetc(file) == EOF);
		(void)fclose(file);
	}
	return result;
}

static int check_count(spw_dataset *dataset, const struct table *model)
{
	uint64_t count;
	int result = spw_count(dataset, &count);

	return result < 0 ? result : verdict(count == model->count);
}

static int check_first(spw_dataset *dataset, const struct table *model)
{
	struct spw_record record;
	int result = spw_first(dataset, &record);

	if (result < 0)
		return result;
	return verdict(result == SPW_DONE ? model->count == 0 : is_row(model, 0, record));
}

static int check_total(spw_dataset *dataset, const struct table *model, bool folds)
{
	struct spw_slice expected = spw_string("the first value");
	struct spw_slice found;
	uint64_t map[2];
	int result = folds ? spw_fold(dataset, expected, combine_by_composing, NULL, &found)
			   : spw_reduce(dataset, combine_by_composing, NULL, &found);

	if (result != SPW_OK)
		return result < 0 ? result : verdict(!folds && model->count == 0);
	for (size_t i = 0; i < model->count; i++) {
		struct spw_slice value = model->rows[i].record.value;

		expected = i > 0 || folds ? compose(expected, value, map) : value;
	}
	return verdict(compare_bytes(found, expected) == 0);
}

static int64_t small_digest(struct spw_record record)
{
	return (int64_t)(digest_of(0, &record) >> 32);
}

static int add_to_counter(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_counter_add(call, "digests", small_digest((struct spw_record){ key, value }));
}

static int check_foreach(spw_job *job, spw_dataset *dataset, const struct table *model)
{
	int64_t expected = spw_job_counter(job, "digests");
	int result = spw_foreach(dataset, add_to_counter, NULL);

	for (size_t i = 0; i < model->count; i++)
		expected += small_digest(model->rows[i].record);
	return result < 0 ? result : verdict(spw_job_counter(job, "digests") == expected);
}

static int check_action(spw_job *job, spw_dataset *dataset, const struct node *node, size_t number)
{
	uint32_t partitions;
	int result = spw_partition_count(dataset, &partitions);

	if (result < 0 || partitions != node->model.partitions)
		return result < 0 ? result : SPW_EDATA;
	switch (node->action) {
	case ACTION_COLLECT:
		return check_collect(dataset, &node->model);
	case ACTION_SAVE_PARTS:
		return check_parts(dataset, &node->model, number);
	case ACTION_COUNT:
		return check_count(dataset, &node->model);
	case ACTION_FIRST:
		return check_first(dataset, &node->model);
	case ACTION_REDUCE:
	case ACTION_FOLD:
		return check_total(dataset, &node->model, node->action == ACTION_FOLD);
	case ACTION_FOREACH:
		return check_foreach(job, dataset, &node->model);
	default:
		return SPW_OK;
	}
}

/* Running plans */

static int run_plan(spw_job *job, const struct plan *plan)
{
	spw_dataset *datasets[MOST_STEPS] = { NULL };
	int result = spw_job_set(job, "work-dir", "work");

	for (size_t i = 0; i < plan->count && result == SPW_OK; i++) {
		const struct node *node = &plan->nodes[i];

		datasets[i] = step_build(&node->step, job, datasets[node->inputs[0]],
					 datasets[node->inputs[1]]);
		if (node->retained)
			spw_retain(datasets[i]);
		result = check_action(job, datasets[i], node, i);
		if (result != SPW_OK)
			print_error("step %zu of kind %d, action %d: %s\n%s", i, node->step.kind,
				    node->action, spw_job_error(job),
				    datasets[i] ? spw_explain(datasets[i]) : "");
	}
	return result;
}

/* No function may ever meet the fatal digest: then the job dies just short of finishing. */
static int run_plan_and_die(spw_job *job, const void *argument)
{
	const struct plan *plan = argument;
	int result = run_plan(job, plan);

	if (result == SPW_OK)
		kill_point("record", plan->fatal_digest);
	return result;
}

static void flip_a_bit(const char *path, uint64_t *random)
{
	size_t size;
	char *bytes = read_file(path, &size);

	bytes[below(random, size)] ^= 1;
	write_bytes(path, spw_bytes(bytes, size));
	free(bytes);
}

static void damage_some_runs(uint64_t *random)
{
	glob_t runs;

	if (glob("work/*/*.run", 0, NULL, &runs) != 0)
		return;
	for (size_t i = 0; i < runs.gl_pathc; i++) {
		uint64_t fate = below(random, 5);

		if (fate == 0)
			assert_return_code(unlink(runs.gl_pathv[i]), errno);
		else if (fate == 1)
			flip_a_bit(runs.gl_pathv[i], random);
	}
	globfree(&runs);
}

/* Returns how many bytes the last start spilled. */
static int64_t try_plan(const struct campaign *campaign, uint64_t seed)
{
	static const char *const workers[] = { "0", "1", "2", "2" };
	static const char *const memories[] = { "32M", "32M", "48M" };
	uint64_t random = seed;
	struct plan plan;
	int64_t spilled;
	spw_job *job;

	make_plan(&plan, campaign, &random);
	if (campaign->kills) {
		struct child_job child = { .program = run_plan_and_die, .argument = &plan };

		child.memory = memories[below(&random, COUNT_OF(memories))];
		child.workers = workers[below(&random, COUNT_OF(workers))];
		run_until_killed(&child, "record", plan.fatal_digest);
		if (seed % 3 > 0)
			damage_some_runs(&random);
	}
	job = new_job("32M", workers[below(&random, COUNT_OF(workers))]);
	if (run_plan(job, &plan) != SPW_OK)
		fail_msg("the plan with seed %" PRIu64 " went wrong", seed);
	spilled = spw_job_stat(job, "spill_bytes_raw");
	finish_job(job);
	assert_int_equal(count_entries("work"), 0);
	for (size_t i = 0; i < plan.count; i++)
		table_release(&plan.nodes[i].model);
	return spilled;
}

static void plans_match_the_model(void **state)
{
	const struct campaign *campaign = *state;
	int64_t spilled = 0;

	for (uint64_t i = 0; i < campaign->plans; i++) {
		enter_folder(NULL);
		spilled += try_plan(campaign, campaign->first_seed + i);
		leave_folder(NULL);
	}
	assert_in_range(spilled, campaign->least_spilled, INT64_MAX);
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[COUNT_OF(campaigns)];

	for (size_t i = 0; i < COUNT_OF(campaigns); i++) {
		if (argc == 3) {
			campaigns[i].first_seed += parse_number(spw_string(argv[1]));
			campaigns[i].plans *= parse_number(spw_string(argv[2]));
		}
		tests[i] = (struct CMUnitTest){ .name = campaigns[i].name,
						.test_func = plans_match_the_model,
						.initial_state = &campaigns[i] };
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
