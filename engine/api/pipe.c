/* engine/api/pipe.c - the transformation that passes each partition through a command. */
#include "engine/api/build.h"
#include "engine/task/call.h"

#include <spillway/pipe.h>

/* A command as plain bytes. */
struct packed_command {
	double timeout;
	uint32_t argument_count;
	uint32_t variable_count;
	uint32_t inherits_variables;
	uint32_t ignore_status;
	char strings[]; /* the arguments, the variables and the directory */
};

static int emit_lines(spw_call *call, struct spw_slice text)
{
	const char *end = (const char *)text.data + text.size;
	int rc = SPW_OK;

	for (const char *line = text.data; line < end && rc == SPW_OK;) {
		const char *line_end = memchr(line, '\n', (size_t)(end - line));
		size_t size = (size_t)((line_end != NULL ? line_end : end) - line);

		rc = spw_emit(call, spw_bytes(line, size), spw_bytes(NULL, 0));
		line += size + 1;
	}
	return rc;
}

/* Fills a list that is all NULL, and returns the next string. */
static const char *unpack_list(const char **list, size_t count, const char *strings)
{
	for (size_t i = 0; i < count; i++) {
		list[i] = strings;
		strings += strlen(strings) + 1;
	}
	return strings;
}

static int pipe_begin(spw_call *call)
{
	const struct packed_command *packed = spw_config(call);
	struct spw_command command = { .timeout = packed->timeout,
				       .ignore_status = packed->ignore_status,
				       .on_error_line = (spw_text_fn *)call->function.code };
	size_t count = (size_t)packed->argument_count + 1 + packed->variable_count + 1;
	const char **arguments = spw_new(call->sink.env, count * sizeof(*arguments));
	const char **variables;
	const char *next;
	int rc;

	if (arguments == NULL)
		return (int)call->sink.env->error.code;
	variables = arguments + packed->argument_count + 1;
	next = unpack_list(arguments, packed->argument_count, packed->strings);
	command.directory = unpack_list(variables, packed->variable_count, next);
	command.arguments = arguments;
	command.environment = packed->inherits_variables ? NULL : variables;
	rc = spw_child_start(call, &command, emit_lines, call->state);
	spw_delete(call->sink.env, (void *)arguments);
	return rc;
}

static spw_child *child_of(const spw_call *call)
{
	return *(spw_child **)call->state;
}

static int pipe_push(spw_call *call, struct spw_record *records, size_t count)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		rc = spw_child_write(child_of(call), records[i].key);
		if (rc == SPW_OK)
			rc = spw_child_write(child_of(call), spw_string("\n"));
	}
	return rc;
}

static int pipe_end(spw_call *call)
{
	return call->satisfied ? SPW_OK : spw_child_finish(child_of(call));
}

static void pipe_release(spw_call *call)
{
	spw_child_free(child_of(call));
}

static uint32_t length_of(const char *const *list)
{
	uint32_t count = 0;

	while (list != NULL && list[count] != NULL)
		count++;
	return count;
}

static int pack_list(struct spw_env *env, struct spw_buffer *config, const char *const *list)
{
	int rc = SPW_OK;

	for (; list != NULL && *list != NULL && rc == SPW_OK; list++)
		rc = spw_buffer_append(env, config, *list, strlen(*list) + 1);
	return rc;
}

static int pack(struct spw_env *env, struct spw_buffer *config, const struct spw_command *command)
{
	const char *directory[] = { command->directory != NULL ? command->directory : ".", NULL };
	const struct packed_command packed = {
		.timeout = command->timeout,
		.argument_count = length_of(command->arguments),
		.variable_count = length_of(command->environment),
		.inherits_variables = command->environment == NULL,
		.ignore_status = command->ignore_status,
	};
	int rc = spw_buffer_append(env, config, &packed, sizeof(packed));

	if (rc == SPW_OK)
		rc = pack_list(env, config, command->arguments);
	if (rc == SPW_OK)
		rc = pack_list(env, config, command->environment);
	return rc < 0 ? rc : pack_list(env, config, directory);
}

spw_dataset *spw_pipe(spw_dataset *input, const struct spw_command *command)
{
	static const struct spw_operator operation = {
		.name = "pipe", .push = pipe_push, .begin = pipe_begin, .end = pipe_end
	};
	struct spw_closure closure = { .state_size = sizeof(spw_child *),
				       .release = pipe_release,
				       .whole_partitions = true };
	struct spw_function function = { .operation = &operation };
	struct spw_buffer config = { 0 };
	spw_dataset *dataset = NULL;

	if (command == NULL || length_of(command->arguments) == 0)
		return spw_refuse(spw_job_of(input), "a pipe needs a command");
	if (input == NULL || SPW_REFUSE_RESERVED(input->job, command))
		return NULL;
	function.code = (spw_code *)command->on_error_line;
	if (pack(&input->job->env, &config, command) == SPW_OK) {
		closure.config = config.data;
		closure.config_size = config.size;
		dataset = spw_apply(input, function, &closure, SPW_CHANGES_KEYS);
	}
	spw_buffer_release(&input->job->env, &config);
	return dataset;
}
