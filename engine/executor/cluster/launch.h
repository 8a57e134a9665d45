/* engine/executor/cluster/launch.h - the commands that make Slurm or Spark run the program on a
 * node. */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_LAUNCH_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_LAUNCH_H

#include "engine/graph/job.h"

#include <sys/types.h>

/* How many links reach the whole cluster: one for each Slurm node, or one to Spark. */
int spw_launch_count(spw_job *job, unsigned *count);

/* Starts link `number`, with `socket` as its input and output. `token` shows the work directory. */
int spw_launch(spw_job *job, unsigned number, const char *token, int socket, pid_t *process);

/* Fails if a link's wait status means that starting it again cannot help. */
int spw_launch_diagnose(spw_job *job, int status);

#endif
