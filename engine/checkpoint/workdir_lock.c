/*
 * The lock lies on an empty file and belongs to the coordinator's open descriptor. So it dies
 * with the coordinator, keeps out a second job of the same process, and can be seen without being
 * taken. Workers close their copy of the descriptor as they start, unless they write the output.
 *
 * Where the file system has no locks, the coordinator binds a socket to an abstract name made
 * from the directory's path. That behaves alike, but only among the jobs of one host.
 *
 * Invariant: the lock file marks a directory as ours, so it is made first and removed last.
 */
#include "engine/checkpoint/workdir_lock.h"

#include "engine/checkpoint/status.h"
#include "engine/checkpoint/workdir_names.h"
#include "spill/fs/local.h"
#include "spill/hash.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_SECONDS 1.0
#define PAUSE_NANOSECONDS 5000000
#define LONGEST_PATH (PATH_MAX - 64) /* leaves room for the names of its files */

/* Whose directory it is. Down to refuse(), functions return 0 or an errno. */

/* ENOENT unless there is a file that can be a lock of ours. */
static int find_lock(struct spw_env *env, const char *directory, struct spw_path_status *lock)
{
	char path[PATH_MAX];
	int cause = spw_path_join(path, directory, SPW_LOCK_NAME);

	if (cause == 0)
		cause = spw_try_examine(env, path, SPW_KEEP_LINKS, lock);
	return cause == 0 && (lock->kind != SPW_PATH_FILE || lock->size > 0) ? ENOENT : cause;
}

