/*
 * formats/files/window.h - a sliding view of the bytes of one input file.
 *
 * Its user takes bytes off the front and asks for more at the back. The buffer stays
 * the size of a cache, and grows only while the bytes not yet taken crowd it.
 * Offsets count from the file's first byte of input, after any decoding.
 *
 * A file that is still being decoded has SPW_UNKNOWN_SIZE, and only a fill tells its end.
 * Tasks get only ranges that are decoded already, but a range's last record may have to wait.
 */
#ifndef SPW_FORMATS_FILES_WINDOW_H
#define SPW_FORMATS_FILES_WINDOW_H

#include "formats/files/input.h"

#include <assert.h>

#define SPW_WINDOW_SIZE (128 * SPW_KIB)

/* All zero is closed. The buffer is kept from file to file. */
struct spw_window {
	const struct spw_input_file *source;
	const char *name;
	struct spw_file file;
	struct spw_buffer buffer;
	size_t taken;     /* bytes at the buffer's front that the next fill drops */
	uint64_t base;    /* the offset of the buffer's first byte */
	uint64_t horizon; /* reads past this offset start small */
};

/* Opens it empty at `offset`, to read up to about `horizon`. Fails if the file changed. */
int spw_window_open(struct spw_env *env, struct spw_window *window, const struct spw_input *input,
		    const struct spw_input_file *source, uint64_t offset, uint64_t horizon);

/* Adds at least one byte, and may move the others. SPW_DONE at the end of the file. */
int spw_window_fill(struct spw_env *env, struct spw_window *window);

/* Reads any bytes of the file, and leaves the view alone. */
int spw_window_peek(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		    uint64_t offset);

/* Fails with SPW_EDATA if the file is no longer as it was listed. */
int spw_window_verify(struct spw_env *env, struct spw_window *window);

/* Fails if a file's first bytes are UTF-16's mark, or those of an archive or other binary file. */
int spw_window_check_start(struct spw_env *env, const char *name, struct spw_slice head);

void spw_window_close(struct spw_env *env, struct spw_window *window);
void spw_window_release(struct spw_env *env, struct spw_window *window);

static inline bool spw_window_is_open(const struct spw_window *window)
{
	return window->file.path != NULL;
}

/* The bytes not yet taken, which are padded: where they are, how many, and their offset. */
static inline const uint8_t *spw_window_data(const struct spw_window *window)
{
	return window->buffer.data + window->taken;
}

static inline size_t spw_window_size(const struct spw_window *window)
{
	return window->buffer.size - window->taken;
}

static inline uint64_t spw_window_offset(const struct spw_window *window)
{
	return window->base + window->taken;
}

/* They stay in place until the next fill. */
static inline void spw_window_take(struct spw_window *window, size_t size)
{
	assert(size <= spw_window_size(window));
	window->taken += size;
}

#endif
