/*
 * engine/query/stages/joins.c - choosing how to run a join, from the true size of its sides.
 *
 * The side that seems smaller is stored first. If its table fits, the other side streams past it.
 * Otherwise, or if it is a side whose every row must come out, it becomes a sieve for the other.
 * That one is then stored in turn, and may fit now. If neither does, both are sorted and merged.
 */
#include "engine/api/build.h"
#include "engine/query/functions/function.h"
#include "engine/query/stages/compiler.h"
#include "engine/task/call.h"

#include <math.h>

/* A side that seems so many times too large is not stored just to find out. */
#define HOPELESS 6
/* A sieve is made if it seems to keep less than this part of the rows. */
#define WORTH_A_SIEVE 0.6
/* The tables of joins may take this part of the memory that the processes themselves leave. */
#define PROCESS_MEMORY (18 * SPW_MIB)
#define ROOM_PERCENT 45
#define LARGEST_ROOM (3072 * SPW_MIB)

struct input {
	struct sql_plan **plan;
	struct sql_expr *key;
	struct sql_list columns; /* that the join's rows must carry */
	bool keeps_all;          /* rows without a match matter */
	bool may_be_held;
	struct sql_side *side; /* once it is stored */
	bool is_held;
};

struct joining {
	struct sql_compiler *compiler;
	struct sql_plan *join;
	struct input inputs[2];
	struct sql_list conditions; /* that the keys do not settle */
	bool is_exact, has_keys;
};

static void find_keys(struct joining *joining)
{
	struct sql_context *context = joining->compiler->context;
	struct sql_plan *join = joining->join;
	struct sql_list keys[2] = { { 0 } };
	bool is_null_safe = false;
	struct sql_expr *sides[2];

	SQL_EACH (struct sql_expr, condition, join->conditions) {
		if (!sql_equates(condition, join->left, join->right, sides)) {
			sql_add(context, &joining->conditions, condition);
			continue;
		}
		is_null_safe |= sql_is_call(condition, "<=>");
		sql_add(context, &keys[0], sides[0]);
		sql_add(context, &keys[1], sides[1]);
	}
	joining->has_keys = keys[0].count > 0;
	joining->is_exact = keys[0].count == 1 && !is_null_safe &&
			    sql_expr_class(keys[0].items[0]) == SQL_INTEGER;
	if (joining->has_keys && !joining->is_exact)
		joining->conditions = join->conditions;
	for (size_t i = 0; i < 2; i++) {
		if (!joining->has_keys)
			joining->inputs[i].key = sql_integer(context, &sql_bigint, 0);
		else
			joining->inputs[i].key =
				joining->is_exact
					? keys[i].items[0]
					: sql_invoke(context,
						     is_null_safe ? "$null_safe_fingerprint"
								  : "$fingerprint",
						     keys[i]);
	}
}

static void describe_inputs(struct joining *joining)
{
	struct sql_context *context = joining->compiler->context;
	struct sql_plan *join = joining->join;
	struct sql_list used = sql_list_copy(context, join->needed);

	sql_gather_all_columns(context, &used, joining->conditions);
	for (size_t i = 0; i < 2; i++) {
		struct input *input = &joining->inputs[i];

		input->plan = i == 0 ? &join->left : &join->right;
		input->keeps_all = i == 0 && join->join != SQL_INNER && join->join != SQL_SEMI;
		input->may_be_held = (i == 1 || join->join == SQL_INNER) &&
				     (joining->compiler->methods & SQL_HASH_JOIN);
		SQL_EACH (struct sql_expr, column, used) {
			if (sql_plan_has(*input->plan, column))
				sql_add(context, &input->columns, column);
		}
	}
}

static spw_dataset *compile_input(struct joining *joining, struct input *input,
				  enum sql_step_kind kind)
{
	struct sql_stream stream = sql_compile(joining->compiler, *input->plan);
	struct sql_step *sink = sql_stream_add(&stream, kind, joining->join, true);

