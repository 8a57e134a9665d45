/*
 * formats/files/listing.c - from a path, directory, pattern or "-" to the files of an input.
 *
 * The files of one path are sorted by name, so their order does not depend on the file system.
 */
#include "formats/files/folder.h"
#include "formats/files/input.h"
#include "formats/files/name_order.h"
#include "formats/files/pattern.h"
#include "spill/fs/local.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STANDARD_NAME "standard input"

struct listing {
	struct spw_env *env;
	struct spw_input *input;
};

/* A directory that is being listed. */
struct directory {
	struct listing *listing;
	const char *path;
	struct spw_file_id id;
	const struct directory *parent; /* NULL for the one that the user named */
};

static int add_path(struct listing *listing, const char *path, const struct directory *parent);

/* The kernel makes up some regular files as they are read, and their sizes mean nothing. */
static int learn_if_sized(struct spw_env *env, const char *path,
			  const struct spw_path_status *status, bool *sized)
{
	enum spw_mount_kind mount = SPW_MOUNT_DISK;
	int cause = 0;

	if (status->kind == SPW_PATH_FILE && status->disk_bytes == 0)
		cause = spw_local_mount_kind(env, path, &mount);
	*sized = status->kind == SPW_PATH_FILE && mount != SPW_MOUNT_KERNEL;
	return cause;
}

static int append_file(struct listing *listing, struct spw_input_file *file, const char *path)
{
	struct spw_env *env = listing->env;
	struct spw_input *input = listing->input;
	int rc = spw_input_keep_text(env, input, path, &file->path);

	file->name = file->path;
	if (rc == SPW_OK && file->standard)
		rc = spw_input_keep_text(env, input, STANDARD_NAME, &file->name);
	return rc < 0 ? rc : spw_paged_append(env, &input->files, file, sizeof(*file));
}

static int add_file(struct listing *listing, const char *path, const struct spw_path_status *status)
{
	struct spw_input_file file = { 0 };
	bool sized;
	int cause = learn_if_sized(listing->env, path, status, &sized);

	/* Not by opening it: the writer of a named pipe would take that for its reader. */
	if (cause == 0)
		cause = spw_local_check_access(listing->env, path, R_OK);
	if (cause != 0)
		return spw_io_result(listing->env, cause, "reading", path);
	file.unspooled = !sized;
	if (sized)
		spw_input_file_note(&file, status);
	return append_file(listing, &file, path);
}

/* Whether workers can read standard input in place. If they cannot, it is copied for them. */
static bool workers_can_open(struct spw_env *env, const char *path,
			     const struct spw_path_status *status)
{
	struct spw_path_status found;
	bool sized;

	if (learn_if_sized(env, path, status, &sized) != 0 || !sized)
		return false;
	/* A process may hold a descriptor for a file that its children have no right to open. */
	return prctl(PR_GET_DUMPABLE) == 1 && spw_local_check_access(env, path, R_OK) == 0 &&
	       spw_try_examine(env, path, SPW_FOLLOW_LINKS, &found) == 0 &&
	       spw_same_file(found.id, status->id);
}

static int add_standard_input(struct listing *listing)
{
	struct spw_env *env = listing->env;
	struct spw_file standard = { .path = STANDARD_NAME, .fd = STDIN_FILENO };
	struct spw_input_file file = { .standard = true };
	struct spw_path_status status;
	char path[32];
	int cause = spw_try_examine_file(env, &standard, &status);

	if (cause != 0)
		return spw_io_result(env, cause, "reading", STANDARD_NAME);
	/* By this process's id, so that it holds whatever a worker does with its descriptors. */
	(void)snprintf(path, sizeof(path), "/proc/%d/fd/0", (int)getpid());
	file.unspooled = listing->input->read_elsewhere || !workers_can_open(env, path, &status);
	if (!file.unspooled) {
		/* Whoever reads it after us must find it used up, as if we had read it. */
		cause = spw_local_skip_to_end(&standard, &file.skip);
		if (cause != 0)
			return spw_io_result(env, cause, "reading", STANDARD_NAME);
		file.skip = spw_min(file.skip, status.size);
		spw_input_file_note(&file, &status);
	}
	return append_file(listing, &file, path);
}

static int add_entry(void *argument, const char *name)
{
	const struct directory *directory = argument;
	struct spw_env *env = directory->listing->env;
	const char *slash = spw_ends_with(directory->path, "/") ? "" : "/";
	char *path = spw_format(env, "%s%s%s", directory->path, slash, name);
	int rc = path != NULL ? add_path(directory->listing, path, directory) : SPW_EMEMORY;

	spw_delete(env, path);
	return rc;
}

static int add_directory(struct directory *directory)
{
	struct spw_env *env = directory->listing->env;
	int rc;

	/* A link back to an ancestor leads only to files that are listed anyway. */
	for (const struct directory *up = directory->parent; up != NULL; up = up->parent) {
		if (spw_same_file(up->id, directory->id))
			return SPW_OK;
	}
	rc = spw_folder_visit(env, directory->path, add_entry, directory);
	return rc == SPW_DONE ? spw_io_result(env, ENOENT, "reading", directory->path) : rc;
}

static int add_path(struct listing *listing, const char *path, const struct directory *parent)
{
	struct spw_env *env = listing->env;
	struct spw_path_status status;
	int cause;

	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while listing %s",
				     path);
	cause = spw_try_examine(env, path, SPW_FOLLOW_LINKS, &status);
	if (cause != 0)
		return spw_io_result(env, cause, "reading", path);
	if (status.kind == SPW_PATH_DIRECTORY)
		return add_directory(&(struct directory){ listing, path, status.id, parent });
	/* A pipe, socket or device that merely lies in a directory might never end. */
	if (parent != NULL && status.kind != SPW_PATH_FILE)
		return SPW_OK;
	return add_file(listing, path, &status);
}

static int add_match(void *listing, const char *path)
{
	return add_path(listing, path, NULL);
}

/* A file whose name merely looks like a pattern is taken as it is. */
static int add_path_or_pattern(struct listing *listing, const char *path)
{
	struct spw_path_status status;
	int cause = 0;

	if (spw_looks_like_pattern(path) && !spw_path_is_web(path))
		cause = spw_try_examine(listing->env, path, SPW_KEEP_LINKS, &status);
	if (cause == 0)
		return add_path(listing, path, NULL);
	/* A list in braces may be longer than any name, and some file systems forbid "*" in one. */
	if (cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG || cause == EINVAL)
		return spw_pattern_visit(listing->env, path, add_match, listing);
	return spw_io_result(listing->env, cause, "matching", path);
}

int spw_input_add(struct spw_env *env, struct spw_input *input, const char *path)
{
	struct listing listing = { env, input };
	size_t first = spw_input_count(input);
	int rc = strcmp(path, "-") == 0 ? add_standard_input(&listing)
					: add_path_or_pattern(&listing, path);

	if (rc == SPW_OK)
		rc = spw_input_sort(env, input, first);
	if (rc < 0) {
		spw_input_truncate(input, first);
		return rc;
	}
	spw_input_lay_out(input, first);
	return SPW_OK;
}
