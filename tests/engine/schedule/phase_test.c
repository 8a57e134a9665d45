/*
 * The scheduler against a fake backend, whose workers read nothing and write nothing. Each only
 * claims an outcome, as a seeded script decides: a success, an early stop, a loss or a failure.
 */
#include "engine/executor/executor.h"
#include "engine/graph/job.h"
#include "tests/engine/support/jobs.h"

enum { POSITIONS = 20000, WORKERS = 5, SEEDS = 8 };

struct script {
	uint64_t seed;
	unsigned loss_percent;
	unsigned most_losses;   /* of one task */
	uint64_t fail_at;       /* a task that holds this position fails; 0 for none */
	unsigned most_that_fit; /* with more workers, every task is out of memory; 0 for any */
	bool is_never_enough;   /* every task is out of memory */
};

struct fake_worker {
	bool busy;
	unsigned losses;
	struct spw_assignment assignment;
};

struct fake {
	struct spw_backend backend;
	struct spw_executor executor;
	struct script script;
	unsigned count;
	struct fake_worker workers[WORKERS];
	struct {
		struct spw_task_result result;
		uint8_t counters[32];
	} answer;

	/* What the tests look at. */
	unsigned phases, losses, most_busy;
	uint64_t last_attempt;
};

static struct fake fake;
static uint8_t successes[POSITIONS]; /* for each position, over all starts */

static int submit(struct spw_executor *executor, unsigned number,
		  const struct spw_assignment *assignment)
{
	const struct spw_allotment *wanted = &assignment->allotment;
	unsigned busy = 1;

	assert_in_range(number, 0, fake.count - 1);
	assert_false(fake.workers[number].busy);
	assert_true(wanted->start < wanted->end && wanted->end <= POSITIONS);
	assert_int_not_equal(assignment->attempt, fake.last_attempt);
	for (unsigned i = 0; i < fake.count; i++) {
		const struct spw_allotment *other = &fake.workers[i].assignment.allotment;

		busy += fake.workers[i].busy;
		assert_true(!fake.workers[i].busy || other->end <= wanted->start ||
			    wanted->end <= other->start);
	}
	fake.most_busy = spw_max(fake.most_busy, busy);
	fake.last_attempt = assignment->attempt;
	fake.workers[number].busy = true;
	fake.workers[number].assignment = *assignment;
	return SPW_OK;
}

/* The task counts its positions, so the job's total shows what was committed. */
static void succeed(struct spw_allotment allotment)
{
	static const char name[] = "positions";
	uint64_t size = allotment.end - allotment.start;
	uint64_t covered = random_next(&fake.script.seed) % 2
				   ? size
				   : 1 + random_next(&fake.script.seed) % size;

	fake.answer.result.end = allotment.start + covered;
	fake.answer.result.section_sizes[SPW_RESULT_COUNTERS] = sizeof(covered) + sizeof(name);
	memcpy(fake.answer.counters, &covered, sizeof(covered));
	memcpy(fake.answer.counters + sizeof(covered), name, sizeof(name));
	for (uint64_t at = allotment.start; at < fake.answer.result.end; at++)
		successes[at]++;
}

static void answer(struct spw_allotment allotment)
{
	const struct script *script = &fake.script;
	struct spw_error *error = &fake.answer.result.error;

	fake.answer.result = (struct spw_task_result){ .end = 0 };
	if (script->is_never_enough ||
	    (script->most_that_fit > 0 && fake.count > script->most_that_fit))
		spw_error_format(error, SPW_EMEMORY, "the script is out of memory");
	else if (script->fail_at > 0 && allotment.start <= script->fail_at &&
		 script->fail_at < allotment.end)
		spw_error_format(error, SPW_EDATA, "the script fails here");
	else
		succeed(allotment);
}

/* Tasks end in any order, and often none has. */
static int next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	unsigned number = random_next(&fake.script.seed) % fake.count;
	struct fake_worker *worker = &fake.workers[number];
	bool is_lost = random_next(&fake.script.seed) % 100 < fake.script.loss_percent;

	if (!worker->busy)
		return SPW_OK;
	worker->busy = false;
	if (is_lost && worker->losses < fake.script.most_losses) {
		worker->losses++;
		fake.losses++;
		*outcome = (struct spw_outcome){ .kind = SPW_OUTCOME_LOSS,
						 .worker = number,
						 .loss = "was lost" };
		return SPW_OK;
	}
	worker->losses = 0;
	answer(worker->assignment.allotment);
	*outcome = (struct spw_outcome){ .kind = SPW_OUTCOME_RESULT,
					 .worker = number,
					 .result = &fake.answer.result };
	return SPW_OK;
}

static void free_executor(struct spw_executor *executor)
{
	memset(fake.workers, 0, sizeof(fake.workers));
	fake.count = 0;
}

static int open_executor(struct spw_backend *backend, const struct spw_plan *plan,
			 struct spw_executor **executor)
{
	static const struct spw_executor_ops ops = { submit, next, free_executor };

	assert_int_equal(fake.count, 0);
	assert_in_range(plan->shares.workers, 1, WORKERS);
	fake.count = plan->shares.workers;
	fake.phases++;
	fake.executor.ops = &ops;
	*executor = &fake.executor;
	return SPW_OK;
}

