/* engine/checkpoint/status.c - the status file, and finding jobs to show or to clean away. */
#include "engine/checkpoint/workdir.h"

#include "engine/report/files.h"
#include "formats/output/destination.h"
#include "spill/hash.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STATUS_VERSION 1
#define READ_ATTEMPTS 3
#define STAT_BLOCK_SIZE 512
#define STAGED_PARTS_DEPTH 2 /* TAG.staged/parts */

/* Overwritten in place: the checksum tells a reader that it met a write. */
struct status_file {
	uint64_t version;
	int64_t process;
	int64_t updated;
	char activity[16];
	uint32_t stage;
	uint32_t stages;
	double fraction;
	double seconds;
	double seconds_left;
	double bytes_per_second;
	uint64_t checksum;
};

static uint64_t checksum(const struct status_file *file)
{
	return spw_hash(file, offsetof(struct status_file, checksum), 0);
}

static int open_status(const char *directory, int flags)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/" SPW_STATUS_NAME, directory) >= PATH_MAX)
		return -1;
	return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

/* A job that has published nothing readable is shown as just begun. */
static struct status_file read_status(const char *directory)
{
	struct status_file file;
	int fd = open_status(directory, O_RDONLY);
	bool sound = false;

	if (fd >= 0) {
		for (int attempt = 0; attempt < READ_ATTEMPTS && !sound; attempt++)
			sound = pread(fd, &file, sizeof(file), 0) == (ssize_t)sizeof(file) &&
				file.version == STATUS_VERSION && file.checksum == checksum(&file);
		(void)close(fd);
	}
	if (!sound)
		return (struct status_file){
			.activity = "map", .stage = 1, .stages = 1, .seconds_left = -1
		};
	file.activity[sizeof(file.activity) - 1] = '\0';
	return file;
}

static struct status_file describe(const struct spw_progress *progress)
{
	struct status_file file = {
		.stage = progress->stage,
		.stages = progress->stages,
		.fraction = progress->fraction,
		.seconds = progress->seconds,
		.seconds_left = progress->seconds_left,
		.bytes_per_second = progress->bytes_per_second,
	};

	(void)snprintf(file.activity, sizeof(file.activity), "%s", progress->activity);
	return file;
}

void spw_workdir_publish(struct spw_workdir *workdir, const struct spw_progress *progress)
{
	struct status_file file;
	ssize_t ignored;
	int fd = workdir->path != NULL ? open_status(workdir->path, O_WRONLY | O_CREAT) : -1;

	if (fd < 0)
		return;
	file = progress != NULL ? describe(progress) : read_status(workdir->path);
	file.version = STATUS_VERSION;
	file.process = getpid();
	file.updated = time(NULL);
	file.checksum = checksum(&file);
	ignored = pwrite(fd, &file, sizeof(file), 0);
	(void)ignored;
	(void)close(fd);
}

int64_t spw_workdir_owner(const char *path)
{
	return read_status(path).process;
}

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

static int consider(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct search *search = argument;

	(void)name;
	if (!spw_workdir_holds_job(env, path))
		return SPW_OK;
	for (const char *job = next_job(search, NULL); job != NULL; job = next_job(search, job)) {
		if (strcmp(job, path) == 0)
			return SPW_OK;
	}
	return spw_buffer_append(env, &search->jobs, path, strlen(path) + 1);
}

/* The directory itself, or else those in it. */
static int search_directory(struct search *search, const char *path)
{
	char real[PATH_MAX];
	struct stat file;

	if (realpath(path, real) == NULL || stat(real, &file) != 0 || !S_ISDIR(file.st_mode))
		return SPW_OK;
	if (spw_workdir_holds_job(search->env, real))
		return consider(search->env, real, NULL, search);
	if (access(real, R_OK) != 0)
		return SPW_OK;
	return spw_entries_visit(search->env, real, consider, search);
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
	struct stat file;

	(void)name;
	if (stat(path, &file) != 0)
		return SPW_OK;
	if (S_ISDIR(file.st_mode) && usage->depth < STAGED_PARTS_DEPTH)
		(void)spw_entries_visit(env, path, add_usage, &parts);
	usage->bytes += (uint64_t)file.st_blocks * STAT_BLOCK_SIZE + parts.bytes;
	return SPW_OK;
}

static void report_job(struct spw_env *env, const char *path, spw_status_fn *report, void *argument)
{
	struct usage usage = { 0 };
	struct status_file file = read_status(path);
	char *facts = spw_facts_read(env, path);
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
		.running = spw_workdir_locked(path),
		.process = file.process,
		.updated = file.updated,
		.progress = &progress,
		.facts = facts,
	};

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

		rc = spw_workdir_claim(&workdir, env, job);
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
