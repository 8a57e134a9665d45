#include "formats/output/staging.h"

#include "formats/files/folder.h"
#include "formats/output/output.h"
#include "formats/output/upload_log.h"
#include "spill/fs/local.h"
#include "spill/hash.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#define HIDDEN_PREFIX ".spillway-"
#define PARTS_NAME "parts"
#define ASIDE_LINK "aside"
#define SEAL_PREFIX "inode-"
#define OWNER_MARK '+'
#define HIDDEN_FORMAT "%s/" HIDDEN_PREFIX "%016" PRIx64 "+%016" PRIx64

/* Removing */

/* Whatever else has found its way here is not ours to remove. */
static int remove_if_known(struct spw_env *env, const char *path, const char *name, void *unused)
{
	if (strcmp(name, SPW_REPLACING_NAME) == 0 || spw_starts_with(name, SEAL_PREFIX) ||
	    strcmp(name, SPW_UPLOAD_LOG_NAME) == 0 || spw_ends_with(name, SPW_CHUNK_SUFFIX) ||
	    spw_ends_with(name, SPW_SCRATCH_SUFFIX))
		return spw_path_remove(env, path);
	return spw_remove_if_part(env, path, name, unused);
}

/* Removes a file, a directory of parts, or the root above one, if it is there. */
static int remove_known_tree(struct spw_env *env, const char *path)
{
	struct spw_path_status status;
	int rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);

	if (status.kind == SPW_PATH_DIRECTORY)
		rc = spw_entries_visit(env, path, remove_if_known, NULL);
	return rc < 0 || status.kind == SPW_PATH_ABSENT ? rc : spw_path_remove(env, path);
}

/* Of the work directory that has this entry. */
static uint64_t owner_of(const char *entry)
{
	const char *slash = strrchr(entry, '/');

	return spw_hash(entry, slash != NULL ? (size_t)(slash - entry) : 0, 0);
}

/* SPW_DONE unless `path` is a link to one of our hidden names. The first release gave no owner. */
static int read_hidden_link(struct spw_env *env, const char *path, uint64_t owner,
			    char hidden[PATH_MAX])
{
	int rc = spw_link_read(env, path, hidden);
	const char *slash = rc == SPW_OK ? strrchr(hidden, '/') : NULL;
	const char *mark = slash != NULL ? strchr(slash, OWNER_MARK) : NULL;

	if (rc < 0)
		return rc;
	if (slash == NULL || !spw_starts_with(slash + 1, HIDDEN_PREFIX))
		return SPW_DONE;
	return mark == NULL || strtoull(mark + 1, NULL, 16) == owner ? SPW_OK : SPW_DONE;
}

/* Old parts that were set aside go only if the new ones have taken their place. */
static int remove_aside(struct spw_env *env, const char *root, uint64_t owner)
{
	char link[PATH_MAX];
	char aside[PATH_MAX];
	char parts[PATH_MAX];
	struct spw_path_status new_parts;
	int rc = spw_path_format(env, link, "%s/" ASIDE_LINK, root);

	if (rc == SPW_OK)
		rc = read_hidden_link(env, link, owner, aside);
	if (rc == SPW_OK)
		rc = spw_path_format(env, parts, "%s/" PARTS_NAME, root);
	if (rc == SPW_OK)
		rc = spw_path_examine(env, parts, SPW_KEEP_LINKS, &new_parts);
	if (rc == SPW_OK && new_parts.kind == SPW_PATH_ABSENT)
		rc = remove_known_tree(env, aside);
	return rc < 0 ? rc : spw_path_remove(env, link);
}

/* Old parts must not outlast the seal, even across a loss of power. */
static int remove_parts_first(struct spw_env *env, const char *root)
{
	char parts[PATH_MAX];
	int rc = spw_path_format(env, parts, "%s/" PARTS_NAME, root);

	if (rc == SPW_OK)
		rc = remove_known_tree(env, parts);
	return rc < 0 ? rc : spw_directory_sync(env, root);
}

