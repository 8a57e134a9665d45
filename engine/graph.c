#include "engine/graph.h"

#include "engine/code.h"
#include "engine/stage.h"
#include "engine/tables.h"

#include <unistd.h>

/* Each operator of a pass has its own batch in memory. */
#define MOST_FUSED 32

spw_dataset *spw_node_parent(const spw_dataset *node, size_t index)
{
	size_t inputs = (size_t)(node->inputs[0] != NULL) + (node->inputs[1] != NULL);

	if (index < inputs)
		return node->inputs[index];
	return index - inputs < node->closure.side_count ? node->closure.sides[index - inputs]
							 : NULL;
}

spw_dataset *spw_refuse(spw_job *job, const char *format, ...)
{
	va_list arguments;

	if (job == NULL)
		return NULL;
	va_start(arguments, format);
	spw_error_vformat(&job->env.error, SPW_EINVAL, format, arguments);
	va_end(arguments);
	return NULL;
}

bool spw_refuse_reserved(spw_job *job, const void *reserved, size_t size)
{
	const uint8_t *bytes = reserved;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != 0) {
			spw_refuse(job, "a reserved field is not zero: this is spillway %s",
				   spw_version());
			return true;
		}
	}
	return false;
}

spw_job *spw_job_of_both(const spw_dataset *first, const spw_dataset *second)
{
	if (first == NULL || second == NULL)
		return NULL;
	if (first->job == second->job)
		return first->job;
	spw_refuse(first->job, "the datasets belong to different jobs");
	return NULL;
}

/* The library's own combiners go by name, so that their work outlives a rebuild. */
static void add_code(struct spw_digest *shape, spw_code *code)
{
	if (code == (spw_code *)spw_sum_int)
		spw_digest_add_string(shape, "sum");
	else if (code == (spw_code *)spw_keep_first)
		spw_digest_add_string(shape, "first");
	else
		spw_digest_add_code(shape, code);
}

static void add_place(struct spw_digest *shape, const spw_dataset *node)
{
	char directory[PATH_MAX];

	if (node->kind != SPW_NODE_TEXT && node->kind != SPW_NODE_BINARY &&
	    node->kind != SPW_NODE_SAVE)
		return;
	/* Relative paths mean something else from another directory. */
	if (getcwd(directory, sizeof(directory)) != NULL)
		spw_digest_add_string(shape, directory);
	spw_digest_add_string(shape, node->destination.path ? node->destination.path : "");
	spw_digest_add_string(shape, node->destination.suffix ? node->destination.suffix : "");
}

static struct spw_digest likeness_of(const spw_dataset *node)
{
	const uint64_t numbers[] = {
		node->kind,
		node->numbers[0],
		node->numbers[1],
		node->slicing,
		node->order.count,
		node->order.group_fields,
		node->partitions,
		node->limited,
		node->closure.state_size,
		node->destination.parts,
		node->encoding.binary,
		node->encoding.format,
		(uint8_t)node->encoding.terminator,
	};
	spw_code *const code[] = { node->code, (spw_code *)node->closure.begin,
				   (spw_code *)node->closure.end,
				   (spw_code *)node->order.function };
	struct spw_slice identity = node->closure.identity;
	struct spw_digest shape = { 0 };
	const spw_dataset *parent;

	if (identity.size == 0)
		identity = spw_bytes(node->closure.config, node->closure.config_size);
	spw_digest_add(&shape, numbers, sizeof(numbers));
	spw_digest_add_string(&shape, node->operation != NULL ? node->operation->name : "");
	for (size_t i = 0; i < SPW_COUNT(code); i++)
		add_code(&shape, code[i]);
	spw_digest_add(&shape, identity.data, identity.size);
	spw_digest_add(&shape, node->order.config.data, node->order.config.size);
	spw_digest_add(&shape, node->data.data, node->data.size);
	add_place(&shape, node);
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		spw_digest_add(&shape, &parent->shape, sizeof(parent->shape));
	return shape;
}

/* Stages that look alike are numbered, so that each has a checkpoint of its own. */
static void identify(spw_dataset *node)
{
	uint64_t earlier = 0;

	node->likeness = likeness_of(node);
	node->shape = node->likeness;
	if (!spw_node_is_stage(node))
		return;
	for (const spw_dataset *other = node->older; other != NULL; other = other->older)
		earlier += spw_digest_equal(other->likeness, node->likeness);
	spw_digest_add_number(&node->shape, earlier);
}

static size_t padded(size_t size)
{
	return spw_round_up(size, 16);
}

static size_t string_size(const char *text)
{
	return text != NULL ? strlen(text) + 1 : 0;
}

/* Copies into the space behind a node. */
static void *keep(uint8_t **space, const void *data, size_t size)
{
	uint8_t *copy = *space;

	if (size > 0)
		memcpy(copy, data, size);
	*space += padded(size);
	return copy;
}

