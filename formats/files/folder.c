#include "formats/files/folder.h"

#include <errno.h>

struct visit {
	struct spw_env *env;
	const char *path;
	spw_folder_fn *function;
	void *argument;
	int rc;
};

static int holds(struct spw_env *env, const char *folder, const char *name, bool *found)
{
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	char path[PATH_MAX];
	int cause = spw_path_join(path, folder, name);

	if (cause == 0)
		cause = spw_try_examine(env, path, SPW_KEEP_LINKS, &status);
	*found = status.kind != SPW_PATH_ABSENT;
	return cause == ENOENT ? 0 : cause;
}

/* Returns 0 or an errno. */
static int recognize_work_directory(struct spw_env *env, const char *path, bool *recognized)
{
	struct spw_path_parts parts;
	int cause = spw_path_split(path, &parts);

	*recognized = false;
	if (cause != 0 || !spw_ends_with(parts.name, SPW_WORKDIR_SUFFIX))
		return cause;
	if (!spw_path_is_local(path))
		return holds(env, path, SPW_MANIFEST_NAME, recognized);
	cause = holds(env, path, SPW_LOCK_NAME, recognized);
	return cause != 0 || *recognized ? cause : holds(env, path, SPW_DB_NAME, recognized);
}

static bool visit_name(void *argument, const char *name)
{
	struct visit *visit = argument;
	struct spw_env *env = visit->env;

	if (atomic_load(&env->cancelled))
		visit->rc = spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while listing %s",
					  visit->path);
	else if (strcmp(name, SPW_REPLACING_NAME) == 0)
		visit->rc = spw_error_set(&env->error, SPW_EDATA,
					  "%s is incomplete: the job that replaces its parts has "
					  "not finished",
					  visit->path);
	else if (name[0] != '.' && name[0] != '_')
		visit->rc = visit->function(visit->argument, name);
	return visit->rc >= 0;
}

int spw_folder_visit(struct spw_env *env, const char *path, spw_folder_fn *visit, void *argument)
{
	struct visit state = { env, path, visit, argument, SPW_OK };
	bool is_work_directory;
	int cause = recognize_work_directory(env, path, &is_work_directory);

	if (cause == 0 && !is_work_directory)
		cause = spw_try_list(env, path, visit_name, &state);
	if (state.rc < 0)
		return state.rc;
	if (cause == ENOENT || cause == ENOTDIR)
		return SPW_DONE;
	return spw_io_result(env, cause, "reading", path);
}