/* Follows no link, which may lead to another job's root. */
static int remove_root(struct spw_env *env, const char *root, uint64_t owner)
{
	struct spw_path_status status;
	int rc = spw_path_examine(env, root, SPW_KEEP_LINKS, &status);

	if (rc == SPW_OK && status.kind == SPW_PATH_DIRECTORY)
		rc = remove_aside(env, root, owner);
	if (rc == SPW_OK && status.kind == SPW_PATH_DIRECTORY)
		rc = remove_parts_first(env, root);
	return rc < 0 ? rc : remove_known_tree(env, root);
}

int spw_staged_remove(struct spw_env *env, const char *path)
{
	char root[PATH_MAX];
	int rc = read_hidden_link(env, path, owner_of(path), root);

	if (rc == SPW_DONE) {
		rc = spw_upload_log_discard(env, path);
		return rc == SPW_DONE ? remove_root(env, path, owner_of(path)) : rc;
	}
	if (rc == SPW_OK)
		rc = remove_root(env, root, owner_of(path));
	return rc < 0 ? rc : spw_path_remove(env, path);
}

int spw_staging_clear(struct spw_staging *staging)
{
	int rc = remove_known_tree(staging->env, staging->aside);

	return rc < 0 ? rc : spw_staged_remove(staging->env, staging->entry);
}

/* Choosing the place */

static int make_file(struct spw_env *env, const char *path, mode_t mode)
{
	struct spw_file file;
	int cause = spw_try_open(env, &file, path, O_WRONLY | O_CREAT | O_EXCL, mode);

	if (cause == 0)
		cause = spw_try_close(env, &file);
	return spw_io_result(env, cause, "creating", path);
}

/*
 * Only moving a real file tells whether the output can be moved. Bind mounts and XFS projects
 * share a device number, and yet a rename cannot cross from one to another.
 */
static int try_moving_a_file(struct spw_staging *staging, uint64_t unique, bool *moves)
{
	struct spw_env *env = staging->env;
	char from[PATH_MAX];
	char to[PATH_MAX];
	int cause;
	int rc = spw_path_format(env, from, "%s/probe" SPW_SCRATCH_SUFFIX, env->directory);

	if (rc == SPW_OK)
		rc = spw_path_format(env, to, "%s/" HIDDEN_PREFIX "%016" PRIx64 ".probe",
				     staging->target.directory, unique);
	if (rc == SPW_OK)
		rc = spw_path_remove(env, from);
	if (rc == SPW_OK)
		rc = make_file(env, from, S_IRUSR | S_IWUSR);
	if (rc < 0)
		return rc;
	cause = spw_try_rename(env, from, to);
	*moves = cause == 0;
	if (cause != 0 && cause != EXDEV)
		return spw_io_result(env, cause, "writing", staging->target.path);
	return spw_path_remove(env, *moves ? to : from);
}

/* A file takes its group and its ACL from where it is made, and a rename changes neither. */
static int choose_place(struct spw_staging *staging, uint64_t unique)
{
	struct spw_env *env = staging->env;
	const char *directory = staging->target.directory;
	bool alike = false;
	bool moves = false;
	int cause = spw_local_compare_defaults(env, env->directory, directory, &alike);
	int rc = spw_io_result(env, cause, "examining", directory);

	if (rc == SPW_OK && alike)
		rc = try_moving_a_file(staging, unique, &moves);
	staging->beside = !moves;
	return rc;
}

int spw_staging_init(struct spw_staging *staging, struct spw_env *env,
		     const struct spw_target *target, bool parts, uint64_t tag)
{
	/* Other jobs may stage in the target's directory, and under the same tag. */
	uint64_t unique = spw_hash(target->path, strlen(target->path),
				   spw_hash(env->directory, strlen(env->directory), tag));
	int rc;

	assert(!target->stream);
	*staging = (struct spw_staging){ .env = env, .target = *target, .parts = parts };
	rc = choose_place(staging, unique);
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->entry, "%s/%016" PRIx64 SPW_STAGED_SUFFIX,
				     env->directory, tag);
	if (rc == SPW_OK && staging->beside)
		rc = spw_path_format(env, staging->root, HIDDEN_FORMAT SPW_STAGED_SUFFIX,
				     target->directory, unique, owner_of(staging->entry));
	else
		memcpy(staging->root, staging->entry, PATH_MAX);
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->path, "%s%s", staging->root,
				     parts ? "/" PARTS_NAME : "");
	if (rc == SPW_OK)
		rc = spw_path_format(env, staging->aside, HIDDEN_FORMAT ".old", target->directory,
				     unique, owner_of(staging->entry));
	return rc;
}

