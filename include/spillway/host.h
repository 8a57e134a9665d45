/*
 * spillway/host.h - for programs whose functions run in an interpreter.
 *
 * Such a host has to prepare for a fork, allocates where the budget cannot see, and
 * has more to tell between its processes than fits a counter.
 */
#ifndef SPILLWAY_HOST_H
#define SPILLWAY_HOST_H

#include <spillway/function.h>
#include <spillway/job.h>

enum spw_fork_moment { SPW_BEFORE_FORK, SPW_AFTER_FORK, SPW_IN_WORKER };

typedef void spw_fork_fn(void *argument, enum spw_fork_moment moment);

/* Calls `hook` around the fork of each worker, as pthread_atfork() would. */
SPW_API void spw_job_on_fork(spw_job *job, spw_fork_fn *hook, void *argument);

/*
 * Has the workers forked from a fresh process, so that they inherit nothing from this one. The
 * shell command starts now, in the background, and must call spw_job_serve() as a cluster's node
 * does. Functions then reach the workers as they do on a cluster. Change the settings first.
 * It starts nothing on a cluster, or with no workers.
 */
SPW_API int spw_job_use_fork_server(spw_job *job, const char *command);

/*
 * Opens the work directory ahead of the first action, which would otherwise choose it:
 * starts that give the same `name` find each other's work, whatever their plans. Change
 * the settings first. The path is valid until the job is finished. The host may keep
 * plain files there whose names end in ".scratch"; they last for this start. Those that end
 * in ".note" last as long as the directory.
 */
SPW_API int spw_job_open(spw_job *job, const char *name, const char **directory);

/*
 * The same for a job that may be moved. If no directory has this `name`, it adopts one that has the
 * `movable_name` and has been copied here, or whose `folder` is gone.
 */
SPW_API int spw_job_open_movable(spw_job *job, const char *name, const char *movable_name,
				 const char *folder, const char **directory);

/* Counts memory that the function allocates by itself against the budget, until its task ends. */
SPW_API int spw_reserve(spw_call *call, size_t size);

/* Says that what this task stores has a meaning in this start only: others redo its stage. */
SPW_API int spw_forbid_reuse(spw_call *call);

/*
 * Passes text to the job's receiver if the task commits, by the end of its stage. A task that is
 * reused, or that repairs a damaged stage, sends nothing.
 */
SPW_API int spw_send(spw_call *call, const char *message);

/* The receiver is called in the caller's process, during actions. */
SPW_API void spw_job_on_message(spw_job *job, spw_notice_fn *receive, void *argument);

#endif
