/* engine/query/stages/table_groups.c - spw_table_group(), as a plan over the steps of SQL. */
#include "engine/api/build.h"
#include "engine/api/table_state.h"
#include "engine/query/operators/pipeline.h"
#include "engine/query/stages/compiler.h"

struct grouping {
	struct sql_context context;
	spw_table *table;
	const struct spw_query *query;
	const struct spw_aggregate *aggregates;
	size_t count;

	struct sql_list names; /* of the cells to read */
	struct sql_step reading;
	struct sql_expr *literals;
	struct sql_plan *plan;
	spw_dataset *rows;
};

static struct sql_expr *add_cell(struct grouping *grouping, const char *name)
{
	struct sql_expr *cell = sql_column(&grouping->context, &sql_binary, name);

	sql_add(&grouping->context, &grouping->names, name);
	sql_add(&grouping->context, &grouping->reading.columns, cell);
	return cell;
}

/* The arguments of an aggregate of numbers. */
static struct sql_list add_number(struct grouping *grouping, const struct spw_aggregate *aggregate)
{
	struct sql_context *context = &grouping->context;
	struct sql_expr *label = sql_literal(context, spw_string(aggregate->column));
	struct sql_expr *digits =
		sql_column(context, sql_decimal(context, SPW_LONG_DECIMAL, 0), NULL);
	struct sql_expr *exponent = sql_column(context, &sql_int, NULL);
	bool may_be_text = aggregate->kind == SPW_MIN || aggregate->kind == SPW_MAX;

	sql_add_all(context, &grouping->reading.values,
		    SQL_LIST(context, add_cell(grouping, aggregate->column), label,
			     sql_integer(context, &sql_boolean, may_be_text), digits, exponent));
	return SQL_LIST(context, digits, exponent);
}

/* The arguments of an aggregate that keeps a text. */
static struct sql_list add_text(struct grouping *grouping, const char *name)
{
	struct sql_context *context = &grouping->context;
	struct sql_expr *bit =
		sql_integer(context, &sql_bigint, (int64_t)(UINT64_C(1) << grouping->names.count));

	return SQL_LIST(context, add_cell(grouping, name),
			SQL_INVOKE(context, "&", grouping->literals, bit));
}

static struct sql_expr *fold(struct grouping *grouping, const char *function, struct sql_list args)
{
	return sql_plan_add(&grouping->context, grouping->plan,
			    sql_invoke(&grouping->context, function, args));
}

static struct sql_expr *add_of_numbers(struct grouping *grouping,
				       const struct spw_aggregate *aggregate)
{
	struct sql_context *context = &grouping->context;
	struct sql_list number = add_number(grouping, aggregate);
	struct sql_expr *half;

	switch (aggregate->kind) {
	case SPW_SUM:
		return SQL_INVOKE(context, "$cell_exact", fold(grouping, "$cell_sum", number));
	case SPW_MEAN:
		return SQL_INVOKE(context, "$cell_mean", fold(grouping, "$cell_sum", number));
	case SPW_MIN:
		return SQL_INVOKE(context, "$cell_exact", fold(grouping, "$cell_min", number));
	case SPW_MAX:
		return SQL_INVOKE(context, "$cell_exact", fold(grouping, "$cell_max", number));
	case SPW_STDEV:
		half = fold(grouping, "$cell_sum", number);
		return SQL_INVOKE(context, "$cell_deviation", half,
				  fold(grouping, "$cell_squares", number));
	default:
		half = sql_constant(context, &sql_double, (struct sql_item){ .value.real = 0.5 });
		number = SQL_LIST(context, sql_invoke(context, "$cell_sortable", number), half);
		return SQL_INVOKE(context, "$cell_midpoint",
				  fold(grouping, "$nearest_two", number));
	}
}

