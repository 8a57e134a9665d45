#include "engine/graph/graph.h"

#include "engine/graph/identity.h"
#include "engine/graph/liveness.h"
#include "engine/graph/stage.h"

#include <assert.h>

/* Each operator of a task holds a batch in memory, so a longer chain is divided by a stage. */
#define MOST_FUSED 32
/* Planning follows a stage's datasets by recursion, and unions can nest without end. */
#define DEEPEST_STAGE 4096

#define ALIGNMENT 16

/*
 * A dataset and the bytes that it points to are one allocation. The same code runs twice: with no
 * `space` to measure that allocation, and then to fill it.
 */
struct packer {
	uint8_t *space;
	size_t used;
};

/* Returns the copy, or while measuring the original. */
static void *keep(struct packer *packer, const void *data, size_t size)
{
	void *copy = packer->space != NULL ? packer->space + packer->used : (void *)data;

	if (packer->space != NULL && size > 0)
		memcpy(copy, data, size);
	packer->used += spw_round_up(size, ALIGNMENT);
	return copy;
}

static void keep_slice(struct packer *packer, struct spw_slice *slice)
{
	slice->data = keep(packer, slice->data, slice->size);
}

static void keep_string(struct packer *packer, const char **text)
{
	if (*text != NULL)
		*text = keep(packer, *text, strlen(*text) + 1);
}

static void pack(struct packer *packer, spw_dataset *model)
{
	static const struct spw_stage no_work;
	spw_dataset *dataset = keep(packer, model, sizeof(*model));

	if (spw_is_stage(dataset))
		dataset->stage = keep(packer, &no_work, sizeof(no_work));
	dataset->sides = keep(packer, dataset->sides, dataset->side_count * sizeof(spw_dataset *));
	keep_slice(packer, &dataset->order.config);
	if (spw_has_function(dataset)) {
		keep_slice(packer, &dataset->function.parameters);
		keep_slice(packer, &dataset->function.config);
	} else if (dataset->kind == SPW_DATASET_SOURCE) {
		keep_slice(packer, &dataset->source.data.parameters);
		keep_slice(packer, &dataset->source.data.paths);
	} else if (dataset->kind == SPW_DATASET_SAVE) {
		keep_string(packer, &dataset->save.destination.path);
		keep_string(packer, &dataset->save.destination.suffix);
		keep_slice(packer, &dataset->save.style.header);
	}
}

static void bind_closure(spw_dataset *model, const struct spw_closure *closure)
{
	struct spw_function *function = &model->function;

	assert(spw_has_function(model));
	function->config = spw_bytes(closure->config, closure->config_size);
	function->state_size = closure->state_size;
	function->begin = closure->begin;
	function->end = closure->end;
	function->release = closure->release;
	function->attempts = closure->attempts;
	function->promises = closure->promises;
	function->in_turn = closure->partitions_in_turn != 0;
	if (closure->whole_partitions)
		function->slicing = SPW_SLICE_NEVER;
	model->sides = (spw_dataset **)closure->sides;
	model->side_count = closure->side_count;
}

static spw_dataset *copy_model(spw_job *job, spw_dataset model, const struct spw_closure *closure)
{
	struct packer packer = { NULL, 0 };

	model.job = job;
	model.liveness.holds = 1;
	if (closure != NULL)
		bind_closure(&model, closure);
	pack(&packer, &model);
	packer = (struct packer){ spw_new(&job->env, packer.used), 0 };
	if (packer.space != NULL)
		pack(&packer, &model);
	return (spw_dataset *)(void *)packer.space;
}

static bool materialize_sides(spw_dataset *dataset)
{
	for (size_t i = 0; i < dataset->side_count; i++) {
		if (spw_job_of_both(dataset, dataset->sides[i]) == NULL)
			return false;
		dataset->sides[i] = spw_materialize(dataset->sides[i]);
		if (dataset->sides[i] == NULL)
			return false;
	}
	return true;
}

static bool limit_fusion(spw_dataset *dataset)
{
	if (spw_is_stage(dataset))
		return true;
	for (size_t i = 0; i < SPW_COUNT(dataset->inputs) && dataset->inputs[i] != NULL; i++) {
		spw_dataset *input = dataset->inputs[i];

		if ((spw_is_operator(dataset) && input->fused >= MOST_FUSED) ||
		    input->depth >= DEEPEST_STAGE)
			input = spw_as_stage(input);
		if (input == NULL)
			return false;
		dataset->inputs[i] = input;
		dataset->fused = spw_max(dataset->fused, input->fused);
		dataset->depth = spw_max(dataset->depth, input->depth + 1);
	}
	dataset->fused += spw_is_operator(dataset);
	return true;
}

