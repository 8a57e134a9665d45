/*
 * engine/checkpoint/workdir.c - naming, locking and emptying a work directory.
 *
 * The lock is an open file description's, on an empty file: it dies with its last holder,
 * keeps out a second job of the same process, and can be seen without being taken. That
 * file is also what marks a directory as ours, so it is made first and removed last,
 * with a sync between, so that a power loss keeps that order too.
 */
#include "engine/checkpoint/workdir.h"

#include "engine/checkpoint/db.h"
#include "engine/checkpoint/scratch.h"
#include "formats/output/destination.h"
#include "spill/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define LOCK_NAME "lock"
#define LOCK_PATIENCE 1.0 /* seconds */
#define LOCK_PAUSE_NS 5000000
#define ID_DIGITS 16
#define LONGEST_PATH (PATH_MAX - 64) /* leaves room for the names of its files */

enum kind { FOREIGN, LOCK, STATUS, STORE, RUN, STAGED, SCRATCH, KINDS };

struct census {
	size_t count[KINDS];
};

static bool ends_with(const char *name, const char *suffix)
{
	size_t size = strlen(name);

	return size >= strlen(suffix) && strcmp(name + size - strlen(suffix), suffix) == 0;
}

static enum kind kind_of(const char *name)
{
	if (strspn(name, "0123456789abcdef") == ID_DIGITS) {
		if (strcmp(name + ID_DIGITS, SPW_SEGMENT_SUFFIX) == 0)
			return RUN;
		if (strcmp(name + ID_DIGITS, SPW_STAGED_SUFFIX) == 0)
			return STAGED;
	}
	if (strcmp(name, LOCK_NAME) == 0)
		return LOCK;
	if (strcmp(name, SPW_STATUS_NAME) == 0)
		return STATUS;
	if (strcmp(name, SPW_DB_NAME) == 0)
		return STORE;
	return ends_with(name, SPW_SCRATCH_SUFFIX) ? SCRATCH : FOREIGN;
}

/* False, with errno set, if the path would be too long. */
static bool join(char *path, const char *directory, const char *name)
{
	const char *separator = ends_with(directory, "/") ? "" : "/";
	int size = snprintf(path, PATH_MAX, "%s%s%s", directory, separator, name);

	errno = ENAMETOOLONG;
	return size >= 0 && size < PATH_MAX;
}

/* SPW_DONE if the directory is gone, as a finishing job's may be at any moment. */
static int visit_entries(struct spw_env *env, const char *path, spw_entry_fn *visit, void *argument)
{
	int rc = spw_entries_visit(env, path, visit, argument);

	return rc == SPW_EIO && env->error.system_error == ENOENT ? SPW_DONE : rc;
}

static int count_entry(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct census *census = argument;

	(void)env;
	(void)path;
	census->count[kind_of(name)]++;
	return SPW_OK;
}

static bool find_lock(const char *directory, struct stat *lock)
{
	char path[PATH_MAX];

	return join(path, directory, LOCK_NAME) && lstat(path, lock) == 0 &&
	       S_ISREG(lock->st_mode) && lock->st_size == 0;
}

