/*
 * engine/executor/cluster/node.c - the far end of a link: a pool of workers that obeys frames.
 *
 * A node is the user's own program, which has called spw_job_serve(). It has no graph and no
 * checkpoint. It reads each phase's plan from a parcel, and passes its workers' outcomes on.
 */
#include "engine/executor/cluster/frame.h"
#include "engine/executor/parcel.h"
#include "engine/executor/pool.h"
#include "engine/graph/job.h"
#include "spill/net/session.h"
#include "spill/net/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MICROSECONDS_PER_BEAT 250000

struct node {
	spw_job *job;
	struct spw_backend *backend;
	bool is_fork_server;
	char directory[PATH_MAX];
	char mirror[PATH_MAX]; /* empty unless the directory is the node's own */
	pthread_mutex_t speaking;
	struct spw_buffer message;

	/* Of the current phase. */
	uint64_t parcel_id;
	struct spw_parcel parcel;
	struct spw_executor *pool;
	unsigned workers;
	uint64_t *attempts; /* for each worker; 0 if it is idle */
	uint64_t *latest;   /* the attempt at a task that each worker began last, or 0 */
};

/* A node that cannot be heard has nothing left to do, and its workers die with it. */
static void write_or_exit(struct spw_slice bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t written = write(SPW_NODE_OUTPUT, (const uint8_t *)bytes.data + done,
					bytes.size - done);

		if (written < 0 && errno != EINTR)
			_exit(EXIT_FAILURE);
		done += written > 0 ? (size_t)written : 0;
	}
}

static void say(struct node *node, enum spw_frame_kind kind, uint64_t attempt,
		struct spw_slice content)
{
	struct spw_frame frame = { kind, (uint32_t)content.size, attempt };

	(void)pthread_mutex_lock(&node->speaking);
	write_or_exit(spw_bytes(&frame, sizeof(frame)));
	write_or_exit(content);
	(void)pthread_mutex_unlock(&node->speaking);
}

/* A thread of its own, as loading a large broadcast takes a while. */
static void *beat(void *node)
{
	for (;;) {
		(void)usleep(MICROSECONDS_PER_BEAT);
		say(node, SPW_FRAME_BEAT, 0, spw_bytes(NULL, 0));
	}
	return NULL;
}

static void end_phase(struct node *node)
{
	struct spw_env *env = &node->job->env;

	spw_executor_free(node->pool);
	spw_delete(env, node->attempts);
	spw_delete(env, node->latest);
	node->latest = NULL;
	spw_parcel_release(env, &node->parcel);
	spw_budget_trim(env);
	node->pool = NULL;
	node->attempts = NULL;
	node->workers = 0;
	node->parcel_id = 0;
}

static int begin_phase(struct node *node, uint64_t parcel_id)
{
	struct spw_env *env = &node->job->env;
	const struct spw_parcel *parcel = &node->parcel;
	int rc;

	end_phase(node);
	rc = spw_parcel_read(env, parcel_id, &node->parcel);
	if (rc < 0)
		return rc;
	/* The plan's relative paths are the coordinator's, which may have moved since the node
	 * began. */
	if (parcel->directory != NULL && chdir(parcel->directory) != 0 && env->mirror == NULL)
		return spw_error_system(&env->error, errno, "a node cannot enter %s",
					parcel->directory);
	rc = node->backend->ops->open(node->backend, parcel->plan, &node->pool);
	if (rc < 0)
		return rc;
	node->attempts = spw_new(env, parcel->plan->shares.local * sizeof(*node->attempts));
	node->latest = spw_new(env, parcel->plan->shares.local * sizeof(*node->latest));
	if (node->attempts == NULL || node->latest == NULL)
		return SPW_EMEMORY;
	node->workers = parcel->plan->shares.local;
	node->parcel_id = parcel_id;
	return SPW_OK;
}

/* Returns node->workers if none has the attempt. Attempt 0 finds an idle worker. */
static unsigned worker_with(const struct node *node, uint64_t attempt)
{
	unsigned worker = 0;

	while (worker < node->workers && node->attempts[worker] != attempt)
		worker++;
	return worker;
}

/* An idle one, or node->workers. Each task goes where its predecessor may have left a decoder. */
static unsigned choose_worker(const struct node *node, uint64_t follows)
{
	for (unsigned worker = 0; worker < node->workers; worker++) {
		if (node->attempts[worker] == 0 && node->latest[worker] == follows)
			return worker;
	}
	return worker_with(node, 0);
}

static int start_task(struct node *node, uint64_t attempt, const struct spw_task_order *order)
{
	int rc = order->parcel != node->parcel_id ? begin_phase(node, order->parcel) : SPW_OK;
	unsigned worker = choose_worker(node, order->assignment.follows);

	if (rc < 0)
		return rc;
	if (worker == node->workers)
		return spw_error_set(&node->job->env.error, SPW_EINVAL,
				     "a node has too many tasks");
	rc = spw_executor_submit(node->pool, worker, &order->assignment);
	if (rc == SPW_OK)
		node->attempts[worker] = attempt;
	if (rc == SPW_OK && !spw_is_errand(&order->assignment))
		node->latest[worker] = attempt;
	return rc;
}

