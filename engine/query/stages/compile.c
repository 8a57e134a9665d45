/* engine/query/stages/compile.c - the steps and shuffles of every operator but joins. */
#include "engine/api/build.h"
#include "engine/query/functions/function.h"
#include "engine/query/stages/compiler.h"
#include "engine/query/vectors/keys.h"
#include "engine/query/vectors/layout.h"

/* ORDER BY with a LIMIT up to this keeps only the best rows of each task. */
#define LARGEST_TOP 100000

static struct sql_step *add_step(struct sql_stream *stream, enum sql_step_kind kind,
				 struct sql_plan *plan)
{
	struct sql_step *step = sql_stream_add(stream, kind, plan, false);

	step->columns = plan->columns;
	step->values = plan->values;
	step->conditions = plan->conditions;
	step->numbers.join = plan->join;
	return step;
}

static struct sql_stream compile_source(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_stream stream = { compiler, plan };

	/* A table without columns has no rows either. */
	if (plan->kind == PLAN_SCAN && plan->scan->columns.count == 0)
		return sql_stream_of_rows(compiler, spw_range(compiler->job, 0, 0), SQL_EMPTY, plan,
					  false);
	if (plan->kind == PLAN_RANGE)
		stream = (struct sql_stream){
			compiler, .inputs = { spw_range(compiler->job, plan->start, plan->end) }
		};
	add_step(&stream, plan->kind == PLAN_SCAN ? STEP_SCAN : STEP_RANGE, plan);
	return stream;
}

/* Has the scan skip what lies outside the range of the side's keys. */
static void hint_range(struct sql_stream *stream, struct sql_expr *key, struct sql_measure range)
{
	struct sql_context *context = stream->compiler->context;
	/* The other side's integers may be wider than this key's. */
	bool is_whole = spw_kind_is_exact(key->type->kind) && key->type->scale == 0;
	const struct spw_type *type = is_whole ? &sql_bigint : key->type;

	sql_stream_hint(stream,
			SQL_INVOKE(context, ">=", key, sql_integer(context, type, range.least)));
	sql_stream_hint(stream,
			SQL_INVOKE(context, "<=", key, sql_integer(context, type, range.greatest)));
}

/* A sieve that is left out becomes a filter without conditions, so that EXPLAIN counts its rows. */
static void add_sieve(struct sql_stream *stream, struct sql_plan *plan)
{
	struct sql_expr *key = sql_at(plan->values, 0);
	struct sql_side *side = plan->side;
	bool is_used = plan->method == NULL && sql_stream_fits(stream, side);
	struct sql_step *step;

	if (side->is_exact && side->measure.count > 0 && key->kind == SQL_COLUMN)
		hint_range(stream, key, side->measure);
	step = sql_stream_add(stream, is_used ? STEP_SIEVE : STEP_FILTER, plan, false);
	if (is_used) {
		step->keys = plan->values;
		sql_stream_use(stream, step, side);
	}
}

static struct sql_stream compile_narrow(struct sql_compiler *compiler, struct sql_plan *plan)
{
	static const enum sql_step_kind kinds[] = { [PLAN_FILTER] = STEP_FILTER,
						    [PLAN_EXTEND] = STEP_EXTEND,
						    [PLAN_EXPAND] = STEP_EXPAND,
						    [PLAN_EXPLODE] = STEP_EXPLODE };
	struct sql_stream stream = sql_compile(compiler, plan->left);

	if (plan->kind == PLAN_SIEVE)
		add_sieve(&stream, plan);
	else
		add_step(&stream, kinds[plan->kind], plan);
	SQL_EACH (const struct sql_expr, condition, plan->conditions)
		sql_stream_hint(&stream, condition);
	return stream;
}

struct shared_groups {
	struct spw_digest identity;
	spw_dataset *groups;
};

