#include "engine/schedule/phase.h"

#include "engine/checkpoint/counters.h"
#include "engine/executor/executor.h"
#include "engine/os/self.h"
#include "engine/plan/fan_in.h"
#include "engine/report/monitor.h"
#include "engine/schedule/ledger.h"
#include "engine/schedule/messages.h"
#include "engine/schedule/workforce.h"
#include "spill/fs/local.h"

#include <assert.h>

#define AMPLE_DISK_FACTOR 4
#define REJECTIONS_TOLD 10
#define SECONDS_PER_REPORT 0.2
#define SECONDS_PER_MEASUREMENT 1.0
#define SECONDS_PER_TINY_MEASUREMENT 0.1
#define TINY_INPUT (256 * SPW_KIB)

/* What one worker, or one writer, is doing. */
struct lane {
	bool busy;
	struct spw_assignment assignment;
	unsigned failures; /* of this task */
	uint64_t began;    /* for the monitor */
	uint64_t latest;   /* the attempt at a task that last counted, or 0 */
	uint64_t reached;  /* the position at which its latest task ended */
	uint64_t memory;   /* as its latest result told */
};

struct phase {
	spw_job *job;
	spw_dataset *dataset;
	struct spw_plan *plan;
	struct spw_feed *feed;
	struct spw_ledger ledger;
	struct spw_executor *executor;
	struct lane *lanes; /* the workers, then the writers */
	unsigned lane_count;
	unsigned running; /* lanes */
	unsigned writing; /* writers among those */
	uint64_t input_size;
	uint64_t written; /* the bytes of its runs so far */

	/* For reports of progress. */
	struct spw_stretch stretch;
	double started, reported;
	uint64_t reused; /* the weight of what earlier starts did */

	uint64_t own_memory; /* 0 until it is measured */
	double measured;
};

static void report_progress(struct phase *phase)
{
	struct spw_progress *progress = &phase->job->progress;
	struct spw_stretch stretch = phase->stretch;
	uint64_t done = phase->ledger.backlog.weight_done;
	double now = spw_now();
	double fresh = (double)(done - phase->reused);
	double left = (double)spw_backlog_weight_left(&phase->ledger.backlog);

	progress->fraction =
		stretch.from + (stretch.to - stretch.from) * ((double)done / ((double)done + left));
	progress->seconds += now - phase->reported;
	progress->bytes_per_second = fresh > 0 ? fresh / (now - phase->started) : 0;
	progress->seconds_left =
		fresh > 0 && stretch.to == 1 ? left / progress->bytes_per_second : -1;
	phase->reported = now;
	spw_monitor_tell_progress(phase->job);
}

/* Handing out tasks */

static bool is_writer(const struct phase *phase, unsigned lane)
{
	return lane >= phase->plan->shares.workers;
}

/* Runs are left uncompressed only on a local disk that could hold the stage's data many times. */
static bool has_ample_disk(const struct phase *phase)
{
	const struct spw_plan *plan = phase->plan;
	struct spw_env *env = &phase->job->env;

	if (!plan->rules.coordinator_syncs || plan->rules.is_small ||
	    plan->product.kind == SPW_PRODUCT_BODIES)
		return false;
	return spw_local_free_bytes(env, env->directory) / AMPLE_DISK_FACTOR >
	       spw_max(phase->input_size, phase->written);
}

/* Measuring visits every page, which would take a tenth of the time of a loop over tiny stages. */
static bool measures_memory(struct phase *phase)
{
	struct spw_start *start = &phase->job->start;

	if (phase->input_size < TINY_INPUT && start->actions > 1 &&
	    phase->started > start->measured_at &&
	    spw_now() - start->measured_at < SECONDS_PER_TINY_MEASUREMENT)
		return false;
	start->measured_at = spw_now();
	return true;
}

