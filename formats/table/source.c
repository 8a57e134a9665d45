#include "formats/table/source.h"

#include "formats/table/reader.h"

/* Nearly always enough to tell whether a range starts inside quotes: see csv_seek.c. */
#define LOOK_BEHIND (10 * SPW_MIB)

static int table_list(struct spw_env *env, struct spw_source *source,
		      const struct spw_listing_options *options)
{
	source->files.look_behind = LOOK_BEHIND;
	return spw_files_list_text(env, source, options);
}

static struct spw_reader *table_open(struct spw_env *env, struct spw_source *source, uint64_t start,
				     uint64_t end)
{
	return spw_table_reader_new(env, &source->files, start, end);
}

const struct spw_source_format spw_table_source = {
	.name = "table",
	.label = "text",
	.reads_files = true,
	.list = table_list,
	.partitions = spw_files_partitions,
	.size = spw_files_size,
	.open = table_open,
	.summarize = spw_files_summarize,
	.describe = spw_files_describe,
};
