/*
 * engine/save.c - the actions that write an output.
 *
 * The staged output's identity is committed before the rename that publishes it. So a
 * later start can tell that the rename happened, even if the output was also an input.
 */
#include "engine/driver.h"
#include "engine/tidy.h"
#include "formats/destination.h"

#define COMPRESSION_FRACTION 12 /* of the memory, at most */

static void stamp_inputs(spw_dataset *node, const struct stat *except, struct spw_digest *stamp)
{
	spw_dataset *parent;

	if (node->visit == node->job->visit)
		return;
	node->visit = node->job->visit;
	spw_input_stamp(&node->files, except, stamp);
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		stamp_inputs(parent, except, stamp);
}

static struct spw_digest other_inputs(spw_dataset *node)
{
	struct spw_digest stamp = { 0 };
	struct stat output;
	bool exists = stat(node->destination.path, &output) == 0;

	node->job->visit++;
	stamp_inputs(node, exists ? &output : NULL, &stamp);
	return stamp;
}

static bool was_published(spw_dataset *node)
{
	const struct spw_stage_header *header = &node->stage->header;
	struct spw_output_identity found;

	return header->state == SPW_STAGE_COMPLETE && !node->streamed && !node->too_lenient &&
	       !spw_stage_outdated(node) && spw_output_identify(node->destination.path, &found) &&
	       memcmp(&found, &header->output, sizeof(found)) == 0 &&
	       spw_digest_equal(other_inputs(node), header->other_inputs);
}

/* The start that renamed it may have died before it synced that, or removed the older output. */
static int finish_publishing(spw_dataset *node)
{
	struct spw_env *env = &node->job->env;
	struct spw_target target;
	int rc = spw_destination_resolve(env, &node->destination, &target);

	if (rc == SPW_OK)
		rc = spw_directory_sync(env, target.directory);
	return rc < 0 ? rc : spw_tidy_staged(node->job, node->shape);
}

static int publish(spw_dataset *node)
{
	struct spw_stage *stage = node->stage;
	int rc = spw_output_finish(stage->output, &stage->header.output);

	if (rc == SPW_OK && !stage->is_stream) {
		stage->header.state = SPW_STAGE_COMPLETE;
		stage->header.other_inputs = other_inputs(node);
		spw_stage_put_header(node);
		rc = spw_store_commit_and_settle(node->job->store);
	}
	return rc < 0 ? rc : spw_output_publish(stage->output);
}

/* By the name that is given, even if it is a link to a file with another. */
static enum spw_archive archive_of(const spw_dataset *node)
{
	const struct spw_destination *destination = &node->destination;

	if (node->encoding.binary)
		return SPW_NO_ARCHIVE;
	return spw_archive_of(destination->parts ? destination->suffix : destination->path);
}

static int check_archive(spw_dataset *node)
{
	enum spw_archive archive = archive_of(node);

	if (archive != SPW_BZIP2 && archive != SPW_XZ)
		return SPW_OK;
	return spw_error_set(&node->job->env.error, SPW_EINVAL,
			     "%s: %s can be read but not written; end the name in .gz or .zst",
			     node->destination.path, spw_archive_name(archive));
}

static int write_output(spw_dataset *node)
{
	spw_job *job = node->job;
	struct spw_stage *stage = node->stage;
	size_t buffer_size = spw_min(job->settings.memory / 128, SPW_MIB);
	int rc = spw_output_open(&stage->output, &job->env, &node->destination, node->shape.low,
				 buffer_size);

	if (rc == SPW_OK && archive_of(node) != SPW_NO_ARCHIVE)
		rc = spw_output_pack(&stage->output, archive_of(node), job->settings.workers,
				     job->settings.memory / COMPRESSION_FRACTION);
	if (stage->header.state == SPW_STAGE_COMPLETE)
		stage->header.state = SPW_STAGE_PARTIAL;
	/* A stream starts from its first byte, even if the path once led to a file. */
	if (rc == SPW_OK && stage->is_stream && stage->header.state == SPW_STAGE_PARTIAL)
		rc = spw_stage_discard(node);
	if (rc == SPW_OK)
		rc = spw_recover(node, SPW_OK);
	if (rc == SPW_OK)
		rc = publish(node);
	spw_output_free(stage->output);
	stage->output = NULL;
	return rc;
}

static int check_vacant(const spw_dataset *node)
{
	const char *path = node->destination.path;
	struct stat found;

	if (node->job->settings.overwrite || node->stage->is_stream || lstat(path, &found) != 0)
		return SPW_OK;
	return spw_error_set(&node->job->env.error, SPW_EINVAL,
			     "%s already exists; remove it, or save to another path", path);
}

static int save(spw_dataset *dataset, const spw_dataset *model)
{
	spw_dataset *node = spw_node_new(dataset->job, model, NULL);
	struct spw_stage *stage;
	int rc;

	if (node == NULL)
		return (int)dataset->job->env.error.code;
	node->encoding.header = node->data;
	stage = node->stage;
	rc = check_archive(node);
	if (rc == SPW_OK)
		rc = spw_destination_check(&node->job->env, &node->destination, &stage->is_stream);
	if (rc == SPW_OK)
		rc = spw_action_begin(node, stage->is_stream ? NULL : node->destination.path);
	if (rc == SPW_OK && !stage->is_stream && was_published(node))
		rc = finish_publishing(node);
	else if (rc == SPW_OK && (rc = check_vacant(node)) == SPW_OK)
		rc = write_output(node);
	return spw_action_end(node, rc);
}

int spw_save_text(spw_dataset *dataset, const char *path, const struct spw_save_options *options)
{
	static const struct spw_save_options defaults;
	spw_dataset model = { .kind = SPW_NODE_SAVE, .inputs = { dataset } };

	if (options == NULL)
		options = &defaults;
	if (dataset == NULL || SPW_REFUSE_RESERVED(dataset->job, options))
		return SPW_EINVAL;
	if ((unsigned)options->format > SPW_VALUE_OMITTED)
		return spw_error_set(&dataset->job->env.error, SPW_EINVAL, "no such value format");
	model.destination = (struct spw_destination){ path, options->parts, options->suffix };
	model.encoding.format = options->format;
	model.encoding.terminator = options->nul_terminated ? '\0' : '\n';
	model.data = options->header;
	return save(dataset, &model);
}

int spw_expect_output(spw_job *job, const char *path, const struct spw_save_options *options)
{
	struct spw_destination destination = { .path = path };
	bool is_stream;
	int rc;

	if (options != NULL)
		destination = (struct spw_destination){ path, options->parts, options->suffix };
	rc = spw_destination_check(&job->env, &destination, &is_stream);
	if (rc < 0 || is_stream)
		return rc;
	if (strlen(path) >= sizeof(job->expected_output))
		return spw_error_set(&job->env.error, SPW_EINVAL, "the output's path is too long");
	memcpy(job->expected_output, path, strlen(path) + 1);
	return SPW_OK;
}

int spw_save(spw_dataset *dataset, const char *path)
{
	spw_dataset model = { .kind = SPW_NODE_SAVE,
			      .inputs = { dataset },
			      .destination.path = path,
			      .encoding.binary = true };

	return dataset != NULL ? save(dataset, &model) : SPW_EINVAL;
}
