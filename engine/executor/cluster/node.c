/* engine/executor/cluster/node.c - a cluster's node: local workers that a distant coordinator
 * commands. */
#include "engine/executor/cluster/frame.h"
#include "engine/executor/cluster/parcel.h"
#include "engine/executor/pool.h"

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
	pthread_mutex_t speaking;
	struct spw_buffer message;

	/* Of the current phase. */
	uint64_t parcel;
	struct spw_buffer image;
	struct spw_executor *pool;
	unsigned workers;
	uint64_t *attempts; /* for each worker; 0 if it is idle */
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
	spw_buffer_release(env, &node->image);
	spw_budget_trim(env);
	node->pool = NULL;
	node->attempts = NULL;
	node->workers = 0;
	node->parcel = 0;
}

static int begin_phase(struct node *node, uint64_t parcel)
{
	const struct spw_plan *plan;
	int rc;

	end_phase(node);
	rc = spw_parcel_read(node->job, parcel, &node->image, &plan);
	if (rc == SPW_OK)
		rc = spw_pool_new(&node->pool, plan, SPW_NODE_INPUT);
	if (rc < 0)
		return rc;
	node->attempts = spw_new(&node->job->env, plan->shares.local * sizeof(*node->attempts));
	if (node->attempts == NULL)
		return SPW_EMEMORY;
	node->workers = plan->shares.local;
	node->parcel = parcel;
	return SPW_OK;
}

/* The number of workers, if none has it. */
static unsigned worker_with(const struct node *node, uint64_t attempt)
{
	unsigned worker = 0;

	while (worker < node->workers && node->attempts[worker] != attempt)
		worker++;
	return worker;
}

static int start_task(struct node *node, uint64_t attempt, const struct spw_task_order *order)
{
	int rc = order->parcel != node->parcel ? begin_phase(node, order->parcel) : SPW_OK;
	unsigned worker = worker_with(node, 0);

	if (rc < 0)
		return rc;
	if (worker == node->workers)
		return spw_error_set(&node->job->env.error, SPW_EINVAL,
				     "a node has too many tasks");
	rc = spw_executor_submit(node->pool, worker, &order->assignment);
	if (rc == SPW_OK)
		node->attempts[worker] = attempt;
	return rc;
}

static void obey(struct node *node, const struct spw_frame *frame)
{
	unsigned worker = worker_with(node, frame->attempt);

	if (frame->kind == SPW_FRAME_TASK) {
		if (start_task(node, frame->attempt, (const void *)(frame + 1)) < 0) {
			struct spw_task_result report = { .error = node->job->env.error };

			say(node, SPW_FRAME_REPORT, frame->attempt,
			    spw_bytes(&report, sizeof(report)));
		}
	} else if (frame->attempt == 0) {
		end_phase(node);
	} else if (worker < node->workers) {
		spw_pool_cancel(node->pool, worker);
		node->attempts[worker] = 0;
	}
}

static void pass_on(struct node *node, const struct spw_outcome *outcome)
{
	uint64_t attempt = node->attempts[outcome->worker];

	node->attempts[outcome->worker] = 0;
	if (outcome->loss != NULL)
		say(node, SPW_FRAME_LOSS, attempt, spw_bytes(outcome->loss, strlen(outcome->loss)));
	else
		say(node, SPW_FRAME_REPORT, attempt,
		    spw_bytes(outcome->report, spw_task_result_size(outcome->report)));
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
	if (rc == SPW_OK)
		pass_on(node, &outcome);
	return rc;
}

static bool set_up(struct node *node, char *directory, const char *token)
{
	pthread_t heart;

	(void)snprintf(directory, PATH_MAX, "%s", token);
	node->job->env.directory = dirname(directory);
	/* The coordinator has seen to it that a plan fits. */
	node->job->env.budget.limit = SIZE_MAX / 2;
	node->job->workdir.lock = -1;
	/* A task's own commands are no nodes, and no business of the coordinator's. */
	return unsetenv(SPW_NODE_VARIABLE) == 0 &&
	       fcntl(SPW_NODE_INPUT, F_SETFD, FD_CLOEXEC) == 0 &&
	       fcntl(SPW_NODE_OUTPUT, F_SETFD, FD_CLOEXEC) == 0 &&
	       signal(SIGTERM, SIG_DFL) != SIG_ERR && pthread_create(&heart, NULL, beat, node) == 0;
}

void spw_job_serve(spw_job *job)
{
	const struct spw_hello hello = { .nodes = 1, .cores = UINT32_MAX };
	const char *token = getenv(SPW_NODE_VARIABLE);
	struct node node = { .job = job, .speaking = PTHREAD_MUTEX_INITIALIZER };
	char directory[PATH_MAX];

	if (token == NULL)
		return;
	if (!set_up(&node, directory, token))
		_exit(EXIT_FAILURE);
	say(&node, SPW_FRAME_HELLO, 0, spw_bytes(&hello, sizeof(hello)));
	while (turn(&node) >= 0)
		continue;
	end_phase(&node);
	_exit(EXIT_SUCCESS);
}
