#include "engine/task/key_range.h"

#include <assert.h>

struct spw_key_range spw_task_key_range(const struct spw_task *task)
{
	const struct spw_leg *leg = task->leg;
	const struct spw_cut *cuts = SPW_ITEMS(task->plan->cuts, struct spw_cut);
	uint64_t from = spw_task_from(task);
	uint64_t to = spw_task_to(task);
	uint64_t first_range = from / leg->unit;
	uint64_t last_range = (to - 1) / leg->unit;

	assert(first_range == last_range || (from % leg->unit == 0 && to % leg->unit == 0));
	return (struct spw_key_range){
		.lower = first_range > 0 ? &cuts[leg->first_cut + first_range - 1] : NULL,
		.upper = last_range < leg->cut_count ? &cuts[leg->first_cut + last_range] : NULL,
		.first = from % leg->unit,
		.end = to % leg->unit > 0 ? to % leg->unit : UINT64_MAX,
	};
}

bool spw_task_end_in_range(struct spw_task *task, uint64_t count)
{
	uint64_t unit = task->leg->unit;

	if (task->leg->slicing == SPW_SLICE_NEVER || count >= unit)
		return false;
	spw_task_end_at(task, spw_round_down(spw_task_from(task), unit) + count);
	return true;
}
