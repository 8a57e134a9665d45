/*
 * engine/checkpoint/db.c - the checkpoint database. docs/formats.md describes its file.
 *
 * Invariants:
 *  - A file is built under a scratch name and gets the real one when it is durable. So
 *    no crash leaves a file that looks damaged, and none is made until a commit needs it.
 *  - This process maps only a file that it built, or that its child has just built from
 *    checked entries. LMDB's own pages, free list included, are never taken on trust.
 */
#include "engine/checkpoint/db.h"

#include "engine/checkpoint/db_state.h"
#include "engine/checkpoint/snapshot.h"
#include "spill/fs/local.h"
#include "spill/run.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define GREATEST_JOURNALED (64 * SPW_KIB)
#define SECONDS_PER_SNAPSHOT 2.0

/* Followed by the tagged key, then the value and its checksum. */
struct change {
	uint64_t key_size;
	uint64_t stored_size; /* 0 removes the keys with this prefix */
};

/* LMDB's own descriptor, which only LMDB may close. */
static struct spw_file borrow_file(const struct spw_db *db)
{
	assert(db->lmdb != NULL);
	return (struct spw_file){ .path = db->published ? db->path : db->scratch_path,
				  .fd = db->fd };
}

/* Down to spw_db_failure(), functions return LMDB's codes. */

static int apply_changes(struct spw_txn *txn, const struct spw_buffer *changes)
{
	int code = 0;

	for (size_t at = 0; code == 0 && at < changes->size;) {
		struct change change;
		uint8_t *bytes = changes->data + at + sizeof(change);
		MDB_val key;
		MDB_val stored;

		memcpy(&change, changes->data + at, sizeof(change));
		key = (MDB_val){ change.key_size, bytes };
		stored = (MDB_val){ change.stored_size, bytes + change.key_size };
		code = stored.mv_size > 0 ? spw_txn_put(txn, key, stored)
					  : spw_txn_remove_prefix(txn, key);
		at += sizeof(change) + change.key_size + change.stored_size;
	}
	return code;
}

int spw_db_open_lmdb(MDB_env **lmdb, const char *path, size_t map_size, unsigned flags)
{
	int code = mdb_env_create(lmdb);

	if (code == 0)
		code = mdb_env_set_mapsize(*lmdb, map_size);
	if (code == 0)
		code = mdb_env_open(*lmdb, path, flags | MDB_NOSUBDIR | MDB_NOLOCK, 0600);
	return code;
}

static int attach(struct spw_db *db)
{
	int code;

	if (db->lmdb != NULL)
		return 0;
	if (spw_db_is_shared(db))
		code = spw_db_open_lmdb(&db->lmdb, db->live.path, db->map_size, MDB_NOSYNC);
	else if (db->published)
		code = spw_db_open_lmdb(&db->lmdb, db->path, db->map_size, 0);
	else if ((code = spw_try_remove(db->env, db->scratch_path)) == 0 || code == ENOENT)
		code = spw_db_open_lmdb(&db->lmdb, db->scratch_path, db->map_size, MDB_NOSYNC);
	if (code == 0)
		code = mdb_env_get_fd(db->lmdb, &db->fd);
	return code != 0 ? code : spw_local_close_on_exec(db->fd);
}

static int end_open(struct spw_db *db, bool commit)
{
	int code = spw_txn_end(&db->open, commit);

	db->open.handle = NULL;
	db->open.cursor = NULL;
	return code;
}

static void detach(struct spw_db *db)
{
	(void)end_open(db, false);
	mdb_env_close(db->lmdb);
	db->lmdb = NULL;
	db->fd = -1;
}

/* Mapping the file anew also drops the pages that were touched from this process's memory. */
static int remap(struct spw_db *db)
{
	return mdb_env_set_mapsize(db->lmdb, db->map_size);
}

