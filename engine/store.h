/*
 * engine/store.h - the checkpoint store: ordered keys and values in one LMDB file.
 *
 * Only the coordinator opens it, under the work directory's lock. LMDB trusts its
 * file, so the store adds checksums and proves a file sound before it uses it.
 */
#ifndef SPW_ENGINE_STORE_H
#define SPW_ENGINE_STORE_H

#include "spill/env.h"

#define SPW_STORE_NAME "checkpoint.mdb"
#define SPW_STORE_VERSION 1
#define SPW_LONGEST_STORE_KEY 510

struct spw_store;

enum spw_store_start {
	SPW_STORE_NEW,
	SPW_STORE_RESUMED,
	SPW_STORE_DAMAGED, /* and so replaced by an empty one */
};

enum spw_store_flag {
	SPW_STORE_FRESH = 1,  /* replaces any that is there */
	SPW_STORE_SHARED = 2, /* as in snapshot.h: a commit lasts only once it is settled */
};

/* Opens it in env->directory. Refuses a later version. A new one has no file until a commit. */
int spw_store_open(struct spw_store **store, struct spw_env *env, unsigned flags,
		   enum spw_store_start *start);
/* Accepts NULL. */
void spw_store_close(struct spw_store *store);

/* Both only note the change, and a failure to do so, for the next commit. Keys are not empty. */
void spw_store_put(struct spw_store *store, struct spw_slice key, const struct spw_slice *pieces,
		   size_t count);
void spw_store_remove_prefix(struct spw_store *store, struct spw_slice prefix);

/* Makes the noted changes, in order, all or none, and durably. Forgets them either way. */
int spw_store_commit(struct spw_store *store);

/* The same for a commit that must last before the next step: a deletion, or a rename. */
int spw_store_commit_and_settle(struct spw_store *store);

/* Settles a shared store's commits every few seconds, if it is called that often. */
int spw_store_tend(struct spw_store *store);

/* The slices are unaligned and valid until it returns. It may note changes, but not commit. */
typedef int spw_store_visitor(void *argument, struct spw_slice key, struct spw_slice value);

/* Visits the committed keys with this prefix, in order, until the visitor fails. */
int spw_store_scan(struct spw_store *store, struct spw_slice prefix, spw_store_visitor *visit,
		   void *argument);

#endif
