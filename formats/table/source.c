#include "formats/table/source.h"

#include "formats/files/copies.h"
#include "formats/table/reader.h"

static struct spw_reader *table_open(struct spw_env *env, struct spw_source *source, uint64_t start,
				     uint64_t end)
{
	if (spw_copies_catch_up(env, &source->files) < 0)
		return NULL;
	return spw_table_reader_new(env, &source->files, start, end);
}

const struct spw_source_format spw_table_source = {
	.name = "table",
	.label = "text",
	.reads_files = true,
	.list = spw_files_list_text,
	.identify = spw_files_identify,
	.partitions = spw_files_partitions,
	.size = spw_files_size,
	.open = table_open,
	.summarize = spw_files_summarize,
	.describe = spw_files_describe,
};
