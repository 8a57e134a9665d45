#include "engine/graph/dataset.h"

spw_dataset *spw_dataset_parent(const spw_dataset *dataset, size_t index)
{
	size_t inputs = (size_t)(dataset->inputs[0] != NULL) + (dataset->inputs[1] != NULL);

	if (index < inputs)
		return dataset->inputs[index];
	return index - inputs < dataset->side_count ? dataset->sides[index - inputs] : NULL;
}

spw_dataset *spw_refuse(spw_job *job, const char *format, ...)
{
	va_list arguments;

	if (job == NULL)
		return NULL;
	va_start(arguments, format);
	spw_error_vformat(&job->env.error, SPW_EINVAL, format, arguments);
	va_end(arguments);
	return NULL;
}

spw_job *spw_job_of_both(const spw_dataset *first, const spw_dataset *second)
{
	if (first == NULL || second == NULL)
		return NULL;
	if (first->job == second->job)
		return first->job;
	spw_refuse(first->job, "the datasets belong to different jobs");
	return NULL;
}
