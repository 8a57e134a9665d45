#include "engine/executor/cluster/parcel.h"

#include "engine/os/code.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define ALIGNMENT 16

enum target { TO_NOTHING, TO_IMAGE, TO_JOB, TO_CODE };

struct relocation {
	uint64_t at;
	uint64_t target;
	struct spw_code_place place; /* only its offset, unless the target is code */
};

/* Starts the file. */
struct header {
	struct spw_plan plan;
	struct spw_settings settings;
	uint64_t relocations_at;
	uint64_t relocation_count;
};

/* Something in memory, and the place of its copy. */
struct item {
	const void *original;
	uint64_t at;
};

/* After a failure its calls do nothing. */
struct writer {
	const struct spw_plan *plan;
	struct spw_env *env;
	struct spw_file file;
	uint64_t size;
	struct spw_buffer relocations;
	struct spw_buffer nodes; /* struct item */
	int rc;
};

struct spw_segment_path spw_parcel_path(const struct spw_env *env, uint64_t id)
{
	struct spw_segment_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/plan-%" PRIu64 SPW_SCRATCH_SUFFIX,
		       env->directory, id);
	return path;
}

static struct item copy(struct writer *writer, const void *data, size_t size)
{
	struct item item = { data, writer->size };

	if (writer->rc == SPW_OK && size > 0)
		writer->rc = spw_file_write(writer->env, &writer->file, data, size, item.at);
	writer->size += spw_round_up(size + SPW_PADDING, ALIGNMENT);
	return item;
}

/* `field` is the address of a pointer inside the owner. */
static void relocate(struct writer *writer, struct item owner, const void *field,
		     enum target target, struct spw_code_place place)
{
	size_t offset = (size_t)((const uint8_t *)field - (const uint8_t *)owner.original);
	struct relocation relocation = { owner.at + offset, target, place };

	if (writer->rc == SPW_OK)
		writer->rc = spw_buffer_append(writer->env, &writer->relocations, &relocation,
					       sizeof(relocation));
}

static void point(struct writer *writer, struct item owner, const void *field, enum target target,
		  uint64_t offset)
{
	relocate(writer, owner, field, target, (struct spw_code_place){ .offset = offset });
}

static const void *pointer_in(const void *field)
{
	const void *pointer;

	memcpy(&pointer, field, sizeof(pointer));
	return pointer;
}

/* Copies what the field points to. */
static struct item attach(struct writer *writer, struct item owner, const void *field, size_t size)
{
	struct item item = { NULL };

	if (pointer_in(field) == NULL)
		return item;
	item = copy(writer, pointer_in(field), size);
	point(writer, owner, field, TO_IMAGE, item.at);
	return item;
}

static struct item attach_buffer(struct writer *writer, struct item owner,
				 const struct spw_buffer *buffer)
{
	return attach(writer, owner, &buffer->data, buffer->size);
}

static void attach_slice(struct writer *writer, struct item owner, const struct spw_slice *slice)
{
	attach(writer, owner, &slice->data, slice->size);
}

static void attach_string(struct writer *writer, struct item owner, const char *const *string)
{
	if (*string != NULL)
		attach(writer, owner, string, strlen(*string) + 1);
}

static void attach_code(struct writer *writer, struct item owner, const void *field)
{
	struct spw_code_place place;

	if (pointer_in(field) == NULL || writer->rc < 0)
		return;
	if (spw_code_locate((uintptr_t)pointer_in(field), &place))
		relocate(writer, owner, field, TO_CODE, place);
	else
		writer->rc = spw_error_set(&writer->env->error, SPW_EINVAL,
					   "a function made at run time cannot go to a cluster");
}

static void attach_stage(struct writer *writer, struct item owner, const spw_dataset *node)
{
	struct item item = attach(writer, owner, &node->stage, sizeof(*node->stage));

	if (node->stage == NULL)
		return;
	point(writer, item, &node->stage->output, TO_NOTHING, 0);
	attach_buffer(writer, item, &node->stage->counters);
	attach_buffer(writer, item, &node->stage->segments);
	attach_buffer(writer, item, &node->stage->bounds);
	attach_buffer(writer, item, &node->stage->bytes);
}

