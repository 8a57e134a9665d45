#include "engine/executor/worker.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

bool spw_send_all(int socket, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent =
			send(socket, (const uint8_t *)data + done, size - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		done += sent > 0 ? (size_t)sent : 0;
	}
	return true;
}

static bool receive_all(int socket, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = recv(socket, (uint8_t *)data + done, size - done, 0);

		if (got == 0 || (got < 0 && errno != EINTR))
			return false;
		done += got > 0 ? (size_t)got : 0;
	}
	return true;
}

/* A thread of its own, so that a slow function is not taken for a lost worker. */
static void *beat(void *beats)
{
	const struct timespec pause = { .tv_nsec = SPW_BEAT_MILLISECONDS * 1000000L / 2 };

	for (;;) {
		atomic_fetch_add((atomic_uint *)beats, 1);
		(void)nanosleep(&pause, NULL);
	}
	return NULL;
}

/*
 * The caller's handlers are not for this process. A terminal's Ctrl-C reaches the whole
 * group, and is left to the coordinator.
 */
static void reset_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			(void)signal(number, SIG_DFL);
	}
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
}

/* Each run of a merge takes a descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = spw_max(limit.rlim_cur, spw_min(limit.rlim_max, SPW_WORKER_FILES));
	(void)setrlimit(RLIMIT_NOFILE, &limit);
}

static bool send_report(int socket, const struct spw_task *task)
{
	return spw_send_all(socket, &task->report, sizeof(task->report)) &&
	       spw_send_all(socket, task->segments.data, task->segments.size) &&
	       spw_send_all(socket, task->counters.data, task->counters.size) &&
	       spw_send_all(socket, task->notes.data, task->notes.size);
}

_Noreturn void spw_worker_main(const struct spw_plan *plan, pid_t parent, int socket,
			       atomic_uint *beats)
{
	struct spw_assignment assignment;
	struct spw_env env;
	pthread_t heart;
	sigset_t none;
	bool heard = true;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	(void)close(plan->node->job->workdir.lock);
	/* What the caller had yet to print is its own to print. */
	__fpurge(stdout);
	reset_signals();
	raise_file_limit();
	/* All signals are blocked across the fork, and stay so in the new thread. */
	if (pthread_create(&heart, NULL, beat, beats) != 0)
		_exit(EXIT_FAILURE);
	(void)sigemptyset(&none);
	(void)pthread_sigmask(SIG_SETMASK, &none, NULL);

	spw_worker_env_init(&env, plan);
	while (heard && receive_all(socket, &assignment, sizeof(assignment))) {
		struct spw_task task;

		spw_task_run(&task, plan, &env, &assignment);
		(void)fflush(stdout);
		heard = send_report(socket, &task);
		spw_task_release(&task);
	}
	spw_budget_trim(&env);
	spw_codec_release(&env);
	(void)malloc_trim(0);
	(void)close(socket);
	_exit(EXIT_SUCCESS);
}
