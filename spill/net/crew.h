/*
 * spill/net/crew.h - threads that wait for the network while their owner computes.
 *
 * Each has an env of its own, with its own connections and no budget. A thread is started only when
 * a chore finds none idle.
 */
#ifndef SPW_SPILL_NET_CREW_H
#define SPW_SPILL_NET_CREW_H

#include "spill/env.h"

#define SPW_LARGEST_CREW 8

/* The first member of whatever describes the work. It must stay in place until it is done. */
struct spw_chore {
	int (*run)(struct spw_env *env, struct spw_chore *chore); /* returns 0 or an errno */
	struct spw_chore *next;
	atomic_bool is_done;
	int cause;
	struct spw_reason reason;
};

struct spw_crew;

/* Returns 0 or an errno. The env's session must outlive the crew. */
int spw_crew_new(struct spw_crew **result, struct spw_env *env, unsigned size);

/* Cancels all chores, and waits for its threads. Accepts NULL. */
void spw_crew_free(struct spw_crew *crew);

/* Chores begin in this order. Any thread may add one. */
void spw_crew_add(struct spw_crew *crew, struct spw_chore *chore);

/* Returns the chore's cause, and gives `env` its reason. ECANCELED leaves it running. */
int spw_crew_wait(struct spw_crew *crew, struct spw_env *env, struct spw_chore *chore);

/* Calls a function for each number below `count`, in this thread and the crew's, until one fails.
 */
typedef int spw_step_fn(struct spw_env *env, void *argument, size_t number);
int spw_crew_share(struct spw_crew *crew, struct spw_env *env, size_t count, spw_step_fn *step,
		   void *argument);

#endif
