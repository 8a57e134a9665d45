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
	uint64_t
		count; /* of the datasets that were first given this shape; 0 if the slot is free */
};

static void add_slice(struct spw_digest *shape, struct spw_slice bytes)
{
	spw_digest_add(shape, bytes.data, bytes.size);
}

/* "a/b" and "a/b/" both give "b". */
static void add_last_name(struct spw_digest *shape, const char *path)
{
	size_t end = strlen(path);
	const char *slash;

	while (end > 0 && path[end - 1] == '/')
		end--;
	slash = memrchr(path, '/', end);
	add_slice(shape, slash != NULL ? spw_bytes(slash + 1, end - (size_t)(slash + 1 - path))
				       : spw_bytes(path, end));
}

/* A shell expands a pattern to other paths every day, so an incremental job leaves them out. */
static void add_source(struct spw_digest *shape, const struct spw_source *source,
		       bool is_incremental)
{
	const char *path = NULL;

	spw_digest_add_string(shape, source->format->name);
	add_slice(shape, source->parameters);
	while (!is_incremental && (path = spw_source_next_path(source, path)) != NULL)
		add_last_name(shape, path);
}

static uint64_t hash_with_directory(struct spw_slice paths)
{
	char directory[PATH_MAX];

	if (getcwd(directory, sizeof(directory)) == NULL)
		directory[0] = '\0';
	return spw_hash(paths.data, paths.size, spw_hash(directory, strlen(directory), 0));
}

/* Absolute paths name the same files from any directory. */
static uint64_t hash_paths(const struct spw_source *source)
{
	const char *path = NULL;

	while ((path = spw_source_next_path(source, path)) != NULL) {
		if (path[0] != '/' && spw_path_is_local(path))
			return hash_with_directory(source->paths);
	}
	return spw_hash(source->paths.data, source->paths.size, 0);
}

/* Of an incremental job's paths, only the first one's top folder is likely to stay. */
static uint64_t hash_lasting_paths(const struct spw_source *source)
{
	const char *first = spw_source_next_path(source, NULL);
	const char *slash = first != NULL && first[0] != '\0' ? strchr(first + 1, '/') : NULL;

	return hash_with_directory(slash != NULL ? spw_bytes(first, (size_t)(slash - first))
						 : spw_string(""));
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
		add_last_name(shape, destination->path);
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
		add_source(shape, &dataset->source.data, dataset->job->settings.incremental);
		break;
	case SPW_DATASET_SPLIT:
		spw_digest_add_number(shape, dataset->split.by_file);
		spw_digest_add(shape, &dataset->split.sizes, sizeof(dataset->split.sizes));
		spw_digest_add_number(shape, dataset->split.span_weight);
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

	while (slots[at].count > 0 && !spw_digest_equal(slots[at].shape, shape))
		at = (at + 1) & mask;
	return &slots[at];
}

bool spw_shape_is_known(const spw_job *job, struct spw_digest shape)
{
	return job->graph.shape_count > 0 && find_slot(&job->graph.shapes, shape)->count > 0;
}

static int make_room(spw_job *job)
{
	const struct slot *old = SPW_ITEMS(job->graph.shapes, struct slot);
	size_t count = SPW_LENGTH(job->graph.shapes, struct slot);
	size_t size = spw_max(2 * count, LEAST_SLOTS) * sizeof(struct slot);
	struct spw_buffer set = { 0 };
	int rc;

	if (job->graph.shape_count + 1 < count / 4 * 3)
		return SPW_OK;
	rc = spw_buffer_reserve(&job->env, &set, size);
	if (rc < 0)
		return rc;
	set.size = size;
	memset(set.data, 0, size);
	for (size_t i = 0; i < count; i++) {
		if (old[i].count > 0)
			*find_slot(&set, old[i].shape) = old[i];
	}
	spw_buffer_release(&job->env, &job->graph.shapes);
	job->graph.shapes = set;
	return SPW_OK;
}

/* The set must have room. Returns how many datasets have had this shape, this one included. */
static uint64_t claim(struct spw_graph *graph, struct spw_digest shape)
{
	struct slot *slot = find_slot(&graph->shapes, shape);

	graph->shape_count += slot->count == 0;
	slot->shape = shape;
	return ++slot->count;
}

static void add_ordinal(spw_dataset *dataset, uint64_t ordinal)
{
	if (ordinal == 1)
		return;
	spw_digest_add_number(&dataset->identity.shape, ordinal - 1);
	(void)claim(&dataset->job->graph, dataset->identity.shape);
}

/* A slot under the whole paths remembers the source's ordinal, so that its twins get the same. */
static int number_source(spw_dataset *dataset, const struct spw_source *source)
{
	struct spw_graph *graph = &dataset->job->graph;
	struct spw_digest exact = dataset->identity.shape;
	uint64_t ordinal;
	int rc;

	spw_digest_add(&exact, &(struct spw_digest){ hash_paths(source) }, sizeof(exact));
	ordinal = find_slot(&graph->shapes, exact)->count;
	dataset->identity.has_twin = ordinal > 0;
	if (ordinal == 0) {
		ordinal = claim(graph, dataset->identity.shape);
		(void)claim(graph, exact);
		find_slot(&graph->shapes, exact)->count = ordinal;
	}
	rc = make_room(dataset->job);
	if (rc == SPW_OK)
		add_ordinal(dataset, ordinal);
	return rc;
}

int spw_shape_assign(spw_dataset *dataset, struct spw_slice config)
{
	struct spw_identity *identity = &dataset->identity;
	const struct spw_source *source = spw_source_of(dataset);
	spw_job *job = dataset->job;
	const spw_dataset *parent;
	int rc;

	identity->shape = hash_computation(dataset, config);
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		identity->paths =
			spw_hash(&parent->identity.paths, sizeof(uint64_t), identity->paths);
	if (!spw_is_stage(dataset) && (source == NULL || !source->format->reads_files))
		return SPW_OK;
	rc = make_room(job);
	if (rc < 0)
		return rc;
	if (source == NULL) {
		add_ordinal(dataset, claim(&job->graph, identity->shape));
		return SPW_OK;
	}
	identity->paths =
		job->settings.incremental ? hash_lasting_paths(source) : hash_paths(source);
	return number_source(dataset, source);
}

int spw_stamp_source(spw_dataset *dataset, const char *except, struct spw_digest *stamp)
{
	struct spw_path_status status = { .kind = SPW_PATH_ABSENT };
	const struct spw_source *source = spw_source_of(dataset);
	struct spw_env *env = &dataset->job->env;
	int rc = SPW_OK;

	if (source == NULL)
		return SPW_OK;
	if (except != NULL)
		rc = spw_path_examine(env, except, SPW_FOLLOW_LINKS, &status);
	return rc < 0 ? rc : spw_input_stamp(env, &source->files, &status, stamp);
}
