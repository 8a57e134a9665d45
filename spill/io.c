#include "spill/env.h"
#include "spill/fs/local.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

int spw_io_fault(struct spw_env *env, enum spw_io_step step, const char *path)
{
	return env->io.fault != NULL ? env->io.fault(env->io.fault_argument, step, path) : 0;
}

void spw_io_fail(struct spw_env *env, int cause, const char *doing, const char *path)
{
	assert(cause > 0);
	if (spw_file_system_of(env, path) == NULL) {
		/* The rest of a URL may hold a password. */
		spw_error_format(&env->error, SPW_EIO,
				 "%s %.*s://...: paths with this scheme are not supported; "
				 "use a local path, s3://, hdfs:// or https://",
				 doing, (int)spw_scheme_length(path), path);
		env->error.system_error = EPROTONOSUPPORT;
		return;
	}
	if (env->network.reason.cause == cause && !spw_path_is_local(path)) {
		spw_error_format(&env->error, SPW_EIO, "%s %.500s: %s", doing, path,
				 env->network.reason.text);
		env->error.system_error = cause;
		return;
	}
	/* The whole of a path that is too long would crowd the cause out of the message. */
	spw_error_format_system(&env->error, cause, "%s %.*s", doing,
				cause == ENAMETOOLONG ? 2 * NAME_MAX : PATH_MAX, path);
	if (cause == ENOSPC || cause == EDQUOT)
		spw_error_advise(&env->error, "make room there and run the job again");
}

static const struct spw_file_system *system_of(const struct spw_file *file)
{
	assert(file->path != NULL);
	return file->system != NULL ? file->system : &spw_local_file_system;
}

int spw_try_open(struct spw_env *env, struct spw_file *file, const char *path, int flags,
		 mode_t mode)
{
	const struct spw_file_system *system = spw_file_system_of(env, path);
	int cause = system == NULL ? EPROTONOSUPPORT : spw_io_fault(env, SPW_IO_OPEN, path);

	*file = (struct spw_file){ .path = path, .system = system };
	if (cause == 0)
		cause = system->open(env, file, flags, mode);
	if (cause != 0)
		*file = (struct spw_file){ 0 };
	return cause;
}

bool spw_mirrored_path(const struct spw_env *env, const char *path, char url[PATH_MAX])
{
	size_t length = env->mirror != NULL && env->directory != NULL ? strlen(env->directory) : 0;

	return length > 0 && strncmp(path, env->directory, length) == 0 && path[length] == '/' &&
	       spw_path_join(url, env->mirror, path + length + 1) == 0;
}

void spw_file_pin(struct spw_env *env, struct spw_file *file, const struct spw_path_status *listed)
{
	if (system_of(file)->pin != NULL)
		system_of(file)->pin(env, file, listed);
}

void spw_file_expect(struct spw_env *env, struct spw_file *file, uint64_t offset, uint64_t size,
		     enum spw_expectation expectation)
{
	if (file->path != NULL && system_of(file)->expect != NULL)
		system_of(file)->expect(env, file, offset, size, expectation);
}

/* No name in a mirror is used twice. */
static int open_mirrored(struct spw_env *env, struct spw_file *file, const char *path)
{
	char url[PATH_MAX];
	int rc = spw_mirrored_path(env, path, url) ? spw_file_open(env, file, url, O_RDONLY)
						   : spw_io_result(env, ENOENT, "opening", path);

	if (rc == SPW_OK)
		spw_file_pin(env, file, NULL);
	return rc;
}

int spw_file_open(struct spw_env *env, struct spw_file *file, const char *path, int flags)
{
	char *copy = spw_format(env, "%s", path);
	int cause;

	if (copy == NULL)
		return (int)env->error.code;
	cause = spw_try_open(env, file, copy, flags, 0666);
	if (cause == 0)
		file->path_copy = copy;
	else
		spw_delete(env, copy);
	if (cause == ENOENT && (flags & O_ACCMODE) == O_RDONLY && env->mirror != NULL)
		return open_mirrored(env, file, path);
	return spw_io_result(env, cause, (flags & O_CREAT) ? "creating" : "opening", path);
}

static void forget(struct spw_env *env, struct spw_file *file)
{
	spw_delete(env, file->path_copy);
	*file = (struct spw_file){ 0 };
}

int spw_try_close(struct spw_env *env, struct spw_file *file)
{
	int cause = system_of(file)->commit(env, file);

	forget(env, file);
	return cause;
}

int spw_file_close(struct spw_env *env, struct spw_file *file)
{
	int rc = spw_io_result(env, system_of(file)->commit(env, file), "closing", file->path);

	forget(env, file);
	return rc;
}

void spw_file_release(struct spw_env *env, struct spw_file *file)
{
	if (file->path == NULL)
		return;
	system_of(file)->abort(env, file);
	forget(env, file);
}

int spw_try_examine_file(struct spw_env *env, struct spw_file *file, struct spw_path_status *status)
{
	int cause = spw_io_fault(env, SPW_IO_EXAMINE, file->path);

	return cause != 0 ? cause : system_of(file)->file_status(env, file, status);
}

