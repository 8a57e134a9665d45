/* formats/files/spool.c - copies of pipes and devices, which workers can divide and read again. */
#include "formats/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define CHUNK (256 * SPW_KIB)
#define PATIENCE_MS 100 /* between looks at env->cancelled */

struct stream {
	int fd;
	const char *name;
	bool *torn;
};

/* Waits for some bytes. SPW_DONE at the end. */
static int read_some(struct spw_env *env, struct stream stream, struct spw_buffer *chunk)
{
	while (!atomic_load(&env->cancelled)) {
		struct pollfd watched = { .fd = stream.fd, .events = POLLIN };
		int ready = poll(&watched, 1, PATIENCE_MS);
		ssize_t got;

		if (ready == 0)
			continue;
		got = ready > 0 ? read(stream.fd, chunk->data, CHUNK) : -1;
		if (got >= 0) {
			chunk->size = (size_t)got;
			return got > 0 ? SPW_OK : SPW_DONE;
		}
		if (errno != EINTR && errno != EAGAIN)
			return spw_error_system(&env->error, errno, "reading %s", stream.name);
	}
	return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
			     stream.name);
}

static int copy_stream(struct spw_env *env, struct stream stream, struct spw_file *copy)
{
	struct spw_buffer chunk = { 0 };
	uint64_t offset = 0;
	int rc = spw_buffer_reserve(env, &chunk, CHUNK);

	/* A wider pipe lets its writer work on while we write. */
	(void)fcntl(stream.fd, F_SETPIPE_SZ, (int)CHUNK);
	while (rc == SPW_OK && (rc = read_some(env, stream, &chunk)) == SPW_OK) {
		*stream.torn = true;
		rc = spw_file_write(env, copy, chunk.data, chunk.size, offset);
		offset += chunk.size;
	}
	spw_buffer_release(env, &chunk);
	return rc < 0 ? rc : SPW_OK;
}

static int copy_file(struct spw_env *env, const struct spw_input *input,
		     struct spw_input_file *file, struct spw_file *copy)
{
	const char *name = spw_input_text(input, file->name);
	struct spw_file source = { 0 };
	int rc;

	if (file->standard)
		return copy_stream(env, (struct stream){ STDIN_FILENO, name, &file->torn }, copy);
	/* A blocking open would wait for a named pipe's writer, deaf to cancellation. */
	rc = spw_file_open(env, &source, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (rc == SPW_OK)
		rc = copy_stream(env, (struct stream){ source.fd, name, &file->torn }, copy);
	spw_file_release(env, &source);
	return rc;
}

/* Takes the first free name, as all of a job's inputs share the directory. */
static int create_copy(struct spw_env *env, size_t number, struct spw_file *copy)
{
	for (;; number++) {
		char *path =
			spw_format(env, "%s/input-%zu" SPW_SCRATCH_SUFFIX, env->directory, number);
		int rc;

		if (path == NULL)
			return (int)env->error.code;
		if (access(path, F_OK) == 0)
			rc = SPW_DONE;
		else
			rc = spw_file_open(env, copy, path, O_WRONLY | O_CREAT | O_EXCL);
		spw_delete(env, path);
		if (rc != SPW_DONE)
			return rc;
	}
}

static int spool_file(struct spw_env *env, struct spw_input *input, size_t index)
{
	struct spw_input_file *file = &spw_input_files(input)[index];
	struct spw_file copy = { 0 };
	struct stat status;
	size_t path = 0;
	int rc;

	if (file->torn)
		return spw_error_set(&env->error, SPW_EIO,
				     "an earlier action failed part of the way through %s, "
				     "which cannot be read again; run the job again",
				     spw_input_text(input, file->name));
	rc = create_copy(env, index, &copy);
	if (rc == SPW_OK)
		rc = copy_file(env, input, file, &copy);
	if (rc == SPW_OK)
		rc = spw_input_keep_text(env, input, copy.path, &path);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &copy);
	spw_file_release(env, &copy);
	if (rc < 0)
		return rc;
	/* Only now, since a network file system sets the times when it is closed. */
	if (stat(spw_input_text(input, path), &status) != 0)
		return spw_error_system(&env->error, errno, "examining %s",
					spw_input_text(input, path));
	spw_input_file_note(file, &status);
	file->path = path;
	file->unspooled = false;
	file->torn = false;
	file->spooled = true;
	return SPW_OK;
}

int spw_input_spool(struct spw_env *env, struct spw_input *input)
{
	int rc = SPW_OK;

	for (size_t i = 0; rc == SPW_OK && i < spw_input_count(input); i++) {
		if (spw_input_files(input)[i].unspooled)
			rc = spool_file(env, input, i);
	}
	spw_input_lay_out(input, 0);
	return rc;
}
