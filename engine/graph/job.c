#include "engine/graph/job.h"

#include "spill/net/session.h"

#include <assert.h>
#include <stdio.h>

uint64_t spw_job_fresh_id(spw_job *job)
{
	job->start.last_id += SPW_IDS_AT_A_TIME;
	return job->start.last_id;
}

/* Ids may wrap around, so distances are compared. */
bool spw_job_made_id(const spw_job *job, uint64_t id)
{
	const struct spw_start *start = &job->start;

	return id - start->first_id < start->last_id + SPW_IDS_AT_A_TIME - start->first_id;
}

const char *spw_stat_name(enum spw_stat stat)
{
	static const char *const names[SPW_STAT_COUNT] = {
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

	assert(stat < SPW_STAT_COUNT);
	return names[stat];
}

static void tell(struct spw_listener listener, const char *text)
{
	if (listener.receive != NULL)
		listener.receive(listener.argument, text);
}

void spw_job_notice(spw_job *job, const char *format, ...)
{
	struct spw_error line;
	va_list arguments;

	va_start(arguments, format);
	spw_error_vformat(&line, SPW_OK, format, arguments);
	va_end(arguments);
	tell(job->callbacks.monitor, line.message);
	tell(job->callbacks.notices, line.message);
}

void spw_job_tell_of_change(spw_job *job, bool streamed)
{
	if (job->start.told_of_change)
		return;
	job->start.told_of_change = true;
	if (streamed)
		spw_job_notice(job, "a job that reads a pipe cannot resume; starting over");
	else if (job->start.change[0] != '\0')
		spw_job_notice(job,
			       "the input changed since the last start (%s); redoing the work that "
			       "depends on it",
			       job->start.change);
	else
		spw_job_notice(job, "the input, options or code changed since the last start; "
				    "redoing the work that depends on them");
}

void spw_job_note_setting(spw_job *job, const char *name, bool refused)
{
	struct spw_refusal *free_entry = NULL;

	for (size_t i = 0; i < SPW_COUNT(job->refusals); i++) {
		struct spw_refusal *entry = &job->refusals[i];

		if (strcmp(entry->name, name) == 0)
			entry->message[0] = '\0';
		if (free_entry == NULL && entry->message[0] == '\0')
			free_entry = entry;
	}
	if (!refused || free_entry == NULL)
		return;
	(void)snprintf(free_entry->name, sizeof(free_entry->name), "%s", name);
	(void)snprintf(free_entry->message, sizeof(free_entry->message), "%.255s",
		       job->env.error.message);
}

void spw_job_tell_of_refusals(spw_job *job)
{
	for (size_t i = 0; i < SPW_COUNT(job->refusals); i++) {
		char *message = job->refusals[i].message;

		if (message[0] != '\0')
			spw_job_notice(job, "going on without a refused setting: %s", message);
		message[0] = '\0';
	}
}

int spw_job_check_cancel(spw_job *job)
{
	if (!job->env.cancelled)
		return SPW_OK;
	return spw_error_set(&job->env.error, SPW_ECANCELLED, "the job was cancelled");
}

int spw_job_admit(spw_job *job, const char *path, char name[PATH_MAX])
{
	struct spw_env *env = &job->env;
	const char *rest = path + spw_scheme_length(path) + strlen("://");
	int cause;

	assert(spw_remote_of(env, path) != NULL);
	if (!spw_path_is_web(path) && spw_userinfo_length(rest) > 0)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "%s holds a user or a key; give those in the environment",
				     path);
	job->start.uses_network = true;
	cause = spw_session_refresh(env);
	if (cause == 0)
		cause = spw_session_name_url(env, path, name);
	return spw_io_result(env, cause, "using", path);
}
