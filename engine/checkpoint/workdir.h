/*
 * engine/checkpoint/workdir.h - a job's private directory: its name, its lock and its status file.
 *
 * It holds the checkpoint store, runs, staged outputs, and scratch files that no later
 * start needs. Nothing else in it, and nothing around it, is ever removed.
 */
#ifndef SPW_ENGINE_CHECKPOINT_WORKDIR_H
#define SPW_ENGINE_CHECKPOINT_WORKDIR_H

#include "spill/env.h"

#include <spillway/job.h>

#define SPW_WORKDIR_SUFFIX ".spillway"
#define SPW_STATUS_NAME "status"

/* All zero is closed. */
struct spw_workdir {
	char *path; /* absolute */
	int lock;   /* a forked child must close this */
};

/*
 * Makes or finds the directory, locks it, and points env->directory at it.
 *  - With an `output` it is OUTPUT.spillway or, in `parent`, named by a hash of the
 *    output's path. A second copy of the job gets SPW_EBUSY.
 *  - With none it is named by `name` and the user, in `parent`, $TMPDIR or /var/tmp.
 *    A second copy gets a directory of its own.
 */
int spw_workdir_open(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
		     const char *output, uint64_t name);

/* Whether to keep the run with this id, or the staged output with this tag. */
typedef bool spw_workdir_keep(void *argument, uint64_t id);

/* Removes the scratch files, and the runs and staged outputs that are not kept. */
int spw_workdir_sweep(struct spw_workdir *workdir, struct spw_env *env, spw_workdir_keep *keep,
		      void *argument);

/*
 * For spw_workdir_status(). Not synced, and a failure is no concern of the job's.
 * NULL keeps the progress of the last start.
 */
void spw_workdir_publish(struct spw_workdir *workdir, const struct spw_progress *progress);

/* Removes the directory and closes it. The store, which must be closed, goes last. */
int spw_workdir_remove(struct spw_workdir *workdir, struct spw_env *env);
void spw_workdir_close(struct spw_workdir *workdir, struct spw_env *env);

/* spw_job_status() and spw_job_clean(). `parent` is the work-dir setting, or NULL. */
int spw_workdir_status(struct spw_env *env, const char *parent, const char *path,
		       spw_status_fn *report, void *argument);
int spw_workdir_clean(struct spw_env *env, const char *parent, const char *path);

/* What follows is between workdir.c and status.c. Paths have room for PATH_MAX bytes. */

/* The directory that spw_workdir_open() would use for this output. */
int spw_workdir_locate(struct spw_env *env, char *path, const char *parent, const char *output);
const char *spw_temporary_folder(void);

/* Locks the directory at `path`, waiting a moment for a job that is dying. */
int spw_workdir_claim(struct spw_workdir *workdir, struct spw_env *env, const char *path);

/* Whether a job of this user's is at `path`, running or not. */
bool spw_workdir_holds_job(struct spw_env *env, const char *path);
bool spw_workdir_locked(const char *path);

/* The process that last published there, or 0. */
int64_t spw_workdir_owner(const char *path);

#endif
