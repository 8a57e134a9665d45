/*
 * engine/checkpoint/address.h - finding the work directory of a job that has been moved.
 *
 * Unless it lies beside the output, a work directory is named by a hash of absolute paths, which a
 * move changes. So it holds an *address*: a name for the job that is free of such paths, the job's
 * folder, and its own parent. A job that has no directory adopts one with that name, if that one
 * has been carried to another parent, or its job's folder is gone. Adopting a stranger's is safe,
 * because all work is checked against the input.
 */
#ifndef SPW_ENGINE_CHECKPOINT_ADDRESS_H
#define SPW_ENGINE_CHECKPOINT_ADDRESS_H

#include "spill/env.h"

/* As it is stored, but for the unused bytes of the two paths. */
struct spw_address {
	uint64_t name;
	char folder[PATH_MAX]; /* both are absolute, and free of links */
	char parent[PATH_MAX];
};

/* Gives the path of the directory to adopt. SPW_DONE if there is none, or it is not clear which. */
int spw_address_find(struct spw_env *env, const struct spw_address *address, char path[PATH_MAX]);

/* It is not synced: without it, a job only fails to resume after a move. */
int spw_address_write(struct spw_env *env, const struct spw_address *address,
		      const char *directory);

#endif