/* A named query may be used twice. If it only scans and groups, both uses share one dataset. */
static spw_dataset *sorted_groups(struct sql_stream *stream, const struct sql_plan *plan)
{
	uint8_t null_key[SPW_KEY_NUMBER_BOUND];
	struct spw_record empty_group = { { null_key, spw_key_put_null(null_key, SPW_ASCENDING) },
					  { "", 0 } };
	struct sql_compiler *compiler = stream->compiler;
	struct sql_context *context = compiler->context;
	bool may_share = plan->may_repeat && stream->scan != NULL && stream->sides.count == 0;
	struct shared_groups *made = SQL_NEW(context, struct shared_groups);

	if (may_share)
		made->identity = sql_stream_identity(stream);
	SQL_EACH (const struct shared_groups, shared, compiler->shared) {
		if (may_share && spw_digest_equal(shared->identity, made->identity))
			return spw_retain(shared->groups);
	}
	made->groups = sql_stream_seal(stream);
	/* Without keys there is one group, even of no rows. */
	if (plan->key_count == 0)
		made->groups =
			spw_union(made->groups, spw_from_records(compiler->job, &empty_group, 1));
	made->groups = sql_need(context, spw_sort_by_key(made->groups, NULL));
	if (may_share) {
		sql_add(context, &compiler->shared, made);
		sql_add(context, &compiler->held, spw_retain(made->groups));
	}
	return made->groups;
}

static struct sql_stream compile_aggregate(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_stream stream = sql_compile(compiler, plan->left);

	sql_stream_fold(&stream, plan);
	return sql_stream_of_groups(compiler, sorted_groups(&stream, plan), plan);
}

static struct sql_stream compile_window(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_context *context = compiler->context;
	const struct sql_expr *window = sql_at(plan->values, 0);
	struct sql_stream input = sql_compile(compiler, plan->left);
	struct sql_stream stream = { compiler };
	struct sql_list carried = { 0 };
	struct sql_list keys = { 0 };

	SQL_EACH (struct sql_expr, column, plan->needed) {
		if (sql_index(plan->columns, column) < 0)
			sql_add(context, &carried, column);
	}
	SQL_EACH (struct sql_expr, value, plan->values)
		sql_gather_all_columns(context, &carried,
				       sql_slice(value->args, 0, SQL_WINDOW_KEYS));
	/* Without a key, a constant one makes all rows one group. */
	if (window->number == 0)
		sql_add(context, &keys, sql_null(context, &sql_void));
	sql_add_all(context, &keys,
		    sql_slice(window->args, SQL_WINDOW_KEYS, window->args.count - SQL_WINDOW_KEYS));
	SQL_EACH (struct sql_expr, key, sql_slice(keys, 0, spw_max((size_t)window->number, 1)))
		stream.group_fields += sql_key_fields(sql_expr_class(key));
	stream.inputs[0] = sql_stream_rows(&input, plan, carried, keys);
	add_step(&stream, STEP_WINDOW, plan)->carried = carried;
	return stream;
}

static struct sql_stream compile_sort(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_stream input = sql_compile(compiler, plan->left);

	return sql_stream_of_rows(
		compiler,
		spw_sort_by_key(sql_stream_rows(&input, plan, plan->needed, plan->values), NULL),
		plan->needed, plan, false);
}

static int skip_rows(spw_call *call, struct spw_slice key, struct spw_slice value)
{
	int64_t *seen = spw_state(call);

	return ++*seen > *(const int64_t *)spw_config(call) ? spw_emit(call, key, value) : SPW_OK;
}

static struct sql_stream compile_limit(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_plan *sort =
		plan->left->kind == PLAN_SORT && plan->end <= LARGEST_TOP ? plan->left : NULL;
	struct sql_stream input = sql_compile(compiler, sort != NULL ? sort->left : plan->left);
	spw_dataset *rows = sql_stream_rows(&input, plan, plan->needed,
					    sort != NULL ? sort->values : SQL_EMPTY);
	struct spw_closure skipping = { &plan->start, sizeof(plan->start), sizeof(int64_t) };

	if (sort != NULL)
		sort->method = "a heap of the first rows";
	rows = sort != NULL ? spw_top(rows, (uint64_t)plan->end, SPW_ASCENDING)
			    : spw_take(rows, (uint64_t)plan->end);
	if (plan->start > 0)
		rows = spw_map_partitions(rows, skip_rows, &skipping);
	/* A limit is made by one task. Storing a large one lets all workers share what follows. */
	return sql_stream_of_rows(compiler,
				  plan->end > LARGEST_TOP ? spw_materialize_flat(rows) : rows,
				  plan->needed, plan, false);
}

