/*
 * engine/plan/cut_list.h - the cuts of a plan's sorted legs, as the checkpoint stores them.
 *
 * Committed pieces speak of positions, and positions speak of these cuts. So a stage that resumes
 * reads the list back, and does not cut its input again.
 *
 * A cut at a key means the same however the records lie in runs. A cut inside a key does not: it
 * names a run. A list that depends on the runs is *pinned* to them, and no longer fits once a merge
 * pass or a repair has replaced any.
 */
#ifndef SPW_ENGINE_PLAN_CUT_LIST_H
#define SPW_ENGINE_PLAN_CUT_LIST_H

#include "engine/plan/plan.h"

struct spw_listed_cut {
	struct spw_cut cut;
	bool starts_partition;
};

/* To write a list: begin it, and for each sorted leg begin the leg, add its cuts and end it. */
int spw_cut_list_begin(struct spw_env *env, struct spw_buffer *list);
/* `*leg` is for the call that ends it. */
int spw_cut_list_begin_leg(struct spw_env *env, struct spw_buffer *list, size_t *leg);
/* The key's bytes are then the last of the list. */
int spw_cut_list_add(struct spw_env *env, struct spw_buffer *list, struct spw_listed_cut listed);
int spw_cut_list_end_leg(struct spw_env *env, struct spw_buffer *list, size_t leg, uint64_t unit);

/* Returns false if it was pinned already. */
bool spw_cut_list_pin(struct spw_buffer *list, const struct spw_plan *plan);

/* False for an empty buffer, and for a list that is pinned to other runs. */
bool spw_cut_list_fits(const struct spw_buffer *list, const struct spw_plan *plan);

/* To read a list: for each sorted leg take its unit, and then cuts until there is none. */
struct spw_slice spw_cut_list_legs(const struct spw_buffer *list);
uint64_t spw_cut_list_take_unit(struct spw_slice *list);
bool spw_cut_list_take(struct spw_slice *list, struct spw_listed_cut *listed);

#endif
