#include "engine/schedule/driver.h"

#include "engine/executor/executor.h"
#include "engine/executor/parcel.h"
#include "engine/graph/liveness.h"
#include "engine/graph/walk.h"
#include "engine/report/monitor.h"
#include "engine/schedule/broadcast.h"
#include "engine/schedule/decoding.h"
#include "engine/schedule/gc.h"
#include "engine/schedule/merge_pass.h"
#include "engine/schedule/messages.h"
#include "engine/schedule/phase.h"
#include "engine/schedule/repair.h"
#include "engine/schedule/workforce.h"
#include "engine/schedule/writers.h"

#include <assert.h>

/* A plan, with all that is held for as long as it may run. */
struct stage_plan {
	struct spw_planner planner;
	struct spw_feed *feed;
	size_t reserved; /* of the budget, for a fork server's copy of the plan, or for writers */
};

static int reserve_for_parcel(spw_job *job, struct stage_plan *plan)
{
	size_t size;
	int rc;

	if (!job->backend->ships_plans || job->backend->is_remote)
		return SPW_OK;
	rc = spw_parcel_measure(&job->env, &plan->planner.plan, &size);
	if (rc == SPW_OK)
		rc = spw_budget_charge(&job->env, size);
	if (rc == SPW_OK)
		plan->reserved = size;
	return rc;
}

/* The workers share what is left, so everything else takes its memory first. */
static int make_plan(struct stage_plan *plan, spw_dataset *dataset, unsigned most_workers)
{
	int rc;

	*plan = (struct stage_plan){ .feed = NULL };
	rc = spw_planner_trace(&plan->planner, dataset);
	if (rc == SPW_OK)
		rc = spw_broadcasts_load(&plan->planner);
	if (rc == SPW_OK)
		rc = spw_decoding_prepare(&plan->planner, &plan->feed);
	if (rc == SPW_OK)
		rc = reserve_for_parcel(dataset->job, plan);
	if (rc == SPW_OK)
		rc = spw_writers_choose(&plan->planner, &plan->reserved);
	if (rc < 0)
		return rc;
	most_workers = spw_min(most_workers, spw_workforce_repaid(&plan->planner));
	return spw_workforce_divide(dataset->job, most_workers, &plan->planner.plan.shares);
}

static void drop_plan(struct stage_plan *plan)
{
	spw_budget_refund(spw_planner_env(&plan->planner), plan->reserved);
	spw_feed_free(plan->feed);
	spw_broadcasts_unload(&plan->planner);
	spw_planner_release(&plan->planner);
}

enum next_step {
	STEP_END,               /* with success or with failure */
	STEP_PLAN_AGAIN,        /* the stage's input is no longer as the plan has it */
	STEP_COPY_ARCHIVES,     /* a decoder does not fit beside the tasks */
	STEP_USE_FEWER_WORKERS, /* each then gets a larger share */
};

static int run_plan(struct stage_plan *stage_plan, enum next_step *next)
{
	struct spw_planner *planner = &stage_plan->planner;
	spw_job *job = planner->dataset->job;
	bool merged = false;
	int rc = spw_merge_surplus(planner, &merged);

	if (rc == SPW_OK && !merged) {
		job->progress.activity =
			spw_plan_leg(&planner->plan, 0)->sorted_inputs > 0 ? "reduce" : "map";
		job->progress.seconds = 0;
		rc = spw_phase_run(planner, stage_plan->feed, SPW_WHOLE_STAGE);
	}
	/* Records near the limit can outgrow a share, when many operators each hold one. */
	if (rc == SPW_EMEMORY && job->env.error.record_size == 0 && planner->plan.shares.local > 1)
		*next = STEP_USE_FEWER_WORKERS;
	if (rc == SPW_EMEMORY &&
	    (spw_feed_starved(stage_plan->feed) ||
	     (job->env.error.window_size > 0 && *next == STEP_END)) &&
	    spw_decoding_fall_back(&planner->plan))
		*next = STEP_COPY_ARCHIVES;
	if (rc == SPW_OK && merged)
		*next = STEP_PLAN_AGAIN;
	return rc;
}

