#include "formats/output/staging.h"

#include "spill/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define HIDDEN_PREFIX ".spillway-"
#define PARTS_NAME "parts"
#define ASIDE_LINK "aside"
#define WITNESS_PREFIX "inode-"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

/* True if the fault hook fails the step; errno then says how. */
static bool refused(struct spw_env *env, enum spw_io_step step, const char *path)
{
	return (errno = spw_io_fault(env, step, path)) != 0;
}

static int remove_tree(struct spw_env *env, const char *path);

/* Whatever else has found its way here is not ours to remove. */
static int remove_known(struct spw_env *env, const char *path, const char *name, void *unused)
{
	(void)unused;
	if (strcmp(name, PARTS_NAME) == 0)
		return remove_tree(env, path);
	if (spw_is_part_name(name) || starts_with(name, WITNESS_PREFIX))
		return spw_path_remove(env, path);
	return SPW_OK;
}

/* Removes a file, a directory of parts, or the root above one, if it is there. */
static int remove_tree(struct spw_env *env, const char *path)
{
	struct stat status;
	int rc = SPW_OK;

	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
		rc = spw_entries_visit(env, path, remove_known, NULL);
	if (rc == SPW_OK)
		rc = spw_path_remove(env, path);
	return rc < 0 ? rc : SPW_OK;
}

/* False unless `path` is a link to one of our hidden names. */
static bool read_hidden_link(const char *path, char hidden[PATH_MAX])
{
	const char *name = spw_link_read(path, hidden) ? strrchr(hidden, '/') : NULL;

	return name != NULL && starts_with(name + 1, HIDDEN_PREFIX);
}

/* Old parts that were set aside go too, but only if the new ones have taken their place. */
static int remove_root(struct spw_env *env, const char *root)
{
	char link[PATH_MAX], parts[PATH_MAX], aside[PATH_MAX];
	int rc = spw_path_format(env, link, "%s/" ASIDE_LINK, root);

	if (rc == SPW_OK)
		rc = spw_path_format(env, parts, "%s/" PARTS_NAME, root);
	if (rc == SPW_OK && read_hidden_link(link, aside)) {
		if (access(parts, F_OK) != 0 && errno == ENOENT)
			rc = remove_tree(env, aside);
		if (rc == SPW_OK)
			rc = remove_tree(env, link);
	}
	return rc < 0 ? rc : remove_tree(env, root);
}

int spw_staged_remove(struct spw_env *env, const char *path)
{
	char root[PATH_MAX];
	int rc;

	if (!read_hidden_link(path, root))
		return remove_root(env, path);
	rc = remove_root(env, root);
	return rc < 0 ? rc : remove_tree(env, path);
}

/*
 * Bind mounts share a device number, so the kernel is asked too. It never renames ".",
 * but it compares the mounts before it says so.
 */
static int crosses_mounts(struct spw_env *env, const char *from, const char *to, bool *crosses)
{
	char from_dot[PATH_MAX], to_dot[PATH_MAX];
	struct stat source, destination;
	int rc = spw_path_format(env, from_dot, "%s/.", from);

	if (rc == SPW_OK)
		rc = spw_path_format(env, to_dot, "%s/.", to);
	if (rc < 0)
		return rc;
	if (stat(from, &source) != 0)
		return spw_error_system(&env->error, errno, "examining %s", from);
	if (stat(to, &destination) != 0)
		return spw_error_system(&env->error, errno, "examining %s", to);
	*crosses = source.st_dev != destination.st_dev ||
		   (rename(from_dot, to_dot) != 0 && errno == EXDEV);
	return SPW_OK;
}

