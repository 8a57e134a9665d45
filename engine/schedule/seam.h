/*
 * engine/schedule/seam.h - finding the blocks of a compressed output that end in each body.
 *
 * The *seam* is the text since the last block's end. It follows the bodies as they are placed, and
 * so runs ahead of the output's carry, which follows them as they are appended.
 */
#ifndef SPW_ENGINE_SCHEDULE_SEAM_H
#define SPW_ENGINE_SCHEDULE_SEAM_H

#include "engine/task/attempt.h"

/* Starts over after `text`, which begins at the start of a block. */
int spw_seam_reset(struct spw_env *env, struct spw_buffer *seam, struct spw_slice text);

/*
 * Moves the seam past a body, and tells in `whole` what there is to compress: nothing, if no block
 * ends in the body. Otherwise the old seam is left behind the body, in its file.
 */
int spw_seam_pass(struct spw_env *env, struct spw_buffer *seam, uint64_t body, uint64_t size,
		  struct spw_errand *whole);

#endif
