/*
 * engine/task/child.c - feeding a command and draining it, in one thread.
 *
 * Whenever this side waits, it waits on all three pipes. So the command is never stuck
 * on a full pipe while the task is stuck on another.
 */
#include "engine/os/process.h"
#include "engine/os/spawn.h"
#include "engine/task/call.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define INPUT_SIZE (64 * SPW_KIB)
#define READ_SIZE (64 * SPW_KIB)
#define ERROR_LINE_LIMIT (8 * SPW_KIB)
#define COMPLAINT_SEPARATOR " | "
/* Between looks at the job's cancel flag. */
#define PATIENCE_MILLISECONDS 100

struct spw_child {
	spw_call *call;
	struct spw_spawn spawn;
	spw_text_fn *on_output;
	spw_text_fn *on_error_line;
	double timeout;
	bool ignore_status;

	double silence; /* the sum of the waits that ran out, so time spent suspended does not count
			 */
	struct spw_buffer input;
	struct spw_buffer output; /* an unfinished line */
	struct spw_buffer errors; /* the same */
	char name[160];
	char complaint[400]; /* the end of standard error, as one line */
};

static struct spw_env *env_of(const spw_child *child)
{
	return child->call->sink.env;
}

static int fail_system(spw_child *child, int cause, const char *what)
{
	return spw_error_system(&env_of(child)->error, cause, "%s '%s'", what, child->name);
}

static int fail_command(spw_child *child, const char *fate)
{
	struct spw_error *error = &env_of(child)->error;

	spw_error_format(error, SPW_ECRASHED, "'%s' %s%s%s", child->name, fate,
			 child->complaint[0] != '\0' ? ", after saying: " : "", child->complaint);
	spw_task_blame(child->call->task, NULL, error);
	return SPW_ECRASHED;
}

/* Appends to a string, and drops its start if there is no room. */
static void keep_end(char *text, size_t capacity, struct spw_slice more)
{
	size_t added = spw_min(more.size, capacity - 1);
	size_t length = strlen(text);
	size_t kept = spw_min(length, capacity - 1 - added);

	memmove(text, text + length - kept, kept);
	memcpy(text + kept, (const char *)more.data + more.size - added, added);
	text[kept + added] = '\0';
}

static int take_error_line(spw_child *child, struct spw_slice line)
{
	int rc = child->on_error_line != NULL ? child->on_error_line(child->call, line) : SPW_OK;

	if (rc != SPW_OK || line.size == 0)
		return rc < 0 ? rc : SPW_OK;
	if (child->complaint[0] != '\0')
		keep_end(child->complaint, sizeof(child->complaint),
			 spw_string(COMPLAINT_SEPARATOR));
	keep_end(child->complaint, sizeof(child->complaint), line);
	return SPW_OK;
}

static void drop_front(struct spw_buffer *buffer, size_t size)
{
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size);
}

/* Adds to the buffer, and closes the pipe at its end. SPW_DONE if nothing came. */
static int read_pipe(spw_child *child, int pipe, struct spw_buffer *buffer, size_t most)
{
	ssize_t got = read(child->spawn.ends[pipe], buffer->data + buffer->size, most);

	if (got < 0 && errno != EAGAIN && errno != EINTR)
		return fail_system(child, errno, "reading from");
	if (got == 0)
		spw_spawn_close(&child->spawn, pipe);
	buffer->size += got > 0 ? (size_t)got : 0;
	return got > 0 ? SPW_OK : SPW_DONE;
}

static int flush_errors(spw_child *child)
{
	struct spw_slice rest = spw_buffer_slice(&child->errors);

	child->errors.size = 0;
	return rest.size > 0 ? take_error_line(child, rest) : SPW_OK;
}

static int read_errors(spw_child *child)
{
	struct spw_buffer *errors = &child->errors;
	int rc = read_pipe(child, STDERR_FILENO, errors, ERROR_LINE_LIMIT - errors->size);
	size_t taken = 0;

	while (rc == SPW_OK) {
		const uint8_t *line = errors->data + taken;
		const uint8_t *end = memchr(line, '\n', errors->size - taken);

		if (end == NULL)
			break;
		rc = take_error_line(child, spw_bytes(line, (size_t)(end - line)));
		taken += (size_t)(end - line) + 1;
	}
	drop_front(errors, taken);
	return rc == SPW_OK && errors->size == ERROR_LINE_LIMIT ? flush_errors(child) : rc;
}

