#include "engine/checkpoint/snapshot.h"

#include "engine/checkpoint/workdir_names.h"
#include "spill/fs/local.h"

#include <fcntl.h>

#define COPY_SIZE (256 * SPW_KIB)

int spw_snapshot_open_live(struct spw_env *env, struct spw_file *live, char path[PATH_MAX])
{
	const char *folder = spw_temporary_folder();
	enum spw_mount_kind mount;
	int cause = spw_local_mount_kind(env, folder, &mount);

	/* Some sites' $TMPDIR is shared too. */
	if (mount == SPW_MOUNT_NETWORK)
		folder = "/dev/shm";
	if (cause == 0)
		cause = spw_local_open_nameless(env, live, folder, path);
	return spw_io_result(env, cause, "making a checkpoint store in", folder);
}

static int copy(struct spw_env *env, struct spw_file *from, struct spw_file *to)
{
	struct spw_buffer chunk = { 0 };
	size_t got = COPY_SIZE;
	int rc = spw_buffer_reserve(env, &chunk, COPY_SIZE);

	for (uint64_t offset = 0; rc == SPW_OK && got == COPY_SIZE; offset += got) {
		rc = spw_file_read(env, from, chunk.data, COPY_SIZE, offset, &got);
		if (rc == SPW_OK && got > 0)
			rc = spw_file_write(env, to, chunk.data, got, offset);
	}
	spw_buffer_release(env, &chunk);
	return rc;
}

int spw_snapshot_take(struct spw_env *env, struct spw_file *live, const char *scratch,
		      const char *path)
{
	struct spw_file file = { 0 };
	int rc = spw_file_open(env, &file, scratch, O_WRONLY | O_CREAT | O_TRUNC);

	if (rc == SPW_OK)
		rc = copy(env, live, &file);
	if (rc == SPW_OK)
		rc = spw_file_sync(env, &file);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &file);
	spw_file_release(env, &file);
	return rc < 0 ? rc : spw_path_rename(env, scratch, path);
}
