#include "engine/query/operators/pairing.h"

void sql_pairing_start(struct sql_pairing *pairing, struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	size_t room = step->pipeline->batch_rows;

	*pairing = (struct sql_pairing){ step, sql_layout_of(context, step->joined),
					 step->numbers.join, step->conditions.count > 0, room };
	pairing->lefts = sql_new(context, room * sizeof(*pairing->lefts));
	pairing->rights = sql_new(context, room * sizeof(*pairing->rights));
}

void sql_pairing_begin(struct sql_pairing *pairing, const struct sql_frame *left)
{
	assert(pairing->count == 0);
	pairing->left = left;
	pairing->matched = sql_take_zeros(left->context, left->count);
}

static bool is_stand_in(const struct sql_pairing *pairing, size_t pair)
{
	return pairing->rights[pair] == pairing->layout.null_row;
}

static struct sql_frame *real_pairs(const struct sql_pairing *pairing, struct sql_frame *pairs)
{
	uint32_t *rows = sql_rows_new(pairs->context, pairs->count);
	size_t count = 0;

	for (uint32_t pair = 0; pair < pairs->count; pair++) {
		rows[count] = pair;
		count += !is_stand_in(pairing, pair);
	}
	return sql_frame_pick(pairs, rows, count);
}

/* The pairs that have passed, and the stand-ins of the rows that have none, in order. */
static struct sql_frame *with_stand_ins(const struct sql_pairing *pairing, struct sql_frame *pairs,
					const uint32_t *passed, size_t passed_count)
{
	uint32_t *rows = sql_rows_new(pairs->context, pairs->count);
	size_t count = 0;
	size_t next = 0;

	for (uint32_t pair = 0; pair < pairs->count; pair++) {
		bool has_passed = next < passed_count && passed[next] == pair;

		next += has_passed;
		rows[count] = pair;
		count += has_passed ||
			 (is_stand_in(pairing, pair) && !pairing->matched[pairing->lefts[pair]]);
	}
	return sql_frame_pick(pairs, rows, count);
}

static struct sql_frame *test_pairs(struct sql_pairing *pairing, struct sql_frame *pairs)
{
	struct sql_frame *kept =
		sql_filter(pairing->kind == SQL_LEFT ? real_pairs(pairing, pairs) : pairs,
			   pairing->step->conditions);
	const uint32_t *passed;

	if (pairing->kind == SQL_INNER)
		return kept;
	passed = sql_frame_rows_in(kept, pairs);
	for (size_t i = 0; i < kept->count; i++)
		pairing->matched[pairing->lefts[passed != NULL ? passed[i] : i]] = true;
	return pairing->kind == SQL_LEFT ? with_stand_ins(pairing, pairs, passed, kept->count)
					 : kept;
}

void sql_pairing_flush(struct sql_pairing *pairing)
{
	struct sql_context *context = sql_context_in(pairing->step);
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct sql_frame *pairs;

	if (pairing->count == 0)
		return;
	pairs = sql_frame_pick(pairing->left, pairing->lefts, pairing->count);
	pairing->count = 0;
	sql_frame_set_fields(pairs, &pairing->layout, pairing->rights);
	if (pairing->has_conditions)
		pairs = test_pairs(pairing, pairs);
	if (pairing->kind <= SQL_LEFT)
		sql_pass_on(pairing->step, pairs);
	sql_rewind(context, mark);
}

void sql_pairing_end(struct sql_pairing *pairing)
{
	const struct sql_frame *left = pairing->left;
	struct sql_frame *result;

	sql_pairing_flush(pairing);
	if (pairing->kind <= SQL_LEFT)
		return;
	if (pairing->kind == SQL_MARK) {
		struct sql_vector marks = sql_vector_new(left->context, SQL_INTEGER, left->count);

		for (size_t row = 0; row < left->count; row++)
			marks.integers[row] = pairing->matched[row];
		result = sql_frame_pick(left, NULL, left->count);
		sql_frame_set(result, pairing->step->columns.items[0], marks);
	} else {
		uint32_t *rows = sql_rows_new(left->context, left->count);
		size_t count = 0;

		for (uint32_t row = 0; row < left->count; row++) {
			rows[count] = row;
			count += pairing->matched[row] == (pairing->kind == SQL_SEMI);
		}
		result = sql_frame_pick(left, rows, count);
	}
	sql_pass_on(pairing->step, result);
}
