#include "spill/env.h"

#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include <zstd.h>

/* Upper bounds on zstd's contexts for inputs of one block. */
#define FAST_COMPRESSOR_BYTES (768 * SPW_KIB)
#define STRONG_COMPRESSOR_BYTES (3 * SPW_MIB)
#define STRONGEST_FAST_LEVEL 3
#define ALWAYS_HUFFMAN 1 /* zstd 1.4 and 1.5 have different names for it */

/*
 * Blocks have already lost the prefixes that their keys share, and searching the rest
 * for matches is most of zstd's time. So the first step looks only for long ones and
 * relies on Huffman coding, which zstd's negative levels would otherwise leave out.
 */
static const int automatic_levels[] = { -200, 1, STRONGEST_FAST_LEVEL };

bool spw_codec_level_valid(long level)
{
	return level >= ZSTD_minCLevel() && level <= ZSTD_maxCLevel();
}

static int current_level(const struct spw_codec *codec)
{
	return codec->setting == SPW_COMPRESS_AUTO ? automatic_levels[codec->effort]
						   : codec->setting;
}

static int charge(struct spw_env *env, size_t size)
{
	int rc = spw_budget_charge(env, size);

	if (rc == SPW_OK)
		env->codec.charged += size;
	return rc;
}

int spw_codec_prepare(struct spw_env *env)
{
	struct spw_codec *codec = &env->codec;
	bool fast = current_level(codec) <= STRONGEST_FAST_LEVEL;
	int rc;

	if (codec->compressor != NULL || codec->setting == SPW_COMPRESS_OFF)
		return SPW_OK;
	rc = charge(env, fast ? FAST_COMPRESSOR_BYTES : STRONG_COMPRESSOR_BYTES);
	if (rc < 0)
		return rc;
	codec->compressor = ZSTD_createCCtx();
	if (codec->compressor == NULL)
		return spw_error_set(&env->error, SPW_EMEMORY, "no memory for zstd");
	return SPW_OK;
}

size_t spw_codec_compress(struct spw_env *env, struct spw_slice block, void *to, size_t room)
{
	struct spw_codec *codec = &env->codec;
	size_t size;

	if (codec->compressor == NULL)
		return 0;
	/* The results are ignored: without these parameters the frame is still valid. */
	(void)ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_and_parameters);
	(void)ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel,
				     current_level(codec));
	if (codec->setting == SPW_COMPRESS_AUTO)
		(void)ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_literalCompressionMode,
					     ALWAYS_HUFFMAN);
	size = ZSTD_compress2(codec->compressor, to, room, block.data, block.size);
	/* An error means too little room or memory. The block is then stored as it is. */
	if (ZSTD_isError(size) || size >= block.size - block.size / 16)
		return 0;
	return size;
}

int spw_codec_prepare_decompressor(struct spw_env *env)
{
	struct spw_codec *codec = &env->codec;
	int rc;

	if (codec->decompressor != NULL)
		return SPW_OK;
	rc = charge(env, SPW_DECOMPRESSOR_BYTES);
	if (rc < 0)
		return rc;
	codec->decompressor = ZSTD_createDCtx();
	if (codec->decompressor == NULL)
		return spw_error_set(&env->error, SPW_EMEMORY, "no memory for zstd");
	return SPW_OK;
}

int spw_codec_decompress(struct spw_env *env, struct spw_slice frame, void *to, size_t size)
{
	struct spw_codec *codec = &env->codec;
	int rc = spw_codec_prepare_decompressor(env);

	if (rc < 0)
		return rc;
	if (ZSTD_decompressDCtx(codec->decompressor, to, size, frame.data, frame.size) != size)
		return spw_error_set(&env->error, SPW_ECORRUPT, "a block does not decompress");
	return SPW_OK;
}

void spw_codec_adapt(struct spw_env *env, double waiting_share)
{
	struct spw_codec *codec = &env->codec;

	if (waiting_share > 0.25 && codec->effort + 1 < SPW_COUNT(automatic_levels))
		codec->effort++;
	else if (waiting_share < 0.02 && codec->effort > 0)
		codec->effort--;
}

void spw_codec_release(struct spw_env *env)
{
	struct spw_codec *codec = &env->codec;

	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	spw_budget_refund(env, codec->charged);
	*codec = (struct spw_codec){ .setting = codec->setting };
}
