#include "apps/cli/signals.h"

#include "apps/cli/console.h"

#include <signal.h>
#include <unistd.h>

enum { GRACE_SECONDS = 1 };

static spw_job *_Atomic watched;
static volatile sig_atomic_t caught;

/* Without SA_RESTART, so that a job which waits on a pipe wakes up. */
static void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler };

	sigaction(number, &action, NULL);
}

void die_by_signal(int number)
{
	handle(number, SIG_DFL);
	raise(number);
	/* The signal is blocked, or this is a container's first process. */
	_exit(128 + number);
}

/* Ends a job that is slow to stop. That is safe, since a job survives a kill at any point. */
static void stop_waiting(int number)
{
	static const char message[] = "\r" MESSAGE_PREFIX "stopped; " RESUME_ADVICE "\n";
	size_t skipped = isatty(STDERR_FILENO) ? 0 : 1;
	ssize_t written = write(STDERR_FILENO, &message[skipped], sizeof(message) - 1 - skipped);

	(void)written;
	die_by_signal(caught);
}

static void cancel_job(int number)
{
	if (!watched)
		die_by_signal(number);
	if (caught)
		return;
	caught = number;
	spw_job_cancel(watched);
	handle(SIGALRM, stop_waiting);
	alarm(GRACE_SECONDS);
}

/* With this handler the write fails with an errno. SIG_IGN would pass to a job's programs. */
static void carry_on(int number)
{
}

void signals_watch(spw_job *job)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };

	watched = job;
	for (size_t i = 0; i < sizeof(stopping) / sizeof(stopping[0]); i++) {
		struct sigaction inherited;

		if (sigaction(stopping[i], NULL, &inherited) == 0 &&
		    inherited.sa_handler != SIG_IGN)
			handle(stopping[i], cancel_job);
	}
	handle(SIGPIPE, carry_on);
	handle(SIGXFSZ, carry_on);
}

int signals_unwatch(void)
{
	watched = NULL;
	alarm(0);
	return caught;
}
