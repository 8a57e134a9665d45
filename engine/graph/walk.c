#include "engine/graph/walk.h"

#include "engine/graph/stage.h"

struct step {
	spw_dataset *dataset;
	size_t parents_done;
};

struct walker {
	struct spw_walk walk;
	enum spw_pass pass; /* or 0 */
	uint64_t number;
	struct spw_buffer path; /* of struct step */
};

static int enter(struct walker *walker, spw_dataset *dataset)
{
	struct step step = { dataset, 0 };

	if (dataset->last_walk == walker->number || (dataset->passes & walker->pass))
		return SPW_OK;
	dataset->last_walk = walker->number;
	return spw_buffer_append(&dataset->job->env, &walker->path, &step, sizeof(step));
}

static int advance(struct walker *walker)
{
	size_t depth = SPW_LENGTH(walker->path, struct step);
	struct step *step = &SPW_ITEMS(walker->path, struct step)[depth - 1];
	spw_dataset *dataset = step->dataset;
	spw_dataset *parent = spw_dataset_parent(dataset, step->parents_done++);
	int rc;

	if (parent != NULL && !(walker->walk.ends_at_complete && spw_is_complete(dataset)))
		return enter(walker, parent);
	walker->path.size -= sizeof(*step);
	rc = walker->walk.visit(dataset, walker->walk.argument);
	if (rc == SPW_OK)
		dataset->passes |= walker->pass;
	return rc;
}

static int walk_from(spw_dataset *dataset, struct spw_walk walk, enum spw_pass pass)
{
	struct walker walker = { .walk = walk,
				 .pass = pass,
				 .number = ++dataset->job->graph.walks };
	int rc = enter(&walker, dataset);

	while (rc == SPW_OK && walker.path.size > 0)
		rc = advance(&walker);
	spw_buffer_release(&dataset->job->env, &walker.path);
	return rc;
}

int spw_walk(spw_dataset *dataset, struct spw_walk walk)
{
	return walk_from(dataset, walk, 0);
}

int spw_walk_pass(spw_dataset *dataset, enum spw_pass pass, spw_visit_fn *visit)
{
	return walk_from(dataset, (struct spw_walk){ .visit = visit }, pass);
}
