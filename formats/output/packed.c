/*
 * formats/output/packed.c - gzip or zstd in front of another output.
 *
 * A part is cut every BLOCK_SIZE bytes, and each block becomes a member of its own. So the
 * bytes do not depend on where tasks end, which is why tasks cannot do the compressing:
 * none knows where its body will lie. Threads do it, a batch of blocks at a time, and
 * none of them outlives a call, since the caller forks.
 */
#include "formats/compression/library_memory.h"
#include "formats/output/kind.h"
#include "formats/output/output.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for a context in our memory */
#include <assert.h>
#include <pthread.h>
#include <zlib.h>
#include <zstd.h>

#define BLOCK_SIZE (256 * SPW_KIB)
#define MEMBER_ROOM (BLOCK_SIZE + 4 * SPW_KIB) /* above either library's bound */
#define BLOCKS_PER_LANE 3
#define LANE_MEMORY (3 * SPW_MIB)
#define GZIP_MEMORY_LEVEL 8

/* One thread's compressor. */
struct lane {
	struct packed *packed;
	pthread_t thread;
	struct spw_library_memory heap;
	z_stream gzip;
	ZSTD_CCtx *zstd;
};

struct packed {
	struct spw_output output;
	struct spw_output *inner;
	enum spw_archive archive;
	struct spw_buffer plain;   /* a batch of blocks */
	struct spw_buffer members; /* MEMBER_ROOM for each */
	size_t *member_sizes;      /* 0 for a failure */
	size_t batch_size;         /* in blocks */
	size_t block_count;        /* that the lanes are to compress */
	atomic_size_t next_block;
	size_t lane_count;
	struct lane lanes[];
};

static bool prepare_lane(struct lane *lane)
{
	size_t size = ZSTD_estimateCCtxSize(ZSTD_CLEVEL_DEFAULT);
	void *memory;

	if (lane->packed->archive == SPW_GZIP) {
		lane->gzip = (z_stream){ .zalloc = spw_library_memory_allocate_items,
					 .zfree = spw_library_memory_free,
					 .opaque = &lane->heap };
		return deflateInit2(&lane->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				    SPW_GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
				    Z_DEFAULT_STRATEGY) == Z_OK;
	}
	memory = spw_library_memory_allocate(&lane->heap, size);
	lane->zstd = memory != NULL ? ZSTD_initStaticCCtx(memory, size) : NULL;
	return lane->zstd != NULL &&
	       !ZSTD_isError(ZSTD_CCtx_setParameter(lane->zstd, ZSTD_c_checksumFlag, 1));
}

static size_t compress_block(struct lane *lane, struct spw_slice block, uint8_t *to)
{
	z_stream *stream = &lane->gzip;

	if (lane->zstd != NULL) {
		size_t size = ZSTD_compress2(lane->zstd, to, MEMBER_ROOM, block.data, block.size);

		return ZSTD_isError(size) ? 0 : size;
	}
	if (deflateReset(stream) != Z_OK)
		return 0;
	stream->next_in = block.data;
	stream->avail_in = block.size;
	stream->next_out = to;
	stream->avail_out = MEMBER_ROOM;
	return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static void *compress_blocks(void *argument)
{
	struct lane *lane = argument;
	struct packed *packed = lane->packed;

	for (size_t i; (i = atomic_fetch_add(&packed->next_block, 1)) < packed->block_count;) {
		size_t start = i * BLOCK_SIZE;
		struct spw_slice block = { packed->plain.data + start,
					   spw_min(packed->plain.size - start, BLOCK_SIZE) };

		packed->member_sizes[i] =
			compress_block(lane, block, packed->members.data + i * MEMBER_ROOM);
	}
	return NULL;
}

/* Lanes whose threads cannot be started leave their blocks to the others. */
static void run_lanes(struct packed *packed, size_t blocks)
{
	struct lane *lanes = packed->lanes;
	size_t running = 1;

	packed->block_count = blocks;
	atomic_store(&packed->next_block, 0);
	while (running < spw_min(packed->lane_count, blocks) &&
	       pthread_create(&lanes[running].thread, NULL, compress_blocks, &lanes[running]) == 0)
		running++;
	compress_blocks(&lanes[0]);
	while (--running > 0)
		(void)pthread_join(lanes[running].thread, NULL);
}

/* Passes the first blocks on. The last of them may be short. */
static int drain(struct packed *packed, size_t blocks)
{
	struct spw_buffer *plain = &packed->plain;
	size_t taken = spw_min(blocks * BLOCK_SIZE, plain->size);
	int rc = SPW_OK;

	assert(blocks <= packed->batch_size);
	run_lanes(packed, blocks);
	for (size_t i = 0; i < blocks && rc == SPW_OK; i++) {
		struct spw_slice member = { packed->members.data + i * MEMBER_ROOM,
					    packed->member_sizes[i] };

		if (member.size == 0)
			return spw_error_set(&packed->output.env->error, SPW_EIO,
					     "%s failed to compress the output",
					     spw_archive_name(packed->archive));
		rc = spw_output_append(packed->inner, member);
	}
	plain->size -= taken;
	memmove(plain->data, plain->data + taken, plain->size);
	return rc;
}

/* Even an empty part gets one member, as a file without any is no valid archive. */
static int end_part(struct packed *packed)
{
	size_t blocks = spw_round_up(packed->plain.size, BLOCK_SIZE) / BLOCK_SIZE;

	return drain(packed, spw_max(blocks, spw_output_size(packed->inner) == 0));
}

static int packed_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct packed *packed = (struct packed *)output;

	packed->plain.size = 0;
	return spw_output_seek(packed->inner, part, size);
}

