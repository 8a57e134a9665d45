#include "engine/executor/cluster/remote.h"

#include "engine/executor/cluster/cluster.h"
#include "engine/executor/parcel.h"
#include "engine/graph/job.h"
#include "spill/fs/transfer.h"

#include <assert.h>

/* A straggler has run this many times as long as the slowest finished task, and this long. */
#define STRAGGLER_FACTOR 2.0
#define STRAGGLER_SECONDS 3.0

struct cluster_backend {
	struct spw_backend backend;
	char *fork_server;           /* its command, or NULL */
	struct spw_cluster *cluster; /* NULL until it is started */
};

struct attempt {
	uint64_t id;           /* 0 if there is no such attempt */
	struct spw_link *link; /* NULL while it waits for a seat */
	unsigned link_losses;
	double started;
};

/* One worker of the phase, with the first attempt at its task and perhaps a backup. */
struct lane {
	struct spw_assignment assignment;
	struct attempt attempts[2];
	struct spw_link *home; /* where its latest task ran, whose decoder the next may need */
	bool backed_up;
	struct spw_buffer message;
};

struct remote {
	struct spw_executor executor;
	const struct spw_plan *plan;
	spw_job *job;
	struct spw_cluster *cluster;
	uint64_t parcel;      /* 0 until a task needs it */
	uint64_t shared_body; /* the latest that went to the mirror, for nodes to compress */
	unsigned *taken;      /* seats, for each link */
	double slowest;       /* 0 until a task has finished */
	struct lane lanes[];
};

static unsigned *taken_on(struct remote *remote, const struct spw_link *link)
{
	return &remote->taken[link - remote->cluster->links];
}

/* The link with the most free seats, or NULL. */
static struct spw_link *roomiest_link(struct remote *remote, const struct spw_link *except)
{
	struct spw_cluster *cluster = remote->cluster;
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

static bool has_seat(struct remote *remote, const struct spw_link *link)
{
	return link != NULL &&
	       spw_link_seats(link, remote->plan->shares.local) > *taken_on(remote, link);
}

static void seat(struct remote *remote, struct lane *lane, struct attempt *attempt,
		 struct spw_link *link)
{
	struct spw_task_order order = { remote->plan->shares.local, remote->parcel,
					lane->assignment };

	order.assignment.attempt = attempt->id;
	order.assignment.body = attempt->id;
	*attempt = (struct attempt){ attempt->id, link, link->losses, spw_now() };
	++*taken_on(remote, link);
	spw_link_assign(remote->cluster, link, &order);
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
	link = roomiest_link(remote, remote->cluster->count > 1 ? first->link : NULL);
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
		link = has_seat(remote, lane->home) ? lane->home : roomiest_link(remote, NULL);
		if (link == NULL)
			return;
		seat(remote, lane, attempt, link);
	}
	for (unsigned i = 0; i < count && remote->cluster->fork_server == NULL; i++)
		back_up_if_slow(remote, &remote->lanes[i]);
}

static void vacate(struct remote *remote, struct attempt *attempt)
{
	if (attempt->link != NULL)
		--*taken_on(remote, attempt->link);
	*attempt = (struct attempt){ 0 };
}

/* Whatever the attempt writes after this is swept away with the directory. */
static void remove_files(struct remote *remote, uint64_t id)
{
	spw_attempt_remove(&remote->job->env, id);
	(void)spw_try_remove(&remote->job->env, spw_body_path(&remote->job->env, id).text);
}

static void abandon(struct remote *remote, struct attempt *attempt)
{
	if (attempt->link != NULL) {
		spw_link_cancel(attempt->link, attempt->id);
		remove_files(remote, attempt->id);
	}
	vacate(remote, attempt);
}

/* The task has no outcome yet if its other attempt goes on. */
static int lose(struct remote *remote, struct lane *lane, struct attempt *attempt,
		struct spw_slice cause, struct spw_outcome *outcome)
{
	struct spw_env *env = &remote->job->env;
	int rc = spw_buffer_assign(env, &lane->message, cause);

	abandon(remote, attempt);
	if (rc == SPW_OK)
		rc = spw_buffer_append(env, &lane->message, "", 1);
	if (rc < 0 || lane->attempts[0].id != 0 || lane->attempts[1].id != 0)
		return rc;
	*outcome = (struct spw_outcome){ .kind = SPW_OUTCOME_LOSS,
					 .worker = (unsigned)(lane - remote->lanes),
					 .loss = (const char *)lane->message.data };
	return SPW_OK;
}

