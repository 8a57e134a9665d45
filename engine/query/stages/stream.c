/* engine/query/stages/stream.c - putting steps together, and handing them to the engine as one
 * function. */
#include "engine/query/functions/aggregator.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/plan/scan.h"
#include "engine/query/stages/compiler.h"

struct sql_step *sql_stream_add(struct sql_stream *stream, enum sql_step_kind kind,
				struct sql_plan *plan, bool serves)
{
	struct sql_compiler *compiler = stream->compiler;
	struct sql_step *step = SQL_NEW(compiler->context, struct sql_step);

	step->numbers.kind = kind;
	if (compiler->plan_numbers != NULL && plan->number == 0)
		plan->number = ++*compiler->plan_numbers;
	if (plan->number != 0)
		step->numbers.plan = plan->number | (serves ? SQL_SERVES : 0);
	sql_add(compiler->context, &stream->steps, step);
	return step;
}

static spw_dataset *scan(struct sql_stream *stream, const struct spw_closure *closure)
{
	struct sql_context *context = stream->compiler->context;
	struct spw_query query = sql_scan_query(context, stream->scan->scan, stream->scan->columns);
	struct spw_condition *conditions =
		sql_new(context, stream->hints.count * sizeof(*conditions));

	for (size_t i = 0; i < stream->hints.count; i++)
		conditions[i] = *(const struct spw_condition *)stream->hints.items[i];
	query.conditions = conditions;
	query.condition_count = spw_min(stream->hints.count, SPW_MOST_CELLS);
	query.flags = SPW_CONDITIONS_ARE_HINTS;
	return spw_table_scan(stream->scan->scan->table, &query, sql_take_columns, closure);
}

static enum spw_join_kind join_kind_of(const struct sql_step *step)
{
	return step->numbers.join == SQL_INNER || step->numbers.join == SQL_SEMI ? SPW_INNER_JOIN
										 : SPW_LEFT_JOIN;
}

spw_dataset *sql_stream_seal(struct sql_stream *stream)
{
	struct sql_context *context = stream->compiler->context;
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct spw_closure closure = sql_closure_of(sql_program_pack(context, stream->steps));
	enum sql_step_kind source = ((struct sql_step *)sql_at(stream->steps, 0))->numbers.kind;
	spw_dataset **sides = sql_take(context, stream->sides.count * sizeof(void *));
	struct spw_shuffle_options options = { .group_fields = stream->group_fields };
	spw_dataset *result;

	for (size_t i = 0; i < stream->sides.count; i++)
		sides[i] = spw_retain(((struct sql_side *)stream->sides.items[i])->stored);
	closure.sides = sides;
	closure.side_count = stream->sides.count;
	if (source == STEP_SCAN)
		result = scan(stream, &closure);
	else if (source == STEP_MERGE_JOIN)
		result = spw_join(stream->inputs[0], stream->inputs[1],
				  join_kind_of(stream->steps.items[0]), sql_take_pair, &closure,
				  &options);
	else if (source == STEP_READ_GROUPS || source == STEP_WINDOW)
		result = spw_group_by_key(stream->inputs[0], sql_take_group, &closure, &options);
	else
		result = spw_map_batches(stream->inputs[0], sql_take_records, &closure);
	sql_rewind(context, mark);
	return sql_need(context, result);
}

struct spw_digest sql_stream_identity(const struct sql_stream *stream)
{
	struct sql_context *context = stream->compiler->context;
	struct sql_mark mark = sql_stack_mark(&context->scratch);
	struct spw_slice program = sql_program_pack(context, stream->steps);
	struct spw_digest identity = { 0 };

	spw_digest_add(&identity, program.data, program.size);
	spw_digest_add_number(&identity, (uintptr_t)stream->scan->scan->table);
	SQL_EACH (const struct sql_expr, column, stream->scan->columns)
		spw_digest_add_string(&identity, column->name);
	/* A sieve that was left out may still have given its range. */
	SQL_EACH (const struct spw_condition, hint, stream->hints)
		spw_digest_add_string(&identity, sql_format(context, "%s %u %s", hint->column,
							    hint->accepted, hint->value));
	sql_rewind(context, mark);
	return identity;
}

spw_dataset *sql_stream_rows(struct sql_stream *stream, struct sql_plan *plan,
			     struct sql_list columns, struct sql_list keys)
{
	struct sql_context *context = stream->compiler->context;
	struct sql_step *sink = sql_stream_add(stream, STEP_WRITE_ROWS, plan, true);

