/*
 * engine/plan/planner.h - turning a stage of the graph into a plan.
 *
 * The planner is the coordinator's side of a plan: it remembers which datasets the legs and sides
 * came from. A plan is made in this order, as each step needs what the one before has decided:
 *
 *   spw_planner_trace()      follows the stage's input back to sources and earlier stages
 *   spw_shares_divide()      shares out the memory that is then left
 *   spw_cut_legs()           cuts sorted input into key ranges, unless a checkpoint has the cuts
 *   spw_planner_lay_out()    gives every leg its positions
 */
#ifndef SPW_ENGINE_PLAN_PLANNER_H
#define SPW_ENGINE_PLAN_PLANNER_H

#include "engine/graph/stage.h"
#include "engine/plan/plan.h"

/* Where a leg came from. */
struct spw_leg_origin {
	spw_dataset *inputs[2];   /* a source or a stage; for groups, perhaps two stages */
	const spw_dataset *split; /* the view that gives the leg its partitions, or NULL */
};

struct spw_planner {
	struct spw_plan plan;
	spw_dataset *dataset;       /* the stage that the plan makes */
	struct spw_buffer origins;  /* of struct spw_leg_origin, one for each leg */
	struct spw_buffer sides;    /* of spw_dataset *, one for each of the plan's sides */
	struct spw_buffer cut_list; /* see cut_list.h; the keys of the plan's cuts point into it */
	struct spw_digest basis;    /* as in struct spw_stage_header */
};

/* The stages that `dataset` reads must be open. Release the planner even after a failure. */
int spw_planner_trace(struct spw_planner *planner, spw_dataset *dataset);

/* The same for a merge pass: the stage `merge` makes one run of these runs of its input. */
int spw_planner_trace_merge(struct spw_planner *planner, spw_dataset *merge, struct spw_run runs);

int spw_planner_lay_out(struct spw_planner *planner);

/* The bytes that the legs hold, as guessed for archives. */
uint64_t spw_planner_input_size(const struct spw_planner *planner);

void spw_planner_release(struct spw_planner *planner);

static inline struct spw_env *spw_planner_env(const struct spw_planner *planner)
{
	return &planner->dataset->job->env;
}

static inline const struct spw_leg_origin *spw_planner_origin(const struct spw_planner *planner,
							      size_t leg)
{
	return &SPW_ITEMS(planner->origins, struct spw_leg_origin)[leg];
}

/* An open, materialized dataset as a side. The result borrows from it. */
struct spw_side spw_side_of(const spw_dataset *materialized);

#endif