static int begin_attempt(struct phase *phase, unsigned worker)
{
	struct lane *lane = &phase->lanes[worker];

	lane->assignment.attempt = spw_job_fresh_id(phase->job);
	lane->assignment.follows = lane->latest;
	lane->assignment.bad_allowed = spw_ledger_bad_allowed(&phase->ledger);
	lane->assignment.fingerprinted = phase->dataset->stage->header.fingerprinted;
	lane->assignment.block_size =
		spw_fan_in_block_size(phase->plan, phase->ledger.runs, phase->ledger.backlog.done);
	lane->assignment.measures_memory = measures_memory(phase);
	lane->assignment.has_ample_disk = has_ample_disk(phase);
	if (!is_writer(phase, worker))
		lane->began = spw_monitor_begin_task(phase->job, worker);
	return spw_executor_submit(phase->executor, worker, &lane->assignment);
}

static int occupy(struct phase *phase, unsigned worker)
{
	phase->lanes[worker].busy = true;
	phase->lanes[worker].failures = 0;
	phase->running++;
	phase->writing += is_writer(phase, worker);
	return begin_attempt(phase, worker);
}

static void vacate(struct phase *phase, unsigned worker)
{
	phase->lanes[worker].busy = false;
	phase->running--;
	phase->writing -= is_writer(phase, worker);
}

static bool is_limited(const spw_dataset *dataset)
{
	return dataset->kind == SPW_DATASET_MATERIALIZED && dataset->materialized.is_limited;
}

/* A stage that wants only its first records starts with one worker, and adds one with each task. */
static unsigned workers_wanted(const struct phase *phase)
{
	if (!is_limited(phase->dataset))
		return phase->plan->shares.workers;
	return spw_min(phase->plan->shares.workers, phase->dataset->stage->header.tasks + 1);
}

/*
 * Compressing comes first, since the output waits for it, and decoding last, since it commits
 * nothing. With `only_continuing`, the worker gets a task only if it can go on inside an archive.
 * `*found` is false if there is no work.
 */
static int find_work(struct phase *phase, struct lane *lane, bool only_continuing, bool *found)
{
	struct spw_backlog *backlog = &phase->ledger.backlog;
	struct spw_appender *appender = phase->ledger.appender;
	struct spw_assignment *assignment = &lane->assignment;
	unsigned idle = workers_wanted(phase) - (phase->running - phase->writing);

	*assignment = (struct spw_assignment){ .errand.kind = SPW_ERRAND_NONE };
	*found = appender != NULL && spw_appender_has_errand(appender, SPW_ERRAND_COMPRESS);
	if (*found)
		return spw_appender_take_errand(appender, assignment);
	*found = spw_backlog_ready(backlog) &&
		 (!only_continuing || spw_backlog_continues(backlog, lane->reached));
	if (*found && appender != NULL)
		*found = spw_appender_reserve(appender, spw_backlog_first(backlog),
					      &assignment->body);
	if (*found)
		assignment->allotment = spw_backlog_take(backlog, idle, lane->reached);
	if (*found || only_continuing || spw_backlog_empty(backlog))
		return SPW_OK;
	*found = spw_feed_has_errand(phase->feed);
	return *found ? spw_feed_take_errand(phase->feed, assignment) : SPW_OK;
}

static int deal(struct phase *phase, bool only_continuing)
{
	unsigned workers = workers_wanted(phase);
	int rc = SPW_OK;

	for (unsigned i = 0; i < workers && rc == SPW_OK; i++) {
		struct lane *lane = &phase->lanes[i];
		bool found = false;

		if (!lane->busy)
			rc = find_work(phase, lane, only_continuing, &found);
		if (rc == SPW_OK && found)
			rc = occupy(phase, i);
	}
	return rc;
}

static int dispatch_to_writers(struct phase *phase)
{
	struct spw_appender *appender = phase->ledger.appender;
	int rc = SPW_OK;

	for (unsigned i = phase->plan->shares.workers; i < phase->lane_count && rc == SPW_OK; i++) {
		if (phase->lanes[i].busy || !spw_appender_has_errand(appender, SPW_ERRAND_COPY))
			continue;
		rc = spw_appender_take_errand(appender, &phase->lanes[i].assignment);
		if (rc == SPW_OK)
			rc = occupy(phase, i);
	}
	return rc;
}

