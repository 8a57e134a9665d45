#include "engine/plan/backlog.h"

#include <assert.h>

#define TASKS_PER_WORKER 8
#define LEAST_BYTES (256 * SPW_KIB)
#define LEAST_RECORDS 256
/* Bounds the output that waits in the page cache, and what spw_take() reads in vain. */
#define GREATEST_SLICE (32 * SPW_MIB)
/* The least that is worth a task, of input that is still being decoded. */
#define LEAST_DECODED (8 * SPW_MIB)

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

void spw_backlog_init(struct spw_backlog *backlog, struct spw_env *env, const struct spw_plan *plan)
{
	*backlog = (struct spw_backlog){
		.env = env, .plan = plan, .pace = UINT64_MAX, .horizon = UINT64_MAX
	};
}

void spw_backlog_release(struct spw_backlog *backlog)
{
	spw_buffer_release(backlog->env, &backlog->gaps);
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
	rc = spw_buffer_grow(backlog->env, &backlog->gaps, sizeof(*gaps));
	if (rc < 0)
		return rc;
	gaps = gaps_of(backlog);
	for (; at > 0 && gaps[at - 1].start > start; at--)
		gaps[at] = gaps[at - 1];
	gaps[at] = (struct interval){ start, end };
	backlog->gaps.size += sizeof(*gaps);
	assert(at == 0 || gaps[at - 1].end <= start);
	assert(at + 1 == gap_count(backlog) || end <= gaps[at + 1].start);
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

static bool is_shuffle(const struct spw_backlog *backlog)
{
	return backlog->plan->product.kind == SPW_PRODUCT_SHUFFLED;
}

static uint64_t least_task(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	return spw_min(spw_leg_counts_records(leg) ? LEAST_RECORDS : LEAST_BYTES, backlog->pace);
}

/* Quotas shrink toward the end, so that the workers finish together. */
static uint64_t quota(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	const struct spw_plan *plan = backlog->plan;
	uint64_t usual = plan->size / plan->shares.workers / TASKS_PER_WORKER;
	uint64_t closing = (plan->size - backlog->done) / plan->shares.workers / 2;

	return spw_max(spw_clamp(closing, usual / 4, usual), least_task(backlog, leg));
}

/* `offset` is where the task starts in its leg, and `idle` how many workers share `available`. */
static uint64_t task_size(const struct spw_backlog *backlog, const struct spw_leg *leg,
			  uint64_t offset, uint64_t available, unsigned idle)
{
	uint64_t size;

	if (leg->in_turn)
		return available;
	if (leg->sorted_inputs > 0)
		return spw_min(leg->unit - offset % leg->unit, available);
	if (is_shuffle(backlog))
		size = spw_max(available / idle, least_task(backlog, leg));
	else
		size = spw_min(spw_min(quota(backlog, leg), GREATEST_SLICE), backlog->pace);
	/* A small remainder is not worth a task of its own. */
	return available < size + size / 4 ? available : size;
}

/* A shuffle waits for more, or workers that outrun the decoder would leave many short runs. */
static uint64_t least_decoded(const struct spw_backlog *backlog)
{
	if (!is_shuffle(backlog))
		return LEAST_DECODED;
	return spw_clamp(backlog->plan->shares.each / 4, LEAST_DECODED, GREATEST_SLICE);
}

bool spw_backlog_ready(const struct spw_backlog *backlog)
{
	const struct interval *gap = gaps_of(backlog);

	if (spw_backlog_empty(backlog))
		return false;
	return gap->end <= backlog->horizon ||
	       gap->start + least_decoded(backlog) <= backlog->horizon;
}

struct spw_allotment spw_backlog_take(struct spw_backlog *backlog, unsigned idle)
{
	struct interval *gap = gaps_of(backlog);
	const struct spw_span *span = spw_plan_span(backlog->plan, gap->start);
	const struct spw_leg *leg = spw_plan_leg(backlog->plan, span->leg);
	uint64_t available = spw_min(spw_min(gap->end, span->end), backlog->horizon) - gap->start;
	/* Each of the other gaps will occupy a worker. */
	unsigned sharing = idle - spw_min(gap_count(backlog) - 1, idle - 1);
	struct spw_allotment allotment = { .start = gap->start, .quota = UINT64_MAX / 2 };

	assert(spw_backlog_ready(backlog) && idle > 0);
	if (gap->end > backlog->horizon)
		sharing = spw_clamp(available / least_decoded(backlog), 1, sharing);
	if (is_shuffle(backlog) && !leg->in_turn)
		allotment.quota = quota(backlog, leg);
	gap->start +=
		task_size(backlog, leg, spw_span_offset(span, gap->start), available, sharing);
	allotment.end = gap->start;
	if (gap->start == gap->end)
		remove_gap(backlog, 0);
	return allotment;
}

int spw_backlog_finish(struct spw_backlog *backlog, struct spw_allotment allotment, uint64_t end)
{
	assert(allotment.start < end && end <= allotment.end);
	backlog->done += end - allotment.start;
	if (end < allotment.end)
		backlog->pace = end - allotment.start;
	else if (backlog->pace < UINT64_MAX / 2)
		backlog->pace += backlog->pace / 8 + 1;
	return spw_backlog_add(backlog, end, allotment.end);
}
