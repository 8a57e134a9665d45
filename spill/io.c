#include "spill/env.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small, because all processes on the machine share fs.aio-max-nr. */
#define QUEUE_DEPTH 64

int spw_io_fault(struct spw_env *env, enum spw_io_step step, const char *path)
{
	return env->io.fault != NULL ? env->io.fault(env->io.fault_argument, step, path) : 0;
}

/* True if the hook fails the step; errno then says how. */
static bool faulted(struct spw_env *env, enum spw_io_step step, const char *path)
{
	errno = spw_io_fault(env, step, path);
	return errno != 0;
}

static int failure(struct spw_env *env, int number, const char *doing, const char *path)
{
	spw_error_format_system(&env->error, number, "%s %s", doing, path);
	if (number == ENOSPC || number == EDQUOT)
		spw_error_advise(&env->error, "make room there and run the job again");
	return SPW_EIO;
}

void spw_io_release(struct spw_env *env)
{
	if (env->io.context != NULL)
		(void)io_destroy(env->io.context);
	env->io.context = NULL;
}

int spw_file_open(struct spw_env *env, struct spw_file *file, const char *path, int flags)
{
	int fd = faulted(env, SPW_IO_OPEN, path) ? -1 : open(path, flags | O_CLOEXEC, 0666);

	if (fd < 0)
		return failure(env, errno, (flags & O_CREAT) ? "creating" : "opening", path);
	*file = (struct spw_file){ .path = spw_format(env, "%s", path), .fd = fd };
	if (file->path == NULL) {
		(void)close(fd);
		return (int)env->error.code;
	}
	return SPW_OK;
}

int spw_file_close(struct spw_env *env, struct spw_file *file)
{
	int rc = close(file->fd) == 0 ? SPW_OK : failure(env, errno, "closing", file->path);

	spw_delete(env, file->path);
	*file = (struct spw_file){ 0 };
	return rc;
}

void spw_file_release(struct spw_env *env, struct spw_file *file)
{
	if (file->path == NULL)
		return;
	(void)close(file->fd);
	spw_delete(env, file->path);
	*file = (struct spw_file){ 0 };
}

int spw_file_stat(struct spw_env *env, struct spw_file *file, struct stat *status)
{
	return fstat(file->fd, status) == 0 ? SPW_OK : failure(env, errno, "examining", file->path);
}

void spw_file_set_direct(struct spw_env *env, struct spw_file *file, bool direct)
{
	if (direct == file->direct || (direct && faulted(env, SPW_IO_DIRECT, file->path)))
		return;
	if (fcntl(file->fd, F_SETFL, direct ? O_DIRECT : 0) == 0)
		file->direct = direct;
}

static int transfer_failure(struct spw_env *env, const struct spw_request *request, int number)
{
	const char *doing = request->step == SPW_IO_READ ? "reading" : "writing";

	return failure(env, number, doing, request->file->path);
}

/* Moves what is left of a request, which also brings out the real error behind a short write. */
static int transfer_rest(struct spw_env *env, struct spw_request *request)
{
	struct spw_file *file = request->file;

	while ((size_t)request->result < request->size) {
		uint8_t *data = request->data + request->result;
		size_t left = request->size - (size_t)request->result;
		off_t offset = (off_t)request->offset + request->result;
		ssize_t moved = request->step == SPW_IO_READ ? pread(file->fd, data, left, offset)
							     : pwrite(file->fd, data, left, offset);

		if (moved > 0) {
			request->result += moved;
		} else if (moved == 0) {
			return request->step == SPW_IO_READ ? SPW_OK
							    : transfer_failure(env, request, EIO);
		} else if (errno == EINVAL && file->direct) {
			/* Some file systems accept the flag and then refuse the transfer. */
			spw_file_set_direct(env, file, false);
			if (file->direct)
				return transfer_failure(env, request, EINVAL);
		} else if (errno != EINTR) {
			return transfer_failure(env, request, errno);
		}
	}
	return SPW_OK;
}

static bool has_context(struct spw_env *env)
{
	struct spw_io *io = &env->io;

	if (io->context == NULL && !io->context_refused)
		io->context_refused = faulted(env, SPW_IO_AIO_SETUP, "") ||
				      io_setup(QUEUE_DEPTH, &io->context) != 0;
	return !io->context_refused;
}

/* Waits for at least one completion, of any request. Returns a negated errno. */
static int reap(struct spw_env *env)
{
	struct io_event events[QUEUE_DEPTH];
	int count = io_getevents(env->io.context, 1, QUEUE_DEPTH, events, NULL);

	for (int i = 0; i < count; i++) {
		struct spw_request *request = events[i].data;

		request->in_flight = false;
		request->result = (int64_t)events[i].res;
		env->io.in_flight--;
	}
	return count >= 0 || count == -EINTR ? 0 : count;
}