static int dispatch(struct phase *phase)
{
	struct spw_ledger *ledger = &phase->ledger;
	int rc;

	/* With no workers, tasks run in this thread. So a waiting body is appended first.
	 */
	if (phase->job->settings.workers == 0 && ledger->appender != NULL &&
	    spw_appender_can_step(ledger->appender))
		return SPW_OK;
	if (is_limited(phase->dataset) && ledger->records >= phase->dataset->materialized.limit)
		spw_backlog_truncate(&ledger->backlog, ledger->furthest.end);
	rc = deal(phase, true);
	if (rc == SPW_OK)
		rc = deal(phase, false);
	return rc < 0 ? rc : dispatch_to_writers(phase);
}

/* Taking outcomes */

static int retry(struct phase *phase, const struct spw_outcome *outcome)
{
	struct lane *lane = &phase->lanes[outcome->worker];
	const struct spw_allotment *allotment = &lane->assignment.allotment;
	spw_job *job = phase->job;
	bool is_loss = outcome->kind == SPW_OUTCOME_LOSS;
	bool was_last = ++lane->failures >= spw_plan_attempts(phase->plan);
	char input[sizeof(job->env.error.message) / 2];

	spw_attempt_remove(&job->env, lane->assignment.attempt);
	spw_plan_describe(phase->plan, allotment->start, allotment->end, input, sizeof(input));
	if (was_last && is_loss)
		return spw_error_set(&job->env.error, SPW_ECRASHED,
				     "%s: the task lost its worker %u times; the last one %s",
				     input, lane->failures, outcome->loss);
	if (was_last) {
		job->env.error = outcome->result->error;
		return SPW_ECRASHED;
	}
	if (is_loss)
		spw_job_notice(job, "a worker %s; retrying %s", outcome->loss, input);
	else
		spw_job_notice(job, "retrying %s", outcome->result->error.message);
	job->stats[SPW_STAT_TASKS_RETRIED]++;
	return begin_attempt(phase, outcome->worker);
}

/* To measure it, the kernel visits every page. It changes little during a phase. */
static uint64_t own_memory(struct phase *phase)
{
	if (phase->own_memory == 0 || spw_now() - phase->measured >= SECONDS_PER_MEASUREMENT) {
		phase->own_memory = spw_process_memory();
		phase->measured = spw_now();
	}
	return phase->own_memory;
}

static void record_figures(struct phase *phase, const struct spw_outcome *outcome)
{
	struct spw_slice part = spw_result_section(outcome->result, SPW_RESULT_SEGMENTS);
	const struct spw_segment *segments = part.data;
	int64_t *stats = phase->job->stats;

	stats[SPW_STAT_TASKS_RUN]++;
	for (size_t i = 0; i < part.size / sizeof(*segments); i++) {
		phase->written += spw_segment_file_size(&segments[i]);
		stats[SPW_STAT_RUNS_WRITTEN] += segments[i].starts_run;
		stats[SPW_STAT_SPILL_BYTES_RAW] += (int64_t)segments[i].weight;
		stats[SPW_STAT_SPILL_BYTES_WRITTEN] += (int64_t)spw_segment_file_size(&segments[i]);
	}
}

static void record_memory(struct phase *phase, const struct spw_outcome *outcome)
{
	uint64_t memory = phase->job->settings.workers > 0 ? own_memory(phase) : 0;
	int64_t *stats = phase->job->stats;

	phase->lanes[outcome->worker].memory = outcome->result->memory;
	for (unsigned i = 0; i < phase->lane_count; i++)
		memory += phase->lanes[i].memory;
	stats[SPW_STAT_PEAK_MEMORY] = (int64_t)spw_max(stats[SPW_STAT_PEAK_MEMORY], memory);
	spw_monitor_sample(phase->job, memory);
}

static void tell_of_rejections(spw_job *job, struct spw_slice complaints)
{
	const char *complaint;

	while (job->start.rejections_told < REJECTIONS_TOLD &&
	       (complaint = spw_take_string(&complaints)) != NULL) {
		job->start.rejections_told++;
		spw_job_notice(job, "skipped %s", complaint);
	}
}

