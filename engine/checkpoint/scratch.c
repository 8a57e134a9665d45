#include "engine/checkpoint/scratch.h"

#include "formats/output/destination.h"

static int remove_entry(struct spw_env *env, const char *path, const char *name, void *argument)
{
	(void)name;
	(void)argument;
	return spw_scratch_remove(env, path);
}

int spw_scratch_remove(struct spw_env *env, const char *path)
{
	struct stat status;
	int rc = SPW_OK;

	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		/* A command may have taken away the right to empty it. */
		(void)chmod(path, S_IRWXU);
		rc = spw_entries_visit(env, path, remove_entry, NULL);
	}
	return rc < 0 ? rc : spw_path_remove(env, path);
}
