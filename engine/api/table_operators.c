#include "engine/api/table_operators.h"

#include "engine/api/build.h"
#include "engine/task/call.h"
#include "formats/scan/scan.h"
#include "formats/table/reader.h"
#include "formats/typed/filing.h"
#include "formats/typed/table_writer.h"

/* An incremental job stores the written bytes as records, and so they must be short. */
#define LONGEST_RECORD (256 * SPW_KIB)

static int move_push(spw_call *call, struct spw_record *records, size_t count)
{
	bool are_keys = *(const bool *)call->function.parameters.data;

	for (size_t i = 0; i < count; i++) {
		if (are_keys)
			records[i].value = records[i].key;
		records[i].key.size = 0;
	}
	return spw_call_forward(call, records, count);
}

spw_dataset *spw_rows_as_values(spw_dataset *rows, bool are_keys)
{
	static const struct spw_operator operation = { .name = "rows", .push = move_push };
	struct spw_function function = { .operation = &operation,
					 .parameters = { &are_keys, sizeof(are_keys) } };

	return spw_apply(rows, function, NULL, SPW_CHANGES_KEYS);
}

/* Filing */

static int filing_begin(spw_call *call)
{
	struct spw_filing *filing = spw_state(call);

	filing->arena.env = call->sink.env;
	filing->levels = call->function.parameters.data;
	return spw_call_note(call, spw_filing_init(filing, spw_config(call)));
}

static int filing_push(spw_call *call, struct spw_record *records, size_t count)
{
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		struct spw_record filed;

		rc = spw_filing_divide(spw_state(call), records[i].value, &filed);
		if (rc == SPW_OK)
			rc = spw_emit(call, filed.key, filed.value);
	}
	return spw_call_note(call, rc);
}

static void filing_release(spw_call *call)
{
	spw_filing_release(spw_state(call));
}

spw_dataset *spw_rows_by_folder(spw_dataset *rows, struct spw_slice levels,
				struct spw_slice columns)
{
	static const struct spw_operator operation = { .name = "folders",
						       .push = filing_push,
						       .begin = filing_begin };
	struct spw_closure closure = { columns.data, columns.size, sizeof(struct spw_filing),
				       .release = filing_release };

	return spw_apply(rows,
			 (struct spw_function){ .operation = &operation, .parameters = levels },
			 &closure, SPW_CHANGES_KEYS);
}

/* Writing */

static struct spw_table_writer **writer_of(spw_call *call)
{
	return spw_state(call);
}

static int pass_bytes(void *call, struct spw_slice bytes)
{
	int rc = SPW_OK;

	while (bytes.size > 0 && rc >= 0) {
		struct spw_record record = spw_key_record(bytes.data, 0);

		record.value = spw_take_bytes(&bytes, spw_min(bytes.size, LONGEST_RECORD));
		rc = spw_call_forward(call, &record, 1);
	}
	return rc < 0 ? rc : SPW_OK;
}

/* A record is a note if it has any key. */
static int pass_note(void *call, struct spw_slice note)
{
	struct spw_record record = { spw_bytes(note.data, 1), note };
	int rc = spw_call_forward(call, &record, 1);

	return rc < 0 ? rc : SPW_OK;
}

static int writing_begin(spw_call *call)
{
	const struct spw_task *task = call->task;
	struct spw_writer_task own = { { pass_bytes, call },
				       { pass_note, call },
				       (uint64_t)(task->span -
						  SPW_ITEMS(task->plan->spans, struct spw_span)) };

	return spw_call_note(call, spw_table_writer_new(writer_of(call), call->sink.env,
							call->function.config, own));
}

static int rows_push(spw_call *call, struct spw_record *records, size_t count)
{
	return spw_call_note(call, spw_table_writer_add_rows(*writer_of(call), records, count));
}

static int batches_push(spw_call *call, struct spw_record *text, size_t one)
{
	struct spw_table_yield yield = spw_table_reader_yield(call->task->reader);

	return yield.count > 0 ? spw_call_note(call, spw_table_writer_add_batch(*writer_of(call),
										yield.vectors))
			       : SPW_OK;
}

static int writing_end(spw_call *call)
{
	size_t escaped = 0;
	int rc = spw_call_note(call, spw_table_writer_finish(*writer_of(call), &escaped));

	return rc < 0 || escaped == 0 ? rc
				      : spw_counter_add(call, SPW_ESCAPED_CELLS, (int64_t)escaped);
}

static void writing_release(spw_call *call)
{
	spw_table_writer_free(*writer_of(call));
}

static struct spw_closure writing_closure(struct spw_slice settings)
{
	return (struct spw_closure){
		settings.data, settings.size,   sizeof(struct spw_table_writer *), writing_begin,
		writing_end,   writing_release, .whole_partitions = true
	};
}

spw_dataset *spw_write_rows(spw_dataset *rows, struct spw_slice settings)
{
	static const struct spw_operator operation = { .name = "write", .push = rows_push };
	struct spw_closure closure = writing_closure(settings);

	return spw_apply(rows, (struct spw_function){ .operation = &operation }, &closure,
			 SPW_CHANGES_KEYS);
}

spw_dataset *spw_write_batches(spw_dataset *source, const struct spw_table_request *request,
			       struct spw_slice settings)
{
	static const struct spw_operator operation = { .name = "write",
						       .push = batches_push,
						       .begin = spw_table_source_ask };
	struct spw_closure closure = writing_closure(settings);

	return spw_table_source_apply(source, &operation, request, NULL, &closure);
}
