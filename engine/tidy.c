#include "engine/tidy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* More than this means that the disk is failing, and no rebuilding will help. */
#define FRESH_DAMAGE_LIMIT 16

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

static bool is_listed(void *argument, uint64_t id, bool staged)
{
	const struct spw_buffer *ids = argument;

	(void)staged;
	return ids->size > 0 &&
	       bsearch(&id, ids->data, SPW_LENGTH(*ids, uint64_t), sizeof(id), compare_ids) != NULL;
}

int spw_tidy_directory(spw_job *job)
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

void spw_tell_of_change(spw_job *job, bool streamed)
{
	if (job->told_of_change)
		return;
	job->told_of_change = true;
	if (streamed)
		spw_job_notice(job, "a job that reads a pipe cannot resume; starting over");
	else
		spw_job_notice(job, "the input, options or code changed since the last start; "
				    "redoing the work that depends on them");
}

/* A stage of a later action may yet be asked for. */
static int list_orphan(void *argument, struct spw_digest shape,
		       const struct spw_stage_header *header)
{
	struct census *census = argument;

	if (header->action > census->job->actions)
		return SPW_OK;
	for (const spw_dataset *node = census->job->newest; node != NULL; node = node->older) {
		if (spw_digest_equal(node->shape, shape) ||
		    spw_digest_equal(spw_merge_shape(node), shape))
			return SPW_OK;
	}
	return spw_buffer_append(&census->job->env, &census->orphans, &shape, sizeof(shape));
}

static int drop_orphan(spw_job *job, struct spw_digest shape)
{
	char staged[PATH_MAX];
	struct spw_buffer ids = { 0 };
	int rc = spw_stage_list_ids(job, &shape, &ids);

	if (rc == SPW_OK)
		spw_forget_stage(job, shape);
	rc = spw_commit_and_delete(job, &ids, rc);
	(void)snprintf(staged, sizeof(staged), "%s/%016" PRIx64 SPW_STAGED_SUFFIX,
		       job->workdir.path, shape.low);
	return rc < 0 ? rc : spw_staged_remove(&job->env, staged);
}

int spw_tidy_orphans(spw_job *job)
{
	struct census census = { .job = job };
	int rc;

	if (job->orphans_dropped)
		return SPW_OK;
	job->orphans_dropped = true;
	rc = spw_headers_scan(job, list_orphan, &census);
	for (size_t i = 0; i < SPW_LENGTH(census.orphans, struct spw_digest) && rc >= 0; i++) {
		spw_tell_of_change(job, false);
		rc = drop_orphan(job, SPW_ITEMS(census.orphans, struct spw_digest)[i]);
	}
	spw_buffer_release(&job->env, &census.orphans);
	return rc < 0 ? rc : SPW_OK;
}

static void mark(spw_dataset *node)
{
	spw_dataset *parent;

	if (node->visit == node->job->visit)
		return;
	node->visit = node->job->visit;
	if (node->stage != NULL && spw_stage_complete(node))
		return;
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++)
		mark(parent);
}

static bool is_wanted(const spw_dataset *node)
{
	const struct spw_stage *stage = node->stage;

	if (node->holds > 0)
		return true;
	return stage != NULL && (stage->cached || (stage->result && spw_stage_complete(node)));
}

int spw_tidy_unreachable(spw_dataset *target)
{
	spw_job *job = target->job;
	int rc = SPW_OK;

	job->visit++;
	mark(target);
	for (spw_dataset *node = job->newest; node != NULL; node = node->older) {
		if (is_wanted(node))
			mark(node);
	}
	for (spw_dataset *node = job->newest; node != NULL && rc == SPW_OK; node = node->older) {
		if (node->visit != job->visit && node->stage != NULL &&
		    node->kind != SPW_NODE_SAVE && node->stage->header.state != SPW_STAGE_ABSENT)
			rc = spw_stage_discard(node);
	}
	return rc;
}

struct damage {
	spw_dataset *node;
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

/* Files seldom go missing alone, and finding each by failing on it would be slow. */
static int forget_if_damaged(void *argument, const struct spw_piece *piece)
{
	struct damage *damage = argument;
	spw_job *job = damage->node->job;

	for (size_t i = 0; i < spw_piece_segment_count(piece); i++) {
		struct spw_segment segment = spw_piece_segment(piece, i);
		struct stat status;

		if (segment.id != damage->segment &&
		    stat(spw_segment_path(&job->env, segment.id).text, &status) == 0 &&
		    (uint64_t)status.st_size == spw_segment_file_size(&segment))
			continue;
		spw_stage_forget_piece(damage->node, piece->header.start);
		return spw_piece_list_ids(job, piece, &damage->ids);
	}
	return SPW_OK;
}

static int reopen(struct damage *damage)
{
	spw_dataset *node = damage->node;
	struct spw_stage_header *header = &node->stage->header;
	int rc;

	if (header->merged)
		return spw_stage_discard(node);
	/* The new piece may hold other records, so what has read the old one must start over. */
	header->epoch = spw_job_fresh_id(node->job);
	header->state = SPW_STAGE_PARTIAL;
	spw_stage_close(node);
	spw_stage_put_header(node);
	rc = spw_pieces_scan(node->job, &node->shape, forget_if_damaged, damage);
	return spw_commit_and_delete(node->job, &damage->ids, rc);
}

int spw_tidy_damage(spw_job *job)
{
	struct damage damage = { .segment = job->env.error.segment };
	bool fresh =
		damage.segment - job->first_segment <= spw_job_fresh_id(job) - job->first_segment;
	int rc = SPW_OK;

	if (damage.segment == 0)
		return SPW_ECORRUPT;
	if (fresh && ++job->fresh_damage > FRESH_DAMAGE_LIMIT) {
		spw_error_advise(&job->env.error, "so were %d others: check the disk",
				 FRESH_DAMAGE_LIMIT);
		return SPW_ECORRUPT;
	}
	spw_job_notice(job, "%s; rebuilding it", job->env.error.message);
	for (damage.node = job->newest; damage.node != NULL; damage.node = damage.node->older) {
		if (damage.node->stage != NULL && spw_stage_complete(damage.node))
			rc = spw_pieces_scan(job, &damage.node->shape, find_damage, &damage);
		if (rc < 0 || damage.found)
			return rc < 0 ? rc : reopen(&damage);
	}
	/* An iterator can still know a segment that another repair has replaced. */
	return SPW_OK;
}
