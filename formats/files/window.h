/*
 * formats/files/window.h - a sliding view of the bytes of one input file.
 *
 * Its user takes bytes off the front and asks for more at the back. The buffer stays
 * the size of a cache, and grows only while the bytes not yet taken crowd it.
 * Offsets count from the file's first byte of input, after any decoding.
 *
 * The window hides where decoded text comes from: a copy, a ring, or the cursor that a worker keeps
 * from task to task. In the last two the file's size is unknown until a fill meets its end.
 */
#ifndef SPW_FORMATS_FILES_WINDOW_H
#define SPW_FORMATS_FILES_WINDOW_H

#include "formats/files/input.h"

#include <assert.h>

#define SPW_WINDOW_SIZE (128 * SPW_KIB)

/* No task starts here. A window that is given it as `task_start` leaves the task's place alone. */
#define SPW_NO_TASK (UINT64_C(1) << 62)

struct spw_cursor;

/* All zero is closed. The buffer is kept from file to file. */
struct spw_window {
	const struct spw_input_file *source;
	const char *name;
	const struct spw_input *input;
	bool is_open;
	struct spw_file file;     /* closed unless the file is sized */
	struct spw_cursor *aside; /* for text that neither ring nor kept cursor has; may be NULL */
	struct spw_error failure; /* one that its user could not return; see spw_window_fail() */
	uint64_t size;            /* of the file, or more until its end is met */
	uint64_t task_start;      /* the offset at which the task entered the file */
	struct spw_buffer buffer;
	size_t taken;     /* bytes at the buffer's front that the next fill drops */
	uint64_t base;    /* the offset of the buffer's first byte */
	uint64_t horizon; /* reads past this offset start small */
};

/* Opens it empty at `offset`, to read up to about `horizon`. Fails if the file changed.
 * `task_start` is set to `offset`; a caller whose range starts elsewhere must correct it. */
int spw_window_open(struct spw_env *env, struct spw_window *window, const struct spw_input *input,
		    const struct spw_input_file *source, uint64_t offset, uint64_t horizon);

/* Adds at least one byte, and may move the others. SPW_DONE at the end of the file. */
int spw_window_fill(struct spw_env *env, struct spw_window *window);

/* Reads any bytes of the file, and leaves the view alone. */
int spw_window_peek(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		    uint64_t offset);

/* The same, but it may get fewer bytes at the end of the file. */
int spw_window_peek_some(struct spw_env *env, struct spw_window *window, void *data, size_t size,
			 uint64_t offset, size_t *got);

/*
 * A reader that stops between records notes so. If the worker's next task starts there in a
 * streamed file, it need not look back to find its first record.
 */
void spw_window_note_stop(struct spw_env *env, const struct spw_window *window);
bool spw_window_stopped_at(const struct spw_env *env, const struct spw_input_file *source,
			   uint64_t offset);

/* Makes spw_window_verify() fail with the present env->error. */
void spw_window_fail(const struct spw_env *env, struct spw_window *window);

/* Fails with SPW_EDATA if the file is no longer as it was listed. */
int spw_window_verify(struct spw_env *env, struct spw_window *window);

/* Fails if a file's first bytes are UTF-16's mark, or those of an archive or other binary file. */
int spw_window_check_start(struct spw_env *env, const char *name, struct spw_slice head);

void spw_window_close(struct spw_env *env, struct spw_window *window);
/* Unless the window is still open, this also frees the kept cursor, which is then of no use. */
void spw_window_release(struct spw_env *env, struct spw_window *window);

static inline bool spw_window_is_open(const struct spw_window *window)
{
	return window->is_open;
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

/*
 * A record over the limit is read on, so that the error can name a budget for it. Text that must be
 * decoded is read only so far, as a file without line breaks would be decoded to its end.
 */
static inline bool spw_window_gives_up(const struct spw_window *window, uint64_t hopeless)
{
	return !spw_input_file_is_sized(window->source) &&
	       spw_window_offset(window) > hopeless + 8 * SPW_MIB;
}

/* They stay in place until the next fill. */
static inline void spw_window_take(struct spw_window *window, size_t size)
{
	assert(size <= spw_window_size(window));
	window->taken += size;
}

#endif
