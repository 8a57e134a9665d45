/*
 * Nearly every group lies inside one batch of the merge. Its values are then lent in place, and
 * rewinding resets an index. Only a group that reaches the end of its batch has its key copied,
 * and keeps a *history*: a copy of its records from the batches that it has left behind. If the
 * history outgrows its limit, rewinding seeks in the runs instead. So nothing holds a whole group.
 *
 * A join pairs each left record with all the right ones, so its task can end between any two left
 * records. It does so in a *hot key*, one that has taken the time of two slices, and tells the
 * backlog how many records are left. The task of a slice passes over the left records before it.
 */
#include "engine/task/groups.h"

#include "engine/task/call.h"
#include "engine/task/partitioner.h"
#include "engine/task/run_readers.h"

struct spw_values {
	struct spw_groups *groups;
	struct spw_merge *merge;
	struct spw_record *batch;
	size_t count; /* 0 once the input has ended */

	/* The group is the history, then batch[begin, end), and perhaps more if it is open. */
	size_t begin, end;
	size_t next;
	uint64_t passed; /* the group's records in earlier batches */
	bool open;
	bool forgotten; /* some of it is not in the history */
	struct spw_buffer history;
	size_t replayed;

	struct spw_slice last_key;
	struct spw_record lone; /* what spw_values_take() lends, if it is in no batch */
};

struct spw_groups {
	struct spw_env *env;
	spw_call *call;
	struct spw_key_range range;
	uint64_t count;      /* of the range's positions before the group */
	uint64_t next_check; /* the count at which to consider stopping */
	bool divides_keys;
	bool has_ended; /* inside the group */
	size_t prefix;
	unsigned fields;
	size_t history_limit;
	struct spw_cut start; /* its key is the group's, with the prefix */
	struct spw_buffer key_copy;
	struct spw_values inputs[2];
};

SPW_INLINE bool belongs(const struct spw_groups *groups, struct spw_slice key)
{
	struct spw_slice wanted = groups->start.key;

	if (groups->fields == 0 ? key.size != wanted.size : key.size < wanted.size)
		return false;
	return spw_common_prefix(key.data, wanted.data, wanted.size) == wanted.size;
}

/* Finds the group's records in the batch, from values->begin on. */
SPW_INLINE void delimit(struct spw_values *values)
{
	const struct spw_record *batch = values->batch;
	size_t end = values->begin;

	while (end < values->count && belongs(values->groups, batch[end].key)) {
		struct spw_slice key = batch[end++].key;

		/* The merge gives equal keys the same bytes. */
		while (end < values->count && batch[end].key.data == key.data &&
		       batch[end].key.size == key.size)
			end++;
	}
	values->next = values->begin;
	values->end = end;
	values->open = end == values->count && end > 0;
}

static int fetch(struct spw_values *values)
{
	struct spw_groups *groups = values->groups;
	struct spw_task *task = groups->call->task;
	double before = spw_now();
	int rc = spw_merge_next(values->merge, &values->batch, &values->count);

	task->pacer.rereading += spw_now() - before;
	values->passed += values->end - values->begin;
	if (rc == SPW_OK)
		rc = spw_task_check_cancel(task);
	if (rc != SPW_OK)
		values->count = 0;
	values->begin = 0;
	return spw_call_note(groups->call, rc);
}

static void remember_batch(struct spw_values *values)
{
	struct spw_buffer *history = &values->history;
	size_t limit = values->groups->history_limit;

	for (size_t i = values->begin; i < values->end && !values->forgotten; i++) {
		struct spw_record record = values->batch[i];
		/* Without a secondary sort every key is the group's, which is kept already. */
		size_t key_size = values->groups->fields > 0 ? record.key.size : 0;
		uint8_t *to = history->data + history->size;

		if (history->size + 2 * SPW_VARINT_BOUND + key_size + record.value.size > limit) {
			values->forgotten = true;
			break;
		}
		to = spw_varint_put(spw_varint_put(to, key_size), record.value.size);
		spw_copy(to, record.key.data, key_size);
		spw_copy(to + key_size, record.value.data, record.value.size);
		history->size = (size_t)(to + key_size + record.value.size - history->data);
	}
	values->replayed = history->size;
}