/* Gives the body that an attempt wrote the name under which the scheduler expects it. */
static int take_body(struct spw_env *env, uint64_t attempt, uint64_t body)
{
	struct spw_segment_path path = spw_body_path(env, attempt);
	int rc = spw_mirrored_fetch(env, path.text);

	if (rc < 0)
		return rc;
	spw_mirrored_remove(env, path.text);
	return spw_path_rename(env, path.text, spw_body_path(env, body).text);
}

static int accept_result(struct remote *remote, struct lane *lane, struct attempt *attempt,
			 struct spw_slice answer, struct spw_outcome *outcome)
{
	struct spw_env *env = &remote->job->env;
	double seconds = spw_now() - attempt->started;
	uint64_t id = attempt->id;
	int rc = spw_buffer_assign(env, &lane->message, answer);

	if (rc == SPW_OK && SPW_ITEMS(lane->message, struct spw_task_result)->error.code < 0) {
		/* The fault may be the node's, so the task's other attempt still gets its chance.
		 */
		abandon(remote, attempt);
		if (lane->attempts[0].id != 0 || lane->attempts[1].id != 0)
			return SPW_OK;
	} else if (seconds > remote->slowest)
		remote->slowest = seconds;
	lane->home = attempt->link;
	vacate(remote, attempt);
	abandon(remote, &lane->attempts[0]);
	abandon(remote, &lane->attempts[1]);
	if (rc < 0)
		return rc;
	*outcome =
		(struct spw_outcome){ .kind = SPW_OUTCOME_RESULT,
				      .worker = (unsigned)(lane - remote->lanes),
				      .result = SPW_ITEMS(lane->message, struct spw_task_result) };
	if (remote->plan->product.kind != SPW_PRODUCT_BODIES || outcome->result->error.code < 0)
		return SPW_OK;
	return take_body(env, id, lane->assignment.body);
}

/* Gives up the attempts whose links were lost, until that ends a task. */
static int notice_losses(struct remote *remote, struct spw_outcome *outcome)
{
	for (unsigned i = 0; i < 2 * remote->plan->shares.workers; i++) {
		struct lane *lane = &remote->lanes[i / 2];
		struct attempt *attempt = &lane->attempts[i % 2];
		const struct spw_link *link = attempt->link;
		int rc;

		if (link == NULL || link->losses == attempt->link_losses)
			continue;
		rc = lose(remote, lane, attempt, spw_string(link->loss), outcome);
		if (rc < 0 || outcome->kind != SPW_OUTCOME_NONE)
			return rc;
	}
	return SPW_OK;
}

static int take_frame(struct remote *remote, const struct spw_frame *frame,
		      struct spw_outcome *outcome)
{
	struct spw_slice content = spw_bytes(frame + 1, frame->size);

	for (unsigned i = 0; i < 2 * remote->plan->shares.workers; i++) {
		struct lane *lane = &remote->lanes[i / 2];
		struct attempt *attempt = &lane->attempts[i % 2];

		if (attempt->id != frame->attempt)
			continue;
		if (frame->kind == SPW_FRAME_LOSS)
			return lose(remote, lane, attempt, content, outcome);
		return accept_result(remote, lane, attempt, content, outcome);
	}
	/* The attempt was abandoned, and answered before it heard of that. */
	remove_files(remote, frame->attempt);
	return SPW_OK;
}

static int remote_next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	struct remote *remote = (struct remote *)executor;
	const struct spw_frame *frame;
	int rc = notice_losses(remote, outcome);

	if (rc < 0 || outcome->kind != SPW_OUTCOME_NONE)
		return rc;
	fill_seats(remote);
	rc = spw_cluster_next(remote->cluster, wait, &frame);
	if (rc == SPW_OK)
		return take_frame(remote, frame, outcome);
	return rc < 0 ? rc : SPW_OK;
}

/* The files that the coordinator has made of the input are named in formats/files/. */
static int share_if_input(struct spw_env *env, const char *path, const char *name, void *unused)
{
	if (spw_starts_with(name, "input-"))
		return spw_error_set(
			&env->error, SPW_EINVAL,
			"a cluster whose work-dir is a URL cannot read a pipe, nor a URL "
			"that is served without ranges; copy that to a file or object");
	return spw_starts_with(name, "decoded-") ? spw_mirrored_hand_over(env, path) : SPW_OK;
}

static int send_parcel(struct remote *remote)
{
	struct spw_env *env = &remote->job->env;
	int rc;

	remote->parcel = spw_job_fresh_id(remote->job);
	rc = spw_parcel_write(env, remote->plan, remote->parcel,
			      remote->cluster->fork_server == NULL);
	if (rc < 0 || env->mirror == NULL)
		return rc;
	rc = spw_entries_visit(env, env->directory, share_if_input, NULL);
	return rc < 0 ? rc : spw_mirrored_send(env, spw_parcel_path(env, remote->parcel).text);
}

