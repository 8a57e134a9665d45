/* spillway/job.h - a job: its settings, its work directory and its figures. */
#ifndef SPILLWAY_JOB_H
#define SPILLWAY_JOB_H

#include <spillway/record.h>

typedef struct spw_job spw_job;

SPW_API const char *spw_version(void);

/* Returns NULL when out of memory. It writes nothing to disk yet. */
SPW_API spw_job *spw_job_new(void);

/*
 * Changes a setting. Returns SPW_EINVAL for an unknown name or a bad value, and after the
 * first action, spw_partition_count(), spw_table_open() or spw_job_open().
 *
 *   memory     "256M", "4GiB", "50%": the bound on all the job's processes together.
 *              At least 32M; by default a quarter of RAM or of the cgroup's limit.
 *   workers    how many processes; "0" runs tasks in the caller's process.
 *              By default one per processor. Reduced to fit the memory.
 *   work-dir   a directory in which the job makes a folder of its own. By default
 *              the folder is OUTPUT.spillway, after the first action's output;
 *              if that has none, it lies in $TMPDIR or /var/tmp. With "s3://..."
 *              the job can be resumed on another machine.
 *   work-group a group, by name or number, whose members may work in that folder too.
 *   report     an HTML file that shows the job, replaced while it runs and at its end.
 *   compress   a zstd level for runs, "off", or "auto" (the default).
 *   encoding   iconv's name for the encoding of all text that is read, which
 *              becomes UTF-8. By default text is taken as the bytes it is.
 *   compression  how all text that is read is packed: "gzip", "zstd", "bzip2", "xz",
 *              "lz4", "deflate" or "none". By default ("auto") each file's name tells.
 *   restart    "yes" discards the checkpoints of an earlier start.
 *   incremental  "yes" keeps what was mapped from files when the job is finished. The
 *              next run maps only new and changed files. Set it before building datasets.
 *   overwrite  "no" refuses to save over anything but what an earlier start of this
 *              unfinished job left. The output of the very same save is kept.
 *   skip-bad   how many records spw_reject() may skip in one pass over the
 *              input (0). The counter "bad_records" has their number.
 *   heartbeat  seconds of silence after which a worker counts as lost (5).
 *   cluster    "slurm", or a Spark master: runs the tasks there, with `memory` and
 *              `workers` for each node. See spw_job_serve().
 *   node-command  a shell command that starts a program on a node. By default it is
 *              this process's own executable and arguments.
 */
SPW_API int spw_job_set(spw_job *job, const char *name, const char *value);

/*
 * A cluster's nodes run the program too, up to its first action. There, this call does
 * the coordinator's tasks and ends the process; elsewhere it does nothing. Every action
 * begins with it. Call it sooner to spare the nodes what their functions do not need.
 */
SPW_API void spw_job_serve(spw_job *job);

/* What spw_allowance() will be, unless broadcasts and open iterators take much of the budget. */
SPW_API size_t spw_job_allowance(spw_job *job);

/* One line about the latest failure, valid until the next call on the job. */
SPW_API const char *spw_job_error(const spw_job *job);

/* Makes this that line and returns `code`: for a failure of your own, between actions. */
SPW_API int spw_job_fail(spw_job *job, int code, const char *format, ...) SPW_PRINTF(3, 4);

/* Makes the running action, or else the next, return SPW_ECANCELLED. Safe in a signal handler. */
SPW_API void spw_job_cancel(spw_job *job);

/*
 * Declares success, frees the open iterators and removes the work directory, but for what an
 * incremental job keeps. Figures stay readable, but no action may follow. A job that is freed
 * unfinished can be resumed.
 */
SPW_API int spw_job_finish(spw_job *job);

/* Frees the job and all its datasets. Accepts NULL. */
SPW_API void spw_job_free(spw_job *job);

/* The work directory, if it holds work that another start would reuse; else NULL. */
SPW_API const char *spw_job_checkpoint(const spw_job *job);

/* Hears a name. A failure ends the listing. */
typedef int spw_listed_fn(void *argument, const char *name);

/*
 * Lists a folder, which may be a URL, in any order and less names that start with "_" or ".".
 * Returns a failure of `visit`, and SPW_DONE if there is no folder at `path`.
 */
SPW_API int spw_job_list(spw_job *job, const char *path, spw_listed_fn *visit, void *argument);

/* Later versions may add fields at the end. */
struct spw_progress {
	const char *activity; /* "check", "decode", "map", "merge", "reduce"; at last "kept" */
	unsigned stage;       /* from 1, within the action */
	unsigned stages;
	double fraction;     /* of this activity, reused work included */
	double seconds;      /* spent on it since this start */
	double seconds_left; /* negative while unknown */
	double bytes_per_second;
};

/* Both are called in the caller's process, during actions. */
typedef void spw_progress_fn(void *argument, const struct spw_progress *progress);
typedef void spw_notice_fn(void *argument, const char *message);

/* Reports progress a few times a second. Of the job, a callback may only ask or cancel. */
SPW_API void spw_job_on_progress(spw_job *job, spw_progress_fn *report, void *argument);

/* Reports what a user should know but is no failure: a resume, a retry, a repair. */
SPW_API void spw_job_on_notice(spw_job *job, spw_notice_fn *report, void *argument);

/* A named number. The name is valid until the next action or spw_job_free(). */
struct spw_figure {
	const char *name;
	int64_t value;
};

/*
 * Lists the engine's figures for this start ("tasks_run", "shuffles"...) and the
 * counters of the actions that have succeeded.
 * Count `index` up from 0 until SPW_DONE.
 */
SPW_API int spw_job_stat_at(const spw_job *job, size_t index, struct spw_figure *figure);
SPW_API int spw_job_counter_at(const spw_job *job, size_t index, struct spw_figure *figure);

/* The same by name; 0 for a name that is not there. */
SPW_API int64_t spw_job_stat(const spw_job *job, const char *name);
SPW_API int64_t spw_job_counter(const spw_job *job, const char *name);

/* What another process's job last published. Later versions may add fields at the end. */
struct spw_status {
	const char *directory;
	bool running;
	int64_t process;
	int64_t updated; /* seconds since the epoch */
	uint64_t disk_bytes;
	const struct spw_progress *progress;
	const char *facts; /* what its page shows, as JSON (docs/monitoring.md); may be NULL */
};

typedef void spw_status_fn(void *argument, const struct spw_status *status);

/*
 * Reports each job at `path`: an output, a work directory, or a directory that
 * holds work directories. NULL searches the current directory, the work-dir and the
 * default for jobs without an output. `job` supplies the work-dir setting and receives
 * the error. Returns how many were found.
 */
SPW_API int spw_job_status(spw_job *job, const char *path, spw_status_fn *report, void *argument);

/* Removes the interrupted jobs at `path` and returns how many; SPW_EBUSY if one is running. */
SPW_API int spw_job_clean(spw_job *job, const char *path);

#endif
