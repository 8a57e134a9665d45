#include "engine/schedule/merge_pass.h"

#include "engine/executor/worker.h"
#include "engine/os/self.h"
#include "engine/plan/fan_in.h"
#include "engine/schedule/messages.h"
#include "engine/schedule/phase.h"
#include "engine/schedule/workforce.h"
#include "spill/merge.h"

#include <sys/resource.h>

/* The descriptors that a task needs besides runs: for the socket, the output, the directory, an
 * index page, and a function's own files. */
#define OTHER_FILES 8

/* Narrower merges cost more in passes than their workers save. */
#define LEAST_FAN_IN 5

/* What one task can spend on reading runs. */
struct limits {
	size_t files;
	size_t reading; /* memory for merges beside a stage's other work */
};

/* Consecutive runs of a stage. */
struct window {
	struct spw_run segments;
	size_t runs;
	uint64_t weight;
	size_t cost; /* the memory to merge them */
};

static size_t file_limit(const spw_job *job)
{
	struct rlimit limit = { 0 };
	size_t taken;
	size_t files;

	(void)getrlimit(RLIMIT_NOFILE, &limit);
	files = job->settings.workers > 0 ? limit.rlim_max : limit.rlim_cur;
	files = spw_min(files, SPW_WORKER_FILES);
	taken = OTHER_FILES + spw_count_open_descriptors(files);
	return spw_max(files - spw_min(taken, files), 2);
}

static struct window whole(struct spw_run list)
{
	struct window all = { .segments = list };
	struct spw_segment totals = spw_run_totals(list);
	struct spw_run run;

	all.weight = totals.weight;
	all.cost = spw_merge_fixed_cost(totals.largest_record);
	for (; spw_run_take(&list, &run); all.runs++)
		all.cost += spw_merge_run_cost(run);
	return all;
}

/* From the stages themselves: a merge makes the leg's own copy out of date. */
static struct spw_run leg_runs(const struct spw_leg_origin *leg, size_t input)
{
	if (leg->inputs[input] == NULL)
		return (struct spw_run){ NULL, 0 };
	return spw_stage_runs(leg->inputs[input]);
}

/* How many runs too many the leg has. If any, `*fullest` is the input that has more. */
static size_t surplus(const struct spw_leg_origin *leg, const struct limits *limits,
		      spw_dataset **fullest)
{
	struct window first = whole(leg_runs(leg, 0));
	struct window second = whole(leg_runs(leg, 1));
	size_t runs = first.runs + second.runs;
	size_t cost = first.cost + second.cost;
	size_t excess = runs - spw_min(limits->files, runs);

	if (first.runs <= 1 && second.runs <= 1)
		return 0;
	if (cost > limits->reading) {
		/* A merge writes full blocks, so its run may cost as much as several of these. */
		size_t to_save = cost - limits->reading + spw_merge_block_cost(SPW_BLOCK_SIZE);

		excess = spw_max(excess, spw_fraction(runs, spw_min(to_save, cost), cost) + 1);
	}
	*fullest = leg->inputs[second.runs > first.runs];
	return excess;
}

/* The bytes to rewrite for each run that a merge gets rid of. */
static double price(const struct window *window)
{
	return (double)window->weight / (double)(window->runs - 1);
}

/* The window with the lowest price, among those of up to `most` runs that fit in `memory`. */
static struct window cheapest(struct spw_run list, size_t most, size_t memory)
{
	struct window window = { .segments = { list.segments, 0 } };
	struct window best = { .runs = 0 };
	struct spw_run run;

	window.cost = spw_merge_fixed_cost(spw_run_totals(list).largest_record);
	while (spw_run_take(&list, &run)) {
		window.segments.count += run.count;
		window.runs++;
		window.weight += spw_run_totals(run).weight;
		window.cost += spw_merge_run_cost(run);
		while (window.runs > 2 && (window.runs > most || window.cost > memory)) {
			spw_run_take(&window.segments, &run);
			window.runs--;
			window.weight -= spw_run_totals(run).weight;
			window.cost -= spw_merge_run_cost(run);
		}
		if (window.runs >= 2 && (best.runs == 0 || price(&window) < price(&best)))
			best = window;
	}
	return best;
}

static void put_merged(spw_dataset *shuffle, const struct spw_piece *piece)
{
	if (spw_is_lasting(shuffle)) {
		shuffle->stage->header.merged = SPW_OVERLAID;
		spw_stage_put_overlay(shuffle, piece);
		return;
	}
	shuffle->stage->header.merged = SPW_MERGED;
	spw_forget_pieces(shuffle->job, shuffle->identity.shape);
	spw_stage_put_piece(shuffle, piece);
}

/* In one commit, puts the merge's run in the place of the old ones. All become a single piece or,
 * where the pieces are to last, an overlay. */
