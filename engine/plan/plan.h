/*
 * engine/plan/plan.h - a stage's input, laid out as one line of positions.
 *
 * A leg is a source, or an earlier stage, with the operators that fuse behind it. A
 * union gives a stage several. Each leg covers one span of positions, or a span for
 * each partition if anything in the stage cares about partitions. A task takes an
 * interval within one span.
 *
 * A position is roughly a byte. Over sorted runs, each key range takes `unit` of them.
 * Positions do not depend on the memory or the workers, once the cuts are recorded.
 */
#ifndef SPW_ENGINE_PLAN_PLAN_H
#define SPW_ENGINE_PLAN_PLAN_H

#include "engine/graph/stage.h"
#include "engine/plan/shares.h"

struct spw_step {
	const spw_dataset *node;
	uint32_t first_partition; /* of the leg, as this operator numbers them */
};

struct spw_leg {
	spw_dataset *source; /* or a stage, or a group */
	uint32_t split;      /* into this many even slices, or 0 for the source's partitions */
	const spw_dataset *file_split; /* instead as this node says */
	size_t first_step;             /* in the plan's steps, where they run from last to first */
	size_t step_count;
	uint32_t first_partition;
	enum spw_slicing slicing;
	bool by_partition;

	/* For sorted input. */
	struct spw_run runs[2];
	size_t input_count;
	size_t first_cut; /* in the plan's cuts */
	size_t cut_count;
	uint64_t unit;
};

struct spw_span {
	uint64_t start, end;
	uint64_t from, to; /* the same in the leg's own terms, where a span may be empty */
	uint32_t leg;
	uint32_t partition; /* of the leg */
};

struct spw_plan {
	spw_dataset *node;
	struct spw_shares shares;
	struct spw_feed *feed; /* NULL unless its input is decoded while it is read */
	struct spw_buffer legs;
	struct spw_buffer steps;
	struct spw_buffer spans;
	struct spw_buffer cut_list; /* as it is stored */
	struct spw_buffer cuts;     /* struct spw_cut, whose keys point into the list */
	struct spw_digest basis;
	uint64_t size;
	bool merges; /* copies runs as they are: see spw_plan_merge() */
};

/* Finds the legs of a stage whose earlier stages are open. */
int spw_plan_trace(struct spw_plan *plan, spw_dataset *node);

/* A plan for a sorted stage `node` that merges some of its input's runs into one. */
int spw_plan_merge(struct spw_plan *plan, spw_dataset *node, struct spw_run runs);

/* Lays out the spans, once plan->cut_list is filled. */
int spw_plan_lay_out(struct spw_plan *plan);

void spw_plan_release(struct spw_plan *plan);

static inline struct spw_leg *spw_plan_leg(const struct spw_plan *plan, size_t index)
{
	return &SPW_ITEMS(plan->legs, struct spw_leg)[index];
}

static inline size_t spw_plan_leg_count(const struct spw_plan *plan)
{
	return SPW_LENGTH(plan->legs, struct spw_leg);
}

/* One of the sorted stages that a leg reads. */
static inline spw_dataset *spw_leg_input(const struct spw_leg *leg, size_t index)
{
	return leg->source->kind == SPW_NODE_GROUP ? leg->source->inputs[index] : leg->source;
}

const struct spw_span *spw_plan_span(const struct spw_plan *plan, uint64_t position);

/* The interval in the leg's own terms. */
static inline uint64_t spw_span_offset(const struct spw_span *span, uint64_t position)
{
	return spw_min(span->from + (position - span->start), span->to);
}

/* The partition of the stage that a span feeds. */
uint32_t spw_plan_partition(const struct spw_plan *plan, const struct spw_span *span);

/* Says, for a message, what a task reads. */
void spw_plan_describe(const struct spw_plan *plan, uint64_t start, uint64_t end, char *text,
		       size_t size);

#endif
