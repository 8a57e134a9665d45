#include "engine/plan/backlog.h"

#include "formats/files/witness.h"

#include <assert.h>

#define TASKS_PER_WORKER 8
/* Each task of a stage that is stored costs two syncs, and starts its table of groups afresh. */
#define STORING_TASKS_PER_WORKER 4
#define LEAST_QUOTAS_PER_WORKER 32
#define PARTS_PER_TASK 4
#define LEAST_BYTES (256 * SPW_KIB)
#define LEAST_RECORDS 256
/* An incremental job has a task for each file, until they are so many that runs would be short. */
#define MOST_GROUPS 512
/* Bounds the output that waits in the page cache, and what spw_take() reads in vain. */
#define GREATEST_SLICE (32 * SPW_MIB)

struct interval {
	uint64_t start, end;
	uint64_t slice; /* for one task, if these are the positions of a hot key; otherwise 0 */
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

static bool can_unite(const struct interval *first, const struct interval *second)
{
	return first->end == second->start && first->slice == 0 && second->slice == 0;
}

static int add_gap(struct spw_backlog *backlog, uint64_t start, uint64_t end, uint64_t slice)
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
	gaps[at] = (struct interval){ start, end, slice };
	backlog->gaps.size += sizeof(*gaps);
	assert(at == 0 || gaps[at - 1].end <= start);
	assert(at + 1 == gap_count(backlog) || end <= gaps[at + 1].start);
	if (at + 1 < gap_count(backlog) && can_unite(&gaps[at], &gaps[at + 1])) {
		gaps[at].end = gaps[at + 1].end;
		remove_gap(backlog, at + 1);
	}
	if (at > 0 && can_unite(&gaps[at - 1], &gaps[at])) {
		gaps[at - 1].end = gaps[at].end;
		remove_gap(backlog, at);
	}
	return SPW_OK;
}

