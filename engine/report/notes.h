/* engine/report/notes.h - what monitor.h writes down about a job, and facts.h reads. */
#ifndef SPW_ENGINE_REPORT_NOTES_H
#define SPW_ENGINE_REPORT_NOTES_H

#include "engine/graph/stage.h"
#include "engine/report/advice.h"
#include "engine/report/history.h"

#include <jansson.h>

#define SPW_EVENTS_KEPT 24
#define SPW_STAGES_SHOWN 48

enum spw_job_state { SPW_JOB_RUNNING, SPW_JOB_FINISHED, SPW_JOB_FAILED, SPW_JOB_STOPPED };

struct spw_event {
	uint64_t time;
	bool is_error;
	char text[sizeof(((struct spw_error *)NULL)->message)];
};

/* The facts of a stage that has been removed from the graph. */
struct spw_past_stage {
	uint32_t serial;
	json_t *facts;
};

struct spw_monitor {
	enum spw_job_state state;
	bool closed;
	char page[PATH_MAX]; /* absolute; empty for none */
	bool page_failed;
	double began; /* by spw_now() */
	double due;   /* the same, for the next refresh */
	double spent; /* processor seconds, on refreshing the page */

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
	struct spw_event events[SPW_EVENTS_KEPT];     /* a ring */
	struct spw_past_stage past[SPW_STAGES_SHOWN]; /* a ring, by serial */
	struct spw_advisor advisor;
	struct spw_history history;
};

/* Milliseconds since the first action. */
static inline uint64_t spw_monitor_time(const struct spw_monitor *monitor)
{
	return monitor->began > 0 ? (uint64_t)((spw_now() - monitor->began) * 1000) : 0;
}

#endif