static const char *keep_string(uint8_t **space, const char *text)
{
	return text != NULL ? keep(space, text, string_size(text)) : NULL;
}

static spw_dataset *copy_node(spw_job *job, const spw_dataset *model, struct spw_closure closure)
{
	const struct spw_destination *destination = &model->destination;
	size_t sides_size = closure.side_count * sizeof(spw_dataset *);
	spw_dataset *node =
		spw_new(&job->env,
			padded(sizeof(*node)) + padded(sides_size) + padded(closure.config_size) +
				padded(closure.identity.size) + padded(model->order.config.size) +
				padded(model->data.size) + padded(string_size(destination->path)) +
				padded(string_size(destination->suffix)));
	uint8_t *space = (uint8_t *)node;

	if (node == NULL)
		return NULL;
	keep(&space, model, sizeof(*model));
	closure.sides = keep(&space, closure.sides, sides_size);
	closure.config = keep(&space, closure.config, closure.config_size);
	closure.identity.data = keep(&space, closure.identity.data, closure.identity.size);
	node->closure = closure;
	node->order.config.data = keep(&space, model->order.config.data, model->order.config.size);
	node->data.data = keep(&space, model->data.data, model->data.size);
	node->destination.path = keep_string(&space, destination->path);
	node->destination.suffix = keep_string(&space, destination->suffix);
	node->job = job;
	node->holds = 1;
	return node;
}

static bool store_sides(spw_dataset *node)
{
	spw_dataset **sides = (spw_dataset **)node->closure.sides;

	for (size_t i = 0; i < node->closure.side_count; i++) {
		if (spw_job_of_both(node, sides[i]) == NULL)
			return false;
		sides[i] = spw_as_store(sides[i]);
		if (sides[i] == NULL)
			return false;
	}
	return true;
}

/* A longer chain of operators is divided by a stage. */
static bool limit_fusion(spw_dataset *node)
{
	for (size_t i = 0; i < SPW_COUNT(node->inputs) && node->inputs[i] != NULL; i++) {
		if (spw_node_is_operator(node) && node->inputs[i]->fused >= MOST_FUSED)
			node->inputs[i] = spw_as_stage(node->inputs[i]);
		if (node->inputs[i] == NULL)
			return false;
		if (!spw_node_is_stage(node))
			node->fused = spw_max(node->fused, node->inputs[i]->fused);
	}
	node->fused += spw_node_is_operator(node);
	return true;
}

spw_dataset *spw_node_new(spw_job *job, const spw_dataset *model, const struct spw_closure *closure)
{
	static const struct spw_closure none;
	spw_dataset *parent;
	spw_dataset *node;

	if (closure == NULL)
		closure = &none;
	if (job == NULL || SPW_REFUSE_RESERVED(job, closure))
		return NULL;
	if (closure->config == NULL && closure->config_size > 0)
		return spw_refuse(job, "a closure has a config_size but no config");
	node = copy_node(job, model, *closure);
	if (node == NULL)
		return NULL;
	/* A partition function that came with an input's order brings its state along. */
	if (spw_node_is_sorted_stage(node))
		node->closure.state_size = spw_max(closure->state_size, node->order.state_size);
	if (!limit_fusion(node) || !store_sides(node) ||
	    (spw_node_is_stage(node) && spw_stage_new(node) < 0)) {
		spw_delete(&job->env, node);
		return NULL;
	}
	if (closure->whole_partitions)
		node->slicing = SPW_SLICE_NEVER;
	node->older = job->newest;
	job->newest = node;
	identify(node);
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		parent->holds -= parent->holds > 0;
	return node;
}

spw_dataset *spw_retain(spw_dataset *dataset)
{
	if (dataset != NULL)
		dataset->holds++;
	return dataset;
}

void spw_release(spw_dataset *dataset)
{
	if (dataset == NULL)
		return;
	if (dataset->stage != NULL && dataset->stage->cached)
		dataset->stage->cached = false;
	dataset->holds -= dataset->holds > 0;
}

int spw_graph_pass(spw_dataset *node, enum spw_pass pass, int (*visit)(spw_dataset *node))
{
	spw_dataset *parent;
	int rc = SPW_OK;

	if (node->passes & pass)
		return SPW_OK;
	for (size_t i = 0; rc == SPW_OK && (parent = spw_node_parent(node, i)) != NULL; i++)
		rc = spw_graph_pass(parent, pass, visit);
	if (rc == SPW_OK)
		rc = visit(node);
	if (rc == SPW_OK)
		node->passes |= pass;
	return rc;
}

void spw_graph_free(spw_job *job)
{
	while (job->newest != NULL) {
		spw_dataset *node = job->newest;

		job->newest = node->older;
		spw_stage_free(node);
		spw_table_free(node->table);
		spw_input_release(&job->env, &node->files);
		spw_delete(&job->env, node);
	}
}
