/*
 * engine/query/operators/window.c - window functions, over the sorted rows of one partition after
 * another.
 *
 * The rows go into paged arrays, which move to a file once they are large. Then each is visited in
 * turn. Both edges of a frame only ever move forward, so a frame is a queue, and its aggregate is
 * kept as two stacks. One state folds the rows that have joined at the back. The front is a stack
 * of states, of which each covers the rows from one row up to the back. When the front runs empty,
 * the back is turned over into it. So any aggregate over any frame costs a few merges for each row.
 */
#include "engine/query/functions/aggregator.h"
#include "engine/query/operators/pipeline.h"
#include "spill/paged.h"

/* Where a row lies. A row's *peers* are those with the same sort keys. */
struct place {
	size_t offset;
	uint32_t size;
	bool starts_peers;
};

/* One window function at work. */
struct runner {
	const struct sql_expr *window, *call;
	int64_t edges[2]; /* the frame's first row, and the one past its last */

	/* Of an aggregate. The front has the rows from `first` to `middle`, and the back those up
	 * to `end`. */
	struct sql_fold fold;
	struct sql_stack heap; /* of the back */
	uint64_t *back;
	struct spw_paged front; /* each state is followed by its size */
	int64_t first, middle, end;
};

struct windowing {
	struct sql_step *step;
	struct sql_context *context;
	struct sql_pending pending;
	const struct sql_field **fields; /* by a column's number */
	struct runner *runners;
	struct sql_stack heap; /* of states that last for one row */

	struct spw_paged rows, places;
	struct spw_buffer last_key;
	int64_t count, row;
	int64_t first_peer, end_peer, dense_rank;
};

static void release(struct spw_env *env, void *object)
{
	struct windowing *windowing = object;

	for (size_t i = 0; i < windowing->step->values.count; i++) {
		sql_stack_release(env, &windowing->runners[i].heap);
		spw_paged_release(env, &windowing->runners[i].front);
	}
	sql_stack_release(env, &windowing->heap);
	spw_paged_release(env, &windowing->rows);
	spw_paged_release(env, &windowing->places);
	spw_buffer_release(env, &windowing->last_key);
}

static void start(struct sql_step *step)
{
	struct sql_context *context = sql_context_in(step);
	struct windowing *windowing = step->state = SQL_NEW(context, struct windowing);
	const struct sql_layout *layout = &windowing->pending.layout;

	*windowing = (struct windowing){
		step, context,
		.runners = sql_new(context, step->values.count * sizeof(struct runner))
	};
	sql_defer(context, release, windowing);
	sql_pending_start(&windowing->pending, step);
	windowing->fields = sql_new(context, (size_t)context->column_count * sizeof(void *));
	for (size_t i = 0; i < layout->count; i++)
		windowing->fields[layout->fields[i].column->number] = &layout->fields[i];
	for (size_t i = 0; i < step->values.count; i++) {
		struct runner *runner = &windowing->runners[i];

		runner->window = step->values.items[i];
		runner->call = sql_arg(runner->window, SQL_WINDOW_FUNCTION);
		if (runner->call->function->aggregator == NULL)
			continue;
		runner->fold = sql_fold_of(context, runner->call, &runner->heap, 0);
		runner->back = sql_new(context, runner->fold.aggregator->words * sizeof(uint64_t));
	}
}

/* Rows */

static void empty(struct spw_env *env, struct spw_paged *paged)
{
	if (paged->file != 0) {
		spw_paged_release(env, paged);
		*paged = (struct spw_paged){ .file = 0 };
	}
	paged->bytes.size = 0;
}

static void load(struct windowing *windowing, spw_values *values)
{
	struct sql_context *context = windowing->context;
	struct spw_slice row;

	empty(context->env, &windowing->rows);
	empty(context->env, &windowing->places);
	for (windowing->count = 0; spw_values_next(values, &row); windowing->count++) {
		struct spw_slice key = spw_values_key(values);
		struct place place = {
			.offset = windowing->rows.bytes.size,
			.size = (uint32_t)row.size,
			.starts_peers = windowing->count == 0 ||
					!spw_equal(key, spw_buffer_slice(&windowing->last_key)),
		};

		if (place.starts_peers)
			sql_check(context,
				  spw_buffer_assign(context->env, &windowing->last_key, key));
		sql_check(context, spw_paged_append(context->env, &windowing->places, &place,
						    sizeof(place)));
		sql_check(context,
			  spw_paged_append(context->env, &windowing->rows, row.data, row.size));
	}
}

static const struct place *place_of(const struct windowing *windowing, int64_t row)
{
	return spw_paged_at(&windowing->places, (size_t)row * sizeof(struct place),
			    sizeof(struct place));
}