/*
 * Unions of unions become one. Its inputs share a stage, so `*held` sums up their join tables, and
 * an input whose tables would not fit is stored by a stage of its own.
 */
static spw_dataset *unite(struct sql_compiler *compiler, struct sql_plan *top,
			  struct sql_plan *plan, struct sql_list values, size_t *held)
{
	spw_dataset *both[2];

	for (size_t i = 0; i < 2; i++) {
		struct sql_plan *input = i == 0 ? plan->left : plan->right;
		struct sql_list own = { 0 };
		struct sql_stream stream;
		struct sql_step *step;

		SQL_EACH (struct sql_expr, value, values)
			sql_add(compiler->context, &own,
				sql_below(compiler->context, plan, value, i));
		if (input->kind == PLAN_UNION) {
			both[i] = unite(compiler, top, input, own, held);
			continue;
		}
		stream = sql_compile(compiler, input);
		step = sql_stream_add(&stream, STEP_EXTEND, top, true);
		step->columns = top->columns;
		step->values = own;
		both[i] = sql_stream_rows(&stream, top, top->columns, SQL_EMPTY);
		if (*held + stream.held > compiler->room / 2)
			both[i] = spw_materialize_flat(both[i]);
		else
			*held += stream.held;
	}
	return sql_need(compiler->context, spw_union(both[0], both[1]));
}

static struct sql_stream compile_union(struct sql_compiler *compiler, struct sql_plan *plan)
{
	size_t held = 0;
	struct sql_stream stream =
		sql_stream_of_rows(compiler, unite(compiler, plan, plan, plan->columns, &held),
				   plan->columns, plan, false);

	stream.held = held;
	return stream;
}

struct sql_stream sql_compile(struct sql_compiler *compiler, struct sql_plan *plan)
{
	switch (plan->kind) {
	case PLAN_SCAN:
	case PLAN_RANGE:
		return compile_source(compiler, plan);
	case PLAN_ROWS:
		return sql_compile_rows(compiler, plan);
	case PLAN_HOSTED:
		return sql_compile_hosted(compiler, plan);
	case PLAN_WINDOW:
		return compile_window(compiler, plan);
	case PLAN_SORT:
		return compile_sort(compiler, plan);
	case PLAN_LIMIT:
		return compile_limit(compiler, plan);
	case PLAN_JOIN:
		return sql_compile_join(compiler, plan);
	case PLAN_AGGREGATE:
		return compile_aggregate(compiler, plan);
	case PLAN_UNION:
		return compile_union(compiler, plan);
	default:
		return compile_narrow(compiler, plan);
	}
}

/* Runs a parameter, and overwrites its node with the result, so that every use of it sees that. */
static struct sql_expr *run_parameter(void *argument, struct sql_expr *part)
{
	struct sql_compiler *compiler = argument;
	struct sql_context *context = compiler->context;
	struct sql_list columns;
	struct sql_stream stream;
	struct spw_record record;
	struct sql_plan *plan;
	int rc;

	if (part->kind != SQL_PARAMETER)
		return NULL;
	columns = part->plan->columns;
	plan = sql_prepare(compiler, part->plan, columns);
	stream = sql_compile(compiler, plan);
	rc = sql_check(context,
		       spw_first(sql_stream_rows(&stream, plan, columns, SQL_EMPTY), &record));
	assert(rc == SPW_OK);
	*part = *sql_constant(context, part->type,
			      sql_field_read(sql_layout_of(context, columns).fields,
					     sql_copy(context, record.value).data));
	return part;
}

struct sql_plan *sql_prepare(struct sql_compiler *compiler, struct sql_plan *plan,
			     struct sql_list columns)
{
	plan = sql_prune(compiler->context, plan, columns);
	sql_plan_rewrite(compiler->context, plan, run_parameter, compiler);
	return sql_optimize(compiler->context, plan, columns, compiler->methods);
}
