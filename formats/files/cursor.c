#include "formats/files/cursor.h"

#define STEP_SIZE (128 * SPW_KIB)
#define HEAD_SIZE (128 * SPW_KIB)
#define CIRCLE_SIZE (512 * SPW_KIB)
/* A decoder may take this part of a budget. The hash combiner may have taken half. */
#define MEMORY_FRACTION 3

struct spw_cursor *spw_cursor_new(struct spw_env *env)
{
	struct spw_cursor *cursor = spw_new(env, sizeof(*cursor));

	if (cursor == NULL)
		return NULL;
	cursor->decoder.env = env;
	if (spw_buffer_reserve(env, &cursor->head, HEAD_SIZE) == SPW_OK &&
	    spw_buffer_reserve(env, &cursor->recent, CIRCLE_SIZE + SPW_DECODER_LEAST_ROOM) ==
		    SPW_OK)
		return cursor;
	spw_cursor_free(cursor);
	return NULL;
}

static bool is_in_head(const struct spw_cursor *cursor, const struct spw_text_request *request)
{
	return request->offset + request->size <= cursor->head.size;
}

bool spw_cursor_has_passed(const struct spw_cursor *cursor, const struct spw_text_request *request)
{
	return cursor->file == request->file && !is_in_head(cursor, request) &&
	       request->offset + CIRCLE_SIZE < cursor->decoder.offset;
}

static int begin(struct spw_cursor *cursor, const struct spw_text_request *request)
{
	cursor->file = request->file;
	cursor->head.size = 0;
	cursor->at_end = false;
	cursor->record_start = 0;
	return spw_decoder_begin(&cursor->decoder, request->input, request->file);
}

static int step(struct spw_cursor *cursor)
{
	struct spw_decoder *decoder = &cursor->decoder;
	uint64_t offset = decoder->offset;
	size_t at = offset % CIRCLE_SIZE;
	uint8_t *text = cursor->recent.data + at;
	int rc = spw_decoder_step(decoder, text,
				  spw_clamp(CIRCLE_SIZE - at, SPW_DECODER_LEAST_ROOM, STEP_SIZE));
	size_t size = decoder->offset - offset;
	size_t for_head = spw_min(size, HEAD_SIZE - cursor->head.size);

	if (rc < 0)
		return rc;
	cursor->at_end = rc == SPW_DONE;
	memcpy(cursor->head.data + cursor->head.size, text, for_head);
	cursor->head.size += for_head;
	if (at + size > CIRCLE_SIZE)
		memcpy(cursor->recent.data, cursor->recent.data + CIRCLE_SIZE,
		       at + size - CIRCLE_SIZE);
	if (!atomic_load(&decoder->env->cancelled))
		return SPW_OK;
	return spw_error_set(&decoder->env->error, SPW_ECANCELLED, "the job was cancelled");
}

static void copy_recent(const struct spw_cursor *cursor, struct spw_text_request *request)
{
	uint64_t offset = request->offset + request->got;
	size_t at = offset % CIRCLE_SIZE;
	size_t size = spw_min(request->size - request->got,
			      spw_min(cursor->decoder.offset - offset, CIRCLE_SIZE - at));

	memcpy(request->data + request->got, cursor->recent.data + at, size);
	request->got += size;
}

int spw_cursor_read(struct spw_cursor *cursor, struct spw_text_request *request)
{
	int rc = SPW_OK;

	request->got = 0;
	if (cursor->file != request->file || spw_cursor_has_passed(cursor, request))
		rc = begin(cursor, request);
	if (rc == SPW_OK && is_in_head(cursor, request)) {
		memcpy(request->data, cursor->head.data + request->offset, request->size);
		request->got = request->size;
	}
	while (rc == SPW_OK && request->got < request->size) {
		if (request->offset + request->got < cursor->decoder.offset)
			copy_recent(cursor, request);
		else if (cursor->at_end)
			break;
		else
			rc = step(cursor);
	}
	if (rc < 0)
		cursor->file = NULL;
	return rc;
}

int spw_cursor_reserve(struct spw_cursor *cursor)
{
	struct spw_unpacker *unpacker = cursor->decoder.unpacker;
	size_t most = cursor->decoder.env->budget.limit / MEMORY_FRACTION;
	int rc = SPW_OK;

	if (unpacker == NULL)
		return SPW_OK;
	/* A small file may declare a huge window, and never fill it. */
	if (spw_unpacker_memory(unpacker) <= most)
		rc = spw_unpacker_reserve(unpacker);
	else if (spw_unpacker_memory_used(unpacker) > most / 2)
		rc = SPW_EMEMORY;
	return rc == SPW_EMEMORY ? spw_decoder_refuse_window(&cursor->decoder) : rc;
}

void spw_cursor_free(void *argument)
{
	struct spw_cursor *cursor = argument;
	struct spw_env *env;

	if (cursor == NULL)
		return;
	env = cursor->decoder.env;
	spw_decoder_release(&cursor->decoder);
	spw_buffer_release(env, &cursor->head);
	spw_buffer_release(env, &cursor->recent);
	spw_delete(env, cursor);
}
