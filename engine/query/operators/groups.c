/*
 * engine/query/operators/groups.c - the two halves of an aggregate.
 *
 * The first folds a task's rows in a table, and writes its groups as records whenever that is full.
 * The engine sorts those. The second merges the states of each key, and so holds one group at a
 * time.
 */
#include "engine/query/functions/aggregator.h"
#include "engine/query/operators/group_table.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/vectors/keys.h"

#define LARGEST_TABLE (512 * SPW_MIB)

struct folding {
	struct sql_stack heap;
	struct sql_fold *folds;
	struct sql_group_table table;

	/* Of the second half. */
	uint64_t *group;
	size_t words;
	struct sql_pending pending;
};

static void release_heap(struct spw_env *env, void *heap)
{
	sql_stack_release(env, heap);
}

static struct folding *folding_new(struct sql_step *step)
{
	struct folding *folding = step->state = SQL_NEW(sql_context_in(step), struct folding);

	sql_defer(sql_context_in(step), release_heap, &folding->heap);
	return folding;
}

static void start_writing(struct sql_step *step)
{
	struct folding *folding = folding_new(step);

	sql_group_table_start(&folding->table, sql_context_in(step), step->keys);
	folding->folds = sql_folds_new(sql_context_in(step), step->values, &folding->heap,
				       &folding->table.words);
}

static void write_groups(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct folding *folding = step->state;
	struct sql_item *items = sql_take(context, step->keys.count * sizeof(*items));

	for (size_t index = 0; index < folding->table.group_slots.count; index++) {
		const uint64_t *group = sql_group_at(&folding->table, index);
		uint8_t *room, *value, *out;
		size_t bound = 0;

		sql_group_key(&folding->table, group, items);
		for (size_t i = 0; i < step->keys.count; i++)
			bound += sql_key_bound(sql_expr_class(step->keys.items[i]), items[i].value);
		for (size_t i = 0; i < step->values.count; i++)
			bound += sql_state_bound(&folding->folds[i], group);
		value = room = sql_record_room(step, bound);
		for (size_t i = 0; i < step->keys.count; i++)
			value = sql_key_put(value, sql_expr_class(step->keys.items[i]), items[i],
					    0);
		out = value;
		for (size_t i = 0; i < step->values.count; i++)
			out = sql_state_pack(&folding->folds[i], out, group);
		sql_record_commit(step, room, value, out);
	}
	sql_group_table_clear(&folding->table);
	sql_stack_rewind(context->env, &folding->heap, (struct sql_mark){ NULL });
}

static void fold_rows(struct sql_step *step, struct sql_frame *frame)
{
	struct folding *folding = step->state;
	uint64_t **groups = sql_group_table_find(&folding->table,
						 sql_evaluate_all(frame, step->keys), frame->count);
	size_t limit = spw_min(step->pipeline->memory * 3 / 4, LARGEST_TABLE);

	for (size_t i = 0; i < step->values.count; i++)
		sql_fold_add(&folding->folds[i], groups,
			     sql_evaluate_all(frame, folding->folds[i].expr->args), frame->count);
	/* One group may hold all of the heap, and must still fit a record. */
	if (sql_group_table_size(&folding->table) + folding->heap.size > limit ||
	    sql_group_table_is_futile(&folding->table) ||
	    folding->heap.size > frame->context->env->largest_record / 2)
		write_groups(step);
}

const struct sql_step_ops sql_write_groups_step = { start_writing, fold_rows,
						    .flush = write_groups };

static void start_reading(struct sql_step *step)
{
	struct folding *folding = folding_new(step);

	folding->folds =
		sql_folds_new(sql_context_in(step), step->values, &folding->heap, &folding->words);
	folding->group = sql_new(sql_context_in(step), folding->words * sizeof(uint64_t));
	sql_pending_start(&folding->pending, step);
}

/* An empty value has no states. It only makes sure that the group exists. */
static void read_group(struct sql_step *step, struct spw_slice key, spw_values *values,
		       spw_values *none)
{
	struct sql_context *context = sql_context_in(step);
	size_t key_count = step->columns.count - step->values.count;
	struct folding *folding = step->state;
	struct spw_slice states;

	memset(folding->group, 0, folding->words * sizeof(uint64_t));
	for (size_t i = 0; i < key_count; i++)
		sql_pending_set(&folding->pending, i,
				sql_key_take(context,
					     ((struct sql_expr *)step->columns.items[i])->type,
					     &key));
	while (step->values.count > 0 && spw_values_next(values, &states)) {
		const uint8_t *packed = states.data;

		for (size_t i = 0; i < step->values.count && states.size > 0; i++)
			sql_state_merge(&folding->folds[i], folding->group, &packed);
	}
	for (size_t i = 0; i < step->values.count; i++) {
		const struct sql_fold *fold = &folding->folds[i];

		sql_pending_set(&folding->pending, key_count + i,
				fold->aggregator->finish(fold, sql_state_in(fold, folding->group)));
	}
	sql_stack_rewind(context->env, &folding->heap, (struct sql_mark){ NULL });
	sql_pending_add(&folding->pending, sql_no_bytes());
}

static void flush_groups(struct sql_step *step)
{
	sql_pending_flush(&((struct folding *)step->state)->pending);
}

const struct sql_step_ops sql_read_groups_step = { start_reading, .reduce = read_group,
						   .flush = flush_groups };
