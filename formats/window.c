#include "formats/window.h"

#include <fcntl.h>

static int changed(struct spw_env *env, const struct spw_window *window)
{
	return spw_error_set(&env->error, SPW_EDATA,
			     "%s changed while it was read; run the job again", window->name);
}

int spw_window_verify(struct spw_env *env, struct spw_window *window)
{
	struct stat status;
	int rc = spw_file_stat(env, &window->file, &status);

	if (rc < 0)
		return rc;
	return spw_input_file_matches(window->source, &status) ? SPW_OK : changed(env, window);
}

int spw_window_open(struct spw_env *env, struct spw_window *window, const struct spw_input *input,
		    const struct spw_input_file *source, uint64_t offset, uint64_t horizon)
{
	int rc;

	*window = (struct spw_window){
		.source = source,
		.name = spw_input_text(input, source->name),
		.buffer = window->buffer,
		.base = offset,
		.horizon = horizon,
	};
	window->buffer.size = 0;
	if (source->unspooled)
		return spw_error_set(&env->error, SPW_EINVAL, "%s has not been spooled",
				     window->name);
	rc = spw_buffer_reserve(env, &window->buffer, 0);
	if (rc < 0)
		return rc;
	/* Without blocking, in case a named pipe has taken the file's place. */
	rc = spw_file_open(env, &window->file, spw_input_text(input, source->path),
			   O_RDONLY | O_NONBLOCK);
	if (rc < 0)
		return rc;
	if (horizon > offset + SPW_WINDOW_SIZE)
		(void)posix_fadvise(window->file.fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	return spw_window_verify(env, window);
}

int spw_window_peek(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		    uint64_t offset)
{
	size_t got = 0;
	int rc;

	if (atomic_load(&env->cancelled))
		return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
				     window->name);
	rc = spw_file_read(env, &window->file, data, size, window->source->skip + offset, &got);
	if (rc < 0)
		return rc;
	return got == size ? SPW_OK : changed(env, window);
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

	return spw_min(spw_min(room, distance + SPW_PAGE), window->source->size - offset);
}

int spw_window_fill(struct spw_env *env, struct spw_window *window)
{
	struct spw_buffer *buffer = &window->buffer;
	uint64_t offset = window->base + buffer->size;
	size_t size;
	int rc;

	if (offset >= window->source->size)
		return SPW_DONE;
	drop_taken(window);
	size = read_size(window, offset);
	rc = spw_buffer_grow(env, buffer, size);
	if (rc == SPW_OK)
		rc = spw_window_peek(env, window, buffer->data + buffer->size, size, offset);
	if (rc == SPW_OK)
		buffer->size += size;
	return rc;
}

void spw_window_close(struct spw_env *env, struct spw_window *window)
{
	spw_file_release(env, &window->file);
}

void spw_window_release(struct spw_env *env, struct spw_window *window)
{
	spw_window_close(env, window);
	spw_buffer_release(env, &window->buffer);
}
