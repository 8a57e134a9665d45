/*
 * engine/report/monitor.h - what the coordinator notes for the job's page and for `status`.
 *
 * Noting is a few stores into a fixed space. Twice a second the notes become one JSON
 * object (facts.h), which goes into the work directory and into the page (files.h).
 *
 * Invariant: once a job has begun, nothing here can make it fail.
 */
#ifndef SPW_ENGINE_REPORT_MONITOR_H
#define SPW_ENGINE_REPORT_MONITOR_H

#include "engine/report/advice.h"
#include "engine/report/history.h"
#include "spill/error.h"

#include <limits.h>
#include <spillway/dataset.h>

#define SPW_EVENTS_KEPT 24
#define SPW_STAGES_SHOWN 48

struct spw_plan;

enum spw_job_state { SPW_JOB_RUNNING, SPW_JOB_FINISHED, SPW_JOB_FAILED, SPW_JOB_STOPPED };

/* Done in this start. A stage's includes the merge passes before it. */
struct spw_work {
	int64_t run, reused, retried; /* tasks */
	int64_t spilled;
	int64_t milliseconds;
};

struct spw_event {
	uint64_t time;
	bool is_error;
	char text[sizeof(((struct spw_error *)NULL)->message)];
};

/* All zero is a job before its first action. */
struct spw_monitor {
	enum spw_job_state state;
	bool closed;
	char page[PATH_MAX]; /* absolute; empty for none */
	bool page_failed;
	double began; /* by spw_now() */
	double due;   /* the same, for the next publication */
	double spent; /* processor seconds, on publishing */

	uint32_t stages;
	spw_dataset *stage; /* that runs, or that the latest failure ended; else NULL */
	uint32_t latest_stage;
	struct spw_work credited; /* to stages so far */
	unsigned workers;         /* the most in any phase */
	unsigned nodes;

	struct {
		bool busy;
		uint64_t since;
	} rows[SPW_HISTORY_ROWS];

	uint64_t event_count;
	struct spw_event events[SPW_EVENTS_KEPT]; /* a ring */
	struct spw_advisor advisor;
	struct spw_history history;
};

/* Milliseconds since the first action. */
uint64_t spw_monitor_time(const struct spw_monitor *monitor);

/* Fails if the report setting names no place for a page. */
int spw_monitor_begin_action(spw_job *job);
void spw_monitor_end_action(spw_job *job, int rc);

void spw_monitor_add_stage(spw_dataset *node);
void spw_monitor_begin_stage(spw_dataset *node);
void spw_monitor_begin_phase(const struct spw_plan *plan);

/* Returns the time, to be given back as `began`. */
uint64_t spw_monitor_begin_task(spw_job *job, unsigned worker);
void spw_monitor_end_task(spw_job *job, unsigned worker, uint64_t began, bool failed);

/* After job->stats has taken in a task: the memory of all processes. */
void spw_monitor_sample(spw_job *job, uint64_t memory);

void spw_monitor_notice(spw_job *job, const char *text);

/* Publishes, if it is time. */
void spw_monitor_tick(spw_job *job);

/* Publishes for the last time. Later calls do nothing. */
void spw_monitor_close(spw_job *job, bool finished);

#endif
