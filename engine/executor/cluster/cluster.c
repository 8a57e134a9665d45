#include "engine/executor/cluster/cluster.h"

#include "engine/executor/cluster/fork_server.h"
#include "engine/executor/cluster/launch.h"
#include "engine/executor/worker.h"
#include "engine/os/process.h"
#include "spill/net/session.h"
#include "spill/net/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Silence is counted in checks, not seconds, so a job that was suspended as a whole loses nobody.
 */
#define SECONDS_PER_CHECK (SPW_BEAT_MILLISECONDS / 1000.0)
#define LEAST_SILENCE 1.0
#define SILENCE_AT_START 60.0
#define FIRST_RETRY 0.5
#define LATER_RETRIES 30.0
#define QUICK_RETRIES 2

/* How long the first node waits for the others, and the coordinator for a link to end. */
#define SECONDS_TO_GATHER 10.0
#define SECONDS_TO_LEAVE 1.0
#define SECONDS_TO_NOTICE 20.0

static bool is_ready(const struct spw_link *link)
{
	return link->hello.nodes > 0;
}

static const char *name_of(const struct spw_cluster *cluster)
{
	return cluster->fork_server != NULL ? "this machine" : cluster->job->settings.cluster;
}

static int start_link(struct spw_cluster *cluster, struct spw_link *link)
{
	int sockets[2];
	int rc;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return spw_error_system(&cluster->job->env.error, errno, "starting a node");
	if (cluster->fork_server != NULL)
		rc = spw_fork_server_launch(&cluster->job->env, cluster->fork_server, sockets[1],
					    &link->process);
	else
		rc = spw_launch(cluster->job, (unsigned)(link - cluster->links), cluster->token,
				sockets[1], &link->process);
	(void)close(sockets[1]);
	if (rc < 0) {
		(void)close(sockets[0]);
		link->process = 0;
	}
	link->socket = sockets[0];
	link->message.size = 0;
	link->explained = false;
	link->knows_directory = false;
	link->knows_secrets = false;
	link->checks = 0;
	return rc;
}

/* Gives the link until the deadline to end by itself. Returns its status. */
static int reap(struct spw_link *link, double deadline)
{
	int status;

	while (!spw_process_has_ended(link->process, &status)) {
		if (spw_now() >= deadline) {
			status = spw_process_kill(link->process);
			break;
		}
		(void)poll(NULL, 0, 1);
	}
	(void)close(link->socket);
	link->process = 0;
	return status;
}

static bool all_have_failed(const struct spw_cluster *cluster)
{
	for (unsigned i = 0; i < cluster->count; i++) {
		if (cluster->links[i].failures <= QUICK_RETRIES)
			return false;
	}
	return true;
}

static int lose(struct spw_cluster *cluster, struct spw_link *link, bool silent)
{
	int status = reap(link, spw_now() + (silent ? 0 : SECONDS_TO_LEAVE));
	int rc = cluster->fork_server == NULL ? spw_launch_diagnose(cluster->job, status) : SPW_OK;
	char fate[64];

	spw_process_describe(status, fate, sizeof(fate));
	if (silent)
		(void)snprintf(link->loss, sizeof(link->loss), "was on a node that fell silent");
	else if (!link->explained)
		(void)snprintf(link->loss, sizeof(link->loss), "was on a node that %s", fate);
	/* If Spark has given a reason, it has already retried, so that counts as final. */
	if (!is_ready(link))
		link->failures += link->explained ? QUICK_RETRIES + 1 : 1;
	link->hello = (struct spw_hello){ 0 };
	link->losses++;
	link->checks = 0;
	if (rc == SPW_OK && all_have_failed(cluster))
		return spw_error_set(&cluster->job->env.error, SPW_ECRASHED,
				     "no worker starts on %s; the last one %s", name_of(cluster),
				     link->loss);
	return rc < 0 ? rc : SPW_DONE;
}

static int check_link(struct spw_cluster *cluster, struct spw_link *link)
{
	double seconds = ++link->checks * SECONDS_PER_CHECK;
	double heartbeat = cluster->job->settings.heartbeat;
	double silence = heartbeat > LEAST_SILENCE ? heartbeat : LEAST_SILENCE;

	if (link->process > 0)
		return seconds > (is_ready(link) ? silence : SILENCE_AT_START)
			       ? lose(cluster, link, true)
			       : SPW_DONE;
	if (seconds < (link->failures <= QUICK_RETRIES ? FIRST_RETRY : LATER_RETRIES))
		return SPW_DONE;
	return start_link(cluster, link);
}

