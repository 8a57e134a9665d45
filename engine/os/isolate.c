/*
 * The caller forks a watcher, and the watcher forks the runner, which calls the function. A program
 * that ignores SIGCHLD, or reaps every child, would hide how a direct child died. The watcher
 * always learns how the runner died, and leaves the verdict in shared memory.
 */
#include "engine/os/isolate.h"

#include "engine/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* SIGPROF comes when the time limit is reached. */
static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF };

/* Shared by the caller, the watcher and the runner. */
struct trial {
	struct spw_env env;
	spw_isolated_fn *function;
	const void *argument;
	unsigned seconds;
	bool decided;
	int result;
};

static void decide(struct trial *trial, int result)
{
	trial->result = result;
	trial->decided = true;
}

/* Runs `body` in a child that dies with this process. Returns its status. */
static int run_child(struct trial *trial, void (*body)(struct trial *trial))
{
	pid_t parent = getpid();
	pid_t child = fork();

	if (child == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			body(trial);
		_exit(0);
	}
	if (child > 0)
		return spw_process_wait(child);
	decide(trial, spw_error_system(&trial->env.error, errno, "starting a process"));
	spw_process_advise_on_limit(&trial->env.error);
	return SPW_STATUS_UNKNOWN;
}

static void run(struct trial *trial)
{
	struct itimerval limit = { .it_value.tv_sec = trial->seconds };

	if (setitimer(ITIMER_PROF, &limit, NULL) != 0)
		decide(trial, spw_error_system(&trial->env.error, errno, "setting a time limit"));
	else
		decide(trial, trial->function(&trial->env, trial->argument));
}

/* Blocks all signals but crashes, and makes a crash quiet: no handler, core dump or message. */
static void silence(void)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	sigset_t blocked;

	(void)sigfillset(&blocked);
	for (size_t i = 0; i < SPW_COUNT(crash_signals); i++) {
		(void)signal(crash_signals[i], SIG_DFL);
		(void)sigdelset(&blocked, crash_signals[i]);
	}
	(void)sigprocmask(SIG_SETMASK, &blocked, NULL);
	(void)signal(SIGCHLD, SIG_DFL);
	(void)prctl(PR_SET_DUMPABLE, 0);
	if (nowhere >= 0)
		(void)dup2(nowhere, STDERR_FILENO);
}

static void watch(struct trial *trial)
{
	int status;

	silence();
	status = run_child(trial, run);
	for (size_t i = 0; i < SPW_COUNT(crash_signals); i++) {
		if (WIFSIGNALED(status) && WTERMSIG(status) == crash_signals[i])
			decide(trial,
			       spw_error_set(&trial->env.error, SPW_ECORRUPT,
					     "its reader died of signal %d", crash_signals[i]));
	}
}

int spw_isolate(struct spw_env *env, spw_isolated_fn *function, const void *argument,
		unsigned seconds)
{
	struct trial *trial = mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int rc;

	if (trial == MAP_FAILED)
		return spw_error_system(&env->error, errno, "sharing memory with a process");
	*trial = (struct trial){ .function = function, .argument = argument, .seconds = seconds };
	spw_env_init_child(&trial->env, env, env->budget.limit);

	(void)run_child(trial, watch);
	if (!trial->decided)
		decide(trial, spw_error_set(&trial->env.error, SPW_EIO,
					    "a process was killed; run the job again"));
	rc = trial->result;
	if (rc < 0)
		env->error = trial->env.error;
	(void)munmap(trial, sizeof(*trial));
	return rc;
}
