#include "engine/api/table_source.h"

#include "engine/schedule/driver.h"
#include "engine/task/call.h"
#include "formats/files/copies.h"
#include "formats/table/reader.h"

spw_dataset *spw_table_source_new(spw_job *job, const char *const *paths, size_t count,
				  spw_table *table)
{
	spw_dataset model = { .kind = SPW_NODE_TEXT, .numbers = { SPW_LINES }, .table = table };

	return spw_files_source(job, &model, paths, count);
}

int spw_table_source_list(spw_dataset *source, const struct spw_input **input, uint64_t *copy_id)
{
	spw_job *job = source->job;
	const char *output = job->expected_output[0] != '\0' ? job->expected_output : NULL;
	int rc = spw_prepare(source, output, false);

	*input = &source->files;
	if (rc < 0 || spw_copies_wanted(*input) == 0)
		return rc;
	rc = spw_prepare(source, output, true);
	*copy_id = spw_job_fresh_id(job);
	return rc;
}

static int rows_begin(spw_call *call)
{
	struct spw_complaints complaints = { call, spw_reject, spw_reject_number };

	return spw_table_reader_ask(call->task->reader, call->node->data.data, complaints);
}

static int rows_push(spw_call *call, struct spw_record *text, size_t one)
{
	size_t count;
	const struct spw_row *rows = spw_table_reader_rows(call->task->reader, &count);

	call->where = count == 1 ? rows->cells : NULL;
	return count > 0 ? ((spw_rows_fn *)call->node->code)(call, rows, count) : SPW_OK;
}

spw_dataset *spw_table_source_rows(spw_dataset *source, struct spw_slice request, spw_rows_fn *map,
				   const struct spw_closure *closure)
{
	static const struct spw_operator operation = { .name = "rows",
						       .push = rows_push,
						       .begin = rows_begin };
	spw_dataset model = { .kind = SPW_NODE_APPLY,
			      .inputs = { spw_retain(source) },
			      .operation = &operation,
			      .code = (spw_code *)map,
			      .data = request };

	return spw_node_new(source->job, &model, closure);
}
