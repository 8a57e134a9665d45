/*
 * engine/graph/liveness.h - which datasets may yet be read.
 *
 * A node is needed while it is held, cached or the result of an action, or while something
 * claims it. A needed node claims its parents, unless it is a complete stage. Claims are
 * counted as they change, so an iteration of a loop costs the same however many came before.
 */
#ifndef SPW_ENGINE_GRAPH_LIVENESS_H
#define SPW_ENGINE_GRAPH_LIVENESS_H

#include "engine/graph/dataset.h"

/* To be called after a change to any of the above, or to whether its stage is complete. */
void spw_node_review(spw_dataset *node);

/* As a child or an action does that takes it over. Unlike spw_release(), it leaves a cache. */
void spw_node_drop_hold(spw_dataset *node);

/* Returns each node once that has stopped being needed, and then NULL. */
spw_dataset *spw_take_unneeded(spw_job *job);

/* Takes this many retired nodes, which were listed lately, off the list of those. */
void spw_unlist_retired(spw_job *job, size_t count);

#endif
