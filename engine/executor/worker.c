#include "engine/executor/worker.h"

#include "engine/os/process.h"
#include "engine/task/execute.h"
#include "spill/fs/transfer.h"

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
	/* If it stayed ignored, the statuses of a task's commands would be lost. */
	(void)signal(SIGCHLD, SIG_DFL);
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

static bool send_answer(int socket, const struct spw_task *task)
{
	bool sent = spw_send_all(socket, &task->result, sizeof(task->result));

	for (size_t i = 0; i < SPW_RESULT_SECTIONS && sent; i++)
		sent = spw_send_all(socket, task->sections[i].data, task->sections[i].size);
	return sent;
}

/* Exiting without a word would look like a crash, and be retried in vain. */
static _Noreturn void refuse_to_work(int socket, int cause)
{
	struct spw_task_result result = { .end = 0 };
	struct spw_assignment assignment;

	spw_error_format_system(&result.error, cause, "starting a thread in a worker");
	spw_process_advise_on_limit(&result.error);
	if (receive_all(socket, &assignment, sizeof(assignment)))
		(void)spw_send_all(socket, &result, sizeof(result));
	_exit(EXIT_FAILURE);
}

/* A node that shares no disk with the others passes on what its task has written. */
static int hand_over(struct spw_task *task)
{
	const struct spw_buffer *segments = &task->sections[SPW_RESULT_SEGMENTS];
	struct spw_env *env = task->env;
	int rc = SPW_OK;

	if (task->plan->product.kind == SPW_PRODUCT_BODIES)
		return spw_mirrored_hand_over(env, spw_body_path(env, task->assignment.body).text);
	for (size_t i = 0; i < SPW_LENGTH(*segments, struct spw_segment) && rc == SPW_OK; i++)
		rc = spw_mirrored_hand_over(
			env,
			spw_segment_path(env, SPW_ITEMS(*segments, struct spw_segment)[i].id).text);
	return rc;
}

static void serve(struct spw_workplace *workplace, int socket)
{
	struct spw_assignment assignment;
	bool heard = true;

	while (heard && receive_all(socket, &assignment, sizeof(assignment))) {
		struct spw_task task;

		spw_task_run(&task, workplace, &assignment);
		if (task.env->mirror != NULL && task.result.error.code == SPW_OK &&
		    hand_over(&task) < 0)
			task.result.error = task.env->error;
		(void)fflush(stdout);
		heard = send_answer(socket, &task);
		spw_task_release(&task);
	}
}

_Noreturn void spw_worker_main(const struct spw_plan *plan, const struct spw_env *parent_env,
			       pid_t parent, int socket, atomic_uint *beats)
{
	struct spw_workplace workplace;
	pthread_t heart;
	sigset_t none;
	int cause;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	/* The parent will print what it had buffered, so this copy must not. */
	__fpurge(stdout);
	reset_signals();
	raise_file_limit();
	/* The new thread keeps all signals blocked. */
	cause = pthread_create(&heart, NULL, beat, beats);
	if (cause != 0)
		refuse_to_work(socket, cause);
	(void)sigemptyset(&none);
	(void)pthread_sigmask(SIG_SETMASK, &none, NULL);

	spw_workplace_init(&workplace, plan, parent_env);
	serve(&workplace, socket);
	spw_env_drop_kept(&workplace.env);
	spw_budget_trim(&workplace.env);
	spw_codec_release(&workplace.env);
	(void)malloc_trim(0);
	(void)close(socket);
	_exit(EXIT_SUCCESS);
}