static struct spw_record replay(struct spw_values *values)
{
	const uint8_t *at = values->history.data + values->replayed;
	struct spw_record record;

	at = spw_varint_get(spw_varint_get(at, &record.key.size), &record.value.size);
	record.key.data = at;
	record.value.data = at + record.key.size;
	values->replayed =
		(size_t)(at + record.key.size + record.value.size - values->history.data);
	if (values->groups->fields == 0)
		record.key = values->groups->start.key;
	return record;
}

static bool next_slowly(struct spw_values *values, struct spw_record *record)
{
	if (values->replayed < values->history.size) {
		*record = replay(values);
		return true;
	}
	remember_batch(values);
	fetch(values);
	delimit(values);
	if (values->next == values->end)
		return false;
	*record = values->batch[values->next++];
	return true;
}

SPW_INLINE bool next_record(struct spw_values *values, struct spw_record *record)
{
	if (SPW_LIKELY(values->replayed == values->history.size)) {
		if (SPW_LIKELY(values->next < values->end)) {
			*record = values->batch[values->next++];
			return true;
		}
		if (!values->open)
			return false;
	}
	return next_slowly(values, record);
}

bool spw_values_next(spw_values *values, struct spw_slice *value)
{
	struct spw_record record;

	if (!next_record(values, &record))
		return false;
	values->last_key = record.key;
	*value = record.value;
	return true;
}

size_t spw_values_take(spw_values *values, const struct spw_record **records)
{
	size_t count = values->end - values->next;

	if (SPW_UNLIKELY(count == 0 || values->replayed < values->history.size)) {
		*records = &values->lone;
		return next_record(values, &values->lone);
	}
	*records = values->batch + values->next;
	values->next = values->end;
	return count;
}

struct spw_slice spw_values_key(const spw_values *values)
{
	return spw_skip(values->last_key, values->groups->prefix);
}

static void clear_history(struct spw_values *values)
{
	values->history.size = 0;
	values->replayed = 0;
	values->forgotten = false;
}

static int seek_group(struct spw_values *values)
{
	struct spw_groups *groups = values->groups;
	int rc = spw_merge_seek(values->merge, &groups->start, groups->range.upper);

	clear_history(values);
	values->count = 0;
	values->begin = 0;
	values->end = 0;
	values->passed = 0;
	if (rc == SPW_OK)
		rc = fetch(values);
	delimit(values);
	return rc < 0 ? spw_call_note(groups->call, rc) : SPW_OK;
}

int spw_values_rewind(spw_values *values)
{
	if (SPW_UNLIKELY(values->forgotten))
		return seek_group(values);
	values->replayed = 0;
	values->next = values->begin;
	return SPW_OK;
}

/* How many of the group's records have been in a batch. */
SPW_INLINE uint64_t records_seen(const struct spw_values *values)
{
	return values->passed + (values->end - values->begin);
}

/* Reads on to the batch in which the group ends, or has its record number `wanted`, from 0. */
SPW_INLINE void pass_records(struct spw_values *values, uint64_t wanted)
{
	while (SPW_UNLIKELY(values->open) && records_seen(values) <= wanted) {
		fetch(values);
		delimit(values);
	}
}

/* Passes whatever the function left unread. Returns how many records the input had. */
SPW_INLINE uint64_t leave_values(struct spw_values *values)
{
	uint64_t records;

	pass_records(values, UINT64_MAX);
	records = records_seen(values);
	values->passed = 0;
	values->begin = values->end;
	clear_history(values);
	return records;
}