static void trace_files(spw_dataset *dataset)
{
	const struct spw_source *source = spw_source_of(dataset);

	dataset->maps_files = source != NULL && source->format->reads_files;
	for (size_t i = 0; i < SPW_COUNT(dataset->inputs) && dataset->inputs[i] != NULL; i++)
		dataset->maps_files |= spw_reads_files(dataset->inputs[i]);
	for (size_t i = 0; i < dataset->side_count; i++)
		dataset->sides[i]->stage->serves_map |= dataset->maps_files;
}

static void add_to_graph(spw_dataset *dataset)
{
	struct spw_graph *graph = &dataset->job->graph;
	spw_dataset *parent;

	if (graph->newest != NULL)
		graph->newest->newer = dataset;
	else
		graph->oldest = dataset;
	graph->newest = dataset;
	/* The claims come first, so that no parent is unneeded in between. */
	spw_liveness_update(dataset);
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		spw_drop_hold(parent);
}

static bool refuse_closure(spw_job *job, const struct spw_closure *closure)
{
	if (closure->config == NULL && closure->config_size > 0)
		spw_refuse(job, "a closure has a config_size but no config");
	else if (closure->sides == NULL && closure->side_count > 0)
		spw_refuse(job, "a closure has a side_count but no sides");
	else if (closure->promises > SPW_ALL_PROMISES)
		spw_refuse(job, "a closure makes a promise that this version does not know");
	else
		return SPW_REFUSE_RESERVED(job, closure);
	return true;
}

spw_dataset *spw_dataset_new(spw_job *job, const spw_dataset *model,
			     const struct spw_closure *closure)
{
	struct spw_slice config = closure != NULL ? spw_closure_identity(closure) : spw_string("");
	spw_dataset *dataset;

	if (job == NULL || (closure != NULL && refuse_closure(job, closure)))
		return NULL;
	dataset = copy_model(job, *model, closure);
	if (dataset == NULL)
		return NULL;
	if (!limit_fusion(dataset) || !materialize_sides(dataset) ||
	    spw_shape_assign(dataset, config) < 0) {
		spw_delete(&job->env, dataset);
		return NULL;
	}
	trace_files(dataset);
	add_to_graph(dataset);
	return dataset;
}

static spw_dataset *new_materialized(spw_dataset *input, uint32_t partitions)
{
	spw_dataset model = { .kind = SPW_DATASET_MATERIALIZED,
			      .inputs = { input },
			      .partitions = partitions };

	return spw_dataset_new(spw_job_of(input), &model, NULL);
}

spw_dataset *spw_materialize(spw_dataset *input)
{
	if (input != NULL && input->kind == SPW_DATASET_MATERIALIZED)
		return input;
	return new_materialized(input, 0);
}

spw_dataset *spw_materialize_flat(spw_dataset *input)
{
	return new_materialized(input, 1);
}

spw_dataset *spw_as_sorted_stage(spw_dataset *input)
{
	spw_dataset model = { .kind = SPW_DATASET_SORTED, .inputs = { input } };

	if (input == NULL || spw_is_sorted_stage(input))
		return input;
	assert(input->order.count > 0);
	model.order = input->order;
	return spw_dataset_new(input->job, &model, NULL);
}

spw_dataset *spw_as_stage(spw_dataset *input)
{
	if (input != NULL && input->order.count > 0)
		return spw_as_sorted_stage(input);
	return spw_materialize(input);
}

static void free_dataset(spw_dataset *dataset)
{
	struct spw_env *env = &dataset->job->env;

	if (dataset->stage != NULL)
		spw_stage_release(dataset);
	if (dataset->kind == SPW_DATASET_SOURCE) {
		if (dataset->source.handle != NULL)
			dataset->source.free_handle(dataset->source.handle);
		spw_input_release(env, &dataset->source.data.files);
	}
	spw_delete(env, dataset);
}

/* An earlier start that died at the wrong moment leaves work that is yet to be collected. */
static bool has_leftovers(const spw_dataset *first, const spw_dataset *last)
{
	for (const spw_dataset *dataset = first; dataset != last; dataset = dataset->newer) {
		if (dataset->stage != NULL && dataset->stage->header.state != SPW_STAGE_ABSENT)
			return true;
	}
	return false;
}

void spw_graph_remove(spw_dataset *before, spw_dataset *last)
{
	struct spw_graph *graph = &last->job->graph;
	const spw_dataset *end = last->newer;

	if (has_leftovers(before->newer, last))
		return;
	if (graph->newest == last)
		graph->newest = before;
	while (before->newer != end) {
		spw_dataset *dataset = before->newer;

		before->newer = dataset->newer;
		spw_liveness_forget(dataset);
		free_dataset(dataset);
	}
}

void spw_graph_free(spw_job *job)
{
	struct spw_graph *graph = &job->graph;

	while (graph->oldest != NULL) {
		spw_dataset *dataset = graph->oldest;

		graph->oldest = dataset->newer;
		free_dataset(dataset);
	}
	spw_buffer_release(&job->env, &graph->shapes);
}
