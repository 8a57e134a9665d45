/* formats/text/source.c - text files as a source. */
#include "formats/text/text.h"

static enum spw_text_unit unit_of(const struct spw_source *source)
{
	return *(const enum spw_text_unit *)source->parameters.data;
}

static int text_list(struct spw_env *env, struct spw_source *source,
		     const struct spw_listing_options *options)
{
	source->is_unread = unit_of(source) == SPW_FILE_NAMES;
	source->shows_names = source->is_unread || unit_of(source) == SPW_WHOLE_FILES ||
			      unit_of(source) == SPW_FILE_PIECES;
	if (source->is_unread)
		return spw_files_list(env, source, options);
	/* A whole file may hold anything, and is read into a buffer of its size. */
	if (unit_of(source) == SPW_WHOLE_FILES)
		return spw_files_list_decoded(env, source, options);
	return spw_files_list_text(env, source, options);
}

static struct spw_reader *text_open(struct spw_env *env, struct spw_source *source, uint64_t start,
				    uint64_t end)
{
	return spw_text_reader_new(env, &source->files, unit_of(source), start, end);
}

const struct spw_source_format spw_text_source = {
	.name = "text",
	.label = "text",
	.reads_files = true,
	.list = text_list,
	.partitions = spw_files_partitions,
	.size = spw_files_size,
	.open = text_open,
	.summarize = spw_files_summarize,
	.describe = spw_files_describe,
};
