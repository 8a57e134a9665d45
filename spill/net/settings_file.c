#include "spill/net/settings_file.h"

#include "spill/net/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#define LARGEST_FILE SPW_MIB

static int read_whole(struct spw_env *env, struct spw_file *file, char **text)
{
	struct spw_path_status status;
	size_t got;
	int cause = spw_try_examine_file(env, file, &status);

	if (cause != 0 || status.size > LARGEST_FILE)
		return cause != 0 ? cause : EFBIG;
	*text = calloc(1, status.size + 1);
	return *text != NULL ? spw_try_read(env, file, *text, status.size, 0, &got) : ENOMEM;
}

int spw_read_settings(struct spw_env *env, const char *path, char **text)
{
	struct spw_file file = { 0 };
	int cause = spw_path_is_local(path) ? spw_try_open(env, &file, path, O_RDONLY, 0) : EREMOTE;

	*text = NULL;
	if (cause == 0)
		cause = read_whole(env, &file, text);
	spw_file_release(env, &file);
	if (cause == 0 || cause == ENOENT || cause == ENOTDIR)
		return 0;
	free(*text);
	*text = NULL;
	return spw_refusal(env, ENOKEY, "reading %s: %s", path, strerror(cause));
}
