#include "engine/checkpoint/status.h"

#include "engine/checkpoint/workdir_names.h"
#include "spill/hash.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define STATUS_VERSION 1
#define READ_ATTEMPTS 3

static uint64_t checksum(const struct spw_status_file *status)
{
	return spw_hash(status, offsetof(struct spw_status_file, checksum), 0);
}

/* False unless it has read a sound one. */
static bool try_reading(struct spw_env *env, const char *directory, struct spw_status_file *status)
{
	char path[PATH_MAX];
	size_t got;

	if (spw_path_join(path, directory, SPW_STATUS_NAME) != 0 ||
	    spw_try_read_start(env, path, status, sizeof(*status), &got) != 0)
		return false;
	return got == sizeof(*status) && status->version == STATUS_VERSION &&
	       status->checksum == checksum(status);
}

struct spw_status_file spw_status_read(struct spw_env *env, const char *directory)
{
	struct spw_status_file status;

	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		if (try_reading(env, directory, &status)) {
			status.activity[sizeof(status.activity) - 1] = '\0';
			return status;
		}
	}
	return (struct spw_status_file){
		.activity = "map", .stage = 1, .stages = 1, .seconds_left = -1
	};
}

static struct spw_status_file describe(const struct spw_progress *progress)
{
	struct spw_status_file status = {
		.stage = progress->stage,
		.stages = progress->stages,
		.fraction = progress->fraction,
		.seconds = progress->seconds,
		.seconds_left = progress->seconds_left,
		.bytes_per_second = progress->bytes_per_second,
	};

	(void)snprintf(status.activity, sizeof(status.activity), "%s", progress->activity);
	return status;
}

void spw_status_write(struct spw_env *env, const char *directory,
		      const struct spw_progress *progress)
{
	const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK;
	struct spw_status_file status =
		progress != NULL ? describe(progress) : spw_status_read(env, directory);
	struct spw_file file;
	char path[PATH_MAX];

	status.version = STATUS_VERSION;
	status.process = getpid();
	status.updated = time(NULL);
	status.checksum = checksum(&status);
	if (spw_path_join(path, directory, SPW_STATUS_NAME) != 0 ||
	    spw_try_open(env, &file, path, flags, S_IRUSR | S_IWUSR) != 0)
		return;
	(void)spw_try_write(env, &file, &status, sizeof(status), 0);
	(void)spw_try_close(env, &file);
}

bool spw_facts_read(struct spw_env *env, const char *directory, char *text, size_t capacity)
{
	char path[PATH_MAX];
	size_t got;

	if (spw_path_join(path, directory, SPW_FACTS_NAME) != 0 ||
	    spw_try_read_start(env, path, text, capacity - 1, &got) != 0)
		return false;
	text[got] = '\0';
	return true;
}
