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

#endif
