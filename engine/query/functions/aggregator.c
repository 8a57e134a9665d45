#include "engine/query/functions/aggregator.h"

struct sql_fold sql_fold_of(struct sql_context *context, const struct sql_expr *aggregate,
			    struct sql_stack *heap, size_t offset)
{
	const struct sql_aggregator *aggregator = aggregate->function->aggregator;
	struct sql_fold fold = { context, aggregate, aggregator, heap, offset };

	assert(aggregator->words <= SQL_MOST_STATE_WORDS);
	fold.first_word = aggregator->holds_bytes ? SQL_HELD_WORDS : 0;
	fold.end_word = aggregator->tally != NULL ? 1 : aggregator->words;
	return fold;
}

struct sql_fold *sql_folds_new(struct sql_context *context, struct sql_list aggregates,
			       struct sql_stack *heap, size_t *words)
{
	struct sql_fold *folds = sql_new(context, aggregates.count * sizeof(*folds));

	for (size_t i = 0; i < aggregates.count; i++) {
		folds[i] = sql_fold_of(context, aggregates.items[i], heap, *words);
		*words += folds[i].aggregator->words;
	}
	return folds;
}

void sql_fold_add(const struct sql_fold *fold, uint64_t *const *groups,
		  const struct sql_vector *args, size_t count)
{
	struct sql_context *context = fold->context;
	size_t arg_count = fold->expr->args.count;
	const uint32_t *rows = sql_full_rows(context, args, arg_count, &count);

	if (rows != NULL) {
		struct sql_vector *full = sql_take(context, arg_count * sizeof(*full));

		for (size_t i = 0; i < arg_count; i++)
			full[i] = sql_gather(context, sql_expr_class(sql_arg(fold->expr, i)),
					     args[i], rows, count);
		groups = sql_gather(context, SQL_INTEGER,
				    (struct sql_vector){ .data = (void *)groups }, rows, count)
				 .data;
		args = full;
	}
	fold->aggregator->add(fold, groups, args, count);
}

void sql_count_add(const struct sql_fold *fold, uint64_t *const *groups,
		   const struct sql_vector *args, size_t count)
{
	for (size_t i = 0, offset = fold->offset; i < count; i++)
		groups[i][offset]++;
}

void sql_count_merge(const struct sql_fold *fold, void *state, const void *later)
{
	*(uint64_t *)state += *(const uint64_t *)later;
}

void sql_held_append(const struct sql_fold *fold, struct sql_held *held, struct spw_slice bytes)
{
	if (held->data == NULL || held->size + bytes.size > held->room) {
		size_t room = spw_max(held->size + bytes.size, 2 * held->room);
		char *data = sql_stack_take(fold->context, fold->heap, room);

		if (held->data != NULL)
			memcpy(data, held->data, held->size);
		*held = (struct sql_held){ data, held->size, room };
	}
	memcpy(held->data + held->size, bytes.data, bytes.size);
	held->size += bytes.size;
}