	sink->keys = SQL_LIST(joining->compiler->context, input->key);
	sink->carried = input->columns;
	sink->numbers.join = input->keeps_all ? SQL_LEFT : SQL_INNER;
	return sql_stream_seal(&stream);
}

/* A record for each row of the input, under its key. */
static spw_dataset *records_of(struct joining *joining, struct input *input)
{
	return input->side != NULL ? sql_unpack_packets(spw_retain(input->side->stored))
				   : compile_input(joining, input, STEP_WRITE_KEYED);
}

static void choose_spread(struct joining *joining, struct input *input)
{
	size_t room = joining->compiler->room;
	struct sql_side *side = input->side;
	struct sql_spread sieve = sql_spread_for(side->measure, false, room);
	bool needs_only_keys =
		joining->join->join >= SQL_SEMI && joining->conditions.count == 0 && sieve.is_dense;

	side->spread = needs_only_keys ? sieve : sql_spread_for(side->measure, true, room);
	input->is_held =
		input->may_be_held && sql_join_table_size(side->spread, side->measure) <= room;
	if (!input->is_held)
		side->spread = sieve;
	side->size = sql_join_table_size(side->spread, side->measure);
}

static struct sql_measure measure(struct sql_compiler *compiler, spw_dataset *stored)
{
	struct sql_measure total = sql_empty_measure();
	struct spw_record record;
	spw_iterator *parts;
	int rc = sql_check(compiler->context,
			   spw_collect(sql_measure_packets(spw_retain(stored)), &parts));

	while (rc == SPW_OK && (rc = spw_iterator_next(parts, &record)) == SPW_OK)
		sql_measure_merge(&total, record.value);
	spw_iterator_free(parts);
	sql_check(compiler->context, rc);
	return total;
}

static void store(struct joining *joining, struct input *input)
{
	struct sql_compiler *compiler = joining->compiler;
	struct sql_context *context = compiler->context;
	/* The dataset points to the spread, and may outlast the statement. */
	struct sql_side *side = sql_need(context, spw_arena_take(compiler->lasting, sizeof(*side)));

	side->stored = sql_need(
		context, spw_broadcast_built(compile_input(joining, input, STEP_WRITE_PACKETS),
					     sql_join_table_build, &side->spread));
	side->columns = input->columns;
	side->is_exact = joining->is_exact;
	sql_add(context, &compiler->held, side->stored);
	side->measure = measure(compiler, side->stored);
	input->side = side;
	choose_spread(joining, input);
}

static void sift(struct joining *joining, const struct input *finished, struct input *other)
{
	const struct sql_side *side = finished->side;
	double domain = sql_estimate_domain(*other->plan, other->key);
	double selectivity;

	if (finished->key->distinct > 0)
		domain = fmin(domain, finished->key->distinct);
	selectivity = ((double)side->measure.count + 0.5) / (domain + 0.5);
	if (joining->has_keys && !other->keeps_all && (joining->compiler->methods & SQL_SIEVES) &&
	    selectivity < WORTH_A_SIEVE)
		sql_place_sieve(joining->compiler->context, other->plan, other->key, finished->side,
				selectivity, finished->is_held);
}

static struct sql_step *add_join(struct joining *joining, struct sql_stream *stream,
				 enum sql_step_kind kind, const struct input *right)
{
	struct sql_step *step = sql_stream_add(stream, kind, joining->join, false);

	step->numbers.join = joining->join->join;
	step->joined = right->columns;
	step->columns = joining->join->columns;
	step->conditions = joining->conditions;
	return step;
}

static struct sql_stream hash_join(struct joining *joining, struct input *streamed,
				   struct input *held)
{
	struct sql_compiler *compiler = joining->compiler;
	struct sql_context *context = compiler->context;
	struct sql_plan *join = joining->join;
	struct sql_expr *key = streamed->key;
	struct sql_stream stream;
	struct sql_step *step;

