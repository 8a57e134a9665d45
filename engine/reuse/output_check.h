/* engine/reuse/output_check.h - recognising a published output by its bytes, after a copy. */
#ifndef SPW_ENGINE_REUSE_OUTPUT_CHECK_H
#define SPW_ENGINE_REUSE_OUTPUT_CHECK_H

#include "engine/graph/stage.h"

/*
 * Compares what is at a save's path with the checksums in the pieces of the complete save that has
 * this shape, which may be an earlier version of it. SPW_DONE if that is anything else.
 */
int spw_output_check(spw_dataset *save, struct spw_digest shape);

#endif
