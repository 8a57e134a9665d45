/*
 * engine/api/save.c - the actions that write an output.
 *
 * The staged output's identity is committed before the rename that publishes it. So a
 * later start can tell that the rename happened, even if the output was also an input.
 */
#include "engine/graph/scaffold.h"
#include "engine/graph/walk.h"
#include "engine/schedule/driver.h"
#include "engine/schedule/gc.h"
#include "formats/output/destination.h"

#define COMPRESSION_FRACTION 12 /* of the memory, at most */

struct stamping {
	const struct stat *except;
	struct spw_digest *stamp;
};

static int stamp_input(spw_dataset *node, void *argument)
{
	const struct stamping *stamping = argument;

	spw_input_stamp(&node->files, stamping->except, stamping->stamp);
	return SPW_OK;
}

static int stamp_other_inputs(spw_dataset *node, struct spw_digest *stamp)
{
	struct stat output;
	struct stamping stamping = { stat(node->destination.path, &output) == 0 ? &output : NULL,
				     stamp };

	*stamp = (struct spw_digest){ 0 };
	return spw_walk(node, (struct spw_walk){ .visit = stamp_input, .argument = &stamping });
}

/* SPW_DONE unless an earlier start has published this very output. */
static int find_published(spw_dataset *node)
{
	const struct spw_stage_header *header = &node->stage->header;
	struct spw_output_identity found;
	struct spw_digest stamp;
	int rc;

	if (node->stage->is_stream || header->state != SPW_STAGE_COMPLETE || node->streamed ||
	    node->too_lenient || spw_stage_outdated(node) ||
	    !spw_output_identify(node->destination.path, &found) ||
	    memcmp(&found, &header->output, sizeof(found)) != 0)
		return SPW_DONE;
	rc = stamp_other_inputs(node, &stamp);
	return rc < 0 || spw_digest_equal(stamp, header->other_inputs) ? rc : SPW_DONE;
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

	if (rc == SPW_OK && !stage->is_stream)
		rc = stamp_other_inputs(node, &stage->header.other_inputs);
	if (rc == SPW_OK && !stage->is_stream) {
		stage->header.state = SPW_STAGE_COMPLETE;
		spw_stage_put_header(node);
		rc = spw_db_commit_and_settle(node->job->db);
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

/* Takes a save, or a model of one. */
static int check_destination(spw_job *job, const spw_dataset *node, bool *is_stream)
{
	enum spw_archive archive = archive_of(node);

	if (archive != SPW_BZIP2 && archive != SPW_XZ)
		return spw_destination_check(&job->env, &node->destination, is_stream);
	return spw_error_set(&job->env.error, SPW_EINVAL,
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
	spw_dataset *before = dataset->job->newest;
	spw_dataset *node = spw_node_new(dataset->job, model, NULL);
	struct spw_stage *stage;
	int rc;

	if (node == NULL)
		return (int)dataset->job->env.error.code;
	node->encoding.header = node->data;
	stage = node->stage;
	rc = check_destination(node->job, node, &stage->is_stream);
	if (rc == SPW_OK)
		rc = spw_action_begin(node, stage->is_stream ? NULL : node->destination.path);
	if (rc == SPW_OK)
		rc = find_published(node);
	if (rc == SPW_OK)
		rc = finish_publishing(node);
	else if (rc == SPW_DONE && (rc = check_vacant(node)) == SPW_OK)
		rc = write_output(node);
	rc = spw_action_end(node, rc);
	if (rc == SPW_OK)
		spw_scaffold_retire(before, node);
	return rc;
}

static int model_text_save(spw_job *job, const char *path, const struct spw_save_options *options,
			   spw_dataset *model)
{
	static const struct spw_save_options defaults;

	if (options == NULL)
		options = &defaults;
	if (SPW_REFUSE_RESERVED(job, options))
		return SPW_EINVAL;
	if ((unsigned)options->format > SPW_VALUE_OMITTED)
		return spw_error_set(&job->env.error, SPW_EINVAL, "no such value format");
	model->destination = (struct spw_destination){ path, options->parts, options->suffix };
	model->encoding.format = options->format;
	model->encoding.terminator = options->nul_terminated ? '\0' : '\n';
	model->data = options->header;
	return SPW_OK;
}

int spw_save_text(spw_dataset *dataset, const char *path, const struct spw_save_options *options)
{
	spw_dataset model = { .kind = SPW_NODE_SAVE, .inputs = { dataset } };
	int rc =
		dataset != NULL ? model_text_save(dataset->job, path, options, &model) : SPW_EINVAL;

	return rc < 0 ? rc : save(dataset, &model);
}

int spw_expect_output(spw_job *job, const char *path, const struct spw_save_options *options)
{
	spw_dataset model = { .kind = SPW_NODE_SAVE };
	bool is_stream = false;
	int rc = model_text_save(job, path, options, &model);

	if (rc == SPW_OK)
		rc = check_destination(job, &model, &is_stream);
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
