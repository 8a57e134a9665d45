#include "engine/executor/cluster/remote.h"

#include "engine/executor/cluster/cluster.h"
#include "engine/executor/cluster/parcel.h"

#include <stdio.h>
#include <unistd.h>

/* A straggler has run this many times as long as the slowest finished task, and this long. */
#define STRAGGLER_FACTOR 2.0
#define STRAGGLER_SECONDS 3.0

struct attempt {
	uint64_t id;           /* its first segment, and the name of its body; 0 for none */
	struct spw_link *link; /* NULL while it waits for a seat */
	unsigned link_losses;
	double started;
};

struct lane {
	struct spw_assignment assignment;
	struct attempt attempts[2];
	bool backed_up;
	struct spw_buffer message;
};

struct remote {
	struct spw_executor executor;
	const struct spw_plan *plan;
	spw_job *job;
	uint64_t parcel; /* 0 until a task needs it */
	unsigned *taken; /* seats, for each link */
	double slowest;  /* 0 until a task has finished */
	struct lane lanes[];
};

static unsigned *taken_on(struct remote *remote, const struct spw_link *link)
{
	return &remote->taken[link - remote->job->cluster->links];
}

/* The link with the most free seats, or NULL. */
static struct spw_link *roomiest_link(struct remote *remote, const struct spw_link *except)
{
	struct spw_cluster *cluster = remote->job->cluster;
	struct spw_link *best = NULL;
	unsigned most = 0;

	for (unsigned i = 0; i < cluster->count; i++) {
		struct spw_link *link = &cluster->links[i];
		unsigned seats = spw_link_seats(link, remote->plan->shares.local);

		if (link != except && seats > remote->taken[i] + most) {
			most = seats - remote->taken[i];
			best = link;
		}
	}
	return best;
}

static void seat(struct remote *remote, struct lane *lane, struct attempt *attempt,
		 struct spw_link *link)
{
	struct spw_task_order order = { remote->plan->shares.local, remote->parcel,
					lane->assignment };

	order.assignment.first_segment = attempt->id;
	order.assignment.slot = attempt->id;
	*attempt = (struct attempt){ attempt->id, link, link->losses, spw_now() };
	++*taken_on(remote, link);
	spw_link_send(link, attempt->id, &order);
}

static void back_up_if_slow(struct remote *remote, struct lane *lane)
{
	const struct attempt *first = &lane->attempts[0];
	double seconds = spw_now() - first->started;
	struct spw_link *link;

	if (first->link == NULL || lane->backed_up || remote->slowest == 0 ||
	    seconds < STRAGGLER_SECONDS || seconds < STRAGGLER_FACTOR * remote->slowest)
		return;
	/* The node may be what is slow. Behind a single link, the choice is not ours. */
	link = roomiest_link(remote, remote->job->cluster->count > 1 ? first->link : NULL);
	if (link == NULL)
		return;
	lane->backed_up = true;
	lane->attempts[1].id = spw_job_fresh_id(remote->job);
	remote->job->stats[SPW_STAT_BACKUP_ATTEMPTS]++;
	seat(remote, lane, &lane->attempts[1], link);
}

static void fill_seats(struct remote *remote)
{
	unsigned count = remote->plan->shares.workers;

	for (struct lane *lane = remote->lanes; lane < remote->lanes + count; lane++) {
		struct attempt *attempt = &lane->attempts[0];
		struct spw_link *link;

		if (attempt->id == 0 || attempt->link != NULL)
			continue;
		link = roomiest_link(remote, NULL);
		if (link == NULL)
			return;
		seat(remote, lane, attempt, link);
	}
	for (unsigned i = 0; i < count; i++)
		back_up_if_slow(remote, &remote->lanes[i]);
}

static void vacate(struct remote *remote, struct attempt *attempt)
{
	if (attempt->link != NULL)
		--*taken_on(remote, attempt->link);
	*attempt = (struct attempt){ 0 };
}

/* What it writes after this is swept away with the directory. */
static void remove_files(struct remote *remote, uint64_t id)
{
	spw_attempt_remove(&remote->job->env, id);
	(void)unlink(spw_slot_path(&remote->job->env, id).text);
}

static void abandon(struct remote *remote, struct attempt *attempt)
{
	if (attempt->link != NULL) {
		spw_link_send(attempt->link, attempt->id, NULL);
		remove_files(remote, attempt->id);
	}
	vacate(remote, attempt);
}

/* SPW_DONE if the task's other attempt goes on. */
static int lose(struct remote *remote, struct lane *lane, struct attempt *attempt,
		struct spw_slice cause, struct spw_outcome *outcome)
{
	struct spw_env *env = &remote->job->env;
	int rc = spw_buffer_assign(env, &lane->message, cause);