static int run_stage(spw_dataset *dataset)
{
	spw_job *job = dataset->job;
	unsigned most_workers = UINT_MAX;
	enum next_step next;
	int rc;

	if (dataset->stage->stale && !spw_stage_outdated(dataset))
		spw_job_tell_of_change(job, dataset->identity.streamed);
	job->progress.stage++;
	spw_monitor_begin_stage(dataset);
	do {
		struct stage_plan plan;

		next = STEP_END;
		/* If the plan itself does not fit, fewer workers would not help. */
		rc = make_plan(&plan, dataset, most_workers);
		if (rc == SPW_OK)
			rc = run_plan(&plan, &next);
		if (next == STEP_USE_FEWER_WORKERS) {
			unsigned had = plan.planner.plan.shares.local;

			assert(had <= most_workers);
			most_workers = had / 2;
			spw_job_notice(job,
				       "a task needs more memory; going on with %u of %u workers",
				       most_workers, had);
		}
		if (next == STEP_COPY_ARCHIVES)
			most_workers = UINT_MAX;
		drop_plan(&plan);
	} while (next != STEP_END);
	return rc;
}

static int open_parents(const spw_dataset *dataset)
{
	spw_dataset *parent;
	int rc = SPW_OK;

	for (size_t i = 0; rc == SPW_OK && (parent = spw_dataset_parent(dataset, i)) != NULL; i++) {
		if (parent->stage != NULL)
			rc = spw_stage_open(parent);
	}
	return rc;
}

/* Visits a dataset after its parents. If completing it outdates other stages, the walk ends, and
 * must begin again. */
static int complete(spw_dataset *dataset, void *argument)
{
	bool *outdated_others = argument;
	int rc;

	if (spw_is_complete(dataset))
		return SPW_OK;
	rc = open_parents(dataset);
	if (rc < 0 || dataset->stage == NULL)
		return rc;
	rc = spw_gc_orphans(dataset->job);
	if (rc == SPW_OK)
		rc = run_stage(dataset);
	/* A save is complete only when it is published. */
	if (rc < 0 || dataset->kind == SPW_DATASET_SAVE)
		return rc;
	rc = spw_stage_finish(dataset, outdated_others);
	if (rc < 0)
		return rc;
	return *outdated_others ? SPW_DONE : spw_gc_unneeded(dataset->job);
}

static int count_stage(spw_dataset *dataset, void *unused)
{
	dataset->job->progress.stages += dataset->stage != NULL && !spw_is_complete(dataset);
	return SPW_OK;
}

static int complete_lineage(spw_dataset *dataset)
{
	bool outdated_others;
	struct spw_walk counting = { .visit = count_stage, .ends_at_complete = true };
	struct spw_walk running = { .visit = complete,
				    .argument = &outdated_others,
				    .ends_at_complete = true };
	int rc;

	do {
		outdated_others = false;
		dataset->job->progress = (struct spw_progress){ .stages = 0 };
		rc = spw_walk(dataset, counting);
		if (rc == SPW_OK)
			rc = spw_walk(dataset, running);
	} while (outdated_others);
	return rc;
}

static int run(spw_dataset *dataset, bool is_damaged)
{
	int rc;

	/* The stage of an open iterator may have no hold left, so the run claims it. */
	dataset->liveness.claims++;
	spw_liveness_update(dataset);
	do {
		rc = is_damaged ? spw_repair_begin(dataset->job) : SPW_OK;
		if (rc < 0)
			break;
		rc = complete_lineage(dataset);
		is_damaged = rc == SPW_ECORRUPT;
	} while (is_damaged);
	if (rc < 0)
		spw_messages_deliver_all(dataset->job);
	dataset->liveness.claims--;
	spw_liveness_update(dataset);
	return rc;
}

int spw_run(spw_dataset *dataset)
{
	return run(dataset, false);
}

int spw_run_after_damage(spw_dataset *dataset)
{
	spw_job *job = dataset->job;
	int rc;

	/* An iterator reads after its action has ended, so the workers need these again. */
	rc = spw_workforce_engage(job);
	if (rc == SPW_OK)
		rc = run(dataset, true);
	spw_workforce_dismiss(job);
	return rc;
}
