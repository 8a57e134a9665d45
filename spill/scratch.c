#include "spill/scratch.h"

#include "spill/fs/directory.h"

#include <fcntl.h>
#include <inttypes.h>

int spw_scratch_open(struct spw_env *env, struct spw_file *file, const char *purpose)
{
	char path[PATH_MAX];
	int rc = spw_env_need_directory(env);

	/* The coordinator samples tables before any action has made the directory. */
	if (rc == SPW_OK && env->directory == NULL)
		return spw_error_set(&env->error, SPW_EMEMORY, "%s do not fit in memory", purpose);
	/* No other process has this id, and here the name is free again at once. */
	if (rc == SPW_OK)
		rc = spw_path_format(env, path, "%s/%s-%016" PRIx64 SPW_SCRATCH_SUFFIX,
				     env->directory, purpose, env->next_segment);
	if (rc == SPW_OK)
		rc = spw_file_open(env, file, path, O_RDWR | O_CREAT | O_TRUNC);
	return rc < 0 ? rc : spw_path_remove(env, path);
}
