/*
 * engine/plan/cutter.h - dividing sorted runs into key ranges of about equal size.
 *
 * The runs' indexes are a sample of every block, so merging them needs no pass over
 * the data. The cuts are recorded as a list, since committed tasks refer to them.
 */
#ifndef SPW_ENGINE_PLAN_CUTTER_H
#define SPW_ENGINE_PLAN_CUTTER_H

#include "engine/plan/plan.h"

/* Fills plan->cut_list, for all legs that read sorted runs. */
int spw_cut_plan(struct spw_plan *plan);

/* False if the list divides a key by its place in runs that have since been merged. */
bool spw_cut_list_fits(const struct spw_plan *plan);

struct spw_listed_cut {
	struct spw_cut cut;
	bool starts_partition;
};

/* To read a list: for each leg take its unit, then cuts until there is none. */
struct spw_slice spw_cut_list_legs(const struct spw_buffer *list);
uint64_t spw_cut_list_take_unit(struct spw_slice *list);
bool spw_cut_list_take(struct spw_slice *list, struct spw_listed_cut *listed);

#endif
