/*
 * A long list is sorted like any other data, through runs. Its names are then written again in
 * their new order, because every later pass over the list would otherwise jump from page to page.
 */
#include "formats/files/name_order.h"

#include "spill/merge.h"
#include "spill/run_writer.h"
#include "spill/sorter.h"

#include <stdlib.h>

#define HEADROOM SPW_MIB

static bool is_sorted(const struct spw_input *input, size_t first)
{
	for (size_t i = first + 1; i < spw_input_count(input); i++) {
		if (strcmp(spw_input_name(input, i - 1), spw_input_name(input, i)) > 0)
			return false;
	}
	return true;
}

static int compare_names(const void *left, const void *right, void *input)
{
	const struct spw_input_file *a = left;
	const struct spw_input_file *b = right;

	return strcmp(spw_input_text(input, a->name), spw_input_text(input, b->name));
}

static int write_runs(struct spw_env *env, const struct spw_input *input, size_t first,
		      struct spw_buffer *segments)
{
	struct spw_sink *sorter = spw_sorter_new(spw_run_writer_new(env, segments), HEADROOM);
	int rc = SPW_OK;

	if (sorter == NULL)
		return (int)env->error.code;
	for (size_t i = first; rc == SPW_OK && i < spw_input_count(input); i++) {
		struct spw_record record = {
			spw_string(spw_input_name(input, i)),
			spw_bytes(spw_input_file(input, i), sizeof(struct spw_input_file)),
		};

		rc = spw_sink_push(sorter, &record, 1);
	}
	if (rc == SPW_OK)
		rc = spw_sink_flush(sorter);
	spw_sink_free(sorter);
	return rc;
}

static int add_record(struct spw_env *env, struct spw_input *input, struct spw_record record)
{
	struct spw_input_file file;
	int rc;

	assert(record.value.size == sizeof(file));
	memcpy(&file, record.value.data, sizeof(file));
	file.name = file.path = input->names.bytes.size;
	rc = spw_paged_append(env, &input->names, record.key.data, record.key.size);
	if (rc == SPW_OK)
		rc = spw_paged_append(env, &input->names, "", 1);
	return rc < 0 ? rc : spw_paged_append(env, &input->files, &file, sizeof(file));
}

static int read_runs(struct spw_env *env, struct spw_input *input, struct spw_run runs)
{
	struct spw_merge *merge = NULL;
	struct spw_record *records;
	size_t count;
	int rc = spw_merge_open(&merge, env, runs, spw_budget_available(env) / 2);

	if (rc == SPW_OK)
		rc = spw_merge_seek(merge, NULL, NULL);
	while (rc == SPW_OK && (rc = spw_merge_next(merge, &records, &count)) == SPW_OK) {
		for (size_t i = 0; i < count && rc == SPW_OK; i++)
			rc = add_record(env, input, records[i]);
	}
	spw_merge_free(merge);
	return rc < 0 ? rc : SPW_OK;
}

static int sort_through_runs(struct spw_env *env, struct spw_input *input, size_t first)
{
	struct spw_buffer segments = { 0 };
	uint64_t first_id = env->next_segment;
	int rc = write_runs(env, input, first, &segments);

	spw_input_truncate(input, first);
	if (rc == SPW_OK)
		rc = read_runs(env, input,
			       (struct spw_run){ SPW_ITEMS(segments, struct spw_segment),
						 SPW_LENGTH(segments, struct spw_segment) });
	/* A file that stays is swept away with the directory. */
	for (uint64_t id = first_id; id != env->next_segment; id++)
		(void)spw_try_remove(env, spw_segment_path(env, id).text);
	spw_buffer_release(env, &segments);
	spw_codec_release(env);
	spw_budget_trim(env);
	return rc;
}

int spw_input_sort(struct spw_env *env, struct spw_input *input, size_t first)
{
	size_t count = spw_input_count(input) - first;

	if (is_sorted(input, first))
		return SPW_OK;
	/* Even in a long list, a few files lie on few pages. */
	if (count > SPW_BATCH && (input->files.file != 0 || input->names.file != 0))
		return sort_through_runs(env, input, first);
	qsort_r(spw_input_file(input, first), count, sizeof(struct spw_input_file), compare_names,
		input);
	return SPW_OK;
}