static bool take_secrets(struct spw_env *env, const struct spw_frame *frame)
{
	struct spw_slice content = spw_bytes(frame + 1, frame->size);

	if (frame->kind == SPW_FRAME_URLS)
		return spw_session_set_urls(env, content) == 0;
	return spw_variables_adopt(content) && spw_session_refresh(env) == 0;
}

static void obey(struct node *node, const struct spw_frame *frame)
{
	unsigned worker = worker_with(node, frame->attempt);

	if (frame->kind == SPW_FRAME_TASK) {
		if (start_task(node, frame->attempt, (const void *)(frame + 1)) < 0) {
			struct spw_task_result result = { .error = node->job->env.error };

			say(node, SPW_FRAME_RESULT, frame->attempt,
			    spw_bytes(&result, sizeof(result)));
		}
	} else if (frame->kind == SPW_FRAME_DIRECTORY) {
		(void)snprintf(node->directory, sizeof(node->directory), "%s",
			       (const char *)(frame + 1));
	} else if (frame->kind == SPW_FRAME_VARIABLES || frame->kind == SPW_FRAME_URLS) {
		/* Without them a task might read from another place than the program means. */
		if (!take_secrets(&node->job->env, frame))
			_exit(EXIT_FAILURE);
	} else if (frame->attempt == 0) {
		end_phase(node);
		if (node->is_fork_server)
			say(node, SPW_FRAME_IDLE, 0, spw_bytes(NULL, 0));
	} else if (worker < node->workers) {
		spw_pool_cancel(node->pool, worker);
		node->attempts[worker] = 0;
	}
}

static void pass_on(struct node *node, const struct spw_outcome *outcome)
{
	uint64_t attempt = node->attempts[outcome->worker];

	node->attempts[outcome->worker] = 0;
	if (outcome->kind == SPW_OUTCOME_LOSS)
		say(node, SPW_FRAME_LOSS, attempt, spw_string(outcome->loss));
	else
		say(node, SPW_FRAME_RESULT, attempt,
		    spw_bytes(outcome->result, spw_result_size(outcome->result)));
}

/* Fails when the coordinator is gone. */
static int turn(struct node *node)
{
	struct pollfd input = { .fd = SPW_NODE_INPUT, .events = POLLIN };
	struct spw_outcome outcome;
	int rc = spw_frame_receive(&node->job->env, SPW_NODE_INPUT, &node->message);

	if (rc == SPW_OK)
		obey(node, spw_frame_of(&node->message));
	if (rc != SPW_DONE)
		return rc;
	if (node->pool == NULL)
		return poll(&input, 1, -1) < 0 && errno != EINTR ? SPW_EIO : SPW_OK;
	rc = spw_executor_next(node->pool, true, &outcome);
	if (outcome.kind != SPW_OUTCOME_NONE)
		pass_on(node, &outcome);
	return rc;
}

/* With a mirror, a node needs no shared disk. It writes here, and hands over what it wrote. */
static bool make_own_directory(struct node *node, const char *mirror)
{
	struct spw_env *env = &node->job->env;
	int rc = spw_path_format(env, node->mirror, "%s", mirror);

	if (rc == SPW_OK)
		rc = spw_path_format(env, node->directory, "%s/spillway-node-%d-%.0f",
				     spw_temporary_folder(), (int)getpid(), spw_now() * 1e9);
	env->directory = node->directory;
	env->mirror = node->mirror;
	return rc == SPW_OK && spw_directory_make(env, node->directory, S_IRWXU) == SPW_OK;
}

static bool set_up(struct node *node, const char *token)
{
	spw_job *job = node->job;
	pthread_t heart;

	node->is_fork_server = strcmp(token, SPW_LOCAL_NODE) == 0;
	(void)snprintf(node->directory, sizeof(node->directory), "%s", token);
	job->env.directory = node->is_fork_server ? node->directory : dirname(node->directory);
	if (!spw_path_is_local(token) && !make_own_directory(node, token))
		return false;
	/* The coordinator has seen to it that a plan fits. */
	job->env.budget.limit = SIZE_MAX / 2;
	node->backend = spw_pool_backend_new(job, SPW_NODE_INPUT);
	/* A command that a task runs must not take itself for a node, nor hold the link open. */
	if (node->backend == NULL || unsetenv(SPW_NODE_VARIABLE) != 0 ||
	    fcntl(SPW_NODE_INPUT, F_SETFD, FD_CLOEXEC) != 0 ||
	    fcntl(SPW_NODE_OUTPUT, F_SETFD, FD_CLOEXEC) != 0)
		return false;
	if (signal(SIGTERM, SIG_DFL) == SIG_ERR || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
		return false;
	return pthread_create(&heart, NULL, beat, node) == 0;
}

void spw_job_serve(spw_job *job)
{
	const struct spw_hello hello = { .nodes = 1, .cores = UINT32_MAX };
	const char *token = getenv(SPW_NODE_VARIABLE);
	struct node node = { .job = job, .speaking = PTHREAD_MUTEX_INITIALIZER };

	if (token == NULL)
		return;
	if (!set_up(&node, token))
		_exit(EXIT_FAILURE);
	say(&node, SPW_FRAME_HELLO, 0, spw_bytes(&hello, sizeof(hello)));
	while (turn(&node) >= 0)
		continue;
	end_phase(&node);
	spw_backend_free(node.backend);
	if (job->env.mirror != NULL)
		(void)spw_try_remove_tree(&job->env, node.directory);
	_exit(EXIT_SUCCESS);
}
