/*
 * engine/executor/cluster/remote.h - the backend whose workers are on nodes that it starts.
 *
 * A phase's workers are only numbers here. Each task takes any free *seat* on a node, and waits
 * for one if nodes were lost. On a cluster, a slow task gets a backup attempt on a seat that
 * nothing else wants, and the first of the two to succeed wins.
 *
 * Invariant: no attempt writes to a name that another could have. Even a body is written under the
 * attempt's id, and renamed once the attempt has won.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_REMOTE_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_REMOTE_H

#include "engine/executor/executor.h"

/* For the job's cluster setting. Nodes start with the first phase. NULL after an error. */
struct spw_backend *spw_cluster_backend_new(spw_job *job);

/* For one node on this machine (see fork_server.h), which starts now. NULL after an error. */
struct spw_backend *spw_fork_server_backend_new(spw_job *job, const char *command);

#endif