/* By the descriptor of a file that this call has made, so that nobody can slip in another. */
static int learn_owner_of_new_files(struct spw_env *env, const char *directory, uid_t *owner)
{
	struct spw_path_status status = { 0 };
	struct spw_file file;
	char name[NAME_MAX + 1];
	char path[PATH_MAX];
	int cause;

	(void)snprintf(name, sizeof(name), "owner-%d-%.9f" SPW_SCRATCH_SUFFIX, (int)getpid(),
		       spw_now());
	cause = spw_path_join(path, directory, name);
	if (cause == 0)
		cause = spw_try_open(env, &file, path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
	if (cause != 0)
		return cause;
	cause = spw_try_examine_file(env, &file, &status);
	*owner = status.owner;
	spw_file_release(env, &file);
	(void)spw_try_remove(env, path);
	return cause;
}

/*
 * EACCES if the directory is another user's. NFS with root_squash and CIFS show our files under
 * another owner than ourselves, so the test is whether a new file of ours gets the same one.
 */
static int check_owner(struct spw_env *env, const char *directory, uid_t owner)
{
	uid_t ours = geteuid();
	int cause = owner == ours ? 0 : learn_owner_of_new_files(env, directory, &ours);

	return cause == 0 && owner != ours ? EACCES : cause;
}

static int refuse(struct spw_env *env, const char *path, const char *reason)
{
	return spw_error_set(&env->error, SPW_EIO,
			     "cannot work in %s: %s; move it away, or choose another work-dir",
			     path, reason);
}

/* A finishing job may remove its directory at any moment. Locking then starts again. */
static int unless_gone(struct spw_env *env, int cause, const char *doing, const char *path)
{
	return cause == ENOENT ? SPW_DONE : spw_io_result(env, cause, doing, path);
}

/* Only spillway makes checkpoint.mdb, ID.run and ID.staged. Other names count as ours only beside a
 * sound status file. */
static bool is_surely_ours(struct spw_env *env, const char *directory, enum spw_work_file kind)
{
	if (kind == SPW_WORK_DB || kind == SPW_WORK_RUN || kind == SPW_WORK_STAGED)
		return true;
	return (kind == SPW_WORK_STATUS || kind == SPW_WORK_SCRATCH) &&
	       spw_status_read(env, directory).process > 0;
}

/*
 * Jobs may come and go while the directory is listed, but their files exist only while their
 * lock file does. So a file is a stranger's if it exists both before and after a look that finds
 * no lock file.
 */
static int check_entry(struct spw_env *env, const char *path, const char *name, void *directory)
{
	struct spw_path_status status;
	struct spw_file file;
	bool is_strange = false;
	int cause;

	if (is_surely_ours(env, directory, spw_work_file_of(name)))
		return SPW_OK;
	cause = spw_try_open(env, &file, path, O_PATH | O_NOFOLLOW, 0);
	if (cause == 0 && (cause = find_lock(env, directory, &status)) == ENOENT) {
		cause = spw_try_examine_file(env, &file, &status);
		is_strange = cause == 0 && status.links > 0;
	}
	spw_file_release(env, &file);
	if (is_strange)
		return refuse(env, directory, "it holds files that are not spillway's");
	return unless_gone(env, cause, "examining", path);
}

static int check_contents(struct spw_env *env, const char *path)
{
	struct spw_path_status lock;
	int cause = find_lock(env, path, &lock);
	int rc;

	if (cause != ENOENT)
		return spw_io_result(env, cause, "examining", path);
	rc = spw_entries_visit(env, path, check_entry, (void *)path);
	return rc == SPW_EIO && env->error.system_error == ENOENT ? SPW_DONE : rc;
}

/* SPW_DONE if a finishing job has just removed it. */
static int make_directory(struct spw_env *env, const char *path)
{
	struct spw_path_status found;
	int cause = spw_try_make_directory(env, path, S_IRWXU);
	int rc;

	if (cause != EEXIST)
		return spw_io_result(env, cause, "creating the work directory", path);
	cause = spw_try_examine(env, path, SPW_KEEP_LINKS, &found);
	if (cause != 0)
		return unless_gone(env, cause, "examining", path);
	if (found.kind == SPW_PATH_LINK)
		return refuse(env, path, "it is a symbolic link");
	if (found.kind != SPW_PATH_DIRECTORY)
		return refuse(env, path, "it is not a directory");
	cause = check_owner(env, path, found.owner);
	if (cause == EACCES)
		return refuse(env, path, "it belongs to another user");
	rc = unless_gone(env, cause, "examining", path);
	return rc == SPW_OK ? check_contents(env, path) : rc;
}

/* Locking. These three return 0, EAGAIN if another job has the lock, or another errno. */

/* Nothing listens on the socket, so nobody can connect to it. */
static int bind_name(struct spw_env *env, const char *directory, struct spw_file *holder)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char real[PATH_MAX];
	int cause = spw_local_resolve(env, directory, real);
	int fd;

	if (cause != 0)
		return cause;
	(void)snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "spillway-%016" PRIx64,
		       spw_hash(real, strlen(real), 0));
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return errno;
	*holder = (struct spw_file){ .path = directory, .fd = fd };
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return 0;
	return errno == EADDRINUSE ? EAGAIN : errno;
}

/* The lock is worthless if its last holder removed the file before we got it. That is ENOENT. */
static int check_still_named(struct spw_env *env, const char *directory, struct spw_file *file)
{
	struct spw_path_status held;
	struct spw_path_status named;
	int cause = spw_try_examine_file(env, file, &held);

	if (cause == 0)
		cause = find_lock(env, directory, &named);
	return cause == 0 && !spw_same_file(named.id, held.id) ? ENOENT : cause;
}

static int take_lock(struct spw_env *env, const char *directory, int *lock)
{
	const int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK;
	struct spw_file file = { 0 };
	struct spw_file stand_in = { 0 };
	struct spw_file *holder = &file;
	char path[PATH_MAX];
	int cause = spw_path_join(path, directory, SPW_LOCK_NAME);

	if (cause == 0)
		cause = spw_try_open(env, &file, path, flags, S_IRUSR | S_IWUSR);
	if (cause == 0 && (cause = spw_local_lock(env, &file)) == ENOTSUP) {
		holder = &stand_in;
		cause = bind_name(env, directory, holder);
	}
	if (cause == 0)
		cause = check_still_named(env, directory, &file);
	if (cause == 0) {
		*lock = holder->fd;
		*holder = (struct spw_file){ 0 };
	}
	spw_file_release(env, &file);
	spw_file_release(env, &stand_in);
	return cause;
}

