#include "engine/task/call.h"

#include "engine/plan/keys.h"

int spw_call_forward(spw_call *call, struct spw_record *records, size_t count)
{
	if (call->failure == SPW_OK && !call->satisfied) {
		int rc = spw_call_note(call, spw_sink_push(call->sink.next, records, count));

		call->satisfied = rc == SPW_DONE;
	}
	if (call->failure < 0)
		return call->failure;
	return call->satisfied ? SPW_DONE : SPW_OK;
}

/* Passes on what has been emitted. */
static int drain(spw_call *call)
{
	size_t count = call->count;

	call->count = 0;
	call->arena.size = 0;
	return spw_call_forward(call, call->batch, count);
}

int spw_call_judge(spw_call *call, int rc)
{
	struct spw_error *error = &call->sink.env->error;
	const struct spw_function *function = &call->function;

	if (call->failure < 0)
		return call->failure;
	if (rc == SPW_OK || (rc < 0 && rc == error->code))
		return spw_call_note(call, rc);
	if (rc == SPW_DONE && function->operation != NULL &&
	    (call->satisfied || function->slicing == SPW_SLICE_NEVER ||
	     function->operation->may_stop)) {
		call->stopped = true;
		return SPW_DONE;
	}
	if (rc == SPW_DONE)
		spw_error_format(error, SPW_EINVAL,
				 "only a function that sees whole partitions may return SPW_DONE");
	else
		spw_error_format(error, SPW_EDATA, "a function returned %d", rc);
	spw_task_blame(call->task, call->where, error);
	return spw_call_note(call, (int)error->code);
}

static int refuse_record(spw_call *call, size_t size)
{
	struct spw_env *env = call->sink.env;
	int rc = spw_refuse_record(env, size);

	spw_task_blame(call->task, call->where, &env->error);
	return spw_call_note(call, rc);
}

/* The slow path of emitting. Leaves room even if it returns SPW_DONE. */
static int make_room(spw_call *call, size_t size, size_t limit)
{
	struct spw_env *env = call->sink.env;
	int drained;
	int rc;

	if (call->sink.next == NULL)
		return spw_call_note(call, spw_error_set(&env->error, SPW_EINVAL,
							 "a combiner or partition function "
							 "cannot emit records"));
	if (size > limit)
		return refuse_record(call, size);
	drained = drain(call);
	if (drained < 0)
		return drained;
	rc = spw_call_note(call, spw_buffer_reserve(env, &call->arena, size));
	return rc < 0 ? rc : drained;
}