static int pass_output(spw_child *child, size_t size)
{
	int rc = SPW_OK;

	if (size > 0) {
		rc = child->on_output(child->call, spw_bytes(child->output.data, size));
		drop_front(&child->output, size);
	}
	return rc;
}

static int read_output(spw_child *child)
{
	struct spw_env *env = env_of(child);
	struct spw_buffer *output = &child->output;
	size_t unfinished = output->size;
	const uint8_t *last_end;
	int rc;

	if (unfinished > env->largest_record) {
		rc = spw_refuse_record(env, unfinished);
		spw_error_prefix(&env->error, "a line from '%s'", child->name);
		return rc;
	}
	rc = spw_buffer_grow(env, output, READ_SIZE);
	if (rc == SPW_OK)
		rc = read_pipe(child, STDOUT_FILENO, output, READ_SIZE);
	if (rc < 0)
		return rc;
	if (child->spawn.ends[STDOUT_FILENO] < 0)
		return pass_output(child, output->size);
	last_end = memrchr(output->data + unfinished, '\n', output->size - unfinished);
	return last_end != NULL ? pass_output(child, (size_t)(last_end + 1 - output->data))
				: SPW_OK;
}

static int write_input(spw_child *child, struct spw_slice *unsent)
{
	ssize_t written = spw_spawn_write(&child->spawn, *unsent);

	if (written >= 0)
		*unsent = spw_bytes((const uint8_t *)unsent->data + written,
				    unsent->size - (size_t)written);
	else if (errno == EPIPE)
		spw_spawn_close(&child->spawn, STDIN_FILENO);
	else if (errno != EAGAIN && errno != EINTR)
		return fail_system(child, errno, "writing to");
	return SPW_OK;
}

static int bear_silence(spw_child *child, int milliseconds)
{
	char fate[80];

	child->silence += milliseconds / 1000.0;
	if (child->timeout == 0 || child->silence < child->timeout)
		return SPW_OK;
	(void)snprintf(fate, sizeof(fate), "timed out: it neither read nor wrote for %g s",
		       child->timeout);
	return fail_command(child, fate);
}

/* Waits for a pipe, and serves each that is ready. Without `unsent`, its input must be closed. */
static int exchange(spw_child *child, struct spw_slice *unsent, int milliseconds)
{
	struct pollfd polls[SPW_STANDARD_STREAMS];
	int rc = spw_task_check_cancel(child->call->task);
	int ready;

	if (rc < 0)
		return rc;
	for (int i = 0; i < SPW_STANDARD_STREAMS; i++)
		polls[i] = (struct pollfd){ .fd = child->spawn.ends[i],
					    .events = i == STDIN_FILENO ? POLLOUT : POLLIN };
	ready = poll(polls, SPW_STANDARD_STREAMS, milliseconds);
	if (ready < 0)
		return errno == EINTR ? SPW_OK : fail_system(child, errno, "waiting for");
	if (ready == 0)
		return bear_silence(child, milliseconds);
	child->silence = 0;
	if (unsent != NULL && polls[STDIN_FILENO].revents != 0)
		rc = write_input(child, unsent);
	if (rc >= 0 && polls[STDOUT_FILENO].revents != 0)
		rc = read_output(child);
	if (rc >= 0 && polls[STDERR_FILENO].revents != 0)
		rc = read_errors(child);
	return rc < 0 ? rc : child->call->failure;
}

static int send(spw_child *child, struct spw_slice unsent)
{
	int rc = SPW_OK;

	while (rc == SPW_OK && unsent.size > 0 && child->spawn.ends[STDIN_FILENO] >= 0)
		rc = exchange(child, &unsent, PATIENCE_MILLISECONDS);
	return spw_call_note(child->call, rc);
}

static int send_buffered(spw_child *child)
{
	struct spw_slice buffered = spw_buffer_slice(&child->input);

	child->input.size = 0;
	return send(child, buffered);
}

