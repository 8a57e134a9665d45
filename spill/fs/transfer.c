#include "spill/fs/transfer.h"

#include <fcntl.h>

int spw_try_send(struct spw_env *env, const char *local, const char *url)
{
	struct spw_path_status status;
	struct spw_file file;
	int cause = spw_try_open(env, &file, local, O_RDONLY, 0);

	if (cause == 0)
		cause = spw_try_examine_file(env, &file, &status);
	if (cause == 0)
		cause = spw_remote_of(env, url)->send(
			env, url, (struct spw_stretch_of_file){ &file, 0, status.size }, 0);
	spw_file_release(env, &file);
	return cause;
}

int spw_try_fetch(struct spw_env *env, const char *url, const char *local)
{
	struct spw_file file;
	struct spw_fetch fetch = { .path = url, .file = &file };
	int cause = spw_try_open(env, &file, local, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW,
				 DEFFILEMODE);

	if (cause != 0)
		return cause;
	cause = spw_remote_of(env, url)->fetch(env, &fetch);
	if (cause == 0)
		cause = spw_try_close(env, &file);
	spw_file_release(env, &file);
	if (cause != 0)
		(void)spw_try_remove(env, local);
	return cause;
}

int spw_mirrored_send(struct spw_env *env, const char *path)
{
	char url[PATH_MAX];

	if (!spw_mirrored_path(env, path, url))
		return SPW_OK;
	return spw_io_result(env, spw_try_send(env, path, url), "writing", url);
}

int spw_mirrored_fetch(struct spw_env *env, const char *path)
{
	char url[PATH_MAX];

	if (!spw_mirrored_path(env, path, url))
		return SPW_OK;
	return spw_io_result(env, spw_try_fetch(env, url, path), "reading", url);
}

int spw_mirrored_hand_over(struct spw_env *env, const char *path)
{
	int rc = spw_mirrored_send(env, path);

	return rc < 0 || env->mirror == NULL ? rc : spw_path_remove(env, path);
}

void spw_mirrored_remove(struct spw_env *env, const char *path)
{
	char url[PATH_MAX];

	if (spw_mirrored_path(env, path, url))
		(void)spw_try_remove(env, url);
}
