#include "engine/executor/pool.h"

#include "engine/executor/worker.h"
#include "engine/graph/job.h"
#include "engine/os/process.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define BEAT_SECONDS (SPW_BEAT_MILLISECONDS / 1000.0)

#define MOST_DEPARTING 64

struct pool_backend {
	struct spw_backend backend;
	int wake;
	pid_t departing[MOST_DEPARTING]; /* see dismiss() */
	size_t departing_count;
};

struct worker {
	pid_t process; /* 0 if there is none */
	int socket;
	bool busy;
	struct spw_buffer answer; /* a result and its sections, as far as they have arrived */
	unsigned beats_seen;
	unsigned silent_checks;
	char loss[64];
};

struct spw_pool {
	struct spw_executor executor;
	const struct spw_plan *plan;
	struct pool_backend *backend;
	spw_job *job;
	unsigned count;
	struct pollfd *polls;
	atomic_uint *beats; /* shared with the workers */
	double checked_at;
	struct worker workers[];
};

static void tell_host(const spw_job *job, enum spw_fork_moment moment)
{
	if (job->callbacks.on_fork != NULL)
		job->callbacks.on_fork(job->callbacks.fork_argument, moment);
}

static _Noreturn void become_worker(struct spw_pool *pool, unsigned number, pid_t parent,
				    int socket)
{
	/*
	 * A worker that outlives a killed coordinator for a moment must not hold up the next start.
	 * A writer must, since that start goes on with the same output.
	 */
	if (pool->job->workdir.path != NULL && number < pool->plan->shares.local)
		(void)close(pool->job->workdir.lock);
	for (unsigned i = 0; i < pool->count; i++) {
		if (pool->workers[i].process > 0)
			(void)close(pool->workers[i].socket);
	}
	spw_worker_main(pool->plan, &pool->job->env, parent, socket, &pool->beats[number]);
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
		become_worker(pool, number, parent, sockets[1]);
	}
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	(void)close(sockets[1]);
	worker->socket = sockets[0];
	if (worker->process > 0)
		return SPW_OK;
	(void)close(sockets[0]);
	worker->process = 0;
	spw_error_format_system(&pool->job->env.error, cause, "starting a worker");
	spw_process_advise_on_limit(&pool->job->env.error);
	return SPW_EIO;
}

/* Returns the worker's status. After this it writes nothing more. */
static int reap(struct worker *worker)
{
	int status = spw_process_kill(worker->process);

	(void)close(worker->socket);
	worker->process = 0;
	return status;
}

static int pool_submit(struct spw_executor *executor, unsigned number,
		       const struct spw_assignment *assignment)
{
	struct spw_pool *pool = (struct spw_pool *)executor;
	struct worker *worker = &pool->workers[number];
	int rc = worker->process == 0 ? start_worker(pool, number) : SPW_OK;

	assert(!worker->busy);
	if (rc < 0)
		return rc;
	worker->answer.size = 0;
	worker->silent_checks = 0;
	worker->busy = true;
	/* If the worker has died meanwhile, its socket will say so. */
	(void)spw_send_all(worker->socket, assignment, sizeof(*assignment));
	return SPW_OK;
}

static const struct spw_task_result *result_of(const struct worker *worker)
{
	return SPW_ITEMS(worker->answer, struct spw_task_result);
}

static size_t missing_bytes(const struct worker *worker)
{
	size_t size = sizeof(struct spw_task_result);

	if (worker->answer.size >= size)
		size = spw_result_size(result_of(worker));
	return size - worker->answer.size;
}

static struct spw_outcome give_up_on(struct spw_pool *pool, unsigned number, bool silent)
{
	struct worker *worker = &pool->workers[number];

	spw_process_describe(reap(worker), worker->loss, sizeof(worker->loss));
	worker->busy = false;
	return (struct spw_outcome){ .kind = SPW_OUTCOME_LOSS,
				     .worker = number,
				     .loss = silent ? "stopped responding" : worker->loss };
}

/* Never blocks: a worker may be suspended in the middle of its answer. */
static int receive(struct spw_pool *pool, unsigned number, struct spw_outcome *outcome)
{
	struct worker *worker = &pool->workers[number];
	struct spw_buffer *answer = &worker->answer;

	for (size_t missing; (missing = missing_bytes(worker)) > 0;) {
		int rc = spw_buffer_grow(&pool->job->env, answer, missing);
		ssize_t got;

		if (rc < 0)
			return rc;
		got = recv(worker->socket, answer->data + answer->size, missing, MSG_DONTWAIT);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return SPW_OK;
		if (got <= 0) {
			*outcome = give_up_on(pool, number, false);
			return SPW_OK;
		}
		answer->size += (size_t)got;
	}
	worker->busy = false;
	*outcome = (struct spw_outcome){ .kind = SPW_OUTCOME_RESULT,
					 .worker = number,
					 .result = result_of(worker) };
	return SPW_OK;
}

/* Silence is counted in checks, not seconds, so a job that was suspended as a whole loses nobody.
 */
