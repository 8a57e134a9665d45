/* engine/api/save.c - the actions that write an output. */
#include "engine/api/build.h"
#include "engine/schedule/action.h"
#include "engine/schedule/publish.h"
#include "formats/saved/saved.h"
#include "formats/text/text.h"

/* An output cannot be changed in place, so an incremental job keeps what it maps in a stage. */
static spw_dataset *keep_if_mapped(spw_dataset *input, const struct spw_save *save)
{
	if (!input->job->settings.incremental || !spw_reads_files(input))
		return input;
	return save->destination.parts ? spw_materialize(input) : spw_materialize_flat(input);
}

int spw_run_save(spw_dataset *input, const struct spw_save *model_save)
{
	spw_job *job = input->job;
	spw_dataset *before = job->graph.newest;
	spw_dataset model = { .kind = SPW_DATASET_SAVE,
			      .inputs = { keep_if_mapped(input, model_save) },
			      .save = *model_save };
	spw_dataset *dataset = spw_dataset_new(spw_job_of(model.inputs[0]), &model, NULL);
	struct spw_save *save;
	int rc;

	if (dataset == NULL)
		return (int)job->env.error.code;
	save = &dataset->save;
	rc = spw_save_check(job, save);
	if (rc == SPW_OK)
		rc = spw_action_begin(dataset, save->is_stream ? NULL : save->destination.path);
	if (rc == SPW_OK)
		rc = spw_save_run(dataset);
	rc = spw_action_end(dataset, rc);
	if (rc == SPW_OK)
		spw_action_tidy(before, dataset);
	return rc;
}

static int describe_text_save(spw_job *job, const char *path,
			      const struct spw_save_options *options, struct spw_save *save)
{
	static const struct spw_save_options defaults;

	if (options == NULL)
		options = &defaults;
	if (SPW_REFUSE_RESERVED(job, options))
		return SPW_EINVAL;
	if ((unsigned)options->format > SPW_VALUE_OMITTED)
		return spw_error_set(&job->env.error, SPW_EINVAL, "no such value format");
	*save = (struct spw_save){
		.destination = { .path = path, .parts = options->parts, .suffix = options->suffix },
		.style = { .format = &spw_text_output,
			   .values = options->format,
			   .terminator = options->nul_terminated ? '\0' : '\n',
			   .header = options->header },
	};
	return SPW_OK;
}

int spw_save_text(spw_dataset *dataset, const char *path, const struct spw_save_options *options)
{
	struct spw_save save;
	int rc = dataset != NULL ? describe_text_save(dataset->job, path, options, &save)
				 : SPW_EINVAL;

	return rc < 0 ? rc : spw_run_save(dataset, &save);
}

int spw_expect_save(spw_job *job, struct spw_save save)
{
	const char *path = save.destination.path;
	int rc = spw_save_check(job, &save);

	if (rc < 0 || save.is_stream)
		return rc;
	if (strlen(path) >= sizeof(job->expected_output))
		return spw_error_set(&job->env.error, SPW_EINVAL, "the output's path is too long");
	memcpy(job->expected_output, path, strlen(path) + 1);
	return SPW_OK;
}

int spw_expect_output(spw_job *job, const char *path, const struct spw_save_options *options)
{
	struct spw_save save;
	int rc = describe_text_save(job, path, options, &save);

	return rc < 0 ? rc : spw_expect_save(job, save);
}

int spw_save(spw_dataset *dataset, const char *path)
{
	struct spw_save save = { .destination.path = path, .style.format = &spw_saved_output };

	return dataset != NULL ? spw_run_save(dataset, &save) : SPW_EINVAL;
}
