#include "spill/net/crew.h"

#include "spill/net/session.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STACK_SIZE SPW_MIB
#define NANOSECONDS_PER_CHECK 50000000
#define NANOSECONDS_PER_SECOND 1000000000

struct member {
	struct spw_crew *crew;
	pthread_t thread;
	struct spw_env env;
};

struct spw_crew {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_result;
	struct spw_chore *first, **end;
	unsigned unfinished; /* chores */
	bool is_ending;
	pid_t process;
	unsigned size, started;
	struct member members[];
};

int spw_crew_new(struct spw_crew **result, struct spw_env *env, unsigned size)
{
	struct spw_crew *crew;
	int cause = spw_session_need(env);

	assert(size > 0 && size <= SPW_LARGEST_CREW);
	*result = NULL;
	if (cause != 0)
		return cause;
	crew = malloc(sizeof(*crew) + size * sizeof(*crew->members));
	if (crew == NULL)
		return ENOMEM;
	*crew = (struct spw_crew){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .has_work = PTHREAD_COND_INITIALIZER,
				   .has_result = PTHREAD_COND_INITIALIZER,
				   .end = &crew->first,
				   .process = getpid(),
				   .size = size };
	for (unsigned i = 0; i < size; i++) {
		crew->members[i].crew = crew;
		spw_env_init_child(&crew->members[i].env, env, 0);
	}
	*result = crew;
	return 0;
}

/* Down to serve(), the lock is held. */

static void remove_chore(struct spw_crew *crew, struct spw_chore **link)
{
	*link = (*link)->next;
	if (*link == NULL)
		crew->end = link;
}

static void end_chore(struct spw_crew *crew, struct spw_chore *chore, int cause)
{
	chore->cause = cause;
	crew->unfinished--;
	atomic_store(&chore->is_done, true);
	(void)pthread_cond_broadcast(&crew->has_result);
}

static void run_first(struct spw_crew *crew, struct spw_env *env)
{
	struct spw_chore *chore = crew->first;
	int cause;

	remove_chore(crew, &crew->first);
	(void)pthread_mutex_unlock(&crew->lock);
	env->network.reason.cause = 0;
	cause = chore->run(env, chore);
	chore->reason = env->network.reason;
	(void)pthread_mutex_lock(&crew->lock);
	end_chore(crew, chore, cause);
}

static void *serve(void *argument)
{
	struct member *member = argument;
	struct spw_crew *crew = member->crew;

	(void)pthread_mutex_lock(&crew->lock);
	while (!crew->is_ending) {
		if (crew->first != NULL)
			run_first(crew, &member->env);
		else
			(void)pthread_cond_wait(&crew->has_work, &crew->lock);
	}
	(void)pthread_mutex_unlock(&crew->lock);
	spw_env_release(&member->env);
	return NULL;
}

/* Signals are for the program's own threads. */
static int start_member(struct spw_crew *crew)
{
	struct member *member = &crew->members[crew->started];
	pthread_attr_t attributes;
	sigset_t all, before;
	int cause = pthread_attr_init(&attributes);

	if (cause != 0)
		return cause;
	(void)pthread_attr_setstacksize(&attributes, STACK_SIZE);
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_SETMASK, &all, &before);
	cause = pthread_create(&member->thread, &attributes, serve, member);
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	(void)pthread_attr_destroy(&attributes);
	crew->started += cause == 0;
	return cause;
}

void spw_crew_add(struct spw_crew *crew, struct spw_chore *chore)
{
	int cause = 0;

	*chore = (struct spw_chore){ .run = chore->run };
	(void)pthread_mutex_lock(&crew->lock);
	crew->unfinished++;
	if (!crew->is_ending && crew->started < spw_min(crew->unfinished, crew->size))
		cause = start_member(crew);
	if (crew->started == 0) {
		end_chore(crew, chore, cause != 0 ? cause : ECANCELED);
	} else {
		*crew->end = chore;
		crew->end = &chore->next;
		(void)pthread_cond_signal(&crew->has_work);
	}
	(void)pthread_mutex_unlock(&crew->lock);
}

