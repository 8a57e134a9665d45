/*
 * engine/query/operators/groups.c - the two halves of an aggregate.
 *
 * The first folds a task's rows in a table, and writes each group as a *summary* whenever that is
 * full. The engine sorts those. The second merges the states of each key, and so holds one group at
 * a time.
 *
 * DISTINCT, a percentile and their like need a group's values. Each such aggregate has a table of
 * *tallies*, whose key is the group's, the aggregate's number and the value, and which count rows.
 * Tallies reach the second half in order, behind their group's summaries. So one pass over them is
 * enough, and nothing holds a group.
 */
#include "engine/task/groups.h"
#include "engine/query/functions/aggregator.h"
#include "engine/query/operators/group_table.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/vectors/keys.h"

#define LARGEST_TABLE (512 * SPW_MIB)
/* A table that has folded next to nothing stands aside for so many times the rows that it took. */
#define IDLE_FACTOR 32
/* Each table would keep its own copy of a string, which a small budget cannot afford past this. */
#define LONGEST_STORED_STRING (64 * SPW_KIB)

static bool is_tallied(const struct sql_expr *aggregate)
{
	return (aggregate->flags & SQL_DISTINCT) || aggregate->function->aggregator->tally != NULL;
}

unsigned sql_group_fields(struct sql_list keys, struct sql_list aggregates)
{
	bool has_tallies = false;
	unsigned fields = 0;

	SQL_EACH (const struct sql_expr, aggregate, aggregates)
		has_tallies |= is_tallied(aggregate);
	SQL_EACH (const struct sql_expr, key, keys)
		fields += sql_key_fields(sql_expr_class(key));
	return has_tallies ? spw_max(fields, 1) : 0;
}

static void release_heap(struct spw_env *env, void *heap)
{
	sql_stack_release(env, heap);
}

/* The first half */

/* What makes summaries, or one aggregate's tallies. */
struct grouper {
	struct sql_list keys;
	enum sql_class *classes;
	size_t fields;            /* the keys that others may follow: all, or all but the last */
	size_t fixed_bound;       /* of a record, less the bytes of its strings */
	struct sql_list required; /* a row in which one of these is null has no tally */
	struct sql_fold *folds;
	size_t fold_count;
	struct sql_group_table table;
	struct sql_stack heap;
	size_t rows;      /* that the table has taken since it was emptied */
	size_t idle_rows; /* that are still to go past it */
};

static struct grouper *grouper_new(struct sql_context *context, struct sql_list keys,
				   struct sql_list aggregates, bool ends_key)
{
	struct grouper *grouper = SQL_NEW(context, struct grouper);

	sql_defer(context, release_heap, &grouper->heap);
	grouper->keys = keys;
	grouper->classes = sql_new(context, keys.count * sizeof(*grouper->classes));
	for (size_t i = 0; i < keys.count; i++)
		grouper->classes[i] = sql_expr_class(keys.items[i]);
	sql_group_table_start(&grouper->table, context, keys);
	grouper->folds = sql_folds_new(context, aggregates, &grouper->heap, &grouper->table.words);
	grouper->fold_count = aggregates.count;
	grouper->fields = keys.count - (keys.count > 0 && ends_key);
	grouper->fixed_bound =
		(2 * keys.count + 1) * SPW_KEY_NUMBER_BOUND + grouper->table.words * SQL_WORD_BOUND;
	return grouper;
}

static struct grouper *tallier_new(struct sql_context *context, struct sql_list group_keys,
				   const struct sql_expr *aggregate, size_t number)
{
	struct sql_list keys = sql_list_copy(context, group_keys);
	struct sql_expr *count = sql_invoke(context, "count", (struct sql_list){ 0 });
	struct grouper *grouper;

	/* This is the field that put_record() gives a summary without keys. */
	if (keys.count == 0)
		sql_add(context, &keys, sql_null(context, &sql_int));
	sql_add(context, &keys, sql_integer(context, &sql_int, (int64_t)number));
	sql_add_all(context, &keys, aggregate->args);
	grouper = grouper_new(context, keys, SQL_LIST(context, count), true);
	grouper->required = aggregate->args;
	return grouper;
}