static void attach_contents(struct writer *writer, struct item item, const spw_dataset *node)
{
	point(writer, item, &node->job, TO_JOB, 0);
	point(writer, item, &node->newer, TO_NOTHING, 0);
	point(writer, item, &node->next_pending, TO_NOTHING, 0);
	point(writer, item, &node->next_unneeded, TO_NOTHING, 0);
	/* A task asks only whether there is one. */
	attach(writer, item, &node->table, 0);
	attach_code(writer, item, &node->operation);
	attach_code(writer, item, &node->code);
	attach_code(writer, item, &node->closure.begin);
	attach_code(writer, item, &node->closure.end);
	attach_code(writer, item, &node->closure.release);
	attach_code(writer, item, &node->order.function);
	attach(writer, item, &node->closure.config, node->closure.config_size);
	point(writer, item, &node->closure.identity.data, TO_NOTHING, 0);
	attach_slice(writer, item, &node->data);
	attach_slice(writer, item, &node->order.config);
	attach_slice(writer, item, &node->encoding.header);
	attach_string(writer, item, &node->destination.path);
	attach_string(writer, item, &node->destination.suffix);
	attach_string(writer, item, &node->files.encoding);
	attach_buffer(writer, item, &node->files.files);
	attach_buffer(writer, item, &node->files.names);
	attach_stage(writer, item, node);
}

static const struct item *find_copy(const struct writer *writer, const spw_dataset *node)
{
	const struct item *copies = SPW_ITEMS(writer->nodes, struct item);

	for (size_t i = 0; i < SPW_LENGTH(writer->nodes, struct item); i++) {
		if (copies[i].original == node)
			return &copies[i];
	}
	return NULL;
}

/* The lineage behind a finished stage stays at home, so a loop's parcels do not grow. */
static void attach_node(struct writer *writer, struct item owner, const void *field)
{
	const spw_dataset *node = pointer_in(field);
	const struct item *known = find_copy(writer, node);
	struct item item;
	struct item sides;

	if (node == NULL || writer->rc < 0)
		return;
	if (known != NULL) {
		point(writer, owner, field, TO_IMAGE, known->at);
		return;
	}
	item = attach(writer, owner, field, sizeof(*node));
	if (writer->rc == SPW_OK)
		writer->rc = spw_buffer_append(writer->env, &writer->nodes, &item, sizeof(item));
	attach_contents(writer, item, node);
	if (spw_node_is_stage(node) && node != writer->plan->node) {
		point(writer, item, &node->inputs[0], TO_NOTHING, 0);
		point(writer, item, &node->inputs[1], TO_NOTHING, 0);
		point(writer, item, &node->closure.sides, TO_NOTHING, 0);
		return;
	}
	attach_node(writer, item, &node->inputs[0]);
	attach_node(writer, item, &node->inputs[1]);
	sides = attach(writer, item, &node->closure.sides,
		       node->closure.side_count * sizeof(spw_dataset *));
	for (size_t i = 0; i < node->closure.side_count; i++)
		attach_node(writer, sides, &node->closure.sides[i]);
}

static void attach_legs(struct writer *writer, struct item owner, const struct spw_plan *plan)
{
	struct item legs = attach_buffer(writer, owner, &plan->legs);
	struct item steps = attach_buffer(writer, owner, &plan->steps);

	for (size_t i = 0; i < spw_plan_leg_count(plan); i++) {
		const struct spw_leg *leg = spw_plan_leg(plan, i);

		attach_node(writer, legs, &leg->source);
		attach_node(writer, legs, &leg->file_split);
		for (size_t input = 0; input < leg->input_count; input++)
			attach(writer, legs, &leg->runs[input].segments,
			       leg->runs[input].count * sizeof(struct spw_segment));
	}
	for (size_t i = 0; i < SPW_LENGTH(plan->steps, struct spw_step); i++)
		attach_node(writer, steps, &SPW_ITEMS(plan->steps, struct spw_step)[i].node);
}

