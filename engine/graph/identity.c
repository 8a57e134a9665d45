#include "engine/graph/identity.h"

#include "engine/os/code.h"
#include "spill/fs/path.h"

#include <unistd.h>

#define LEAST_SLOTS 16

/* Raise it when positions or pieces change their meaning: older work is then redone, not misread.
 */
#define SHAPE_VERSION 2

struct slot {
	struct spw_digest shape;
	uint64_t stages; /* that were first given this shape; 0 if the slot is free */
};

static void add_slice(struct spw_digest *shape, struct spw_slice bytes)
{
	spw_digest_add(shape, bytes.data, bytes.size);
}

/* A relative path names another file in another directory. */
static void add_path(struct spw_digest *shape, const char *path)
{
	char directory[PATH_MAX];

	spw_digest_add_string(shape, path);
	if (path[0] != '/' && spw_path_is_local(path) &&
	    getcwd(directory, sizeof(directory)) != NULL)
		spw_digest_add_string(shape, directory);
}

static void add_source(struct spw_digest *shape, const struct spw_source *source)
{
	const char *path = NULL;

	spw_digest_add_string(shape, source->format->name);
	add_slice(shape, source->parameters);
	while ((path = spw_source_next_path(source, path)) != NULL)
		add_path(shape, path);
}

static void add_function(struct spw_digest *shape, const struct spw_function *function)
{
	bool is_combiner = function->operation == NULL;

	spw_digest_add_string(shape, is_combiner ? "" : function->operation->name);
	add_slice(shape, function->parameters);
	spw_digest_add_number(shape, function->slicing);
	spw_digest_add_number(shape, function->in_turn);
	spw_digest_add_number(shape, function->state_size);
	/* The library's own combiners go by their kind, so that their work outlives a rebuild. */
	if (is_combiner && function->code != NULL && function->combiner != SPW_COMBINE_CALL)
		spw_digest_add_number(shape, function->combiner);
	else
		spw_digest_add_code(shape, function->code);
	spw_digest_add_code(shape, (spw_code *)function->begin);
	spw_digest_add_code(shape, (spw_code *)function->end);
}

static void add_save(struct spw_digest *shape, const struct spw_save *save)
{
	const struct spw_destination *destination = &save->destination;

	if (destination->path != NULL)
		add_path(shape, destination->path);
	spw_digest_add_number(shape, destination->parts);
	spw_digest_add_string(shape, destination->suffix != NULL ? destination->suffix : "");
	spw_digest_add_string(shape, save->style.format->name);
	spw_digest_add_number(shape, save->style.values);
	spw_digest_add_number(shape, (uint8_t)save->style.terminator);
	add_slice(shape, save->style.header);
}

static void add_order(struct spw_digest *shape, const struct spw_partitioning *order)
{
	spw_digest_add_number(shape, order->count);
	spw_digest_add_number(shape, order->group_fields);
	spw_digest_add_number(shape, order->state_size);
	spw_digest_add_code(shape, (spw_code *)order->function);
	spw_digest_add(shape, &order->config_identity, sizeof(order->config_identity));
}

static void add_kind(struct spw_digest *shape, const spw_dataset *dataset)
{
	spw_digest_add_number(shape, dataset->kind);
	switch (dataset->kind) {
	case SPW_DATASET_SOURCE:
		add_source(shape, &dataset->source.data);
		break;
	case SPW_DATASET_SPLIT:
		spw_digest_add_number(shape, dataset->split.by_file);
		spw_digest_add(shape, &dataset->split.sizes, sizeof(dataset->split.sizes));
		break;
	case SPW_DATASET_APPLY:
	case SPW_DATASET_FOLD:
	case SPW_DATASET_GROUP:
	case SPW_DATASET_SHUFFLE:
		add_function(shape, &dataset->function);
		break;
	case SPW_DATASET_MATERIALIZED:
		spw_digest_add_number(shape, dataset->materialized.is_limited);
		spw_digest_add_number(shape, dataset->materialized.limit);
		break;
	case SPW_DATASET_SAVE:
		add_save(shape, &dataset->save);
		break;
	case SPW_DATASET_UNION:
	case SPW_DATASET_SORTED:
		break;
	}
}

static struct spw_digest hash_computation(const spw_dataset *dataset, struct spw_slice config)
{
	struct spw_digest shape = { 0 };
	const spw_dataset *parent;

	spw_digest_add_number(&shape, SHAPE_VERSION);
	add_kind(&shape, dataset);
	add_slice(&shape, config);
	add_order(&shape, &dataset->order);
	spw_digest_add_number(&shape, dataset->partitions);
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		spw_digest_add(&shape, &parent->identity.shape, sizeof(parent->identity.shape));
	return shape;
}

/* Returns the shape's slot, or a free one. The set is never full, and its size is a power of two.
 */
static struct slot *find_slot(const struct spw_buffer *set, struct spw_digest shape)
{
	struct slot *slots = SPW_ITEMS(*set, struct slot);
	size_t mask = SPW_LENGTH(*set, struct slot) - 1;
	size_t at = shape.high & mask;

	while (slots[at].stages > 0 && !spw_digest_equal(slots[at].shape, shape))
		at = (at + 1) & mask;
	return &slots[at];
}

bool spw_shape_is_known(const spw_job *job, struct spw_digest shape)
{
	return job->graph.shape_count > 0 && find_slot(&job->graph.shapes, shape)->stages > 0;
}

static int make_room(spw_job *job)
{
	const struct slot *old = SPW_ITEMS(job->graph.shapes, struct slot);
	size_t count = SPW_LENGTH(job->graph.shapes, struct slot);
	size_t size = spw_max(2 * count, LEAST_SLOTS) * sizeof(struct slot);
	struct spw_buffer set = { 0 };
	int rc;

	if (job->graph.shape_count < count / 4 * 3)
		return SPW_OK;
	rc = spw_buffer_reserve(&job->env, &set, size);
	if (rc < 0)
		return rc;
	set.size = size;
	memset(set.data, 0, size);
	for (size_t i = 0; i < count; i++) {
		if (old[i].stages > 0)
			*find_slot(&set, old[i].shape) = old[i];
	}
	spw_buffer_release(&job->env, &job->graph.shapes);
	job->graph.shapes = set;
	return SPW_OK;
}

int spw_shape_assign(spw_dataset *dataset, struct spw_slice config)
{
	spw_job *job = dataset->job;
	struct slot *slot;
	int rc;

	dataset->identity.shape = hash_computation(dataset, config);
	if (!spw_is_stage(dataset))
		return SPW_OK;
	rc = make_room(job);
	if (rc < 0)
		return rc;
	slot = find_slot(&job->graph.shapes, dataset->identity.shape);
	if (slot->stages > 0) {
		spw_digest_add_number(&dataset->identity.shape, slot->stages++);
		slot = find_slot(&job->graph.shapes, dataset->identity.shape);
	}
	*slot = (struct slot){ dataset->identity.shape, 1 };
	job->graph.shape_count++;
	return SPW_OK;
}

int spw_stamp_source(spw_dataset *dataset, const char *except, struct spw_digest *stamp)
{
	const struct spw_source *source = spw_source_of(dataset);

	if (source == NULL || source->format->identify == NULL)
		return SPW_OK;
	return source->format->identify(&dataset->job->env, source, except, stamp);
}
