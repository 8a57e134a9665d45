/*
 * engine/query/operators/merge_join.c - a join of two sides that are sorted by their keys.
 *
 * Most keys have few rows, so those of many keys are gathered, and then paired as one batch. The
 * right rows of a *hot* key do not fit. They are read again, block by block, for each batch of its
 * left rows.
 */
#include "engine/query/operators/pairing.h"

/* Offsets in the two buffers. */
struct waiting {
	size_t row, first_right, end_right;
};

struct merge {
	struct sql_pairing pairing;
	struct sql_layout layout; /* of the left rows */
	struct spw_buffer lefts, rights;
	struct waiting *waiting;
	size_t count;
	size_t limit; /* for either buffer */
};

static void release(struct spw_env *env, void *object)
{
	struct merge *merge = object;

	spw_buffer_release(env, &merge->lefts);
	spw_buffer_release(env, &merge->rights);
}

static void start(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct merge *merge = step->state = SQL_NEW(context, struct merge);

	sql_defer(context, release, merge);
	sql_pairing_start(&merge->pairing, step);
	merge->layout = sql_layout_of(context, step->carried);
	merge->waiting = sql_new(context, merge->pairing.room * sizeof(*merge->waiting));
	merge->limit = spw_min(step->pipeline->memory / 16, SPW_MIB);
}

static void append(struct sql_context *context, struct spw_buffer *buffer, struct spw_slice row)
{
	if (buffer->size + row.size > buffer->capacity)
		sql_check(context, spw_buffer_grow(context->env, buffer, row.size));
	spw_copy(buffer->data + buffer->size, row.data, row.size);
	buffer->size += row.size;
}

/* These two return false once the values have ended. */

static bool read_rights(struct sql_step *step, spw_values *right)
{
	struct merge *merge = step->state;
	size_t start = merge->rights.size;
	struct spw_slice row;

	while (merge->rights.size - start < merge->limit) {
		if (!spw_values_next(right, &row))
			return false;
		append(sql_context_in(step), &merge->rights, row);
		/* One row tells all that such a join needs to know. */
		if (merge->pairing.kind >= SQL_SEMI && !merge->pairing.has_conditions)
			return false;
	}
	return true;
}

static bool read_lefts(struct sql_step *step, spw_values *left, size_t first_right)
{
	struct merge *merge = step->state;
	struct spw_slice row;

	while (merge->count < merge->pairing.room && merge->lefts.size < merge->limit) {
		if (!spw_values_next(left, &row))
			return false;
		merge->waiting[merge->count++] =
			(struct waiting){ merge->lefts.size, first_right, merge->rights.size };
		append(sql_context_in(step), &merge->lefts, row);
	}
	return true;
}

static void add_candidates(struct merge *merge, uint32_t left, size_t start, size_t end)
{
	while (start < end && sql_pairing_add(&merge->pairing, left, merge->rights.data + start))
		start += sql_row_size(&merge->pairing.layout, merge->rights.data + start);
}

static void add_hot_candidates(struct sql_step *step, spw_values *right)
{
	struct merge *merge = step->state;

	sql_check(sql_context_in(step), spw_values_rewind(right));
	for (bool has_more = true; has_more; merge->rights.size = 0) {
		has_more = read_rights(step, right);
		for (uint32_t i = 0; i < merge->count; i++)
			add_candidates(merge, i, 0, merge->rights.size);
		sql_pairing_flush(&merge->pairing);
	}
}

/* `hot` is the right values of a hot key, or NULL. */
static void pair_waiting(struct sql_step *step, spw_values *hot)
{
	struct sql_context *context = sql_context_in(step);
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct merge *merge = step->state;
	struct sql_frame *frame = sql_step_frame(step, merge->count);
	const uint8_t **rows = sql_take(context, merge->count * sizeof(*rows));

	for (size_t i = 0; i < merge->count; i++)
		rows[i] = merge->lefts.data + merge->waiting[i].row;
	sql_frame_set_fields(frame, &merge->layout, rows);
	sql_pairing_begin(&merge->pairing, frame);
	if (hot != NULL && merge->count > 0)
		add_hot_candidates(step, hot);
	for (uint32_t i = 0; i < merge->count; i++) {
		add_candidates(merge, i, merge->waiting[i].first_right,
			       merge->waiting[i].end_right);
		sql_pairing_end_row(&merge->pairing, i);
	}
	sql_pairing_end(&merge->pairing);
	merge->count = merge->lefts.size = 0;
	sql_rewind(context, mark);
}

static void flush(struct sql_step *step)
{
	pair_waiting(step, NULL);
	((struct merge *)step->state)->rights.size = 0;
}

static void reduce(struct sql_step *step, struct spw_slice key, spw_values *left, spw_values *right)
{
	struct merge *merge = step->state;
	size_t first_right = merge->rights.size;
	bool is_hot = key.size > 0 && read_rights(step, right);
	bool needs_match = merge->pairing.kind == SQL_INNER || merge->pairing.kind == SQL_SEMI;

	if (is_hot) {
		flush(step);
		for (bool has_more = true; has_more; pair_waiting(step, right))
			has_more = read_lefts(step, left, 0);
		return;
	}
	if (needs_match && merge->rights.size == first_right)
		return;
	while (read_lefts(step, left, first_right))
		pair_waiting(step, NULL);
	if (merge->rights.size >= merge->limit)
		flush(step);
}

const struct sql_step_ops sql_merge_join_step = { start, .reduce = reduce, .flush = flush };
