/*
 * apps/text/centroids.h - the two steps of spherical k-means.
 *
 * A centroid is a vector whose key is its cluster's number, as an integer field. Before
 * it is scaled to length one it is sums: for each term a record whose key is that field
 * and the term's eight bytes, and whose integer value is the weight. Documents' vectors
 * must be shortened ones, from divide_vectors().
 */
#ifndef SPILLWAY_TEXT_CENTROIDS_H
#define SPILLWAY_TEXT_CENTROIDS_H

#include "apps/text/block.h"

/* Partitions that are worth a pass over the centroids each, for about that many postings. */
spw_dataset *divide_vectors(spw_dataset *vectors, uint64_t postings);

/* Adds up the vectors nearest to each centroid. One that is near to none is left out. */
spw_dataset *cluster_sums(spw_dataset *vectors, spw_dataset *centroids);

/* For each vector its key, and as an integer value its nearest cluster, or else 0. */
spw_dataset *cluster_labels(spw_dataset *vectors, spw_dataset *centroids);

/* Takes sums that have one record for each key. */
spw_dataset *centroids_of(spw_dataset *sums);

struct sum {
	int64_t cluster;
	uint64_t term;
	int64_t weight;
};

struct sum sum_read(struct spw_slice key, struct spw_slice value);
int sum_emit(spw_call *call, struct sum sum);

#endif
