#include "formats/files/window.h"

#include "formats/files/ring.h"
#include "formats/files/witness.h"
#include "spill/fs/local.h"

#include <fcntl.h>

void spw_window_fail(const struct spw_env *env, struct spw_window *window)
{
	window->failure = env->error;
}

int spw_window_verify(struct spw_env *env, struct spw_window *window)
{
	if (window->failure.code < 0) {
		env->error = window->failure;
		return (int)env->error.code;
	}
	/* A decoder checks its file at each read. */
	if (window->source->decoding != SPW_AS_STORED)
		return SPW_OK;
	return spw_input_file_verify(env, window->source, &window->file, window->name);
}

/* The last record reaches a little past the horizon. */
static void expect_sequential(struct spw_env *env, struct spw_window *window)
{
	const struct spw_input_file *source = window->source;
	uint64_t first = source->decoding == SPW_COPIED ? source->copy.offset : source->skip;
	uint64_t end = spw_min(window->horizon, window->size) + 4 * SPW_PAGE;

	spw_file_expect_sequential(&window->file);
	if (end > window->base)
		spw_file_expect(env, &window->file, first + window->base, end - window->base,
				SPW_EXPECT_ALL);
}

int spw_window_open(struct spw_env *env, struct spw_window *window, const struct spw_input *input,
		    const struct spw_input_file *source, uint64_t offset, uint64_t horizon)
{
	int rc;

	*window = (struct spw_window){
		.source = source,
		.name = spw_input_text(input, source->name),
		.input = input,
		.size = source->size,
		.task_start = offset,
		.buffer = window->buffer,
		.base = offset,
		.horizon = horizon,
	};
	window->buffer.size = 0;
	if (source->unspooled)
		return spw_error_set(&env->error, SPW_EINVAL, "%s has not been spooled",
				     window->name);
	rc = spw_buffer_reserve(env, &window->buffer, 0);
	if (rc == SPW_OK && source->decoding == SPW_AS_STORED)
		rc = spw_input_file_open(env, input, source, &window->file);
	else if (rc == SPW_OK && source->decoding == SPW_COPIED)
		rc = spw_file_open(env, &window->file, spw_copy_path(env, source->copy.id).text,
				   O_RDONLY | O_NONBLOCK);
	if (rc < 0)
		return rc;
	window->is_open = true;
	if (source->stored_size == 0 && (rc = spw_witness_read(env, source, 0, spw_string(""))) < 0)
		return rc;
	if (spw_input_file_is_sized(source) && horizon > offset + SPW_WINDOW_SIZE)
		expect_sequential(env, window);
	return spw_window_verify(env, window);
}

/* Where the bytes come from */

/* Another kind of reader may have left an object of its own. */
static struct spw_cursor *any_kept_cursor(const struct spw_env *env)
{
	return env->kept.free == spw_cursor_free ? env->kept.object : NULL;
}

static struct spw_cursor *kept_cursor(const struct spw_env *env,
				      const struct spw_input_file *source)
{
	struct spw_cursor *cursor = any_kept_cursor(env);

	return cursor != NULL && cursor->file == source ? cursor : NULL;
}

void spw_window_note_stop(struct spw_env *env, const struct spw_window *window)
{
	struct spw_cursor *cursor = kept_cursor(env, window->source);

	if (cursor != NULL)
		cursor->record_start = spw_window_offset(window);
}

bool spw_window_stopped_at(const struct spw_env *env, const struct spw_input_file *source,
			   uint64_t offset)
{
	const struct spw_cursor *cursor = kept_cursor(env, source);

	return cursor != NULL && offset > 0 && cursor->record_start == offset;
}

static int read_aside(struct spw_env *env, struct spw_window *window,
		      struct spw_text_request *request)
{
	if (window->aside == NULL)
		window->aside = spw_cursor_new(env);
	return window->aside != NULL ? spw_cursor_read(window->aside, request)
				     : (int)env->error.code;
}

static void drop_aside(struct spw_window *window)
{
	spw_cursor_free(window->aside);
	window->aside = NULL;
}

/*
 * The kept cursor can go back only by decoding again. So a look at text that it has passed uses a
 * second one, unless the task itself goes on there (`is_progress`).
 */
static int read_streamed(struct spw_env *env, struct spw_window *window,
			 struct spw_text_request *request, bool is_progress)
{
	struct spw_cursor *cursor = any_kept_cursor(env);
	int rc;

	if (cursor == NULL) {
		spw_env_drop_kept(env);
		cursor = spw_cursor_new(env);
		env->kept = (struct spw_kept){ cursor, spw_cursor_free };
	}
	if (cursor == NULL)
		return (int)env->error.code;
	if (!is_progress && spw_cursor_has_passed(cursor, request))
		return read_aside(env, window, request);
	if (is_progress)
		drop_aside(window);
	rc = spw_cursor_read(cursor, request);
	return rc == SPW_OK && is_progress ? spw_cursor_reserve(cursor) : rc;
}

