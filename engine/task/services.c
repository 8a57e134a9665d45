/* engine/task/services.c - what a function can ask of its call, besides emitting. */
#include "engine/checkpoint/counters.h"
#include "engine/task/call.h"
#include "engine/task/iterator.h"

#include <errno.h>
#include <inttypes.h>

/* Skipped records that a task names. */
#define REJECTIONS_NOTED 10
/* Finding a line's number means reading its file that far. */
#define CHEAP_TO_LOCATE (64 * SPW_MIB)

const void *spw_config(const spw_call *call)
{
	return call->config;
}

void *spw_state(const spw_call *call)
{
	return call->state;
}

uint32_t spw_partition(const spw_call *call)
{
	return call->partition;
}

size_t spw_allowance(const spw_call *call)
{
	return spw_share_allowance(call->sink.env->budget.limit);
}

int spw_scratch_directory(spw_call *call, const char **path)
{
	struct spw_env *env = call->sink.env;
	int rc = SPW_OK;

	if (call->scratch == NULL) {
		call->scratch =
			spw_format(env, "%s/task-%016" PRIx64 "-%016" PRIx64 SPW_SCRATCH_SUFFIX,
				   env->directory, call->task->assignment.first_segment,
				   call->node->shape.low);
		if (call->scratch == NULL)
			rc = (int)env->error.code;
		else if (mkdir(call->scratch, S_IRWXU) != 0)
			rc = spw_error_system(&env->error, errno, "creating %s", call->scratch);
	}
	*path = call->scratch;
	return spw_call_note(call, rc);
}

static int misuse(spw_call *call, const char *message)
{
	return spw_call_note(call,
			     spw_error_set(&call->sink.env->error, SPW_EINVAL, "%s", message));
}

static struct spw_buffer *find_allocation(const spw_call *call, const void *memory)
{
	struct spw_buffer *allocations = SPW_ITEMS(call->allocations, struct spw_buffer);

	for (size_t i = SPW_LENGTH(call->allocations, struct spw_buffer); i-- > 0;) {
		if (allocations[i].data == memory)
			return &allocations[i];
	}
	return NULL;
}

/* A refusal does not stick to the call: the function may make do with less. */
static int resize(spw_call *call, struct spw_buffer *allocation, size_t size, void **memory)
{
	int rc = spw_buffer_reserve(call->sink.env, allocation, size);

	if (rc < 0)
		return rc == SPW_EMEMORY ? rc : spw_call_note(call, rc);
	if (size > allocation->size)
		memset(allocation->data + allocation->size, 0, size - allocation->size);
	allocation->size = size;
	*memory = allocation->data;
	return SPW_OK;
}

int spw_allocate(spw_call *call, size_t size, void **memory)
{
	struct spw_buffer allocation = { 0 };
	int rc = spw_call_note(
		call, spw_buffer_grow(call->sink.env, &call->allocations, sizeof(allocation)));

	*memory = NULL;
	if (rc == SPW_OK)
		rc = resize(call, &allocation, size, memory);
	return rc < 0 ? rc
		      : spw_buffer_append(call->sink.env, &call->allocations, &allocation,
					  sizeof(allocation));
}

int spw_reallocate(spw_call *call, size_t size, void **memory)
{
	struct spw_buffer *allocation;

	if (*memory == NULL)
		return size > 0 ? spw_allocate(call, size, memory) : SPW_OK;
	allocation = find_allocation(call, *memory);
	if (allocation == NULL)
		return misuse(call, "spw_reallocate() got memory that is not this call's");
	if (size > 0)
		return resize(call, allocation, size, memory);
	spw_buffer_release(call->sink.env, allocation);
	call->allocations.size -= sizeof(*allocation);
	memmove(allocation, call->allocations.data + call->allocations.size, sizeof(*allocation));
	*memory = NULL;
	return SPW_OK;
}

int spw_side_open(spw_call *call, size_t side, uint32_t partition, spw_iterator **iterator)
{
	const struct spw_closure *closure = &call->node->closure;

	*iterator = NULL;
	if (side >= closure->side_count)
		return misuse(call, "the closure has no such side");
	if (partition != SPW_ALL_PARTITIONS && partition >= closure->sides[side]->partitions)
		return misuse(call, "the side has no such partition");
	return spw_call_note(call,
			     spw_iterator_open(iterator, closure->sides[side], partition, call));
}

int spw_side_bytes(spw_call *call, size_t side, struct spw_slice *bytes)
{
	const struct spw_closure *closure = &call->node->closure;

	if (side >= closure->side_count || !closure->sides[side]->broadcast)
		return misuse(call, "the closure has no such side from spw_broadcast()");
	*bytes = spw_buffer_slice(&closure->sides[side]->stage->bytes);
	return SPW_OK;
}

static int find_origin(const spw_call *call, const void *where, struct spw_origin *origin)
{
	struct spw_reader *reader = call->task->reader;

	if (reader == NULL || reader->ops->origin == NULL)
		return SPW_DONE;
	return reader->ops->origin(reader, where, origin);
}

int spw_origin(spw_call *call, const void *where, struct spw_origin *origin)
{
	int rc = spw_call_note(call, find_origin(call, where, origin));

	return rc == SPW_DONE ? misuse(call, "spw_origin() needs a byte of the text being read")
			      : rc;
}

int spw_counter_add(spw_call *call, const char *name, int64_t amount)
{
	return spw_call_note(call,
			     spw_counters_add(call->sink.env, &call->task->counters, name, amount));
}

int spw_fail(spw_call *call, const char *format, ...)
{
	struct spw_error *error = &call->sink.env->error;
	va_list arguments;

	/* The first failure is the cause, and may be one that the engine can repair. */
	if (call->failure < 0)
		return call->failure;
	va_start(arguments, format);
	spw_error_vformat(error, SPW_EDATA, format, arguments);
	va_end(arguments);
	spw_task_blame(call->task, call->where, error);
	return spw_call_note(call, SPW_EDATA);
}

static int note_rejection(spw_call *call, const void *where, struct spw_error *complaint)
{
	struct spw_origin origin;

	if (find_origin(call, where, &origin) == SPW_OK && origin.offset > CHEAP_TO_LOCATE)
		spw_error_prefix(complaint, "%s, offset %" PRIu64, origin.file, origin.offset);
	else
		spw_task_blame(call->task, where, complaint);
	return spw_buffer_append(call->sink.env, &call->task->notes, complaint->message,
				 strlen(complaint->message) + 1);
}

int spw_reject(spw_call *call, const void *where, const char *format, ...)
{
	struct spw_task *task = call->task;
	uint64_t limit = task->plan->node->job->settings.skip_bad;
	struct spw_error complaint;
	va_list arguments;

	if (call->failure < 0)
		return call->failure;
	va_start(arguments, format);
	spw_error_vformat(&complaint, SPW_EDATA, format, arguments);
	va_end(arguments);
	if (++task->rejected <= task->assignment.bad_allowed) {
		int rc = task->rejected <= REJECTIONS_NOTED
				 ? note_rejection(call, where, &complaint)
				 : SPW_OK;

		return rc < 0 ? spw_call_note(call, rc) : spw_counter_add(call, SPW_BAD_RECORDS, 1);
	}
	spw_task_blame(task, where, &complaint);
	if (limit == 0)
		spw_error_advise(&complaint, "--skip-bad N passes over N bad records");
	else
		spw_error_advise(&complaint, "that is more than the %" PRIu64 " of --skip-bad",
				 limit);
	call->sink.env->error = complaint;
	return spw_call_note(call, SPW_EDATA);
}
