/*
 * Invariant: files go in an order that leaves a usable directory after any crash. First go the
 * runs, then the database, and last the lock file, which marks the directory as ours.
 */
#include "engine/checkpoint/workdir.h"

#include "engine/checkpoint/address.h"
#include "engine/checkpoint/journal.h"
#include "engine/checkpoint/status.h"
#include "engine/checkpoint/workdir_lock.h"
#include "engine/checkpoint/workdir_names.h"
#include "formats/output/output.h"
#include "spill/fs/local.h"
#include "spill/hash.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

static int make_if_absent(struct spw_env *env, const char *path)
{
	struct spw_path_status status;
	int cause = spw_try_examine(env, path, SPW_FOLLOW_LINKS, &status);

	if (cause == ENOENT)
		cause = spw_try_make_directory(env, path, ACCESSPERMS);
	return spw_io_result(env, cause == EEXIST ? 0 : cause, "creating the work-dir", path);
}

static int make_parent(struct spw_env *env, const char *parent)
{
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/", parent);

	for (char *end = path; rc == SPW_OK && (end = strchr(end + 1, '/')) != NULL;) {
		*end = '\0';
		rc = make_if_absent(env, path);
		*end = '/';
	}
	return rc;
}

static int take(struct spw_workdir *workdir, struct spw_env *env, const char *path,
		enum spw_patience patience)
{
	int lock = -1;
	int rc = spw_workdir_lock(env, path, patience, &lock);

	if (rc < 0)
		return rc;
	*workdir = (struct spw_workdir){ .env = env,
					 .path = spw_format(env, "%s", path),
					 .lock = lock };
	if (workdir->path != NULL)
		return SPW_OK;
	spw_workdir_unlock(env, &workdir->lock);
	return SPW_EMEMORY;
}

static int take_mirror(struct spw_workdir *workdir, struct spw_env *env, const char *url)
{
	char path[PATH_MAX];
	int rc = spw_workdir_locate(env, path, NULL, url);

	if (rc == SPW_OK)
		rc = take(workdir, env, path, SPW_WAIT_A_MOMENT);
	if (rc < 0)
		return rc;
	rc = spw_mirror_open(&workdir->mirror, env, url, workdir->path);
	if (rc < 0) {
		/* Nothing here is needed: it only spares downloads. */
		struct spw_error error = env->error;

		spw_mirror_close(workdir->mirror);
		workdir->mirror = NULL;
		(void)spw_workdir_remove(workdir, env);
		env->error = error;
	}
	return rc;
}

int spw_workdir_take(struct spw_workdir *workdir, struct spw_env *env, const char *path)
{
	return spw_path_is_local(path) ? take(workdir, env, path, SPW_WAIT_A_MOMENT)
				       : take_mirror(workdir, env, path);
}

static int claim_for_output(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
			    const char *output)
{
	char path[PATH_MAX];
	int rc = spw_workdir_locate(env, path, parent, output);

	return rc < 0 ? rc : spw_workdir_take(workdir, env, path);
}

/* Copies of a job take the first free number, so each can be resumed. */
static int claim_numbered(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
			  uint64_t job)
{
	int rc = SPW_EBUSY;

	for (unsigned copy = 0; rc == SPW_EBUSY; copy++) {
		char path[PATH_MAX];

		rc = spw_workdir_locate_copy(env, path, parent, job, copy);
		if (rc == SPW_OK && !spw_path_is_local(path))
			return take_mirror(workdir, env, path);
		if (rc == SPW_OK)
			rc = take(workdir, env, path, SPW_GIVE_WAY);
	}
	return rc;
}

/* Only the holder of the lock may do this: a running job's directory may be shared. */
static int make_private(struct spw_env *env, const char *path)
{
	struct spw_path_status status;
	int rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);

	/* A failure is no error, as some file systems have no modes. */
	if (rc == SPW_OK && (status.mode & ACCESSPERMS) != S_IRWXU)
		(void)spw_local_set_mode(env, path, S_IRWXU);
	return rc;
}

