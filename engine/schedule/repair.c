#include "engine/schedule/repair.h"

#include "engine/graph/liveness.h"
#include "engine/graph/walk.h"

/* More than this means that the disk is failing, and no rebuilding will help. */
#define FRESH_DAMAGE_LIMIT 16

struct damage {
	spw_dataset *dataset;
	uint64_t segment;
	bool found;
	struct spw_buffer ids;
};

static int find_damage(void *argument, const struct spw_piece *piece)
{
	struct damage *damage = argument;

	for (size_t i = 0; i < spw_piece_segment_count(piece); i++)
		damage->found |= spw_piece_segment(piece, i).id == damage->segment;
	return SPW_OK;
}

static bool is_whole(struct spw_env *env, const struct spw_segment *segment)
{
	struct spw_segment_path path = spw_segment_path(env, segment->id);
	struct spw_path_status status;
	char url[PATH_MAX];

	return spw_try_examine(env, spw_mirrored_path(env, path.text, url) ? url : path.text,
			       SPW_FOLLOW_LINKS, &status) == 0 &&
	       status.size == spw_segment_file_size(segment);
}

/* Also drops the pieces whose files are missing or short: finding each by a failure would be slow.
 */
static int forget_if_damaged(void *argument, const struct spw_piece *piece)
{
	struct damage *damage = argument;
	spw_job *job = damage->dataset->job;

	for (size_t i = 0; i < spw_piece_segment_count(piece); i++) {
		struct spw_segment segment = spw_piece_segment(piece, i);

		if (segment.id != damage->segment && is_whole(&job->env, &segment))
			continue;
		spw_stage_forget_piece(damage->dataset, piece->header.start);
		return spw_piece_list_ids(job, piece, &damage->ids);
	}
	return SPW_OK;
}

/*
 * A repair also makes those ancestors again whose files were deleted as unneeded. They too may come
 * out with other records, while other stages that were made from the old ones are still about.
 */
static int count_as_damaged(spw_dataset *ancestor, void *unused)
{
	struct spw_stage *stage = ancestor->stage;
	bool was_complete = stage != NULL && stage->header.history.epoch != 0;

	if (was_complete && stage->header.state == SPW_STAGE_ABSENT) {
		stage->header.history.damaged = true;
		spw_stage_put_header(ancestor);
	}
	return SPW_OK;
}

static int mark_deleted_ancestors(const spw_dataset *dataset)
{
	struct spw_walk walk = { .visit = count_as_damaged, .ends_at_complete = true };
	spw_dataset *parent;
	int rc = SPW_OK;

	for (size_t i = 0; rc == SPW_OK && (parent = spw_dataset_parent(dataset, i)) != NULL; i++)
		rc = spw_walk(parent, walk);
	return rc;
}

static int reopen(struct damage *damage)
{
	spw_dataset *dataset = damage->dataset;
	struct spw_stage_header *header = &dataset->stage->header;
	int rc = spw_stage_drop_overlay(dataset);

	if (rc == SPW_OK)
		rc = mark_deleted_ancestors(dataset);
	if (rc < 0)
		return rc;
	header->history.damaged = true;
	/* A merge pass has mixed the tasks' records, so no single piece can be made again. */
	if (header->merged == SPW_MERGED)
		return spw_stage_discard(dataset);
	/* The new piece may hold other records, so what has read the old one must start over. */
	header->epoch = spw_job_fresh_id(dataset->job);
	header->state = SPW_STAGE_PARTIAL;
	spw_stage_close(dataset);
	spw_stage_put_header(dataset);
	rc = spw_pieces_scan(dataset->job, &dataset->identity.shape, forget_if_damaged, damage);
	return spw_commit_and_delete(dataset->job, &damage->ids, rc);
}

