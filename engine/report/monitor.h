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

#include "engine/report/notes.h"

/* Gives the job its monitor, which is of a fixed size and outside the budget. False without memory.
 */
bool spw_monitor_attach(spw_job *job);
void spw_monitor_free(struct spw_monitor *monitor);

/* Fails if the report setting names no place for a page. */
int spw_monitor_begin_action(spw_job *job);
void spw_monitor_end_action(spw_job *job, int rc);

void spw_monitor_add_stage(spw_dataset *dataset);
void spw_monitor_begin_stage(spw_dataset *dataset);
void spw_monitor_begin_phase(spw_job *job, const struct spw_plan *plan);
void spw_monitor_note_key(spw_job *job, const struct spw_heavy_key *heaviest, unsigned workers);

/* Call it before spw_graph_remove(), with the same arguments, so that the page keeps those stages.
 */
void spw_monitor_keep_stages(const spw_dataset *before, const spw_dataset *last);

/* Returns the time, to be given back as `began`. */
uint64_t spw_monitor_begin_task(spw_job *job, unsigned worker);
void spw_monitor_end_task(spw_job *job, unsigned worker, uint64_t began, bool failed);
/* For an errand that succeeded: its worker was busy, but it counts as no task. */
void spw_monitor_end_errand(spw_job *job, unsigned worker, uint64_t began);

/* After job->stats has taken in a task: the memory of all processes. */
void spw_monitor_sample(spw_job *job, uint64_t memory);

/* Passes job->progress to the work directory, to the page and to the caller. */
void spw_monitor_tell_progress(spw_job *job);

/* Writes the facts for the last time. Later calls do nothing. */
void spw_monitor_close(spw_job *job, bool finished);

#endif
