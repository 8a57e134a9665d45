#include "formats/files/window.h"

#include "formats/files/copies.h"
#include "spill/fs/local.h"

#include <fcntl.h>
#include <time.h>

#define PAUSE_NANOSECONDS 2000000

int spw_window_verify(struct spw_env *env, struct spw_window *window)
{
	/* The decoder has checked the file that a copy came from. */
	if (spw_input_file_has_copy(window->source))
		return SPW_OK;
	return spw_input_file_verify(env, window->source, &window->file, window->name);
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
	if (source->unspooled || source->copy.state == SPW_COPY_WANTED)
		return spw_error_set(&env->error, SPW_EINVAL, "%s has not been %s", window->name,
				     source->unspooled ? "spooled" : "decoded");
	rc = spw_buffer_reserve(env, &window->buffer, 0);
	if (rc < 0)
		return rc;
	/* Without blocking, in case a named pipe has taken the file's place. */
	rc = spw_file_open(env, &window->file,
			   spw_input_file_has_copy(source)
				   ? spw_copy_path(env, source->copy.id).text
				   : spw_input_text(input, source->path),
			   O_RDONLY | O_NONBLOCK);
	if (rc < 0)
		return rc;
	if (horizon > offset + SPW_WINDOW_SIZE)
		spw_file_expect_sequential(&window->file);
	return spw_window_verify(env, window);
}

/* Gets fewer than `size` bytes only at the end. A copy that grows is waited for. */
static int read_at(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		   uint64_t offset, size_t *got)
{
	const struct spw_input_file *source = window->source;
	uint64_t start = spw_input_file_has_copy(source) ? source->copy.offset : source->skip;
	bool complete = source->copy.state != SPW_COPY_GROWING;

	while (!atomic_load(&env->cancelled)) {
		int rc = spw_file_read(env, &window->file, data, size, start + offset, got);

		if (rc < 0 || *got == size || complete)
			return rc;
		/* After the seal it reads once more, for what was written meanwhile. */
		rc = spw_copy_find_seal(env, source->copy.id, &complete);
		if (rc < 0)
			return rc;
		if (!complete)
			(void)nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS }, NULL);
	}
	return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
			     window->name);
}

int spw_window_peek(struct spw_env *env, struct spw_window *window, void *data, size_t size,
		    uint64_t offset)
{
	size_t got = 0;
	int rc = read_at(env, window, data, size, offset, &got);

	if (rc < 0)
		return rc;
	return got == size ? SPW_OK : spw_input_changed(env, window->name);
}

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

	return spw_min(spw_min(room, distance + SPW_PAGE), window->source->size - offset);
}

int spw_window_fill(struct spw_env *env, struct spw_window *window)
{
	struct spw_buffer *buffer = &window->buffer;
	uint64_t offset = window->base + buffer->size;
	size_t size, got = 0;
	int rc;

	if (offset >= window->source->size)
		return SPW_DONE;
	drop_taken(window);
	size = read_size(window, offset);
	rc = spw_buffer_grow(env, buffer, size);
	if (rc == SPW_OK)
		rc = read_at(env, window, buffer->data + buffer->size, size, offset, &got);
	if (rc < 0)
		return rc;
	if (got < size && window->source->copy.state != SPW_COPY_GROWING)
		return spw_input_changed(env, window->name);
	buffer->size += got;
	return got > 0 ? SPW_OK : SPW_DONE;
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
