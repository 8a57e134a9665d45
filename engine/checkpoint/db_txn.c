#include "engine/checkpoint/db_txn.h"

#include "spill/hash.h"

/* The first byte of a stored key. */
enum tag { TAG_ROOT, TAG_ENTRY };

static uint64_t checksum(MDB_val key, const void *value, size_t size)
{
	return spw_hash(value, size, spw_hash(key.mv_data, key.mv_size, 0));
}

struct spw_slice spw_entry_value(MDB_val stored)
{
	return spw_bytes(stored.mv_data, stored.mv_size - SPW_ENTRY_CHECKSUM_SIZE);
}

uint64_t spw_entry_checksum(MDB_val stored)
{
	return spw_load64((const uint8_t *)stored.mv_data + stored.mv_size -
			  SPW_ENTRY_CHECKSUM_SIZE);
}

void spw_entry_seal(MDB_val key, MDB_val stored)
{
	size_t size = spw_entry_value(stored).size;
	uint64_t sum = checksum(key, stored.mv_data, size);

	memcpy((uint8_t *)stored.mv_data + size, &sum, sizeof(sum));
}

int spw_txn_move(struct spw_txn *txn, MDB_cursor_op how)
{
	int code = mdb_cursor_get(txn->cursor, &txn->key, &txn->stored, how);
	MDB_envinfo map;

	if (code == 0)
		code = mdb_env_info(mdb_txn_env(txn->handle), &map);
	if (code != 0)
		return code;
	if (txn->key.mv_size == 0 || txn->key.mv_size > 1 + SPW_LONGEST_DB_KEY ||
	    txn->stored.mv_size < SPW_ENTRY_CHECKSUM_SIZE || txn->stored.mv_size > map.me_mapsize)
		return MDB_CORRUPTED;
	if (checksum(txn->key, txn->stored.mv_data, spw_entry_value(txn->stored).size) !=
	    spw_entry_checksum(txn->stored))
		return MDB_CORRUPTED;
	return 0;
}

int spw_txn_move_within(struct spw_txn *txn, MDB_val prefix, MDB_cursor_op how)
{
	int code;

	txn->key = prefix;
	code = spw_txn_move(txn, how);
	if (code == 0 && (txn->key.mv_size < prefix.mv_size ||
			  memcmp(txn->key.mv_data, prefix.mv_data, prefix.mv_size) != 0))
		return MDB_NOTFOUND;
	return code;
}

int spw_txn_begin(struct spw_txn *txn, MDB_env *lmdb, unsigned flags)
{
	MDB_dbi table;
	int code = mdb_txn_begin(lmdb, NULL, flags, &txn->handle);

	if (code == 0)
		code = mdb_dbi_open(txn->handle, NULL, 0, &table);
	return code == 0 ? mdb_cursor_open(txn->handle, table, &txn->cursor) : code;
}

int spw_txn_borrow(struct spw_txn *txn, const struct spw_txn *lender)
{
	txn->handle = lender->handle;
	return mdb_cursor_open(txn->handle, mdb_cursor_dbi(lender->cursor), &txn->cursor);
}

int spw_txn_end(struct spw_txn *txn, bool commit)
{
	mdb_cursor_close(txn->cursor);
	if (commit)
		return mdb_txn_commit(txn->handle);
	mdb_txn_abort(txn->handle);
	return 0;
}

int spw_txn_shed_pages(struct spw_txn *txn)
{
	MDB_env *lmdb = mdb_txn_env(txn->handle);
	uint8_t key[1 + SPW_LONGEST_DB_KEY];
	size_t key_size = txn->key.mv_size;
	int code;

	txn->visited += key_size + txn->stored.mv_size;
	if (txn->visited < SPW_MIB)
		return 0;
	memcpy(key, txn->key.mv_data, key_size);
	(void)spw_txn_end(txn, false);
	*txn = (struct spw_txn){ .key = { key_size, key }, .root = txn->root };
	code = mdb_env_set_mapsize(lmdb, 0);
	if (code == 0)
		code = spw_txn_begin(txn, lmdb, MDB_RDONLY);
	if (code == 0)
		code = spw_txn_move(txn, MDB_SET_KEY);
	return code == MDB_NOTFOUND ? MDB_CORRUPTED : code;
}

int spw_txn_read_root(struct spw_txn *txn)
{
	int code = spw_txn_move(txn, MDB_FIRST);

	if (code != 0)
		return code;
	if (*(const uint8_t *)txn->key.mv_data != TAG_ROOT)
		return MDB_CORRUPTED;
	memcpy(&txn->root, txn->stored.mv_data,
	       spw_min(spw_entry_value(txn->stored).size, sizeof(txn->root)));
	return 0;
}

int spw_txn_write_root(struct spw_txn *txn)
{
	uint8_t tag = TAG_ROOT;
	uint8_t bytes[sizeof(txn->root) + SPW_ENTRY_CHECKSUM_SIZE];
	MDB_val key = { sizeof(tag), &tag };
	MDB_val stored = { sizeof(bytes), bytes };

	txn->root.version = SPW_DB_VERSION;
	txn->root.commits++;
	memcpy(bytes, &txn->root, sizeof(txn->root));
	spw_entry_seal(key, stored);
	return mdb_cursor_put(txn->cursor, &key, &stored, 0);
}

int spw_txn_put(struct spw_txn *txn, MDB_val key, MDB_val stored)
{
	int code = spw_txn_move_within(txn, key, MDB_SET_KEY);

	if (code == 0)
		txn->root.checksums ^= spw_entry_checksum(txn->stored);
	else if (code != MDB_NOTFOUND)
		return code;
	txn->root.checksums ^= spw_entry_checksum(stored);
	return mdb_cursor_put(txn->cursor, &key, &stored, 0);
}

int spw_txn_remove_prefix(struct spw_txn *txn, MDB_val prefix)
{
	int code = 0;

	while (code == 0 && (code = spw_txn_move_within(txn, prefix, MDB_SET_RANGE)) == 0) {
		txn->root.checksums ^= spw_entry_checksum(txn->stored);
		code = mdb_cursor_del(txn->cursor, 0);
	}
	return code == MDB_NOTFOUND ? 0 : code;
}

MDB_val spw_entry_tag_key(uint8_t *to, struct spw_slice key)
{
	to[0] = TAG_ENTRY;
	if (key.size > 0)
		memcpy(to + 1, key.data, key.size);
	return (MDB_val){ 1 + key.size, to };
}

struct spw_slice spw_txn_key(const struct spw_txn *txn)
{
	return spw_bytes((const uint8_t *)txn->key.mv_data + 1, txn->key.mv_size - 1);
}