/* Users' bytes are not padded, so short ones move as two words that may overlap. */
SPW_INLINE void copy_exactly(uint8_t *to, struct spw_slice bytes)
{
	const uint8_t *from = bytes.data;
	size_t size = bytes.size;

	if (size > 16) {
		memcpy(to, from, size);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size > 0) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

SPW_INLINE int emit(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	size_t size = key.size + value.size;
	int rc = SPW_OK;

	if (SPW_UNLIKELY(!spw_call_has_room(call, size))) {
		rc = make_room(call, size, call->sink.env->largest_record);
		if (rc < 0)
			return rc;
	}
	copy_exactly(call->arena.data + call->arena.size, key);
	copy_exactly(call->arena.data + call->arena.size + key.size, value);
	spw_call_commit(call, key.size, value.size);
	return rc;
}

int spw_emit(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return emit(call, key, value);
}

int spw_emit_int(spw_call *call, struct spw_slice key, int64_t value)
{
	return emit(call, key, spw_int_value(&value));
}

int spw_emit_reserve(spw_call *call, size_t size, void **room)
{
	int rc = SPW_OK;

	/* A bound may be well above what is then written, as that of a string field is. */
	if (SPW_UNLIKELY(!spw_call_has_room(call, size)))
		rc = make_room(call, size,
			       2 * call->sink.env->largest_record + SPW_CALL_ARENA_SIZE);
	*room = rc < 0 ? NULL : call->arena.data + call->arena.size;
	return rc < 0 ? rc : SPW_OK;
}

void spw_emit_commit(spw_call *call, size_t key_size, size_t value_size)
{
	size_t size = key_size + value_size;

	if (SPW_UNLIKELY(size > call->sink.env->largest_record))
		refuse_record(call, size);
	else
		spw_call_commit(call, key_size, value_size);
}

static int call_push(struct spw_sink *sink, struct spw_record *records, size_t count)
{
	spw_call *call = (spw_call *)sink;
	int drained;
	int rc;

	if (call->stopped || call->satisfied)
		return SPW_DONE;
	rc = spw_call_judge(call, call->function.operation->push(call, records, count));
	call->where = NULL;
	drained = rc < 0 ? rc : drain(call);
	return drained != SPW_OK ? drained : rc;
}

static int run_hooks(spw_call *call, spw_hook_fn *first, spw_hook_fn *second)
{
	int rc = first != NULL ? spw_call_judge(call, first(call)) : SPW_OK;

	if (rc >= 0 && second != NULL)
		rc = spw_call_judge(call, second(call));
	return rc < 0 ? rc : drain(call);
}

static int call_flush(struct spw_sink *sink)
{
	spw_call *call = (spw_call *)sink;

	call->where = NULL;
	return run_hooks(call, call->function.operation->end, call->function.end);
}

static void call_release(struct spw_sink *sink)
{
	spw_call *call = (spw_call *)sink;
	struct spw_buffer *allocations;

	if (call->begun && call->function.release != NULL)
		call->function.release(call);
	/* What cannot be removed now goes with the work directory. */
	if (call->scratch != NULL)
		(void)spw_try_remove_tree(sink->env, call->scratch);
	spw_delete(sink->env, call->scratch);
	while (call->iterators != NULL)
		spw_iterator_free(call->iterators);
	allocations = SPW_ITEMS(call->allocations, struct spw_buffer);
	for (size_t i = 0; i < SPW_LENGTH(call->allocations, struct spw_buffer); i++)
		spw_buffer_release(sink->env, &allocations[i]);
	spw_buffer_release(sink->env, &call->allocations);
	spw_budget_refund(sink->env, call->reserved);
	spw_buffer_release(sink->env, &call->total);
	spw_buffer_release(sink->env, &call->arena);
	spw_delete(sink->env, call->state);
	spw_delete(sink->env, call->operator_state);
}

static const struct spw_sink_ops call_ops = { call_push, call_flush, call_release };

static int call_init(spw_call *call, struct spw_task *task, const struct spw_function *function)
{
	call->task = task;
	call->function = *function;
	call->state = spw_new(task->env, function->state_size);
	return call->state != NULL ? SPW_OK : (int)task->env->error.code;
}

static int prepare_operator(spw_call *call)
{
	struct spw_env *env = call->sink.env;

	call->operator_state = spw_new(env, call->function.operation->state_size);
	if (call->operator_state == NULL)
		return (int)env->error.code;
	return spw_buffer_reserve(env, &call->arena, SPW_CALL_ARENA_SIZE);
}

struct spw_sink *spw_call_new(struct spw_sink *next, struct spw_task *task,
			      const struct spw_step *step)
{
	spw_call *call =
		spw_sink_new(next, &call_ops, sizeof(*call) + SPW_BATCH * sizeof(*call->batch));
	int rc;

	if (call == NULL)
		return NULL;
	call->step = step;
	call->partition = step->first_partition + task->span->partition;
	rc = call_init(call, task, step->function);
	if (rc == SPW_OK)
		rc = prepare_operator(call);
	call->begun = rc == SPW_OK;
	if (rc == SPW_OK)
		rc = run_hooks(call, call->function.begin, call->function.operation->begin);
	return spw_sink_ready(&call->sink, rc);
}

spw_call *spw_helper_new(struct spw_task *task, const struct spw_function *function, size_t prefix)
{
	spw_call *call = spw_sink_new_last(task->env, &call_ops, sizeof(*call));

	if (call == NULL || spw_sink_ready(&call->sink, call_init(call, task, function)) == NULL)
		return NULL;
	call->prefix = prefix;
	call->older = task->helpers;
	task->helpers = call;
	return call;
}

const struct spw_side *spw_call_side(const spw_call *call, size_t number)
{
	if (call->step == NULL || number >= call->step->side_count)
		return NULL;
	return spw_plan_side(call->task->plan, call->step->first_side + number);
}

int spw_call_combine(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		     struct spw_slice value)
{
	spw_combine_fn *combine = (spw_combine_fn *)call->function.code;
	int rc = combine(call, spw_skip(key, call->prefix), total, value);

	if (SPW_UNLIKELY(key.size + total->size > call->sink.env->largest_record + call->prefix))
		return refuse_record(call, key.size + total->size);
	return SPW_LIKELY((rc | call->failure) == SPW_OK) ? SPW_OK : spw_call_judge(call, rc);
}

int spw_accumulator_set(spw_call *call, struct spw_accumulator *total, struct spw_slice value)
{
	struct spw_buffer *copy = &call->total;

	if (value.size > call->sink.env->largest_record)
		return refuse_record(call, value.size);
	if (value.size > total->size) {
		int rc;

		/* A longer value cannot point into the total, so reallocating is safe. */
		copy->size = 0;
		rc = spw_buffer_grow(call->sink.env, copy, value.size);
		if (rc < 0)
			return spw_call_note(call, rc);
		total->data = copy->data;
	}
	if (value.size > 0)
		memmove(total->data, value.data, value.size);
	total->size = value.size;
	return SPW_OK;
}

int spw_sum_int(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		struct spw_slice value)
{
	uint64_t earlier = (uint64_t)spw_value_int(spw_bytes(total->data, total->size));
	int64_t sum = (int64_t)(earlier + (uint64_t)spw_value_int(value));

	(void)key;
	return spw_accumulator_set(call, total, spw_int_value(&sum));
}

int spw_keep_first(spw_call *call, struct spw_slice key, struct spw_accumulator *total,
		   struct spw_slice value)
{
	(void)call;
	(void)key;
	(void)total;
	(void)value;
	return SPW_OK;
}
