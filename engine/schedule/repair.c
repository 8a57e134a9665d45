#include "engine/schedule/repair.h"

#include "engine/graph/liveness.h"

/* More than this means that the disk is failing, and no rebuilding will help. */
#define FRESH_DAMAGE_LIMIT 16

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

	header->history.damaged = true;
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

int spw_repair_begin(spw_job *job)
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
	for (damage.node = job->oldest; damage.node != NULL; damage.node = damage.node->newer) {
		if (spw_node_is_stored(damage.node))
			rc = spw_pieces_scan(job, &damage.node->shape, find_damage, &damage);
		if (rc < 0)
			return rc;
		if (damage.found) {
			rc = reopen(&damage);
			spw_node_review(damage.node);
			return rc;
		}
	}
	/* An iterator can still know a segment that another repair has replaced. */
	return SPW_OK;
}

void spw_trace_ancestry(spw_dataset *node)
{
	const spw_dataset *parent;

	node->ancestry = (struct spw_digest){ 0 };
	for (size_t i = 0; (parent = spw_node_parent(node, i)) != NULL; i++) {
		spw_digest_add(&node->ancestry, &parent->ancestry, sizeof(parent->ancestry));
		if (parent->stage != NULL)
			spw_digest_add_number(&node->ancestry,
					      parent->stage->header.history.generation);
	}
}

/* Those that are not loaded yet will find out when they are. */
static void outdate_descendants(const spw_dataset *repaired)
{
	for (spw_dataset *node = repaired->newer; node != NULL; node = node->newer) {
		if (!(node->passes & SPW_PASS_LOADED))
			continue;
		spw_trace_ancestry(node);
		if (node->stage != NULL && spw_stage_outdated(node)) {
			node->stage->stale = true;
			spw_node_review(node);
		}
	}
}

static int append_fingerprint(void *fingerprint, const struct spw_piece *piece)
{
	spw_fingerprint_append(fingerprint, piece->header.fingerprint);
	return SPW_OK;
}

int spw_stage_finish(spw_dataset *node)
{
	struct spw_stage_header *header = &node->stage->header;
	struct spw_stage_history *history = &header->history;
	const struct spw_stage_header before = *header;
	struct spw_fingerprint made = { 0 };
	bool same;
	int rc = header->fingerprinted
			 ? spw_pieces_scan(node->job, &node->shape, append_fingerprint, &made)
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
	spw_stage_put_header(node);
	rc = spw_db_commit(node->job->db);
	if (rc < 0)
		*header = before;
	spw_node_review(node);
	if (history->generation == before.history.generation)
		return rc;
	outdate_descendants(node);
	return SPW_DONE;
}
