/*
 * engine/executor/cluster/fork_server.h - starting a node on the coordinator's own machine.
 *
 * A worker that is forked from an interpreter inherits all its state: the seeds of its random
 * numbers, and thread pools whose threads are gone. A *fork server* is a fresh process to fork the
 * workers from instead. It speaks like any other node, and is sent its plans in parcels.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_FORK_SERVER_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_FORK_SERVER_H

#include "spill/env.h"

#include <sys/types.h>

/* Runs a shell command as a node that has `socket` for its frames. */
int spw_fork_server_launch(struct spw_env *env, const char *command, int socket, pid_t *process);

#endif