static int move_in(struct spw_workdir *workdir, struct spw_env *env)
{
	enum spw_mount_kind mount;
	int cause = spw_local_mount_kind(env, workdir->path, &mount);
	int rc = spw_io_result(env, cause, "examining", workdir->path);

	workdir->on_network = mount == SPW_MOUNT_NETWORK;
	if (rc == SPW_OK)
		rc = make_private(env, workdir->path);
	/* The lock file must be durable before any other file is. */
	return rc < 0 ? rc : spw_directory_sync(env, workdir->path);
}

static int make_address(struct spw_env *env, const char *parent, const struct spw_job_name *name,
			struct spw_address *address)
{
	const char *folder = name->folder != NULL ? name->folder : ".";
	struct spw_path_parts output;
	int cause = 0;

	address->name = name->movable;
	if (name->output != NULL) {
		cause = spw_path_split(name->output, &output);
		address->name = spw_hash(output.name, strlen(output.name), 0);
		folder = output.directory;
	}
	if (cause == 0)
		cause = spw_local_resolve(env, folder, address->folder);
	return cause != 0 ? cause : spw_local_resolve(env, parent, address->parent);
}

/* If this fails, the job starts afresh in a directory of its own. */
static void adopt_if_moved(struct spw_env *env, const char *parent, const struct spw_job_name *name,
			   const struct spw_address *address)
{
	struct spw_path_status status;
	char found[PATH_MAX];
	char path[PATH_MAX];
	int rc = name->output != NULL ? spw_workdir_locate(env, path, parent, name->output)
				      : spw_workdir_locate_copy(env, path, parent, name->exact, 0);

	if (rc == SPW_OK && spw_try_examine(env, path, SPW_KEEP_LINKS, &status) == ENOENT &&
	    spw_address_find(env, address, found) == SPW_OK)
		(void)spw_try_rename(env, found, path);
}

int spw_workdir_open(struct spw_workdir *workdir, struct spw_env *env, const char *parent,
		     const struct spw_job_name *name)
{
	const char *output = name->output;
	const char *chosen = parent != NULL && *parent != '\0' ? parent : NULL;
	const char *home = chosen != NULL ? chosen : spw_temporary_folder();
	bool lies_by_output = chosen == NULL && output != NULL && spw_path_is_local(output);
	struct spw_address address;
	bool has_address;
	int rc;

	*workdir = (struct spw_workdir){ 0 };
	if (!lies_by_output && !spw_path_is_local(home) &&
	    (chosen == NULL || !spw_can_mirror(env, home)))
		return spw_error_set(&env->error, SPW_EINVAL,
				     "the work-dir cannot be %.*s://...; name a local directory, "
				     "or give s3://... as --work-dir",
				     (int)spw_scheme_length(home), home);
	rc = chosen != NULL && spw_path_is_local(chosen) ? make_parent(env, chosen) : SPW_OK;
	has_address = rc == SPW_OK && !lies_by_output && spw_path_is_local(home) &&
		      make_address(env, home, name, &address) == 0;
	if (has_address)
		adopt_if_moved(env, chosen, name, &address);
	if (rc == SPW_OK)
		rc = output != NULL ? claim_for_output(workdir, env, chosen, output)
				    : claim_numbered(workdir, env, chosen, name->exact);
	if (rc == SPW_OK)
		rc = move_in(workdir, env);
	if (rc == SPW_OK && has_address)
		rc = spw_address_write(env, &address, workdir->path);
	if (rc < 0) {
		spw_workdir_close(workdir, env);
		return rc;
	}
	env->directory = workdir->path;
	spw_workdir_show_progress(workdir, NULL);
	return SPW_OK;
}

static int share_run(struct spw_env *env, const char *path, const char *name, void *group)
{
	int cause = 0;

	if (spw_work_file_of(name) == SPW_WORK_RUN)
		cause = spw_local_share(env, path, *(const gid_t *)group);
	/* Only its owner may change a file, and what another member wrote is shared already. */
	return spw_io_result(env, cause == EPERM ? 0 : cause, "sharing", path);
}

int spw_workdir_share(struct spw_workdir *workdir, gid_t group)
{
	struct spw_env *env = workdir->env;
	int cause = spw_local_share(env, workdir->path, group);

	if (cause == 0)
		return spw_entries_visit(env, workdir->path, share_run, &group);
	spw_io_fail(env, cause, "giving the work-group access to", workdir->path);
	if (cause == EPERM)
		spw_error_advise(&env->error, "name a group that you belong to");
	return SPW_EIO;
}