int spw_child_write(spw_child *child, struct spw_slice bytes)
{
	struct spw_buffer *input = &child->input;

	if (SPW_UNLIKELY(input->size + bytes.size > INPUT_SIZE)) {
		int rc = send_buffered(child);

		if (rc < 0)
			return rc;
	}
	if (bytes.size > INPUT_SIZE)
		return send(child, bytes);
	if (bytes.size > 0)
		memcpy(input->data + input->size, bytes.data, bytes.size);
	input->size += bytes.size;
	return SPW_OK;
}

/* Standard error is not read to its end: something left in the background may hold it. */
static int await_exit(spw_child *child, int *status)
{
	int rc = SPW_OK;

	while (rc == SPW_OK && child->spawn.ends[STDOUT_FILENO] >= 0)
		rc = exchange(child, NULL, PATIENCE_MILLISECONDS);
	for (int pause = 1; rc == SPW_OK; pause = (int)spw_min(2 * pause, PATIENCE_MILLISECONDS)) {
		if (spw_process_has_ended(child->spawn.command, status)) {
			child->spawn.command = 0;
			return SPW_OK;
		}
		rc = exchange(child, NULL, pause);
	}
	return rc;
}

/* Reads no more than the pipe can have held when the command exited. */
static int read_last_errors(spw_child *child)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < 2 * READ_SIZE / ERROR_LINE_LIMIT && rc == SPW_OK; i++)
		rc = child->spawn.ends[STDERR_FILENO] >= 0 ? read_errors(child) : SPW_DONE;
	return rc < 0 ? rc : flush_errors(child);
}

static int judge(spw_child *child, int status)
{
	char fate[80];

	if (status == 0 || child->ignore_status)
		return SPW_OK;
	spw_process_describe(status, fate, sizeof(fate));
	return fail_command(child, fate);
}

int spw_child_finish(spw_child *child)
{
	int rc = send_buffered(child);
	int status = 0;

	spw_spawn_close(&child->spawn, STDIN_FILENO);
	if (rc == SPW_OK && child->spawn.command > 0)
		rc = await_exit(child, &status);
	if (rc == SPW_OK)
		rc = read_last_errors(child);
	return spw_call_note(child->call, rc < 0 ? rc : judge(child, status));
}

static void name_after(spw_child *child, const char *const *arguments)
{
	for (size_t i = 0; arguments[i] != NULL; i++) {
		size_t length = strlen(child->name);

		(void)snprintf(child->name + length, sizeof(child->name) - length, "%s%s",
			       i > 0 ? " " : "", arguments[i]);
	}
}

int spw_child_start(spw_call *call, const struct spw_command *command, spw_text_fn *on_output,
		    spw_child **result)
{
	struct spw_env *env = call->sink.env;
	spw_child *child;
	int cause;
	int rc;

	*result = NULL;
	if (command->arguments == NULL || command->arguments[0] == NULL || on_output == NULL)
		return spw_call_note(call, spw_error_set(&env->error, SPW_EINVAL,
							 "a command needs a program, and a "
							 "function for its output"));
	rc = spw_check_reserved(&env->error, command->reserved, sizeof(command->reserved));
	if (rc < 0)
		return spw_call_note(call, rc);
	child = spw_new(env, sizeof(*child));
	if (child == NULL)
		return spw_call_note(call, (int)env->error.code);
	*child = (spw_child){ .call = call,
			      .on_output = on_output,
			      .on_error_line = command->on_error_line,
			      .timeout = command->timeout,
			      .ignore_status = command->ignore_status };
	name_after(child, command->arguments);
	cause = spw_spawn_start(&child->spawn, command);
	if (cause != 0) {
		rc = fail_system(child, cause, "starting");
		spw_process_advise_on_limit(&env->error);
	}
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &child->input, INPUT_SIZE);
	if (rc == SPW_OK)
		rc = spw_buffer_reserve(env, &child->errors, ERROR_LINE_LIMIT);
	if (rc == SPW_OK)
		*result = child;
	else
		spw_child_free(child);
	return spw_call_note(call, rc);
}

void spw_child_free(spw_child *child)
{
	if (child == NULL)
		return;
	spw_spawn_release(&child->spawn);
	spw_buffer_release(env_of(child), &child->input);
	spw_buffer_release(env_of(child), &child->output);
	spw_buffer_release(env_of(child), &child->errors);
	spw_delete(env_of(child), child);
}
