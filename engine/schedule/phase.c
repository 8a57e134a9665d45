#include "engine/schedule/phase.h"

#include "engine/checkpoint/counters.h"
#include "engine/executor/cluster/remote.h"
#include "engine/executor/pool.h"
#include "engine/plan/backlog.h"
#include "engine/plan/cutter.h"
#include "engine/schedule/appender.h"
#include "engine/schedule/feed.h"

#include <inttypes.h>

#define USUAL_ATTEMPTS 4
#define REJECTIONS_TOLD 10
#define SECONDS_PER_REPORT 0.2

/* What a worker is doing. */
struct lane {
	bool busy;
	unsigned losses;
	struct spw_assignment assignment;
	uint64_t began;
	uint64_t memory;
};

struct phase {
	struct spw_plan *plan;
	spw_dataset *node;
	spw_job *job;
	struct spw_backlog backlog;
	struct spw_appender *appender;
	struct spw_executor *executor;
	struct lane *lanes;
	unsigned running;

	uint64_t records;                 /* in all pieces */
	struct spw_piece_header furthest; /* of them */

	double from, to;
	double started, reported;
	uint64_t reused; /* positions */
};

static uint64_t bad_records(struct spw_slice counters)
{
	return (uint64_t)spw_counters_get(counters, SPW_BAD_RECORDS);
}

static uint64_t bad_allowed(const struct phase *phase)
{
	uint64_t limit = phase->job->settings.skip_bad;

	return limit - spw_min(bad_records(spw_buffer_slice(&phase->node->stage->counters)), limit);
}

static int tally(struct phase *phase, const struct spw_piece *piece)
{
	struct spw_stage *stage = phase->node->stage;

	stage->header.tasks++;
	if (piece->header.end > phase->furthest.end)
		phase->furthest = piece->header;
	for (size_t i = 0; i < spw_piece_segment_count(piece); i++)
		phase->records += spw_piece_segment(piece, i).records;
	return spw_counters_add_all(&phase->job->env, &stage->counters, piece->counters);
}

static int reuse_piece(void *argument, const struct spw_piece *piece)
{
	struct phase *phase = argument;
	int rc = spw_backlog_add(&phase->backlog, phase->furthest.end, piece->header.start);

	phase->backlog.done += piece->header.end - piece->header.start;
	return rc < 0 ? rc : tally(phase, piece);
}

/* Finds what is left to do. SPW_DONE if the committed pieces turn out to be of no use. */
static int survey(struct phase *phase)
{
	struct spw_stage *stage = phase->node->stage;
	int rc;

	spw_backlog_release(&phase->backlog);
	spw_backlog_init(&phase->backlog, phase->plan);
	stage->header.tasks = 0;
	stage->counters.size = 0;
	phase->records = 0;
	phase->furthest = (struct spw_piece_header){ .end = 0 };
	rc = spw_pieces_scan(phase->job, &phase->node->shape, reuse_piece, phase);
	if (rc == SPW_OK)
		rc = spw_backlog_add(&phase->backlog, phase->furthest.end, phase->plan->size);
	if (rc == SPW_OK &&
	    bad_records(spw_buffer_slice(&stage->counters)) > phase->job->settings.skip_bad)
		return SPW_DONE;
	if (rc == SPW_OK && !stage->ran &&
	    spw_counters_get(spw_buffer_slice(&stage->counters), SPW_UNREUSABLE) > 0)
		return SPW_DONE;
	if (rc == SPW_OK && phase->appender != NULL)
		rc = spw_appender_seek(phase->appender, &phase->furthest);
	return rc;
}

/* Worth its cost where finished stages may come to depend on one that is still being read. */
static bool wants_fingerprint(const spw_dataset *node)
{
	const struct spw_stage *stage = node->stage;

	return node->kind != SPW_NODE_SAVE &&
	       (node->holds > 0 || stage->cached || stage->header.history.has_fingerprint);
}

