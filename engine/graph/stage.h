/*
 * engine/graph/stage.h - a stage's work, as the checkpoint database has it.
 *
 * Under a stage's shape the database holds a header, the cuts that divide the stage's input, and a
 * *piece* for each committed task: the positions that the task covered, the segments that it wrote
 * and its counters. docs/formats.md gives the layouts. Pieces are never held in memory. Only their
 * segments are, and only while a complete stage is open for reading.
 *
 * Invariants:
 *  - A stage's pieces do not overlap. Those of a complete stage cover all its positions, unless it
 * has a limit.
 *  - A piece is committed only after its segments are durable, or else in the journal.
 *  - A file is deleted only after the commit that forgets it.
 */
#ifndef SPW_ENGINE_GRAPH_STAGE_H
#define SPW_ENGINE_GRAPH_STAGE_H

#include "engine/checkpoint/db.h"
#include "engine/checkpoint/fingerprint.h"
#include "engine/graph/dataset.h"
#include "spill/ids.h"
#include "spill/run.h"

enum spw_stage_state {
	SPW_STAGE_ABSENT, /* never begun, or no longer needed */
	SPW_STAGE_PARTIAL,
	SPW_STAGE_COMPLETE,
};

/* What merge passes have done to a shuffle. */
enum spw_merging {
	SPW_UNMERGED,
	SPW_MERGED, /* one piece has replaced all the others */
	/* The pieces stay for the next run, and readers take another list of runs: the *overlay*.
	 */
	SPW_OVERLAID,
};

/* What a stage was when it was last complete. A repair compares its result with this. */
struct spw_stage_history {
	uint64_t generation; /* see engine/schedule/repair.h */
	uint64_t epoch;
	struct spw_fingerprint fingerprint;
	uint32_t has_fingerprint;
	uint32_t damaged; /* true if a segment has been found damaged since */
};

/* Followed by the counters, once the stage has been complete. */
struct spw_stage_header {
	struct spw_digest stamp;
	struct spw_digest ancestry;
	struct spw_digest basis; /* a hash of the epochs of the stages that its pieces read */
	uint64_t epoch;          /* a fresh id whenever its records might come out differently */
	uint64_t tasks;
	uint32_t action; /* the number of the action in which it ran */
	uint16_t state;
	uint8_t merged;        /* an enum spw_merging */
	uint8_t fingerprinted; /* its tasks compute fingerprints */
	struct spw_stage_history history;
	/* For a save: what it published, and the stamp of all inputs but that output itself. */
	struct spw_output_identity output;
	struct spw_digest other_inputs;
};

/* Followed by its segments and its counters. */
struct spw_piece_header {
	uint64_t start, end; /* positions in the stage's plan */
	uint64_t part_size;  /* for a save: the size of the current part, with this piece */
	union {
		struct spw_fingerprint fingerprint;
		struct spw_body_sum body; /* for a save */
	};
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

/* What this start has done for a stage, with the merge passes before it. */
struct spw_work {
	int64_t run, reused, retried; /* tasks */
	int64_t spilled;              /* bytes */
	int64_t milliseconds;
};

struct spw_stage {
	struct spw_stage_header header;
	struct spw_buffer counters;
	struct spw_buffer messages; /* see engine/schedule/messages.h */
	bool stale;      /* its checkpoint is of no use: it is outdated, or is for other inputs or
			    settings */
	bool ran;        /* in this start */
	bool is_small;   /* so its commits go through the journal (engine/checkpoint/journal.h) */
	bool cached;     /* until spw_release() */
	bool was_cached; /* so it has several readers, which may run after its release */
	bool serves_map; /* it is a side of a function that maps files */
	bool result;     /* of an action: kept to the end of the job, for a later start to replay */

	uint32_t serial; /* its number on the job's page: from 1, once an action needs it */
	unsigned line;   /* its number in the latest spw_explain() */
	struct spw_work work;

