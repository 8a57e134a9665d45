#include "engine/plan/fan_in.h"

#include "spill/merge.h"

/* A fold holds a key and two copies of a total. */
#define RECORDS_HELD 3

/* How far the input expands or combines is unknown until a task has finished. */
static uint64_t expected_runs(const struct spw_plan *plan, uint64_t runs, uint64_t done)
{
	if (done == 0)
		return spw_max(plan->size / plan->shares.each, plan->shares.workers);
	return spw_fraction(runs, plan->size, done);
}

/* Smaller blocks take longer to compress, so they are only as small as they have to be. */
size_t spw_fan_in_block_size(const struct spw_plan *plan, uint64_t runs, uint64_t done)
{
	/* The last tasks of a phase are shorter, so there will be more runs than it seems. */
	size_t memory = spw_share_allowance(plan->shares.each) / 4 * 3;
	uint64_t expected = expected_runs(plan, runs, done);
	size_t size = SPW_BLOCK_SIZE;

	if (plan->product.kind != SPW_PRODUCT_SHUFFLED)
		return size;
	while (size > SPW_LEAST_BLOCK_SIZE && expected > memory / spw_merge_block_cost(size))
		size /= 2;
	return size;
}

size_t spw_fan_in_memory(const struct spw_plan *plan, const struct spw_leg *leg)
{
	size_t allowance = spw_share_allowance(plan->shares.each);
	size_t held = RECORDS_HELD * (size_t)spw_run_totals(leg->runs[0]).largest_record;

	/* A sort buffer takes whatever the merge leaves, and a smaller one makes more runs. */
	if (spw_leg_calls_functions(plan, leg) || plan->product.kind == SPW_PRODUCT_SHUFFLED ||
	    plan->product.kind == SPW_PRODUCT_MERGED)
		return allowance;
	return 2 * allowance - spw_min(held, allowance);
}
