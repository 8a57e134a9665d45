/*
 * engine/plan/file_split.h - partitions of text that each lie within one file.
 *
 * How many a file has follows from the listing alone, since partitions are counted before
 * archives are decoded. Where they start follows from the decoded sizes.
 */
#ifndef SPW_ENGINE_PLAN_FILE_SPLIT_H
#define SPW_ENGINE_PLAN_FILE_SPLIT_H

#include "engine/graph/dataset.h"

/* Each of these takes a dataset that spw_split_files() made, once its input is listed. */

/* The bytes that a partition aims for. */
uint64_t spw_file_split_size(const spw_dataset *split);

/* The partitions of one file. `size` is what spw_file_split_size() returned. */
uint64_t spw_file_split_count(const spw_dataset *split, size_t file, uint64_t size);

/* The partitions of all files: at least one. */
uint64_t spw_file_split_total(const spw_dataset *split);

#endif