/* The new header and cuts are committed with the first piece. */
static int start_afresh(struct phase *phase)
{
	spw_dataset *node = phase->node;
	struct spw_stage *stage = node->stage;
	int rc = stage->header.state != SPW_STAGE_ABSENT ? spw_stage_discard(node) : SPW_OK;

	if (rc < 0)
		return rc;
	stage->header = (struct spw_stage_header){ .stamp = node->stamp,
						   .ancestry = node->ancestry,
						   .basis = phase->plan->basis,
						   .epoch = spw_job_fresh_id(phase->job),
						   .action = phase->job->actions,
						   .state = SPW_STAGE_PARTIAL,
						   .fingerprinted = wants_fingerprint(node),
						   .history = stage->header.history };
	stage->counters.size = 0;
	stage->stale = false;
	spw_stage_put_header(node);
	spw_stage_put_cuts(node, spw_buffer_slice(&phase->plan->cut_list));
	return survey(phase);
}

static int resume(struct phase *phase)
{
	struct spw_plan *plan = phase->plan;
	struct spw_stage *stage = phase->node->stage;
	bool usable = stage->header.state == SPW_STAGE_PARTIAL && !stage->stale &&
		      spw_digest_equal(stage->header.basis, plan->basis);
	int rc = usable ? spw_stage_load_cuts(phase->node, &plan->cut_list) : SPW_OK;

	usable = usable && spw_cut_list_fits(plan);
	if (rc == SPW_OK && !usable)
		rc = spw_cut_plan(plan);
	if (rc == SPW_OK)
		rc = spw_plan_lay_out(plan);
	if (rc == SPW_OK)
		rc = usable ? survey(phase) : SPW_DONE;
	if (rc == SPW_DONE)
		rc = start_afresh(phase);
	if (rc == SPW_OK && !stage->ran)
		phase->job->stats[SPW_STAT_TASKS_REUSED] += (int64_t)stage->header.tasks;
	stage->ran = true;
	phase->reused = phase->backlog.done;
	return rc;
}

static void report_progress(struct phase *phase)
{
	struct spw_progress *progress = &phase->job->progress;
	double now = spw_now();
	double share = (double)phase->backlog.done / (double)phase->plan->size;
	double fresh = (double)(phase->backlog.done - phase->reused);
	double left = (double)(phase->plan->size - phase->backlog.done);

	progress->fraction = phase->from + (phase->to - phase->from) * share;
	progress->seconds += now - phase->reported;
	progress->bytes_per_second = fresh > 0 ? fresh / (now - phase->started) : 0;
	progress->seconds_left =
		fresh > 0 && phase->to == 1 ? left / progress->bytes_per_second : -1;
	phase->reported = now;
	spw_job_report_progress(phase->job);
}

static int submit(struct phase *phase, unsigned worker)
{
	struct spw_assignment *assignment = &phase->lanes[worker].assignment;

	assignment->first_segment = spw_job_fresh_id(phase->job);
	assignment->bad_allowed = bad_allowed(phase);
	assignment->fingerprints = phase->node->stage->header.fingerprinted;
	phase->lanes[worker].began = spw_monitor_begin_task(phase->job, worker);
	return spw_executor_submit(phase->executor, worker, assignment);
}

/* A store that needs only its first records starts with one task, and widens from there. */
static unsigned width(struct phase *phase)
{
	const spw_dataset *node = phase->node;

	if (!node->limited)
		return phase->plan->shares.workers;
	if (phase->records >= node->numbers[0])
		spw_backlog_truncate(&phase->backlog, phase->furthest.end);
	return spw_min(phase->plan->shares.workers, node->stage->header.tasks + 1);
}

static int dispatch(struct phase *phase)
{
	unsigned workers = width(phase);
	int rc = SPW_OK;

	for (unsigned i = 0; i < workers && spw_backlog_ready(&phase->backlog) && rc == SPW_OK;
	     i++) {
		struct lane *lane = &phase->lanes[i];

		if (lane->busy)
			continue;
		if (phase->appender != NULL &&
		    !spw_appender_reserve(phase->appender, &lane->assignment.slot))
			break;
		spw_backlog_take(&phase->backlog, workers - phase->running, &lane->assignment);
		lane->busy = true;
		lane->losses = 0;
		phase->running++;
		rc = submit(phase, i);
	}
	return rc;
}

/* The most that a function of the stage asks for. */
static size_t attempts(const struct spw_plan *plan)
{
	const struct spw_step *steps = SPW_ITEMS(plan->steps, struct spw_step);
	size_t most = 0;

	for (size_t i = 0; i < SPW_LENGTH(plan->steps, struct spw_step); i++)
		most = spw_max(most, steps[i].node->closure.attempts);
	return most > 0 ? most : USUAL_ATTEMPTS;
}