int spw_file_examine(struct spw_env *env, struct spw_file *file, struct spw_path_status *status)
{
	return spw_io_result(env, spw_try_examine_file(env, file, status), "examining", file->path);
}

/* Moves what is left of a request, which also brings out the real error behind a short write. */
static int transfer_rest(struct spw_env *env, struct spw_request *request)
{
	struct spw_file *file = request->file;

	while ((size_t)request->result < request->size) {
		uint8_t *data = request->data + request->result;
		size_t left = request->size - (size_t)request->result;
		uint64_t offset = request->offset + (uint64_t)request->result;
		bool reads = request->step == SPW_IO_READ;
		size_t moved = 0;
		int cause = reads ? system_of(file)->read(env, file, data, left, offset, &moved)
				  : system_of(file)->write(env, file, data, left, offset, &moved);

		if (cause == 0 && moved == 0)
			return reads ? 0 : EIO;
		if (cause == 0) {
			request->result += (int64_t)moved;
		} else if (cause == EINVAL && file->direct) {
			/* Some file systems accept O_DIRECT and then refuse the transfer. */
			spw_file_set_direct(env, file, false);
			if (file->direct)
				return EINVAL;
		} else if (cause != EINTR) {
			return cause;
		}
	}
	return 0;
}

/* Returns 0 or an errno. A request that the kernel merely turned down is carried out here. */
static int complete(struct spw_env *env, struct spw_request *request)
{
	spw_io_abandon(env, request);
	if (request->result == -EINVAL || request->result == -EAGAIN || request->result == -EINTR)
		request->result = 0;
	return request->result < 0 ? (int)-request->result : transfer_rest(env, request);
}

void spw_io_start(struct spw_env *env, struct spw_request *request)
{
	request->result = -spw_io_fault(env, request->step, request->file->path);
	if (request->result == 0 && request->file->direct)
		spw_local_submit(env, request);
}

int spw_io_wait(struct spw_env *env, struct spw_request *request)
{
	int cause = complete(env, request);

	/* A request that was never started has no file. */
	if (cause == 0)
		return SPW_OK;
	return spw_io_result(env, cause, request->step == SPW_IO_READ ? "reading" : "writing",
			     request->file->path);
}

static int transfer_now(struct spw_env *env, struct spw_request *request)
{
	request->result = -spw_io_fault(env, request->step, request->file->path);
	return complete(env, request);
}

int spw_try_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		 uint64_t offset, size_t *got)
{
	struct spw_request request = {
		.file = file, .step = SPW_IO_READ, .data = data, .size = size, .offset = offset
	};
	int cause = transfer_now(env, &request);

	*got = cause != 0 ? 0 : (size_t)request.result;
	return cause;
}

int spw_file_read(struct spw_env *env, struct spw_file *file, void *data, size_t size,
		  uint64_t offset, size_t *got)
{
	int cause = spw_try_read(env, file, data, size, offset, got);

	return spw_io_result(env, cause, "reading", file->path);
}

int spw_try_read_start(struct spw_env *env, const char *path, void *data, size_t size, size_t *got)
{
	struct spw_file file;
	int cause = spw_try_open(env, &file, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);

	*got = 0;
	if (cause == 0)
		cause = spw_try_read(env, &file, data, size, 0, got);
	spw_file_release(env, &file);
	return cause;
}

int spw_try_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		  uint64_t offset)
{
	struct spw_request request = { .file = file,
				       .step = SPW_IO_WRITE,
				       .data = (uint8_t *)data,
				       .size = size,
				       .offset = offset };

	return transfer_now(env, &request);
}

int spw_file_write(struct spw_env *env, struct spw_file *file, const void *data, size_t size,
		   uint64_t offset)
{
	int cause = spw_try_write(env, file, data, size, offset);

	return spw_io_result(env, cause, "writing", file->path);
}

int spw_path_write(struct spw_env *env, const char *path, struct spw_slice bytes, uint64_t offset)
{
	struct spw_file file = { 0 };
	int rc = spw_file_open(env, &file, path, O_WRONLY | O_CREAT | O_NOFOLLOW);

	if (rc == SPW_OK)
		rc = spw_file_write(env, &file, bytes.data, bytes.size, offset);
	if (rc == SPW_OK)
		return spw_file_close(env, &file);
	spw_file_release(env, &file);
	return rc;
}

int spw_file_truncate(struct spw_env *env, struct spw_file *file, uint64_t size)
{
	return spw_io_result(env, spw_local_truncate(env, file, size), "writing", file->path);
}

int spw_file_sync(struct spw_env *env, struct spw_file *file)
{
	int cause = spw_io_fault(env, SPW_IO_SYNC, file->path);

	if (cause == 0 && system_of(file)->sync != NULL)
		cause = system_of(file)->sync(env, file);
	return spw_io_result(env, cause, "syncing", file->path);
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
