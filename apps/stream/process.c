#include "apps/stream/process.h"

#include "apps/stream/reports.h"

#include <assert.h>

int process_start(spw_call *call, struct process *process, const struct program *program,
		  const struct protocol *protocol, spw_text_fn *on_output)
{
	const struct task *task = spw_state(call);
	struct spw_command command = {
		.arguments = (const char *const *)program->arguments.items,
		.environment = (const char *const *)task->environment.items,
		.directory = task->directory,
		.timeout = streaming.timeout,
		.ignore_status = streaming.ignores_status,
		.on_error_line = take_error_line,
	};

	assert(!process->child && process->pending_size == 0);
	process->protocol = protocol;
	return spw_child_start(call, &command, on_output, &process->child);
}

static int flush_pending(struct process *process)
{
	struct spw_slice pending = spw_bytes(process->pending, process->pending_size);

	process->pending_size = 0;
	return spw_child_write(process->child, pending);
}

int process_write(struct process *process, struct spw_slice bytes)
{
	int result = flush_pending(process);

	return result < 0 ? result : spw_child_write(process->child, bytes);
}

int process_send(struct process *process, struct spw_record pair)
{
	const struct protocol *protocol = process->protocol;
	struct spw_slice key = { pair.key.data, protocol->sends_keys ? pair.key.size : 0 };
	struct spw_slice value = { pair.value.data, protocol->sends_values ? pair.value.size : 0 };
	size_t size = key.size + protocol->joiner.size + value.size + 1;
	char *line = process->pending + process->pending_size;

	assert(process->child);
	if (size > sizeof(process->pending) - process->pending_size) {
		const struct spw_slice parts[] = { key, protocol->joiner, value, spw_string("\n") };
		int result = SPW_OK;

		for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]) && result == SPW_OK; i++)
			result = process_write(process, parts[i]);
		return result;
	}
	*put_bytes(put_bytes(put_bytes(line, key), protocol->joiner), value) = '\n';
	process->pending_size += size;
	return SPW_OK;
}

int process_finish(struct process *process)
{
	int result = flush_pending(process);

	if (result == SPW_OK)
		result = spw_child_finish(process->child);
	process_release(process);
	return result;
}

void process_release(struct process *process)
{
	spw_child_free(process->child);
	process->child = NULL;
}