/* A body's errands are given out one after another. */
static int share_body(struct remote *remote, const struct spw_errand *errand)
{
	struct spw_env *env = &remote->job->env;

	if (errand->kind != SPW_ERRAND_COMPRESS || errand->body == remote->shared_body)
		return SPW_OK;
	remote->shared_body = errand->body;
	return spw_mirrored_send(env, spw_body_path(env, errand->body).text);
}

static int remote_submit(struct spw_executor *executor, unsigned worker,
			 const struct spw_assignment *assignment)
{
	struct remote *remote = (struct remote *)executor;
	struct lane *lane = &remote->lanes[worker];

	assert(lane->attempts[0].id == 0 && lane->attempts[1].id == 0);
	lane->assignment = *assignment;
	lane->attempts[0].id = assignment->attempt;
	lane->backed_up = false;
	return remote->parcel != 0 ? share_body(remote, &assignment->errand) : send_parcel(remote);
}

static void remote_free(struct spw_executor *executor)
{
	struct remote *remote = (struct remote *)executor;
	struct spw_env *env = &remote->job->env;

	for (unsigned i = 0; i < remote->plan->shares.workers; i++) {
		abandon(remote, &remote->lanes[i].attempts[0]);
		abandon(remote, &remote->lanes[i].attempts[1]);
		spw_buffer_release(env, &remote->lanes[i].message);
	}
	if (remote->parcel != 0) {
		spw_cluster_end_phase(remote->cluster);
		(void)spw_try_remove(env, spw_parcel_path(env, remote->parcel).text);
		spw_mirrored_remove(env, spw_parcel_path(env, remote->parcel).text);
	}
	spw_delete(env, remote->taken);
	spw_delete(env, remote);
}

static int open_remote(struct spw_backend *backend, const struct spw_plan *plan,
		       struct spw_executor **executor)
{
	static const struct spw_executor_ops ops = { remote_submit, remote_next, remote_free };
	spw_job *job = backend->job;
	struct remote *remote =
		spw_new(&job->env, sizeof(*remote) + plan->shares.workers * sizeof(struct lane));

	*executor = (struct spw_executor *)remote;
	if (remote == NULL)
		return SPW_EMEMORY;
	remote->executor.ops = &ops;
	remote->plan = plan;
	remote->job = job;
	remote->cluster = ((struct cluster_backend *)backend)->cluster;
	remote->taken = spw_new(&job->env, remote->cluster->count * sizeof(*remote->taken));
	return remote->taken != NULL ? spw_cluster_begin_phase(remote->cluster) : SPW_EMEMORY;
}

/* After a failure the links are ended, so that the next action starts afresh. */
static int count_workers(struct spw_backend *base, unsigned per_node, unsigned *workers)
{
	struct cluster_backend *backend = (struct cluster_backend *)base;
	int rc = SPW_OK;

	if (backend->cluster == NULL)
		rc = spw_cluster_start(&backend->cluster, base->job, backend->fork_server);
	if (rc == SPW_OK)
		rc = spw_cluster_gather(backend->cluster);
	if (rc < 0) {
		spw_cluster_free(backend->cluster);
		backend->cluster = NULL;
		return rc;
	}
	/* A fork server that is down just now will be back with all its seats. */
	*workers = base->is_remote ? spw_max(spw_cluster_seats(backend->cluster, per_node), 1)
				   : per_node;
	return SPW_OK;
}

static void free_backend(struct spw_backend *base)
{
	struct cluster_backend *backend = (struct cluster_backend *)base;

	spw_cluster_free(backend->cluster);
	spw_delete(&base->job->env, backend->fork_server);
	spw_delete(&base->job->env, backend);
}

struct spw_backend *spw_cluster_backend_new(spw_job *job)
{
	static const struct spw_backend_ops ops = { .count_workers = count_workers,
						    .open = open_remote,
						    .free = free_backend };
	struct cluster_backend *backend = spw_new(&job->env, sizeof(*backend));

	if (backend == NULL)
		return NULL;
	backend->backend = (struct spw_backend){
		.ops = &ops, .job = job, .ships_plans = true, .is_remote = true
	};
	return &backend->backend;
}

struct spw_backend *spw_fork_server_backend_new(spw_job *job, const char *command)
{
	struct cluster_backend *backend = (struct cluster_backend *)spw_cluster_backend_new(job);

	if (backend == NULL)
		return NULL;
	backend->backend.is_remote = false;
	backend->fork_server = spw_format(&job->env, "%s", command);
	if (backend->fork_server != NULL &&
	    spw_cluster_start(&backend->cluster, job, backend->fork_server) == SPW_OK)
		return &backend->backend;
	free_backend(&backend->backend);
	return NULL;
}
