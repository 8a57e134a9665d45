/*
 * engine/executor/cluster/parcel.h - a phase's plan as a file, for workers that were not forked.
 *
 * A parcel is an image of the plan and all that it points to, followed by a list of the
 * pointers to mend. Code goes by the build id of its object, so a node that runs
 * another build is refused. It is scratch: no later start reads it.
 */
#ifndef SPW_ENGINE_EXECUTOR_CLUSTER_PARCEL_H
#define SPW_ENGINE_EXECUTOR_CLUSTER_PARCEL_H

#include "engine/plan/plan.h"

struct spw_segment_path spw_parcel_path(const struct spw_env *env, uint64_t id);

int spw_parcel_write(const struct spw_plan *plan, uint64_t id);

/* Gives `job` the coordinator's settings. The plan lies in `image`, and is not to be released. */
int spw_parcel_read(spw_job *job, uint64_t id, struct spw_buffer *image,
		    const struct spw_plan **plan);

#endif