static void start_writing(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct sql_list *groupers = step->state = SQL_NEW(context, struct sql_list);
	struct sql_list summarized = { 0 };

	for (size_t i = 0; i < step->values.count; i++) {
		const struct sql_expr *aggregate = step->values.items[i];

		if (is_tallied(aggregate))
			sql_add(context, groupers, tallier_new(context, step->keys, aggregate, i));
		if (!(aggregate->flags & SQL_DISTINCT))
			sql_add(context, &summarized, aggregate);
	}
	sql_add(context, groupers,
		grouper_new(context, step->keys, summarized, groupers->count == 0));
}

SPW_INLINE void put_record(struct sql_step *step, const struct grouper *grouper,
			   const struct sql_item *key, const uint64_t *group)
{
	size_t bound = grouper->fixed_bound;
	uint8_t *room, *value, *out;

	for (size_t i = 0; i < grouper->keys.count; i++)
		bound += grouper->classes[i] == SQL_BYTES ? 2 * key[i].value.bytes.size : 0;
	for (size_t i = 0; grouper->heap.top != NULL && i < grouper->fold_count; i++)
		bound += sql_held_size(&grouper->folds[i], group);
	value = room = sql_record_room(step, bound);
	if (grouper->keys.count == 0)
		value += spw_key_put_null(value, SPW_ASCENDING);
	for (size_t i = 0; i < grouper->fields; i++)
		value = sql_key_put(value, grouper->classes[i], key[i], 0);
	if (grouper->fields < grouper->keys.count)
		value = sql_last_key_put(value, grouper->classes[grouper->fields],
					 &key[grouper->fields]);
	out = value;
	for (size_t i = 0; i < grouper->fold_count; i++)
		out = sql_state_pack(&grouper->folds[i], out, group);
	sql_record_commit(step, room, value, out);
}

static void empty_table(struct sql_step *step, struct grouper *grouper)
{
	struct sql_context *context = sql_context_in(step);
	struct sql_item *key = sql_take(context, grouper->keys.count * sizeof(*key));

	for (size_t index = 0; index < grouper->table.group_slots.count; index++) {
		const uint64_t *group = sql_group_at(&grouper->table, index);

		sql_group_key(&grouper->table, group, key);
		put_record(step, grouper, key, group);
	}
	sql_group_table_clear(&grouper->table);
	sql_stack_rewind(context->env, &grouper->heap, (struct sql_mark){ NULL });
	grouper->rows = 0;
}

static void empty_tables(struct sql_step *step)
{
	SQL_EACH (struct grouper, grouper, *(struct sql_list *)step->state)
		empty_table(step, grouper);
}

static void fold_into(const struct grouper *grouper, uint64_t *const *groups,
		      struct sql_frame *frame)
{
	for (size_t i = 0; i < grouper->fold_count; i++)
		sql_fold_add(&grouper->folds[i], groups,
			     sql_evaluate_all(frame, grouper->folds[i].expr->args), frame->count);
}

/* Makes a record of each row. The table is empty, so the records keep the order of the rows. */
SPW_HOT static void pass_table_by(struct sql_step *step, struct grouper *grouper,
				  struct sql_frame *frame, const struct sql_vector *keys)
{
	struct sql_context *context = frame->context;
	struct sql_item *key = sql_take(context, grouper->keys.count * sizeof(*key));
	uint64_t **groups = sql_take(context, frame->count * sizeof(*groups));
	size_t words = grouper->table.words;
	uint64_t *all = sql_take_zeros(context, frame->count * words * sizeof(*all));

	for (size_t row = 0; row < frame->count; row++)
		groups[row] = all + row * words;
	fold_into(grouper, groups, frame);
	for (size_t row = 0; row < frame->count; row++) {
		for (size_t i = 0; i < grouper->keys.count; i++) {
			key[i].value = sql_value_at(keys[i], grouper->classes[i], row);
			key[i].is_null = sql_is_null_at(keys[i], row);
		}
		put_record(step, grouper, key, groups[row]);
	}
	sql_stack_rewind(context->env, &grouper->heap, (struct sql_mark){ NULL });
	grouper->idle_rows -= spw_min(grouper->idle_rows, frame->count);
}

