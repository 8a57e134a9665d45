/*
 * formats/output/staging.h - where an output waits until it is complete.
 *
 * It waits in the work directory if a rename from there gives the same result as if it had been
 * made in the target's directory. Otherwise it waits beside the target, under a hidden name.
 *
 * Invariants:
 *  - Before anything is staged under a hidden name, a durable link in the work directory leads to
 *    that name. So cleaning the work directory finds it after any crash.
 *  - Parts wait one level down, in ROOT/parts. Publishing swaps that with the old output, so it
 *    first puts an empty file in ROOT, the *seal*, which is named after the inode of the new one.
 *    It keeps a later start from taking the old parts for its own.
 *  - A hidden name ends with a hash of its work directory's path. So a copy of that directory
 *    leaves the original's files alone.
 */
#ifndef SPW_FORMATS_OUTPUT_STAGING_H
#define SPW_FORMATS_OUTPUT_STAGING_H

#include "formats/output/destination.h"

struct spw_staging {
	struct spw_env *env;
	struct spw_target target;
	bool parts;
	bool beside;          /* the root is beside the target, and the entry a link to it */
	char entry[PATH_MAX]; /* TAG.staged, in the work directory */
	char root[PATH_MAX];
	char path[PATH_MAX];  /* what will be renamed to the target: the root, or ROOT/parts */
	char aside[PATH_MAX]; /* for old parts, where directories cannot be exchanged */
};

/* Chooses the place. It leaves nothing on disk. */
int spw_staging_init(struct spw_staging *staging, struct spw_env *env,
		     const struct spw_target *target, bool parts, uint64_t tag);

/* Replaces whatever was staged by an empty file or directory at `path`. */
int spw_staging_create(struct spw_staging *staging);

/* Makes what an earlier start left at `path` writable. SPW_DONE if there is none. */
int spw_staging_reopen(struct spw_staging *staging);

/* Makes the names that lead to `path` durable. */
int spw_staging_sync(struct spw_staging *staging);

/* Durably gives it the target's mode, owner and extended attributes, as far as that is allowed. */
int spw_staging_inherit(struct spw_staging *staging);

/* Before parts are swapped: durably notes which ones are new. */
int spw_staging_seal(struct spw_staging *staging);

/* Frees the name `aside`, and links to it from the root, so that it is not forgotten. */
int spw_staging_claim_aside(struct spw_staging *staging);

/* Removes what is left after publishing: the old output, and the names that led to the new. */
int spw_staging_clear(struct spw_staging *staging);

#endif
