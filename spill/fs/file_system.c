#include "spill/fs/file_system.h"

#include "spill/env.h"

static const struct {
	const char *scheme;
	const struct spw_file_system *system;
} schemes[] = {
	{ "", &spw_local_file_system },          { "s3", &spw_s3_file_system },
	{ "s3a", &spw_s3_file_system },          { "http", &spw_web_file_system },
	{ "https", &spw_web_file_system },       { "hdfs", &spw_webhdfs_file_system },
	{ "webhdfs", &spw_webhdfs_file_system }, { "swebhdfs", &spw_webhdfs_file_system },
};

const struct spw_file_system *spw_file_system_of(const struct spw_env *env, const char *path)
{
	const struct spw_file_system *mounted = env->io.mounted;

	for (size_t i = 0; i < SPW_COUNT(schemes); i++) {
		if (spw_has_scheme(path, schemes[i].scheme))
			return schemes[i].system;
	}
	return mounted != NULL && spw_has_scheme(path, mounted->scheme) ? mounted : NULL;
}

const struct spw_remote_operations *spw_remote_of(const struct spw_env *env, const char *path)
{
	const struct spw_file_system *system = spw_file_system_of(env, path);

	return system != NULL ? system->remote : NULL;
}

const struct spw_upload_operations *spw_uploads_of(const struct spw_env *env, const char *path)
{
	const struct spw_remote_operations *remote = spw_remote_of(env, path);

	return remote != NULL ? remote->uploads : NULL;
}
