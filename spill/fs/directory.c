#include "spill/fs/directory.h"

#include "spill/env.h"
#include "spill/fs/local.h"

#include <errno.h>

/* Finds the path's file system, and asks the fault hook. */
static int begin(struct spw_env *env, enum spw_io_step step, const char *path,
		 const struct spw_file_system **system)
{
	*system = spw_file_system_of(env, path);
	return *system == NULL ? EPROTONOSUPPORT : spw_io_fault(env, step, path);
}

int spw_try_examine(struct spw_env *env, const char *path, enum spw_links links,
		    struct spw_path_status *status)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_EXAMINE, path, &system);

	*status = (struct spw_path_status){ .kind = SPW_PATH_ABSENT };
	return cause != 0 ? cause : system->status(env, path, links, status);
}

int spw_path_examine(struct spw_env *env, const char *path, enum spw_links links,
		     struct spw_path_status *status)
{
	int cause = spw_try_examine(env, path, links, status);

	if (cause == ENOENT || cause == ENOTDIR)
		return SPW_OK;
	return spw_io_result(env, cause, "examining", path);
}

int spw_try_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_LIST, path, &system);

	return cause != 0 ? cause : system->list(env, path, visit, argument);
}

struct visit {
	struct spw_env *env;
	const char *directory;
	spw_entry_fn *function;
	void *argument;
	int rc;
};

static bool visit_entry(void *argument, const char *name)
{
	struct visit *visit = argument;
	char path[PATH_MAX];
	int cause = spw_path_join(path, visit->directory, name);

	visit->rc = spw_io_result(visit->env, cause, "listing", visit->directory);
	if (visit->rc == SPW_OK)
		visit->rc = visit->function(visit->env, path, name, visit->argument);
	return visit->rc >= 0;
}

int spw_entries_visit(struct spw_env *env, const char *path, spw_entry_fn *visit, void *argument)
{
	struct visit state = { env, path, visit, argument, SPW_OK };
	int cause = spw_try_list(env, path, visit_entry, &state);

	return state.rc < 0 ? state.rc : spw_io_result(env, cause, "listing", path);
}

int spw_try_make_directory(struct spw_env *env, const char *path, mode_t mode)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_MAKE, path, &system);

	if (cause != 0 || system->make_directory == NULL)
		return cause;
	return system->make_directory(env, path, mode);
}

int spw_directory_make(struct spw_env *env, const char *path, mode_t mode)
{
	return spw_io_result(env, spw_try_make_directory(env, path, mode), "creating", path);
}

int spw_directory_sync(struct spw_env *env, const char *path)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_SYNC, path, &system);

	if (cause == 0 && system->sync_directory != NULL)
		cause = system->sync_directory(env, path);
	return spw_io_result(env, cause, "syncing", path);
}

int spw_try_rename(struct spw_env *env, const char *from, const char *to)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_RENAME, to, &system);

	if (cause != 0)
		return cause;
	if (system != spw_file_system_of(env, from))
		return EXDEV;
	return system->rename != NULL ? system->rename(env, from, to) : ENOTSUP;
}

int spw_path_rename(struct spw_env *env, const char *from, const char *to)
{
	return spw_io_result(env, spw_try_rename(env, from, to), "replacing", to);
}

int spw_try_remove(struct spw_env *env, const char *path)
{
	const struct spw_file_system *system;
	int cause = begin(env, SPW_IO_REMOVE, path, &system);

	return cause != 0 ? cause : system->remove(env, path);
}

int spw_path_remove(struct spw_env *env, const char *path)
{
	int cause = spw_try_remove(env, path);

	return spw_io_result(env, cause == ENOENT ? 0 : cause, "removing", path);
}

/* One path serves all levels of a tree, so that a deep tree takes little stack. */
struct removal {
	struct spw_env *env;
	char path[PATH_MAX];
	int cause;
};

static void remove_subtree(struct removal *removal);

static bool remove_child(void *argument, const char *name)
{
	struct removal *removal = argument;
	size_t length = strlen(removal->path);

	removal->cause = spw_path_join(removal->path, removal->path, name);
	if (removal->cause == 0)
		remove_subtree(removal);
	removal->path[length] = '\0';
	return removal->cause == 0;
}

static void remove_subtree(struct removal *removal)
{
	struct spw_env *env = removal->env;
	int cause = spw_try_remove(env, removal->path);

	if (cause == ENOTEMPTY || cause == EEXIST) {
		/* A user's command may have taken away the right to empty it. */
		(void)spw_local_set_mode(env, removal->path, S_IRWXU);
		cause = spw_try_list(env, removal->path, remove_child, removal);
		if (cause == 0)
			cause = removal->cause;
		if (cause == 0)
			cause = spw_try_remove(env, removal->path);
	}
	removal->cause = cause == ENOENT ? 0 : cause;
}

int spw_try_remove_tree(struct spw_env *env, const char *path)
{
	struct removal removal = { .env = env };

	removal.cause = spw_path_join(removal.path, "", path);
	if (removal.cause == 0)
		remove_subtree(&removal);
	return removal.cause;
}

int spw_tree_remove(struct spw_env *env, const char *path)
{
	return spw_io_result(env, spw_try_remove_tree(env, path), "removing", path);
}
