#include "formats/table/source.h"

#include "formats/table/reader.h"

/* Nearly always enough to tell whether a range starts inside quotes: see csv_seek.c. */
#define LOOK_BEHIND (10 * SPW_MIB)

static int table_list(struct spw_env *env, struct spw_source *source,
		      const struct spw_listing_options *options)
{
	const struct spw_input *input = &source->files;
	uint8_t format = *(const uint8_t *)source->parameters.data;
	int rc = spw_files_list(env, source, options);

	/* A job's encoding and compression are for its text, and so are no concern of Parquet. */
	if (rc < 0 || format == SPW_PARQUET ||
	    (format == SPW_ANY_FORMAT && !options->compression.given &&
	     spw_input_count(input) > 0 &&
	     spw_format_of_name(spw_input_name(input, 0)) == SPW_PARQUET))
		return rc;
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
