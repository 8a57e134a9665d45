/*
 * spill/run.h - the layout of runs. docs/formats.md describes it for readers.
 *
 * A run is a sequence of records, kept as a list of segments. A segment is a file:
 * independent, checksummed blocks, then an index of their first keys. In a block
 * each key omits what it shares with the one before, which spares zstd the bytes
 * and spares the merge the comparisons.
 */
#ifndef SPW_SPILL_RUN_H
#define SPW_SPILL_RUN_H

#include "spill/env.h"
#include "spill/hash.h"

#define SPW_RUN_VERSION 1

/* A record that does not fit gets a block of its own, which is not compressed. */
#define SPW_BLOCK_SIZE (64 * SPW_KIB)
/* A writer may end its blocks sooner. Below this size, zstd's tables would take most of its time.
 */
#define SPW_LEAST_BLOCK_SIZE (16 * SPW_KIB)
#define SPW_RECORD_HEADER_BOUND (3 * SPW_VARINT_BOUND)

/* Smaller segments are left to the page cache. */
#define SPW_DIRECT_SEGMENT_SIZE SPW_MIB

/* What the checkpoint keeps of a segment. A segment is never empty. */
struct spw_segment {
	uint64_t id;
	uint64_t data_size; /* where the blocks end */
	uint64_t records;
	uint64_t weight; /* see spw_record_weight() */
	uint32_t index_pages;
	uint32_t largest_block;
	uint32_t largest_record;
	uint32_t starts_run; /* in a list of several runs' segments */
};

struct spw_run {
	const struct spw_segment *segments;
	size_t count;
	bool is_reread; /* so it is read through the page cache, where later readers may find it */
};

struct spw_block_header {
	uint64_t checksum; /* of the stored bytes */
	uint32_t stored_size;
	uint32_t size; /* the same if the block is not compressed */
};

/* A record as it lies in a block. Its key is `shared` bytes of the last one, then `suffix`. */
struct spw_packed_record {
	size_t shared;
	size_t suffix_size;
	size_t value_size;
	const uint8_t *suffix; /* the value follows */
};

/* Returns where the next record starts. */
SPW_INLINE const uint8_t *spw_unpack(const uint8_t *from, struct spw_packed_record *record)
{
	from = spw_varint_get(from, &record->shared);
	from = spw_varint_get(from, &record->suffix_size);
	record->suffix = spw_varint_get(from, &record->value_size);
	return record->suffix + record->suffix_size + record->value_size;
}

/*
 * A point in the merged order of some runs. Records with equal keys are ordered by their run, and
 * then by their block. Among those that have `key`, the cut lies before the block at `position` of
 * run number `run`. With both zero, the cut lies just before the key.
 */
struct spw_cut {
	struct spw_slice key;
	uint64_t run;
	uint64_t position;
};

static inline bool spw_cut_follows_equal(const struct spw_cut *cut, size_t run, uint64_t position)
{
	return run < cut->run || (run == cut->run && position < cut->position);
}

/* Ties a checksum to its place, so that a misplaced block or a stale file fails it. */
static inline uint64_t spw_checksum_seed(uint64_t segment, uint64_t offset, uint64_t size)
{
	const uint64_t place[] = { segment, offset, size };

	return spw_hash(place, sizeof(place), 0);
}

static inline bool spw_segment_is_small(const struct spw_segment *segment)
{
	return segment->data_size < SPW_DIRECT_SEGMENT_SIZE;
}

static inline uint64_t spw_segment_index_offset(const struct spw_segment *segment)
{
	return spw_round_up(segment->data_size, SPW_PAGE);
}

static inline uint64_t spw_segment_file_size(const struct spw_segment *segment)
{
	return spw_segment_index_offset(segment) + segment->index_pages * SPW_PAGE;
}

#define SPW_SEGMENT_SUFFIX ".run"

struct spw_segment_path {
	char text[PATH_MAX];
};

struct spw_segment_path spw_segment_path(const struct spw_env *env, uint64_t id);

/* Syncs the file, but not its directory. One that is missing is left for its reader to report. */
int spw_segment_sync(struct spw_env *env, uint64_t id);

/* Returns `rc`, as SPW_ECORRUPT with the segment named if it means that the file is bad. */
int spw_segment_blame(struct spw_env *env, const struct spw_segment *segment, int rc);

/* Takes the first run off a list of several runs' segments. False if none is left. */
bool spw_run_take(struct spw_run *list, struct spw_run *run);

size_t spw_run_count(struct spw_run list);

/* The sums and the maxima over the segments. */
struct spw_segment spw_run_totals(struct spw_run run);

#endif
