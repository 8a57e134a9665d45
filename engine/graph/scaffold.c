#include "engine/graph/scaffold.h"

#include "engine/graph/liveness.h"
#include "engine/graph/stage.h"

/* A start that died at the wrong moment leaves work to be discarded. */
static bool has_leftovers(const spw_dataset *first, const spw_dataset *last)
{
	for (const spw_dataset *node = first; node != last; node = node->newer) {
		if (node->stage != NULL && node->stage->header.state != SPW_STAGE_ABSENT)
			return true;
	}
	return false;
}

/* Each action has a stage at least, so the page no longer shows those of these actions. */
static void free_old_ones(spw_job *job)
{
	spw_dataset *node;

	while ((node = *job->unswept) != NULL) {
		if (node->retired_in == 0) {
			job->unswept = &node->newer;
		} else if (job->actions - node->retired_in >= SPW_STAGES_SHOWN) {
			*job->unswept = node->newer;
			spw_node_free(node);
		} else {
			break;
		}
	}
}

void spw_scaffold_retire(spw_dataset *before, spw_dataset *last)
{
	spw_job *job = last->job;
	size_t listed = 0;

	if (has_leftovers(before->newer, last))
		return;
	for (spw_dataset *node = before->newer; node != last->newer; node = node->newer) {
		node->retired_in = job->actions;
		listed += node->is_listed_unneeded;
	}
	spw_unlist_retired(job, listed);
	free_old_ones(job);
}
