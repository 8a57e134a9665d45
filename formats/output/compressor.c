#include "formats/output/compressor.h"

#include "formats/compression/library_memory.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for a context in our memory */
#include <assert.h>
#include <zlib.h>
#include <zstd.h>

#define MEMBER_ROOM (SPW_MEMBER_TEXT + 4 * SPW_KIB) /* above either library's bound */
#define GZIP_MEMORY_LEVEL 8

struct spw_compressor {
	enum spw_archive archive;
	struct spw_library_memory heap;
	z_stream gzip;
	ZSTD_CCtx *zstd;
	struct spw_buffer member;
};

static bool prepare_gzip(struct spw_compressor *compressor)
{
	compressor->gzip = (z_stream){ .zalloc = spw_library_memory_allocate_items,
				       .zfree = spw_library_memory_free,
				       .opaque = &compressor->heap };
	return deflateInit2(&compressor->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
			    SPW_GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

static bool prepare_zstd(struct spw_compressor *compressor)
{
	size_t size = ZSTD_estimateCCtxSize(ZSTD_CLEVEL_DEFAULT);
	void *memory = spw_library_memory_allocate(&compressor->heap, size);

	compressor->zstd = memory != NULL ? ZSTD_initStaticCCtx(memory, size) : NULL;
	return compressor->zstd != NULL &&
	       !ZSTD_isError(ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1));
}

int spw_compressor_new(struct spw_compressor **result, struct spw_env *env,
		       enum spw_archive archive)
{
	struct spw_compressor *compressor = spw_new(env, sizeof(*compressor));

	assert(archive == SPW_GZIP || archive == SPW_ZSTD);
	*result = compressor;
	if (compressor == NULL)
		return SPW_EMEMORY;
	compressor->archive = archive;
	compressor->heap.env = env;
	if (!(archive == SPW_GZIP ? prepare_gzip(compressor) : prepare_zstd(compressor)))
		return SPW_EMEMORY;
	return spw_io_buffer_reserve(env, &compressor->member, MEMBER_ROOM);
}

/* These two return the member's size, or 0 for a failure. */

static size_t run_gzip(z_stream *stream, struct spw_slice block, uint8_t *to)
{
	if (deflateReset(stream) != Z_OK)
		return 0;
	stream->next_in = block.data;
	stream->avail_in = block.size;
	stream->next_out = to;
	stream->avail_out = MEMBER_ROOM;
	return deflate(stream, Z_FINISH) == Z_STREAM_END ? stream->total_out : 0;
}

static size_t run_zstd(ZSTD_CCtx *context, struct spw_slice block, uint8_t *to)
{
	size_t size = ZSTD_compress2(context, to, MEMBER_ROOM, block.data, block.size);

	return ZSTD_isError(size) ? 0 : size;
}

int spw_compressor_run(struct spw_compressor *compressor, struct spw_slice block,
		       struct spw_slice *member)
{
	uint8_t *to = compressor->member.data;
	size_t size;

	assert(block.size <= SPW_MEMBER_TEXT);
	size = compressor->archive == SPW_GZIP ? run_gzip(&compressor->gzip, block, to)
					       : run_zstd(compressor->zstd, block, to);
	*member = spw_bytes(to, size);
	if (size > 0)
		return SPW_OK;
	return spw_error_set(&compressor->heap.env->error, SPW_EIO,
			     "%s failed to compress the output",
			     spw_archive_name(compressor->archive));
}

void spw_compressor_free(struct spw_compressor *compressor)
{
	struct spw_env *env;

	if (compressor == NULL)
		return;
	env = compressor->heap.env;
	spw_library_memory_release(&compressor->heap);
	spw_io_buffer_release(env, &compressor->member);
	spw_delete(env, compressor);
}
