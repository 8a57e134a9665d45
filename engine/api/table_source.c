#include "engine/api/table_source.h"

#include "engine/api/build.h"
#include "engine/schedule/action.h"
#include "engine/task/call.h"
#include "formats/table/reader.h"
#include "formats/table/source.h"

spw_dataset *spw_table_source_new(spw_job *job, const char *const *paths, size_t count,
				  uint8_t format, spw_table *table, void (*free_table)(void *table))
{
	struct spw_source_dataset model = { .data.format = &spw_table_source,
					    .data.parameters = { &format, sizeof(format) },
					    .handle = table,
					    .free_handle = free_table };

	return spw_files_source(job, model, paths, count);
}

int spw_table_source_list(spw_dataset *source, const struct spw_input **input)
{
	*input = &source->source.data.files;
	return spw_prepare(source, spw_job_expected_output(source->job), SPW_DIRECTORY_ON_DEMAND);
}

int spw_table_source_ask(spw_call *call)
{
	struct spw_complaints complaints = { call, spw_reject, spw_reject_number };
	const struct spw_request_flags *flags = call->function.parameters.data;

	if (flags->purpose != SPW_READ_VECTORS)
		spw_task_show(call->task, &call->function, SPW_SEES_ROW_POSITIONS);
	/* No promise of the function can cover the paths that the reader makes into cells. */
	if (flags->reads_paths)
		call->task->result.seen |= SPW_SEES_FILE_NAMES;
	return spw_table_reader_ask(call->task->reader, flags, complaints);
}

static int rows_push(spw_call *call, struct spw_record *text, size_t one)
{
	struct spw_table_yield yield = spw_table_reader_yield(call->task->reader);

	call->where = yield.count == 1 ? yield.rows->cells : NULL;
	return yield.count > 0 ? ((spw_rows_fn *)call->function.code)(call, yield.rows, yield.count)
			       : SPW_OK;
}

static int columns_push(spw_call *call, struct spw_record *text, size_t one)
{
	struct spw_table_yield yield = spw_table_reader_yield(call->task->reader);

	return yield.count > 0 ? ((spw_columns_fn *)call->function.code)(call, yield.vectors)
			       : SPW_OK;
}

spw_dataset *spw_table_source_apply(spw_dataset *source, const struct spw_operator *operation,
				    const struct spw_table_request *request, spw_code *code,
				    const struct spw_closure *closure)
{
	struct spw_function function = { .operation = operation, .code = code };
	struct spw_buffer packed = { 0 };
	spw_dataset *dataset = NULL;

	if (source == NULL)
		return NULL;
	if (spw_table_request_pack(&source->job->env, request, &packed) == SPW_OK) {
		function.parameters = spw_buffer_slice(&packed);
		dataset = spw_apply(source, function, closure, SPW_CHANGES_KEYS);
	}
	spw_buffer_release(&source->job->env, &packed);
	return dataset;
}

spw_dataset *spw_table_source_read(spw_dataset *source, const struct spw_table_request *request,
				   spw_code *map, const struct spw_closure *closure)
{
	static const struct spw_operator rows = { .name = "rows",
						  .push = rows_push,
						  .begin = spw_table_source_ask };
	static const struct spw_operator columns = { .name = "columns",
						     .push = columns_push,
						     .begin = spw_table_source_ask };

	return spw_table_source_apply(spw_retain(source),
				      request->flags.purpose == SPW_READ_VECTORS ? &columns : &rows,
				      request, map, closure);
}
