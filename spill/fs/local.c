/* spill/fs/local.c - the local file system: its table of operations, then its own calls. */
#include "spill/fs/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STAT_BLOCK_SIZE 512

/* The errno of a system call that returned `result`, or 0. */
static int cause_of(ssize_t result)
{
	return result < 0 ? errno : 0;
}

static enum spw_path_kind kind_of(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return SPW_PATH_FILE;
	case S_IFDIR:
		return SPW_PATH_DIRECTORY;
	case S_IFLNK:
		return SPW_PATH_LINK;
	case S_IFIFO:
		return SPW_PATH_PIPE;
	case S_IFSOCK:
		return SPW_PATH_SOCKET;
	default:
		return SPW_PATH_DEVICE;
	}
}

/* Wraps for dates centuries away, which does a version no harm. */
static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static struct spw_path_status describe(const struct stat *found)
{
	return (struct spw_path_status){
		.kind = kind_of(found->st_mode),
		.size = (uint64_t)found->st_size,
		.version = { nanoseconds(found->st_mtim), nanoseconds(found->st_ctim) },
		.id = { found->st_dev, found->st_ino },
		.mode = found->st_mode & ~(mode_t)S_IFMT,
		.owner = found->st_uid,
		.group = found->st_gid,
		.links = found->st_nlink,
		.disk_bytes = (uint64_t)found->st_blocks * STAT_BLOCK_SIZE,
	};
}

static int local_status(struct spw_env *env, const char *path, enum spw_links links,
			struct spw_path_status *status)
{
	struct stat found;

	(void)env;
	if ((links == SPW_FOLLOW_LINKS ? stat(path, &found) : lstat(path, &found)) != 0)
		return errno;
	*status = describe(&found);
	return 0;
}

static int local_list(struct spw_env *env, const char *path, spw_name_fn *visit, void *argument)
{
	DIR *directory = opendir(path);
	int cause = 0;

	(void)env;
	if (directory == NULL)
		return errno;
	for (;;) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(directory);
		if (entry == NULL) {
			cause = errno;
			break;
		}
		if (spw_is_proper_name(entry->d_name) && !visit(argument, entry->d_name))
			break;
	}
	(void)closedir(directory);
	return cause;
}

static int local_remove(struct spw_env *env, const char *path)
{
	(void)env;
	return cause_of(remove(path));
}

static int local_open(struct spw_env *env, struct spw_file *file, int flags, mode_t mode)
{
	int cause;

	file->fd = open(file->path, flags | O_CLOEXEC, mode);
	if (file->fd < 0)
		return errno;
	cause = (flags & O_CREAT) != 0 ? spw_local_follow_sharing(env, file->path) : 0;
	if (cause != 0)
		(void)close(file->fd);
	return cause;
}

static int local_file_status(struct spw_env *env, struct spw_file *file,
			     struct spw_path_status *status)
{
	struct stat found;

	(void)env;
	if (fstat(file->fd, &found) != 0)
		return errno;
	*status = describe(&found);
	return 0;
}

static int local_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		      uint64_t offset, size_t *moved)
{
	ssize_t result = pread(file->fd, data, size, (off_t)offset);

	(void)env;
	*moved = result > 0 ? (size_t)result : 0;
	return cause_of(result);
}

static int local_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		       uint64_t offset, size_t *moved)
{
	ssize_t result = pwrite(file->fd, data, size, (off_t)offset);

	(void)env;
	*moved = result > 0 ? (size_t)result : 0;
	return cause_of(result);
}

static int local_commit(struct spw_env *env, struct spw_file *file)
{
	(void)env;
	return cause_of(close(file->fd));
}

static void local_abort(struct spw_env *env, struct spw_file *file)
{
	(void)local_commit(env, file);
}

/* Never retried: Linux reports a lost write once, and the second sync would succeed. */
static int local_sync(struct spw_env *env, struct spw_file *file)
{
	(void)env;
	return cause_of(fdatasync(file->fd));
}

static int local_sync_directory(struct spw_env *env, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int cause;

	(void)env;
	if (fd < 0)
		return errno;
	cause = cause_of(fsync(fd));
	(void)close(fd);
	/* EINVAL: this file system has no such thing as syncing a directory. */
	return cause == EINVAL ? 0 : cause;
}

