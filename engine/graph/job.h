/* engine/graph/job.h - what the coordinator knows of a job. */
#ifndef SPW_ENGINE_GRAPH_JOB_H
#define SPW_ENGINE_GRAPH_JOB_H

#include "engine/checkpoint/db.h"
#include "engine/checkpoint/workdir.h"
#include "engine/graph/settings.h"
#include "engine/report/monitor.h"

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

struct spw_job {
	struct spw_env env;
	struct spw_settings settings;
	struct spw_workdir workdir;
	struct spw_db *db;
	struct spw_cluster *cluster;    /* NULL until a phase needs one */
	char expected_output[PATH_MAX]; /* empty: none */

	spw_dataset *oldest, *newest; /* of all datasets; parents are older than their children */
	spw_dataset *unneeded;        /* heads a list: see engine/graph/liveness.h */
	spw_dataset *
		*unswept; /* the link before which none is retired: see engine/graph/scaffold.h */
	struct spw_buffer shapes; /* a hash table of those of all stages */
	size_t shape_count;
	uint64_t walks;
	spw_iterator *iterators; /* those of spw_collect() that are open */

	uint32_t actions;       /* begun so far */
	uint64_t first_segment; /* random, so that no other start has this one's names */
	uint64_t next_segment;
	bool prepared; /* some dataset is, by the settings as they then were */
	bool finished;
	bool has_work;   /* something is committed */
	bool disposable; /* but no later start could use it */
	bool orphans_dropped;
	bool told_of_resume;
	bool told_of_change;
	unsigned rejections_told;
	unsigned fresh_damage; /* runs of this start that were found damaged */

	pid_t departing[256]; /* see spw_pool_bury() */
	unsigned departing_count;

	int64_t stats[SPW_STAT_COUNT];
	struct spw_buffer counters;
	struct spw_buffer result; /* lent by the latest action */
	struct spw_buffer explanation;
	struct spw_progress progress;
	struct spw_monitor monitor;

	spw_progress_fn *on_progress;
	void *progress_argument;
	spw_notice_fn *on_notice;
	void *notice_argument;
	spw_notice_fn *on_message;
	void *message_argument;
	spw_fork_fn *on_fork;
	void *fork_argument;
};

/* The work-dir setting, or NULL. */
static inline const char *spw_job_parent_directory(const spw_job *job)
{
	return job->settings.work_dir[0] != '\0' ? job->settings.work_dir : NULL;
}

/* A number that nothing else in any start has, with room for an attempt's segments behind it. */
uint64_t spw_job_fresh_id(spw_job *job);

void spw_job_notice(spw_job *job, const char *format, ...) SPW_PRINTF(2, 3);

/* Tells job->progress to the caller and to spw_job_status(). */
void spw_job_report_progress(spw_job *job);

/* SPW_ECANCELLED if the job was cancelled, with the message in `env`. */
int spw_job_check_cancel(const spw_job *job, struct spw_env *env);

#endif
