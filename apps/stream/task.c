#include "apps/stream/task.h"

#include "apps/cli/console.h"
#include "apps/stream/environment.h"
#include "apps/stream/shipping.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { COUNTER_REPORT_SIZE = 512 };

int task_begin(spw_call *call, bool maps)
{
	struct task *task = spw_state(call);

	task->maps = maps;
	if (!environment_build(call, maps, &task->environment))
		return spw_fail(call, OUT_OF_MEMORY);
	return shipping_deliver(call, &streaming.flags.shipped, &task->directory);
}

void task_release(spw_call *call)
{
	list_release(&((struct task *)spw_state(call))->environment);
}

static bool take_prefix(struct spw_slice *text, const char *prefix)
{
	size_t size = strlen(prefix);

	if (text->size < size || memcmp(text->data, prefix, size) != 0)
		return false;
	*text = spw_bytes((const char *)text->data + size, text->size - size);
	return true;
}

/*
 * Turns "GROUP,NAME,AMOUNT" into the string "GROUP.NAME". None of spillway's own counters has a dot
 * in its name, so a program cannot add to one.
 */
static bool parse_counter(char *text, int64_t *amount)
{
	char *first = strchr(text, ',');
	char *second = first ? strchr(first + 1, ',') : NULL;
	char *end;

	if (!second)
		return false;
	*first = '.';
	*second = '\0';
	errno = 0;
	*amount = strtoll(second + 1, &end, 10);
	return errno == 0 && end > second + 1 && end[strspn(end, " \t")] == '\0';
}

static void tell(spw_call *call, const char *label, struct spw_slice text)
{
	const struct task *task = spw_state(call);

	if (!streaming.flags.quiet)
		console_say("%s %" PRIu32 ": %s%.*s", task->maps ? "map" : "reduce",
			    spw_partition(call), label, (int)text.size, (const char *)text.data);
}

static int take_report(spw_call *call, struct spw_slice report)
{
	struct task *task = spw_state(call);
	struct spw_slice rest = report;
	char counter[COUNTER_REPORT_SIZE];
	int64_t amount;

	if (take_prefix(&rest, "status:")) {
		/* Programs set their status very often, so at most one a second is shown. */
		if (time(NULL) != task->status_shown)
			tell(call, "", rest);
		task->status_shown = time(NULL);
		return SPW_OK;
	}
	if (take_prefix(&rest, "counter:") && rest.size < sizeof(counter)) {
		*put_bytes(counter, rest) = '\0';
		if (parse_counter(counter, &amount))
			return task->muted ? SPW_OK : spw_counter_add(call, counter, amount);
	}
	tell(call, "ignored a malformed report: ", report);
	return SPW_OK;
}

/* There are no task logs, so all but reports goes to the job's own standard error. */
static int take_error_line(spw_call *call, struct spw_slice text)
{
	struct lines lines = lines_of(text);
	struct spw_slice line;
	int verdict = SPW_DONE;

	while (lines_next(&lines, &line)) {
		if (take_prefix(&line, streaming.reporter_prefix)) {
			int result = take_report(call, line);

			if (result < 0)
				return result;
			continue;
		}
		verdict = SPW_OK;
		if (!streaming.flags.quiet)
			fprintf(stderr, "%.*s\n", (int)line.size, (const char *)line.data);
	}
	return verdict;
}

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
