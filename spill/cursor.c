#include "spill/cursor.h"

#include <inttypes.h>

struct cut_in_run {
	const struct spw_cut *cut;
	size_t run;
};

/*
 * The index holds only the start of a long key. So for a cut at such a key, which a rewind makes,
 * the search may stop at an earlier block than it could. It never stops at a later one.
 */
static bool starts_before_cut(const struct spw_index_entry *entry, const void *argument)
{
	const struct cut_in_run *bound = argument;
	struct spw_slice key;
	int order;

	if (bound->cut == NULL)
		return true;
	key = spw_bytes(bound->cut->key.data, spw_min(bound->cut->key.size, SPW_INDEX_KEY_LIMIT));
	order = spw_compare(entry->key, key);
	if (order != 0)
		return order < 0;
	return spw_cut_follows_equal(bound->cut, bound->run, entry->place.position);
}

static bool starts_at_or_before(const struct spw_index_entry *entry, const void *position)
{
	return entry->place.position <= *(const uint64_t *)position;
}

static int open_segment(struct spw_cursor *cursor, size_t number, uint64_t offset)
{
	const struct spw_segment *segment = &cursor->run.segments[number];
	struct spw_env *env = cursor->reader.env;
	bool final = number == cursor->final.last.segment;
	uint64_t end = final ? cursor->final.last_end : segment->data_size;
	bool direct = !spw_segment_is_small(segment) && !cursor->run.is_reread;
	int rc;

	spw_file_reader_close(&cursor->reader);
	cursor->segment = number;
	if (offset >= end)
		rc = spw_error_set(&env->error, SPW_ECORRUPT, "its index is out of order");
	else
		rc = spw_file_reader_open(&cursor->reader, spw_segment_path(env, segment->id).text,
					  offset, end, direct);
	return spw_segment_blame(env, segment, rc);
}

static int seek(struct spw_cursor *cursor, spw_index_test *test, const void *lower,
		const void *upper)
{
	struct spw_env *env = cursor->reader.env;
	struct spw_boundary start = { .found = false };
	int rc = spw_index_search(env, cursor->run, test, upper, &cursor->final);

	if (rc == SPW_OK && lower != NULL)
		rc = spw_index_search(env, cursor->run, test, lower, &start);
	cursor->first = start.last;
	cursor->exhausted =
		!cursor->final.found || start.last.position > cursor->final.last.position;
	if (rc < 0 || cursor->exhausted)
		return rc;
	return open_segment(cursor, start.last.segment, start.last.offset);
}

int spw_cursor_seek_cuts(struct spw_cursor *cursor, const struct spw_cut *lower,
			 const struct spw_cut *upper)
{
	struct cut_in_run from = { lower, cursor->number };
	struct cut_in_run to = { upper, cursor->number };

	cursor->lower = lower;
	cursor->upper = upper;
	return seek(cursor, starts_before_cut, lower != NULL ? &from : NULL, &to);
}

int spw_cursor_seek_positions(struct spw_cursor *cursor, uint64_t start, uint64_t end)
{
	uint64_t last = spw_max(start + 1, end) - 1;

	cursor->lower = NULL;
	cursor->upper = NULL;
	return seek(cursor, starts_at_or_before, &start, &last);
}

static int read_block(struct spw_cursor *cursor, size_t *size)
{
	struct spw_file_reader *reader = &cursor->reader;
	uint64_t id = cursor->run.segments[cursor->segment].id;
	uint64_t offset = reader->position;
	const uint8_t *stored = cursor->block;
	struct spw_block_header header;
	bool compressed;
	int rc = spw_file_reader_copy(reader, &header, sizeof(header));

	if (rc < 0)
		return rc;
	compressed = header.stored_size != header.size;
	if (header.size > cursor->block_room || (compressed && header.stored_size > SPW_BLOCK_SIZE))
		goto damaged;
	rc = compressed
		     ? spw_file_reader_borrow(reader, header.stored_size, cursor->staging, &stored)
		     : spw_file_reader_copy(reader, cursor->block, header.size);
	if (rc < 0)
		return rc;
	if (header.checksum !=
	    spw_hash_block(stored, header.stored_size, spw_checksum_seed(id, offset, header.size)))
		goto damaged;
	*size = header.size;
	if (!compressed)
		return SPW_OK;
	return spw_codec_decompress(reader->env, spw_bytes(stored, header.stored_size),
				    cursor->block, header.size);
damaged:
	return spw_error_set(&reader->env->error, SPW_ECORRUPT,
			     "the block at offset %" PRIu64 " fails its checksum", offset);
}

