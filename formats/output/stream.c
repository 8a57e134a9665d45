/*
 * formats/output/stream.c - an output that is written in place.
 *
 * Invariant: only poll() waits for the reader, a moment at a time, so that a cancellation
 * is seen however signals are set up. An inherited descriptor shares its flags with other
 * processes, so it is never made non-blocking.
 */
#include "formats/output/kind.h"
#include "formats/output/output.h"
#include "spill/fs/local.h"
#include "spill/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PIPE_SIZE (1 << 20) /* the most that Linux grants by default */
#define LARGEST_WRITE (256 * SPW_KIB)
#define REOPEN_NANOSECONDS 10000000
#define OPEN_FLAGS (O_WRONLY | O_NONBLOCK | O_NOCTTY)

enum manner {
	WRITE_FREELY, /* it never waits for a reader */
	WRITE_SOCKET, /* it can be told not to wait, call by call */
	WRITE_WARILY, /* it may wait: write only the little that poll() promises room for */
};

struct stream {
	struct spw_output output;
	const char *name;
	struct spw_file file;
	bool owned; /* the descriptor is ours to close, and not inherited */
	enum manner manner;
	struct spw_buffer buffer;
	struct spw_hasher *hasher; /* of the `size` bytes appended since the last seek */
	uint64_t size;
	uint64_t sent;      /* above `size` after a seek, until the same bytes have come again */
	uint64_t sent_hash; /* of those `sent` bytes, while they come again */
};

static int failure(struct stream *stream, int number)
{
	struct spw_error *error = &stream->output.env->error;

	if (number == EPIPE || number == ECONNRESET)
		return spw_error_set(error, SPW_EPIPE, "the reader of %s went away", stream->name);
	return spw_error_system(error, number, "writing %s", stream->name);
}

static int check_cancelled(struct stream *stream)
{
	struct spw_env *env = stream->output.env;

	if (!atomic_load(&env->cancelled))
		return SPW_OK;
	return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while writing %s",
			     stream->name);
}

static int wait_for_room(struct stream *stream)
{
	int rc;

	while ((rc = check_cancelled(stream)) == SPW_OK) {
		int cause = spw_local_await_room(&stream->file);

		if (cause != EAGAIN)
			return cause == 0 ? SPW_OK : failure(stream, cause);
	}
	return rc;
}

/* Returns 0 or an errno. */
static int write_some(struct stream *stream, const uint8_t *data, size_t size, size_t *written)
{
	struct spw_env *env = stream->output.env;

	if (stream->manner == WRITE_SOCKET)
		return spw_local_write_socket(env, &stream->file, data, size, written);
	if (stream->manner == WRITE_WARILY)
		size = spw_min(size, PIPE_BUF);
	return spw_local_write_stream(env, &stream->file, data, size, written);
}

static int write_all(struct stream *stream, const uint8_t *data, size_t size)
{
	bool full = false;

	while (size > 0) {
		int rc = full || stream->manner == WRITE_WARILY ? wait_for_room(stream) : SPW_OK;
		size_t written;
		int cause;

		if (rc < 0)
			return rc;
		cause = write_some(stream, data, size, &written);
		if (cause == 0 && written == 0)
			cause = EIO;
		if (cause != 0 && cause != EAGAIN)
			return failure(stream, cause);
		full = written < size;
		spw_hasher_add(stream->hasher, data, written);
		stream->size += written;
		stream->sent = stream->size;
		data += written;
		size -= written;
	}
	return SPW_OK;
}

/* Holds SIGPIPE back in this thread, and takes away one that the writing raised. */
static int write_without_signal(struct stream *stream, const uint8_t *data, size_t size)
{
	const struct timespec at_once = { 0 };
	sigset_t broken_pipe, mask, pending;
	bool was_pending;
	int rc;

	(void)sigemptyset(&broken_pipe);
	(void)sigaddset(&broken_pipe, SIGPIPE);
	(void)pthread_sigmask(SIG_BLOCK, &broken_pipe, &mask);
	was_pending = sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
	rc = write_all(stream, data, size);
	if (!was_pending)
		(void)sigtimedwait(&broken_pipe, NULL, &at_once);
	(void)pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return rc;
}

static int came_out_differently(struct stream *stream)
{
	return spw_error_set(&stream->output.env->error, SPW_EDATA,
			     "what was already written to %s came out differently when it was "
			     "computed again; discard it and run the job again",
			     stream->name);
}

static int stream_seek(struct spw_output *output, uint32_t part, uint64_t size)
{
	struct stream *stream = (struct stream *)output;

	if (part > 0 || size > 0)
		return SPW_DONE;
	if (stream->size == stream->sent)
		stream->sent_hash = spw_hasher_value(stream->hasher);
	spw_hasher_reset(stream->hasher);
	stream->size = 0;
	return SPW_OK;
}