SPW_INLINE void leave_group(struct spw_groups *groups, bool two)
{
	uint64_t left_records = leave_values(&groups->inputs[0]);

	if (two)
		leave_values(&groups->inputs[1]);
	groups->count += two && groups->divides_keys ? spw_max(left_records, 1) : 1;
}

SPW_INLINE bool precedes(struct spw_slice a, struct spw_slice b)
{
	size_t shorter = spw_min(a.size, b.size);
	size_t same = spw_common_prefix(a.data, b.data, shorter);

	if (same == shorter)
		return a.size < b.size;
	return ((const uint8_t *)a.data)[same] < ((const uint8_t *)b.data)[same];
}

/* Takes the least key that an input has yet to give. SPW_DONE if there is none. */
SPW_INLINE int enter_group(struct spw_groups *groups, bool two)
{
	struct spw_values *left = &groups->inputs[0];
	struct spw_values *right = &groups->inputs[1];
	const struct spw_values *least = left;
	struct spw_slice *key = &groups->start.key;
	int rc = SPW_OK;

	if (two && right->count > 0 &&
	    (left->count == 0 ||
	     precedes(right->batch[right->begin].key, left->batch[left->begin].key)))
		least = right;
	if (least->count == 0)
		return SPW_DONE;
	*key = least->batch[least->begin].key;
	if (!spw_group_key(key, groups->prefix, groups->fields))
		return spw_refuse_short_key(groups->env, groups->fields);
	delimit(left);
	if (two)
		delimit(right);
	if (SPW_UNLIKELY(left->open | right->open)) {
		rc = spw_buffer_assign(groups->env, &groups->key_copy, *key);
		*key = spw_buffer_slice(&groups->key_copy);
	}
	left->last_key = *key;
	right->last_key = *key;
	return rc;
}

/* With another group ahead: whether the task ends here. */
static bool ends_here(struct spw_groups *groups)
{
	struct spw_task *task = groups->call->task;
	uint64_t count = groups->count;

	if (count >= groups->range.end)
		return true;
	if (spw_pacer_step(&task->pacer) && spw_task_end_in_range(task, count))
		return true;
	groups->next_check = spw_min(count + task->pacer.portion, groups->range.end);
	return false;
}

/* If the task starts inside the group, drops the left records before its start. */
static bool starts_inside_group(struct spw_groups *groups)
{
	struct spw_values *left = &groups->inputs[0];
	uint64_t before = groups->range.first - groups->count;

	pass_records(left, before);
	if (records_seen(left) <= before)
		return false;
	left->begin += before - left->passed;
	left->passed = 0;
	groups->count += before;
	return true;
}

/* Passes over what belongs to other tasks. */
static int skip_groups(struct spw_groups *groups, bool two)
{
	int rc = SPW_OK;

	while (groups->count < groups->range.first && rc == SPW_OK) {
		rc = enter_group(groups, two);
		if (rc == SPW_OK && !(groups->divides_keys && starts_inside_group(groups)))
			leave_group(groups, two);
	}
	groups->next_check = groups->range.first + 1;
	return rc < 0 ? rc : groups->call->failure;
}

/* Inlined for one input and for two. */
SPW_INLINE int run_groups(struct spw_groups *groups, spw_call *call, bool two)
{
	spw_cogroup_fn *group = call->function.operation->group;
	struct spw_values *left = &groups->inputs[0];
	struct spw_values *right = &groups->inputs[1];
	int rc;

	while ((rc = enter_group(groups, two)) == SPW_OK) {
		if (SPW_UNLIKELY(groups->count >= groups->next_check) && ends_here(groups))
			break;
		rc = group(call, spw_skip(groups->start.key, groups->prefix), left, right);
		if (SPW_UNLIKELY((rc | call->failure) != SPW_OK || call->satisfied))
			return spw_call_judge(call, rc);
		if (two && SPW_UNLIKELY(groups->has_ended))
			break;
		leave_group(groups, two);
	}
	return call->failure < 0 ? call->failure : rc;
}

