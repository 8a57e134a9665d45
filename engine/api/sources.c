/* engine/api/sources.c - the datasets that a plan starts from. */
#include "engine/api/build.h"
#include "formats/memory/memory.h"
#include "formats/saved/saved.h"
#include "formats/text/text.h"

static spw_dataset *new_source(spw_job *job, struct spw_source_dataset source)
{
	spw_dataset model = { .kind = SPW_DATASET_SOURCE, .source = source };

	return spw_dataset_new(job, &model, NULL);
}

static struct spw_source_dataset model_of(const struct spw_source_format *format,
					  const void *parameters, size_t size)
{
	return (struct spw_source_dataset){ .data = { .format = format,
						      .parameters = { parameters, size } } };
}

static int add_path(spw_job *job, struct spw_buffer *list, const char *path)
{
	char name[PATH_MAX];
	int rc = SPW_OK;

	if (spw_remote_of(&job->env, path) != NULL) {
		rc = spw_job_admit(job, path, name);
		path = name;
	}
	return rc < 0 ? rc : spw_buffer_append(&job->env, list, path, strlen(path) + 1);
}

spw_dataset *spw_files_source(spw_job *job, struct spw_source_dataset model,
			      const char *const *paths, size_t count)
{
	struct spw_buffer list = { 0 };
	spw_dataset *dataset;
	int rc = SPW_OK;

	if (job == NULL)
		return NULL;
	for (size_t i = 0; i < count && rc == SPW_OK; i++) {
		if (paths[i] != NULL)
			rc = add_path(job, &list, paths[i]);
		else
			rc = spw_error_set(&job->env.error, SPW_EINVAL, "a path is NULL");
	}
	model.data.paths = spw_buffer_slice(&list);
	dataset = rc == SPW_OK ? new_source(job, model) : NULL;
	spw_buffer_release(&job->env, &list);
	return dataset;
}

spw_dataset *spw_read_text(spw_job *job, const char *const *paths, size_t count,
			   const struct spw_text_options *options)
{
	static const struct spw_text_options defaults;

	if (options == NULL)
		options = &defaults;
	if (job == NULL || SPW_REFUSE_RESERVED(job, options))
		return NULL;
	if ((unsigned)options->unit > SPW_FILE_PIECES)
		return spw_refuse(job, "no such unit of text");
	return spw_files_source(job,
				model_of(&spw_text_source, &options->unit, sizeof(options->unit)),
				paths, count);
}

spw_dataset *spw_load(spw_job *job, const char *const *paths, size_t count)
{
	return spw_files_source(job, model_of(&spw_saved_source, NULL, 0), paths, count);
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
	const uint64_t stored_count = count;
	struct spw_buffer packed = { 0 };
	spw_dataset *dataset = NULL;
	int rc;

	if (job == NULL)
		return NULL;
	rc = spw_buffer_append(&job->env, &packed, &stored_count, sizeof(stored_count));
	for (size_t i = 0; i < count && rc == SPW_OK; i++)
		rc = pack_record(&job->env, &packed, records[i]);
	if (rc == SPW_OK)
		dataset = new_source(job, model_of(&spw_records_source, packed.data, packed.size));
	spw_buffer_release(&job->env, &packed);
	return dataset;
}

spw_dataset *spw_range(spw_job *job, int64_t start, int64_t end)
{
	struct spw_number_range range = { .count =
						  end > start ? (uint64_t)end - (uint64_t)start : 0,
					  .first = start };

	return new_source(job, model_of(&spw_range_source, &range, sizeof(range)));
}