static int local_make_directory(struct spw_env *env, const char *path, mode_t mode)
{
	return mkdir(path, mode) != 0 ? errno : spw_local_follow_sharing(env, path);
}

static int local_rename(struct spw_env *env, const char *from, const char *to)
{
	(void)env;
	return cause_of(rename(from, to));
}

const struct spw_file_system spw_local_file_system = {
	.scheme = "",
	.status = local_status,
	.list = local_list,
	.remove = local_remove,
	.open = local_open,
	.file_status = local_file_status,
	.read = local_read,
	.write = local_write,
	.commit = local_commit,
	.abort = local_abort,
	.sync = local_sync,
	.sync_directory = local_sync_directory,
	.make_directory = local_make_directory,
	.rename = local_rename,
};

int spw_local_begin(struct spw_env *env, enum spw_io_step step, const char *path)
{
	return spw_path_is_local(path) ? spw_io_fault(env, step, path) : ENOTSUP;
}

/* Names */

int spw_local_resolve(struct spw_env *env, const char *path, char real[PATH_MAX])
{
	int cause;

	if (!spw_path_is_local(path))
		return spw_file_system_of(env, path) != NULL ? spw_path_join(real, "", path)
							     : EPROTONOSUPPORT;
	cause = spw_io_fault(env, SPW_IO_EXAMINE, path);
	if (cause != 0)
		return cause;
	return realpath(path, real) != NULL ? 0 : errno;
}

int spw_local_read_link(struct spw_env *env, const char *path, char text[PATH_MAX])
{
	int cause = spw_local_begin(env, SPW_IO_EXAMINE, path);
	ssize_t length;

	if (cause != 0)
		return cause;
	length = readlink(path, text, PATH_MAX - 1);
	text[length > 0 ? length : 0] = '\0';
	return cause_of(length);
}

int spw_local_make_link(struct spw_env *env, const char *text, const char *path)
{
	int cause = spw_local_begin(env, SPW_IO_MAKE, path);

	return cause != 0 ? cause : cause_of(symlink(text, path));
}

int spw_local_exchange(struct spw_env *env, const char *from, const char *to)
{
	int cause = spw_local_begin(env, SPW_IO_RENAME, to);

	if (cause == 0)
		cause = cause_of(renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE));
	return cause == EINVAL || cause == ENOSYS ? ENOTSUP : cause;
}

/* Mounts */

static const struct {
	uint32_t magic; /* as statfs(2) tells it */
	enum spw_mount_kind kind;
} mounts[] = {
	{ 0x00006969, SPW_MOUNT_NETWORK }, /* NFS */
	{ 0x00c36400, SPW_MOUNT_NETWORK }, /* Ceph */
	{ 0x01021997, SPW_MOUNT_NETWORK }, /* 9P */
	{ 0x0bd00bd0, SPW_MOUNT_NETWORK }, /* Lustre */
	{ 0x19830326, SPW_MOUNT_NETWORK }, /* BeeGFS */
	{ 0x47504653, SPW_MOUNT_NETWORK }, /* GPFS */
	{ 0x5346414f, SPW_MOUNT_NETWORK }, /* AFS */
	{ 0x65735546, SPW_MOUNT_NETWORK }, /* FUSE, as for GlusterFS and sshfs */
	{ 0xaad7aaea, SPW_MOUNT_NETWORK }, /* PanFS */
	{ 0xfe534d42, SPW_MOUNT_NETWORK }, /* SMB2 */
	{ 0xff534d42, SPW_MOUNT_NETWORK }, /* CIFS */
	{ PROC_SUPER_MAGIC, SPW_MOUNT_KERNEL },   { SYSFS_MAGIC, SPW_MOUNT_KERNEL },
	{ CGROUP_SUPER_MAGIC, SPW_MOUNT_KERNEL }, { CGROUP2_SUPER_MAGIC, SPW_MOUNT_KERNEL },
};