/* A command that fails may have been unlucky, like a worker that dies. */
static int retry(struct phase *phase, const struct spw_outcome *outcome)
{
	struct lane *lane = &phase->lanes[outcome->worker];
	spw_job *job = phase->job;
	char input[sizeof(job->env.error.message) / 2];
	bool last = ++lane->losses >= attempts(phase->plan);

	spw_attempt_remove(&job->env, lane->assignment.first_segment);
	spw_plan_describe(phase->plan, lane->assignment.start, lane->assignment.end, input,
			  sizeof(input));
	if (last && outcome->loss != NULL)
		return spw_error_set(&job->env.error, SPW_ECRASHED,
				     "%s: the task lost its worker %u times; the last one %s",
				     input, lane->losses, outcome->loss);
	if (last) {
		job->env.error = outcome->report->error;
		return SPW_ECRASHED;
	}
	if (outcome->loss != NULL)
		spw_job_notice(job, "a worker %s; retrying %s", outcome->loss, input);
	else
		spw_job_notice(job, "retrying %s", outcome->report->error.message);
	job->stats[SPW_STAT_TASKS_RETRIED]++;
	return submit(phase, outcome->worker);
}

static void record_figures(struct phase *phase, const struct spw_outcome *outcome)
{
	struct spw_run written = { outcome->segments.data,
				   outcome->segments.size / sizeof(struct spw_segment) };
	int64_t *stats = phase->job->stats;
	uint64_t memory = phase->job->settings.workers > 0 ? spw_process_memory() : 0;

	stats[SPW_STAT_TASKS_RUN]++;
	for (size_t i = 0; i < written.count; i++) {
		stats[SPW_STAT_RUNS_WRITTEN] += written.segments[i].starts_run;
		stats[SPW_STAT_SPILL_BYTES_RAW] += (int64_t)written.segments[i].weight;
		stats[SPW_STAT_SPILL_BYTES_WRITTEN] +=
			(int64_t)spw_segment_file_size(&written.segments[i]);
	}
	phase->lanes[outcome->worker].memory = outcome->report->memory;
	for (unsigned i = 0; i < phase->plan->shares.workers; i++)
		memory += phase->lanes[i].memory;
	stats[SPW_STAT_PEAK_MEMORY] = (int64_t)spw_max(stats[SPW_STAT_PEAK_MEMORY], memory);
	spw_monitor_sample(phase->job, memory);
}

static void tell_notes(spw_job *job, struct spw_slice notes)
{
	const char *end = (const char *)notes.data + notes.size;

	for (const char *note = notes.data; note < end; note += strlen(note) + 1) {
		if (*note != SPW_MESSAGE_MARK && job->rejections_told++ < REJECTIONS_TOLD)
			spw_job_notice(job, "skipped %s", note);
		if (*note == SPW_MESSAGE_MARK && job->on_message != NULL)
			job->on_message(job->message_argument, note + 1);
	}
}

static int commit(struct phase *phase, const struct spw_outcome *outcome)
{
	struct lane *lane = &phase->lanes[outcome->worker];
	const struct spw_span *span = spw_plan_span(phase->plan, lane->assignment.start);
	struct spw_piece piece = { .header = { .start = lane->assignment.start,
					       .end = outcome->report->end,
					       .fingerprint = outcome->report->fingerprint,
					       .partition = spw_plan_partition(phase->plan, span) },
				   .segments = outcome->segments,
				   .counters = outcome->counters };
	int rc = phase->appender != NULL
			 ? spw_appender_accept(phase->appender, lane->assignment.slot, &piece,
					       outcome->report->body_size)
			 : spw_stage_commit_piece(phase->node, &piece);

	/* Even after a failed commit its files stay: it may have reached the disk. */
	lane->busy = false;
	phase->running--;
	if (rc == SPW_OK)
		rc = tally(phase, &piece);
	if (rc < 0)
		return rc;
	record_figures(phase, outcome);
	tell_notes(phase->job, outcome->notes);
	return spw_backlog_settle(&phase->backlog, &lane->assignment, piece.header.end);
}

