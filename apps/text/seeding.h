/* apps/text/seeding.h - where k-means starts. */
#ifndef SPILLWAY_TEXT_SEEDING_H
#define SPILLWAY_TEXT_SEEDING_H

#include "apps/text/centroids.h"

/* At most `clusters` centroids for the vectors of the corpus. */
spw_dataset *first_centroids(spw_dataset *vectors, const struct corpus *corpus, uint64_t clusters,
			     uint64_t seed);

#endif
