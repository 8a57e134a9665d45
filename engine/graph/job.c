#include "engine/graph/job.h"

#include "engine/checkpoint/counters.h"
#include "engine/executor/cluster/cluster.h"
#include "engine/executor/pool.h"
#include "engine/graph/dataset.h"
#include "engine/plan/shares.h"

#include <stdlib.h>

#define SEGMENTS_PER_ATTEMPT ((uint64_t)1 << 24)

static const char *const stat_names[SPW_STAT_COUNT] = {
	[SPW_STAT_TASKS_RUN] = "tasks_run",
	[SPW_STAT_TASKS_REUSED] = "tasks_reused",
	[SPW_STAT_TASKS_RETRIED] = "tasks_retried",
	[SPW_STAT_SHUFFLES] = "shuffles",
	[SPW_STAT_RUNS_WRITTEN] = "runs_written",
	[SPW_STAT_MERGE_PASSES] = "merge_passes",
	[SPW_STAT_SPILL_BYTES_RAW] = "spill_bytes_raw",
	[SPW_STAT_SPILL_BYTES_WRITTEN] = "spill_bytes_written",
	[SPW_STAT_PEAK_MEMORY] = "peak_memory_bytes",
	[SPW_STAT_WORKERS] = "workers",
	[SPW_STAT_BACKUP_ATTEMPTS] = "backup_attempts",
};

const char *spw_version(void)
{
	return PACKAGE_VERSION;
}

spw_job *spw_job_new(void)
{
	spw_job *job = calloc(1, sizeof(*job));

	if (job == NULL)
		return NULL;
	job->unswept = &job->oldest;
	spw_settings_init(&job->settings);
	spw_env_init(&job->env, job->settings.memory);
	spw_shares_take_back(job);
	return job;
}

int spw_job_set(spw_job *job, const char *name, const char *value)
{
	int rc;

	if (job->actions > 0 || job->prepared)
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "settings cannot change after the first action, "
				     "or the first look at the input");
	rc = spw_settings_set(&job->settings, name, value, &job->env.error);
	spw_shares_take_back(job);
	return rc;
}

const char *spw_job_error(const spw_job *job)
{
	return job->env.error.message;
}

int spw_job_fail(spw_job *job, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&job->env.error, code, format, arguments);
	va_end(arguments);
	return code;
}

void spw_job_cancel(spw_job *job)
{
	job->env.cancelled = true;
}

int spw_job_check_cancel(const spw_job *job, struct spw_env *env)
{
	if (!job->env.cancelled)
		return SPW_OK;
	return spw_error_set(&env->error, SPW_ECANCELLED, "the job was cancelled");
}

static void close_store(spw_job *job)
{
	while (job->iterators != NULL)
		spw_iterator_free(job->iterators);
	spw_pool_bury(job);
	spw_cluster_close(job);
	spw_db_close(job->db);
	job->db = NULL;
	/* Whatever is slow comes first: once the store is gone, a rerun starts over. */
	spw_env_release(&job->env);
}

int spw_job_finish(spw_job *job)
{
	job->finished = true;
	spw_monitor_close(job, true);
	close_store(job);
	return job->workdir.path != NULL ? spw_workdir_remove(&job->workdir, &job->env) : SPW_OK;
}

void spw_job_free(spw_job *job)
{
	if (job == NULL)
		return;
	spw_monitor_close(job, false);
	/* A store that could not be opened may hold work all the same. */
	if (job->db != NULL && spw_job_checkpoint(job) == NULL)
		(void)spw_job_finish(job);
	close_store(job);
	spw_workdir_close(&job->workdir, &job->env);
	spw_graph_free(job);
	spw_buffer_release(&job->env, &job->counters);
	spw_buffer_release(&job->env, &job->result);
	spw_buffer_release(&job->env, &job->explanation);
	spw_env_release(&job->env);
	free(job);
}

const char *spw_job_checkpoint(const spw_job *job)
{
	return job->has_work && !job->disposable ? job->workdir.path : NULL;
}

void spw_job_on_progress(spw_job *job, spw_progress_fn *report, void *argument)
{
	job->on_progress = report;
	job->progress_argument = argument;
}

void spw_job_on_notice(spw_job *job, spw_notice_fn *report, void *argument)
{
	job->on_notice = report;
	job->notice_argument = argument;
}

uint64_t spw_job_fresh_id(spw_job *job)
{
	job->next_segment += SEGMENTS_PER_ATTEMPT;
	return job->next_segment;
}

void spw_job_notice(spw_job *job, const char *format, ...)
{
	struct spw_error line;
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&line, SPW_OK, format, arguments);
	va_end(arguments);
	spw_monitor_notice(job, line.message);
	if (job->on_notice != NULL)
		job->on_notice(job->notice_argument, line.message);
}

void spw_job_report_progress(spw_job *job)
{
	spw_workdir_publish(&job->workdir, &job->progress);
	spw_monitor_tick(job);
	if (job->on_progress != NULL)
		job->on_progress(job->progress_argument, &job->progress);
}

int spw_job_stat_at(const spw_job *job, size_t index, struct spw_figure *figure)
{
	if (index >= SPW_STAT_COUNT)
		return SPW_DONE;
	*figure = (struct spw_figure){ stat_names[index], job->stats[index] };
	return SPW_OK;
}

int spw_job_counter_at(const spw_job *job, size_t index, struct spw_figure *figure)
{
	struct spw_slice list = spw_buffer_slice(&job->counters);

	for (size_t i = 0; i <= index; i++) {
		if (!spw_counters_take(&list, figure))
			return SPW_DONE;
	}
	return SPW_OK;
}

int64_t spw_job_stat(const spw_job *job, const char *name)
{
	for (size_t i = 0; i < SPW_STAT_COUNT; i++) {
		if (strcmp(stat_names[i], name) == 0)
			return job->stats[i];
	}
	return 0;
}

int64_t spw_job_counter(const spw_job *job, const char *name)
{
	return spw_counters_get(spw_buffer_slice(&job->counters), name);
}

int spw_job_status(spw_job *job, const char *path, spw_status_fn *report, void *argument)
{
	return spw_workdir_status(&job->env, spw_job_parent_directory(job), path, report, argument);
}

int spw_job_clean(spw_job *job, const char *path)
{
	return spw_workdir_clean(&job->env, spw_job_parent_directory(job), path);
}
