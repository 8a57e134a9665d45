/* apps/text/index.c - an inverted index: the documents that have each term. */
#include "apps/common/digits.h"
#include "apps/text/documents.h"

static int emit_postings(spw_call *call, struct spw_slice name, struct spw_slice bag)
{
	struct scratch *cells = spw_state(call);
	struct bag_entry entry;
	int result;

	cells->size = 0;
	result = append_name_cell(call, cells, &name);
	if (result == SPW_OK)
		result = scratch_reserve(call, cells, DIGITS_BOUND);
	while (result == SPW_OK && bag_take(&bag, &entry)) {
		struct spw_slice value = scratch_bytes(cells);
		unsigned char *count = scratch_end(cells);

		value.size += (size_t)(put_decimal(count, entry.count, 0) - count);
		if (entry.term.size > 0)
			result = spw_emit(call, entry.term, value);
	}
	return result;
}

/* The documents come in order and the sort is stable, so the term is all the key needed. */
static int plan_index(struct invocation *invocation)
{
	struct spw_closure closure = { .state_size = sizeof(struct scratch) };
	spw_dataset *postings = spw_flat_map(read_documents(invocation), emit_postings, &closure);

	return save_output(invocation, spw_sort_by_key(postings, NULL), SPW_VALUE_TEXT);
}

static const struct command_option options[] = { DOCUMENT_OPTIONS, { 0 } };

const struct command index_command = {
	.name = "index",
	.operands = "[INPUT...]",
	.summary = "List the documents that have each term",
	.details = "Writes 'term document count' for each term of each document, in the order of\n"
		   "terms and then of documents. By default a document is a file.",
	.options = options,
	.reads_tables = true,
	.check = check_documents,
	.plan = plan_index,
};
