/* engine/checkpoint/workdir_lock.h - how one job at a time gets a work directory to itself. */
#ifndef SPW_ENGINE_CHECKPOINT_WORKDIR_LOCK_H
#define SPW_ENGINE_CHECKPOINT_WORKDIR_LOCK_H

#include "spill/env.h"

/* What to do when the holder of the lock is known to be alive. */
enum spw_patience { SPW_WAIT_A_MOMENT, SPW_GIVE_WAY };

/*
 * Makes or finds the directory at `path`, and locks it. `lock` gets the descriptor that holds the
 * lock. SPW_EBUSY if another job has it.
 */
int spw_workdir_lock(struct spw_env *env, const char *path, enum spw_patience patience, int *lock);

/* Lets go of the lock, unless it is -1, and sets it to that. */
void spw_workdir_unlock(struct spw_env *env, int *lock);

/* For onlookers. Both are false if that cannot be told. */

/* Whether a job of this user's is at `path`, running or not. */
bool spw_workdir_holds_job(struct spw_env *env, const char *path);
bool spw_workdir_locked(struct spw_env *env, const char *path);

#endif