void spw_io_start(struct spw_env *env, struct spw_request *request)
{
	struct iocb *control = &request->control;
	struct spw_file *file = request->file;
	long long offset = (long long)request->offset;

	request->result = -spw_io_fault(env, request->step, file->path);
	if (request->result < 0 || !file->direct || !has_context(env))
		return;
	if (env->io.in_flight == QUEUE_DEPTH && reap(env) < 0)
		return;
	if (request->step == SPW_IO_READ)
		io_prep_pread(control, file->fd, request->data, request->size, offset);
	else
		io_prep_pwrite(control, file->fd, request->data, request->size, offset);
	control->data = request;
	/* A request that is not accepted is simply left for spw_io_wait() to carry out. */
	request->in_flight = io_submit(env->io.context, 1, &control) == 1;
	env->io.in_flight += request->in_flight;
}

void spw_io_abandon(struct spw_env *env, struct spw_request *request)
{
	while (request->in_flight) {
		int rc = reap(env);

		if (rc < 0) {
			request->in_flight = false;
			request->result = rc;
		}
	}
}

int spw_io_wait(struct spw_env *env, struct spw_request *request)
{
	spw_io_abandon(env, request);
	if (request->result == -EINVAL || request->result == -EAGAIN || request->result == -EINTR)
		request->result = 0;
	if (request->result < 0)
		return transfer_failure(env, request, (int)-request->result);
	return transfer_rest(env, request);
}

static int transfer_now(struct spw_env *env, struct spw_request *request)
{
	request->result = -spw_io_fault(env, request->step, request->file->path);
	return spw_io_wait(env, request);
}

int spw_file_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		  uint64_t offset, size_t *got)
{
	struct spw_request request = {
		.file = file, .step = SPW_IO_READ, .data = data, .size = size, .offset = offset
	};
	int rc = transfer_now(env, &request);

	*got = rc < 0 ? 0 : (size_t)request.result;
	return rc;
}

int spw_file_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		   uint64_t offset)
{
	struct spw_request request = { .file = file,
				       .step = SPW_IO_WRITE,
				       .data = (uint8_t *)data,
				       .size = size,
				       .offset = offset };

	return transfer_now(env, &request);
}

int spw_file_truncate(struct spw_env *env, struct spw_file *file, uint64_t size)
{
	if (faulted(env, SPW_IO_WRITE, file->path) || ftruncate(file->fd, (off_t)size) != 0)
		return failure(env, errno, "writing", file->path);
	return SPW_OK;
}

/* Never retried: Linux reports a lost write once, and the second sync would succeed. */
int spw_file_sync(struct spw_env *env, struct spw_file *file)
{
	if (faulted(env, SPW_IO_SYNC, file->path) || fdatasync(file->fd) != 0)
		return failure(env, errno, "syncing", file->path);
	return SPW_OK;
}

static void advise_fork(struct spw_buffer *buffer, int advice)
{
	if (buffer->data != NULL)
		(void)madvise(buffer->data, buffer->capacity + SPW_PADDING, advice);
}

int spw_io_buffer_reserve(struct spw_env *env, struct spw_buffer *buffer, size_t capacity)
{
	int rc = spw_buffer_reserve(env, buffer, spw_max(capacity, SPW_MAPPED_SIZE));

	advise_fork(buffer, MADV_DONTFORK);
	return rc;
}

void spw_io_buffer_release(struct spw_env *env, struct spw_buffer *buffer)
{
	advise_fork(buffer, MADV_DOFORK);
	spw_buffer_release(env, buffer);
}

int spw_directory_sync(struct spw_env *env, const char *path)
{
	struct spw_file directory;
	int rc = spw_file_open(env, &directory, path, O_RDONLY | O_DIRECTORY);

	if (rc < 0)
		return rc;
	/* EINVAL: this file system has no such thing as syncing a directory. */
	if (faulted(env, SPW_IO_SYNC, path) || (fsync(directory.fd) != 0 && errno != EINVAL))
		rc = failure(env, errno, "syncing", path);
	spw_file_release(env, &directory);
	return rc;
}

int spw_path_rename(struct spw_env *env, const char *from, const char *to)
{
	if (faulted(env, SPW_IO_RENAME, to) || rename(from, to) != 0)
		return failure(env, errno, "replacing", to);
	return SPW_OK;
}

int spw_path_remove(struct spw_env *env, const char *path)
{
	if (!faulted(env, SPW_IO_REMOVE, path) && remove(path) == 0)
		return SPW_OK;
	return errno == ENOENT ? SPW_DONE : failure(env, errno, "removing", path);
}