static bool has_long_string(const struct grouper *grouper, const struct sql_vector *keys,
			    size_t count)
{
	size_t size_bits = 0;

	for (size_t i = 0; i < grouper->keys.count; i++) {
		for (size_t row = 0; grouper->classes[i] == SQL_BYTES && row < count; row++)
			size_bits |= keys[i].bytes[row].size;
	}
	return size_bits >= LONGEST_STORED_STRING;
}

static void take_rows(struct sql_step *step, struct grouper *grouper, struct sql_frame *frame)
{
	struct sql_group_table *table = &grouper->table;
	const struct sql_vector *keys;
	size_t count = frame->count;
	const uint32_t *rows =
		sql_full_rows(frame->context, sql_evaluate_all(frame, grouper->required),
			      grouper->required.count, &count);

	if (count == 0)
		return;
	if (rows != NULL)
		frame = sql_frame_pick(frame, rows, count);
	keys = sql_evaluate_all(frame, grouper->keys);
	if (grouper->idle_rows > 0 || has_long_string(grouper, keys, count)) {
		if (grouper->rows > 0)
			empty_table(step, grouper);
		pass_table_by(step, grouper, frame, keys);
		return;
	}
	fold_into(grouper, sql_group_table_find(table, keys, count), frame);
	grouper->rows += count;
	if (sql_group_table_is_futile(table) &&
	    grouper->rows - table->group_slots.count < grouper->rows / 8)
		grouper->idle_rows = IDLE_FACTOR * grouper->rows;
	/* One group may hold all of the heap, and must still fit a record. */
	if (sql_group_table_is_futile(table) ||
	    grouper->heap.size > frame->context->env->largest_record / 2)
		empty_table(step, grouper);
}

static void fold_rows(struct sql_step *step, struct sql_frame *frame)
{
	size_t size = 0;

	SQL_EACH (struct grouper, grouper, *(struct sql_list *)step->state) {
		take_rows(step, grouper, frame);
		size += sql_group_table_size(&grouper->table) + grouper->heap.size;
	}
	if (size > spw_min(step->pipeline->memory * 3 / 4, LARGEST_TABLE))
		empty_tables(step);
}

const struct sql_step_ops sql_write_groups_step = { start_writing, fold_rows,
						    .flush = empty_tables };

/* The second half */

struct merger {
	struct sql_fold *folds;
	struct sql_list summarized; /* those of them whose states are in a summary */
	struct sql_stack heap;
	uint64_t *group;
	size_t words;
	bool has_tallies;
	struct spw_buffer tally; /* what the latest one's key has beyond the group's */
	uint64_t copies;         /* its rows so far: equal tallies come from many tasks */
	struct sql_pending pending;
};

static void release_merger(struct spw_env *env, void *object)
{
	struct merger *merger = object;

	sql_stack_release(env, &merger->heap);
	spw_buffer_release(env, &merger->tally);
}

static void start_reading(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct merger *merger = step->state = SQL_NEW(context, struct merger);

	sql_defer(context, release_merger, merger);
	merger->folds = sql_folds_new(context, step->values, &merger->heap, &merger->words);
	for (size_t i = 0; i < step->values.count; i++) {
		if (!(merger->folds[i].expr->flags & SQL_DISTINCT))
			sql_add(context, &merger->summarized, &merger->folds[i]);
	}
	merger->group = sql_new(context, merger->words * sizeof(uint64_t));
	merger->has_tallies = sql_group_fields((struct sql_list){ 0 }, step->values) > 0;
	sql_pending_start(&merger->pending, step);
}

/* An empty one has no states. It only makes sure that the group exists. */
SPW_INLINE void merge_summary(const struct merger *merger, struct spw_slice states)
{
	const uint8_t *packed = states.data;

	if (states.size == 0)
		return;
	SQL_EACH (const struct sql_fold, fold, merger->summarized)
		sql_state_merge(fold, merger->group, &packed);
}

