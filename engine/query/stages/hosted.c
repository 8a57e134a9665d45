/* engine/query/stages/hosted.c - the rows and the functions that a program brings to a query. */
#include "engine/query/stages/compiler.h"

/* The step has a value for each cell: its column, or a constant if nothing needs it. */
static struct sql_stream stream_of_packed(struct sql_compiler *compiler, struct sql_plan *plan,
					  spw_dataset *rows, struct sql_list columns)
{
	struct sql_context *context = compiler->context;
	struct sql_stream stream = { compiler, .inputs = { sql_need(context, rows) } };
	struct sql_step *step = sql_stream_add(&stream, STEP_READ_PACKED, plan, false);

	SQL_EACH (struct sql_expr, column, columns) {
		bool is_needed = sql_index(plan->needed, column) >= 0;

		sql_add(context, &step->values, is_needed ? column : sql_null(context, &sql_void));
	}
	return stream;
}

struct sql_stream sql_compile_rows(struct sql_compiler *compiler, struct sql_plan *plan)
{
	if (plan->rows == NULL)
		sql_refuse(compiler->context, "a relation without a dataset cannot be run");
	return stream_of_packed(compiler, plan, spw_retain(plan->rows), plan->columns);
}

/* The function's own dataset lies between two programs, and all three share a stage. */
struct sql_stream sql_compile_hosted(struct sql_compiler *compiler, struct sql_plan *plan)
{
	struct sql_context *context = compiler->context;
	struct sql_stream input = sql_compile(compiler, plan->left);
	struct sql_step *sink = sql_stream_add(&input, STEP_WRITE_PACKED, plan, true);
	struct sql_list columns = sql_list_copy(context, plan->columns);
	struct sql_list types = { 0 };
	const struct spw_type *arguments;
	struct sql_stream stream;
	spw_dataset *results;

	SQL_EACH (struct sql_expr, value, plan->values) {
		sql_add(context, &sink->carried, value);
		sql_add(context, &types, sql_named(context, value->type, "argument"));
	}
	SQL_EACH (struct sql_expr, column, plan->needed) {
		if (sql_index(plan->columns, column) >= 0)
			continue;
		sql_add(context, &sink->carried, column);
		sql_add(context, &columns, column);
	}
	arguments = sql_struct_of(context, types);
	results = plan->hosted->apply(plan->hosted->argument, sql_stream_seal(&input), arguments);
	if (results == NULL)
		sql_refuse(context, "the function %s() could not be applied", plan->hosted->name);
	stream = stream_of_packed(compiler, plan, results, columns);
	stream.held = input.held;
	return stream;
}
