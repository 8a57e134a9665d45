/*
 * spill/codec.h - zstd for blocks, as much of it as the disk needs.
 *
 * A writer that waits for the disk compresses harder. A worker that never waits leaves a share of
 * its blocks uncompressed, until processor and disk are equally busy.
 *
 * Blocks are independent frames, so one context of each kind serves all of a
 * process's runs.
 */
#ifndef SPW_SPILL_CODEC_H
#define SPW_SPILL_CODEC_H

#include "spill/bytes.h"

#include <limits.h>

struct spw_env;

/* Settings other than these two are zstd levels. */
#define SPW_COMPRESS_AUTO INT_MAX
#define SPW_COMPRESS_OFF INT_MIN

/* An upper bound on zstd's context. */
#define SPW_DECOMPRESSOR_BYTES (192 * SPW_KIB)

/* In seconds: the time, and how much of it this thread has spent on a processor. */
struct spw_thread_times {
	double clock, computed;
};

struct spw_codec {
	int setting;
	/* For SPW_COMPRESS_AUTO */
	unsigned effort;  /* its level, from the fastest up */
	unsigned skipped; /* at the fastest level: how many blocks in each round stay as they are */
	unsigned turn;    /* of the next block in its round */
	unsigned resting; /* blocks still to be skipped, since one hardly shrank */
	bool has_ample_disk; /* without that, no block is skipped */
	struct spw_thread_times measured;

	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
	size_t charged;
};

bool spw_codec_level_valid(long level);

/* Takes the compressor's memory now, as compression tends to start when none is left. */
int spw_codec_prepare(struct spw_env *env);

/* Returns the size written at `to`, or 0 if the block is better left as it is. */
size_t spw_codec_compress(struct spw_env *env, struct spw_slice block, void *to, size_t room);

/* Takes the decompressor's memory now. Otherwise the first decompression takes it. */
int spw_codec_prepare_decompressor(struct spw_env *env);

/* SPW_ECORRUPT unless the frame yields exactly `size` bytes. */
int spw_codec_decompress(struct spw_env *env, struct spw_slice frame, void *to, size_t size);

/* Tells how much of a writer's recent time went to waiting for the disk. */
void spw_codec_adapt(struct spw_env *env, double waiting_share);

/*
 * The share of the time since the last call, or since the compressor was made, in which this thread
 * did not compute. A busy disk also delays syncs and commits, which a writer's own waits do not
 * show.
 */
double spw_codec_take_idle_share(struct spw_env *env);
/* Skips more blocks or fewer, by such a share. */
void spw_codec_balance(struct spw_env *env, double idle_share);

void spw_codec_release(struct spw_env *env);

#endif
