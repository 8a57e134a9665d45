#include "engine/graph/stage.h"

#include "engine/checkpoint/counters.h"
#include "engine/checkpoint/entries.h"

#include <assert.h>
#include <stdlib.h>

struct __attribute__((packed)) entry_key {
	uint8_t kind;
	struct spw_digest shape;
	uint64_t start; /* of a piece: big-endian, so that pieces are stored in order */
};

#define STAGE_KEY_SIZE offsetof(struct entry_key, start)

static struct entry_key key_of(enum spw_entry_kind kind, struct spw_digest shape, uint64_t start)
{
	return (struct entry_key){ kind, shape, __builtin_bswap64(start) };
}

static int scan(spw_job *job, enum spw_entry_kind kind, const struct spw_digest *shape,
		spw_db_visitor *visit, void *argument)
{
	struct entry_key key = { .kind = kind };

	if (shape != NULL)
		key.shape = *shape;
	return spw_db_scan(job->db, spw_bytes(&key, shape != NULL ? STAGE_KEY_SIZE : 1), visit,
			   argument);
}

static void forget(spw_job *job, enum spw_entry_kind kind, struct spw_digest shape)
{
	struct entry_key key = key_of(kind, shape, 0);

	spw_db_remove_prefix(job->db, spw_bytes(&key, STAGE_KEY_SIZE));
}

/* Takes `size` bytes off the front of a stored value. */
static int take(spw_job *job, struct spw_slice *value, size_t size, struct spw_slice *front)
{
	if (value->size < size)
		return spw_job_refuse_checkpoint(job);
	*front = spw_take_bytes(value, size);
	return SPW_OK;
}

static int take_struct(spw_job *job, struct spw_slice *value, void *object, size_t size)
{
	struct spw_slice front;
	int rc = take(job, value, size, &front);

	if (rc == SPW_OK)
		memcpy(object, front.data, size);
	return rc;
}

void spw_stage_release(spw_dataset *dataset)
{
	spw_stage_close(dataset);
	spw_buffer_release(&dataset->job->env, &dataset->stage->counters);
	spw_buffer_release(&dataset->job->env, &dataset->stage->messages);
}

static int load_header(void *argument, struct spw_slice key, struct spw_slice value)
{
	spw_dataset *dataset = argument;
	struct spw_stage *stage = dataset->stage;
	int rc = take_struct(dataset->job, &value, &stage->header, sizeof(stage->header));

	(void)key;
	if (rc < 0)
		return rc;
	dataset->identity.too_lenient |= (uint64_t)spw_counters_get(value, SPW_COUNTER_REJECTED) >
					 dataset->job->settings.skip_bad;
	stage->stale = dataset->identity.too_lenient || spw_stage_outdated(dataset) ||
		       spw_counters_get(value, SPW_COUNTER_UNREUSABLE) > 0 ||
		       !spw_digest_equal(stage->header.stamp, dataset->identity.stamp);
	return value.size > 0 ? spw_buffer_assign(&dataset->job->env, &stage->counters, value)
			      : SPW_OK;
}

int spw_stage_load(spw_dataset *dataset)
{
	return scan(dataset->job, SPW_ENTRY_HEADER, &dataset->identity.shape, load_header, dataset);
}

struct header_scan {
	spw_job *job;
	spw_header_visitor *visit;
	void *argument;
};

static int parse_header(void *argument, struct spw_slice key, struct spw_slice value)
{
	const struct header_scan *headers = argument;
	struct spw_stage_header header;
	struct entry_key parsed;
	int rc = take_struct(headers->job, &key, &parsed, STAGE_KEY_SIZE);

	if (rc == SPW_OK)
		rc = take_struct(headers->job, &value, &header, sizeof(header));
	return rc < 0 ? rc : headers->visit(headers->argument, parsed.shape, &header);
}

int spw_headers_scan(spw_job *job, spw_header_visitor *visit, void *argument)
{
	struct header_scan headers = { job, visit, argument };

	return scan(job, SPW_ENTRY_HEADER, NULL, parse_header, &headers);
}

struct piece_scan {
	spw_job *job;
	spw_piece_visitor *visit;
	void *argument;
};