static int open_lock(const char *directory, int flags)
{
	char path[PATH_MAX];

	if (!join(path, directory, LOCK_NAME))
		return -1;
	return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

bool spw_workdir_locked(const char *path)
{
	struct flock range = { .l_type = F_WRLCK };
	int lock = open_lock(path, O_RDONLY);
	bool locked;

	if (lock < 0)
		return false;
	locked = fcntl(lock, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
	(void)close(lock);
	return locked;
}

bool spw_workdir_holds_job(struct spw_env *env, const char *path)
{
	struct census census = { 0 };
	struct stat file;

	if (!ends_with(path, SPW_WORKDIR_SUFFIX) || lstat(path, &file) != 0 ||
	    !S_ISDIR(file.st_mode) || file.st_uid != geteuid() || !find_lock(path, &file) ||
	    visit_entries(env, path, count_entry, &census) != SPW_OK)
		return false;
	return census.count[FOREIGN] == 0 || census.count[STATUS] + census.count[STORE] > 0;
}

static int refuse(struct spw_env *env, const char *path, const char *reason)
{
	return spw_error_set(&env->error, SPW_EIO,
			     "cannot work in %s: %s; move it away, or choose another work-dir",
			     path, reason);
}

/*
 * Jobs may come and go while the directory is listed, but their files exist only while
 * their lock file does. So a file is a stranger's if it is there before and after a look
 * that finds no lock. Names that nobody else would choose are ours anyway, and so are
 * the rest of our names beside a sound status file.
 */
static int check_entry(struct spw_env *env, const char *path, const char *name, void *directory)
{
	enum kind kind = kind_of(name);
	struct stat file;
	bool stranger;
	int fd;

	if (kind == STORE || kind == RUN || kind == STAGED ||
	    (kind != FOREIGN && kind != LOCK && spw_workdir_owner(directory) > 0))
		return SPW_OK;
	fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return spw_error_system(&env->error, errno, "examining %s", path);
	stranger = !find_lock(directory, &file) && fstat(fd, &file) == 0 && file.st_nlink > 0;
	(void)close(fd);
	return stranger ? refuse(env, directory, "it holds files that are not spillway's") : SPW_OK;
}

/* SPW_DONE if a finishing job has just removed it. */
static int make_directory(struct spw_env *env, const char *path)
{
	struct stat found;
	struct stat lock;
	int rc;

	if (mkdir(path, 0700) == 0)
		return SPW_OK;
	if (errno != EEXIST)
		return spw_error_system(&env->error, errno, "creating the work directory %s", path);
	if (lstat(path, &found) != 0)
		return errno == ENOENT ? SPW_DONE
				       : spw_error_system(&env->error, errno, "examining %s", path);
	if (S_ISLNK(found.st_mode))
		return refuse(env, path, "it is a symbolic link");
	if (!S_ISDIR(found.st_mode))
		return refuse(env, path, "it is not a directory");
	if (found.st_uid != geteuid())
		return refuse(env, path, "it belongs to another user");
	rc = find_lock(path, &lock) ? SPW_OK : visit_entries(env, path, check_entry, (void *)path);
	if (rc == SPW_OK && (found.st_mode & 0777) != 0700)
		(void)chmod(path, 0700); /* some file systems have no modes */
	return rc;
}

/* SPW_DONE if the directory or its lock file went away meanwhile. */
static int try_lock(struct spw_env *env, const char *path, int *lock)
{
	struct flock range = { .l_type = F_WRLCK };
	struct stat held;
	struct stat named;
	int rc = make_directory(env, path);

	if (rc != SPW_OK)
		return rc;
	*lock = open_lock(path, O_RDWR | O_CREAT);
	if (*lock < 0)
		return errno == ENOENT ? SPW_DONE
				       : spw_error_system(&env->error, errno, "locking %s", path);
	if (fcntl(*lock, F_OFD_SETLK, &range) != 0 || fstat(*lock, &held) != 0)
		rc = errno == EAGAIN || errno == EACCES
			     ? SPW_EBUSY
			     : spw_error_system(&env->error, errno, "locking %s", path);
	else if (!find_lock(path, &named) || named.st_ino != held.st_ino)
		rc = SPW_DONE;
	if (rc != SPW_OK)
		(void)close(*lock);
	return rc;
}

static bool owner_is_alive(const char *path)
{
	int64_t owner = spw_workdir_owner(path);

	return owner > 0 && kill((pid_t)owner, 0) == 0;
}

/* The workers of a killed job hold its lock until they are gone, so it is worth a wait. */
static int claim(struct spw_workdir *workdir, struct spw_env *env, const char *path,
		 bool wait_for_living)
{
	const struct timespec pause = { .tv_nsec = LOCK_PAUSE_NS };
	double deadline = spw_now() + LOCK_PATIENCE;
	int lock = -1;
	int rc;

	if (strlen(path) > LONGEST_PATH)
		return spw_error_system(&env->error, ENAMETOOLONG, "creating %.200s", path);
	while ((rc = try_lock(env, path, &lock)) == SPW_DONE || rc == SPW_EBUSY) {
		if (spw_now() > deadline ||
		    (rc == SPW_EBUSY && !wait_for_living && owner_is_alive(path)))
			return spw_error_set(&env->error, SPW_EBUSY,
					     "a job is already running in %s; "
					     "wait for it, or stop it",
					     path);
		(void)nanosleep(&pause, NULL);
	}
	if (rc < 0)
		return rc;
	*workdir = (struct spw_workdir){ .path = spw_format(env, "%s", path), .lock = lock };
	if (workdir->path != NULL)
		return SPW_OK;
	(void)close(lock);
	return (int)env->error.code;
}

int spw_workdir_claim(struct spw_workdir *workdir, struct spw_env *env, const char *path)
{
	return claim(workdir, env, path, true);
}

/* `name` in the real `directory`. False, with errno set, if there is no such path. */
static bool resolve_in(char *path, const char *directory, const char *name)
{
	char real[PATH_MAX];

	return realpath(directory, real) != NULL && join(path, real, name);
}

/* The one spelling of an output, which need not exist, and which may be a link. */
static bool resolve_output(char *path, const char *output)
{
	char trimmed[PATH_MAX];
	size_t size = strlen(output);
	char *slash;
	const char *name;

	while (size > 1 && output[size - 1] == '/')
		size--;
	errno = ENAMETOOLONG;
	if (size >= PATH_MAX)
		return false;
	memcpy(trimmed, output, size);
	trimmed[size] = '\0';
	slash = strrchr(trimmed, '/');
	name = slash != NULL ? slash + 1 : trimmed;
	if (*name == '\0' || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return realpath(trimmed, path) != NULL;
	if (slash == NULL)
		return resolve_in(path, ".", name);
	*slash = '\0';
	return resolve_in(path, slash == trimmed ? "/" : trimmed, name);
}

int spw_workdir_locate(struct spw_env *env, char *path, const char *parent, const char *output)
{
	char real[PATH_MAX];
	char name[NAME_MAX + 1];
	char *slash;
	uint64_t hash;

	if (!resolve_output(real, output))
		return spw_error_system(&env->error, errno, "finding the directory of %s", output);
	hash = spw_hash(real, strlen(real), 0);
	slash = strrchr(real, '/');
	/* The hash also serves an output whose name leaves no room for the suffix. */
	if (parent != NULL ||
	    snprintf(name, sizeof(name), "%s" SPW_WORKDIR_SUFFIX, slash + 1) > NAME_MAX)
		(void)snprintf(name, sizeof(name), "%016" PRIx64 SPW_WORKDIR_SUFFIX, hash);
	slash[1] = '\0';
	if (!resolve_in(path, parent != NULL ? parent : real, name))
		return spw_error_system(&env->error, errno, "finding %s",
					parent != NULL ? parent : real);
	return SPW_OK;
}

const char *spw_temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder != NULL && *folder != '\0' ? folder : "/var/tmp";
}

static int make_parent(struct spw_env *env, const char *parent)
{
	char *path = spw_format(env, "%s/", parent);
	int rc = SPW_OK;

	if (path == NULL)
		return (int)env->error.code;
	for (char *end = strchr(path + 1, '/'); end != NULL && rc == SPW_OK;
	     end = strchr(end + 1, '/')) {
		*end = '\0';
		if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
			rc = spw_error_system(&env->error, errno, "creating the work-dir %s", path);
		*end = '/';
	}
	spw_delete(env, path);
	return rc;
}

/* Copies of a job take the first free number, so each can be resumed. */
static int claim_numbered(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
			  uint64_t job)
{
	int rc = SPW_EBUSY;

	for (unsigned copy = 0; rc == SPW_EBUSY; copy++) {
		char path[PATH_MAX];
		char name[NAME_MAX + 1];

		(void)snprintf(name, sizeof(name), "%016" PRIx64 "-%u-%u" SPW_WORKDIR_SUFFIX, job,
			       (unsigned)geteuid(), copy);
		if (!resolve_in(path, parent, name))
			return spw_error_system(&env->error, errno,
						"creating a work directory in %s", parent);
		rc = claim(workdir, env, path, false);
	}
	return rc;
}

int spw_workdir_open(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
		     const char *output, uint64_t name)
{
	char path[PATH_MAX];
	int rc = SPW_OK;

	*workdir = (struct spw_workdir){ 0 };
	if (parent != NULL && *parent == '\0')
		parent = NULL;
	if (parent != NULL)
		rc = make_parent(env, parent);
	if (rc == SPW_OK && output != NULL)
		rc = spw_workdir_locate(env, path, parent, output);
	if (rc < 0)
		return rc;
	if (output != NULL)
		rc = spw_workdir_claim(workdir, env, path);
	else
		rc = claim_numbered(workdir, env, parent != NULL ? parent : spw_temporary_folder(),
				    name);
	if (rc == SPW_OK)
		rc = spw_directory_sync(env, workdir->path);
	if (rc < 0) {
		spw_workdir_close(workdir, env);
		return rc;
	}
	env->directory = workdir->path;
	spw_workdir_publish(workdir, NULL);
	return SPW_OK;
}

struct sweep {
	spw_workdir_keep *keep;
	void *argument;
	bool saw_foreign;
};

static int sweep_entry(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct sweep *sweep = argument;
	enum kind kind = kind_of(name);

	sweep->saw_foreign |= kind == FOREIGN;
	if (kind == SCRATCH)
		return spw_scratch_remove(env, path);
	if (kind != RUN && kind != STAGED)
		return SPW_OK;
	if (sweep->keep != NULL && sweep->keep(sweep->argument, strtoull(name, NULL, 16)))
		return SPW_OK;
	return kind == RUN ? spw_path_remove(env, path) : spw_staged_remove(env, path);
}

int spw_workdir_sweep(struct spw_workdir *workdir, struct spw_env *env, spw_workdir_keep *keep,
		      void *argument)
{
	struct sweep sweep = { .keep = keep, .argument = argument };

	return spw_entries_visit(env, workdir->path, sweep_entry, &sweep);
}

static int remove_file(struct spw_env *env, const char *directory, const char *name)
{
	char path[PATH_MAX];

	if (!join(path, directory, name))
		return spw_error_system(&env->error, errno, "removing %s", name);
	return spw_path_remove(env, path);
}

int spw_workdir_remove(struct spw_workdir *workdir, struct spw_env *env)
{
	struct sweep sweep = { 0 };
	const char *path = workdir->path;
	int rc;

	if (path == NULL)
		return SPW_OK;
	rc = visit_entries(env, path, sweep_entry, &sweep);
	if (rc >= 0)
		rc = remove_file(env, path, SPW_STATUS_NAME);
	/* A failure is no reason to leave a store whose runs are gone. */
	if (rc >= 0)
		(void)spw_directory_sync(env, path);
	if (rc >= 0)
		rc = remove_file(env, path, SPW_DB_NAME);
	/* A stranger's file keeps the directory, and the lock file keeps it usable. */
	if (rc >= 0 && !sweep.saw_foreign) {
		rc = remove_file(env, path, LOCK_NAME);
		/* NFS keeps a hidden name for a removed file while it is open. */
		(void)close(workdir->lock);
		workdir->lock = -1;
		/* If it is not empty, the next copy of the job has already moved in. */
		if (rc >= 0 && rmdir(path) != 0 && errno != ENOTEMPTY && errno != ENOENT)
			rc = spw_error_system(&env->error, errno, "removing %s", path);
	}
	spw_workdir_close(workdir, env);
	return rc < 0 ? rc : SPW_OK;
}

void spw_workdir_close(struct spw_workdir *workdir, struct spw_env *env)
{
	if (workdir->path == NULL)
		return;
	if (env->directory == workdir->path)
		env->directory = NULL;
	if (workdir->lock >= 0)
		(void)close(workdir->lock);
	spw_delete(env, workdir->path);
	*workdir = (struct spw_workdir){ 0 };
}
