/*
 * engine/checkpoint/journal.h - commits that wait for no disk.
 *
 * Syncs would take most of the time of a loop over small data. So a small stage's segments are not
 * synced, and its commits are only appended to this file, which is not synced either. All of it
 * stays in the kernel's page cache, which the processes share and which outlives a kill. Every few
 * seconds the segments that are still needed are synced, and the database takes the commits over.
 * Most segments are deleted before that, and never reach the disk.
 *
 * A loss of power may keep any part of all this. So each record has a checksum that continues the
 * last one's, and names the *unsynced* segments that it adds, with theirs, and those that it drops.
 * Recovery takes the longest series of records after which all unsynced segments are whole.
 *
 * Invariant: a segment that the database names is deleted only once the database has dropped it.
 */
#ifndef SPW_ENGINE_CHECKPOINT_JOURNAL_H
#define SPW_ENGINE_CHECKPOINT_JOURNAL_H

#include "spill/env.h"

#define SPW_JOURNAL_NAME "journal"

/* All zero but for `env` is empty. */
struct spw_journal {
	struct spw_env *env;
	struct spw_file file;
	uint64_t base;             /* identifies the state of the database that it continues */
	uint64_t size, checksum;   /* of the file's records */
	struct spw_buffer changes; /* of all the records, end to end */
	double begun_at;

	struct spw_buffer
		unsynced; /* the segments, of which the last few may be in no record yet */
	size_t recorded;
	struct spw_buffer doomed; /* the ids of synced segments that the records have dropped */
	struct spw_error failure; /* of a sync, which must not be tried again */
};

static inline bool spw_journal_is_empty(const struct spw_journal *journal)
{
	return journal->changes.size == 0;
}

/* True once the database should take its commits over. */
bool spw_journal_is_due(const struct spw_journal *journal);

/* Notes a segment that the next commit names, and that has not been synced. */
int spw_journal_add_segment(struct spw_journal *journal, uint64_t id);

/* True if the disk can spare the room of these segments for a few seconds. */
bool spw_journal_can_drop(struct spw_journal *journal, struct spw_slice ids);

/* Appends a record, and deletes the dropped segments that it can. `base` counts if it is the first.
 */
int spw_journal_append(struct spw_journal *journal, uint64_t base, struct spw_slice changes,
		       struct spw_slice dropped);

/* Comes before a durable commit. */
int spw_journal_sync_segments(struct spw_journal *journal);

/* Comes after one: forgets the records, and deletes the segments that waited for it. */
void spw_journal_clear(struct spw_journal *journal);

/* Takes in what an earlier start left, if it continues `base`. */
int spw_journal_recover(struct spw_journal *journal, uint64_t base);

/* Removes the file, which must hold nothing that is still needed. */
int spw_journal_remove(struct spw_env *env, const char *directory);

void spw_journal_release(struct spw_journal *journal);

#endif
