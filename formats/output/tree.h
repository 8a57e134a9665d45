/*
 * formats/output/tree.h - an output that is a tree of folders, with parts at its leaves.
 *
 * Its bodies are frames (frames.h). Every file lies within one body, so a later start needs to know
 * nothing of the earlier ones: it only writes the files of uncommitted bodies again, under the same
 * names.
 */
#ifndef SPW_FORMATS_OUTPUT_TREE_H
#define SPW_FORMATS_OUTPUT_TREE_H

#include "formats/output/encoder.h"
#include "formats/output/frames.h"

/* Its records are frames, in their values. A destination with `is_tree` takes such bodies. */
extern const struct spw_output_format spw_tree_output;

#endif
