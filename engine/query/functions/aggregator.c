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

size_t sql_state_bound(const struct sql_fold *fold, const uint64_t *group)
{
	const struct sql_held *held = sql_state_in(fold, group);

	return fold->aggregator->words * SQL_WORD_BOUND +
	       (fold->aggregator->holds_bytes ? held->size : 0);
}

uint8_t *sql_state_pack(const struct sql_fold *fold, uint8_t *out, const uint64_t *group)
{
	const struct sql_held *held = sql_state_in(fold, group);

	if (fold->aggregator->holds_bytes && held->data == NULL)
		return sql_word_put(out, 0);
	if (fold->aggregator->holds_bytes)
		return mempcpy(sql_word_put(out, held->size + 1), held->data, held->size);
	for (size_t i = 0; i < fold->aggregator->words; i++) {
		uint64_t word;

		memcpy(&word, group + fold->offset + i, sizeof(word));
		out = sql_word_put(out, word);
	}
	return out;
}

void sql_state_merge(const struct sql_fold *fold, uint64_t *group, const uint8_t **packed)
{
	union {
		uint64_t words[MOST_WORDS];
		struct sql_held held;
	} later;

	if (fold->aggregator->holds_bytes) {
		size_t size = sql_word_take(packed);

		if (size == 0)
			return;
		later.held = (struct sql_held){ (char *)*packed, size - 1 };
		*packed += size - 1;
	} else {
		for (size_t i = 0; i < fold->aggregator->words; i++)
			later.words[i] = sql_word_take(packed);
	}
	fold->aggregator->merge(fold, sql_state_in(fold, group), &later);
}
