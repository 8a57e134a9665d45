/*
 * engine/executor/cluster/cluster.h - a job's links to its nodes.
 *
 * A *link* is a child process that carries frames: srun, the Spark bridge, or a fork server. Links
 * last to the end of the job. One that ends or falls silent is killed and started again. Workers
 * behind it may live on for a while, but they write only to names that no later attempt has.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_CLUSTER_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_CLUSTER_H

#include "engine/executor/cluster/frame.h"

#include <sys/types.h>

struct spw_link {
	pid_t process; /* 0 while it is down */
	int socket;
	struct spw_hello hello; /* zero until it is ready */
	unsigned losses; /* how often it was lost; an attempt begun at a lower count is dead */
	char loss[512];  /* the latest, as for spw_outcome */

	struct spw_buffer message;
	bool knows_directory; /* a fork server has been told it */
	bool knows_secrets;   /* and those of this phase */
	bool is_idle;         /* a fork server has ended its phase */
	bool explained;       /* it has said why it ends */
	unsigned failures;    /* to start, in a row */
	unsigned checks;      /* since it was last heard, or went down */
};

struct spw_cluster {
	spw_job *job;
	const char *fork_server;     /* its command; NULL for the cluster of the settings */
	char *token;                 /* a file that a node must see, or the mirror's URL */
	struct spw_buffer variables; /* for a fork server, as they were when the phase began */
	bool gathered;
	struct pollfd *polls;
	double checked_at;
	unsigned count;
	struct spw_link links[];
};

/* Starts the links. It keeps the pointer to `fork_server`. After a failure, free the cluster. */
int spw_cluster_start(struct spw_cluster **result, spw_job *job, const char *fork_server);
/* Waits until the links are ready, the first time that it is called. */
int spw_cluster_gather(struct spw_cluster *cluster);
/* Accepts NULL. */
void spw_cluster_free(struct spw_cluster *cluster);

/* How many tasks a link can have at once, with so many workers on each node. */
static inline unsigned spw_link_seats(const struct spw_link *link, unsigned workers)
{
	return (unsigned)spw_min(link->hello.cores, (uint64_t)link->hello.nodes * workers);
}

unsigned spw_cluster_seats(const struct spw_cluster *cluster, unsigned workers);

/* Comes before the first task of a phase. */
int spw_cluster_begin_phase(struct spw_cluster *cluster);

/* None of these fails: a link that is broken shows as lost later. */
void spw_link_assign(struct spw_cluster *cluster, struct spw_link *link,
		     const struct spw_task_order *order);
void spw_link_cancel(struct spw_link *link, uint64_t attempt);
/* Has the nodes end their workers. Waits for that only in a fork server, whose memory is the job's.
 */
void spw_cluster_end_phase(struct spw_cluster *cluster);

/*
 * Tends the links, and lends the next frame about an attempt until the next call. SPW_DONE
 * if there is none, after a tenth of a second at most if it may `wait`.
 */
int spw_cluster_next(struct spw_cluster *cluster, bool wait, const struct spw_frame **frame);

#endif
