#include "formats/parquet/codecs.h"

#include <assert.h>
#include <brotli/decode.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <snappy-c.h>

static bool from_snappy(struct spw_slice stored, uint8_t *to, size_t size)
{
	size_t got = size;

	return snappy_uncompress(stored.data, stored.size, (char *)to, &got) == SNAPPY_OK &&
	       got == size;
}

static bool from_lz4(struct spw_slice stored, uint8_t *to, size_t size)
{
	return LZ4_decompress_safe(stored.data, (char *)to, (int)stored.size, (int)size) ==
	       (int)size;
}

/* Hadoop puts both sizes before each block, with the highest byte first. */
static bool from_hadoop_lz4(struct spw_slice stored, uint8_t *to, size_t size)
{
	while (stored.size >= 2 * sizeof(uint32_t)) {
		size_t block = __builtin_bswap32(spw_load32(spw_take_bytes(&stored, 4).data));
		size_t packed = __builtin_bswap32(spw_load32(spw_take_bytes(&stored, 4).data));

		if (block > size || packed > stored.size ||
		    !from_lz4(spw_take_bytes(&stored, packed), to, block))
			return false;
		to += block;
		size -= block;
	}
	return stored.size == 0 && size == 0;
}

/* A page may be several members. */
static int from_gzip(struct spw_env *env, struct spw_slice stored, uint8_t *to, size_t size)
{
	struct inflate_state *state = spw_new(env, sizeof(*state));
	bool is_sound = true;

	if (state == NULL)
		return SPW_EMEMORY;
	while (is_sound && stored.size > 0) {
		isal_inflate_init(state);
		state->crc_flag = ISAL_GZIP;
		state->next_in = (uint8_t *)stored.data;
		state->avail_in = (uint32_t)stored.size;
		state->next_out = to;
		state->avail_out = (uint32_t)size;
		is_sound = isal_inflate(state) == ISAL_DECOMP_OK &&
			   state->block_state == ISAL_BLOCK_FINISH && state->avail_in < stored.size;
		stored = spw_bytes(state->next_in, state->avail_in);
		to = state->next_out;
		size = state->avail_out;
	}
	spw_delete(env, state);
	return is_sound && size == 0 ? SPW_OK : SPW_DONE;
}

static void *allocate(void *env, size_t size)
{
	return spw_new(env, size);
}

static void deallocate(void *env, void *memory)
{
	spw_delete(env, memory);
}

static int from_brotli(struct spw_env *env, struct spw_slice stored, uint8_t *to, size_t size)
{
	BrotliDecoderState *state = BrotliDecoderCreateInstance(allocate, deallocate, env);
	const uint8_t *from = stored.data;
	BrotliDecoderErrorCode code;
	bool is_whole;

	if (state == NULL)
		return SPW_EMEMORY;
	is_whole = BrotliDecoderDecompressStream(state, &stored.size, &from, &size, &to, NULL) ==
		   BROTLI_DECODER_RESULT_SUCCESS;
	code = BrotliDecoderGetErrorCode(state);
	BrotliDecoderDestroyInstance(state);
	if (code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
	    code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES)
		return SPW_EMEMORY;
	return is_whole && size == 0 ? SPW_OK : SPW_DONE;
}

int spw_page_decompress(struct spw_env *env, enum spw_page_codec codec, struct spw_slice stored,
			uint8_t *to, size_t size)
{
	int rc;

	assert(spw_page_codec_is_known(codec) && codec != CODEC_NONE);
	if (size == 0)
		return SPW_OK;
	switch (codec) {
	case CODEC_SNAPPY:
		return from_snappy(stored, to, size) ? SPW_OK : SPW_DONE;
	case CODEC_GZIP:
		return from_gzip(env, stored, to, size);
	case CODEC_BROTLI:
		return from_brotli(env, stored, to, size);
	case CODEC_ZSTD:
		rc = spw_codec_decompress(env, stored, to, size);
		return rc == SPW_ECORRUPT ? SPW_DONE : rc;
	default:
		/* Writers have used one number for both framings. */
		if (codec == CODEC_LZ4 && from_hadoop_lz4(stored, to, size))
			return SPW_OK;
		return from_lz4(stored, to, size) ? SPW_OK : SPW_DONE;
	}
}
