/* formats/table/source.h - CSV, TSV and JSON Lines as a source. */
#ifndef SPW_FORMATS_TABLE_SOURCE_H
#define SPW_FORMATS_TABLE_SOURCE_H

#include "formats/files/source.h"

/* It has no parameters: each query is handed to the reader, as reader.h describes. */
/* Its parameter is a byte: the enum spw_table_format that was asked for. */
extern const struct spw_source_format spw_table_source;

#endif