static int handle(struct phase *phase, const struct spw_outcome *outcome)
{
	spw_monitor_end_task(phase->job, outcome->worker, phase->lanes[outcome->worker].began,
			     outcome->loss != NULL || outcome->report->error.code < 0);
	if (outcome->loss != NULL || outcome->report->error.code == SPW_ECRASHED)
		return retry(phase, outcome);
	if (outcome->report->error.code < 0) {
		phase->job->env.error = outcome->report->error;
		return (int)outcome->report->error.code;
	}
	if (bad_records(outcome->counters) <= bad_allowed(phase))
		return commit(phase, outcome);
	/* Other tasks have used up its allowance. Run again, it names the record too many. */
	spw_attempt_remove(&phase->job->env,
			   phase->lanes[outcome->worker].assignment.first_segment);
	return submit(phase, outcome->worker);
}

/* One turn of the loop. SPW_DONE at the end. */
static int turn(struct phase *phase)
{
	struct spw_outcome outcome;
	int appended = SPW_DONE;
	int decoded = SPW_DONE;
	int rc = spw_job_check_cancel(phase->job, &phase->job->env);

	if (rc == SPW_OK)
		decoded = spw_feed_step(phase->plan, &phase->backlog);
	if (decoded < 0)
		return decoded;
	if (rc == SPW_OK)
		rc = dispatch(phase);
	if (rc == SPW_OK && phase->appender != NULL)
		appended = spw_appender_step(phase->appender);
	if (rc < 0 || appended < 0)
		return rc < 0 ? rc : appended;
	if (phase->running == 0)
		return decoded == SPW_OK && !spw_backlog_empty(&phase->backlog) ? SPW_OK : appended;
	rc = spw_executor_next(phase->executor, appended == SPW_DONE && decoded == SPW_DONE,
			       &outcome);
	if (rc == SPW_OK) {
		/* A signal to the whole group ends the workers too, which is no cause to retry. */
		rc = outcome.loss != NULL ? spw_job_check_cancel(phase->job, &phase->job->env)
					  : SPW_OK;
		return rc < 0 ? rc : handle(phase, &outcome);
	}
	return rc < 0 ? rc : SPW_OK;
}

static int run_loop(struct phase *phase)
{
	int rc = phase->job->cluster != NULL ? spw_remote_new(&phase->executor, phase->plan)
					     : spw_pool_new(&phase->executor, phase->plan, -1);

	spw_shares_lend(phase->job, &phase->plan->shares);
	report_progress(phase);
	while (rc == SPW_OK) {
		rc = turn(phase);
		if (rc == SPW_OK)
			rc = spw_db_tend(phase->job->db);
		if (rc == SPW_OK && spw_now() - phase->reported >= SECONDS_PER_REPORT)
			report_progress(phase);
	}
	spw_executor_free(phase->executor);
	spw_shares_take_back(phase->job);
	for (unsigned i = 0; i < phase->plan->shares.workers; i++) {
		if (phase->lanes[i].busy)
			spw_attempt_remove(&phase->job->env,
					   phase->lanes[i].assignment.first_segment);
	}
	if (rc < 0)
		return rc;
	report_progress(phase);
	return phase->appender != NULL ? spw_appender_finish(phase->appender) : SPW_OK;
}

int spw_phase_run(struct spw_plan *plan, double from, double to)
{
	spw_job *job = plan->node->job;
	struct phase phase = {
		.plan = plan, .node = plan->node, .job = job, .from = from, .to = to
	};
	unsigned workers = plan->shares.workers;
	int rc = SPW_OK;

	phase.started = spw_now();
	phase.reported = phase.started;
	job->stats[SPW_STAT_WORKERS] = job->settings.workers > 0 ? workers : 0;
	spw_monitor_begin_phase(plan);
	spw_backlog_init(&phase.backlog, plan);
	phase.lanes = spw_new(&job->env, workers * sizeof(*phase.lanes));
	if (phase.lanes == NULL)
		return SPW_EMEMORY;
	if (plan->node->kind == SPW_NODE_SAVE)
		rc = spw_appender_new(&phase.appender, plan->node, workers);
	if (rc == SPW_OK)
		rc = resume(&phase);
	if (rc == SPW_OK)
		rc = run_loop(&phase);
	spw_appender_free(phase.appender);
	spw_backlog_release(&phase.backlog);
	spw_delete(&job->env, phase.lanes);
	return rc;
}
