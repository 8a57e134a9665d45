/* apps/common/bytes.h - questions about slices. */
#ifndef SPILLWAY_COMMON_BYTES_H
#define SPILLWAY_COMMON_BYTES_H

#include <spillway.h>

/* Compares in byte order, as the engine compares keys. */
static inline int compare_bytes(struct spw_slice a, struct spw_slice b)
{
	int difference = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);

	return difference != 0 ? difference : (a.size > b.size) - (a.size < b.size);
}

static inline bool is_blank_line(struct spw_slice line)
{
	const char *bytes = line.data;
	size_t blanks = 0;

	while (blanks < line.size && (bytes[blanks] == ' ' || bytes[blanks] == '\t'))
		blanks++;
	return blanks == line.size;
}

#endif