int spw_repair_begin(spw_job *job)
{
	struct damage damage = { .segment = job->env.error.segment };
	int rc = SPW_OK;

	if (damage.segment == 0)
		return SPW_ECORRUPT;
	if (spw_job_made_id(job, damage.segment) &&
	    ++job->start.fresh_damage > FRESH_DAMAGE_LIMIT) {
		spw_error_advise(&job->env.error, "so were %d others: check the disk",
				 FRESH_DAMAGE_LIMIT);
		return SPW_ECORRUPT;
	}
	spw_job_notice(job, "%s; rebuilding it", job->env.error.message);
	for (damage.dataset = job->graph.oldest; damage.dataset != NULL;
	     damage.dataset = damage.dataset->newer) {
		if (spw_is_complete(damage.dataset))
			rc = spw_pieces_scan(job, &damage.dataset->identity.shape, find_damage,
					     &damage);
		if (rc == SPW_OK && spw_is_complete(damage.dataset))
			rc = spw_overlay_scan(job, &damage.dataset->identity.shape, find_damage,
					      &damage);
		if (rc < 0)
			return rc;
		if (damage.found) {
			rc = reopen(&damage);
			spw_liveness_update(damage.dataset);
			return rc;
		}
	}
	/* An iterator can still know a segment that another repair has replaced. */
	return SPW_OK;
}

void spw_trace_ancestry(spw_dataset *dataset)
{
	const spw_dataset *parent;

	dataset->identity.ancestry = (struct spw_digest){ 0 };
	for (size_t i = 0; (parent = spw_dataset_parent(dataset, i)) != NULL; i++) {
		spw_digest_add(&dataset->identity.ancestry, &parent->identity.ancestry,
			       sizeof(parent->identity.ancestry));
		if (parent->stage != NULL)
			spw_digest_add_number(&dataset->identity.ancestry,
					      parent->stage->header.history.generation);
	}
}

/* A dataset that is not loaded yet will find that it is outdated when it is loaded. */
static void outdate_descendants(const spw_dataset *repaired)
{
	for (spw_dataset *dataset = repaired->newer; dataset != NULL; dataset = dataset->newer) {
		if (!(dataset->passes & SPW_PASS_LOADED))
			continue;
		spw_trace_ancestry(dataset);
		if (dataset->stage != NULL && spw_stage_outdated(dataset)) {
			dataset->stage->stale = true;
			spw_liveness_update(dataset);
		}
	}
}

static int append_fingerprint(void *fingerprint, const struct spw_piece *piece)
{
	spw_fingerprint_append(fingerprint, piece->header.fingerprint);
	return SPW_OK;
}

int spw_stage_finish(spw_dataset *dataset, bool *outdated_others)
{
	struct spw_stage_header *header = &dataset->stage->header;
	struct spw_stage_history *history = &header->history;
	const struct spw_stage_header before = *header;
	struct spw_fingerprint made = { 0 };
	bool same;
	int rc = header->fingerprinted ? spw_pieces_scan(dataset->job, &dataset->identity.shape,
							 append_fingerprint, &made)
				       : SPW_OK;

	if (rc < 0)
		return rc;
	same = history->has_fingerprint && spw_fingerprint_equal(made, history->fingerprint);
	if (history->damaged && same)
		header->epoch = history->epoch;
	*history = (struct spw_stage_history){
		.generation = history->generation + (history->damaged && !same),
		.epoch = header->epoch,
		.fingerprint = made,
		.has_fingerprint = header->fingerprinted,
	};
	header->state = SPW_STAGE_COMPLETE;
	spw_stage_put_header(dataset);
	/* On a shared file system, a kill must not take back the end of a finished stage. */
	rc = dataset->stage->is_small ? spw_db_commit_soon(dataset->job->db)
				      : spw_db_commit_and_settle(dataset->job->db);
	if (rc < 0)
		*header = before;
	spw_liveness_update(dataset);
	*outdated_others = history->generation != before.history.generation;
	if (*outdated_others)
		outdate_descendants(dataset);
	return rc;
}