static void free_backend(struct spw_backend *backend)
{
	assert_int_equal(fake.count, 0);
}

static spw_job *job_with(struct script script)
{
	static const struct spw_backend_ops ops = { .open = open_executor, .free = free_backend };
	spw_job *job = new_job("128M", "5");

	assert_ok(job, spw_job_set(job, "work-dir", "work"));
	fake = (struct fake){ .backend = { .ops = &ops, .job = job }, .script = script };
	job->backend = &fake.backend;
	return job;
}

static int run(spw_job *job)
{
	return spw_foreach(spw_range(job, 0, POSITIONS), emit_one, NULL);
}

static void finish_with_each_position_once(spw_job *job)
{
	assert_int_equal(spw_job_counter(job, "positions"), POSITIONS);
	for (size_t at = 0; at < POSITIONS; at++)
		assert_int_equal(successes[at], 1);
	memset(successes, 0, sizeof(successes));
	finish_job(job);
}

static void every_position_is_committed_once_despite_stops_and_losses(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		spw_job *job = job_with(
			(struct script){ .seed = seed, .loss_percent = 30, .most_losses = 3 });

		assert_ok(job, run(job));
		assert_int_equal(fake.most_busy, WORKERS);
		assert_in_range(fake.losses, 1, UINT_MAX);
		assert_int_equal(spw_job_stat(job, "tasks_retried"), fake.losses);
		finish_with_each_position_once(job);
	}
}

static void a_later_start_is_given_only_what_was_not_committed(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		spw_job *job = job_with((struct script){ .seed = seed, .fail_at = POSITIONS / 2 });

		assert_fails(job, run(job), SPW_EDATA, "the script fails here");
		spw_job_free(job);

		job = job_with((struct script){ .seed = seed });
		assert_ok(job, run(job));
		assert_stat_at_least(job, "tasks_reused", 1);
		finish_with_each_position_once(job);
	}
}

static void partitions_in_turn_have_one_task_each_at_a_time(void **state)
{
	const struct spw_closure in_turn = { .partitions_in_turn = true };
	spw_job *job = job_with((struct script){ .seed = SEED });

	assert_ok(job, spw_foreach(spw_split(spw_range(job, 0, POSITIONS), 2), emit_one, &in_turn));
	assert_int_equal(fake.most_busy, 2);
	assert_stat_at_least(job, "tasks_run", 3);
	finish_with_each_position_once(job);
}

static int count_commit(void *commits, enum spw_io_step step, const char *path)
{
	*(int64_t *)commits += step == SPW_IO_COMMIT;
	return 0;
}

static void tasks_that_end_together_share_a_commit(void **state)
{
	spw_job *job = job_with((struct script){ .seed = 0 });
	int64_t commits = 0;

	job->env.io.fault = count_commit;
	job->env.io.fault_argument = &commits;
	assert_ok(job, run(job));
	assert_in_range(commits, 1, spw_job_stat(job, "tasks_run") * 2 / 3);
	finish_with_each_position_once(job);
}

static void a_task_is_given_up_after_its_fourth_loss(void **state)
{
	spw_job *job = job_with((struct script){ .loss_percent = 100, .most_losses = UINT_MAX });

	assert_fails(job, run(job), SPW_ECRASHED, "lost its worker 4 times; the last one was lost");
	spw_job_free(job);
}

static void workers_are_halved_until_their_tasks_fit(void **state)
{
	spw_job *job = job_with((struct script){ .most_that_fit = 2 });

	assert_ok(job, run(job));
	assert_int_equal(fake.phases, 2);
	assert_true(was_noticed("going on with 2 of 5 workers"));
	finish_with_each_position_once(job);
}

static void one_worker_that_is_out_of_memory_ends_the_job(void **state)
{
	spw_job *job = job_with((struct script){ .is_never_enough = true });

	assert_fails(job, run(job), SPW_EMEMORY, "the script is out of memory");
	assert_int_equal(fake.phases, 3);
	spw_job_free(job);
}

/* As when the list of a great many files fills the budget. */
static void a_plan_that_leaves_no_room_is_not_tried_again(void **state)
{
	spw_job *job = job_with((struct script){ .seed = 0 });
	size_t taken = spw_budget_available(&job->env) - 6 * SPW_MIB;

	assert_ok(job, spw_budget_charge(&job->env, taken));
	assert_fails(job, run(job), SPW_EMEMORY, "too little for a worker");
	assert_false(was_noticed("going on with"));
	spw_budget_refund(&job->env, taken);
	spw_job_free(job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOLDER_TEST(every_position_is_committed_once_despite_stops_and_losses),
		FOLDER_TEST(a_later_start_is_given_only_what_was_not_committed),
		FOLDER_TEST(partitions_in_turn_have_one_task_each_at_a_time),
		FOLDER_TEST(tasks_that_end_together_share_a_commit),
		FOLDER_TEST(a_task_is_given_up_after_its_fourth_loss),
		FOLDER_TEST(workers_are_halved_until_their_tasks_fit),
		FOLDER_TEST(one_worker_that_is_out_of_memory_ends_the_job),
		FOLDER_TEST(a_plan_that_leaves_no_room_is_not_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
