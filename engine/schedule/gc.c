#include "engine/schedule/gc.h"

#include "engine/checkpoint/published.h"
#include "engine/graph/identity.h"
#include "engine/graph/liveness.h"
#include "engine/reuse/manifest.h"
#include "formats/files/copies.h"

#include <inttypes.h>
#include <stdio.h>

struct census {
	spw_job *job;
	struct spw_buffer ids; /* of segments, and the tags of staged outputs */
	struct spw_buffer orphans;
	uint32_t last_action; /* whose stages may be orphans */
};

static int list_tag(void *argument, struct spw_digest shape, const struct spw_stage_header *header)
{
	struct census *census = argument;

	(void)header;
	return spw_buffer_append(&census->job->env, &census->ids, &shape.low, sizeof(shape.low));
}

static bool is_listed(void *ids, uint64_t id)
{
	return spw_ids_hold(ids, id);
}

int spw_gc_directory(spw_job *job)
{
	struct census census = { .job = job };
	int rc = spw_stage_list_ids(job, NULL, &census.ids);

	if (rc == SPW_OK)
		rc = spw_headers_scan(job, list_tag, &census);
	spw_ids_sort(&census.ids);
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

	if (header->action > census->last_action || spw_shape_is_known(census->job, shape) ||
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

static int drop_orphans(spw_job *job, uint32_t last_action, bool *found)
{
	struct census census = { .job = job, .last_action = last_action };
	int rc = spw_headers_scan(job, list_orphan, &census);

	*found = census.orphans.size > 0;
	for (size_t i = 0; i < SPW_LENGTH(census.orphans, struct spw_digest) && rc >= 0; i++)
		rc = drop_orphan(job, SPW_ITEMS(census.orphans, struct spw_digest)[i]);
	spw_buffer_release(&job->env, &census.orphans);
	return rc < 0 ? rc : SPW_OK;
}

int spw_gc_orphans(spw_job *job)
{
	bool found;
	int rc;

	if (job->start.orphans_dropped)
		return SPW_OK;
	job->start.orphans_dropped = true;
	rc = drop_orphans(job, job->start.actions, &found);
	if (found)
		spw_job_tell_of_change(job, false);
	return rc;
}

static bool has_disposable_work(const spw_dataset *dataset)
{
	return dataset->stage != NULL && dataset->kind != SPW_DATASET_SAVE &&
	       dataset->stage->header.state != SPW_STAGE_ABSENT && !spw_is_lasting(dataset);
}

int spw_gc_unneeded(spw_job *job)
{
	spw_dataset *dataset;
	int rc = SPW_OK;

	while (rc == SPW_OK && (dataset = spw_take_unneeded(job)) != NULL) {
		if (dataset->kind == SPW_DATASET_SOURCE)
			spw_copies_drop(&job->env, &dataset->source.data.files);
		if (has_disposable_work(dataset))
			rc = spw_stage_discard(dataset);
		else if (dataset->stage != NULL)
			rc = spw_stage_drop_overlay(dataset);
	}
	return rc;
}

int spw_gc_for_next_run(spw_job *job)
{
	bool found;
	int rc = drop_orphans(job, UINT32_MAX, &found);

	for (spw_dataset *dataset = job->graph.oldest; dataset != NULL && rc == SPW_OK;
	     dataset = dataset->newer) {
		if (has_disposable_work(dataset) && !dataset->stage->result)
			rc = spw_stage_discard(dataset);
		else if (dataset->stage != NULL)
			rc = spw_stage_drop_overlay(dataset);
	}
	if (rc == SPW_OK)
		rc = spw_db_commit(job->db);
	if (rc == SPW_OK)
		rc = spw_manifests_forget_unknown(job);
	if (rc == SPW_OK)
		rc = spw_publications_forget_older(job->db, job->start.first_id);
	if (rc == SPW_OK)
		rc = spw_db_commit_and_flush(job->db);
	return rc < 0 ? rc : spw_gc_directory(job);
}
