/* spill/fs/local_permissions.c - modes, owners and extended attributes of local files. */
#include "spill/fs/local.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

int spw_local_check_access(struct spw_env *env, const char *path, int wanted)
{
	int cause;

	if (!spw_path_is_local(path))
		return 0;
	cause = spw_io_fault(env, SPW_IO_EXAMINE, path);
	if (cause != 0)
		return cause;
	return faccessat(AT_FDCWD, path, wanted, AT_EACCESS) == 0 ? 0 : errno;
}

int spw_local_set_mode(struct spw_env *env, const char *path, mode_t mode)
{
	int cause = spw_local_begin(env, SPW_IO_PERMIT, path);

	if (cause != 0)
		return cause;
	return chmod(path, mode) == 0 ? 0 : errno;
}

/* Copying attributes */

/* Drops the causes which say that this user, or this file system, cannot have an attribute. */
static int unless_impossible(int cause)
{
	bool forbidden = cause == EPERM || cause == EACCES;
	bool unsupported = cause == ENOTSUP || cause == ENOSYS || cause == EINVAL;

	return forbidden || unsupported ? 0 : cause;
}

/* Capabilities and signatures vouch for the old bytes. A write in place would drop them too. */
static bool outlives_contents(const char *name)
{
	return strcmp(name, "security.capability") != 0 && strcmp(name, "security.ima") != 0 &&
	       strcmp(name, "security.evm") != 0;
}

/* If `from` has no such attribute, `to` loses one that it has inherited from its directory. */
static int copy_attribute(const char *from, int to, const char *name)
{
	char value[XATTR_SIZE_MAX];
	ssize_t size = getxattr(from, name, value, sizeof(value));
	int result = -1;

	if (size >= 0)
		result = fsetxattr(to, name, value, (size_t)size, 0);
	else if (errno == ENODATA)
		result = fremovexattr(to, name);
	return result == 0 || errno == ENODATA ? 0 : unless_impossible(errno);
}

static int copy_extended_attributes(const char *from, int to, bool is_directory)
{
	char names[XATTR_LIST_MAX];
	ssize_t size = listxattr(from, names, sizeof(names));
	int cause = 0;

	if (size < 0)
		return unless_impossible(errno);
	for (char *name = names; cause == 0 && name < names + size; name += strlen(name) + 1) {
		if (outlives_contents(name) && !spw_starts_with(name, "system.posix_acl_"))
			cause = copy_attribute(from, to, name);
	}
	if (cause == 0 && is_directory)
		cause = copy_attribute(from, to, DEFAULT_ACL);
	/* The ACL goes last, as it may take away the right to set the other attributes. */
	return cause != 0 ? cause : copy_attribute(from, to, ACCESS_ACL);
}

static bool has_group(int fd, gid_t group)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_gid == group;
}

int spw_local_copy_attributes(struct spw_env *env, const char *from, struct spw_file *to)
{
	int cause = spw_local_begin(env, SPW_IO_PERMIT, to->path);
	struct stat old;
	mode_t mode;

	if (cause != 0)
		return cause;
	if (stat(from, &old) != 0)
		return errno;
	mode = old.st_mode & ~(mode_t)S_IFMT;
	if (fchown(to->fd, old.st_uid, old.st_gid) != 0) {
		mode &= ~(mode_t)S_ISUID;
		/* The file then stays in another group, which gets no more rights than anyone has.
		 */
		if (fchown(to->fd, (uid_t)-1, old.st_gid) != 0 && !has_group(to->fd, old.st_gid))
			mode &= ~(mode_t)(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
	}
	cause = copy_extended_attributes(from, to->fd, S_ISDIR(old.st_mode));
	if (cause != 0)
		return cause;
	if (fchmod(to->fd, mode) != 0)
		return unless_impossible(errno);
	/* A sync of the data alone would leave the attributes out. */
	return fsync(to->fd) == 0 || errno == EINVAL ? 0 : errno;
}

/* What a directory gives to new files */

struct defaults {
	gid_t group; /* -1 unless the directory is setgid */
	size_t acl_size;
	char acl[XATTR_SIZE_MAX];
};

static int read_defaults(struct spw_env *env, const char *directory, struct defaults *defaults)
{
	struct spw_path_status status;
	int cause = spw_try_examine(env, directory, SPW_FOLLOW_LINKS, &status);
	ssize_t size;

	if (cause != 0)
		return cause;
	defaults->group = (status.mode & S_ISGID) != 0 ? status.group : (gid_t)-1;
	size = getxattr(directory, DEFAULT_ACL, defaults->acl, sizeof(defaults->acl));
	defaults->acl_size = size > 0 ? (size_t)size : 0;
	return size >= 0 || errno == ENODATA ? 0 : unless_impossible(errno);
}

int spw_local_compare_defaults(struct spw_env *env, const char *one, const char *other, bool *alike)
{
	struct defaults first;
	struct defaults second;
	int cause;

	*alike = false;
	if (!spw_path_is_local(one) || !spw_path_is_local(other))
		return 0;
	cause = read_defaults(env, one, &first);
	if (cause == 0)
		cause = read_defaults(env, other, &second);
	if (cause == 0)
		*alike = first.group == second.group && first.acl_size == second.acl_size &&
			 memcmp(first.acl, second.acl, first.acl_size) == 0;
	return cause;
}

/* Sharing with a group */

/*
 * A default ACL overrides the umask of every process, users' commands included. Not all file
 * systems have ACLs, so the library does not count on it for its own files.
 */
static void share_by_default(const char *directory)
{
	const uint16_t all = ACL_READ | ACL_WRITE | ACL_EXECUTE;
	const uint32_t no_id = (uint32_t)ACL_UNDEFINED_ID;
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[3];
	} acl = {
		{ POSIX_ACL_XATTR_VERSION },
		{ { ACL_USER_OBJ, all, no_id },
		  { ACL_GROUP_OBJ, all, no_id },
		  { ACL_OTHER, 0, no_id } },
	};

	(void)lsetxattr(directory, DEFAULT_ACL, &acl, sizeof(acl), 0);
}

static int share(const char *path, gid_t group)
{
	struct stat found;
	mode_t needed;

	if (lstat(path, &found) != 0)
		return errno;
	if (!S_ISREG(found.st_mode) && !S_ISDIR(found.st_mode))
		return 0;
	if (found.st_gid != group && lchown(path, (uid_t)-1, group) != 0)
		return errno;
	if (S_ISDIR(found.st_mode))
		share_by_default(path);
	needed = S_ISDIR(found.st_mode) ? SPW_SHARED_MODE : S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP;
	/* The other user's files are shared already, and only their owner may set their mode. */
	if ((found.st_mode & needed) == needed)
		return 0;
	return chmod(path, needed) == 0 ? 0 : errno;
}

int spw_local_share(struct spw_env *env, const char *path, gid_t group)
{
	int cause = spw_local_begin(env, SPW_IO_PERMIT, path);

	return cause != 0 ? cause : share(path, group);
}

static bool lies_directly_in(const char *path, const char *directory)
{
	return spw_starts_with(path, directory) && strrchr(path, '/') == path + strlen(directory);
}

/* The directory itself tells whether it is shared, so workers on any host need no setting. */
int spw_local_follow_sharing(struct spw_env *env, const char *path)
{
	struct stat directory;

	if (env->directory == NULL || !lies_directly_in(path, env->directory))
		return 0;
	if (stat(env->directory, &directory) != 0)
		return errno;
	if ((directory.st_mode & ~(mode_t)S_IFMT) != SPW_SHARED_MODE)
		return 0;
	return unless_impossible(share(path, directory.st_gid));
}
