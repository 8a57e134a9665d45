/* engine/checkpoint/unfinished.c - finding unfinished jobs, to show them or to clean them away. */
#include "engine/checkpoint/lease.h"
#include "engine/checkpoint/status.h"
#include "engine/checkpoint/workdir.h"
#include "engine/checkpoint/workdir_lock.h"
#include "engine/checkpoint/workdir_names.h"
#include "spill/fs/local.h"

#include <errno.h>
#include <unistd.h>

#define STAGED_PARTS_DEPTH 2 /* TAG.staged/parts */
#define FACTS_LIMIT SPW_MIB

struct search {
	struct spw_env *env;
	struct spw_buffer jobs; /* real paths, each with its terminator */
};

/* The job after `job`, or after NULL the first. NULL at the end. */
static const char *next_job(const struct search *search, const char *job)
{
	const char *first = (const char *)search->jobs.data;
	size_t at = job == NULL ? 0 : (size_t)(job - first) + strlen(job) + 1;

	return at < search->jobs.size ? first + at : NULL;
}

/* SPW_DONE if there is no job at `path`. */
static int recognize_job(struct spw_env *env, const char *path)
{
	struct spw_lease_record record;
	bool is_held;

	if (spw_path_is_local(path))
		return spw_workdir_holds_job(env, path) ? SPW_OK : SPW_DONE;
	if (!spw_can_mirror(env, path) || !spw_ends_with(path, SPW_WORKDIR_SUFFIX))
		return SPW_DONE;
	return spw_lease_look(env, path, &record, &is_held);
}

static int consider(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct search *search = argument;
	int rc = recognize_job(env, path);

	if (rc != SPW_OK)
		return rc < 0 ? rc : SPW_OK;
	for (const char *job = next_job(search, NULL); job != NULL; job = next_job(search, job)) {
		if (strcmp(job, path) == 0)
			return SPW_OK;
	}
	return spw_buffer_append(env, &search->jobs, path, strlen(path) + 1);
}

/* A server that refuses is an error here, or wrong keys would look like having no jobs. */
static int search_prefix(struct search *search, const char *url)
{
	struct spw_env *env = search->env;
	char prefix[PATH_MAX];
	int rc = spw_path_format(env, prefix, "%.*s", (int)strlen(url) - spw_ends_with(url, "/"),
				 url);

	if (rc < 0 || !spw_can_mirror(env, url))
		return rc;
	if (spw_ends_with(prefix, SPW_WORKDIR_SUFFIX))
		return consider(env, prefix, NULL, search);
	rc = spw_entries_visit(env, prefix, consider, search);
	return rc == SPW_EIO && env->error.system_error == ENOENT ? SPW_OK : rc;
}

/* Takes the directory itself, or else those in it. One that cannot be read holds no jobs. */
static int search_directory(struct search *search, const char *path)
{
	struct spw_env *env = search->env;
	struct spw_path_status status;
	char real[PATH_MAX];

	if (!spw_path_is_local(path))
		return search_prefix(search, path);
	if (spw_local_resolve(env, path, real) != 0 ||
	    spw_try_examine(env, real, SPW_FOLLOW_LINKS, &status) != 0 ||
	    status.kind != SPW_PATH_DIRECTORY)
		return SPW_OK;
	if (spw_workdir_holds_job(env, real))
		return consider(env, real, NULL, search);
	if (spw_local_check_access(env, real, R_OK) != 0)
		return SPW_OK;
	return spw_entries_visit(env, real, consider, search);
}

static int search_output(struct search *search, const char *parent, const char *output)
{
	char path[PATH_MAX];

	if (spw_workdir_locate(search->env, path, parent, output) < 0)
		return SPW_OK;
	return consider(search->env, path, NULL, search);
}

static int find_jobs(struct search *search, const char *parent, const char *path)
{
	int rc = search_directory(search, path != NULL ? path : ".");

	if (rc == SPW_OK && parent != NULL && *parent != '\0')
		rc = path != NULL ? search_output(search, parent, path)
				  : search_directory(search, parent);
	if (rc < 0)
		return rc;
	return path != NULL ? search_output(search, NULL, path)
			    : search_directory(search, spw_temporary_folder());
}

