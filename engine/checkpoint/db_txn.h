/*
 * engine/checkpoint/db_txn.h - the database's entries, as one LMDB transaction sees them.
 *
 * Each value ends in a checksum of its key and itself. The root, which is the first
 * entry, has the XOR of all the others', so an entry that is lost or stale shows too.
 * Calls return LMDB's codes: 0, an errno, or an MDB_ constant.
 */
#ifndef SPW_ENGINE_CHECKPOINT_DB_TXN_H
#define SPW_ENGINE_CHECKPOINT_DB_TXN_H

#include "engine/checkpoint/db_format.h"
#include "spill/bytes.h"

#include <lmdb.h>

#define SPW_ENTRY_CHECKSUM_SIZE sizeof(uint64_t)

struct spw_db_root {
	uint64_t version; /* stays first in every version */
	uint64_t commits;
	uint64_t checksums;
};

/* Starts as zero. */
struct spw_txn {
	MDB_txn *handle;
	MDB_cursor *cursor;
	MDB_val key, stored; /* at the cursor */
	struct spw_db_root root;
	size_t visited; /* bytes, since its pages were last shed */
};

/* Writes a key as it is stored, which takes one byte more. */
MDB_val spw_entry_tag_key(uint8_t *to, struct spw_slice key);
/* Fills in the checksum that ends `stored`. */
void spw_entry_seal(MDB_val key, MDB_val stored);
struct spw_slice spw_entry_value(MDB_val stored);
uint64_t spw_entry_checksum(MDB_val stored);

/* To be followed by spw_txn_end(), whatever it returns. */
int spw_txn_begin(struct spw_txn *txn, MDB_env *lmdb, unsigned flags);
/* Opens another cursor in the same transaction. Set `handle` to NULL before ending it. */
int spw_txn_borrow(struct spw_txn *txn, const struct spw_txn *lender);
int spw_txn_end(struct spw_txn *txn, bool commit);

/* Moves the cursor and checks what it finds there. */
int spw_txn_move(struct spw_txn *txn, MDB_cursor_op how);
/* The same, but MDB_NOTFOUND once the keys stop having this tagged prefix. */
int spw_txn_move_within(struct spw_txn *txn, MDB_val prefix, MDB_cursor_op how);
/*
 * For the only transaction of a process, which reads: once it has passed a mebibyte, it begins anew
 * at the same entry. That drops the pages behind it from the process's memory.
 */
int spw_txn_shed_pages(struct spw_txn *txn);
/* At the cursor, without its tag. */
struct spw_slice spw_txn_key(const struct spw_txn *txn);

/* Changes go between these two. An empty file's root is MDB_NOTFOUND. */
int spw_txn_read_root(struct spw_txn *txn);
int spw_txn_write_root(struct spw_txn *txn);

int spw_txn_put(struct spw_txn *txn, MDB_val key, MDB_val stored);
int spw_txn_remove_prefix(struct spw_txn *txn, MDB_val prefix);

#endif