static int check_links(struct spw_cluster *cluster)
{
	int rc = SPW_DONE;

	if (spw_now() - cluster->checked_at < SECONDS_PER_CHECK)
		return SPW_DONE;
	cluster->checked_at = spw_now();
	for (unsigned i = 0; i < cluster->count && rc >= 0; i++)
		rc = check_link(cluster, &cluster->links[i]);
	return rc < 0 ? rc : SPW_DONE;
}

static void note(struct spw_link *link, const struct spw_frame *frame)
{
	if (frame->kind == SPW_FRAME_HELLO && frame->size == sizeof(link->hello)) {
		memcpy(&link->hello, frame + 1, sizeof(link->hello));
		link->failures = 0;
	} else if (frame->kind == SPW_FRAME_LOSS) {
		(void)snprintf(link->loss, sizeof(link->loss), "%.*s", (int)frame->size,
			       (const char *)(frame + 1));
		link->explained = true;
	} else if (frame->kind == SPW_FRAME_IDLE) {
		link->is_idle = true;
	}
}

static int listen_to(struct spw_cluster *cluster, struct spw_link *link,
		     const struct spw_frame **frame)
{
	struct spw_env *env = &cluster->job->env;
	int rc;

	while ((rc = spw_frame_receive(env, link->socket, &link->message)) == SPW_OK) {
		link->checks = 0;
		*frame = spw_frame_of(&link->message);
		if ((*frame)->attempt != 0)
			return SPW_OK;
		note(link, *frame);
	}
	return rc == SPW_EPIPE ? lose(cluster, link, false) : rc;
}

int spw_cluster_next(struct spw_cluster *cluster, bool wait, const struct spw_frame **frame)
{
	int rc = SPW_DONE;

	for (unsigned i = 0; i < cluster->count; i++) {
		const struct spw_link *link = &cluster->links[i];

		cluster->polls[i] = (struct pollfd){ .fd = link->process > 0 ? link->socket : -1,
						     .events = POLLIN };
	}
	if (poll(cluster->polls, cluster->count, wait ? SPW_BEAT_MILLISECONDS : 0) < 0)
		return errno == EINTR ? SPW_DONE
				      : spw_error_system(&cluster->job->env.error, errno,
							 "waiting for the nodes");
	for (unsigned i = 0; i < cluster->count && rc == SPW_DONE; i++) {
		if (cluster->polls[i].revents != 0)
			rc = listen_to(cluster, &cluster->links[i], frame);
	}
	return rc == SPW_DONE ? check_links(cluster) : rc;
}

static void send_frame(struct spw_link *link, enum spw_frame_kind kind, uint64_t attempt,
		       struct spw_slice content)
{
	struct spw_frame frame = { kind, content.size, attempt };

	if (is_ready(link) && spw_send_all(link->socket, &frame, sizeof(frame)))
		(void)spw_send_all(link->socket, content.data, content.size);
}

int spw_cluster_begin_phase(struct spw_cluster *cluster)
{
	struct spw_buffer *variables = &cluster->variables;
	size_t size = spw_variables_gather(NULL, 0);
	int rc;

	if (cluster->fork_server == NULL)
		return SPW_OK;
	cluster->links[0].knows_secrets = false;
	variables->size = 0;
	rc = spw_buffer_reserve(&cluster->job->env, variables, size);
	if (rc == SPW_OK)
		variables->size =
			spw_min(spw_variables_gather((char *)variables->data, size), size);
	return rc;
}

void spw_link_assign(struct spw_cluster *cluster, struct spw_link *link,
		     const struct spw_task_order *order)
{
	const char *directory = cluster->job->env.directory;
	struct spw_slice urls = spw_session_urls(&cluster->job->env);

	if (cluster->fork_server != NULL && !link->knows_directory) {
		send_frame(link, SPW_FRAME_DIRECTORY, 0,
			   spw_bytes(directory, strlen(directory) + 1));
		link->knows_directory = true;
	}
	if (cluster->fork_server != NULL && !link->knows_secrets) {
		send_frame(link, SPW_FRAME_VARIABLES, 0, spw_buffer_slice(&cluster->variables));
		if (urls.size > 0)
			send_frame(link, SPW_FRAME_URLS, 0, urls);
		link->knows_secrets = true;
	}
	send_frame(link, SPW_FRAME_TASK, order->assignment.attempt,
		   spw_bytes(order, sizeof(*order)));
}

void spw_link_cancel(struct spw_link *link, uint64_t attempt)
{
	send_frame(link, SPW_FRAME_CANCEL, attempt, spw_bytes(NULL, 0));
}

/* The phase may have failed, and the job's error then says why. So that is kept. */
static void await_idle(struct spw_cluster *cluster, struct spw_link *link)
{
	struct spw_error cause = cluster->job->env.error;
	const struct spw_frame *late;
	int rc = SPW_OK;

	link->is_idle = false;
	while (rc >= 0 && is_ready(link) && !link->is_idle)
		rc = spw_cluster_next(cluster, true, &late);
	cluster->job->env.error = cause;
}

