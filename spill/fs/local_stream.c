/* spill/fs/local_stream.c - pipes, sockets and devices, which have no offsets and may block. */
#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define WAIT_MILLISECONDS 100

static int wait_for(struct spw_file *stream, short events)
{
	struct pollfd watched = { .fd = stream->fd, .events = events };
	int ready = poll(&watched, 1, WAIT_MILLISECONDS);

	assert(spw_file_is_local(stream));
	if (ready > 0)
		return 0;
	return ready == 0 || errno == EINTR ? EAGAIN : errno;
}

static int outcome_of(ssize_t result, size_t *moved)
{
	if (result < 0)
		return errno == EINTR ? EAGAIN : errno;
	*moved = (size_t)result;
	return 0;
}

int spw_local_read_stream(struct spw_env *env, struct spw_file *stream, void *data, size_t size,
			  size_t *moved)
{
	int cause = wait_for(stream, POLLIN);

	*moved = 0;
	if (cause == 0)
		cause = spw_io_fault(env, SPW_IO_READ, stream->path);
	return cause != 0 ? cause : outcome_of(read(stream->fd, data, size), moved);
}

int spw_local_await_room(struct spw_file *stream)
{
	return wait_for(stream, POLLOUT);
}

int spw_local_write_stream(struct spw_env *env, struct spw_file *stream, const void *data,
			   size_t size, size_t *moved)
{
	int cause = spw_io_fault(env, SPW_IO_WRITE, stream->path);

	*moved = 0;
	return cause != 0 ? cause : outcome_of(write(stream->fd, data, size), moved);
}

int spw_local_write_socket(struct spw_env *env, struct spw_file *stream, const void *data,
			   size_t size, size_t *moved)
{
	int cause = spw_io_fault(env, SPW_IO_WRITE, stream->path);

	*moved = 0;
	return cause != 0 ? cause : outcome_of(send(stream->fd, data, size, MSG_DONTWAIT), moved);
}

int spw_local_skip_to_end(struct spw_file *file, uint64_t *offset)
{
	off_t before = lseek(file->fd, 0, SEEK_CUR);

	if (before < 0 || lseek(file->fd, 0, SEEK_END) < 0)
		return errno;
	*offset = (uint64_t)before;
	return 0;
}

bool spw_local_is_writable(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

int spw_local_close_on_exec(int fd)
{
	return fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 ? 0 : errno;
}

void spw_file_widen_pipe(struct spw_file *stream, int size)
{
	int present = fcntl(stream->fd, F_GETPIPE_SZ);

	if (present > 0 && present < size)
		(void)fcntl(stream->fd, F_SETPIPE_SZ, size);
}
