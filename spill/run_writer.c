/*
 * The writer takes all its memory up front, whatever the records' sizes: it is
 * what makes room when the budget is spent. A segment ends when its index is full.
 */
#include "spill/run_writer.h"

#include "spill/file_writer.h"
#include "spill/index.h"

#include <assert.h>
#include <fcntl.h>

#define INDEX_SIZE (128 * SPW_KIB)
#define BLOCKS_PER_ADAPTATION 256

struct run_writer {
	struct spw_sink sink;
	struct spw_buffer *segments;
	struct spw_file_writer file;
	struct spw_segment segment; /* being written, if it has records */
	bool run_started;
	bool spares_small_syncs, spares_large_syncs;
	struct spw_buffer index;
	struct spw_buffer block;
	size_t block_size; /* at which a block ends */
	struct spw_buffer compressed;
	struct spw_buffer last_key; /* a copy, to outlive its batch */
	unsigned blocks_written;    /* since the last adaptation */
	double adapted_at;
};

static int open_segment(struct run_writer *writer)
{
	struct spw_env *env = writer->sink.env;

	writer->segment = (struct spw_segment){ .id = env->next_segment++,
						.starts_run = !writer->run_started };
	writer->run_started = true;
	writer->blocks_written = 0;
	writer->adapted_at = spw_now();
	writer->file.seconds_waited = 0;
	writer->file.extends_far = env->codec.has_ample_disk;
	return spw_file_writer_open(&writer->file, spw_segment_path(env, writer->segment.id).text,
				    O_CREAT | O_EXCL, 0);
}

static void adapt_compression(struct run_writer *writer)
{
	struct spw_env *env = writer->sink.env;
	double now = spw_now();

	spw_codec_adapt(env, writer->file.seconds_waited / (now - writer->adapted_at));
	spw_codec_balance(env, spw_codec_take_idle_share(env));
	writer->file.seconds_waited = 0;
	writer->blocks_written = 0;
	writer->adapted_at = now;
}

static int close_segment(struct run_writer *writer)
{
	struct spw_segment *segment = &writer->segment;
	int rc;

	segment->data_size = spw_file_writer_size(&writer->file);
	spw_index_seal(&writer->index, segment);
	writer->file.skips_sync = spw_segment_is_small(segment) ? writer->spares_small_syncs
								: writer->spares_large_syncs;
	rc = spw_file_writer_finish(&writer->file, spw_buffer_slice(&writer->index));
	if (rc == SPW_OK)
		rc = spw_buffer_append(writer->sink.env, writer->segments, segment,
				       sizeof(*segment));
	writer->index.size = 0;
	segment->records = 0;
	return rc;
}

static int begin_block(struct run_writer *writer, struct spw_slice first_key)
{
	int rc = SPW_OK;

	if (writer->index.size == INDEX_SIZE)
		rc = close_segment(writer);
	if (rc == SPW_OK && writer->segment.records == 0)
		rc = open_segment(writer);
	if (rc == SPW_OK)
		spw_index_add(&writer->index, spw_file_writer_size(&writer->file),
			      writer->segment.weight, first_key);
	return rc;
}

/* Writes a block of `size` bytes, whose stored form is `pieces`. */
static int write_block(struct run_writer *writer, const struct spw_slice *pieces, size_t count,
		       size_t size)
{
	struct spw_block_header header = { .size = size };
	uint64_t offset = spw_file_writer_size(&writer->file);
	int rc;

	for (size_t i = 0; i < count; i++)
		header.stored_size += pieces[i].size;
	header.checksum =
		spw_hash_pieces(pieces, count, spw_checksum_seed(writer->segment.id, offset, size));
	rc = spw_file_writer_append(&writer->file, &header, sizeof(header));
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = spw_file_writer_append(&writer->file, pieces[i].data, pieces[i].size);
	writer->segment.largest_block = spw_max(writer->segment.largest_block, size);
	if (++writer->blocks_written == BLOCKS_PER_ADAPTATION)
		adapt_compression(writer);
	return rc;
}

static int end_block(struct run_writer *writer)
{
	struct spw_slice block = spw_buffer_slice(&writer->block);
	struct spw_slice stored = { writer->compressed.data, 0 };

	if (block.size == 0)
		return SPW_OK;
	writer->block.size = 0;
	stored.size = spw_codec_compress(writer->sink.env, block, writer->compressed.data,
					 writer->compressed.capacity);
	return write_block(writer, stored.size > 0 ? &stored : &block, 1, block.size);
}

SPW_INLINE uint8_t *put_header(uint8_t *to, const struct spw_record *record, size_t shared)
{
	to = spw_varint_put(to, shared);
	to = spw_varint_put(to, record->key.size - shared);
	return spw_varint_put(to, record->value.size);
}

