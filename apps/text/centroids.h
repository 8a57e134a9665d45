/*
 * apps/text/centroids.h - the two steps of spherical k-means.
 *
 * The first step assigns each document to its nearest centroid, and adds up each cluster's vectors.
 * That gives *sums*: a record for each cluster and term, whose key is the cluster's number as an
 * integer field and then the term's eight bytes, and whose value is the weight.
 *
 * The second step scales each cluster's sums to length one. That gives its *centroid*: a vector
 * whose key is the cluster's number.
 *
 * Each document's vector must be a single record (see `shortens` in vectors.h), and the dataset
 * must come from divide_vectors().
 */
#ifndef SPILLWAY_TEXT_CENTROIDS_H
#define SPILLWAY_TEXT_CENTROIDS_H

#include "apps/text/block.h"

/* Each partition costs a pass over the centroids, so `postings` decides how many are worthwhile. */
spw_dataset *divide_vectors(spw_dataset *vectors, uint64_t postings);

/* Adds up the vectors nearest to each centroid. One that shares no term is left out. */
spw_dataset *cluster_sums(spw_dataset *vectors, spw_dataset *centroids);

/* Gives each vector's key the number of its nearest cluster, or 0 if it shares no term with any. */
spw_dataset *cluster_labels(spw_dataset *vectors, spw_dataset *centroids);

/* The second step. `sums` must have one record for each key. */
spw_dataset *centroids_of(spw_dataset *sums);

struct sum {
	int64_t cluster;
	uint64_t term;
	int64_t weight;
};

struct sum sum_read(struct spw_slice key, struct spw_slice value);
int sum_emit(spw_call *call, struct sum sum);

#endif