struct usage {
	uint64_t bytes;
	unsigned depth;
};

/* Follows links and goes down as far as staged parts lie. Files come and go meanwhile. */
static int add_usage(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct usage *usage = argument;
	struct usage parts = { .depth = usage->depth + 1 };
	struct spw_path_status file;

	(void)name;
	if (spw_try_examine(env, path, SPW_FOLLOW_LINKS, &file) != 0)
		return SPW_OK;
	if (file.kind == SPW_PATH_DIRECTORY && usage->depth < STAGED_PARTS_DEPTH)
		(void)spw_entries_visit(env, path, add_usage, &parts);
	usage->bytes += (spw_path_is_local(path) ? file.disk_bytes : file.size) + parts.bytes;
	return SPW_OK;
}

static struct spw_status_file read_status(struct spw_env *env, const char *path, bool *is_running)
{
	struct spw_lease_record record = { .status.activity = "map" };

	*is_running = spw_path_is_local(path) && spw_workdir_locked(env, path);
	if (spw_path_is_local(path))
		return spw_status_read(env, path);
	(void)spw_lease_look(env, path, &record, is_running); /* the job may just have finished */
	record.status.activity[sizeof(record.status.activity) - 1] = '\0';
	return record.status;
}

static void report_job(struct spw_env *env, const char *path, spw_status_fn *report, void *argument)
{
	struct usage usage = { 0 };
	bool is_running;
	struct spw_status_file file = read_status(env, path, &is_running);
	char *facts = spw_new(env, FACTS_LIMIT);
	struct spw_progress progress = {
		.activity = file.activity,
		.stage = file.stage,
		.stages = file.stages,
		.fraction = file.fraction,
		.seconds = file.seconds,
		.seconds_left = file.seconds_left,
		.bytes_per_second = file.bytes_per_second,
	};
	struct spw_status status = {
		.directory = path,
		.running = is_running,
		.process = file.process,
		.updated = file.updated,
		.progress = &progress,
	};

	if (facts != NULL && spw_path_is_local(path) &&
	    spw_facts_read(env, path, facts, FACTS_LIMIT))
		status.facts = facts;
	(void)spw_entries_visit(env, path, add_usage, &usage); /* the job may just have finished */
	status.disk_bytes = usage.bytes;
	report(argument, &status);
	spw_delete(env, facts);
}

int spw_workdir_status(struct spw_env *env, const char *parent, const char *path,
		       spw_status_fn *report, void *argument)
{
	struct search search = { .env = env };
	const char *job = NULL;
	int found = 0;
	int rc = find_jobs(&search, parent, path);

	for (; rc == SPW_OK && (job = next_job(&search, job)) != NULL; found++) {
		if (report != NULL)
			report_job(env, job, report, argument);
	}
	spw_buffer_release(env, &search.jobs);
	return rc < 0 ? rc : found;
}

int spw_workdir_clean(struct spw_env *env, const char *parent, const char *path)
{
	struct search search = { .env = env };
	const char *running = NULL;
	const char *job = NULL;
	int removed = 0;
	int rc = find_jobs(&search, parent, path);

	while (rc == SPW_OK && (job = next_job(&search, job)) != NULL) {
		struct spw_workdir workdir;

		rc = spw_workdir_take(&workdir, env, job);
		if (rc == SPW_OK) {
			rc = spw_workdir_remove(&workdir, env);
			removed++;
		} else if (rc == SPW_EBUSY) {
			running = job;
			rc = SPW_OK;
		}
	}
	if (rc == SPW_OK && running != NULL)
		rc = spw_error_set(&env->error, SPW_EBUSY,
				   "the job in %s is still running; stop it first", running);
	spw_buffer_release(env, &search.jobs);
	return rc < 0 ? rc : removed;
}
