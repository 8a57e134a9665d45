/* engine/api/sources.c - the datasets that a plan starts from. */
#include "engine/task/readers.h"

/* Makes the node with `data` as its parameter, if that was built, and releases `data`. */
static spw_dataset *new_source(spw_job *job, spw_dataset *model, struct spw_buffer *data, int rc)
{
	spw_dataset *node;

	model->data = spw_buffer_slice(data);
	node = rc == SPW_OK ? spw_node_new(job, model, NULL) : NULL;
	spw_buffer_release(&job->env, data);
	return node;
}

spw_dataset *spw_files_source(spw_job *job, spw_dataset *model, const char *const *paths,
			      size_t count)
{
	struct spw_buffer list = { 0 };
	int rc = SPW_OK;

	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = paths[i] != NULL
			     ? spw_buffer_append(&job->env, &list, paths[i], strlen(paths[i]) + 1)
			     : spw_error_set(&job->env.error, SPW_EINVAL, "a path is NULL");
	return new_source(job, model, &list, rc);
}

spw_dataset *spw_read_text(spw_job *job, const char *const *paths, size_t count,
			   const struct spw_text_options *options)
{
	static const struct spw_text_options defaults;
	spw_dataset model = { .kind = SPW_NODE_TEXT };

	if (options == NULL)
		options = &defaults;
	if (job == NULL || SPW_REFUSE_RESERVED(job, options))
		return NULL;
	if ((unsigned)options->unit > SPW_FILE_PIECES)
		return spw_refuse(job, "no such unit of text");
	model.numbers[0] = options->unit;
	return spw_files_source(job, &model, paths, count);
}

spw_dataset *spw_load(spw_job *job, const char *const *paths, size_t count)
{
	spw_dataset model = { .kind = SPW_NODE_BINARY };

	return job != NULL ? spw_files_source(job, &model, paths, count) : NULL;
}

static int pack_record(struct spw_env *env, struct spw_buffer *packed, struct spw_record record)
{
	size_t size = record.key.size + record.value.size;
	int rc = size <= UINT32_MAX
			 ? spw_buffer_grow(env, packed, sizeof(struct spw_record_sizes) + size)
			 : spw_refuse_record(env, size);

	if (rc == SPW_OK)
		packed->size += spw_record_pack(packed->data + packed->size, record);
	return rc;
}

spw_dataset *spw_from_records(spw_job *job, const struct spw_record *records, size_t count)
{
	spw_dataset model = { .kind = SPW_NODE_RECORDS, .numbers = { count }, .partitions = 1 };
	struct spw_buffer packed = { 0 };
	int rc = SPW_OK;

	if (job == NULL)
		return NULL;
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = pack_record(&job->env, &packed, records[i]);
	return new_source(job, &model, &packed, rc);
}

spw_dataset *spw_range(spw_job *job, int64_t start, int64_t end)
{
	uint64_t count = end > start ? (uint64_t)end - (uint64_t)start : 0;
	spw_dataset model = { .kind = SPW_NODE_RANGE,
			      .numbers = { count, (uint64_t)start },
			      .partitions = 1 };

	return spw_node_new(job, &model, NULL);
}
