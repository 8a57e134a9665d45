/*
 * A file is replaced by one rename. A directory of parts is replaced in the first of three ways
 * that the file system allows:
 *  1. The two directories are exchanged in one step.
 *  2. The old one is moved aside, and then the new one is moved in. NFS needs this.
 *  3. The old directory stays, and its files are replaced one by one. This is for overlayfs,
 *     which cannot move a directory of a lower layer.
 *
 * Invariant: a reader never finds a mixture of old and new parts beside a _SUCCESS file.
 */
#include "formats/output/publish.h"

#include "formats/files/folder.h"
#include "spill/fs/local.h"

#include <errno.h>

static int move_part(struct spw_env *env, const char *path, const char *name, void *directory)
{
	char to[PATH_MAX];
	int rc = spw_path_format(env, to, "%s/%s", (const char *)directory, name);

	return rc < 0 ? rc : spw_path_rename(env, path, to);
}

/* The new _SUCCESS goes in first, under the name that warns readers off. */
static int mark_replacing(struct spw_staging *staging, const char *mark, const char *success)
{
	struct spw_env *env = staging->env;
	char staged_success[PATH_MAX];
	int rc = spw_path_format(env, staged_success, "%s/" SPW_SUCCESS_NAME, staging->path);

	if (rc == SPW_OK)
		rc = spw_path_rename(env, staged_success, mark);
	if (rc == SPW_OK)
		rc = spw_path_remove(env, success);
	return rc < 0 ? rc : spw_directory_sync(env, staging->target.path);
}

static int replace_file_by_file(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	char *target = staging->target.path;
	char mark[PATH_MAX];
	char success[PATH_MAX];
	int rc = spw_path_format(env, mark, "%s/" SPW_REPLACING_NAME, target);

	if (rc == SPW_OK)
		rc = spw_path_format(env, success, "%s/" SPW_SUCCESS_NAME, target);
	if (rc == SPW_OK)
		rc = mark_replacing(staging, mark, success);
	if (rc == SPW_OK)
		rc = spw_entries_visit(env, target, spw_remove_if_part, NULL);
	if (rc == SPW_OK)
		rc = spw_entries_visit(env, staging->path, move_part, target);
	if (rc == SPW_OK)
		rc = spw_directory_sync(env, target);
	if (rc == SPW_OK)
		rc = spw_path_rename(env, mark, success);
	return rc < 0 ? rc : spw_directory_sync(env, target);
}

/* For a moment there is no output. The old one then lies, whole, beside its place. */
static int replace_in_two_steps(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const char *target = staging->target.path;
	int rc = spw_staging_claim_aside(staging);
	int cause;

	if (rc < 0)
		return rc;
	cause = spw_try_rename(env, target, staging->aside);
	if (cause == EXDEV)
		return replace_file_by_file(staging);
	if (cause != 0)
		return spw_io_result(env, cause, "replacing", target);
	rc = spw_path_rename(env, staging->path, target);
	if (rc < 0 && spw_try_rename(env, staging->aside, target) != 0)
		spw_error_advise(&env->error, "the old output is in %s", staging->aside);
	return rc;
}

static int replace_parts(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const char *target = staging->target.path;
	int rc = spw_parts_check(env, target);
	int cause;

	if (rc == SPW_OK)
		rc = spw_staging_seal(staging);
	if (rc < 0)
		return rc;
	cause = spw_local_exchange(env, staging->path, target);
	if (cause == ENOTSUP || cause == EXDEV)
		return replace_in_two_steps(staging);
	return spw_io_result(env, cause, "replacing", target);
}

int spw_publish(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const struct spw_target *target = &staging->target;
	struct spw_path_status old;
	int rc = spw_path_examine(env, target->path, SPW_KEEP_LINKS, &old);

	if (rc < 0)
		return rc;
	if (staging->parts && old.kind != SPW_PATH_ABSENT)
		rc = replace_parts(staging);
	else
		rc = spw_path_rename(env, staging->path, target->path);
	/* The old output goes only once the new one is sure to stay. */
	if (rc == SPW_OK)
		rc = spw_directory_sync(env, target->directory);
	return rc < 0 ? rc : spw_staging_clear(staging);
}
