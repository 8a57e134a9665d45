#include "engine/executor/pool.h"

#include "engine/executor/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define BEAT_SECONDS (SPW_BEAT_MILLISECONDS / 1000.0)

struct worker {
	pid_t process; /* 0 if there is none */
	int socket;
	bool busy;
	struct spw_buffer message;
	unsigned beats_seen;
	unsigned silent_checks;
	char loss[64];
};

struct spw_pool {
	struct spw_executor executor;
	const struct spw_plan *plan;
	spw_job *job;
	unsigned count;
	struct pollfd *polls;
	atomic_uint *beats; /* shared with the workers */
	double checked_at;
	struct spw_env own_env; /* for tasks that run in this process */
	struct worker workers[];
};

static bool forks(const struct spw_pool *pool)
{
	return pool->job->settings.workers > 0;
}

static void tell_host(const spw_job *job, enum spw_fork_moment moment)
{
	if (job->on_fork != NULL)
		job->on_fork(job->fork_argument, moment);
}

static int start_worker(struct spw_pool *pool, unsigned number)
{
	struct worker *worker = &pool->workers[number];
	pid_t parent = getpid();
	sigset_t all;
	sigset_t before;
	int sockets[2];
	int cause;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return spw_error_system(&pool->job->env.error, errno, "starting a worker");
	tell_host(pool->job, SPW_BEFORE_FORK);
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_SETMASK, &all, &before);
	worker->process = fork();
	cause = errno;
	tell_host(pool->job, worker->process == 0 ? SPW_IN_WORKER : SPW_AFTER_FORK);
	if (worker->process == 0) {
		(void)close(sockets[0]);
		for (unsigned i = 0; i < pool->count; i++) {
			if (pool->workers[i].process > 0)
				(void)close(pool->workers[i].socket);
		}
		spw_worker_main(pool->plan, parent, sockets[1], &pool->beats[number]);
	}
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	(void)close(sockets[1]);
	worker->socket = sockets[0];
	if (worker->process > 0)
		return SPW_OK;
	(void)close(sockets[0]);
	worker->process = 0;
	return spw_error_system(&pool->job->env.error, cause, "starting a worker");
}

