/*
 * formats/scan/scan.h - text cut into lines or words, 64 bytes at a time.
 *
 * All text is padded. A split looks at no more than its first 32 KiB.
 */
#ifndef SPW_FORMATS_SCAN_SCAN_H
#define SPW_FORMATS_SCAN_SCAN_H

#include "spill/sink.h"

/* What a split made of text that starts between two records. */
struct spw_scan {
	size_t count; /* records, up to SPW_BATCH; each has its separator inside the text */
	size_t size;  /* bytes that they and their separators take */
};

struct spw_scanner {
	/* With `drop_cr`, a CR before the delimiter is no part of the line. */
	struct spw_scan (*split_lines)(const uint8_t *text, size_t size, uint8_t delimiter,
				       bool drop_cr, struct spw_record *records);
	/* May pass over white space without finding a word. */
	struct spw_scan (*split_words)(const uint8_t *text, size_t size,
				       struct spw_record *records);
	/* The index of the first ASCII white space, or `size`. */
	size_t (*find_space)(const uint8_t *text, size_t size);
	size_t (*count_byte)(const uint8_t *text, size_t size, uint8_t byte);
};

/* The fastest that this processor runs. */
const struct spw_scanner *spw_scanner_best(void);
const struct spw_scanner *spw_scanner_portable(void);

/* A record with an empty value, which is padded like any other. */
static inline struct spw_record spw_key_record(const void *key, size_t size)
{
	static const uint8_t nothing[SPW_PADDING];

	return (struct spw_record){ { key, size }, { nothing, 0 } };
}

#endif