	sink->carried = columns;
	SQL_EACH (struct sql_expr, key, keys) {
		struct sql_expr *value =
			sql_comparable(context, key->kind == SQL_SORT_KEY ? sql_arg(key, 0) : key);
		struct sql_expr *flat =
			sql_expr_new(context, SQL_SORT_KEY, value->type, SQL_LIST(context, value));

		flat->flags = key->kind == SQL_SORT_KEY ? key->flags : 0;
		sql_add(context, &sink->keys, flat);
	}
	return sql_stream_seal(stream);
}

struct sql_stream sql_stream_of_rows(struct sql_compiler *compiler, spw_dataset *rows,
				     struct sql_list columns, struct sql_plan *plan, bool serves)
{
	struct sql_stream stream = { compiler, .inputs = { sql_need(compiler->context, rows) } };

	sql_stream_add(&stream, STEP_READ_ROWS, plan, serves)->carried = columns;
	return stream;
}

static struct sql_list all_groupable(struct sql_context *context, struct sql_list values)
{
	struct sql_list groupable = { 0 };

	SQL_EACH (struct sql_expr, value, values)
		sql_add(context, &groupable, sql_groupable(context, value));
	return groupable;
}

void sql_stream_fold(struct sql_stream *stream, struct sql_plan *aggregate)
{
	struct sql_context *context = stream->compiler->context;
	struct sql_step *step = sql_stream_add(stream, STEP_WRITE_GROUPS, aggregate, true);

	step->keys = all_groupable(context, sql_keys_of(aggregate, aggregate->values));
	SQL_EACH (struct sql_expr, call, sql_aggregates_of(aggregate, aggregate->values)) {
		/* Tallies are told apart by their bytes, as keys are. */
		bool is_tallied =
			(call->flags & SQL_DISTINCT) || call->function->aggregator->tally != NULL;

		sql_add(context, &step->values,
			is_tallied
				? sql_expr_with(context, call, all_groupable(context, call->args))
				: call);
	}
}

struct sql_stream sql_stream_of_groups(struct sql_compiler *compiler, spw_dataset *groups,
				       struct sql_plan *aggregate)
{
	struct sql_stream stream = { compiler, .inputs = { sql_need(compiler->context, groups) } };
	struct sql_step *step = sql_stream_add(&stream, STEP_READ_GROUPS, aggregate, false);

	step->columns = aggregate->columns;
	step->values = sql_aggregates_of(aggregate, aggregate->values);
	stream.group_fields =
		sql_group_fields(sql_keys_of(aggregate, aggregate->values), step->values);
	return stream;
}

bool sql_stream_fits(const struct sql_stream *stream, const struct sql_side *side)
{
	return sql_index(stream->sides, side) >= 0 ||
	       stream->held + side->size <= stream->compiler->room;
}

void sql_stream_use(struct sql_stream *stream, struct sql_step *step, struct sql_side *side)
{
	stream->held += sql_index(stream->sides, side) < 0 ? side->size : 0;
	sql_include(stream->compiler->context, &stream->sides, side);
	step->numbers.side = (uint32_t)sql_index(stream->sides, side);
	step->numbers.spread = side->spread;
}

/*
 * A table takes an empty string for null, so a hint on text is safe only if the condition rejects
 * the empty string too.
 */
static bool can_hint(const struct sql_expr *column, const struct sql_expr *bound, unsigned accepted)
{
	struct spw_slice text = bound->constant.value.bytes;

	if (column->type->kind == SPW_KIND_STRING)
		return !(accepted & SPW_LESS) && text.size > 0 && strlen(text.data) == text.size;
	return spw_kind_is_exact(column->type->kind) ||
	       ((column->type->kind == SPW_KIND_DATE || column->type->kind == SPW_KIND_TIMESTAMP) &&
		spw_type_equal(column->type, bound->type));
}

void sql_stream_hint(struct sql_stream *stream, const struct sql_expr *condition)
{
	struct sql_context *context = stream->compiler->context;
	unsigned accepted = sql_accepted_by(condition);
	bool is_mirrored = accepted != 0 && sql_arg(condition, 0)->kind == SQL_CONSTANT;
	const struct sql_expr *column, *bound;
	struct spw_condition *hint;
	bool is_literal;

	if (accepted == 0 || stream->scan == NULL)
		return;
	column = sql_arg(condition, is_mirrored);
	bound = sql_arg(condition, !is_mirrored);
	if (is_mirrored && accepted != SPW_EQUAL)
		accepted ^= SPW_LESS | SPW_GREATER;
	if (column->scan != stream->scan->scan || !sql_is_value(bound) ||
	    !can_hint(column, bound, accepted))
		return;
	hint = SQL_NEW(context, struct spw_condition);
	*hint = (struct spw_condition){ column->name, accepted,
					sql_copy(context,
						 sql_value_text(context, bound->type,
								bound->constant.value, &is_literal))
						.data,
					column->type->kind == SPW_KIND_STRING };
	sql_add(context, &stream->hints, hint);
}
