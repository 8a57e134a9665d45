/* formats/files/spool.c - copies of pipes and devices, which workers can divide and read again. */
#include "formats/files/input.h"
#include "spill/fs/local.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define CHUNK (256 * SPW_KIB)

/* Waits for some bytes. SPW_DONE at the end. */
static int read_some(struct spw_env *env, struct spw_file *stream, struct spw_buffer *chunk)
{
	while (!atomic_load(&env->cancelled)) {
		int cause = spw_local_read_stream(env, stream, chunk->data, CHUNK, &chunk->size);

		if (cause == 0)
			return chunk->size > 0 ? SPW_OK : SPW_DONE;
		if (cause != EAGAIN)
			return spw_io_result(env, cause, "reading", stream->path);
	}
	return spw_error_set(&env->error, SPW_ECANCELLED, "cancelled while reading %s",
			     stream->path);
}

/* Sets `torn` once it has taken bytes that the stream will not give again. */
static int copy_stream(struct spw_env *env, struct spw_file *stream, struct spw_file *copy,
		       bool *torn)
{
	struct spw_buffer chunk = { 0 };
	uint64_t offset = 0;
	int rc = spw_buffer_reserve(env, &chunk, CHUNK);

	/* A wider pipe lets its writer work on while we write. */
	spw_file_widen_pipe(stream, (int)CHUNK);
	while (rc == SPW_OK && (rc = read_some(env, stream, &chunk)) == SPW_OK) {
		*torn = true;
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
	struct spw_file standard = { .path = name, .fd = STDIN_FILENO };
	struct spw_file source = { 0 };
	int rc;

	if (file->standard)
		return copy_stream(env, &standard, copy, &file->torn);
	if (spw_remote_of(env, name) != NULL) {
		struct spw_fetch fetch = { .path = name, .file = copy };

		return spw_io_result(env, spw_remote_of(env, name)->fetch(env, &fetch), "reading",
				     name);
	}
	/* A blocking open would wait for a named pipe's writer, deaf to cancellation. */
	rc = spw_file_open(env, &source, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (rc == SPW_OK)
		rc = copy_stream(env, &source, copy, &file->torn);
	spw_file_release(env, &source);
	return rc;
}

/* Takes the first free name, as all of a job's inputs share the directory. */
static int create_copy(struct spw_env *env, size_t number, struct spw_file *copy,
		       char path[PATH_MAX])
{
	int cause = EEXIST;

	for (; cause == EEXIST; number++) {
		int rc = spw_path_format(env, path, "%s/input-%zu" SPW_SCRATCH_SUFFIX,
					 env->directory, number);

		if (rc < 0)
			return rc;
		cause = spw_try_open(env, copy, path, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
	}
	return spw_io_result(env, cause, "creating", path);
}

static int spool_file(struct spw_env *env, struct spw_input *input, size_t index)
{
	struct spw_input_file *file = spw_input_file(input, index);
	struct spw_file copy = { 0 };
	struct spw_path_status status;
	char path[PATH_MAX];
	size_t kept_path = 0;
	int rc;

	if (file->torn)
		return spw_error_set(&env->error, SPW_EIO,
				     "an earlier action failed part of the way through %s, "
				     "which cannot be read again; run the job again",
				     spw_input_text(input, file->name));
	rc = create_copy(env, index, &copy, path);
	if (rc == SPW_OK)
		rc = copy_file(env, input, file, &copy);
	if (rc == SPW_OK)
		rc = spw_input_keep_text(env, input, path, &kept_path);
	if (rc == SPW_OK)
		rc = spw_file_close(env, &copy);
	spw_file_release(env, &copy);
	if (rc < 0)
		return rc;
	/* Only now, since a network file system sets the times when it is closed. */
	rc = spw_io_result(env, spw_try_examine(env, path, SPW_KEEP_LINKS, &status), "examining",
			   path);
	if (rc < 0)
		return rc;
	spw_input_file_note(file, &status);
	file->path = kept_path;
	file->unspooled = false;
	file->torn = false;
	file->spooled = true;
	return SPW_OK;
}

int spw_input_spool(struct spw_env *env, struct spw_input *input)
{
	int rc = SPW_OK;

	for (size_t i = 0; rc == SPW_OK && i < spw_input_count(input); i++) {
		if (spw_input_file(input, i)->unspooled)
			rc = spool_file(env, input, i);
	}
	spw_input_lay_out(input, 0);
	return rc;
}
