#include "formats/output/destination.h"

#include "formats/files/folder.h"
#include "spill/fs/local.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_LINKS 40 /* as in the kernel */

int spw_link_read(struct spw_env *env, const char *path, char text[PATH_MAX])
{
	int cause = spw_local_read_link(env, path, text);

	if (cause == EINVAL || cause == ENOENT || cause == ENOTDIR || cause == ENOTSUP)
		return SPW_DONE;
	return spw_io_result(env, cause, "examining", path);
}

int spw_part_path(struct spw_env *env, const struct spw_destination *destination, uint32_t part,
		  char path[PATH_MAX])
{
	if (!destination->parts)
		return spw_path_format(env, path, "%s", destination->path);
	return spw_path_format(env, path, "%s%s" SPW_PART_PREFIX "%0*" PRIu32 "%s",
			       destination->path, spw_ends_with(destination->path, "/") ? "" : "/",
			       SPW_PART_DIGITS, part,
			       destination->suffix != NULL ? destination->suffix : "");
}

bool spw_is_part_name(const char *name)
{
	if (spw_starts_with(name, SPW_PART_PREFIX))
		return strspn(name + strlen(SPW_PART_PREFIX), "0123456789") >= SPW_PART_DIGITS;
	return strcmp(name, SPW_SUCCESS_NAME) == 0;
}

static bool is_partition_folder(const char *name, const struct spw_path_status *status)
{
	return status->kind == SPW_PATH_DIRECTORY && strchr(name, '=') != NULL;
}

int spw_remove_if_part(struct spw_env *env, const char *path, const char *name, void *unused)
{
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	int rc = strchr(name, '=') != NULL ? spw_path_examine(env, path, SPW_KEEP_LINKS, &status)
					   : SPW_OK;

	if (rc == SPW_OK && is_partition_folder(name, &status))
		rc = spw_entries_visit(env, path, spw_remove_if_part, unused);
	else if (!spw_is_part_name(name))
		return rc;
	return rc < 0 ? rc : spw_path_remove(env, path);
}

static int check_part(struct spw_env *env, const char *path, const char *name, void *directory)
{
	bool is_ours = spw_is_part_name(name) || strcmp(name, SPW_REPLACING_NAME) == 0;
	struct spw_path_status status;
	int rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);

	if (rc == SPW_OK && is_partition_folder(name, &status))
		return spw_parts_check(env, path);
	if (rc < 0 || (is_ours && status.kind == SPW_PATH_FILE))
		return rc;
	return spw_error_set(&env->error, SPW_EIO,
			     "%s holds %s, which is not a part; move that or name another output",
			     (const char *)directory, name);
}

int spw_parts_check(struct spw_env *env, const char *path)
{
	return spw_entries_visit(env, path, check_part, (void *)path);
}

static int writing_result(struct spw_env *env, int cause, const char *path)
{
	return spw_io_result(env, cause, "writing", path);
}

/* Sets the target to `path`, with the links resolved in all but its last name. */
static int place(struct spw_env *env, const char *path, struct spw_target *target)
{
	struct spw_path_parts parts;
	int cause = spw_path_split(path, &parts);

	if (cause == 0 && !spw_is_proper_name(parts.name))
		return spw_error_set(&env->error, SPW_EINVAL,
				     "an output cannot be \"%s\"; give it a name of its own",
				     parts.name);
	if (cause == 0)
		cause = spw_local_resolve(env, parts.directory, target->directory);
	if (cause == 0)
		cause = spw_path_join(target->path, target->directory, parts.name);
	return writing_result(env, cause, path);
}

/* /dev/stdout and /dev/fd/N lead to links that stand for descriptors, not for paths. */
static int recognize_descriptor(struct spw_env *env, struct spw_target *target)
{
	char descriptors[PATH_MAX];
	int cause = spw_local_resolve(env, "/proc/self/fd", descriptors);

	if (cause == 0 && strcmp(target->directory, descriptors) == 0)
		target->descriptor = (int)strtol(strrchr(target->path, '/') + 1, NULL, 10);
	return writing_result(env, cause == ENOENT ? 0 : cause, target->path);
}

/* One link at a time, unlike realpath(), since the last may point to a file that is yet to be. */
static int follow_links(struct spw_env *env, const char *start, struct spw_target *target)
{
	char link[PATH_MAX];
	char next[PATH_MAX];
	int rc = place(env, start, target);

	for (int links = 0; rc == SPW_OK && links < MOST_LINKS; links++) {
		rc = spw_link_read(env, target->path, link);
		if (rc == SPW_OK)
			rc = recognize_descriptor(env, target);
		if (rc != SPW_OK || target->descriptor >= 0)
			return rc < 0 ? rc : SPW_OK;
		rc = writing_result(
			env, spw_path_join(next, link[0] == '/' ? "" : target->directory, link),
			start);
		if (rc == SPW_OK)
			rc = place(env, next, target);
	}
	return rc < 0 ? rc : writing_result(env, ELOOP, start);
}

