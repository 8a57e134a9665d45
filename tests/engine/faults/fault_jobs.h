/*
 * tests/engine/faults/fault_jobs.h - jobs that are small enough to run thousands of times, yet
 * spill and merge. Each has a model in plain C, which never calls the engine.
 */
#ifndef TESTS_ENGINE_FAULTS_FAULT_JOBS_H
#define TESTS_ENGINE_FAULTS_FAULT_JOBS_H

#include "tests/engine/faults/power_loss.h"
#include "tests/engine/support/support.h"

struct fault_job {
	const char *name;
	int (*run)(spw_job *job);
	/* Prints the right output, or all its parts in order. */
	void (*model)(FILE *answer);
	const char *output;
	unsigned parts;                  /* 0 if the output is one file */
	const struct fault_job *earlier; /* an incremental run that comes first, or NULL */
	/* If set, writes the output to the file `text` as the model would. False if it cannot. */
	bool (*render)(const char *text);
};

extern const struct fault_job sort_job, join_job, loop_job, unpack_job, feed_job, pack_job,
	copy_job, bulk_job, daily_job, query_job, merging_query_job, parquet_job;

/* Into the current directory. */
void write_fault_inputs(void);

#endif
