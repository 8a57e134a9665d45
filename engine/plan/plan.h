/*
 * engine/plan/plan.h - all that a worker needs to run any task of one phase.
 *
 * A *leg* is a source or an earlier stage, with the operators (*steps*) that fuse behind it. A
 * union gives a plan several legs. Their records all go into one *product*, such as sorted runs.
 *
 * The legs are laid end to end as one line of *positions*, and a task takes an interval of it. Over
 * a source, a position is the format's own unit. Over sorted runs the keys are first cut into
 * ranges, and each range takes `unit` positions. Position n of a range means "after its first n
 * groups", or records. With a unit of 100, [200, 300) is the whole third range, and [203, 300) is
 * that range without its first three groups. A join that may divide its keys counts each left
 * record, and each key that has none.
 *
 * A leg covers one *span* of positions, or one for each partition if anything cares about
 * partitions. No task crosses the end of a span.
 *
 * Invariants:
 *  - A plan points to no dataset and to no job, so a parcel (engine/executor/parcel.h) can carry it
 *    to a process that has neither.
 *  - Once the cuts are recorded, positions do not depend on the memory or on the workers.
 */
#ifndef SPW_ENGINE_PLAN_PLAN_H
#define SPW_ENGINE_PLAN_PLAN_H

#include "engine/graph/function.h"
#include "engine/plan/shares.h"
#include "formats/files/source.h"
#include "formats/output/encoder.h"
#include "formats/output/output.h"
#include "spill/run.h"

/* A materialized dataset that a function reads on the side. */
struct spw_side {
	struct spw_run run;
	struct spw_slice bounds; /* of uint64_t: where each partition starts, then the end */
	bool is_broadcast;
	struct spw_slice bytes; /* of a broadcast: its values, or its lookup */
};

struct spw_step {
	const struct spw_function *function; /* a fold, if that is a combiner */
	uint32_t partitions;                 /* of the step's dataset */
	uint32_t first_partition;            /* the leg's first, as that dataset numbers them */
	size_t first_side, side_count;       /* in the plan's sides */
};

enum spw_leg_kind {
	SPW_LEG_SOURCE,
	SPW_LEG_MATERIALIZED, /* one run, in which a record takes as many positions as it weighs */
	SPW_LEG_SORTED,       /* the records of one sorted stage, merged */
	SPW_LEG_GROUPS,       /* the keys of one or two; its first operator takes groups */
};

struct spw_leg {
	enum spw_leg_kind kind;
	struct spw_source *source; /* NULL for the other kinds */
	struct spw_run runs[2];

	size_t first_step,
		step_count;       /* in the plan's steps, from the last operator to the first */
	enum spw_slicing slicing; /* the strictest of the steps' */
	bool in_turn;             /* a partition's tasks run one after another */
	uint32_t first_partition; /* as the stage numbers them */
	bool by_partition;        /* it has a span for each partition */
	bool by_file;             /* and none of those spans two files */
	uint64_t
		archive_slice; /* as in struct spw_file_split; 0 unless it needs whole partitions */
	uint64_t start, end;   /* its positions */
	bool counts_keys; /* the hash combiner takes each value as 1, in place of a last step */

	/* For sorted input. */
	size_t sorted_inputs; /* 1 or 2; 0 for the other kinds */
	uint32_t partitions;
	unsigned group_fields;
	size_t first_cut, cut_count; /* in the plan's cuts */
	uint64_t unit;
};

struct spw_span {
	uint64_t start, end;
	uint64_t from, to; /* its bounds within its leg; equal for an empty partition */
	uint32_t leg;
	uint32_t partition; /* of the leg */
};

enum spw_product_kind {
	SPW_PRODUCT_SHUFFLED, /* each task partitions, combines and sorts into runs of its own */
	SPW_PRODUCT_SORTED,   /* one run, of records that arrive in order */
	SPW_PRODUCT_MERGED,   /* the same from a merge pass, whose keys keep their partition numbers
			       */
	SPW_PRODUCT_RECORDS,  /* one run, in any order */
	SPW_PRODUCT_BODIES,   /* of an output: see engine/schedule/appender.h */
};

