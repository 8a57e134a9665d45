#include "engine/checkpoint/snapshot.h"

#include "engine/checkpoint/workdir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#define COPY_SIZE (256 * SPW_KIB)

/* As statfs(2) tells them. */
static const uint32_t network_file_systems[] = {
	0x00006969, /* NFS */
	0x00c36400, /* Ceph */
	0x01021997, /* 9P */
	0x0bd00bd0, /* Lustre */
	0x19830326, /* BeeGFS */
	0x47504653, /* GPFS */
	0x5346414f, /* AFS */
	0x65735546, /* FUSE, as for GlusterFS and sshfs */
	0xaad7aaea, /* PanFS */
	0xfe534d42, /* SMB2 */
	0xff534d42, /* CIFS */
};

bool spw_on_network_file_system(const char *path)
{
	struct statfs status;

	if (statfs(path, &status) != 0)
		return false;
	for (size_t i = 0; i < SPW_COUNT(network_file_systems); i++) {
		if ((uint32_t)status.f_type == network_file_systems[i])
			return true;
	}
	return false;
}

int spw_snapshot_open_live(struct spw_env *env, struct spw_file *live)
{
	const char *folder = spw_temporary_folder();
	char path[PATH_MAX];

	/* Some sites' $TMPDIR is shared too. */
	if (spw_on_network_file_system(folder))
		folder = "/dev/shm";
	(void)snprintf(path, sizeof(path), "%s/spillway-store-XXXXXX", folder);
	live->fd = mkostemp(path, O_CLOEXEC);
	if (live->fd < 0)
		return spw_error_system(&env->error, errno, "making a checkpoint store in %s",
					folder);
	(void)unlink(path);
	live->path = live->path_copy = spw_format(env, "/proc/self/fd/%d", live->fd);
	if (live->path != NULL)
		return SPW_OK;
	(void)close(live->fd);
	return SPW_EMEMORY;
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
