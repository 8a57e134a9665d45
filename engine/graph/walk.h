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
typedef int spw_visit_fn(spw_dataset *node, void *argument);

struct spw_walk {
	spw_visit_fn *visit;
	void *argument;
	bool ends_at_stored; /* visits a stored stage, but not what lies behind it */
};

/* Visits each node once. A visit may start another walk, but then this one may repeat some. */
int spw_walk(spw_dataset *node, struct spw_walk walk);

/* Visits those that have not yet had this pass, with a NULL argument. */
int spw_walk_pass(spw_dataset *node, enum spw_pass pass, spw_visit_fn *visit);

#endif