static const uint8_t *row_at(const struct windowing *windowing, int64_t row)
{
	const struct place *place = place_of(windowing, row);

	return spw_paged_at(&windowing->rows, place->offset, place->size);
}

static struct sql_item argument_at(const struct windowing *windowing, const struct sql_expr *expr,
				   size_t index, int64_t row)
{
	const struct sql_expr *arg = sql_arg(expr, index);

	return arg->kind == SQL_CONSTANT
		       ? arg->constant
		       : sql_field_read(windowing->fields[arg->number], row_at(windowing, row));
}

/* Frames */

static void move_edge(const struct windowing *windowing, struct runner *runner, bool is_end)
{
	const struct sql_expr *edge = sql_arg(runner->window, SQL_WINDOW_START + is_end);
	int64_t *at = &runner->edges[is_end];
	struct spw_slice limit;

	switch (edge->flags) {
	case SQL_EDGE_UNBOUNDED:
		*at = is_end ? windowing->count : 0;
		return;
	case SQL_EDGE_ROWS:
		*at = windowing->row + edge->number + is_end;
		*at = *at < 0 ? 0 : (int64_t)spw_min((uint64_t)*at, (uint64_t)windowing->count);
		return;
	case SQL_EDGE_PEERS:
		*at = is_end ? windowing->end_peer : windowing->first_peer;
		return;
	default:
		limit = argument_at(windowing, edge, 1, windowing->row).value.bytes;
		/* A start passes the rows below the limit, and an end also those at it. */
		while (*at < windowing->count &&
		       spw_compare(argument_at(windowing, edge, 0, *at).value.bytes, limit) <
			       is_end)
			++*at;
	}
}

/* Aggregates */

static void add_row(const struct windowing *windowing, const struct sql_fold *fold, uint64_t *state,
		    int64_t row)
{
	struct sql_mark mark = sql_stack_mark(&windowing->context->scratch);
	size_t count = fold->expr->args.count;
	struct sql_vector *args = sql_take(windowing->context, count * sizeof(*args));
	bool has_null = false;

	for (size_t i = 0; i < count; i++) {
		struct sql_item item = argument_at(windowing, fold->expr, i, row);

		has_null |= item.is_null;
		args[i] = (struct sql_vector){ .data = memcpy(sql_take(windowing->context,
								       sizeof(item.value)),
							      &item.value, sizeof(item.value)) };
	}
	if (!has_null)
		fold->aggregator->add(fold, &state, args, 1);
	sql_rewind(windowing->context, mark);
}

static void clear_back(struct runner *runner)
{
	memset(runner->back, 0, runner->fold.aggregator->words * sizeof(uint64_t));
	sql_stack_rewind(runner->fold.context->env, &runner->heap, (struct sql_mark){ NULL });
}

static size_t top_offset(const struct runner *runner)
{
	size_t end = runner->front.bytes.size - sizeof(uint32_t);

	return end - spw_load32(spw_paged_at(&runner->front, end, sizeof(uint32_t)));
}

/* A fresh state, which lasts until the next such call. `*fold` becomes the one to use on it. */
static uint64_t *passing_state(struct windowing *windowing, const struct runner *runner,
			       struct sql_fold *fold)
{
	size_t size = runner->fold.aggregator->words * sizeof(uint64_t);

	*fold = runner->fold;
	fold->heap = &windowing->heap;
	sql_stack_rewind(windowing->context->env, fold->heap, (struct sql_mark){ NULL });
	return memset(sql_stack_take(windowing->context, fold->heap, size), 0, size);
}

static void merge_top(const struct runner *runner, const struct sql_fold *fold, uint64_t *state)
{
	const uint8_t *packed;
	size_t top;

	if (runner->front.bytes.size == 0)
		return;
	top = top_offset(runner);
	packed = spw_paged_at(&runner->front, top, runner->front.bytes.size - top);
	sql_state_merge(fold, state, &packed);
}

/* Makes the rows from `first` to the end of the back the new front, and empties the back. */
static void turn_over(struct windowing *windowing, struct runner *runner, int64_t first)
{
	struct sql_context *context = windowing->context;

	runner->front.bytes.size = 0;
	runner->end = runner->end > first ? runner->end : first;
	for (int64_t row = runner->end; row-- > first;) {
		struct sql_fold fold;
		uint64_t *state = passing_state(windowing, runner, &fold);
		uint8_t *packed;
		size_t size;

		add_row(windowing, &fold, state, row);
		merge_top(runner, &fold, state);
		packed = sql_stack_take(context, fold.heap,
					fold.aggregator->words * SQL_WORD_BOUND +
						sql_held_size(&fold, state) + sizeof(uint32_t));
		size = (size_t)(sql_state_pack(&fold, packed, state) - packed);
		spw_store32(packed + size, (uint32_t)size);
		sql_check(context, spw_paged_append(context->env, &runner->front, packed,
						    size + sizeof(uint32_t)));
	}
	runner->first = first;
	runner->middle = runner->end;
	clear_back(runner);
}