static int accept_result(struct phase *phase, const struct spw_outcome *outcome)
{
	struct lane *lane = &phase->lanes[outcome->worker];
	struct spw_slice counters = spw_result_section(outcome->result, SPW_RESULT_COUNTERS);
	uint64_t rejected = (uint64_t)spw_counters_get(counters, SPW_COUNTER_REJECTED);
	int rc;

	/*
	 * Other tasks have skipped records meanwhile, and together they are too many. The next
	 * attempt is allowed fewer, so it fails, and names the record that is one too many.
	 */
	if (rejected > spw_ledger_bad_allowed(&phase->ledger)) {
		assert(lane->assignment.bad_allowed > spw_ledger_bad_allowed(&phase->ledger));
		spw_attempt_remove(&phase->job->env, lane->assignment.attempt);
		return begin_attempt(phase, outcome->worker);
	}
	/* Its files stay from here on: a commit that reports a failure may still be durable. */
	vacate(phase, outcome->worker);
	lane->latest = outcome->result->attempt;
	lane->reached = outcome->result->end;
	spw_feed_testify(phase->feed);
	rc = spw_ledger_enter(&phase->ledger, &lane->assignment, outcome->result);
	if (rc < 0)
		return rc;
	record_figures(phase, outcome);
	if (outcome->result->memory > 0)
		record_memory(phase, outcome);
	tell_of_rejections(phase->job, spw_result_section(outcome->result, SPW_RESULT_REJECTIONS));
	return SPW_OK;
}

static int accept_errand(struct phase *phase, const struct spw_outcome *outcome)
{
	struct lane *lane = &phase->lanes[outcome->worker];

	vacate(phase, outcome->worker);
	if (is_writer(phase, outcome->worker))
		lane->memory = spw_max(lane->memory, outcome->result->memory);
	else
		spw_monitor_end_errand(phase->job, outcome->worker, lane->began);
	if (lane->assignment.errand.kind == SPW_ERRAND_DECODE)
		spw_feed_accept_errand(phase->feed, &lane->assignment, outcome->result);
	else
		spw_appender_accept_errand(phase->ledger.appender, &lane->assignment,
					   outcome->result);
	return SPW_OK;
}

static int take_outcome(struct phase *phase, const struct spw_outcome *outcome)
{
	const struct lane *lane = &phase->lanes[outcome->worker];
	bool is_loss = outcome->kind == SPW_OUTCOME_LOSS;
	int code = is_loss ? SPW_ECRASHED : (int)outcome->result->error.code;

	assert(lane->busy);
	/* A signal to the whole process group ends the workers too. That is no cause to retry. */
	if (is_loss && spw_job_check_cancel(phase->job) < 0)
		return SPW_ECANCELLED;
	if (code == SPW_OK && spw_is_errand(&lane->assignment))
		return accept_errand(phase, outcome);
	if (!is_writer(phase, outcome->worker))
		spw_monitor_end_task(phase->job, outcome->worker, lane->began, code < 0);
	if (code == SPW_OK)
		return accept_result(phase, outcome);
	/* A command that fails may have been unlucky, like a worker that dies. */
	if (code == SPW_ECRASHED)
		return retry(phase, outcome);
	phase->job->env.error = outcome->result->error;
	return code;
}

/* The tasks that end during one commit share the next, so commits keep up with any workers. */
static int take_outcomes(struct phase *phase, bool wait)
{
	int rc = SPW_OK;
	int committed;

	for (unsigned left = phase->running; left > 0 && rc == SPW_OK; left--) {
		struct spw_outcome outcome;

		rc = spw_executor_next(phase->executor, wait, &outcome);
		if (rc < 0 || outcome.kind == SPW_OUTCOME_NONE)
			break;
		rc = take_outcome(phase, &outcome);
		wait = false;
	}
	/* The workers need not wait for the disk. Their next tasks can only commit after these. */
	if (rc == SPW_OK && phase->ledger.must_sync && phase->job->settings.workers > 0)
		rc = dispatch(phase);
	committed = spw_ledger_commit(&phase->ledger);
	return committed < 0 ? committed : rc;
}

/* The loop */