static int parse_piece(void *argument, struct spw_slice key, struct spw_slice value)
{
	const struct piece_scan *pieces = argument;
	struct spw_piece piece;
	int rc = take_struct(pieces->job, &value, &piece.header, sizeof(piece.header));

	(void)key;
	if (rc == SPW_OK)
		rc = take(pieces->job, &value, piece.header.segments_size, &piece.segments);
	piece.counters = value;
	return rc < 0 ? rc : pieces->visit(pieces->argument, &piece);
}

int spw_pieces_scan(spw_job *job, const struct spw_digest *shape, spw_piece_visitor *visit,
		    void *argument)
{
	struct piece_scan pieces = { job, visit, argument };

	return scan(job, SPW_ENTRY_PIECE, shape, parse_piece, &pieces);
}

int spw_overlay_scan(spw_job *job, const struct spw_digest *shape, spw_piece_visitor *visit,
		     void *argument)
{
	struct piece_scan pieces = { job, visit, argument };

	return scan(job, SPW_ENTRY_OVERLAY, shape, parse_piece, &pieces);
}

int spw_stage_scan_coverage(spw_dataset *dataset, uint64_t start, spw_db_visitor *visit,
			    void *argument)
{
	struct entry_key key = key_of(SPW_ENTRY_COVERAGE, dataset->identity.shape, start);

	return spw_db_scan(dataset->job->db, spw_bytes(&key, sizeof(key)), visit, argument);
}

struct buffer_filling {
	spw_job *job;
	struct spw_buffer *buffer;
};

static int copy_value(void *argument, struct spw_slice key, struct spw_slice value)
{
	const struct buffer_filling *filling = argument;

	(void)key;
	return spw_buffer_assign(&filling->job->env, filling->buffer, value);
}

int spw_stage_load_cuts(spw_dataset *dataset, struct spw_buffer *cuts)
{
	struct buffer_filling filling = { dataset->job, cuts };

	return scan(dataset->job, SPW_ENTRY_CUTS, &dataset->identity.shape, copy_value, &filling);
}

int spw_stage_load_carry(spw_dataset *dataset, struct spw_buffer *carry)
{
	struct buffer_filling filling = { dataset->job, carry };

	return scan(dataset->job, SPW_ENTRY_CARRY, &dataset->identity.shape, copy_value, &filling);
}

static int gather_piece(void *argument, const struct spw_piece *piece)
{
	spw_dataset *dataset = argument;
	struct spw_stage *stage = dataset->stage;
	uint64_t *sizes = SPW_ITEMS(stage->bounds, uint64_t) + 1;
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_piece_segment_count(piece) && rc == SPW_OK; i++) {
		struct spw_segment segment = spw_piece_segment(piece, i);

		/* Only the tasks of a shuffle make runs of their own. Others continue one run. */
		if (dataset->kind != SPW_DATASET_SHUFFLE)
			segment.starts_run = stage->segments.size == 0;
		if (dataset->kind == SPW_DATASET_MATERIALIZED)
			sizes[spw_min(piece->header.partition, dataset->partitions - 1)] +=
				segment.weight;
		rc = spw_buffer_append(&dataset->job->env, &stage->segments, &segment,
				       sizeof(segment));
	}
	return rc;
}

int spw_stage_open(spw_dataset *dataset)
{
	struct spw_stage *stage = dataset->stage;
	size_t count = dataset->kind == SPW_DATASET_MATERIALIZED ? dataset->partitions + 1 : 1;
	uint64_t *bounds;
	int rc;

	if (stage->open)
		return SPW_OK;
	rc = spw_buffer_reserve(&dataset->job->env, &stage->bounds, count * sizeof(*bounds));
	if (rc < 0)
		return rc;
	stage->bounds.size = count * sizeof(*bounds);
	bounds = memset(stage->bounds.data, 0, stage->bounds.size);
	stage->segments.size = 0;
	if (stage->header.merged == SPW_OVERLAID)
		rc = spw_overlay_scan(dataset->job, &dataset->identity.shape, gather_piece,
				      dataset);
	else
		rc = spw_pieces_scan(dataset->job, &dataset->identity.shape, gather_piece, dataset);
	for (size_t i = 1; i < count; i++)
		bounds[i] += bounds[i - 1];
	stage->open = rc == SPW_OK;
	return rc;
}

void spw_stage_close(spw_dataset *dataset)
{
	spw_buffer_release(&dataset->job->env, &dataset->stage->segments);
	spw_buffer_release(&dataset->job->env, &dataset->stage->bounds);
	dataset->stage->open = false;
}