static int write_lone_record(struct run_writer *writer, const struct spw_record *record)
{
	uint8_t header[SPW_RECORD_HEADER_BOUND];
	size_t header_size = (size_t)(put_header(header, record, 0) - header);
	size_t size = record->key.size + record->value.size;
	struct spw_slice pieces[] = { { header, header_size }, record->key, record->value };

	writer->segment.records++;
	writer->segment.weight += spw_record_weight(record);
	writer->segment.largest_record = spw_max(writer->segment.largest_record, size);
	return write_block(writer, pieces, SPW_COUNT(pieces), header_size + size);
}

/* How far the block may be filled, when `next` is the next record. */
static size_t block_limit(const struct run_writer *writer, const struct spw_record *next)
{
	size_t needed = SPW_RECORD_HEADER_BOUND + next->key.size + next->value.size;

	if (writer->block.size > 0)
		return spw_max(writer->block_size, writer->block.size);
	return spw_clamp(needed, writer->block_size, SPW_BLOCK_SIZE);
}

/* Packs records into the block until one does not fit. Returns how many did. */
SPW_HOT static size_t pack(struct run_writer *writer, const struct spw_record *records,
			   size_t count)
{
	struct spw_slice last = { writer->last_key.data,
				  writer->block.size > 0 ? writer->last_key.size : 0 };
	uint8_t *to = writer->block.data + writer->block.size;
	const uint8_t *end = writer->block.data + block_limit(writer, records);
	size_t largest = writer->segment.largest_record;
	size_t payload = 0;
	size_t packed = 0;

	for (; packed < count; packed++) {
		struct spw_record record = records[packed];
		size_t size = record.key.size + record.value.size;
		size_t shared;

		if (SPW_UNLIKELY(size + SPW_RECORD_HEADER_BOUND > (size_t)(end - to)))
			break;
		shared = spw_common_prefix(last.data, record.key.data,
					   spw_min(last.size, record.key.size));
		to = put_header(to, &record, shared);
		spw_copy(to, (const uint8_t *)record.key.data + shared, record.key.size - shared);
		to += record.key.size - shared;
		spw_copy_value(to, record.value.data, record.value.size);
		to += record.value.size;
		last = record.key;
		payload += size;
		largest = spw_max(largest, size);
	}
	memmove(writer->last_key.data, last.data, last.size);
	writer->last_key.size = last.size;
	writer->block.size = (size_t)(to - writer->block.data);
	writer->segment.records += packed;
	writer->segment.weight += payload + packed;
	writer->segment.largest_record = largest;
	return packed;
}

static int run_writer_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	struct run_writer *writer = (struct run_writer *)sink;
	size_t done = 0;
	int rc = SPW_OK;

	while (done < count && rc == SPW_OK) {
		if (writer->block.size == 0)
			rc = begin_block(writer, records[done].key);
		if (rc < 0)
			break;
		done += pack(writer, records + done, count - done);
		if (writer->block.size == 0)
			rc = write_lone_record(writer, &records[done++]);
		else if (done < count)
			rc = end_block(writer);
	}
	return rc;
}

static int run_writer_flush(struct spw_sink *sink)
{
	struct run_writer *writer = (struct run_writer *)sink;
	int rc = end_block(writer);

	if (rc == SPW_OK && writer->segment.records > 0)
		rc = close_segment(writer);
	writer->run_started = false;
	return rc;
}

static void run_writer_release(struct spw_sink *sink)
{
	struct run_writer *writer = (struct run_writer *)sink;

	spw_file_writer_release(&writer->file);
	spw_buffer_release(sink->env, &writer->index);
	spw_buffer_release(sink->env, &writer->block);
	spw_buffer_release(sink->env, &writer->compressed);
	spw_buffer_release(sink->env, &writer->last_key);
}

struct spw_sink *spw_run_writer_new(struct spw_env *env, struct spw_buffer *segments)
{
	static const struct spw_sink_ops ops = { run_writer_push, run_writer_flush,
						 run_writer_release };
	struct run_writer *writer = spw_sink_new_last(env, &ops, sizeof(*writer));
	size_t buffer_size = spw_clamp(env->budget.limit / 64, 128 * SPW_KIB, 2 * SPW_MIB);
	int rc;

	if (writer == NULL)
		return NULL;
	writer->segments = segments;
	writer->block_size = SPW_BLOCK_SIZE;
	rc = spw_file_writer_init(&writer->file, env, buffer_size);
	if (rc == SPW_OK)
		rc = spw_codec_prepare(env);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &writer->index, INDEX_SIZE);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &writer->block, SPW_BLOCK_SIZE);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &writer->compressed, SPW_BLOCK_SIZE);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &writer->last_key, SPW_BLOCK_SIZE);
	return spw_sink_ready(&writer->sink, rc);
}

void spw_run_writer_set_block_size(struct spw_sink *sink, size_t size)
{
	assert(size >= SPW_LEAST_BLOCK_SIZE && size <= SPW_BLOCK_SIZE);
	((struct run_writer *)sink)->block_size = size;
}

void spw_run_writer_spare_syncs(struct spw_sink *sink, bool small, bool large)
{
	struct run_writer *writer = (struct run_writer *)sink;

	writer->spares_small_syncs = small;
	writer->spares_large_syncs = large;
}