static int check_access(struct spw_env *env, const char *path, int wanted)
{
	return writing_result(env, spw_local_check_access(env, path, wanted), path);
}

/* In a sticky directory like /tmp, only the owner of a file or of the directory may replace it. */
static int check_sticky(struct spw_env *env, const struct spw_target *target, uid_t owner)
{
	struct spw_path_status directory;
	uid_t user = geteuid();
	int rc;

	if (user == 0 || user == owner)
		return SPW_OK;
	rc = spw_path_examine(env, target->directory, SPW_FOLLOW_LINKS, &directory);
	if (rc < 0 || (directory.mode & S_ISVTX) == 0 || user == directory.owner)
		return rc;
	return writing_result(env, EPERM, target->path);
}

static int check_directory(struct spw_env *env, const struct spw_target *target)
{
	if (spw_file_system_of(env, target->path)->rename == NULL &&
	    spw_uploads_of(env, target->path) == NULL)
		return spw_error_set(
			&env->error, SPW_EINVAL,
			"%s is on a file system that cannot rename; name another output",
			target->path);
	return check_access(env, target->directory, R_OK | W_OK);
}

static int check_replaceable(struct spw_env *env, const struct spw_target *target,
			     const struct spw_path_status *old, bool parts)
{
	int rc;

	if (parts != (old->kind == SPW_PATH_DIRECTORY))
		return writing_result(env, parts ? ENOTDIR : EISDIR, target->path);
	if (spw_local_is_mount_point(env, target->path))
		return spw_error_set(
			&env->error, SPW_EIO,
			"%s is a mount point and cannot be replaced; name another output",
			target->path);
	rc = check_sticky(env, target, old->owner);
	if (rc < 0 || !parts)
		return rc;
	rc = check_access(env, target->path, W_OK);
	return rc < 0 ? rc : spw_parts_check(env, target->path);
}

static int check_stream(struct spw_env *env, const struct spw_destination *destination,
			struct spw_target *target)
{
	const char *name = destination->path != NULL ? destination->path : "standard output";

	target->stream = true;
	if (destination->parts)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "parts cannot be written to %s; name a directory", name);
	if (target->descriptor < 0)
		return check_access(env, name, W_OK);
	return writing_result(env, spw_local_is_writable(target->descriptor) ? 0 : EBADF, name);
}

int spw_destination_resolve(struct spw_env *env, const struct spw_destination *destination,
			    struct spw_target *target)
{
	const char *path = destination->path;
	struct spw_path_status old;
	int cause;
	int rc;

	*target = (struct spw_target){ .descriptor = path == NULL ? STDOUT_FILENO : -1 };
	if (destination->suffix != NULL && strchr(destination->suffix, '/') != NULL)
		return spw_error_set(&env->error, SPW_EINVAL, "the suffix %s may not hold a slash",
				     destination->suffix);
	if (path != NULL && spw_path_is_web(path))
		return spw_error_set(&env->error, SPW_EINVAL,
				     "%s can only be read; name another output", path);
	rc = path != NULL ? follow_links(env, path, target) : SPW_OK;
	if (rc < 0)
		return rc;
	if (path == NULL || target->descriptor >= 0)
		return check_stream(env, destination, target);
	/* By the given path: the link for another process's pipe holds no path to follow. */
	cause = spw_try_examine(env, path, SPW_FOLLOW_LINKS, &old);
	if (cause != 0 && cause != ENOENT)
		return writing_result(env, cause, path);
	if (cause == 0 && old.kind != SPW_PATH_FILE && old.kind != SPW_PATH_DIRECTORY)
		return check_stream(env, destination, target);
	if (!destination->parts && spw_ends_with(path, "/"))
		return writing_result(env, EISDIR, path);
	rc = check_directory(env, target);
	if (rc < 0 || old.kind == SPW_PATH_ABSENT)
		return rc;
	return check_replaceable(env, target, &old, destination->parts);
}

int spw_destination_check(struct spw_env *env, const struct spw_destination *destination,
			  bool *is_stream)
{
	struct spw_target target;
	int rc = spw_destination_resolve(env, destination, &target);

	*is_stream = target.stream;
	return rc;
}
