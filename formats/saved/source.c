/* formats/saved/source.c - saved datasets as a source. */
#include "formats/saved/saved.h"

static struct spw_reader *saved_open(struct spw_env *env, struct spw_source *source, uint64_t start,
				     uint64_t end)
{
	return spw_saved_reader_new(env, &source->files, start, end);
}

const struct spw_source_format spw_saved_source = {
	.name = "saved",
	.label = "load",
	.reads_files = true,
	.list = spw_files_list,
	.partitions = spw_files_partitions,
	.size = spw_files_size,
	.open = saved_open,
	.summarize = spw_files_summarize,
	.describe = spw_files_describe,
};