void spw_stage_put_header(spw_dataset *dataset)
{
	struct spw_stage *stage = dataset->stage;
	struct entry_key key = key_of(SPW_ENTRY_HEADER, dataset->identity.shape, 0);
	struct spw_slice value[] = { spw_bytes(&stage->header, sizeof(stage->header)),
				     spw_buffer_slice(&stage->counters) };

	spw_db_put(dataset->job->db, spw_bytes(&key, STAGE_KEY_SIZE), value, SPW_COUNT(value));
}

void spw_stage_put_cuts(spw_dataset *dataset, struct spw_slice cuts)
{
	struct entry_key key = key_of(SPW_ENTRY_CUTS, dataset->identity.shape, 0);

	spw_db_put(dataset->job->db, spw_bytes(&key, STAGE_KEY_SIZE), &cuts, 1);
}

void spw_stage_put_carry(spw_dataset *dataset, struct spw_slice carry)
{
	struct entry_key key = key_of(SPW_ENTRY_CARRY, dataset->identity.shape, 0);

	if (carry.size > 0)
		spw_db_put(dataset->job->db, spw_bytes(&key, STAGE_KEY_SIZE), &carry, 1);
	else
		forget(dataset->job, SPW_ENTRY_CARRY, dataset->identity.shape);
}

void spw_stage_put_restart(spw_dataset *dataset, uint64_t position, const struct spw_slice *parts,
			   size_t count)
{
	struct entry_key key = key_of(SPW_ENTRY_RESTART, dataset->identity.shape, position);

	spw_db_put(dataset->job->db, spw_bytes(&key, sizeof(key)), parts, count);
}

void spw_stage_forget_restart(spw_dataset *dataset, uint64_t position)
{
	struct entry_key key = key_of(SPW_ENTRY_RESTART, dataset->identity.shape, position);

	spw_db_remove_prefix(dataset->job->db, spw_bytes(&key, sizeof(key)));
}

int spw_stage_scan_restarts(spw_dataset *dataset, spw_db_visitor *visit, void *argument)
{
	return scan(dataset->job, SPW_ENTRY_RESTART, &dataset->identity.shape, visit, argument);
}

static void put_piece_as(enum spw_entry_kind kind, spw_dataset *dataset,
			 const struct spw_piece *piece)
{
	struct entry_key key = key_of(kind, dataset->identity.shape, piece->header.start);
	struct spw_piece_header header = piece->header;
	struct spw_slice value[] = { spw_bytes(&header, sizeof(header)), piece->segments,
				     piece->counters };

	header.segments_size = piece->segments.size;
	spw_db_put(dataset->job->db, spw_bytes(&key, sizeof(key)), value, SPW_COUNT(value));
}

void spw_stage_put_piece(spw_dataset *dataset, const struct spw_piece *piece)
{
	put_piece_as(SPW_ENTRY_PIECE, dataset, piece);
}

void spw_stage_put_overlay(spw_dataset *dataset, const struct spw_piece *piece)
{
	put_piece_as(SPW_ENTRY_OVERLAY, dataset, piece);
}

void spw_stage_put_coverage(spw_dataset *dataset, uint64_t start, struct spw_slice coverage)
{
	struct entry_key key = key_of(SPW_ENTRY_COVERAGE, dataset->identity.shape, start);

	spw_db_put(dataset->job->db, spw_bytes(&key, sizeof(key)), &coverage, 1);
}

int spw_stage_commit_pieces(spw_dataset *dataset)
{
	struct spw_db *db = dataset->job->db;
	int rc;

	assert(dataset->stage->header.state == SPW_STAGE_PARTIAL);
	rc = dataset->stage->is_small ? spw_db_commit_soon(db) : spw_db_commit(db);
	dataset->job->start.has_only_surveys = false;
	dataset->job->start.has_work |= rc == SPW_OK && !dataset->identity.streamed;
	return rc;
}

void spw_stage_forget_piece(spw_dataset *dataset, uint64_t start)
{
	struct entry_key key = key_of(SPW_ENTRY_PIECE, dataset->identity.shape, start);

	spw_db_remove_prefix(dataset->job->db, spw_bytes(&key, sizeof(key)));
	key.kind = SPW_ENTRY_COVERAGE;
	spw_db_remove_prefix(dataset->job->db, spw_bytes(&key, sizeof(key)));
}

