/*
 * engine/executor/cluster/cluster.h - a job's links to its nodes.
 *
 * A link is a child process, srun or the Spark bridge, that carries frames. Links last
 * from the first phase to the end of the job. One that ends or falls silent is
 * killed and started again; whatever ran behind it may live on, under names of its own.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_CLUSTER_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_CLUSTER_H

#include "engine/executor/cluster/frame.h"

#include <sys/types.h>

struct spw_link {
	pid_t process; /* 0 while it is down */
	int socket;
	struct spw_hello hello; /* zero until it is ready */
	unsigned losses;        /* what ran on it under an earlier count is lost */
	char loss[512];         /* the latest, as for spw_outcome */

	struct spw_buffer message;
	bool explained;    /* it has said why it ends */
	unsigned failures; /* to start, in a row */
	unsigned checks;   /* since it was last heard, or went down */
};

struct spw_cluster {
	spw_job *job;
	char *token; /* a file that a node must see */
	struct pollfd *polls;
	double checked_at;
	unsigned count;
	struct spw_link links[];
};

/* Starts the links, unless job->cluster has them, and waits until they are ready. */
int spw_cluster_open(spw_job *job);
/* Accepts a job without a cluster. */
void spw_cluster_close(spw_job *job);

/* How many tasks a link can have at once, with so many workers on each node. */
static inline unsigned spw_link_seats(const struct spw_link *link, unsigned workers)
{
	return (unsigned)spw_min(link->hello.cores, (uint64_t)link->hello.nodes * workers);
}

unsigned spw_cluster_seats(const struct spw_cluster *cluster, unsigned workers);

/* A link that is broken shows as lost later. `order` is NULL to cancel. */
void spw_link_send(struct spw_link *link, uint64_t attempt, const struct spw_task_order *order);

/*
 * Tends the links, and lends the next frame about an attempt until the next call. SPW_DONE
 * if there is none, after a tenth of a second at most if it may `wait`.
 */
int spw_cluster_next(struct spw_cluster *cluster, bool wait, const struct spw_frame **frame);

#endif