int spw_backlog_add(struct spw_backlog *backlog, uint64_t start, uint64_t end)
{
	return add_gap(backlog, start, end, 0);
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

void spw_backlog_count(struct spw_backlog *backlog, uint64_t start, uint64_t end)
{
	backlog->done += end - start;
	backlog->weight_done += spw_plan_weigh(backlog->plan, start, end);
}

uint64_t spw_backlog_weight_left(const struct spw_backlog *backlog)
{
	uint64_t total = spw_plan_weigh(backlog->plan, 0, backlog->plan->size);

	if (backlog->done == backlog->plan->size)
		return 0;
	return total > backlog->weight_done ? total - backlog->weight_done : 1;
}

/*
 * Each worker of the next stage seeks its own key range in every run, and reads a block that it
 * shares with its neighbour. With as many runs for each worker, that cost grows with the square of
 * the workers. So does the length that a run must have to repay it.
 */
static uint64_t least_run(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	uint64_t workers = backlog->plan->shares.workers;
	uint64_t for_two = spw_leg_counts_records(leg) ? LEAST_RECORDS : LEAST_BYTES;

	return for_two / 4 * workers * workers;
}

/*
 * The least part of an interval that idle workers divide in a shuffle. Until a task has shown its
 * pace, the function may be so slow that every worker is needed, however short the runs get.
 */
static uint64_t least_part(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	uint64_t least = least_task(backlog, leg);

	if (backlog->pace == UINT64_MAX)
		return least;
	return spw_clamp(backlog->pace / PARTS_PER_TASK, least, least_run(backlog, leg));
}

/* Quotas shrink toward the end, so that the workers finish together. */
static uint64_t quota(const struct spw_backlog *backlog, const struct spw_leg *leg)
{
	const struct spw_plan *plan = backlog->plan;
	uint64_t whole = spw_plan_weigh(plan, 0, plan->size) / plan->shares.workers;
	uint64_t usual =
		whole / (plan->product.kind == SPW_PRODUCT_BODIES ? TASKS_PER_WORKER
								  : STORING_TASKS_PER_WORKER);
	uint64_t closing = spw_backlog_weight_left(backlog) / plan->shares.workers / 2;

	return spw_max(spw_clamp(closing, whole / LEAST_QUOTAS_PER_WORKER, usual),
		       least_task(backlog, leg));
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
		size = spw_max(available / idle, least_part(backlog, leg));
	else
		size = spw_min(spw_min(quota(backlog, leg), GREATEST_SLICE), backlog->pace);
	/* A small remainder is not worth a task of its own. */
	return available < size + size / 4 ? available : size;
}

/* The last slices are shorter, so that no worker stays idle. */
static uint64_t slice_size(const struct interval *hot, unsigned idle)
{
	uint64_t left = hot->end - hot->start;
	uint64_t size = spw_clamp(left / idle, hot->slice / PARTS_PER_TASK + 1, hot->slice);

	return left < size + size / 4 ? left : size;
}

uint64_t spw_backlog_first(const struct spw_backlog *backlog)
{
	return spw_backlog_empty(backlog) ? UINT64_MAX : gaps_of(backlog)->start;
}

/* The file at a position, if that lies in a sparse input, and otherwise NULL. */
static const struct spw_input_file *sparse_file_at(const struct spw_backlog *backlog,
						   uint64_t position)
{
	const struct spw_span *span = spw_plan_span(backlog->plan, position);
	const struct spw_input *input = spw_plan_sparse_input(backlog->plan, span);

	if (input == NULL)
		return NULL;
	return spw_input_file_at(input, spw_span_offset(span, position));
}

static bool is_decoded_as(const struct spw_backlog *backlog, uint64_t position,
			  enum spw_decoding decoding)
{
	const struct spw_input_file *file = sparse_file_at(backlog, position);

	return file != NULL && file->decoding == decoding;
}

/* spw_leg_slice_end(), in positions. */
static uint64_t slice_end(const struct spw_backlog *backlog, uint64_t position)
{
	const struct spw_span *span = spw_plan_span(backlog->plan, position);
	uint64_t offset = spw_span_offset(span, position);
	uint64_t end = spw_leg_slice_end(spw_plan_leg(backlog->plan, span->leg), offset);

	return end > 0 ? position + (end - offset) : 0;
}

bool spw_backlog_ready(const struct spw_backlog *backlog)
{
	const struct interval *gap = gaps_of(backlog);

	if (spw_backlog_empty(backlog) || gap->start >= backlog->horizon)
		return false;
	/* Positions to the end of a file are many, so the last of its text never waits. */
	if (spw_min(gap->end, spw_plan_span(backlog->plan, gap->start)->end) <= backlog->horizon ||
	    !is_decoded_as(backlog, gap->start, SPW_FED))
		return true;
	if (slice_end(backlog, gap->start) > 0)
		return slice_end(backlog, gap->start) < backlog->horizon;
	return gap->start + backlog->least_fed <= backlog->horizon;
}

/* The index of the gap with which a worker can go on from `reached`, or else the number of gaps. */
static size_t find_continuation(const struct spw_backlog *backlog, uint64_t reached)
{
	/* Bodies wait for their turn in a few slots, so only the first gap is sure to free one. */
	bool in_order = backlog->plan->product.kind == SPW_PRODUCT_BODIES;
	size_t index = 0;

	while (!in_order && index < gap_count(backlog) && gaps_of(backlog)[index].start < reached)
		index++;
	if (index < gap_count(backlog) && gaps_of(backlog)[index].start == reached &&
	    reached < backlog->horizon && is_decoded_as(backlog, reached, SPW_STREAMED))
		return index;
	return gap_count(backlog);
}

bool spw_backlog_continues(const struct spw_backlog *backlog, uint64_t reached)
{
	return find_continuation(backlog, reached) < gap_count(backlog);
}

/* The last slice takes the rest of the file's positions. In a streamed file, only its task knows.
 */
static uint64_t end_of_slice_task(const struct spw_backlog *backlog, uint64_t start, uint64_t limit)
{
	const struct spw_span *span = spw_plan_span(backlog->plan, start);
	const struct spw_input *input = &spw_plan_leg(backlog->plan, span->leg)->source->files;
	const struct spw_input_file *file = spw_input_file_at(input, span->from);
	uint64_t size = file->decoding == SPW_FED ? file->estimate : file->size;
	uint64_t end = slice_end(backlog, start);

	if (file->decoding == SPW_STREAMED)
		return limit;
	/* The estimate is exact once the horizon has passed the file. */
	return span->end <= backlog->horizon && end - span->start >= size ? limit : end;
}

/*
 * A task's files share one fate when any of them changes, and its witnesses must fit its result. So
 * they are limited in number.
 */
static uint64_t limit_files(const struct spw_backlog *backlog, uint64_t start, uint64_t limit)
{
	const struct spw_span *span = spw_plan_span(backlog->plan, start);
	const struct spw_leg *leg = spw_plan_leg(backlog->plan, span->leg);
	uint64_t offset = spw_span_offset(span, start);
	const struct spw_input *input;
	size_t most = SPW_MOST_PARTS;
	size_t next;

	if (leg->source == NULL || leg->slicing == SPW_SLICE_NEVER ||
	    offset >= leg->source->files.size)
		return limit;
	input = &leg->source->files;
	if (backlog->plan->rules.is_incremental)
		most = spw_min(most, (spw_input_count(input) - 1) / MOST_GROUPS + 1);
	next = spw_input_find(input, offset) + most;
	if (next >= spw_input_count(input))
		return limit;
	return spw_min(limit, start + (spw_input_file(input, next)->position - offset));
}

/* Where a task that starts at `start` and may go as far as `limit` is to end. */
static uint64_t task_end(const struct spw_backlog *backlog, uint64_t start, uint64_t limit,
			 unsigned sharing)
{
	const struct spw_span *span = spw_plan_span(backlog->plan, start);
	const struct spw_leg *leg = spw_plan_leg(backlog->plan, span->leg);
	const struct spw_input *input = spw_plan_sparse_input(backlog->plan, span);
	uint64_t offset = spw_span_offset(span, start);
	uint64_t available = spw_plan_weigh(backlog->plan, start, limit);
	uint64_t size = task_size(backlog, leg, offset, available, sharing);

	if (input == NULL)
		return start + size;
	if (is_decoded_as(backlog, start, SPW_FED))
		size = spw_min(size, backlog->most_fed);
	if (size >= available)
		return limit;
	return spw_min(start + (spw_input_cut(input, offset, size) - offset), limit);
}

struct spw_allotment spw_backlog_take(struct spw_backlog *backlog, unsigned idle, uint64_t reached)
{
	size_t index =
		spw_backlog_continues(backlog, reached) ? find_continuation(backlog, reached) : 0;
	struct interval *gap = &gaps_of(backlog)[index];
	const struct spw_span *span = spw_plan_span(backlog->plan, gap->start);
	const struct spw_leg *leg = spw_plan_leg(backlog->plan, span->leg);
	uint64_t limit = spw_min(spw_min(gap->end, span->end), backlog->horizon);
	/* Each of the other gaps will occupy a worker. */
	unsigned sharing = idle - spw_min(gap_count(backlog) - 1, idle - 1);
	struct spw_allotment allotment = { .start = gap->start, .quota = UINT64_MAX / 2 };

	assert(spw_backlog_ready(backlog) && idle > 0);
	if (gap->end > backlog->horizon && is_decoded_as(backlog, gap->start, SPW_FED))
		sharing = spw_clamp((limit - gap->start) / backlog->least_fed, 1, sharing);
	if (is_shuffle(backlog) && !leg->in_turn)
		allotment.quota = spw_max(quota(backlog, leg), least_run(backlog, leg));
	else if (spw_plan_sparse_input(backlog->plan, span) != NULL)
		allotment.quota = 2 * GREATEST_SLICE; /* its weight was only a guess */
	if (gap->slice > 0)
		gap->start += slice_size(gap, idle);
	else if (slice_end(backlog, gap->start) > 0)
		gap->start = end_of_slice_task(backlog, gap->start, limit);
	else
		gap->start = limit_files(backlog, gap->start,
					 task_end(backlog, gap->start, limit, sharing));
	allotment.end = gap->start;
	assert(allotment.start < allotment.end);
	if (gap->start == gap->end)
		remove_gap(backlog, index);
	return allotment;
}

/* Of the hot key that follows `position`, if any. */
static void lengthen_slices(struct spw_backlog *backlog, uint64_t position, uint64_t slice)
{
	struct interval *gaps = gaps_of(backlog);
	size_t at = 0;

	while (at < gap_count(backlog) && gaps[at].start < position)
		at++;
	if (at < gap_count(backlog) && gaps[at].slice > 0)
		gaps[at].slice = spw_max(gaps[at].slice, slice);
}

int spw_backlog_finish(struct spw_backlog *backlog, struct spw_allotment allotment, uint64_t end,
		       struct spw_hot_key hot)
{
	uint64_t weight = spw_plan_weigh(backlog->plan, allotment.start, end);
	int rc;

	assert(allotment.start < end && end + hot.positions <= allotment.end);
	spw_backlog_count(backlog, allotment.start, end);
	if (end < allotment.end && weight > 0)
		backlog->pace = weight;
	else if (backlog->pace < UINT64_MAX / 2)
		backlog->pace += backlog->pace / 8 + 1;
	if (hot.positions == 0 && hot.slice > 0)
		lengthen_slices(backlog, end, hot.slice);
	rc = add_gap(backlog, end, end + hot.positions, hot.slice);
	return rc < 0 ? rc : spw_backlog_add(backlog, end + hot.positions, allotment.end);
}