void spw_forget_pieces(spw_job *job, struct spw_digest shape)
{
	forget(job, SPW_ENTRY_PIECE, shape);
	forget(job, SPW_ENTRY_COVERAGE, shape);
	forget(job, SPW_ENTRY_OVERLAY, shape);
	forget(job, SPW_ENTRY_CUTS, shape);
	forget(job, SPW_ENTRY_RESTART, shape);
	forget(job, SPW_ENTRY_CARRY, shape);
	forget(job, SPW_ENTRY_NOTES, shape);
}

void spw_forget_stage(spw_job *job, struct spw_digest shape)
{
	spw_forget_pieces(job, shape);
	forget(job, SPW_ENTRY_HEADER, shape);
}

int spw_piece_list_ids(spw_job *job, const struct spw_piece *piece, struct spw_buffer *ids)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < spw_piece_segment_count(piece) && rc == SPW_OK; i++) {
		uint64_t id = spw_piece_segment(piece, i).id;

		rc = spw_buffer_append(&job->env, ids, &id, sizeof(id));
	}
	return rc;
}

static int list_ids(void *argument, const struct spw_piece *piece)
{
	const struct buffer_filling *filling = argument;

	return spw_piece_list_ids(filling->job, piece, filling->buffer);
}

int spw_stage_list_ids(spw_job *job, const struct spw_digest *shape, struct spw_buffer *ids)
{
	struct buffer_filling filling = { job, ids };
	int rc = spw_pieces_scan(job, shape, list_ids, &filling);

	return rc < 0 ? rc : spw_overlay_scan(job, shape, list_ids, &filling);
}

int spw_stage_spare_pieces(spw_dataset *dataset, struct spw_buffer *ids)
{
	struct spw_buffer spared = { 0 };
	struct buffer_filling filling = { dataset->job, &spared };
	uint64_t *listed = SPW_ITEMS(*ids, uint64_t);
	size_t count = 0;
	int rc = spw_pieces_scan(dataset->job, &dataset->identity.shape, list_ids, &filling);

	spw_ids_sort(&spared);
	for (size_t i = 0; i < SPW_LENGTH(*ids, uint64_t); i++) {
		if (!spw_ids_hold(&spared, listed[i]))
			listed[count++] = listed[i];
	}
	ids->size = count * sizeof(*listed);
	spw_buffer_release(&dataset->job->env, &spared);
	return rc;
}

int spw_commit_and_delete(spw_job *job, struct spw_buffer *ids, int rc)
{
	if (rc >= 0)
		rc = spw_db_commit_and_delete(job->db, spw_buffer_slice(ids));
	spw_buffer_release(&job->env, ids);
	return rc < 0 ? rc : SPW_OK;
}

int spw_stage_drop_overlay(spw_dataset *dataset)
{
	struct spw_stage_header *header = &dataset->stage->header;
	struct spw_buffer ids = { 0 };
	int rc;

	if (header->merged != SPW_OVERLAID)
		return SPW_OK;
	rc = spw_stage_list_ids(dataset->job, &dataset->identity.shape, &ids);
	if (rc == SPW_OK)
		rc = spw_stage_spare_pieces(dataset, &ids);
	if (rc == SPW_OK) {
		header->merged = SPW_UNMERGED;
		spw_stage_close(dataset);
		forget(dataset->job, SPW_ENTRY_OVERLAY, dataset->identity.shape);
		spw_stage_put_header(dataset);
	}
	return spw_commit_and_delete(dataset->job, &ids, rc);
}

int spw_stage_discard(spw_dataset *dataset)
{
	struct spw_stage_header *header = &dataset->stage->header;
	struct spw_buffer ids = { 0 };
	int rc = spw_stage_list_ids(dataset->job, &dataset->identity.shape, &ids);

	if (rc == SPW_OK) {
		header->state = SPW_STAGE_ABSENT;
		header->merged = SPW_UNMERGED;
		spw_stage_close(dataset);
		spw_forget_pieces(dataset->job, dataset->identity.shape);
		spw_stage_put_header(dataset);
	}
	rc = spw_commit_and_delete(dataset->job, &ids, rc);
	/* The commit failed, so the pieces may remain. An impossible basis keeps them from being
	 * reused. */
	if (rc < 0 && header->state == SPW_STAGE_ABSENT) {
		header->state = SPW_STAGE_PARTIAL;
		header->basis = (struct spw_digest){ UINT64_MAX, UINT64_MAX };
	}
	return rc;
}