static int try_applying(struct spw_db *db, const struct spw_buffer *changes)
{
	struct spw_txn *txn = &db->open;
	int code = 0;

	if (txn->handle == NULL) {
		*txn = (struct spw_txn){ 0 };
		code = spw_txn_begin(txn, db->lmdb, 0);
		if (code == 0)
			code = spw_txn_read_root(txn);
		if (code == MDB_NOTFOUND && !db->published)
			code = 0;
		db->durable_state = txn->root.checksums;
		/* A commit that reported a failure has gone through after all. */
		if (code == 0 && !spw_journal_is_empty(&db->journal) &&
		    db->journal.base != db->durable_state)
			spw_journal_clear(&db->journal);
		if (code == 0)
			code = apply_changes(txn, &db->journal.changes);
	}
	return code == 0 ? apply_changes(txn, changes) : code;
}

static int try_committing(struct spw_db *db, const struct spw_buffer *changes)
{
	int code = try_applying(db, changes);

	if (code == 0)
		code = spw_txn_write_root(&db->open);
	if (code == 0)
		code = end_open(db, true);
	if (code == 0) {
		struct spw_file file = borrow_file(db);

		/* A failure does no harm: an echo that lags behind is no sign of damage. */
		(void)spw_try_write(db->env, &file, &db->open.root.commits, sizeof(uint64_t),
				    SPW_DB_ECHO_OFFSET);
	}
	return code;
}

/* Tries again with a larger map, as long as that is what fails. */
static int persist(struct spw_db *db, int (*try)(struct spw_db *, const struct spw_buffer *),
		   const struct spw_buffer *changes)
{
	int code = attach(db);

	while (code == 0 && (code = try(db, changes)) != 0) {
		(void)end_open(db, false);
		if (code == MDB_MAP_FULL) {
			db->map_size *= 2;
			code = remap(db);
		}
	}
	return code;
}

/* LMDB calls every short write EIO. Writing on from the end brings out the real error. */
static int cause_of_short_write(struct spw_db *db)
{
	static const uint8_t zeros[SPW_PAGE];
	struct spw_file file = borrow_file(db);
	struct spw_path_status status;
	int cause = spw_try_examine_file(db->env, &file, &status);

	if (cause == 0)
		cause = spw_try_write(db->env, &file, zeros, sizeof(zeros), status.size);
	return cause != 0 ? cause : EIO;
}

int spw_db_failure(struct spw_db *db, int code, const char *doing)
{
	if (code < 0)
		return spw_error_set(&db->env->error, SPW_ECORRUPT,
				     "%s is damaged: %s; run the job again", db->path,
				     mdb_strerror(code));
	spw_io_fail(db->env, code, doing, db->path);
	return SPW_EIO;
}

int spw_db_write_changes(struct spw_db *db)
{
	int code = spw_io_fault(db->env, SPW_IO_COMMIT, db->path);

	if (code == 0)
		code = persist(db, try_committing, &db->changes);
	db->changes.size = 0;
	if (code == EIO && db->lmdb != NULL)
		code = cause_of_short_write(db);
	return code == 0 ? SPW_OK : spw_db_failure(db, code, "writing");
}

/* The directory is new too. A parent that may be written but not read cannot be synced. */
static int sync_names(struct spw_env *env)
{
	char parent[PATH_MAX];
	int rc = spw_directory_sync(env, env->directory);

	(void)snprintf(parent, sizeof(parent), "%s/..", env->directory);
	if (rc < 0 || spw_local_check_access(env, parent, R_OK) == EACCES)
		return rc;
	return spw_directory_sync(env, parent);
}

/* Gives the scratch file the database's name. The next use opens it with syncs on. */
int spw_db_install(struct spw_db *db)
{
	struct spw_env *env = db->env;
	struct spw_file file = borrow_file(db);
	int rc = spw_file_sync(env, &file);

	detach(db);
	if (rc == SPW_OK)
		rc = spw_path_rename(env, db->scratch_path, db->path);
	db->published = rc == SPW_OK;
	return rc < 0 ? rc : sync_names(env);
}

static void drop_pages(struct spw_db *db, bool failed)
{
	if (db->scans > 0 || db->lmdb == NULL)
		return;
	if (failed || (db->open.handle == NULL && remap(db) != 0))
		detach(db);
}

