/* engine/checkpoint/db_state.h - the inside of the database, for db.c and db_open.c alone. */
#ifndef SPW_ENGINE_CHECKPOINT_DB_STATE_H
#define SPW_ENGINE_CHECKPOINT_DB_STATE_H

#include "engine/checkpoint/db_txn.h"
#include "engine/checkpoint/journal.h"

#define SPW_DB_SMALLEST_MAP (256 * SPW_KIB)

/*
 * Where one of its two header pages is damaged, LMDB may quietly go back a commit. So the
 * count of commits is repeated here, in the unused half of the first, after each of them.
 */
#define SPW_DB_ECHO_OFFSET 2048

struct spw_db {
	struct spw_env *env;
	char path[PATH_MAX];
	char scratch_path[PATH_MAX];
	bool published; /* the file is at `path`, or is the live one, and has a root */
	MDB_env *lmdb;  /* opened on demand, and closed after a failure */
	int fd;
	size_t map_size;
	unsigned scans; /* under way, and so pointing into the map */
	struct spw_buffer changes;
	struct spw_buffer awaiting_sync; /* the ids of segments that those changes name */
	struct spw_error failure;        /* in noting a change; the next commit returns it */

	struct spw_journal journal;
	struct spw_txn open;    /* a transaction that has the journal's changes, or zero */
	uint64_t durable_state; /* the root's checksums when that began */

	struct spw_file live; /* open if the database is shared */
	char live_path[PATH_MAX];
	bool unsettled; /* the live file has commits that the latest snapshot lacks */
	double settled_at;
	struct spw_mirror *mirror; /* if there is one, snapshots go there */
};

static inline bool spw_db_is_shared(const struct spw_db *db)
{
	return db->live.path != NULL;
}

/* These are in db.c. The first returns one of LMDB's codes, and the second turns one into an error.
 */
int spw_db_open_lmdb(MDB_env **lmdb, const char *path, size_t map_size, unsigned flags);
int spw_db_failure(struct spw_db *db, int code, const char *doing);

/* Commits the noted changes to the file that is in use. */
int spw_db_write_changes(struct spw_db *db);
int spw_db_install(struct spw_db *db);

/* Takes over the commits that an earlier start left in its journal. */
int spw_db_recover_journal(struct spw_db *db);

#endif
