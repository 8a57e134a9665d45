#include "engine/graph/dataset.h"

#include "engine/api/tables.h"
#include "engine/graph/identity.h"
#include "engine/graph/liveness.h"
#include "engine/graph/stage.h"

/* Each operator of a pass has its own batch in memory. */
#define MOST_FUSED 32
/* A stage's own nodes are followed by recursion, and unions can nest without end. */
#define DEEPEST_STAGE 4096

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

int spw_check_reserved(struct spw_error *error, const void *reserved, size_t size)
{
	const uint8_t *bytes = reserved;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != 0)
			return spw_error_set(error, SPW_EINVAL,
					     "a reserved field is not zero: this is spillway %s",
					     spw_version());
	}
	return SPW_OK;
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
	static const struct spw_stage no_work;
	size_t stage_size = spw_node_is_stage(model) ? sizeof(no_work) : 0;
	size_t sides_size = closure.side_count * sizeof(spw_dataset *);
	spw_dataset *node = spw_new(
		&job->env, padded(sizeof(*node)) + padded(stage_size) + padded(sides_size) +
				   padded(closure.config_size) + padded(closure.identity.size) +
				   padded(model->order.config.size) + padded(model->data.size) +
				   padded(string_size(destination->path)) +
				   padded(string_size(destination->suffix)));
	uint8_t *space = (uint8_t *)node;

	if (node == NULL)
		return NULL;
	keep(&space, model, sizeof(*model));
	if (stage_size > 0)
		node->stage = keep(&space, &no_work, stage_size);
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

/* A longer chain is divided by a stage. */
static bool limit_fusion(spw_dataset *node)
{
	if (spw_node_is_stage(node))
		return true;
	for (size_t i = 0; i < SPW_COUNT(node->inputs) && node->inputs[i] != NULL; i++) {
		spw_dataset *input = node->inputs[i];

		if ((spw_node_is_operator(node) && input->fused >= MOST_FUSED) ||
		    input->depth >= DEEPEST_STAGE)
			input = spw_as_stage(input);
		if (input == NULL)
			return false;
		node->inputs[i] = input;
		node->fused = spw_max(node->fused, input->fused);
		node->depth = spw_max(node->depth, input->depth + 1);
	}
	node->fused += spw_node_is_operator(node);
	return true;
}

static void add_to_graph(spw_dataset *node)
{
	spw_job *job = node->job;
	spw_dataset *parent;

	if (job->newest != NULL)
		job->newest->newer = node;
	else
		job->oldest = node;
	job->newest = node;
	spw_node_review(node);
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		spw_node_drop_hold(parent);
}

spw_dataset *spw_node_new(spw_job *job, const spw_dataset *model, const struct spw_closure *closure)
{
	static const struct spw_closure none;
	spw_dataset *node;

	if (closure == NULL)
		closure = &none;
	if (job == NULL || SPW_REFUSE_RESERVED(job, closure))
		return NULL;
	if (closure->config == NULL && closure->config_size > 0)
		return spw_refuse(job, "a closure has a config_size but no config");
	if (closure->sides == NULL && closure->side_count > 0)
		return spw_refuse(job, "a closure has a side_count but no sides");
	node = copy_node(job, model, *closure);
	if (node == NULL)
		return NULL;
	/* A partition function that came with an input's order brings its state along. */
	if (spw_node_is_sorted_stage(node))
		node->closure.state_size = spw_max(closure->state_size, node->order.state_size);
	if (closure->whole_partitions)
		node->slicing = SPW_SLICE_NEVER;
	if (!limit_fusion(node) || !store_sides(node) || spw_shape_assign(node) < 0) {
		spw_delete(&job->env, node);
		return NULL;
	}
	add_to_graph(node);
	return node;
}

void spw_node_free(spw_dataset *node)
{
	struct spw_env *env = &node->job->env;

	spw_stage_release(node);
	spw_table_free(node->table);
	spw_input_release(env, &node->files);
	spw_delete(env, node);
}

void spw_graph_free(spw_job *job)
{
	while (job->oldest != NULL) {
		spw_dataset *node = job->oldest;

		job->oldest = node->newer;
		spw_node_free(node);
	}
	spw_buffer_release(&job->env, &job->shapes);
}
