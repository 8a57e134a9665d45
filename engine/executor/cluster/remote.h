/*
 * engine/executor/cluster/remote.h - the executor whose workers are on a cluster's nodes.
 *
 * The phase's workers are only numbers here: each task takes any free seat, and waits
 * if nodes were lost. A slow task gets a backup attempt on a seat that nothing else wants.
 * The first to report wins. No attempt writes to a name that another could have.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_REMOTE_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_REMOTE_H

#include "engine/executor/executor.h"

/* The job's cluster must be open. */
int spw_remote_new(struct spw_executor **executor, const struct spw_plan *plan);

#endif
