#include "engine/schedule/driver.h"

#include "engine/graph/liveness.h"
#include "engine/graph/walk.h"
#include "engine/schedule/feed.h"
#include "engine/schedule/gc.h"
#include "engine/schedule/merge_pass.h"
#include "engine/schedule/phase.h"
#include "engine/schedule/repair.h"
#include "engine/task/iterator.h"

static int visit_broadcasts(const struct spw_plan *plan, int (*visit)(spw_dataset *store))
{
	const struct spw_step *steps = SPW_ITEMS(plan->steps, struct spw_step);
	int rc = SPW_OK;

	for (size_t i = 0; i < SPW_LENGTH(plan->steps, struct spw_step); i++) {
		const struct spw_closure *closure = &steps[i].node->closure;

		for (size_t side = 0; side < closure->side_count && rc == SPW_OK; side++) {
			if (closure->sides[side]->broadcast)
				rc = visit(closure->sides[side]);
		}
	}
	return rc;
}

static int unload_broadcast(spw_dataset *store)
{
	spw_buffer_release(&store->job->env, &store->stage->bytes);
	return SPW_OK;
}

static void drop_plan(struct spw_plan *plan)
{
	(void)visit_broadcasts(plan, unload_broadcast);
	spw_plan_release(plan);
}

static int make_plan(struct spw_plan *plan, spw_dataset *node, unsigned most_workers)
{
	int rc = spw_plan_trace(plan, node);

	if (rc == SPW_OK)
		rc = visit_broadcasts(plan, spw_broadcast_load);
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
		drop_plan(&plan);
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
	drop_plan(&plan);
	job->progress.stage -= again;
	return again ? run_stage(node, most_workers) : rc;
}

/* After its parents. SPW_DONE if a repair may have outdated some that the walk has passed. */
static int complete(spw_dataset *node, void *unused)
{
	spw_dataset *parent;
	int rc = SPW_OK;

	if (spw_node_is_stored(node))
		return SPW_OK;
	for (size_t i = 0; rc == SPW_OK && (parent = spw_node_parent(node, i)) != NULL; i++) {
		if (parent->stage != NULL)
			rc = spw_stage_open(parent);
	}
	if (rc < 0 || node->stage == NULL)
		return rc;
	rc = spw_tidy_orphans(node->job);
	if (rc == SPW_OK)
		rc = run_stage(node, UINT_MAX);
	/* A save is complete only when it is published. */
	if (rc < 0 || node->kind == SPW_NODE_SAVE)
		return rc;
	rc = spw_stage_finish(node);
	return rc != SPW_OK ? rc : spw_tidy_unneeded(node->job);
}

static int count_stage(spw_dataset *node, void *unused)
{
	node->job->progress.stages += node->stage != NULL && !spw_node_is_stored(node);
	return SPW_OK;
}

static int complete_lineage(spw_dataset *node)
{
	int rc;

	node->job->progress = (struct spw_progress){ .stages = 0 };
	rc = spw_walk(node, (struct spw_walk){ .visit = count_stage, .ends_at_stored = true });
	if (rc < 0)
		return rc;
	return spw_walk(node, (struct spw_walk){ .visit = complete, .ends_at_stored = true });
}

int spw_recover(spw_dataset *node, int rc)
{
	/* The action's own claim: an iterator's store may have no hold left. */
	node->claims++;
	spw_node_review(node);
	do {
		if (rc == SPW_ECORRUPT && (rc = spw_repair_begin(node->job)) < 0)
			break;
		rc = complete_lineage(node);
	} while (rc == SPW_ECORRUPT || rc == SPW_DONE);
	node->claims--;
	spw_node_review(node);
	return rc;
}