static int replace_runs(spw_dataset *shuffle, struct spw_run old, const spw_dataset *merge)
{
	spw_job *job = shuffle->job;
	struct spw_run all = spw_stage_runs(shuffle);
	size_t before = (size_t)(old.segments - all.segments) * sizeof(*all.segments);
	size_t after = before + old.count * sizeof(*all.segments);
	const struct spw_buffer *segments = &shuffle->stage->segments;
	const struct spw_slice parts[] = { { segments->data, before },
					   spw_buffer_slice(&merge->stage->segments),
					   { segments->data + after, segments->size - after } };
	struct spw_piece gone = { .segments = { old.segments, after - before } };
	struct spw_piece piece = { .header.end = UINT64_MAX };
	struct spw_buffer list = { 0 };
	struct spw_buffer ids = { 0 };
	int rc = spw_piece_list_ids(job, &gone, &ids);

	for (size_t i = 0; i < SPW_COUNT(parts) && rc == SPW_OK; i++)
		rc = spw_buffer_append(&job->env, &list, parts[i].data, parts[i].size);
	if (rc == SPW_OK && spw_is_lasting(shuffle))
		rc = spw_stage_spare_pieces(shuffle, &ids);
	if (rc == SPW_OK) {
		piece.segments = spw_buffer_slice(&list);
		spw_forget_stage(job, merge->identity.shape);
		put_merged(shuffle, &piece);
		spw_stage_put_header(shuffle);
		spw_stage_close(shuffle);
	}
	spw_buffer_release(&job->env, &list);
	rc = spw_commit_and_delete(job, &ids, rc);
	return rc < 0 ? rc : spw_stage_open(shuffle);
}

/* The merge is a stage of its own, outside the graph, so it resumes after a crash like any other.
 */
static int merge_runs(spw_dataset *shuffle, struct spw_run runs, struct spw_shares shares,
		      struct spw_stretch stretch)
{
	struct spw_stage stage = { 0 };
	spw_dataset merge = { .kind = SPW_DATASET_SORTED,
			      .inputs = { shuffle },
			      .job = shuffle->job,
			      .identity = { .shape = spw_merge_shape(shuffle->identity.shape),
					    .stamp = shuffle->identity.stamp,
					    .streamed = shuffle->identity.streamed },
			      .stage = &stage };
	struct spw_planner planner;
	int rc = spw_planner_trace_merge(&planner, &merge, runs);

	planner.plan.shares = shares;
	if (rc == SPW_OK)
		rc = spw_stage_load(&merge);
	if (rc == SPW_OK)
		rc = spw_phase_run(&planner, NULL, stretch);
	if (rc == SPW_OK)
		rc = spw_stage_open(&merge);
	if (rc == SPW_OK)
		rc = replace_runs(shuffle, runs, &merge);
	spw_planner_release(&planner);
	spw_messages_deliver(&merge);
	spw_stage_release(&merge);
	return rc;
}

/* For a task that does nothing but merge. */
static size_t merging_memory(const struct spw_shares *shares)
{
	return shares->each / 8 * 5;
}

/* Long records leave room for few runs, so fewer workers merge them, with larger shares. */
static int widen_shares(spw_job *job, struct spw_run list, struct spw_shares *shares)
{
	struct window all = whole(list);
	size_t fixed = spw_merge_fixed_cost(spw_run_totals(list).largest_record);
	size_t wanted = fixed + (all.cost - fixed) / spw_max(all.runs, LEAST_FAN_IN) * LEAST_FAN_IN;
	int rc = SPW_OK;

	while (rc == SPW_OK && shares->local > 1 && merging_memory(shares) < wanted)
		rc = spw_workforce_divide(job, shares->local / 2, shares);
	return rc;
}

static int merge_leg(const struct spw_planner *planner, size_t number, size_t memory, bool *merged)
{
	spw_job *job = planner->dataset->job;
	const struct spw_leg_origin *leg = spw_planner_origin(planner, number);
	struct limits limits = { file_limit(job), memory };
	spw_dataset *shuffle = NULL;
	size_t at_first = surplus(leg, &limits, &shuffle);
	uint64_t weight = whole(leg_runs(leg, 0)).weight + whole(leg_runs(leg, 1)).weight;
	uint64_t rewritten = 0;
	int rc = SPW_OK;

	job->progress.activity = "merge";
	job->progress.seconds = 0;
	for (size_t excess; rc == SPW_OK && (excess = surplus(leg, &limits, &shuffle)) > 0;) {
		struct spw_shares shares = planner->plan.shares;
		struct spw_stretch stretch;
		struct window window;

		rc = widen_shares(job, spw_stage_runs(shuffle), &shares);
		if (rc < 0)
			break;
		window = cheapest(spw_stage_runs(shuffle), spw_min(excess + 1, limits.files),
				  merging_memory(&shares));
		stretch.from = 1 - (double)spw_min(excess, at_first) / (double)at_first;
		stretch.to = stretch.from + (double)(window.runs - 1) / (double)at_first;
		if (stretch.to > 1)
			stretch.to = 1;
		rewritten += window.weight;
		*merged = true;
		rc = merge_runs(shuffle, window.segments, shares, stretch);
	}
	if (rewritten > 0)
		job->stats[SPW_STAT_MERGE_PASSES] += (int64_t)((rewritten + weight - 1) / weight);
	return rc;
}

int spw_merge_surplus(const struct spw_planner *planner, bool *merged)
{
	const struct spw_plan *plan = &planner->plan;
	int rc = SPW_OK;

	*merged = false;
	/* After a merge, another leg of the same shuffle would point to runs that are gone. */
	for (size_t i = 0; i < spw_plan_leg_count(plan) && rc == SPW_OK && !*merged; i++) {
		const struct spw_leg *leg = spw_plan_leg(plan, i);

		if (leg->sorted_inputs > 0)
			rc = merge_leg(planner, i, spw_fan_in_memory(plan, leg), merged);
	}
	return rc;
}
