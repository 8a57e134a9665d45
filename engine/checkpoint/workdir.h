/*
 * engine/checkpoint/workdir.h - a job's private directory, from its making to its removal.
 *
 * It holds the checkpoint database, runs, staged outputs, and scratch files that no later start
 * needs. Nothing else in it, and nothing around it, is ever removed.
 *
 * workdir_names.h says where it lies and what its files are called, workdir_lock.h how one job
 * gets it to itself, and status.h what it shows to onlookers.
 */
#ifndef SPW_ENGINE_CHECKPOINT_WORKDIR_H
#define SPW_ENGINE_CHECKPOINT_WORKDIR_H

#include "engine/checkpoint/mirror.h"

#include <spillway/job.h>

/* All zero is closed. */
struct spw_workdir {
	struct spw_env *env;
	char *path;                /* absolute */
	int lock;                  /* a descriptor, which a forked child must close */
	bool on_network;           /* other hosts may have its file system mounted too */
	struct spw_mirror *mirror; /* NULL unless the work-dir is a URL */
};

/* What users know it by: the mirror's URL, or else the path. */
static inline const char *spw_workdir_name(const struct spw_workdir *workdir)
{
	return workdir->mirror != NULL ? spw_mirror_url(workdir->mirror) : workdir->path;
}

struct spw_job_name {
	const char *output; /* if it is not NULL, the rest follows from it */
	uint64_t exact;
	uint64_t movable;   /* these two are for address.h */
	const char *folder; /* NULL is the current directory */
};

/*
 * Makes or finds the directory, locks it, and points env->directory at it.
 *  - With an `output` it is OUTPUT.spillway or, in `parent`, named by a hash of the
 *    output's path. A second copy of the job gets SPW_EBUSY.
 *  - With none it is named by `exact` and the user, in `parent`, $TMPDIR or /var/tmp.
 *    A second copy gets a directory of its own.
 *  - If `parent` is a URL, that name is a mirror's, and the directory lies in $TMPDIR or /var/tmp.
 *    A second copy gets SPW_EBUSY.
 */
int spw_workdir_open(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
		     const struct spw_job_name *name);

/* Only locks the directory or mirror at `path`, so that it can be removed. SPW_EBUSY if its job
 * runs. */
int spw_workdir_take(struct spw_workdir *workdir, struct spw_env *env, const char *path);

/* Lets the members of a group work in it, until it is next opened. */
int spw_workdir_share(struct spw_workdir *workdir, gid_t group);

/* Whether to keep the run with this id, or the staged output with this tag. */
typedef bool spw_workdir_keep(void *argument, uint64_t id);

/* Removes the scratch files, and the runs and staged outputs that are not kept. */
int spw_workdir_sweep(struct spw_workdir *workdir, struct spw_env *env, spw_workdir_keep *keep,
		      void *argument);

/* Shows the progress to spw_workdir_status(). NULL keeps the progress of the last start. */
void spw_workdir_show_progress(struct spw_workdir *workdir, const struct spw_progress *progress);

/* Removes the directory and closes it. The database must be closed. */
int spw_workdir_remove(struct spw_workdir *workdir, struct spw_env *env);
void spw_workdir_close(struct spw_workdir *workdir, struct spw_env *env);

/* spw_job_status() and spw_job_clean(). `parent` is the work-dir setting, or NULL. */
int spw_workdir_status(struct spw_env *env, const char *parent, const char *path,
		       spw_status_fn *report, void *argument);
int spw_workdir_clean(struct spw_env *env, const char *parent, const char *path);

#endif
