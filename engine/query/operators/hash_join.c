/* engine/query/operators/hash_join.c - the steps that look keys up in a join's table. */
#include "engine/query/operators/join_table.h"
#include "engine/query/operators/pairing.h"

struct probe {
	struct sql_join_table table;
	struct sql_pairing pairing;
};

static void start(struct sql_step *step)
{
	struct probe *probe = step->state = SQL_NEW(sql_context_in(step), struct probe);
	struct spw_slice bytes;

	sql_check(sql_context_in(step),
		  spw_side_bytes(step->pipeline->call, step->numbers.side, &bytes));
	probe->table = sql_join_table_at(step->numbers.spread, bytes.data);
	if (step->numbers.kind == STEP_HASH_JOIN)
		sql_pairing_start(&probe->pairing, step);
}

static void sift(struct sql_step *step, struct sql_frame *frame)
{
	const struct probe *probe = step->state;
	struct sql_vector keys = sql_evaluate(frame, step->keys.items[0]);
	uint32_t *rows = sql_rows_new(frame->context, frame->count);
	size_t count = sql_join_table_find(&probe->table, keys.integers, keys.nulls, frame->count,
					   rows, NULL);

	sql_pass_on(step, count < frame->count ? sql_frame_pick(frame, rows, count) : frame);
}

const struct sql_step_ops sql_sieve_step = { start, sift };

static void add_candidates(struct probe *probe, uint32_t left, int64_t key, size_t rank)
{
	const struct sql_join_table *table = &probe->table;
	size_t key_size = table->spread.is_dense ? 0 : sizeof(key);
	const uint8_t *end = sql_join_table_rows(table, rank + 1);

	for (const uint8_t *at = sql_join_table_rows(table, rank); at < end;
	     at += key_size + sql_row_size(&probe->pairing.layout, at + key_size)) {
		if ((key_size == 0 || (int64_t)spw_load64(at) == key) &&
		    !sql_pairing_add(&probe->pairing, left, at + key_size))
			return;
	}
}

/* Each hit has exactly one partner, so the hits themselves are the pairs. */
static void join_one_to_one(struct sql_step *step, struct sql_frame *frame, const uint32_t *rows,
			    const uint32_t *ranks, size_t count)
{
	const struct probe *probe = step->state;
	const uint8_t **rights = sql_take(frame->context, count * sizeof(*rights));

	assert(ranks != NULL);
	for (size_t i = 0; i < count; i++)
		rights[i] = probe->table.rows + ranks[i] * probe->table.stride;
	frame = count < frame->count ? sql_frame_pick(frame, rows, count) : frame;
	sql_frame_set_fields(frame, &probe->pairing.layout, rights);
	sql_pass_on(step, sql_filter(frame, step->conditions));
}

static void join(struct sql_step *step, struct sql_frame *frame)
{
	struct probe *probe = step->state;
	const struct sql_join_table *table = &probe->table;
	struct sql_vector keys = sql_evaluate(frame, step->keys.items[0]);
	uint32_t *rows = sql_rows_new(frame->context, frame->count);
	uint32_t *ranks =
		table->spread.has_rows ? sql_rows_new(frame->context, frame->count) : NULL;
	size_t count =
		sql_join_table_find(table, keys.integers, keys.nulls, frame->count, rows, ranks);
	uint32_t ended = 0;

	if (probe->pairing.kind == SQL_INNER && table->spread.is_dense && table->stride > 0) {
		join_one_to_one(step, frame, rows, ranks, count);
		return;
	}
	for (size_t i = 0; ranks != NULL && i < count; i++)
		__builtin_prefetch(sql_join_table_rows(table, ranks[i]));
	sql_pairing_begin(&probe->pairing, frame);
	for (size_t i = 0; i < count; i++) {
		for (; probe->pairing.kind == SQL_LEFT && ended < rows[i]; ended++)
			sql_pairing_end_row(&probe->pairing, ended);
		if (ranks != NULL)
			add_candidates(probe, rows[i], keys.integers[rows[i]], ranks[i]);
		else
			probe->pairing.matched[rows[i]] = true;
	}
	for (; probe->pairing.kind == SQL_LEFT && ended < frame->count; ended++)
		sql_pairing_end_row(&probe->pairing, ended);
	sql_pairing_end(&probe->pairing);
}

static void recover(struct sql_step *step)
{
	((struct probe *)step->state)->pairing.count = 0;
}

const struct sql_step_ops sql_hash_join_step = { start, join, .recover = recover };
