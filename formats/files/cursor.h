/*
 * formats/files/cursor.h - reading a file that must be decoded, by offsets in its text.
 *
 * A decoder only goes forward. A cursor gives it a short memory: the start of the text, which
 * readers consult for a header, and the latest text, because a task has always read a little past
 * the place where it stops. So the next task of the same worker goes on at no cost. Any other
 * offset is reached too, by decoding up to it, from the file's start if need be.
 */
#ifndef SPW_FORMATS_FILES_CURSOR_H
#define SPW_FORMATS_FILES_CURSOR_H

#include "formats/files/decoder.h"

struct spw_cursor {
	struct spw_decoder decoder;
	const struct spw_input_file *file; /* NULL before the first read, and after a failure */
	struct spw_buffer head;
	struct spw_buffer recent; /* circular */
	bool at_end;
	uint64_t record_start; /* where the latest task stopped in this file, or 0 */
};

/* A read of part of a file's text. */
struct spw_text_request {
	const struct spw_input *input;
	const struct spw_input_file *file;
	uint8_t *data;
	size_t size;
	uint64_t offset;
	size_t got; /* fewer than `size` only at the end of the text */
};

/* NULL means that env->error is set. */
struct spw_cursor *spw_cursor_new(struct spw_env *env);

/* True if the read would take this file's decoder back to the start. */
bool spw_cursor_has_passed(const struct spw_cursor *cursor, const struct spw_text_request *request);

int spw_cursor_read(struct spw_cursor *cursor, struct spw_text_request *request);

/*
 * Counts all of the decoder's window at once. As it grew, it would make the sort buffer spill again
 * and again. Fails if it would leave a task too little memory.
 */
int spw_cursor_reserve(struct spw_cursor *cursor);

/* Accepts NULL. In the shape that struct spw_kept calls. */
void spw_cursor_free(void *argument);

#endif