static int read_fed(struct spw_env *env, struct spw_window *window,
		    struct spw_text_request *request, bool is_progress)
{
	if (!spw_ring_holds(request, window->task_start))
		return read_aside(env, window, request);
	if (is_progress)
		drop_aside(window);
	return spw_ring_read(env, request);
}

/* Gets fewer than `size` bytes only at the end. */
static int read_at(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		   uint64_t offset, size_t *got, bool is_progress)
{
	const struct spw_input_file *source = window->source;
	struct spw_text_request request = { window->input, source, data, size, offset };
	int rc;

	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
				     window->name);
	if (source->decoding == SPW_COPIED)
		return spw_file_read(env, &window->file, data, size, source->copy.offset + offset,
				     got);
	if (source->decoding == SPW_AS_STORED) {
		rc = spw_file_read(env, &window->file, data, size, source->skip + offset, got);
		return rc < 0 ? rc : spw_witness_read(env, source, offset, spw_bytes(data, *got));
	}
	assert(source->decoding != SPW_TO_COPY);
	rc = source->decoding == SPW_FED ? read_fed(env, window, &request, is_progress)
					 : read_streamed(env, window, &request, is_progress);
	*got = request.got;
	return rc;
}

int spw_window_peek_some(struct spw_env *env, struct spw_window *window, void *data, size_t size,
			 uint64_t offset, size_t *got)
{
	size_t wanted = spw_min(size, window->size - spw_min(offset, window->size));
	int rc = read_at(env, window, data, wanted, offset, got, false);

	if (rc == SPW_OK && *got < wanted && spw_input_file_is_sized(window->source))
		return spw_input_changed(env, window->name);
	return rc;
}

int spw_window_peek(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		    uint64_t offset)
{
	size_t got = 0;
	int rc = spw_window_peek_some(env, window, data, size, offset, &got);

	if (rc < 0)
		return rc;
	return got == size ? SPW_OK : spw_input_changed(env, window->name);
}

/* The view */

int spw_window_check_start(struct spw_env *env, const char *name, struct spw_slice head)
{
	if (head.size < 2 ||
	    (memcmp(head.data, "\xff\xfe", 2) != 0 && memcmp(head.data, "\xfe\xff", 2) != 0))
		return spw_check_text_start(&env->error, name, head);
	return spw_error_set(&env->error, SPW_EDATA,
			     "%s starts with the mark of UTF-16; read it with --encoding UTF-16",
			     name);
}

static void drop_taken(struct spw_window *window)
{
	if (window->taken == 0)
		return;
	memmove(window->buffer.data, spw_window_data(window), spw_window_size(window));
	window->buffer.size -= window->taken;
	window->base += window->taken;
	window->taken = 0;
}

/* Past the horizon only the end of one record is wanted, so reads double from a page. */
static size_t read_size(const struct spw_window *window, uint64_t offset)
{
	size_t kept = window->buffer.size;
	size_t room = kept < SPW_WINDOW_SIZE / 2 ? SPW_WINDOW_SIZE - kept : SPW_WINDOW_SIZE;
	uint64_t distance = spw_max(offset, window->horizon) - spw_min(offset, window->horizon);

	return spw_min(spw_min(room, distance + SPW_PAGE), window->size - offset);
}

int spw_window_fill(struct spw_env *env, struct spw_window *window)
{
	struct spw_buffer *buffer = &window->buffer;
	uint64_t offset = window->base + buffer->size;
	size_t size, got = 0;
	int rc;

	if (offset >= window->size)
		return SPW_DONE;
	drop_taken(window);
	size = read_size(window, offset);
	rc = spw_buffer_grow(env, buffer, size);
	if (rc == SPW_OK)
		rc = read_at(env, window, buffer->data + buffer->size, size, offset, &got,
			     window->task_start != SPW_NO_TASK);
	if (rc < 0)
		return rc;
	if (got < size && spw_input_file_is_sized(window->source))
		return spw_input_changed(env, window->name);
	if (got < size)
		window->size = offset + got;
	buffer->size += got;
	return got > 0 ? SPW_OK : SPW_DONE;
}

void spw_window_close(struct spw_env *env, struct spw_window *window)
{
	spw_file_release(env, &window->file);
	drop_aside(window);
	window->is_open = false;
}

void spw_window_release(struct spw_env *env, struct spw_window *window)
{
	if (!window->is_open)
		spw_env_drop_kept(env);
	spw_window_close(env, window);
	spw_buffer_release(env, &window->buffer);
}