static bool key_fits(struct spw_env *env, struct spw_slice key)
{
	if (key.size > SPW_LONGEST_DB_KEY)
		spw_error_format(&env->error, SPW_EINVAL,
				 "a checkpoint key of %zu bytes is too long", key.size);
	return key.size <= SPW_LONGEST_DB_KEY;
}

/* Returns the noted key, which is followed by room for what is stored; empty on failure. */
static MDB_val note(struct spw_db *db, struct spw_slice key, size_t stored_size)
{
	struct change change = { 1 + key.size, stored_size };
	size_t size = sizeof(change) + change.key_size + stored_size;
	struct spw_buffer *changes = &db->changes;
	uint8_t *to;

	if (db->failure.code < 0)
		return (MDB_val){ 0 };
	if (!key_fits(db->env, key) || spw_buffer_grow(db->env, changes, size) < 0) {
		db->failure = db->env->error;
		return (MDB_val){ 0 };
	}
	to = changes->data + changes->size;
	changes->size += size;
	memcpy(to, &change, sizeof(change));
	return spw_entry_tag_key(to + sizeof(change), key);
}

void spw_db_put(struct spw_db *db, struct spw_slice key, const struct spw_slice *slices,
		size_t count)
{
	MDB_val stored = { .mv_size = SPW_ENTRY_CHECKSUM_SIZE };
	MDB_val noted;
	uint8_t *to;

	for (size_t i = 0; i < count; i++)
		stored.mv_size += slices[i].size;
	noted = note(db, key, stored.mv_size);
	if (noted.mv_data == NULL)
		return;
	to = (uint8_t *)noted.mv_data + noted.mv_size;
	stored.mv_data = to;
	for (size_t i = 0; i < count; i++) {
		if (slices[i].size > 0)
			to = mempcpy(to, slices[i].data, slices[i].size);
	}
	spw_entry_seal(noted, stored);
}

void spw_db_remove_prefix(struct spw_db *db, struct spw_slice prefix)
{
	(void)note(db, prefix, 0);
}

void spw_db_sync_first(struct spw_db *db, uint64_t segment)
{
	if (db->failure.code == SPW_OK &&
	    spw_buffer_append(db->env, &db->awaiting_sync, &segment, sizeof(segment)) < 0)
		db->failure = db->env->error;
}

void spw_db_abandon(struct spw_db *db)
{
	db->changes.size = 0;
	spw_buffer_release(db->env, &db->awaiting_sync);
}

static int sync_awaiting(struct spw_db *db)
{
	size_t count = SPW_LENGTH(db->awaiting_sync, uint64_t);
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_segment_sync(db->env, SPW_ITEMS(db->awaiting_sync, uint64_t)[i]);
	return rc == SPW_OK && count > 0 ? spw_directory_sync(db->env, db->env->directory) : rc;
}

/* Forgets all the changes if one could not be noted, or names a segment that cannot be synced. */
static int prepare_commit(struct spw_db *db)
{
	int rc = (int)db->failure.code;

	assert(db->scans == 0);
	if (rc < 0)
		db->env->error = db->failure;
	else
		rc = sync_awaiting(db);
	db->failure.code = SPW_OK;
	spw_buffer_release(db->env, &db->awaiting_sync);
	if (rc < 0)
		spw_buffer_release(db->env, &db->changes);
	return rc;
}

/* The journal's commits go in too. */
static int commit_durably(struct spw_db *db)
{
	int rc = spw_journal_sync_segments(&db->journal);

	if (rc == SPW_OK)
		rc = spw_db_write_changes(db);
	if (rc == SPW_OK && spw_db_is_shared(db))
		db->published = db->unsettled = true;
	else if (rc == SPW_OK && !db->published)
		rc = spw_db_install(db);
	if (rc == SPW_OK)
		spw_journal_clear(&db->journal);
	drop_pages(db, rc < 0);
	spw_buffer_release(db->env, &db->changes);
	return rc;
}

int spw_db_commit(struct spw_db *db)
{
	int rc = prepare_commit(db);

	return rc < 0 || db->changes.size == 0 ? rc : commit_durably(db);
}

bool spw_db_is_settled(const struct spw_db *db)
{
	return !db->unsettled;
}