static struct sql_item aggregate(struct windowing *windowing, struct runner *runner)
{
	struct sql_fold fold;
	uint64_t *state;

	if (runner->edges[0] > runner->middle)
		turn_over(windowing, runner, runner->edges[0]);
	for (; runner->first < runner->edges[0]; runner->first++)
		runner->front.bytes.size = top_offset(runner);
	for (; runner->end < runner->edges[1]; runner->end++)
		add_row(windowing, &runner->fold, runner->back, runner->end);
	if (runner->first == runner->middle)
		return runner->fold.aggregator->finish(&runner->fold, runner->back);
	state = passing_state(windowing, runner, &fold);
	merge_top(runner, &fold, state);
	fold.aggregator->merge(&fold, state, runner->back);
	return fold.aggregator->finish(&fold, state);
}

/* The other functions */

/* The first parts have one row more than the others. */
static int64_t tile_of(int64_t row, int64_t count, int64_t tiles)
{
	int64_t size = count / tiles;
	int64_t in_larger = count % tiles * (size + 1);

	return 1 + (row < in_larger ? row / (size + 1) : count % tiles + (row - in_larger) / size);
}

static struct sql_item result_of(struct windowing *windowing, struct runner *runner)
{
	const struct sql_expr *call = runner->call;
	int64_t count = windowing->count;
	int64_t row = windowing->row;

	move_edge(windowing, runner, false);
	move_edge(windowing, runner, true);
	if (runner->back != NULL)
		return aggregate(windowing, runner);
	switch (call->function->variant) {
	case SQL_ROW_NUMBER:
		return (struct sql_item){ .value.integer = row + 1 };
	case SQL_RANK:
		return (struct sql_item){ .value.integer = windowing->first_peer + 1 };
	case SQL_DENSE_RANK:
		return (struct sql_item){ .value.integer = windowing->dense_rank };
	case SQL_PERCENT_RANK:
		return (struct sql_item){ .value.real = count > 1 ? (double)windowing->first_peer /
									    (double)(count - 1)
								  : 0 };
	case SQL_CUME_DIST:
		return (struct sql_item){ .value.real =
						  (double)windowing->end_peer / (double)count };
	case SQL_NTILE:
		return (struct sql_item){ .value.integer = tile_of(row, count, call->number) };
	case SQL_NTH_VALUE:
		row = runner->edges[0] + call->number - 1;
		return row < runner->edges[1] ? argument_at(windowing, call, 0, row)
					      : sql_null_item(call->type);
	default:
		row += call->function->variant == SQL_LAG ? -call->number : call->number;
		return row >= 0 && row < count ? argument_at(windowing, call, 0, row)
					       : argument_at(windowing, call, 1, windowing->row);
	}
}

static void reduce(struct sql_step *step, struct spw_slice key, spw_values *values)
{
	struct windowing *windowing = step->state;

	load(windowing, values);
	windowing->end_peer = windowing->dense_rank = 0;
	for (struct runner *runner = windowing->runners;
	     runner < windowing->runners + step->values.count; runner++) {
		runner->edges[0] = runner->edges[1] = runner->first = runner->middle = runner->end =
			0;
		empty(windowing->context->env, &runner->front);
		if (runner->back != NULL)
			clear_back(runner);
	}
	for (windowing->row = 0; windowing->row < windowing->count; windowing->row++) {
		const uint8_t *row;

		if (windowing->row == windowing->end_peer) {
			windowing->first_peer = windowing->end_peer++;
			windowing->dense_rank++;
			while (windowing->end_peer < windowing->count &&
			       !place_of(windowing, windowing->end_peer)->starts_peers)
				windowing->end_peer++;
		}
		for (size_t i = 0; i < step->values.count; i++)
			sql_pending_set(&windowing->pending, i,
					result_of(windowing, &windowing->runners[i]));
		row = row_at(windowing, windowing->row);
		sql_pending_add(&windowing->pending,
				spw_bytes(row, sql_row_size(&windowing->pending.layout, row)));
	}
}

static void flush(struct sql_step *step)
{
	sql_pending_flush(&((struct windowing *)step->state)->pending);
}

const struct sql_step_ops sql_window_step = { start, .reduce = reduce, .flush = flush };