static int wait_for_exit(pid_t process)
{
	int status = 0;

	while (waitpid(process, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

/* Returns its status. Once this returns it writes nothing more. */
static int reap(struct worker *worker)
{
	int status;

	(void)kill(worker->process, SIGKILL);
	status = wait_for_exit(worker->process);
	(void)close(worker->socket);
	worker->process = 0;
	return status;
}

static int run_here(struct spw_pool *pool, const struct spw_assignment *assignment)
{
	struct spw_buffer *message = &pool->workers[0].message;
	struct spw_env *env = &pool->job->env;
	struct spw_task task;
	const struct spw_buffer *parts[] = { &task.segments, &task.counters, &task.notes };
	int rc;

	spw_task_run(&task, pool->plan, &pool->own_env, assignment);
	rc = spw_buffer_append(env, message, &task.report, sizeof(task.report));
	for (size_t i = 0; i < SPW_COUNT(parts) && rc == SPW_OK; i++)
		rc = spw_buffer_append(env, message, parts[i]->data, parts[i]->size);
	spw_task_release(&task);
	return rc;
}

static int pool_submit(struct spw_executor *executor, unsigned number,
		       const struct spw_assignment *assignment)
{
	struct spw_pool *pool = (struct spw_pool *)executor;
	struct worker *worker = &pool->workers[number];
	int rc = SPW_OK;

	worker->message.size = 0;
	worker->silent_checks = 0;
	if (!forks(pool))
		rc = run_here(pool, assignment);
	else if (worker->process == 0)
		rc = start_worker(pool, number);
	worker->busy = rc == SPW_OK;
	/* If the worker has died meanwhile, its socket will say so. */
	if (worker->busy && forks(pool))
		(void)spw_send_all(worker->socket, assignment, sizeof(*assignment));
	return rc;
}

/* Of the report that is arriving. */
static size_t missing_bytes(const struct worker *worker)
{
	const struct spw_task_result *report = SPW_ITEMS(worker->message, struct spw_task_result);
	size_t size = sizeof(*report);

	if (worker->message.size >= size)
		size = spw_task_result_size(report);
	return size - worker->message.size;
}

static int deliver(struct spw_pool *pool, unsigned number, struct spw_outcome *outcome)
{
	pool->workers[number].busy = false;
	*outcome = spw_outcome_of(number, &pool->workers[number].message);
	return SPW_OK;
}

static int give_up_on(struct spw_pool *pool, unsigned number, bool silent,
		      struct spw_outcome *outcome)
{
	struct worker *worker = &pool->workers[number];
	int status = reap(worker);

	if (silent)
		(void)snprintf(worker->loss, sizeof(worker->loss), "stopped responding");
	else if (WIFSIGNALED(status))
		(void)snprintf(worker->loss, sizeof(worker->loss), "died of signal %d (%s)",
			       WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		(void)snprintf(worker->loss, sizeof(worker->loss), "exited with status %d",
			       WEXITSTATUS(status));
	worker->busy = false;
	*outcome = (struct spw_outcome){ .worker = number, .loss = worker->loss };
	return SPW_OK;
}

/* Never blocks: a worker may be stopped in the middle of its report. */
static int receive(struct spw_pool *pool, unsigned number, struct spw_outcome *outcome)
{
	struct worker *worker = &pool->workers[number];
	struct spw_buffer *message = &worker->message;

	for (size_t missing; (missing = missing_bytes(worker)) > 0;) {
		int rc = spw_buffer_grow(&pool->job->env, message, missing);
		ssize_t got;

		if (rc < 0)
			return rc;
		got = recv(worker->socket, message->data + message->size, missing, MSG_DONTWAIT);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return SPW_DONE;
		if (got <= 0)
			return give_up_on(pool, number, false, outcome);
		message->size += (size_t)got;
	}
	return deliver(pool, number, outcome);
}

/* Counts checks, not seconds: a job that was suspended as a whole has lost nobody. */
static int check_hearts(struct spw_pool *pool, struct spw_outcome *outcome)
{
	if (spw_now() - pool->checked_at < BEAT_SECONDS)
		return SPW_DONE;
	pool->checked_at = spw_now();
	for (unsigned i = 0; i < pool->count; i++) {
		struct worker *worker = &pool->workers[i];
		unsigned beats = atomic_load(&pool->beats[i]);

		worker->silent_checks = beats == worker->beats_seen ? worker->silent_checks + 1 : 0;
		worker->beats_seen = beats;
		if (worker->busy && worker->silent_checks > 1 &&
		    worker->silent_checks * BEAT_SECONDS >= pool->job->settings.heartbeat)
			return give_up_on(pool, i, true, outcome);
	}
	return SPW_DONE;
}

static int pool_next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	struct spw_pool *pool = (struct spw_pool *)executor;
	int rc = SPW_DONE;

	if (!forks(pool))
		return pool->workers[0].busy ? deliver(pool, 0, outcome) : SPW_DONE;
	for (unsigned i = 0; i < pool->count; i++)
		pool->polls[i] =
			(struct pollfd){ .fd = pool->workers[i].busy ? pool->workers[i].socket : -1,
					 .events = POLLIN };
	if (poll(pool->polls, pool->count + 1, wait ? SPW_BEAT_MILLISECONDS : 0) < 0)
		return errno == EINTR ? SPW_DONE
				      : spw_error_system(&pool->job->env.error, errno,
							 "waiting for the workers");
	for (unsigned i = 0; i < pool->count && rc == SPW_DONE; i++) {
		if (pool->polls[i].revents != 0)
			rc = receive(pool, i, outcome);
	}
	return rc == SPW_DONE ? check_hearts(pool, outcome) : rc;
}

void spw_pool_bury(spw_job *job)
{
	while (job->departing_count > 0)
		(void)wait_for_exit(job->departing[--job->departing_count]);
}

/*
 * The kernel takes some 30 ms to end a process that has used libaio. So a worker that has
 * hung up, and thereby says that it has returned its memory, is not waited for yet.
 */
static void dismiss(spw_job *job, struct worker *worker)
{
	struct pollfd hangup = { .fd = worker->socket, .events = POLLIN };

	if (worker->busy || job->departing_count == SPW_COUNT(job->departing) ||
	    poll(&hangup, 1, SPW_BEAT_MILLISECONDS) != 1) {
		reap(worker);
		return;
	}
	(void)kill(worker->process, SIGKILL);
	(void)close(worker->socket);
	job->departing[job->departing_count++] = worker->process;
}

static void pool_free(struct spw_executor *executor)
{
	struct spw_pool *pool = (struct spw_pool *)executor;
	struct spw_env *env = &pool->job->env;

	/* All are told first, to leave side by side. */
	for (unsigned i = 0; i < pool->count; i++) {
		const struct worker *worker = &pool->workers[i];

		if (worker->process > 0 && worker->busy)
			(void)kill(worker->process, SIGKILL);
		else if (worker->process > 0)
			(void)shutdown(worker->socket, SHUT_WR);
	}
	spw_pool_bury(pool->job);
	for (unsigned i = 0; i < pool->count; i++) {
		if (pool->workers[i].process > 0)
			dismiss(pool->job, &pool->workers[i]);
		spw_buffer_release(env, &pool->workers[i].message);
	}
	if (pool->beats != NULL)
		(void)munmap(pool->beats, pool->count * sizeof(*pool->beats));
	spw_env_release(&pool->own_env);
	spw_delete(env, pool->polls);
	spw_delete(env, pool);
}

void spw_pool_cancel(struct spw_executor *executor, unsigned number)
{
	struct worker *worker = &((struct spw_pool *)executor)->workers[number];

	if (worker->process > 0)
		reap(worker);
	worker->busy = false;
}

int spw_pool_new(struct spw_executor **result, const struct spw_plan *plan, int wake)
{
	static const struct spw_executor_ops ops = { pool_submit, pool_next, pool_free };
	struct spw_env *env = &plan->node->job->env;
	unsigned count = plan->shares.local;
	struct spw_pool *pool = spw_new(env, sizeof(*pool) + count * sizeof(*pool->workers));
	void *beats;

	*result = (struct spw_executor *)pool;
	if (pool == NULL)
		return SPW_EMEMORY;
	pool->executor.ops = &ops;
	pool->plan = plan;
	pool->job = plan->node->job;
	pool->count = count;
	spw_worker_env_init(&pool->own_env, plan);
	pool->polls = spw_new(env, (count + 1) * sizeof(*pool->polls));
	if (pool->polls == NULL)
		return SPW_EMEMORY;
	pool->polls[count] = (struct pollfd){ .fd = wake, .events = POLLIN };
	beats = mmap(NULL, count * sizeof(*pool->beats), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (beats == MAP_FAILED)
		return spw_error_system(&env->error, errno, "sharing memory with the workers");
	pool->beats = beats;
	return SPW_OK;
}
