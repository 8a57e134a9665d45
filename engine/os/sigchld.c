#include "engine/os/sigchld.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

/*
 * The library's only global state. A disposition belongs to the whole process, so the count of
 * holds on it cannot belong to one job.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned holds;
static struct sigaction displaced; /* the program's disposition, while there are holds */

/* A handler, not SIG_DFL, so that a later hold can recognise it without taking the lock. */
static void stand_in(int number)
{
}

static bool discards_statuses(const struct sigaction *action)
{
	return action->sa_handler == SIG_IGN || (action->sa_flags & SA_NOCLDWAIT) != 0;
}

static struct sigaction current_action(void)
{
	struct sigaction action = { .sa_handler = SIG_DFL };

	(void)sigaction(SIGCHLD, NULL, &action);
	return action;
}

void spw_sigchld_hold(struct spw_sigchld_hold *hold)
{
	const struct sigaction keeping = { .sa_handler = stand_in,
					   .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	struct sigaction action = current_action();

	assert(!hold->counted);
	/* A worker leaves here. It must: it may have been forked while the lock was taken. */
	if (!discards_statuses(&action) && action.sa_handler != stand_in)
		return;
	(void)pthread_mutex_lock(&lock);
	action = current_action();
	if (discards_statuses(&action))
		(void)sigaction(SIGCHLD, &keeping, &displaced);
	holds++;
	hold->counted = true;
	(void)pthread_mutex_unlock(&lock);
}

void spw_sigchld_release(struct spw_sigchld_hold *hold)
{
	if (!hold->counted)
		return;
	hold->counted = false;
	(void)pthread_mutex_lock(&lock);
	assert(holds > 0);
	holds--;
	/* If the program has set another disposition meanwhile, that one stays. */
	if (holds == 0 && current_action().sa_handler == stand_in) {
		(void)sigaction(SIGCHLD, &displaced, NULL);
		/* The program expects no zombies, but its own children may have ended meanwhile. */
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
	}
	(void)pthread_mutex_unlock(&lock);
}