static uint8_t *packed_room(struct spw_output *output, size_t *size)
{
	struct packed *packed = (struct packed *)output;

	*size = packed->batch_size * BLOCK_SIZE - packed->plain.size;
	return packed->plain.data + packed->plain.size;
}

static int packed_advance(struct spw_output *output, size_t size)
{
	struct packed *packed = (struct packed *)output;

	packed->plain.size += size;
	if (packed->plain.size < packed->batch_size * BLOCK_SIZE)
		return SPW_OK;
	return drain(packed, packed->batch_size);
}

static uint64_t packed_size(const struct spw_output *output)
{
	return spw_output_size(((const struct packed *)output)->inner);
}

static int packed_sync(struct spw_output *output)
{
	struct packed *packed = (struct packed *)output;
	int rc = drain(packed, packed->plain.size / BLOCK_SIZE);

	return rc < 0 ? rc : spw_output_sync(packed->inner);
}

static struct spw_slice packed_carry(const struct spw_output *output)
{
	return spw_buffer_slice(&((const struct packed *)output)->plain);
}

static int packed_next_part(struct spw_output *output)
{
	struct packed *packed = (struct packed *)output;
	int rc = end_part(packed);

	return rc < 0 ? rc : spw_output_next_part(packed->inner);
}

static int packed_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct packed *packed = (struct packed *)output;
	int rc = end_part(packed);

	return rc < 0 ? rc : spw_output_finish(packed->inner, identity);
}

static int packed_publish(struct spw_output *output)
{
	return spw_output_publish(((struct packed *)output)->inner);
}

static void packed_release(struct spw_output *output)
{
	struct packed *packed = (struct packed *)output;

	for (size_t i = 0; i < packed->lane_count; i++)
		spw_library_memory_release(&packed->lanes[i].heap);
	spw_io_buffer_release(output->env, &packed->plain);
	spw_io_buffer_release(output->env, &packed->members);
	spw_delete(output->env, packed->member_sizes);
	spw_output_free(packed->inner);
}

static int prepare(struct packed *packed)
{
	struct spw_env *env = packed->output.env;
	int rc;

	packed->batch_size = packed->lane_count > 1 ? packed->lane_count * BLOCKS_PER_LANE : 1;
	for (size_t i = 0; i < packed->lane_count; i++) {
		packed->lanes[i] = (struct lane){ .packed = packed, .heap.env = env };
		if (!prepare_lane(&packed->lanes[i]))
			return SPW_EMEMORY;
	}
	packed->member_sizes = spw_new(env, packed->batch_size * sizeof(size_t));
	if (packed->member_sizes == NULL)
		return SPW_EMEMORY;
	rc = spw_io_buffer_reserve(env, &packed->plain, packed->batch_size * BLOCK_SIZE);
	return rc < 0 ? rc
		      : spw_io_buffer_reserve(env, &packed->members,
					      packed->batch_size * MEMBER_ROOM);
}

int spw_output_pack(struct spw_output **output, enum spw_archive archive, unsigned threads,
		    size_t memory)
{
	static const struct spw_output_ops ops = {
		.seek = packed_seek,
		.room = packed_room,
		.advance = packed_advance,
		.size = packed_size,
		.sync = packed_sync,
		.carry = packed_carry,
		.next_part = packed_next_part,
		.finish = packed_finish,
		.publish = packed_publish,
		.release = packed_release,
	};
	struct spw_env *env = (*output)->env;
	size_t lanes = spw_max(spw_min(threads, memory / LANE_MEMORY), 1);
	struct packed *packed = spw_new(env, sizeof(*packed) + lanes * sizeof(*packed->lanes));

	assert(archive == SPW_GZIP || archive == SPW_ZSTD);
	if (packed == NULL)
		return SPW_EMEMORY;
	packed->output = **output;
	packed->output.ops = &ops;
	packed->inner = *output;
	packed->archive = archive;
	packed->lane_count = lanes;
	*output = &packed->output;
	return prepare(packed);
}
