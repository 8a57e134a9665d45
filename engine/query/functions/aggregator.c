#include "engine/query/functions/aggregator.h"

#define MOST_WORDS 40

struct sql_fold *sql_folds_new(struct sql_context *context, struct sql_list aggregates,
			       struct sql_stack *heap, size_t *words)
{
	struct sql_fold *folds = sql_new(context, aggregates.count * sizeof(*folds));

	for (size_t i = 0; i < aggregates.count; i++) {
		const struct sql_expr *expr = aggregates.items[i];

		folds[i] = (struct sql_fold){ context, expr, expr->function->aggregator, heap,
					      *words };
		assert(folds[i].aggregator->words <= MOST_WORDS);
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

/* The words of a state that travel one by one. */
static size_t first_word(const struct sql_aggregator *aggregator)
{
	return aggregator->holds_bytes ? sizeof(struct sql_held) / sizeof(uint64_t) : 0;
}

static size_t end_word(const struct sql_aggregator *aggregator)
{
	return aggregator->tally != NULL ? 1 : aggregator->words;
}

uint8_t *sql_state_pack(const struct sql_fold *fold, uint8_t *out, const uint64_t *group)
{
	const struct sql_aggregator *aggregator = fold->aggregator;
	const struct sql_held *held = sql_state_in(fold, group);

	if (aggregator->holds_bytes && held->data == NULL)
		out = sql_word_put(out, 0);
	else if (aggregator->holds_bytes)
		out = mempcpy(sql_word_put(out, held->size + 1), held->data, held->size);
	group += fold->offset;
	for (size_t i = first_word(aggregator), end = end_word(aggregator); i < end; i++)
		out = sql_word_put(out, spw_load64(group + i));
	return out;
}

void sql_state_merge(const struct sql_fold *fold, uint64_t *group, const uint8_t **packed)
{
	const struct sql_aggregator *aggregator = fold->aggregator;
	const uint8_t *at = *packed;
	union {
		uint64_t words[MOST_WORDS];
		struct sql_held held;
	} later;

	if (aggregator->holds_bytes) {
		size_t size = sql_word_take(&at);

		later.held = size > 0 ? (struct sql_held){ (char *)at, size - 1 }
				      : (struct sql_held){ NULL };
		at += later.held.size;
	}
	for (size_t i = first_word(aggregator), end = end_word(aggregator); i < end; i++)
		later.words[i] = sql_word_take(&at);
	*packed = at;
	aggregator->merge(fold, sql_state_in(fold, group), &later);
}
