#include "engine/report/monitor.h"

#include "engine/report/facts.h"
#include "engine/report/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SECONDS_PER_REFRESH 0.5
/* There it takes several requests, which the coordinator waits for. */
#define SECONDS_PER_REMOTE_REFRESH 10.0
/* The facts of a very large graph are slow to gather. That may take this share of the time. */
#define GREATEST_SHARE 0.02
/* The end of an action is shown at once, as long as refreshing has taken less than this share.
 */
#define AFFORDABLE_SHARE 0.002

static double processor_seconds(void)
{
	struct timespec time = { 0 };

	(void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Gives the running stage what the job has gained since the last call. */
static void credit_stage(spw_job *job)
{
	struct spw_monitor *monitor = job->monitor;
	struct spw_work *before = &monitor->credited;
	struct spw_work now = { .run = job->stats[SPW_STAT_TASKS_RUN],
				.reused = job->stats[SPW_STAT_TASKS_REUSED],
				.retried = job->stats[SPW_STAT_TASKS_RETRIED],
				.spilled = job->stats[SPW_STAT_SPILL_BYTES_WRITTEN],
				.milliseconds = (int64_t)spw_monitor_time(monitor) };

	if (monitor->stage != NULL && monitor->state == SPW_JOB_RUNNING) {
		struct spw_work *work = &monitor->stage->stage->work;

		work->run += now.run - before->run;
		work->reused += now.reused - before->reused;
		work->retried += now.retried - before->retried;
		work->spilled += now.spilled - before->spilled;
		work->milliseconds += now.milliseconds - before->milliseconds;
	}
	*before = now;
}

static void refresh(spw_job *job)
{
	struct spw_monitor *monitor = job->monitor;
	bool has_page = monitor->page[0] != '\0';
	bool has_directory = job->workdir.path != NULL && !job->start.finished;
	double before = processor_seconds();
	struct spw_error error;
	json_t *facts;
	double cost;
	double pause;

	credit_stage(job);
	facts = has_page || has_directory ? spw_facts_gather(job) : NULL;
	if (facts != NULL && has_directory)
		spw_facts_write(&job->env, job->workdir.path, facts);
	if (facts != NULL && has_page &&
	    spw_page_write(&job->env, monitor->page, facts, &error) < 0 && !monitor->page_failed) {
		monitor->page_failed = true;
		spw_job_notice(job, "%s; the job does not depend on it", error.message);
	}
	json_decref(facts);
	cost = processor_seconds() - before;
	pause = cost / GREATEST_SHARE;
	if (has_page && !spw_path_is_local(monitor->page) && pause < SECONDS_PER_REMOTE_REFRESH)
		pause = SECONDS_PER_REMOTE_REFRESH;
	monitor->spent += cost;
	monitor->due = spw_now() + (pause > SECONDS_PER_REFRESH ? pause : SECONDS_PER_REFRESH);
}

static void refresh_if_due(spw_job *job)
{
	if (job->monitor->began > 0 && spw_now() >= job->monitor->due)
		refresh(job);
}

static void add_event(struct spw_monitor *monitor, const char *text, bool is_error)
{
	struct spw_event *event = &monitor->events[monitor->event_count++ % SPW_EVENTS_KEPT];

	event->time = spw_monitor_time(monitor);
	event->is_error = is_error;
	(void)snprintf(event->text, sizeof(event->text), "%s", text);
}

static void hear_notice(void *monitor, const char *text)
{
	add_event(monitor, text, false);
}

bool spw_monitor_attach(spw_job *job)
{
	job->monitor = calloc(1, sizeof(*job->monitor));
	job->callbacks.monitor = (struct spw_listener){ hear_notice, job->monitor };
	return job->monitor != NULL;
}

void spw_monitor_free(struct spw_monitor *monitor)
{
	for (size_t i = 0; i < SPW_STAGES_SHOWN; i++)
		json_decref(monitor->past[i].facts);
	free(monitor);
}

void spw_monitor_tell_progress(spw_job *job)
{
	const struct spw_callbacks *callbacks = &job->callbacks;

	spw_workdir_show_progress(&job->workdir, &job->progress);
	refresh_if_due(job);
	if (callbacks->on_progress != NULL)
		callbacks->on_progress(callbacks->progress_argument, &job->progress);
}

static int locate_page(spw_job *job, struct spw_error *error)
{
	if (job->settings.report[0] == '\0' || job->monitor->page[0] != '\0')
		return SPW_OK;
	return spw_page_locate(&job->env, job->monitor->page, job->settings.report, error);
}

int spw_monitor_begin_action(spw_job *job)
{
	struct spw_monitor *monitor = job->monitor;

	if (monitor->began == 0)
		monitor->began = spw_now();
	monitor->state = SPW_JOB_RUNNING;
	monitor->stage = NULL;
	return locate_page(job, &job->env.error);
}

static void note_failure(spw_job *job, int rc)
{
	bool stopped = rc == SPW_ECANCELLED || rc == SPW_EPIPE;

	job->monitor->state = stopped ? SPW_JOB_STOPPED : SPW_JOB_FAILED;
	add_event(job->monitor, job->env.error.message, !stopped);
}

void spw_monitor_end_action(spw_job *job, int rc)
{
	struct spw_monitor *monitor = job->monitor;

	if (monitor->closed)
		return;
	credit_stage(job);
	memset(monitor->rows, 0, sizeof(monitor->rows));
	if (rc < 0)
		note_failure(job, rc);
	else
		monitor->stage = NULL;
	if (rc < 0 || monitor->spent < (spw_now() - monitor->began) * AFFORDABLE_SHARE)
		refresh(job);
	else
		refresh_if_due(job);
}

void spw_monitor_close(spw_job *job, bool finished)
{
	struct spw_monitor *monitor = job->monitor;
	bool has_error = job->env.error.code < 0;
	struct spw_error ignored;

	if (monitor->closed)
		return;
	monitor->closed = true;
	if (monitor->began == 0 && (finished || has_error))
		(void)locate_page(job, &ignored);
	if (monitor->state == SPW_JOB_RUNNING && !finished && has_error)
		note_failure(job, (int)job->env.error.code);
	else if (monitor->state == SPW_JOB_RUNNING)
		monitor->state = finished ? SPW_JOB_FINISHED : SPW_JOB_STOPPED;
	refresh(job);
}

void spw_monitor_add_stage(spw_dataset *dataset)
{
	if (dataset->stage->serial == 0)
		dataset->stage->serial = ++dataset->job->monitor->stages;
}

void spw_monitor_begin_stage(spw_dataset *dataset)
{
	struct spw_monitor *monitor = dataset->job->monitor;

	credit_stage(dataset->job);
	memset(monitor->rows, 0, sizeof(monitor->rows));
	monitor->stage = dataset;
	monitor->latest_stage = dataset->stage->serial;
}

void spw_monitor_begin_phase(spw_job *job, const struct spw_plan *plan)
{
	struct spw_monitor *monitor = job->monitor;
	const struct spw_shares *shares = &plan->shares;
	unsigned nodes = (shares->workers + shares->local - 1) / shares->local;

	monitor->workers = spw_max(monitor->workers, shares->workers);
	monitor->nodes = spw_max(monitor->nodes, nodes);
	if (plan->product.kind == SPW_PRODUCT_MERGED) {
		struct spw_run runs = spw_plan_leg(plan, 0)->runs[0];

		spw_advise_of_merge(&monitor->advisor, monitor->latest_stage, spw_run_count(runs),
				    spw_run_totals(runs).weight);
	}
}

void spw_monitor_note_key(spw_job *job, const struct spw_heavy_key *heaviest, unsigned workers)
{
	spw_advise_of_key(&job->monitor->advisor, job->monitor->latest_stage, heaviest, workers);
}

void spw_monitor_keep_stages(const spw_dataset *before, const spw_dataset *last)
{
	for (const spw_dataset *dataset = before->newer; dataset != last->newer;
	     dataset = dataset->newer) {
		struct spw_past_stage *past;

		if (dataset->stage == NULL || dataset->stage->serial == 0)
			continue;
		past = &last->job->monitor->past[dataset->stage->serial % SPW_STAGES_SHOWN];
		json_decref(past->facts);
		*past = (struct spw_past_stage){ dataset->stage->serial,
						 spw_facts_of_stage(dataset) };
	}
}

uint64_t spw_monitor_begin_task(spw_job *job, unsigned worker)
{
	uint64_t now = spw_monitor_time(job->monitor);

	if (worker < SPW_HISTORY_ROWS) {
		job->monitor->rows[worker].busy = true;
		job->monitor->rows[worker].since = now;
	}
	return now;
}

static void end_bar(spw_job *job, unsigned worker, uint64_t began, unsigned tasks, bool failed)
{
	struct spw_monitor *monitor = job->monitor;
	struct spw_bar bar = { .start = began,
			       .end = spw_monitor_time(monitor),
			       .tasks = tasks,
			       .first_stage = monitor->latest_stage,
			       .last_stage = monitor->latest_stage,
			       .row = worker % SPW_HISTORY_ROWS,
			       .failed = failed };

	if (worker < SPW_HISTORY_ROWS)
		monitor->rows[worker].busy = false;
	spw_history_add_bar(&monitor->history, bar);
}

void spw_monitor_end_task(spw_job *job, unsigned worker, uint64_t began, bool failed)
{
	end_bar(job, worker, began, 1, failed);
}

void spw_monitor_end_errand(spw_job *job, unsigned worker, uint64_t began)
{
	end_bar(job, worker, began, 0, false);
}

void spw_monitor_sample(spw_job *job, uint64_t memory)
{
	struct spw_sample sample = { spw_monitor_time(job->monitor), memory,
				     (uint64_t)job->stats[SPW_STAT_SPILL_BYTES_WRITTEN] };

	spw_history_add_sample(&job->monitor->history, sample);
}