/* SPW_DONE if the directory or its lock file went away meanwhile. */
static int try_claim(struct spw_env *env, const char *path, int *lock)
{
	int rc = make_directory(env, path);
	int cause;

	if (rc != SPW_OK)
		return rc;
	cause = take_lock(env, path, lock);
	return cause == EAGAIN ? SPW_EBUSY : unless_gone(env, cause, "locking", path);
}

static bool holder_is_alive(struct spw_env *env, const char *path)
{
	int64_t process = spw_status_read(env, path).process;

	return process > 0 && kill((pid_t)process, 0) == 0;
}

/* A job that was just killed keeps its lock until the kernel has closed its files. */
int spw_workdir_lock(struct spw_env *env, const char *path, enum spw_patience patience, int *lock)
{
	const struct timespec pause = { .tv_nsec = PAUSE_NANOSECONDS };
	double deadline = spw_now() + PATIENCE_SECONDS;
	int rc;

	assert(spw_path_is_local(path));
	if (strlen(path) > LONGEST_PATH)
		return spw_io_result(env, ENAMETOOLONG, "creating", path);
	while ((rc = try_claim(env, path, lock)) == SPW_DONE || rc == SPW_EBUSY) {
		if (spw_now() > deadline ||
		    (rc == SPW_EBUSY && patience == SPW_GIVE_WAY && holder_is_alive(env, path)))
			return spw_error_set(&env->error, SPW_EBUSY,
					     "a job is already running in %s; "
					     "wait for it, or stop it",
					     path);
		(void)nanosleep(&pause, NULL);
	}
	return rc;
}

void spw_workdir_unlock(struct spw_env *env, int *lock)
{
	struct spw_file file = { .path = SPW_LOCK_NAME, .fd = *lock };

	if (*lock >= 0)
		spw_file_release(env, &file);
	*lock = -1;
}

/* Looking on */

bool spw_workdir_locked(struct spw_env *env, const char *path)
{
	struct spw_file file = { 0 };
	struct spw_file stand_in = { 0 };
	char lock_path[PATH_MAX];
	int cause = spw_path_join(lock_path, path, SPW_LOCK_NAME);

	if (cause == 0)
		cause = spw_try_open(env, &file, lock_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
	if (cause == 0 && (cause = spw_local_test_lock(env, &file)) == ENOTSUP)
		cause = bind_name(env, path, &stand_in);
	spw_file_release(env, &stand_in);
	spw_file_release(env, &file);
	return cause == EAGAIN;
}

struct census {
	bool has_foreign;
	bool has_job; /* a status file or a database */
};

static bool count_entry(void *argument, const char *name)
{
	struct census *census = argument;
	enum spw_work_file kind = spw_work_file_of(name);

	census->has_foreign |= kind == SPW_WORK_FOREIGN;
	census->has_job |= kind == SPW_WORK_STATUS || kind == SPW_WORK_DB;
	return !census->has_job;
}

bool spw_workdir_holds_job(struct spw_env *env, const char *path)
{
	struct spw_path_status directory;
	struct spw_path_status lock;
	struct census census = { 0 };

	if (!spw_path_is_local(path) || !spw_ends_with(path, SPW_WORKDIR_SUFFIX))
		return false;
	if (spw_try_examine(env, path, SPW_KEEP_LINKS, &directory) != 0 ||
	    directory.kind != SPW_PATH_DIRECTORY || find_lock(env, path, &lock) != 0)
		return false;
	if (spw_try_list(env, path, count_entry, &census) != 0 ||
	    (census.has_foreign && !census.has_job))
		return false;
	return check_owner(env, path, directory.owner) == 0;
}