void spw_workdir_show_progress(struct spw_workdir *workdir, const struct spw_progress *progress)
{
	if (workdir->path != NULL)
		spw_status_write(workdir->env, workdir->path, progress);
}

struct sweep {
	spw_workdir_keep *keep;
	void *argument;
	bool saw_foreign;
};

static int sweep_entry(struct spw_env *env, const char *path, const char *name, void *argument)
{
	struct sweep *sweep = argument;
	enum spw_work_file kind = spw_work_file_of(name);

	sweep->saw_foreign |= kind == SPW_WORK_FOREIGN;
	if (kind == SPW_WORK_SCRATCH || (kind == SPW_WORK_NOTE && sweep->keep == NULL))
		return spw_tree_remove(env, path);
	if (kind != SPW_WORK_RUN && kind != SPW_WORK_STAGED)
		return SPW_OK;
	if (sweep->keep != NULL && sweep->keep(sweep->argument, strtoull(name, NULL, 16)))
		return SPW_OK;
	return kind == SPW_WORK_RUN ? spw_path_remove(env, path) : spw_staged_remove(env, path);
}

int spw_workdir_sweep(struct spw_workdir *workdir, struct spw_env *env, spw_workdir_keep *keep,
		      void *argument)
{
	struct sweep sweep = { .keep = keep, .argument = argument };

	assert(workdir->lock >= 0);
	return spw_entries_visit(env, workdir->path, sweep_entry, &sweep);
}

static int remove_file(struct spw_env *env, const char *directory, const char *name)
{
	char path[PATH_MAX];
	int rc = spw_path_format(env, path, "%s/%s", directory, name);

	return rc < 0 ? rc : spw_path_remove(env, path);
}

static int remove_work(struct spw_env *env, const char *path, struct sweep *sweep)
{
	int rc = spw_entries_visit(env, path, sweep_entry, sweep);

	/* The user may have removed the directory already. */
	if (rc == SPW_EIO && env->error.system_error == ENOENT)
		return SPW_OK;
	if (rc == SPW_OK)
		rc = remove_file(env, path, SPW_STATUS_NAME);
	if (rc == SPW_OK)
		rc = spw_journal_remove(env, path);
	if (rc < 0)
		return rc;
	/* The database goes even if the sync fails, since its runs are gone. */
	(void)spw_directory_sync(env, path);
	return remove_file(env, path, SPW_DB_NAME);
}

static int remove_emptied(struct spw_workdir *workdir, struct spw_env *env)
{
	int rc = remove_file(env, workdir->path, SPW_LOCK_NAME);
	int cause;

	if (rc < 0)
		return rc;
	/* NFS keeps a hidden name for a removed file while it is open. */
	spw_workdir_unlock(env, &workdir->lock);
	cause = spw_try_remove(env, workdir->path);
	/* If it is not empty, the next copy of the job has already moved in. */
	if (cause == ENOTEMPTY || cause == ENOENT)
		return SPW_OK;
	return spw_io_result(env, cause, "removing", workdir->path);
}

int spw_workdir_remove(struct spw_workdir *workdir, struct spw_env *env)
{
	struct sweep sweep = { 0 };
	int mirrored = SPW_OK;
	int rc;

	if (workdir->path == NULL)
		return SPW_OK;
	if (workdir->mirror != NULL)
		mirrored = spw_mirror_remove(workdir->mirror);
	workdir->mirror = NULL;
	rc = spw_mirror_disown_uploads(env, workdir->path);
	if (rc == SPW_OK)
		rc = remove_work(env, workdir->path, &sweep);
	/* A stranger's file keeps the directory, and the lock file keeps it usable. */
	if (rc == SPW_OK && !sweep.saw_foreign)
		rc = remove_emptied(workdir, env);
	spw_workdir_close(workdir, env);
	return rc < 0 ? rc : mirrored;
}

void spw_workdir_close(struct spw_workdir *workdir, struct spw_env *env)
{
	if (workdir->path == NULL)
		return;
	spw_mirror_close(workdir->mirror);
	if (env->directory == workdir->path)
		env->directory = NULL;
	spw_workdir_unlock(env, &workdir->lock);
	spw_delete(env, workdir->path);
	*workdir = (struct spw_workdir){ 0 };
}
