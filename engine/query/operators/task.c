/* engine/query/operators/task.c - the functions by which the engine runs a program. */
#include "engine/query/operators/pipeline.h"
#include "engine/task/call.h"
#include "formats/table/reader.h"

/* A column of a batch takes about so much scratch memory for each row, on its way through. */
#define BYTES_PER_CELL 64
#define LEAST_BATCH 16

/* read_batch() feeds the steps that read a table, so they need no code of their own. */
static const struct sql_step_ops table_step;

static const struct sql_step_ops *ops_of(const struct sql_step *step)
{
	static const struct sql_step_ops *const ops[] = {
		[STEP_SCAN] = &table_step,
		[STEP_READ_CELLS] = &table_step,
		[STEP_RANGE] = &sql_range_step,
		[STEP_READ_PACKED] = &sql_read_packed_step,
		[STEP_READ_ROWS] = &sql_read_rows_step,
		[STEP_READ_GROUPS] = &sql_read_groups_step,
		[STEP_WINDOW] = &sql_window_step,
		[STEP_MERGE_JOIN] = &sql_merge_join_step,
		[STEP_FILTER] = &sql_filter_step,
		[STEP_SIEVE] = &sql_sieve_step,
		[STEP_EXTEND] = &sql_extend_step,
		[STEP_EXPAND] = &sql_expand_step,
		[STEP_EXPLODE] = &sql_explode_step,
		[STEP_HASH_JOIN] = &sql_hash_join_step,
		[STEP_WRITE_ROWS] = &sql_write_rows_step,
		[STEP_WRITE_KEYED] = &sql_write_keyed_step,
		[STEP_WRITE_PACKETS] = &sql_write_packets_step,
		[STEP_WRITE_GROUPS] = &sql_write_groups_step,
		[STEP_WRITE_CELLS] = &sql_write_cells_step,
		[STEP_WRITE_TEXT] = &sql_write_text_step,
		[STEP_WRITE_PACKED] = &sql_write_packed_step,
	};

	return ops[step->numbers.kind];
}

/* For EXPLAIN ANALYZE: charges the time so far to the step that was at work, and times this one. */
static void change_to(struct sql_pipeline *pipeline, struct sql_step *step)
{
	struct sql_step *before = pipeline->timed;
	double now;

	if (before == NULL)
		return;
	now = spw_now();
	before->nanoseconds += (int64_t)((now - pipeline->since) * 1e9);
	pipeline->since = now;
	pipeline->timed = step;
}

void sql_pass_on(struct sql_step *step, struct sql_frame *frame)
{
	if (frame->count == 0)
		return;
	step->rows += (int64_t)frame->count;
	change_to(step->pipeline, step + 1);
	ops_of(step + 1)->push(step + 1, frame);
	change_to(step->pipeline, step);
}

/* What the engine has given. */
struct input {
	struct sql_pipeline *pipeline;
	const struct spw_batch *batch;
	const struct spw_record *records;
	size_t count;
	struct spw_slice key;
	spw_values *values;
	const struct spw_row *rows;
};

/*
 * Vectors do not tell which row made them fail. The task is lost anyway, so the rows of the table's
 * batch go through again, one by one, and the first that fails gets the blame.
 */
static void blame_row(spw_call *call, void (*work)(void *), struct input input,
		      struct spw_error *error)
{
	struct sql_pipeline *pipeline = input.pipeline;
	const struct spw_batch *whole = input.batch;
	uint32_t row;
	struct spw_batch one = { whole->columns, whole->column_count, 1, &row };
	int rc = SPW_OK;

	for (size_t i = 0; i < pipeline->step_count; i++) {
		if (ops_of(&pipeline->steps[i])->recover != NULL)
			ops_of(&pipeline->steps[i])->recover(&pipeline->steps[i]);
	}
	input.batch = &one;
	for (size_t number = 0; number < whole->count && rc == SPW_OK; number++) {
		row = (uint32_t)spw_batch_row(whole, number);
		rc = sql_try(&pipeline->context, work, &input);
		if (rc == SPW_EDATA && call->failure == SPW_OK) {
			*error = pipeline->context.env->error;
			call->where = spw_table_reader_where(call->task->reader, number);
		}
	}
}

static int run(spw_call *call, void (*work)(void *), struct input input)
{
	struct sql_pipeline *pipeline = spw_state(call);
	struct spw_error error;
	int rc;

	if (pipeline->is_satisfied)
		return SPW_OK;
	input.pipeline = pipeline;
	rc = sql_try(&pipeline->context, work, &input);
	pipeline->is_satisfied = rc == SPW_DONE;
	if (rc != SPW_EDATA || call->failure != SPW_OK)
		return rc == SPW_DONE ? SPW_OK : rc;
	/* A place in a range or a shuffle means nothing to the author of a query. */
	if (!spw_task_reads_files(call->task))
		return spw_call_note(call, rc);
	error = pipeline->context.env->error;
	if (input.batch != NULL)
		blame_row(call, work, input, &error);
	return spw_fail(call, "%s", error.message);
}