	/* Filled by spw_stage_open(). */
	bool open;
	struct spw_buffer segments;
	struct spw_buffer bounds; /* if materialized: where each partition starts, then the end */
};

/* Frees what the stage holds in memory. */
void spw_stage_release(spw_dataset *dataset);

/* True for a stage whose work is all committed and still valid. */
static inline bool spw_is_complete(const spw_dataset *dataset)
{
	const struct spw_stage *stage = dataset->stage;

	return stage != NULL && stage->header.state == SPW_STAGE_COMPLETE && !stage->stale;
}

/* True if the stage's work was derived from records that a repair has since replaced. */
static inline bool spw_stage_outdated(const spw_dataset *dataset)
{
	const struct spw_stage_header *header = &dataset->stage->header;

	return header->state != SPW_STAGE_ABSENT &&
	       !spw_digest_equal(header->ancestry, dataset->identity.ancestry);
}

/* True for a stage that an incremental job keeps for its next run. */
static inline bool spw_is_lasting(const spw_dataset *dataset)
{
	return dataset->job->settings.incremental && !dataset->identity.streamed &&
	       dataset->stage != NULL && (dataset->maps_files || dataset->stage->serves_map);
}

/* The segments of an open stage. They form several runs for a shuffle, and otherwise one. */
static inline struct spw_run spw_stage_runs(const spw_dataset *dataset)
{
	const struct spw_stage *stage = dataset->stage;

	return (struct spw_run){ .segments = SPW_ITEMS(stage->segments, struct spw_segment),
				 .count = SPW_LENGTH(stage->segments, struct spw_segment),
				 .is_reread = stage->was_cached };
}

/* The shape for a shuffle's unfinished merge pass. The function is its own inverse. */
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
int spw_stage_load(spw_dataset *dataset);

/* Opening lists a complete stage's segments, so that it can be read. Closing frees the list. */
int spw_stage_open(spw_dataset *dataset);
void spw_stage_close(spw_dataset *dataset);

typedef int spw_piece_visitor(void *argument, const struct spw_piece *piece);

/* Visits pieces in the order of their positions. A NULL shape visits those of all stages. */
int spw_pieces_scan(spw_job *job, const struct spw_digest *shape, spw_piece_visitor *visit,
		    void *argument);

/* Visits the overlay as one piece, if the stage has one. */
int spw_overlay_scan(spw_job *job, const struct spw_digest *shape, spw_piece_visitor *visit,
		     void *argument);

/* Visits the coverage of the piece at `start` (engine/reuse/carry_over.h), if it has one. */
int spw_stage_scan_coverage(spw_dataset *dataset, uint64_t start, spw_db_visitor *visit,
			    void *argument);

typedef int spw_header_visitor(void *argument, struct spw_digest shape,
			       const struct spw_stage_header *header);
int spw_headers_scan(spw_job *job, spw_header_visitor *visit, void *argument);

/* Leaves `cuts` empty if there are none. */
int spw_stage_load_cuts(spw_dataset *dataset, struct spw_buffer *cuts);

/* Loads what spw_output_carry() was when a save's last piece was committed, if anything. */
int spw_stage_load_carry(spw_dataset *dataset, struct spw_buffer *carry);

/* Visits the restart points of the archives that the stage reads, in the order of their positions.
 */
int spw_stage_scan_restarts(spw_dataset *dataset, spw_db_visitor *visit, void *argument);

/* These only note a change, for the next commit. */
void spw_stage_put_header(spw_dataset *dataset);
void spw_stage_put_cuts(spw_dataset *dataset, struct spw_slice cuts);
void spw_stage_put_carry(spw_dataset *dataset, struct spw_slice carry);
void spw_stage_put_restart(spw_dataset *dataset, uint64_t position, const struct spw_slice *parts,
			   size_t count);
void spw_stage_forget_restart(spw_dataset *dataset, uint64_t position);
void spw_stage_put_piece(spw_dataset *dataset, const struct spw_piece *piece);
void spw_stage_put_overlay(spw_dataset *dataset, const struct spw_piece *piece);
void spw_stage_put_coverage(spw_dataset *dataset, uint64_t start, struct spw_slice coverage);
void spw_stage_forget_piece(spw_dataset *dataset, uint64_t start);
void spw_forget_pieces(spw_job *job, struct spw_digest shape);
void spw_forget_stage(spw_job *job, struct spw_digest shape);

/* The commit of tasks: of the pieces that have been put, with all else that has been noted. */
int spw_stage_commit_pieces(spw_dataset *dataset);

/* Adds the ids of a piece's segments, or of all a stage's, to an array. */
int spw_piece_list_ids(spw_job *job, const struct spw_piece *piece, struct spw_buffer *ids);
int spw_stage_list_ids(spw_job *job, const struct spw_digest *shape, struct spw_buffer *ids);

/* Takes the ids of the segments that the stage's pieces have out of an array. */
int spw_stage_spare_pieces(spw_dataset *dataset, struct spw_buffer *ids);

/* Unless `rc` is a failure, commits and then deletes these segments. Always releases the array. */
int spw_commit_and_delete(spw_job *job, struct spw_buffer *ids, int rc);

/* Deletes the overlay, if there is one, with the segments that only it has. */
int spw_stage_drop_overlay(spw_dataset *dataset);

/* Drops the stage's pieces and files. Its counters stay, so that a later start reports the same. */
int spw_stage_discard(spw_dataset *dataset);

#endif
