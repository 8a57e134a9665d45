#include "formats/catalog/catalog.h"

#include "formats/memory/memory.h"
#include "formats/saved/saved.h"
#include "formats/table/source.h"
#include "formats/text/text.h"

static const struct spw_source_format *const sources[] = {
	&spw_text_source,    /* spw_read_text() */
	&spw_table_source,   /* spw_table_open() */
	&spw_saved_source,   /* spw_load() */
	&spw_records_source, /* spw_from_records() */
	&spw_range_source,   /* spw_range() */
};

static const struct spw_output_format *const outputs[] = {
	&spw_text_output,  /* spw_save_text() */
	&spw_saved_output, /* spw_save() */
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
