/* engine/executor/in_process.h - the backend for no workers: a task runs as it is submitted. */
#ifndef SPW_ENGINE_EXECUTOR_IN_PROCESS_H
#define SPW_ENGINE_EXECUTOR_IN_PROCESS_H

#include "engine/executor/executor.h"

/* NULL means that the job's error is set. */
struct spw_backend *spw_in_process_backend_new(spw_job *job);

/* For one phase of a job that has another backend. The plan must have one worker. */
int spw_in_process_open(spw_job *job, const struct spw_plan *plan, struct spw_executor **executor);

#endif
