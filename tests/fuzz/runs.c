/* tests/fuzz/runs.c - runs as the writer makes them, and runs with any bytes under good checksums.
 */
#include "spill/index.h"
#include "spill/merge.h"
#include "spill/run_writer.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>

#define MOST_RECORDS 64
#define MOST_RUNS 4
#define MOST_SEGMENTS 4
#define MOST_BLOCKS 4

struct placed_record {
	struct spw_record record;
	size_t run, arrival;
};

/* An empty key stands for no bound. */
static const struct spw_cut *take_cut(struct spw_slice *input)
{
	struct spw_cut *cut = scratch(sizeof(*cut));

	cut->key = padded_copy(take_piece(input));
	return cut->key.size > 0 ? cut : NULL;
}

/* Returns SPW_DONE or the failure. Deletes the runs. */
static int merge_runs(struct spw_env *env, struct spw_run list, const struct spw_cut *lower,
		      const struct spw_cut *upper, struct spw_digest *digest)
{
	struct spw_merge *merge;
	struct spw_record *records;
	size_t count;
	int rc;

	require(spw_merge_open(&merge, env, list, 0) == SPW_OK);
	rc = spw_merge_seek(merge, lower, upper);
	while (rc == SPW_OK && (rc = spw_merge_next(merge, &records, &count)) == SPW_OK)
		digest_records(digest, records, count);
	spw_merge_free(merge);
	for (size_t i = 0; i < list.count; i++)
		require(unlink(spw_segment_path(env, list.segments[i].id).text) == 0);
	return rc;
}

static int in_merged_order(const void *left, const void *right)
{
	const struct placed_record *a = left;
	const struct placed_record *b = right;
	int order = spw_compare(a->record.key, b->record.key);

	if (order != 0)
		return order;
	return a->run != b->run ? (int)a->run - (int)b->run : (int)a->arrival - (int)b->arrival;
}

static void write_runs(struct spw_env *env, const struct placed_record *sorted, size_t count,
		       struct spw_buffer *segments)
{
	struct spw_sink *writer = spw_run_writer_new(env, segments);

	require(writer != NULL);
	for (size_t run = 0; run < MOST_RUNS; run++) {
		for (size_t i = 0; i < count; i++) {
			struct spw_record record = sorted[i].record;

			if (sorted[i].run == run)
				require(spw_sink_push(writer, &record, 1) == SPW_OK);
		}
		require(spw_sink_flush(writer) == SPW_OK);
	}
	spw_sink_free(writer);
}

/* A merge between two cuts gives what a stable sort has between them. */
static void fuzz_runs(struct spw_env *env, struct spw_slice input)
{
	const struct spw_cut *lower = take_cut(&input);
	const struct spw_cut *upper = take_cut(&input);
	struct placed_record placed[MOST_RECORDS];
	struct spw_buffer segments = { 0 };
	struct spw_digest expected = { 0 };
	struct spw_digest merged = { 0 };
	struct spw_run list = { 0 };
	size_t count = 0;

	for (; count < MOST_RECORDS && input.size > 0; count++) {
		size_t run = take_byte(&input) % MOST_RUNS;

		placed[count] = (struct placed_record){ take_record(&input), run, count };
	}
	qsort(placed, count, sizeof(*placed), in_merged_order);
	for (size_t i = 0; i < count; i++) {
		struct spw_slice key = placed[i].record.key;

		if ((lower == NULL || spw_compare(key, lower->key) >= 0) &&
		    (upper == NULL || spw_compare(key, upper->key) < 0))
			digest_records(&expected, &placed[i].record, 1);
	}
	write_runs(env, placed, count, &segments);
	list.segments = SPW_ITEMS(segments, struct spw_segment);
	list.count = SPW_LENGTH(segments, struct spw_segment);
	require(merge_runs(env, list, lower, upper, &merged) == SPW_DONE);
	require(spw_digest_equal(merged, expected));
	spw_buffer_release(env, &segments);
}

