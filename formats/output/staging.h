/*
 * formats/output/staging.h - where an output waits, and how it takes the place of the old one.
 *
 * Parts wait one level down, in ROOT/parts. Publishing leaves the old output under that
 * name for a moment, so a witness beside it, named after the inode of the new one, keeps
 * a later start from taking one for the other.
 */
#ifndef SPW_FORMATS_OUTPUT_STAGING_H
#define SPW_FORMATS_OUTPUT_STAGING_H

#include "formats/output/destination.h"

struct spw_staging {
	struct spw_env *env;
	struct spw_target target;
	bool parts;
	bool beside;          /* the root is beside the target, and the entry a link to it */
	char entry[PATH_MAX]; /* TAG.staged */
	char root[PATH_MAX];
	char path[PATH_MAX];  /* what will be renamed to the target */
	char aside[PATH_MAX]; /* for old parts, where directories cannot be exchanged */
};

/* Chooses the names, and changes nothing on disk. */
int spw_staging_init(struct spw_staging *staging, struct spw_env *env,
		     const struct spw_target *target, bool parts, uint64_t tag);

/* Replaces whatever was staged by an empty file or directory at `path`. */
int spw_staging_create(struct spw_staging *staging);

/* Makes what an earlier start left at `path` writable. SPW_DONE if there is none. */
int spw_staging_reopen(struct spw_staging *staging);

/* Makes the names that lead to `path` durable. */
int spw_staging_sync(struct spw_staging *staging);

/* Durably gives it the mode of the target, if there is one, and its owner where allowed. */
int spw_staging_inherit(struct spw_staging *staging);

int spw_staging_publish(struct spw_staging *staging);

#endif