struct spw_product {
	enum spw_product_kind kind;
	bool keeps_partitions;
	struct spw_partitioning order;       /* of the first three kinds */
	const struct spw_function *combiner; /* may be NULL */
	struct spw_output_style style;       /* of bodies */
};

/* The job's settings, as far as they concern workers. */
struct spw_rules {
	int compress;
	uint64_t skip_bad;
	size_t memory; /* of the whole job */
	bool is_incremental;
	bool is_small; /* the journal vouches for small segments, so tasks need not sync them */
	bool coordinator_syncs; /* the large segments, while their worker runs its next task */
	double heartbeat;
};

struct spw_plan {
	struct spw_buffer legs;
	struct spw_buffer steps;
	struct spw_buffer sides;
	struct spw_buffer spans;
	struct spw_buffer cuts; /* of struct spw_cut */
	struct spw_product product;
	struct spw_shares shares;
	struct spw_writers writers; /* see engine/schedule/writers.h; a parcel has none */
	struct spw_rules rules;
	uint64_t size; /* the position past the last span */
};

/* Frees the plan's own arrays. It only borrows what their items point to. */
void spw_plan_release(struct spw_env *env, struct spw_plan *plan);

static inline size_t spw_plan_leg_count(const struct spw_plan *plan)
{
	return SPW_LENGTH(plan->legs, struct spw_leg);
}

static inline struct spw_leg *spw_plan_leg(const struct spw_plan *plan, size_t index)
{
	return &SPW_ITEMS(plan->legs, struct spw_leg)[index];
}

static inline struct spw_step *spw_plan_step(const struct spw_plan *plan, size_t index)
{
	return &SPW_ITEMS(plan->steps, struct spw_step)[index];
}

static inline struct spw_side *spw_plan_side(const struct spw_plan *plan, size_t index)
{
	return &SPW_ITEMS(plan->sides, struct spw_side)[index];
}

static inline uint32_t spw_side_partitions(const struct spw_side *side)
{
	return side->bounds.size / sizeof(uint64_t) - 1;
}

/* True if a position is a record, and not roughly a byte. */
static inline bool spw_leg_counts_records(const struct spw_leg *leg)
{
	return leg->kind == SPW_LEG_SOURCE && leg->source->format->counts_records;
}

/* True for a join whose tasks may end between two left records of one key. */
static inline bool spw_leg_divides_keys(const struct spw_leg *leg)
{
	return leg->kind == SPW_LEG_GROUPS && leg->slicing == SPW_SLICE_ANYWHERE;
}

/* True if a task leaves this segment unsynced. */
static inline bool spw_plan_spares_sync(const struct spw_plan *plan,
					const struct spw_segment *segment)
{
	return spw_segment_is_small(segment) ? plan->rules.is_small : plan->rules.coordinator_syncs;
}

/* The span that holds a position. */
const struct spw_span *spw_plan_span(const struct spw_plan *plan, uint64_t position);

/* A position of the span, or its end, as an offset in the span's leg. */
static inline uint64_t spw_span_offset(const struct spw_span *span, uint64_t position)
{
	return spw_min(span->from + (position - span->start), span->to);
}

/* A span's input, if its layout is sparse (formats/files/input.h), and otherwise NULL. */
const struct spw_input *spw_plan_sparse_input(const struct spw_plan *plan,
					      const struct spw_span *span);

/*
 * If an offset of a leg lies in an archive that is read in slices, the offset at which that slice
 * ends, should the text go so far. Otherwise 0.
 */
uint64_t spw_leg_slice_end(const struct spw_leg *leg, uint64_t offset);

/* How much work some positions are: their number, less those that a sparse input leaves empty. */
uint64_t spw_plan_weigh(const struct spw_plan *plan, uint64_t start, uint64_t end);

/* The partition of the product that a span feeds. */
uint32_t spw_plan_partition(const struct spw_plan *plan, const struct spw_span *span);

/* False if the leg's tasks only read, sort, add up and write. Their costs are then known. */
bool spw_leg_calls_functions(const struct spw_plan *plan, const struct spw_leg *leg);

/* The most attempts that a task gets if its worker or command fails. */
size_t spw_plan_attempts(const struct spw_plan *plan);

/* Says, for a message, what a task reads. */
void spw_plan_describe(const struct spw_plan *plan, uint64_t start, uint64_t end, char *text,
		       size_t size);

#endif
