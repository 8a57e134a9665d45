#include "engine/plan/file_split.h"

#include "formats/files/copies.h"

#include <assert.h>

static const struct spw_input *files_of(const spw_dataset *split)
{
	assert(split->kind == SPW_DATASET_SPLIT && split->split.by_file);
	return &split->inputs[0]->source.data.files;
}

uint64_t spw_file_split_size(const spw_dataset *split)
{
	const struct spw_file_split *sizes = &split->split.sizes;
	uint64_t even = spw_copies_guess_size(files_of(split)) / spw_max(sizes->count, 1);

	if (sizes->whole_beside_archives != 0 && spw_input_is_decoded(files_of(split)))
		return INT64_MAX;
	return spw_max(spw_max(sizes->least, spw_min(even, sizes->most)), 1);
}

uint64_t spw_file_split_count(const spw_dataset *split, size_t file, uint64_t size)
{
	const struct spw_input *input = files_of(split);
	uint64_t bytes = spw_input_guess_size(input, spw_input_file(input, file));

	if (split->split.sizes.archive_slice > 0 &&
	    spw_input_file(input, file)->decoding != SPW_AS_STORED)
		return 1;
	/* A remainder of less than a tenth is not worth a partition. */
	return spw_max(bytes / size + (bytes % size > size / 10), 1);
}

uint64_t spw_file_split_total(const spw_dataset *split)
{
	uint64_t size = spw_file_split_size(split);
	uint64_t total = 0;

	for (size_t i = 0; i < spw_input_count(files_of(split)); i++)
		total += spw_file_split_count(split, i, size);
	return spw_max(total, 1);
}