static void start(void *argument)
{
	struct sql_pipeline *pipeline = ((struct input *)argument)->pipeline;
	struct sql_context *context = &pipeline->context;

	pipeline->steps =
		sql_program_unpack(context, spw_config(pipeline->call), &pipeline->step_count);
	pipeline->memory = spw_allowance(pipeline->call);
	pipeline->batch_rows = spw_clamp(pipeline->memory / 2 / BYTES_PER_CELL /
						 (size_t)(context->column_count + 1),
					 LEAST_BATCH, SQL_BATCH_ROWS);
	for (struct sql_step *step = pipeline->steps; step < pipeline->steps + pipeline->step_count;
	     step++) {
		step->pipeline = pipeline;
		if (ops_of(step)->start != NULL)
			ops_of(step)->start(step);
	}
	pipeline->timed = pipeline->steps[0].numbers.plan != 0 ? pipeline->steps : NULL;
	pipeline->since = spw_now();
}

static int begin(spw_call *call)
{
	*(struct sql_pipeline *)spw_state(call) =
		(struct sql_pipeline){ sql_context_of(call->sink.env), call };
	return run(call, start, (struct input){ NULL });
}

static void flush(void *argument)
{
	struct sql_pipeline *pipeline = ((struct input *)argument)->pipeline;

	for (struct sql_step *step = pipeline->steps; step < pipeline->steps + pipeline->step_count;
	     step++) {
		change_to(pipeline, step);
		if (ops_of(step)->flush != NULL)
			ops_of(step)->flush(step);
	}
	change_to(pipeline, pipeline->timed);
}

static void count_work(void *argument)
{
	struct sql_pipeline *pipeline = argument;
	struct sql_context *context = &pipeline->context;
	const struct sql_step *sink = pipeline->steps + pipeline->step_count - 1;

	for (const struct sql_step *step = pipeline->steps; step <= sink; step++) {
		unsigned plan = step->numbers.plan;

		sql_check(context,
			  spw_counter_add(pipeline->call,
					  sql_format(context, SQL_TIME_COUNTER, plan & ~SQL_SERVES),
					  step->nanoseconds));
		if (!(plan & SQL_SERVES))
			sql_check(context,
				  spw_counter_add(pipeline->call,
						  sql_format(context, SQL_ROWS_COUNTER, plan),
						  step->rows));
	}
}

static int end(spw_call *call)
{
	struct sql_pipeline *pipeline = spw_state(call);
	int rc = run(call, flush, (struct input){ NULL });

	return rc == SPW_OK && pipeline->timed != NULL
		       ? sql_try(&pipeline->context, count_work, pipeline)
		       : rc;
}

static void release(spw_call *call)
{
	struct sql_pipeline *pipeline = spw_state(call);

	if (pipeline->context.env != NULL)
		sql_context_release(&pipeline->context);
}

struct spw_closure sql_closure_of(struct spw_slice program)
{
	return (struct spw_closure){
		program.data,
		program.size,
		.state_size = sizeof(struct sql_pipeline),
		.begin = begin,
		.end = end,
		.release = release,
		.promises = SPW_IGNORES_ROW_POSITIONS,
	};
}

static void read_batch(void *argument)
{
	const struct input *input = argument;
	struct sql_step *step = input->pipeline->steps;
	struct sql_context *context = sql_context_in(step);
	struct sql_mark mark = sql_stack_mark(&context->scratch);

	if (input->batch != NULL)
		sql_pass_on(step, sql_frame_of_batch(context, (size_t)context->column_count,
						     step->columns, input->batch));
	else if (input->rows != NULL)
		sql_read_cells(step, input->rows, input->count);
	else
		ops_of(step)->read(step, input->records, input->count);
	sql_rewind(context, mark);
}

int sql_take_columns(spw_call *call, const struct spw_batch *batch)
{
	return run(call, read_batch, (struct input){ .batch = batch });
}

int sql_take_cells(spw_call *call, const struct spw_row *rows, size_t count)
{
	return run(call, read_batch, (struct input){ .rows = rows, .count = count });
}

int sql_take_records(spw_call *call, const struct spw_record *records, size_t count)
{
	return run(call, read_batch, (struct input){ .records = records, .count = count });
}

static void reduce(void *argument)
{
	const struct input *input = argument;
	struct sql_step *step = input->pipeline->steps;

	ops_of(step)->reduce(step, input->key, input->values);
}

int sql_take_group(spw_call *call, struct spw_slice key, spw_values *values)
{
	return run(call, reduce, (struct input){ .key = key, .values = values });
}

static void pass_gathered(void *argument)
{
	struct sql_step *step = ((const struct input *)argument)->pipeline->steps;

	ops_of(step)->pass_gathered(step);
}

int sql_take_pair(spw_call *call, const struct spw_record *left, const struct spw_record *right)
{
	struct sql_pipeline *pipeline = spw_state(call);
	int rc;

	if (pipeline->is_satisfied) {
		call->pair.is_last = true;
		return SPW_OK;
	}
	rc = spw_call_note(call, ops_of(pipeline->steps)->gather(pipeline->steps, left, right));
	return rc > 0 ? run(call, pass_gathered, (struct input){ NULL }) : rc;
}
