/*
 * engine/checkpoint/mirror.h - a work directory's copy in an object store, which outlives the
 * machine.
 *
 * The job works in a local directory as ever. Every few seconds it *ships* its state in the
 * background: first the runs that the store lacks, then a snapshot (bundle.h), and then it commits
 * that snapshot by naming it in the manifest (lease.h). Every start begins from the committed
 * snapshot, and uses the local directory only to spare downloads.
 *
 * Invariants:
 *  - A committed snapshot's runs are all in the store.
 *  - No key but the manifest's is written by two starts, since ids are random for each.
 *  - A key is deleted only if the job's own commit has dropped it, or if it was listed before such
 * a commit and is not needed. So a job that was given up never deletes its successor's keys.
 */
#ifndef SPW_ENGINE_CHECKPOINT_MIRROR_H
#define SPW_ENGINE_CHECKPOINT_MIRROR_H

#include "spill/env.h"

struct spw_mirror;

/* Appends the ids of all segments that the committed database names, and sorts them. */
typedef int spw_run_lister(void *argument, struct spw_buffer *ids);

static inline bool spw_can_mirror(const struct spw_env *env, const char *url)
{
	const struct spw_remote_operations *remote = spw_remote_of(env, url);

	return remote != NULL && remote->registers != NULL && remote->uploads != NULL;
}

/*
 * Takes the lease. The local `directory` must be locked, and outlive the mirror. After a failure
 * `*result` is still to be closed.
 */
int spw_mirror_open(struct spw_mirror **result, struct spw_env *env, const char *url,
		    const char *directory);

const char *spw_mirror_url(const struct spw_mirror *mirror);

/* Puts the committed snapshot into the directory, in place of what that had. SPW_DONE if damaged.
 */
int spw_mirror_restore(struct spw_mirror *mirror);

struct spw_mirror_use {
	spw_run_lister *list_runs;
	void *argument;
	bool keeps_snapshot; /* the database is the one that was restored */
	bool has_nodes; /* they send their runs themselves, and all runs are read in the store */
};

/* Once the database is open: deletes what it does not need, and fetches its runs. */
int spw_mirror_begin(struct spw_mirror *mirror, const struct spw_mirror_use *use);

/* Records an output before its first upload, so that removing the mirror can abort its uploads. */
int spw_mirror_note_output(struct spw_mirror *mirror, const char *path, bool parts);

/* Fails if a shipment has, or the lease is lost. `*is_due` tells whether to ship again. */
int spw_mirror_tend(struct spw_mirror *mirror, bool *is_due);

/* Waits for the last shipment, and begins one of the present state. */
int spw_mirror_ship(struct spw_mirror *mirror, struct spw_file *database);
int spw_mirror_await(struct spw_mirror *mirror);

/* From now on, waiting ends after a moment. This is for a job that has been told to stop. */
void spw_mirror_hurry(struct spw_mirror *mirror, bool hurries);

/* Deletes runs that a commit of the database has dropped, here and there, once that is safe. */
int spw_mirror_drop_runs(struct spw_mirror *mirror, struct spw_slice ids);

/*
 * Both free the mirror. Closing accepts NULL, and removing also deletes all that is in the store.
 */
void spw_mirror_close(struct spw_mirror *mirror);
int spw_mirror_remove(struct spw_mirror *mirror);

/*
 * If `directory` is a mirror's, makes it forget its uploads. They belong to whoever holds the
 * lease, and so must not be aborted when the directory is removed.
 */
int spw_mirror_disown_uploads(struct spw_env *env, const char *directory);

#endif
