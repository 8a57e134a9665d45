/*
 * engine/report/history.h - a job's tasks, memory and spills over time, in a fixed space.
 *
 * A full list doubles its grain and joins the entries that then fall together. So a long
 * job is seen more coarsely, but whole: no task, and no peak of memory, is ever dropped.
 * Times are milliseconds since the job began. All zero is empty.
 */
#ifndef SPW_ENGINE_REPORT_HISTORY_H
#define SPW_ENGINE_REPORT_HISTORY_H

#include "spill/bytes.h"

#define SPW_HISTORY_ROWS 32 /* further workers share them */
#define SPW_HISTORY_BARS 768
#define SPW_HISTORY_SAMPLES 192

/* Attempts in one row that all succeeded, or all did not. */
struct spw_bar {
	uint64_t start, end;
	uint64_t tasks;
	uint32_t first_stage, last_stage;
	uint16_t row;
	bool failed;
};

struct spw_sample {
	uint64_t time;
	uint64_t memory;  /* the most since the sample before */
	uint64_t spilled; /* so far */
};

struct spw_history {
	size_t bar_count, sample_count;
	uint64_t bar_grain, sample_grain; /* 0 until the list has been full */
	struct spw_bar bars[SPW_HISTORY_BARS];
	struct spw_sample samples[SPW_HISTORY_SAMPLES];
};

/* Both take their entries in the order in which they end. */
void spw_history_add_bar(struct spw_history *history, struct spw_bar bar);
void spw_history_add_sample(struct spw_history *history, struct spw_sample sample);

#endif