static uint8_t *stream_room(struct spw_output *output, size_t *size)
{
	*size = output->buffer_size;
	return ((struct stream *)output)->buffer.data;
}

static int stream_advance(struct spw_output *output, size_t size)
{
	struct stream *stream = (struct stream *)output;
	size_t repeated = spw_min(size, stream->sent - stream->size);

	if (repeated > 0) {
		spw_hasher_add(stream->hasher, stream->buffer.data, repeated);
		if (stream->size + repeated == stream->sent &&
		    spw_hasher_value(stream->hasher) != stream->sent_hash)
			return came_out_differently(stream);
		stream->size += repeated;
	}
	return write_without_signal(stream, stream->buffer.data + repeated, size - repeated);
}

static uint64_t stream_size(const struct spw_output *output)
{
	return ((const struct stream *)output)->size;
}

static int stream_finish(struct spw_output *output, struct spw_output_identity *identity)
{
	struct stream *stream = (struct stream *)output;

	(void)identity;
	return stream->size < stream->sent ? came_out_differently(stream) : SPW_OK;
}

static int stream_publish(struct spw_output *output)
{
	struct stream *stream = (struct stream *)output;
	int cause = stream->owned ? spw_try_close(output->env, &stream->file) : 0;

	return cause == 0 ? SPW_OK : failure(stream, cause);
}

static void stream_release(struct spw_output *output)
{
	struct stream *stream = (struct stream *)output;

	if (stream->owned)
		spw_file_release(output->env, &stream->file);
	spw_hasher_free(output->env, stream->hasher);
	spw_buffer_release(output->env, &stream->buffer);
}

static int open_by_name(struct stream *stream)
{
	const struct timespec pause = { .tv_nsec = REOPEN_NANOSECONDS };
	struct spw_env *env = stream->output.env;
	struct spw_path_status status;
	int rc = spw_path_examine(env, stream->name, SPW_FOLLOW_LINKS, &status);

	stream->owned = true;
	while (rc == SPW_OK) {
		int cause = spw_try_open(env, &stream->file, stream->name, OPEN_FLAGS, 0);

		/* A named pipe refuses to open until it has a reader. */
		if (cause != ENXIO || status.kind != SPW_PATH_PIPE)
			return cause == 0 ? SPW_OK : failure(stream, cause);
		(void)nanosleep(&pause, NULL);
		rc = check_cancelled(stream);
	}
	return rc;
}

/* Opening a pipe anew gives it flags of our own. Another user's pipe does not allow that. */
static bool reopen_pipe(struct stream *stream)
{
	struct spw_file file;
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", stream->file.fd);
	if (spw_try_open(stream->output.env, &file, path, OPEN_FLAGS, 0) != 0)
		return false;
	stream->file.fd = file.fd;
	stream->owned = true;
	return true;
}

static int adopt_descriptor(struct stream *stream, int fd)
{
	struct spw_path_status status;
	int rc;

	stream->file = (struct spw_file){ .path = stream->name, .fd = fd };
	rc = spw_file_examine(stream->output.env, &stream->file, &status);
	if (rc < 0)
		return rc;
	if (status.kind == SPW_PATH_SOCKET)
		stream->manner = WRITE_SOCKET;
	else if (status.kind == SPW_PATH_PIPE ? !reopen_pipe(stream) : isatty(fd))
		stream->manner = WRITE_WARILY;
	return SPW_OK;
}

int spw_stream_output_open(struct spw_output **output, const struct spw_output *base,
			   const struct spw_target *target)
{
	static const struct spw_output_ops ops = {
		.seek = stream_seek,
		.room = stream_room,
		.advance = stream_advance,
		.size = stream_size,
		.finish = stream_finish,
		.publish = stream_publish,
		.release = stream_release,
	};
	struct spw_env *env = base->env;
	struct stream *stream = spw_new(env, sizeof(*stream));
	const char *path = base->destination->path;
	int rc;

	if (stream == NULL)
		return (int)env->error.code;
	*output = &stream->output;
	stream->output = *base;
	stream->output.ops = &ops;
	stream->output.buffer_size = spw_min(4 * base->buffer_size, LARGEST_WRITE);
	stream->name = path != NULL ? path : "standard output";
	stream->hasher = spw_hasher_new(env);
	if (stream->hasher == NULL)
		return (int)env->error.code;
	rc = spw_buffer_reserve(env, &stream->buffer, stream->output.buffer_size);
	if (rc < 0)
		return rc;
	rc = target->descriptor >= 0 ? adopt_descriptor(stream, target->descriptor)
				     : open_by_name(stream);
	/* In a wider pipe the reader has something to do while we fetch more. */
	if (rc == SPW_OK)
		spw_file_widen_pipe(&stream->file, PIPE_SIZE);
	return rc;
}
