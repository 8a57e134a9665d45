#include "engine/api/table_source.h"

#include "engine/api/build.h"
#include "engine/schedule/action.h"
#include "engine/task/call.h"
#include "formats/table/reader.h"
#include "formats/table/source.h"

spw_dataset *spw_table_source_new(spw_job *job, const char *const *paths, size_t count,
				  spw_table *table, void (*free_table)(void *table))
{
	struct spw_source_dataset model = { .data.format = &spw_table_source,
					    .handle = table,
					    .free_handle = free_table };

	return spw_files_source(job, model, paths, count);
}

int spw_table_source_list(spw_dataset *source, const struct spw_input **input)
{
	*input = &source->source.data.files;
	return spw_prepare(source, spw_job_expected_output(source->job), SPW_DIRECTORY_ON_DEMAND);
}

static int rows_begin(spw_call *call)
{
	struct spw_complaints complaints = { call, spw_reject, spw_reject_number };

	spw_task_show(call->task, &call->function, SPW_SEES_ROW_POSITIONS);
	return spw_table_reader_ask(call->task->reader, call->function.parameters.data, complaints);
}

static int rows_push(spw_call *call, struct spw_record *text, size_t one)
{
	size_t count;
	const struct spw_row *rows = spw_table_reader_rows(call->task->reader, &count);

	call->where = count == 1 ? rows->cells : NULL;
	return count > 0 ? ((spw_rows_fn *)call->function.code)(call, rows, count) : SPW_OK;
}

spw_dataset *spw_table_source_rows(spw_dataset *source, struct spw_slice request, spw_rows_fn *map,
				   const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "rows",
						       .push = rows_push,
						       .begin = rows_begin };
	struct spw_function function = { .operation = &operation,
					 .parameters = request,
					 .code = (spw_code *)map };

	return spw_apply(spw_retain(source), function, closure, SPW_CHANGES_KEYS);
}
