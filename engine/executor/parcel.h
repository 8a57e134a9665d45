/*
 * engine/executor/parcel.h - a plan as a file, for workers that were not forked from its maker.
 *
 * Code goes by the build id of its program or library and an offset, so a node that runs another
 * build is refused. A parcel is scratch: no later start reads it, and so it has no version.
 */
#ifndef SPW_ENGINE_EXECUTOR_PARCEL_H
#define SPW_ENGINE_EXECUTOR_PARCEL_H

#include "engine/plan/plan.h"

/* A parcel that has been read. Everything lies in `image`, but for the arrays that are mapped. */
struct spw_parcel {
	struct spw_buffer image;
	struct spw_buffer attached; /* of struct spw_paged * */
	const struct spw_plan *plan;
	const char *directory; /* the writer's current one; NULL if it had none */
};

struct spw_segment_path spw_parcel_path(const struct spw_env *env, uint64_t id);

/* The memory that a reader of the plan's parcel would need. */
int spw_parcel_measure(struct spw_env *env, const struct spw_plan *plan, size_t *size);

int spw_parcel_write(struct spw_env *env, const struct spw_plan *plan, uint64_t id,
		     bool is_for_other_hosts);
int spw_parcel_read(struct spw_env *env, uint64_t id, struct spw_parcel *parcel);
/* Call it even if reading failed. */
void spw_parcel_release(struct spw_env *env, struct spw_parcel *parcel);

#endif
