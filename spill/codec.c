#include "spill/env.h"

#include <time.h>

#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include <zstd.h>

/* Upper bounds on zstd's contexts for inputs of one block. */
#define FAST_COMPRESSOR_BYTES (768 * SPW_KIB)
#define STRONG_COMPRESSOR_BYTES (3 * SPW_MIB)
#define STRONGEST_FAST_LEVEL 3
#define BLOCKS_PER_ROUND 4
#define BLOCKS_PER_REST 15

/* Shares of the time in which a worker does not compute. Between them, the skipped blocks stay. */
#define HARDLY_IDLE 0.07
#define OFTEN_IDLE 0.14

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

static struct spw_thread_times thread_times(void)
{
	struct timespec used = { 0 };

	(void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (struct spw_thread_times){ spw_now(),
					  (double)used.tv_sec + (double)used.tv_nsec / 1e9 };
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
	codec->measured = thread_times();
	codec->compressor = ZSTD_createCCtx();
	if (codec->compressor == NULL)
		return spw_error_set(&env->error, SPW_EMEMORY, "no memory for zstd");
	return SPW_OK;
}

static bool skips_block(struct spw_codec *codec)
{
	if (!codec->has_ample_disk)
		return false;
	if (codec->resting == 0)
		return codec->turn++ % BLOCKS_PER_ROUND < codec->skipped;
	codec->resting--;
	return true;
}

size_t spw_codec_compress(struct spw_env *env, struct spw_slice block, void *to, size_t room)
{
	struct spw_codec *codec = &env->codec;
	size_t size;

	if (codec->compressor == NULL)
		return 0;
	if (skips_block(codec))
		return 0;
	/* The results are ignored: without these parameters the frame is still valid. */
	(void)ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_and_parameters);
	(void)ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel,
				     current_level(codec));
	if (codec->setting == SPW_COMPRESS_AUTO)
		(void)ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_literalCompressionMode,
					     ALWAYS_HUFFMAN);
	size = ZSTD_compress2(codec->compressor, to, room, block.data, block.size);
	if (codec->setting == SPW_COMPRESS_AUTO && size > block.size - block.size / 6)
		codec->resting = BLOCKS_PER_REST;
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

	if (waiting_share > 0.25 && codec->skipped > 0)
		codec->skipped--;
	else if (waiting_share > 0.25 && codec->effort + 1 < SPW_COUNT(automatic_levels))
		codec->effort++;
	else if (waiting_share < 0.02 && codec->effort > 0)
		codec->effort--;
}

void spw_codec_balance(struct spw_env *env, double idle_share)
{
	struct spw_codec *codec = &env->codec;
	bool may_skip =
		codec->has_ample_disk && codec->setting == SPW_COMPRESS_AUTO && codec->effort == 0;

	if (idle_share > OFTEN_IDLE && codec->skipped > 0)
		codec->skipped--;
	else if (idle_share < HARDLY_IDLE && may_skip)
		codec->skipped = spw_min(codec->skipped + 1, BLOCKS_PER_ROUND);
}

double spw_codec_take_idle_share(struct spw_env *env)
{
	struct spw_codec *codec = &env->codec;
	struct spw_thread_times last = codec->measured;

	codec->measured = thread_times();
	return 1 -
	       (codec->measured.computed - last.computed) / (codec->measured.clock - last.clock);
}

void spw_codec_release(struct spw_env *env)
{
	struct spw_codec *codec = &env->codec;

	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	spw_budget_refund(env, codec->charged);
	*codec = (struct spw_codec){ .setting = codec->setting };
}
