#include "engine/plan/backlog.h"

#define TASKS_PER_WORKER 8
#define LEAST_BYTES (256 * SPW_KIB)
#define LEAST_RECORDS 256
/* Bounds what waits in the page cache to be appended, and what a take reads in vain. */
#define GREATEST_SLICE (32 * SPW_MIB)
#define LEAST_HELPING (8 * SPW_MIB)

struct interval {
	uint64_t start, end;
};

static struct interval *gaps_of(const struct spw_backlog *backlog)
{
	return SPW_ITEMS(backlog->gaps, struct interval);
}

static size_t gap_count(const struct spw_backlog *backlog)
{
	return SPW_LENGTH(backlog->gaps, struct interval);
}

void spw_backlog_init(struct spw_backlog *backlog, const struct spw_plan *plan)
{
	*backlog = (struct spw_backlog){ .plan = plan,
					 .pace = UINT64_MAX,
					 .horizon = plan->feed != NULL ? 0 : UINT64_MAX };
}

void spw_backlog_release(struct spw_backlog *backlog)
{
	spw_buffer_release(&backlog->plan->node->job->env, &backlog->gaps);
}

static void remove_gap(struct spw_backlog *backlog, size_t index)
{
	struct interval *gap = &gaps_of(backlog)[index];

	backlog->gaps.size -= sizeof(*gap);
	memmove(gap, gap + 1, (gap_count(backlog) - index) * sizeof(*gap));
}

int spw_backlog_add(struct spw_backlog *backlog, uint64_t start, uint64_t end)
{
	size_t at = gap_count(backlog);
	struct interval *gaps;
	int rc;

	if (start >= end)
		return SPW_OK;
	rc = spw_buffer_grow(&backlog->plan->node->job->env, &backlog->gaps, sizeof(*gaps));
	if (rc < 0)
		return rc;
	gaps = gaps_of(backlog);
	for (; at > 0 && gaps[at - 1].start > start; at--)
		gaps[at] = gaps[at - 1];
	gaps[at] = (struct interval){ start, end };
	backlog->gaps.size += sizeof(*gaps);
	if (at + 1 < gap_count(backlog) && gaps[at + 1].start == end) {
		gaps[at].end = gaps[at + 1].end;
		remove_gap(backlog, at + 1);
	}
	if (at > 0 && gaps[at - 1].end == start) {
		gaps[at - 1].end = gaps[at].end;
		remove_gap(backlog, at);
	}
	return SPW_OK;
}

void spw_backlog_truncate(struct spw_backlog *backlog, uint64_t position)
{
	while (!spw_backlog_empty(backlog)) {
		struct interval *last = &gaps_of(backlog)[gap_count(backlog) - 1];

		last->end = spw_min(last->end, position);
		if (last->start < last->end)
			break;
		backlog->gaps.size -= sizeof(*last);
	}
}

static uint64_t least_task(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	bool counts_records =
		leg->source->kind == SPW_NODE_RECORDS || leg->source->kind == SPW_NODE_RANGE;

	return spw_min(counts_records ? LEAST_RECORDS : LEAST_BYTES, backlog->pace);
}

/* Smaller toward the end, so that the workers finish together. */
static uint64_t quota(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	const struct spw_plan *plan = backlog->plan;
	uint64_t usual = plan->size / plan->shares.workers / TASKS_PER_WORKER;
	uint64_t closing = (plan->size - backlog->done) / plan->shares.workers / 2;

	return spw_max(spw_clamp(closing, usual / 4, usual), least_task(backlog, leg));
}

static uint64_t task_size(const struct spw_backlog *backlog, const struct spw_leg *leg,
			  uint64_t available, unsigned idle)
{
	const spw_dataset *node = backlog->plan->node;
	uint64_t size;

	if (leg->slicing == SPW_SLICE_NEVER)
		return available;
	if (leg->input_count > 0)
		return leg->unit;
	if (node->kind == SPW_NODE_SHUFFLE)
		size = spw_max(available / idle, least_task(backlog, leg));
	else
		size = spw_min(spw_min(quota(backlog, leg), GREATEST_SLICE), backlog->pace);
	return available - spw_min(size, available) < size / 4 ? available : size;
}

/* Of input that is being decoded. Workers faster than the decoder would leave many short runs. */
static uint64_t helping(const struct spw_backlog *backlog)
{
	if (backlog->plan->node->kind != SPW_NODE_SHUFFLE)
		return LEAST_HELPING;
	return spw_clamp(backlog->plan->shares.each / 4, LEAST_HELPING, GREATEST_SLICE);
}

bool spw_backlog_ready(const struct spw_backlog *backlog)
{
	const struct interval *gap = gaps_of(backlog);

	if (spw_backlog_empty(backlog))
		return false;
	return gap->end <= backlog->horizon || gap->start + helping(backlog) <= backlog->horizon;
}

void spw_backlog_take(struct spw_backlog *backlog, unsigned idle, struct spw_assignment *assignment)
{
	struct interval *gap = gaps_of(backlog);
	const struct spw_span *span = spw_plan_span(backlog->plan, gap->start);
	const struct spw_leg *leg = spw_plan_leg(backlog->plan, span->leg);
	uint64_t available = spw_min(spw_min(gap->end, span->end), backlog->horizon) - gap->start;
	/* Each of the other gaps will occupy a worker. */
	unsigned sharing = idle - spw_min(gap_count(backlog) - 1, idle - 1);

	if (gap->end > backlog->horizon)
		sharing = spw_clamp(available / helping(backlog), 1, sharing);
	assignment->start = gap->start;
	assignment->end =
		gap->start + spw_min(task_size(backlog, leg, available, sharing), available);
	assignment->quota = backlog->plan->node->kind == SPW_NODE_SHUFFLE ? quota(backlog, leg)
									  : UINT64_MAX / 2;
	gap->start = assignment->end;
	if (gap->start == gap->end)
		remove_gap(backlog, 0);
}

int spw_backlog_settle(struct spw_backlog *backlog, const struct spw_assignment *assignment,
		       uint64_t end)
{
	backlog->done += end - assignment->start;
	if (end < assignment->end)
		backlog->pace = end - assignment->start;
	else if (backlog->pace < UINT64_MAX / 2)
		backlog->pace += backlog->pace / 8 + 1;
	return spw_backlog_add(backlog, end, assignment->end);
}