/* Creating and reopening */

/* Records a hidden name in a durable link, and then deletes whatever has that name. */
static int reserve_hidden(struct spw_staging *staging, const char *hidden, const char *link,
			  const char *link_directory)
{
	struct spw_env *env = staging->env;
	int rc = remove_known_tree(env, link);

	if (rc == SPW_OK)
		rc = spw_io_result(env, spw_local_make_link(env, hidden, link), "creating", link);
	if (rc == SPW_OK)
		rc = spw_directory_sync(env, link_directory);
	return rc < 0 ? rc : remove_root(env, hidden, owner_of(staging->entry));
}

int spw_staging_claim_aside(struct spw_staging *staging)
{
	char link[PATH_MAX];
	int rc;

	assert(staging->parts);
	/* Only a local root can hold a link. Elsewhere a crash may leave the old parts behind. */
	if (!spw_path_is_local(staging->root))
		return remove_known_tree(staging->env, staging->aside);
	rc = spw_path_format(staging->env, link, "%s/" ASIDE_LINK, staging->root);
	return rc < 0 ? rc : reserve_hidden(staging, staging->aside, link, staging->root);
}

static int name_seal(struct spw_staging *staging, struct spw_file_id parts, char seal[PATH_MAX])
{
	return spw_path_format(staging->env, seal, "%s/" SEAL_PREFIX "%" PRIu64, staging->root,
			       parts.number);
}

int spw_staging_seal(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	struct spw_path_status parts;
	char seal[PATH_MAX];
	int rc = spw_path_examine(env, staging->path, SPW_KEEP_LINKS, &parts);

	if (rc == SPW_OK)
		rc = name_seal(staging, parts.id, seal);
	if (rc == SPW_OK)
		rc = spw_path_examine(env, seal, SPW_KEEP_LINKS, &parts);
	if (rc == SPW_OK && parts.kind == SPW_PATH_ABSENT)
		rc = make_file(env, seal, DEFFILEMODE);
	return rc < 0 ? rc : spw_directory_sync(env, staging->root);
}

static int create_parts(struct spw_staging *staging)
{
	int rc = spw_directory_make(staging->env, staging->root, S_IRWXU);

	return rc < 0 ? rc : spw_directory_make(staging->env, staging->path, ACCESSPERMS);
}

/* What replaces a private file is private from its first byte. */
static int create_single_file(struct spw_staging *staging)
{
	struct spw_path_status old;
	mode_t mode = DEFFILEMODE;
	int rc = spw_path_examine(staging->env, staging->target.path, SPW_FOLLOW_LINKS, &old);

	if (old.kind != SPW_PATH_ABSENT)
		mode &= old.mode | S_IRWXU;
	return rc < 0 ? rc : make_file(staging->env, staging->path, mode);
}

/* If the job has been moved with its target's directory, the hidden root has come along. */
static int adopt_root(struct spw_staging *staging, const char *linked)
{
	struct spw_env *env = staging->env;
	const char *name = strrchr(linked, '/');
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	char carried[PATH_MAX];
	int rc;

	if (name == NULL || !spw_starts_with(name + 1, HIDDEN_PREFIX))
		return SPW_DONE;
	rc = spw_path_format(env, carried, "%s%s", staging->target.directory, name);
	if (rc == SPW_OK && strcmp(carried, linked) != 0)
		rc = spw_path_examine(env, carried, SPW_KEEP_LINKS, &status);
	if (rc < 0 || status.kind == SPW_PATH_ABSENT)
		return rc < 0 ? rc : SPW_DONE;
	rc = staging->beside
		     ? reserve_hidden(staging, staging->root, staging->entry, env->directory)
		     : spw_path_remove(env, staging->entry);
	return rc < 0 ? rc : spw_path_rename(env, carried, staging->root);
}