int spw_cursor_refuse_block(struct spw_cursor *cursor)
{
	struct spw_env *env = cursor->reader.env;
	int rc = spw_error_set(&env->error, SPW_ECORRUPT,
			       "the block before offset %" PRIu64 " is malformed",
			       cursor->reader.position);

	return spw_segment_blame(env, &cursor->run.segments[cursor->segment], rc);
}

/*
 * Finds a block's first record that is not before `key`. No key is rebuilt: if a record shares more
 * bytes with its predecessor than the predecessor shared with `key`, then it is before `key` too.
 * NULL if a record leaves the block.
 */
static const uint8_t *find_record(const uint8_t *at, const uint8_t *end, struct spw_slice key,
				  bool pass_equal)
{
	const uint8_t *wanted = key.data;
	size_t matched = 0;

	while (at < end) {
		struct spw_packed_record record;
		const uint8_t *next = spw_unpack(at, &record);

		if (next > end)
			return NULL;
		if (record.shared <= matched) {
			size_t rest = key.size - record.shared;
			size_t shorter = spw_min(rest, record.suffix_size);
			size_t more =
				spw_common_prefix(record.suffix, wanted + record.shared, shorter);
			bool before;

			matched = record.shared + more;
			if (more < shorter)
				before = record.suffix[more] < wanted[matched];
			else
				before = record.suffix_size < rest + pass_equal;
			if (!before)
				break;
		}
		at = next;
	}
	return at;
}

static const uint8_t *find_cut(const struct spw_cursor *cursor, const uint8_t *end,
			       const struct spw_cut *cut, uint64_t block_position)
{
	return find_record(cursor->block, end, cut->key,
			   spw_cut_follows_equal(cut, cursor->number, block_position));
}

static int next_block(struct spw_cursor *cursor, const uint8_t **start, const uint8_t **end)
{
	struct spw_file_reader *reader = &cursor->reader;
	size_t size = 0;
	int rc = reader->position < reader->end ? SPW_OK
						: open_segment(cursor, cursor->segment + 1, 0);

	if (rc < 0)
		return rc;
	rc = read_block(cursor, &size);
	if (rc < 0)
		return spw_segment_blame(reader->env, &cursor->run.segments[cursor->segment], rc);
	*start = cursor->block;
	*end = cursor->block + size;
	cursor->exhausted =
		cursor->segment >= cursor->final.last.segment && reader->position >= reader->end;
	if (cursor->exhausted && cursor->upper != NULL)
		*end = find_cut(cursor, *end, cursor->upper, cursor->final.last.position);
	if (*end != NULL && cursor->lower != NULL)
		*start = find_cut(cursor, *end, cursor->lower, cursor->first.position);
	if (*start == NULL || *end == NULL)
		return spw_cursor_refuse_block(cursor);
	/* Later blocks start at or after the cut, unless the index could not tell. */
	if (cursor->lower != NULL &&
	    (*start < *end || cursor->lower->key.size <= SPW_CUT_KEY_LIMIT))
		cursor->lower = NULL;
	return SPW_OK;
}

int spw_cursor_next(struct spw_cursor *cursor, const uint8_t **start, const uint8_t **end)
{
	while (!cursor->exhausted) {
		int rc = next_block(cursor, start, end);

		if (rc < 0 || *start < *end)
			return rc;
	}
	return SPW_DONE;
}
