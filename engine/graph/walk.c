#include "engine/graph/walk.h"

#include "engine/graph/stage.h"

struct step {
	spw_dataset *node;
	size_t parents_done;
};

struct walker {
	struct spw_walk walk;
	enum spw_pass pass; /* or 0 */
	uint64_t number;
	struct spw_buffer path; /* of struct step */
};

static int enter(struct walker *walker, spw_dataset *node)
{
	struct step step = { node, 0 };

	if (node->walked == walker->number || (node->passes & walker->pass))
		return SPW_OK;
	node->walked = walker->number;
	return spw_buffer_append(&node->job->env, &walker->path, &step, sizeof(step));
}

static int advance(struct walker *walker)
{
	size_t depth = SPW_LENGTH(walker->path, struct step);
	struct step *step = &SPW_ITEMS(walker->path, struct step)[depth - 1];
	spw_dataset *node = step->node;
	spw_dataset *parent = spw_node_parent(node, step->parents_done++);
	int rc;

	if (parent != NULL && !(walker->walk.ends_at_stored && spw_node_is_stored(node)))
		return enter(walker, parent);
	walker->path.size -= sizeof(*step);
	rc = walker->walk.visit(node, walker->walk.argument);
	if (rc == SPW_OK)
		node->passes |= walker->pass;
	return rc;
}

static int walk_from(spw_dataset *node, struct spw_walk walk, enum spw_pass pass)
{
	struct walker walker = { .walk = walk, .pass = pass, .number = ++node->job->walks };
	int rc = enter(&walker, node);

	while (rc == SPW_OK && walker.path.size > 0)
		rc = advance(&walker);
	spw_buffer_release(&node->job->env, &walker.path);
	return rc;
}

int spw_walk(spw_dataset *node, struct spw_walk walk)
{
	return walk_from(node, walk, 0);
}

int spw_walk_pass(spw_dataset *node, enum spw_pass pass, spw_visit_fn *visit)
{
	return walk_from(node, (struct spw_walk){ .visit = visit }, pass);
}
