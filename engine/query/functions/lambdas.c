/*
 * engine/query/functions/lambdas.c - expressions over the items of arrays.
 *
 * The items of many rows make a frame of their own, in which the variables have values. So a
 * lambda's body is evaluated over vectors, like any other expression.
 */
#include "engine/query/functions/evaluate.h"
#include "engine/query/functions/families.h"

#define ITEMS_AT_ONCE 512

static void release_buffer(struct spw_env *env, void *buffer)
{
	spw_buffer_release(env, buffer);
}

/* Results gather in this buffer, so that the body's scratch memory can go after each frame. */
static struct spw_buffer *results_of(struct sql_context *context, struct sql_expr *expr)
{
	if (expr->prepared == NULL) {
		expr->prepared = SQL_NEW(context, struct spw_buffer);
		sql_defer(context, release_buffer, expr->prepared);
	}
	((struct spw_buffer *)expr->prepared)->size = 0;
	return expr->prepared;
}

/* The next item that a transform will take. */
struct place {
	uint32_t row;
	int64_t index;
	struct spw_slice rest; /* of the row's array */
};

static struct sql_frame *next_items(struct sql_frame *frame, const struct sql_expr *expr,
				    struct sql_vector arrays, struct place *at)
{
	struct sql_context *context = frame->context;
	const struct spw_type *type = sql_arg(expr, 0)->type->children[0];
	struct sql_vector *variables = sql_take(context, 2 * sizeof(*variables));
	uint32_t *rows = sql_rows_new(context, ITEMS_AT_ONCE);
	struct sql_frame *items = sql_frame_pick(frame, rows, 0);

	variables[0] = sql_vector_new(context, sql_class_of(type), ITEMS_AT_ONCE);
	variables[1] = sql_vector_new(context, SQL_INTEGER, ITEMS_AT_ONCE);
	while (items->count < ITEMS_AT_ONCE && at->row < frame->count) {
		if (at->index == 0)
			at->rest = arrays.bytes[at->row];
		if (at->rest.size == 0) {
			*at = (struct place){ at->row + 1 };
			continue;
		}
		sql_item_set(context, &variables[0], type, items->count,
			     sql_item_take(type, &at->rest), ITEMS_AT_ONCE);
		variables[1].integers[items->count] = at->index++;
		rows[items->count++] = at->row;
	}
	items->variables = variables;
	items->first_variable = expr->number;
	return items;
}

struct sql_vector sql_evaluate_transform(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_context *context = frame->context;
	struct sql_vector arrays = sql_evaluate(frame, sql_arg(expr, 0));
	struct sql_vector result =
		sql_repeat(context, SQL_BYTES, (struct sql_item){ 0 }, frame->count);
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct spw_buffer *cells = results_of(context, expr);
	struct sql_expr *body = sql_arg(expr, 1);
	char *copy;

	for (struct place at = { 0 }; at.row < frame->count; sql_rewind(context, mark)) {
		struct sql_frame *items = next_items(frame, expr, arrays, &at);
		struct sql_text text = { context };
		struct sql_vector values;

		if (items->count == 0)
			continue;
		values = sql_evaluate(items, body);
		for (size_t i = 0; i < items->count; i++) {
			size_t before = text.size;

			sql_item_put(&text, body->type,
				     sql_item_at(values, sql_expr_class(body), i));
			result.bytes[items->rows[i]].size += text.size - before;
		}
		sql_check(context, spw_buffer_append(context->env, cells, text.data, text.size));
	}
	copy = sql_take(context, cells->size);
	if (cells->size > 0)
		memcpy(copy, cells->data, cells->size);
	for (size_t row = 0; row < frame->count; copy += result.bytes[row++].size)
		result.bytes[row].data = copy;
	result.nulls = arrays.nulls;
	return result;
}

/* A reduction between two rounds. Each round takes one item of every array that has any left. */
struct reduction {
	struct sql_vector states;
	struct spw_slice *rests;
	uint32_t *open; /* the rows that had an item in the last round */
	size_t open_count;
};

static void reduce_round(struct sql_frame *frame, struct sql_expr *expr, struct reduction *work)
{
	struct sql_context *context = frame->context;
	const struct spw_type *type = sql_arg(expr, 0)->type->children[0];
	struct sql_vector variables[2] = { [1] = sql_vector_new(context, sql_class_of(type),
								work->open_count) };
	struct sql_frame *items = sql_frame_pick(frame, work->open, 0);

	for (size_t i = 0; i < work->open_count; i++) {
		uint32_t row = work->open[i];

		if (work->rests[row].size == 0)
			continue;
		sql_item_set(context, &variables[1], type, items->count,
			     sql_item_take(type, &work->rests[row]), work->open_count);
		work->open[items->count++] = row;
	}
	work->open_count = items->count;
	if (items->count == 0)
		return;
	variables[0] =
		sql_gather(context, sql_expr_class(expr), work->states, work->open, items->count);
	items->variables = variables;
	items->first_variable = expr->number;
	sql_scatter(sql_expr_class(expr), work->states, sql_evaluate(items, sql_arg(expr, 2)),
		    work->open, items->count);
}

