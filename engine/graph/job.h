/*
 * engine/graph/job.h - what the coordinator knows of a job.
 *
 * A job owns its graph, its work directory and its budget. Tasks never see it. The parts that later
 * folders own (the backend, the monitor) are opaque here, and engine/api/job.c makes and frees
 * them.
 */
#ifndef SPW_ENGINE_GRAPH_JOB_H
#define SPW_ENGINE_GRAPH_JOB_H

#include "engine/checkpoint/db.h"
#include "engine/checkpoint/workdir.h"
#include "engine/graph/settings.h"
#include "engine/os/sigchld.h"

#include <spillway/dataset.h>
#include <spillway/host.h>

enum spw_stat {
	SPW_STAT_TASKS_RUN,
	SPW_STAT_TASKS_REUSED,
	SPW_STAT_TASKS_RETRIED,
	SPW_STAT_SHUFFLES,
	SPW_STAT_RUNS_WRITTEN,
	SPW_STAT_MERGE_PASSES,
	SPW_STAT_SPILL_BYTES_RAW,
	SPW_STAT_SPILL_BYTES_WRITTEN,
	SPW_STAT_PEAK_MEMORY,
	SPW_STAT_WORKERS,
	SPW_STAT_BACKUP_ATTEMPTS,
	SPW_STAT_COUNT,
};

struct spw_graph {
	spw_dataset *oldest, *newest; /* the ends of a list of all datasets */
	spw_dataset *unneeded;        /* the head of a list: see liveness.h */
	struct spw_buffer shapes;     /* a hash set of the shapes of all stages */
	size_t shape_count;
	uint64_t walks; /* begun so far */
};

/* This run of the program, as opposed to the earlier ones whose work it may find. */
struct spw_start {
	uint64_t first_id; /* random, so that no other start has this one's ids */
	uint64_t last_id;
	uint32_t actions;    /* begun so far */
	bool settings_fixed; /* the settings are in use, and can no longer change */
	bool uses_network;   /* some path is a URL */
	bool finished;
	bool has_work;         /* something is committed */
	bool resumed;          /* some of that is an earlier start's */
	bool has_only_surveys; /* all of it served to learn the columns of tables */
	bool disposable;       /* the output's reader went away, so the work is not worth keeping */
	bool orphans_dropped;
	double measured_at;    /* when a task was last asked for its memory */
	unsigned fresh_damage; /* runs written by this start that were then found damaged */

	/* Notices that are given only once, or only a few times. */
	bool told_of_resume;
	bool told_of_change;
	char change[896]; /* the first file that differs from the last start, and how; or empty */
	unsigned rejections_told;
};

/* A receiver of text. It hears nothing while `receive` is NULL. */
struct spw_listener {
	spw_notice_fn *receive;
	void *argument;
};

struct spw_callbacks {
	struct spw_listener monitor; /* the job's page hears every notice too */
	struct spw_listener notices;
	struct spw_listener messages;
	spw_progress_fn *on_progress;
	void *progress_argument;
	spw_fork_fn *on_fork;
	void *fork_argument;
};

/* A setting that spw_job_set() refused. The caller may not have looked, so a notice will say so. */
struct spw_refusal {
	char name[32];
	char message[256]; /* empty if the entry is free */
};

struct spw_job {
	struct spw_env env;
	struct spw_settings settings;
	struct spw_refusal refusals[8];
	char expected_output[PATH_MAX]; /* empty: none */
	struct spw_callbacks callbacks;
	struct spw_graph graph;
	struct spw_start start;

	struct spw_workdir workdir;
	struct spw_db *db;               /* NULL until an action needs it */
	struct spw_backend *backend;     /* the same */
	struct spw_sigchld_hold sigchld; /* held during actions */
	struct spw_monitor *monitor;

	/* What the caller can ask for. */
	struct spw_progress progress;
	int64_t stats[SPW_STAT_COUNT];
	struct spw_buffer counters;
	struct spw_buffer result; /* lent by the latest action */
	struct spw_buffer explanation;
	spw_iterator *iterators; /* those of spw_collect() that are open */
};

/* The work-dir setting, or NULL. */
static inline const char *spw_job_parent_directory(const spw_job *job)
{
	return job->settings.work_dir[0] != '\0' ? job->settings.work_dir : NULL;
}

/* The path given to spw_expect_output(), or NULL. */
static inline const char *spw_job_expected_output(const spw_job *job)
{
	return job->expected_output[0] != '\0' ? job->expected_output : NULL;
}

#define SPW_IDS_AT_A_TIME ((uint64_t)1 << 24)

/* The first of that many ids, which nothing else in any start has. */
uint64_t spw_job_fresh_id(spw_job *job);

/* Whether this start has handed out the id. */
bool spw_job_made_id(const spw_job *job, uint64_t id);

const char *spw_stat_name(enum spw_stat stat);

void spw_job_notice(spw_job *job, const char *format, ...) SPW_PRINTF(2, 3);

/* Says, once, that an earlier start's work cannot be used. */
void spw_job_tell_of_change(spw_job *job, bool streamed);

/* Notes that a setting was refused with the job's error, or else that it now has a good value. */
void spw_job_note_setting(spw_job *job, const char *name, bool refused);
/* Gives a notice for each refusal that was not made good, and forgets it. */
void spw_job_tell_of_refusals(spw_job *job);

/*
 * Every URL that the program gives passes through here. It notes that the network needs memory, and
 * gives a `name` that is free of secrets.
 */
int spw_job_admit(spw_job *job, const char *path, char name[PATH_MAX]);

/* Fails with the error that an entry of the database makes no sense. */
static inline int spw_job_refuse_checkpoint(spw_job *job)
{
	return spw_error_set(&job->env.error, SPW_ECORRUPT,
			     "the checkpoint in %s is malformed; run the job with --restart",
			     spw_workdir_name(&job->workdir));
}

/* SPW_ECANCELLED, with the job's error set, if the job was cancelled. */
int spw_job_check_cancel(spw_job *job);

#endif
