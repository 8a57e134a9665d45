/* engine/reuse/output_check.h - recognising a published output by its bytes, after a copy. */
#ifndef SPW_ENGINE_REUSE_OUTPUT_CHECK_H
#define SPW_ENGINE_REUSE_OUTPUT_CHECK_H

#include "engine/graph/stage.h"

/*
 * For a complete save whose `archive` is set: compares what is at its path with the checksums in
 * its pieces. SPW_DONE if that is anything else.
 */
int spw_output_check(spw_dataset *save);

#endif