static void end_tally(struct sql_context *context, struct merger *merger)
{
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct spw_slice key = spw_buffer_slice(&merger->tally);
	const struct sql_fold *fold;
	struct sql_vector *args;
	union sql_value *values;
	size_t count;

	if (merger->copies == 0)
		return;
	fold = &merger->folds[sql_key_take(context, &sql_int, &key).value.integer];
	count = fold->expr->args.count;
	values = sql_take(context, count * (sizeof(*values) + sizeof(*args)));
	args = (struct sql_vector *)(values + count);
	for (size_t i = 0; i < count; i++) {
		const struct spw_type *type = sql_arg(fold->expr, i)->type;

		values[i] = i + 1 < count ? sql_key_take(context, type, &key).value
					  : sql_last_key_take(context, type, &key).value;
		args[i] = (struct sql_vector){ .data = &values[i] };
	}
	if (fold->expr->flags & SQL_DISTINCT)
		fold->aggregator->add(fold, &merger->group, args, 1);
	else
		fold->aggregator->tally(fold, sql_state_in(fold, merger->group), values[0],
					merger->copies);
	merger->copies = 0;
	sql_rewind(context, mark);
}

static void merge_tally(struct sql_context *context, struct merger *merger, struct spw_slice tally,
			const uint8_t *copies)
{
	if (merger->copies == 0 || !spw_equal(tally, spw_buffer_slice(&merger->tally))) {
		end_tally(context, merger);
		sql_check(context, spw_buffer_assign(context->env, &merger->tally, tally));
	}
	merger->copies += sql_word_take(&copies);
}

static void merge_with_tallies(struct sql_step *step, size_t key_size, spw_values *values)
{
	struct spw_slice value;

	while (spw_values_next(values, &value)) {
		struct spw_slice tally = spw_values_key(values);

		spw_take_bytes(&tally, key_size);
		if (tally.size == 0)
			merge_summary(step->state, value);
		else
			merge_tally(sql_context_in(step), step->state, tally, value.data);
	}
	end_tally(sql_context_in(step), step->state);
}

SPW_HOT static void merge_summaries(struct sql_step *step, spw_values *values)
{
	const struct spw_record *records;
	size_t count;

	while ((count = spw_values_take(values, &records)) > 0) {
		for (size_t i = 0; i < count; i++)
			merge_summary(step->state, records[i].value);
	}
}

static void read_group(struct sql_step *step, struct spw_slice key, spw_values *values)
{
	struct sql_context *context = sql_context_in(step);
	size_t key_count = step->columns.count - step->values.count;
	struct merger *merger = step->state;
	size_t key_size = key.size;

	memset(merger->group, 0, merger->words * sizeof(uint64_t));
	for (size_t i = 0; i < key_count; i++) {
		const struct spw_type *type = ((struct sql_expr *)step->columns.items[i])->type;

		sql_pending_set(&merger->pending, i,
				i + 1 < key_count || merger->has_tallies
					? sql_key_take(context, type, &key)
					: sql_last_key_take(context, type, &key));
	}
	if (merger->has_tallies)
		merge_with_tallies(step, key_size, values);
	else if (step->values.count > 0)
		merge_summaries(step, values);
	for (size_t i = 0; i < step->values.count; i++) {
		const struct sql_fold *fold = &merger->folds[i];

		sql_pending_set(&merger->pending, key_count + i,
				fold->aggregator->finish(fold, sql_state_in(fold, merger->group)));
	}
	if (merger->heap.top != NULL)
		sql_stack_rewind(context->env, &merger->heap, (struct sql_mark){ NULL });
	sql_pending_add(&merger->pending, spw_bytes(NULL, 0));
}

static void flush_groups(struct sql_step *step)
{
	sql_pending_flush(&((struct merger *)step->state)->pending);
}

const struct sql_step_ops sql_read_groups_step = { start_reading, .reduce = read_group,
						   .flush = flush_groups };