	abandon(remote, attempt);
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &lane->message, "", 1);
	if (rc < 0 || lane->attempts[0].id != 0 || lane->attempts[1].id != 0)
		return rc < 0 ? rc : SPW_DONE;
	*outcome = (struct spw_outcome){ .worker = (unsigned)(lane - remote->lanes),
					 .loss = (const char *)lane->message.data };
	return SPW_OK;
}

static int accept_report(struct remote *remote, struct lane *lane, struct attempt *attempt,
			 struct spw_slice report, struct spw_outcome *outcome)
{
	struct spw_env *env = &remote->job->env;
	double seconds = spw_now() - attempt->started;
	uint64_t id = attempt->id;
	int rc = spw_buffer_assign(env, &lane->message, report);

	if (seconds > remote->slowest)
		remote->slowest = seconds;
	vacate(remote, attempt);
	abandon(remote, &lane->attempts[attempt == lane->attempts]);
	if (rc < 0)
		return rc;
	*outcome = spw_outcome_of((unsigned)(lane - remote->lanes), &lane->message);
	if (remote->plan->node->kind != SPW_NODE_SAVE || outcome->report->error.code < 0)
		return SPW_OK;
	return spw_path_rename(env, spw_slot_path(env, id).text,
			       spw_slot_path(env, lane->assignment.slot).text);
}

/* Settles the attempt that `frame` is about or, without one, an attempt whose link was lost. */
static int settle(struct remote *remote, const struct spw_frame *frame, struct spw_outcome *outcome)
{
	for (unsigned i = 0; i < 2 * remote->plan->shares.workers; i++) {
		struct lane *lane = &remote->lanes[i / 2];
		struct attempt *attempt = &lane->attempts[i % 2];
		const struct spw_link *link = attempt->link;

		if (frame == NULL && link != NULL && link->losses != attempt->link_losses)
			return lose(remote, lane, attempt,
				    spw_bytes(link->loss, strlen(link->loss)), outcome);
		if (frame == NULL || frame->attempt != attempt->id)
			continue;
		if (frame->kind == SPW_FRAME_LOSS)
			return lose(remote, lane, attempt, spw_bytes(frame + 1, frame->size),
				    outcome);
		return accept_report(remote, lane, attempt, spw_bytes(frame + 1, frame->size),
				     outcome);
	}
	if (frame != NULL)
		remove_files(remote, frame->attempt);
	return SPW_DONE;
}

static int remote_next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	struct remote *remote = (struct remote *)executor;
	const struct spw_frame *frame;
	int rc = settle(remote, NULL, outcome);

	if (rc != SPW_DONE)
		return rc;
	fill_seats(remote);
	rc = spw_cluster_next(remote->job->cluster, wait, &frame);
	return rc == SPW_OK ? settle(remote, frame, outcome) : rc;
}

static int remote_submit(struct spw_executor *executor, unsigned worker,
			 const struct spw_assignment *assignment)
{
	struct remote *remote = (struct remote *)executor;
	struct lane *lane = &remote->lanes[worker];

	lane->assignment = *assignment;
	lane->attempts[0].id = assignment->first_segment;
	lane->backed_up = false;
	if (remote->parcel != 0)
		return SPW_OK;
	remote->parcel = spw_job_fresh_id(remote->job);
	return spw_parcel_write(remote->plan, remote->parcel);
}

static void remote_free(struct spw_executor *executor)
{
	struct remote *remote = (struct remote *)executor;
	struct spw_cluster *cluster = remote->job->cluster;
	struct spw_env *env = &remote->job->env;

	for (unsigned i = 0; i < remote->plan->shares.workers; i++) {
		abandon(remote, &remote->lanes[i].attempts[0]);
		abandon(remote, &remote->lanes[i].attempts[1]);
		spw_buffer_release(env, &remote->lanes[i].message);
	}
	for (unsigned i = 0; i < cluster->count; i++)
		spw_link_send(&cluster->links[i], 0, NULL);
	(void)unlink(spw_parcel_path(env, remote->parcel).text);
	spw_delete(env, remote->taken);
	spw_delete(env, remote);
}

int spw_remote_new(struct spw_executor **executor, const struct spw_plan *plan)
{
	static const struct spw_executor_ops ops = { remote_submit, remote_next, remote_free };
	spw_job *job = plan->node->job;
	struct remote *remote =
		spw_new(&job->env, sizeof(*remote) + plan->shares.workers * sizeof(struct lane));

	*executor = (struct spw_executor *)remote;
	if (remote == NULL)
		return SPW_EMEMORY;
	remote->executor.ops = &ops;
	remote->plan = plan;
	remote->job = job;
	remote->taken = spw_new(&job->env, job->cluster->count * sizeof(*remote->taken));
	return remote->taken != NULL ? SPW_OK : SPW_EMEMORY;
}
