#include "engine/driver.h"

#include "engine/compact.h"
#include "engine/feed.h"
#include "engine/iterator.h"
#include "engine/phase.h"
#include "engine/repair.h"
#include "engine/tidy.h"

static int load_broadcasts(const struct spw_plan *plan)
{
	const struct spw_step *steps = SPW_ITEMS(plan->steps, struct spw_step);
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_LENGTH(plan->steps, struct spw_step); i++) {
		const struct spw_closure *closure = &steps[i].node->closure;

		for (size_t side = 0; side < closure->side_count && rc == SPW_OK; side++) {
			if (closure->sides[side]->broadcast)
				rc = spw_broadcast_load(closure->sides[side]);
		}
	}
	return rc;
}

static void unload_broadcasts(spw_job *job)
{
	for (spw_dataset *node = job->newest; node != NULL; node = node->older) {
		if (node->broadcast)
			spw_buffer_release(&job->env, &node->stage->bytes);
	}
}

static int make_plan(struct spw_plan *plan, spw_dataset *node, unsigned most_workers)
{
	int rc = spw_plan_trace(plan, node);

	if (rc == SPW_OK)
		rc = load_broadcasts(plan);
	if (rc == SPW_OK)
		rc = spw_feed_open(plan);
	return rc < 0 ? rc : spw_shares_divide(node->job, most_workers, &plan->shares);
}

/* Records near the limit can outgrow a share, when many operators each hold one. */
static bool needs_larger_shares(const struct spw_plan *plan, int rc)
{
	return rc == SPW_EMEMORY && plan->node->job->env.error.record_size == 0 &&
	       plan->shares.local > 1;
}

static int run_stage(spw_dataset *node, unsigned most_workers)
{
	spw_job *job = node->job;
	struct spw_plan plan;
	bool again;
	int rc;

	if (node->stage->stale && !spw_stage_outdated(node))
		spw_tell_of_change(job, node->streamed);
	job->progress.stage++;
	spw_monitor_begin_stage(node);
	rc = make_plan(&plan, node, most_workers);
	while (rc == SPW_OK && (rc = spw_compact(&plan)) == SPW_OK) {
		spw_plan_release(&plan);
		rc = make_plan(&plan, node, most_workers);
	}
	if (rc == SPW_DONE) {
		job->progress.activity = spw_plan_leg(&plan, 0)->input_count > 0 ? "reduce" : "map";
		job->progress.seconds = 0;
		rc = spw_phase_run(&plan, 0, 1);
	}
	again = spw_feed_close(&plan);
	if (needs_larger_shares(&plan, rc)) {
		most_workers = plan.shares.local / 2;
		spw_job_notice(job, "a task needs more memory; going on with %u of %u workers",
			       most_workers, plan.shares.local);
		again = true;
	}
	spw_plan_release(&plan);
	unload_broadcasts(job);
	job->progress.stage -= again;
	return again ? run_stage(node, most_workers) : rc;
}

/*
 * Completes the stages that `node` reads, and then itself if it is one. SPW_DONE if a repair
 * may have outdated some that were passed on the way.
 */
static int complete(spw_dataset *node, spw_dataset *target)
{
	spw_dataset *parent;
	int rc = SPW_OK;

	if (node->stage != NULL && spw_stage_complete(node))
		return SPW_OK;
	for (size_t i = 0; rc == SPW_OK && (parent = spw_node_parent(node, i)) != NULL; i++) {
		rc = complete(parent, target);
		if (rc == SPW_OK && parent->stage != NULL)
			rc = spw_stage_open(parent);
	}
	if (rc != SPW_OK || node->stage == NULL)
		return rc;
	rc = spw_tidy_orphans(node->job);
	if (rc == SPW_OK)
		rc = run_stage(node, UINT_MAX);
	/* A save is complete only when it is published. */
	if (rc < 0 || node->kind == SPW_NODE_SAVE)
		return rc;
	rc = spw_stage_finish(node);
	return rc != SPW_OK ? rc : spw_tidy_unreachable(target);
}

static unsigned count_incomplete(spw_dataset *node)
{
	unsigned count = node->stage != NULL;
	spw_dataset *parent;

	if (node->visit == node->job->visit || (node->stage != NULL && spw_stage_complete(node)))
		return 0;
	node->visit = node->job->visit;
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		count += count_incomplete(parent);
	return count;
}

int spw_recover(spw_dataset *node, int rc)
{
	spw_job *job = node->job;

	do {
		if (rc == SPW_ECORRUPT && (rc = spw_repair_begin(job)) < 0)
			return rc;
		job->visit++;
		job->progress = (struct spw_progress){ .stages = count_incomplete(node) };
		rc = complete(node, node);
	} while (rc == SPW_ECORRUPT || rc == SPW_DONE);
	return rc;
}