void spw_cluster_end_phase(struct spw_cluster *cluster)
{
	for (unsigned i = 0; i < cluster->count; i++)
		spw_link_cancel(&cluster->links[i], 0);
	if (cluster->fork_server != NULL)
		await_idle(cluster, &cluster->links[0]);
}

unsigned spw_cluster_seats(const struct spw_cluster *cluster, unsigned workers)
{
	unsigned seats = 0;

	for (unsigned i = 0; i < cluster->count; i++)
		seats += spw_link_seats(&cluster->links[i], workers);
	return seats;
}

static unsigned count_ready(const struct spw_cluster *cluster)
{
	unsigned ready = 0;

	for (unsigned i = 0; i < cluster->count; i++)
		ready += is_ready(&cluster->links[i]);
	return ready;
}

/* A cluster may keep a job queued for hours, so only the user gives up on that. */
int spw_cluster_gather(struct spw_cluster *cluster)
{
	spw_job *job = cluster->job;
	double started = spw_now();
	double none_at = started;
	bool told = false;
	int rc = SPW_OK;

	while (rc >= 0 && !cluster->gathered && count_ready(cluster) < cluster->count) {
		const struct spw_frame *frame;

		if (count_ready(cluster) == 0)
			none_at = spw_now();
		else if (spw_now() - none_at > SECONDS_TO_GATHER)
			break;
		if (!told && spw_now() - started > SECONDS_TO_NOTICE) {
			spw_job_notice(job, "waiting for workers on %s", name_of(cluster));
			told = true;
		}
		rc = spw_job_check_cancel(job);
		if (rc == SPW_OK)
			rc = spw_cluster_next(cluster, true, &frame);
	}
	cluster->gathered = rc >= 0;
	return rc < 0 ? rc : SPW_OK;
}

static int make_token(struct spw_cluster *cluster)
{
	spw_job *job = cluster->job;
	struct spw_file file = { 0 };
	int rc;

	if (job->env.mirror != NULL) {
		cluster->token = spw_format(&job->env, "%s", job->env.mirror);
		return cluster->token != NULL ? SPW_OK : SPW_EMEMORY;
	}
	cluster->token = spw_format(&job->env, "%s/nodes-%" PRIu64 SPW_SCRATCH_SUFFIX,
				    job->workdir.path, spw_job_fresh_id(job));
	if (cluster->token == NULL)
		return SPW_EMEMORY;
	rc = spw_file_open(&job->env, &file, cluster->token, O_WRONLY | O_CREAT);
	return rc < 0 ? rc : spw_file_close(&job->env, &file);
}

int spw_cluster_start(struct spw_cluster **result, spw_job *job, const char *fork_server)
{
	struct spw_cluster *cluster;
	unsigned count = 1;
	int rc = fork_server == NULL ? spw_launch_count(job, &count) : SPW_OK;

	*result = NULL;
	if (rc < 0)
		return rc;
	if (job->settings.workers == 0)
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "a cluster needs at least one worker on each node");
	cluster = spw_new(&job->env, sizeof(*cluster) + count * sizeof(*cluster->links));
	if (cluster == NULL)
		return SPW_EMEMORY;
	*result = cluster;
	cluster->job = job;
	cluster->fork_server = fork_server;
	cluster->count = count;
	cluster->polls = spw_new(&job->env, count * sizeof(*cluster->polls));
	if (cluster->polls == NULL)
		return SPW_EMEMORY;
	if (fork_server == NULL)
		rc = make_token(cluster);
	for (unsigned i = 0; i < count && rc == SPW_OK; i++)
		rc = start_link(cluster, &cluster->links[i]);
	return rc;
}

void spw_cluster_free(struct spw_cluster *cluster)
{
	struct spw_env *env;
	double deadline = spw_now();

	if (cluster == NULL)
		return;
	env = &cluster->job->env;
	/* A fork server that was never used has nothing to tidy, and may still be starting. */
	if (cluster->fork_server == NULL || cluster->gathered)
		deadline += SECONDS_TO_LEAVE;
	for (unsigned i = 0; i < cluster->count; i++) {
		if (cluster->links[i].process > 0)
			(void)shutdown(cluster->links[i].socket, SHUT_WR);
	}
	for (unsigned i = 0; i < cluster->count; i++) {
		if (cluster->links[i].process > 0)
			reap(&cluster->links[i], deadline);
		spw_buffer_release(env, &cluster->links[i].message);
	}
	spw_buffer_release(env, &cluster->variables);
	spw_delete(env, cluster->token);
	spw_delete(env, cluster->polls);
	spw_delete(env, cluster);
}