static bool is_finished(const struct phase *phase)
{
	const struct spw_ledger *ledger = &phase->ledger;

	return phase->running == 0 && spw_backlog_empty(&ledger->backlog) &&
	       (ledger->appender == NULL || spw_appender_is_idle(ledger->appender));
}

static uint64_t lowest_unfinished(const struct phase *phase)
{
	uint64_t lowest = spw_backlog_first(&phase->ledger.backlog);

	for (unsigned i = 0; i < phase->plan->shares.workers; i++) {
		if (phase->lanes[i].busy && !spw_is_errand(&phase->lanes[i].assignment))
			lowest = spw_min(lowest, phase->lanes[i].assignment.allotment.start);
	}
	return lowest;
}

static int turn(struct phase *phase)
{
	struct spw_appender *appender = phase->ledger.appender;
	bool has_chores = false; /* the coordinator has work of its own, and so must not wait */
	int rc = spw_job_check_cancel(phase->job);

	if (rc == SPW_OK && phase->feed != NULL) {
		rc = spw_feed_step(phase->feed, &phase->ledger.backlog, lowest_unfinished(phase));
		has_chores = rc == SPW_OK;
	}
	if (rc >= 0)
		rc = dispatch(phase);
	if (rc == SPW_OK && appender != NULL && spw_appender_can_step(appender)) {
		has_chores = true;
		rc = spw_appender_step(appender);
	}
	if (rc < 0)
		return rc;
	if (phase->running == 0) {
		assert(has_chores || is_finished(phase));
		return SPW_OK;
	}
	return take_outcomes(phase, !has_chores);
}

static void stop_workers(struct phase *phase)
{
	spw_executor_free(phase->executor);
	spw_shares_take_back(phase->job);
	for (unsigned i = 0; i < phase->plan->shares.workers; i++) {
		if (phase->lanes[i].busy)
			spw_attempt_remove(&phase->job->env, phase->lanes[i].assignment.attempt);
	}
}

static int run_loop(struct phase *phase)
{
	int rc = spw_workforce_open(phase->job, phase->plan, &phase->executor);

	phase->reused = phase->ledger.backlog.weight_done;
	spw_shares_lend(phase->job, &phase->plan->shares);
	report_progress(phase);
	while (rc == SPW_OK && !is_finished(phase)) {
		rc = turn(phase);
		if (rc == SPW_OK)
			rc = spw_db_tend(phase->job->db);
		if (rc == SPW_OK && spw_now() - phase->reported >= SECONDS_PER_REPORT)
			report_progress(phase);
	}
	stop_workers(phase);
	if (rc < 0)
		return rc;
	/* The caller will complete the stage, so a position that no task covered would be lost
	 * data.
	 */
	assert(spw_backlog_empty(&phase->ledger.backlog));
	assert(is_limited(phase->dataset) || phase->ledger.backlog.done == phase->plan->size);
	report_progress(phase);
	return phase->ledger.appender != NULL ? spw_appender_finish(phase->ledger.appender)
					      : SPW_OK;
}

int spw_phase_run(struct spw_planner *planner, struct spw_feed *feed, struct spw_stretch stretch)
{
	spw_job *job = planner->dataset->job;
	struct phase phase = { .job = job,
			       .dataset = planner->dataset,
			       .plan = &planner->plan,
			       .feed = feed,
			       .stretch = stretch };
	unsigned workers = planner->plan.shares.workers;
	int rc;

	phase.started = spw_now();
	phase.reported = phase.started;
	phase.input_size = spw_planner_input_size(planner);
	job->stats[SPW_STAT_WORKERS] = job->settings.workers > 0 ? workers : 0;
	spw_monitor_begin_phase(job, phase.plan);
	phase.lane_count = workers + planner->plan.writers.count;
	phase.lanes = spw_new(&job->env, phase.lane_count * sizeof(*phase.lanes));
	if (phase.lanes == NULL)
		return SPW_EMEMORY;
	rc = spw_ledger_open(&phase.ledger, planner);
	if (rc == SPW_OK)
		rc = run_loop(&phase);
	spw_ledger_release(&phase.ledger);
	spw_delete(&job->env, phase.lanes);
	if (rc == SPW_OK)
		spw_messages_deliver(phase.dataset);
	return rc;
}
