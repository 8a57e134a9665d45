#include "spill/fs/draft.h"

#include <fcntl.h>

static bool is_renamed(const struct spw_draft *draft)
{
	return strcmp(draft->scratch, draft->path) != 0;
}

int spw_draft_create(struct spw_env *env, struct spw_draft *draft, const char *path)
{
	/* Whatever else has the scratch name must neither be followed nor waited for. */
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK;
	const struct spw_file_system *system = spw_file_system_of(env, path);
	bool can_rename = system != NULL && system->rename != NULL;
	int rc = spw_path_format(env, draft->scratch, "%s%s", path,
				 can_rename ? ".new" SPW_SCRATCH_SUFFIX : "");

	draft->path = path;
	if (rc < 0)
		return rc;
	return spw_io_result(env, spw_try_open(env, &draft->file, draft->scratch, flags, 0666),
			     "writing", path);
}

int spw_draft_end(struct spw_env *env, struct spw_draft *draft, int rc)
{
	if (rc == SPW_OK)
		rc = spw_file_close(env, &draft->file);
	spw_file_release(env, &draft->file);
	if (!is_renamed(draft))
		return rc;
	if (rc == SPW_OK)
		rc = spw_path_rename(env, draft->scratch, draft->path);
	if (rc < 0)
		(void)spw_try_remove(env, draft->scratch);
	return rc;
}