int spw_staging_init(struct spw_staging *staging, struct spw_env *env,
		     const struct spw_target *target, bool parts, uint64_t tag)
{
	/* Other jobs may stage in the target's directory, and under the same tag. */
	uint64_t unique = spw_hash(target->path, strlen(target->path),
				   spw_hash(env->directory, strlen(env->directory), tag));
	int rc;

	*staging = (struct spw_staging){ .env = env, .target = *target, .parts = parts };
	rc = crosses_mounts(env, env->directory, target->directory, &staging->beside);
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->entry, "%s/%016" PRIx64 SPW_STAGED_SUFFIX,
				     env->directory, tag);
	if (rc == SPW_OK && staging->beside)
		rc = spw_path_format(env, staging->root,
				     "%s/" HIDDEN_PREFIX "%016" PRIx64 SPW_STAGED_SUFFIX,
				     target->directory, unique);
	else
		memcpy(staging->root, staging->entry, PATH_MAX);
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->path, "%s%s", staging->root,
				     parts ? "/" PARTS_NAME : "");
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->aside, "%s/" HIDDEN_PREFIX "%016" PRIx64 ".old",
				     target->directory, unique);
	return rc;
}

static int creation_failure(struct spw_env *env, const char *path)
{
	return spw_error_system(&env->error, errno, "creating %s", path);
}

static int make_directory(struct spw_env *env, const char *path, mode_t mode)
{
	if (refused(env, SPW_IO_OPEN, path) || mkdir(path, mode) != 0)
		return creation_failure(env, path);
	return SPW_OK;
}

static int make_file(struct spw_env *env, const char *path, mode_t mode)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = refused(env, SPW_IO_OPEN, path) ? -1 : open(path, flags, mode);

	return fd < 0 || close(fd) != 0 ? creation_failure(env, path) : SPW_OK;
}

static int name_witness(struct spw_staging *staging, char witness[PATH_MAX])
{
	struct stat status;

	if (lstat(staging->path, &status) != 0)
		return spw_error_system(&staging->env->error, errno, "examining %s", staging->path);
	return spw_path_format(staging->env, witness, "%s/" WITNESS_PREFIX "%ju", staging->root,
			       (uintmax_t)status.st_ino);
}

static int create_parts(struct spw_staging *staging)
{
	char witness[PATH_MAX];
	int rc = make_directory(staging->env, staging->root, S_IRWXU);

	if (rc == SPW_OK)
		rc = make_directory(staging->env, staging->path, ACCESSPERMS);
	if (rc == SPW_OK)
		rc = name_witness(staging, witness);
	return rc < 0 ? rc : make_file(staging->env, witness, DEFFILEMODE);
}

/*
 * Links to a hidden name and frees that name. The link is durable first, so that no crash
 * leaves a hidden file that nothing knows of.
 */
static int claim_hidden(struct spw_env *env, const char *hidden, const char *link,
			const char *link_directory)
{
	int rc = remove_tree(env, link);

	if (rc < 0)
		return rc;
	if (refused(env, SPW_IO_OPEN, link) || symlink(hidden, link) != 0)
		return creation_failure(env, link);
	rc = spw_directory_sync(env, link_directory);
	return rc < 0 ? rc : remove_root(env, hidden);
}

int spw_staging_create(struct spw_staging *staging)
{
	struct stat old;
	mode_t mode = DEFFILEMODE;
	int rc = spw_staged_remove(staging->env, staging->entry);

	if (rc == SPW_OK && staging->beside)
		rc = claim_hidden(staging->env, staging->root, staging->entry,
				  staging->env->directory);
	if (rc < 0)
		return rc;
	if (staging->parts)
		return create_parts(staging);
	/* What replaces a private file is private from its first byte. */
	if (stat(staging->target.path, &old) == 0)
		mode &= old.st_mode | S_IRWXU;
	return make_file(staging->env, staging->path, mode);
}

int spw_staging_reopen(struct spw_staging *staging)
{
	const mode_t needed = staging->parts ? S_IRWXU : S_IRUSR | S_IWUSR;
	char other[PATH_MAX];
	struct stat status;

	if (spw_link_read(staging->entry, other) ? strcmp(other, staging->root) != 0
						 : staging->beside)
		return SPW_DONE;
	if (lstat(staging->path, &status) != 0 ||
	    (status.st_mode & S_IFMT) != (staging->parts ? S_IFDIR : S_IFREG))
		return SPW_DONE;
	if (staging->parts) {
		int rc = name_witness(staging, other);

		if (rc < 0 || !exists(other))
			return rc < 0 ? rc : SPW_DONE;
	}
	/* It may have been finished with the mode of a read-only target. */
	if ((status.st_mode & needed) != needed &&
	    chmod(staging->path, (status.st_mode & ALLPERMS) | needed) != 0)
		return spw_error_system(&staging->env->error, errno, "reopening %s", staging->path);
	return SPW_OK;
}

