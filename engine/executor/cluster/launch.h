/*
 * engine/executor/cluster/launch.h - the commands that make Slurm or Spark run this program on a
 * node.
 *
 * A *link* is a child of the coordinator whose standard input and output carry frames to and from
 * nodes: an `srun` for each Slurm node, or one bridge (spark_bridge.py) for all of Spark.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_LAUNCH_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_LAUNCH_H

#include "engine/graph/job.h"

#include <sys/types.h>

/* How many links reach the whole cluster: one for each Slurm node, or one to Spark. */
int spw_launch_count(spw_job *job, unsigned *count);

/*
 * Starts link `number`, with `socket` as its input and output. `token` is a file in the work
 * directory: a node that can reach it shares that directory with the coordinator.
 */
int spw_launch(spw_job *job, unsigned number, const char *token, int socket, pid_t *process);

/* Fails if a link's wait status means that starting it again cannot help. */
int spw_launch_diagnose(spw_job *job, int status);

#endif
