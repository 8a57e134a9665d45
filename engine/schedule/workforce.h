/* engine/schedule/workforce.h - choosing the job's backend, and the workers of each phase. */
#ifndef SPW_ENGINE_SCHEDULE_WORKFORCE_H
#define SPW_ENGINE_SCHEDULE_WORKFORCE_H

#include "engine/executor/executor.h"
#include "engine/graph/job.h"
#include "engine/plan/planner.h"

/* Before any stage runs. Gives the job the backend that its settings ask for, unless it has one. */
int spw_workforce_engage(spw_job *job);

/* Afterwards, even if that failed. Waits until no worker of this machine is left. */
void spw_workforce_dismiss(spw_job *job);

/* The most workers that a traced plan can repay. UINT_MAX if its work cannot be foreseen. */
unsigned spw_workforce_repaid(const struct spw_planner *planner);

/* spw_shares_divide(), for as many nodes as the backend has. */
int spw_workforce_divide(spw_job *job, unsigned most_per_node, struct spw_shares *shares);

/* Opens the executor of a phase, as the backend's `open` does. */
int spw_workforce_open(spw_job *job, const struct spw_plan *plan, struct spw_executor **executor);

#endif
