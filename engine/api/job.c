/* engine/api/job.c - a job from its making to its end, and what it tells its caller. */
#include "engine/checkpoint/counters.h"
#include "engine/executor/cluster/frame.h"
#include "engine/executor/executor.h"
#include "engine/graph/graph.h"
#include "engine/report/monitor.h"
#include "engine/schedule/gc.h"

#include <stdlib.h>

const char *spw_version(void)
{
	return PACKAGE_VERSION;
}

spw_job *spw_job_new(void)
{
	spw_job *job = calloc(1, sizeof(*job));

	if (job == NULL)
		return NULL;
	if (!spw_monitor_attach(job)) {
		free(job);
		return NULL;
	}
	spw_settings_init(&job->settings);
	spw_env_init(&job->env, job->settings.memory);
	spw_shares_take_back(job);
	return job;
}

static int admit_if_url(spw_job *job, const char *setting, const char *value)
{
	bool is_path = setting != NULL && value != NULL &&
		       (strcmp(setting, "work-dir") == 0 || strcmp(setting, "report") == 0);
	char name[PATH_MAX];

	if (!is_path || spw_remote_of(&job->env, value) == NULL)
		return SPW_OK;
	return spw_job_admit(job, value, name);
}

int spw_job_set(spw_job *job, const char *name, const char *value)
{
	int rc;

	if (job->start.settings_fixed) {
		spw_job_notice(job, "going on without the setting \"%.80s\", which came too late",
			       name != NULL ? name : "");
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "settings cannot change after the first action, "
				     "or the first look at the input");
	}
	rc = admit_if_url(job, name, value);
	if (rc == SPW_OK)
		rc = spw_settings_set(&job->settings, name, value, &job->env.error);
	spw_job_note_setting(job, name != NULL ? name : "", rc < 0);
	spw_shares_take_back(job);
	return rc;
}

size_t spw_job_allowance(spw_job *job)
{
	return spw_share_allowance(spw_shares_usual(job).each);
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

static void end_readers(spw_job *job)
{
	while (job->iterators != NULL)
		spw_iterator_free(job->iterators);
	spw_backend_free(job->backend);
	job->backend = NULL;
}

static void close_database(spw_job *job)
{
	end_readers(job);
	spw_db_close(job->db);
	job->db = NULL;
	/* Slow teardown comes first. Once the checkpoint is gone, a kill means a full rerun.
	 */
	spw_env_trim(&job->env);
}

/* A node runs the program too, and may end it before any action. The page is not the node's. */
static void close_monitor(spw_job *job, bool finished)
{
	if (job->start.actions > 0 || getenv(SPW_NODE_VARIABLE) == NULL)
		spw_monitor_close(job, finished);
}

static int keep_for_next_run(spw_job *job)
{
	int rc;

	end_readers(job);
	rc = spw_gc_for_next_run(job);
	if (rc == SPW_OK)
		spw_workdir_show_progress(&job->workdir,
					  &(struct spw_progress){ .activity = "kept" });
	close_database(job);
	if (rc == SPW_OK)
		spw_workdir_close(&job->workdir, &job->env);
	return rc;
}

int spw_job_finish(spw_job *job)
{
	job->start.finished = true;
	close_monitor(job, true);
	if (job->settings.incremental && job->start.has_work)
		return job->db != NULL ? keep_for_next_run(job) : SPW_OK;
	spw_db_give_up(job->db);
	close_database(job);
	return job->workdir.path != NULL ? spw_workdir_remove(&job->workdir, &job->env) : SPW_OK;
}

void spw_job_free(spw_job *job)
{
	if (job == NULL)
		return;
	close_monitor(job, false);
	/* With no work to keep, the directory goes. But a database that did not open may hold some.
	 */
	if (job->db != NULL && spw_job_checkpoint(job) == NULL)
		(void)spw_job_finish(job);
	close_database(job);
	spw_workdir_close(&job->workdir, &job->env);
	spw_graph_free(job);
	spw_buffer_release(&job->env, &job->counters);
	spw_buffer_release(&job->env, &job->result);
	spw_buffer_release(&job->env, &job->explanation);
	spw_env_release(&job->env);
	spw_monitor_free(job->monitor);
	free(job);
}

const char *spw_job_checkpoint(const spw_job *job)
{
	int failure = job->env.error.code;

	/* A job that was refused before its real work, as for a mistyped column, is not run again.
	 */
	if (job->start.has_only_surveys && !job->start.resumed &&
	    (failure == SPW_EINVAL || failure == SPW_EDATA))
		return NULL;
	return job->start.has_work && !job->start.disposable ? spw_workdir_name(&job->workdir)
							     : NULL;
}

void spw_job_on_progress(spw_job *job, spw_progress_fn *report, void *argument)
{
	job->callbacks.on_progress = report;
	job->callbacks.progress_argument = argument;
}

void spw_job_on_notice(spw_job *job, spw_notice_fn *report, void *argument)
{
	job->callbacks.notices = (struct spw_listener){ report, argument };
}

int spw_job_stat_at(const spw_job *job, size_t index, struct spw_figure *figure)
{
	if (index >= SPW_STAT_COUNT)
		return SPW_DONE;
	*figure = (struct spw_figure){ spw_stat_name(index), job->stats[index] };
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
		if (strcmp(spw_stat_name(i), name) == 0)
			return job->stats[i];
	}
	return 0;
}

int64_t spw_job_counter(const spw_job *job, const char *name)
{
	return spw_counters_get(spw_buffer_slice(&job->counters), name);
}

int spw_job_list(spw_job *job, const char *path, spw_listed_fn *visit, void *argument)
{
	char name[PATH_MAX];
	int rc = spw_remote_of(&job->env, path) != NULL ? spw_job_admit(job, path, name) : SPW_OK;

	return rc < 0 ? rc : spw_folder_visit(&job->env, path, visit, argument);
}

int spw_job_status(spw_job *job, const char *path, spw_status_fn *report, void *argument)
{
	return spw_workdir_status(&job->env, spw_job_parent_directory(job), path, report, argument);
}

int spw_job_clean(spw_job *job, const char *path)
{
	return spw_workdir_clean(&job->env, spw_job_parent_directory(job), path);
}
