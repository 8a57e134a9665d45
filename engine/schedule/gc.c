#include "engine/schedule/gc.h"

#include "engine/graph/identity.h"
#include "engine/graph/liveness.h"
#include "formats/files/copies.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct census {
	spw_job *job;
	struct spw_buffer ids; /* of segments, and the tags of staged outputs */
	struct spw_buffer orphans;
};

static int compare_ids(const void *a, const void *b)
{
	return (spw_load64(a) > spw_load64(b)) - (spw_load64(a) < spw_load64(b));
}

static int list_tag(void *argument, struct spw_digest shape, const struct spw_stage_header *header)
{
	struct census *census = argument;

	(void)header;
	return spw_buffer_append(&census->job->env, &census->ids, &shape.low, sizeof(shape.low));
}

static bool is_listed(void *argument, uint64_t id)
{
	const struct spw_buffer *ids = argument;

	return ids->size > 0 &&
	       bsearch(&id, ids->data, SPW_LENGTH(*ids, uint64_t), sizeof(id), compare_ids) != NULL;
}

int spw_gc_directory(spw_job *job)
{
	struct census census = { .job = job };
	int rc = spw_stage_list_ids(job, NULL, &census.ids);

	if (rc == SPW_OK)
		rc = spw_headers_scan(job, list_tag, &census);
	if (rc == SPW_OK && census.ids.size > 0)
		qsort(census.ids.data, SPW_LENGTH(census.ids, uint64_t), sizeof(uint64_t),
		      compare_ids);
	if (rc == SPW_OK)
		rc = spw_workdir_sweep(&job->workdir, &job->env, is_listed, &census.ids);
	spw_buffer_release(&job->env, &census.ids);
	return rc;
}

/* The stages of later actions are kept, because this start has not built them yet. */
static int list_orphan(void *argument, struct spw_digest shape,
		       const struct spw_stage_header *header)
{
	struct census *census = argument;

	if (header->action > census->job->start.actions || spw_shape_is_known(census->job, shape) ||
	    spw_shape_is_known(census->job, spw_merge_shape(shape)))
		return SPW_OK;
	return spw_buffer_append(&census->job->env, &census->orphans, &shape, sizeof(shape));
}

int spw_gc_staged(spw_job *job, struct spw_digest shape)
{
	char staged[PATH_MAX];

	(void)snprintf(staged, sizeof(staged), "%s/%016" PRIx64 SPW_STAGED_SUFFIX,
		       job->workdir.path, shape.low);
	return spw_staged_remove(&job->env, staged);
}

static int drop_orphan(spw_job *job, struct spw_digest shape)
{
	struct spw_buffer ids = { 0 };
	int rc = spw_stage_list_ids(job, &shape, &ids);

	if (rc == SPW_OK)
		spw_forget_stage(job, shape);
	rc = spw_commit_and_delete(job, &ids, rc);
	return rc < 0 ? rc : spw_gc_staged(job, shape);
}

int spw_gc_orphans(spw_job *job)
{
	struct census census = { .job = job };
	int rc;

	if (job->start.orphans_dropped)
		return SPW_OK;
	job->start.orphans_dropped = true;
	rc = spw_headers_scan(job, list_orphan, &census);
	for (size_t i = 0; i < SPW_LENGTH(census.orphans, struct spw_digest) && rc >= 0; i++) {
		spw_job_tell_of_change(job, false);
		rc = drop_orphan(job, SPW_ITEMS(census.orphans, struct spw_digest)[i]);
	}
	spw_buffer_release(&job->env, &census.orphans);
	return rc < 0 ? rc : SPW_OK;
}

int spw_gc_unneeded(spw_job *job)
{
	spw_dataset *dataset;
	int rc = SPW_OK;

	while (rc == SPW_OK && (dataset = spw_take_unneeded(job)) != NULL) {
		if (dataset->kind == SPW_DATASET_SOURCE)
			spw_copies_drop(&job->env, &dataset->source.data.files);
		if (dataset->stage != NULL && dataset->kind != SPW_DATASET_SAVE &&
		    dataset->stage->header.state != SPW_STAGE_ABSENT)
			rc = spw_stage_discard(dataset);
	}
	return rc;
}