bool spw_db_has_journal(const struct spw_db *db)
{
	return !spw_db_is_shared(db);
}

int spw_db_note_unsynced(struct spw_db *db, uint64_t segment)
{
	assert(spw_db_has_journal(db));
	return spw_journal_add_segment(&db->journal, segment);
}

static int commit_to_journal(struct spw_db *db, struct spw_slice dropped)
{
	int rc = prepare_commit(db);
	int code;

	if (rc < 0 || db->changes.size == 0)
		return rc;
	code = spw_io_fault(db->env, SPW_IO_COMMIT, db->path);
	if (code == 0)
		code = persist(db, try_applying, &db->changes);
	rc = code == 0 ? spw_journal_append(&db->journal, db->durable_state,
					    spw_buffer_slice(&db->changes), dropped)
		       : spw_db_failure(db, code, "writing");
	drop_pages(db, rc < 0);
	spw_buffer_release(db->env, &db->changes);
	return rc;
}

/* A journal continues a file, so that is made first. */
static int publish_empty(struct spw_db *db)
{
	struct spw_buffer changes = db->changes;
	int rc;

	db->changes = (struct spw_buffer){ 0 };
	rc = spw_db_write_changes(db);
	if (rc == SPW_OK)
		rc = spw_db_install(db);
	drop_pages(db, rc < 0);
	db->changes = changes;
	if (rc < 0)
		spw_buffer_release(db->env, &db->changes);
	return rc;
}

static bool should_use_journal(const struct spw_db *db)
{
	return spw_db_has_journal(db) && !spw_journal_is_due(&db->journal) &&
	       db->changes.size < GREATEST_JOURNALED;
}

int spw_db_commit_soon(struct spw_db *db)
{
	int rc;

	if (!should_use_journal(db))
		return spw_db_commit(db);
	rc = db->published ? SPW_OK : publish_empty(db);
	return rc < 0 ? rc : commit_to_journal(db, spw_bytes(NULL, 0));
}

void spw_db_use_mirror(struct spw_db *db, struct spw_mirror *mirror)
{
	assert(spw_db_is_shared(db));
	db->mirror = mirror;
}

static int ship(struct spw_db *db)
{
	int rc = db->unsettled ? spw_mirror_ship(db->mirror, &db->live) : SPW_OK;

	db->unsettled = rc < 0;
	return rc;
}

static int ship_if_due(struct spw_db *db)
{
	bool is_due;
	int rc = spw_mirror_tend(db->mirror, &is_due);

	return is_due ? ship(db) : rc;
}

static int settle(struct spw_db *db)
{
	int rc = spw_journal_is_empty(&db->journal) ? SPW_OK : commit_durably(db);

	if (rc == SPW_OK && db->mirror != NULL)
		return ship_if_due(db);
	if (rc < 0 || !db->unsettled)
		return rc;
	rc = spw_snapshot_take(db->env, &db->live, db->scratch_path, db->path);
	if (rc == SPW_OK)
		rc = sync_names(db->env);
	db->unsettled = rc < 0;
	db->settled_at = spw_now();
	return rc;
}

int spw_db_commit_and_settle(struct spw_db *db)
{
	int rc = spw_db_commit(db);

	return rc < 0 ? rc : settle(db);
}

static int flush(struct spw_db *db)
{
	int rc = db->mirror != NULL ? ship(db) : settle(db);

	return rc < 0 || db->mirror == NULL ? rc : spw_mirror_await(db->mirror);
}

int spw_db_commit_and_flush(struct spw_db *db)
{
	int rc = spw_db_commit(db);

	return rc < 0 ? rc : flush(db);
}

