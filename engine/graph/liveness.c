#include "engine/graph/liveness.h"

#include "engine/graph/stage.h"

static bool is_needed(const spw_dataset *node)
{
	const struct spw_stage *stage = node->stage;

	if (node->retired_in > 0)
		return false;
	if (node->holds > 0 || node->claims > 0)
		return true;
	return stage != NULL && (stage->cached || (stage->result && spw_node_is_stored(node)));
}

static void list_unneeded(spw_dataset *node)
{
	if (node->is_listed_unneeded || node->retired_in > 0)
		return;
	node->is_listed_unneeded = true;
	node->next_unneeded = node->job->unneeded;
	node->job->unneeded = node;
}

/* One review only adds claims or only drops them, so no node is pending twice. */
static void change_claims(spw_dataset *node, spw_dataset **pending)
{
	spw_dataset *parent;

	node->is_claiming = !node->is_claiming;
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++) {
		bool first_or_last =
			node->is_claiming ? ++parent->claims == 1 : --parent->claims == 0;

		if (first_or_last) {
			parent->next_pending = *pending;
			*pending = parent;
		}
	}
}

void spw_node_review(spw_dataset *node)
{
	spw_dataset *pending = node;

	node->next_pending = NULL;
	while ((node = pending) != NULL) {
		bool needed = is_needed(node);

		pending = node->next_pending;
		if (!needed)
			list_unneeded(node);
		if (node->is_claiming != (needed && !spw_node_is_stored(node)))
			change_claims(node, &pending);
	}
}

spw_dataset *spw_take_unneeded(spw_job *job)
{
	spw_dataset *node;

	while ((node = job->unneeded) != NULL) {
		job->unneeded = node->next_unneeded;
		node->is_listed_unneeded = false;
		if (!is_needed(node))
			break;
	}
	return node;
}

void spw_unlist_retired(spw_job *job, size_t count)
{
	for (spw_dataset **link = &job->unneeded; count > 0;) {
		if ((*link)->retired_in > 0) {
			*link = (*link)->next_unneeded;
			count--;
		} else {
			link = &(*link)->next_unneeded;
		}
	}
}

void spw_node_drop_hold(spw_dataset *node)
{
	node->holds -= node->holds > 0;
	spw_node_review(node);
}

spw_dataset *spw_retain(spw_dataset *dataset)
{
	if (dataset == NULL)
		return NULL;
	dataset->holds++;
	spw_node_review(dataset);
	return dataset;
}

void spw_release(spw_dataset *dataset)
{
	if (dataset == NULL)
		return;
	if (dataset->stage != NULL)
		dataset->stage->cached = false;
	spw_node_drop_hold(dataset);
}
