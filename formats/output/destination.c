#include "formats/output/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_LINKS 40 /* as in the kernel */

bool spw_link_read(const char *path, char text[PATH_MAX])
{
	ssize_t length = readlink(path, text, PATH_MAX - 1);

	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

bool spw_is_part_name(const char *name)
{
	const size_t prefix = strlen(SPW_PART_PREFIX);

	if (strncmp(name, SPW_PART_PREFIX, prefix) == 0)
		return strspn(name + prefix, "0123456789") >= SPW_PART_DIGITS;
	return strcmp(name, SPW_SUCCESS_NAME) == 0;
}

static int check_part(struct spw_env *env, const char *path, const char *name, void *directory)
{
	struct stat status;

	if (spw_is_part_name(name) && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		return SPW_OK;
	return spw_error_set(&env->error, SPW_EIO,
			     "%s holds %s, which is not a part; move that or name another output",
			     (const char *)directory, name);
}

int spw_parts_check(struct spw_env *env, const char *path)
{
	return spw_entries_visit(env, path, check_part, (void *)path);
}

static int unwritable(struct spw_env *env, int number, const char *path)
{
	return spw_error_system(&env->error, number, "writing %s", path);
}

/* Sets the target to `path`, with the links resolved in all but its last name. */
static int place(struct spw_env *env, char *path, struct spw_target *target)
{
	size_t length = strlen(path);
	const char *directory = ".";
	char *name;

	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	name = strrchr(path, '/');
	if (name != NULL) {
		directory = name == path ? "/" : path;
		*name++ = '\0';
	} else {
		name = path;
	}
	if (*name == '\0' || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "an output cannot be \"%s\"; give it a name of its own", name);
	if (realpath(directory, target->directory) == NULL)
		return spw_error_system(&env->error, errno, "writing %s/%s", directory, name);
	return spw_path_format(env, target->path, "%s/%s",
			       strcmp(target->directory, "/") == 0 ? "" : target->directory, name);
}

/* /dev/stdout and /dev/fd/N lead to links that stand for descriptors, not for paths. */
static bool names_descriptor(const struct spw_target *target)
{
	char descriptors[PATH_MAX];

	return realpath("/proc/self/fd", descriptors) != NULL &&
	       strcmp(target->directory, descriptors) == 0;
}

/* Link by link, since the last may dangle. */
static int follow_links(struct spw_env *env, const char *start, struct spw_target *target)
{
	char path[PATH_MAX];
	char link[PATH_MAX];
	int rc = spw_path_format(env, path, "%s", start);

	for (int links = 0; rc == SPW_OK; links++) {
		rc = links <= MOST_LINKS ? place(env, path, target) : unwritable(env, ELOOP, start);
		if (rc < 0 || !spw_link_read(target->path, link))
			break;
		if (names_descriptor(target)) {
			target->descriptor = (int)strtol(strrchr(target->path, '/') + 1, NULL, 10);
			break;
		}
		if (link[0] == '/')
			rc = spw_path_format(env, path, "%s", link);
		else
			rc = spw_path_format(env, path, "%s/%s", target->directory, link);
	}
	return rc;
}

static bool is_mount_point(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

/* In a directory like /tmp, only owners may replace. */
static bool is_protected(const struct spw_target *target, const struct stat *old)
{
	struct stat directory;
	uid_t user = geteuid();

	return user != 0 && user != old->st_uid && stat(target->directory, &directory) == 0 &&
	       (directory.st_mode & S_ISVTX) != 0 && user != directory.st_uid;
}

static int check_access(struct spw_env *env, const char *path, int mode)
{
	return faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0 ? SPW_OK
								: unwritable(env, errno, path);
}

static int check_replaceable(struct spw_env *env, const struct spw_target *target, bool parts)
{
	struct stat old;
	int rc = check_access(env, target->directory, R_OK | W_OK);

	if (rc < 0)
		return rc;
	if (stat(target->path, &old) != 0)
		return errno == ENOENT ? SPW_OK : unwritable(env, errno, target->path);
	if (parts != S_ISDIR(old.st_mode))
		return unwritable(env, parts ? ENOTDIR : EISDIR, target->path);
	if (is_protected(target, &old))
		return unwritable(env, EPERM, target->path);
	if (is_mount_point(target->path))
		return spw_error_set(
			&env->error, SPW_EIO,
			"%s is a mount point and cannot be replaced; name another output",
			target->path);
	if (!parts)
		return SPW_OK;
	rc = check_access(env, target->path, W_OK);
	return rc < 0 ? rc : spw_parts_check(env, target->path);
}

static int check_stream(struct spw_env *env, const struct spw_destination *destination, int fd)
{
	const char *name = destination->path != NULL ? destination->path : "standard output";
	int flags;

	if (destination->parts)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "parts cannot be written to %s; name a directory", name);
	if (fd < 0)
		return check_access(env, name, W_OK);
	flags = fcntl(fd, F_GETFL);
	return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? unwritable(env, EBADF, name) : SPW_OK;
}

int spw_destination_resolve(struct spw_env *env, const struct spw_destination *destination,
			    struct spw_target *target)
{
	const char *path = destination->path;
	struct stat status;
	int rc;

	*target = (struct spw_target){ .descriptor = path == NULL ? STDOUT_FILENO : -1 };
	if (destination->suffix != NULL && strchr(destination->suffix, '/') != NULL)
		return spw_error_set(&env->error, SPW_EINVAL, "the suffix %s may not hold a slash",
				     destination->suffix);
	rc = path != NULL ? follow_links(env, path, target) : SPW_OK;
	if (rc < 0)
		return rc;
	target->stream =
		path == NULL || target->descriptor >= 0 ||
		(stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
	if (target->stream)
		return check_stream(env, destination, target->descriptor);
	if (!destination->parts && path[strlen(path) - 1] == '/')
		return unwritable(env, EISDIR, path);
	return check_replaceable(env, target, destination->parts);
}

int spw_destination_check(struct spw_env *env, const struct spw_destination *destination,
			  bool *is_stream)
{
	struct spw_target target;
	int rc = spw_destination_resolve(env, destination, &target);

	*is_stream = target.stream;
	return rc;
}