int spw_db_commit_and_delete(struct spw_db *db, struct spw_slice ids)
{
	struct spw_env *env = db->env;
	int rc;

	/* With no ids, the caller is about to change some other file that the commit has dropped.
	 */
	if (ids.size > 0 && db->changes.size > 0 && !spw_journal_is_empty(&db->journal) &&
	    should_use_journal(db) && spw_journal_can_drop(&db->journal, ids))
		return commit_to_journal(db, ids);
	if (db->mirror != NULL) {
		rc = spw_db_commit(db);
		if (rc == SPW_OK)
			rc = spw_mirror_drop_runs(db->mirror, ids);
		return rc < 0 ? rc : ship_if_due(db);
	}
	rc = spw_db_commit_and_settle(db);
	for (size_t at = 0; at < ids.size && rc == SPW_OK; at += sizeof(uint64_t))
		rc = spw_path_remove(
			env,
			spw_segment_path(env, spw_load64((const uint8_t *)ids.data + at)).text);
	return rc;
}

int spw_db_tend(struct spw_db *db)
{
	if (db->mirror != NULL)
		return ship_if_due(db);
	if (!spw_db_is_shared(db))
		return spw_journal_is_due(&db->journal) ? spw_db_commit_and_settle(db) : SPW_OK;
	return spw_now() - db->settled_at < SECONDS_PER_SNAPSHOT ? SPW_OK : settle(db);
}

/* Only the open transaction has the journal's changes, so a scan borrows that. */
static int begin_scan(struct spw_db *db, struct spw_txn *txn, bool borrows)
{
	int code = borrows ? persist(db, try_applying, &(struct spw_buffer){ 0 }) : attach(db);

	if (code != 0)
		return code;
	return borrows ? spw_txn_borrow(txn, &db->open) : spw_txn_begin(txn, db->lmdb, MDB_RDONLY);
}

int spw_db_scan(struct spw_db *db, struct spw_slice prefix, spw_db_visitor *visit, void *argument)
{
	uint8_t tagged[1 + SPW_LONGEST_DB_KEY];
	bool borrows = db->open.handle != NULL || !spw_journal_is_empty(&db->journal);
	struct spw_txn txn = { 0 };
	int rc = SPW_OK;
	int code;

	if (!db->published || prefix.size > SPW_LONGEST_DB_KEY)
		return SPW_OK;
	code = begin_scan(db, &txn, borrows);
	db->scans++;
	for (MDB_cursor_op how = MDB_SET_RANGE; code == 0 && rc >= 0; how = MDB_NEXT) {
		code = spw_txn_move_within(&txn, spw_entry_tag_key(tagged, prefix), how);
		if (code == 0)
			rc = visit(argument, spw_txn_key(&txn), spw_entry_value(txn.stored));
		if (code == 0 && db->scans == 1 && !borrows)
			code = spw_txn_shed_pages(&txn);
	}
	db->scans--;
	if (borrows)
		txn.handle = NULL;
	(void)spw_txn_end(&txn, false);
	if (code != 0 && code != MDB_NOTFOUND)
		rc = spw_db_failure(db, code, "reading");
	drop_pages(db, rc < 0);
	return rc < 0 ? rc : SPW_OK;
}

int spw_db_recover_journal(struct spw_db *db)
{
	struct spw_journal *journal = &db->journal;
	int code = db->published ? persist(db, try_applying, &db->changes) : 0;
	int rc = code == 0 ? SPW_OK : spw_db_failure(db, code, "reading");

	(void)end_open(db, false);
	if (rc == SPW_OK && db->published)
		rc = spw_journal_recover(journal, db->durable_state);
	if (rc == SPW_OK)
		rc = settle(db);
	spw_journal_clear(journal);
	return rc < 0 ? rc : spw_journal_remove(db->env, db->env->directory);
}

void spw_db_give_up(struct spw_db *db)
{
	if (db == NULL)
		return;
	detach(db);
	spw_journal_release(&db->journal);
	if (db->mirror != NULL)
		db->unsettled = false;
	db->mirror = NULL;
}

void spw_db_close(struct spw_db *db)
{
	struct spw_error error;

	if (db == NULL)
		return;
	/* A failure costs seconds of work, and must not hide why the job ended. */
	error = db->env->error;
	spw_db_abandon(db);
	(void)flush(db);
	db->env->error = error;
	detach(db);
	spw_journal_release(&db->journal);
	spw_file_release(db->env, &db->live);
	spw_buffer_release(db->env, &db->changes);
	spw_delete(db->env, db);
}
