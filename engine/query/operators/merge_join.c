/*
 * engine/query/operators/merge_join.c - the pairs of spw_join(), gathered into batches.
 *
 * The engine gives each left row with every right row of its key in turn, and divides a hot key
 * among tasks. A batch may end inside a left row's pairs. That row is then *open*: it starts the
 * next batch, and remembers whether it has had a match.
 */
#include "engine/query/operators/pairing.h"
#include "engine/task/call.h"

struct waiting {
	size_t offset; /* in `rows` */
	size_t rights; /* the rows that follow it there */
};

struct merge {
	struct sql_pairing pairing;
	struct sql_layout layout; /* of the left rows */
	struct spw_buffer rows;
	struct waiting *lefts;
	size_t count;
	size_t limit; /* for `rows` */
	bool first_is_matched;
};

static void release(struct spw_env *env, void *object)
{
	spw_buffer_release(env, &((struct merge *)object)->rows);
}

static void start(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct merge *merge = step->state = SQL_NEW(context, struct merge);

	sql_defer(context, release, merge);
	sql_pairing_start(&merge->pairing, step);
	merge->layout = sql_layout_of(context, step->carried);
	merge->lefts = sql_new(context, merge->pairing.room * sizeof(*merge->lefts));
	merge->limit = spw_min(step->pipeline->memory / 16, 256 * SPW_KIB);
}

static int append(struct spw_env *env, struct spw_buffer *buffer, struct spw_slice row)
{
	int rc = buffer->size + row.size < buffer->capacity
			 ? SPW_OK
			 : spw_buffer_grow(env, buffer, row.size + 1);

	if (rc < 0)
		return rc;
	spw_copy(buffer->data + buffer->size, row.data, row.size);
	buffer->size += row.size;
	return SPW_OK;
}

static int gather(struct sql_step *step, const struct spw_record *left,
		  const struct spw_record *right)
{
	struct merge *merge = step->state;
	struct spw_env *env = sql_context_in(step)->env;
	spw_call *call = step->pipeline->call;
	int rc = SPW_OK;

	if (call->pair.is_first) {
		merge->lefts[merge->count++] = (struct waiting){ merge->rows.size };
		rc = append(env, &merge->rows, left->value);
	}
	if (rc == SPW_OK && right != NULL) {
		merge->lefts[merge->count - 1].rights++;
		rc = append(env, &merge->rows, right->value);
	}
	if (merge->pairing.kind >= SQL_SEMI)
		call->pair.is_last = !merge->pairing.has_conditions ||
				     (merge->count == 1 && merge->first_is_matched);
	if (rc < 0)
		return rc;
	/* Rows may have no bytes, so the pairs of one left row are counted too. */
	return merge->count == merge->pairing.room || merge->rows.size > merge->limit ||
	       merge->lefts[merge->count - 1].rights == merge->pairing.room;
}

/* The first `closed` left rows have had all their pairs. */
static void pair_waiting(struct sql_step *step, size_t closed)
{
	struct sql_context *context = sql_context_in(step);
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct merge *merge = step->state;
	struct sql_pairing *pairing = &merge->pairing;
	struct sql_frame *frame = sql_step_frame(step, merge->count);
	const uint8_t **rows = sql_take(context, merge->count * sizeof(*rows));

	for (size_t i = 0; i < merge->count; i++)
		rows[i] = merge->rows.data + merge->lefts[i].offset;
	sql_frame_set_fields(frame, &merge->layout, rows);
	sql_pairing_begin(pairing, frame);
	pairing->matched[0] = merge->first_is_matched;
	for (uint32_t i = 0; i < merge->count; i++) {
		const uint8_t *right = rows[i] + sql_row_size(&merge->layout, rows[i]);

		for (size_t left = merge->lefts[i].rights;
		     left > 0 && sql_pairing_add(pairing, i, right); left--)
			right += sql_row_size(&pairing->layout, right);
		if (i < closed)
			sql_pairing_end_row(pairing, i);
	}
	sql_pairing_flush(pairing);
	merge->first_is_matched = pairing->matched[merge->count - 1];
	frame->count = closed;
	sql_pairing_end(pairing);
	sql_rewind(context, mark);
}

static void pair_batch(struct sql_step *step)
{
	struct merge *merge = step->state;
	const uint8_t *open = merge->rows.data + merge->lefts[merge->count - 1].offset;

	pair_waiting(step, merge->count - 1);
	merge->rows.size = sql_row_size(&merge->layout, open);
	memmove(merge->rows.data, open, merge->rows.size);
	merge->lefts[0] = (struct waiting){ 0 };
	merge->count = 1;
}

static void flush(struct sql_step *step)
{
	struct merge *merge = step->state;

	if (merge->count > 0)
		pair_waiting(step, merge->count);
}

const struct sql_step_ops sql_merge_join_step = { start, .gather = gather,
						  .pass_gathered = pair_batch, .flush = flush };
