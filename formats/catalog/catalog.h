/* formats/catalog/catalog.h - every input and output format, by name. */
#ifndef SPW_FORMATS_CATALOG_CATALOG_H
#define SPW_FORMATS_CATALOG_CATALOG_H

#include "formats/files/source.h"
#include "formats/output/encoder.h"

/* Both return NULL for a name that no format has. */
const struct spw_source_format *spw_source_format_named(const char *name);
const struct spw_output_format *spw_output_format_named(const char *name);

#endif
