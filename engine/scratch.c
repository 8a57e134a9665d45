#include "engine/scratch.h"

#include "engine/call.h"
#include "formats/destination.h"

#include <errno.h>
#include <inttypes.h>

int spw_scratch_directory(spw_call *call, const char **path)
{
	struct spw_env *env = call->sink.env;
	int rc = SPW_OK;

	if (call->scratch == NULL) {
		call->scratch =
			spw_format(env, "%s/task-%016" PRIx64 "-%016" PRIx64 SPW_SCRATCH_SUFFIX,
				   env->directory, call->task->assignment.first_segment,
				   call->node->shape.low);
		if (call->scratch == NULL)
			rc = (int)env->error.code;
		else if (mkdir(call->scratch, S_IRWXU) != 0)
			rc = spw_error_system(&env->error, errno, "creating %s", call->scratch);
	}
	*path = call->scratch;
	return spw_call_note(call, rc);
}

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
