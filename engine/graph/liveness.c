#include "engine/graph/liveness.h"

#include "engine/graph/stage.h"

#include <assert.h>

static bool is_needed(const spw_dataset *dataset)
{
	const struct spw_stage *stage = dataset->stage;

	if (dataset->liveness.holds > 0 || dataset->liveness.claims > 0)
		return true;
	return stage != NULL && (stage->cached || (stage->result && spw_is_complete(dataset)));
}

static void list_unneeded(spw_dataset *dataset)
{
	if (dataset->liveness.is_listed)
		return;
	dataset->liveness.is_listed = true;
	dataset->liveness.next_listed = dataset->job->graph.unneeded;
	dataset->job->graph.unneeded = dataset;
}

/*
 * Starts or stops claiming the parents, and adds those to `pending` that gain their first claim or
 * lose their last. One update only adds claims or only drops them, so none is added twice.
 */
static void toggle_claims(spw_dataset *dataset, spw_dataset **pending)
{
	spw_dataset *parent;

	dataset->liveness.is_claiming = !dataset->liveness.is_claiming;
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++) {
		bool first_or_last = dataset->liveness.is_claiming ? ++parent->liveness.claims == 1
								   : --parent->liveness.claims == 0;

		if (first_or_last) {
			parent->liveness.next_pending = *pending;
			*pending = parent;
		}
	}
}

void spw_liveness_update(spw_dataset *dataset)
{
	spw_dataset *pending = dataset;

	dataset->liveness.next_pending = NULL;
	while ((dataset = pending) != NULL) {
		bool needed = is_needed(dataset);

		pending = dataset->liveness.next_pending;
		if (!needed)
			list_unneeded(dataset);
		if (dataset->liveness.is_claiming != (needed && !spw_is_complete(dataset)))
			toggle_claims(dataset, &pending);
	}
}

spw_dataset *spw_take_unneeded(spw_job *job)
{
	spw_dataset *dataset;

	while ((dataset = job->graph.unneeded) != NULL) {
		job->graph.unneeded = dataset->liveness.next_listed;
		dataset->liveness.is_listed = false;
		if (!is_needed(dataset))
			break;
	}
	return dataset;
}

void spw_liveness_forget(spw_dataset *dataset)
{
	spw_dataset **link = &dataset->job->graph.unneeded;

	assert(dataset->liveness.holds == 0 && dataset->liveness.claims == 0 &&
	       !dataset->liveness.is_claiming);
	if (!dataset->liveness.is_listed)
		return;
	/* It was listed lately, so it is near the head. */
	while (*link != dataset)
		link = &(*link)->liveness.next_listed;
	*link = dataset->liveness.next_listed;
}

void spw_drop_hold(spw_dataset *dataset)
{
	dataset->liveness.holds -= dataset->liveness.holds > 0;
	spw_liveness_update(dataset);
}

spw_dataset *spw_retain(spw_dataset *dataset)
{
	if (dataset == NULL)
		return NULL;
	dataset->liveness.holds++;
	spw_liveness_update(dataset);
	return dataset;
}

void spw_release(spw_dataset *dataset)
{
	if (dataset == NULL)
		return;
	if (dataset->stage != NULL)
		dataset->stage->cached = false;
	spw_drop_hold(dataset);
}
