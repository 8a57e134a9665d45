/* formats/typed/parquet_reader.h - Parquet files as a table. See formats/table/reader.h. */
#ifndef SPW_FORMATS_TYPED_PARQUET_READER_H
#define SPW_FORMATS_TYPED_PARQUET_READER_H

#include "formats/files/source.h"

/* It takes over a source that spw_table_source has listed. */
extern const struct spw_source_format spw_parquet_source;

#endif
