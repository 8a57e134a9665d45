#include "spill/fs/file_system.h"

#include "spill/env.h"

#include <strings.h>

static const struct spw_file_system *const file_systems[] = {
	&spw_local_file_system,
};

static bool serves(const struct spw_file_system *system, const char *path)
{
	size_t length = spw_scheme_length(path);

	return strlen(system->scheme) == length && strncasecmp(system->scheme, path, length) == 0;
}

const struct spw_file_system *spw_file_system_of(const struct spw_env *env, const char *path)
{
	for (size_t i = 0; i < SPW_COUNT(file_systems); i++) {
		if (serves(file_systems[i], path))
			return file_systems[i];
	}
	return env->io.mounted != NULL && serves(env->io.mounted, path) ? env->io.mounted : NULL;
}
