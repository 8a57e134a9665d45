/* engine/task/services.c - what a function can ask of its call, besides emitting. */
#include "engine/checkpoint/counters.h"
#include "engine/task/call.h"
#include "engine/task/iterator.h"

#include <inttypes.h>
#include <spillway/host.h>

/* How many skipped records a task names. */
#define REJECTIONS_NOTED 10
/* Finding a line's number means reading its file that far. */
#define CHEAP_TO_LOCATE (64 * SPW_MIB)

const void *spw_config(const spw_call *call)
{
	return call->function.config.data;
}

void *spw_state(const spw_call *call)
{
	return call->state;
}

uint32_t spw_partition(const spw_call *call)
{
	spw_task_show(call->task, &call->function, SPW_SEES_PARTITION_NUMBER);
	return call->partition;
}

bool spw_partition_extent(const spw_call *call, struct spw_extent *extent)
{
	const struct spw_span *span = call->task->span;
	const struct spw_leg *leg = call->task->leg;
	const struct spw_input *input;
	const struct spw_input_file *file;
	uint64_t end;

	if (!leg->by_file || leg->slicing != SPW_SLICE_NEVER || leg->source->files.size == 0)
		return false;
	input = &leg->source->files;
	file = spw_input_file_at(input, span->from);
	end = spw_leg_slice_end(leg, spw_task_from(call->task));
	if (end == 0)
		end = spw_min(span->to, file->position + file->size);
	extent->file = spw_input_text(input, file->name);
	extent->offset = spw_task_from(call->task) - file->position;
	extent->size = end - file->position - extent->offset;
	if (!spw_input_file_is_sized(file) && leg->archive_slice == 0)
		extent->size = UINT64_MAX;
	spw_task_show(call->task, &call->function, SPW_SEES_FILE_NAMES);
	return true;
}

size_t spw_allowance(const spw_call *call)
{
	return spw_share_allowance(call->sink.env->budget.limit);
}

int spw_scratch_directory(spw_call *call, const char **path)
{
	struct spw_task *task = call->task;
	struct spw_env *env = call->sink.env;
	int rc = SPW_OK;

	if (call->scratch == NULL) {
		call->scratch = spw_format(env, "%s/task-%016" PRIx64 "-%u" SPW_SCRATCH_SUFFIX,
					   env->directory, task->assignment.attempt,
					   task->scratch_directories++);
		rc = call->scratch != NULL ? spw_directory_make(env, call->scratch, S_IRWXU)
					   : (int)env->error.code;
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

/* As with spw_allocate(), a refusal does not stick to the call. */
int spw_reserve(spw_call *call, size_t size)
{
	int rc = spw_budget_charge(call->sink.env, size);

	if (rc == SPW_OK)
		call->reserved += size;
	return rc == SPW_EMEMORY ? rc : spw_call_note(call, rc);
}

int spw_side_open(spw_call *call, size_t side, uint32_t partition, spw_iterator **iterator)
{
	const struct spw_side *found = spw_call_side(call, side);
	struct spw_iterator_owner owner = { .env = call->sink.env,
					    .list = &call->iterators,
					    .call = call };
	struct spw_stored stored;

	*iterator = NULL;
	if (found == NULL)
		return misuse(call, "the closure has no such side");
	if (partition != SPW_ALL_PARTITIONS && partition >= spw_side_partitions(found))
		return misuse(call, "the side has no such partition");
	stored = spw_side_partition(found, partition);
	return spw_call_note(call, spw_iterator_open(iterator, &owner, &stored));
}

int spw_side_bytes(spw_call *call, size_t side, struct spw_slice *bytes)
{
	const struct spw_side *found = spw_call_side(call, side);

	if (found == NULL || !found->is_broadcast)
		return misuse(call, "the closure has no such side from spw_broadcast()");
	*bytes = found->bytes;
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

	spw_task_show(call->task, &call->function, SPW_SEES_FILE_NAMES);
	return rc == SPW_DONE ? misuse(call, "spw_origin() needs a byte of the text being read")
			      : rc;
}

int spw_rank(spw_call *call, const void *where, struct spw_rank *rank)
{
	struct spw_reader *reader = call->task->reader;

	spw_task_show(call->task, &call->function, SPW_SEES_RANKS);
	if (reader == NULL || reader->ops->rank == NULL ||
	    reader->ops->rank(reader, where, rank) != SPW_OK)
		return misuse(call, "spw_rank() needs a byte of the text being read");
	return SPW_OK;
}

int spw_counter_add(spw_call *call, const char *name, int64_t amount)
{
	struct spw_buffer *counters = &call->task->sections[SPW_RESULT_COUNTERS];

	return spw_call_note(call, spw_counters_add_public(call->sink.env, counters, name, amount));
}

static int count_for_engine(spw_call *call, const char *name)
{
	struct spw_buffer *counters = &call->task->sections[SPW_RESULT_COUNTERS];

	return spw_call_note(call, spw_counters_add(call->sink.env, counters, name, 1));
}

int spw_forbid_reuse(spw_call *call)
{
	return count_for_engine(call, SPW_COUNTER_UNREUSABLE);
}

static int add_string(spw_call *call, enum spw_result_section section, const char *text)
{
	struct spw_buffer *strings = &call->task->sections[section];

	return spw_call_note(call,
			     spw_buffer_append(call->sink.env, strings, text, strlen(text) + 1));
}

int spw_send(spw_call *call, const char *message)
{
	return add_string(call, SPW_RESULT_MESSAGES, message);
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
	return add_string(call, SPW_RESULT_REJECTIONS, complaint->message);
}

static int skip_record(spw_call *call, const void *where, struct spw_error *complaint)
{
	int rc = SPW_OK;

	if (call->task->rejected <= REJECTIONS_NOTED)
		rc = note_rejection(call, where, complaint);
	/* The engine goes by a count of its own, as a function may add to the public one. */
	if (rc == SPW_OK)
		rc = count_for_engine(call, SPW_COUNTER_REJECTED);
	return rc < 0 ? rc : spw_counter_add(call, "bad_records", 1);
}

int spw_reject(spw_call *call, const void *where, const char *format, ...)
{
	struct spw_task *task = call->task;
	uint64_t limit = task->plan->rules.skip_bad;
	struct spw_error complaint;
	va_list arguments;

	if (call->failure < 0)
		return call->failure;
	va_start(arguments, format);
	spw_error_vformat(&complaint, SPW_EDATA, format, arguments);
	va_end(arguments);
	if (++task->rejected <= task->assignment.bad_allowed)
		return skip_record(call, where, &complaint);
	spw_task_blame(task, where, &complaint);
	if (limit == 0)
		spw_error_advise(&complaint, "--skip-bad N passes over N bad records");
	else
		spw_error_advise(&complaint, "that is more than the %" PRIu64 " of --skip-bad",
				 limit);
	call->sink.env->error = complaint;
	return spw_call_note(call, SPW_EDATA);
}
