/* apps/graph/ranks.h - PageRank's iterations, as sweeps over a tiled graph. */
#ifndef SPILLWAY_GRAPH_RANKS_H
#define SPILLWAY_GRAPH_RANKS_H

#include "apps/graph/tiles.h"

enum rank_model { MODEL_CLASSIC, MODEL_SURFER, MODEL_NORMALIZED };

/* The part of its rank that a page keeps under MODEL_SURFER. */
#define SURFER_KEEPS 0.05

enum { UNTIL_SETTLED = -1 };

struct rank_options {
	enum rank_model model;
	double damping;     /* below 1 for UNTIL_SETTLED */
	int64_t iterations; /* or UNTIL_SETTLED */
	double tolerance;   /* as a share of the mean rank */
};

/* Iterates, and yields the ranks as graph_label() takes them. */
int compute_ranks(spw_job *job, const struct tiling *tiling, const struct rank_options *options,
		  spw_dataset **ranks);

#endif