/* Returns the expression of its result. */
static struct sql_expr *add_aggregate(struct grouping *grouping,
				      const struct spw_aggregate *aggregate)
{
	static const char *const keepers[] = { [SPW_FIRST] = "$cell_first",
					       [SPW_LAST] = "$cell_last",
					       [SPW_MIN_TEXT] = "$cell_min_text",
					       [SPW_MAX_TEXT] = "$cell_max_text" };
	struct sql_context *context = &grouping->context;
	struct sql_expr *count;

	if ((unsigned)aggregate->kind > SPW_ROWS ||
	    (aggregate->column == NULL) != (aggregate->kind == SPW_ROWS))
		sql_refuse(context,
			   "an aggregate needs a known kind, and a column unless it counts rows");
	if (aggregate->kind == SPW_ROWS)
		return fold(grouping, "count", (struct sql_list){ 0 });
	if (aggregate->kind <= SPW_MEDIAN)
		return add_of_numbers(grouping, aggregate);
	if (aggregate->kind >= SPW_FIRST)
		return fold(grouping, keepers[aggregate->kind],
			    add_text(grouping, aggregate->column));
	count = SQL_INVOKE(context, "count", add_cell(grouping, aggregate->column));
	count->flags = aggregate->kind == SPW_DISTINCT ? SQL_DISTINCT : 0;
	return sql_plan_add(context, grouping->plan, count);
}

static void plan_results(struct grouping *grouping, struct sql_step *writing)
{
	struct sql_context *context = &grouping->context;
	uint8_t format = spw_table_dialect(grouping->table, NULL).format;
	struct sql_list keys = { 0 };

	for (size_t i = 0; i < grouping->query->cells.count; i++)
		sql_add(context, &keys, add_cell(grouping, grouping->query->cells.items[i]));
	grouping->reading.keys = keys;
	grouping->literals = sql_column(context, &sql_bigint, "literals");
	grouping->plan = sql_plan_group(context, NULL, keys);
	writing->keys = sql_list_copy(context, grouping->plan->columns);
	sql_add(context, &writing->keys,
		format == SPW_JSON_LINES || is_parquet(grouping->table)
			? fold(grouping, "$first_number", SQL_LIST(context, grouping->literals))
			: sql_integer(context, &sql_bigint, 0));
	for (size_t i = 0; i < grouping->count; i++)
		sql_add(context, &writing->values,
			add_aggregate(grouping, &grouping->aggregates[i]));
	sql_add(context, &grouping->reading.columns, grouping->literals);
}

static void plan_stages(void *argument)
{
	struct grouping *grouping = argument;
	struct sql_context *context = &grouping->context;
	struct sql_compiler compiler = { context, grouping->table->job };
	struct sql_step writing = { .numbers.kind = STEP_WRITE_CELLS };
	struct sql_stream stream = { &compiler };
	struct spw_query query = *grouping->query;
	struct spw_closure closure;

	if (grouping->count == 0 || query.cells.count + grouping->count > SPW_MOST_CELLS)
		sql_refuse(context,
			   "there must be an aggregate, and at most %d of those and keys together",
			   SPW_MOST_CELLS);
	plan_results(grouping, &writing);
	grouping->reading.numbers.kind = STEP_READ_CELLS;
	grouping->reading.numbers.has_decimal_comma = grouping->table->options.flags.decimal_comma;
	sql_add(context, &stream.steps, &grouping->reading);
	sql_stream_fold(&stream, grouping->plan);
	query.cells = (struct spw_names){ (const char *const *)grouping->names.items,
					  grouping->names.count };
	closure = sql_closure_of(sql_program_pack(context, stream.steps));
	stream = sql_stream_of_groups(
		&compiler, spw_table_map(grouping->table, &query, sql_take_cells, &closure),
		grouping->plan);
	sql_add(context, &stream.steps, &writing);
	grouping->rows = sql_stream_seal(&stream);
}

spw_dataset *spw_table_group(spw_table *table, const struct spw_query *query,
			     const struct spw_aggregate *aggregates, size_t count, spw_rows_fn *map,
			     const struct spw_closure *closure)
{
	struct grouping grouping = { .table = table, query, aggregates, count };

	if (table == NULL)
		return NULL;
	if (query == NULL || map == NULL || query->dialect.format != SPW_ANY_FORMAT)
		return spw_refuse(table->job,
				  "groups need a function, and a query without a dialect");
	grouping.context = sql_context_of(env_of(table));
	(void)sql_try(&grouping.context, plan_stages, &grouping);
	sql_context_release(&grouping.context);
	return spw_apply_code(grouping.rows, &sql_show_cells, (spw_code *)map, closure,
			      SPW_CHANGES_KEYS);
}