int spw_local_mount_kind(struct spw_env *env, const char *path, enum spw_mount_kind *kind)
{
	struct statfs found;
	int cause;

	*kind = spw_path_is_local(path) ? SPW_MOUNT_DISK : SPW_MOUNT_NETWORK;
	if (*kind == SPW_MOUNT_NETWORK)
		return 0;
	cause = spw_io_fault(env, SPW_IO_EXAMINE, path);
	if (cause != 0)
		return cause;
	if (statfs(path, &found) != 0)
		return errno == ENOSYS ? 0 : errno;
	for (size_t i = 0; i < SPW_COUNT(mounts); i++) {
		if ((uint32_t)found.f_type == mounts[i].magic)
			*kind = mounts[i].kind;
	}
	return 0;
}

uint64_t spw_local_free_bytes(struct spw_env *env, const char *path)
{
	struct statfs found;

	if (spw_local_begin(env, SPW_IO_EXAMINE, path) != 0 || statfs(path, &found) != 0)
		return 0;
	return found.f_bavail * (uint64_t)found.f_bsize;
}

bool spw_local_is_mount_point(struct spw_env *env, const char *path)
{
	struct statx found;

	return spw_local_begin(env, SPW_IO_EXAMINE, path) == 0 &&
	       statx(AT_FDCWD, path, 0, 0, &found) == 0 &&
	       (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

/* Locks */

static int lock_command(struct spw_env *env, struct spw_file *file, int command,
			struct flock *range)
{
	int cause = spw_local_begin(env, SPW_IO_LOCK, file->path);

	if (cause == 0)
		cause = cause_of(fcntl(file->fd, command, range));
	/* Lustre without its flock option, NFS without its lock daemon, and kernels without OFD. */
	if (cause == ENOSYS || cause == ENOLCK || cause == EINVAL)
		return ENOTSUP;
	return cause == EACCES ? EAGAIN : cause;
}

int spw_local_lock(struct spw_env *env, struct spw_file *file)
{
	return lock_command(env, file, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

int spw_local_test_lock(struct spw_env *env, struct spw_file *file)
{
	struct flock range = { .l_type = F_WRLCK };
	int cause = lock_command(env, file, F_OFD_GETLK, &range);

	return cause == 0 && range.l_type != F_UNLCK ? EAGAIN : cause;
}

/* Open files */

int spw_local_open_nameless(struct spw_env *env, struct spw_file *file, const char *directory,
			    char path[PATH_MAX])
{
	int cause = spw_local_begin(env, SPW_IO_OPEN, directory);
	int fd;

	if (cause == 0)
		cause = spw_path_join(path, directory, "spillway-XXXXXX");
	if (cause != 0)
		return cause;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return errno;
	(void)unlink(path);
	(void)snprintf(path, PATH_MAX, "/proc/self/fd/%d", fd);
	*file = (struct spw_file){ .path = path, .fd = fd };
	return 0;
}

int spw_local_truncate(struct spw_env *env, struct spw_file *file, uint64_t size)
{
	int cause = spw_local_begin(env, SPW_IO_WRITE, file->path);

	return cause != 0 ? cause : cause_of(ftruncate(file->fd, (off_t)size));
}

int spw_local_map(struct spw_env *env, struct spw_file *file, size_t size, bool writable,
		  void **address)
{
	int cause = spw_local_begin(env, writable ? SPW_IO_WRITE : SPW_IO_READ, file->path);
	void *mapping;

	if (cause == 0 && writable)
		cause = posix_fallocate(file->fd, 0, (off_t)size);
	if (cause != 0)
		return cause;
	mapping =
		mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file->fd, 0);
	if (mapping == MAP_FAILED)
		return errno;
	(void)madvise(mapping, size, MADV_RANDOM);
	*address = mapping;
	return 0;
}

/* Hints */

void spw_file_set_direct(struct spw_env *env, struct spw_file *file, bool direct)
{
	if (direct == file->direct)
		return;
	if (direct && spw_local_begin(env, SPW_IO_DIRECT, file->path) != 0)
		return;
	if (fcntl(file->fd, F_SETFL, direct ? O_DIRECT : 0) == 0)
		file->direct = direct;
}

void spw_file_preallocate(struct spw_file *file, uint64_t offset, uint64_t size)
{
	if (spw_file_is_local(file))
		(void)fallocate(file->fd, 0, (off_t)offset, (off_t)size);
}

void spw_file_expect_sequential(struct spw_file *file)
{
	if (spw_file_is_local(file))
		(void)posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
}
