/*
 * engine/graph/identity.h - the names under which a stage's work is found again.
 *
 * A shape is a hash of what a node does and of its parents' shapes. Stages that look alike
 * are numbered in the order in which they are made, so that each has a checkpoint of its own.
 */
#ifndef SPW_ENGINE_GRAPH_IDENTITY_H
#define SPW_ENGINE_GRAPH_IDENTITY_H

#include "engine/graph/dataset.h"

/* Sets the shape of a new node. */
int spw_shape_assign(spw_dataset *node);

/* Whether this start has made a stage with this shape. */
bool spw_shape_is_known(const spw_job *job, struct spw_digest shape);

#endif
