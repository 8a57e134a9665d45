#include "engine/schedule/publish.h"

#include "engine/checkpoint/published.h"
#include "engine/graph/identity.h"
#include "engine/graph/walk.h"
#include "engine/reuse/output_check.h"
#include "engine/schedule/driver.h"
#include "engine/schedule/gc.h"
#include "formats/output/destination.h"

#include <assert.h>

/* The name that is given decides the format, even if it is a link to a file with another name. */
static const char *ending_of(const struct spw_save *save)
{
	const struct spw_destination *destination = &save->destination;

	if (!save->style.format->may_be_archived)
		return NULL;
	return destination->parts ? destination->suffix : destination->path;
}

int spw_save_check(spw_job *job, struct spw_save *save)
{
	const char *path = save->destination.path;
	int rc = spw_check_output_name(&job->env.error, path, ending_of(save));
	char name[PATH_MAX];

	if (rc == SPW_OK && path != NULL && spw_remote_of(&job->env, path) != NULL)
		rc = spw_job_admit(job, path, name);
	save->archive = spw_archive_of(ending_of(save));
	if (rc == SPW_OK)
		rc = spw_destination_check(&job->env, &save->destination, &save->is_stream);
	if (rc == SPW_OK && save->is_stream && save->style.format->footer != NULL)
		return spw_error_set(
			&job->env.error, SPW_EINVAL,
			"Parquet cannot be written to a pipe or a device; name a file");
	return rc;
}

/* Writing the output */

struct stamping {
	const char *except;
	struct spw_digest *stamp;
};

static int stamp_source(spw_dataset *dataset, void *argument)
{
	const struct stamping *stamping = argument;

	return spw_stamp_source(dataset, stamping->except, stamping->stamp);
}

/* The ids of all files in the lineage but `except`, which may be NULL. */
static int stamp_inputs(spw_dataset *dataset, const char *except, struct spw_digest *stamp)
{
	struct stamping stamping = { except, stamp };

	*stamp = (struct spw_digest){ 0 };
	return spw_walk(dataset, (struct spw_walk){ .visit = stamp_source, .argument = &stamping });
}

static void note_publication(spw_dataset *dataset)
{
	const struct spw_start *start = &dataset->job->start;

	spw_publication_put(dataset->job->db, &dataset->stage->header.output,
			    (struct spw_publication){ start->first_id, start->actions });
}

static int publish(spw_dataset *dataset)
{
	struct spw_stage_header *header = &dataset->stage->header;
	const struct spw_save *save = &dataset->save;
	int rc = spw_output_finish(save->output, &header->output);

	assert(header->state == SPW_STAGE_PARTIAL);
	if (rc == SPW_OK && !save->is_stream)
		rc = stamp_inputs(dataset, save->destination.path, &header->other_inputs);
	if (rc == SPW_OK && !save->is_stream) {
		header->state = SPW_STAGE_COMPLETE;
		spw_stage_put_header(dataset);
		note_publication(dataset);
		rc = spw_db_commit_and_flush(dataset->job->db);
	}
	return rc < 0 ? rc : spw_output_publish(save->output);
}

static int write_output(spw_dataset *dataset)
{
	spw_job *job = dataset->job;
	struct spw_stage_header *header = &dataset->stage->header;
	struct spw_save *save = &dataset->save;
	size_t buffer_size = spw_min(job->settings.memory / 128, SPW_MIB);
	int rc = spw_output_open(&save->output, &job->env, &save->destination,
				 dataset->identity.shape.low, buffer_size);

	if (rc == SPW_OK && job->workdir.mirror != NULL && !save->is_stream &&
	    spw_uploads_of(&job->env, save->destination.path) != NULL)
		rc = spw_mirror_note_output(job->workdir.mirror, save->destination.path,
					    save->destination.parts);
	if (rc == SPW_OK && save->archive != SPW_NO_ARCHIVE)
		rc = spw_output_pack(&save->output, save->archive);
	/* An earlier start got as far as the commit before the rename, but its output is not there.
	 */
	if (header->state == SPW_STAGE_COMPLETE)
		header->state = SPW_STAGE_PARTIAL;
	/* A stream starts from its first byte, even if the path once led to a file. */
	if (rc == SPW_OK && save->is_stream && header->state == SPW_STAGE_PARTIAL)
		rc = spw_stage_discard(dataset);
	if (rc == SPW_OK)
		rc = spw_run(dataset);
	if (rc == SPW_OK)
		rc = publish(dataset);
	spw_output_free(save->output);
	save->output = NULL;
	return rc;
}

/* What is at the output's path already */

enum occupant {
	OCCUPANT_OTHER,     /* nothing, or nothing that an earlier start of this job left there */
	OCCUPANT_THIS_SAVE, /* the output of this very save, from the same inputs */
	OCCUPANT_EARLIER, /* published in an earlier start by another save, or from other inputs */
};

struct search {
	struct spw_output_identity output;
	struct spw_publication publication;
};

static bool has_published(const struct spw_stage_header *header,
			  const struct spw_output_identity *output)
{
	return header->state == SPW_STAGE_COMPLETE &&
	       memcmp(output, &header->output, sizeof(*output)) == 0;
}

static int match_header(void *argument, struct spw_digest shape,
			const struct spw_stage_header *header)
{
	struct search *search = argument;

	if (has_published(header, &search->output))
		search->publication.action = header->action;
	return SPW_OK;
}

static int find_publication(spw_job *job, struct search *search)
{
	int rc = spw_publication_find(job->db, &search->output, &search->publication);

	/* A checkpoint of the first release has no such records, only the saves' own headers. */
	if (rc == SPW_OK && search->publication.action == 0)
		rc = spw_headers_scan(job, match_header, search);
	return rc;
}

