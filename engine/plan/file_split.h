/*
 * engine/plan/file_split.h - partitions of text that each lie within one file.
 *
 * How many a file has follows from the listing alone, since partitions are counted before
 * archives are decoded. Where they start follows from the decoded sizes.
 */
#ifndef SPW_ENGINE_PLAN_FILE_SPLIT_H
#define SPW_ENGINE_PLAN_FILE_SPLIT_H

#include "engine/graph/dataset.h"

/* Made by spw_split_files(). */
static inline bool spw_node_splits_files(const spw_dataset *node)
{
	return node->kind == SPW_NODE_SPLIT && node->data.size > 0;
}

/* The bytes that a partition aims for. */
uint64_t spw_file_split_size(const spw_dataset *node);

/* Of one file. `size` is the above. */
uint64_t spw_file_split_count(const spw_dataset *node, size_t file, uint64_t size);

/* Of all files, and at least one. */
uint64_t spw_file_split_total(const spw_dataset *node);

#endif
