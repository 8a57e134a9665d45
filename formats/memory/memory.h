/* formats/memory/memory.h - the sources that read no file: a list of records, and a range. */
#ifndef SPW_FORMATS_MEMORY_MEMORY_H
#define SPW_FORMATS_MEMORY_MEMORY_H

#include "formats/files/source.h"

/* Its parameters are the count of records, as a uint64_t, and then the records, packed. */
extern const struct spw_source_format spw_records_source;

/* Its parameter is a struct spw_number_range. */
extern const struct spw_source_format spw_range_source;

struct spw_number_range {
	uint64_t count;
	int64_t first;
};

/* A packed record is these sizes, then its key and its value. */
struct spw_record_sizes {
	uint32_t key, value;
};

/* Both return the size of the packed record. */
size_t spw_record_pack(uint8_t *to, struct spw_record record);
size_t spw_record_unpack(const uint8_t *from, struct spw_record *record);

#endif
