#include "formats/catalog/catalog.h"

#include "formats/memory/memory.h"
#include "formats/output/tree.h"
#include "formats/parquet/writer.h"
#include "formats/saved/saved.h"
#include "formats/table/source.h"
#include "formats/text/text.h"
#include "formats/typed/parquet_reader.h"

static const struct spw_source_format *const sources[] = {
	&spw_text_source,    /* spw_read_text() */
	&spw_table_source,   /* spw_table_open() */
	&spw_parquet_source, /* the same, once it has met Parquet */
	&spw_saved_source,   /* spw_load() */
	&spw_records_source, /* spw_from_records() */
	&spw_range_source,   /* spw_range() */
};

static const struct spw_output_format *const outputs[] = {
	&spw_text_output,    /* spw_save_text() */
	&spw_saved_output,   /* spw_save() */
	&spw_parquet_output, /* spw_save_table() */
	&spw_tree_output,    /* the same, with partition_by */
};

const struct spw_source_format *spw_source_format_named(const char *name)
{
	for (size_t i = 0; i < SPW_COUNT(sources); i++) {
		if (strcmp(sources[i]->name, name) == 0)
			return sources[i];
	}
	return NULL;
}

const struct spw_output_format *spw_output_format_named(const char *name)
{
	for (size_t i = 0; i < SPW_COUNT(outputs); i++) {
		if (strcmp(outputs[i]->name, name) == 0)
			return outputs[i];
	}
	return NULL;
}