int spw_groups_run(struct spw_groups *groups, spw_call *call)
{
	bool two = groups->inputs[1].merge != NULL;
	int rc;

	groups->call = call;
	if (call->stopped)
		return SPW_DONE;
	if (fetch(&groups->inputs[0]) < 0 || (two && fetch(&groups->inputs[1]) < 0))
		return call->failure;
	rc = skip_groups(groups, two);
	if (rc < 0)
		return rc;
	return two ? run_groups(groups, call, true) : run_groups(groups, call, false);
}

/* Joins */

/* How far a join has got with one key. */
struct pairing {
	uint64_t lefts;     /* the left records that are done */
	uint64_t unchecked; /* the pairs since the last look at the clock */
	/* At the first look. Most keys are done without any. */
	double timed_at;
	uint64_t timed_lefts;
};

/* Counts what is left of the key for this task, and has the backlog hand that out in slices. */
static void report_hot_key(struct spw_groups *groups, uint64_t lefts_done, double lefts_per_second)
{
	struct spw_task *task = groups->call->task;
	struct spw_values *left = &groups->inputs[0];
	/* The range's last position stands for all that follows, so it is in no slice. */
	uint64_t most = spw_min(groups->range.end, task->leg->unit - 1) - groups->count;

	pass_records(left, most);
	task->result.hot_key = (struct spw_hot_key){
		.positions = spw_min(records_seen(left), most) - lefts_done,
		.slice = 1 + (uint64_t)(lefts_per_second * spw_pacer_slice_seconds(&task->pacer)),
	};
}

/* Looks at the clock, and ends the task before the next left record if the key is hot. */
static bool ends_in_hot_key(struct spw_groups *groups, struct pairing *pairing)
{
	struct spw_task *task = groups->call->task;
	double seconds;

	(void)spw_pacer_step(&task->pacer);
	pairing->unchecked = 0;
	if (pairing->timed_lefts == 0) {
		pairing->timed_at = task->pacer.checked;
		pairing->timed_lefts = pairing->lefts;
	}
	seconds = task->pacer.checked - pairing->timed_at;
	if (seconds < 2 * spw_pacer_slice_seconds(&task->pacer) ||
	    !spw_task_end_in_range(task, groups->count + pairing->lefts))
		return false;
	if (!task->leg->in_turn)
		report_hot_key(groups, pairing->lefts,
			       (double)(pairing->lefts - pairing->timed_lefts) / seconds);
	return true;
}

/* A stall may have made the key seem slower than it is. Then quick slices ask for longer ones. */
static void end_slice(struct spw_task *task, uint64_t lefts_done)
{
	double seconds = spw_now() - task->pacer.started - task->pacer.rereading;

	if (2 * seconds < spw_pacer_slice_seconds(&task->pacer))
		task->result.hot_key.slice = 2 * lefts_done;
}

/* Like next_record(), but also false if the record belongs to another task. */
SPW_INLINE bool next_left(struct spw_groups *groups, struct pairing *pairing,
			  struct spw_record *record)
{
	struct spw_task *task = groups->call->task;

	if (!next_record(&groups->inputs[0], record))
		return false;
	if (pairing->lefts == 0 || !groups->divides_keys)
		return true;
	if (groups->count + pairing->lefts == groups->range.end) {
		end_slice(task, pairing->lefts);
		groups->has_ended = true;
	} else if (pairing->unchecked >= task->pacer.portion) {
		groups->has_ended = ends_in_hot_key(groups, pairing);
	}
	return !groups->has_ended;
}

