/*
 * engine/graph/stage.h - a stage's work, as the checkpoint store has it.
 *
 * Under a stage's shape lie a header, the cuts that divide its input, and a piece for
 * each committed task. docs/formats.md gives the layouts. Pieces are not held in
 * memory: only their segments, and only once the stage is complete and is read.
 *
 * Invariant: a file is deleted only after the commit that forgets it.
 */
#ifndef SPW_ENGINE_GRAPH_STAGE_H
#define SPW_ENGINE_GRAPH_STAGE_H

#include "engine/checkpoint/fingerprint.h"
#include "engine/graph/dataset.h"
#include "spill/run.h"

enum spw_stage_state {
	SPW_STAGE_ABSENT, /* never begun, or no longer needed */
	SPW_STAGE_PARTIAL,
	SPW_STAGE_COMPLETE,
};

/* What a stage was when it was last complete. It outlasts the pieces. */
struct spw_stage_history {
	uint64_t generation; /* see engine/schedule/repair.h */
	uint64_t epoch;
	struct spw_fingerprint fingerprint;
	uint32_t has_fingerprint;
	uint32_t damaged; /* since then */
};

/* Followed by the counters, once the stage has been complete. */
struct spw_stage_header {
	struct spw_digest stamp;
	struct spw_digest ancestry;
	struct spw_digest basis; /* the epochs of what its pieces were made from */
	uint64_t epoch;          /* new whenever a piece might be made differently */
	uint64_t tasks;
	uint32_t action; /* in which it ran */
	uint16_t state;
	uint8_t merged; /* its pieces were replaced by one */
	uint8_t fingerprinted;
	struct spw_stage_history history;
	/* For a saved output: what was published, and the stamp of all other inputs. */
	struct spw_output_identity output;
	struct spw_digest other_inputs;
};

/* Followed by its segments and its counters. */
struct spw_piece_header {
	uint64_t start, end; /* positions in the stage's plan */
	uint64_t part_size;  /* of a saved output, with this piece */
	struct spw_fingerprint fingerprint;
	uint32_t partition;
	uint32_t segments_size;
};

_Static_assert(sizeof(struct spw_stage_header) == 152 && sizeof(struct spw_piece_header) == 48 &&
		       sizeof(struct spw_segment) == 48,
	       "these are stored as they are: a change needs a new SPW_DB_VERSION");

struct spw_piece {
	struct spw_piece_header header;
	struct spw_slice segments; /* not aligned */
	struct spw_slice counters;
};

struct spw_stage {
	struct spw_stage_header header;
	struct spw_buffer counters;
	bool stale;  /* the store's work is for other inputs */
	bool ran;    /* in this start */
	bool cached; /* until spw_release() */
	bool result; /* of an action, which a later start replays: kept to the end */

	uint32_t serial; /* on the job's page: from 1, once an action needs it */
	struct spw_work work;

	unsigned number;           /* in spw_explain() */
	struct spw_output *output; /* of a save, during its action */
	bool is_stream;

	/* Filled by spw_stage_open(). */
	bool open;
	struct spw_buffer segments;
	struct spw_buffer bounds; /* of a store: where each partition starts, then the end */
	struct spw_buffer bytes;  /* of a broadcast, during a phase */
};

/* Frees what its stage holds, if it has one. */
void spw_stage_release(spw_dataset *node);

/* It is a stage, and its work is complete and valid. */
static inline bool spw_node_is_stored(const spw_dataset *node)
{
	const struct spw_stage *stage = node->stage;

	return stage != NULL && stage->header.state == SPW_STAGE_COMPLETE && !stage->stale;
}

/* Its work was derived from records that a repair has since replaced. */
static inline bool spw_stage_outdated(const spw_dataset *node)
{
	const struct spw_stage_header *header = &node->stage->header;

	return header->state != SPW_STAGE_ABSENT &&
	       !spw_digest_equal(header->ancestry, node->ancestry);
}

static inline struct spw_run spw_stage_runs(const spw_dataset *node)
{
	return (struct spw_run){ SPW_ITEMS(node->stage->segments, struct spw_segment),
				 SPW_LENGTH(node->stage->segments, struct spw_segment) };
}

/* Under which a shuffle's merge in progress is stored. It is its own inverse. */
static inline struct spw_digest spw_merge_shape(struct spw_digest shuffle)
{
	return (struct spw_digest){ ~shuffle.low, shuffle.high };
}

static inline struct spw_segment spw_piece_segment(const struct spw_piece *piece, size_t index)
{
	struct spw_segment segment;

	memcpy(&segment, (const uint8_t *)piece->segments.data + index * sizeof(segment),
	       sizeof(segment));
	return segment;
}

static inline size_t spw_piece_segment_count(const struct spw_piece *piece)
{
	return piece->segments.size / sizeof(struct spw_segment);
}

/* Reads the header that an earlier start left, if any. */
int spw_stage_load(spw_dataset *node);

/* Makes a complete stage readable, and lets go of that memory. */
int spw_stage_open(spw_dataset *node);
void spw_stage_close(spw_dataset *node);

typedef int spw_piece_visitor(void *argument, const struct spw_piece *piece);

/* In order. A NULL shape visits the pieces of all stages. */
int spw_pieces_scan(spw_job *job, const struct spw_digest *shape, spw_piece_visitor *visit,
		    void *argument);

typedef int spw_header_visitor(void *argument, struct spw_digest shape,
			       const struct spw_stage_header *header);
int spw_headers_scan(spw_job *job, spw_header_visitor *visit, void *argument);

/* Leaves `cuts` empty if there are none. */
int spw_stage_load_cuts(spw_dataset *node, struct spw_buffer *cuts);

/* The same for spw_output_carry() as of a save's last piece. */
int spw_stage_load_carry(spw_dataset *node, struct spw_buffer *carry);

/* These only note a change, for the next commit. */
void spw_stage_put_header(spw_dataset *node);
void spw_stage_put_cuts(spw_dataset *node, struct spw_slice cuts);
void spw_stage_put_carry(spw_dataset *node, struct spw_slice carry);
void spw_stage_put_piece(spw_dataset *node, const struct spw_piece *piece);
void spw_stage_forget_piece(spw_dataset *node, uint64_t start);
void spw_forget_pieces(spw_job *job, struct spw_digest shape);
void spw_forget_stage(spw_job *job, struct spw_digest shape);

int spw_stage_commit_piece(spw_dataset *node, const struct spw_piece *piece);

/* Adds the ids of a piece's segments, or of all a stage's, to an array. */
int spw_piece_list_ids(spw_job *job, const struct spw_piece *piece, struct spw_buffer *ids);
int spw_stage_list_ids(spw_job *job, const struct spw_digest *shape, struct spw_buffer *ids);

/* If `rc` is success, commits and then deletes these segments. Releases the array. */
int spw_commit_and_delete(spw_job *job, struct spw_buffer *ids, int rc);

/* Drops the stage's pieces and files. Its counters stay on record, for a replay. */
int spw_stage_discard(spw_dataset *node);

#endif
