#include "engine/graph/identity.h"

#include "engine/os/code.h"

#include <unistd.h>

#define LEAST_SLOTS 16

struct slot {
	struct spw_digest shape;
	uint64_t stages; /* that were first given this shape; 0 if the slot is free */
};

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

/* The table has a power of two of slots, and is never full. Returns the shape's, or a free one. */
static struct slot *find_slot(const struct spw_buffer *table, struct spw_digest shape)
{
	struct slot *slots = SPW_ITEMS(*table, struct slot);
	size_t mask = SPW_LENGTH(*table, struct slot) - 1;
	size_t at = shape.high & mask;

	while (slots[at].stages > 0 && !spw_digest_equal(slots[at].shape, shape))
		at = (at + 1) & mask;
	return &slots[at];
}

bool spw_shape_is_known(const spw_job *job, struct spw_digest shape)
{
	return job->shape_count > 0 && find_slot(&job->shapes, shape)->stages > 0;
}

static int make_room(spw_job *job)
{
	const struct slot *old = SPW_ITEMS(job->shapes, struct slot);
	size_t count = SPW_LENGTH(job->shapes, struct slot);
	size_t size = spw_max(2 * count, LEAST_SLOTS) * sizeof(struct slot);
	struct spw_buffer table = { 0 };
	int rc;

	if (job->shape_count < count / 4 * 3)
		return SPW_OK;
	rc = spw_buffer_reserve(&job->env, &table, size);
	if (rc < 0)
		return rc;
	table.size = size;
	memset(table.data, 0, size);
	for (size_t i = 0; i < count; i++) {
		if (old[i].stages > 0)
			*find_slot(&table, old[i].shape) = old[i];
	}
	spw_buffer_release(&job->env, &job->shapes);
	job->shapes = table;
	return SPW_OK;
}

int spw_shape_assign(spw_dataset *node)
{
	spw_job *job = node->job;
	struct slot *slot;
	int rc;

	node->shape = likeness_of(node);
	if (!spw_node_is_stage(node))
		return SPW_OK;
	rc = make_room(job);
	if (rc < 0)
		return rc;
	slot = find_slot(&job->shapes, node->shape);
	if (slot->stages > 0) {
		spw_digest_add_number(&node->shape, slot->stages++);
		slot = find_slot(&job->shapes, node->shape);
	}
	*slot = (struct slot){ node->shape, 1 };
	job->shape_count++;
	return SPW_OK;
}