/* Calls the function for `first`, which may be NULL, and each right record. */
SPW_INLINE int pair_with_rights(spw_call *call, struct spw_slice key,
				const struct spw_record *first, spw_values *right,
				struct pairing *pairing)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	struct spw_record second;
	int rc;

	/* Most often there is one right record, and it is at hand. */
	if (SPW_LIKELY(records_seen(right) == 1 && right->passed == 0 && !right->open)) {
		pairing->unchecked++;
		second = (struct spw_record){ key, right->batch[right->begin].value };
		return pair(call, first, &second);
	}
	rc = spw_values_rewind(right);
	for (; rc == SPW_OK && !call->pair.is_last && next_record(right, &second);
	     pairing->unchecked++) {
		second.key = key;
		rc = pair(call, first, &second);
		call->pair.is_first = false;
	}
	return rc;
}

int spw_join_group(spw_call *call, struct spw_slice key, spw_values *left, spw_values *right)
{
	spw_pair_fn *pair = (spw_pair_fn *)call->function.code;
	const struct spw_grouping *grouping = call->function.parameters.data;
	enum spw_join_kind kind = (enum spw_join_kind)grouping->join_kind;
	struct spw_pacer *pacer = &call->task->pacer;
	bool is_matched = right->begin < right->end;
	struct pairing pairing = { .lefts = 0 };
	struct spw_record first;
	int rc = SPW_OK;

	if (left->begin == left->end)
		return kind == SPW_RIGHT_JOIN || kind == SPW_FULL_JOIN
			       ? pair_with_rights(call, key, NULL, right, &pairing)
			       : SPW_OK;
	if (is_matched ? kind == SPW_ANTI_JOIN
		       : kind != SPW_LEFT_JOIN && kind != SPW_FULL_JOIN && kind != SPW_ANTI_JOIN)
		return SPW_OK;
	for (; rc == SPW_OK && next_left(left->groups, &pairing, &first); pairing.lefts++) {
		double rereading = pacer->rereading;

		first.key = key;
		call->pair.is_first = true;
		call->pair.is_last = false;
		if (is_matched && kind != SPW_SEMI_JOIN) {
			rc = pair_with_rights(call, key, &first, right, &pairing);
			/* Any task must read the right records for each of its left ones. */
			if (pairing.lefts > 0)
				pacer->rereading = rereading;
		} else {
			rc = pair(call, &first, NULL);
			pairing.unchecked++;
		}
	}
	return rc;
}

struct spw_groups *spw_groups_new(struct spw_task *task)
{
	struct spw_key_range range = spw_task_key_range(task);
	const struct spw_leg *leg = task->leg;
	struct spw_env *env = task->env;
	struct spw_groups *groups = spw_new(env, sizeof(*groups));
	int rc = SPW_OK;

	if (groups == NULL)
		return NULL;
	groups->env = env;
	groups->range = range;
	groups->divides_keys = spw_leg_divides_keys(leg);
	groups->prefix = spw_prefix_size(leg->partitions);
	groups->fields = leg->group_fields;
	groups->history_limit = spw_min(env->budget.limit / 64, 8 * SPW_MIB);
	for (size_t i = 0; i < leg->sorted_inputs && rc == SPW_OK; i++) {
		struct spw_values *values = &groups->inputs[i];

		values->groups = groups;
		rc = spw_buffer_reserve(env, &values->history, groups->history_limit);
		if (rc == SPW_OK)
			rc = spw_merge_open(&values->merge, env, leg->runs[i],
					    spw_merge_memory(env) / leg->sorted_inputs);
		if (rc == SPW_OK)
			rc = spw_merge_seek(values->merge, range.lower, range.upper);
	}
	if (rc == SPW_OK)
		return groups;
	spw_groups_free(groups);
	return NULL;
}

void spw_groups_free(struct spw_groups *groups)
{
	if (groups == NULL)
		return;
	for (size_t i = 0; i < SPW_COUNT(groups->inputs); i++) {
		spw_merge_free(groups->inputs[i].merge);
		spw_buffer_release(groups->env, &groups->inputs[i].history);
	}
	spw_buffer_release(groups->env, &groups->key_copy);
	spw_delete(groups->env, groups);
}