const struct target runs_target = {
	"runs",
	fuzz_runs,
	{ SEED("\0\0"
	       "\0\0\5apple\1x"
	       "\1\0\6apples\0"
	       "\2\0\5apple\1y"
	       "\0\0\0\0"),
	  SEED("\2ab\2ba"
	       "\0\xf8\2aa\0"
	       "\0\xf8\2ab\0"
	       "\1\xee\2ab\1v"
	       "\0\xff\1b\0"
	       "\1\0\1c\0") },
};

/* Takes a block's first key, its bytes, and a size to claim for them if they are a zstd frame. */
static void forge_block(struct spw_slice *input, struct spw_segment *segment, uint8_t *file,
			struct spw_buffer *index)
{
	struct spw_slice key = take_piece(input);
	struct spw_slice stored = take_piece(input);
	uint8_t claimed = take_byte(input);
	struct spw_block_header header = { .stored_size = stored.size,
					   .size = claimed > 0 ? claimed : stored.size };

	header.checksum = spw_hash(stored.data, stored.size,
				   spw_checksum_seed(segment->id, segment->data_size, header.size));
	spw_index_add(index, segment->data_size, segment->weight, key);
	memcpy(mempcpy(file + segment->data_size, &header, sizeof(header)), stored.data,
	       stored.size);
	segment->data_size += sizeof(header) + stored.size;
	segment->weight += header.size;
	segment->largest_block = spw_max(segment->largest_block, header.size);
	segment->largest_record = segment->largest_block;
}

/* The blocks fit a page, and so does their index, in which one byte is changed before sealing. */
static struct spw_segment forge_segment(struct spw_env *env, struct spw_slice *input, uint64_t id)
{
	uint8_t *file = scratch(2 * SPW_PAGE);
	struct spw_buffer index = { .data = file + SPW_PAGE, .capacity = SPW_PAGE };
	uint8_t choice = take_byte(input);
	struct spw_segment segment = { .id = id, .starts_run = id == 0 || choice < 0x80 };
	size_t changed = take_byte(input);
	uint8_t change = take_byte(input);

	for (int block = 0; block <= choice % MOST_BLOCKS; block++)
		forge_block(input, &segment, file, &index);
	index.data[changed] ^= change;
	spw_index_seal(&index, &segment);
	write_file(spw_segment_path(env, id).text, spw_bytes(file, 2 * SPW_PAGE));
	return segment;
}

/* Whatever the blocks and the index say, a merge ends, or else names a damaged segment. */
static void fuzz_forged_runs(struct spw_env *env, struct spw_slice input)
{
	const struct spw_cut *lower = take_cut(&input);
	const struct spw_cut *upper = take_cut(&input);
	struct spw_segment forged[MOST_SEGMENTS];
	struct spw_digest merged = { 0 };
	struct spw_run list;
	size_t count = 0;
	int rc;

	for (; count < MOST_SEGMENTS && input.size > 0; count++)
		forged[count] = forge_segment(env, &input, count);
	list = (struct spw_run){ exact_copy(spw_bytes(forged, count * sizeof(*forged))).data,
				 count };
	env->error.segment = UINT64_MAX;
	rc = merge_runs(env, list, lower, upper, &merged);
	if (rc == SPW_EDATA)
		require(strstr(env->error.message, "format version") != NULL);
	else if (rc != SPW_DONE)
		require(rc == SPW_ECORRUPT && env->error.segment < count);
}

const struct target forged_runs_target = {
	"forged_runs",
	fuzz_forged_runs,
	{ SEED("\0\0"
	       "\0\0\0"
	       "\2ab\x0b\0\2\1abv\1\1\1cw\0"),
	  SEED("\2ab\1z"
	       "\1\0\0"
	       "\1a\4\0\1\0a\0"
	       "\1k\x09\0\1\0k\1\2\0ey\0"
	       "\x80\0\0"
	       "\1m\4\0\1\0m\0"
	       "\0\0\0"
	       "\6keykey\x09\0\6\0keykey\0"),
	  /* A zstd frame of one raw block. */
	  SEED("\0\0"
	       "\0\0\0"
	       "\1a\x0d\x28\xb5\x2f\xfd\x20\4\x21\0\0\0\1\0a\4") },
};
