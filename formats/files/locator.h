/* formats/files/locator.h - from an offset to a line's number, for messages. */
#ifndef SPW_FORMATS_FILES_LOCATOR_H
#define SPW_FORMATS_FILES_LOCATOR_H

#include "formats/files/window.h"

/* All zero for each new file. */
struct spw_locator {
	uint64_t counted;      /* the offset last located, */
	uint64_t lines_before; /* and the lines that end before it */
};

/* Writes "FILE, line N", or the offset if the file cannot be read. Leaves env->error alone. */
void spw_locate(struct spw_env *env, struct spw_locator *locator, struct spw_window *window,
		uint8_t delimiter, uint64_t offset, char *text, size_t size);

/* The end counts, as an empty record may lie there. */
static inline bool spw_points_into(struct spw_slice bytes, const void *where)
{
	return bytes.data != NULL && (uintptr_t)where - (uintptr_t)bytes.data <= bytes.size;
}

#endif
