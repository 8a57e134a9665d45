/*
 * apps/graph/graph.h - an edge list, with its nodes numbered once.
 *
 * Most edge lists come numbered. Where every name is a number, and the gaps between them
 * are not too wide, the names serve as they are. Other graphs go through names.h.
 */
#ifndef SPILLWAY_GRAPH_GRAPH_H
#define SPILLWAY_GRAPH_GRAPH_H

#include "apps/graph/edges.h"

struct graph {
	spw_dataset *rows;  /* see rows.h */
	spw_dataset *names; /* see names.h; NULL if each node's number is its name */
	uint64_t span;      /* above every node's number; not every number below is a node */
	uint64_t edges;
};

int graph_read(const struct invocation *invocation, struct edge_format format, struct graph *graph);

/* In an array of a value for each number, what stands where there is no node. */
#define NO_NODE (-1.0)

/*
 * Turns such arrays, one for each block, into a record of text for each node. They come
 * in the order of the numbers if those are the names, and else in that of the names.
 */
spw_dataset *graph_label(const struct graph *graph, spw_dataset *values);

#endif
