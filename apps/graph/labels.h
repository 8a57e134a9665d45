/* apps/graph/labels.h - from a value for each node's number to rows of text with its name. */
#ifndef SPILLWAY_GRAPH_LABELS_H
#define SPILLWAY_GRAPH_LABELS_H

#include "apps/graph/graph.h"

/* The value of a number that belongs to no node. */
#define NO_NODE (-1.0)

/*
 * `values` has a record for each block: an array with a double for each number in the block. The
 * result has a record for each node: its name, and its value as text. The records are in numeric
 * order if the nodes' numbers are their names, and otherwise in the byte order of the names.
 */
spw_dataset *graph_label(const struct graph *graph, spw_dataset *values);

#endif