static void attach_cuts(struct writer *writer, struct item owner, const struct spw_plan *plan)
{
	struct item list = attach_buffer(writer, owner, &plan->cut_list);
	struct item cuts = attach_buffer(writer, owner, &plan->cuts);

	for (size_t i = 0; i < SPW_LENGTH(plan->cuts, struct spw_cut); i++) {
		const struct spw_slice *key = &SPW_ITEMS(plan->cuts, struct spw_cut)[i].key;
		size_t offset = (size_t)((const uint8_t *)key->data - plan->cut_list.data);

		point(writer, cuts, &key->data, TO_IMAGE, list.at + offset);
	}
}

int spw_parcel_write(const struct spw_plan *plan, uint64_t id)
{
	spw_job *job = plan->node->job;
	struct spw_env *env = &job->env;
	struct header header = { .plan = *plan, .settings = job->settings };
	struct item root = { &header, 0 };
	struct writer writer = { .plan = plan,
				 .env = env,
				 .size = spw_round_up(sizeof(header), ALIGNMENT) };

	writer.rc = spw_file_open(env, &writer.file, spw_parcel_path(env, id).text,
				  O_WRONLY | O_CREAT | O_EXCL);
	attach_node(&writer, root, &header.plan.node);
	attach_buffer(&writer, root, &header.plan.spans);
	attach_legs(&writer, root, &header.plan);
	attach_cuts(&writer, root, &header.plan);
	header.relocation_count = SPW_LENGTH(writer.relocations, struct relocation);
	header.relocations_at = copy(&writer, writer.relocations.data, writer.relocations.size).at;
	if (writer.rc == SPW_OK)
		writer.rc = spw_file_write(env, &writer.file, &header, sizeof(header), 0);
	/* Closing is what shows it to other hosts. */
	if (writer.rc == SPW_OK)
		writer.rc = spw_file_close(env, &writer.file);
	spw_file_release(env, &writer.file);
	spw_buffer_release(env, &writer.relocations);
	spw_buffer_release(env, &writer.nodes);
	return writer.rc;
}

static int read_image(struct spw_env *env, const char *path, struct spw_buffer *image)
{
	struct spw_file file = { 0 };
	struct stat status;
	int rc = spw_file_open(env, &file, path, O_RDONLY);

	if (rc == SPW_OK)
		rc = spw_file_stat(env, &file, &status);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, image, (size_t)status.st_size);
	if (rc == SPW_OK)
		rc = spw_file_read(env, &file, image->data, (size_t)status.st_size, 0,
				   &image->size);
	spw_file_release(env, &file);
	return rc;
}

static bool is_whole(const struct spw_buffer *image)
{
	const struct header *header = SPW_ITEMS(*image, struct header);

	return image->size >= sizeof(*header) &&
	       image->size == header->relocations_at +
				      header->relocation_count * sizeof(struct relocation);
}

static int mend(spw_job *job, struct spw_buffer *image, const struct relocation *relocation)
{
	uintptr_t address = 0;

	if (relocation->target == TO_IMAGE)
		address = (uintptr_t)(image->data + relocation->place.offset);
	else if (relocation->target == TO_JOB)
		address = (uintptr_t)job;
	else if (relocation->target == TO_CODE && !spw_code_find(relocation->place, &address))
		return spw_error_set(&job->env.error, SPW_EINVAL,
				     "a node has another build of the program or of its libraries; "
				     "put the same files on every node");
	memcpy(image->data + relocation->at, &address, sizeof(address));
	return SPW_OK;
}

int spw_parcel_read(spw_job *job, uint64_t id, struct spw_buffer *image,
		    const struct spw_plan **plan)
{
	struct spw_segment_path path = spw_parcel_path(&job->env, id);
	const struct relocation *relocations;
	const struct header *header;
	int rc = read_image(&job->env, path.text, image);

	if (rc < 0)
		return rc;
	if (!is_whole(image))
		return spw_error_set(
			&job->env.error, SPW_EIO,
			"a node cannot make sense of %.900s: it runs another build, or "
			"the file system is not coherent",
			path.text);
	header = SPW_ITEMS(*image, struct header);
	relocations = (const void *)(image->data + header->relocations_at);
	for (size_t i = 0; i < header->relocation_count && rc == SPW_OK; i++)
		rc = mend(job, image, &relocations[i]);
	job->settings = header->settings;
	*plan = &header->plan;
	return rc;
}
