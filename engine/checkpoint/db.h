/*
 * engine/checkpoint/db.h - the checkpoint database: ordered keys and values in one LMDB file.
 *
 * Only the coordinator opens it, under the work directory's lock. LMDB trusts its
 * file, so this adds checksums and proves a file sound before it uses it.
 */
#ifndef SPW_ENGINE_CHECKPOINT_DB_H
#define SPW_ENGINE_CHECKPOINT_DB_H

#include "engine/checkpoint/db_format.h"
#include "engine/checkpoint/mirror.h"
#include "formats/files/folder.h"

struct spw_db;

enum spw_db_start {
	SPW_DB_NEW,
	SPW_DB_RESUMED,
	SPW_DB_DAMAGED, /* and so replaced by an empty one */
};

enum spw_db_flag {
	SPW_DB_FRESH = 1,  /* replaces any that is there */
	SPW_DB_SHARED = 2, /* as in snapshot.h: a commit is durable only once it is settled */
};

/* Opens it in env->directory. Refuses a later version. A new one has no file until a commit. */
int spw_db_open(struct spw_db **db, struct spw_env *env, unsigned flags, enum spw_db_start *start);
/* Has the snapshots of a shared database go to a mirror, which must outlive it. */
void spw_db_use_mirror(struct spw_db *db, struct spw_mirror *mirror);
/* Before closing one that is about to be removed: spares the syncs of its journal. Accepts NULL. */
void spw_db_give_up(struct spw_db *db);
/* Makes its commits durable, if it can. Accepts NULL. */
void spw_db_close(struct spw_db *db);

/* Both only note the change, and a failure to do so, for the next commit. Keys are not empty. */
void spw_db_put(struct spw_db *db, struct spw_slice key, const struct spw_slice *slices,
		size_t count);
void spw_db_remove_prefix(struct spw_db *db, struct spw_slice prefix);

/* Forgets the noted changes. */
void spw_db_abandon(struct spw_db *db);

/* Makes the noted changes, in order, all or none, and durably. Forgets them either way. */
int spw_db_commit(struct spw_db *db);

/* Commits, and *settles*: takes a snapshot, if the database is shared. This is for a commit that
 * must be durable before a deletion or a rename. */
int spw_db_commit_and_settle(struct spw_db *db);

/*
 * The same, for a commit that must be durable before anything outside the work directory changes.
 * Settling does not wait for a mirror, which puts off its deletions instead. This does.
 */
int spw_db_commit_and_flush(struct spw_db *db);

/* Commits and settles, and then deletes the segments with these ids. If all are small, it may only
 * do what spw_db_commit_soon() does. */
int spw_db_commit_and_delete(struct spw_db *db, struct spw_slice ids);

/* Whether a later start would find all that has been committed, but for a journal. */
bool spw_db_is_settled(const struct spw_db *db);

/* False for a shared database, whose commits wait for no disk anyway. */
bool spw_db_has_journal(const struct spw_db *db);

/* For the next commit, which names this segment although it has not been synced. Needs a journal.
 */
int spw_db_note_unsynced(struct spw_db *db, uint64_t segment);

/* For the next commit, which syncs this segment before it names it. A failure is only noted. */
void spw_db_sync_first(struct spw_db *db, uint64_t segment);

/* Commits so that it survives a kill, but is durable only some seconds later: see journal.h. */
int spw_db_commit_soon(struct spw_db *db);

/* Every few seconds, makes all commits durable. */
int spw_db_tend(struct spw_db *db);

/* The slices are unaligned and valid until it returns. It may note changes, but not commit. */
typedef int spw_db_visitor(void *argument, struct spw_slice key, struct spw_slice value);

/* Visits the committed keys with this prefix, in order, until the visitor fails. */
int spw_db_scan(struct spw_db *db, struct spw_slice prefix, spw_db_visitor *visit, void *argument);

#endif