	if (streamed->side != NULL) {
		key = sql_column(context, &sql_bigint, "key");
		stream = sql_stream_of_rows(compiler, records_of(joining, streamed),
					    streamed->columns, join, true);
		((struct sql_step *)stream.steps.items[0])->columns = SQL_LIST(context, key);
	} else {
		stream = sql_compile(compiler, *streamed->plan);
	}
	/* Its stage has too many tables already, so this one starts another. */
	if (!sql_stream_fits(&stream, held->side)) {
		struct sql_list columns = (*streamed->plan)->needed;

		stream = sql_stream_of_rows(
			compiler,
			spw_materialize_flat(sql_stream_rows(&stream, join, columns, SQL_EMPTY)),
			columns, join, true);
	}
	step = add_join(joining, &stream, STEP_HASH_JOIN, held);
	step->keys = SQL_LIST(context, key);
	sql_stream_use(&stream, step, held->side);
	join->method = sql_format(context, "a table of the %s input, %zu KiB",
				  held == joining->inputs ? "first" : "second",
				  held->side->size / SPW_KIB + 1);
	return stream;
}

static struct sql_stream merge_join(struct joining *joining, struct input *first,
				    struct input *second)
{
	struct sql_stream stream = { joining->compiler };

	stream.inputs[first - joining->inputs] = records_of(joining, first);
	stream.inputs[second - joining->inputs] = records_of(joining, second);
	add_join(joining, &stream, STEP_MERGE_JOIN, &joining->inputs[1])->carried =
		joining->inputs[0].columns;
	joining->join->method = "sorted and merged";
	return stream;
}

/*
 * Whether an input is worth storing to measure it. A bitmap of its keys takes about two bits a row.
 */
static bool may_fit(const struct joining *joining, const struct input *input, bool only_keys)
{
	double size =
		only_keys ? sql_estimate_rows(*input->plan) / 4 : sql_estimate_bytes(*input->plan);

	return size < HOPELESS * (double)joining->compiler->room;
}

size_t sql_room_for(size_t memory)
{
	return spw_min((memory - PROCESS_MEMORY) / 100 * ROOM_PERCENT, LARGEST_ROOM);
}

static int emit_memory(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	return spw_emit_int(call, key, (int64_t)call->task->plan->rules.memory);
}

/*
 * How joins are run follows from the room and the data, so a start that resumes should use the room
 * of the first. A tiny action emits the memory, and the checkpoint keeps its result. A start with
 * less memory than that must still choose what fits.
 */
static void recall_room(struct sql_compiler *compiler)
{
	struct spw_record first;
	int rc = sql_check(
		compiler->context,
		spw_first(spw_flat_map(spw_range(compiler->job, 0, 1), emit_memory, NULL), &first));

	assert(rc == SPW_OK);
	compiler->room = spw_min(compiler->room, sql_room_for((size_t)spw_value_int(first.value)));
	compiler->has_recalled_room = true;
}

static bool starts_with_right(const struct joining *joining)
{
	const struct sql_plan *join = joining->join;

	if (join->join == SQL_INNER)
		return sql_estimate_bytes(join->right) <= sql_estimate_bytes(join->left);
	/* The left input cannot be held, so it goes first only if its sieve may save much work. */
	return !joining->has_keys ||
	       sql_estimate_rows(join->right) < 4 * sql_estimate_rows(join->left);
}

struct sql_stream sql_compile_join(struct sql_compiler *compiler, struct sql_plan *join)
{
	struct joining joining = { compiler, join };
	struct input *first, *second;
	bool only_keys;

	if (!compiler->has_recalled_room)
		recall_room(compiler);
	find_keys(&joining);
	describe_inputs(&joining);
	only_keys = join->join >= SQL_SEMI && joining.conditions.count == 0;
	first = &joining.inputs[starts_with_right(&joining)];
	second = &joining.inputs[first == joining.inputs];
	if (may_fit(&joining, first, true)) {
		store(&joining, first);
		sift(&joining, first, second);
	}
	if (first->is_held)
		return hash_join(&joining, second, first);
	if (second->may_be_held && may_fit(&joining, second, only_keys))
		store(&joining, second);
	return second->is_held ? hash_join(&joining, first, second)
			       : merge_join(&joining, first, second);
}