int spw_staging_sync(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	int rc = staging->parts ? spw_directory_sync(env, staging->root) : SPW_OK;

	if (rc < 0)
		return rc;
	return spw_directory_sync(env,
				  staging->beside ? staging->target.directory : env->directory);
}

/* Returns -1 with errno set. A file system without modes is no failure. */
static int copy_permissions(int fd, const struct stat *old)
{
	mode_t mode = old->st_mode & ALLPERMS;

	if (fchown(fd, old->st_uid, old->st_gid) != 0) {
		mode &= ~(mode_t)S_ISUID;
		if (fchown(fd, (uid_t)-1, old->st_gid) != 0)
			mode &= ~(mode_t)S_ISGID;
	}
	if (fchmod(fd, mode) != 0)
		return errno == EPERM || errno == ENOTSUP ? 0 : -1;
	return fsync(fd) != 0 && errno != EINVAL ? -1 : 0;
}

int spw_staging_inherit(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	struct spw_file file;
	struct stat old;
	int rc;

	if (stat(staging->target.path, &old) != 0 && stat(staging->aside, &old) != 0)
		return SPW_OK;
	rc = spw_file_open(env, &file, staging->path, O_RDONLY);
	if (rc < 0)
		return rc;
	if (copy_permissions(file.fd, &old) != 0)
		rc = spw_error_system(&env->error, errno, "setting the mode of %s", staging->path);
	spw_file_release(env, &file);
	return rc;
}

/* For a moment there is no output. The old one then lies, whole, beside its place. */
static int replace_in_two_steps(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const char *target = staging->target.path;
	char link[PATH_MAX];
	int rc = spw_path_format(env, link, "%s/" ASIDE_LINK, staging->root);

	if (rc == SPW_OK)
		rc = claim_hidden(env, staging->aside, link, staging->root);
	if (rc == SPW_OK)
		rc = spw_path_rename(env, target, staging->aside);
	if (rc < 0)
		return rc;
	rc = spw_path_rename(env, staging->path, target);
	if (rc < 0 && rename(staging->aside, target) != 0)
		spw_error_advise(&env->error, "the old output is in %s", staging->aside);
	return rc;
}

static int replace_parts(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const char *target = staging->target.path;
	int rc = spw_parts_check(env, target);

	if (rc < 0)
		return rc;
	if (!refused(env, SPW_IO_RENAME, target) &&
	    renameat2(AT_FDCWD, staging->path, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
		return SPW_OK;
	if (errno == EINVAL || errno == ENOSYS || errno == ENOTSUP)
		return replace_in_two_steps(staging);
	return spw_error_system(&env->error, errno, "replacing %s", target);
}

int spw_staging_publish(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const struct spw_target *target = &staging->target;
	int rc = staging->parts && exists(target->path)
			 ? replace_parts(staging)
			 : spw_path_rename(env, staging->path, target->path);

	/* The old output goes only once the new one is sure to stay. */
	if (rc == SPW_OK)
		rc = spw_directory_sync(env, target->directory);
	if (rc == SPW_OK && exists(staging->aside))
		rc = remove_tree(env, staging->aside);
	return rc < 0 ? rc : spw_staged_remove(env, staging->entry);
}

/* A directory goes by its _SUCCESS, since some file systems touch one that they move. */
bool spw_output_identify(const char *path, struct spw_output_identity *identity)
{
	char success[PATH_MAX + sizeof(SPW_SUCCESS_NAME)];
	struct stat status;

	(void)snprintf(success, sizeof(success), "%s/" SPW_SUCCESS_NAME, path);
	if (stat(success, &status) != 0 && stat(path, &status) != 0)
		return false;
	*identity = (struct spw_output_identity){
		.inode = status.st_ino,
		.size = (uint64_t)status.st_size,
		.modified = (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000 +
				      (uint64_t)status.st_mtim.tv_nsec),
	};
	return true;
}
