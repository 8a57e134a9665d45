/*
 * spill/fs/draft.h - a file that takes the place of another whole, or not at all.
 *
 * A draft is written under a scratch name and then renamed. On a file system that has no
 * rename it is written to the final path, since there a file appears only when committed.
 */
#ifndef SPW_SPILL_FS_DRAFT_H
#define SPW_SPILL_FS_DRAFT_H

#include "spill/env.h"

struct spw_draft {
	struct spw_file file; /* write to this, and sync it if the draft must be durable */
	const char *path;
	char scratch[PATH_MAX];
};

/* `path` must outlive the draft. Takes over a draft that a killed job has left. */
int spw_draft_create(struct spw_env *env, struct spw_draft *draft, const char *path);

/* Commits the draft if `rc`, the result of writing it, is SPW_OK, and otherwise aborts it. */
int spw_draft_end(struct spw_env *env, struct spw_draft *draft, int rc);

#endif
