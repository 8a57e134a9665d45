/*
 * engine/plan/cutter.h - dividing sorted runs into key ranges of about equal size.
 *
 * A run's index holds the first key of each of its blocks. Merged, the indexes are an even sample
 * of all the keys, so no pass over the data is needed.
 */
#ifndef SPW_ENGINE_PLAN_CUTTER_H
#define SPW_ENGINE_PLAN_CUTTER_H

#include "engine/plan/planner.h"

#define SPW_KEY_KEPT 96

/* The largest key that the plan cannot divide between tasks. All zero if none was seen. */
struct spw_heavy_key {
	uint64_t weight;     /* of its records, to within a block of each run */
	uint64_t leg_weight; /* of the whole leg */
	size_t size;         /* of the key, whose first bytes follow */
	uint8_t bytes[SPW_KEY_KEPT];
};

/* Fills planner->cut_list, for a plan that has its shares. */
int spw_cut_legs(struct spw_planner *planner, struct spw_heavy_key *heaviest);

#endif
