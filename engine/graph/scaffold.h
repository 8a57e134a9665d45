/*
 * engine/graph/scaffold.h - freeing the nodes that an action makes for itself.
 *
 * The caller has no handle on them, and nothing is ever built on them. So once the action
 * has succeeded, only the job's page has a use for them, and only for a while. Their results
 * stay in the store, for a later start to replay.
 */
#ifndef SPW_ENGINE_GRAPH_SCAFFOLD_H
#define SPW_ENGINE_GRAPH_SCAFFOLD_H

#include "engine/graph/dataset.h"

/* After the success of the action that made all nodes newer than `before`, up to `last`. */
void spw_scaffold_retire(spw_dataset *before, spw_dataset *last);

#endif
