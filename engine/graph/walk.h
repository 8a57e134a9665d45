/*
 * engine/graph/walk.h - visiting a dataset's lineage, parents first.
 *
 * A loop makes a lineage as deep as it has iterations, so a walk keeps its path in the
 * budget and not on the stack.
 */
#ifndef SPW_ENGINE_GRAPH_WALK_H
#define SPW_ENGINE_GRAPH_WALK_H

#include "engine/graph/dataset.h"

/* Anything but SPW_OK ends the walk, and is its result. */
typedef int spw_visit_fn(spw_dataset *dataset, void *argument);

struct spw_walk {
	spw_visit_fn *visit;
	void *argument;
	bool ends_at_complete; /* visits a complete stage, but not its lineage */
};

/* Visits each dataset once. If a visit starts another walk, this one may visit some again. */
int spw_walk(spw_dataset *dataset, struct spw_walk walk);

/* Visits the datasets that have not yet had this pass, and marks them. The argument is NULL. */
int spw_walk_pass(spw_dataset *dataset, enum spw_pass pass, spw_visit_fn *visit);

#endif