struct adoption {
	spw_dataset *dataset;
	const struct spw_output_identity *output;
	bool found;
};

static int adopt_if_equal(void *argument, struct spw_digest shape,
			  const struct spw_stage_header *header)
{
	struct adoption *adoption = argument;
	spw_dataset *dataset = adoption->dataset;
	bool is_own = spw_digest_equal(shape, dataset->identity.shape);
	int rc;

	/* Only a save's header has an output, and that has a version. */
	if (header->state != SPW_STAGE_COMPLETE || header->output.version == 0 ||
	    header->output.size != adoption->output->size)
		return SPW_OK;
	/* Another save that this start has made has a path of its own. */
	if (!is_own && (adoption->found || spw_shape_is_known(dataset->job, shape)))
		return SPW_OK;
	rc = spw_output_check(dataset, shape);
	if (rc != SPW_OK)
		return rc;
	adoption->found = true;
	spw_publication_put(dataset->job->db, adoption->output,
			    (struct spw_publication){ .action = header->action });
	if (is_own) {
		dataset->stage->header.output = *adoption->output;
		spw_stage_put_header(dataset);
	}
	return SPW_OK;
}

/* A copy of an output has another identity, so its bytes must tell whether the job published it. */
static int adopt_if_copied(spw_dataset *dataset, const struct spw_output_identity *output)
{
	struct adoption adoption = { dataset, output };
	struct spw_publication known;
	int rc = spw_publication_find(dataset->job->db, output, &known);

	if (rc < 0 || known.action > 0)
		return rc;
	rc = spw_headers_scan(dataset->job, adopt_if_equal, &adoption);
	return rc < 0 || !adoption.found ? rc : spw_db_commit(dataset->job->db);
}

/* For OCCUPANT_EARLIER, `*action` is the number of the action that published it. */
static int find_occupant(spw_dataset *dataset, enum occupant *occupant, uint64_t *action)
{
	const struct spw_stage_header *header = &dataset->stage->header;
	const char *path = dataset->save.destination.path;
	struct search search = { .publication.action = 0 };
	struct spw_digest stamp;
	int rc;

	*occupant = OCCUPANT_OTHER;
	if (dataset->save.is_stream)
		return SPW_OK;
	rc = spw_output_examine(&dataset->job->env, path, &search.output);
	if (rc == SPW_OK)
		rc = adopt_if_copied(dataset, &search.output);
	if (rc != SPW_OK)
		return rc < 0 ? rc : SPW_OK;
	if (has_published(header, &search.output) && !dataset->identity.streamed &&
	    !dataset->identity.too_lenient && !spw_stage_outdated(dataset)) {
		rc = stamp_inputs(dataset, path, &stamp);
		if (rc < 0)
			return rc;
		if (spw_digest_equal(stamp, header->other_inputs)) {
			*occupant = OCCUPANT_THIS_SAVE;
			return SPW_OK;
		}
	}
	rc = find_publication(dataset->job, &search);
	*action = search.publication.action;
	if (*action > 0 && search.publication.start != dataset->job->start.first_id)
		*occupant = OCCUPANT_EARLIER;
	return rc;
}

/* The earlier start may have died before syncing its rename, or before removing the old output. */
static int finish_publishing(spw_dataset *dataset)
{
	spw_job *job = dataset->job;
	struct spw_target target;
	int rc = spw_destination_resolve(&job->env, &dataset->save.destination, &target);

	if (rc == SPW_OK)
		rc = spw_directory_sync(&job->env, target.directory);
	/* It now counts as this start's output, which a later save of this start may not replace.
	 */
	if (rc == SPW_OK && (!job->settings.overwrite || job->settings.incremental)) {
		note_publication(dataset);
		rc = spw_db_commit(job->db);
	}
	return rc < 0 ? rc : spw_gc_staged(job, dataset->identity.shape);
}

static int check_vacant(const spw_dataset *dataset)
{
	struct spw_env *env = &dataset->job->env;
	const char *path = dataset->save.destination.path;
	struct spw_path_status status;
	int rc;

	if (dataset->job->settings.overwrite || dataset->save.is_stream)
		return SPW_OK;
	rc = spw_path_examine(env, path, SPW_KEEP_LINKS, &status);
	if (rc < 0 || status.kind == SPW_PATH_ABSENT)
		return rc;
	return spw_error_set(&env->error, SPW_EINVAL,
			     "%s already exists; remove it, or save to another path", path);
}

/* An earlier start has replaced the output. If that is an input too, the original is gone. */
static int check_not_an_input(spw_dataset *dataset)
{
	const char *path = dataset->save.destination.path;
	struct spw_digest all = { 0 };
	struct spw_digest others = { 0 };
	int rc = stamp_inputs(dataset, NULL, &all);

	if (rc == SPW_OK)
		rc = stamp_inputs(dataset, path, &others);
	if (rc != SPW_OK || spw_digest_equal(all, others))
		return rc;
	return spw_error_set(
		&dataset->job->env.error, SPW_EINVAL,
		"%s is an input, but already holds the result of an earlier start with "
		"other options or inputs; to read it as it now is, run the job with --restart",
		path);
}

int spw_save_run(spw_dataset *dataset)
{
	enum occupant occupant;
	uint64_t action = 0;
	int rc = find_occupant(dataset, &occupant, &action);

	if (rc < 0)
		return rc;
	if (occupant == OCCUPANT_THIS_SAVE)
		return finish_publishing(dataset);
	if (occupant == OCCUPANT_OTHER)
		rc = check_vacant(dataset);
	else if (action >= dataset->job->start.actions)
		rc = check_not_an_input(dataset);
	return rc < 0 ? rc : write_output(dataset);
}