/*
 * A signal handler cannot wake a waiting thread, so it wakes now and then to see if it is
 * cancelled.
 */
static void await_result(struct spw_crew *crew)
{
	struct timespec end = { 0 };

	(void)clock_gettime(CLOCK_REALTIME, &end);
	end.tv_nsec += NANOSECONDS_PER_CHECK;
	end.tv_sec += end.tv_nsec / NANOSECONDS_PER_SECOND;
	end.tv_nsec %= NANOSECONDS_PER_SECOND;
	(void)pthread_cond_timedwait(&crew->has_result, &crew->lock, &end);
}

static int result_of(struct spw_env *env, const struct spw_chore *chore)
{
	if (chore->cause != 0)
		env->network.reason = chore->reason;
	return chore->cause;
}

int spw_crew_wait(struct spw_crew *crew, struct spw_env *env, struct spw_chore *chore)
{
	(void)pthread_mutex_lock(&crew->lock);
	while (!atomic_load(&chore->is_done) && !atomic_load(&env->cancelled))
		await_result(crew);
	(void)pthread_mutex_unlock(&crew->lock);
	return atomic_load(&chore->is_done) ? result_of(env, chore) : ECANCELED;
}

void spw_crew_free(struct spw_crew *crew)
{
	if (crew == NULL)
		return;
	/* A fork has none of the threads. */
	if (crew->process == getpid()) {
		(void)pthread_mutex_lock(&crew->lock);
		crew->is_ending = true;
		for (unsigned i = 0; i < crew->started; i++)
			atomic_store(&crew->members[i].env.cancelled, true);
		(void)pthread_cond_broadcast(&crew->has_work);
		(void)pthread_mutex_unlock(&crew->lock);
		for (unsigned i = 0; i < crew->started; i++)
			(void)pthread_join(crew->members[i].thread, NULL);
	}
	free(crew);
}

/* Sharing a loop */

struct loop {
	spw_step_fn *step;
	void *argument;
	size_t count;
	atomic_size_t next;
};

struct helper {
	struct spw_chore chore;
	struct loop *loop;
};

static int take_steps(struct spw_env *env, struct loop *loop)
{
	int cause = 0;

	for (size_t number;
	     cause == 0 && (number = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		cause = loop->step(env, loop->argument, number);
	if (cause != 0)
		atomic_store(&loop->next, loop->count);
	return cause;
}

static int help(struct spw_env *env, struct spw_chore *chore)
{
	return take_steps(env, ((struct helper *)chore)->loop);
}

/* Takes a chore back if it has not begun, and otherwise waits for it, come what may. */
static void recall(struct spw_crew *crew, struct spw_chore *chore)
{
	struct spw_chore **link = &crew->first;

	(void)pthread_mutex_lock(&crew->lock);
	while (*link != NULL && *link != chore)
		link = &(*link)->next;
	if (*link != NULL) {
		remove_chore(crew, link);
		end_chore(crew, chore, 0);
	}
	while (!atomic_load(&chore->is_done))
		await_result(crew);
	(void)pthread_mutex_unlock(&crew->lock);
}

int spw_crew_share(struct spw_crew *crew, struct spw_env *env, size_t count, spw_step_fn *step,
		   void *argument)
{
	struct helper helpers[SPW_LARGEST_CREW];
	struct loop loop = { step, argument, count };
	size_t helper_count = spw_min(crew->size, spw_max(count, 1) - 1);
	int cause;

	for (size_t i = 0; i < helper_count; i++) {
		helpers[i] = (struct helper){ .chore.run = help, .loop = &loop };
		spw_crew_add(crew, &helpers[i].chore);
	}
	cause = take_steps(env, &loop);
	for (size_t i = 0; i < helper_count; i++) {
		recall(crew, &helpers[i].chore);
		if (cause == 0)
			cause = result_of(env, &helpers[i].chore);
	}
	return cause;
}