static void check_beats(struct spw_pool *pool, struct spw_outcome *outcome)
{
	if (spw_now() - pool->checked_at < BEAT_SECONDS)
		return;
	pool->checked_at = spw_now();
	for (unsigned i = 0; i < pool->count; i++) {
		struct worker *worker = &pool->workers[i];
		unsigned beats = atomic_load(&pool->beats[i]);

		worker->silent_checks = beats == worker->beats_seen ? worker->silent_checks + 1 : 0;
		worker->beats_seen = beats;
		if (worker->busy && worker->silent_checks > 1 &&
		    worker->silent_checks * BEAT_SECONDS >= pool->plan->rules.heartbeat) {
			*outcome = give_up_on(pool, i, true);
			return;
		}
	}
}

static int pool_next(struct spw_executor *executor, bool wait, struct spw_outcome *outcome)
{
	struct spw_pool *pool = (struct spw_pool *)executor;

	for (unsigned i = 0; i < pool->count; i++) {
		const struct worker *worker = &pool->workers[i];

		pool->polls[i] = (struct pollfd){ .fd = worker->busy ? worker->socket : -1,
						  .events = POLLIN };
	}
	if (poll(pool->polls, pool->count + 1, wait ? SPW_BEAT_MILLISECONDS : 0) < 0) {
		if (errno == EINTR)
			return SPW_OK;
		return spw_error_system(&pool->job->env.error, errno, "waiting for the workers");
	}
	for (unsigned i = 0; i < pool->count; i++) {
		int rc = pool->polls[i].revents != 0 ? receive(pool, i, outcome) : SPW_OK;

		if (rc < 0 || outcome->kind != SPW_OUTCOME_NONE)
			return rc;
	}
	check_beats(pool, outcome);
	return SPW_OK;
}

static void await_departing(struct spw_backend *base)
{
	struct pool_backend *backend = (struct pool_backend *)base;

	while (backend->departing_count > 0)
		(void)spw_process_wait(backend->departing[--backend->departing_count]);
}

/*
 * The kernel takes some 30 ms to end a process that has used libaio, and the next phase should not
 * wait for that. A worker hangs up once it has returned its memory. It is then only *departing*,
 * and is waited for later.
 */
static void dismiss(struct pool_backend *backend, struct worker *worker)
{
	struct pollfd hangup = { .fd = worker->socket, .events = POLLIN };

	if (worker->busy || backend->departing_count == MOST_DEPARTING ||
	    poll(&hangup, 1, SPW_BEAT_MILLISECONDS) != 1) {
		reap(worker);
		return;
	}
	(void)kill(worker->process, SIGKILL);
	(void)close(worker->socket);
	backend->departing[backend->departing_count++] = worker->process;
}

static void pool_free(struct spw_executor *executor)
{
	struct spw_pool *pool = (struct spw_pool *)executor;
	struct spw_env *env = &pool->job->env;

	/* All are told before any is waited for, so that they leave side by side. */
	for (unsigned i = 0; i < pool->count; i++) {
		const struct worker *worker = &pool->workers[i];

		if (worker->process > 0 && worker->busy)
			(void)kill(worker->process, SIGKILL);
		else if (worker->process > 0)
			(void)shutdown(worker->socket, SHUT_WR);
	}
	await_departing(&pool->backend->backend);
	for (unsigned i = 0; i < pool->count; i++) {
		if (pool->workers[i].process > 0)
			dismiss(pool->backend, &pool->workers[i]);
		spw_buffer_release(env, &pool->workers[i].answer);
	}
	if (pool->beats != NULL)
		(void)munmap(pool->beats, pool->count * sizeof(*pool->beats));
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

static int open_pool(struct spw_backend *backend, const struct spw_plan *plan,
		     struct spw_executor **result)
{
	static const struct spw_executor_ops ops = { pool_submit, pool_next, pool_free };
	struct spw_env *env = &backend->job->env;
	unsigned count = plan->shares.local + plan->writers.count;
	struct spw_pool *pool = spw_new(env, sizeof(*pool) + count * sizeof(*pool->workers));
	void *beats;

	*result = (struct spw_executor *)pool;
	if (pool == NULL)
		return SPW_EMEMORY;
	pool->executor.ops = &ops;
	pool->plan = plan;
	pool->job = backend->job;
	pool->count = count;
	pool->backend = (struct pool_backend *)backend;
	pool->polls = spw_new(env, (count + 1) * sizeof(*pool->polls));
	if (pool->polls == NULL)
		return SPW_EMEMORY;
	pool->polls[count] = (struct pollfd){ .fd = pool->backend->wake, .events = POLLIN };
	beats = mmap(NULL, count * sizeof(*pool->beats), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (beats == MAP_FAILED)
		return spw_error_system(&env->error, errno, "sharing memory with the workers");
	pool->beats = beats;
	return SPW_OK;
}

static void free_backend(struct spw_backend *backend)
{
	await_departing(backend);
	spw_delete(&backend->job->env, backend);
}

struct spw_backend *spw_pool_backend_new(spw_job *job, int wake)
{
	static const struct spw_backend_ops ops = { .open = open_pool,
						    .await_workers = await_departing,
						    .free = free_backend };
	struct pool_backend *backend = spw_new(&job->env, sizeof(*backend));

	if (backend == NULL)
		return NULL;
	backend->backend = (struct spw_backend){ .ops = &ops, .job = job, .forks_writers = true };
	backend->wake = wake;
	return &backend->backend;
}
