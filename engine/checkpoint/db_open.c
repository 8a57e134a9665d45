/* engine/checkpoint/db_open.c - opening the database, which checks and rebuilds an old file. */
#include "engine/checkpoint/db.h"
#include "engine/checkpoint/db_state.h"
#include "engine/checkpoint/snapshot.h"
#include "engine/os/isolate.h"
#include "spill/fs/local.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#define COPY_BATCH (512 * SPW_KIB)

/*
 * Reads the old file once without LMDB, and tries a map of its size. That rules out the disk and
 * the limits, so a later failure to read it means that it is damaged.
 */
static int rehearse(struct spw_db *db, uint64_t *echo)
{
	struct spw_env *env = db->env;
	uint8_t block[4 * SPW_PAGE];
	struct spw_file file = { 0 };
	size_t got = sizeof(block);
	uint64_t size = 0;
	void *room;
	int rc = spw_file_open(env, &file, db->path, O_RDONLY);

	for (; rc == SPW_OK && got == sizeof(block); size += got)
		rc = spw_file_read(env, &file, block, sizeof(block), size, &got);
	if (rc == SPW_OK)
		rc = spw_file_read(env, &file, echo, sizeof(*echo), SPW_DB_ECHO_OFFSET, &got);
	spw_file_release(env, &file);
	if (rc < 0)
		return rc;
	size += 8 * SPW_MIB; /* for LMDB's tables */
	room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED || munmap(room, size) != 0)
		return spw_db_failure(db, errno, "mapping");
	return SPW_OK;
}

static int copy_entries(struct spw_db *copy, struct spw_txn *old)
{
	uint64_t missing = old->root.checksums;
	int rc = SPW_OK;
	int code;

	while (rc == SPW_OK && (code = spw_txn_move(old, MDB_NEXT)) == 0) {
		struct spw_slice value = spw_entry_value(old->stored);

		missing ^= spw_entry_checksum(old->stored);
		spw_db_put(copy, spw_txn_key(old), &value, 1);
		rc = (int)copy->failure.code;
		if (rc == SPW_OK && copy->changes.size >= COPY_BATCH)
			rc = spw_db_write_changes(copy);
		if (rc == SPW_OK && spw_txn_shed_pages(old) != 0)
			return spw_db_failure(copy, MDB_CORRUPTED, "reading");
	}
	if (rc < 0)
		return rc;
	if (code != MDB_NOTFOUND || missing != 0)
		return spw_db_failure(copy, MDB_CORRUPTED, "reading");
	rc = spw_db_write_changes(copy);
	return rc < 0 || spw_db_is_shared(copy) ? rc : spw_db_install(copy);
}

/* Replaces the file by a copy of its entries. Runs isolated, and leaves cleaning up to exit. */
static int rebuild(struct spw_env *env, const void *argument)
{
	struct spw_db copy = *(const struct spw_db *)argument;
	struct spw_txn old = { 0 };
	uint64_t echo = 0;
	MDB_env *lmdb;
	int rc;

	copy.env = env;
	rc = rehearse(&copy, &echo);
	if (rc < 0)
		return rc;
	if (spw_db_open_lmdb(&lmdb, copy.path, copy.map_size, MDB_RDONLY) != 0 ||
	    spw_txn_begin(&old, lmdb, MDB_RDONLY) != 0 || spw_txn_read_root(&old) != 0)
		return spw_db_failure(&copy, MDB_INVALID, "reading");
	if (old.root.version > SPW_DB_VERSION)
		return spw_error_set(&env->error, SPW_EINVAL,
				     "it has format %" PRIu64 ", from a later spillway; "
				     "finish the job with that, or restart it",
				     old.root.version);
	if (old.root.commits < echo)
		return spw_db_failure(&copy, MDB_CORRUPTED, "reading");
	return copy_entries(&copy, &old);
}

static int recover(struct spw_db *db, bool fresh, enum spw_db_start *start)
{
	struct spw_env *env = db->env;
	struct spw_path_status file;
	int rc = spw_path_examine(env, db->path, SPW_KEEP_LINKS, &file);

	*start = SPW_DB_NEW;
	if (rc < 0 || file.kind == SPW_PATH_ABSENT)
		return rc;
	rc = SPW_ECORRUPT;
	if (!fresh && file.kind == SPW_PATH_FILE) {
		size_t size = (size_t)file.size;

		db->map_size += spw_round_up(size, SPW_DB_SMALLEST_MAP);
		rc = spw_isolate(env, rebuild, db, (unsigned)(5 + size / SPW_MIB));
	}
	if (rc == SPW_OK) {
		*start = SPW_DB_RESUMED;
		db->published = true;
		return SPW_OK;
	}
	(void)spw_try_remove(env, db->scratch_path);
	if (rc != SPW_ECORRUPT) {
		spw_error_prefix(&env->error, "checking the checkpoint in %s", env->directory);
		return rc;
	}
	*start = fresh ? SPW_DB_NEW : SPW_DB_DAMAGED;
	db->map_size = SPW_DB_SMALLEST_MAP;
	rc = spw_db_is_shared(db) ? spw_file_truncate(env, &db->live, 0) : SPW_OK;
	if (rc == SPW_OK)
		rc = spw_path_remove(env, db->path);
	return rc < 0 ? rc : spw_directory_sync(env, env->directory);
}

int spw_db_open(struct spw_db **db, struct spw_env *env, unsigned flags, enum spw_db_start *start)
{
	struct spw_db *opened = spw_new(env, sizeof(*opened));
	int rc;

	*db = NULL;
	if (opened == NULL)
		return (int)env->error.code;
	opened->env = env;
	opened->journal.env = env;
	opened->fd = -1;
	opened->map_size = SPW_DB_SMALLEST_MAP;
	(void)snprintf(opened->path, PATH_MAX, "%s/" SPW_DB_NAME, env->directory);
	(void)snprintf(opened->scratch_path, PATH_MAX, "%s/checkpoint" SPW_SCRATCH_SUFFIX,
		       env->directory);
	rc = flags & SPW_DB_SHARED ? spw_snapshot_open_live(env, &opened->live, opened->live_path)
				   : SPW_OK;
	if (rc == SPW_OK)
		rc = recover(opened, flags & SPW_DB_FRESH, start);
	if (rc == SPW_OK)
		rc = spw_db_recover_journal(opened);
	if (rc < 0)
		spw_db_close(opened);
	else
		*db = opened;
	return rc;
}