/* Gives back the scratch memory of the rounds, but for the bytes that the states hold. */
static void keep_states(struct sql_frame *frame, struct sql_expr *expr, struct sql_vector states,
			struct sql_mark mark)
{
	struct sql_context *context = frame->context;
	struct spw_buffer *kept = results_of(context, expr);
	size_t count = sql_expr_class(expr) == SQL_BYTES ? frame->count : 0;
	char *copy;

	for (size_t row = 0; row < count; row++)
		sql_check(context, spw_buffer_append(context->env, kept, states.bytes[row].data,
						     states.bytes[row].size));
	sql_rewind(context, mark);
	copy = sql_take(context, kept->size);
	if (kept->size > 0)
		memcpy(copy, kept->data, kept->size);
	for (size_t row = 0; row < count; copy += states.bytes[row++].size)
		states.bytes[row].data = copy;
}

struct sql_vector sql_evaluate_reduce(struct sql_frame *frame, struct sql_expr *expr)
{
	struct sql_context *context = frame->context;
	enum sql_class class = sql_expr_class(expr);
	struct sql_vector arrays = sql_evaluate(frame, sql_arg(expr, 0));
	struct sql_vector first = sql_evaluate(frame, sql_arg(expr, 1));
	struct reduction work = {
		sql_repeat(context, class, sql_null_item(expr->type), frame->count),
		sql_take(context, frame->count * sizeof(struct spw_slice)),
		sql_rows_new(context, frame->count),
	};
	struct sql_mark mark = sql_stack_mark(&context->scratch);

	for (uint32_t row = 0; row < frame->count; row++) {
		if (sql_is_null_at(arrays, row))
			continue;
		sql_value_set(work.states, class, row, sql_value_at(first, class, row));
		work.states.nulls[row] = sql_is_null_at(first, row);
		work.rests[row] = arrays.bytes[row];
		work.open[work.open_count++] = row;
	}
	for (; work.open_count > 0; keep_states(frame, expr, work.states, mark))
		reduce_round(frame, expr, &work);
	return work.states;
}

#define ON_ENTRIES "transform(map_entries($1), e -> `$apply`($2, e.key, e.value))"

const struct sql_function sql_lambdas[] = {
	{ "transform", "array items, lambda change -> array",
	  "What `x -> ...` gives for each item. `(x, i) -> ...` also gets its number from 0.",
	  .definition = "`$transform`($1, $2)" },
	{ "filter", "array items, lambda test -> same", "The items for which such a lambda holds.",
	  .definition = "flatten(transform($1, (x, i) -> "
			"slice(array(x), 1, if(`$apply_numbered`($2, x, i), 1, 0))))" },
	{ "exists", "array items, lambda test -> boolean", "Whether it holds for any.",
	  .definition = "array_contains(transform($1, x -> `$apply`($2, x)), true)" },
	{ "forall", "array items, lambda test -> boolean", "Whether it holds for all.",
	  .definition = "NOT array_contains(transform($1, x -> `$apply`($2, x)), false)" },
	{ "aggregate reduce", "array items, any first, lambda merge -> any",
	  "Folds the items into a value, with `(value, x) -> ...`.",
	  .definition = "`$reduce`($1, $2, $3)" },
	{ "aggregate reduce", "array items, any first, lambda merge, lambda finish -> any",
	  "The same, with a last step.",
	  .definition = "if($1 IS NULL, NULL, `$apply`($4, `$reduce`($1, $2, $3)))" },
	{ "zip_with", "array a, array b, lambda merge -> array",
	  "What `(x, y) -> ...` gives for each pair. The shorter array is filled with nulls.",
	  .definition =
		  "transform(`$zip`(struct($1 AS a, $2 AS b)), p -> `$apply`($3, p.a, p.b))" },
	{ "array_sort", "array items -> same", "In order, with nulls last.",
	  .definition = "sort_array(array_compact($1)) || filter($1, x -> x IS NULL)" },
	{ "array_sort", "array items, lambda compare -> same",
	  "In the order of `(x, y) -> ...`, which is negative if `x` comes first. It tries all pairs.",
	  .definition = "sort_array(transform($1, (x, i) -> struct("
			"size(filter($1, y -> `$apply`($2, y, x) < 0)) AS rank, i, x))).x" },
	{ "transform_keys", "map entries, lambda change -> map",
	  "With the keys that `(k, v) -> ...` gives.",
	  .definition = "map_from_arrays(" ON_ENTRIES ", map_values($1))" },
	{ "transform_values", "map entries, lambda change -> map", "The same for the values.",
	  .definition = "map_from_arrays(map_keys($1), " ON_ENTRIES ")" },
	{ "map_filter", "map entries, lambda test -> same", "The entries for which it holds.",
	  .definition =
		  "map_from_entries(filter(map_entries($1), e -> `$apply`($2, e.key, e.value)))" },
	{ "map_zip_with", "map a, map b, lambda merge -> map",
	  "For each key of either, what `(k, v1, v2) -> ...` gives.",
	  .definition = "map_from_entries(transform(array_union(map_keys($1), map_keys($2)), "
			"k -> struct(k, `$apply`($3, k, $1[k], $2[k]))))" },
	{ NULL },
};
