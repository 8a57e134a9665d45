/*
 * formats/output/stream.c - an output that is written in place.
 *
 * Invariant: only poll() waits for the reader, a moment at a time, so that a cancellation
 * is seen however signals are set up. An inherited descriptor shares its flags with other
 * processes, so it is never made non-blocking.
 */
#include "formats/output/kind.h"
#include "spill/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define PIPE_SIZE (1 << 20) /* the most that Linux grants by default */
#define LARGEST_WRITE (256 * SPW_KIB)
#define WAIT_MILLISECONDS 100
#define REOPEN_MILLISECONDS 10
#define OPEN_FLAGS (O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

enum manner {
	WRITE_FREELY, /* it never waits for a reader */
	WRITE_SOCKET, /* which can be told not to, call by call */
	WRITE_WARILY, /* it may wait: write only the little that poll() promises room for */
};

struct stream {
	struct spw_output output;
	const char *name;
	int fd;
	bool owned;
	enum manner manner;
	struct spw_buffer buffer;
	struct spw_hasher *hasher; /* of the `size` bytes appended since the last seek */
	uint64_t size;
	uint64_t sent;      /* more than `size` while it passes over what it has sent */
	uint64_t sent_hash; /* valid meanwhile */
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
	struct pollfd wanted = { .fd = stream->fd, .events = POLLOUT };
	int rc;

	while ((rc = check_cancelled(stream)) == SPW_OK) {
		int ready = poll(&wanted, 1, WAIT_MILLISECONDS);

		if (ready > 0)
			break;
		if (ready < 0 && errno != EINTR)
			return failure(stream, errno);
	}
	return rc;
}

static ssize_t write_some(struct stream *stream, const uint8_t *data, size_t size)
{
	errno = spw_io_fault(stream->output.env, SPW_IO_WRITE, stream->name);
	if (errno != 0)
		return -1;
	if (stream->manner == WRITE_SOCKET)
		return send(stream->fd, data, size, MSG_DONTWAIT);
	if (stream->manner == WRITE_WARILY)
		size = spw_min(size, PIPE_BUF);
	return write(stream->fd, data, size);
}

static int write_all(struct stream *stream, const uint8_t *data, size_t size)
{
	bool full = false;

	while (size > 0) {
		int rc = full || stream->manner == WRITE_WARILY ? wait_for_room(stream) : SPW_OK;
		ssize_t written;

		if (rc < 0)
			return rc;
		written = write_some(stream, data, size);
		if (written == 0)
			return failure(stream, EIO);
		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return failure(stream, errno);
		full = written < (ssize_t)size;
		if (written < 0)
			continue;
		spw_hasher_add(stream->hasher, data, (size_t)written);
		stream->size += (size_t)written;
		stream->sent = stream->size;
		data += written;
		size -= (size_t)written;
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

	if (!stream->owned)
		return SPW_OK;
	stream->owned = false;
	return close(stream->fd) == 0 ? SPW_OK : failure(stream, errno);
}

static void stream_release(struct spw_output *output)
{
	struct stream *stream = (struct stream *)output;

	if (stream->owned)
		(void)close(stream->fd);
	spw_hasher_free(output->env, stream->hasher);
	spw_buffer_release(output->env, &stream->buffer);
}

/* A named pipe refuses to open until it has a reader. */
static int open_by_name(struct stream *stream)
{
	struct stat status;
	bool fifo = stat(stream->name, &status) == 0 && S_ISFIFO(status.st_mode);
	int rc = SPW_OK;

	while (rc == SPW_OK && (stream->fd = open(stream->name, OPEN_FLAGS)) < 0) {
		if (!fifo || errno != ENXIO)
			return failure(stream, errno);
		(void)poll(NULL, 0, REOPEN_MILLISECONDS);
		rc = check_cancelled(stream);
	}
	stream->owned = rc == SPW_OK;
	return rc;
}

/* Opening a pipe anew gives it flags of our own. Another user's pipe does not allow that. */
static bool reopen_pipe(struct stream *stream)
{
	char path[32];
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", stream->fd);
	fd = spw_io_fault(stream->output.env, SPW_IO_OPEN, path) != 0 ? -1 : open(path, OPEN_FLAGS);
	if (fd >= 0) {
		stream->fd = fd;
		stream->owned = true;
	}
	return fd >= 0;
}

static int adopt_descriptor(struct stream *stream, int fd)
{
	struct stat status;

	stream->fd = fd;
	if (fstat(fd, &status) != 0)
		return failure(stream, errno);
	if (S_ISSOCK(status.st_mode))
		stream->manner = WRITE_SOCKET;
	else if (S_ISFIFO(status.st_mode) ? !reopen_pipe(stream) : isatty(fd))
		stream->manner = WRITE_WARILY;
	return SPW_OK;
}

/* So that the reader has something to do while we fetch more. */
static void widen_pipe(int fd)
{
	int size = fcntl(fd, F_GETPIPE_SZ);

	if (size > 0 && size < PIPE_SIZE)
		(void)fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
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
	if (rc == SPW_OK)
		widen_pipe(stream->fd);
	return rc;
}