/* SPW_DONE if the earlier start chose another place. */
static int check_entry(struct spw_staging *staging)
{
	char linked[PATH_MAX];
	int rc = spw_link_read(staging->env, staging->entry, linked);

	if (rc == SPW_DONE)
		return staging->beside ? SPW_DONE : SPW_OK;
	return rc < 0 || strcmp(linked, staging->root) == 0 ? rc : adopt_root(staging, linked);
}

int spw_staging_create(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	int rc = check_entry(staging); /* so that a root that has come along is removed too */

	if (rc >= 0)
		rc = spw_staged_remove(env, staging->entry);
	if (rc == SPW_OK && staging->beside)
		rc = reserve_hidden(staging, staging->root, staging->entry, env->directory);
	if (rc < 0)
		return rc;
	return staging->parts ? create_parts(staging) : create_single_file(staging);
}

struct seal_search {
	char own[PATH_MAX];
	bool found_other;
};

static int note_seal(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct seal_search *search = argument;

	search->found_other |= spw_starts_with(name, SEAL_PREFIX) && strcmp(path, search->own) != 0;
	return SPW_OK;
}

/* SPW_DONE if these may be the old parts, which a start that was killed has just swapped in. */
static int check_seal(struct spw_staging *staging, struct spw_file_id parts)
{
	struct seal_search search = { .found_other = false };
	int rc = name_seal(staging, parts, search.own);

	if (rc == SPW_OK)
		rc = spw_entries_visit(staging->env, staging->root, note_seal, &search);
	return rc == SPW_OK && search.found_other ? SPW_DONE : rc;
}

int spw_staging_reopen(struct spw_staging *staging)
{
	const mode_t needed = staging->parts ? S_IRWXU : S_IRUSR | S_IWUSR;
	struct spw_env *env = staging->env;
	struct spw_path_status status;
	int rc = check_entry(staging);

	if (rc == SPW_OK)
		rc = spw_path_examine(env, staging->path, SPW_KEEP_LINKS, &status);
	if (rc != SPW_OK)
		return rc;
	if (status.kind != (staging->parts ? SPW_PATH_DIRECTORY : SPW_PATH_FILE))
		return SPW_DONE;
	rc = staging->parts ? check_seal(staging, status.id) : SPW_OK;
	if (rc != SPW_OK || !spw_path_is_local(staging->path) || (status.mode & needed) == needed)
		return rc;
	/* It has been finished once, with the mode of a read-only target. */
	return spw_io_result(env, spw_local_set_mode(env, staging->path, status.mode | needed),
			     "reopening", staging->path);
}

/* Finishing */

int spw_staging_sync(struct spw_staging *staging)
{
	struct spw_env *env = staging->env;
	const char *holder = staging->beside ? staging->target.directory : env->directory;
	int rc = staging->parts ? spw_directory_sync(env, staging->root) : SPW_OK;

	return rc < 0 ? rc : spw_directory_sync(env, holder);
}

/* SPW_DONE if nothing is at `from`. */
static int inherit_from(struct spw_staging *staging, const char *from)
{
	struct spw_env *env = staging->env;
	struct spw_path_status old;
	struct spw_file file;
	int cause;
	int rc = spw_path_examine(env, from, SPW_FOLLOW_LINKS, &old);

	if (rc < 0 || old.kind == SPW_PATH_ABSENT)
		return rc < 0 ? rc : SPW_DONE;
	cause = spw_try_open(env, &file, staging->path, O_RDONLY, 0);
	if (cause == 0)
		cause = spw_local_copy_attributes(env, from, &file);
	spw_file_release(env, &file);
	return spw_io_result(env, cause, "setting the attributes of", staging->path);
}

int spw_staging_inherit(struct spw_staging *staging)
{
	int rc;

	if (!spw_path_is_local(staging->path))
		return SPW_OK;
	rc = inherit_from(staging, staging->target.path);
	/* A start that was killed between two renames has left the old output aside. */
	if (rc == SPW_DONE)
		rc = inherit_from(staging, staging->aside);
	return rc < 0 ? rc : SPW_OK;
}
