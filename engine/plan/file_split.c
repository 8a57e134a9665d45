#include "engine/plan/file_split.h"

#include "engine/task/call.h"
#include "formats/files/copies.h"

spw_dataset *spw_split_files(spw_dataset *text, const struct spw_file_split *split)
{
	spw_dataset model = { .kind = SPW_NODE_SPLIT,
			      .inputs = { text },
			      .data = { split, sizeof(*split) } };

	if (text == NULL || split == NULL || text->kind != SPW_NODE_TEXT)
		return spw_refuse(spw_job_of(text),
				  "splitting files needs sizes, and a dataset of spw_read_text()");
	return SPW_REFUSE_RESERVED(text->job, split) ? NULL : spw_node_new(text->job, &model, NULL);
}

uint64_t spw_file_split_size(const spw_dataset *node)
{
	const struct spw_file_split *split = node->data.data;
	uint64_t even = spw_copies_guess_size(&node->inputs[0]->files) / spw_max(split->count, 1);

	return spw_max(spw_max(split->least, spw_min(even, split->most)), 1);
}

uint64_t spw_file_split_count(const spw_dataset *node, size_t file, uint64_t size)
{
	uint64_t bytes = spw_copies_guess_file_size(&node->inputs[0]->files, file);

	/* A remainder of less than a tenth is not worth a partition. */
	return spw_max(bytes / size + (bytes % size > size / 10), 1);
}

uint64_t spw_file_split_total(const spw_dataset *node)
{
	uint64_t size = spw_file_split_size(node);
	uint64_t total = 0;

	for (size_t i = 0; i < spw_input_count(&node->inputs[0]->files); i++)
		total += spw_file_split_count(node, i, size);
	return spw_max(total, 1);
}

bool spw_partition_extent(const spw_call *call, struct spw_extent *extent)
{
	const struct spw_span *span = call->task->span;
	const struct spw_leg *leg = call->task->leg;
	const struct spw_input *input = &leg->source->files;
	const struct spw_input_file *file;

	if (leg->file_split == NULL || leg->slicing != SPW_SLICE_NEVER || input->size == 0)
		return false;
	file = &spw_input_files(input)[spw_input_find(input, span->from)];
	extent->file = spw_input_text(input, file->name);
	extent->offset = span->from - file->position;
	extent->size = spw_min(span->to - file->position, file->size) - extent->offset;
	return true;
}
